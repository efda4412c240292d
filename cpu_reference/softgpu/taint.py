"""What a value carries beside itself: an error radius, or else a taint.

The value is always that of one legal float32 run, and no other legal run is further from it than its radius.
A value with no such bound is *tainted*. Its taint says why, and at which site of the shader that arose.
As in NaN-boxing, a taint is kept in the radius's own float, as a number of MIN_TAINT or more. So the maximum
of two radii passes on the worse taint.
"""

from enum import IntEnum

SITES = 1 << 16  # in all the stages of one command
UNIT = 2.0**200  # no radius reaches this
MIN_TAINT = SITES * UNIT  # from one kind of taint to the next


class Taint(IntEnum):
    """Why a value has no bound. Each outweighs those before it."""

    UNSURE = 1  # its bound is lost, or it depends on a comparison that rounding leaves undecided
    ORDERED = 2  # it depends on the order of atomics
    NEAR = 3  # in another legal run it would be undefined
    INFINITE = 4  # from an overflow
    DIVIDED_BY_ZERO = 5  # it is infinite too, and GLSL defines that
    NAN = 6
    # A NaN that right shaders compare, as ray tracers do. It comes of a division by zero, as in 0 * (1 / 0),
    # or of min() or max() of a NaN and a number, where GLSL allows either and GPUs take the number.
    NAN_OR_NUMBER = 7
    NAN_DECIDED = 8  # a NaN has turned a comparison that it depends on. It is a fault once it is used
    UNKNOWN = 9  # it is made up, as after a fault that has been noted, and nothing is held against it
    FAULT = 10  # unset or undefined. It is a fault once it is used


# For compiled code: the least radius of each kind. The site, times UNIT, is added to it.
UNSURE, ORDERED, NEAR, INFINITE, DIVIDED_BY_ZERO, NAN, NAN_OR_NUMBER, NAN_DECIDED, UNKNOWN, FAULT = (
    each * MIN_TAINT for each in Taint
)
# Most unset values may be anything, even NaN. One of these is added to the FAULT of one that may not.
IS_FINITE, IS_ZERO_TO_ONE = UNIT / 4, UNIT / 2

# What is known of a word of memory before a command, one byte each.
FILLED, NEVER_FILLED, VAGUE = range(3)  # the last gives the taint UNSURE


def taint_of(radius: float) -> Taint | None:
    return Taint(int(radius // MIN_TAINT)) if radius >= MIN_TAINT else None


def site_of(radius: float) -> int:
    return int(radius / UNIT) % SITES


def placeholder(number: int) -> float:
    """Return a float for an input that the driver has optimised away, and so holds no value for.

    No result depends on it. These are all different, and lie in the domain of every function.
    """
    return 0.3 + 0.6 * (number * 0.618034 % 1)
