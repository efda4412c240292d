"""What the simulators of cloth and volume share: a lattice of masses laid out for the lanes.

In a lattice every spring is a fixed distance along the arrays, so sixteen masses' neighbours are one
load. Empty room at both ends lets that load overrun, and a mask drops the springs that leave the lattice.
"""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import helper
from glports.cpu_reference.compiling.lanes import WIDTH, dot, where
from glports.cpu_reference.records import groups_for
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.springs.inputs import MOVE, PIN, edits_at


class Copy(NamedTuple):
    """One of the two copies of the state. A step reads one and writes the other."""

    position: np.ndarray  # by component
    motion: np.ndarray  # velocity, or previous position


class Lattice:
    """The masses of a cloth or a block, and which of each one's springs exist."""

    def __init__(self, scene: Scene[Any], motion: str, shape: np.ndarray, offsets: np.ndarray) -> None:
        """`shape` and each of `offsets` go x first."""
        self.count = len(scene.state["position"])
        self.motion = motion
        self.script = scene.fixed["script"]
        self.strides = offsets @ np.cumprod([1, *shape[:-1]])
        self.margin = groups_for(int(np.abs(self.strides).max()), WIDTH) * WIDTH
        self.blocks = groups_for(self.count, WIDTH)
        places = np.unravel_index(np.arange(self.count), shape[::-1])[::-1]
        linked = np.ones((len(offsets), self.blocks * WIDTH), bool)
        for place, size, along in zip(places, shape, offsets.T, strict=True):
            linked[:, : self.count] &= (place >= -along[:, None]) & (place < size - along[:, None])
        linked[:, self.count :] = False
        self.linked = np.packbits(linked, axis=1, bitorder="little").view("<u2").T.copy()  # (blocks, springs)

        s = scene.state
        self.current, self.next = (Copy(self.laid_out(s["position"]), self.laid_out(s[motion])) for _ in "ab")
        self.mass = self.laid_out(np.where(s["pinned"], -s["mass"], s["mass"]))[0]  # below zero, it is pinned

    def laid_out(self, values: np.ndarray) -> np.ndarray:
        values = values.reshape(self.count, -1)
        return lanes.by_component(np.pad(values, ((self.margin, self.margin), (0, 0))))

    def edit(self, tick: int) -> None:
        for action, mass, place in edits_at(self.script, tick):
            at = self.margin + mass
            if action == MOVE:
                self.current.position[:, at] = place
            else:
                self.mass[at] = np.copysign(self.mass[at], -1 if action == PIN else 1)
            self.current.motion[:, at] = 0 if self.motion == "velocity" else self.current.position[:, at]

    def read(self) -> State:
        position, motion = (lanes.by_element(rows[:, self.margin :], self.count) for rows in self.current)
        mass = self.mass[self.margin :][: self.count]
        return {"position": position, self.motion: motion, "mass": np.abs(mass), "pinned": mass < 0}


@helper
def pull(way: Any, parting: Any, constants: np.ndarray, linked: int) -> Any:
    """`constants` are rest length, stiffness and damper."""
    span = lanes.sqrt(dot(way, way))
    direction = way * (1 / span)
    force = (constants[1] * (span - constants[0]) + constants[2] * dot(parting, direction)) * direction
    return where(lanes.mask_of(linked) & (span > 0), force, 0)
