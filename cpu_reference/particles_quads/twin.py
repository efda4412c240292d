"""The article's twin, then each particle's angle and tile: the judge of ports/particles_quads.py."""

import math
from dataclasses import replace

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, mix, num, outcomes
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.particles import twin as particles
from glports.cpu_reference.particles.look import LOOKS
from glports.cpu_reference.particles_quads.inputs import effect_of
from glports.cpu_reference.particles_quads.scenes import Params
from glports.cpu_reference.scene import Scene


def angle(i: int, branch: Branch, u: np.ndarray, time: np.ndarray, spin: float) -> Num:
    return mix(-math.pi, math.pi, u[i, 0]) + mix(-spin, spin, u[i, 1]) * (num(time[i, 1]) - num(time[i, 0]))


def expect(scene: Scene[Params]) -> Expectation:
    plain = particles.expect(effect_of(scene))
    p = scene.params
    u = particles.uniforms(scene.state["seed"], plain.exact["id"], LOOKS)
    angles = outcomes(
        angle, len(plain.element), {"angle": 1}, u[plain.element], plain.bounded["time"], p.spin
    )
    turned = replace(plain, bounded={**plain.bounded, **angles.bounded})
    return turned.exactly(tile=np.floor(u[:, 2] * p.columns * p.rows).astype(np.uint32))
