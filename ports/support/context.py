"""Get an OpenGL context: in a glfw window, or headless through EGL or a hidden window."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from OpenGL.dispatch import use_debug_output

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.driver import Driver, current_driver
from glports.ports.support.libraries import REMEDY, loads

# Some drivers give exactly the version asked for, so ask for the newest first.
VERSIONS = ((4, 6), (4, 5), (4, 4), (4, 3), (4, 1), (3, 3))
MOST_SIDE = 16_384


@contextmanager
def window(size: tuple[int, int], title: str, visible: bool = True) -> Iterator[Any]:
    """A glfw window whose context is current. A window that was current before is so again afterwards."""
    import glfw  # here, so that a headless run never loads a window system

    if max(size) > MOST_SIDE:  # the window system would end the process
        raise CannotRun(f"a window's limit is {MOST_SIDE:,} pixels a side; try a smaller --size")

    with warnings.catch_warnings(record=True, action="always") as complaints:  # how glfw reports errors

        def complaint() -> str:
            return str(complaints[-1].message).partition(" b")[2].strip("'\"")  # (65550) b'X11: ...'

        if not glfw.init():
            hint = "; add --headless to run without a window" if visible else ""
            raise CannotRun(f"there is no display ({complaint()}){hint}")
        outer = glfw.get_current_context()
        glfw.default_window_hints()
        glfw.window_hint(glfw.VISIBLE, visible)
        glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
        glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)  # macOS insists
        glfw.window_hint(glfw.OPENGL_DEBUG_CONTEXT, not visible)
        for major, minor in VERSIONS:
            glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, major)
            glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, minor)
            if handle := glfw.create_window(*size, title, None, None):
                break
        else:
            if not outer:
                glfw.terminate()
            raise CannotRun(
                f"the driver is missing or too old: it offers no OpenGL 3.3 core context "
                f"({complaint()}). {REMEDY}"
            )
    try:
        glfw.make_context_current(handle)
        use_debug_output(False)  # PyOpenGL's error callback would make the driver run in step with us
        yield handle
    finally:
        if outer:  # to terminate would destroy that window too
            glfw.destroy_window(handle)
            glfw.make_context_current(outer)
        else:
            glfw.terminate()


def has_egl() -> bool:
    return sys.platform == "linux" and loads("libEGL.so.1")


def device_count() -> int:
    if not has_egl():
        return 0
    from glports.ports.support import egl  # importing it needs the library

    return len(egl.devices())


@contextmanager
def headless(device: int | None = None, hidden_window: bool = False) -> Iterator[Driver]:
    """A context that shows nothing. Draws need a framebuffer of their own: see target.py.

    Without `device`, this takes the first EGL device that works, hardware before software, and where
    there is none (macOS, Windows) a hidden window.
    """
    count = 0 if hidden_window else device_count()
    if device is not None and not 0 <= device < count:
        raise CannotRun(f"there is no device {device}: EGL offers {count} here, numbered from 0")
    reasons = []
    if not count and not hidden_window and sys.platform == "linux":
        reasons.append("EGL: no driver" if has_egl() else "EGL: the system library libEGL.so.1 is missing")
    with ExitStack() as stack:
        for number in range(count) if device is None else [device]:
            from glports.ports.support import egl

            try:
                stack.enter_context(egl.context_on(egl.devices()[number], VERSIONS))
                break
            except CannotRun as error:
                reasons.append(f"EGL device {number}: {error}")
        else:
            try:
                if device is not None:
                    raise CannotRun("not tried, because a device was named")
                stack.enter_context(window((64, 64), "glports", visible=False))
            except CannotRun as error:
                reasons.append(f"a hidden window: {str(error).removesuffix(REMEDY)}")
                raise CannotRun("\n  ".join(["no OpenGL context:", *reasons]) + f"\n{REMEDY}") from error
        yield current_driver()
