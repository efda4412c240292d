"""Smoke and fire: particles that have a size, hide what is behind them, and fade where they meet a surface.

The article's particles (see ports/particles.py) only add light, so their order never matters. Smoke hides, so
it must be drawn from far to near, and that takes a sort in every frame. All of this is ours.

The scene gives an effect; its *look*, which is the blend and the sprite; and a stage, which is a small mesh
whose colours are already lit. It may also give colliders, which the particles bounce off.

    pass                 reads                          writes
    emit, tally, update  the effect                     the pool, as in ports/particles_gpu.py
    stage                its mesh                       the picture, and its depths
    keys, merge          the pool                       its slots, from far to near (shared/depth_sort.py)
    billboards           the pool, slots, those depths  a layer of floats (shared/billboards.py)
    roll off             that layer                     the picture (shared/layer.py)

The variant `uploaded` steps and sorts on the CPU, and needs only OpenGL 3.3. `compute` does both on the GPU,
and reads nothing back. `glports.Particles` runs one or the other in other programs.

Shaders: shaders/smoke/ and shaders/particles_gpu/. Twin: cpu_reference/smoke/.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import World, has_colliders, world_at
from glports.cpu_reference.particles import scenes as pool
from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.inputs import shared_params
from glports.cpu_reference.particles.look import Look, look_in
from glports.cpu_reference.records import offset_of, pack, unpack
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.smoke.inputs import effect_for_step, flicker_at, pool_of
from glports.cpu_reference.smoke.params import Params
from glports.ports.particles_gpu import SIZED_PARTICLE, GpuParticles
from glports.ports.shared.billboards import HasMatrices, UploadedBillboards
from glports.ports.shared.colliders import ColliderMeshes
from glports.ports.shared.surfaces import SURFACE_SHADERS
from glports.ports.support.programs import locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

STAGE_VERTEX = np.dtype([("position", "f4", 3), ("colour", "f4", 4)])


class System(Protocol):
    """A pool of particles, with the means to step and to draw it."""

    params: pool.Params
    gpu_fields: tuple[str, ...]

    @property
    def tick(self) -> int: ...
    def run(self, effect: Effect, *, world: World) -> None: ...
    def draw_sprites(self, camera: HasMatrices) -> None: ...
    def read(self) -> State: ...
    def byproducts(self) -> dict[str, State]: ...
    def close(self) -> None: ...
    def status(self) -> str: ...


class CpuParticles:
    """Stands in for `GpuParticles`. The simulator takes the step, which is uploaded in the same records."""

    gpu_fields = (*GpuParticles.gpu_fields, "size")

    def __init__(self, scene: Scene[pool.Params], shaders: ShaderSet, collides: bool) -> None:
        # It is not imported at the top, because numba is slow to load and `compute` has no use for it.
        from glports.cpu_reference.particles_gpu.simulator import Simulator

        self.params = scene.params
        self.simulator = Simulator(scene)
        self.system = self.simulator.system
        look = look_in(scene.fixed) or Look()
        self.uploaded = UploadedBillboards(
            shaders, look, self.system.seed, self.system.capacity, SIZED_PARTICLE
        )
        self.sprites, self.current = self.uploaded.billboards, self.uploaded.pool
        self.uploaded.upload(self.system.fields)

    @property
    def tick(self) -> int:
        return self.system.tick

    def run(self, effect: Effect, *, world: World) -> None:
        self.simulator.params = self.params
        self.simulator.run(effect, world)
        self.uploaded.upload(self.system.fields)

    def draw_sprites(self, camera: HasMatrices) -> None:
        self.uploaded.draw(camera)

    def draw_unsorted(self) -> None:
        self.uploaded.draw_unsorted()

    def read(self) -> State:
        living = read_buffer(self.current, SIZED_PARTICLE, self.system.alive)
        born, seed = (np.array(each % 2**32, np.uint32) for each in (self.system.born, self.system.seed))
        by_id = unpack(living.take(living["id"].argsort()))
        return by_id | {"born": born, "seed": seed, "tick": ticks(self.tick)}

    def byproducts(self) -> dict[str, State]:
        return {}

    def close(self) -> None:
        self.uploaded.close()

    def status(self) -> str:
        return f"{self.system.alive:,} alive"


class Stage:
    """Something solid for the particles to stand on, to hide behind, and to fade against."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.program = shaders.program("smoke/stage.vert", "smoke/stage.frag")
        self.at = locations(self.program, "view_projection", "flicker", "background")
        vertices = pack(STAGE_VERTEX, {name: scene.fixed[f"stage_{name}"] for name in ("position", "colour")})
        self.count = len(vertices)  # three for each triangle
        self.vao = GL.glGenVertexArrays(1)
        self.buffer = GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices.nbytes, vertices, GL.GL_STATIC_DRAW)
        for location, (name, width) in enumerate((("position", 3), ("colour", 4))):
            offset = offset_of(STAGE_VERTEX, name)
            GL.glVertexAttribPointer(location, width, GL.GL_FLOAT, GL.GL_FALSE, STAGE_VERTEX.itemsize, offset)
            GL.glEnableVertexAttribArray(location)

    def draw(self, camera: Camera, background: Sequence[float], flicker: float) -> None:
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["view_projection"], 1, GL.GL_TRUE, camera.view_projection)
        GL.glUniform1f(self.at["flicker"], flicker)
        GL.glUniform3f(self.at["background"], *background[:3])
        GL.glBindVertexArray(self.vao)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, self.count)

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self.buffer])
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


class Smoke:
    """The scene's effect, on its stage."""

    def __init__(
        self,
        scene: Scene[Params],
        shaders: ShaderSet,
        system: Callable[[Scene[pool.Params], ShaderSet, bool], System],
    ) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        self.particles = system(pool_of(scene), shaders, has_colliders(scene.fixed))
        self.gpu_fields = self.particles.gpu_fields
        self.stage = Stage(scene, shaders)
        self.colliders = ColliderMeshes(shaders, scene.fixed)

    def step(self) -> None:
        self.particles.params = shared_params(self.params)
        moment = self.fixed, self.params, self.particles.tick
        self.particles.run(effect_for_step(*moment), world=world_at(*moment))

    def draw(self, camera: Camera) -> None:
        background = camera.backdrop or self.fixed["background"].tolist()
        GL.glClearColor(*background)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        # What is solid comes first. The particles read its depths, and write none of their own.
        if self.params.ground:
            self.stage.draw(camera, background, flicker_at(self.fixed, self.params, self.particles.tick))
        self.colliders.draw(camera, self.particles.tick * self.params.dt)
        self.particles.draw_sprites(camera)

    def read(self) -> State:
        return self.particles.read()

    def byproducts(self) -> dict[str, State]:
        return self.particles.byproducts()

    def close(self) -> None:
        self.colliders.close()
        self.stage.close()
        self.particles.close()

    def status(self) -> str:
        return self.particles.status()


PORT: PortSpec[Params] = PortSpec(
    reference="smoke",
    gl_version=(4, 3),
    variants={
        "uploaded": Variant(partial(Smoke, system=CpuParticles), gl_version=(3, 3)),
        "compute": Variant(partial(Smoke, system=GpuParticles)),
    },
    default_variant="compute",
    shaders=(
        "smoke/*",
        "particles_gpu/*.comp",
        "particles_gpu/random.glsl",
        "particles_gpu/system.glsl",
        "colliders/*",
        *SURFACE_SHADERS,
    ),
    takes_colliders=True,
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
