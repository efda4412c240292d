"""An off-screen framebuffer, and pictures taken through one, with smooth edges or without."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.errors import CannotRun
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.protocol import HasAttachments, P, Port

SAMPLES = 4
MOST_SUPERSAMPLED = 3840 * 2160  # pixels. A G-buffer of four times as many takes gigabytes


def require_size(size: tuple[int, int]) -> None:
    require_fit("pixels a side", max(size), integer(GL.GL_MAX_RENDERBUFFER_SIZE), "GL_MAX_RENDERBUFFER_SIZE")


def switch_framebuffer(point: int, framebuffer: int) -> None:
    """Intel Macs may crash on a change of framebuffer that no flush follows."""
    GL.glBindFramebuffer(point, framebuffer)
    GL.glFlush()


@contextmanager
def target(size: tuple[int, int], colour_format: int = GL.GL_RGBA8, samples: int = 0) -> Iterator[int]:
    """Bind a new framebuffer with colour and depth. With no window, even transform feedback needs one."""
    require_size(size)
    previous = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    viewport = GL.glGetIntegerv(GL.GL_VIEWPORT)
    framebuffer = GL.glGenFramebuffers(1)
    renderbuffers = GL.glGenRenderbuffers(2)
    try:
        switch_framebuffer(GL.GL_FRAMEBUFFER, framebuffer)
        formats = {GL.GL_COLOR_ATTACHMENT0: colour_format, GL.GL_DEPTH_ATTACHMENT: GL.GL_DEPTH_COMPONENT32F}
        for renderbuffer, (attachment, storage) in zip(renderbuffers, formats.items(), strict=True):
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, renderbuffer)
            GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, storage, *size)
            GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, attachment, GL.GL_RENDERBUFFER, renderbuffer)
        if GL.glCheckFramebufferStatus(GL.GL_FRAMEBUFFER) != GL.GL_FRAMEBUFFER_COMPLETE:
            raise CannotRun(
                "this device has no room for a picture of {}x{}; try a smaller --size".format(*size)
            )
        GL.glViewport(0, 0, *size)
        yield framebuffer
    finally:
        switch_framebuffer(GL.GL_FRAMEBUFFER, previous)
        GL.glViewport(*viewport)
        GL.glDeleteFramebuffers(1, [framebuffer])
        GL.glDeleteRenderbuffers(2, renderbuffers)


def copy_into(framebuffer: int, size: Size, source_size: Size) -> None:
    """From the bound framebuffer. A pixel's samples are averaged, and so are pixels that shrink to one."""
    switch_framebuffer(GL.GL_DRAW_FRAMEBUFFER, framebuffer)
    blend = GL.GL_NEAREST if size == source_size else GL.GL_LINEAR
    GL.glBlitFramebuffer(0, 0, *source_size, 0, 0, *size, GL.GL_COLOR_BUFFER_BIT, blend)


@contextmanager
def every_sample_shaded() -> Iterator[None]:
    """Without this only the edges of triangles are smoothed, and not those that a fragment shader paints."""
    if GL.glGetIntegerv(GL.GL_MAJOR_VERSION) < 4:
        yield
        return
    GL.glEnable(GL.GL_SAMPLE_SHADING)
    GL.glMinSampleShading(1.0)
    try:
        yield
    finally:
        GL.glDisable(GL.GL_SAMPLE_SHADING)


def draw_multisampled(port: Port[P], camera: Camera, colour_format: int = GL.GL_RGBA8) -> None:
    """The mean of four places in each pixel. Points and lines keep their widths in pixels."""
    destination = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    with target(camera.size, colour_format, min(SAMPLES, integer(GL.GL_MAX_SAMPLES))), every_sample_shaded():
        port.draw(camera)
        copy_into(destination, camera.size, camera.size)


def draw_supersampled(port: Port[P], camera: Camera, colour_format: int = GL.GL_RGBA8) -> None:
    """The ordinary picture at twice the size, with each two by two pixels averaged.

    A G-buffer holds one sample a pixel, whatever the framebuffer has, so multisampling would not smooth it.
    """
    width, height = camera.size
    if width * height > MOST_SUPERSAMPLED or 2 * max(camera.size) > integer(GL.GL_MAX_RENDERBUFFER_SIZE):
        port.draw(camera)
        return
    destination = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    doubled = Camera(camera.place, (2 * width, 2 * height), backdrop=camera.backdrop)
    with target(doubled.size, colour_format), lines_doubled(port):
        port.draw(doubled)
        copy_into(destination, camera.size, doubled.size)


@contextmanager
def lines_doubled(port: Port[Any]) -> Iterator[None]:
    """A parameter named `line_width` is in pixels, so it must grow with the picture."""
    params = port.params
    if "line_width" in params._fields:
        port.params = params._replace(line_width=2 * params.line_width)
    try:
        yield
    finally:
        port.params = params


def draw_smooth(port: Port[P], camera: Camera, colour_format: int = GL.GL_RGBA8) -> None:
    """Into the bound framebuffer, which must have this format: samples resolve only to their own."""
    draw = draw_supersampled if isinstance(port, HasAttachments) else draw_multisampled
    draw(port, camera, colour_format)


def drawn(port: Port[P], camera: Camera, plain: bool, colour_format: int) -> np.ndarray:
    """The port's picture as (height, width, RGBA), top row first: bytes for RGBA8, and otherwise floats."""
    width, height = camera.size
    dtype, kind = (
        (np.uint8, GL.GL_UNSIGNED_BYTE) if colour_format == GL.GL_RGBA8 else (np.float32, GL.GL_FLOAT)
    )
    pixels = np.empty((height, width, 4), dtype)
    with target(camera.size, colour_format):
        if plain:
            port.draw(camera)
        else:
            draw_smooth(port, camera, colour_format)
        GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, kind, pixels)
    return pixels[::-1]


def screenshot(port: Port[P], camera: Camera, plain: bool = False) -> np.ndarray:
    """As (height, width, RGB) bytes, with smooth edges unless `plain`."""
    return drawn(port, camera, plain, GL.GL_RGBA8)[..., :3]
