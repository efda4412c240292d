"""The instructions that work out an address, and those that index a variable."""

from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.machine import arithmetic, shadow
from glports.cpu_reference.machine.arithmetic import greater_taint
from glports.cpu_reference.machine.code import (
    CLEAN,
    HOW,
    OP,
    SITE,
    TO,
    UNSURE,
    A,
    B,
    C,
    M,
    N,
    Op,
    int64,
    unsigned,
)
from glports.cpu_reference.machine.state import (
    Fault,
    Machine,
    note,
)


@inlined
def used(m: Machine, taint: int, lane: int, site: int) -> int:
    """A value is taken as an index or a condition. If it is unset or undefined, that is the fault."""
    if taint > UNSURE:
        note(m.faults, Fault.USED.value, site, taint, lane, m.run[0].first + lane, 0, 0, 0)
    return min(taint, UNSURE)


@inlined
def indexed_plainly(m: Machine, pc: int, start: int, end: int) -> bool:
    """An INDEX, if no lane's is tainted or out of range."""
    to, a, b, c = m.code[pc, TO], m.code[pc, A], m.code[pc, B], m.code[pc, C]
    taint = m.taint[to, start:end]
    greater_taint(taint, m.taint[a, start:end], m.taint[c, start:end])
    index, length, base = m.value[a, start:end], m.value[b, start], m.value[c, start:end]
    address, active = m.value[to, start:end], m.active[start:end]
    return not m.taint[b, start] and not arithmetic.index_all(
        address, taint, active, index, length, base, m.code[pc, N]
    )


@lean_helper
def locate(m: Machine, pc: int, start: int, end: int) -> None:
    """INDEX, LEVEL and TEXEL. After a fault the address is unsure, so nothing is read or written."""
    op, to, site = m.code[pc, OP], m.code[pc, TO], int64(m.code[pc, SITE])
    a, b, c = m.code[pc, A], m.code[pc, B], m.code[pc, C]
    for lane in range(start, end):
        k = unsigned(lane)
        if not m.active[k]:
            continue
        taint = max(m.taint[a, k], m.taint[b, k], m.taint[c, k], m.taint[m.code[pc, C + 1], k])
        taint = used(m, int64(taint), lane, site)
        index, length, address = m.value[a, k], m.value[b, k], 0.0
        if op == Op.INDEX:
            address = m.value[c, k] + m.code[pc, N] * index
        else:
            view = m.views[int64(m.value[a, k])]
            taint = max(taint, CLEAN if view.known else UNSURE)
            if op == Op.LEVEL:
                index, length = m.value[b, k], float(view.levels)
                address = view.mipmaps + index - 1 if 0 < index < length and taint < UNSURE else m.value[a, k]
            else:
                for axis in (2, 1, 0):
                    index, length = m.value[m.code[pc, B + axis], k], float(view.extent[axis])
                    address = address * length + index
                    if not 0 <= index < length:
                        break
                address *= view.channels
        if taint < UNSURE and not 0 <= index < length:
            if op == Op.TEXEL and not m.code[pc, HOW]:
                address = -1.0
            else:
                who = m.run[0].first + lane
                note(
                    m.faults,
                    Fault.OUT_OF_RANGE.value,
                    site,
                    0,
                    lane,
                    who,
                    0,
                    int64(index),
                    int64(length),
                )
                taint = UNSURE
        # The number of a view is followed even when it is unsure, so it must stay a real one.
        if taint == UNSURE and op != Op.LEVEL:
            address = m.value[c, k] if op == Op.INDEX else 0.0
        m.value[to, k], m.taint[to, k] = address, taint


@lean_helper
def with_variables(m: Machine, pc: int, start: int, end: int) -> None:
    """FORGET, GET_AT and SET_AT."""
    op, to, a, b = m.code[pc, OP], m.code[pc, TO], m.code[pc, A], m.code[pc, B]
    for lane in range(start, end):
        if not m.active[lane]:
            continue
        if op == Op.FORGET:
            for register in range(to, to + m.code[pc, N]):
                m.value[register, lane], m.radius[register, lane] = 0.0, 0.0
                m.taint[register, lane] = m.code[pc, SITE]
            continue
        doubt = m.taint[a, lane]
        there = m.code[pc, N] + int64(m.value[a, lane])
        source, target = (there, to) if op == Op.GET_AT else (b, there)
        m.value[target, lane] = m.value[source, lane]
        m.radius[target, lane] = m.radius[source, lane]
        m.taint[target, lane] = m.taint[source, lane]
        for register in range(to, to + (1 if op == Op.GET_AT else m.code[pc, M]) * (doubt != CLEAN)):
            m.taint[register, lane] = shadow.under_doubt(m.taint[register, lane], doubt)
