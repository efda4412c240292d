"""Copy a buffer from the GPU into a numpy array."""

import numpy as np
from OpenGL import GL


def read_buffer(buffer: int, record: np.dtype, count: int, first: int = 0) -> np.ndarray:
    """`count` records. After a shader's own writes, the caller issues the barrier."""
    # PyOpenGL fills only a contiguous array of bytes here.
    raw = np.empty(count * record.itemsize, np.uint8)
    if count:
        # This target exists for copies, so binding to it disturbs nothing.
        GL.glBindBuffer(GL.GL_COPY_READ_BUFFER, buffer)
        GL.glGetBufferSubData(GL.GL_COPY_READ_BUFFER, first * record.itemsize, raw.nbytes, raw)
    return np.frombuffer(raw, record)
