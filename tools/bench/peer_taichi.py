"""The same steps in Taichi, on the CPU in float32. Where it matters, each has two forms: one with
branches over an array of structures, and a branch-free one over a structure of arrays."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

from glports.cpu_reference.boids.inputs import goal_at
from glports.cpu_reference.boids_grid.inputs import grid_of, predator_at
from glports.cpu_reference.mass_spring.inputs import pace_of
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning.inputs import joints_at

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # or importing it contacts its makers
import taichi as ti

ti.init(arch=ti.cpu, cpu_max_num_threads=numba.get_num_threads(), offline_cache=False, log_level=ti.ERROR)
vec3 = ti.math.vec3
Field = ti.template()


def field(values: np.ndarray, soa: bool = False) -> Any:
    kind = ti.f32 if values.dtype.kind == "f" else ti.i32
    layout = ti.Layout.SOA if soa else ti.Layout.AOS
    made = (
        ti.field(kind, len(values))
        if values.ndim == 1
        else ti.Vector.field(values.shape[-1], kind, values.shape[:-1], layout=layout)
    )
    made.from_numpy(values if values.dtype.kind == "f" else values.astype(np.int32))
    return made


class Peer:
    """Two copies of the fields that move. `advance(self, old, new)` launches the kernels."""

    def __init__(
        self, scene: Scene[Any], moving: dict[str, np.ndarray], soa: bool, advance: Callable[..., None]
    ) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.start = scene.state
        self.advance = advance
        self.current, self.next = (
            {name: field(values, soa) for name, values in moving.items()} for _ in "ab"
        )

    def step(self) -> None:
        self.advance(self, *self.current.values(), *self.next.values())
        ti.sync()
        self.current, self.next, self.tick = self.next, self.current, self.tick + 1

    def read(self) -> State:
        moved = {name: each.to_numpy().reshape(self.start[name].shape) for name, each in self.current.items()}
        return self.start | moved | {"tick": ticks(self.tick)}


@ti.func
def with_length(v: vec3, length: float) -> vec3:
    squared = v.dot(v)
    return v * ti.select(squared > 0, length / ti.sqrt(squared), 0.0)


def article(scene: Scene[Any], soa: bool) -> Peer:
    p = scene.params
    count = len(scene.state["position"])

    @ti.kernel
    def kernel(
        ps: Field, vs: Field, new_ps: Field, new_vs: Field, accelerations: Field, goal: vec3, dt: float
    ):
        centre = vec3(0)
        for i in range(count):
            centre += ps[i]
        for i in range(count):
            position = ps[i]
            velocity = vs[i]
            apart = vec3(0)
            along = vec3(0)
            for j in range(count):
                away = position - ps[j]
                squared = away.dot(away)
                apart += away * ti.select(squared < p.close_squared, 1.0, 0.0)
                along += (vs[j] - velocity) * (1 / (squared + 10))
            pulls = with_length(goal - position, p.seeking) + with_length(
                centre / count - position, p.cohesion
            )
            acceleration = p.separation * apart + p.alignment * along + pulls
            wanted = velocity + dt * acceleration
            if wanted.norm() > p.max_speed:
                wanted = with_length(wanted, p.max_speed)
            new_ps[i] = position + dt * velocity
            new_vs[i] = velocity + 0.4 * (wanted - velocity)
            accelerations[i] = acceleration

    def advance(peer: Peer, ps: Any, vs: Any, _: Any, *new: Any) -> None:
        kernel(ps, vs, *new, vec3(goal_at(p, peer.tick)), peer.params.dt)

    return Peer(
        scene, {name: scene.state[name] for name in ("position", "velocity", "acceleration")}, soa, advance
    )


def local(scene: Scene[Any], soa: bool, use_grid: bool) -> Peer:
    p = scene.params
    count = len(scene.state["position"])
    box = scene.fixed["box"].tolist()
    corner, per_unit, (nx, ny, nz) = (each.tolist() for each in grid_of(scene.fixed["box"], p, count))
    sorted_ps, sorted_vs = (field(scene.state["position"], soa) for _ in "pv")
    cells, ranks, order, start = (ti.field(ti.i32, size) for size in (count, count, count, nx * ny * nz + 1))
    Sums = ti.types.struct(neighbours=float, together=vec3, along=vec3, apart=vec3)

    @ti.func
    def cell_of(position: vec3) -> ti.math.ivec3:
        return int(ti.math.clamp((position - vec3(corner)) * vec3(per_unit), 0, vec3(nx, ny, nz) - 1))

    @ti.func
    def meet(given: Sums, position: vec3, ps: Field, vs: Field, first: int, end: int) -> Sums:
        sums = given
        for j in range(first, end):
            way = ps[j] - position
            squared = way.dot(way)
            if ti.static(soa):
                seen = ti.select((squared < p.view_radius**2) & (squared > 0), 1.0, 0.0)
                sums.neighbours += seen
                sums.together += seen * way
                sums.along += seen * vs[j]
                sums.apart += way * ti.select(squared < p.separation_radius**2, 1 / (squared + 0.01), 0.0)
            elif squared < p.view_radius**2:  # noqa: SIM102 - Taichi's `and` would evaluate both sides
                if squared > 0:
                    sums.neighbours += 1
                    sums.together += way
                    sums.along += vs[j]
                    if squared < p.separation_radius**2:
                        sums.apart += way / (squared + 0.01)
        return sums

    @ti.func
    def steered(sums: Sums, position: vec3, velocity: vec3, predator: vec3, dt: float) -> vec3:
        away = position - predator
        acceleration = p.walls * (ti.math.clamp(position, -vec3(box), vec3(box)) - position)
        acceleration += with_length(away, p.fear * ti.max(1 - away.norm() / p.fear_radius, 0))
        if sums.neighbours > 0:
            acceleration += p.cohesion * (sums.together / sums.neighbours) - p.separation * sums.apart
            acceleration += p.alignment * (sums.along / sums.neighbours - velocity)
        wanted = velocity + dt * acceleration
        return with_length(wanted, ti.math.clamp(wanted.norm(), p.min_speed, p.max_speed))

    @ti.kernel
    def all_pairs(ps: Field, vs: Field, new_ps: Field, new_vs: Field, seen: Field, predator: vec3, dt: float):
        for i in range(count):
            sums = meet(Sums(), ps[i], ps, vs, 0, count)
            velocity = steered(sums, ps[i], vs[i], predator, dt)
            new_ps[i] = ps[i] + dt * velocity
            new_vs[i] = velocity
            seen[i] = int(sums.neighbours)

    @ti.kernel
    def grid(ps: Field, vs: Field, new_ps: Field, new_vs: Field, seen: Field, predator: vec3, dt: float):
        for n in start:
            start[n] = 0
        for i in range(count):
            c = cell_of(ps[i])
            cells[i] = (c.z * ny + c.y) * nx + c.x
            ranks[i] = ti.atomic_add(start[cells[i] + 1], 1)
        ti.loop_config(serialize=True)
        for n in range(nx * ny * nz):
            start[n + 1] = start[n + 1] + start[n]
        for i in range(count):
            slot = start[cells[i]] + ranks[i]
            sorted_ps[slot] = ps[i]
            sorted_vs[slot] = vs[i]
            order[slot] = i
        for slot in range(count):
            position = sorted_ps[slot]
            sums = Sums()
            low = ti.max(cell_of(position) - 1, 0)
            high = ti.min(cell_of(position) + 2, ti.math.ivec3(nx, ny, nz))
            for z in range(low.z, high.z):
                for y in range(low.y, high.y):
                    row = (z * ny + y) * nx
                    sums = meet(sums, position, sorted_ps, sorted_vs, start[row + low.x], start[row + high.x])
            velocity = steered(sums, position, sorted_vs[slot], predator, dt)
            i = order[slot]
            new_ps[i] = position + dt * velocity
            new_vs[i] = velocity
            seen[i] = int(sums.neighbours)

    def advance(peer: Peer, ps: Any, vs: Any, _: Any, *new: Any) -> None:
        (grid if use_grid else all_pairs)(
            ps, vs, *new, vec3(predator_at(peer.params, peer.tick)[0]), peer.params.dt
        )

    moving = {name: scene.state[name] for name in ("position", "velocity", "neighbours")}
    return Peer(scene, moving, soa and not use_grid, advance)


def springs(scene: Scene[Any], soa: bool) -> Peer:
    """It may take for granted what the simulator has to find out: a full grid, hung from its top row."""
    p = scene.params
    columns = int(scene.fixed["columns"])
    rows = len(scene.state["mass"]) // columns
    dt = pace_of(p, float(scene.state["mass"].min())).dt
    masses = field(scene.state["mass"])

    @ti.func
    def pull(spring: vec3) -> vec3:
        span = spring.norm()
        return ti.select(span > 0, p.stiffness * (span - p.rest_length) / span, 0.0) * spring

    @ti.func
    def move(
        ps: Field, vs: Field, new_ps: Field, new_vs: Field, row: int, column: int, left: int, right: int
    ):
        position, velocity = ps[row, column], vs[row, column]
        force = pull(ps[ti.max(row - 1, 0), column] - position) + pull(
            ps[ti.min(row + 1, rows - 1), column] - position
        )
        force += pull(ps[row, left] - position) + pull(ps[row, right] - position) - p.damping * velocity
        gained = (vec3(p.gravity) + force * (1 / masses[row * columns + column])) * ti.select(
            row < rows - 1, dt, 0.0
        )
        new_ps[row, column] = position + ti.math.clamp(velocity * dt + 0.5 * gained * dt, -25, 25)
        new_vs[row, column] = velocity + gained

    @ti.kernel
    def by_mass(ps: Field, vs: Field, new_ps: Field, new_vs: Field):
        for row, column in ps:
            move(ps, vs, new_ps, new_vs, row, column, ti.max(column - 1, 0), ti.min(column + 1, columns - 1))

    @ti.kernel
    def by_row(ps: Field, vs: Field, new_ps: Field, new_vs: Field):
        for row in range(rows):
            move(ps, vs, new_ps, new_vs, row, 0, 0, 1)
            for column in range(1, columns - 1):  # serial and branch-free, so that it can be vectorised
                move(ps, vs, new_ps, new_vs, row, column, column - 1, column + 1)
            move(ps, vs, new_ps, new_vs, row, columns - 1, columns - 2, columns - 1)

    moving = {name: scene.state[name].reshape(rows, columns, 3) for name in ("position", "velocity")}
    return Peer(scene, moving, soa, lambda peer, *fields: (by_row if soa else by_mass)(*fields))


def skinning(scene: Scene[Any]) -> Peer:
    """It may take for granted that every vertex has four influences."""
    rig = scene.fixed
    positions = field(rig["rest_position"])
    normals = field(rig["rest_normal"])
    which, weights = (field(rig[name].reshape(-1, 4)) for name in ("influence_joint", "influence_weight"))
    joints = ti.Matrix.field(3, 4, ti.f32, len(rig["joint_node"]))

    @ti.kernel
    def kernel(new_ps: Field, new_ns: Field):
        for i in positions:
            j, w, n = which[i], weights[i], normals[i]
            m = w[0] * joints[j[0]] + w[1] * joints[j[1]] + w[2] * joints[j[2]] + w[3] * joints[j[3]]
            x, y, z = m[:, 0], m[:, 1], m[:, 2]
            new_ps[i] = m @ ti.math.vec4(positions[i], 1)
            turned = y.cross(z) * n.x + z.cross(x) * n.y + x.cross(y) * n.z
            new_ns[i] = with_length(turned, ti.select(x.dot(y.cross(z)) < 0, -1.0, 1.0))

    def advance(peer: Peer, *fields: Any) -> None:
        joints.from_numpy(joints_at(rig, peer.params, peer.tick)[:, :3].copy())
        kernel(*fields[2:])

    return Peer(scene, {name: scene.state[name] for name in ("position", "normal")}, False, advance)


def both(make: Callable[..., Peer], **options: bool) -> dict[str, Callable[[Scene[Any]], Peer]]:
    return {
        "Taichi, AoS": partial(make, soa=False, **options),
        "Taichi, SoA": partial(make, soa=True, **options),
    }


FORMS = {
    "article": both(article),
    "all_pairs": both(local, use_grid=False),
    "grid": both(local, use_grid=True),
    "springs": both(springs),
    "skinning": {"Taichi": skinning},
}
