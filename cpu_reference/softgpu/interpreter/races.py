"""Find races, whatever order the invocations took.

For each word a tracker remembers who has read it, written it and changed it atomically, and when. An
access races with an earlier one unless a barrier lies between them. See docs/sanitizer.md for the rules.

This file also keeps each lane's write taints. One says that on the driver, the lane may have made a write to
a store which it did not make here.
"""

from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.softgpu.instructions import COHERENT, Space
from glports.cpu_reference.softgpu.interpreter.state import (
    HAS_OTHER,
    READS,
    RELEASED,
    WAS_WRITTEN,
    WRITES,
    Instr,
    Problem,
    RaceCause,
    RunState,
    View,
    note,
    packed,
    unpacked,
)
from glports.cpu_reference.softgpu.program import SHARED

SPACES = len(Space)
VIEW_SHIFT = 40  # an entry of the access log is a view's number, and below it the index of an Access


@inlined
def is_of_this_batch(run: RunState, serial: int) -> bool:
    """Return whether an invocation is in the batch under way.

    Fragments have numbers below zero, and in no order, so every fragment is taken to be in it.
    """
    return serial < 0 or serial >= run.serial[0]


@inlined
def precedes_barrier(run: RunState, view: View, at: int) -> bool:
    """Return whether a barrier of this work group has come since an Access."""
    return (
        run.last_barrier != 0
        and view.clocks[at] < run.last_barrier
        and view.accesses[at].serial >= run.serial[0]
    )


@inlined
def record_access(run: RunState, view: View, at: int, is_first: bool, lane: int, instr: Instr) -> None:
    """Record this lane's access in the Access at `at`.

    An access by an earlier work group is never forgotten: it races with all that follow.
    """
    access, serial = view.accesses[at], run.serial[lane]
    is_released = access.flags & RELEASED != 0
    # A read under a lock lets go of the reads before it.
    if run.released and run.acquired[lane] and instr.flags & COHERENT and at < view.total:
        is_released |= is_of_this_batch(run, access.serial) and view.clocks[at] < run.released
    if is_first or is_released or precedes_barrier(run, view, at):
        is_write = at >= WRITES * view.total
        is_logged = view.space != Space.SHARED and (is_write or instr.flags & COHERENT != 0)
        if is_logged and (is_first or not is_of_this_batch(run, access.serial)):
            run.access_log[run.access_count] = view.number << VIEW_SHIFT | at
            run.access_count += 1
        access.serial, access.site, access.flags = serial, run.first_site + instr.site, 0
    elif access.serial == serial:
        access.site = run.first_site + instr.site
    elif not access.flags & HAS_OTHER:
        access.flags |= HAS_OTHER
        second = view.accesses[at + view.total]
        second.serial, second.site = serial, run.first_site + instr.site
    if view.clocks:
        view.clocks[at] = run.clock


@lean_helper
def check_order(run: RunState, view: View, at: int, same_value: bool, lane: int, instr: Instr) -> None:
    """Note a fault if this lane's access is not ordered after the earlier one."""
    earlier = other = view.accesses[at]
    if earlier.serial == run.serial[lane]:
        if not earlier.flags & HAS_OTHER:
            return
        other = view.accesses[at + view.total]
    if other.serial == 0:  # the pipeline wrote it, to an attachment
        return
    is_coherent = view.space == Space.SHARED or instr.flags & COHERENT != 0
    cause = RaceCause.NO_BARRIER.value
    if not (run.is_work_group and other.serial >= run.serial[0]):
        size = max(run.group_size[0] * run.group_size[1] * run.group_size[2], 1)
        if (other.serial - run.first_serial) // size != (run.serial[lane] - run.first_serial) // size:
            cause = RaceCause.OTHER_GROUP.value
    elif precedes_barrier(run, view, at):
        visible = run.visible[(other.serial - run.serial[0]) * SPACES + view.space]
        was_read = at < (READS + 1) * view.total
        if was_read or view.space == Space.SHARED or (is_coherent and view.clocks[at] < visible):
            return
        cause = RaceCause.NOT_FENCED.value

    what = Problem.RACE.value
    if same_value:
        what = Problem.SAME_VALUE.value
    elif is_coherent and run.acquired[lane]:
        # As in a lock: we have branched on an atomic, and the other has since passed a barrier and an atomic.
        has_released = is_of_this_batch(run, other.serial) and view.clocks[at] < run.released
        if has_released or earlier.flags & RELEASED:
            what = Problem.SELF_ORDERED.value
    note(run, lane, what, instr.site, other.site, other.serial, cause, view.space)


@inlined
def check_race(run: RunState, view: View, at: int, same_value: bool, lane: int, instr: Instr) -> None:
    """Call `check_order`, unless a quick look shows that the two accesses cannot race."""
    earlier = view.accesses[at]
    is_own = earlier.serial == run.serial[lane] and not earlier.flags & HAS_OTHER
    if not is_own and not (view.space == Space.SHARED and view.clocks[at] < run.last_barrier):
        check_order(run, view, at, same_value, lane, instr)


@inlined
def taint_writes(run: RunState, view: View, lane: int, taint: float) -> None:
    """Record that on the driver this lane may have written to the store in a way that it did not here.

    A helper writes nothing. If it may be no helper on the driver, it has tainted every store already.
    """
    if not run.is_helper[lane]:
        add_write_taint(run, view, lane, taint)


@inlined
def add_write_taint(run: RunState, view: View, lane: int, taint: float) -> None:
    taints = run.lane_write_taints + view.store * run.stride
    taints[lane] = max(taints[lane], taint)
    run.write_taint[view.store] = max(run.write_taint[view.store], taint)
    run.has_write_taints = True


@lean_helper
def share_write_taints(run: RunState) -> None:
    """Give every lane the worst write taint that any lane has on each store."""
    for store in range(run.view_count):
        taints = run.lane_write_taints + store * run.stride
        worst = 0.0
        for lane in range(run.lanes):
            worst = max(worst, taints[lane])
        for lane in range(run.lanes):
            taints[lane] = worst


@lean_helper
def pass_barrier(run: RunState) -> None:
    """What any lane may have written, or has learnt from an atomic, now bears on them all."""
    run.clock += 1
    run.last_barrier = run.clock
    acquired = 0
    for lane in range(run.lanes):
        acquired |= run.acquired[lane]
    for lane in range(run.lanes if acquired else 0):
        run.acquired[lane] = 1
    for each in range(run.lanes * SPACES if run.last_fence else 0):
        run.visible[each] = run.fenced[each]
    if run.has_write_taints:
        share_write_taints(run)


@lean_helper
def end_batch(run: RunState) -> None:
    """Taint the words that an undecided write may have changed, and flag those that a lock has released."""
    if run.has_write_taints and run.last_barrier:
        share_write_taints(run)
    for entry in range(run.access_count if run.has_write_taints or run.released else 0):
        view = run.views[run.access_log[entry] >> VIEW_SHIFT]
        at = run.access_log[entry] & (1 << VIEW_SHIFT) - 1
        access, word = view.accesses[at], at % view.total
        if run.released and view.clocks[at] < run.released:
            access.flags |= RELEASED
        if run.has_write_taints and view.touched[word] & WAS_WRITTEN:
            lane = access.serial - run.serial[0]
            if access.serial < 0:
                lane = 0
                while lane < run.lanes - 1 and run.serial[lane] != access.serial:
                    lane += 1
            cell = view.cells[word]
            taint = run.lane_write_taints[view.store * run.stride + lane]
            cell.radius = packed(max(unpacked(cell.radius), taint))
    for each in range(run.view_count * run.stride if run.has_write_taints else 0):
        run.lane_write_taints[each] = 0.0
    for each in range(run.lanes * SPACES if run.last_fence else 0):
        run.fenced[each] = run.visible[each] = 0
    shared = run.views[SHARED]
    for word in range(shared.size):
        shared.touched[word] = 0
