"""People have copied the released ports, shaders, examples and lesson. Each archive must run unchanged.

An archive is made once, by `git archive`, and never remade.
"""

import fnmatch
import re
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from helpers import PORTS, ROOT, light_scene, slow
from installing import run

from glports.tools.catalog import find

RELEASED = Path(__file__).with_name("released")
REMADE = {"cape"}  # so that an old copy no longer runs. The changelog has the upgrade step
# These drew before there were materials and shadows. The changelog has that upgrade step too.
RELIT = {
    *(f"cloth/surface.{stage}" for stage in ("vert", "frag")),
    *(f"herd/{name}" for name in ("field.frag", "member.vert")),
    *(f"skinning_compute/{name}" for name in ("display.vert", "display.frag", "ground.frag")),
    *(f"skinning_compute/{name}.glsl" for name in ("daylight", "material", "paint")),
    *(f"skinning_deferred/{name}" for name in ("gbuffer.vert", "gbuffer.frag", "light.frag")),
    *(f"skinning_deferred/smooth.{stage}" for stage in ("vert", "tesc", "tese")),
}
ARCHIVED = sorted(set(PORTS) - {"cloth_xpbd", "smoke"} - REMADE)  # those two are newer than the archive


@pytest.fixture(params=sorted(RELEASED.glob("*.zip")), ids=lambda path: path.stem)
def release(request, tmp_path, needs):
    needs("skinning_compute")
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_copies_of_the_ports(release, glports):
    for path in sorted(release.glob("ports/*.py")):
        scene = light_scene(path.stem) or next(iter(find(path.stem).recipes))
        glports("check", path, "--steps 1 --scene", scene, code=2 if path.stem in REMADE else 0)


def test_a_copy_that_knows_no_colliders_is_given_none(release, glports):
    copy = release / "ports/boids_grid.py"
    assert set(find("boids_grid").recipes) - set(find(str(copy)).recipes) == {
        "obstacles",
        "gauntlet",
        "corners",
    }
    glports("run boids_grid --cpu --scene gauntlet --steps 1 --save a.npz")
    assert "takes_colliders" in glports("run", copy, "--headless --load a.npz --steps 1", code=2).err


@pytest.mark.parametrize("copied", ["*", "*.glsl"])
@pytest.mark.parametrize("port", [port if port == "skinning_compute" else slow(port) for port in ARCHIVED])
def test_copies_of_the_shaders(port, copied, glports, needs):
    """A shader beside a copy of a port takes the place of the stock one. `*.glsl` are the included ones."""
    needs(port)
    for archive in RELEASED.glob("shaders/*.zip"):
        with ZipFile(archive) as files:
            files.extractall(archive.stem, set(fnmatch.filter(files.namelist(), copied)) - RELIT)
        copy = shutil.copy(ROOT / "ports" / f"{port}.py", archive.stem)
        glports("check", Path(copy), "--steps 1 --scene", light_scene(port) or next(iter(find(port).recipes)))


def test_the_examples(release, wheel):
    assert " passed" in run(wheel, sys.executable, "-m", "pytest", "examples", cwd=release)


def test_the_port_of_the_lesson(release, wheel):
    site = shutil.copytree(wheel, release / "site")
    lesson = (release / "docs/adding-a-port.md").read_text("utf-8")
    for name, code in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)^```", lesson, re.DOTALL | re.MULTILINE):
        (site / "glports" / name).parent.mkdir(exist_ok=True)
        (site / "glports" / name).write_text(code, "utf-8")
    assert " agree" in run(site, site / "bin/glports", "check", "comets", "--steps", "2", cwd=release)
