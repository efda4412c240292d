"""Boids that see only their neighbours, found through a grid that the GPU builds in every step.

This goes on from ports/boids.py, whose rules tie every boid to every other. With Craig Reynolds' local
rules, a search for neighbours can replace the loop over all pairs. The searches are in
ports/parts/neighbour_search.py. All of it is ours; the article only wishes for more boids.

A step is a search, which fills each boid's sums, and then steer.comp, which moves it.

Shaders: shaders/boids_grid/. Twin: cpu_reference/boids_grid/twin.py.
"""

if __name__ == "__main__":
    from _launch import launch

    launch(__file__)

from functools import partial

import numpy as np
from OpenGL import GL

from glports.cpu_reference.boids.scenes import PYRAMID, TRIANGLES
from glports.cpu_reference.boids_grid.scenes import BACKGROUND, PREDATOR_SCALE, Params, predator_at
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.records import offset_of, pack
from glports.cpu_reference.scene import Scene, State, ticks
from glports.ports.parts.neighbour_search import BOID, STORAGE, AllPairs, GridSearch, groups_for
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet, locations

GL_VERSION = (4, 3)
BORROWS = ("boids/boid.frag", "boids/model.glsl")
KEYS = {"mouse": "lead the predator"}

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


def require_room(count: int) -> None:
    in_buffers = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) // SUMS.itemsize
    in_textures = integer(GL.GL_MAX_TEXTURE_BUFFER_SIZE) // 2
    require_fit("boids", count, min(in_buffers, in_textures), "the size of its buffers")


class LocalFlock:
    gpu_fields = ("position", "velocity", "neighbours")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, search: type[AllPairs | GridSearch]) -> None:
        self.params, self.tick, self.box = scene.params, scene.tick, scene.fixed["box"]
        self.count = len(scene.state["position"])
        require_room(self.count)
        self.steer = shaders.program("boids_grid/steer.comp")
        self.steer_at = locations(self.steer, "count", "box", "predator", *WEIGHTS)
        self.birds = shaders.program("boids_grid/bird.vert", "boids/boid.frag")
        self.birds_at = locations(self.birds, "view_projection", "scale", "is_predator")

        self.buffers = self.flock, self.sums, self.pyramid, self.indices = GL.glGenBuffers(4)
        for buffer, contents, usage in (
            (self.flock, pack(BOID, scene.state), GL.GL_DYNAMIC_COPY),
            (self.sums, np.zeros(self.count, SUMS), GL.GL_DYNAMIC_COPY),
            (self.pyramid, PYRAMID, GL.GL_STATIC_DRAW),
            (self.indices, TRIANGLES, GL.GL_STATIC_DRAW),
        ):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, contents, usage)
        self.search = search(shaders, self.flock, self.count, self.box)

        # Instanced, unlike the article's batch, which at a million boids would be larger than the flock.
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.pyramid)
        GL.glVertexAttribPointer(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
        GL.glEnableVertexAttribArray(0)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.flock)
        for location, name in ((1, "position"), (2, "velocity")):
            GL.glVertexAttribPointer(
                location, 3, GL.GL_FLOAT, GL.GL_FALSE, BOID.itemsize, offset_of(BOID, name)
            )
            GL.glVertexAttribDivisor(location, 1)

    def step(self) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindBufferBase(STORAGE, 0, self.flock)
        GL.glBindBufferBase(STORAGE, 2, self.sums)
        self.search.run(self.params)

        GL.glUseProgram(self.steer)
        GL.glUniform1ui(self.steer_at["count"], self.count)
        GL.glUniform3f(self.steer_at["box"], *self.box)
        GL.glUniform3f(self.steer_at["predator"], *predator_at(self.params, self.tick)[0])
        for name in WEIGHTS:
            GL.glUniform1f(self.steer_at[name], getattr(self.params, name))
        GL.glDispatchCompute(groups_for(self.count), 1, 1)
        # One bit for each coming reader: a search (by buffer or texture), the draw, a clear or readback.
        searching = GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_TEXTURE_FETCH_BARRIER_BIT
        GL.glMemoryBarrier(
            searching | GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT | GL.GL_BUFFER_UPDATE_BARRIER_BIT
        )
        self.tick += 1

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*BACKGROUND)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        GL.glEnable(GL.GL_CULL_FACE)  # a pyramid is closed, so its far side never shows
        GL.glUseProgram(self.birds)
        GL.glUniformMatrix4fv(self.birds_at["view_projection"], 1, GL.GL_TRUE, camera.view_projection)
        GL.glBindVertexArray(self.vao)

        GL.glEnableVertexAttribArray(1)
        GL.glEnableVertexAttribArray(2)
        GL.glUniform1f(self.birds_at["scale"], self.params.scale)
        GL.glUniform1f(self.birds_at["is_predator"], 0)
        GL.glDrawElementsInstanced(GL.GL_TRIANGLES, TRIANGLES.size, GL.GL_UNSIGNED_INT, None, self.count)

        # An attribute with its array switched off takes one constant value, so the predator needs no buffer.
        for location, value in enumerate(predator_at(self.params, self.tick), 1):
            GL.glDisableVertexAttribArray(location)
            GL.glVertexAttrib3f(location, *value)
        GL.glUniform1f(self.birds_at["scale"], PREDATOR_SCALE * self.params.scale)
        GL.glUniform1f(self.birds_at["is_predator"], 1)
        GL.glDrawElements(GL.GL_TRIANGLES, TRIANGLES.size, GL.GL_UNSIGNED_INT, 0)
        GL.glDisable(GL.GL_CULL_FACE)

    def read(self) -> State:
        boids = read_buffer(self.flock, BOID, self.count)
        return {name: boids[name].copy() for name in self.gpu_fields} | {"tick": ticks(self.tick)}

    def byproducts(self) -> dict[str, State]:
        return self.search.byproducts()

    def close(self) -> None:
        self.search.close()
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(4, self.buffers)
        GL.glDeleteProgram(self.birds)
        GL.glDeleteProgram(self.steer)

    def on_hover(self, x: float, y: float, camera: Camera) -> None:
        lure = camera.point_at(x, y, camera.place.target)
        self.params = self.params._replace(predator=tuple(lure.tolist()), prowl=min(self.params.prowl, 0.6))

    def status(self) -> str:
        return f"{self.count:,} boids"


VARIANTS = {
    "all_pairs": partial(LocalFlock, search=AllPairs),
    "grid": partial(LocalFlock, search=GridSearch),
}
UNREPEATABLE = ("grid",)  # atomics order each cell's boids, so sums are rounded differently from run to run
DEFAULT_VARIANT = "grid"
