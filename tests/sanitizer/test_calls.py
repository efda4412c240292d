"""Calls are seen whatever makes them, in whichever context and thread, and the program is left as it is."""

import ctypes.util
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from OpenGL import EGL, GL

from glports.tools.api import sanitize
from glports.tools.sanitizer.calls import declarations
from glports.tools.sanitizer.watcher import CALLS
from sanitizer.contexts import other_context
from sanitizer.rig import bind_all, buffer_of, compute, sanitizing, shader_with

PROGRAMS = Path(__file__).with_name("programs")
RIGHT, WRONG = shader_with("result[i] = x;"), shader_with("result[0] = x;")


def line_with(file, words):
    return next(n for n, line in enumerate((PROGRAMS / file).read_text().splitlines(), 1) if words in line)


def sanitized(*words, code, env=None):
    command = [sys.executable, "-m", "glports.tools", "sanitize", "--json", *words]
    ran = subprocess.run(command, cwd=PROGRAMS, env=env, capture_output=True, text=True, timeout=300)
    assert ran.returncode == code, ran.stderr
    return json.loads(ran.stdout), ran.stderr


def assert_finds_the_fault(report, script):
    [finding] = report["findings"]
    assert (finding["kind"], Path(finding["file"]).name) == ("undefined", "shaders.py")
    assert finding["other_line"] == line_with("shaders.py", "the fault")
    assert finding["command"] == f"{script}:{line_with(script, '# the draw')}"


@pytest.mark.parametrize("binding", ["pyopengl", "moderngl", "zengl", "vispy"])
def test_a_fault_is_found_through_each_binding_and_the_program_prints_the_same(binding, display):
    script = f"with_{binding}.py"
    report, output = sanitized(script, code=1, env=display)
    assert_finds_the_fault(report, script)
    alone = subprocess.run(
        [sys.executable, script], cwd=PROGRAMS, env=display, capture_output=True, text=True
    )
    assert alone.stdout.strip() and alone.stdout in output


@pytest.mark.parametrize("words", ["with_pyglet.py", "with_pyopengl.py glut"])
def test_commands_stops_a_program_from_within_its_loop_and_the_window_is_compared(words, display):
    if "glut" in words and not ctypes.util.find_library("glut"):
        pytest.skip("needs GLUT: sudo apt-get install libglut3.12")
    report, _ = sanitized("--commands", "3", *words.split(), "mended", code=0, env=display)
    assert (report["commands"], report["findings"], report["not_judged"]) == (3, [], []) and report[
        "compared"
    ] > 30_000
    if "pyglet" in words:
        assert_finds_the_fault(sanitized("--commands", "1", words, code=1, env=display)[0], words)


def test_bindings_that_were_at_work_before_glports_was_imported():
    program = """import runpy
run = runpy.run_path("with_moderngl.py")
from glports.tools.api import sanitize
with sanitize() as block:
    run["context"].vertex_array(run["context"].program(run["VERTEX"], run["FRAGMENT"]), run["corners"], "corner").render()
print([each.kind for each in block.findings])"""
    ran = subprocess.run([sys.executable, "-c", program], cwd=PROGRAMS, capture_output=True, text=True)
    assert ran.stdout.endswith("['undefined']\n"), ran.stderr


def test_a_feature_is_known_by_its_extension(mesa, tmp_path):
    """NVIDIA's driver gives moderngl a context of 3.3, in which compute shaders work."""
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
    watched = [name for name in declarations.declared() if CALLS.fullmatch(declarations.VENDOR.sub("", name))]
    unknown = {
        kind
        for name in watched
        for kind in declarations.declared()[name][2]
        if kind.rpartition(".")[2] not in declarations.TYPES
    }
    assert (
        len(watched) > 400
        and [each for each in unknown if not re.search("Array$|void_p|POINTER|GLsync", each)] == []
    )


def test_two_contexts_whose_programs_have_one_name():
    with sanitize() as run:
        bind_all()
        names = [compute(RIGHT)]
        with other_context() as switch:
            bind_all()
            names.append(compute(WRONG))
            switch(is_own=False)
            GL.glDispatchCompute(4, 1, 1)
            assert run.findings == []
            switch()
            GL.glDispatchCompute(4, 1, 1)
    assert names[0] == names[1] and [each.kind for each in run.findings] == ["race"]


def test_contexts_that_share_their_objects():
    with sanitize() as run:
        empty, program = buffer_of(1024), compute(RIGHT)
        GL.glDetachShader(program, *GL.glGetAttachedShaders(program))
        with other_context(shared=True):
            bind_all()
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, empty)
            GL.glUseProgram(program)
            GL.glDispatchCompute(4, 1, 1)
    assert [each.kind for each in run.findings] == ["uninitialised"]


def test_a_programs_source_is_the_one_that_was_linked():
    bind_all()
    [shader] = GL.glGetAttachedShaders(compute(WRONG))
    GL.glShaderSource(shader, RIGHT)
    GL.glCompileShader(shader)
    with sanitize() as run:
        GL.glDispatchCompute(4, 1, 1)
    assert [each.kind for each in run.findings] == ["race"]


def test_a_thread_belongs_to_the_block_that_started_it():
    display, context = EGL.eglGetCurrentDisplay(), EGL.eglGetCurrentContext()

    def work():
        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
        EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)
        bind_all()
        compute(WRONG)
        GL.glDispatchCompute(4, 1, 1)
        EGL.eglReleaseThread()

    with sanitize() as run:
        EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, EGL.EGL_NO_CONTEXT)
        (thread := threading.Thread(target=work)).start()
        thread.join()
        EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)
    assert [each.kind for each in run.findings] == ["race"]


def test_blocks_may_be_nested():
    with sanitize() as outer:
        bind_all()
        with sanitize() as inner:
            compute(WRONG)
            GL.glDispatchCompute(4, 1, 1)
    assert [each.kind for each in outer.findings + inner.findings] == ["race"] * 2


def test_an_error_of_the_programs_is_raised_by_its_own_call():
    with sanitize() as run:
        bind_all()
        compute(RIGHT)
        with pytest.raises(GL.GLError, match="glBufferSubData"):
            GL.glBufferSubData(GL.GL_SHADER_STORAGE_BUFFER, 4000, np.zeros(9, "f4"))
        GL.glDispatchCompute(4, 1, 1)
        with pytest.raises(GL.GLError, match="glDispatchComputeIndirect"):
            GL.glDispatchComputeIndirect(0)
    assert [each.message[:7] for each in run.findings] == ["refused"]


def test_ctrl_c_within_a_command_reaches_the_program():
    def interrupt(place, share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), sanitizing(progress=interrupt):
        bind_all()
        compute(RIGHT)
        GL.glDispatchCompute(4, 1, 1)


def test_a_failure_of_our_own_is_work_that_was_not_run():
    with sanitizing(progress=lambda place, share: 1 / 0) as watcher:
        result = bind_all()[2]
        compute(shader_with("result[i] = 1.0;"))
        GL.glDispatchCompute(4, 1, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        assert GL.glGetNamedBufferSubData(result, 0, 4, got := np.zeros(1, "f4")) is not False and got[0] == 1
    assert "the sanitizer failed on it, with ZeroDivisionError" in watcher.report.not_run[0]
