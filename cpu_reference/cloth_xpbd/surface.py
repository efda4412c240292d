"""The cloth as a surface to draw."""

from collections.abc import Mapping

import numpy as np

from glports.cpu_reference.cloth_xpbd.topology import topology_of
from glports.cpu_reference.records import pack
from glports.cpu_reference.springs.surfaces import VERTEX, Paint, Surface

LINES = 32  # of the wireframe, across the cloth
CHEQUERED = Paint((0.1, 0.45, 0.62), (0.96, 0.92, 0.86), (8 / LINES, 8 / LINES), 0.08)


def cloth_surface(fixed: Mapping[str, np.ndarray], paint: Paint = CHEQUERED) -> Surface:
    """A mesh has no columns and rows. So the pattern is projected on it at rest, along its thinnest axis."""
    rest = fixed["cloth_rest"]
    sides = np.ptp(rest, axis=0)
    across = np.sort(sides.argsort()[1:])
    # It stops just short of whole numbers at the borders, where the next square would show as a hairline.
    grid = 0.01 + (LINES - 0.02) * (rest - rest.min(axis=0))[:, across] / sides.max()
    vertices = pack(VERTEX, {"mass": np.arange(len(rest)), "around": topology_of(fixed).around, "grid": grid})
    return Surface(vertices, fixed["cloth_triangles"], paint)
