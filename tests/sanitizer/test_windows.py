"""What is unset in a window, and programs whose draws are not run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from OpenGL import GL
from pipeline.scene import cover, framebuffer, use

from glports.tools.sanitizer import UNSEEN_WORK
from glports.tools.sanitizer.findings import UNCOUNTED_WORK
from glports.tools.sanitizer.intercept.contexts import current
from glports.tools.sanitizer.intercept.gl import GL as UNSEEN
from glports.tools.sanitizer.intercept.gl import current_system
from glports.tools.sanitizer.process import parent
from sanitizer.contexts import COMPATIBLE, other_context
from sanitizer.rig import sanitizing


@pytest.fixture
def context(gl_context):
    """OpenGL 3.3 is enough for these."""


def is_softpipe():
    return GL.glGetString(GL.GL_RENDERER).startswith(b"softpipe")


def test_a_window_starts_unset_and_so_does_each_frame(display):
    program = Path(__file__).with_name("programs") / "windowed.py"
    left_out = ["single"] * is_softpipe()  # it crashes when it draws into a single buffer
    ran = subprocess.run([sys.executable, program, *left_out], env=display, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    found = json.loads(next(line for line in ran.stdout.splitlines() if line.startswith("{")))
    expected = {
        "cleared once": ("error", "The swap at"),
        "never cleared, in a single buffer": ("error", "start unset"),
        "covered in part": ("warning", "neither cleared nor drawn"),
        "depth never cleared": ("error", "leaves it out"),
        "never cleared": ("error", "start unset"),
        "only the depth cleared from C": ("error", "start unset"),
        "cleared once, swapped by pygame": ("error", "The swap at"),
        "cleared once, swapped by Qt on request": ("error", "The swap at"),
        "cleared once, swapped by Qt after painting": ("error", "Qt's swap after paintGL()"),
    }
    assert len(found) >= 8
    expected = {name: each for name, each in expected.items() if name in found}
    assert {name for name, findings in found.items() if findings} == expected.keys(), found
    for name, (severity, words) in expected.items():
        [finding] = found[name]
        assert finding.startswith(f"{severity}: uninitialised") and words in finding


@pytest.mark.parametrize("is_seen", [False, True])
def test_a_draw_from_c_is_noticed_without_pipeline_statistics(is_seen):
    if is_softpipe():
        pytest.skip("not run: softpipe counts only the primitives that are captured")
    current().features.discard("statistics")
    with sanitizing() as watcher:
        framebuffer()
        use()
        (GL if is_seen else UNSEEN).glDrawArrays(GL.GL_TRIANGLES, 0, cover())
    assert (watcher.report.seen, watcher.report.not_run) == (1, [] if is_seen else [UNSEEN_WORK])


SET_UP = """from OpenGL.GL import *
from glports.ports.support.context import headless
from glports.tools.sanitizer.intercept.gl import GL as UNSEEN
from pipeline.scene import framebuffer
from sanitizer.contexts import COMPATIBLE, other_context
with headless(), other_context(COMPATIBLE):
    framebuffer()
    glNewList(name := glGenLists(1), GL_COMPILE)
    glRectf(0, 0, 1, 1)
    glEndList()
    while True:
        """


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        ("glCallList(name)", "display lists"),
        ("glBitmap(8, 1, 0, 0, 0, 0, bytes(4))", "glBitmap"),
        ("glBegin(GL_POINTS), glVertex2f(0, 0), glEnd()", "fixed function"),
        ("UNSEEN.glCallList(name), glFinish()", "library written in C"),
    ],
)
def test_commands_stops_a_loop_of_draws_that_are_not_run(draw, words, glports, monkeypatch):
    with other_context(COMPATIBLE):
        pass
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    Path("loop.py").write_text(SET_UP + draw)
    [not_run] = json.loads(glports("sanitize --json --commands 3 loop.py", code=3).out)["not_run"]
    assert words in not_run


WAITS_TO_BE_TOLD = """for each in [name] * 2: glCallList(each)
        glCallLists([name])
        import os, time
        assert any(os.path.exists("told") or time.sleep(0.01) for _ in range(6000))
        break"""


def test_the_first_work_that_is_not_run_is_told_while_the_program_runs(glports, monkeypatch):
    with other_context(COMPATIBLE):
        pass
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    Path("loop.py").write_text(SET_UP + WAITS_TO_BE_TOLD)
    said = []
    monkeypatch.setattr(parent, "say", lambda text: (said.append(text), Path("told").touch()))
    not_run = glports("sanitize --json loop.py", code=3).json["not_run"]
    assert len(not_run) == 2 and said == [f"glports: not run: {not_run[0]}"]


def test_a_program_that_leaves_all_of_opengl_to_c_is_not_told_that_it_never_drew(glports):
    Path("engine.py").write_text(f"import ctypes; ctypes.CDLL({current_system().library._name!r})")
    assert json.loads(glports("sanitize --json engine.py", code=3).out)["not_run"] == [UNCOUNTED_WORK]
