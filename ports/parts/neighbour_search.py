"""Two ways for ports/boids_grid.py to fill each boid's `Sums`: from all pairs, or through a grid.

Both split their loops over several dispatches. llvmpipe in Mesa 22 silently ends an invocation's loops
after 65,535 iterations, and on a desktop a dispatch of seconds gets the driver reset.
"""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.boids_grid.scenes import Params, grid_of, most_cells
from glports.cpu_reference.scene import State
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet, locations

GROUP = 256
STORAGE = GL.GL_SHADER_STORAGE_BUFFER
BOID = np.dtype([("position", "f4", 3), ("neighbours", "u4"), ("velocity", "f4", 3), ("pad", "f4")])
UINT, PLACE = np.dtype(np.uint32), np.dtype((np.uint32, 2))
MEET = ("count", "pass", "share", "view_radius", "separation_radius")
CELL = ("corner", "cells_per_unit", "cells")


def groups_for(count: int) -> int:
    return -(-count // GROUP)  # rounded up; spare invocations do nothing


def set_meet_uniforms(at: dict[str, int], params: Params, count: int, share: int) -> None:
    GL.glUniform1ui(at["count"], count)
    GL.glUniform1ui(at["share"], share)
    GL.glUniform1f(at["view_radius"], params.view_radius)
    GL.glUniform1f(at["separation_radius"], params.separation_radius)


class AllPairs:
    """The naive way. Its cost grows with the square of the count."""

    def __init__(self, shaders: ShaderSet, flock: int, count: int, box: np.ndarray) -> None:
        self.count = count
        self.program = shaders.program("boids_grid/all_pairs.comp")
        self.at = locations(self.program, *MEET)
        self.texture = GL.glGenTextures(1)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, flock)

    def run(self, params: Params) -> None:
        GL.glUseProgram(self.program)
        set_meet_uniforms(self.at, params, self.count, params.share)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        for number in range(-(-self.count // params.share)):
            GL.glUniform1ui(self.at["pass"], number)
            GL.glDispatchCompute(groups_for(self.count), 1, 1)
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def byproducts(self) -> dict[str, State]:
        return {}

    def close(self) -> None:
        GL.glDeleteTextures([self.texture])
        GL.glDeleteProgram(self.program)


class PrefixSum:
    """Replaces each number in a buffer by the sum of those before it.

    A group can only sum its own block. The blocks' totals make a shorter list, which is summed in the
    same way, and so on until one block holds them all. Three levels cover 16 million.
    """

    def __init__(self, shaders: ShaderSet, most: int) -> None:
        self.scan, self.spread = (shaders.program(f"boids_grid/{name}.comp") for name in ("scan", "spread"))
        self.count_at = {each: GL.glGetUniformLocation(each, "count") for each in (self.scan, self.spread)}
        self.totals: list[int] = []
        while most > 1:
            most = groups_for(most)
            self.totals.append(GL.glGenBuffers(1))
            GL.glBindBuffer(STORAGE, self.totals[-1])
            GL.glBufferData(STORAGE, np.zeros(most, UINT), GL.GL_DYNAMIC_COPY)

    def run(self, numbers: int, count: int, level: int = 0) -> None:
        self.dispatch(self.scan, numbers, count, level)
        if count > GROUP:
            self.run(self.totals[level], groups_for(count), level + 1)
            self.dispatch(self.spread, numbers, count, level)

    def dispatch(self, program: int, numbers: int, count: int, level: int) -> None:
        GL.glUseProgram(program)
        GL.glUniform1ui(self.count_at[program], count)
        GL.glBindBufferBase(STORAGE, 3, numbers)
        GL.glBindBufferBase(STORAGE, 5, self.totals[level])
        GL.glDispatchCompute(groups_for(count), 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def close(self) -> None:
        GL.glDeleteBuffers(len(self.totals), self.totals)
        GL.glDeleteProgram(self.scan)
        GL.glDeleteProgram(self.spread)


class GridSearch:
    """Sort the boids by cell (count, prefix sum, scatter), then gather from nearby cells only."""

    def __init__(self, shaders: ShaderSet, flock: int, count: int, box: np.ndarray) -> None:
        self.count, self.box = count, box
        self.counter, self.scatter, self.gather = (
            shaders.program(f"boids_grid/{name}.comp") for name in ("count", "scatter", "gather")
        )
        self.at = {each: locations(each, *MEET, *CELL) for each in (self.counter, self.scatter, self.gather)}
        self.cells = 0  # in use at the last step; the view radius may change
        room = int(most_cells(count).prod()) + 1  # one more, where the last cell ends
        self.prefix_sum = PrefixSum(shaders, room)

        self.buffers = self.sorted, self.starts, self.places, self.order, self.commands = GL.glGenBuffers(5)
        for buffer, contents in (
            (self.sorted, np.zeros(count, BOID)),
            (self.starts, np.zeros(room, UINT)),
            (self.places, np.zeros(count, PLACE)),
            (self.order, np.zeros(count, UINT)),
        ):
            GL.glBindBuffer(STORAGE, buffer)
            GL.glBufferData(STORAGE, contents, GL.GL_DYNAMIC_COPY)
        self.idle = np.empty((0, 3), UINT)
        self.texture = GL.glGenTextures(1)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, self.sorted)

    def run(self, params: Params) -> None:
        grid, share = grid_of(self.box, params, self.count), params.share // 9  # for each of nine runs
        self.cells = int(grid.cells.prod())
        for program, at in self.at.items():
            GL.glUseProgram(program)
            set_meet_uniforms(at, params, self.count, share)
            GL.glUniform3f(at["corner"], *grid.corner)
            GL.glUniform3f(at["cells_per_unit"], *grid.cells_per_unit)
            GL.glUniform3i(at["cells"], *grid.cells)
        for binding, buffer in ((1, self.sorted), (4, self.places), (6, self.order), (3, self.starts)):
            GL.glBindBufferBase(STORAGE, binding, buffer)
        GL.glClearBufferData(
            STORAGE, GL.GL_R32UI, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, None
        )  # the last one

        GL.glUseProgram(self.counter)
        GL.glDispatchCompute(groups_for(self.count), 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        self.prefix_sum.run(self.starts, self.cells + 1)  # the counts become starts
        GL.glUseProgram(self.scatter)
        GL.glDispatchCompute(groups_for(self.count), 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_TEXTURE_FETCH_BARRIER_BIT)

        # Enough passes for the whole flock in one cell. Each has no groups, and so costs next to nothing,
        # unless the pass before it finds a run that it cannot finish.
        GL.glBindBuffer(GL.GL_DISPATCH_INDIRECT_BUFFER, self.commands)
        if len(self.idle) != (passes := -(-self.count // share)):
            self.idle = np.array([(groups_for(self.count), 1, 1)] + [(0, 1, 1)] * (passes - 1), UINT)
            GL.glBufferData(GL.GL_DISPATCH_INDIRECT_BUFFER, self.idle.nbytes, None, GL.GL_DYNAMIC_DRAW)
        GL.glBufferSubData(GL.GL_DISPATCH_INDIRECT_BUFFER, 0, self.idle.nbytes, self.idle)
        GL.glBindBufferBase(STORAGE, 7, self.commands)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        GL.glUseProgram(self.gather)
        for number in range(passes):
            GL.glUniform1ui(self.at[self.gather]["pass"], number)
            GL.glDispatchComputeIndirect(12 * number)  # in bytes
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_COMMAND_BARRIER_BIT)

    def byproducts(self) -> dict[str, State]:
        if not self.cells:
            return {}
        boids = read_buffer(self.sorted, BOID, self.count)
        sorting = {
            "cell": read_buffer(self.places, PLACE, self.count)[:, 0],
            "start": read_buffer(self.starts, UINT, self.cells + 1),
            "order": read_buffer(self.order, UINT, self.count),
        }
        return {"sorting": sorting | {"position": boids["position"], "velocity": boids["velocity"]}}

    def close(self) -> None:
        self.prefix_sum.close()
        GL.glDeleteTextures([self.texture])
        GL.glDeleteBuffers(5, self.buffers)
        for program in self.at:
            GL.glDeleteProgram(program)
