"""The cloth's substep in Taichi and in Warp, for a heap on a level floor.

Both get all that makes the simulator fast, but for its explicit vectors: the same colours, and the same list
of the pairs that may touch, which is made again only when it is out of date. Neither pays for any collider
but the floor, or sums its pushes in whole numbers. Taichi has two forms. On one thread it meets each pair
once, and on several each mass gathers from its own neighbours, which needs no atomics.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glports.cpu_reference.cloth_xpbd.inputs import Clock, Substep
from glports.cpu_reference.cloth_xpbd.pairs import PairList
from glports.cpu_reference.scene import Scene, State
from glports.tools.bench.peer_taichi import field, ti, vec3
from glports.tools.bench.peer_warp import Floats, Vectors, wp

MOST_PAIRS = 40  # for each mass


class Peer:
    """The host's side. A subclass has the kernels, each of which does one or more of a substep's passes."""

    def __init__(self, scene: Scene[Any]) -> None:
        self.params = scene.params
        self.start = scene.state
        self.clock = Clock(scene)
        self.topology = self.clock.topology
        self.count = len(scene.state["mass"])
        self.pair_list = PairList(self.topology)
        self.passes: list[State] | None = None
        self.limit = np.float32(0)  # that a mass may stray before the list is out of date

    def list_pairs(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self.pair_list.find(np.pad(predicted, ((0, 0), (0, 1))))
        self.limit = self.pair_list.limit
        first, second, least = (each[: self.pair_list.count] for each in self.pair_list.pairs)
        return first.astype(np.int32), second.astype(np.int32), least

    def record_passes(self, passes: list[State] | None) -> None:
        self.passes = passes

    def record(self, moves: Callable[[], np.ndarray]) -> None:
        if self.passes is not None:
            self.passes.append({"move": moves().copy()})

    def state(self, position: np.ndarray, velocity: np.ndarray) -> State:
        return self.start | {"position": position.copy(), "velocity": velocity.copy()} | self.clock.read()


@ti.func
def no_longer_than(v: vec3, most: ti.f32):
    squared = v.norm_sqr()
    if squared > most * most:
        v *= most / ti.sqrt(squared)
    return v


@ti.data_oriented
class InTaichi(Peer):
    def __init__(self, scene: Scene[Any], gathers: bool) -> None:
        super().__init__(scene)
        self.gathers = gathers
        state, topology = scene.state, self.topology
        self.position, self.velocity = field(state["position"]), field(state["velocity"])
        self.move, self.predicted, self.listed, self.push = (field(0 * state["position"]) for _ in range(4))
        self.inverse_mass, self.greatest = field(1 / state["mass"]), field(0 * state["mass"])
        self.radius, self.around = field(topology.spheres[:, 3].copy()), field(topology.around)
        self.ends, self.span = (field(topology.constraints[name].copy()) for name in ("ends", "span"))
        self.colours = [
            (first, end, bool(topology.constraints["bends"][first])) for first, end in topology.colours
        ]
        room = MOST_PAIRS * self.count
        self.first, self.second, self.least = (
            ti.field(ti.i32, room),
            ti.field(ti.i32, room),
            ti.field(ti.f32, room),
        )
        self.starts, self.is_stale = ti.field(ti.i32, self.count + 1), ti.field(ti.i32, ())
        # The constants do not change, so they are compiled in.
        self.u = u = Clock(scene).next(self.params)[0]
        self.gravity, self.wind = vec3(*u.gravity), vec3(*u.wind.tolist())

    @ti.func
    def parting(self, i: ti.i32, j: ti.i32, least: ti.f32):
        slip = self.move[i] - self.move[j]
        way = self.position[i] - self.position[j]
        way += slip
        distance = way.norm()
        normal, depth = way / distance, ti.max(least - distance, 0.0)
        push = depth * normal - no_longer_than(slip - slip.dot(normal) * normal, self.u.friction * depth)
        return push / (self.inverse_mass[i] + self.inverse_mass[j])

    @ti.func
    def may_touch(self, i: ti.i32, j: ti.i32, least: ti.f32):
        return (self.predicted[i] - self.predicted[j]).norm_sqr() < 1.001 * least * least

    @ti.kernel
    def run(self, first: ti.template(), end: ti.template(), limit: ti.f32) -> ti.i32:
        """The passes from `first` to `end`. Pass 0 goes alone, since the host may then list the pairs."""
        if ti.static(first <= 1 < end):
            if ti.static(self.gathers):
                for i in self.push:
                    total, greatest = vec3(0.0), 0.0
                    for n in range(self.starts[i], self.starts[i + 1]):
                        if self.may_touch(i, self.second[n], self.least[n]):
                            push = self.inverse_mass[i] * self.parting(i, self.second[n], self.least[n])
                            total, greatest = total + push, ti.max(greatest, push.norm())
                    self.push[i], self.greatest[i] = total, greatest
            else:
                ti.loop_config(serialize=True)
                for n in range(self.starts[self.count]):
                    a, b = self.first[n], self.second[n]
                    if self.may_touch(a, b, self.least[n]):
                        push = self.parting(a, b, self.least[n])
                        self.push[a] = self.push[a] + self.inverse_mass[a] * push
                        self.push[b] = self.push[b] - self.inverse_mass[b] * push
                        self.greatest[a] = ti.max(self.greatest[a], self.inverse_mass[a] * push.norm())
                        self.greatest[b] = ti.max(self.greatest[b], self.inverse_mass[b] * push.norm())
            ti.loop_config(serialize=not self.gathers)
            for i in range(self.count):
                self.move[i] = self.move[i] + 0.5 * no_longer_than(self.push[i], self.greatest[i])
                self.push[i], self.greatest[i] = vec3(0.0), 0.0
        for colour in ti.static(range(max(first - 2, 0), min(end - 2, len(self.colours)))):
            softness = self.u.bend_softness if ti.static(self.colours[colour][2]) else self.u.stretch_softness
            ti.loop_config(serialize=not self.gathers)
            for n in range(self.colours[colour][0], self.colours[colour][1]):
                a, b = self.ends[n][0], self.ends[n][1]
                way = self.position[b] - self.position[a]
                way += self.move[b] - self.move[a]
                distance, weight_a, weight_b = way.norm(), self.inverse_mass[a], self.inverse_mass[b]
                pull = way * ((distance - self.span[n]) / (distance * (weight_a + weight_b + softness)))
                self.move[a], self.move[b] = self.move[a] + weight_a * pull, self.move[b] - weight_b * pull
        if ti.static(end > len(self.colours) + 2):
            ti.loop_config(serialize=not self.gathers)
            for i in range(self.count):
                move = no_longer_than(self.move[i], self.u.furthest)
                end_of_move = self.position[i] + move
                depth = self.u.clearance * self.radius[i] + 2e-4 + 1e-5 * end_of_move.norm() - end_of_move.y
                if depth > 0:
                    move += vec3(0.0, depth, 0.0) - no_longer_than(
                        vec3(move.x, 0.0, move.z), self.u.friction * depth
                    )
                self.position[i] = self.position[i] + move
                self.velocity[i] = no_longer_than(move, self.u.furthest) / self.u.dt
        if ti.static(first == 0):
            self.is_stale[None] = 0
            ti.loop_config(serialize=not self.gathers)
            for i in range(self.count):
                around = self.around[i]
                across = self.position[around[1]] - self.position[around[0]]
                normal = across.cross(self.position[around[3]] - self.position[around[2]]).normalized()
                nearby = self.velocity[around[0]] + self.velocity[around[1]]
                nearby += self.velocity[around[2]] + self.velocity[around[3]]
                velocity = self.velocity[i]
                velocity += self.u.blending * (0.25 * nearby - velocity) + self.u.dt * self.gravity
                through = (self.wind - velocity).dot(normal)
                velocity += through * ti.min(self.u.dt * self.u.sail * ti.abs(through), 1.0) * normal
                velocity += self.u.drag * (self.wind - velocity)
                self.move[i] = no_longer_than(self.u.dt * velocity, self.u.furthest)
                self.predicted[i] = self.position[i] + self.move[i]
                if (self.predicted[i] - self.listed[i]).norm_sqr() >= limit * limit:
                    self.is_stale[None] = 1
        return self.is_stale[None]

    def list_again(self) -> None:
        self.listed.copy_from(self.predicted)
        first, second, least = self.list_pairs(self.predicted.to_numpy())
        if self.gathers:
            first, second, least = np.hstack([first, second]), np.hstack([second, first]), np.tile(least, 2)
        order = first.argsort(kind="stable")
        for own, values in ((self.first, first), (self.second, second), (self.least, least)):
            own.from_numpy(np.pad(values[order], (0, own.shape[0] - len(values))))
        self.starts.from_numpy(first[order].searchsorted(np.arange(self.count + 1)).astype(np.int32))

    def step(self) -> None:
        self.clock.next(self.params)
        passes = len(self.colours) + 3
        if self.run(0, 1, self.limit):
            self.list_again()
        for first in [1] if self.passes is None else range(1, passes):
            self.record(self.move.to_numpy)
            self.run(first, passes if self.passes is None else first + 1, 0.0)

    def read(self) -> State:
        return self.state(self.position.to_numpy(), self.velocity.to_numpy())


Numbers = wp.array(dtype=int)


@wp.struct
class Cloth:
    position: Vectors
    velocity: Vectors
    move: Vectors
    predicted: Vectors
    listed: Vectors
    push: Vectors
    inverse_mass: Floats
    greatest: Floats
    radius: Floats
    around: wp.array(dtype=wp.vec4i)
    ends: wp.array(dtype=wp.vec2i)
    span: Floats
    is_stale: Numbers


@wp.func
def shortened(v: wp.vec3, most: float):
    if wp.length_sq(v) > most * most:
        return v * (most / wp.length(v))
    return v


@wp.kernel
def predict(
    c: Cloth,
    gravity: wp.vec3,
    wind: wp.vec3,
    dt: float,
    sail: float,
    drag: float,
    blending: float,
    furthest: float,
    limit: float,
):
    i = wp.tid()
    around = c.around[i]
    across = c.position[around[1]] - c.position[around[0]]
    normal = wp.normalize(wp.cross(across, c.position[around[3]] - c.position[around[2]]))
    nearby = c.velocity[around[0]] + c.velocity[around[1]] + c.velocity[around[2]] + c.velocity[around[3]]
    velocity = c.velocity[i] + (blending * (0.25 * nearby - c.velocity[i]) + dt * gravity)
    through = wp.dot(wind - velocity, normal)
    velocity += through * wp.min(dt * sail * wp.abs(through), 1.0) * normal
    velocity += drag * (wind - velocity)
    c.move[i] = shortened(dt * velocity, furthest)
    c.predicted[i] = c.position[i] + c.move[i]
    if wp.length_sq(c.predicted[i] - c.listed[i]) >= limit * limit:
        c.is_stale[0] = 1


@wp.kernel
def separate(c: Cloth, first: Numbers, second: Numbers, least: Floats, friction: float):
    """Warp has one thread on the CPU, so one invocation may as well do it all."""
    for n in range(first.shape[0]):
        a, b = first[n], second[n]
        if wp.length_sq(c.predicted[a] - c.predicted[b]) < 1.001 * least[n] * least[n]:
            slip = c.move[a] - c.move[b]
            way = (c.position[a] - c.position[b]) + slip
            normal, depth = wp.normalize(way), wp.max(least[n] - wp.length(way), 0.0)
            push = depth * normal - shortened(slip - wp.dot(slip, normal) * normal, friction * depth)
            push /= c.inverse_mass[a] + c.inverse_mass[b]
            c.push[a] = c.push[a] + c.inverse_mass[a] * push
            c.push[b] = c.push[b] - c.inverse_mass[b] * push
            c.greatest[a] = wp.max(c.greatest[a], c.inverse_mass[a] * wp.length(push))
            c.greatest[b] = wp.max(c.greatest[b], c.inverse_mass[b] * wp.length(push))
    for i in range(c.move.shape[0]):
        c.move[i] = c.move[i] + 0.5 * shortened(c.push[i], c.greatest[i])
        c.push[i] = wp.vec3()
        c.greatest[i] = 0.0


@wp.kernel
def project(c: Cloth, first: int, end: int, softness: float):
    for n in range(first, end):
        a, b = c.ends[n][0], c.ends[n][1]
        way = (c.position[b] - c.position[a]) + (c.move[b] - c.move[a])
        distance, weight_a, weight_b = wp.length(way), c.inverse_mass[a], c.inverse_mass[b]
        pull = way * ((distance - c.span[n]) / (distance * (weight_a + weight_b + softness)))
        c.move[a] = c.move[a] + weight_a * pull
        c.move[b] = c.move[b] - weight_b * pull


@wp.kernel
def settle(c: Cloth, dt: float, furthest: float, friction: float, clearance: float):
    i = wp.tid()
    move = shortened(c.move[i], furthest)
    end = c.position[i] + move
    depth = clearance * c.radius[i] + 2e-4 + 1e-5 * wp.length(end) - end[1]
    if depth > 0.0:
        move += wp.vec3(0.0, depth, 0.0) - shortened(wp.vec3(move[0], 0.0, move[2]), friction * depth)
    c.position[i] = c.position[i] + move
    c.velocity[i] = shortened(move, furthest) / dt


class InWarp(Peer):
    def __init__(self, scene: Scene[Any]) -> None:
        super().__init__(scene)
        state, topology = scene.state, self.topology
        self.cloth = c = Cloth()
        c.position, c.velocity = wp.array(state["position"], wp.vec3), wp.array(state["velocity"], wp.vec3)
        c.move, c.predicted, c.listed, c.push = (wp.zeros(self.count, wp.vec3) for _ in range(4))
        c.inverse_mass, c.greatest = wp.array(1 / state["mass"], float), wp.zeros(self.count, float)
        c.radius, c.around = (
            wp.array(topology.spheres[:, 3].copy(), float),
            wp.array(topology.around, wp.vec4i),
        )
        c.ends = wp.array(topology.constraints["ends"].astype(np.int32), wp.vec2i)
        c.span, c.is_stale = wp.array(topology.constraints["span"].copy(), float), wp.zeros(1, int)
        self.is_stale = c.is_stale.numpy()  # a view
        self.bending = int(topology.constraints["bends"].sum())
        self.launches: dict[Any, Any] = {}

    def launch(self, kernel: Any, size: int, *arguments: Any) -> None:
        """A launch that has been recorded costs a fraction of a new one."""
        if (key := (kernel, *arguments)) not in self.launches:
            self.launches[key] = wp.launch(kernel, size, [self.cloth, *arguments], record_cmd=True)
        self.launches[key].launch()

    def step(self) -> None:
        u: Substep = self.clock.next(self.params)[0]
        c = self.cloth
        air = u.gravity, tuple(u.wind.tolist()), u.dt, u.sail, u.drag, u.blending
        self.launch(predict, self.count, *air, u.furthest, float(self.limit))
        if self.is_stale[0]:
            self.is_stale[0] = 0
            wp.copy(c.listed, c.predicted)
            self.pairs = [wp.array(each.copy()) for each in self.list_pairs(c.predicted.numpy())]
        self.record(c.move.numpy)
        self.launch(separate, 1, *self.pairs, u.friction)
        whole = (0, self.bending), (self.bending, len(c.span))
        for first, end in whole if self.passes is None else self.topology.colours:
            self.record(c.move.numpy)
            self.launch(
                project, 1, first, end, u.bend_softness if first < self.bending else u.stretch_softness
            )
        self.record(c.move.numpy)
        self.launch(settle, self.count, u.dt, u.furthest, u.friction, u.clearance)

    def read(self) -> State:
        return self.state(self.cloth.position.numpy(), self.cloth.velocity.numpy())


FORMS: dict[str, Callable[[Scene[Any]], Peer]] = {
    "Taichi, by pairs": partial(InTaichi, gathers=False),
    "Taichi, by masses": partial(InTaichi, gathers=True),
    "Warp": InWarp,
}
