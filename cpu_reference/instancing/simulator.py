"""The drops' step in float32. The port runs this: the article simulates on the CPU.

Unlike the other simulators, it uses no lanes. The drops stay in the nine-float records that the port
uploads, and transposing those into vectors and back takes longer than the whole scalar step.
"""

import numpy as np

from glports.cpu_reference.compiling.jit import kernel
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.instancing.scenes import DROP, Params
from glports.cpu_reference.parameters import original_of
from glports.cpu_reference.records import pack, unpack
from glports.cpu_reference.scene import Scene, State, ticks


@kernel
def advance(drops: np.ndarray, p: Params) -> None:
    dt, drag = np.float32(p.dt), np.float32(p.drag)
    for drop in drops:
        for axis, extent in enumerate((np.float32(p.width), np.float32(p.height))):
            force = (drop.forces[axis] + np.float32(p.push[axis])) * (drop.inv_mass * dt)
            velocity = drop.velocity[axis] + force * dt
            position = drop.position[axis] + velocity
            if p.wrap and position > extent + drop.size:
                position -= extent + drop.size + drop.size
            elif p.wrap and position < -drop.size:
                position += extent + drop.size + drop.size
            drop.position[axis] = position
            drop.velocity[axis] = velocity * drag
            drop.forces[axis] = 0


class Simulator:
    """Steps the drops, in the very records that the port uploads."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.drops = pack(DROP, scene.state)

    def step(self) -> None:
        params = original_of(self.params)  # with more, a copy of the port would compile this on every run
        in_parallel(lambda first, end: advance(self.drops[first:end], params), len(self.drops), 2)
        self.tick += 1

    def add(self, drops: State) -> None:
        self.drops = np.concatenate([self.drops, pack(DROP, drops)])

    def read(self) -> State:
        return unpack(self.drops) | {"tick": ticks(self.tick)}
