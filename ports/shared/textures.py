"""An RGBA image as a texture."""

from collections.abc import Sequence

import numpy as np
from OpenGL import GL

from glports.cpu_reference.gltf.mipmaps import levels_of
from glports.cpu_reference.gltf.rig import Texture
from glports.ports.support.driver import integer, require_fit


def create_texture(
    pixels: np.ndarray, wrap: Sequence[int] = (GL.GL_REPEAT, GL.GL_REPEAT), storage: int = GL.GL_RGBA8
) -> int:
    height, width, _ = pixels.shape
    require_fit("texels a side", max(width, height), integer(GL.GL_MAX_TEXTURE_SIZE), "GL_MAX_TEXTURE_SIZE")
    texture = GL.glGenTextures(1)
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, storage, width, height, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    # The default filter needs mipmaps, and a texture without them would read as black.
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_WRAP_S, int(wrap[0]))
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_WRAP_T, int(wrap[1]))
    return texture


def create_model_texture(source: Texture, storage: int = GL.GL_RGBA8) -> int:
    """With the filters that the model asks for, and the mipmaps that those need."""
    texture = create_texture(source.pixels, source.wrap, storage)
    for level, pixels in enumerate(levels_of(source)[1:], start=1):
        height, width, _ = pixels.shape
        GL.glTexImage2D(
            GL.GL_TEXTURE_2D, level, storage, width, height, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels
        )
    magnify, minify = source.filters
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAG_FILTER, magnify)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, minify)
    return texture
