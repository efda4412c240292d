"""Which pixels a point sprite must and may cover, and its gl_PointCoord there."""

import math

import numpy as np

from glports.cpu_reference.compiling.jit import helper, kernel
from glports.cpu_reference.pixels.stages import FIXED, Fragments, Raster, collect

X, Y, Z, W, SIZE = range(5)


def points(raster: Raster, vertices: np.ndarray) -> Fragments:
    """`vertices` are BOUNDED rows: gl_Position, gl_PointSize, then the varyings.

    gl_PointCoord is added as the last two.
    """
    value = np.ascontiguousarray(vertices["value"])
    radius = np.ascontiguousarray(vertices["radius"])
    return collect(rasterise, vertices.shape[1] - 3, raster, value, radius)


@helper
def projected(v: np.ndarray, r: np.ndarray, axis: int) -> tuple[float, float]:
    """A normalised device coordinate, and its radius."""
    value = v[axis] / v[W]
    return value, (r[axis] + abs(value) * r[W]) / (v[W] - r[W]) + FIXED * (1 + abs(value))


@helper
def across(offset: float, doubt: float, smallest: float, largest: float) -> tuple[float, float]:
    """0.5 + offset / size, and its radius."""
    least = min((offset - doubt) / smallest, (offset - doubt) / largest)
    greatest = max((offset + doubt) / smallest, (offset + doubt) / largest)
    return 0.5 + (least + greatest) / 2, (greatest - least) / 2 + FIXED


@kernel
def rasterise(
    raster: Raster,
    value: np.ndarray,
    radius: np.ndarray,
    pixel: np.ndarray,
    sure: np.ndarray,
    depth: np.ndarray,
    varyings: np.ndarray,
) -> int:
    count = 0
    for n in range(len(value)):
        v, r = value[n], radius[n]
        if not v[W] > r[W]:
            continue
        x, dx = projected(v, r, X)
        y, dy = projected(v, r, Y)
        z, dz = projected(v, r, Z)
        if not (abs(z) - dz <= 1 and max(abs(x), abs(y)) < 1e6):
            continue
        # GL drops a point whose centre is off screen, and yet many drivers draw the rest of it.
        kept = max(abs(x) + dx, abs(y) + dy, abs(z) + dz) < 1
        x = (x + 1) * raster.width / 2 + raster.point_shift[0]
        dx = dx * raster.width / 2 + raster.snap
        y = (y + 1) * raster.height / 2 + raster.point_shift[1]
        dy = dy * raster.height / 2 + raster.snap
        # The nearest size that the driver supports.
        doubt = r[SIZE] + raster.point_grain / 2 + raster.snap
        smallest = min(max(v[SIZE] - doubt, raster.point_least), raster.point_greatest)
        largest = min(max(v[SIZE] + doubt, raster.point_least), raster.point_greatest)
        if raster.rounds_points:
            smallest = max(np.ceil(smallest - 0.5), 1.0)
            largest = np.floor(largest + 0.5)

        reach_x, reach_y = largest / 2 + dx, largest / 2 + dy
        for row in range(
            max(math.ceil(y - reach_y - 0.5), 0), min(math.floor(y + reach_y + 0.5), raster.height)
        ):
            for column in range(
                max(math.ceil(x - reach_x - 0.5), 0), min(math.floor(x + reach_x + 0.5), raster.width)
            ):
                if count < len(pixel):
                    right = column + 0.5 - x
                    down = y - row - 0.5
                    pixel[count] = row * raster.width + column
                    sure[count] = kept and max(abs(right) + dx, abs(down) + dy) < smallest / 2
                    depth[count].value = (z + 1) / 2
                    depth[count].radius = dz / 2
                    out = varyings[count]
                    for k in range(SIZE + 1, len(v)):
                        out[k - SIZE - 1].value = v[k]
                        out[k - SIZE - 1].radius = r[k] + FIXED * abs(v[k])
                    out[-2].value, out[-2].radius = across(right, dx, smallest, largest)
                    out[-1].value, out[-1].radius = across(down, dy, smallest, largest)
                count += 1
    return count
