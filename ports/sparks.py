"""Sparks: particles that are born on a skinned body, evenly by area, with its velocity and its colour.

This joins the particles of ports/particles_gpu.py to the skin pass of ports/skinning_compute.py. All of
it is ours. The effect runs as it would anywhere. After each emitter one more dispatch, place.comp, moves
the newborn onto the skin, so any effect will do. docs/joins.md explains the join.

The scene gives the model, as a dict of arrays; the living particles; and an effect. For each triangle it
also gives the area up to its end, to choose one by, and *swatches*: a small square of its baked colours.

    pass           reads                                 writes
    skin, twice    the model                             skinned, which is copied to poses each time
    emit           the effect, counters                  pool: the newborn, after the living
    place          poses, triangles, swatches, counters  pool: those newborn, in place
    tally, update  pool, the effect, counters            the other pool, and the counters
    body, dusk     skinned                               the picture, darkened, and its depths
    sprites        the new pool, counters, those depths  the picture

A spark leaves at the speed of the skin, so there are two poses: the body now, and a moment away.

Shaders: shaders/sparks/, and those of the two ports. Twin: cpu_reference/sparks/twin.py.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.joins.body import body_at, staged
from glports.cpu_reference.records import groups_for, pack
from glports.cpu_reference.scene import Scene, State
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

# Its three vertices; and its area with that of all the triangles before it, as a share of the whole.
TRIANGLE = np.dtype([("corners", "u4", 3), ("area_so_far", "f4")])
AMOUNTS = ("lapse", "inherit", "push", "tint")  # uniforms that place.comp describes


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
        # The seed and the capacity must be emit.comp's, so that both shaders mean the same newborn.
        constants = {
            "seed": int(scene.state["seed"]),
            "capacity": int(fixed["capacity"]) - 1,
            "vertices": poses.vertices,
            "triangle_count": len(fixed["triangles"]),
            "side": fixed["swatches"].shape[1],
        }
        for name, location in locations(self.program, *constants).items():
            GL.glProgramUniform1ui(self.program, location, constants[name])
        # create_buffer() is glGenBuffers and glBufferStorage. A swatch's RGBA bytes are one uint.
        self.triangles = create_buffer(pack(TRIANGLE, {**fixed, "corners": fixed["triangles"]}))
        self.swatches = create_buffer(fixed["swatches"].view(np.uint32).ravel())

    def prepare(self, surface: OnSurface) -> None:
        """Skin the body at the two times that `surface` gives, and set up what all the emitters share.

        This comes before the particles' step, because the skin pass takes the same binding points.
        """
        self.poses.skin(surface.times)
        for name in AMOUNTS:
            GL.glProgramUniform1f(self.program, self.at[name], getattr(surface, name))
        # The particles bind 0 to 3, and leave these alone.
        for binding, buffer in enumerate((self.poses.buffer, self.triangles, self.swatches), 4):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)

    def run(self, span: Span) -> None:
        """Place one emitter's newborn. `span` holds the uniforms that say which births are its own.

        The host knows how many births were wanted. Only the shader can see how many found room. The barrier
        after emit.comp has already made the newborn visible to it.
        """
        GL.glUseProgram(self.program)
        for name, value in span.items():
            GL.glUniform1ui(self.at[name], value)
        GL.glDispatchCompute(groups_for(span["end_birth"] - span["first_birth"], self.births_per_group), 1, 1)
        # The coming reader is update.comp, which takes the pool as a storage buffer.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def close(self) -> None:
        GL.glDeleteBuffers(2, [self.triangles, self.swatches])
        GL.glDeleteProgram(self.program)


class Dusk:
    """Darkens what has been drawn. Sparks add light, and would not show by day."""

    def __init__(self, shaders: ShaderSet) -> None:
        self.program = shaders.program("sparks/dusk.vert", "sparks/dusk.frag")
        self.daylight_at = GL.glGetUniformLocation(self.program, "daylight")
        self.vao = GL.glGenVertexArrays(1)  # with no attributes, but the core profile wants one

    def draw(self, daylight: Sequence[float]) -> None:
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_DST_COLOR, GL.GL_ZERO)  # multiplies what is there by the fragment's colour
        GL.glUseProgram(self.program)
        GL.glUniform3f(self.daylight_at, *daylight)
        GL.glBindVertexArray(self.vao)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)  # one triangle that covers the picture

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


class Sparks:
    """A body, a particle system, and the pass that puts the one's births on the other."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        # body_at() and pool_of() give the model and the particles as scenes of the ports that run them.
        self.body = SkinningCompute(body_at(scene.fixed), shaders)
        # The skin pass writes over its result, so Poses keeps a copy of each of the two poses.
        # moments_at() gives their times, and never takes them from opposite ends of the clip.
        self.poses = Poses(self.body.skin, scene.fixed, 2)
        self.poses.skin(moments_at(scene.fixed, scene.params.dt, scene.tick).times)
        self.particles = GpuParticles(pool_of(scene), shaders)
        self.gpu_fields = self.particles.gpu_fields
        self.place = PlacePass(scene, shaders, self.poses)
        self.dusk = Dusk(shaders)

    def step(self) -> None:
        particles = self.particles
        # surface_for_step() gives the times of this step's two poses, and the AMOUNTS.
        self.place.prepare(surface_for_step(self.fixed, self.params, particles.tick))
        particles.params = particles.params._replace(dt=self.params.dt)
        # This runs emit, tally and update for the effect as it now is. Our pass follows each emit.
        particles.run(effect_for_step(self.fixed, self.params, particles.tick), on_births=self.place.run)

    def draw(self, camera: Camera) -> None:
        self.body.params = staged(self.body.params, self.params)  # hands on `ground` and `shadow`
        daylight: Sequence[float] = self.params.daylight
        if camera.backdrop:  # it must come out as it was asked for, so it is brightened by what dusk takes
            daylight = tuple(max(each, 1e-6) for each in daylight)
            camera = replace(camera, backdrop=tuple(np.divide(camera.backdrop, (*daylight, 1))))
        self.body.draw(camera)
        self.dusk.draw(daylight)
        # The body hides the sparks behind it. They write no depth, so none of them hides another.
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthMask(GL.GL_FALSE)
        self.particles.draw_sprites(camera)
        GL.glDepthMask(GL.GL_TRUE)  # or the next glClear would leave the depths

    def read(self) -> State:
        return self.particles.read()

    def byproducts(self) -> dict[str, State]:
        return {"poses": self.poses.read()} | self.particles.byproducts()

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
    takes_all_maps=True,
    default_variant="compute",
    shaders=(
        "sparks/*",
        "particles_gpu/*",
        "particles/sprite.*",
        "skinning_compute/*",
        "lighting/*",
        "skinning/normal.glsl",
    ),
    require_room=require_room,
    toggles={"f": "effect"},
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
