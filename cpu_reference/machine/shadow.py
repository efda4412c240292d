"""The shadow state, which finds races whatever order the invocations took.

For each word it remembers who has read it, written it and changed it atomically, and when. An access races
with an earlier one unless a barrier lies between them. See docs/sanitizer.md for the rules.

It also keeps each lane's *doubt*: that on the driver, it may have made a write which it did not make here.
"""

from typing import Any

import numpy as np

from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.machine.code import (
    CLEAN,
    UNSURE,
    Space,
)
from glports.cpu_reference.machine.state import (
    ATOMICS,
    READS,
    WRITES,
    Cause,
    Fault,
    Machine,
    note,
)

Record = Any  # of one of the dtypes in state.py


@inlined
def under_doubt(taint: int, doubt: int) -> int:
    """What may have been written over is not known to be unset."""
    return UNSURE if doubt == UNSURE else max(taint, doubt)


@inlined
def remember(access: Record, run: Record, who: int, site: int) -> None:
    """An access by an earlier work group is never forgotten: it races with all that follow."""
    ours = run.first <= access.who < run.first + run.lanes
    if access.who == 0 or (ours and access.when < run.last_barrier):
        access.who = who
        access.other = 0
        access.site = site
        access.when = run.clock
    elif ours:
        access.when = run.clock
        if who != access.who:
            access.other = who
            access.other_site = site


@lean_helper
def races_with(
    faults: np.ndarray,
    lanes: np.ndarray,
    run: Record,
    earlier: Record,
    which: int,
    space: int,
    coherent: bool,
    same_value: bool,
    lane: int,
    site: int,
) -> None:
    """Note a fault if this lane's access is not ordered after the `earlier` one."""
    who = run.first + lane
    rival, rival_site = (
        (earlier.who, earlier.site) if earlier.who != who else (earlier.other, earlier.other_site)
    )
    if rival == 0:
        return
    if not run.first <= rival < run.first + run.lanes:
        cause = Cause.OTHER_GROUP.value
    elif earlier.when >= run.last_barrier:
        cause = Cause.NO_BARRIER.value
    elif which == READS or space == Space.SHARED:
        return
    else:
        if coherent and earlier.when < lanes[rival - run.first].visible[space]:
            return
        cause = Cause.NOT_FENCED.value
    if space == Space.SHARED:  # it is always coherent, so there the sign of a lock is a memory barrier
        coherent = earlier.when < lanes[rival - run.first].fenced[space]
    what = Fault.RACE.value
    if same_value:
        what = Fault.SAME_VALUE.value
    elif coherent and lanes[lane].acquired:
        what = Fault.SELF_ORDERED.value
    note(faults, what, site, rival_site, lane, who, rival, cause, space)


@inlined
def may_race(access: Record, run: Record, space: int) -> bool:
    """The quick part of `races_with`."""
    return access.who != 0 and (space != Space.SHARED or access.when >= run.last_barrier)


@inlined
def watch_read(m: Machine, at: int, space: int, coherent: bool, lane: int, site: int) -> None:
    run = m.run[0]
    who = run.first + lane
    # A lane that has stored the value itself reads the same whoever else stored it too.
    own = m.cells[at].who == who or (m.cells[at].writers >= run.lanes and m.cells[at].who >= run.first)
    for which in (WRITES, ATOMICS):
        if may_race(m.accesses[at, which], run, space) and not (own and which == WRITES):
            races_with(
                m.faults, m.lane, run, m.accesses[at, which], which, space, coherent, False, lane, site
            )
    remember(m.accesses[at, READS], run, who, site)


@inlined
def raise_doubt(m: Machine, store: int, lane: int, doubt: int) -> None:
    m.doubt[store, lane] = max(m.doubt[store, lane], doubt)
    m.doubted[store] = max(m.doubted[store], doubt)


@lean_helper
def pass_barrier(m: Machine) -> None:
    """What any lane may have written, or has learnt from an atomic, now bears on them all."""
    run = m.run[0]
    run.clock += 1
    run.last_barrier = run.clock
    acquired = 0
    for lane in range(run.lanes):
        acquired |= m.lane[lane].acquired
    for lane in range(run.lanes):
        m.lane[lane].acquired = acquired
        for space in range(3):
            m.lane[lane].visible[space] = m.lane[lane].fenced[space]
    for each in range(len(m.doubted)):
        if m.doubted[each]:
            doubt = 0
            for lane in range(run.lanes):
                doubt = max(doubt, m.doubt[each, lane])
            for lane in range(run.lanes):
                m.doubt[each, lane] = doubt


@lean_helper
def end_group(m: Machine) -> None:
    """Taint the words that a doubtful write may have changed since, and clear shared memory."""
    run = m.run[0]
    if run.last_barrier:
        pass_barrier(m)
    for entry in range(run.journal_size):
        cell = m.cells[m.journal[entry]]
        if run.abandoned:
            cell.taint = UNSURE
        elif m.doubted[cell.store]:
            cell.taint = under_doubt(cell.taint, m.doubt[cell.store, cell.who - run.first])
    run.journal_size = 0
    for each in range(len(m.doubted)):
        if m.doubted[each]:
            for lane in range(run.lanes):
                m.doubt[each, lane] = CLEAN
    shared = m.views[run.shared]
    m.doubted[shared.store] = CLEAN
    for address in range(shared.size):
        if m.touched[shared.start + address]:
            m.touched[shared.start + address] = 0
            m.cells[shared.cells + address].who = 0
            for which in range(3):
                m.accesses[shared.cells + address, which].who = 0
