"""The same steps in NVIDIA Warp, on the CPU in float32. There it uses one thread, whatever is asked."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import warp as wp

from glports.cpu_reference.boids.inputs import goal_at
from glports.cpu_reference.boids_grid.inputs import grid_of, predator_at
from glports.cpu_reference.mass_spring.inputs import pace_of
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning.inputs import joints_at

wp.config.log_level = wp.LOG_WARNING
wp.set_module_options({"enable_backward": False, "fast_math": True, "optimization_level": 3})
wp.set_device("cpu")
Vectors = wp.array(dtype=wp.vec3)
Floats = wp.array(dtype=float)
Counts = wp.array(dtype=wp.uint32)
Affine = wp.types.matrix((3, 4), wp.float32)


class Peer:
    """Two copies of the fields that move. `advance(self, old, new)` launches the kernels."""

    def __init__(self, scene: Scene[Any], moving: tuple[str, ...], advance: Callable[..., None]) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.start = scene.state
        self.advance = advance
        kinds = {name: wp.vec3 if scene.state[name].ndim > 1 else wp.uint32 for name in moving}
        self.current, self.next = (
            {name: wp.array(scene.state[name], kind) for name, kind in kinds.items()} for _ in "ab"
        )

    def step(self) -> None:
        self.advance(self, *self.current.values(), *self.next.values())
        self.current, self.next, self.tick = self.next, self.current, self.tick + 1

    def read(self) -> State:
        return (
            self.start
            | {name: each.numpy() for name, each in self.current.items()}
            | {"tick": ticks(self.tick)}
        )


@wp.func
def with_length(v: wp.vec3, length: float) -> wp.vec3:
    return wp.normalize(v) * length  # Warp's normalize() leaves zero as it is


def article(scene: Scene[Any]) -> Peer:
    count = len(scene.state["position"])
    _, separation, alignment, seeking, cohesion, close, fastest, *_ = scene.params

    @wp.kernel
    def kernel(
        ps: Vectors,
        vs: Vectors,
        new_ps: Vectors,
        new_vs: Vectors,
        accelerations: Vectors,
        goal: wp.vec3,
        centre: wp.vec3,
        dt: float,
    ):
        i = wp.tid()
        position = ps[i]
        velocity = vs[i]
        apart = wp.vec3()
        along = wp.vec3()
        for j in range(count):
            away = position - ps[j]
            squared = wp.dot(away, away)
            apart += away * wp.where(squared < close, 1.0, 0.0)
            along += (vs[j] - velocity) * (1.0 / (squared + 10.0))
        pulls = with_length(goal - position, seeking) + with_length(centre - position, cohesion)
        acceleration = separation * apart + alignment * along + pulls
        wanted = velocity + dt * acceleration
        if wp.length(wanted) > fastest:
            wanted = with_length(wanted, fastest)
        new_ps[i] = position + dt * velocity
        new_vs[i] = velocity + 0.4 * (wanted - velocity)
        accelerations[i] = acceleration

    def advance(peer: Peer, ps: Any, vs: Any, _: Any, *new: Any) -> None:
        pulls = wp.vec3(goal_at(peer.params, peer.tick)), wp.vec3(ps.numpy().mean(axis=0))
        wp.launch(kernel, count, [ps, vs, *new, *pulls, peer.params.dt])

    return Peer(scene, ("position", "velocity", "acceleration"), advance)


@wp.struct
class Sums:
    neighbours: float
    together: wp.vec3
    along: wp.vec3
    apart: wp.vec3


def local(scene: Scene[Any], use_grid: bool) -> Peer:
    count = len(scene.state["position"])
    box = wp.vec3(scene.fixed["box"])
    _, view, close, cohesion, alignment, separation, slowest, fastest, walls, fear, reach, *_ = scene.params
    hashed = wp.HashGrid(*grid_of(scene.fixed["box"], scene.params, count).cells.tolist())

    @wp.func
    def meet(sums: Sums, way: wp.vec3, vs: Vectors, j: int) -> Sums:
        squared = wp.dot(way, way)
        if squared < view * view and squared > 0.0:
            sums.neighbours += 1.0
            sums.together += way
            sums.along += vs[j]
            if squared < close * close:
                sums.apart += way / (squared + 0.01)
        return sums

    @wp.kernel
    def kernel(
        grid: wp.uint64,
        ps: Vectors,
        vs: Vectors,
        new_ps: Vectors,
        new_vs: Vectors,
        seen: Counts,
        predator: wp.vec3,
        dt: float,
    ):
        i = wp.tid()
        sums = Sums()
        if wp.static(use_grid):
            i = wp.hash_grid_point_id(grid, i)
        position, velocity = ps[i], vs[i]
        if wp.static(use_grid):
            for near in wp.hash_grid_query(grid, position, view):
                sums = meet(sums, ps[near] - position, vs, near)
        else:
            for j in range(count):
                sums = meet(sums, ps[j] - position, vs, j)
        away = position - predator
        acceleration = walls * (wp.min(wp.max(position, -box), box) - position)
        acceleration += with_length(away, fear * wp.max(1.0 - wp.length(away) / reach, 0.0))
        if sums.neighbours > 0.0:
            acceleration += cohesion * (sums.together / sums.neighbours) - separation * sums.apart
            acceleration += alignment * (sums.along / sums.neighbours - velocity)
        wanted = velocity + dt * acceleration
        limited = with_length(wanted, wp.clamp(wp.length(wanted), slowest, fastest))
        new_ps[i] = position + dt * limited
        new_vs[i] = limited
        seen[i] = wp.uint32(sums.neighbours)

    def advance(peer: Peer, ps: Any, vs: Any, _: Any, *new: Any) -> None:
        if use_grid:
            hashed.build(ps, view)
        wp.launch(
            kernel,
            count,
            [hashed.id, ps, vs, *new, wp.vec3(predator_at(peer.params, peer.tick)[0]), peer.params.dt],
        )

    return Peer(scene, ("position", "velocity", "neighbours"), advance)


def springs(scene: Scene[Any]) -> Peer:
    """It may take for granted what the simulator has to find out: a full grid, hung from its top row."""
    p = scene.params
    columns = int(scene.fixed["columns"])
    masses = wp.array(scene.state["mass"], float)
    rows = len(masses) // columns
    dt = pace_of(p, float(scene.state["mass"].min())).dt
    stiffness = p.stiffness
    rest = p.rest_length
    damping = p.damping
    gravity = wp.vec3(p.gravity)

    @wp.func
    def pull(spring: wp.vec3) -> wp.vec3:
        span = wp.length(spring)
        return wp.where(span > 0.0, stiffness * (span - rest) / span, 0.0) * spring

    @wp.kernel
    def kernel(masses: Floats, ps: Vectors, vs: Vectors, new_ps: Vectors, new_vs: Vectors):
        row, column = wp.tid()
        i = row * columns + column
        position = ps[i]
        velocity = vs[i]
        gained = wp.vec3()
        if row < rows - 1:
            force = pull(ps[i + columns] - position) - damping * velocity
            if row > 0:
                force += pull(ps[i - columns] - position)
            if column > 0:
                force += pull(ps[i - 1] - position)
            if column < columns - 1:
                force += pull(ps[i + 1] - position)
            gained = (gravity + force / masses[i]) * dt
        new_ps[i] = position + wp.min(
            wp.max(velocity * dt + 0.5 * gained * dt, wp.vec3(-25.0)), wp.vec3(25.0)
        )
        new_vs[i] = velocity + gained

    return Peer(
        scene,
        ("position", "velocity"),
        lambda peer, *arrays: wp.launch(kernel, (rows, columns), [masses, *arrays]),
    )


@wp.kernel
def skin(
    ps: Vectors,
    ns: Vectors,
    which: wp.array(dtype=wp.vec4i),
    weights: wp.array(dtype=wp.vec4),
    joints: wp.array(dtype=Affine),
    new_ps: Vectors,
    new_ns: Vectors,
):
    i = wp.tid()
    j, w, p, n = which[i], weights[i], ps[i], ns[i]
    m = w[0] * joints[j[0]] + w[1] * joints[j[1]] + w[2] * joints[j[2]] + w[3] * joints[j[3]]
    columns = wp.transpose(m)
    x, y, z = columns[0], columns[1], columns[2]
    new_ps[i] = m * wp.vec4(p[0], p[1], p[2], 1.0)
    turned = wp.cross(y, z) * n[0] + wp.cross(z, x) * n[1] + wp.cross(x, y) * n[2]
    new_ns[i] = with_length(turned, wp.where(wp.dot(x, wp.cross(y, z)) < 0.0, -1.0, 1.0))


def skinning(scene: Scene[Any]) -> Peer:
    """It may take for granted that every vertex has four influences."""
    rig = scene.fixed
    mesh = [wp.array(rig[name], wp.vec3) for name in ("rest_position", "rest_normal")]
    mesh += [
        wp.array(rig["influence_joint"].astype(np.int32).reshape(-1, 4), wp.vec4i),
        wp.array(rig["influence_weight"].reshape(-1, 4), wp.vec4),
    ]

    def advance(peer: Peer, *arrays: Any) -> None:
        joints = wp.array(joints_at(rig, peer.params, peer.tick)[:, :3].copy(), Affine)
        wp.launch(skin, len(mesh[0]), [*mesh, joints, *arrays[2:]])

    return Peer(scene, ("position", "normal"), advance)


FORMS = {
    "article": {"Warp": article},
    "all_pairs": {"Warp": partial(local, use_grid=False)},
    "grid": {"Warp": partial(local, use_grid=True)},
    "springs": {"Warp": springs},
    "skinning": {"Warp": skinning},
}
