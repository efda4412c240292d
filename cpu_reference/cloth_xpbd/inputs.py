"""What each substep of the cloth is given, and the clock that cuts a step into substeps.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_cloth_xpbd.py does.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.cloth.inputs import wind_at
from glports.cpu_reference.cloth_xpbd.params import MOST_SUBSTEPS
from glports.cpu_reference.cloth_xpbd.topology import Topology, topology_of
from glports.cpu_reference.colliders.inputs import World, world_of
from glports.cpu_reference.scene import Scene, State, Vec3, ticks

STRAIN = 0.07  # of the edges that bear most weight, at rest
TOP_SPEED = 8.0  # the least that the cloth may be held to, in metres a second


class Substep(NamedTuple):
    """The uniforms of shaders/cloth_xpbd/, which describe them."""

    dt: float
    share: float
    left: float
    pace: float
    gravity: Vec3
    wind: np.ndarray
    sail: float
    drag: float
    blending: float
    stretch_softness: float
    bend_softness: float
    furthest: float
    friction: float
    clearance: float
    cell_size: float
    units: float
    self_collision: bool


def furthest_for(p: Any, topology: Topology) -> float:
    """That a mass may move in a substep: a quarter of the least sphere, and no more than its clearance."""
    return min(0.5, p.clearance) * topology.least_radius


def substeps_for(p: Any, topology: Topology, has_pins: bool) -> int:
    """One pass over the constraints leaves an edge too long by about the fall of all the masses that hang
    from it, in one substep. That shrinks with the square of the substep. A pin may bear the whole cloth, and
    an edge of one that lies on something was measured to bear a third."""
    hanging = len(topology.mass) / (1 if has_pins else 3)
    pull = math.hypot(*p.gravity) + p.damping * math.hypot(*p.wind)
    edge = max(topology.shortest_edge, topology.least_radius / 4)  # one that is shorter still bears little
    for_strain = math.sqrt(hanging * pull / (STRAIN * edge))
    for_speed = TOP_SPEED / furthest_for(p, topology)
    return p.substeps or min(math.ceil(p.interval * max(for_strain, for_speed)), MOST_SUBSTEPS)


class Clock:
    """A step is cut into substeps. `time` is that at which the step under way began.

    Its methods take the parameters of the cloth, or those of the cape.
    """

    def __init__(self, scene: Scene[Any]) -> None:
        self.fixed = scene.fixed
        self.topology = topology_of(scene.fixed)
        self.has_pins = bool(scene.fixed["cloth_has_pins"])
        self.tick = scene.tick
        self.time = float(scene.state["time"])
        self.substep = int(scene.state["substep"])
        # The colliders of the step under way. They are the scene's, unless others are put here before it.
        self.world: World | None = None

    def substeps(self, p: Any) -> int:
        """Those that remain of this step."""
        return max(substeps_for(p, self.topology, self.has_pins) - self.substep, 1)

    def next(self, p: Any) -> tuple[Substep, World]:
        """What the next substep is given. The clock then moves on."""
        remaining = self.substeps(p)
        count = self.substep + remaining
        dt = p.interval / count
        world = self.world or world_of(self.fixed, self.time, self.time + p.interval)
        substep = Substep(
            dt,
            share=1 / count,
            left=(remaining - 1) / count,
            pace=1 / remaining,
            gravity=p.gravity,
            wind=wind_at(p, self.time),
            sail=p.sail,
            drag=-math.expm1(-p.damping * dt),
            blending=-math.expm1(-p.viscosity * dt) / 2,  # more than half way, and two would overshoot
            stretch_softness=p.stretch_compliance / dt**2,
            bend_softness=p.bend_compliance / dt**2,
            furthest=furthest_for(p, self.topology),
            friction=p.friction,
            clearance=p.clearance,
            cell_size=self.topology.cell_size,
            units=2**22 / self.topology.cell_size,
            self_collision=p.self_collision,
        )
        self.tick += 1
        self.substep, self.world = self.substep + 1, world
        if remaining == 1:
            self.time, self.substep, self.world = self.time + p.interval, 0, None
        return substep, world

    def read(self) -> State:
        return {"time": np.array(self.time), "substep": ticks(self.substep), "tick": ticks(self.tick)}


def hash_steps(count: int) -> tuple[int, int, int]:
    """The size of the grid's table, and how far apart in it two cells are that are neighbours in y and in z.

    The two shares are those of Roberts' R2 sequence, whose small multiples stay far apart. So no two of the
    27 cells round a mass share a place in the table, and none is looked at twice.
    """
    size = max(2 ** math.ceil(math.log2(2 * count)), 128)
    return size, int(0.7548776662 * size), int(0.5698402910 * size)
