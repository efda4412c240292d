"""What is bound to the texture units and the image units."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import current_driver, integer

SHAPES = (
    *("1D", "2D", "3D", "1D_ARRAY", "2D_ARRAY", "RECTANGLE", "BUFFER", "CUBE_MAP", "CUBE_MAP_ARRAY"),
    *("2D_MULTISAMPLE", "2D_MULTISAMPLE_ARRAY"),
)
BINDINGS = {
    getattr(GL, f"GL_TEXTURE_{shape}"): getattr(GL, f"GL_TEXTURE_BINDING_{shape}") for shape in SHAPES
}
FACES = range(GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X, GL.GL_TEXTURE_CUBE_MAP_NEGATIVE_Z + 1)


class ImageUnit(NamedTuple):
    """The arguments of glBindImageTexture."""

    name: int
    level: int
    layered: int
    layer: int
    access: int
    format: int


def image_unit(unit: int) -> ImageUnit:
    values = np.zeros((len(ImageUnit._fields), 1), np.int32)
    for name, value in zip(ImageUnit._fields, values, strict=True):
        GL.glGetIntegeri_v(getattr(GL, f"GL_IMAGE_BINDING_{name.upper()}"), unit, value)
    return ImageUnit(*values.ravel().tolist())


def unit_of(program: int, location: int) -> int:
    unit = np.zeros(1, np.int32)
    GL.glGetUniformiv(program, location, unit)
    return int(unit[0])


@contextmanager
def at_unit(unit: int) -> Iterator[None]:
    active = integer(GL.GL_ACTIVE_TEXTURE)
    GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
    try:
        yield
    finally:
        GL.glActiveTexture(active)


def texture_at(target: int) -> int:
    """On the active unit. A proxy has none."""
    binding = BINDINGS.get(GL.GL_TEXTURE_CUBE_MAP if target in FACES else target)
    return integer(binding) if binding else 0


@contextmanager
def bound(target: int, texture: int) -> Iterator[None]:
    previous = texture_at(target)
    GL.glBindTexture(target, texture)
    try:
        yield
    finally:
        GL.glBindTexture(target, previous)


def target_of(texture: int, likely: int = GL.GL_TEXTURE_2D) -> int:
    """Before OpenGL 4.5 there is no way to ask."""
    if current_driver().version < (4, 5):
        return likely
    target = np.zeros(1, np.int32)
    GL.glGetTextureParameteriv(texture, GL.GL_TEXTURE_TARGET, target)
    return int(target[0])


def of_level(target: int, level: int, what: int) -> int:
    """Of the texture that is bound."""
    value = np.zeros(1, np.int32)
    GL.glGetTexLevelParameteriv(FACES[0] if target == GL.GL_TEXTURE_CUBE_MAP else target, level, what, value)
    return int(value[0])


def buffer_of_texture() -> int:
    return of_level(GL.GL_TEXTURE_BUFFER, 0, GL.GL_TEXTURE_BUFFER_DATA_STORE_BINDING)


def attached_textures(framebuffer: int) -> list[int]:
    if not framebuffer:
        return []
    previous = integer(GL.GL_READ_FRAMEBUFFER_BINDING)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, framebuffer)

    def ask(index: int, what: int) -> int:
        return int(
            GL.glGetFramebufferAttachmentParameteriv(
                GL.GL_READ_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0 + index, what
            )
        )

    textures = [
        ask(index, GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME)
        for index in range(integer(GL.GL_MAX_COLOR_ATTACHMENTS))
        if ask(index, GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == GL.GL_TEXTURE
    ]
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, previous)
    return textures
