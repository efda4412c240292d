"""Short programs, each with a wrong and a right form."""

import re
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from explain.planting import PROGRAMS

CHOICE = re.compile(r"«(.*?)¦(.*?)»")
HEAD = f"import runpy\nglobals().update(runpy.run_path({str(PROGRAMS / 'kit.py')!r}, run_name=__name__))\n"


class Case(NamedTuple):
    """In the source, «wrong¦right» gives the two forms. The line to be named says HERE."""

    cause: str
    words: str  # of the message
    source: str
    is_blank: bool = False
    version: tuple[int, int] = (3, 3)


def written(folder, source, is_wrong=False):
    body = CHOICE.sub(r"\1" if is_wrong else r"\2", dedent(source))
    (path := folder / ("wrong.py" if is_wrong else "right.py")).write_text(f"{HEAD}{body}\nshow()\n", "utf-8")
    return path


def assert_is_first(result, case):
    assert result["causes"] and result["blank"] == case.is_blank, result
    first = result["causes"][0]
    assert first["cause"] == case.cause and case.words in first["message"], result["causes"]
    line = Path(first["file"]).read_text("utf-8").splitlines()[first["line"] - 1]
    assert "HERE" in line or (Path(first["file"]).name == "kit.py" and "HERE" not in case.source), (
        first,
        line,
    )


def assert_is_right(result):
    assert (result["blank"], result["causes"], result["findings"]) == (False, [], []), result
