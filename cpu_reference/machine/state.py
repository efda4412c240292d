"""All that the compiled interpreter reads and writes, and how it notes a fault."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.compiling.jit import lean_helper
from glports.cpu_reference.machine.code import LINE_SHIFT

# A range of words, as one binding sees it.
VIEW = np.dtype(
    [
        ("start", "i8"),
        ("size", "i8"),
        ("cells", "i8"),  # where its shadow starts, or -1 if nothing in this shader writes to it
        ("store", "i8"),  # the buffer or texture level, which other views may share
        ("space", "i8"),
        ("known", "i8"),  # 0 if the driver holds nothing for it, so that every value is unsure
        # Of a texture
        ("extent", "i8", 3),
        ("channels", "i8"),
        ("levels", "i8"),
        ("mipmaps", "i8"),  # the view of level 1
        ("least", "f8"),  # of the values that the format can hold
        ("greatest", "f8"),
        ("step", "f8"),  # between two of them: absolute,
        ("relative_step", "f8"),  # and relative
        # Of a sampler
        ("wrap", "i8", 3),
        ("linear", "i8", 2),  # when magnifying, and when minifying
        ("lod", "f8", 3),  # bias, least and greatest
        ("mipmapped", "i8"),
    ],
    align=True,
)

# The shadow of a word that may be written.
CELL = np.dtype(
    [
        ("value", "f8"),
        ("radius", "f8"),
        ("taint", "i4"),
        ("who", "i4"),  # stored it last: an invocation's number, from 1
        ("site", "i4"),
        ("writers", "i2"),  # of this work group that have stored this same value
        ("store", "i2"),
        ("kind", "i1"),
        ("atomic", "i1"),
    ],
    align=True,
)

# Up to two invocations that have made one kind of access to a word. Of two, one is not the next to come.
ACCESS = np.dtype([(name, "i4") for name in ("who", "other", "when", "site", "other_site")], align=True)
READS, WRITES, ATOMICS = range(3)

# Bits of `touched`.
WAS_READ, WAS_WRITTEN, WAS_ATOMIC = 1, 2, 4

RUN = np.dtype(
    [
        ("group_size", "i8", 3),
        ("group_count", "i8", 3),
        ("invocations", "i8"),  # in all: a draw's last group may be short
        ("budget", "i8"),  # of work, after which no further group is begun
        ("patience", "i8"),  # the most work for one group
        ("traced", "i8"),
        ("blur", "f8"),  # see memory.blurred
        ("lenient", "i8"),
        ("carried", "i8"),
        ("shared", "i8"),  # the view of shared memory
        # What changes
        ("work", "i8"),  # instructions times lanes
        ("first", "i8"),  # the number of this group's first invocation
        ("lanes", "i8"),
        ("clock", "i8"),  # counts barriers and memory barriers
        ("last_barrier", "i8"),
        ("journal_size", "i8"),
        ("trace_size", "i8"),
        ("longest_loop", "i8"),
        ("abandoned", "i8"),  # a Stop
    ],
    align=True,
)

LANE = np.dtype(
    [
        ("inside", "i8"),  # 1 + the region of an ORDERED branch that it has yet to leave
        ("acquired", "i8"),  # whether it has taken a branch on the result of an atomic
        ("fenced", "i8", 4),  # for each Space: the clock at its last memory barrier,
        ("visible", "i8", 4),  # and at the last one that a barrier() has followed
    ],
    align=True,
)

# The columns of a region: all that may run between a branch and the place where its arms meet again.
REJOIN, HAS_BARRIER, FIRST_VARIABLE, FIRST_VIEW, END_OF_VIEWS = range(5)

# The columns of a fault. After them comes a column for each lane, so that none is counted twice.
WHAT, AT, OTHER_AT, WHO, OTHER_WHO, DETAIL, LIMIT, COUNT, SEEN = range(9)
MOST_FAULTS = 48


class Fault(IntEnum):
    NONE = 0
    RACE = 1  # DETAIL: a Cause
    SAME_VALUE = 2
    SELF_ORDERED = 3
    DIVERGED = 4  # DETAIL of LIMIT lanes came
    USED = 5  # OTHER_AT: the origin
    OUT_OF_RANGE = 6  # the index DETAIL, of LIMIT
    ENDLESS = 7  # DETAIL: iterations


class Cause(IntEnum):
    """Why two accesses are not ordered."""

    NO_BARRIER = 1
    OTHER_GROUP = 2
    NOT_FENCED = 3


class Stop(IntEnum):
    """Why a work group was not run to its end."""

    FAULT = 1
    UNSURE_BARRIER = 2
    WAITING = 3
    TOO_LONG = 4


class Machine(NamedTuple):
    """The state of one command's run."""

    code: np.ndarray
    regions: np.ndarray
    assigned: np.ndarray  # the variables and views that the regions list

    value: np.ndarray  # [register, lane]
    radius: np.ndarray
    taint: np.ndarray
    next: np.ndarray  # [lane]: the instruction that it waits at
    active: np.ndarray
    lane: np.ndarray  # LANE

    views: np.ndarray
    words: np.ndarray  # of all the stores, end to end
    marks: np.ndarray  # [word]: its taint when the command began,
    radii: np.ndarray  # and its radius
    touched: np.ndarray
    cells: np.ndarray
    accesses: np.ndarray  # [cell, READS or WRITES or ATOMICS]
    journal: np.ndarray  # the cells that this group has written
    doubt: np.ndarray  # [store, lane]: the taint of a write that the lane may or may not have made
    doubted: np.ndarray  # [store]: the greatest of those, in any group

    run: np.ndarray  # one RUN
    faults: np.ndarray
    trace: np.ndarray  # rows: site, value, radius, taint and four indices


@lean_helper
def note(
    faults: np.ndarray,
    what: int,
    at: int,
    other_at: int,
    lane: int,
    who: int,
    other: int,
    detail: int,
    limit: int,
) -> None:
    """One row stands for all the invocations that share a fault and its two lines."""
    for row in range(len(faults)):
        if faults[row, WHAT] == 0:
            faults[row, WHAT] = what
            faults[row, AT] = at
            faults[row, OTHER_AT] = other_at
            faults[row, WHO] = who
            faults[row, OTHER_WHO] = other
            faults[row, DETAIL] = detail
            faults[row, LIMIT] = limit
        if (
            faults[row, WHAT] == what
            and faults[row, AT] >> LINE_SHIFT == at >> LINE_SHIFT
            and faults[row, OTHER_AT] >> LINE_SHIFT == other_at >> LINE_SHIFT
        ):
            faults[row, COUNT] += faults[row, SEEN + lane] != who
            faults[row, SEEN + lane] = who
            return
