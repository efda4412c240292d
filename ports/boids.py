"""Boids: 16,384 of them, moved by a compute shader and drawn in one batch.

After Ben Tang, "Boids Simulation", https://ben-tang.com/work/boids-simulation-compute-shader

The flock never leaves the GPU. A compute shader steps it in a storage buffer, and the vertex shader
looks each boid up there to build its model matrix. `DrawPerBoid` is the slow start, `Batched` the
article's result, and `Matrices` what it leaves as future work. None of them is instancing.

Shaders: shaders/boids/. Twin: cpu_reference/boids/twin.py.

The article prints no rules and no code. The rules are those of Graham Sellers' flocking sample in the
OpenGL SuperBible, with these departures:
- Any number of boids, not only multiples of 256.
- A boid exactly on the goal or the centre feels no pull from it, where the sample makes NaN.
- A memory barrier follows the dispatch, and the new buffer is the one drawn.
- A boid's frame is right-handed and keeps its size as the boid climbs.
"""

from collections.abc import Callable
from ctypes import c_void_p
from functools import partial
from typing import Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.boids.inputs import goal_at
from glports.cpu_reference.boids.scenes import BACKGROUND, PYRAMID, TRIANGLES, Params
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.records import groups_for, offset_of, pack, unpack
from glports.cpu_reference.scene import Scene, State, ticks
from glports.ports.support.driver import integer, loop_iterations_run, require_fit
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

# std430 starts every vec3 on a multiple of 16 bytes, so each field is followed by a gap.
BOID = np.dtype(
    {
        "names": ["position", "velocity", "acceleration"],
        "formats": [("f4", 3)] * 3,
        "offsets": [0, 16, 32],
        "itemsize": 48,
    }
)
BATCH_VERTEX = np.dtype([("vertex", "f4", 3), ("boid", "u4")])
MODEL = np.dtype(("f4", 16))
WEIGHTS = ("dt", "separation", "alignment", "seeking", "cohesion", "close_squared", "max_speed")


class Mesh(Protocol):
    """What the flock is drawn with."""

    program: int
    at: dict[str, int]  # the locations of its uniforms
    vao: int
    buffers: np.ndarray

    def draw(self) -> None: ...


class DrawPerBoid:
    """One shared pyramid, drawn once for every boid."""

    def __init__(self, shaders: ShaderSet, count: int) -> None:
        self.program = shaders.program("boids/per_boid.vert", "boids/boid.frag")
        self.at = locations(self.program, "view_projection", "scale", "boid")
        self.count = count

        self.vao = GL.glGenVertexArrays(1)
        self.buffers = GL.glGenBuffers(2)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffers[0])
        GL.glBufferData(GL.GL_ARRAY_BUFFER, PYRAMID.nbytes, PYRAMID, GL.GL_STATIC_DRAW)
        GL.glEnableVertexAttribArray(0)
        GL.glVertexAttribPointer(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.buffers[1])
        GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, TRIANGLES.nbytes, TRIANGLES, GL.GL_STATIC_DRAW)

    def draw(self) -> None:
        for boid in range(self.count):
            GL.glUniform1ui(self.at["boid"], boid)
            GL.glDrawElements(GL.GL_TRIANGLES, TRIANGLES.size, GL.GL_UNSIGNED_INT, 0)


class Batched:
    """A pyramid for every boid in one vertex buffer, each vertex marked with its boid's number."""

    def __init__(self, shaders: ShaderSet, count: int, vertex_shader: str = "boids/batched.vert") -> None:
        self.program = shaders.program(vertex_shader, "boids/boid.frag")
        self.at = locations(self.program, "view_projection", "scale")

        boids = np.arange(count, dtype=np.uint32)
        vertices = pack(
            BATCH_VERTEX, {"vertex": np.tile(PYRAMID, (count, 1)), "boid": boids.repeat(len(PYRAMID))}
        )
        # 32 bits: the article's flock has 81,920 vertices.
        indices = TRIANGLES.ravel() + len(PYRAMID) * boids[:, None]
        self.index_count = indices.size

        self.vao = GL.glGenVertexArrays(1)
        self.buffers = GL.glGenBuffers(2)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffers[0])
        GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices.nbytes, vertices, GL.GL_STATIC_DRAW)
        stride = BATCH_VERTEX.itemsize
        GL.glEnableVertexAttribArray(0)
        GL.glVertexAttribPointer(0, 3, GL.GL_FLOAT, GL.GL_FALSE, stride, offset_of(BATCH_VERTEX, "vertex"))
        # The I matters: without it the number is converted to a float, and the shader gets those bits.
        GL.glEnableVertexAttribArray(1)
        GL.glVertexAttribIPointer(1, 1, GL.GL_UNSIGNED_INT, stride, c_void_p(offset_of(BATCH_VERTEX, "boid")))
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.buffers[1])
        GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, indices.nbytes, indices, GL.GL_STATIC_DRAW)

    def draw(self) -> None:
        GL.glDrawElements(GL.GL_TRIANGLES, self.index_count, GL.GL_UNSIGNED_INT, 0)


class Flock:
    """The boids in two storage buffers, and the compute shader that steps one into the other."""

    gpu_fields = BOID.names or ()

    def __init__(
        self,
        scene: Scene[Params],
        shaders: ShaderSet,
        mesh: Callable[[ShaderSet, int], Mesh],
    ) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.count = len(scene.state["position"])
        require_room(self.count)

        self.program = shaders.program("boids/flock.comp")
        self.at = locations(self.program, "count", "goal", *WEIGHTS)
        self.groups = groups_for(self.count, group_size_of(self.program))
        self.mesh = mesh(shaders, self.count)

        # Two copies: every boid must see the others as they were before this step.
        boids = pack(BOID, scene.state)
        self.current, self.next = GL.glGenBuffers(2)
        for buffer in (self.current, self.next):
            GL.glBindBuffer(GL.GL_SHADER_STORAGE_BUFFER, buffer)
            GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, boids.nbytes, boids, GL.GL_DYNAMIC_COPY)

    def step(self) -> None:
        GL.glUseProgram(self.program)
        GL.glUniform1ui(self.at["count"], self.count)
        GL.glUniform3f(self.at["goal"], *goal_at(self.params, self.tick))
        for name in WEIGHTS:
            GL.glUniform1f(self.at[name], getattr(self.params, name))
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, self.current)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, self.next)
        GL.glDispatchCompute(self.groups, 1, 1)
        # A barrier bit names the coming *reader*. The next dispatch and the draw both read a storage buffer.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        self.current, self.next = self.next, self.current
        self.tick += 1

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LEQUAL)
        GL.glDisable(GL.GL_BLEND)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glUseProgram(self.mesh.program)
        GL.glUniformMatrix4fv(self.mesh.at["view_projection"], 1, GL.GL_TRUE, camera.view_projection)
        GL.glUniform1f(self.mesh.at["scale"], self.params.scale)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, self.current)
        GL.glBindVertexArray(self.mesh.vao)
        self.mesh.draw()

    def read(self) -> State:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)  # this time the reader is glGetBufferSubData
        return unpack(read_buffer(self.current, BOID, self.count)) | {"tick": ticks(self.tick)}

    def close(self) -> None:
        GL.glDeleteBuffers(4, [self.current, self.next, *self.mesh.buffers])
        GL.glDeleteVertexArrays(1, [self.mesh.vao])
        GL.glDeleteProgram(self.mesh.program)
        GL.glDeleteProgram(self.program)

    def status(self) -> str:
        return f"{self.count:,} boids"


class Matrices:
    """The same flock and batch, with each model matrix worked out once a boid, and not once a vertex."""

    gpu_fields = Flock.gpu_fields

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        count = len(scene.state["position"])
        self.flock = Flock(scene, shaders, partial(Batched, vertex_shader="boids/fetched.vert"))
        self.params = scene.params
        self.program = shaders.program("boids/matrices.comp")
        self.at = locations(self.program, "count", "scale")
        self.groups = groups_for(count, group_size_of(self.program))
        self.models = GL.glGenBuffers(1)
        GL.glBindBuffer(GL.GL_SHADER_STORAGE_BUFFER, self.models)
        GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, np.zeros(count, MODEL), GL.GL_DYNAMIC_COPY)
        self.work_out()

    def work_out(self) -> None:
        GL.glUseProgram(self.program)
        GL.glUniform1ui(self.at["count"], self.flock.count)
        GL.glUniform1f(self.at["scale"], self.params.scale)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, self.flock.current)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 2, self.models)
        GL.glDispatchCompute(self.groups, 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def step(self) -> None:
        self.flock.params = self.params
        self.flock.step()
        self.work_out()

    def draw(self, camera: Camera) -> None:
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 2, self.models)
        self.flock.draw(camera)

    def read(self) -> State:
        return self.flock.read()

    def byproducts(self) -> dict[str, State]:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        return {"matrices": {"model": read_buffer(self.models, MODEL, self.flock.count)}}

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self.models])
        GL.glDeleteProgram(self.program)
        self.flock.close()

    def status(self) -> str:
        return self.flock.status()


def require_room(count: int) -> None:
    """Past the size of a buffer, or past a loop cap, a driver gives wrong results and no error."""
    most = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) // BOID.itemsize
    require_fit("boids", count, most, "GL_MAX_SHADER_STORAGE_BLOCK_SIZE")
    # A tile of flock.comp costs an iteration for each of 256 boids, one to leave that loop, and its own.
    wanted = groups_for(count, 256) * 258 + 1
    if (allowed := loop_iterations_run(wanted)) < wanted:
        why = f"it silently ends a shader's loops after {allowed:,} iterations; a newer Mesa does not"
        require_fit("boids", count, (allowed - 1) // 258 * 256, why)


PORT: PortSpec[Params] = PortSpec(
    reference="boids",
    gl_version=(4, 3),
    variants={
        "per_boid": Variant(partial(Flock, mesh=DrawPerBoid), scales=False, vertex_storage_blocks=1),
        "batched": Variant(partial(Flock, mesh=Batched), vertex_storage_blocks=1),
        "matrices": Variant(Matrices, vertex_storage_blocks=1),
    },
    default_variant="batched",
    shaders=("boids/*",),
    require_room=require_room,
    software_count=2_048,  # every boid visits every other, so the full flock takes seconds a step there
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
