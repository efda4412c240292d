"""The five chapters: their listings are the code, their pictures are the ports', and their bugs are found.

A bug is a numbered heading under "## Find the bug", with blocks that are followed in order:

    ```console
    $ cp ports/boids.py mine.py
    ```
    ```diff                                     whole lines, with their indentation, of the last copy
    -        a line to take out
    +        a line to put in
    ```
    ```console
    $ glports check mine.py --scene few  # exit code 1
    ... words that it prints ... and later on, these ...
    ```
"""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from cogapp import Cog
from helpers import ROOT
from PIL import Image

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.glsl import STOCK
from glports.tools.catalog import find
from glports.tools.chapters import figures
from glports.tools.exercises.catalogue import CHAPTERS, exercises
from glports.tools.system.excerpts import excerpt

PAGES = {path.stem: path.read_text("utf-8") for path in sorted(ROOT.glob("docs/*.md"))}
GENERATED = re.compile(r"<!-- \[\[\[cog.*?\[\[\[end]]] -->", re.DOTALL)


def bugs_of(chapter):
    section = PAGES[chapter].partition("\n## Find the bug\n")[2].partition("\n## ")[0]
    return re.split(r"^### \d+\. .*\n", section, flags=re.MULTILINE)[1:]


def pictures_of(page):
    return set(re.findall(r"\]\(figures/([\w-]+)\.webp\)", PAGES[page]))


def diagrams_of(page):
    return {ROOT / "docs" / link for link in re.findall(r"\]\((diagrams/.*?)\)", PAGES[page])}


BUGS = {f"{name}-{n}": text for name in CHAPTERS for n, text in enumerate(bugs_of(name), 1)}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if GENERATED.search(text)])
def test_a_page_has_not_drifted_from_the_code(page):
    assert Cog().process_string(PAGES[page], f"{page}.md") == PAGES[page], "to mend it: cog -r docs/*.md"


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_has_all_its_parts(chapter):
    text = PAGES[chapter]
    assert not re.search(r"^```(py|glsl)$", GENERATED.sub("", text), re.MULTILINE), "a listing is typed in"
    assert len(re.findall(r"^```(py|glsl)$", text, re.MULTILINE)) >= 6
    assert len(pictures_of(chapter)) >= 3
    assert "twin.py" not in text
    own = [name for name, each in exercises().items() if each.chapter == chapter]
    assert re.findall(r'cog exercise\("([\w-]+)"', text) == own
    assert any(figures.FIGURES[name].bug for name in pictures_of(chapter))
    assert any("<animate" in path.read_text("utf-8") for path in diagrams_of(chapter))
    assert len(bugs_of(chapter)) >= 2
    assert all("exit code" not in bug.partition("<details>")[0] for bug in bugs_of(chapter))
    assert 'cog whole("examples/chapters/' in text.partition("\n## The whole program\n")[2]


def test_every_diagram_is_shown():
    assert set().union(*map(diagrams_of, CHAPTERS)) == set(ROOT.glob("docs/diagrams/*"))


def edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +"))
    path.write_text(figures.planted(path.read_text("utf-8"), f"\n{old}", f"\n{new}"), "utf-8")


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_gives_what_its_page_says(bug, glports, needs, guarded):
    needs("skinning_compute")
    copy, verdicts = None, 0
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", BUGS[bug], re.DOTALL | re.MULTILINE):
        if language == "diff":
            edit(copy, block)
            continue
        assert language == "console"
        for command, quoted in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            program, *words = shlex.split(command, comments=True)
            if program == "cp":
                copy = Path(shutil.copy(ROOT / words[0], words[1]))
                continue
            assert program == "glports"
            ran = glports(*map(Path, words), code=int(command.partition("# exit code ")[2]))
            fragments = (re.escape(each.strip()) for each in re.split(r"\.\.\.|\n", quoted) if each.strip())
            assert re.search(".*".join(fragments), ran.out, re.DOTALL), ran.out
            verdicts += 1
    assert verdicts


def test_the_pictures_are_those_that_the_command_draws_and_stay_small():
    files = list(ROOT.glob("docs/figures/*"))
    shown = set().union(*map(pictures_of, PAGES))
    assert {path.stem for path in files} == shown == figures.FIGURES.keys()
    assert sum(path.stat().st_size for path in files) < 1_000_000


def test_each_pictures_bug_still_finds_its_place():
    for name, figure in figures.FIGURES.items():
        if bug := figure.bug:
            source = STOCK / bug.slot if bug.slot else find(figure.port).path
            assert source.read_text("utf-8").count(bug.old) == 1, name


def test_a_right_and_a_wrong_picture_are_drawn_as_the_page_shows_them(driver, tmp_path):
    def distance(first, second):
        return np.abs(np.array(Image.open(first), float) - np.array(Image.open(second), float)).mean()

    names = "drops.webp", "drops-no-divisor.webp"
    figures.main(tmp_path, *(Path(name).stem for name in names))
    between = distance(*(tmp_path / name for name in names))
    for name in names:
        assert distance(tmp_path / name, ROOT / "docs/figures" / name) < between / 10


SOURCE = """\
class First:
    # Why it runs.
    def run(
        self,
    ):
        one()

        two()

class Second:
    def run(self):
        three()
"""


def test_an_excerpt_is_found_by_its_words():
    assert (
        excerpt(SOURCE, "def run", after="First")
        == "# Why it runs.\ndef run(\n    self,\n):\n    one()\n\n    two()"
    )
    assert excerpt(SOURCE, "def run", after="Second") == "def run(self):\n    three()"
    assert excerpt(SOURCE, "one()", "two()") == "one()\n\ntwo()"
    assert excerpt("void f() {\n    g();\n}\nint n;", "void f") == "void f() {\n    g();\n}"
    assert excerpt("{\n  if (a) {\n    g();\n  }\n}", "if", "g()") == "if (a) {\n  g();\n}"


@pytest.mark.parametrize(
    ("anchors", "named"),
    [(["four()"], "no line"), (["def run"], "more than one"), (["three()", "one()"], "no line")],
)
def test_an_anchor_that_is_lost_or_ambiguous_is_refused(anchors, named):
    with pytest.raises(CannotRun, match=named):
        excerpt(SOURCE, *anchors)
