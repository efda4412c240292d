"""An array as a buffer.

No port uses direct state access, such as glNamedBufferStorage, for a buffer or a vertex array. Intel's and
some of NVIDIA's Windows drivers are reported to flicker or draw nothing with it.
"""

import numpy as np
from OpenGL import GL


def create_buffer(contents: np.ndarray, flags: int = 0) -> int:
    """A buffer of a fixed size. One of no size is an error, so it gets a row."""
    contents = contents if contents.size else np.zeros(1, contents.dtype)
    # This target exists for copies, so binding to it disturbs nothing.
    GL.glBindBuffer(GL.GL_COPY_WRITE_BUFFER, buffer := int(GL.glGenBuffers(1)))
    GL.glBufferStorage(GL.GL_COPY_WRITE_BUFFER, contents.nbytes, contents, flags)
    return buffer


def create_buffer_texture(buffer: int) -> int:
    """A view of a buffer of vec4s, which a shader reads with texelFetch."""
    GL.glCreateTextures(GL.GL_TEXTURE_BUFFER, 1, name := np.zeros(1, np.uint32))
    GL.glTextureBuffer(int(name[0]), GL.GL_RGBA32F, buffer)
    return int(name[0])
