"""The drops' step in bounded numbers: the judge of ports/instancing.py and of simulator.py."""

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, helper, less, num, outcomes
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.instancing.scenes import Params
from glports.cpu_reference.scene import Scene, ticks


@helper
def wrapped(x: Num, extent: float, size: Num, branch: Branch) -> Num:
    """Ours, not the article's. A drop jumps only once it is out of sight."""
    if less(extent + size, x, branch):
        return x - (extent + size + size)
    if less(x, -size, branch):
        return x + (extent + size + size)
    return x


def advance(
    i: int,
    branch: Branch,
    position: np.ndarray,
    velocity: np.ndarray,
    forces: np.ndarray,
    inv_mass: np.ndarray,
    size: np.ndarray,
    p: Params,
) -> tuple[Num, Num, Num, Num]:
    # As in the article, dt enters the velocity twice and the position not at all.
    per_force = num(inv_mass[i]) * p.dt
    vx = velocity[i, 0] + (num(forces[i, 0]) + p.push[0]) * per_force * p.dt
    vy = velocity[i, 1] + (num(forces[i, 1]) + p.push[1]) * per_force * p.dt
    x, y = position[i, 0] + vx, position[i, 1] + vy
    if p.wrap:
        x = wrapped(x, p.width, num(size[i]), branch)
        y = wrapped(y, p.height, num(size[i]), branch)
    return x, y, p.drag * vx, p.drag * vy


def expect(scene: Scene[Params]) -> Expectation:
    s = scene.state
    inputs = s["position"], s["velocity"], s["forces"], s["inv_mass"], s["size"], scene.params
    return outcomes(advance, len(s["position"]), {"position": 2, "velocity": 2}, *inputs).exactly(
        forces=np.zeros_like(s["forces"]),
        mass=s["mass"],
        inv_mass=s["inv_mass"],
        size=s["size"],
        tick=ticks(scene.tick + 1),
    )
