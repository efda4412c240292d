"""Loads, stores and atomics."""

import numpy as np

from glports.cpu_reference.bounded.numbers import TINY, Num
from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.machine.code import (
    CLEAN,
    COHERENT,
    COPIES,
    HOW,
    KIND_MASK,
    OF_TEXEL,
    ORDERED,
    SITE,
    TO,
    UNSET,
    UNSURE,
    A,
    Atomic,
    B,
    C,
    D,
    Kind,
    M,
    N,
    Space,
    int64,
    unsigned,
)
from glports.cpu_reference.machine.shadow import (
    Record,
    may_race,
    races_with,
    raise_doubt,
    remember,
    under_doubt,
    watch_read,
)
from glports.cpu_reference.machine.state import (
    ATOMICS,
    READS,
    WAS_ATOMIC,
    WAS_READ,
    WAS_WRITTEN,
    WHAT,
    WRITES,
    Fault,
    Machine,
    note,
)


@inlined
def blurred(value: float, word: int, blur: float) -> float:
    """The radius of an input that is taken to be off by the relative error `blur`.

    That stands for what the twins' rules do not cover: a compiler's regrouping, or a reference that began
    from float64. A number with few digits is taken to be exact.
    """
    if abs(value) < TINY:
        return abs(value) if blur else 0.0
    return blur * abs(value) if word & 0xFFF and value != np.floor(value) else 0.0


@inlined
def decoded(words: np.ndarray, at: int, kind: int, blur: float) -> Num:
    word = words[at]
    if kind == Kind.FLOAT:
        value = np.float64(np.uint32(word).view(np.float32))
        return Num(value, blurred(value, word, blur) if blur else 0.0)
    if kind == Kind.DOUBLE:
        value = np.int64(np.int64(words[at + 1]) << 32 | np.int64(word)).view(np.float64)
        return Num(value, blur * 2.0**-28 * abs(value) if value != np.floor(value) else 0.0)
    return Num(np.float64(np.int32(word)) if kind == Kind.INT else np.float64(word), 0.0)


@inlined
def encoded(value: float, kind: int) -> int:
    if kind == Kind.FLOAT:
        return int64(np.float32(value).view(np.uint32))
    if kind == Kind.DOUBLE:
        return int64(np.float64(value).view(np.int64))
    return int64(value) & 0xFFFFFFFF


@inlined
def current(m: Machine, view: Record, address: int, kind: int, lane: int, origin: int) -> tuple[Num, int]:
    """What a word holds now, and its taint."""
    word = unsigned(view.start + address)
    number = decoded(m.words, view.start + address, kind, m.run[0].blur)
    taint = int64(m.marks[word])
    if m.touched[word] & WAS_WRITTEN:
        cell = m.cells[unsigned(view.cells + address)]
        taint = int64(cell.taint)
        if cell.kind == kind and kind <= Kind.DOUBLE:
            number = Num(cell.value, cell.radius)
        elif cell.radius > 0.0:
            taint = max(taint, UNSURE)
    elif taint == UNSET:
        taint = int64(origin)
    elif kind <= Kind.DOUBLE:
        number = Num(number.value, number.radius + m.radii[word])
    elif m.radii[word] > 0.0:
        taint = UNSURE
    return number, under_doubt(taint, int64(m.doubt[view.store, lane]))


@inlined
def inside(m: Machine, view: Record, address: int, kind: int, lane: int, site: int) -> bool:
    if address >= 0 and address + (kind == Kind.DOUBLE) < view.size:
        return True
    who = m.run[0].first + lane
    note(m.faults, Fault.OUT_OF_RANGE.value, site, 0, lane, who, 0, 4 * address, -1 - 4 * view.size)
    return False


@lean_helper
def is_uniform(value: np.ndarray, taint: np.ndarray) -> bool:
    first = value[0]
    odd = 0
    for lane in range(len(value)):
        odd += (value[lane] != first) | (taint[lane] != CLEAN)
    return odd == 0


@lean_helper
def spread(row: np.ndarray) -> None:
    first = row[0]
    for lane in range(len(row)):
        row[lane] = first


@lean_helper
def load(m: Machine, pc: int, start: int, end: int) -> None:
    to, how, site = m.code[pc, TO], m.code[pc, HOW], int64(m.code[pc, SITE])
    of_view, of_address, offset = m.code[pc, A], m.code[pc, B], m.code[pc, N]
    kind = how & KIND_MASK
    one_word = is_uniform(m.value[of_address, start:end], m.taint[of_address, start:end])
    one_word = one_word and is_uniform(m.value[of_view, start:end], m.taint[of_view, start:end])
    readers = 0
    for lane in range(start, end):
        k = unsigned(lane)
        if not m.active[k]:
            continue
        doubt = max(m.taint[of_view, k], m.taint[of_address, k])
        number, taint = Num(0.0, 0.0), UNSURE
        view = m.views[unsigned(m.value[of_view, k] if doubt < UNSURE else 0.0)]
        address = int64(m.value[of_address, k]) + offset
        if doubt >= UNSURE or not view.known:
            pass
        elif how & OF_TEXEL and (address < offset or offset >= view.channels):
            # Outside an image all is zero, though drivers differ on an alpha that the format lacks.
            lacks_alpha = offset == 3 and view.channels < 4
            number = Num(1.0 if lacks_alpha else 0.0, 0.0)
            taint = UNSURE if lacks_alpha and address < offset else int64(doubt)
        elif inside(m, view, address, kind, lane, site):
            number, taint = current(m, view, address, kind, lane, m.code[pc, M])
            taint = max(taint, doubt)
            m.touched[unsigned(view.start + address)] |= WAS_READ
            if view.cells >= 0:
                watch_read(m, view.cells + address, view.space, how & COHERENT != 0, lane, site)
        m.value[to, k] = number.value
        m.radius[to, k] = number.radius
        m.taint[to, k] = taint
        readers += 1
        # Often all lanes read one word. The shadow keeps two readers, so the rest need only the value,
        # unless they differ in their doubt, or there are faults to be counted.
        if one_word and readers == 2 and not (m.doubted[view.store] or m.faults[0, WHAT]):
            spread(m.value[to, lane:end])
            spread(m.radius[to, lane:end])
            spread(m.taint[to, lane:end])
            return


@inlined
def in_format(view: Record, number: Num, kind: int, lenient: bool) -> tuple[Num, int]:
    """What a texel keeps of a value."""
    if kind != Kind.FLOAT:
        return number, CLEAN if view.least <= number.value <= view.greatest else UNSURE
    if view.relative_step and not view.least <= number.value <= view.greatest:
        return number, UNSURE
    value = min(max(number.value, view.least), view.greatest)
    if not (view.step or view.relative_step) or (
        value == np.floor(value) and abs(value) <= 1 and not number.radius
    ):
        return Num(value, number.radius), CLEAN
    # GL prefers the nearest step and allows the other neighbour. Direct3D, and so hardware, keeps within 0.6.
    step = view.step * (1.0 if lenient or view.relative_step else 0.6)
    return Num(value, number.radius + step + view.relative_step * (abs(value) + number.radius)), CLEAN


@inlined
def write(
    m: Machine, view: Record, address: int, number: Num, taint: int, kind: int, lane: int, site: int
) -> None:
    run = m.run[0]
    word = view.start + address
    cell = m.cells[view.cells + address]
    if not run.first <= cell.who < run.first + run.lanes:
        cell.writers = 0
        if view.space != Space.SHARED:
            m.journal[run.journal_size] = view.cells + address
            run.journal_size += 1
    bits = encoded(number.value, kind)
    m.words[word] = bits & 0xFFFFFFFF
    m.touched[word] |= WAS_WRITTEN
    if kind == Kind.DOUBLE:
        m.words[word + 1] = bits >> 32 & 0xFFFFFFFF
    cell.value = number.value
    cell.radius = number.radius
    cell.taint = taint
    cell.kind = kind
    cell.who = run.first + lane
    cell.site = site
    cell.store = view.store


@lean_helper
def store(m: Machine, pc: int, start: int, end: int) -> None:
    run = m.run[0]
    how, offset = m.code[pc, HOW], m.code[pc, N]
    of_view, of_address, source = m.code[pc, A], m.code[pc, B], m.code[pc, C]
    kind = how & KIND_MASK
    for lane in range(start, end):
        k = unsigned(lane)
        if not m.active[k]:
            continue
        who = run.first + lane
        site = int64(m.value[m.code[pc, D], k] if m.value[m.code[pc, D], k] else m.code[pc, SITE])
        view = m.views[unsigned(m.value[of_view, k])]
        if not view.known or (how & OF_TEXEL and offset >= view.channels):
            continue
        doubt = max(m.taint[of_view, k], m.taint[of_address, k])
        if doubt:
            raise_doubt(m, view.store, lane, min(doubt, UNSURE))
        address = int64(m.value[of_address, k]) + offset
        if doubt >= UNSURE or (how & OF_TEXEL and address < offset):
            continue
        number = Num(m.value[source, k], m.radius[source, k])
        taint = int64(m.taint[source, k])
        if taint > UNSURE and not how & COPIES:
            if taint != m.code[pc, M] or m.value[m.code[pc, D], k]:  # an output may be left as it was
                note(m.faults, Fault.USED.value, site, taint, lane, who, 0, 0, 0)
            taint = UNSURE
        if not inside(m, view, address, kind, lane, site):
            continue
        if how & OF_TEXEL:
            number, lost = in_format(view, number, kind, run.lenient != 0)
            taint = max(taint, lost)

        at = view.cells + address
        cell = m.cells[at]
        same_value = False
        if view.space != Space.PRIVATE:
            if m.touched[view.start + address] & WAS_WRITTEN and not m.accesses[at, ATOMICS].who:
                # Two values that rounding could make equal get the benefit of the doubt.
                close = (
                    abs(cell.value - number.value) <= cell.radius + number.radius
                    or cell.value == number.value
                )
                same_value = close or max(taint, cell.taint) == UNSURE
            for which in (WRITES, ATOMICS, READS):
                # Whoever raced with an earlier store of this same value has been reported already.
                harmless = which == READS and same_value and m.accesses[at, WRITES].who != who
                harmless = harmless and m.accesses[at, WRITES].when >= run.last_barrier
                if may_race(m.accesses[at, which], run, view.space) and not harmless:
                    agrees = same_value and which == WRITES
                    earlier = m.accesses[at, which]
                    coherent = how & COHERENT != 0
                    races_with(
                        m.faults, m.lane, run, earlier, which, view.space, coherent, agrees, lane, site
                    )
            if same_value and cell.who != who and cell.taint == UNSURE:
                taint = max(taint, UNSURE)
            remember(m.accesses[at, WRITES], run, who, site)
        newcomer = cell.who != who
        write(m, view, address, number, taint, kind, lane, site)
        cell.writers = min(cell.writers + newcomer, 2048) if same_value else 1
        cell.atomic = Atomic.READ.value


@inlined
def combined(atomic: int, old: float, operand: float, comparand: float) -> float:
    if atomic == Atomic.ADD:
        return old + operand
    if atomic == Atomic.MIN:
        return min(old, operand)
    if atomic == Atomic.MAX:
        return max(old, operand)
    if atomic == Atomic.AND:
        return float(int64(old) & int64(operand))
    if atomic == Atomic.OR:
        return float(int64(old) | int64(operand))
    if atomic == Atomic.XOR:
        return float(int64(old) ^ int64(operand))
    return operand if atomic == Atomic.EXCHANGE or old == comparand else old


@lean_helper
def atomic(m: Machine, pc: int, start: int, end: int) -> None:
    run = m.run[0]
    to, how, site, which = m.code[pc, TO], m.code[pc, HOW], int64(m.code[pc, SITE]), m.code[pc, M]
    of_view, of_address, operand, comparand = m.code[pc, A], m.code[pc, B], m.code[pc, C], m.code[pc, D]
    kind = how & KIND_MASK
    for lane in range(start, end):
        if not m.active[lane]:
            continue
        who = run.first + lane
        m.value[to, lane], m.radius[to, lane], m.taint[to, lane] = 0.0, 0.0, UNSURE
        view = m.views[int64(m.value[of_view, lane])]
        doubt = max(m.taint[of_view, lane], m.taint[of_address, lane])
        if doubt and view.known:
            raise_doubt(m, view.store, lane, min(doubt, UNSURE))
        address = int64(m.value[of_address, lane]) + m.code[pc, N]
        if doubt >= UNSURE or not view.known or (how & OF_TEXEL and address < 0):
            continue
        if not inside(m, view, address, kind, lane, site):
            continue
        at = view.cells + address
        old, old_taint = current(m, view, address, kind, lane, int64(m.value[m.code[pc, D + 1], lane]))
        for plain in (WRITES, READS):
            if may_race(m.accesses[at, plain], run, view.space) and not (
                plain == READS and which == Atomic.READ
            ):
                earlier = m.accesses[at, plain]
                races_with(
                    m.faults, m.lane, run, earlier, plain, view.space, how & COHERENT != 0, False, lane, site
                )
        m.touched[view.start + address] |= WAS_READ
        m.value[to, lane], m.radius[to, lane], m.taint[to, lane] = (
            old.value,
            old.radius,
            max(old_taint, ORDERED),
        )
        if which == Atomic.READ:
            continue

        taint = max(
            m.taint[operand, lane], m.taint[comparand, lane], 0 if which == Atomic.EXCHANGE else old_taint
        )
        if taint > UNSURE and view.space != Space.SHARED:
            note(m.faults, Fault.USED.value, site, taint, lane, who, 0, 0, 0)
            taint = UNSURE
        cell = m.cells[at]
        others = may_race(m.accesses[at, ATOMICS], run, view.space)
        if others and (which >= Atomic.EXCHANGE or cell.atomic != which):
            taint = max(taint, ORDERED)
        new = combined(which, old.value, m.value[operand, lane], m.value[comparand, lane])
        if kind != Kind.FLOAT:
            word = encoded(new, kind)
            new = np.float64(np.int32(word)) if kind == Kind.INT else np.float64(word)
        write(m, view, address, Num(new, m.radius[operand, lane]), taint, kind, lane, site)
        remember(m.accesses[at, ATOMICS], run, who, site)
        m.touched[view.start + address] |= WAS_ATOMIC
        cell.atomic = which
        cell.writers = 0
