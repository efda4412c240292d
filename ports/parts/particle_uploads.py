"""Three more renderers for ports/particles.py. Each tries another way round the same stall: the CPU wants
to write this frame's particles while the GPU may still be drawing the last frame's.

They follow what Bartlomiej Filipek built after the article. His `double` draws last frame's data with
this frame's count, and his `persistent` has no fences and lets colours overflow; these do not.
"""

import ctypes
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.particles.pool import pack_into
from glports.cpu_reference.particles.scenes import sprite
from glports.cpu_reference.particles.simulator import Simulator
from glports.cpu_reference.records import offset_of
from glports.cpu_reference.scene import State
from glports.ports.parts.textures import create_texture
from glports.ports.support.readback import read_buffer

VEC4 = np.dtype(("f4", 4))
FIELDS = ("position", "colour")


class Points:
    """The article's vertex array, with a buffer for each of FIELDS, and how many they hold."""

    def __init__(self, capacity: int) -> None:
        self.vao, self.buffers, self.count = GL.glGenVertexArrays(1), GL.glGenBuffers(2), 0
        GL.glBindVertexArray(self.vao)
        for location, buffer in enumerate(self.buffers):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, VEC4.itemsize * capacity, None, GL.GL_STREAM_DRAW)
            GL.glVertexAttribPointer(location, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
            GL.glEnableVertexAttribArray(location)

    def read(self) -> State:
        return {
            name: read_buffer(each, VEC4, self.count) for name, each in zip(FIELDS, self.buffers, strict=True)
        }

    def close(self) -> None:
        GL.glDeleteBuffers(2, self.buffers)
        GL.glDeleteVertexArrays(1, [self.vao])


class MappedRenderer:
    """Copies into the driver's own memory, and tells it that the old contents are no longer wanted."""

    gpu_fields = FIELDS

    def __init__(self, system: Simulator) -> None:
        self.system, self.points, self.texture = system, Points(system.capacity), create_texture(sprite())

    def update(self) -> None:
        self.points.count, living = self.system.alive, self.system.living
        if not self.points.count:  # an empty map is an error
            return
        for buffer, values in zip(self.points.buffers, (living.position, living.colour), strict=True):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            # With INVALIDATE the driver may hand out fresh memory instead of waiting for the last draw.
            access = GL.GL_MAP_WRITE_BIT | GL.GL_MAP_INVALIDATE_RANGE_BIT
            address = GL.glMapBufferRange(GL.GL_ARRAY_BUFFER, 0, values.nbytes, access)
            ctypes.memmove(address, values.ctypes.data, values.nbytes)
            GL.glUnmapBuffer(GL.GL_ARRAY_BUFFER)

    def render(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glBindVertexArray(self.points.vao)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.points.count)

    def read(self) -> State:
        return self.points.read()

    def close(self) -> None:
        self.points.close()
        GL.glDeleteTextures([self.texture])


class DoubleRenderer:
    """Fills one set of buffers while the other is drawn. The price is a picture that is one step old."""

    gpu_fields = FIELDS

    def __init__(self, system: Simulator) -> None:
        self.system, self.texture = system, create_texture(sprite())
        self.filled, self.drawn = Points(system.capacity), Points(system.capacity)
        self.update()  # so that after the first update() both hold the start

    def update(self) -> None:
        self.filled, self.drawn = self.drawn, self.filled
        self.filled.count, living = self.system.alive, self.system.living
        for buffer, values in zip(self.filled.buffers, (living.position, living.colour), strict=True):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, values.nbytes, values)

    def render(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glBindVertexArray(self.drawn.vao)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.drawn.count)

    def read(self) -> State:
        return self.filled.read()

    def close(self) -> None:
        self.filled.close()
        self.drawn.close()
        GL.glDeleteTextures([self.texture])


PACKED = np.dtype([("position", "f4", 3), ("colour", "u1", 4)])  # 16 bytes in place of 32
RING = 3  # one part being written, one queued and one being drawn


class PersistentRenderer:
    """Maps one buffer for good, and writes its three parts in turn. Needs GL 4.4."""

    gpu_fields = ("position",)

    def __init__(self, system: Simulator) -> None:
        self.system, self.texture = system, create_texture(sprite())
        self.vao, self.buffer = GL.glGenVertexArrays(1), GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)
        # COHERENT makes our writes visible with no flush. It does not make them safe: the fences do that.
        access = GL.GL_MAP_WRITE_BIT | GL.GL_MAP_PERSISTENT_BIT | GL.GL_MAP_COHERENT_BIT
        size = RING * system.capacity * PACKED.itemsize
        GL.glBufferStorage(GL.GL_ARRAY_BUFFER, size, None, access)
        memory = (ctypes.c_byte * size).from_address(GL.glMapBufferRange(GL.GL_ARRAY_BUFFER, 0, size, access))
        self.ring = np.ctypeslib.as_array(memory).view(PACKED).reshape(RING, -1)
        self.fences: list[Any] = [None] * RING  # each placed after the last draw of its part
        self.part = 0

        GL.glVertexAttribPointer(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 16, offset_of(PACKED, "position"))
        GL.glVertexAttribPointer(1, 4, GL.GL_UNSIGNED_BYTE, GL.GL_TRUE, 16, offset_of(PACKED, "colour"))
        GL.glEnableVertexAttribArray(0)
        GL.glEnableVertexAttribArray(1)

    def update(self) -> None:
        self.part = (self.part + 1) % RING
        if fence := self.fences[self.part]:
            # FLUSH, or the fence might never reach the GPU, and this would wait for ever.
            while GL.glClientWaitSync(fence, GL.GL_SYNC_FLUSH_COMMANDS_BIT, 10**9) == GL.GL_TIMEOUT_EXPIRED:
                pass
        pack_into(self.ring[self.part], self.system.living.position, self.system.living.colour)

    def render(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glBindVertexArray(self.vao)
        GL.glDrawArrays(GL.GL_POINTS, self.part * self.system.capacity, self.system.alive)
        if self.fences[self.part]:
            GL.glDeleteSync(self.fences[self.part])
        self.fences[self.part] = GL.glFenceSync(GL.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)

    def records(self) -> np.ndarray:
        return read_buffer(self.buffer, PACKED, self.system.alive, self.part * self.system.capacity)

    def read(self) -> State:
        return {"position": np.pad(self.records()["position"], ((0, 0), (0, 1)), constant_values=1)}

    def byproducts(self) -> dict[str, State]:
        return {"packed": {"colour": self.records()["colour"]}}

    def close(self) -> None:
        del self.ring  # its memory goes with the buffer
        for fence in filter(None, self.fences):
            GL.glDeleteSync(fence)
        GL.glDeleteBuffers(1, [self.buffer])  # which also unmaps it
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteTextures([self.texture])
