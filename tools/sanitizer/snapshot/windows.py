"""Read the window's pixels, and find its size, which OpenGL has no query for."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Rectangle
from glports.tools.sanitizer.intercept import gl
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.gl import GL, exported, query_array, set_for_block
from glports.tools.sanitizer.snapshot.formats import ReadbackFormat
from glports.tools.sanitizer.snapshot.readback import framebuffer_bound, read_pixels, tightly_packed

LONGEST_SIDE = 16_384
EGL_DRAW, EGL_SIDES = 0x3059, (0x3057, 0x3056)  # EGL_WIDTH and EGL_HEIGHT
EGL_TEXTURE_FORMAT, EGL_SWAP_BEHAVIOR, EGL_BUFFER_PRESERVED = 0x3080, 0x3093, 0x3094
GLX_SIDES = 0x801D, 0x801E  # GLX_WIDTH and GLX_HEIGHT


@contextmanager
def window_bound(buffer: int) -> Iterator[None]:
    """Bind the window's front or back buffer for reading, for the block."""
    read_buffer = set_for_block(GL.glReadBuffer, GL.GL_READ_BUFFER, buffer)
    with framebuffer_bound(GL.GL_READ_FRAMEBUFFER, 0), read_buffer:
        yield


def read_window(context: Context, buffer: int, readback: ReadbackFormat, rectangle: Rectangle) -> np.ndarray:
    with window_bound(buffer):
        return read_pixels(context, readback, rectangle)


def call_in(library: ctypes.CDLL, name: str, *arguments: Any) -> Any:
    """Call a window system's function. Each of its arguments, and its result, fits a pointer."""
    return gl.unwatched(exported(library, name), *[ctypes.c_void_p] * (1 + len(arguments)))(*arguments)


def query_egl_surface(library: ctypes.CDLL, attribute: int) -> int:
    """Return an attribute of the surface that is drawn into, or 0 if there is none or it has no such one."""
    display, surface = (
        call_in(library, "eglGetCurrentDisplay"),
        call_in(library, "eglGetCurrentSurface", EGL_DRAW),
    )
    return (
        gl.query_integer(call_in, library, "eglQuerySurface", display, surface, attribute) if surface else 0
    )


def keeps_back_buffer() -> bool:
    """Say whether a swap leaves the back buffer as it is, as EGL promises of a pbuffer or on request."""
    if not exported(library := gl.current_system().library, "eglQuerySurface"):
        return False
    is_pbuffer = bool(query_egl_surface(library, EGL_TEXTURE_FORMAT))
    return is_pbuffer or query_egl_surface(library, EGL_SWAP_BEHAVIOR) == EGL_BUFFER_PRESERVED


def reported_size() -> tuple[int, ...]:
    """Ask the window system. The answer has a 0 in it if that cannot tell, as macOS's CGL cannot."""
    library = gl.current_system().library
    if exported(library, "eglQuerySurface"):
        return tuple(query_egl_surface(library, side) for side in EGL_SIDES)
    if exported(library, "glXQueryDrawable"):
        drawable = call_in(library, "glXGetCurrentDisplay"), call_in(library, "glXGetCurrentDrawable")
        return tuple(
            gl.query_integer(call_in, library, "glXQueryDrawable", *drawable, side) for side in GLX_SIDES
        )
    if exported(library, "wglGetCurrentDC"):
        user = ctypes.CDLL("user32")
        window = call_in(user, "WindowFromDC", call_in(library, "wglGetCurrentDC"))
        return query_array(call_in, user, "GetClientRect", window, count=4)[2:]
    return 0, 0


def measured_size(context: Context, buffer: int) -> tuple[int, ...]:
    """Find the window's edges by reading past them, which may leave the rest of the array alone."""
    sides = []
    with window_bound(buffer), tightly_packed(context):
        for size in ((LONGEST_SIDE, 1), (1, LONGEST_SIDE)):
            lines: Any = np.array([[0], [0xFFFFFFFF]], np.uint32).repeat(LONGEST_SIDE, 1)
            for line in lines:
                GL.glReadPixels(0, 0, *size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, line)
            sides.append(int((lines[0] == lines[1]).sum()))
    if LONGEST_SIDE in sides:  # this driver fills it all, so the viewport must do
        x, y, width, height = query_array(GL.glGetIntegerv, GL.GL_VIEWPORT, count=4)
        return x + width, y + height
    return tuple(sides)


def window_size(context: Context, buffer: int) -> tuple[int, int]:
    size = reported_size()
    width, height = size if all(size) else measured_size(context, buffer)
    return width, height
