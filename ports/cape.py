"""A cape: cloth that is pinned to a skinned body, kept outside it by capsules, and blown by the wind.

This joins the cloth of ports/cloth.py to the skin pass of ports/skinning_compute.py. All of it is ours.
Neither knows of the other. After each substep of the cloth, one more dispatch, hold.comp, corrects the
masses in place from the skinned vertices, which never leave the GPU. docs/joins.md explains the join.

The two run at different rates. The body is skinned at both ends of a step, and each of the cloth's
substeps takes its pins and capsules from between the two.

For drawing, the join goes the other way. The cape is one more part of the model, and drape.comp writes its
vertices into the skin pass's result. So it takes the model's light, and casts and catches its shadows.

The scene gives the model, as a dict of arrays; the cloth's masses; a *pin* for each mass of the collar, which
is a point in a triangle of the skin; and a *capsule* round each bone, which is a cylinder with round ends.

    pass                reads                           writes
    skin, twice a step  the model                       skinned, which is copied to poses each time
    cloth               masses                          the other copy of the masses; then the two swap
    hold                masses, poses, pins, capsules   masses, in place
    drape               masses                          skinned: the cape's vertices, after the body's
    draw                skinned                         the shadow map and the picture

Shaders: shaders/cape/, and those of the two ports. Twin: cpu_reference/cape/twin.py.
"""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cape.dressing import dressed
from glports.cpu_reference.cape.inputs import CAPSULE, Hold, Holding, cloth_params, frame_at
from glports.cpu_reference.cape.scenes import Params, cloth_of
from glports.cpu_reference.cloth.inputs import Stepping
from glports.cpu_reference.joins.body import body_at, staged
from glports.cpu_reference.records import groups_for, pack, unpack
from glports.cpu_reference.scene import Scene, State
from glports.ports.cloth import ClothPass, Compute
from glports.ports.shared import controls, masses
from glports.ports.shared.buffers import create_buffer
from glports.ports.shared.masses import Masses
from glports.ports.shared.poses import Poses
from glports.ports.skinning_compute import SKINNED, SkinningCompute
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

# A triangle's three vertices, and the share of each. std430 starts both vectors on a multiple of 16 bytes.
PIN = np.dtype([("corners", "u4", 3), ("pad", "u4"), ("weights", "f4", 3), ("pad_end", "f4")])
AMOUNTS = ("share", "lift", "tether", "furthest")  # uniforms that hold.comp describes


class HoldPass:
    """Pins the collar to the skin, and pushes the rest of the cloth out of the capsules."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, poses: Poses) -> None:
        fixed = scene.fixed
        self.poses = poses
        self.program = shaders.program("cape/hold.comp")
        self.at = locations(self.program, "shape", "vertices", "carry", *AMOUNTS)
        GL.glProgramUniform2i(self.program, self.at["shape"], *fixed["shape"])
        GL.glProgramUniform1ui(self.program, self.at["vertices"], poses.vertices)
        self.groups = groups_for(len(scene.state["mass"]), group_size_of(self.program))
        # create_buffer() is glGenBuffers and glBufferStorage. The host rewrites only the capsules.
        self.pins = create_buffer(
            pack(PIN, {"corners": fixed["pin_corners"], "weights": fixed["pin_weights"]})
        )
        self.capsules = create_buffer(
            np.zeros(len(fixed["capsule_joint"]), CAPSULE), GL.GL_DYNAMIC_STORAGE_BIT
        )

    def run(self, cloth: Masses, u: Hold) -> None:
        """`cloth` names the masses' buffers. `u` holds this substep's uniforms, times and capsules."""
        # Skin the body at both ends of the step. In later substeps the times are the same, so it is skipped.
        self.poses.skin(u.times)
        GL.glBindBuffer(GL.GL_SHADER_STORAGE_BUFFER, self.capsules)
        GL.glBufferSubData(GL.GL_SHADER_STORAGE_BUFFER, 0, u.capsules.nbytes, u.capsules)
        GL.glUseProgram(self.program)
        for name in AMOUNTS:
            GL.glUniform1f(self.at[name], getattr(u, name))
        GL.glUniformMatrix4x3fv(self.at["carry"], 1, GL.GL_TRUE, u.carry)
        # The cloth and the skin pass use these binding points too, so each pass binds all that it needs.
        for binding, buffer in enumerate((*cloth.buffers, self.poses.buffer, self.pins, self.capsules)):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)
        GL.glDispatchCompute(self.groups, 1, 1)
        # The cloth's own barrier came before these writes, so its readers must all be named again:
        # the next dispatch, and an edit or a readback.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_BUFFER_UPDATE_BARRIER_BIT)

    def close(self) -> None:
        GL.glDeleteBuffers(2, [self.pins, self.capsules])
        GL.glDeleteProgram(self.program)


class DrapePass:
    """Writes the masses over the cape's vertices in the skin pass's result."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, skinned: int) -> None:
        self.skinned = skinned
        self.first_vertex = len(scene.fixed["rest_position"])
        self.count = len(scene.state["mass"])
        self.program = shaders.program("cape/drape.comp")
        at = locations(self.program, "shape", "first_vertex")
        GL.glProgramUniform2i(self.program, at["shape"], *scene.fixed["shape"])
        GL.glProgramUniform1i(self.program, at["first_vertex"], self.first_vertex)
        self.groups = groups_for(self.count, group_size_of(self.program))

    def run(self, cloth: Masses) -> None:
        GL.glUseProgram(self.program)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, cloth.buffers[0])
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, self.skinned)
        GL.glDispatchCompute(self.groups, 1, 1)
        # The coming reader is the model's vertex shader, which takes `skinned` as a storage buffer too.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def read(self) -> State:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)  # this time the reader is glGetBufferSubData
        return unpack(read_buffer(self.skinned, SKINNED, self.count, self.first_vertex))

    def close(self) -> None:
        GL.glDeleteProgram(self.program)


class Cape:
    """A body, a cloth, and a pass that goes each way between them."""

    gpu_fields = ("position", "previous", "mass", "pinned")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.count = len(scene.state["mass"])
        # Two helpers on the host. Stepping is the cloth's clock, and gives each substep's dt and wind.
        # Holding plays the clip, and gives each substep's capsules.
        self.stepping = Stepping(cloth_of(scene))
        self.holding = Holding(scene.fixed)
        # dressed() adds the cape to the model, with a vertex for each mass. body_at() makes that a scene.
        self.body = SkinningCompute(body_at(dressed(scene.fixed)), shaders)
        # The skin pass writes over its result, so Poses keeps a copy from each end of a step.
        # frame_at() gives the times of those two ends in the clip.
        self.poses = Poses(self.body.skin, scene.fixed, 2)
        self.poses.skin(frame_at(scene.fixed, scene.params.interval, self.stepping.time).times)
        self.cloth = ClothPass(scene, shaders, Compute)
        self.hold = HoldPass(scene, shaders, self.poses)
        self.drape = DrapePass(scene, shaders, self.body.skin.skinned)
        self.drape.run(self.current)
        self.controls = controls.MassControls(self)  # the mouse edits the buffers of `current`

    @property
    def current(self) -> Masses:
        return self.cloth.current

    @property
    def substeps(self) -> int:
        """How many calls of step() the window makes for one of its own. Stiffer springs need more."""
        return self.stepping.pace(cloth_params(self.params, self.count)).substeps

    def step(self) -> None:
        # A scene may have a script of drags and pins, which stands in for the mouse in the check.
        self.controls.follow(self.stepping.fixed["script"], self.stepping.tick)
        start = self.stepping.time
        # cloth_params() stiffens a finer weave, which is heavier, so that it hangs as a coarse one does.
        inputs = self.stepping.next(cloth_params(self.params, self.count))
        self.cloth.run(inputs)
        self.hold.run(self.current, self.holding.between(self.params, start, inputs.dt))
        self.drape.run(self.current)

    def draw(self, camera: Camera) -> None:
        if self.controls.held:  # the mouse moves a mass even while the cloth is paused
            self.drape.run(self.current)
        self.body.params = staged(self.body.params, self.params)  # hands on `ground` and `shadow`
        self.body.draw(camera)

    def read(self) -> State:
        return self.cloth.read() | self.stepping.read()

    def byproducts(self) -> dict[str, State]:
        return {"poses": self.poses.read(), "draped": self.drape.read()}

    def close(self) -> None:
        self.drape.close()
        self.hold.close()
        self.cloth.close()
        self.poses.close()
        self.body.close()


PORT: PortSpec[Params] = PortSpec(
    reference="cape",
    gl_version=(4, 5),
    variants={"compute": Variant(Cape, vertex_storage_blocks=5)},
    default_variant="compute",
    shaders=(
        "cape/*",
        "cloth/*.glsl",
        "cloth/step.comp",
        "skinning_compute/*",
        "skinning/normal.glsl",
    ),
    require_room=masses.require_room,
    keys={key: does for key, does in controls.KEYS.items() if does != "wireframe"},
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
