"""What the spring ports take as given: the longest step that cannot explode, and a script's edits.

An explicit step is stable only if it is short beside the fastest vibration. No row of the stiffness matrix
sums to more than twice a mass's springs (Gershgorin), so with K their total stiffness, w^2 <= 2 K / m
whatever the shape. The same argument bounds the fastest damping rate.

The check cannot judge any of this. tests/inputs/test_springs.py does.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import require

MARGIN = 0.8  # the limits are for small motions about a rest shape; real ones are neither
MOST_SUBSTEPS = 10_000

Dt: TypeAlias = Annotated[
    float,
    About(
        "a time step to take as it is; 0 cuts `interval` into stable ones",
        0.0,
        100.0,
        label="Fixed time step",
        slider=(0, 0.1),
        internal=True,
    ),
]
Interval: TypeAlias = Annotated[
    float,
    About(
        "the time that one step covers, when dt is 0",
        1e-6,
        100.0,
        label="Time per step",
        slider=(0.001, 0.09),
        internal=True,
    ),
]

# The actions of a script: see script.py.
P = TypeVar("P", bound=Any)
PIN, UNPIN, MOVE = range(3)  # each also stops the mass
SCALES = {3: "stiffness", 4: "damping", 5: "rest_length"}  # multiplied by x, from that tick on


class Pace(NamedTuple):
    """How many substeps make a step, and the length of each."""

    substeps: int
    dt: float


def symplectic_limit(stiffness: float, damping: float, mass: float) -> float:
    """For Verlet and for symplectic Euler: the root of (w dt)^2 + 2 rate dt = 4.

    `stiffness` is the total of a mass's springs. `damping` is its drag plus twice its springs' dampers.
    """
    rate = damping / mass
    return 4 / max(rate + math.sqrt(rate**2 + 8 * stiffness / mass), 1e-30)


def pace(dt: float, interval: float, limit: float) -> Pace:
    substeps = 1 if dt else max(math.ceil(interval / (MARGIN * limit)), 1)
    return Pace(substeps, dt or interval / substeps)


def require_stable(dt: float, interval: float, limit: float) -> None:
    require(
        dt <= limit,
        f"dt={dt:g} is unstable with this stiffness and damping. dt={MARGIN * limit:.2g} is stable, "
        "and dt=0 takes substeps by itself",
    )
    require(
        pace(dt, interval, limit).substeps <= MOST_SUBSTEPS,
        f"this stiffness and damping need more than {MOST_SUBSTEPS:,} substeps in a step. "
        f"dt={MARGIN * limit:.2g} is stable, and takes them one at a time",
    )


def edits_at(script: np.ndarray, tick: int) -> Iterator[tuple[int, int, np.ndarray]]:
    """The action, the mass and the place of each edit to a mass that comes before this step."""
    for when, action, mass, *place in script.tolist():
        if when == tick and action not in SCALES:
            yield int(action), int(mass), np.array(place, np.float32)


def params_at(script: np.ndarray, tick: float, params: P) -> P:
    for when, action, _, factor, *_ in script.tolist():
        if when <= tick and (name := SCALES.get(action)):
            params = params._replace(**{name: getattr(params, name) * factor})
    return params
