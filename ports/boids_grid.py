"""Boids that see only their neighbours, found through a grid that the GPU builds in every step.

This goes on from ports/boids.py, whose rules tie every boid to every other. With Craig Reynolds' local
rules, a search for neighbours can replace the loop over all pairs. All of it is ours; the article only
wishes for more boids. docs/boids.md follows a small flock through the sort.

The scene gives each boid's position and velocity, and the box that they fly in. A step first searches, to
sum up each boid's neighbours, and then steers. `AllPairs` is the naive search: it reads the flock and writes
the sums. `GridSearch` is the fast one, and is the first four of these passes:

    pass          reads                    writes
    count         flock                    starts: how many boids each cell holds
                                           places: each boid's cell, and its rank in that cell
    scan, spread  starts                   starts: now the slot at which each cell's boids begin
    scatter       flock, places, starts    sorted: the flock in the order of the cells
                                           order: which boid each of its slots holds
    gather        sorted, starts, order    sums: what each boid sees of its neighbours
    steer         flock, sums              flock, in place
    avoid         flock, the colliders     flock, in place. It is left out where there are none
    draw          flock                    the picture

`FlockPass`, `AvoidPass` and `BirdPass` are the technique, and `glports.Flock` runs them in other programs.
`LocalFlock` is the staging: the sky, the camera and the predator.

Shaders: shaders/boids_grid/ and shaders/colliders/. Twin: cpu_reference/boids_grid/twin.py.

Both searches split a long loop over several dispatches, each of which looks at `share` boids. A desktop
resets a GPU whose dispatch takes seconds, and some drivers silently end a long loop (see docs/check.md).
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.boids.scenes import PYRAMID, TRIANGLES
from glports.cpu_reference.boids_grid.inputs import grid_of, most_cells, predator_at, rate_of
from glports.cpu_reference.boids_grid.scenes import BACKGROUND, PREDATOR_SCALE, Params
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import World, has_colliders, world_at
from glports.cpu_reference.records import groups_for, offset_of, pack, unpack
from glports.cpu_reference.scene import Scene, State, require, ticks
from glports.ports.shared.colliders import ColliderBuffers, ColliderMeshes
from glports.ports.shared.surfaces import SURFACE_SHADERS
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

# std430 starts every vec3 on a multiple of 16 bytes. The count of neighbours fills one of the gaps.
BOID = np.dtype([("position", "f4", 3), ("neighbours", "u4"), ("velocity", "f4", 3), ("pad", "f4")])
# Over a boid's neighbours: the ways to them, their number, their velocities, and the push of the close ones.
SUMS = np.dtype([("together", "f4", 3), ("neighbours", "u4"), ("along", "f4", 4), ("apart", "f4", 4)])
WEIGHTS = (
    "dt",
    "cohesion",
    "alignment",
    "separation",
    "min_speed",
    "max_speed",
    "walls",
    "fear",
    "fear_radius",
)
AVOIDING = ("dt", "avoidance", "avoidance_radius")
STORAGE = GL.GL_SHADER_STORAGE_BUFFER
# A barrier names the coming readers: a search (by buffer or texture), the draw, and a clear or a readback.
FLOCK_READERS = (
    GL.GL_SHADER_STORAGE_BARRIER_BIT
    | GL.GL_TEXTURE_FETCH_BARRIER_BIT
    | GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT
    | GL.GL_BUFFER_UPDATE_BARRIER_BIT
)
UINT = np.dtype(np.uint32)
PLACE = np.dtype((np.uint32, 2))  # a boid's cell, and its rank there
MEET = ("count", "pass", "share", "view_radius", "separation_radius")  # the uniforms of meet.glsl's users
CELL = ("corner", "cells_per_unit", "cells")  # the uniforms of cell.glsl


def set_meet_uniforms(at: dict[str, int], params: Params, count: int, share: int) -> None:
    """Set up meet.glsl, the neighbour loop that both searches include, in the program that is in use."""
    GL.glUniform1ui(at["count"], count)
    GL.glUniform1ui(at["share"], share)
    GL.glUniform1f(at["view_radius"], params.view_radius)
    GL.glUniform1f(at["separation_radius"], params.separation_radius)


class Search(Protocol):
    """A way to fill each boid's sums, at binding 2, from the flock at binding 0."""

    def run(self, params: Params) -> None: ...
    def byproducts(self) -> dict[str, State]: ...
    def close(self) -> None: ...


MakeSearch = Callable[[ShaderSet, int, int, np.ndarray], Search]  # from the flock's buffer, count and box


class AllPairs:
    """The naive way. Its cost grows with the square of the count."""

    def __init__(self, shaders: ShaderSet, flock: int, count: int, box: np.ndarray) -> None:
        self.count = count
        self.program = shaders.program("boids_grid/all_pairs.comp")
        self.at = locations(self.program, *MEET)
        self.groups = groups_for(count, group_size_of(self.program))
        # A buffer texture has no storage of its own. It is another way to read the flock's buffer.
        self.texture = GL.glGenTextures(1)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, flock)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

    def run(self, params: Params) -> None:
        GL.glUseProgram(self.program)
        set_meet_uniforms(self.at, params, self.count, params.share)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        for number in range(groups_for(self.count, params.share)):
            GL.glUniform1ui(self.at["pass"], number)
            GL.glDispatchCompute(self.groups, 1, 1)
            # The sums are read by the next dispatch, which adds to them, and at last by steer.comp.
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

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
        self.scan = shaders.program("boids_grid/scan.comp")
        self.spread = shaders.program("boids_grid/spread.comp")
        self.count_at = {each: GL.glGetUniformLocation(each, "count") for each in (self.scan, self.spread)}
        self.group_sizes = {each: group_size_of(each) for each in (self.scan, self.spread)}
        self.block_size = self.group_sizes[self.scan]
        require(
            self.block_size > 1, "scan.comp's groups need at least two invocations, or no list gets shorter"
        )
        GL.glProgramUniform1ui(
            self.spread, GL.glGetUniformLocation(self.spread, "block_size"), self.block_size
        )
        # One buffer for each level, with room for a total from each block of the level below.
        self.totals: list[int] = []
        while most > 1:
            most = groups_for(most, self.block_size)
            self.totals.append(GL.glGenBuffers(1))
            GL.glBindBuffer(STORAGE, self.totals[-1])
            GL.glBufferData(STORAGE, np.zeros(most, UINT), GL.GL_DYNAMIC_COPY)

    def run(self, numbers: int, count: int, level: int = 0) -> None:
        """Sum within each block. If there are several, sum their totals too, and add those back."""
        self.dispatch(self.scan, numbers, count, level)
        if count > self.block_size:
            self.run(self.totals[level], groups_for(count, self.block_size), level + 1)
            self.dispatch(self.spread, numbers, count, level)

    def dispatch(self, program: int, numbers: int, count: int, level: int) -> None:
        GL.glUseProgram(program)
        GL.glUniform1ui(self.count_at[program], count)
        GL.glBindBufferBase(STORAGE, 3, numbers)
        GL.glBindBufferBase(STORAGE, 5, self.totals[level])
        GL.glDispatchCompute(groups_for(count, self.group_sizes[program]), 1, 1)
        # The next level reads the totals, and spread.comp or the caller's next pass reads the numbers.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def close(self) -> None:
        GL.glDeleteBuffers(len(self.totals), self.totals)
        GL.glDeleteProgram(self.scan)
        GL.glDeleteProgram(self.spread)


class GridSearch:
    """Sort the boids by cell (count, prefix sum, scatter), then gather from nearby cells only."""

    def __init__(self, shaders: ShaderSet, flock: int, count: int, box: np.ndarray) -> None:
        self.count = count
        self.box = box
        self.counter = shaders.program("boids_grid/count.comp")
        self.scatter = shaders.program("boids_grid/scatter.comp")
        self.gather = shaders.program("boids_grid/gather.comp")
        self.at = {each: locations(each, *MEET, *CELL) for each in (self.counter, self.scatter, self.gather)}
        self.groups = {program: groups_for(count, group_size_of(program)) for program in self.at}
        self.cells = 0  # in use at the last step; the view radius may change
        # most_cells() allows about one cell for each boid, however small the view radius becomes.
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
        self.idle = np.empty((0, 3), UINT)  # what `commands` holds at the start of a step
        # gather.comp reads the sorted flock through this buffer texture, which is a view and no copy.
        self.texture = GL.glGenTextures(1)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, self.sorted)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

    def run(self, params: Params) -> None:
        # No cell is narrower than the view radius, so a boid's neighbours lie in the 27 cells around it.
        grid = grid_of(self.box, params, self.count)
        share = params.share // 9  # those cells are nine rows of three, and a row is one run of `sorted`
        self.cells = int(grid.cells.prod())
        for program, at in self.at.items():
            GL.glUseProgram(program)
            set_meet_uniforms(at, params, self.count, share)
            GL.glUniform3f(at["corner"], *grid.corner)
            GL.glUniform3f(at["cells_per_unit"], *grid.cells_per_unit)
            GL.glUniform3i(at["cells"], *grid.cells)
        for binding, buffer in ((1, self.sorted), (4, self.places), (6, self.order), (3, self.starts)):
            GL.glBindBufferBase(STORAGE, binding, buffer)
        # This zeroes the buffer that was bound last, which the boids are about to be counted into.
        GL.glClearBufferData(STORAGE, GL.GL_R32UI, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, None)

        GL.glUseProgram(self.counter)
        GL.glDispatchCompute(self.groups[self.counter], 1, 1)
        # The prefix sum reads the counts, and scatter.comp reads the places. Both are storage buffers.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        self.prefix_sum.run(self.starts, self.cells + 1)  # the counts become starts
        self.fill_cells(params)

        # One dispatch of gather.comp is nearly always enough, but the whole flock may be in one cell, and
        # only the GPU knows. So each dispatch takes its size from `commands`. All but the first start with
        # no groups, and cost next to nothing. A dispatch that leaves work undone gives the next its groups.
        GL.glBindBuffer(GL.GL_DISPATCH_INDIRECT_BUFFER, self.commands)
        passes = groups_for(self.count, share)
        if len(self.idle) != passes:
            self.idle = np.array([(self.groups[self.gather], 1, 1)] + [(0, 1, 1)] * (passes - 1), UINT)
            GL.glBufferData(GL.GL_DISPATCH_INDIRECT_BUFFER, self.idle.nbytes, None, GL.GL_DYNAMIC_DRAW)
        GL.glBufferSubData(GL.GL_DISPATCH_INDIRECT_BUFFER, 0, self.idle.nbytes, self.idle)
        GL.glBindBufferBase(STORAGE, 7, self.commands)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
        GL.glUseProgram(self.gather)
        for number in range(passes):
            GL.glUniform1ui(self.at[self.gather]["pass"], number)
            GL.glDispatchComputeIndirect(12 * number)  # in bytes
            # The next shader reads the sums. The next dispatch call itself reads its command.
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_COMMAND_BARRIER_BIT)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

    def fill_cells(self, params: Params) -> None:
        GL.glUseProgram(self.scatter)
        GL.glDispatchCompute(self.groups[self.scatter], 1, 1)
        # gather.comp reads `order` as a storage buffer and `sorted` as a texture, so it takes two bits.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_TEXTURE_FETCH_BARRIER_BIT)

    def byproducts(self) -> dict[str, State]:
        """The sort's own buffers, for the check. FlockPass.run() has already issued this reader's barrier."""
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


class RepeatableGridSearch(GridSearch):
    """The same, with each cell's boids in a fixed order.

    Atomics order them by chance. A sum's rounding depends on its order, and a flock makes much of any small
    difference, so without this no two runs are alike.
    """

    def __init__(self, shaders: ShaderSet, flock: int, count: int, box: np.ndarray) -> None:
        super().__init__(shaders, flock, count, box)
        self.rank = shaders.program("boids_grid/rank.comp")
        self.rank_at = locations(self.rank, "count", "share")
        self.rank_groups = groups_for(count, group_size_of(self.rank))

    def fill_cells(self, params: Params) -> None:
        super().fill_cells(params)  # now each boid can find the others in its cell
        GL.glUseProgram(self.rank)
        GL.glUniform1ui(self.rank_at["count"], self.count)
        GL.glUniform1ui(self.rank_at["share"], params.share)
        GL.glDispatchCompute(self.rank_groups, 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)  # scatter.comp reads the new ranks
        super().fill_cells(params)

    def byproducts(self) -> dict[str, State]:
        return {f"repeatable_{name}": buffers for name, buffers in super().byproducts().items()}

    def close(self) -> None:
        super().close()
        GL.glDeleteProgram(self.rank)


class FlockPass:
    """The flock in one buffer, which is searched and then steered in place. ports/herd.py uses it too."""

    def __init__(self, scene: Scene[Any], shaders: ShaderSet, search: MakeSearch) -> None:
        self.box = scene.fixed["box"]
        self.count = len(scene.state["position"])
        require_room(self.count)
        self.steer = shaders.program("boids_grid/steer.comp")
        self.steer_at = locations(self.steer, "count", "centre", "box", "predator", *WEIGHTS)
        self.groups = groups_for(self.count, group_size_of(self.steer))

        # One copy of the flock is enough. The search only reads it, and a boid steers by its own sums.
        self.buffers = self.flock, self.sums = GL.glGenBuffers(2)
        for buffer, contents in (
            (self.flock, pack(BOID, scene.state)),
            (self.sums, np.zeros(self.count, SUMS)),
        ):
            GL.glBindBuffer(STORAGE, buffer)
            GL.glBufferData(STORAGE, contents, GL.GL_DYNAMIC_COPY)
        self.search = search(shaders, self.flock, self.count, self.box)

    def run(self, params: Params, tick: int) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindBufferBase(STORAGE, 0, self.flock)
        GL.glBindBufferBase(STORAGE, 2, self.sums)
        self.search.run(params)

        GL.glUseProgram(self.steer)
        GL.glUniform1ui(self.steer_at["count"], self.count)
        GL.glUniform3f(self.steer_at["centre"], *params.centre)
        GL.glUniform3f(self.steer_at["box"], *self.box)
        # predator_at() gives the predator's position and its heading. It flies in a loop, on the host.
        GL.glUniform3f(self.steer_at["predator"], *predator_at(params, tick)[0])
        for name in WEIGHTS:
            GL.glUniform1f(self.steer_at[name], getattr(params, name))
        GL.glDispatchCompute(self.groups, 1, 1)
        GL.glMemoryBarrier(FLOCK_READERS)

    def read(self) -> State:
        return unpack(read_buffer(self.flock, BOID, self.count))

    def close(self) -> None:
        self.search.close()
        GL.glDeleteBuffers(2, self.buffers)
        GL.glDeleteProgram(self.steer)


class AvoidPass:
    """Follows a `FlockPass`. It steers the boids round the colliders, and keeps them out."""

    def __init__(self, shaders: ShaderSet, flock: int, count: int) -> None:
        self.flock = flock
        self.program = shaders.program("boids_grid/avoid.comp")
        self.at = locations(self.program, "count", "collider_count", "rate", *AVOIDING)
        GL.glProgramUniform1ui(self.program, self.at["count"], count)
        self.groups = groups_for(count, group_size_of(self.program))
        self.colliders = ColliderBuffers()

    def run(self, params: Params, world: World) -> None:
        GL.glUseProgram(self.program)
        for name in AVOIDING:
            GL.glUniform1f(self.at[name], getattr(params, name))
        GL.glUniform1f(self.at["rate"], rate_of(params.dt))
        GL.glBindBufferBase(STORAGE, 0, self.flock)
        self.colliders.bind(world, self.at["collider_count"])
        GL.glDispatchCompute(self.groups, 1, 1)
        GL.glMemoryBarrier(FLOCK_READERS)

    def close(self) -> None:
        self.colliders.close()
        GL.glDeleteProgram(self.program)


class BirdPass:
    """Draws a mesh once for each boid, straight from the flock's buffer. It needs only OpenGL 3.3."""

    def __init__(
        self, shaders: ShaderSet, flock: int, count: int, vertices: np.ndarray, triangles: np.ndarray
    ) -> None:
        self.count = count
        self.index_count = triangles.size
        self.program = shaders.program("boids_grid/bird.vert", "boids/boid.frag")
        self.at = locations(self.program, "view_projection", "scale", "is_predator")

        self.buffers = mesh, indices = GL.glGenBuffers(2)
        for buffer, contents in ((mesh, vertices), (indices, triangles)):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, contents, GL.GL_STATIC_DRAW)

        # Instanced, unlike the article's batch, which at a million boids would be larger than the flock.
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, indices)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, mesh)
        GL.glVertexAttribPointer(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
        GL.glEnableVertexAttribArray(0)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, flock)
        for location, name in ((1, "position"), (2, "velocity")):
            GL.glVertexAttribPointer(
                location, 3, GL.GL_FLOAT, GL.GL_FALSE, BOID.itemsize, offset_of(BOID, name)
            )
            GL.glVertexAttribDivisor(location, 1)  # the next boid for each mesh, not for each vertex

    def draw(self, view_projection: np.ndarray, scale: float) -> None:
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["view_projection"], 1, GL.GL_TRUE, view_projection)
        GL.glBindVertexArray(self.vao)
        GL.glEnableVertexAttribArray(1)
        GL.glEnableVertexAttribArray(2)
        GL.glUniform1f(self.at["scale"], scale)
        GL.glUniform1f(self.at["is_predator"], 0)
        GL.glDrawElementsInstanced(GL.GL_TRIANGLES, self.index_count, GL.GL_UNSIGNED_INT, None, self.count)

    def draw_predator(self, position: np.ndarray, heading: np.ndarray, scale: float) -> None:
        """One more bird. Call this straight after draw(), whose program and vertex array it uses."""
        # An attribute with its array switched off takes one constant value, so the predator needs no buffer.
        for location, value in ((1, position), (2, heading)):
            GL.glDisableVertexAttribArray(location)
            GL.glVertexAttrib3f(location, *value)
        GL.glUniform1f(self.at["scale"], scale)
        GL.glUniform1f(self.at["is_predator"], 1)
        GL.glDrawElements(GL.GL_TRIANGLES, self.index_count, GL.GL_UNSIGNED_INT, 0)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(2, self.buffers)
        GL.glDeleteProgram(self.program)


class LocalFlock:
    """The staging: a flock of pyramids against the sky, and a predator that follows the mouse."""

    gpu_fields = ("position", "velocity", "neighbours")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, search: MakeSearch) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.boids = FlockPass(scene, shaders, search)
        self.count = self.boids.count
        self.birds = BirdPass(shaders, self.boids.flock, self.count, PYRAMID, TRIANGLES)
        self.fixed = scene.fixed
        self.scenery = ColliderMeshes(shaders, scene.fixed)
        self.avoid = AvoidPass(shaders, self.boids.flock, self.count) if has_colliders(scene.fixed) else None

    def step(self) -> None:
        self.boids.run(self.params, self.tick)
        if self.avoid:
            self.avoid.run(self.params, world_at(self.fixed, self.params, self.tick))
        self.tick += 1

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        GL.glEnable(GL.GL_CULL_FACE)  # a pyramid is closed, so its far side never shows
        self.birds.draw(camera.view_projection, self.params.scale)
        position, heading = predator_at(self.params, self.tick)
        self.birds.draw_predator(position, heading, PREDATOR_SCALE * self.params.scale)
        GL.glDisable(GL.GL_CULL_FACE)
        self.scenery.draw(camera, self.tick * self.params.dt)

    def read(self) -> State:
        return self.boids.read() | {"tick": ticks(self.tick)}

    def byproducts(self) -> dict[str, State]:
        return self.boids.search.byproducts()

    def close(self) -> None:
        if self.avoid:
            self.avoid.close()
        self.scenery.close()
        self.birds.close()
        self.boids.close()

    def on_hover(self, x: float, y: float, camera: Camera) -> None:
        """The predator circles the point under the mouse, at the depth of the camera's target."""
        lure = camera.point_at(x, y, camera.place.target)
        self.params = self.params._replace(predator=tuple(lure.tolist()), prowl=min(self.params.prowl, 0.6))

    def status(self) -> str:
        return f"{self.count:,} boids"


def require_room(count: int) -> None:
    """Past the size of a buffer, a driver gives wrong results and no error. So refuse such a count."""
    in_buffers = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) // SUMS.itemsize
    in_textures = integer(GL.GL_MAX_TEXTURE_BUFFER_SIZE) // 2  # a boid is two texels
    require_fit("boids", count, min(in_buffers, in_textures), "the size of its buffers")


PORT: PortSpec[Params] = PortSpec(
    reference="boids_grid",
    gl_version=(4, 3),
    variants={
        "all_pairs": Variant(partial(LocalFlock, search=AllPairs), scales=False),
        "repeatable_grid": Variant(partial(LocalFlock, search=RepeatableGridSearch)),
        # Atomics order each cell's boids, so the sums are rounded differently from run to run.
        "grid": Variant(partial(LocalFlock, search=GridSearch), repeatable=False),
    },
    default_variant="grid",
    shaders=("boids_grid/*", "boids/boid.frag", "boids/model.glsl", "colliders/*", *SURFACE_SHADERS),
    takes_colliders=True,
    require_room=require_room,
    keys={"mouse": "lead the predator"},
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
