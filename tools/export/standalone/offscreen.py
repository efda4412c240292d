"""A context from EGL where there is no window, and drawing through a framebuffer."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.errors import CannotRun


def open_context(gl_version: tuple[int, int]) -> None:
    from OpenGL import EGL  # here, since only Linux has it
    from OpenGL.EGL.EXT import device_enumeration, platform_base, platform_device

    devices, count = (EGL.EGLDeviceEXT * 32)(), EGL.EGLint()
    device_enumeration.eglQueryDevicesEXT(len(devices), devices, ctypes.byref(count))
    if not count.value:
        raise CannotRun("there is no display, and EGL has no driver")
    by_device = platform_device.EGL_PLATFORM_DEVICE_EXT
    display = platform_base.eglGetPlatformDisplayEXT(by_device, devices[0], None)
    EGL.eglInitialize(display, None, None)
    EGL.eglBindAPI(EGL.EGL_OPENGL_API)
    wishes = EGL.EGL_CONTEXT_MAJOR_VERSION, gl_version[0], EGL.EGL_CONTEXT_MINOR_VERSION, gl_version[1]
    context = EGL.eglCreateContext(display, EGL.EGLConfig(), None, (EGL.EGLint * 5)(*wishes, EGL.EGL_NONE))
    EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)
    bind_framebuffer((1, 1))  # even transform feedback needs one


def bind_framebuffer(size: Size, samples: int = 0) -> tuple[int, np.ndarray]:
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer := GL.glGenFramebuffers(1))
    GL.glFlush()  # Intel Macs may crash on a change of framebuffer that no flush follows
    renderbuffers = GL.glGenRenderbuffers(2)
    formats = {GL.GL_COLOR_ATTACHMENT0: GL.GL_RGBA8, GL.GL_DEPTH_ATTACHMENT: GL.GL_DEPTH_COMPONENT32F}
    for renderbuffer, (attachment, storage) in zip(renderbuffers, formats.items(), strict=True):
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, renderbuffer)
        GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, storage, *size)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, attachment, GL.GL_RENDERBUFFER, renderbuffer)
    return framebuffer, renderbuffers


@contextmanager
def own_framebuffer(size: Size, corner: tuple[int, int] = (0, 0), samples: int = 0) -> Iterator[None]:
    """A port clears all that it draws into. So it gets a new framebuffer, whose picture is then copied."""
    saved = GL.GL_DRAW_FRAMEBUFFER_BINDING, GL.GL_READ_FRAMEBUFFER_BINDING, GL.GL_VIEWPORT
    destination, source, viewport = map(GL.glGetIntegerv, saved)
    restore_scissor = GL.glEnable if GL.glIsEnabled(GL.GL_SCISSOR_TEST) else GL.glDisable
    framebuffer, renderbuffers = bind_framebuffer(size, samples)
    try:
        GL.glViewport(0, 0, *size)
        GL.glDisable(GL.GL_SCISSOR_TEST)
        yield
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, destination)
        GL.glFlush()
        GL.glBlitFramebuffer(
            0, 0, *size, *corner, *np.add(corner, size), GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST
        )
    finally:
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, destination)
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, source)
        GL.glViewport(*viewport)
        restore_scissor(GL.GL_SCISSOR_TEST)
        GL.glDeleteFramebuffers(1, [framebuffer])
        GL.glDeleteRenderbuffers(2, renderbuffers)


def draw_multisampled(port: Any, camera: Camera) -> None:
    with own_framebuffer(camera.size, samples=min(4, int(GL.glGetIntegerv(GL.GL_MAX_SAMPLES)))):
        if can_shade_samples := GL.glGetIntegerv(GL.GL_MAJOR_VERSION) >= 4:
            GL.glEnable(GL.GL_SAMPLE_SHADING)  # this also smooths the edges that a shader paints
            GL.glMinSampleShading(1.0)
        port.draw(camera)
        if can_shade_samples:
            GL.glDisable(GL.GL_SAMPLE_SHADING)


def picture(port: Any, camera: Camera, draw: Callable[[Any, Camera], None]) -> np.ndarray:
    """Top row first."""
    pixels = np.empty((camera.size[1], camera.size[0], 4), np.uint8)
    with own_framebuffer(camera.size):
        draw(port, camera)
        GL.glReadPixels(0, 0, *camera.size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    return pixels[::-1, :, :3]
