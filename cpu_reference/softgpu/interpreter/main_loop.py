"""Run a program, one batch of invocations at a time, with each instruction across all the batch's lanes."""

from glports.cpu_reference.compiling.jit import lean_helper, lean_kernel
from glports.cpu_reference.compiling.tracing import WIDTH
from glports.cpu_reference.pixels.coverage import MAYBE, OURS, SURE
from glports.cpu_reference.softgpu.instructions import (
    EXPECTS_NAN,
    GROUP_ID,
    INVOCATION,
    LOCAL_ID,
    LOCAL_INDEX,
    Op,
)
from glports.cpu_reference.softgpu.interpreter import branching, indexing, memory, races
from glports.cpu_reference.softgpu.interpreter.arithmetic import compute, note_compared_nans
from glports.cpu_reference.softgpu.interpreter.branching import DONE
from glports.cpu_reference.softgpu.interpreter.sampling import sample
from glports.cpu_reference.softgpu.interpreter.state import (
    Instr,
    Problem,
    RunState,
    Stop,
    note,
    row_of,
    taint_at,
)
from glports.cpu_reference.softgpu.taint import UNKNOWN, UNSURE

OVERHEAD = 16  # the work of an instruction, apart from its lanes
STORE_WORK, SAMPLE_WORK = 8, 40  # the further work of these instructions in each lane
ENDLESS_ITERATIONS = 1 << 18  # after so many, a loop that has used up the budget is taken to be endless
SPIN_ITERATIONS = 1 << 16  # of a loop that waits on an atomic
HELPER_ITERATIONS = 1 << 12  # after which helpers are ended
MOST_TRACED = 50_000  # values
TRACE_COLUMNS = 8  # the invocation, the site, the value, its radius and four indices


@lean_helper
def begin_batch(run: RunState, first: int, lanes: int) -> None:
    """Clear what the last batch left, and give each lane its invocation and its work group."""
    run.first, run.lanes = first, lanes
    run.clock, run.last_barrier, run.last_fence, run.released = 1, 0, 0, 0
    run.access_count, run.undecided_lanes, run.has_write_taints = 0, 0, False
    column = first - run.origin
    invocation = row_of(run, INVOCATION)
    for lane in range(run.stride):
        run.waits[lane] = run.start if lane < lanes else DONE
        run.serial[lane] = run.first_serial + first + lane
        run.region[lane] = run.acquired[lane] = run.is_helper[lane] = 0
        invocation[lane] = column + lane
    for lane in range(lanes if run.ids else 0):
        run.serial[lane] = run.ids[column + lane]
        covered = run.coverage[column + lane]
        run.is_helper[lane] = not covered & OURS
        # On the edge of a triangle, the driver may run a fragment that we do not, or the other way round.
        for number in range(run.view_count if covered & MAYBE and not covered & SURE else 0):
            if run.views[number].cells:
                races.add_write_taint(run, run.views[number], lane, taint_at(run, UNSURE, 0))

    size = run.group_size[0] * run.group_size[1] * run.group_size[2]
    for start in range(0, lanes if size else 0, max(size, 1)):
        group = (first + start) // size
        for axis in range(3):
            ids = row_of(run, GROUP_ID + axis) + start
            own = float(group % run.group_count[axis])
            for lane in range(size):
                ids[lane] = own
            group //= run.group_count[axis]


@lean_helper
def synchronise(run: RunState, instr: Instr) -> None:
    """Run one of the instructions from DISCARD to FENCE: a discard, a warning or a barrier."""
    if instr.op == Op.BARRIER:
        for lane in range(run.lanes if run.active_count < run.lanes else 0):
            if not run.active[lane]:
                note(run, lane, Problem.DIVERGED.value, instr.site, 0, 0, run.active_count, run.lanes)
        races.pass_barrier(run)
        return
    if instr.op == Op.FENCE:
        run.clock += 1
        run.last_fence = run.clock
    holds = row_of(run, instr.a)
    for lane in range(run.begin, run.end):
        if not run.active[lane]:
            continue
        if instr.op == Op.DISCARD:
            run.is_helper[lane] = 1
        elif instr.op == Op.FENCE:
            for space in range(races.SPACES):
                if instr.n >> space & 1:
                    run.fenced[lane * races.SPACES + space] = run.clock
        elif holds[lane] and holds[run.stride + lane] < UNKNOWN:
            note(run, lane, Problem.WARNING.value, instr.site, 0, 0, 0, 0)


@lean_helper
def trace(run: RunState, instr: Instr) -> None:
    for lane in range(run.begin, run.end):
        column = run.first - run.origin + lane
        if run.active[lane] and run.traced[column] and run.trace_size < MOST_TRACED:
            row = run.trace + TRACE_COLUMNS * run.trace_size
            run.trace_size += 1
            row[0], row[1] = column, run.first_site + instr.site
            row[2], row[3] = row_of(run, instr.a)[lane], row_of(run, instr.a)[run.stride + lane]
            for index in range(4):
                row[4 + index] = row_of(run, run.operands[instr.operands + 1 + index])[lane]


@lean_helper
def run_from(run: RunState, pc: int, last: int) -> None:
    """Run until every lane has ended, or has come to the instruction `last`."""
    work, iterations, spins = 0, 0, 0
    while pc < last:
        instr = run.code[pc]
        op = instr.op
        work += run.vector_count * WIDTH + OVERHEAD
        if op < Op.PERTURB:
            if compute(run, op, instr, instr.a, instr.to if op == Op.SET else instr.b):
                if op == Op.INDEX:
                    indexing.check_indices(run, instr)
                elif Op.LESS <= op <= Op.EQUAL and instr.n < EXPECTS_NAN:
                    note_compared_nans(run, instr)
            if run.seed and op <= Op.NARROW:
                compute(run, Op.PERTURB.value, instr, instr.to, instr.b)
        elif op == Op.LOAD:
            memory.load(run, instr)
        elif op == Op.STORE or op == Op.ATOMIC:
            memory.store_or_atomic(run, instr)
            work += STORE_WORK * run.active_count
        elif op == Op.SAMPLE:
            sample(run, instr)
            work += SAMPLE_WORK * run.active_count
        elif op == Op.PROPERTY:
            indexing.query_property(run, instr)
        elif op <= Op.SET_AT:
            indexing.access_variable(run, instr)
        elif op == Op.TEXEL:
            indexing.locate_texel(run, instr)
        elif op <= Op.OUTPUT:
            indexing.access_table(run, instr)
        elif op <= Op.FENCE:
            synchronise(run, instr)
        elif op == Op.REJOIN and run.undecided_lanes:
            branching.rejoin(run, pc)
        elif op == Op.TRACE and run.traced:
            trace(run, instr)
        elif op == Op.UNIFORM_INDEX:
            indexing.check_uniform(run, instr)
        if op < Op.JUMP:
            pc += 1
            continue

        here = pc
        if op == Op.BRANCH:
            pc = branching.branch(run, instr)
        else:
            target = instr.n if op == Op.JUMP else DONE
            pc = branching.jump(run, target)
        if pc > here:
            continue

        # The jump went backwards, so this is a loop, and it may be one that never ends.
        iterations += 1
        lane = run.begin
        while not run.active[lane]:
            lane += 1
        spins += run.acquired[lane] and run.next_wait != DONE and run.region[lane] != 0
        if spins > SPIN_ITERATIONS:
            run.stop = Stop.WAITING.value
            break
        if run.ids and iterations % HELPER_ITERATIONS == 0:
            pc = branching.end_helpers(run, pc)
        elif work > run.loop_budget and iterations > ENDLESS_ITERATIONS and not run.is_helper[lane]:
            note(run, lane, Problem.ENDLESS.value, instr.site, 0, 0, iterations, 0)
            run.stop = Stop.ENDLESS.value
            break
    run.work += work
    run.longest_loop = max(run.longest_loop, iterations)


@lean_kernel
def run_batches(run: RunState, first: int, end: int) -> None:
    """Run these invocations. The first call also does what need be done only once."""
    run.origin = first
    is_new = run.lanes == 0
    size = max(run.group_size[0] * run.group_size[1] * run.group_size[2], 1)
    for lane in range(run.batch if is_new else 0):
        row_of(run, LOCAL_INDEX)[lane] = index = lane % size
        for axis in range(3):
            row_of(run, LOCAL_ID + axis)[lane] = index % max(run.group_size[axis], 1)
            index //= max(run.group_size[axis], 1)
        run.waits[lane] = 0
    start = first
    while start < end and not run.stop:
        if is_new:
            run.lanes = run.batch
        else:
            begin_batch(run, start, min(run.batch, end - start))
            start += run.batch
        run_from(run, branching.schedule(run), run.start if is_new else DONE)
        races.end_batch(run)
        is_new = False
