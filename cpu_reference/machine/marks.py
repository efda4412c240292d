"""What a value carries beside itself: its *doubt*.

The value is always that of one legal float32 run. Mostly its doubt is a radius: no other legal run is further
from it than that. Where there is no such bound, the doubt is a *mark*, which says why, and at which site of
the shader it arose. A mark is held as a huge number, so that of two doubts the greater wins.
"""

from enum import IntEnum

SITES = 1 << 16  # in all the stages of one command
UNIT = 2.0**200  # no radius reaches this
STEP = SITES * UNIT  # from one kind of mark to the next


class Mark(IntEnum):
    """Each outweighs those before it."""

    UNSURE = 1  # its bound is lost, or it depends on a comparison that rounding leaves undecided
    ORDERED = 2  # it depends on the order of atomics
    NEAR = 3  # in another legal run it would be undefined
    INFINITE = 4  # from an overflow or a division
    NAN = 5
    UNKNOWN = 6  # it is made up, as after a fault that has been noted, and nothing is held against it
    FAULT = 7  # unset or undefined. It is a fault once it is used


# For compiled code: the least doubt of each kind. The site, times UNIT, is added to it.
UNSURE, ORDERED, NEAR, INFINITE, NAN, UNKNOWN, FAULT = (each * STEP for each in Mark)

# What is known of a word of memory before a command, one byte each.
FILLED, NEVER_FILLED, VAGUE = range(3)  # the last gives the mark UNSURE


def mark_of(doubt: float) -> Mark | None:
    return Mark(int(doubt // STEP)) if doubt >= STEP else None


def site_of(doubt: float) -> int:
    return int(doubt / UNIT) % SITES


def made_up(number: int) -> float:
    """A float for an input that the driver has optimised away, and so holds no value for.

    No result depends on it. These are all different, and lie in the domain of every function.
    """
    return 0.3 + 0.6 * (number * 0.618034 % 1)
