"""The lattice's step in float32, for `--cpu`. twin.py judges it, as it does the vertex shader."""

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, load3, store3, vector, where
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.mass_spring_volume.inputs import OFFSETS, paced
from glports.cpu_reference.mass_spring_volume.scenes import Params
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.springs.simulator import Copy, Lattice, pull

LENGTHS = np.linalg.norm(OFFSETS, axis=1)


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
    p: Params,
) -> None:
    for block in range(first, end):
        i = margin + block * WIDTH
        position = load3(old.position, i)
        velocity = load3(old.motion, i)
        mass = lanes.load(masses, i)
        force = mass * vector(p.gravity[0], p.gravity[1], p.gravity[2]) - p.damping * velocity
        for k in range(len(strides)):
            way = load3(old.position, i + strides[k]) - position
            parting = load3(old.motion, i + strides[k]) - velocity
            force += pull(way, parting, springs[k], linked[block, k])

        faster = velocity + force * (p.dt / mass)
        ahead = position + faster * p.dt
        (x, y, z), (vx, vy, vz) = lanes.xyz(ahead), lanes.xyz(faster)
        bounced = vector(p.slip * vx, p.bounce * lanes.maximum(vy, 0 - vy), p.slip * vz)
        store3(new.position, i, where(mass > 0, vector(x, lanes.maximum(y, p.floor), z), position))
        store3(new.motion, i, where(mass > 0, where(y < p.floor, bounced, faster), velocity))


class Simulator:
    """Steps a block of masses by symplectic Euler integration."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.lightest = float(scene.state["mass"].min())
        self.lattice = Lattice(scene, "velocity", scene.fixed["shape"], OFFSETS)
        self.springs = np.empty((len(OFFSETS), 3), np.float32)

    @property
    def substeps(self) -> int:
        return paced(self.lattice.script, self.tick, self.params, self.lightest)[1].substeps

    def step(self) -> None:
        lattice = self.lattice
        lattice.edit(self.tick)
        p, _ = paced(lattice.script, self.tick, self.params, self.lightest)
        self.springs[:, 0] = p.rest_length * LENGTHS
        self.springs[:, 1:] = (p.stiffness, p.damper)
        inputs = lattice.mass, lattice.linked, lattice.strides, lattice.margin, self.springs, p
        in_parallel(advance, lattice.blocks, 200, lattice.current, lattice.next, *inputs)
        lattice.current, lattice.next = lattice.next, lattice.current
        self.tick += 1

    def read(self) -> State:
        return self.lattice.read() | {"tick": ticks(self.tick)}
