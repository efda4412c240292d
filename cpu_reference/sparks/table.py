"""What the sparks need to know of a model's surface: how much of it each triangle is, and its colours."""

import numpy as np

from glports.cpu_reference.gltf.rig import CLAMP, MIRROR, Rig
from glports.cpu_reference.joins.body import through_the_clip
from glports.cpu_reference.joins.surface import shares_of_area, weights_in_triangle

SIDES = (16, 8, 4, 2, 1)  # powers of two, so that no rounding decides a swatch
MOST_SWATCHES = 1 << 18  # in all, unless there are more triangles than that


def areas_so_far(rig: Rig) -> np.ndarray:
    """For each triangle, the share of the surface that it and those before it make up. The last is 1."""
    running = shares_of_area(through_the_clip(rig), rig["triangles"]).cumsum()
    return (running / running[-1]).astype(np.float32)


def texel_at(coordinate: np.ndarray, size: int, wrap: int) -> np.ndarray:
    if wrap == MIRROR:
        coordinate = 1 - np.abs(coordinate % 2 - 1)
    elif wrap != CLAMP:
        coordinate = coordinate % 1
    return np.clip(coordinate * size, 0, size - 1).astype(int)


def swatches_of(rig: Rig) -> np.ndarray:
    """A small square of colours for each triangle, as RGBA bytes: (triangles, side, side, 4).

    One dispatch cannot choose among a model's textures, so they are looked up here. The two random numbers
    that place a spark in its triangle also pick its swatch.
    """
    triangles = rig["triangles"]
    side = next(side for side in SIDES if side == 1 or side**2 * len(triangles) <= MOST_SWATCHES)
    weights = weights_in_triangle(*(np.indices((side, side)) + 0.5) / side)
    swatches = np.zeros((len(triangles), side, side, 4), np.uint8)
    for part, (first, end) in enumerate(rig["part_range"]):
        uv = np.einsum("uvk,nki->nuvi", weights, rig["rest_uv"][triangles[first:end]])
        painted = np.einsum("uvk,nki->nuvi", weights, rig["rest_colour"][triangles[first:end]])
        texture = rig["part_texture"][part]
        pixels = rig[f"texture_{texture}"]
        wrap_u, wrap_v = rig["texture_wrap"][texture]
        texels = pixels[
            texel_at(uv[..., 1], pixels.shape[0], wrap_v), texel_at(uv[..., 0], pixels.shape[1], wrap_u)
        ]
        colour = texels / 255 * painted * rig["part_colour"][part]
        colour[..., 3] = colour[..., 3] >= rig["part_cutoff"][part]  # what is masked out gives unseen sparks
        swatches[first:end] = np.round(255 * np.clip(colour, 0, 1))
    return swatches
