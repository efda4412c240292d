"""What a shadow map must hold, and the judge of shaders/lighting/shadow.glsl, which reads it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded import Num, Vec, helper, num, vec3
from glports.cpu_reference.bounded.numbers import between, high, low
from glports.cpu_reference.lighting.shadows import SunCamera
from glports.cpu_reference.pixels.raster import FIXED
from glports.cpu_reference.pixels.stages import Fragments, ends, transform
from glports.cpu_reference.pixels.textures import texels_reached


class Shadows(NamedTuple):
    """The uniforms of shadow.glsl, with the least and the greatest depth that each texel may hold."""

    sun: np.ndarray
    are_cast: bool
    to_shadow_map: np.ndarray
    lift: float
    nearest: np.ndarray
    furthest: np.ndarray


def shadows_of(sun: SunCamera, casters: Iterable[Fragments]) -> Shadows:
    """`casters` are what is drawn into the shadow map. With no shadows, they are never asked for."""
    side = sun.side if sun.shadows else 1
    nearest, furthest = np.ones((2, side * side))
    for fragments in casters if sun.shadows else ():
        near, far = ends(fragments.depth)
        np.minimum.at(nearest, fragments.pixel, near)
        np.minimum.at(furthest, fragments.pixel[fragments.sure], far[fragments.sure])
    depths = nearest.reshape(side, side), furthest.reshape(side, side)
    return Shadows(
        sun.direction.astype(float), bool(sun.shadows), sun.to_shadow_map, float(sun.lift), *depths
    )


@helper
def sunshine(position: Vec, normal: Vec, shadows: Shadows) -> Num:
    """1 if every texel in reach lets the sun by, 0 if none does, and otherwise anything between."""
    if not shadows.are_cast:
        return num(1.0)
    at, _ = transform(shadows.to_shadow_map, position + shadows.lift * (normal + vec3(shadows.sun)), 1.0)
    side = len(shadows.nearest)
    columns = texels_reached(at.x, side, True)
    rows = texels_reached(at.y, side, True)
    least, greatest = min(low(at.z) - FIXED, 1.0), min(high(at.z) + FIXED, 1.0)
    may_be_lit = may_be_dark = not (len(columns) and len(rows))
    for row in rows:
        for column in columns:
            is_in_map = 0 <= row < side and 0 <= column < side  # the border has the depth 1
            may_be_lit |= least <= (shadows.furthest[row, column] if is_in_map else 1.0)
            may_be_dark |= greatest > (shadows.nearest[row, column] if is_in_map else 1.0)
    return between((0.0 if may_be_dark else 1.0) - FIXED, (1.0 if may_be_lit else 0.0) + FIXED)
