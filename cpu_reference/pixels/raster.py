"""What is known of a driver's rasteriser."""

from typing import Any, NamedTuple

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
    point_shift: tuple[float, float] = (0.0, 0.0)  # in pixels: a driver's fault
    rounds_points: bool = False  # another: their sizes, to whole numbers


class Misdrawing(NamedTuple):
    """A picture that fails is tried again with exactly this fault built in, and with the same bounds.
    If it then passes, the fault is named."""

    what: str
    raster: dict[str, Any]  # fields of a Raster


SHIFTED_POINTS = Misdrawing(
    "softpipe draws every point 1/8 of a pixel right of its place and 1/8 below it",
    {"point_shift": (0.125, -0.125)},
)
ROUNDED_POINTS = Misdrawing("The driver rounds each point's size to a whole number", {"rounds_points": True})
MISDRAWINGS = SHIFTED_POINTS, ROUNDED_POINTS
