"""The tables that go from each stage to the next, and what all the stages before the rasteriser share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glports.cpu_reference.softgpu.interpreter.state import Problem
from glports.cpu_reference.softgpu.pipeline.ordering import note_order
from glports.cpu_reference.softgpu.pipeline.outcome import Fault, Invocation, Outcome
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.stage_runner import StageRunner, reserve_serials, table_of
from glports.cpu_reference.softgpu.program import Origin, Program, Site, Slot
from glports.cpu_reference.softgpu.spirv.interface import OUTPUT_NEVER_SET, VERTEX
from glports.cpu_reference.softgpu.taint import (
    FAULT,
    INFINITE,
    MIN_TAINT,
    NAN,
    NAN_DECIDED,
    SITES,
    UNIT,
    UNKNOWN,
    site_of,
)


@dataclass
class Vertices:
    """The outputs of one run of a stage, with a column for each vertex."""

    program: Program
    first_site: int
    table: np.ndarray  # [slot, value or radius, column]
    invocations: np.ndarray  # [2, invocation]
    columns_each: int = 1

    def row(self, name: str) -> int | None:
        """Return the row of an output's first component, or None if the stage lacks it."""
        keys = [slot.key for slot in self.program.outputs]
        return keys.index((name, 0, 0)) if (name, 0, 0) in keys else None

    def row_for(self, wanted: Slot) -> int:
        """Return the row of the output that an input of the next stage is linked to, or -1."""
        slots = list(enumerate(self.program.outputs))
        if wanted.location is not None:
            for row, slot in slots:
                if (slot.location, slot.component) == (wanted.location, wanted.component):
                    return row
        return next((row for row, slot in slots if slot.key == wanted.key), -1)

    def invocation(self, column: int) -> Invocation:
        first, second = self.invocations[:, column // self.columns_each].tolist()
        return first, second, 0

    def sites(self, row: int, columns: np.ndarray) -> np.ndarray:
        """Return the site where each vertex last stored an output, or else where that was declared."""
        slot = self.program.outputs[row]
        if slot.sites is None:
            return np.full(len(columns), self.first_site + self.program.site_of_output(row))
        own = self.table[slot.sites, 0, columns].astype(np.int64)
        return self.first_site + np.where(own, own, slot.origin)


@dataclass
class Primitives:
    vertices: Vertices
    corners: np.ndarray  # a row of columns for each
    ids: np.ndarray  # gl_PrimitiveID
    stream: int = 0


def outputs_for(program: Program, first_site: int, columns: int, spare: int = 0) -> np.ndarray:
    """Make an empty table of outputs. An output that the code never stores to is tainted as unset."""
    table = np.zeros((len(program.outputs) + spare, 2, columns))
    for row, slot in zip(table, program.outputs, strict=False):
        if slot.origin and not slot.site:
            row[1] = FAULT + (first_site + slot.origin) * UNIT
    return table


def inputs_from(program: Program, corners: np.ndarray, given: Mapping[str, Any]) -> np.ndarray:
    """Build the input table of a stage that takes whole primitives.

    `given` has the built-in inputs, with a row for each component.
    """
    table = np.zeros((len(program.inputs), 2, len(corners)))
    for row, slot in zip(table, program.inputs, strict=True):
        if slot.name == VERTEX:
            row[0] = corners[:, slot.column]
        else:
            row[0] = given[slot.name][slot.row] if np.ndim(given[slot.name]) == 2 else given[slot.name]
    return table


def run_stage(
    stage_runner: StageRunner,
    inputs: np.ndarray,
    invocations: np.ndarray,
    previous: Vertices | None = None,
    columns_each: int = 1,
    traced: np.ndarray | None = None,
) -> Vertices:
    program, count = stage_runner.program, invocations.shape[1]
    table = outputs_for(program, stage_runner.first_site, count * columns_each)
    vertices = Vertices(program, stage_runner.first_site, table, invocations, columns_each)

    def invocation_at(number: int) -> Invocation:  # unlike vertices.invocation, it keeps no table alive
        first, second = invocations[:, number].tolist()
        return first, second, 0

    stage_runner.state.first_serial = reserve_serials(stage_runner.outcome, count, invocation_at)
    stage_runner.state.draw_number = stage_runner.outcome.draw_number
    options, earlier = stage_runner.outcome.options, stage_runner.outcome.traces
    if options.traces_samples and all(each.stage != program.stage for each in earlier):
        traced = np.isin(np.arange(count), np.linspace(0, count - 1, 4).round()).view(np.uint8)
    gathered = None
    if previous:
        gathered = table_of(previous.table, [previous.row_for(slot) for slot in program.gathered])
    stage_runner.run(0, count, table_of(inputs), gathered, table_of(table), traced=traced)
    return vertices


def require_set(outcome: Outcome, vertices: Vertices, rows: Sequence[int], columns: np.ndarray) -> None:
    """Report any of these outputs that is unset, undefined or not finite, since they are now used."""
    found: dict[tuple[Problem, int, int], list[np.ndarray]] = {}
    for row in rows:
        values, radii = vertices.table[row]
        if radii.max(initial=0) < INFINITE:
            continue
        kinds = {
            Problem.USED: radii >= FAULT,
            Problem.NAN: (radii >= NAN) & (radii < NAN_DECIDED),
            Problem.NAN_DECIDES: (radii >= NAN_DECIDED) & (radii < UNKNOWN),
            Problem.INFINITY: (radii >= INFINITE) & (radii < NAN) & np.isinf(values),
        }
        for problem, holds in kinds.items():
            own = np.unique(columns[holds[columns]])
            pairs = vertices.sites(row, own) * SITES + (radii[own] % MIN_TAINT / UNIT).astype(np.int64)
            for pair in np.unique(pairs).tolist():
                at, origin = divmod(pair, SITES)
                found.setdefault((problem, at, origin), []).append(own[pairs == pair])
    for (problem, at, origin), parts in found.items():
        own = np.unique(np.concatenate(parts) // vertices.columns_each)
        first = vertices.invocation(own[0] * vertices.columns_each)
        outcome.note(Fault(problem, at, origin, first, len(own)))


def require_output(
    outcome: Outcome, vertices: Vertices, name: str, components: int, columns: np.ndarray
) -> list[int] | None:
    """Return the rows of a built-in output that the fixed stages need, or None if the shader lacks it."""
    if (first := vertices.row(name)) is not None:
        require_set(outcome, vertices, rows := list(range(first, first + components)), columns)
        return rows
    if columns.size:
        site = Site(vertices.program.main_line, name, Origin.UNSET_OUTPUT, OUTPUT_NEVER_SET)
        at = outcome.site(vertices.program.stage, site)
        first_invocation = vertices.invocation(columns.flat[0])
        outcome.note(Fault(Problem.USED, at, at, first_invocation, len(np.unique(columns))))
    return None


def skip_if_unbounded(outcome: Outcome, radii: np.ndarray, reason: SkipReason) -> None:
    """Where a bound is lost before the rasteriser, the driver may draw other primitives than we do."""
    if (worst := radii.max(initial=0)) >= MIN_TAINT:
        outcome.skip_comparison(reason, site_of(worst))
        note_order(outcome, radii)
        outcome.has_unknown |= UNKNOWN <= worst < FAULT
