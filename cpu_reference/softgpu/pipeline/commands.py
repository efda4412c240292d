"""Run a snapshot. A draw goes through its stages in parts, so that its size does not decide the memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.softgpu.instructions import Op
from glports.cpu_reference.softgpu.pipeline import assembly
from glports.cpu_reference.softgpu.pipeline.assembly import Mode, assemble_primitives, without_adjacency
from glports.cpu_reference.softgpu.pipeline.capture import capture
from glports.cpu_reference.softgpu.pipeline.dispatch import run_dispatch
from glports.cpu_reference.softgpu.pipeline.fetch import Fetched, indices_of, inputs_for
from glports.cpu_reference.softgpu.pipeline.geometry import GeometryStage
from glports.cpu_reference.softgpu.pipeline.outcome import Options, Outcome, Statistic
from glports.cpu_reference.softgpu.pipeline.rasterisation import RasterisationStage
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import Dispatch, Draw, Snapshot
from glports.cpu_reference.softgpu.pipeline.stage_runner import StageRunner
from glports.cpu_reference.softgpu.pipeline.tessellation import TessellationStage
from glports.cpu_reference.softgpu.pipeline.trackers import stores_of
from glports.cpu_reference.softgpu.pipeline.vertices import Primitives, run_stage
from glports.cpu_reference.softgpu.program import Stage
from glports.cpu_reference.softgpu.taint import UNSURE

PART, SAMPLED_PART = 1 << 15, 1 << 10  # in vertices
Stages: TypeAlias = Callable[[Primitives], Iterable[Primitives]]  # tessellation, or the geometry shader


class Part(NamedTuple):
    """Some primitives of one batch, in some of its instances."""

    draw: int
    corners: np.ndarray  # the number of each one's vertices
    first_primitive: int
    instances: range


def run(snapshot: Snapshot, options: Options) -> Outcome:
    return run_dispatch(snapshot, options) if isinstance(snapshot, Dispatch) else run_draw(snapshot, options)


def run_draw(draw: Draw, options: Options) -> Outcome:
    outcome = Outcome(draw, options)
    for why in draw.skip_reasons:
        outcome.skip_comparison(why)
    if draw.mode in assembly.TRIANGULATED:
        outcome.skip_comparison(SkipReason.POLYGONS)
    if draw.mode in assembly.STRIPS_AND_FANS and (draw.capture or Stage.GEOMETRY in draw.shaders):
        outcome.skip_comparison(SkipReason.FIRST_CORNER)
    stages: list[Stages] = []
    if Stage.TESSELLATION_EVALUATION in draw.shaders:
        stages.append(TessellationStage(outcome, draw))
    if Stage.GEOMETRY in draw.shaders:
        stages.append(GeometryStage(outcome, draw))
    rasterisation = RasterisationStage(outcome, draw)

    def run_later_stages(first: Primitives) -> None:
        results: Iterable[Primitives] = [first]
        for stage in stages:
            results = chain.from_iterable(map(stage, results))
        for primitives in results:
            if len(primitives.corners) and not outcome.is_stopped:
                capture(outcome, draw, primitives)
                if draw.rasterising and primitives.stream == 0:
                    rasterisation(primitives)

    parts = list(parts_of(outcome, draw))
    most = max((min(part.corners.size * len(part.instances), PART) for part in parts), default=1)
    stage_runner = StageRunner(outcome, draw.shaders[Stage.VERTEX], most)
    for number in outcome.parts_to_run(len(parts)):
        rasterisation.progress = number / len(parts), 1 / len(parts)
        outcome.draw_number = parts[number].draw
        run_later_stages(shade_vertices(stage_runner, draw, parts[number]))
        options.progress((number + 1) / len(parts))
    taint_uncounted_writes(outcome, draw)
    return outcome


def parts_of(outcome: Outcome, draw: Draw) -> Iterator[Part]:
    room = PART if outcome.options.budget == math.inf else SAMPLED_PART
    for number, batch in enumerate(draw.batches):
        if draw.indices:
            ids = indices_of(outcome, draw.indices, batch)
        else:
            ids = batch.first + np.arange(batch.size)
        restart = draw.indices.restart if draw.indices else None
        restarts = np.empty(0, np.int64) if restart is None else np.flatnonzero(ids == restart)
        patch = draw.patches.size if draw.patches else 0
        starts, ends = np.concatenate([[0], restarts + 1]), np.concatenate([restarts, [len(ids)]])
        rows = assemble_primitives(draw.mode, starts, ends, draw.first_provokes, patch)
        if Stage.GEOMETRY not in draw.shaders and not patch:
            rows = without_adjacency(rows)
        corners = ids[rows] + batch.base_vertex
        outcome.statistics[Statistic.VERTICES] += len(ids) * batch.instances
        if not len(corners):
            continue
        # A vertex that stores something must not be run twice, so then its instance is one part.
        if len(ids) <= room or (draw.shaders[Stage.VERTEX].program.writes and draw.mode != Mode.POINTS):
            step = max(room // len(ids), 1)
            instances = range(batch.instances)
            for first in instances[::step]:
                yield Part(number, corners, 0, instances[first : first + step])
            continue
        step = max(room * len(corners) // len(ids), 1)
        for instance in range(batch.instances):
            for first in range(0, len(corners), step):
                yield Part(number, corners[first : first + step], first, range(instance, instance + 1))


def shade_vertices(stage_runner: StageRunner, draw: Draw, part: Part) -> Primitives:
    """Run the vertex shader on one part of a draw, and return its primitives."""
    if draw.indices:
        ids, columns = np.unique(part.corners, return_inverse=True)
    else:
        ids = np.arange(part.corners.min(), part.corners.max() + 1)
        columns = part.corners - ids[0]
    count = len(part.instances)
    invocations = np.stack([np.tile(ids, count), np.repeat(part.instances, len(ids))])
    fetched = Fetched(invocations[0], invocations[1], draw.batches[part.draw], part.draw)
    inputs = inputs_for(stage_runner.outcome, draw, fetched)
    wanted, traced = stage_runner.outcome.options.invocation, None
    if wanted and not wanted[2]:
        traced = ((fetched.ids == wanted[0]) & (fetched.instances == wanted[1])).view(np.uint8)
    vertices = run_stage(stage_runner, inputs, invocations, traced=traced)
    instance_starts = len(ids) * np.arange(count)[:, None, None]
    corners = (columns.reshape(part.corners.shape) + instance_starts).reshape(-1, part.corners.shape[1])
    return Primitives(vertices, corners, np.tile(part.first_primitive + np.arange(len(part.corners)), count))


def taint_uncounted_writes(outcome: Outcome, draw: Draw) -> None:
    """Taint the stores that the driver may have written more or less often than we did.

    GL does not say how often a shared vertex is run, nor whether one that is in no primitive is.
    """
    is_counted = draw.mode == Mode.POINTS and not draw.indices
    for stage, shader in draw.shaders.items():
        is_exact = stage == Stage.VERTEX and is_counted
        if stage == Stage.FRAGMENT:
            is_exact = not outcome.skip_reasons and not draw.framebuffer.samples
        elif Op.ATOMIC not in shader.program.ops:
            is_exact |= draw.mode == Mode.PATCHES or all(batch.size % 12 == 0 for batch in draw.batches)
        for resource, binding in zip(shader.program.resources, shader.bindings, strict=True):
            if resource.written and not is_exact:
                for store in stores_of(binding):
                    outcome.trackers[store].write_taint = max(outcome.trackers[store].write_taint, UNSURE)
