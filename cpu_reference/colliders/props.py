"""Meshes and sets of colliders that the scenes of several techniques share."""

import numpy as np

from glports.cpu_reference.colliders.inputs import rotations_by
from glports.cpu_reference.colliders.meshes import BOX_CORNERS, BOX_TRIANGLES
from glports.cpu_reference.colliders.shapes import (
    STILL,
    Box,
    Capsule,
    Collider,
    Motion,
    Plane,
    Solid,
    Sphere,
)
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.springs.surfaces import mesh_of

WEDGE = BOX_CORNERS * (0.2, 0.04, 0.5) * (1 + 0.3 * BOX_CORNERS[:, 2:])


def turned(vector: Vec3) -> np.ndarray:
    return rotations_by(np.array([vector]))[0]


def torus(radius: float, thickness: float, rings: int = 32, sides: int = 14) -> tuple[np.ndarray, np.ndarray]:
    """Positions and triangles, round the y axis."""
    around, across = np.mgrid[0 : 2 * np.pi : (rings + 1) * 1j, 0 : 2 * np.pi : (sides + 1) * 1j]
    out = radius + thickness * np.cos(across)
    points = np.dstack([out * np.cos(around), thickness * np.sin(across), out * np.sin(around)])
    return points.reshape(-1, 3), mesh_of(np.arange(around.size).reshape(around.shape))[1]


def gauntlet(size: float, speed: float) -> dict[Collider, Motion]:
    """For the check: every kind, within `size` of the origin. They overlap, and most turn and move."""

    def motion(sway: Vec3, spin: Vec3) -> Motion:
        x, y, z = size * np.array(sway)
        a, b, c = speed * np.array(spin)
        return Motion((x, y, z), speed, (a, b, c))

    def at(*point: float) -> np.ndarray:
        return size * np.array(point)

    ring = Solid(
        *torus(0.33 * size, 0.1 * size, 7, 4), at(-0.4, 0.25, -0.35), turned((0.5, 0.2, 0.7)), 0.07 * size
    )
    wedge = Solid(at(0.5, 0.5, -0.1) + size * WEDGE, BOX_TRIANGLES, cell_size=0.03 * size)
    return {
        wedge: motion((0.1, -0.1, 0.1), (0.1, 0.3, 0.2)),
        Sphere(at(0.45, -0.3, 0.4), 0.38 * size): motion((0.3, 0.2, -0.1), (0.0, 0.0, 0.0)),
        ring: motion((-0.1, 0.2, 0.3), (0.3, -0.5, 0.2)),
        Box(at(-0.4, -0.45, 0.35), at(0.45, 0.3, 0.36), turned((0.05, 0.4, -0.08))): STILL,
        Plane(at(0.1, -0.6, 0.0), (0.1, 1.0, -0.07)): motion((0.0, 0.05, 0.0), (0.02, 0.0, 0.03)),
        Capsule(at(0.2, -0.4, -0.6), at(0.6, 0.5, -0.1), 0.2 * size): motion(
            (0.1, 0.0, 0.2), (0.2, 0.6, -0.4)
        ),
        Box(at(0.1, 0.4, 0.45), at(0.5, 0.01, 0.3), turned((0.6, 0.1, 0.3))): motion(
            (0.2, -0.3, 0.1), (-0.5, 0.3, 0.4)
        ),
    }
