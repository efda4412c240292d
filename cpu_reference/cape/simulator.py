"""The cloth's simulator, held to a skinned body, for `--cpu`."""

from typing import Any

import numpy as np

from glports.cpu_reference.cape.inputs import Holding, cloth_params
from glports.cpu_reference.cape.scenes import Params, cloth_of
from glports.cpu_reference.cloth import simulator as cloth
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import helper, lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, dot, load, load3, store3, vector, where
from glports.cpu_reference.joins.simulator import Poses
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.springs.simulator import Copy


@helper
def no_longer_than(way: Any, most: Any) -> Any:
    span = lanes.sqrt(dot(way, way))
    return where(span > most, way * (most / span), way)


@lean_kernel
def hold(
    masses: Copy,
    mass: np.ndarray,
    first: int,
    end: int,
    pins: np.ndarray,
    rows: np.ndarray,
    carry: np.ndarray,
    capsules: np.ndarray,
    tether: float,
    furthest: float,
) -> None:
    """`pins` and `rows` have each mass's own. A capsule is eight floats, as in inputs.py."""
    for i in range(first, end, WIDTH):
        row = load(rows, i)
        free = load(mass, i) > 0
        pin = load3(pins, i)
        position = cloth.times(carry, load3(masses.position, i)) + lanes.one_of(carry, 3)
        previous = cloth.times(carry, load3(masses.motion, i)) + lanes.one_of(carry, 3)
        position = pin + no_longer_than(position - pin, row * tether)
        for capsule in capsules:
            start = vector(capsule[0], capsule[1], capsule[2])
            direction = vector(capsule[4], capsule[5], capsule[6])
            along = lanes.minimum(lanes.maximum(dot(position - start, direction), 0), capsule[7])
            nearest = start + along * direction
            away = position - nearest
            inside = free & (lanes.sqrt(dot(away, away)) < capsule[3])
            position = where(inside, nearest + lanes.with_length(away, capsule[3]), position)
        previous = position - no_longer_than(position - previous, lanes.spread(furthest))
        store3(masses.position, i, position)
        store3(masses.motion, i, where(free, previous, position))


class Simulator:
    """Each substep is one of the cloth's, and then the hold that the body has on it."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        self.cloth = cloth.Simulator(cloth_of(scene))
        self.poses = Poses(scene.fixed)
        self.holding = Holding(scene.fixed)
        lattice = self.cloth.lattice
        row, self.column = np.divmod(np.arange(lattice.count), scene.fixed["shape"][0])
        self.rows = lattice.laid_out(row.astype(np.float32))[0]
        self.pins = np.zeros_like(lattice.current.position)

    @property
    def substeps(self) -> int:
        return self.cloth.stepping.pace(cloth_params(self.params, self.cloth.lattice.count)).substeps

    def step(self) -> None:
        lattice = self.cloth.lattice
        stepping = self.cloth.stepping
        time = stepping.time
        self.cloth.params = cloth_params(self.params, lattice.count)
        self.cloth.step()

        u = self.holding.between(self.params, time, stepping.last_dt)
        self.poses.skin(u.times)
        corners = self.fixed["pin_corners"]
        lifted = self.poses.position[:, corners] + np.float32(u.lift) * self.poses.normal[:, corners]
        before, after = (self.fixed["pin_weights"][..., None] * lifted).sum(axis=2)
        first = lattice.margin
        end = first + lattice.count
        collar = before + np.float32(u.share) * (after - before)
        for axis in range(3):  # straight into place: with `clip`, numpy makes no copy
            collar[:, axis].take(self.column, out=self.pins[axis, first:end], mode="clip")
        capsules = u.capsules.view(np.float32).reshape(-1, 8)
        hold(
            lattice.current,
            lattice.mass,
            first,
            end,
            self.pins,
            self.rows,
            u.carry,
            capsules,
            u.tether,
            u.furthest,
        )

    def read(self) -> State:
        return self.cloth.read()
