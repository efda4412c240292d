"""`glports export`: each port as a program that needs no glports."""

import json
import os
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from effect_files import SNOW
from gltf_files import File
from helpers import PORTS_LATER_ONES_SLOW, ROOT
from packaging.requirements import Requirement
from PIL import Image

from glports.tools.catalog import find


def installed_by(lines):
    """The distributions that pip would install for these requirements on this machine."""
    for requirement in map(Requirement, lines):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            found = distribution(requirement.name)
            assert found.version in requirement.specifier
            yield found
            yield from installed_by(found.requires or ())


# It is given the folder of each module that may be imported, and then the program's flags.
ALONE = """
import json, runpy, sys
from importlib.machinery import PathFinder

folders = json.loads(sys.argv.pop(1))

class Required:
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [folders[name]]) if name in folders else None

sys.meta_path.append(Required)
runpy.run_path("main.py", run_name="__main__")
"""


def run_alone(folder, *flags, environment=None, code=0):
    """In a Python that has only what requirements.txt installs. `-S` leaves out all its own packages."""
    lines = Path(folder, "requirements.txt").read_text().splitlines()
    folders = {
        file.parts[0].partition(".")[0]: str(each.locate_file(""))
        for each in installed_by(lines)
        for file in each.files
    }
    blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, "-S", "-c", ALONE, json.dumps(folders), *flags]
    variables = (environment or blind) | {"PYTHONPATH": ""}
    ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert ran.returncode == code, ran.stderr
    return ran.stderr


def assert_same_picture(glports, port, choice, environment=None):
    glports("export", port, "out", choice)
    flags = "--steps 5 --size 160x100 --screenshot a.png"
    run_alone("out", *flags.split(), environment=environment)
    if environment:  # its windows may have another driver than a headless context here has
        words = f"-m glports.tools run {port} {choice} --headless --hidden-window {flags}".split()
        subprocess.run([sys.executable, *words], env=environment, check=True)
    else:
        glports("run", port, choice, "--headless", flags)
    exported, original = (np.array(Image.open(path), int) for path in ("out/a.png", "a.png"))
    assert original.std(axis=(0, 1)).max() > 1
    assert np.abs(exported - original).max() <= 1  # atomics may reorder a sum


@pytest.mark.parametrize("port", PORTS_LATER_ONES_SLOW)
def test_an_exported_port_draws_what_the_port_does(port, glports, needs):
    needs(port)
    assert_same_picture(glports, port, f"--count {2 if find(port).takes_crowds else 900}")
    code = "".join(path.read_text("utf-8") for path in Path("out").rglob("*.py"))
    assert "from glports" not in code and "import glports" not in code
    assert not any('#include "' in path.read_text("utf-8") for path in Path("out/shaders").rglob("*.*"))


@pytest.mark.parametrize(
    ("port", "variant", "choice"),
    [
        ("boids", "matrices", "--scene crowd --set scale=5"),
        ("cloth", "compute", "--scene rag"),
        ("skinning", "generated", "--model model.glb"),
    ],
)
def test_a_variant_a_scene_and_a_model_are_exported(port, variant, choice, glports, needs):
    needs(port, variant)
    Path("model.glb").write_bytes(File().glb())
    assert_same_picture(glports, port, f"--variant {variant} {choice}")


def test_an_edited_copy_is_what_is_exported_and_runs_in_a_window(glports, display):
    source = (ROOT / "ports/mass_spring.py").read_text("utf-8").replace("(*BACKGROUND)", "(0, 0, 1, 1)")
    Path("mine.py").write_text(source, "utf-8")
    assert_same_picture(glports, "mine.py", "--count 100", display)
    assert Image.open("out/a.png").getpixel((0, 0)) == (0, 0, 255)


@pytest.mark.gl
def test_an_export_with_no_display_points_to_steps(glports, linux):
    glports("export mass_spring out --count 100")
    assert "--steps N runs without one" in run_alone("out", code=2)


@pytest.mark.parametrize("port", ["cloth", "skinning_deferred"])
def test_a_plain_export_is_not_antialiased(port, glports, needs):
    needs(port)
    assert_same_picture(glports, port, f"--plain --count {1 if find(port).takes_crowds else 100}")


@pytest.mark.slow
@pytest.mark.gl
def test_a_users_effect_is_exported(glports):
    Path("mine.py").write_text(SNOW)
    assert_same_picture(glports, "particles_quads", "--effect mine.py")


def test_exported_boids_is_short_and_needs_no_numba(glports, needs):
    needs("boids")
    glports("export boids out")
    texts = [path.read_text("utf-8") for path in Path("out").rglob("*.*") if path.suffix != ".npz"]
    assert sum(text.count("\n") for text in texts) < 900
    assert not any("numba" in text or "class Matrices" in text for text in texts)
    assert "glfw.swap_buffers" in Path("out/main.py").read_text("utf-8")


@pytest.mark.gl
def test_export_never_writes_over_anything(glports):
    Path("full").mkdir()
    Path("full/.notes").write_text("mine")
    for taken in ("full", "full/.notes", "full/.notes/below"):
        assert str(Path(taken)) in glports("export instancing", Path(taken), code=2).err
    assert [path.name for path in Path("full").iterdir()] == [".notes"]
    glports("export instancing out --scene none", code=2)
    assert not Path("out").exists()
    Path("empty").mkdir()
    glports("export instancing empty")
