"""A program's calls are seen whichever binding makes them, and the program is left as it is."""

import ctypes.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from OpenGL import GL

from glports.tools.api import headless_context
from glports.tools.sanitizer.intercept import declarations
from glports.tools.sanitizer.intercept.functions import family_of
from glports.tools.sanitizer.report.disagreements import UNOWNED
from sanitizer.contexts import COMPATIBLE, other_context
from sanitizer.rig import shader_with

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def context():
    """These programs make their own, and OpenGL 3.3 is enough for them."""


def require_the_old_functions():
    """vispy and GLUT ask for no profile. On a Mac that gives OpenGL 2.1, which is too old for the shaders."""
    with headless_context(), other_context(COMPATIBLE):
        pass


def line_with(file, words):
    return next(n for n, line in enumerate((PROGRAMS / file).read_text().splitlines(), 1) if words in line)


def sanitized(*words, code, env=None):
    command = [sys.executable, "-m", "glports.tools", "sanitize", "--json", *words]
    ran = subprocess.run(command, cwd=PROGRAMS, env=env, capture_output=True, text=True, timeout=300)
    assert ran.returncode == code, ran.stderr
    return json.loads(ran.stdout), ran.stderr


def apart_from_refusals(report):
    """The programs probe for a feature. zengl clears a window that is not there, and sets switches that
    OpenGL 4.1 lacks. Each is a warning.
    """
    refusals = [each for each in report["findings"] if each["message"].startswith("refused")]
    assert {each["severity"] for each in refusals} <= {"warning"}
    return [each for each in report["findings"] if each not in refusals]


def assert_finds_the_fault(report, script):
    [finding] = apart_from_refusals(report)
    assert (finding["kind"], Path(finding["file"]).name) == ("undefined", "shaders.py")
    assert finding["other_line"] == line_with("shaders.py", "the fault")
    assert finding["command"] == f"{script}:{line_with(script, '# the draw')}"


@pytest.mark.parametrize("binding", ["pyopengl", "moderngl", "zengl", "vispy"])
def test_a_fault_is_found_through_each_binding_and_the_program_prints_the_same(binding, display):
    if binding == "vispy":
        require_the_old_functions()
    script = f"with_{binding}.py"
    report, output = sanitized(script, code=1, env=display)
    assert_finds_the_fault(report, script)
    alone = subprocess.run(
        [sys.executable, script], cwd=PROGRAMS, env=display, capture_output=True, text=True
    )
    printed = [line for line in alone.stdout.splitlines() if line[-1:].isdigit()]
    assert printed and set(printed) <= set(output.splitlines())  # its own lines, and not the driver's


@pytest.mark.parametrize("words", ["with_pyglet.py", "with_pyopengl.py glut"])
def test_commands_stops_a_program_from_within_its_loop_and_the_window_is_compared(words, display):
    if "glut" in words:
        require_the_old_functions()
        if not ctypes.util.find_library("glut"):
            pytest.skip("needs GLUT; on Debian or Ubuntu: sudo apt-get install libglut3.12")
    report, _ = sanitized("--commands", "3", *words.split(), "mended", code=0, env=display)
    assert (report["commands"], apart_from_refusals(report)) == (3, []) and report["compared"]
    assert report["compared"] > 30_000 or report["not_judged"]
    assert [each for each in report["not_judged"] if UNOWNED not in each] == []  # it may be covered
    if "pyglet" in words:
        assert_finds_the_fault(sanitized("--commands", "1", words, code=1, env=display)[0], words)


def test_bindings_that_were_at_work_before_glports_was_imported(display):
    program = """import runpy
run = runpy.run_path("with_moderngl.py")
from glports.tools.api import sanitize
with sanitize() as block:
    run["context"].vertex_array(run["context"].program(run["VERTEX"], run["FRAGMENT"]), run["corners"], "corner").render()
print([each.kind for each in block.findings])"""
    command = [sys.executable, "-c", program]
    ran = subprocess.run(command, cwd=PROGRAMS, env=display, capture_output=True, text=True)
    assert ran.stdout.endswith("['undefined']\n"), ran.stderr


def test_a_feature_is_known_by_its_extension(mesa, tmp_path, opengl):
    """NVIDIA's driver gives moderngl a context of 3.3, in which compute shaders work."""
    opengl(4, 5)
    (path := tmp_path / "old.py").write_text(f"""import moderngl
context = moderngl.create_context(standalone=True, backend="egl")
assert context.version_code == 330
for binding in range(3):
    context.buffer(bytes(range(256)) * 4).bind_to_storage_buffer(binding)
context.compute_shader({shader_with("result[i + 1u] = float(n); result[0] = float(n);")!r}).run(4)""")
    overrides = {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_GLSL_VERSION_OVERRIDE": "450"}
    report, _ = sanitized(str(path), code=1, env=os.environ | mesa | overrides)
    assert {each["kind"] for each in report["findings"]} >= {"race", "out_of_range"}


def test_the_private_tables_of_pyopengl_are_as_they_were():
    signature = declarations.signature_of("glDrawArraysInstancedARB")
    assert (signature.name, signature.arguments) == (
        "glDrawArraysInstanced",
        ("mode", "first", "count", "instancecount"),
    )
    assert declarations.constants()["GL_RGBA32F"] == GL.GL_RGBA32F
    watched = [name for name in declarations.declared() if family_of(name)]
    unknown = {
        kind
        for name in watched
        for kind in declarations.declared()[name][2]
        if kind.rpartition(".")[2] not in declarations.TYPES
    }
    assert (
        len(watched) > 400
        and [each for each in unknown if not re.search("Array$|void_p|POINTER|GLsync|PROC|GLegl", each)] == []
    )
