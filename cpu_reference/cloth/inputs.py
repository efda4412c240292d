"""What one step of the cloth is given: its length, the springs' constants, the wind and the ellipsoid.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_cloth.py does.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.cloth.params import Params
from glports.cpu_reference.scene import Scene, Vec3, ticks
from glports.cpu_reference.springs.inputs import Pace, pace, params_at, symplectic_limit


class Inputs(NamedTuple):
    """What one step takes besides the masses. The shader gets these as uniforms."""

    dt: float
    last_dt: float
    stiffness: np.ndarray  # of the three kinds
    dampers: np.ndarray
    spacing: np.ndarray  # at rest
    damping: float
    gravity: Vec3
    wind: np.ndarray
    sail: float
    floor: float
    to_ball: np.ndarray  # (3, 4): takes the ellipsoid to the unit ball
    from_ball: np.ndarray  # (3, 3): takes a push there back


def limit_of(p: Params, lightest: float) -> float:
    return symplectic_limit(
        4 * p.stiffness * (1 + p.shear + p.bend), p.damping + p.sail + 8 * sum(p.dampers), lightest
    )


def wind_at(p: Any, time: float) -> np.ndarray:
    """Gusts turn the wind about the vertical, by the sum of two waves."""
    swing = p.gusts * (math.sin(1.9 * time) + 0.6 * math.sin(4.7 * time))
    x, y, z = p.wind
    c, s = math.cos(swing), math.sin(swing)
    return np.array([c * x - s * z, y, s * x + c * z], np.float32)


class Stepping:
    """Works out each step's inputs, and keeps the two numbers of the state that they depend on."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.fixed = scene.fixed
        self.lightest = float(scene.state["mass"].min())
        self.tick = scene.tick
        self.last_dt = float(scene.state["last_dt"])
        self.time = float(scene.state["time"])
        self.to_ball = np.linalg.inv(scene.fixed["ellipsoid"])[:3].astype(np.float32)
        # OpenCloth's push. The exact one would be the matrix itself; this lands near the surface, not on it.
        axes = scene.fixed["ellipsoid"][:3, :3]
        self.from_ball = (axes / (axes**2).sum(axis=1, keepdims=True)).astype(np.float32)
        self.nowhere = np.array([(0, 0, 0, 2)] * 3, np.float32)  # takes every point outside the ball

    def pace(self, params: Params) -> Pace:
        p = params_at(self.fixed["script"], self.tick, params)
        return pace(p.dt, p.interval, limit_of(p, self.lightest))

    def next(self, params: Params) -> Inputs:
        p = params_at(self.fixed["script"], self.tick, params)
        dt = self.pace(params).dt
        inputs = Inputs(
            dt=dt,
            last_dt=self.last_dt or dt,
            stiffness=np.array([p.stiffness, p.stiffness * p.shear, p.stiffness * p.bend], np.float32),
            dampers=np.array(p.dampers, np.float32),
            spacing=(p.rest_length * self.fixed["spacing"]).astype(np.float32),
            damping=p.damping,
            gravity=p.gravity,
            wind=wind_at(p, self.time),
            sail=p.sail,
            floor=p.floor,
            to_ball=self.to_ball if p.ellipsoid else self.nowhere,
            from_ball=self.from_ball,
        )
        self.tick = self.tick + 1
        self.last_dt = dt
        self.time = self.time + dt
        return inputs

    def read(self) -> dict[str, np.ndarray]:
        return {"tick": ticks(self.tick), "last_dt": np.array(self.last_dt), "time": np.array(self.time)}
