"""An off-screen framebuffer, and pictures taken through one."""

from collections.abc import Iterator
from contextlib import contextmanager

from glports.cpu_reference.camera import Camera
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.protocol import P, Port

import numpy as np
from OpenGL import GL


def require_size(size: tuple[int, int]) -> None:
    require_fit("pixels a side", max(size), integer(GL.GL_MAX_RENDERBUFFER_SIZE), "GL_MAX_RENDERBUFFER_SIZE")


@contextmanager
def target(size: tuple[int, int], colour_format: int = GL.GL_RGBA8, samples: int = 0) -> Iterator[int]:
    """Bind a new framebuffer with colour and depth. With no window, even transform feedback needs one."""
    require_size(size)
    previous = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    viewport = GL.glGetIntegerv(GL.GL_VIEWPORT)
    framebuffer = GL.glGenFramebuffers(1)
    renderbuffers = GL.glGenRenderbuffers(2)
    try:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer)
        formats = {GL.GL_COLOR_ATTACHMENT0: colour_format, GL.GL_DEPTH_ATTACHMENT: GL.GL_DEPTH_COMPONENT32F}
        for renderbuffer, (attachment, storage) in zip(renderbuffers, formats.items(), strict=True):
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, renderbuffer)
            GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, storage, *size)
            GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, attachment, GL.GL_RENDERBUFFER, renderbuffer)
        GL.glViewport(0, 0, *size)
        yield framebuffer
    finally:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, previous)
        GL.glViewport(*viewport)
        GL.glDeleteFramebuffers(1, [framebuffer])
        GL.glDeleteRenderbuffers(2, renderbuffers)


def screenshot(port: Port[P], camera: Camera) -> np.ndarray:
    """The port's picture with smoothed edges, as (height, width, RGB) bytes, top row first."""
    width, height = camera.size
    with target(camera.size) as resolved:
        with target(camera.size, samples=min(4, integer(GL.GL_MAX_SAMPLES))):
            port.draw(camera)
            GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, resolved)
            whole = (0, 0, width, height)
            GL.glBlitFramebuffer(*whole, *whole, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
        pixels = np.empty((height, width, 4), np.uint8)
        GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    return pixels[::-1, :, :3]
