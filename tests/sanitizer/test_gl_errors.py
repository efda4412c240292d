"""GL errors that the program may never ask for, and objects that pile up."""

import ctypes
import sys
from contextlib import suppress

import pytest
from OpenGL import GL

from glports.tools.api import sanitize
from glports.tools.sanitizer.intercept.gl import GL as UNSEEN
from glports.tools.sanitizer.intercept.gl import query_array
from glports.tools.sanitizer.intercept.hooks import address_in, hooked_function
from sanitizer.rig import bind_all, buffer_of, compute, moderngl_context, sanitizing, shader_with


def unchecked(name, *arguments):
    """Call a function as a binding does that never asks for errors."""
    hooked_function(name)(*arguments)


def here():
    return sys._getframe(1).f_lineno


def dispatch():
    bind_all()
    compute(shader_with("result[i] = x;"))
    GL.glDispatchCompute(4, 1, 1)


@pytest.mark.parametrize(
    ("call", "if_ignored", "if_asked"),
    [
        (("glBindTexture", GL.GL_TRIANGLES, 0), ["error"], ["warning"]),
        (("glUniform1f", 0, 1.0), ["error"], ["warning"]),
        (("glBufferSubData", GL.GL_ARRAY_BUFFER, 0, 4, None), ["error"], ["warning"]),
        (("glEnable", GL.GL_TRIANGLES), ["warning"], []),
        (("glGetStringi", GL.GL_TRIANGLES, 0), ["warning"], []),
        (("glBindTexture", GL.GL_TEXTURE_2D, 0), [], []),
    ],
)
@pytest.mark.parametrize("asks", [False, True])
def test_an_error_is_told_and_a_probe_fails_nothing(call, if_ignored, if_asked, asks):
    with sanitizing() as watcher:
        ask, function = hooked_function("glGetError"), hooked_function(call[0])
        with suppress(Exception):  # our own binding checks its queries
            function(*call[1:])
        flag = ask() if asks else 0
    found = list(watcher.report.found.values())
    assert [each.severity for each in found] == (if_asked if asks else if_ignored)
    assert bool(flag or GL.glGetError()) == bool(if_ignored) and not GL.glGetError()
    assert all(call[0] in each.message and each.file == __file__ for each in found)


def test_to_ask_only_after_a_command_is_no_probe():
    context = moderngl_context()
    with sanitize() as run:
        shader, texture = context.compute_shader(shader_with("")), context.texture((4, 4), 1, bytes(16))
        line, _ = here(), texture.write(bytes(16), viewport=(1, 0, 4, 4))
        texture.write(bytes(16), viewport=(1, 0, 4, 4))
        shader.run(1)
        assert (context.error, context.error) == ("GL_INVALID_VALUE", "GL_NO_ERROR")
    assert [each.line for each in run.findings] == [line, line + 1]


def test_the_refused_call_is_not_spelt_as_if_it_were_the_cure():
    context = moderngl_context()
    with sanitizing() as watcher:
        context.enable_direct(GL.GL_TRIANGLES)
    assert context.error == "GL_INVALID_ENUM"
    assert [each.spellings for each in watcher.report.warnings] == [[]]


def is_given_back(callback):
    GL.glDebugMessageCallback(callback, None)
    [address] = query_array(
        UNSEEN.glGetPointerv, GL.GL_DEBUG_CALLBACK_FUNCTION, count=1, kind=ctypes.c_void_p
    )
    GL.glDebugMessageCallback(GL.GLDEBUGPROC(), None)
    return address == address_in(callback)


@pytest.mark.parametrize("listens", ["by a callback", "by the log", "not at all"])
def test_the_reason_is_the_drivers_and_the_program_gets_its_own_messages(listens):
    heard = []
    callback = GL.GLDEBUGPROC(lambda *message: heard.append(ctypes.string_at(message[5], message[4])))
    if listens != "not at all" and not is_given_back(callback):
        pytest.skip("not run: the driver puts a debug callback of its own in place of ours, as Wine does")
    GL.glDebugMessageControl(*[GL.GL_DONT_CARE] * 3, 0, None, False)
    GL.glDebugMessageControl(GL.GL_DONT_CARE, GL.GL_DEBUG_TYPE_ERROR, GL.GL_DONT_CARE, 0, None, True)
    GL.glEnable(GL.GL_DEBUG_OUTPUT_SYNCHRONOUS)
    (GL.glDisable if listens == "not at all" else GL.glEnable)(GL.GL_DEBUG_OUTPUT)
    if listens == "by a callback":
        GL.glDebugMessageCallback(callback, None)
    with sanitizing() as watcher:
        for _ in range(2):
            unchecked("glActiveTexture", 5)
    [finding] = watcher.report.errors
    assert GL.glGetError() == GL.GL_INVALID_ENUM
    reason = finding.message.partition("It says: ")[2].encode()
    assert reason and [each.strip() for each in heard] == [reason] * 2 * (listens == "by a callback")
    assert GL.glGetIntegerv(GL.GL_DEBUG_LOGGED_MESSAGES) == 2 * (listens == "by the log")
    assert GL.glIsEnabled(GL.GL_DEBUG_OUTPUT) == (listens != "not at all")
    GL.glDebugMessageCallback(GL.GLDEBUGPROC(), None)


@pytest.mark.parametrize("how", ["kept", "deleted", "deleted late", "made at the start", "a ring"])
def test_objects_that_pile_up_are_a_warning(how):
    with sanitizing() as watcher:
        made = [buffer_of(4) for _ in range(50 * (how == "made at the start"))]
        for frame in range(40):
            GL.glClear(GL.GL_COLOR_BUFFER_BIT)
            if how != "made at the start" and (how != "a ring" or frame < 3):
                line, _ = here(), made.append(GL.glGenTextures(1))
            if how == "deleted" or (how == "deleted late" and frame > 5):
                GL.glDeleteTextures([made.pop(0)])
    expected = [("warning", line, "leak")] if how == "kept" else []
    assert [
        (each.severity, each.line, each.message[:4]) for each in watcher.report.found.values()
    ] == expected
