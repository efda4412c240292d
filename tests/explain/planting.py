"""Copy a right program with a bug planted in it, and say on which line its cause should be named."""

import shutil
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).with_name("programs")


class Bug(NamedTuple):
    old: str
    new: str
    cause: str
    line: str = ""  # some words of the line that is to be named, if that is not the new text
    words: str = ""  # of the message


def planted(folder, name, *bugs):
    """Each bug goes into the program, or else into its shaders."""
    shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    for bug in bugs:
        file = next(each for each in (folder / name, folder / "shaders.py") if bug.old in each.read_text())
        assert file.read_text().count(bug.old) == 1
        file.write_text(file.read_text().replace(bug.old, bug.new))
    return folder / name


def assert_names(cause, bug):
    text = Path(cause["file"]).read_text().splitlines()[cause["line"] - 1]
    assert cause["cause"] == bug.cause and bug.words in cause["message"], cause
    assert (bug.line or bug.new.strip().splitlines()[-1].strip()) in text, (cause, text)
