"""All that the compiled interpreter reads and writes, and how it notes a fault."""

from enum import IntEnum
from typing import Annotated, Any, TypeAlias

import numpy as np

from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.compiling.structs import Bytes, Floats, Int32s, Ints, Struct, Words, struct
from glports.cpu_reference.softgpu.taint import FAULT, MIN_TAINT, NAN_DECIDED, SITES, UNIT

Int32: TypeAlias = Annotated[int, np.int32]
Short: TypeAlias = Annotated[int, np.uint16]


@struct
class Instr(Struct):
    """One of the interpreter's instructions: a row of instructions.INSTRUCTION."""

    op: Int32
    kind: Int32
    flags: Int32
    site: Int32
    to: Int32
    n: Int32
    m: Int32
    a: Int32
    b: Int32
    c: Int32
    d: Int32
    operands: Int32


@struct
class Cell(Struct):
    """A word that has been written."""

    bits: Annotated[int, np.uint32]
    radius: Annotated[float, np.float32]  # see `packed`


@struct
class Access(Struct):
    """One invocation's read, write or atomic on a word."""

    serial: Int32  # never 0
    site: Short
    flags: Short


# Each way to touch a word has two planes of Accesses, which hold two different invocations. So whichever
# invocation comes next, at least one of the two differs from it.
READS, WRITES, ATOMICS = 0, 2, 4
PLANES = 6
HAS_OTHER, RELEASED, ATOMIC_SHIFT = 1, 2, 2  # the flags of an Access. Above them is the last Atomic

# The bits of `touched`, which has a byte for each word. Above them is the Kind that was stored.
WAS_READ, WAS_STORED, WAS_ATOMIC, BY_EVERY_LANE, KIND_SHIFT = 1, 2, 4, 8, 4
WAS_WRITTEN = WAS_STORED | WAS_ATOMIC
SECOND_WORD = 5  # in place of a Kind: of a double


@struct
class View(Struct):
    """A buffer or a level of a texture, as one binding sees it. Other views may share its arrays.

    The arrays from `touched` to `clocks` belong to the store's Tracker.
    """

    words: Words  # as they were before the command
    validity: Bytes  # see taint.FILLED. Null if all are
    precise: Floats  # in a run in float64: the floats among the words
    touched: Bytes  # null if reads and writes are not tracked
    cells: Annotated[Any, Cell]  # null if the command cannot write to it
    results: Floats  # in a run in float64: the floats among the cells
    accesses: Annotated[Any, Access]
    clocks: Int32s  # when each Access was made. Null if the shader has no barrier and no atomic
    total: int  # words in each of those arrays
    lowest: int  # of the words that have been written,
    highest: int  # and one past the last

    number: int
    store: int  # its row of RunState.lane_write_taints
    start: int
    size: int
    space: int
    is_known: bool  # or else the driver holds nothing for it
    misuses: int  # WAS_READ and WAS_STORED, if the binding does not allow them

    # Of a texture
    extent: Annotated[Any, int, 3]
    channels: int
    levels: int
    samples: int
    mipmaps: int  # the view of its second level
    least: float  # of the values that the format can hold
    greatest: float
    steps: Annotated[Any, float, 4]  # between two of them, in each channel: absolute,
    relative_step: float  # and relative
    error: float  # of a value that is read

    # Of a sampler
    wrap: Annotated[Any, int, 3]
    filters: Annotated[Any, int, 2]  # when magnifying, and when minifying
    lod: Annotated[Any, float, 3]  # bias, least and greatest
    border: Annotated[Any, float, 4]
    swizzle: Annotated[Any, int, 4]
    comparison: int  # of a shadow sampler
    anisotropy: float
    is_cube: bool
    decoding: Floats  # if the colours are sRGB: the linear value of each byte, and then its radius


@struct
class Table(Struct):
    """Values between stages. Each slot has a row of values, and then one of radii."""

    data: Floats
    columns: int
    rows: Ints  # the row of each of the program's slots, or -1. Null if they are in order


class Problem(IntEnum):
    """The kinds of fault. The comments say what each keeps in the fields of its FaultRecord."""

    RACE = 0  # detail: a RaceCause.  limit: the Space
    SAME_VALUE = 1
    SELF_ORDERED = 2
    DIVERGED = 3  # detail of limit lanes came
    USED = 4  # other_at: the origin, here and in the next three
    NAN = 5
    COPIED_NAN = 6
    INFINITY = 7
    OUT_OF_RANGE = 8  # the index detail, of limit
    OUT_OF_BUFFER = 9  # the byte detail, of limit
    ENDLESS = 10  # detail: iterations
    WARNING = 11
    MISUSE = 12  # detail: the view
    NO_SUCH_LEVEL = 13  # as OUT_OF_RANGE
    # Those that the pipeline finds
    NOT_FETCHED = 14  # an attribute or an index, from a buffer of limit bytes
    LEFT_UNSET = 15  # as USED, in a channel of an attachment that nothing may ever need
    FEEDBACK = 16  # a texel is read, and drawn into
    OWN_FEEDBACK = 17  # the same, but only by its own fragment
    # More that the interpreter finds
    NAN_DECIDES = 18  # as NAN
    NOT_UNIFORM = 19  # the index is detail, and limit in another invocation
    NAN_COMPARED = 20  # as NAN, where a right shader may count on the comparison to fail


class RaceCause(IntEnum):
    """Why two accesses are not ordered."""

    NO_BARRIER = 0
    OTHER_GROUP = 1
    NOT_FENCED = 2


class Stop(IntEnum):
    """Why a batch was not run to its end."""

    ENDLESS = 1
    WAITING = 2


@struct
class FaultRecord(Struct):
    """One kind of fault at one pair of sites. The rest is of the first invocation that had it."""

    what: int
    at: int
    other_at: int
    invocation: int
    other: int  # in a race
    detail: int
    limit: int


MOST_ROWS = 63  # each has a bit of an int64 in Faults.pending
MOST_LISTED = 16  # texels of one level, in one lookup


@struct
class Faults(Struct):
    rows: Annotated[Any, FaultRecord]
    count: int
    is_full: bool
    pending: Ints  # for each invocation of the call under way, a bit for each row
    any_pending: bool


@struct
class RunState(Struct):
    """The state of one stage's run."""

    code: Annotated[Any, Instr]
    start: int
    operands: Ints
    regions: Ints
    assigned: Ints  # the variables and views that the regions list
    first_site: int  # of this stage, among the command's

    registers: Floats  # each is `stride` values, and then as many radii
    stride: int
    settings: Floats  # those of a rules.RuleContext, for each Kind
    input_error: float  # relative: see memory.input_radius
    has_bounds: bool
    is_lenient: bool
    seed: int  # not 0 if results are rounded at random
    loop_budget: int  # the work after which a loop is taken to be endless

    views: Annotated[Any, list[View]]
    view_count: int
    inputs: Annotated[Any, Table]
    previous: Annotated[Any, Table]
    outputs: Annotated[Any, Table]
    faults: Annotated[Any, Faults]
    scratch: Annotated[Any, float, 48]
    texel_words: Annotated[Any, int, MOST_LISTED]  # see sampling.list_texels
    texel_weights: Annotated[Any, float, MOST_LISTED]

    # The invocations
    group_size: Annotated[Any, int, 3]
    group_count: Annotated[Any, int, 3]
    batch: int  # lanes: one work group if they can wait for each other, or else as many as run well
    is_work_group: bool  # whether a batch is a work group
    origin: int  # the first invocation of the call under way
    first_serial: int
    ids: Int32s  # for fragments: the number of each,
    coverage: Bytes  # and its coverage, which says whether it is a helper
    traced: Bytes  # for each invocation of the call, or null
    draw_number: int  # within a multi-draw
    first_indices: Ints  # see indexing.check_uniform

    # The batch under way
    first: int
    lanes: int
    serial: Ints  # the number of each lane's invocation
    waits: Int32s  # for each lane, the instruction that it waits at
    active: Floats  # 1 in each lane that runs the instruction under way
    begin: int  # the range of those lanes
    end: int
    active_count: int
    vectors: Ints  # the first lane of each vector that has one
    vector_count: int
    next_wait: int  # the next instruction that any other lane waits at
    is_helper: Bytes  # a helper, or discarded: it stores nothing, and raises no fault
    region: Ints  # 1 + the region of an undecided branch that the lane has yet to leave,
    region_taint: Floats  # and the taint of its condition
    undecided_lanes: int  # lanes that are in such a region
    lane_write_taints: Floats  # [store, lane]: the taint of a write that the lane may or may not have made
    write_taint: Floats  # [store]: the greatest of those, in any batch
    has_write_taints: bool
    acquired: Bytes  # whether the lane has taken a branch on the result of an atomic

    # Time within a batch
    clock: int  # counts barriers and memory barriers
    last_barrier: int
    last_fence: int
    released: int  # the last memory barrier that an atomic has followed
    fenced: Ints  # [lane, Space]: the clock at its last memory barrier,
    visible: Ints  # and at the last one that a barrier() has followed
    access_log: Ints  # the Accesses that this batch has made: see races.VIEW_SHIFT
    access_count: int

    work: int  # instructions times lanes
    longest_loop: int
    stop: int
    trace: Floats  # rows: invocation, site, value, radius and four indices
    trace_size: int


@inlined
def row_of(run: RunState, register: int) -> Any:
    """Return a register's values. Its radii are `run.stride` further on."""
    return run.registers + register * 2 * run.stride


@inlined
def taint_at(run: RunState, kind: float, site: int) -> float:
    """Return the taint of this kind that arises at one of the stage's own sites."""
    return kind + (run.first_site + site) * UNIT


@inlined
def site_in(taint: float) -> int:
    return int(taint * (1 / UNIT)) & SITES - 1


@inlined
def nan_problem(taint: float) -> int:
    """Return what is wrong with using a value whose taint is that of a NaN, or came from one."""
    return Problem.NAN_DECIDES.value if taint >= NAN_DECIDED else Problem.NAN.value


@inlined
def packed(radius: float) -> float:
    """Make a radius fit a float32. A taint is too large for that, so it is scaled down and negated."""
    return radius * (-1 / UNIT) if radius >= MIN_TAINT else radius


@inlined
def unpacked(radius: float) -> float:
    return radius * -UNIT if radius < 0.0 else radius


@lean_helper
def record(
    faults: Faults,
    index: int,
    what: int,
    at: int,
    other_at: int,
    serial: int,
    other: int,
    detail: int,
    limit: int,
) -> None:
    """Record a fault as pending. The caller decides later whether the invocation at `index` counts."""
    number = 0
    while number < faults.count:
        row = faults.rows[number]
        if row.what == what and row.at == at and row.other_at == other_at:
            break
        number += 1
    if number == MOST_ROWS:
        faults.is_full = True
        return
    if number == faults.count:
        faults.count += 1
        row = faults.rows[number]
        row.what, row.at, row.other_at = what, at, other_at
        row.invocation, row.other, row.detail, row.limit = serial, other, detail, limit
    faults.pending[index] |= 1 << number
    faults.any_pending = True


@lean_helper
def note(
    run: RunState, lane: int, what: int, site: int, other_at: int, other: int, detail: int, limit: int
) -> None:
    """Record a fault of one lane, unless that is a helper or has been discarded."""
    if not run.is_helper[lane]:
        index = run.first - run.origin + lane
        record(
            run.faults, index, what, run.first_site + site, other_at, run.serial[lane], other, detail, limit
        )


@inlined
def note_if_used(run: RunState, lane: int, radius: float, site: int) -> None:
    if radius >= FAULT:
        note(run, lane, Problem.USED.value, site, site_in(radius), 0, 0, 0)
