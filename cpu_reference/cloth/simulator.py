"""The Verlet step in float32, for `--cpu`. twin.py judges it, as it does the shaders."""

from typing import Any

import numpy as np

from glports.cpu_reference.cloth.inputs import Inputs, Stepping
from glports.cpu_reference.cloth.scenes import OFFSETS, Params
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import helper, lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, dot, load3, store3, vector, where
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.springs.simulator import Copy, Lattice, pull


@helper
def times(matrix: np.ndarray, v: Any) -> Any:
    x, y, z = lanes.xyz(v)
    return lanes.one_of(matrix, 0) * x + lanes.one_of(matrix, 1) * y + lanes.one_of(matrix, 2) * z


@lean_kernel
def advance(
    first: int,
    end: int,
    old: Copy,
    new: Copy,
    masses: np.ndarray,
    linked: np.ndarray,
    strides: np.ndarray,
    margin: int,
    springs: np.ndarray,
    u: Inputs,
) -> None:
    per_second = 1 / lanes.spread(u.last_dt)
    for block in range(first, end):
        i = margin + block * WIDTH
        position = load3(old.position, i)
        mass = lanes.load(masses, i)
        moved = position - load3(old.motion, i)
        velocity = moved * per_second
        force = mass * vector(u.gravity[0], u.gravity[1], u.gravity[2]) - u.damping * velocity
        right = below = left = above = position
        for k in range(len(strides)):
            other = load3(old.position, i + strides[k])
            parting = (other - load3(old.motion, i + strides[k])) * per_second - velocity
            force += pull(other - position, parting, springs[k], linked[block, k])
            if k < 4:  # these four also give the normal
                other = where(lanes.mask_of(linked[block, k]), other, position)
                right, below, left, above = below, left, above, other
        normal = lanes.with_length(lanes.cross(right - left, above - below), 1)
        force += u.sail * dot(vector(u.wind[0], u.wind[1], u.wind[2]) - velocity, normal) * normal

        acceleration = where(mass > 0, force * (1 / mass), 0)
        x, y, z = lanes.xyz(position + moved * (u.dt / lanes.spread(u.last_dt)) + acceleration * u.dt * u.dt)
        ahead = vector(x, lanes.maximum(y, u.floor), z)
        local = times(u.to_ball, ahead) + lanes.one_of(u.to_ball, 3)
        radius = lanes.sqrt(dot(local, local))
        ahead = where(radius < 1, ahead + times(u.from_ball, lanes.with_length(local, 1 - radius)), ahead)
        store3(new.position, i, ahead)
        store3(new.motion, i, where(radius < 1, ahead, position))


class Simulator:
    """Steps a cloth by Verlet integration."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.stepping = Stepping(scene)
        self.lattice = Lattice(scene, "previous", scene.fixed["shape"], OFFSETS)

    @property
    def substeps(self) -> int:
        return self.stepping.pace(self.params).substeps

    def step(self) -> None:
        lattice = self.lattice
        lattice.edit(self.stepping.tick)
        u = self.stepping.next(self.params)
        rest = np.hypot(*(OFFSETS * u.spacing).T)
        springs = np.column_stack([rest, u.stiffness.repeat(4), u.dampers.repeat(4)]).astype(np.float32)
        inputs = lattice.mass, lattice.linked, lattice.strides, lattice.margin, springs, u
        in_parallel(advance, lattice.blocks, 150, lattice.current, lattice.next, *inputs)
        lattice.current, lattice.next = lattice.next, lattice.current

    def read(self) -> State:
        return self.lattice.read() | self.stepping.read()
