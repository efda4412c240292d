"""Skinning in a compute shader: morph targets, linear or dual-quaternion blends, and crowds.

Nick Toothman's article (see ports/skinning.py) announces storage buffers, and skinning apart from
display. This builds those. One dispatch morphs and skins every vertex of every member of a crowd into a
buffer, and any number of passes then draw that.

The scene gives a *rig*, which is a model as a dict of arrays: its mesh at rest, its joints and weights, its
morph targets, its materials and a clip. The mesh is in *parts*, each a range of triangles with one material.
In each step the host plays the clip, and uploads every member's joints and morph weights.

    pass           reads                                      writes
    skin           rest, influences, morphs, weights, joints  skinned: each member's positions and normals
    tangents       the same, if there is a normal map         each member's tangents
    shadow map     skinned                                    the depths that the sun sees
    ground         shadow map, sky                            the picture
    solid parts    skinned, materials, shadow map, sky        the picture and its depths
    blended parts  the same, from far to near                 the picture

`SkinPass` and `DisplayPass` are the technique, and `glports.Character` runs them in other programs.
`SkinningCompute` is the staging: the clip's clock, the camera, the sun and the ground.

`--count N` makes a crowd. `--scene twist` shows the pinch that dual quaternions cure: press q.

Shaders: shaders/skinning_compute/ and shaders/lighting/. Twin: cpu_reference/skinning_compute/twin.py.
"""

from collections.abc import Iterable, Sequence
from ctypes import c_void_p
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import Rig, completed, has_normal_maps
from glports.cpu_reference.records import groups_for, pack, unpack
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning_compute.inputs import (
    JOINT,
    Batch,
    Batches,
    Crowd,
    Pose,
    Sun,
    Timing,
    crowd_in_words,
    ground_of,
    placements,
    sun_of,
)
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, Params
from glports.ports.shared.buffers import create_buffer, create_buffer_texture
from glports.ports.shared.daylight import DAYLIGHT, Ground, ShadowMap
from glports.ports.shared.materials import MATERIAL, TANGENT_UNIT, Materials, blending, set_options
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

STORAGE = GL.GL_SHADER_STORAGE_BUFFER
# std430 starts every vec3 on a multiple of 16 bytes, so each is followed by a gap or a small field.
SKINNED = np.dtype([("position", "f4", 3), ("pad", "f4"), ("normal", "f4", 3), ("pad_end", "f4")])
# A vertex has any number of influences and morphs. It holds the range of each list that is its own.
REST = np.dtype([*SKINNED.descr, ("influence_range", "u4", 2), ("morph_range", "u4", 2)])
INFLUENCE = np.dtype([("joint", "u4"), ("weight", "f4")])
# What one morph target adds to one vertex at full weight: to its shape, and to its colour and uv.
MORPH = np.dtype([("position", "f4", 3), ("target", "u4"), ("normal", "f4", 3), ("pad", "f4")])
PAINT_MORPH = np.dtype([("colour", "f4", 4), ("uv", "f4", 2), ("target", "u4"), ("pad", "f4")])
# A tangent's w is 1, or -1 where the texture is a mirror image.
TANGENT = np.dtype([("tangent", "f4", 4)])
REST_TANGENT = np.dtype([*TANGENT.descr, ("morph_range", "u4", 2), ("pad", "u4", 2)])
TANGENT_MORPH = np.dtype([("delta", "f4", 3), ("target", "u4")])
MOST_GROUPS = 65_535  # along one axis: what GL promises


class Tangents:
    """The buffers of tangents.comp. Until it has run, each member has the tangents of the bind pose."""

    def __init__(self, rig: Rig, members: int) -> None:
        self.count = members * len(rig["rest_tangent"])
        require_fit(
            "tangents", self.count, integer(GL.GL_MAX_TEXTURE_BUFFER_SIZE), "GL_MAX_TEXTURE_BUFFER_SIZE"
        )
        self.rest = create_buffer(
            pack(REST_TANGENT, {"tangent": rig["rest_tangent"], "morph_range": rig["tangent_range"]})
        )
        self.morphs = create_buffer(
            pack(TANGENT_MORPH, {"delta": rig["tangent_delta"], "target": rig["tangent_target"]})
        )
        self.skinned = create_buffer(np.tile(rig["rest_tangent"], (members, 1)))
        self.texture = create_buffer_texture(self.skinned)  # a view of that buffer, and no copy

    def read(self) -> State:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        return unpack(read_buffer(self.skinned, TANGENT, self.count))

    def close(self) -> None:
        GL.glDeleteTextures([self.texture])
        GL.glDeleteBuffers(3, [self.rest, self.morphs, self.skinned])


class SkinPass:
    """Morphs and skins every vertex of every member in one dispatch."""

    record = SKINNED  # for those who copy the result

    def __init__(self, scene: Scene[Any], shaders: ShaderSet) -> None:
        self.crowd = Crowd(scene)  # it plays the clip on the host, with each member at its own moment
        rig = completed(scene.fixed)  # with defaults for the arrays that a rig may leave out
        require_room(self.crowd)
        self.linear = shaders.program("skinning_compute/linear.comp")
        self.dual = shaders.program("skinning_compute/dual.comp")
        self.tangent_program = shaders.program("skinning_compute/tangents.comp")
        self.groups = {
            program: groups_for(self.crowd.vertices, group_size_of(program))
            for program in (self.linear, self.dual, self.tangent_program)
        }
        why = "GL_MAX_COMPUTE_WORK_GROUP_COUNT; make local_size_x larger"
        require_fit("work groups", max(self.groups.values()), MOST_GROUPS, why)
        counts = {
            "vertices": self.crowd.vertices,
            "joint_count": len(rig["joint_node"]),
            "target_count": len(rig["target_weight"]),
        }
        for program in self.groups:
            for name, location in locations(program, *counts).items():
                GL.glProgramUniform1ui(program, location, counts[name])

        position, normal = rig["morph_delta"].swapaxes(0, 1)
        members = self.crowd.members
        writable = GL.GL_DYNAMIC_STORAGE_BIT
        # A pose is needed before the first step: a draw reads its weights, and asks which parts it mirrors.
        self.pose = self.crowd.pose(scene.params, max(scene.tick - 1, 0))
        # create_buffer() is glGenBuffers and glBufferStorage. The host rewrites these three.
        self.weights = create_buffer(self.pose.weights.ravel(), writable)
        self.matrices = create_buffer(np.zeros((members * counts["joint_count"], 16), np.float32), writable)
        self.quaternions = create_buffer(np.zeros(members * counts["joint_count"], JOINT), writable)
        # These never change, and all the members share them.
        self.rest = create_buffer(
            pack(REST, {**rig, "position": rig["rest_position"], "normal": rig["rest_normal"]})
        )
        self.influences = create_buffer(
            pack(INFLUENCE, {"joint": rig["influence_joint"], "weight": rig["influence_weight"]})
        )
        self.morphs = create_buffer(
            pack(MORPH, {"position": position, "target": rig["morph_target"], "normal": normal})
        )
        uv, colour = np.split(rig["paint_delta"], [2], axis=1)
        self.paint_morphs = create_buffer(
            pack(PAINT_MORPH, {"colour": colour, "uv": uv, "target": rig["paint_target"]})
        )
        # The result: all the vertices of member 0, then those of member 1, and so on.
        self.skinned = create_buffer(pack(SKINNED, scene.state))

        # Only a normal map needs tangents. They have a dispatch of their own, which other models are spared.
        self.tangents = Tangents(rig, members) if has_normal_maps(rig) else None
        if scene.tick:  # a saved state has none, so they are worked out again
            self.skin_tangents(self.pose)

    def run(self, params: Timing, tick: int) -> None:
        """Pose every member for this tick. `params` gives the clip's clock, and the kind of blend."""
        self.take_pose(self.crowd.pose(params, tick))

    def take_pose(self, pose: Pose) -> None:
        """Skin the crowd, wherever its joints have come from."""
        self.pose = pose
        program, joints, values = (
            (self.dual, self.quaternions, pose.dual)
            if len(pose.dual)
            else (self.linear, self.matrices, pose.matrices)
        )
        for buffer, contents in ((joints, values), (self.weights, pose.weights)):
            GL.glBindBuffer(STORAGE, buffer)
            GL.glBufferSubData(STORAGE, 0, contents.nbytes, contents)
        for binding, buffer in enumerate(
            (self.rest, self.influences, self.morphs, self.weights, joints, self.skinned)
        ):
            GL.glBindBufferBase(STORAGE, binding, buffer)
        GL.glUseProgram(program)
        # The last frame's draws may still be reading the result. This holds the new writes back for them.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        GL.glDispatchCompute(self.groups[program], self.crowd.members, 1)  # x is the vertex, and y the member
        # The coming reader is a vertex shader, which takes the result as a storage buffer too.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)  # before it draws
        self.skin_tangents(pose)

    def skin_tangents(self, pose: Pose) -> None:
        """The pose's morph weights have been uploaded already."""
        if not (own := self.tangents):
            return
        joints = pose.records
        GL.glBindBuffer(STORAGE, self.quaternions)
        GL.glBufferSubData(STORAGE, 0, joints.nbytes, joints)
        for binding, buffer in enumerate(
            (self.rest, self.influences, own.morphs, self.weights, self.quaternions, own.skinned, own.rest)
        ):
            GL.glBindBufferBase(STORAGE, binding, buffer)
        GL.glUseProgram(self.tangent_program)
        GL.glDispatchCompute(self.groups[self.tangent_program], self.crowd.members, 1)
        # A vertex shader reads these through a texture, because some drivers allow it few storage blocks.
        GL.glMemoryBarrier(GL.GL_TEXTURE_FETCH_BARRIER_BIT)

    def bind_result(self) -> None:
        """For a vertex shader that includes skinned.glsl, paint.glsl and skinned_tangent.glsl."""
        buffers = {0: self.rest, 1: self.influences, 3: self.weights, 5: self.skinned, 6: self.paint_morphs}
        for binding, buffer in buffers.items():
            GL.glBindBufferBase(STORAGE, binding, buffer)
        if self.tangents:
            GL.glBindTextureUnit(TANGENT_UNIT, self.tangents.texture)

    def read(self) -> State:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)  # this time the reader is glGetBufferSubData
        return unpack(read_buffer(self.skinned, SKINNED, self.crowd.members * self.crowd.vertices))

    def close(self) -> None:
        buffers = [
            self.weights,
            self.matrices,
            self.quaternions,
            self.rest,
            self.influences,
            self.morphs,
            self.paint_morphs,
            self.skinned,
        ]
        GL.glDeleteBuffers(len(buffers), buffers)
        for program in self.groups:
            GL.glDeleteProgram(program)
        if self.tangents:
            self.tangents.close()


class DisplayPass:
    """Draws the skin pass's result, once for each of some model-view matrices.

    It skins nothing, so each is as cheap as a static mesh. The caller binds that result.
    """

    vertex_shader = "skinning_compute/display.vert"

    def __init__(self, rig: Rig, shaders: ShaderSet) -> None:
        self.materials = Materials(rig)  # the indices, uvs, colours and textures, on the GPU
        self.batches = Batches(rig)  # it lists the draws; a batch is one part of some members
        self.shadow_map = ShadowMap()  # a framebuffer with only a depth texture
        set_options(shaders, rig)  # a model with no maps gets shaders that read none
        self.program = shaders.program(self.vertex_shader, "skinning_compute/display.frag")
        self.shadow = shaders.program(self.vertex_shader, "skinning_compute/shadow.frag")
        uniforms = (
            "vertices",
            "target_count",
            "first_member",
            "model_view",
            "projection",
            # The names of the uniforms in material.glsl and daylight.glsl.
            *MATERIAL,
            *DAYLIGHT,
        )
        self.at = locations(self.program, *uniforms)
        self.shadow_at = locations(self.shadow, *uniforms)
        for program, at in ((self.program, self.at), (self.shadow, self.shadow_at)):
            GL.glUseProgram(program)
            GL.glUniform1ui(at["vertices"], len(rig["rest_position"]))
            GL.glUniform1ui(at["target_count"], len(rig["target_weight"]))

    def cast_shadow(self, pose: Pose, model_views: Sequence[np.ndarray], projection: np.ndarray) -> None:
        """Draw only the depths, as a light sees them."""
        GL.glUseProgram(self.shadow)
        GL.glUniformMatrix4fv(self.shadow_at["projection"], 1, GL.GL_TRUE, projection)
        for model_view in model_views:
            self.draw_batches(self.shadow_at, model_view, self.batches.casting(len(pose.matrices)))

    def draw(
        self,
        pose: Pose,
        model_views: Sequence[np.ndarray],
        projection: np.ndarray,
        sun: Sun,
        in_mirror: bool = False,
    ) -> None:
        """`in_mirror` says that the matrices turn every triangle over."""
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["projection"], 1, GL.GL_TRUE, projection)
        self.shadow_map.use(self.at, sun)  # binds the map and the sky as textures, and sets their uniforms
        for model_view in model_views:
            self.draw_batches(self.at, model_view, self.batches.solid(pose.matrices, in_mirror))
        with blending():  # alpha blending on, and writes of depth off
            for model_view in model_views:
                far_to_near = self.batches.blended(pose.matrices, model_view, in_mirror)
                self.draw_batches(self.at, model_view, far_to_near)

    def draw_batches(self, at: dict[str, int], model_view: np.ndarray, batches: Iterable[Batch]) -> None:
        """Draw with the program that is in use. A member is an instance, which fetches its own vertices."""
        GL.glUniformMatrix4fv(at["model_view"], 1, GL.GL_TRUE, model_view)
        GL.glBindVertexArray(self.materials.vao)
        # each() binds the batch's textures, and sets its material's uniforms.
        for batch in self.materials.each(batches, at):
            GL.glUniform1ui(at["first_member"], batch.members.start)  # gl_InstanceID always starts at 0
            offset = c_void_p(12 * batch.first)  # in bytes
            GL.glDrawElementsInstanced(
                GL.GL_TRIANGLES, 3 * batch.triangles, GL.GL_UNSIGNED_INT, offset, len(batch.members)
            )

    def close(self) -> None:
        self.materials.close()
        self.shadow_map.close()
        GL.glDeleteProgram(self.program)
        GL.glDeleteProgram(self.shadow)


class SkinningCompute:
    """The staging: a crowd that plays the scene's clip, on a ground and under the sun."""

    gpu_fields = ("position", "normal")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.rig = scene.fixed
        self.skin = SkinPass(scene, shaders)
        self.display = DisplayPass(self.rig, shaders)
        self.ground = Ground(shaders)

    def step(self) -> None:
        self.skin.run(self.params, self.tick)
        self.tick += 1

    def refresh(self) -> None:
        """Take the last step again, so that a changed parameter shows while the window is paused."""
        self.skin.run(self.params, max(self.tick - 1, 0))

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        self.skin.bind_result()
        pose, shadow_map = self.skin.pose, self.display.shadow_map
        # `--set passes=3` draws the one skinned crowd three times. A placement is the matrix of each.
        passes = placements(self.rig, self.params.passes)
        sun = sun_of(self.rig, camera, self.params.shadow)  # a second camera, which sees the whole crowd

        if sun.shadows:
            with shadow_map.drawing(sun):  # binds the map's framebuffer, and then ours again
                self.display.cast_shadow(pose, [sun.view @ each for each in passes], sun.projection)
        if self.params.ground:
            # ground_of() is the matrix that lays a square under the crowd.
            self.ground.draw(camera, ground_of(self.rig, len(passes)), shadow_map, sun)
        self.display.draw(pose, [camera.view @ each for each in passes], camera.projection, sun)

    def read(self) -> State:
        return self.skin.read() | {"tick": ticks(self.tick)}

    def byproducts(self) -> dict[str, State]:
        return {"tangents": self.skin.tangents.read()} if self.skin.tangents else {}

    def close(self) -> None:
        self.ground.close()
        self.display.close()
        self.skin.close()

    def status(self) -> str:
        blend = "dual quaternions" if self.params.dual_quaternion else "linear blend"
        return f"{crowd_in_words(self.skin.crowd.members, self.skin.crowd.vertices)} | {blend}"


def require_room(crowd: Crowd) -> None:
    """Past the size of a buffer, a driver gives wrong results and no error. So refuse such a crowd."""
    rig = crowd.rig
    room = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE)
    why = "GL_MAX_SHADER_STORAGE_BLOCK_SIZE"
    require_fit("vertices", crowd.vertices, room // REST.itemsize, why)
    require_fit("influences", len(rig["influence_joint"]), room // INFLUENCE.itemsize, why)
    morphs = max(
        len(rig["morph_target"]), *(len(rig.get(f"{kind}_target", ())) for kind in ("paint", "tangent"))
    )
    require_fit("morphed vertices", morphs, room // MORPH.itemsize, why)
    each = max(
        crowd.vertices * SKINNED.itemsize,
        len(rig["joint_node"]) * JOINT.itemsize,
        4 * len(rig["target_weight"]),
    )
    require_fit("members", crowd.members, room // each, why)


PORT: PortSpec[Params] = PortSpec(
    reference="skinning_compute",
    gl_version=(4, 5),
    variants={"compute": Variant(SkinningCompute, vertex_storage_blocks=5)},
    default_variant="compute",
    shaders=("skinning_compute/*", "lighting/*", "skinning/normal.glsl"),
    takes_all_maps=True,
    toggles={"q": "dual_quaternion"},
    scrubs="time",
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
