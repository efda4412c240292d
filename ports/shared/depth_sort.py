"""A merge sort on the GPU, which puts a pool of particles in order from far to near.

    pass   reads                  writes
    keys   the pool, counters     for each particle, its depth and id, and its slot; the draw's command
    merge  those, in sorted runs  the same, in runs of twice the length. It runs until one run holds them all

The particles stay where they are. What is sorted is a list of their slots, which is then the draw's indices.
Nothing is read back: the host plans for a full pool, and the invocations past the living return at once.

Shaders: keys.comp and merge.comp, in shaders/smoke/. Twin: `order` in cpu_reference/particles_gpu/twin.py.
"""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.records import groups_for
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet

STORAGE = GL.GL_SHADER_STORAGE_BUFFER
KEY = np.dtype([("depth", "f4"), ("id", "u4")])
SLOT = np.dtype("u4")
# The most places that one invocation fills. Each pays for one binary search, and more would leave a GPU idle.
STRETCH = 16


class DepthSort:
    """Two lists of keys and two of slots. Each merge reads one pair, and writes the other."""

    def __init__(self, shaders: ShaderSet, capacity: int) -> None:
        self.capacity = capacity
        self.make_keys = shaders.program("smoke/keys.comp")
        self.merge = shaders.program("smoke/merge.comp")
        self.at = locations(self.make_keys, "away") | locations(self.merge, "run", "stretch")
        self.keys_per_group = group_size_of(self.make_keys)
        self.stretches_per_group = group_size_of(self.merge)

        self.buffers = GL.glGenBuffers(5)
        self.keys, self.slots, self.merged_keys, self.merged_slots, self.command = self.buffers
        for buffer, record in zip(self.buffers, (KEY, SLOT, KEY, SLOT), strict=False):
            GL.glBindBuffer(STORAGE, buffer)
            GL.glBufferData(STORAGE, capacity * record.itemsize, None, GL.GL_DYNAMIC_COPY)
        # For glDrawElementsIndirect: the count of indices, one instance, and three offsets of zero.
        GL.glBindBuffer(STORAGE, self.command)
        GL.glBufferData(STORAGE, np.array([0, 1, 0, 0, 0], np.uint32), GL.GL_DYNAMIC_COPY)

    def run(self, away: np.ndarray) -> None:
        """Sort the pool that is at binding 0, with its counters at 2. Depth grows in the direction `away`."""
        for binding, buffer in ((4, self.keys), (5, self.slots), (6, self.command)):
            GL.glBindBufferBase(STORAGE, binding, buffer)
        GL.glUseProgram(self.make_keys)
        GL.glUniform3f(self.at["away"], *away)
        GL.glDispatchCompute(groups_for(self.capacity, self.keys_per_group), 1, 1)

        # Each key alone is a sorted run. Ten merges make runs of a thousand, and twenty of a million.
        GL.glUseProgram(self.merge)
        run = 1
        while run < self.capacity:
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)  # this pass reads what the last one wrote
            lists = (4, self.keys), (5, self.slots), (0, self.merged_keys), (1, self.merged_slots)
            for binding, buffer in lists:
                GL.glBindBufferBase(STORAGE, binding, buffer)
            stretch = min(2 * run, STRETCH)
            GL.glUniform1ui(self.at["run"], run)
            GL.glUniform1ui(self.at["stretch"], stretch)
            GL.glDispatchCompute(groups_for(self.capacity, stretch * self.stretches_per_group), 1, 1)
            self.keys, self.merged_keys = self.merged_keys, self.keys
            self.slots, self.merged_slots = self.merged_slots, self.slots
            run *= 2

        # The draw takes its indices and its command. After it, the next sort writes these buffers again.
        drawing = GL.GL_ELEMENT_ARRAY_BARRIER_BIT | GL.GL_COMMAND_BARRIER_BIT
        GL.glMemoryBarrier(drawing | GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def draw_points(self) -> None:
        """In the order of the last sort, through the vertex array that is bound."""
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.slots)
        GL.glBindBuffer(GL.GL_DRAW_INDIRECT_BUFFER, self.command)
        GL.glDrawElementsIndirect(GL.GL_POINTS, GL.GL_UNSIGNED_INT, None)

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The last sort's keys and slots, for the check."""
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        count = min(int(read_buffer(self.command, SLOT, 1)[0]), self.capacity)
        return read_buffer(self.keys, KEY, count), read_buffer(self.slots, SLOT, count)

    def close(self) -> None:
        GL.glDeleteBuffers(5, self.buffers)
        GL.glDeleteProgram(self.make_keys)
        GL.glDeleteProgram(self.merge)
