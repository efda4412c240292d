"""Curl noise as a sum of waves (Kraichnan, 1970; Bridson, Hourihan and Nordenstam, 2007).

Each wave is the curl of a sine wave: a flow along its own crests. It only slides those layers past each
other, which keeps every volume. That is still exact for a whole step, if the waves take turns at a particle.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_particles.py does.
"""

import math
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.particles.effects import Turbulence
from glports.cpu_reference.scene import Vec3

WAVES = 12
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))  # its multiples never repeat, so the sum shows no pattern


class Wave(NamedTuple):
    """position += dt velocity cos(wave_vector . position + phase)"""

    wave_vector: Vec3
    phase: float
    velocity: Vec3


def spectrum() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The wave vectors, velocities and frequencies, for a strength and a scale of 1."""
    n = np.arange(WAVES)
    # A wave and its opposite are the same, so the directions are spread over half of a sphere.
    up, bearing = (n + 0.5) / WAVES, n * GOLDEN_ANGLE
    level = np.column_stack([np.cos(bearing), np.zeros(WAVES), np.sin(bearing)])
    direction = level * np.sqrt(1 - up**2)[:, None] + np.outer(up, (0, 1, 0))
    sideways = np.cross((0, 1, 0), level)
    twist = 0.3 * n[:, None]  # with this, the flow is about as fast along one axis as along another
    along_crest = np.cos(twist) * sideways + np.sin(twist) * np.cross(direction, sideways)

    # An eddy is half a wave. The smallest is a third of the largest, and slower, by Kolmogorov's law.
    eddy = 3.0 ** -(5 * n % WAVES / (WAVES - 1))
    speed = np.cbrt(eddy)
    speed /= np.sqrt((speed**2).sum() / 2)  # the mean of a squared cosine is a half
    return direction * (math.pi / eddy)[:, None], along_crest * speed[:, None], (-1.0) ** n / np.sqrt(eddy)


SPECTRUM = spectrum()


def waves_of(turbulence: Turbulence, seconds: float) -> list[Wave]:
    """The waves drift, or particles from one place would all follow one path."""
    wave_vectors, velocities, frequencies = SPECTRUM
    phases = (np.arange(WAVES) ** 3 * GOLDEN_ANGLE + seconds * frequencies) % math.tau
    scaled = wave_vectors / float(turbulence.scale), phases, velocities * float(turbulence.strength)
    rows = zip(*(each.tolist() for each in scaled), strict=True)
    return [Wave(tuple(wave_vector), phase, tuple(velocity)) for wave_vector, phase, velocity in rows]
