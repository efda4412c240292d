"""The spring step in float32, for `--cpu`. twin.py judges it, as it does the vertex shader.

Links may name any mass. But in a sheet, sixteen masses that follow each other have their k-th neighbours
all the same distance along the arrays, so those are one load, and the links need not be read at all.
"""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference import lanes
from glports.cpu_reference.jit import lean_kernel
from glports.cpu_reference.lanes import WIDTH, dot, load3, mask_of, store3, vector, where
from glports.cpu_reference.mass_spring.inputs import pace_of
from glports.cpu_reference.mass_spring.scenes import Params
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.threads import in_parallel

SCATTERED = -1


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
    for block in range(first, end):
        i = block * WIDTH
        position, velocity = load3(old, i), load3(velocities, i)
        force = -p.damping * velocity
        free = 0
        for k in range(4):
            start = links.start[block, k]
            if start == SCATTERED:
                for lane in range(WIDTH):
                    for axis in range(3):
                        gathered[axis, lane] = old[axis, max(links.each[block, k, lane], 0)]
                spring = load3(gathered, 0) - position
            else:
                spring = load3(old, start) - position
            span = lanes.sqrt(dot(spring, spring))
            pulls = mask_of(links.linked[block, k]) & (span > 0)
            force = where(pulls, force + p.stiffness * (span - p.rest_length) / span * spring, force)
            free |= links.linked[block, k]

        acceleration = vector(p.gravity[0], p.gravity[1], p.gravity[2]) + force * (1 / lanes.load(masses, i))
        gained = where(mask_of(free), acceleration * p.dt, 0)
        move = velocity * p.dt + 0.5 * gained * p.dt
        store3(new, i, position + lanes.minimum(lanes.maximum(move, -25), 25))
        store3(velocities, i, velocity + gained)


class Simulator:
    """Steps a sheet of masses, each with up to four springs."""

    def __init__(self, scene: Scene[Params]) -> None:
        s = scene.state
        self.params = scene.params
        self.tick = scene.tick
        self.links = in_blocks(scene.fixed["links"])
        self.unchanging = {name: s[name] for name in ("mass", "selected")}
        self.lightest = float(s["mass"].min())
        self.current, self.next, self.velocity, self.mass = (
            lanes.by_component(s[name]) for name in ("position", "position", "velocity", "mass")
        )

    @property
    def substeps(self) -> int:
        return pace_of(self.params, self.lightest).substeps

    def step(self) -> None:
        p = self.params._replace(dt=pace_of(self.params, self.lightest).dt)
        in_parallel(
            advance,
            len(self.links.start),
            30,
            self.current,
            self.next,
            self.velocity,
            self.mass,
            self.links,
            p,
        )
        self.current, self.next = self.next, self.current
        self.tick += 1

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
