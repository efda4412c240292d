"""The spring step in float32, for `--cpu`. twin.py judges it, as it does the vertex shader.

Links may name any mass. But in a sheet, sixteen masses that follow each other have their k-th neighbours
all the same distance along the arrays, so those are one load, and the links need not be read at all.
"""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import inlined, lean_kernel
from glports.cpu_reference.compiling.lanes import (
    WIDTH,
    dot_plus,
    load,
    load3,
    mask_of,
    store3,
    vector,
    where,
)
from glports.cpu_reference.compiling.threads import in_parallel, threads_for
from glports.cpu_reference.mass_spring.inputs import pace_of
from glports.cpu_reference.mass_spring.scenes import Params
from glports.cpu_reference.mass_spring.wavefront import STRIDE, passes, rounds
from glports.cpu_reference.scene import Scene, State, ticks

SCATTERED = -1
ALL = 0xFFFF  # the mask of all sixteen lanes
LEAST_NORMAL = 2.0**-126  # inversesqrt() takes anything less for zero
BLOCK_COST = 20  # nanoseconds


class Links(NamedTuple):
    """A row for each sixteen masses, and a column for each of the four links."""

    linked: np.ndarray  # a bit for each mass that has that link
    start: np.ndarray  # of their neighbours, if those follow each other too, or else SCATTERED
    each: np.ndarray  # the links themselves, with a last axis of sixteen


def in_blocks(links: np.ndarray) -> Links:
    each = np.pad(links, ((0, -len(links) % WIDTH), (0, 0)), constant_values=-1).reshape(-1, WIDTH, 4)
    each = np.ascontiguousarray(each.transpose(0, 2, 1))
    starts = np.where(each >= 0, each - np.arange(WIDTH, dtype=np.int32), -WIDTH)
    start = starts.max(axis=2).clip(0)
    regular = ((starts == start[..., None]) | (each < 0)).all(axis=2)
    linked = np.packbits(each >= 0, axis=2, bitorder="little").view("<u2")[..., 0]
    return Links(linked, np.where(regular, start, SCATTERED).astype(np.int32), each)


@inlined
def stretched(spring: Any, p: Params) -> Any:
    """The part of a spring that is beyond its rest length. One of no length gives zero."""
    return spring * (1 - p.rest_length * lanes.inversesqrt(dot_plus(spring, spring, LEAST_NORMAL)))


@inlined
def stretch_of_any(old: np.ndarray, links: Links, block: int, gathered: np.ndarray, p: Params) -> Any:
    """For sixteen masses that may lack some links, or have neighbours that lie anywhere."""
    position = load3(old, int(np.int64(block)) * WIDTH)
    stretch = vector(0, 0, 0)
    for k in range(4):
        if links.start[block, k] == SCATTERED:
            for lane in range(WIDTH):
                for axis in range(3):
                    gathered[axis, lane] = old[axis, max(links.each[block, k, lane], 0)]
            neighbour = load3(gathered, 0)
        else:
            neighbour = load3(old, links.start[block, k])
        stretch += stretched(where(mask_of(links.linked[block, k]), neighbour - position, 0), p)
    return stretch


@inlined
def motion(stretch: Any, velocity: Any, mass: Any, free: int, p: Params) -> tuple[Any, Any]:
    """How far the masses move, and their new velocity."""
    force = p.stiffness * stretch - p.damping * velocity
    acceleration = vector(p.gravity[0], p.gravity[1], p.gravity[2]) + force * (1 / mass)
    gained = where(mask_of(free), acceleration * p.dt, 0)
    move = (velocity + 0.5 * gained) * p.dt
    return lanes.minimum(lanes.maximum(move, -25), 25), velocity + gained


@lean_kernel
def advance(
    first: int,
    end: int,
    old: np.ndarray,
    new: np.ndarray,
    velocities: np.ndarray,
    masses: np.ndarray,
    links: Links,
    p: Params,
) -> None:
    gathered = lanes.on_stack()
    for block in range(np.uint64(first), np.uint64(end)):  # a signed index costs a test for being negative
        i = int(np.int64(block)) * WIDTH
        start, linked = links.start[block], links.linked[block]
        is_regular = min(start[0], start[1], start[2], start[3]) != SCATTERED
        position = load3(old, i)
        if is_regular and linked[0] & linked[1] & linked[2] & linked[3] == ALL:  # as nearly all are
            stretch = stretched(load3(old, start[0]) - position, p)
            stretch += stretched(load3(old, start[1]) - position, p)
            stretch += stretched(load3(old, start[2]) - position, p)
            stretch += stretched(load3(old, start[3]) - position, p)
            move, velocity = motion(stretch, load3(velocities, i), load(masses, i), ALL, p)
        else:
            stretch = stretch_of_any(old, links, block, gathered, p)
            free = linked[0] | linked[1] | linked[2] | linked[3]  # a mass with no links is fixed
            move, velocity = motion(stretch, load3(velocities, i), load(masses, i), free, p)
        store3(new, i, load3(old, i) + move)
        store3(velocities, i, velocity)


def reach_of(links: np.ndarray) -> int:
    """The most blocks that lie between a mass and one that it is linked to."""
    own = np.arange(len(links))[:, None] // WIDTH
    return int(np.abs(links // WIDTH - own).max(where=links >= 0, initial=1))


@lean_kernel
def sweep(
    first: int,
    end: int,
    pieces: np.ndarray,
    reach: int,
    positions: tuple[np.ndarray, np.ndarray],
    velocities: np.ndarray,
    masses: np.ndarray,
    links: Links,
    p: Params,
) -> None:
    """Take several steps in one pass over memory. wavefront.py explains how."""
    for spans in pieces[first:end]:
        lag = (len(spans) - 1) * reach
        for front in range(min(spans[0, 0], spans[-1, 0]), max(spans[0, 1], spans[-1, 1] + lag), STRIDE):
            for step in range(len(spans)):
                begin = max(front - step * reach, spans[step, 0])
                stop = min(front - step * reach + STRIDE, spans[step, 1])
                if begin < stop:
                    advance(
                        begin,
                        stop,
                        positions[step % 2],
                        positions[1 - step % 2],
                        velocities,
                        masses,
                        links,
                        p,
                    )


class Simulator:
    """Steps a sheet of masses, each with up to four springs."""

    def __init__(self, scene: Scene[Params]) -> None:
        s = scene.state
        self.params = scene.params
        self.tick = scene.tick
        self.links = in_blocks(scene.fixed["links"])
        self.reach = reach_of(scene.fixed["links"])
        self.unchanging = {name: s[name] for name in ("mass", "selected")}
        self.lightest = float(s["mass"].min())
        self.current, self.next, self.velocity, self.mass = (
            lanes.by_component(s[name]) for name in ("position", "position", "velocity", "mass")
        )

    @property
    def substeps(self) -> int:
        return pace_of(self.params, self.lightest).substeps

    def step(self) -> None:
        self.in_one_pass(1)

    def take_steps(self, count: int) -> None:
        """The very same result as that many calls of step(), in fewer passes over memory."""
        if type(self).step is not Simulator.step:  # a subclass does something of its own in each
            for _ in range(count):
                self.step()
            return
        for steps in passes(count, self.reach):
            self.in_one_pass(steps)

    def in_one_pass(self, steps: int) -> None:
        p = self.params._replace(dt=pace_of(self.params, self.lightest).dt)
        blocks = len(self.links.start)
        inputs = self.reach, (self.current, self.next), self.velocity, self.mass, self.links, p
        for pieces in rounds(blocks, self.reach, steps, threads_for(blocks, steps * BLOCK_COST)):
            cost = BLOCK_COST * (pieces[0, :, 1] - pieces[0, :, 0]).sum()
            in_parallel(sweep, len(pieces), cost, pieces, *inputs)
        if steps % 2:
            self.current, self.next = self.next, self.current
        self.tick += steps

    def read(self) -> State:
        count = len(self.unchanging["mass"])
        moving = {
            "position": lanes.by_element(self.current, count),
            "velocity": lanes.by_element(self.velocity, count),
        }
        return (
            moving
            | {name: each.copy() for name, each in self.unchanging.items()}
            | {"tick": ticks(self.tick)}
        )
