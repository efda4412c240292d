"""Run a program, one work group at a time, with each instruction across all the group's lanes."""

import numpy as np

from glports.cpu_reference.bounded.numbers import Num
from glports.cpu_reference.compiling.by_reference import by_reference
from glports.cpu_reference.compiling.jit import inlined, lean_helper, lean_kernel
from glports.cpu_reference.machine import arithmetic, memory, shadow
from glports.cpu_reference.machine.arithmetic import copy, copy_where, greater_taint
from glports.cpu_reference.machine.branching import (
    DONE,
    branch_in_doubt,
    rejoin,
    schedule,
    send,
    tally,
)
from glports.cpu_reference.machine.code import (
    CLEAN,
    GROUP_COUNT,
    GROUP_ID,
    HOW,
    LOCAL_ID,
    LOCAL_INDEX,
    OP,
    SITE,
    TO,
    UNSURE,
    A,
    B,
    C,
    Function,
    Kind,
    M,
    N,
    Op,
    Property,
    int64,
    unsigned,
)
from glports.cpu_reference.machine.indexing import indexed_plainly, locate, with_variables
from glports.cpu_reference.machine.sampling import sample
from glports.cpu_reference.machine.state import (
    Fault,
    Machine,
    Stop,
    note,
)

OVERHEAD = 16  # the work of an instruction, apart from its lanes
ENDLESS = 1 << 18  # a group that runs out of patience after so many iterations is in an endless loop
SPINNING = 1 << 16  # iterations of a loop that waits on an atomic


@inlined
def compute(m: Machine, pc: int, start: int, end: int) -> None:
    """An instruction that has no effect but its result."""
    op, how = m.code[pc, OP], m.code[pc, HOW]
    to, a, b, c = m.code[pc, TO], m.code[pc, A], m.code[pc, B], m.code[pc, C]
    is_root = op == Op.FUNCTION and Function.SQRT <= how <= Function.INVERSE_SQRT
    if op == Op.FUNCTION and not is_root:
        registers = unsigned(to), unsigned(a), unsigned(b), unsigned(c)
        lenient = m.run[0].lenient != 0
        arithmetic.function_all(
            how, m.code[pc, N], lenient, m.value, m.radius, m.taint, m.active, registers, start, end
        )
        return
    value, radius, taint = m.value[to, start:end], m.radius[to, start:end], m.taint[to, start:end]
    x, x_radius, x_taint = m.value[a, start:end], m.radius[a, start:end], m.taint[a, start:end]
    y, y_radius, y_taint = m.value[b, start:end], m.radius[b, start:end], m.taint[b, start:end]
    greater_taint(taint, x_taint, y_taint)
    if op == Op.ADD:
        arithmetic.add_all(value, radius, x, x_radius, y, y_radius)
    elif op == Op.MULTIPLY:
        arithmetic.multiply_all(value, radius, x, x_radius, y, y_radius)
    elif op == Op.SUBTRACT:
        arithmetic.subtract_all(value, radius, x, x_radius, y, y_radius)
        if m.run[0].carried:
            arithmetic.cancel_twins(radius, x, x_radius, y, y_radius)
    elif op == Op.DIVIDE:
        arithmetic.divide_all(value, radius, x, x_radius, y, y_radius)
    elif is_root and how == Function.SQRT:
        arithmetic.sqrt_all(value, radius, x, x_radius, y, y_radius)
    elif is_root:
        arithmetic.inversesqrt_all(value, radius, x, x_radius, y, y_radius)
    elif op == Op.MOVE or op == Op.UNDEFINED_IF:
        copy(value, x)
        copy(radius, x_radius)
        if op == Op.UNDEFINED_IF:
            arithmetic.taint_where(taint, y, m.code[pc, SITE])
    elif op <= Op.WHOLE_MULTIPLY:
        arithmetic.whole_all(op, how == Kind.INT, value, radius, x, y)
    elif op <= Op.AND:
        if op == Op.AND:
            arithmetic.and_all(float(how), value, taint, x, x_taint, y, y_taint)
        else:
            arithmetic.compare_all(
                op, how != 0, m.run[0].carried != 0, value, taint, x, x_radius, y, y_radius
            )
        for lane in range(len(value)):
            radius[lane] = 0.0
    elif op == Op.SELECT:
        z, z_radius, z_taint = m.value[c, start:end], m.radius[c, start:end], m.taint[c, start:end]
        for lane in range(len(value)):
            first, second = Num(y[lane], y_radius[lane]), Num(z[lane], z_radius[lane])
            result, tainted = arithmetic.chosen(
                how, x[lane] != 0.0, x_taint[lane], first, y_taint[lane], second, z_taint[lane]
            )
            value[lane], radius[lane], taint[lane] = result.value, result.radius, tainted
    else:
        for lane in range(len(value)):
            view = m.views[int64(x[lane]) if m.active[start + lane] else 0]
            value[lane] = view.size if how == Property.WORDS else view.levels
            if Property.WIDTH <= how <= Property.DEPTH:
                value[lane] = view.extent[how - Property.WIDTH.value]
            radius[lane] = 0.0
            taint[lane] = max(taint[lane], CLEAN if view.known else UNSURE)


@lean_helper
def begin_group(m: Machine, group: int) -> None:
    run = m.run[0]
    size = run.group_size[0] * run.group_size[1] * run.group_size[2]
    run.first = group * size + 1
    run.lanes = min(size, run.invocations - group * size)
    run.clock = 1
    run.last_barrier = 0
    for axis in range(3):
        for lane in range(run.lanes):
            m.value[GROUP_ID + axis, lane] = group % run.group_count[axis]
            m.value[GROUP_COUNT + axis, lane] = run.group_count[axis]
        group //= run.group_count[axis]
    for lane in range(run.lanes):
        m.next[lane] = 0
        m.lane[lane].inside = 0
        m.lane[lane].acquired = 0
        for space in range(4):
            m.lane[lane].fenced[space] = 0
            m.lane[lane].visible[space] = 0


@lean_helper
def synchronise(m: Machine, pc: int, start: int, end: int, count: int) -> None:
    """BARRIER, FENCE and TRACE."""
    run = m.run[0]
    op, site = m.code[pc, OP], int64(m.code[pc, SITE])
    traced = run.traced - run.first
    if op == Op.FENCE:
        run.clock += 1
        for lane in range(start, end):
            for space in range(4):
                if m.active[lane] and m.code[pc, HOW] >> space & 1:
                    m.lane[lane].fenced[space] = run.clock
    elif op == Op.BARRIER:
        for lane in range(run.lanes if count < run.lanes else 0):
            if not m.active[lane]:
                note(
                    m.faults,
                    Fault.DIVERGED.value,
                    site,
                    0,
                    lane,
                    run.first + lane,
                    run.first + start,
                    count,
                    run.lanes,
                )
        shadow.pass_barrier(m)
    elif start <= traced < end and m.active[traced] and run.trace_size < len(m.trace):
        a = m.code[pc, A]
        m.trace[run.trace_size, 0] = site
        m.trace[run.trace_size, 1] = m.value[a, traced]
        m.trace[run.trace_size, 2] = m.radius[a, traced]
        m.trace[run.trace_size, 3] = m.taint[a, traced]
        for index in range(4):
            m.trace[run.trace_size, 4 + index] = m.value[m.code[pc, B + index], traced]
        run.trace_size += 1


@lean_helper
def run_group(m: Machine) -> None:
    run = m.run[0]
    waits_at, active = m.next[: run.lanes], m.active[: run.lanes]
    pc, later, start, end, count = schedule(waits_at, active)
    work, iterations, spins = 0, 0, 0
    any_inside = False
    while pc != DONE and not run.abandoned:
        op = m.code[pc, OP]
        work += end - start + OVERHEAD
        if op <= Op.PROPERTY:
            compute(m, pc, start, end)
        elif op == Op.SET:
            to, a, busy = m.code[pc, TO], m.code[pc, A], active[start:end]
            copy_where(m.value[to, start:end], m.value[a, start:end], busy)
            copy_where(m.radius[to, start:end], m.radius[a, start:end], busy)
            copy_where(m.taint[to, start:end], m.taint[a, start:end], busy)
        elif op <= Op.SET_AT:
            with_variables(m, pc, start, end)
        elif op <= Op.TEXEL:
            if not (op == Op.INDEX and indexed_plainly(m, pc, start, end)):
                locate(m, pc, start, end)
        elif op == Op.LOAD:
            memory.load(m, pc, start, end)
        elif op == Op.STORE:
            memory.store(m, pc, start, end)
        elif op == Op.ATOMIC:
            memory.atomic(m, pc, start, end)
        elif op == Op.SAMPLE:
            sample(m, pc, start, end)
            work += 50 * count
        elif op <= Op.TRACE:
            synchronise(m, pc, start, end, count)
        if op < Op.JUMP:
            pc += 1
            continue

        here = pc
        condition = m.value[m.code[pc, A], start:end]
        if_true, if_false = (DONE, DONE) if op == Op.END else (m.code[pc, N], m.code[pc, M])
        true, tainted = count, 0
        if op == Op.BRANCH:
            true, tainted = tally(condition, m.taint[m.code[pc, A], start:end], active[start:end])
        pc = if_true if true else if_false
        if tainted or 0 < true < count or pc >= later:  # or else the same lanes simply go on
            send(waits_at[start:end], active[start:end], condition, if_true, if_false)
            if tainted:
                branch_in_doubt(m, here, start, end)
                any_inside = True
            pc, later, start, end, count = schedule(waits_at, active)
        if any_inside:
            any_inside = rejoin(m, pc)
        if pc <= here:
            iterations += 1
            spins += any_inside and m.lane[start].inside != 0
            if spins > SPINNING:
                run.abandoned = Stop.WAITING.value
            elif work > run.patience and iterations < ENDLESS:
                run.abandoned = Stop.TOO_LONG.value if work > 8 * run.patience else 0
            elif work > run.patience:
                site = int64(m.code[here, SITE])
                note(m.faults, Fault.ENDLESS.value, site, 0, start, run.first + start, 0, iterations, 0)
                run.abandoned = Stop.FAULT.value
    run.work += work
    run.longest_loop = max(run.longest_loop, iterations)


@lean_kernel
def run_groups(machine: Machine, groups: np.ndarray) -> int:
    """Returns how many of them were run, which is fewer if the budget ran out or one was abandoned."""
    m = by_reference(machine)
    run = m.run[0]
    for lane in range(len(m.active)):
        m.value[LOCAL_INDEX, lane] = lane
        m.value[LOCAL_ID, lane] = lane % run.group_size[0]
        m.value[LOCAL_ID + 1, lane] = lane // run.group_size[0] % run.group_size[1]
        m.value[LOCAL_ID + 2, lane] = lane // (run.group_size[0] * run.group_size[1])
    for done in range(len(groups)):
        if run.work > run.budget or run.abandoned:
            return done
        begin_group(m, groups[done])
        run_group(m)
        shadow.end_group(m)
    return len(groups)
