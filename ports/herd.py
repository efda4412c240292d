"""A herd: boids drawn as animated models, each facing where it goes, at a stride that follows its speed.

This joins the flock of ports/boids_grid.py, the skin pass of ports/skinning_compute.py, and instancing.
All of it is ours. docs/joins.md explains the join.

Skinning every member would cost a buffer of members times vertices, and joints that only the host can work
out, from strides that only the GPU knows. So a few phases of the clip are skinned once, at the start. A
member is then one instance, whose vertex shader blends the two phases on either side of its stride.
Nothing is read back, and a step uploads only uniforms.

The scene gives each member's position, velocity and *stride*: how far it is through the clip, from 0 to 1.
It also gives the model, as a dict of arrays, and the times of the phases.

    pass           reads                                   writes
    skin, once     the model, at each phase's time         phases: the posed vertices, phase after phase
    search, steer  flock                                   flock: positions and velocities, in place
    stride         flock, strides                          strides, in place
    shadow map     flock, strides, phases                  the depths that the sun sees
    field          shadow map                              the picture
    members        flock, strides, phases, shadow map      the picture

Shaders: shaders/herd/, and those of the two ports. Twin: cpu_reference/herd/twin.py.
"""

from collections.abc import Iterable
from contextlib import closing
from ctypes import c_void_p

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.herd.inputs import flock_params, strides_per_speed
from glports.cpu_reference.herd.scenes import Params, flock_of, scenery_of
from glports.cpu_reference.joins.body import body_at
from glports.cpu_reference.records import groups_for, offset_of
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning_compute.inputs import (
    Batch,
    Batches,
    Sun,
    crowd_in_words,
    ground_of,
    sun_of,
)
from glports.cpu_reference.skinning_compute.scenes import GROUND_CORNERS
from glports.ports.boids_grid import BOID, FlockPass, GridSearch, require_room
from glports.ports.shared.buffers import create_buffer, create_buffer_texture
from glports.ports.shared.daylight import DAYLIGHT, ShadowMap
from glports.ports.shared.materials import MATERIAL, TANGENT_UNIT, Materials, set_options
from glports.ports.shared.poses import Poses
from glports.ports.skinning_compute import SkinPass
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

STRIDE = np.dtype(np.float32)
PHASES_UNIT = 2  # which neither the materials nor the light use


class StridePass:
    """Each member's place in the clip. It has a buffer of its own, so the flock knows nothing of it."""

    def __init__(self, strides: np.ndarray, shaders: ShaderSet) -> None:
        self.count = len(strides)
        self.buffer = create_buffer(strides)  # glGenBuffers, and then glBufferStorage
        self.program = shaders.program("herd/stride.comp")
        self.at = locations(self.program, "count", "rate")
        self.groups = groups_for(self.count, group_size_of(self.program))

    def run(self, flock: int, rate: float) -> None:
        """`flock` is the boids' buffer. The barrier that ends their step lets this shader read it."""
        GL.glUseProgram(self.program)
        GL.glUniform1ui(self.at["count"], self.count)
        GL.glUniform1f(self.at["rate"], rate)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, flock)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, self.buffer)
        GL.glDispatchCompute(self.groups, 1, 1)
        # The coming readers: this pass in the next step, and the draw, which takes a stride as an attribute.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT)

    def read(self) -> State:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)  # this time the reader is glGetBufferSubData
        return {"stride": read_buffer(self.buffer, STRIDE, self.count)}

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self.buffer])
        GL.glDeleteProgram(self.program)


class Members:
    """Draws the model once for each boid, with one instanced draw for each of its materials."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, flock: int, strides: int) -> None:
        rig = scene.fixed
        # body_at() makes a scene of the model alone. Poses skins that at each of the given times, and
        # copies the results into one buffer. So the skin pass is needed only here: the phases outlive it.
        with closing(SkinPass(body_at(rig), shaders)) as skin_pass:
            self.phases = Poses(skin_pass, rig, len(rig["phase_time"]), with_tangents=True)
            self.phases.skin(rig["phase_time"].tolist())
        # The vertex shader reads that buffer through a buffer texture, which is a view and no copy.
        self.textures = {PHASES_UNIT: create_buffer_texture(self.phases.buffer)}
        if self.phases.tangents:
            self.textures[TANGENT_UNIT] = create_buffer_texture(self.phases.tangents)

        # The model's own vertex array gets three more attributes. They advance once an instance, and come
        # straight from the buffers that the compute shaders write.
        self.materials = Materials(rig)  # the indices, uvs, colours and textures, on the GPU
        GL.glBindVertexArray(self.materials.vao)
        for location, buffer, record, offset, size in (
            (3, flock, BOID, offset_of(BOID, "position"), 3),
            (4, flock, BOID, offset_of(BOID, "velocity"), 3),
            (5, strides, STRIDE, 0, 1),
        ):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glVertexAttribPointer(location, size, GL.GL_FLOAT, GL.GL_FALSE, record.itemsize, offset)
            GL.glVertexAttribDivisor(location, 1)
            GL.glEnableVertexAttribArray(location)

        set_options(shaders, rig)  # a model with no maps gets shaders that read none
        self.display = shaders.program("herd/member.vert", "skinning_compute/display.frag")
        self.shadow = shaders.program("herd/member.vert", "skinning_compute/shadow.frag")
        # MATERIAL and DAYLIGHT are the names of the uniforms in material.glsl and daylight.glsl.
        uniforms = "vertices", "last_phase", "drift", "view", "projection", *MATERIAL, *DAYLIGHT
        self.at = {program: locations(program, *uniforms) for program in (self.display, self.shadow)}
        for program, at in self.at.items():
            GL.glProgramUniform1i(program, at["vertices"], self.phases.vertices)
            GL.glProgramUniform1i(program, at["last_phase"], len(rig["phase_time"]) - 1)
            GL.glProgramUniform3f(program, at["drift"], *rig["drift"])

    def draw(self, program: int, seen_by: Camera | Sun, batches: Iterable[Batch]) -> None:
        """Draw for the eye or for the sun. A batch is the triangles of one material, for all the members."""
        GL.glUseProgram(program)
        GL.glUniformMatrix4fv(self.at[program]["view"], 1, GL.GL_TRUE, seen_by.view)
        GL.glUniformMatrix4fv(self.at[program]["projection"], 1, GL.GL_TRUE, seen_by.projection)
        for unit, texture in self.textures.items():
            GL.glBindTextureUnit(unit, texture)
        GL.glBindVertexArray(self.materials.vao)
        # each() binds the batch's textures, and sets its material's uniforms.
        for batch in self.materials.each(batches, self.at[program]):
            offset = c_void_p(12 * batch.first)  # in bytes
            GL.glDrawElementsInstanced(
                GL.GL_TRIANGLES, 3 * batch.triangles, GL.GL_UNSIGNED_INT, offset, len(batch.members)
            )
        for unit in self.textures:
            GL.glBindTextures(unit, 1, None)

    def close(self) -> None:
        self.materials.close()
        self.phases.close()
        GL.glDeleteTextures(list(self.textures.values()))
        GL.glDeleteProgram(self.display)
        GL.glDeleteProgram(self.shadow)


class Field:
    """The ground: a backdrop that takes shadows, drawn first and with no depth."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.placement = ground_of(scene.fixed)  # the matrix that lays a square under the herd
        self.soil, self.haze = scenery_of(scene.params)  # its colour, and the one that it fades to
        self.program = shaders.program("skinning_compute/ground.vert", "herd/field.frag")
        self.at = locations(self.program, "model_view", "projection", "soil", "haze", *DAYLIGHT)
        self.corners = create_buffer(GROUND_CORNERS)
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindVertexBuffer(0, self.corners, 0, GROUND_CORNERS[0].nbytes)
        GL.glVertexAttribFormat(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 0)
        GL.glEnableVertexAttribArray(0)

    def draw(self, camera: Camera, shadow_map: ShadowMap, sun: Sun) -> None:
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["model_view"], 1, GL.GL_TRUE, camera.view @ self.placement)
        GL.glUniformMatrix4fv(self.at["projection"], 1, GL.GL_TRUE, camera.projection)
        GL.glUniform3f(self.at["soil"], *self.soil)
        GL.glUniform3f(self.at["haze"], *(camera.backdrop or self.haze)[:3])
        shadow_map.use(self.at, sun)  # binds the map and the sky as textures, and sets their uniforms
        GL.glBindVertexArray(self.vao)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        GL.glEnable(GL.GL_DEPTH_TEST)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(1, [self.corners])
        GL.glDeleteProgram(self.program)


class Herd:
    """A flock and its strides, which are stepped; and the members and their field, which are drawn."""

    gpu_fields = ("position", "velocity", "neighbours", "stride")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.fixed = scene.fixed
        # flock_of() gives the herd as a scene of boids_grid, whose passes then run unchanged.
        self.boids = FlockPass(flock_of(scene), shaders, GridSearch)
        self.strides = StridePass(scene.state["stride"], shaders)
        self.members = Members(scene, shaders, self.boids.flock, self.strides.buffer)
        self.batches = Batches(scene.fixed)  # it lists the draws that the model's materials need
        self.shadow_map = ShadowMap()  # a framebuffer with only a depth texture
        self.field = Field(scene, shaders)

    def step(self) -> None:
        # flock_params() scales the flock's clock, so that a speed of 1 is the one that the clip walks at.
        self.boids.run(flock_params(self.params, self.fixed, self.tick), self.tick)
        # strides_per_speed() is the share of the clip that one step covers at that speed.
        self.strides.run(self.boids.flock, strides_per_speed(self.params, self.fixed))
        self.tick += 1

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or (*self.field.haze, 1.0)))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        members = self.members
        sun = sun_of(self.fixed, camera, self.params.shadow)  # a second camera, above the field
        if sun.shadows:
            with self.shadow_map.drawing(sun):  # binds the map's framebuffer, and then ours again
                members.draw(members.shadow, sun, self.batches.casting(self.boids.count))
        if self.params.ground:
            self.field.draw(camera, self.shadow_map, sun)

        GL.glUseProgram(members.display)
        self.shadow_map.use(members.at[members.display], sun)
        everyone = range(self.boids.count)
        parts = (self.batches.batch(n, everyone, mirrored=False) for n in range(len(self.batches.parts)))
        members.draw(members.display, camera, parts)

    def read(self) -> State:
        return self.boids.read() | self.strides.read() | {"tick": ticks(self.tick)}

    def byproducts(self) -> dict[str, State]:
        return {"phases": self.members.phases.read()}

    def close(self) -> None:
        for part in (self.field, self.shadow_map, self.members, self.strides, self.boids):
            part.close()

    def on_hover(self, x: float, y: float, camera: Camera) -> None:
        """The predator goes to where the ray through the pointer meets the herd's level."""
        eye = np.array(camera.place.eye)
        ray = camera.point_at(x, y, camera.place.target) - eye
        if ray[1] * eye[1] < 0:
            lure = np.clip(eye - ray * eye[1] / ray[1], -1e6, 1e6)
            self.params = self.params._replace(predator=tuple(lure.tolist()), prowl=0.0)

    def status(self) -> str:
        return crowd_in_words(self.boids.count, self.members.phases.vertices)


PORT: PortSpec[Params] = PortSpec(
    reference="herd",
    gl_version=(4, 5),
    # Atomics order each cell's members, so the sums are rounded differently from run to run.
    variants={"grid": Variant(Herd, repeatable=False, vertex_storage_blocks=5)},
    default_variant="grid",
    shaders=(
        "herd/*",
        "lighting/*",
        "boids/model.glsl",
        "boids_grid/*.glsl",
        *(f"boids_grid/{name}.comp" for name in ("count", "scan", "spread", "scatter", "gather", "steer")),
        "skinning/normal.glsl",
        "skinning_compute/*.comp",
        *(
            f"skinning_compute/{name}.glsl"
            for name in ("joint", "morph", "skinned*", "tangent", "material", "options", "srgb")
        ),
        *(f"skinning_compute/{name}" for name in ("display.frag", "shadow.frag", "ground.vert")),
    ),
    require_room=require_room,
    software_count=120,
    takes_all_maps=True,
    keys={"mouse": "chase the herd"},
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
