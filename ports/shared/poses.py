"""Several poses of one body in one buffer, for the ports that join skinning to another technique."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import timing
from glports.cpu_reference.records import unpack
from glports.cpu_reference.scene import State
from glports.cpu_reference.skinning_compute.inputs import Timing
from glports.ports.shared.buffers import create_buffer
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.readback import read_buffer

TANGENT_BYTES = 16


class Tangents(Protocol):
    """What is needed here of the class of that name in ports/skinning_compute.py."""

    skinned: int


class SkinPass(Protocol):
    """Likewise."""

    skinned: int  # the buffer that it writes
    record: np.dtype  # one vertex of that buffer

    @property
    def tangents(self) -> Tangents | None: ...

    def run(self, params: Timing, tick: int) -> None: ...


class Poses:
    """The skin pass writes over its result at every run. So each pose is copied out, on the GPU."""

    def __init__(self, skin_pass: SkinPass, rig: Rig, count: int, with_tangents: bool = False) -> None:
        self.rig = rig
        self.skin_pass = skin_pass
        self.record = skin_pass.record
        self.vertices = len(rig["rest_position"])
        self.times: Sequence[float] = ()
        in_buffers = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) // self.record.itemsize
        in_textures = integer(GL.GL_MAX_TEXTURE_BUFFER_SIZE) // 2  # a vertex is two texels
        why = f"the size of its buffers, for {count} poses"
        require_fit("vertices", self.vertices, min(in_buffers, in_textures) // count, why)
        self.buffer = create_buffer(np.zeros(count * self.vertices, self.record))
        has_tangents = with_tangents and skin_pass.tangents
        self.tangents = create_buffer(np.zeros((count * self.vertices, 4), np.float32)) if has_tangents else 0

    def skin(self, times: Sequence[float]) -> None:
        """Fill the buffer with the body at these times in its clip, unless it holds them already.

        Afterwards the skin pass itself still holds the last pose, ready to be drawn.
        """
        if times == self.times:
            return
        self.times = times
        copies = [(self.skin_pass.skinned, self.buffer, self.vertices * self.record.itemsize)]
        if self.tangents and self.skin_pass.tangents:
            copies.append((self.skin_pass.tangents.skinned, self.tangents, self.vertices * TANGENT_BYTES))
        for n, time in enumerate(times):
            self.skin_pass.run(timing(self.rig, time), 0)  # timing() is a clock that stands at that time
            # The reader of the shader's writes is a copy. What a copy writes needs no barrier at all.
            GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
            for source, destination, size in copies:
                GL.glBindBuffer(GL.GL_COPY_READ_BUFFER, source)
                GL.glBindBuffer(GL.GL_COPY_WRITE_BUFFER, destination)
                GL.glCopyBufferSubData(GL.GL_COPY_READ_BUFFER, GL.GL_COPY_WRITE_BUFFER, 0, n * size, size)

    def read(self) -> State:
        return unpack(read_buffer(self.buffer, self.record, len(self.times) * self.vertices))

    def close(self) -> None:
        GL.glDeleteBuffers(2, [self.buffer, self.tangents])  # it ignores a name of 0
