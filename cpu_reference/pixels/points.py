"""The fragments of a twin's point sprites."""

import numpy as np

from glports.cpu_reference.pixels.interpolation import ACROSS_POINT, DOWN_POINT
from glports.cpu_reference.pixels.stages import Fragments, Raster, rasterised


def points(raster: Raster, vertices: np.ndarray) -> Fragments:
    """`vertices` are BOUNDED rows: gl_Position, gl_PointSize, then the varyings.

    gl_PointCoord is added as the last two.
    """
    return rasterised(raster, vertices, np.arange(len(vertices))[:, None], [ACROSS_POINT, DOWN_POINT])
