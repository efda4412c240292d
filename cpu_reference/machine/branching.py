"""Which lanes go next.

Lanes that branch apart each wait at an instruction, and those at the earliest go next. The code is in
structured order, so they meet again wherever GLSL says that they do.
"""

import numpy as np

from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.machine import shadow
from glports.cpu_reference.machine.code import (
    CLEAN,
    HOW,
    ORDERED,
    SITE,
    UNSURE,
    A,
    int64,
)
from glports.cpu_reference.machine.indexing import used
from glports.cpu_reference.machine.state import (
    END_OF_VIEWS,
    FIRST_VARIABLE,
    FIRST_VIEW,
    HAS_BARRIER,
    REJOIN,
    Machine,
    Stop,
)

DONE = np.iinfo(np.int32).max  # where a lane waits once it has ended


@inlined
def taint_variables(m: Machine, region: int, lane: int, doubt: int) -> None:
    for entry in range(m.regions[region, FIRST_VARIABLE], m.regions[region, FIRST_VIEW]):
        register = m.assigned[entry]
        m.taint[register, lane] = shadow.under_doubt(m.taint[register, lane], doubt)


@lean_helper
def branch_in_doubt(m: Machine, pc: int, start: int, end: int) -> None:
    """The driver may take the other arm, so all that either arm writes is in doubt.

    After an ORDERED condition ours is still a legal run, and a fault on it is real. After an UNSURE one it
    may not be, so the lane leaves out both arms.
    """
    region = m.code[pc, HOW]
    for lane in range(start, end):
        if not m.active[lane]:
            continue
        doubt = used(m, int64(m.taint[m.code[pc, A], lane]), lane, int64(m.code[pc, SITE]))
        if doubt == CLEAN or (doubt == ORDERED and m.lane[lane].inside):
            continue
        for entry in range(m.regions[region, FIRST_VIEW], m.regions[region, END_OF_VIEWS]):
            shadow.raise_doubt(m, m.views[m.assigned[entry]].store, lane, doubt)
        if doubt == ORDERED:
            m.lane[lane].inside = region + 1
            m.lane[lane].acquired = 1
        else:
            taint_variables(m, region, lane, UNSURE)
            m.next[lane] = m.regions[region, REJOIN]
            if m.regions[region, HAS_BARRIER]:
                m.run[0].abandoned = Stop.UNSURE_BARRIER.value


@lean_helper
def rejoin(m: Machine, pc: int) -> bool:
    """Let the lanes at this instruction leave their ORDERED regions. Returns whether any is still in one."""
    any_inside = False
    for lane in range(m.run[0].lanes):
        region = m.lane[lane].inside
        if region:
            if m.active[lane] and m.regions[region - 1, REJOIN] == pc:
                taint_variables(m, region - 1, lane, ORDERED)
                m.lane[lane].inside = 0
            else:
                any_inside = True
    return any_inside


@lean_helper
def schedule(waits_at: np.ndarray, active: np.ndarray) -> tuple[int, int, int, int, int]:
    """The earliest instruction that any lane waits at, the next, and the range and count of its lanes."""
    pc = later = np.int32(DONE)
    for lane in range(len(active)):
        pc = min(pc, waits_at[lane])
    count = 0
    for lane in range(len(active)):
        active[lane] = waits_at[lane] == pc
        count += waits_at[lane] == pc
        later = min(later, np.int32(DONE) if waits_at[lane] == pc else waits_at[lane])
    start, end = 0, len(active)
    while not active[start]:
        start += 1
    while not active[end - 1]:
        end -= 1
    return int64(pc), int64(later), start, end, count


@lean_helper
def tally(condition: np.ndarray, taint: np.ndarray, active: np.ndarray) -> tuple[int, int]:
    """How many lanes find it true, and how many find it tainted."""
    true, tainted = 0, 0
    for lane in range(len(active)):
        true += active[lane] & (condition[lane] != 0.0)
        tainted += active[lane] & (taint[lane] != CLEAN)
    return true, tainted


@lean_helper
def send(
    waits_at: np.ndarray, active: np.ndarray, condition: np.ndarray, if_true: int, if_false: int
) -> None:
    for lane in range(len(active)):
        target = if_true if condition[lane] != 0.0 else if_false
        waits_at[lane] = target if active[lane] else waits_at[lane]
