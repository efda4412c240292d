"""Sparks: particles that are born on a skinned body, evenly by area, with its velocity and its colour.

This joins the particles of ports/particles_gpu.py to the skin pass of ports/skinning_compute.py. All of
it is ours. The effect runs as it would anywhere. After each emitter one more dispatch, place.comp, moves
the newborn onto the skin, so any effect will do. docs/joins.md explains the join.

Shaders: shaders/sparks/, and those of the two ports. Twin: cpu_reference/sparks/twin.py.
"""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.joins.body import body_at, staged
from glports.cpu_reference.records import groups_for, pack
from glports.cpu_reference.scene import Scene, State, Vec3
from glports.cpu_reference.sparks.effects import CHOICES, OnSurface
from glports.cpu_reference.sparks.inputs import effect_for_step, moments_at
from glports.cpu_reference.sparks.scenes import Params, pool_of, surface_for_step
from glports.ports.particles_gpu import GpuParticles, Span, require_room
from glports.ports.shared.buffers import create_buffer
from glports.ports.shared.poses import Poses
from glports.ports.skinning_compute import SkinningCompute
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

TRIANGLE = np.dtype([("corners", "u4", 3), ("area_so_far", "f4")])
AMOUNTS = ("lapse", "inherit", "push", "tint")


class PlacePass:
    """Moves newborn particles onto the skin."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, poses: Poses) -> None:
        fixed = scene.fixed
        most = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) // TRIANGLE.itemsize
        require_fit("triangles", len(fixed["triangles"]), most, "GL_MAX_SHADER_STORAGE_BLOCK_SIZE")
        self.poses = poses
        self.program = shaders.program("sparks/place.comp")
        self.at = locations(self.program, "first_part", "end_part", "first_birth", "end_birth", *AMOUNTS)
        self.births_per_group = group_size_of(self.program)
        constants = {
            "seed": int(scene.state["seed"]),
            "capacity": int(fixed["capacity"]) - 1,
            "vertices": poses.vertices,
            "triangle_count": len(fixed["triangles"]),
            "side": fixed["swatches"].shape[1],
        }
        for name, location in locations(self.program, *constants).items():
            GL.glProgramUniform1ui(self.program, location, constants[name])
        self.triangles = create_buffer(pack(TRIANGLE, {**fixed, "corners": fixed["triangles"]}))
        self.swatches = create_buffer(fixed["swatches"].view(np.uint32).ravel())

    def prepare(self, surface: OnSurface) -> None:
        """This comes before the particles' step, because the skin pass takes the same binding points."""
        self.poses.skin(surface.times)
        for name in AMOUNTS:
            GL.glProgramUniform1f(self.program, self.at[name], getattr(surface, name))
        for binding, buffer in enumerate((self.poses.buffer, self.triangles, self.swatches), 4):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)

    def run(self, span: Span) -> None:
        """The host knows how many births were wanted. Only the shader can see how many found room."""
        GL.glUseProgram(self.program)
        for name, value in span.items():
            GL.glUniform1ui(self.at[name], value)
        GL.glDispatchCompute(groups_for(span["end_birth"] - span["first_birth"], self.births_per_group), 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)  # for the update, which reads the newborn

    def close(self) -> None:
        GL.glDeleteBuffers(2, [self.triangles, self.swatches])
        GL.glDeleteProgram(self.program)


class Dusk:
    """Darkens what has been drawn. Sparks add light, and would not show by day."""

    def __init__(self, shaders: ShaderSet) -> None:
        self.program = shaders.program("sparks/dusk.vert", "sparks/dusk.frag")
        self.daylight_at = GL.glGetUniformLocation(self.program, "daylight")
        self.vao = GL.glGenVertexArrays(1)  # with no attributes, but the core profile wants one

    def draw(self, daylight: Vec3) -> None:
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_DST_COLOR, GL.GL_ZERO)
        GL.glUseProgram(self.program)
        GL.glUniform3f(self.daylight_at, *daylight)
        GL.glBindVertexArray(self.vao)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


class Sparks:
    """A body, a particle system, and the pass that puts the one's births on the other."""

    gpu_fields = GpuParticles.gpu_fields

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        self.body = SkinningCompute(body_at(scene.fixed), shaders)
        self.poses = Poses(self.body.skin, scene.fixed, 2)
        self.poses.skin(moments_at(scene.fixed, scene.params.dt, scene.tick).times)
        self.particles = GpuParticles(pool_of(scene), shaders)
        self.place = PlacePass(scene, shaders, self.poses)
        self.dusk = Dusk(shaders)

    def step(self) -> None:
        particles = self.particles
        self.place.prepare(surface_for_step(self.fixed, self.params, particles.tick))
        particles.params = particles.params._replace(dt=self.params.dt)
        particles.run(effect_for_step(self.fixed, self.params, particles.tick), on_births=self.place.run)

    def draw(self, camera: Camera) -> None:
        self.body.params = staged(self.body.params, self.params)
        self.body.draw(camera)
        self.dusk.draw(self.params.daylight)
        # The body hides the sparks behind it. They write no depth, so none of them hides another.
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthMask(GL.GL_FALSE)
        self.particles.draw_sprites(camera)
        GL.glDepthMask(GL.GL_TRUE)

    def read(self) -> State:
        return self.particles.read()

    def byproducts(self) -> dict[str, State]:
        return {"poses": self.poses.read()}

    def close(self) -> None:
        self.dusk.close()
        self.place.close()
        self.particles.close()
        self.poses.close()
        self.body.close()

    def status(self) -> str:
        return f"{self.particles.status()} | effect: {CHOICES[self.params.effect]}"


PORT: PortSpec[Params] = PortSpec(
    reference="sparks",
    gl_version=(4, 5),
    variants={"compute": Variant(Sparks, vertex_storage_blocks=5)},
    default_variant="compute",
    shaders=(
        "sparks/*",
        "particles_gpu/*",
        "particles/sprite.*",
        "skinning_compute/*",
        "skinning/normal.glsl",
    ),
    require_room=require_room,
    toggles={"f": "effect"},
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
