"""Run jumps and branches, and choose which lanes go next.

Lanes that branch apart each wait at an instruction, and those at the earliest go next. The code is in
structured order, so they meet again wherever GLSL says that they do.
"""

import numpy as np

from glports.cpu_reference.compiling.jit import lean_helper
from glports.cpu_reference.compiling.tracing import WIDTH
from glports.cpu_reference.softgpu.interpreter.races import taint_writes
from glports.cpu_reference.softgpu.interpreter.state import (
    Instr,
    Problem,
    RunState,
    note,
    note_if_used,
    row_of,
    site_in,
)
from glports.cpu_reference.softgpu.taint import FAULT, NAN_DECIDED, NEAR, ORDERED, UNKNOWN, UNSURE

DONE = int(np.iinfo(np.int32).max)  # where a lane waits once it has ended

# The columns of a region: all that may run between a branch and the place where its arms meet again.
REJOIN, FIRST_VARIABLE, FIRST_VIEW, END_OF_VIEWS, COLUMNS = range(5)


@lean_helper
def schedule(run: RunState) -> int:
    """Make the lanes at the earliest instruction active, and return that instruction."""
    waits, active = run.waits, run.active
    lanes = (run.lanes + WIDTH - 1) & -WIDTH
    pc = next_wait = np.int32(DONE)
    for lane in range(lanes):
        pc = min(pc, np.int32(waits[lane]))
    count = 0
    for lane in range(lanes):
        is_here = waits[lane] == pc
        active[lane] = is_here
        count += is_here
        next_wait = min(next_wait, np.int32(DONE if is_here else waits[lane]))
    vectors = 0
    for first in range(0, lanes, WIDTH):
        busy = False
        for lane in range(WIDTH):
            busy |= waits[first + lane] == pc
        run.vectors[vectors] = first
        vectors += busy
    run.begin, run.end = run.vectors[0], run.vectors[vectors - 1] + WIDTH
    run.vector_count, run.active_count, run.next_wait = vectors, count, int(next_wait)
    return int(np.int64(pc))


@lean_helper
def branch_undecided(run: RunState, instr: Instr) -> None:
    """Branch on a condition that is tainted.

    Each lane goes its own way. But the driver may take the other arm, so all that either writes is tainted.
    """
    radii = row_of(run, instr.a) + run.stride
    region = run.regions + instr.flags * COLUMNS
    for lane in range(run.begin, run.end):
        radius = radii[lane]
        if radius == 0.0 or not run.active[lane]:
            continue
        note_if_used(run, lane, radius, instr.site)
        if NAN_DECIDED <= radius < UNKNOWN:
            note(run, lane, Problem.NAN_DECIDES.value, instr.site, site_in(radius), 0, 0, 0)
            radius += UNSURE - NAN_DECIDED
        if ORDERED <= radius < NEAR:
            run.acquired[lane] = 1
            run.region_taint[lane] = max(run.region_taint[lane], radius)  # of a region that it is in already
        if run.region[lane]:
            continue
        if radius >= FAULT:  # it has been reported, and all that follows from it would only be noise
            radius += UNKNOWN - FAULT
        run.region[lane] = instr.flags + 1
        run.region_taint[lane] = radius
        run.undecided_lanes += 1
        for entry in range(region[FIRST_VIEW], region[END_OF_VIEWS]):
            taint_writes(run, run.views[run.assigned[entry]], lane, radius)


@lean_helper
def rejoin(run: RunState, pc: int) -> None:
    """Where the arms of an undecided branch meet, taint every variable that either arm may have set."""
    for lane in range(run.begin, run.end):
        region = run.regions + (run.region[lane] - 1) * COLUMNS
        if run.region[lane] and run.active[lane] and region[REJOIN] == pc:
            run.region[lane] = 0
            run.undecided_lanes -= 1
            for entry in range(region[FIRST_VARIABLE], region[FIRST_VIEW]):
                radii = row_of(run, run.assigned[entry]) + run.stride
                taint = run.region_taint[lane]  # after a made-up condition, not even being unset is sure
                radii[lane] = taint if taint >= UNKNOWN else max(radii[lane], taint)


@lean_helper
def branch(run: RunState, instr: Instr) -> int:
    """Send each active lane down its arm of a branch, and return the next instruction."""
    holds, active = row_of(run, instr.a), run.active
    radii = holds + run.stride
    true, undecided = 0, 0
    for lane in range(run.begin, run.end):
        is_active = active[lane] != 0.0
        true += is_active & (holds[lane] != 0.0)
        undecided += is_active & (radii[lane] != 0.0)
    if undecided:
        branch_undecided(run, instr)
    if true == 0 or true == run.active_count:
        return jump(run, instr.n if true else instr.m)
    waits, if_true, if_false = run.waits, instr.n, instr.m
    for lane in range(run.begin, run.end):
        target = if_true if holds[lane] != 0.0 else if_false
        waits[lane] = target if active[lane] != 0.0 else waits[lane]
    return schedule(run)


@lean_helper
def jump(run: RunState, target: int) -> int:
    if target < run.next_wait:  # the same lanes simply go on
        return target
    waits, active = run.waits, run.active
    for lane in range(run.begin, run.end):
        waits[lane] = target if active[lane] != 0.0 else waits[lane]
    return schedule(run)


@lean_helper
def end_helpers(run: RunState, pc: int) -> int:
    """End the helper invocations. Their inputs lie outside the triangle, so their loops may never end."""
    for lane in range(run.begin, run.end):
        if run.active[lane]:
            run.waits[lane] = DONE if run.is_helper[lane] else pc
    return schedule(run)
