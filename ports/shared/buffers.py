"""An array as a buffer, made by direct state access."""

import numpy as np
from OpenGL import GL


def create_buffer(contents: np.ndarray, flags: int = 0) -> int:
    """GL 4.5 can make and fill a buffer without binding it. One of no size is an error, so it gets a row."""
    contents = contents if contents.size else np.zeros(1, contents.dtype)
    GL.glCreateBuffers(1, name := np.zeros(1, np.uint32))
    GL.glNamedBufferStorage(int(name[0]), contents.nbytes, contents, flags)
    return int(name[0])
