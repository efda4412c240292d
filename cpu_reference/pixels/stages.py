"""What passes between the stages of a picture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, dot, helper, num, outcomes, vec3, vec4
from glports.cpu_reference.expectation import BOUNDED

# The OpenGL specification ("Floating-Point Computation") asks the fixed stages for about 1 part in 10^5.
FIXED = 1e-5


class Raster(NamedTuple):
    """The framebuffer's size, and what the driver reports of its own precision."""

    width: int
    height: int
    snap: float  # pixels that a vertex may move: 2 ** -GL_SUBPIXEL_BITS
    point_least: float
    point_greatest: float
    point_grain: float
    point_shift: tuple[float, float] = (0.0, 0.0)  # in pixels: a driver's fault, see tools/check/faults.py
    rounds_points: bool = False  # another: their sizes, to whole numbers


@dataclass(frozen=True)
class Fragments:
    """In the order of drawing."""

    pixel: np.ndarray  # y * width + x, from the bottom left
    sure: np.ndarray  # must be drawn; the others may be
    depth: np.ndarray  # BOUNDED
    values: np.ndarray  # BOUNDED, a row each: varyings, and after shading, RGBA

    def where(self, chosen: np.ndarray) -> "Fragments":
        return Fragments(self.pixel[chosen], self.sure[chosen], self.depth[chosen], self.values[chosen])

    def shaded(self, rule: Callable[..., Any], *uniforms: Any, width: int = 4) -> "Fragments":
        """Run `rule(i, branch, varyings, *uniforms)` on each fragment."""
        return replace(self, values=each(rule, len(self.pixel), width, self.values, *uniforms))

    def kept(self, rule: Callable[..., Any], *uniforms: Any) -> "Fragments":
        """GLSL's `discard`. The rule gives 1 to keep a fragment, and 0 to drop it."""
        least, greatest = ends(self.shaded(rule, *uniforms, width=1).values[:, 0])
        return replace(self, sure=self.sure & (least > 0.5)).where(greatest > 0.5)


def ends(bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest. What the twin could not bound may be anything."""
    known = np.isfinite(bounds["value"]) & np.isfinite(bounds["radius"])
    value = np.where(known, bounds["value"], 0)
    radius = np.where(known, bounds["radius"], np.inf)
    return value - radius, value + radius


def each(rule: Callable[..., Any], count: int, width: int, *arguments: Any) -> np.ndarray:
    """Like `outcomes`, but with one row an element, which spans all of that element's outcomes."""
    result = outcomes(rule, count, {"all": width}, *arguments)
    rows = result.bounded["all"]
    spans = rows[:count].copy()  # every element's first outcome comes first, in order
    others = result.element[count:]
    with np.errstate(invalid="ignore"):
        reach = np.abs(rows["value"][count:] - spans["value"][others]) + rows["radius"][count:]
    np.maximum.at(spans["radius"], others, reach)
    return spans


def collect(rasterise: Callable[..., int], varyings: int, *arguments: Any) -> Fragments:
    """A rasteriser fills the arrays as far as they go, and returns how many fragments there are."""
    room = 1 << 16
    while True:
        depth = np.empty(room, BOUNDED)
        values = np.empty((room, varyings), BOUNDED)
        arrays = np.empty(room, np.int64), np.empty(room, bool), depth, values
        if (count := rasterise(*arguments, *arrays)) <= room:
            return Fragments(*(array[:count] for array in arrays))
        room = count


@helper
def transform(matrix: np.ndarray, point: Vec, w: Any) -> tuple[Vec, Num]:
    """GLSL's `matrix * vec4(point, w)`, as xyz and w."""
    p = vec4(point, w)
    xyz = Vec(dot(vec4(matrix[0]), p), dot(vec4(matrix[1]), p), dot(vec4(matrix[2]), p))
    return xyz, dot(vec4(matrix[3]), p)


def opaque(i: int, branch: Branch, varyings: np.ndarray) -> tuple[Vec, Num]:
    """The fragment rule `vec4(colour, 1.0)`, where the colour is the first varying."""
    return vec3(varyings[i]), num(1.0)
