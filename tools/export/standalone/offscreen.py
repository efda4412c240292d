"""A context from EGL where there is no window, the ways to draw, and a picture through a framebuffer."""

import ctypes
from collections.abc import Callable

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.errors import CannotRun
from glports.ports.support.protocol import P, Port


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
    bind_framebuffer(GL.GL_FRAMEBUFFER, (1, 1))  # even transform feedback needs one


def bind_framebuffer(target: int, size: Size, samples: int = 0) -> None:
    GL.glBindFramebuffer(target, GL.glGenFramebuffers(1))
    formats = {GL.GL_COLOR_ATTACHMENT0: GL.GL_RGBA8, GL.GL_DEPTH_ATTACHMENT: GL.GL_DEPTH_COMPONENT32F}
    for attachment, storage in formats.items():
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, renderbuffer := GL.glGenRenderbuffers(1))
        GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, storage, *size)
        GL.glFramebufferRenderbuffer(target, attachment, GL.GL_RENDERBUFFER, renderbuffer)


def draw_plain(port: Port[P], camera: Camera) -> None:
    port.draw(camera)


def draw_every_sample(port: Port[P], camera: Camera) -> None:
    if GL.glGetIntegerv(GL.GL_MAJOR_VERSION) >= 4:  # this also smooths the edges that a shader paints
        GL.glEnable(GL.GL_SAMPLE_SHADING)
        GL.glMinSampleShading(1.0)
    port.draw(camera)


def last_picture(port: Port[P], camera: Camera, samples: int, draw: Callable[..., None]) -> np.ndarray:
    """Top row first. It leaves its framebuffers bound."""
    whole = (0, 0, *camera.size)
    bind_framebuffer(GL.GL_FRAMEBUFFER, camera.size, min(samples, int(GL.glGetIntegerv(GL.GL_MAX_SAMPLES))))
    GL.glViewport(*whole)
    draw(port, camera)
    bind_framebuffer(GL.GL_DRAW_FRAMEBUFFER, camera.size)
    GL.glBlitFramebuffer(*whole, *whole, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING))
    pixels = np.empty((camera.size[1], camera.size[0], 4), np.uint8)
    GL.glReadPixels(*whole, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    return pixels[::-1, :, :3]
