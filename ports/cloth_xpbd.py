"""Cloth of any triangle mesh that does not stretch, slides on colliders, and stays out of itself.

This goes on from ports/cloth.py, whose springs pull on masses. Extended position-based dynamics (XPBD) moves
the masses straight to where their constraints want them, and takes the velocity from that. It cannot explode,
however stiff the cloth. The method is that of Miles Macklin and others, "Small Steps in Physics Simulation"
(2019): many substeps, with one pass over the constraints in each. docs/springs.md compares the two cloths.

The scene gives a mesh, its pins and the colliders. From the mesh come the *constraints*, each of which keeps
two masses at their distance. They are sorted into *colours*, so that no two of one colour share a mass.
step() is one substep:

    pass                  reads                               writes
    predict               positions, velocities, targets      moving: each mass, and the move that it wants
    count, scan, scatter  moving                              sorted: a copy, in the order of a grid's cells
    separate              sorted, starts, order, spheres      moving: out of the other masses
    project, each colour  moving, constraints                 moving, in place
    settle                moving, the colliders               positions, velocities
    draw                  positions, as a texture             the picture

`Solver` and `SelfCollision` are the technique, which ports/cape.py and `glports.Cloth` run too. `Drapery` is
the staging. The sort is that of ports/boids_grid.py.

Shaders: shaders/cloth_xpbd/ and shaders/colliders/. Twin: cpu_reference/cloth_xpbd/twin.py.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cloth_xpbd.inputs import Clock, Substep, furthest_for, hash_steps
from glports.cpu_reference.cloth_xpbd.params import Params
from glports.cpu_reference.cloth_xpbd.surface import cloth_surface
from glports.cpu_reference.cloth_xpbd.topology import Topology
from glports.cpu_reference.colliders.inputs import World
from glports.cpu_reference.colliders.meshes import collider_models, collider_surfaces
from glports.cpu_reference.records import groups_for
from glports.cpu_reference.scene import Scene, State
from glports.ports.boids_grid import PLACE, UINT, PrefixSum
from glports.ports.shared import masses
from glports.ports.shared.colliders import ColliderBuffers
from glports.ports.shared.controls import PIN_KEYS, HasMasses, PinControls
from glports.ports.shared.masses import VEC4, Masses
from glports.ports.shared.surfaces import SURFACE_SHADERS, Surfaces
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

SOLVER_SHADERS = (
    "cloth_xpbd/*",
    "colliders/*",
    "boids_grid/boid.glsl",
    "boids_grid/sca*",
    "boids_grid/spread.comp",
)
STORAGE = GL.GL_SHADER_STORAGE_BUFFER
# std430 starts every vec3 on a multiple of 16 bytes. The inverse mass fills one of the gaps.
MOVING = np.dtype([("position", "f4", 3), ("inverse_mass", "f4"), ("move", "f4", 3), ("pad", "f4")])


def storage_buffer(contents: np.ndarray | int) -> int:
    """With these contents, or with room for so many bytes."""
    GL.glBindBuffer(STORAGE, buffer := GL.glGenBuffers(1))
    size, data = (contents, None) if isinstance(contents, int) else (contents.nbytes, contents)
    GL.glBufferData(STORAGE, size, data, GL.GL_DYNAMIC_COPY)
    return int(buffer)


class Pass:
    """One compute shader, with the floats of a `Substep` that it takes as uniforms."""

    def __init__(self, shaders: ShaderSet, slot: str, count: int, *others: str) -> None:
        self.program = shaders.program(slot)
        self.group_size = group_size_of(self.program)
        self.groups = groups_for(count, self.group_size)
        self.at = locations(self.program, "count", *others)
        GL.glProgramUniform1ui(self.program, self.at["count"], count)
        floats = (name for name, kind in Substep.__annotations__.items() if kind is float)
        self.floats = {name: at for name, at in locations(self.program, *floats).items() if at >= 0}

    def use(self, u: Substep, buffers: dict[int, int]) -> None:
        """`buffers` are by binding point. Other passes use those too, so each binds all that it needs."""
        GL.glUseProgram(self.program)
        for name, location in self.floats.items():
            GL.glUniform1f(location, getattr(u, name))
        for binding, buffer in buffers.items():
            GL.glBindBufferBase(STORAGE, binding, buffer)


class SelfCollision:
    """Sort the masses by cell, as the boids are sorted, and part those that touch."""

    def __init__(self, shaders: ShaderSet, count: int, spheres: int) -> None:
        self.count = count
        self.spheres = spheres
        self.table_size, *steps = hash_steps(count)
        self.counter = Pass(shaders, "cloth_xpbd/count.comp", count, "table_size", "steps")
        self.scatter = Pass(shaders, "boids_grid/scatter.comp", count)
        self.separate = Pass(shaders, "cloth_xpbd/separate.comp", count, "table_size", "steps")
        for each in (self.counter, self.separate):
            GL.glProgramUniform1i(each.program, each.at["table_size"], self.table_size)
            GL.glProgramUniform2i(each.program, each.at["steps"], *steps)
        self.prefix_sum = PrefixSum(shaders, self.table_size + 1)  # one more, where the last cell ends
        self.starts = storage_buffer((self.table_size + 1) * UINT.itemsize)
        self.sorted, self.places, self.order = (
            storage_buffer(count * each.itemsize) for each in (MOVING, PLACE, UINT)
        )

    def run(self, u: Substep) -> None:
        """The masses are at binding 0. This is done in every substep, so no contact can be missed."""
        self.counter.use(u, {1: self.sorted, 2: self.spheres, 4: self.places, 6: self.order, 3: self.starts})
        # This zeroes the buffer that was bound last, which the masses are about to be counted into.
        GL.glClearBufferData(STORAGE, GL.GL_R32UI, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, None)
        GL.glDispatchCompute(self.counter.groups, 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)  # each of these passes reads what the last wrote
        self.prefix_sum.run(self.starts, self.table_size + 1)
        for each in (self.scatter, self.separate):
            each.use(u, {})
            GL.glDispatchCompute(each.groups, 1, 1)
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)

    def close(self) -> None:
        self.prefix_sum.close()
        GL.glDeleteBuffers(4, [self.sorted, self.starts, self.places, self.order])
        for each in (self.counter, self.scatter, self.separate):
            GL.glDeleteProgram(each.program)


class Solver:
    """A cloth's buffers, and the passes of one substep."""

    gpu_fields = ("position", "velocity", "target", "leeway", "mass", "pinned")

    def __init__(self, state: State, topology: Topology, shaders: ShaderSet) -> None:
        self.count = count = len(state["mass"])
        self.colours = topology.colours
        self.predict = Pass(shaders, "cloth_xpbd/predict.comp", count, "gravity", "wind")
        self.project = Pass(shaders, "cloth_xpbd/project.comp", count, "first", "end")
        self.settle = Pass(shaders, "cloth_xpbd/settle.comp", count, "collider_count")
        # upload() makes two buffers of vec4, positions and velocities, and a buffer texture that views each.
        self.current = masses.upload(state, "velocity")
        self.buffers = self.moving, self.targets, self.around, self.spheres, self.constraints = [
            storage_buffer(count * MOVING.itemsize),
            storage_buffer(np.column_stack([state["target"], state["leeway"]])),
            *map(storage_buffer, (topology.around, topology.spheres, topology.constraints)),
        ]
        self.self_collision = SelfCollision(shaders, count, self.spheres)
        self.colliders = ColliderBuffers()
        self.passes: list[State] | None = None  # a list, while the check wants to see each pass's result

    def run(self, u: Substep, world: World) -> None:
        positions, velocities = self.current.buffers
        self.predict.use(u, {0: self.moving, 1: positions, 2: velocities, 3: self.targets, 4: self.around})
        GL.glUniform3f(self.predict.at["gravity"], *u.gravity)
        GL.glUniform3f(self.predict.at["wind"], *u.wind)
        GL.glDispatchCompute(self.predict.groups, 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        self.record()

        if u.self_collision:
            self.self_collision.run(u)
            self.record()

        self.project.use(u, {2: self.constraints})
        for first, end in self.colours:
            GL.glUniform1ui(self.project.at["first"], first)
            GL.glUniform1ui(self.project.at["end"], end)
            GL.glDispatchCompute(groups_for(end - first, self.project.group_size), 1, 1)
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)  # the next colour starts from these moves
            self.record()

        self.settle.use(u, {1: positions, 2: velocities, 3: self.spheres, 4: self.targets})
        self.colliders.bind(world, self.settle.at["collider_count"])
        GL.glDispatchCompute(self.settle.groups, 1, 1)
        # The coming readers: the next substep, the draw (by texture), and a clear, an edit or a readback.
        others = GL.GL_TEXTURE_FETCH_BARRIER_BIT | GL.GL_BUFFER_UPDATE_BARRIER_BIT
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | others)

    def record(self) -> None:
        if self.passes is not None:
            GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)  # this time the reader is glGetBufferSubData
            self.passes.append({"move": read_buffer(self.moving, MOVING, self.count)["move"].copy()})

    def aim(self, pins: np.ndarray, targets: np.ndarray) -> None:
        """Say where some pins are to be at the end of the step. They go there evenly, over its substeps."""
        GL.glBindBuffer(STORAGE, self.targets)
        for pin, target in zip(pins.tolist(), targets.astype(np.float32), strict=True):
            GL.glBufferSubData(STORAGE, pin * VEC4.itemsize, target.nbytes, target)

    def pin_only(self, pins: np.ndarray) -> None:
        """Hold these masses where they are, and let the others go."""
        state = self.read() | {"pinned": np.isin(np.arange(self.count), pins)}
        positions, _ = masses.records_of(state, "velocity")
        GL.glBindBuffer(STORAGE, self.current.buffers[0])
        GL.glBufferSubData(STORAGE, 0, positions.nbytes, positions)
        self.aim(pins, state["position"][pins])

    def read(self) -> State:
        targets = read_buffer(self.targets, VEC4, self.count)
        return masses.download(self.current, self.count) | {
            "target": targets[:, :3].copy(),
            "leeway": targets[:, 3].copy(),
        }

    def close(self) -> None:
        self.colliders.close()
        self.self_collision.close()
        masses.delete(self.current)
        GL.glDeleteBuffers(len(self.buffers), self.buffers)
        for each in (self.predict, self.project, self.settle):
            GL.glDeleteProgram(each.program)


class Hand(PinControls):
    """The mouse sets a pin's target, and not its position. A leap would drag the cloth through itself."""

    def __init__(self, port: HasMasses, solver: Solver, clock: Clock) -> None:
        super().__init__(port)
        self.solver = solver
        self.clock = clock

    def pin(self, mass: int, pinned: bool = True) -> None:
        super().pin(mass, pinned)
        self.move(mass, self.fetch(mass)[:3])

    def move(self, mass: int, place: ArrayLike) -> None:
        """No faster than half the cloth's top speed, so that the rest of it keeps up."""
        position = self.fetch(mass)[:3]
        way = np.subtract(place, position)
        furthest = (
            self.clock.substeps(self.port.params) * furthest_for(self.port.params, self.clock.topology) / 2
        )
        self.solver.aim(np.array([mass]), np.array([position + way / max(np.linalg.norm(way) / furthest, 1)]))

    def status(self) -> str:
        substeps = self.clock.substeps(self.port.params)
        return f"{self.solver.count:,} masses | {substeps} substeps{self.picked_status()}"


class Drapery:
    """The staging: the cloth, the scene's colliders, and the mouse."""

    gpu_fields = Solver.gpu_fields

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        # On the host, the clock picks the number of substeps, and gives each its uniforms and colliders.
        self.clock = Clock(scene)
        self.solver = Solver(scene.state, self.clock.topology, shaders)
        self.count = self.solver.count
        self.surfaces = Surfaces(
            shaders, {"cloth": cloth_surface(scene.fixed), **collider_surfaces(scene.fixed)}
        )
        self.fixed = scene.fixed
        self.controls = Hand(self, self.solver, self.clock)

    @property
    def current(self) -> Masses:
        return self.solver.current

    @property
    def substeps(self) -> int:
        """How many calls of step() the window makes for one of its own. A finer cloth needs more."""
        return self.clock.substeps(self.params)

    def step(self) -> None:
        self.solver.run(*self.clock.next(self.params))

    def draw(self, camera: Camera) -> None:
        p, models = self.params, collider_models(self.fixed, self.clock.time)
        self.surfaces.draw(
            camera, ["cloth", *models], self.current.textures[0], p.wireframe, p.shadow, models
        )

    def read(self) -> State:
        return self.solver.read() | self.clock.read()

    def record_passes(self, passes: list[State] | None) -> None:
        self.solver.passes = passes

    def close(self) -> None:
        self.surfaces.close()
        self.solver.close()


def without_self_collision(scene: Scene[Params], shaders: ShaderSet) -> Drapery:
    return Drapery(replace(scene, params=scene.params._replace(self_collision=False)), shaders)


PORT: PortSpec[Params] = PortSpec(
    reference="cloth_xpbd",
    gl_version=(4, 3),
    variants={
        "no_self_collision": Variant(
            without_self_collision, overrides={"self_collision": False}, scales=False
        ),
        "self_collision": Variant(Drapery),
    },
    default_variant="self_collision",
    shaders=(*SOLVER_SHADERS, *SURFACE_SHADERS),
    require_room=masses.require_room,
    software_count=900,
    takes_colliders=True,
    keys=PIN_KEYS | {"w": "wireframe", "o": "self-collision"},
    toggles={"o": "self_collision"},
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
