"""Run loads, stores and atomics, and check each for its bounds, for unset memory and for races."""

import math

import numpy as np

from glports.cpu_reference.bounded.allowances import FLOAT_TO_TEXEL_STEPS, TINY
from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.softgpu import instructions
from glports.cpu_reference.softgpu.instructions import Atomic, Kind, Op, Space
from glports.cpu_reference.softgpu.interpreter import races
from glports.cpu_reference.softgpu.interpreter.state import (
    ATOMIC_SHIFT,
    ATOMICS,
    BY_EVERY_LANE,
    HAS_OTHER,
    KIND_SHIFT,
    READS,
    SECOND_WORD,
    WAS_ATOMIC,
    WAS_READ,
    WAS_STORED,
    WAS_WRITTEN,
    WRITES,
    Instr,
    Problem,
    RunState,
    View,
    nan_problem,
    note,
    note_if_used,
    packed,
    row_of,
    site_in,
    taint_at,
    unpacked,
)
from glports.cpu_reference.softgpu.taint import (
    FAULT,
    INFINITE,
    IS_FINITE,
    IS_ZERO_TO_ONE,
    MIN_TAINT,
    NAN,
    NAN_DECIDED,
    NEVER_FILLED,
    ORDERED,
    UNKNOWN,
    UNSURE,
)

# The 13 bits of a float32's mantissa that a half lacks. A number with none of them set has few digits.
LOW_MANTISSA = 0x1FFF


@inlined
def value_of_bits(bits: int, kind: int) -> float:
    """Return the number that a word's bits stand for."""
    if kind == Kind.FLOAT:
        return np.float64(np.uint32(bits).view(np.float32))
    return np.float64(np.int32(bits)) if kind == Kind.INT else np.float64(bits)


@inlined
def to_bits(value: float, kind: int) -> int:
    if kind == Kind.FLOAT:
        return int(np.int64(np.float32(value).view(np.uint32)))
    return int(np.int64(value)) & 0xFFFFFFFF


@inlined
def input_radius(run: RunState, value: float, bits: int) -> float:
    """Return the radius of an input that is taken to be off by the relative error `run.input_error`.

    That stands for a compiler's regrouping. A number with few digits is taken to be exact.
    """
    if abs(value) < TINY:
        return abs(value)
    return run.input_error * abs(value) if bits & LOW_MANTISSA and abs(value) < math.inf else 0.0


@inlined
def bits_at(view: View, word: int) -> int:
    return view.cells[word].bits if view.cells and view.touched[word] & WAS_WRITTEN else view.words[word]


@inlined
def is_normalised(view: View) -> bool:
    return view.steps[0] > 0.0 and not view.relative_step


@inlined
def unset_in(view: View) -> float:
    """Return the kind of taint of a word that was never filled. A normalised format holds only numbers."""
    if not is_normalised(view):
        return FAULT
    return FAULT + (IS_FINITE if view.least < 0.0 else IS_ZERO_TO_ONE)


@lean_helper
def read_word(run: RunState, view: View, word: int, kind: int, origin: int) -> tuple[float, float]:
    """Return what a word holds now, and its radius.

    `origin` is the site to blame for a value that the shader did not put there.
    """
    bits = bits_at(view, word)
    value, radius = value_of_bits(bits, kind), 0.0
    if kind == Kind.DOUBLE:
        value = np.int64(bits_at(view, word + 1) << 32 | bits).view(np.float64)
    if view.cells and view.touched[word] & WAS_WRITTEN:
        radius = unpacked(view.cells[word].radius)
        if view.results and kind == Kind.FLOAT:
            value = view.results[word]
        if 0.0 < radius < MIN_TAINT and kind != view.touched[word] >> KIND_SHIFT:
            radius = taint_at(run, UNSURE, origin)
    elif view.validity and view.validity[word]:
        return value, taint_at(run, unset_in(view) if view.validity[word] == NEVER_FILLED else UNSURE, origin)
    elif kind == Kind.FLOAT:
        if view.precise:
            value = view.precise[word]
        if view.error and value != np.floor(value):
            radius = view.error
        if run.input_error:
            radius += input_radius(run, value, bits)
    if value != value and radius < NAN:
        radius = taint_at(run, NAN, origin)
    return value, radius


@inlined
def watch_read(run: RunState, view: View, word: int, lane: int, instr: Instr) -> None:
    """Record that a lane has read a word, and check the read against earlier writes."""
    how = view.touched[word]
    view.touched[word] = how | WAS_READ
    if view.cells:
        # A lane that has stored the value itself reads the same whoever else stored it too.
        at = WRITES * view.total + word
        if (
            how & WAS_STORED
            and view.accesses[at].serial != run.serial[lane]
            and not (how & BY_EVERY_LANE and view.accesses[at].serial >= run.serial[0])
        ):
            races.check_race(run, view, at, False, lane, instr)
        if not instr.flags & instructions.GUESS:
            if how & WAS_ATOMIC:
                races.check_race(run, view, ATOMICS * view.total + word, False, lane, instr)
            is_first = view.accesses[word].serial == 0 or not how & WAS_READ
            races.record_access(run, view, READS * view.total + word, is_first, lane, instr)


@inlined
def is_inside(run: RunState, view: View, address: int, lane: int, instr: Instr) -> bool:
    """Return whether an address lies inside the view, and note a fault if it does not."""
    if address >= 0 and address + (instr.kind == Kind.DOUBLE) < view.size:
        return True
    note(run, lane, Problem.OUT_OF_BUFFER.value, instr.site, 0, 0, 4 * address, 4 * view.size)
    return False


@lean_helper
def is_one_address(run: RunState, instr: Instr) -> bool:
    """Return whether all active lanes have the same address, and no taint on it."""
    if instr.flags & instructions.ONE_ADDRESS:
        return True
    addresses, active, stride = row_of(run, instr.b), run.active, run.stride
    first = run.begin
    while not active[first]:
        first += 1
    differing = 0
    for lane in range(first, run.end):
        differs = (addresses[lane] != addresses[first]) | (addresses[stride + lane] != 0.0)
        differing += (active[lane] != 0.0) & differs
    return differing == 0


@lean_helper
def load_untracked(run: RunState, instr: Instr, view: View) -> bool:
    """Load from memory that is all filled and not tracked. Return False if some lane needs a closer look."""
    to, addresses, active, stride = row_of(run, instr.to), row_of(run, instr.b), run.active, run.stride
    words, size, offset, kind = view.words + view.start, view.size, instr.n, instr.kind
    for lane in range(run.begin, run.end):
        if active[lane]:
            address = int(addresses[lane]) + offset
            if not 0 <= address < size or addresses[stride + lane]:
                return False
            to[lane] = value = value_of_bits(words[address], kind)
            to[stride + lane] = 0.0
            if value != value:
                return False
    return True


@lean_helper
def load(run: RunState, instr: Instr) -> None:
    to, views, addresses = row_of(run, instr.to), row_of(run, instr.a), row_of(run, instr.b)
    stride = run.stride
    is_one_word = instr.flags & instructions.ONE_VIEW != 0 and is_one_address(run, instr)
    is_special = (
        instr.flags & instructions.OF_TEXEL != 0 or run.input_error != 0.0 or instr.kind == Kind.DOUBLE
    )
    if instr.flags & instructions.ONE_VIEW and not (is_one_word or is_special):
        view = run.views[int(views[0])]
        if not (view.touched or view.validity or view.precise) and load_untracked(run, instr, view):
            return
    readers = 0
    for lane in range(run.begin, run.end):
        if not run.active[lane]:
            continue
        view = run.views[int(views[lane])]
        address, of_address = int(addresses[lane]) + instr.n, addresses[stride + lane]
        value, radius = 0.0, taint_at(run, UNKNOWN, instr.site)
        if view.misuses & WAS_READ:
            note(run, lane, Problem.MISUSE.value, instr.site, 0, 0, view.number, 0)
        elif of_address >= UNKNOWN or not view.is_known:
            pass
        elif instr.flags & instructions.OF_TEXEL and (address < instr.n or instr.n >= view.channels):
            # Outside an image all is zero, though drivers differ on an alpha that the format lacks.
            lacks_alpha = instr.n == 3 and view.channels < 4
            value = 1.0 if lacks_alpha else 0.0
            radius = taint_at(run, UNSURE, instr.site) if lacks_alpha and address < instr.n else of_address
        elif is_inside(run, view, address, lane, instr):
            value, radius = read_word(run, view, view.start + address, instr.kind, instr.m)
            radius = max(radius, of_address, run.lane_write_taints[view.store * stride + lane])
            if instr.flags & instructions.GUESS:
                radius = max(radius, taint_at(run, ORDERED, instr.site))
            if view.touched and not run.is_helper[lane]:
                watch_read(run, view, view.start + address, lane, instr)
                if instr.kind == Kind.DOUBLE:
                    view.touched[view.start + address + 1] |= WAS_READ
        to[lane], to[stride + lane] = value, radius
        # Often all lanes read one word. The tracker keeps two readers, so the rest need only the value,
        # unless they differ in their radius, or there are faults to be counted.
        readers += not run.is_helper[lane]
        if is_one_word and readers == 2 and not (run.has_write_taints or run.faults.any_pending):
            for other in range(lane, run.end):
                to[other] = value
            for other in range(lane, run.end):
                to[stride + other] = radius
            return


@inlined
def slack_for(has_bounds: bool, is_lenient: bool) -> float:
    """Return how many steps a texel may lie from the float that was stored in it."""
    if not has_bounds:
        return 0.0
    return 1.0 if is_lenient else FLOAT_TO_TEXEL_STEPS


@lean_helper
def in_format(view: View, channel: int, value: float, radius: float, slack: float) -> tuple[float, float]:
    """Return what a texel keeps of a float, and its radius.

    GL prefers the nearest step, and allows the other neighbour. `slack` comes from `slack_for`.
    """
    step = view.steps[channel]
    if view.relative_step:
        if slack and not view.least <= value <= view.greatest:
            return min(max(value, view.least), view.greatest), max(radius, UNSURE)
        if slack and radius < MIN_TAINT:
            radius += step + view.relative_step * (abs(value) + radius)
        return value, radius
    if not step:
        return value, radius
    kept = min(max(value, view.least), view.greatest) if value == value else 0.0
    if not slack:
        return kept, radius
    nearest = np.rint(kept / step) * step
    if radius >= MIN_TAINT:
        return nearest, radius
    lowest = np.ceil(min(max(value - radius, view.least), view.greatest) / step - slack) * step
    highest = np.floor(min(max(value + radius, view.least), view.greatest) / step + slack) * step
    return nearest, max(nearest - lowest, highest - nearest) + view.error


@inlined
def write(view: View, word: int, value: float, radius: float, kind: int, how: int) -> None:
    """Put a value in the tracker's cells. The store's own words stay as they were before the command."""
    cell = view.cells[word]
    cell.bits, cell.radius = to_bits(value, kind), packed(radius)
    view.touched[word] = view.touched[word] & (WAS_READ | WAS_WRITTEN) | how | kind << KIND_SHIFT
    if view.results:
        view.results[word] = value if kind == Kind.FLOAT else value_of_bits(cell.bits, Kind.FLOAT.value)
    if kind == Kind.DOUBLE:
        bits = np.float64(value).view(np.int64)
        cell.bits, view.cells[word + 1].bits, view.cells[word + 1].radius = bits, bits >> 32, packed(radius)
        view.touched[word + 1] = WAS_STORED | SECOND_WORD << KIND_SHIFT
    view.lowest, view.highest = min(view.lowest, word), max(view.highest, word + 1 + (kind == Kind.DOUBLE))


@lean_helper
def check_value(run: RunState, instr: Instr, view: View, lane: int, value: float, radius: float) -> float:
    """Note what is wrong with storing a tainted value. Return the radius that the word is to keep."""
    if view.space == Space.SHARED:  # it is only a fault once it is used
        return radius
    if radius >= FAULT and not instr.flags & instructions.COPIES:
        note_if_used(run, lane, radius, instr.site)
        return radius + (UNKNOWN - FAULT)
    if NAN <= radius < UNKNOWN:
        is_copied = instr.flags & instructions.COPIES and radius < NAN_DECIDED
        what = Problem.COPIED_NAN.value if is_copied else nan_problem(radius)
        note(run, lane, what, instr.site, site_in(radius), 0, 0, 0)
    elif INFINITE <= radius < NAN and abs(value) == math.inf:
        note(run, lane, Problem.INFINITY.value, instr.site, site_in(radius), 0, 0, 0)
    return radius


@inlined
def store(run: RunState, instr: Instr, view: View, word: int, lane: int, how: int) -> None:
    """Store one lane's value, and check the store against all earlier accesses to the word."""
    source = row_of(run, instr.c)
    value, radius = source[lane], source[run.stride + lane]
    if radius >= INFINITE:
        radius = check_value(run, instr, view, lane, value, radius)
    if instr.flags & instructions.OF_TEXEL:
        if instr.kind == Kind.FLOAT:
            value, radius = in_format(view, instr.n, value, radius, slack_for(run.has_bounds, run.is_lenient))
        elif not view.least <= value <= view.greatest:
            radius = max(radius, taint_at(run, UNSURE, instr.site))

    before, at = view.touched[word], WRITES * view.total + word
    same_value = False
    if before & WAS_STORED:
        same_value = view.cells[word].bits == to_bits(value, instr.kind) and not before & WAS_ATOMIC
        races.check_race(run, view, at, same_value, lane, instr)
        if same_value and view.accesses[at].serial != run.serial[lane]:
            radius = max(radius, unpacked(view.cells[word].radius))
    if before & WAS_ATOMIC:
        races.check_race(run, view, ATOMICS * view.total + word, False, lane, instr)
    # Whoever raced with an earlier store of this same value has been reported already.
    if before & WAS_READ and not (
        same_value
        and view.accesses[at].serial != run.serial[lane]
        and not races.precedes_barrier(run, view, at)
    ):
        races.check_race(run, view, READS * view.total + word, False, lane, instr)
    races.record_access(run, view, at, not before & WAS_STORED, lane, instr)
    write(view, word, value, radius, instr.kind, how)


@inlined
def apply_atomic(atomic: int, old: float, operand: float, comparand: float) -> float:
    """Return the value that an atomic operation leaves in memory."""
    if atomic == Atomic.ADD:
        return old + operand
    if atomic == Atomic.MIN:
        return min(old, operand)
    if atomic == Atomic.MAX:
        return max(old, operand)
    if atomic == Atomic.AND:
        return float(int(old) & int(operand))
    if atomic == Atomic.OR:
        return float(int(old) | int(operand))
    if atomic == Atomic.XOR:
        return float(int(old) ^ int(operand))
    return operand if atomic == Atomic.EXCHANGE or old == comparand else old


@lean_helper
def atomic(run: RunState, instr: Instr, view: View, word: int, lane: int) -> None:
    """Run one lane's atomic. The old value that it returns depends on the order, and so is tainted."""
    to, operand, comparand = row_of(run, instr.to), row_of(run, instr.c), row_of(run, instr.d)
    stride = run.stride
    which, before, at = (
        instr.flags & instructions.ATOMIC_MASK,
        view.touched[word],
        ATOMICS * view.total + word,
    )
    old, radius = read_word(run, view, word, instr.kind, instr.m)
    radius = max(radius, run.lane_write_taints[view.store * stride + lane])
    to[lane], to[stride + lane] = old, max(radius, taint_at(run, ORDERED, instr.site))
    if before & WAS_STORED:
        races.check_race(run, view, WRITES * view.total + word, False, lane, instr)
    if which == Atomic.READ:
        view.touched[word] |= WAS_READ
        return
    if before & WAS_READ:
        races.check_race(run, view, READS * view.total + word, False, lane, instr)

    inherited = 0.0 if which == Atomic.EXCHANGE else radius
    radius = max(operand[stride + lane], comparand[stride + lane], inherited)
    if radius >= INFINITE:
        radius = check_value(run, instr, view, lane, operand[lane], radius)
    earlier = view.accesses[at]
    if (
        before & WAS_ATOMIC
        and not races.precedes_barrier(run, view, at)
        and (earlier.serial != run.serial[lane] or earlier.flags & HAS_OTHER)
        and (which >= Atomic.EXCHANGE or earlier.flags >> ATOMIC_SHIFT != which)  # the two do not commute
    ):
        radius = max(radius, taint_at(run, ORDERED, instr.site))
    races.record_access(run, view, at, not before & WAS_ATOMIC, lane, instr)
    earlier.flags = earlier.flags & (1 << ATOMIC_SHIFT) - 1 | which << ATOMIC_SHIFT
    new = apply_atomic(which, old, operand[lane], comparand[lane])
    write(view, word, new, radius, instr.kind, WAS_ATOMIC)
    run.released = run.last_fence


@lean_helper
def store_or_atomic(run: RunState, instr: Instr) -> None:
    to, views, addresses = row_of(run, instr.to), row_of(run, instr.a), row_of(run, instr.b)
    stride = run.stride
    is_by_all = (
        run.is_work_group and run.active_count == run.lanes and instr.flags & instructions.ONE_ADDRESS != 0
    )
    how = WAS_STORED | (BY_EVERY_LANE if is_by_all else 0)
    for lane in range(run.begin, run.end):
        if not run.active[lane]:
            continue
        if instr.op == Op.ATOMIC:
            to[lane], to[stride + lane] = 0.0, taint_at(run, UNKNOWN, instr.site)
        view = run.views[int(views[lane])]
        address, of_address = int(addresses[lane]) + instr.n, addresses[stride + lane]
        if view.misuses & (WAS_STORED if instr.op == Op.STORE else WAS_STORED | WAS_READ):
            note(run, lane, Problem.MISUSE.value, instr.site, 0, 0, view.number, 0)
            continue
        if not view.is_known or (instr.flags & instructions.OF_TEXEL and instr.n >= view.channels):
            continue
        if of_address:
            races.taint_writes(run, view, lane, of_address)
        if (
            run.is_helper[lane]
            or of_address >= UNKNOWN
            or (instr.flags & instructions.OF_TEXEL and address < instr.n)
        ):
            continue
        if not is_inside(run, view, address, lane, instr):
            continue
        if instr.op == Op.STORE:
            store(run, instr, view, view.start + address, lane, how)
        else:
            atomic(run, instr, view, view.start + address, lane)
