"""The compute skin pass, and a rig's materials. Shared by skinning_compute and skinning_deferred."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.records import offset_of, pack, unpack
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.skinning_compute.joints import JOINT
from glports.cpu_reference.skinning_compute.scenes import Crowd, Timing
from glports.ports.parts.textures import create_texture
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet, locations

STORAGE = GL.GL_SHADER_STORAGE_BUFFER
SKINNED = np.dtype([("position", "f4", 3), ("pad", "f4"), ("normal", "f4", 3), ("pad_end", "f4")])
REST = np.dtype([*SKINNED.descr, ("influence_range", "u4", 2), ("morph_range", "u4", 2)])
INFLUENCE = np.dtype([("joint", "u4"), ("weight", "f4")])
MORPH = np.dtype([("position", "f4", 3), ("target", "u4"), ("normal", "f4", 3), ("pad", "f4")])
PAINT = np.dtype([("rest_uv", "f4", 2), ("rest_colour", "f4", 4)])


def create_buffer(contents: np.ndarray, flags: int = 0) -> int:
    """GL 4.5 can make and fill a buffer without binding it. One of no size is an error, so it gets a row."""
    contents = contents if contents.size else np.zeros(1, contents.dtype)
    GL.glCreateBuffers(1, name := np.zeros(1, np.uint32))
    GL.glNamedBufferStorage(int(name[0]), contents.nbytes, contents, flags)
    return int(name[0])


def require_room(crowd: Crowd) -> None:
    rig, room, why = (
        crowd.rig,
        integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE),
        "GL_MAX_SHADER_STORAGE_BLOCK_SIZE",
    )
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
    def __init__(self, scene: Scene[Any], shaders: ShaderSet) -> None:
        self.crowd, rig = Crowd(scene), scene.fixed
        require_room(self.crowd)
        self.linear, self.dual = (
            shaders.program(f"skinning_compute/{name}.comp") for name in ("linear", "dual")
        )
        counts = {
            "vertices": self.crowd.vertices,
            "joint_count": len(rig["joint_node"]),
            "target_count": len(rig["target_weight"]),
        }
        for program in (self.linear, self.dual):
            for name, location in locations(program, *counts).items():
                GL.glProgramUniform1ui(program, location, counts[name])

        position, normal = rig["morph_delta"].swapaxes(0, 1)
        members, writable = self.crowd.members, GL.GL_DYNAMIC_STORAGE_BIT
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
        GL.glDispatchCompute(-(-self.crowd.vertices // 64), self.crowd.members, 1)
        GL.glMemoryBarrier(
            GL.GL_SHADER_STORAGE_BARRIER_BIT
        )  # a vertex shader reads it as a storage buffer too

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


class Dress:
    """What skinning leaves alone: the triangles, each vertex's uv and colour, and the materials."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.textures = [
            create_texture(rig[f"texture_{n}"], wrap) for n, wrap in enumerate(rig["texture_wrap"])
        ]
        self.buffers = paint, indices = create_buffer(pack(PAINT, rig)), create_buffer(rig["triangles"])
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        GL.glVertexArrayElementBuffer(self.vao, indices)
        GL.glVertexArrayVertexBuffer(self.vao, 0, paint, 0, PAINT.itemsize)
        for location, (name, size) in enumerate((("rest_uv", 2), ("rest_colour", 4))):
            GL.glVertexArrayAttribFormat(
                self.vao, location, size, GL.GL_FLOAT, GL.GL_FALSE, offset_of(PAINT, name)
            )
            GL.glVertexArrayAttribBinding(self.vao, location, 0)
            GL.glEnableVertexArrayAttrib(self.vao, location)

    def parts(self, at: dict[str, int]) -> Iterator[tuple[int, int]]:
        """Set up each material in turn for material.glsl, and give its first triangle and its count."""
        rig = self.rig
        for part, (first, end) in enumerate(rig["part_range"].tolist()):
            GL.glBindTextureUnit(0, self.textures[rig["part_texture"][part]])
            GL.glUniform4f(at["factor"], *rig["part_colour"][part])
            GL.glUniform1f(at["cutoff"], rig["part_cutoff"][part])
            (GL.glDisable if rig["part_double_sided"][part] else GL.glEnable)(GL.GL_CULL_FACE)
            yield first, end - first
        GL.glDisable(GL.GL_CULL_FACE)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(2, list(self.buffers))
        GL.glDeleteTextures(self.textures)
