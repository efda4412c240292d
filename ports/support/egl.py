"""A context with no window and no display server, on a device of our choosing."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from OpenGL import EGL
from OpenGL.dispatch import use_debug_output
from OpenGL.EGL.EXT.device_enumeration import eglQueryDevicesEXT
from OpenGL.EGL.EXT.device_query import eglQueryDeviceStringEXT
from OpenGL.EGL.EXT.platform_base import eglGetPlatformDisplayEXT
from OpenGL.EGL.EXT.platform_device import EGL_PLATFORM_DEVICE_EXT
from OpenGL.EGL.KHR.create_context import EGL_CONTEXT_FLAGS_KHR, EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR
from OpenGL.error import Error

from glports.cpu_reference.errors import CannotRun


def devices() -> list[Any]:
    """Hardware first. A device's place in this list is its number for `--device`."""
    found = (EGL.EGLDeviceEXT * 32)()
    count = EGL.EGLint()
    try:
        eglQueryDevicesEXT(len(found), found, ctypes.byref(count))
    except Error:  # libEGL is there, and no driver behind it
        return []
    return sorted(
        found[: count.value],
        key=lambda device: b"EGL_MESA_device_software" in eglQueryDeviceStringEXT(device, EGL.EGL_EXTENSIONS),
    )


@contextmanager
def context_on(device: Any, versions: tuple[tuple[int, int], ...]) -> Iterator[None]:
    """Make a core context current, of the first of `versions` that the device offers."""
    try:
        display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, None)
        EGL.eglInitialize(display, None, None)
        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
    except Error as error:
        raise CannotRun("its driver does not start") from error
    context = next(filter(None, (create(display, version) for version in versions)), None)
    if not context:
        raise CannotRun("its driver is too old: it offers no OpenGL {}.{} core context".format(*versions[-1]))
    EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)
    use_debug_output(False)  # as in a window
    try:
        yield
    finally:
        # Left current, it would make the next GLX window end the process with an X error.
        EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, EGL.EGL_NO_CONTEXT)
        EGL.eglDestroyContext(display, context)


def create(display: Any, version: tuple[int, int]) -> Any:
    wishes = [
        *(EGL.EGL_CONTEXT_MAJOR_VERSION, version[0]),
        *(EGL.EGL_CONTEXT_MINOR_VERSION, version[1]),
        *(EGL.EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT),
        # The extension's way to ask for a debug context. EGL 1.4 refuses the newer one.
        *(EGL_CONTEXT_FLAGS_KHR, EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR),
        EGL.EGL_NONE,
    ]
    try:
        no_config = EGL.EGLConfig()
        return EGL.eglCreateContext(
            display, no_config, EGL.EGL_NO_CONTEXT, (EGL.EGLint * len(wishes))(*wishes)
        )
    except Error:
        return None
