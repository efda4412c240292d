"""What is known of a driver's rasteriser."""

import math
from typing import Any, NamedTuple

# The OpenGL specification ("Floating-Point Computation") asks the fixed stages for about 1 part in 10^5.
FIXED = 1e-5
# Each way to round, by the share of a step that is added to a size before its fraction of a step is cut off.
ROUNDINGS = {0.5: "to the nearest", 0.0: "down to a", 1 - 1e-9: "up to a"}


class Raster(NamedTuple):
    """The framebuffer's size, and what the driver reports of its own precision."""

    width: int
    height: int
    snap: float  # pixels that a vertex may move: 2 ** -GL_SUBPIXEL_BITS
    point_least: float
    point_greatest: float
    point_grain: float
    # The core profile clamps a point's size to `point_greatest`, and the compatibility profile to this.
    # A driver that reports both may use either.
    point_greatest_aliased: float = 0.0
    # The rest are faults of drivers.
    point_shift: tuple[float, float] = (0.0, 0.0)  # in pixels
    point_rounding: tuple[float, float] = (0.0, 0.0)  # the step of the sizes, and one of ROUNDINGS


class Misdrawing(NamedTuple):
    """A picture that fails is tried again with exactly this fault built in, and with the same bounds.
    If it then passes, the fault is named."""

    what: str
    raster: dict[str, Any]  # fields of a Raster
    renderer: str | None = None  # the only one that has it, if it is not a habit of several


SHIFTED_POINTS = Misdrawing(
    "softpipe draws every point 1/8 of a pixel right of its place and 1/8 below it",
    {"point_shift": (0.125, -0.125)},
    renderer="softpipe",
)
ROUNDED_POINTS = [
    Misdrawing(f"The driver rounds each point's size {way} {unit}", {"point_rounding": (step, share)})
    for unit, step in (("whole number", 1.0), ("multiple of 1/8", 0.125))
    for share, way in ROUNDINGS.items()
]
UNCLAMPED_POINTS = Misdrawing(
    "The driver draws points that are larger than GL_POINT_SIZE_RANGE allows", {"point_greatest": math.inf}
)
MISDRAWINGS = SHIFTED_POINTS, *ROUNDED_POINTS, UNCLAMPED_POINTS
