"""The two lessons of the manual, and its faulty examples, followed from their own text."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT
from installing import run
from PIL import Image


def blocks_of(page):
    """The language of each block of code, the file that it is headed with, if any, and its text."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    found = re.findall(r"^(?:`(\S+)`\n\n)?```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [(language, name, code) for name, language, code in found]


def without_figures(text):
    return re.sub(r"-?\d[\d.e+-]*", "0", " ".join(text.split()))


def apply_diff(path, diff):
    """A line that is kept or removed may be shown in part. The added lines after it take its indentation."""
    text = path.read_text("utf-8")
    for sign, old, added in re.findall(r"^([- ]) (.*)\n((?:\+ .*\n)+)", diff, re.MULTILINE):
        assert text.count(old) == 1, old
        indent = re.search(rf"^( *).*{re.escape(old)}", text, re.MULTILINE)[1]
        lines = [old] * (sign == " ") + [line[2:] for line in added.splitlines()]
        text = text.replace(old, f"\n{indent}".join(lines))
    path.write_text(text, "utf-8")


@pytest.mark.gl
def test_the_first_lesson(glports, wheel):
    shutil.copytree(ROOT / "ports", "ports")
    shutil.copytree(ROOT / "shaders", "shaders")
    mine, printed, shown = Path("mine.py"), "", 0
    for language, name, code in blocks_of("first-lesson.md"):
        if language == "diff":
            apply_diff(Path(name or mine), code)
        elif language == "python":
            mine.write_text(mine.read_text("utf-8").replace("\nPORT:", f"\n{code}\n\nPORT:"), "utf-8")
        elif language == "text":
            assert without_figures(code) in without_figures(printed)
            assert ("not tested" in code) == ("not tested" in printed)
            shown += 1
        else:
            for program, *words in map(shlex.split, code.splitlines()):
                if program == "cp":
                    shutil.copy(*words)
                elif program == "python":
                    run(wheel, sys.executable, *words, "--headless", "--steps", "1", cwd=".")
                else:
                    printed = glports(*map(Path, words), code=None).out
    assert shown == 7 and Path("my-sheet/main.py").exists()


@pytest.mark.parametrize("page", ["sanitizer.md", "explain.md"])
def test_a_faulty_example_prints_what_its_page_shows(page, glports, needs):
    needs("boids")  # compute shaders
    shutil.copytree(ROOT / "examples/faulty", ".", dirs_exist_ok=True)
    sessions = [code for language, _, code in blocks_of(page) if language == "console"]
    assert sessions
    for session in sessions:
        command, _, shown = session.removeprefix("$ glports ").partition("\n")
        words, _, code = command.partition("# exit code ")
        printed = glports(words, code=int(code)).out
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), printed, re.DOTALL), printed


def test_adding_a_port(wheel, tmp_path, needs):
    needs("boids")
    site = shutil.copytree(wheel, tmp_path / "site")
    commands = []
    for language, name, code in blocks_of("adding-a-port.md"):
        if language == "sh":
            commands += map(shlex.split, code.splitlines())
        else:
            (path := site / "glports" / name).parent.mkdir(exist_ok=True)
            path.write_text(code, "utf-8")
    for program, *words in commands:
        run(site, site / "bin" / program, *words, cwd=tmp_path)
    assert np.array(Image.open(tmp_path / "comets.png")).any()
    assert (tmp_path / "comets-alone/main.py").exists()

    shader = site / "glports/shaders/comets/fall.comp"
    shader.write_text(shader.read_text().replace("0.25", "0.2501"))
    assert "velocity" in run(site, site / "bin/glports", "check", "comets", cwd=tmp_path, code=1)
