"""The cloth's substep in float32, for `--cpu` and for a driver with no compute shaders. twin.py judges it.

A mass is four floats in each array, so that one load fetches it whichever constraint names it. Sixteen
constraints of one colour then go through the lanes together. Every list is filled up to a whole vector with a
spare mass, which comes after the others and is pinned.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from glports.cpu_reference.cloth_xpbd.inputs import Clock, Substep
from glports.cpu_reference.cloth_xpbd.pairs import PairList, Pairs, pairs_with_room
from glports.cpu_reference.cloth_xpbd.topology import Topology
from glports.cpu_reference.colliders.inputs import World
from glports.cpu_reference.colliders.simulator import slide
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, dot, load, no_longer_than, vector, where
from glports.cpu_reference.compiling.records import load_records, store_records
from glports.cpu_reference.scene import Scene, State

f32 = np.float32


class Masses(NamedTuple):
    """Each has four floats a mass."""

    position: np.ndarray  # and the inverse mass, which is 0 for a pin
    velocity: np.ndarray
    target: np.ndarray  # and the leeway
    move: np.ndarray  # in this substep
    sphere: np.ndarray


class Constraints(NamedTuple):
    """Colour after colour."""

    first: np.ndarray
    second: np.ndarray
    span: np.ndarray
    bends: np.ndarray


class Contacts(NamedTuple):
    """Room for the pass that keeps the cloth out of itself."""

    predicted: np.ndarray  # each mass's position and move, added
    listed: np.ndarray  # the same when the pairs were last found
    sums: np.ndarray  # of its pushes, in whole units; and the greatest of them
    pushes: np.ndarray  # of the sixteen pairs in hand, by component


@lean_kernel
def predict(m: Masses, around: np.ndarray, u: Substep) -> None:
    left, right, below, above = around[0], around[1], around[2], around[3]
    wind, gravity = vector(u.wind[0], u.wind[1], u.wind[2]), vector(u.gravity[0], u.gravity[1], u.gravity[2])
    for i in range(0, len(m.move), WIDTH):
        position, inverse_mass = load_records(m.position, None, i)
        across = load_records(m.position, right, i)[0] - load_records(m.position, left, i)[0]
        up = load_records(m.position, above, i)[0] - load_records(m.position, below, i)[0]
        normal = lanes.with_length(lanes.cross(across, up), 1)
        nearby = load_records(m.velocity, left, i)[0] + load_records(m.velocity, right, i)[0]
        nearby += load_records(m.velocity, below, i)[0] + load_records(m.velocity, above, i)[0]
        velocity = load_records(m.velocity, None, i)[0]
        velocity += u.blending * (0.25 * nearby - velocity) + u.dt * gravity
        through = dot(wind - velocity, normal)
        velocity += normal * (through * lanes.minimum(lanes.maximum(through, 0 - through) * u.dt * u.sail, 1))
        velocity += u.drag * (wind - velocity)
        move = no_longer_than(u.dt * velocity, u.furthest)
        is_pinned = lanes.inverted(inverse_mass > 0)
        if lanes.bits_of(is_pinned):
            move = where(is_pinned, u.pace * (load_records(m.target, None, i)[0] - position), move)
        store_records(m.move, None, i, move, inverse_mass)


@lean_kernel
def project(
    m: Masses, c: Constraints, first: int, end: int, stretch_softness: f32, bend_softness: f32
) -> None:
    """In order, so any number of colours may be given at once."""
    for n in range(first, end, WIDTH):
        move_a, weight_a = load_records(m.move, c.first, n)
        move_b, weight_b = load_records(m.move, c.second, n)
        way = load_records(m.position, c.second, n)[0] - load_records(m.position, c.first, n)[0]
        way += move_b - move_a
        distance = lanes.sqrt(dot(way, way))
        softness = bend_softness if c.bends[n] else stretch_softness
        divisor = distance * (weight_a + weight_b + softness)
        pull = way * where(divisor > 0, (distance - load(c.span, n)) / divisor, 0)
        store_records(m.move, c.first, n, move_a + weight_a * pull, weight_a)
        store_records(m.move, c.second, n, move_b - weight_b * pull, weight_b)


@lean_kernel
def has_strayed(m: Masses, c: Contacts, limit: f32) -> bool:
    """Whether the list of pairs is out of date. A move that all the masses share does not count."""
    shared = vector(
        m.position[0, 0] + m.move[0, 0] - c.listed[0, 0],
        m.position[0, 1] + m.move[0, 1] - c.listed[0, 1],
        m.position[0, 2] + m.move[0, 2] - c.listed[0, 2],
    )
    strayed = 0
    for i in range(0, len(m.move), WIDTH):
        predicted = load_records(m.position, None, i)[0] + load_records(m.move, None, i)[0]
        listed, is_real = load_records(c.listed, None, i)
        store_records(c.predicted, None, i, predicted, is_real)
        way = predicted - listed - shared
        strayed |= lanes.bits_of((is_real > 0) & lanes.inverted(dot(way, way) < limit * limit))
    return strayed != 0


@lean_kernel
def sift(c: Contacts, pairs: Pairs, count: int, rounding: f32, near: Pairs) -> int:
    """Copy to `near` the few pairs that touch, or come within rounding of it. Returns how many they are."""
    kept = 0
    for n in range(0, count, WIDTH):
        way = load_records(c.predicted, pairs.first, n)[0] - load_records(c.predicted, pairs.second, n)[0]
        least = load(pairs.least, n) + rounding
        bits = np.int64(lanes.bits_of(dot(way, way) < least * least))
        while bits:
            pair, at = np.uint64(n + trailing_zeros(bits)), np.uint64(kept)
            near.first[at], near.second[at] = pairs.first[pair], pairs.second[pair]
            near.least[at] = pairs.least[pair]
            kept += int(pair < count)
            bits &= bits - 1
    for spare in range(kept, kept + WIDTH):
        near.first[spare], near.second[spare], near.least[spare] = 0, 0, 0
    return kept


@lean_kernel
def separate(m: Masses, c: Contacts, near: Pairs, count: int, u: Substep) -> None:
    for n in range(0, count, WIDTH):
        move_a, weight_a = load_records(m.move, near.first, n)
        move_b, weight_b = load_records(m.move, near.second, n)
        slip = move_a - move_b
        way = load_records(m.position, near.first, n)[0] - load_records(m.position, near.second, n)[0] + slip
        distance = lanes.sqrt(dot(way, way))
        normal = way * where(distance > 0, 1 / distance, 0)
        depth = lanes.maximum(load(near.least, n) - distance, 0)
        push = depth * normal - no_longer_than(slip - dot(slip, normal) * normal, u.friction * depth)
        scale = where(weight_a + weight_b > 0, u.units / (weight_a + weight_b), 0)
        size = lanes.sqrt(dot(push, push))
        for masses, sign, weight in ((near.first, 1, weight_a * scale), (near.second, -1, weight_b * scale)):
            store_records(c.pushes, None, 0, push * (sign * weight), size * weight)
            for lane in range(WIDTH):
                i = masses[np.uint64(n + lane)]
                for axis in range(3):
                    c.sums[i, axis] += np.trunc(c.pushes[lane, axis])
                c.sums[i, 3] = max(c.sums[i, 3], c.pushes[lane, 3])
    for i in range(len(m.move)):
        greatest = c.sums[i, 3]
        if greatest:
            x, y, z = c.sums[i, 0], c.sums[i, 1], c.sums[i, 2]
            scale_back = greatest / max(np.sqrt(x * x + y * y + z * z), greatest) / f32(u.units) / 2
            for axis in range(3):
                m.move[i, axis] += f32(c.sums[i, axis] * scale_back)
            for axis in range(4):
                c.sums[i, axis] = 0


@lean_kernel
def settle(m: Masses, world: World, u: Substep) -> None:
    for i in range(0, len(m.move), WIDTH):
        position, inverse_mass = load_records(m.position, None, i)
        is_free = inverse_mass > 0
        move = load_records(m.move, None, i)[0]
        move = where(is_free, no_longer_than(move, u.furthest), move)
        margin = u.clearance * load_records(m.sphere, None, i)[1]
        leeway = load_records(m.target, None, i)[1]
        end, move = slide(
            world, position, move, leeway, f32(u.share), f32(u.left), margin, f32(u.friction), is_free
        )
        store_records(m.position, None, i, end, inverse_mass)
        store_records(m.velocity, None, i, no_longer_than(move, u.furthest) / u.dt, inverse_mass)


def filled(values: np.ndarray, spare: float) -> np.ndarray:
    return np.concatenate([values, np.full(-len(values) % WIDTH, spare, values.dtype)])


class Solver:
    """The passes of one substep. It stands where ports/cloth_xpbd.py has its `Solver`."""

    def __init__(self, state: State, topology: Topology) -> None:
        self.count = count = len(state["mass"])
        self.mass, self.pinned = state["mass"], state["pinned"]
        self.passes: list[State] | None = None
        room = (count // WIDTH + 1) * WIDTH
        self.masses = m = Masses._make(lanes.zeros(5, room, 4))
        m.position[:count, :3], m.velocity[:count, :3] = state["position"], state["velocity"]
        m.position[:count, 3] = np.where(self.pinned, 0, 1 / self.mass)
        m.target[:count], m.sphere[:count] = (
            np.column_stack([state["target"], state["leeway"]]),
            topology.spheres,
        )
        self.around = np.full((4, room), count, np.uint32)
        self.around[:, :count] = topology.around.T

        colours = [topology.constraints[first:end] for first, end in topology.colours]
        self.constraints = Constraints(
            *(np.concatenate([filled(each["ends"][:, k], count) for each in colours]) for k in range(2)),
            *(np.concatenate([filled(each[name], 0) for each in colours]) for name in ("span", "bends")),
        )
        self.cuts = np.cumsum([0, *(len(filled(each["span"], 0)) for each in colours)]).tolist()

        # Sums of whole numbers are exact in float64, and so they are the same in any order.
        predicted, listed = lanes.zeros(2, room, 4)
        self.contacts = Contacts(predicted, listed, np.zeros((room, 4)), lanes.zeros(WIDTH, 4))
        self.contacts.listed[:count, 3] = 1  # which tells them from the spare ones
        self.pair_list = PairList(topology)
        self.near = pairs_with_room(0)

    def run(self, u: Substep, world: World) -> None:
        predict(self.masses, self.around, u)
        self.record()
        if u.self_collision:
            self.separate(u)
            self.record()
        # All the colours go in one call, unless the check is to see the moves after each.
        cuts = [0, self.cuts[-1]] if self.passes is None else self.cuts
        for first, end in pairwise(cuts):
            project(self.masses, self.constraints, first, end, f32(u.stretch_softness), f32(u.bend_softness))
            self.record()
        settle(self.masses, world, u)

    def separate(self, u: Substep) -> None:
        contacts, listing = self.contacts, self.pair_list
        if has_strayed(self.masses, contacts, listing.limit):
            contacts.listed[:] = contacts.predicted
            listing.find(contacts.listed[: self.count])
            if len(self.near.least) < len(listing.pairs.least):
                self.near = pairs_with_room(len(listing.pairs.least))
        touching = sift(contacts, listing.pairs, listing.count, listing.rounding, self.near)
        separate(self.masses, contacts, self.near, touching, u)

    def record(self) -> None:
        if self.passes is not None:
            self.passes.append({"move": self.masses.move[: self.count, :3].copy()})

    def aim(self, pins: np.ndarray, targets: np.ndarray) -> None:
        self.masses.target[pins, :3] = targets

    def pin_only(self, pins: np.ndarray) -> None:
        self.pinned = np.isin(np.arange(self.count), pins)
        self.masses.position[: self.count, 3] = np.where(self.pinned, 0, 1 / self.mass)
        self.aim(pins, self.masses.position[pins, :3])

    def read(self) -> State:
        moving = {name: getattr(self.masses, name)[: self.count, :3].copy() for name in Masses._fields[:3]}
        leeway = self.masses.target[: self.count, 3].copy()
        return moving | {"leeway": leeway, "mass": self.mass.copy(), "pinned": self.pinned.copy()}


class Simulator:
    """step() is one substep."""

    def __init__(self, scene: Scene[Any]) -> None:
        self.params = scene.params
        self.clock = Clock(scene)
        self.solver = Solver(scene.state, self.clock.topology)

    @property
    def substeps(self) -> int:
        return self.clock.substeps(self.params)

    def step(self) -> None:
        self.solver.run(*self.clock.next(self.params))

    def record_passes(self, passes: list[State] | None) -> None:
        self.solver.passes = passes

    def read(self) -> State:
        return self.solver.read() | self.clock.read()
