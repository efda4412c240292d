"""Set the interpreter up for one stage of one command, run its invocations, and gather what they did."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded.allowances import HUGE, MEDIUMP_ULP, REGROUPING_ULPS, SINE_ERROR, TINY, ULP
from glports.cpu_reference.compiling.tracing import WIDTH
from glports.cpu_reference.softgpu.instructions import ATOMIC_MASK, Atomic, Kind, Op
from glports.cpu_reference.softgpu.interpreter.indexing import FIRST_INDICES
from glports.cpu_reference.softgpu.interpreter.main_loop import MOST_TRACED, TRACE_COLUMNS, run_batches
from glports.cpu_reference.softgpu.interpreter.memory import LOW_MANTISSA
from glports.cpu_reference.softgpu.interpreter.races import SPACES
from glports.cpu_reference.softgpu.interpreter.state import (
    MOST_ROWS,
    FaultRecord,
    Faults,
    RunState,
    Table,
    View,
)
from glports.cpu_reference.softgpu.program import UNIFORMS, Program, Stage, Unsupported
from glports.cpu_reference.softgpu.taint import FILLED, MIN_TAINT, NAN, UNIT, UNKNOWN

ROW = np.dtype(FaultRecord)
BATCH = 256  # lanes, where nothing else decides
MOST_REGISTERS = 60_000_000  # in all lanes: a gigabyte


@dataclass(frozen=True)
class RunMode:
    """How to run. By default it is in float32, with the specification's bounds."""

    lenient: bool = False  # allow for a compiler's regrouping, before a driver is blamed
    exact: bool = False  # in float64, with exact built-in functions and no bounds,
    seed: int = 0  # and with each result rounded at random, unless this is 0
    loop_budget: int = 2_000_000_000  # instructions times lanes, after which a loop is taken to be endless


class Launch(NamedTuple):
    """Where a stage stands within its command."""

    run_mode: RunMode
    first_site: int
    is_mediump: bool  # its floats may have only 16 bits
    invocations: int  # the most in one call
    groups: tuple[int, int, int] = (1, 1, 1)


@cache
def precisions(run_mode: RunMode, is_mediump: bool) -> np.ndarray:
    """Return the settings of a rules.RuleContext, for each Kind."""
    is_half = is_mediump and run_mode.lenient
    bounded = not run_mode.exact
    ulp, tiny, limit = (MEDIUMP_ULP, 2.0**-14, 2.0**14) if is_half else (ULP, TINY, HUGE)
    rest = bounded, is_half, run_mode.lenient
    of_floats = ulp * bounded, ulp * bounded, tiny * bounded, limit, run_mode.exact, *rest, 0, ULP
    # GLSL asks no more precision of a double's division and root than of a float's.
    of_doubles = 2.0**-51 * bounded, ULP * bounded, 2.0**-1000 * bounded, UNIT / 4, 1, *rest, 0, 2.0**-52
    of_integers = [(0, 0, tiny * bounded, 2.0**40, 1, *rest, offset, 0) for offset in (2**31, 0, 0)]
    return np.array([of_floats, of_doubles, *of_integers], float)


def input_error_of(launch: Launch) -> float:
    """Return the relative error that a lenient run allows each input. See memory.input_radius."""
    if not launch.run_mode.lenient:
        return 0.0
    return MEDIUMP_ULP if launch.is_mediump else REGROUPING_ULPS * ULP


def perturb_inputs(values: np.ndarray, seed: int) -> np.ndarray:
    """Return floats as they may have been before they were rounded to float32.

    Equal floats stay equal, and those with few digits stay exact.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        bits = values.astype(np.float32).view(np.uint32)
        # MurmurHash3's multipliers hash the bits, so the error depends only on the value and the seed.
        mixed = (bits ^ np.uint32(seed * 0x9E3779B9 % 2**32)) * np.uint32(0x85EBCA6B)
        mixed = (mixed ^ mixed >> 15) * np.uint32(0xC2B2AE35)
        share = (mixed >> 8) * 2.0**-24 - 0.5
        is_long = (bits & 0xFF != 0) & (values != np.floor(values)) & (seed != 0)
        return np.where(is_long, values * (1 + ULP / 2 * (share + np.copysign(0.5, share))), values)


def constants_of(program: Program, uniforms: View, launch: Launch) -> tuple[np.ndarray, np.ndarray]:
    """Return the value and the radius of each register that is filled before the run."""
    constants, run_mode = program.constants, launch.run_mode
    kinds, values = constants["kind"], constants["value"].copy()
    taints = constants["taint"] * MIN_TAINT
    with np.errstate(invalid="ignore", over="ignore"):
        if (chosen := np.flatnonzero(constants["uniform"])).size:
            at, own = values[chosen].astype(np.intp), kinds[chosen]
            words = uniforms.words[at]
            integers = np.where(own == Kind.INT, words.view(np.int32), words)
            found = np.where(own == Kind.FLOAT, words.view(np.float32), integers)
            for n in np.flatnonzero(own == Kind.DOUBLE):
                found[n] = uniforms.words[at[n] : at[n] + 2].view(np.float64)[0]
            values[chosen] = found
            taints[chosen] = np.where(np.isnan(found), NAN, 0)
            if uniforms.validity is not None:
                taints[chosen[uniforms.validity[at] != FILLED]] = UNKNOWN
        is_float = kinds == Kind.FLOAT
        size = np.where(is_float & np.isfinite(values), np.abs(values), 0)
        is_long = size.astype(np.float32).view(np.uint32) & LOW_MANTISSA != 0
        folded = constants["folded"] * (SINE_ERROR if run_mode.lenient else 2 * ULP * (not run_mode.exact))
        radii = size * is_long * (input_error_of(launch) + folded)
    if run_mode.seed:
        values = np.where(is_float, perturb_inputs(values, run_mode.seed), values)
    return values, np.where(taints, taints + (constants["site"] + launch.first_site) * UNIT, radii)


def batch_for(program: Program, invocations: int) -> tuple[int, tuple[int, ...], bool]:
    """Return the lanes of a batch, the size of a work group, and whether a batch is one work group."""
    size = {
        Stage.COMPUTE: program.modes.get("LocalSize"),
        Stage.TESSELLATION_CONTROL: (*program.modes.get("OutputVertices", ()), 1, 1),
    }.get(program.stage)
    room = max(MOST_REGISTERS // program.registers, WIDTH)
    if not size:
        return min(BATCH, invocations, room & -WIDTH), (0, 0, 0), False
    lanes = math.prod(size)
    atomics = program.code["flags"][program.code["op"] == Op.ATOMIC] & ATOMIC_MASK
    # Small groups share a batch, unless their invocations may wait for each other.
    if program.shared_words or Op.BARRIER in program.ops or (atomics >= Atomic.EXCHANGE).any():
        return lanes, size, True
    return max(min(BATCH, invocations, room) // lanes, 1) * lanes, size, False


def aligned_zeros(count: int) -> np.ndarray:
    """Return zeros that are aligned so that no vector straddles two cache lines."""
    raw = np.zeros(count + WIDTH)
    first = -raw.__array_interface__["data"][0] % (8 * WIDTH) // 8
    return raw[first : first + count]


def new_faults() -> Faults:
    return Faults(rows=np.zeros(MOST_ROWS, ROW))


class Runner:
    """The interpreter, set up for one program. One thread uses it at a time.

    `views` has a view for each of the program's resources, and then those of their mipmaps.
    """

    def __init__(self, program: Program, views: list[View], launch: Launch) -> None:
        batch, size, is_work_group = batch_for(program, launch.invocations)
        # An odd number of vectors, or all registers would fight for the same cache lines.
        stride = (math.ceil(batch / WIDTH) | 1) * WIDTH
        if program.registers * batch > MOST_REGISTERS:
            raise Unsupported("the variables of one work group would take over a gigabyte")
        registers = aligned_zeros(program.registers * 2 * stride)
        constants = np.column_stack(constants_of(program, views[UNIFORMS], launch))
        registers.reshape(-1, 2, stride)[program.constants["register"]] = constants[:, :, None]
        floats, integers = np.zeros((2 + len(views), stride)), np.zeros((3 + 2 * SPACES, stride), np.int64)
        run_mode = launch.run_mode
        self.program = program
        self.faults = new_faults()
        self.state = RunState(
            code=program.code,
            start=program.start,
            operands=program.operands,
            regions=program.regions,
            assigned=program.assigned,
            first_site=launch.first_site,
            registers=registers,
            stride=stride,
            settings=precisions(run_mode, launch.is_mediump),
            input_error=input_error_of(launch),
            has_bounds=not run_mode.exact,
            is_lenient=run_mode.lenient,
            seed=run_mode.seed << 40,
            loop_budget=run_mode.loop_budget,
            views=views,
            view_count=len(views),
            faults=self.faults,
            group_size=size,
            group_count=launch.groups,
            batch=batch,
            is_work_group=is_work_group,
            first_serial=1,
            first_indices=np.zeros(FIRST_INDICES, np.int64) if Op.UNIFORM_INDEX in program.ops else None,
            waits=np.full(stride, np.iinfo(np.int32).max, np.int32),
            active=floats[0],
            region_taint=floats[1],
            lane_write_taints=floats[2:],
            write_taint=np.zeros(len(views)),
            serial=integers[0],
            vectors=integers[1],
            region=integers[2],
            fenced=integers[3:],
            visible=integers[3 + SPACES :],
            is_helper=np.zeros(stride, np.uint8),
            acquired=np.zeros(stride, np.uint8),
            access_log=np.empty(3 * sum(view.total for view in views if view.cells is not None), np.int64),
        )

    def run(
        self,
        first: int,
        end: int,
        inputs: Table | None = None,
        previous: Table | None = None,
        outputs: Table | None = None,
        traced: np.ndarray | None = None,
    ) -> np.ndarray:
        """Run the invocations from `first` up to `end`. Return the trace's rows, by invocation.

        The invocation `first` has the first column of `inputs` and `outputs`. `traced` has a byte for each.
        """
        state, faults = self.state, self.faults
        if faults.pending is None or faults.any_pending or len(faults.pending) < end - first + WIDTH:
            faults.pending, faults.any_pending = np.zeros(end - first + WIDTH, np.int64), False
        state.inputs, state.previous, state.outputs, state.traced = inputs, previous, outputs, traced
        if traced is not None and state.trace is None:
            state.trace = np.empty((MOST_TRACED, TRACE_COLUMNS))
        run_batches(state, first, end)
        if not state.trace_size:
            return np.empty((0, TRACE_COLUMNS))
        rows, state.trace_size = state.trace[: state.trace_size], 0
        return rows[np.argsort(rows[:, 0], kind="stable")]
