"""The example of docs/parts.md, as it is written, in programs of three bindings."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from habits.conftest import outer, with_habits  # noqa: F401
from helpers import ROOT

from parts.scene import model_file

BINDINGS = "glfw", "moderngl", "pyglet"


def example_in(binding, environment, folder):
    page = (ROOT / "docs/parts.md").read_text("utf-8")
    (folder / "example.py").write_text(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], "utf-8")
    (folder / "Knight.glb").write_bytes(model_file().glb())
    command = [sys.executable, Path(__file__).with_name("programs") / "host.py", binding, "example.py"]
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0 and "Warning" not in ran.stderr, ran.stderr
    found = json.loads(next(line for line in ran.stdout.splitlines() if line.startswith("{")))
    assert found["on the wall"] == 0 and found["alive"] == 16
    assert found["knight"] > 1_000 and found["birds"] > 200 and found["sparks"] > 5
    return found


@pytest.mark.parametrize("binding", BINDINGS)
def test_the_example_runs(binding, display, tmp_path):
    example_in(binding, display, tmp_path)


@pytest.mark.parametrize("binding", BINDINGS)
def test_the_example_runs_with_a_macs_habits(binding, with_habits, tmp_path):  # noqa: F811
    assert example_in(binding, with_habits("mac"), tmp_path)["is simulated"]


SECOND_WINDOW = """
import glfw
from OpenGL import GL
from glports import Flock

for _ in "ab":
    glfw.init()
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.make_context_current(glfw.create_window(64, 64, "", None, None))
    GL.glFinish()
    Flock([(0, 0, 0)], [(1, 0, 0)]).draw(*[[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]]] * 2)
    assert not GL.glGetError()
    glfw.terminate()
"""


def test_a_second_window_on_a_driver_that_hides_the_polygon_mode(with_habits):  # noqa: F811
    command = [sys.executable, "-W", "error", "-c", SECOND_WINDOW]
    subprocess.run(command, env=with_habits("polygon-mode-refused"), check=True, timeout=300)
