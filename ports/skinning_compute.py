"""Skinning in a compute shader: morph targets, linear or dual-quaternion blends, and crowds.

Nick Toothman's article (see ports/skinning.py) announces storage buffers, and skinning apart from
display. This builds those. One dispatch morphs and skins every vertex of every member into a buffer,
and any number of display passes then draw that.

`--count N` makes a crowd. `--scene twist` shows the pinch that dual quaternions cure: press q.

Shaders: shaders/skinning_compute/. Twin: cpu_reference/skinning_compute/twin.py.
"""

from ctypes import c_void_p
from typing import Any

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.records import groups_for, pack, unpack
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning_compute.inputs import JOINT, Crowd, Timing, placements
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, Params
from glports.ports.shared.buffers import create_buffer
from glports.ports.shared.materials import Materials
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

import numpy as np
from OpenGL import GL

STORAGE = GL.GL_SHADER_STORAGE_BUFFER
SKINNED = np.dtype([("position", "f4", 3), ("pad", "f4"), ("normal", "f4", 3), ("pad_end", "f4")])
REST = np.dtype([*SKINNED.descr, ("influence_range", "u4", 2), ("morph_range", "u4", 2)])
INFLUENCE = np.dtype([("joint", "u4"), ("weight", "f4")])
MORPH = np.dtype([("position", "f4", 3), ("target", "u4"), ("normal", "f4", 3), ("pad", "f4")])


def require_room(crowd: Crowd) -> None:
    rig = crowd.rig
    room = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE)
    why = "GL_MAX_SHADER_STORAGE_BLOCK_SIZE"
    require_fit("vertices", crowd.vertices, min(room // REST.itemsize, 65_535 * 64), why)
    require_fit("influences", len(rig["influence_joint"]), room // INFLUENCE.itemsize, why)
    require_fit("morphed vertices", len(rig["morph_target"]), room // MORPH.itemsize, why)
    each = max(
        crowd.vertices * SKINNED.itemsize,
        len(rig["joint_node"]) * JOINT.itemsize,
        4 * len(rig["target_weight"]),
    )
    require_fit("members", crowd.members, room // each, why)


class SkinPass:
    """Morphs and skins every vertex of every member in one dispatch."""

    def __init__(self, scene: Scene[Any], shaders: ShaderSet) -> None:
        self.crowd = Crowd(scene)
        rig = scene.fixed
        require_room(self.crowd)
        self.linear = shaders.program("skinning_compute/linear.comp")
        self.dual = shaders.program("skinning_compute/dual.comp")
        self.groups = {
            program: groups_for(self.crowd.vertices, group_size_of(program))
            for program in (self.linear, self.dual)
        }
        counts = {
            "vertices": self.crowd.vertices,
            "joint_count": len(rig["joint_node"]),
            "target_count": len(rig["target_weight"]),
        }
        for program in (self.linear, self.dual):
            for name, location in locations(program, *counts).items():
                GL.glProgramUniform1ui(program, location, counts[name])

        position, normal = rig["morph_delta"].swapaxes(0, 1)
        members = self.crowd.members
        writable = GL.GL_DYNAMIC_STORAGE_BIT
        self.weights = create_buffer(np.zeros(members * counts["target_count"], np.float32), writable)
        self.matrices = create_buffer(np.zeros((members * counts["joint_count"], 16), np.float32), writable)
        self.quaternions = create_buffer(np.zeros(members * counts["joint_count"], JOINT), writable)
        self.rest = create_buffer(
            pack(REST, {**rig, "position": rig["rest_position"], "normal": rig["rest_normal"]})
        )
        self.influences = create_buffer(
            pack(INFLUENCE, {"joint": rig["influence_joint"], "weight": rig["influence_weight"]})
        )
        self.morphs = create_buffer(
            pack(MORPH, {"position": position, "target": rig["morph_target"], "normal": normal})
        )
        self.skinned = create_buffer(pack(SKINNED, scene.state))

    def run(self, params: Timing, tick: int) -> None:
        pose = self.crowd.pose(params, tick)
        program, joints, values = (
            (self.dual, self.quaternions, pose.dual)
            if params.dual_quaternion
            else (self.linear, self.matrices, pose.matrices)
        )
        GL.glNamedBufferSubData(joints, 0, values.nbytes, values)
        GL.glNamedBufferSubData(self.weights, 0, pose.weights.nbytes, pose.weights)
        for binding, buffer in enumerate(
            (self.rest, self.influences, self.morphs, self.weights, joints, self.skinned)
        ):
            GL.glBindBufferBase(STORAGE, binding, buffer)
        GL.glUseProgram(program)
        GL.glDispatchCompute(self.groups[program], self.crowd.members, 1)
        # The coming reader is a vertex shader, which takes the result as a storage buffer too.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def bind_result(self) -> None:
        for binding, buffer in ((0, self.rest), (1, self.influences), (5, self.skinned)):
            GL.glBindBufferBase(STORAGE, binding, buffer)

    def read(self) -> State:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        return unpack(read_buffer(self.skinned, SKINNED, self.crowd.members * self.crowd.vertices))

    def close(self) -> None:
        buffers = [
            self.weights,
            self.matrices,
            self.quaternions,
            self.rest,
            self.influences,
            self.morphs,
            self.skinned,
        ]
        GL.glDeleteBuffers(len(buffers), buffers)
        GL.glDeleteProgram(self.linear)
        GL.glDeleteProgram(self.dual)


class SkinningCompute:
    """A skin pass, and any number of display passes that draw its result."""

    gpu_fields = ("position", "normal")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.skin = SkinPass(scene, shaders)
        self.materials = Materials(scene.fixed)
        self.program = shaders.program("skinning_compute/display.vert", "skinning_compute/display.frag")
        self.at = locations(self.program, "vertices", "model_view", "projection", "factor", "cutoff")
        GL.glProgramUniform1ui(self.program, self.at["vertices"], self.skin.crowd.vertices)

    def step(self) -> None:
        self.skin.run(self.params, self.tick)
        self.tick += 1

    def refresh(self) -> None:
        self.skin.run(self.params, max(self.tick - 1, 0))

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*BACKGROUND)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["projection"], 1, GL.GL_TRUE, camera.projection)
        GL.glBindVertexArray(self.materials.vao)
        self.skin.bind_result()
        # No pass skins anything: each is as cheap as drawing a static mesh.
        for placement in placements(self.materials.rig, self.params.passes):
            GL.glUniformMatrix4fv(self.at["model_view"], 1, GL.GL_TRUE, camera.view @ placement)
            for first, count in self.materials.parts(self.at):
                offset = c_void_p(12 * first)  # in bytes
                GL.glDrawElementsInstanced(
                    GL.GL_TRIANGLES, 3 * count, GL.GL_UNSIGNED_INT, offset, self.skin.crowd.members
                )

    def read(self) -> State:
        return self.skin.read() | {"tick": ticks(self.tick)}

    def close(self) -> None:
        self.skin.close()
        self.materials.close()
        GL.glDeleteProgram(self.program)

    def status(self) -> str:
        blend = "dual quaternions" if self.params.dual_quaternion else "linear blend"
        return f"{self.skin.crowd.members:,} of {self.skin.crowd.vertices:,} vertices | {blend}"


PORT: PortSpec[Params] = PortSpec(
    reference="skinning_compute",
    gl_version=(4, 5),
    variants={"compute": Variant(SkinningCompute)},
    default_variant="compute",
    shaders=("skinning_compute/*", "skinning/normal.glsl"),
    toggles={"q": "dual_quaternion"},
    scrubs="time",
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
