"""The command, on windows with several passes, on a copy of a port, and on programs that go wrong."""

import json
import os
import subprocess
import sys
from ctypes.util import find_library

import pytest
from helpers import ROOT
from sanitizer.rig import require_extension

from explain.cases import HEAD
from explain.planting import Bug, assert_names, planted
from explain.reporting import CONTEXT

LIT = 'GL.glUniformMatrix4fv(GL.glGetUniformLocation(lighting, "camera"), 1, True'
SWAP = "    glfw.swap_buffers(window)"
IN_PASSES = {
    "pyopengl shadow": Bug("glClearDepth(1)", "glClearDepth(0)", "depth"),
    "pyopengl scene": Bug(LIT, LIT.replace("True", "False"), "matrix"),
    "pyopengl tone": Bug('"exposure"', '"exposures"', "uniform"),
    "pyopengl unbound": Bug(
        "    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)\n", "", "framebuffer", "FRAMEBUFFER, for_scene)"
    ),
    "moderngl shadow": Bug("depth=1.0", "depth=0.0", "depth"),
    "moderngl scene": Bug("shaders.CAMERA.T", "shaders.CAMERA", "matrix"),
    "moderngl tone": Bug(
        "texture(scene, uv).rgb * exposure", "texture(scene, uv).rgb * -exposure / 9.0", "shader"
    ),
}
STILL_SHOWING = "moderngl shadow", "pyopengl scene", "moderngl scene"  # the sky, or nonsense
TIMEOUT = "--timeout=8"  # for a program that is to run out of time. A busy machine takes seconds to start one


def explained(path, *flags, code, env=None, words=()):
    command = [sys.executable, "-m", "glports.tools", "explain", "--json", *flags, path.name, *words]
    ran = subprocess.run(command, cwd=path.parent, env=env, capture_output=True, text=True, timeout=300)
    assert ran.returncode == code, ran.stdout + ran.stderr
    result = json.loads(ran.stdout)
    for cause in result["causes"]:
        cause["file"] = path.parent / cause["file"]
    return result, ran.stderr


@pytest.mark.parametrize("binding", ["pyopengl", "moderngl"])
def test_a_right_window_shows_something_and_its_pixel_has_the_drivers_colour(binding, display, tmp_path):
    result, _ = explained(planted(tmp_path, f"passes_{binding}.py"), "--pixel=60,50", code=0, env=display)
    assert (result["blank"], result["causes"], len(result["draws"])) == (False, [], 3)
    assert result["pixel"]["colour"] == pytest.approx(result["pixel"]["driver"], abs=1.5 / 255)
    assert any(result["pixel"]["colour"][:3]) and result["pixel"]["trace"]


@pytest.mark.parametrize("name", IN_PASSES)
def test_a_bug_in_any_pass_is_traced_to_that_pass(name, display, tmp_path):
    bug, is_blank = IN_PASSES[name], name not in STILL_SHOWING
    result, _ = explained(
        planted(tmp_path, f"passes_{name.split()[0]}.py", bug), code=int(is_blank), env=display
    )
    assert result["blank"] == is_blank
    assert_names(result["causes"][0], bug)


def test_a_later_frame_can_be_asked_for(display, tmp_path):
    bug = Bug(SWAP, f"{SWAP}\n    GL.glDepthMask(frame < 1)", "depth", "glClear(", "depth mask")
    path = planted(tmp_path, "passes_pyopengl.py", bug)
    explained(path, "--frame=2", code=0, env=display)
    assert_names(explained(path, "--frame=3", code=1, env=display)[0]["causes"][0], bug)


def test_a_window_that_is_never_swapped_is_blank(display, tmp_path):
    bug = Bug(SWAP, "", "framebuffer", "GL_TRIANGLES, 0, 3)", "never swapped")
    assert_names(
        explained(planted(tmp_path, "passes_pyopengl.py", bug), code=1, env=display)[0]["causes"][0], bug
    )


@pytest.mark.parametrize(
    ("instead", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("__import__('os').abort()", "it failed: " if sys.platform == "win32" else "SIGABRT"),
        ("__import__('time').sleep(999)", "had not ended its frame after 8 s"),
    ],
)
def test_a_program_that_goes_wrong_gets_a_message_and_what_was_seen(instead, words, display, tmp_path):
    path = planted(tmp_path, "passes_pyopengl.py", Bug("GL.glUseProgram(toning)", instead, ""))
    flags = [TIMEOUT] if "sleep" in instead else []
    result, errors = explained(path, *flags, code=2, env=display)
    assert words in errors and result["blank"] is None and len(result["draws"]) == 2


def test_a_window_that_is_only_cleared_and_swapped_is_blank(display, tmp_path):
    bug = Bug("import shaders\n", "import shaders\nGL.glDrawArrays = lambda *_: None\n", "")
    result, _ = explained(planted(tmp_path, "passes_pyopengl.py", bug), TIMEOUT, code=1, env=display)
    assert result["blank"] and not result["draws"] and "nothing was drawn" in result["lost"]["message"]


def test_a_glut_window_that_is_flushed_and_never_swapped_is_blank(display, tmp_path):
    if not find_library("glut"):
        pytest.skip("needs GLUT; on Debian or Ubuntu: sudo apt-get install libglut3.12")
    bug = Bug("GLUT.glutSwapBuffers()", "GL.glFlush()", "framebuffer", "glEnd", "never swapped")
    result, _ = explained(planted(tmp_path, "triangle_glut.py", bug), code=1, env=display)
    assert_names(result["causes"][0], bug)


@pytest.mark.gl
def test_a_program_that_never_draws_is_told_so(tmp_path):
    (path := tmp_path / "idle.py").write_text("print('hello')")
    assert "it never drew" in explained(path, code=2)[1]


def written_program(folder, body):
    (path := folder / "mine.py").write_text(f"{CONTEXT}\n{HEAD}{body}")
    return path


@pytest.mark.gl
def test_a_helper_that_is_still_starting_when_time_runs_out_prints_no_traceback(tmp_path):
    # Importing glfw starts a Python in this way. The helper is held within our start until the run is over.
    (tmp_path / "sitecustomize.py").write_text("""import os, sys, time
class Held:
    def find_spec(self, name, *_):
        while name.endswith("explain.recorder") and os.path.exists(os.environ["GLPORTS_WATCH"]):
            time.sleep(0.1)
if "IS_HELPER" in os.environ: sys.meta_path.insert(0, Held())""")
    (path := tmp_path / "slow.py").write_text("""import os, subprocess, sys
os.environ["IS_HELPER"] = "1"
subprocess.check_output([sys.executable, "-c", "print('version', flush=True)"])""")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    _, errors = explained(path, "--timeout=0.5", code=2, env=env)
    assert "raise --timeout" in errors and "Traceback" not in errors


@pytest.mark.parametrize("ending", ["show()", ""])
def test_a_program_that_draws_from_c_is_not_told_that_it_never_drew(ending, gl_context, tmp_path):
    require_extension("GL_ARB_pipeline_statistics_query")
    body = f"""from glports.tools.sanitizer.intercept.gl import GL as unseen
target(); use(vertex=FLAT, fragment=WHITE); feed(0, square())
unseen.glDrawArrays(GL.GL_TRIANGLES, 0, 6)
{ending}"""
    result, errors = explained(written_program(tmp_path, body), code=3 if ending else 2)
    assert result["not_run"] and "never drew" not in errors and not result["causes"]


def test_a_copy_of_a_port_is_explained(needs, tmp_path):
    needs("skinning_deferred")
    source, words = (
        (ROOT / "ports/skinning_deferred.py").read_text("utf-8"),
        "--headless --steps 1 --size 96x72",
    )
    (path := tmp_path / "mine.py").write_text(source.replace("GL_LESS", "GL_NEVER"), "utf-8")
    result, _ = explained(path, code=1, words=[*words.split(), "--plain", "--screenshot", "mine.png"])
    assert_names(result["causes"][0], Bug("", "GL_NEVER", "depth"))


def test_the_panel_of_a_ports_window_does_not_hide_that_it_is_blank(display, tmp_path):
    source = (ROOT / "ports/instancing.py").read_text("utf-8")
    draw = "        GL.glDrawArraysInstanced("
    (path := tmp_path / "mine.py").write_text(
        source.replace(draw, f"        GL.glColorMask(0, 0, 0, 0)\n{draw}")
    )
    result, _ = explained(path, code=1, env=display, words=["--plain", "--size", "320x200", "--count", "50"])
    assert_names(result["causes"][0], Bug("", "glColorMask", "mask"))


@pytest.mark.gl
def test_a_frame_that_never_came_is_not_explained():
    assert (
        "ended before its frame 2"
        in explained(ROOT / "examples/faulty/two_passes.py", "--frame", "2", code=2)[1]
    )
