"""Read a texture back, and leave all GL state as it was."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from OpenGL import GL

from glports.cpu_reference.scene import require
from glports.ports.support.driver import current_driver, integer
from glports.tools.check.sanitize.formats import Format, format_of
from glports.tools.check.watch import units

PACKING = {
    GL.GL_PACK_ALIGNMENT: 1,
    **dict.fromkeys((GL.GL_PACK_ROW_LENGTH, GL.GL_PACK_IMAGE_HEIGHT, GL.GL_PACK_SWAP_BYTES), 0),
    **dict.fromkeys((GL.GL_PACK_SKIP_PIXELS, GL.GL_PACK_SKIP_ROWS, GL.GL_PACK_SKIP_IMAGES), 0),
}


@contextmanager
def tightly_packed() -> Iterator[None]:
    previous = {name: value for name, wanted in PACKING.items() if (value := integer(name)) != wanted}
    buffer = integer(GL.GL_PIXEL_PACK_BUFFER_BINDING)
    GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, 0)
    for name in previous:
        GL.glPixelStorei(name, PACKING[name])
    try:
        yield
    finally:
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, buffer)
        for name, value in previous.items():
            GL.glPixelStorei(name, value)


def extent_of(target: int, level: int) -> tuple[int, int, int]:
    """Width, height and depth. Layers and faces always count as depth."""
    width, height, depth = (
        units.of_level(target, level, what)
        for what in (GL.GL_TEXTURE_WIDTH, GL.GL_TEXTURE_HEIGHT, GL.GL_TEXTURE_DEPTH)
    )
    if target == GL.GL_TEXTURE_1D_ARRAY:
        return width, 1, height
    return width, height, 6 if target == GL.GL_TEXTURE_CUBE_MAP else depth


def texels_of(target: int, level: int) -> tuple[np.ndarray, Format]:
    """Of the texture that is bound: (depth, height, width, channels), in the format's own type."""
    own = format_of(units.of_level(target, level, GL.GL_TEXTURE_INTERNAL_FORMAT))
    texels = np.zeros((*extent_of(target, level)[::-1], own.channels), own.stored)
    parts = zip(units.FACES, texels, strict=False) if target == GL.GL_TEXTURE_CUBE_MAP else [(target, texels)]
    with tightly_packed():
        for part, array in parts if texels.size else ():
            # Given an array, PyOpenGL may convert it to suit the GL type, and fill the copy.
            GL.glGetTexImage(part, level, *own.for_reading, array.ctypes.data_as(ctypes.c_void_p))
    return texels, own


def await_images() -> None:
    if current_driver().version >= (4, 2):
        GL.glMemoryBarrier(GL.GL_TEXTURE_UPDATE_BARRIER_BIT | GL.GL_BUFFER_UPDATE_BARRIER_BIT)


def name_of(given: object) -> int:
    """A GL name, or one of moderngl's objects."""
    return int(getattr(given, "glo", given))  # type: ignore[call-overload]


def read_level(texture: int, level: int) -> tuple[np.ndarray, Format]:
    """(height, width, channels), with a depth first if it has one, and with no axis for a single channel."""
    require(GL.glIsTexture(texture), f"{texture} is not the name of a texture")
    target = units.target_of(texture)
    require(target != GL.GL_TEXTURE_BUFFER, "a buffer texture has no texels of its own; read its buffer")
    with units.bound(target, texture):
        require(
            not units.of_level(target, level, GL.GL_TEXTURE_SAMPLES), "a multisampled texture cannot be read"
        )
        texels, own = texels_of(target, level)
    require(texels.size, f"the texture {texture} has no level {level}")
    if target in (GL.GL_TEXTURE_1D, GL.GL_TEXTURE_1D_ARRAY):
        texels = texels[:, 0]
    if target in (GL.GL_TEXTURE_1D, GL.GL_TEXTURE_2D, GL.GL_TEXTURE_RECTANGLE):
        texels = texels[0]
    return (texels[..., 0] if own.channels == 1 else texels), own
