"""A cape: cloth that is pinned to a skinned body, kept outside it by colliders, and blown by the wind.

This joins the cloth of ports/cloth_xpbd.py to the skin pass of ports/skinning_compute.py. All of it is ours.
Neither knows of the other. Before each step of the cloth, one more dispatch, hold.comp, aims the collar
at the skinned vertices, which never leave the GPU. docs/joins.md explains the join.

The two run at different rates. The body is skinned once, for the end of a step. The pins and the colliders
then move there evenly, through the cloth's substeps. step() is one of those.

For drawing, the join goes the other way. The cape is one more part of the model, and drape.comp writes its
vertices into the skin pass's result. So it takes the model's light, and casts and catches its shadows.

The scene gives the model, as a dict of arrays; the cloth's masses; a *pin* for each mass of the collar, which
is a point in a triangle of the skin; and a collider round each bone, which is a box with rounded edges.

    pass               reads                  writes
    skin, once a step  the model              skinned, which is copied to poses
    hold, once a step  masses, poses, pins    targets and leeway; and masses, if the body has jumped
    the cloth's        masses, the colliders  masses
    drape              masses                 skinned: the cape's vertices, after the body's
    draw               skinned                the shadow map and the picture

Shaders: shaders/cape/, and those of the two ports. Twin: cpu_reference/cape/twin.py.
"""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cape.dressing import dressed
from glports.cpu_reference.cape.inputs import Hold, hold_for, shown_at
from glports.cpu_reference.cape.scenes import Params
from glports.cpu_reference.cloth_xpbd.inputs import Clock
from glports.cpu_reference.joins.body import body_at, staged
from glports.cpu_reference.records import groups_for, pack, unpack
from glports.cpu_reference.scene import Scene, State
from glports.ports.cloth_xpbd import SOLVER_SHADERS, Hand, Solver
from glports.ports.shared import masses
from glports.ports.shared.buffers import create_buffer
from glports.ports.shared.controls import PIN_KEYS
from glports.ports.shared.masses import Masses
from glports.ports.shared.poses import Poses
from glports.ports.skinning_compute import SKINNED, SkinningCompute
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

# A triangle's three vertices, and the share of each. std430 starts both vectors on a multiple of 16 bytes.
PIN = np.dtype([("corners", "u4", 3), ("pad", "u4"), ("weights", "f4", 3), ("pad_end", "f4")])


class HoldPass:
    """Aims the collar at the skin, and carries the cape along when the body jumps."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, poses: Poses, cloth: Solver) -> None:
        fixed = scene.fixed
        self.poses = poses
        self.cloth = cloth
        self.program = shaders.program("cape/hold.comp")
        self.at = locations(self.program, "count", "columns", "carry", "lift", "clearance", "collider_count")
        GL.glProgramUniform1ui(self.program, self.at["count"], cloth.count)
        GL.glProgramUniform1ui(self.program, self.at["columns"], fixed["shape"][0])
        self.groups = groups_for(cloth.count, group_size_of(self.program))
        # create_buffer() is glGenBuffers and glBufferStorage.
        self.pins = create_buffer(
            pack(PIN, {"corners": fixed["pin_corners"], "weights": fixed["pin_weights"]})
        )

    def run(self, hold: Hold, params: Params) -> None:
        cloth = self.cloth
        self.poses.skin([hold.time])
        GL.glUseProgram(self.program)
        GL.glUniform1f(self.at["lift"], params.thickness)
        GL.glUniform1f(self.at["clearance"], params.clearance)
        GL.glUniformMatrix4x3fv(self.at["carry"], 1, GL.GL_TRUE, hold.carry)
        # The cloth and the skin pass use these binding points too, so each pass binds all that it needs.
        for binding, buffer in enumerate(
            (*cloth.current.buffers, cloth.targets, self.poses.buffer, self.pins, cloth.spheres)
        ):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)
        cloth.colliders.bind(hold.world, self.at["collider_count"])
        GL.glDispatchCompute(self.groups, 1, 1)
        # The coming readers: the cloth's first pass, and an edit or a readback of the targets.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        if cloth.passes is not None:
            cloth.passes.append(cloth.read())

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self.pins])
        GL.glDeleteProgram(self.program)


class DrapePass:
    """Writes the masses over the cape's vertices in the skin pass's result."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, skinned: int, cloth: Solver) -> None:
        self.skinned = skinned
        self.cloth = cloth
        self.first_vertex = len(scene.fixed["rest_position"])
        self.count = cloth.count
        self.program = shaders.program("cape/drape.comp")
        at = locations(self.program, "count", "first_vertex")
        GL.glProgramUniform1ui(self.program, at["count"], self.count)
        GL.glProgramUniform1ui(self.program, at["first_vertex"], self.first_vertex)
        self.groups = groups_for(self.count, group_size_of(self.program))

    def run(self) -> None:
        GL.glUseProgram(self.program)
        for binding, buffer in (
            (0, self.skinned),
            (1, self.cloth.current.buffers[0]),
            (4, self.cloth.around),
        ):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)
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

    gpu_fields = Solver.gpu_fields

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        self.clock = clock = Clock(scene)  # it cuts a step into substeps, and gives each its uniforms
        # dressed() adds the cape to the model, with a vertex for each mass. body_at() makes that a scene.
        self.body = SkinningCompute(body_at(dressed(scene.fixed)), shaders)
        # The skin pass writes over the cape's vertices too, so Poses keeps a copy of the body's alone.
        self.poses = Poses(self.body.skin, scene.fixed, 1)
        self.poses.skin([shown_at(scene.fixed, scene.params.interval, clock.time, clock.substep)])
        self.cloth = Solver(scene.state, clock.topology, shaders)
        self.count = self.cloth.count
        self.hold = HoldPass(scene, shaders, self.poses, self.cloth)
        self.drape = DrapePass(scene, shaders, self.body.skin.skinned, self.cloth)
        self.drape.run()
        self.controls = Hand(self, self.cloth, clock)

    @property
    def current(self) -> Masses:
        return self.cloth.current

    @property
    def substeps(self) -> int:
        """How many calls of step() the window makes for one of its own."""
        return self.clock.substeps(self.params)

    def step(self) -> None:
        if not self.clock.world:  # a new step, or one that was saved part of the way through
            # hold_for() plays the clip: it gives the time to skin at, the body's jump, and the colliders.
            hold = hold_for(self.fixed, self.params, self.clock.time)
            self.clock.world = hold.world
            if not self.clock.substep:
                self.hold.run(hold, self.params)
        self.cloth.run(*self.clock.next(self.params))
        self.drape.run()

    def draw(self, camera: Camera) -> None:
        self.body.params = staged(self.body.params, self.params)  # hands on `ground` and `shadow`
        self.body.draw(camera)

    def read(self) -> State:
        return self.cloth.read() | self.clock.read()

    def record_passes(self, passes: list[State] | None) -> None:
        self.cloth.passes = passes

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
        *SOLVER_SHADERS,
        "skinning_compute/*",
        "lighting/*",
        "skinning/normal.glsl",
    ),
    require_room=masses.require_room,
    takes_all_maps=True,
    keys=PIN_KEYS,
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
