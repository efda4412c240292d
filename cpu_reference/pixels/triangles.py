"""Which pixels a triangle must and may cover, and what its varyings can be there.

The driver's triangle is ours with each corner moved a little: by the vertex's own bound, and by
snapping to the subpixel grid. So what it draws at a pixel's centre is what ours has *somewhere in a
small box* around that centre. A box inside the triangle must be covered, one that touches it may be.

The edge functions are homogeneous (Olano and Greer, 1997), so nothing is ever clipped.
"""

import math
from dataclasses import replace

import numpy as np

from glports.cpu_reference.compiling.jit import helper, kernel
from glports.cpu_reference.pixels.stages import FIXED, Fragments, Raster, collect

X, Y, Z, W = range(4)
BOX = ((-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0))


def triangles(raster: Raster, vertices: np.ndarray, indices: np.ndarray) -> Fragments:
    """`vertices` are BOUNDED rows: gl_Position, then the varyings. gl_FrontFacing is added as a last one."""
    return rasterised(raster, vertices, indices, vertices.shape[1] - 3)


def numbered_triangles(
    raster: Raster, vertices: np.ndarray, indices: np.ndarray
) -> tuple[Fragments, np.ndarray]:
    """The same, and for each fragment the three indices of its triangle."""
    fragments = rasterised(raster, vertices, indices, vertices.shape[1] - 2)
    numbers = fragments.values["value"][:, -2].astype(np.int64)
    return replace(fragments, values=np.delete(fragments.values, -2, axis=1)), indices.reshape(-1, 3)[numbers]


def rasterised(raster: Raster, vertices: np.ndarray, indices: np.ndarray, varyings: int) -> Fragments:
    """If there is room for one more varying, it takes gl_PrimitiveID, just before gl_FrontFacing."""
    value = np.ascontiguousarray(vertices["value"])
    radius = np.ascontiguousarray(vertices["radius"])
    corners = np.ascontiguousarray(indices, np.int64).reshape(-1, 3)
    return collect(rasterise, varyings, raster, value, radius, corners)


def strip(indices: np.ndarray) -> np.ndarray:
    """The triangles of a GL_TRIANGLE_STRIP, or of one for each row."""
    n = np.arange(indices.shape[-1] - 2)
    return indices[..., np.column_stack([n + n % 2, n + 1 - n % 2, n + 2])].reshape(-1, 3)


@helper
def extent(v: np.ndarray) -> tuple[float, float, float, float, float]:
    """Left, right, bottom, top and the least w of the part that lies beyond the near plane."""
    left = bottom = nearest = math.inf
    right = top = -math.inf
    for a in range(3):
        b = (a + 1) % 3
        da, db = v[a, Z] + v[a, W], v[b, Z] + v[b, W]
        for t in (0.0 if da >= 0 else -1.0, da / (da - db) if (da < 0) != (db < 0) else -1.0):
            w = v[a, W] + t * (v[b, W] - v[a, W])
            if t >= 0 and w > 0:
                x = (v[a, X] + t * (v[b, X] - v[a, X])) / w
                y = (v[a, Y] + t * (v[b, Y] - v[a, Y])) / w
                left = min(left, x)
                right = max(right, x)
                bottom = min(bottom, y)
                top = max(top, y)
                nearest = min(nearest, w)
    return left, right, bottom, top, nearest


@helper
def centres(least: float, greatest: float, size: int) -> range:
    """The pixels whose centres lie between two normalised device coordinates."""
    first = (min(max(least, -1.0), 1.0) + 1) * size / 2
    last = (min(max(greatest, -1.0), 1.0) + 1) * size / 2
    return range(math.ceil(first - 0.5), math.floor(last - 0.5) + 1)


@helper
def interpolate(v: np.ndarray, r: np.ndarray, weights: np.ndarray, skew: float, out: np.ndarray) -> None:
    """A perspective-correct varying is least and greatest at corners of the box. `weights` has a row each."""
    for k in range(4, v.shape[1]):
        spread = max(v[0, k], v[1, k], v[2, k]) - min(v[0, k], v[1, k], v[2, k])
        least = math.inf
        greatest = -math.inf
        for corner in range(4):
            value = 0.0
            radius = skew * spread
            for i in range(3):
                value += weights[corner, i] * v[i, k]
                radius += abs(weights[corner, i]) * (r[i, k] + FIXED * abs(v[i, k]))
            if not radius < math.inf:
                value = 0.0
                radius = math.inf
            least = min(least, value - radius)
            greatest = max(greatest, value + radius)
        out[k - 4].value = (least + greatest) / 2
        out[k - 4].radius = (greatest - least) / 2


@kernel
def rasterise(
    raster: Raster,
    value: np.ndarray,
    radius: np.ndarray,
    corners: np.ndarray,
    pixel: np.ndarray,
    sure: np.ndarray,
    depth: np.ndarray,
    varyings: np.ndarray,
) -> int:
    count = 0
    v, r = np.empty((3, value.shape[1])), np.empty((3, value.shape[1]))
    edge = np.empty((3, 3))
    margin = np.empty(3)
    doubt = np.empty(4)
    weights = np.empty((4, 3))
    for number, triangle in enumerate(corners):
        if triangle[0] == triangle[1] or triangle[1] == triangle[2] or triangle[2] == triangle[0]:
            continue
        doubt[:] = 0
        unclipped = True
        for i in range(3):
            for k in range(value.shape[1]):
                v[i, k], r[i, k] = value[triangle[i], k], radius[triangle[i], k]
            for k in range(4):
                doubt[k] = max(doubt[k], r[i, k] + FIXED * abs(v[i, k]))
            unclipped &= abs(v[i, Z]) + r[i, Z] <= v[i, W] - r[i, W]
        left, right, bottom, top, nearest = extent(v)
        if left > right:
            continue

        # Half the box, and how far the depth can be off, in normalised device coordinates.
        dx = (doubt[X] + doubt[W]) / nearest + 2 * raster.snap / raster.width
        dy = (doubt[Y] + doubt[W]) / nearest + 2 * raster.snap / raster.height
        dz = (doubt[Z] + doubt[W]) / nearest

        # edge[i] . (x, y, 1) is zero on the edge opposite corner i, and above zero inside.
        for i in range(3):
            a, b = v[(i + 1) % 3], v[(i + 2) % 3]
            edge[i, 0] = a[Y] * b[W] - a[W] * b[Y]
            edge[i, 1] = a[W] * b[X] - a[X] * b[W]
            edge[i, 2] = a[X] * b[Y] - a[Y] * b[X]
        area = edge[0, 0] * v[0, X] + edge[0, 1] * v[0, Y] + edge[0, 2] * v[0, W]
        if area < 0:
            edge *= -1
        thinness = slope_x = slope_y = 0.0
        for i in range(3):
            margin[i] = abs(edge[i, 0]) * dx + abs(edge[i, 1]) * dy
            thinness += margin[i] * abs(v[i, W])
            slope_x = slope_x + edge[i, 0] * v[i, Z]
            slope_y = slope_y + edge[i, 1] * v[i, Z]
        dz += (abs(slope_x) * dx + abs(slope_y) * dy) / abs(area)
        may_flip = thinness >= abs(area)

        for row in centres(bottom - dy, top + dy, raster.height):
            for column in centres(left - dx, right + dx, raster.width):
                x = (2 * column + 1) / raster.width - 1
                y = (2 * row + 1) / raster.height - 1
                touches = inside = True
                z = 0.0
                for i in range(3):
                    side = edge[i, 0] * x + edge[i, 1] * y + edge[i, 2]
                    touches &= side >= -margin[i]
                    inside &= side > margin[i]
                    z += side * v[i, Z] / abs(area)
                if not touches or abs(z) - dz > 1:
                    continue
                if count < len(pixel):
                    pixel[count] = row * raster.width + column
                    sure[count] = inside and (unclipped or abs(z) + dz < 1)
                    depth[count].value = (z + 1) / 2
                    depth[count].radius = dz / 2
                    for corner in range(4):
                        at_x, at_y = x + BOX[corner][0] * dx, y + BOX[corner][1] * dy
                        whole = 0.0
                        for i in range(3):
                            weights[corner, i] = edge[i, 0] * at_x + edge[i, 1] * at_y + edge[i, 2]
                            whole += weights[corner, i]
                        for i in range(3):
                            weights[corner, i] /= max(whole, 0.0)  # past the horizon, there is no bound
                    interpolate(v, r, weights, 2 * doubt[W] / nearest, varyings[count])
                    if varyings.shape[1] > value.shape[1] - 3:
                        varyings[count, -2].value = number
                    facing = varyings[count, -1]
                    facing.value, facing.radius = (0.5, 0.5) if may_flip else (1.0 * (area > 0), 0.0)
                count += 1
    return count
