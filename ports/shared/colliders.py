"""The two buffers that shaders/colliders/colliders.glsl reads."""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.colliders.inputs import NO_COLLIDERS, World

STORAGE = GL.GL_SHADER_STORAGE_BUFFER


class ColliderBuffers:
    """The colliders may be others in every step. Each array is uploaded when it is not the last one."""

    def __init__(self) -> None:
        self.buffers = GL.glGenBuffers(2)
        self.held = NO_COLLIDERS
        for buffer, contents in zip(self.buffers, self.held, strict=True):
            self.upload(buffer, contents)

    def upload(self, buffer: int, contents: np.ndarray) -> None:
        contents = contents if len(contents) else np.zeros(1, contents.dtype)  # an empty one cannot be bound
        GL.glBindBuffer(STORAGE, buffer)
        GL.glBufferData(STORAGE, contents.nbytes, contents, GL.GL_DYNAMIC_DRAW)

    def bind(self, world: World, count_at: int) -> None:
        """For the program that is in use. `count_at` is the location of its `collider_count`."""
        for binding, buffer, contents, held in zip((7, 6), self.buffers, world, self.held, strict=True):
            if contents is not held:
                self.upload(buffer, contents)
            GL.glBindBufferBase(STORAGE, binding, buffer)
        self.held = world
        GL.glUniform1i(count_at, len(world.colliders))

    def close(self) -> None:
        GL.glDeleteBuffers(2, self.buffers)
