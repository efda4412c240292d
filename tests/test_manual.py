"""The manual's commands, snippets, links and names, so that it cannot rot; and the project's own shape."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from gltf_files import File
from helpers import PORTS, ROOT
from PIL import Image

from glports.cpu_reference import bounded
from glports.ports.support.glsl import STOCK
from glports.tools import api
from glports.tools.bench.rows import ROWS
from glports.tools.catalog import find
from glports.tools.cli.arguments import parser

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
LESSONS = ("first-lesson.md", "adding-a-port.md")  # test_lessons.py follows these from start to finish


def text_of(name):
    return PAGES[name].read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(name), re.DOTALL | re.MULTILINE)


def as_glports(words):
    if words[:2] == ["python3", "tools/start.py"]:
        return None if words[2:3] == ["test"] else words[2:] or ["tour"]
    if words[0].endswith("python") and words[1].startswith("ports/"):
        return ["run", Path(words[1]).stem, *words[2:]]
    assert words[0] == "glports"
    return words[1:]


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "sh") and name not in LESSONS])
def test_commands(name, glports, needs):
    """Each is run for a step or two. Those that take minutes have tests of their own, and are only parsed."""
    needs("skinning")
    shutil.copytree(STOCK, "shaders")
    Path("chimney.py").write_text(blocks("effects.md", "python")[0], "utf-8")
    Image.new("RGB", (64, 64), "white").save("tiles.png")
    (model := File()).json["animations"][0]["name"] = "Run"
    Path("Fox.glb").write_bytes(model.glb())
    for line in "".join(blocks(name, "sh")).splitlines():
        if (words := shlex.split(line, comments=True))[0] == "cp":
            shutil.copy(*words[1:])
        elif words[0] not in ("cd", "pip", "python") and (words := as_glports(words)):
            flags = parser().parse_args(words)
            if flags.command == "bench":
                assert set(flags.ids) <= ROWS.keys()
            elif flags.command not in ("mutate", "tour") and getattr(flags, "ports", True):
                brief = {"run": "--headless --steps 2 --size 64x48", "check": "--steps 1"}.get(
                    flags.command, ""
                )
                glports(*map(Path, words), brief)


def snippets():
    for name in PAGES:
        if (code := "\n".join(blocks(name, "python"))) and name not in LESSONS:
            yield pytest.param(code, id=name, marks=[pytest.mark.gl] if "headless_context()" in code else [])


@pytest.mark.parametrize("code", list(snippets()))
def test_snippets(code, tmp_path):
    (tmp_path / "snippet.py").write_text(code, "utf-8")
    assert subprocess.run([sys.executable, "snippet.py"], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("name", PAGES)
def test_links_and_named_tests_exist(name):
    for link in re.findall(r"(?<!\[)\]\((?!http)([^)#]+)", text_of(name)):  # GLSL's vec2[](...) is none
        assert (PAGES[name].parent / link).exists(), link
    for page, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", text_of(name)):
        headings = re.findall(
            r"^#+ (.*)", (PAGES[name].parent / (page or name)).read_text("utf-8"), re.MULTILINE
        )
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/test_*.py"))
    assert [test for test in re.findall(r"`(test_\w+)`", text_of(name)) if f"def {test}(" not in tests] == []


def test_every_public_name_flag_and_benchmark_is_described():
    assert [
        name for name in (*api.__all__, *bounded.__all__) if not re.search(rf"`{name}\b", text_of("api.md"))
    ] == []
    parsers = "".join(path.read_text("utf-8") for path in ROOT.glob("tools/cli/*.py"))
    flags = set(re.findall(r'"(--[a-z-]+)"', parsers)) - {"--version"}
    assert [flag for flag in flags if not any(flag in text_of(name) for name in PAGES)] == []
    assert [name for name in ROWS if f"`{name}`" not in text_of("speed.md")] == []


def rows_of(name):
    """The cells of every table on a page, a list for each row."""
    lines = [line for line in text_of(name).splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def measured():
    """Each benchmark's ratios as they are printed, the first for one thread."""
    rows = [cells for cells in rows_of("speed.md") if cells[0].strip("`") in ROWS and len(cells) > 2]
    return {cells[0].strip("`"): cells[4].split(" / ") for cells in rows}


def test_the_readmes_figures_are_the_manuals():
    ratios = {name: printed[0] for name, printed in measured().items()}

    mutants = [cells[2:] for cells in rows_of("check.md") if cells[0] in ("Simulation", "Drawing")]
    planted, caught, equivalent, unobservable, missed = (
        sum(int(cell.split()[0].replace(",", "")) for cell in column) for column in zip(*mutants, strict=True)
    )
    assert planted == caught + equivalent + unobservable + missed
    readme = " ".join(text_of("README.md").split())
    for words in (
        f"takes {ratios['sanitize-raymarch']} times the processor time",
        f"{ratios['gl-instancing']} times as fast as a draw loop",
        f"{ratios['gl-grid']} times as fast as all pairs",
        f"Of {planted:,} bugs planted in the shaders, it catches {caught:,}.",
        f"{equivalent} change nothing, {unobservable} cannot be observed here, and {missed} are missed",
    ):
        assert words in readme


def test_the_gallery_shows_every_port_and_stays_small():
    pictures = list(ROOT.glob("docs/gallery/*"))
    assert sorted(path.stem for path in pictures) == PORTS
    assert sum(path.stat().st_size for path in pictures) < 5_000_000
    assert all(f"docs/gallery/{path.name}" in text_of("README.md") for path in pictures)


@pytest.mark.parametrize("port", PORTS)
def test_a_port_says_where_its_shaders_and_its_twin_are(port):
    entry = find(port)
    assert f"shaders/{port}/" in entry.module.__doc__ and f"cpu_reference/{port}/" in entry.module.__doc__
    assert entry.spec.reference == port
    for slot in entry.slots:
        assert re.match(r"(#version .*\n)?(//.*\n){3}", (STOCK / slot).read_text("utf-8")), slot


def test_the_page_on_checking_opens_with_a_real_example():
    assert blocks("api.md", "text")[0] in (ROOT / "examples/life/test_life.py").read_text("utf-8")


def test_the_readme_shows_lines_that_the_game_has():
    game = (ROOT / "examples/game/main.py").read_text("utf-8")
    lines = [line.partition("#")[0].strip() for line in blocks("README.md", "py")[0].splitlines()]
    assert len(lines) == 5 and [line for line in lines if line not in game] == []
    assert (ROOT / re.search(r'<img src="(.*?)"', text_of("README.md"))[1]).is_file()
