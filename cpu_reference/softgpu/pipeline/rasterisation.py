"""Vertex post-processing: cull primitives, and send the rest to their layers and viewports."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from glports.cpu_reference.softgpu.pipeline.clipping import facing_of, survivors, worst_radius
from glports.cpu_reference.softgpu.pipeline.fragments import FragmentStage, PrimitiveGroup
from glports.cpu_reference.softgpu.pipeline.ordering import note_order
from glports.cpu_reference.softgpu.pipeline.outcome import Outcome, Statistic
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import FILL, LINE, POINT, Draw, RasterState
from glports.cpu_reference.softgpu.pipeline.stage_runner import run_in_parallel
from glports.cpu_reference.softgpu.pipeline.vertices import (
    Primitives,
    Vertices,
    require_output,
    require_set,
    skip_if_unbounded,
)
from glports.cpu_reference.softgpu.program import Stage, is_within
from glports.cpu_reference.softgpu.taint import INFINITE, MIN_TAINT

WORTH_THREADS = 1 << 15  # pixels
FEW_TRIANGLES = 2048
SAMPLED_BANDS = 16
MOST_POSITIONS = 4096  # primitives whose positions the outcome keeps


def screen_share(primitives: Primitives, position: list[int]) -> float:
    """Estimate the share of the viewport that primitives cover. Unless they are a few triangles, say all."""
    (count, corners), places = primitives.corners.shape, primitives.vertices.table[position, 0]
    if corners < 3 or count > FEW_TRIANGLES or not (places[3].min() > 0 and places.max() < math.inf):
        return 1.0
    places = places[:2] / places[3]
    sides = zip(places.min(axis=1).tolist(), places.max(axis=1).tolist(), strict=True)
    return math.prod(max(min(last, 1) - max(first, -1), 0) / 2 for first, last in sides)


class RasterisationStage:
    """Draws primitives. Each thread has its own bands of rows, so the order holds in every pixel."""

    def __init__(self, outcome: Outcome, draw: Draw) -> None:
        self.outcome = outcome
        self.draw = draw
        self.fragment_stages: list[FragmentStage] = []
        self.progress = 0.0, 1.0  # where the part under way begins, and its share of the whole

    def __call__(self, primitives: Primitives) -> None:
        outcome, draw, state, vertices = self.outcome, self.draw, self.draw.rasterising, primitives.vertices
        assert state
        outcome.statistics[Statistic.PRIMITIVES] += len(primitives.corners)
        outcome.statistics[Statistic.VERTICES_PER_PRIMITIVE] = primitives.corners.shape[1]
        if (first := vertices.row("gl_Position")) is None:
            require_output(outcome, vertices, "gl_Position", 4, primitives.corners)
            return
        position = list(range(first, first + 4))
        clip_names = [f"gl_ClipDistance[{n}]" for n in state.clip_distances]
        are_points = primitives.corners.shape[1] == 1 or (
            primitives.corners.shape[1] == 3 and state.polygon_mode == POINT
        )
        needs_size = are_points and state.point_size is None
        used = primitives.corners
        worst = worst_radius(vertices, ["gl_Position", *clip_names, *["gl_PointSize"] * needs_size])
        if worst >= INFINITE:
            used = used[survivors(primitives, state, position)]
        if worst >= MIN_TAINT:
            require_set(outcome, vertices, position, used)
            self.note_order(vertices, used)
            widest_radii = vertices.table[position, 1].max(axis=0)
            skip_if_unbounded(outcome, widest_radii[used], SkipReason.UNBOUNDED_POSITION)
        if outcome.positions is None:
            columns = np.flatnonzero(np.bincount(primitives.corners[:MOST_POSITIONS].reshape(-1)))
            outcome.positions = vertices.table[position, 0][:, columns].T
        clips = [require_output(outcome, vertices, name, 1, used) for name in clip_names]
        primitives = self.apply_cull_distances(primitives, used)
        is_back = None
        if state.polygon_mode != FILL and primitives.corners.shape[1] == 3:
            primitives, is_back = self.outlines(primitives, state, position)
        size = require_output(outcome, vertices, "gl_PointSize", 1, used) if needs_size else None
        if size:  # many drivers draw the rest of a point whose centre is clipped
            size_radii = vertices.table[size[0], 1, primitives.corners]
            skip_if_unbounded(outcome, size_radii, SkipReason.UNBOUNDED_POINT_SIZE)

        bands = self.threads(state, primitives, position)
        while len(self.fragment_stages) < bands:
            position_and_size = position + (size or [-1])
            clip_rows = [rows[0] for rows in clips if rows]
            self.fragment_stages.append(FragmentStage(outcome, draw, vertices, position_and_size, clip_rows))
            self.fragment_stages[-1].share_indices_with(self.fragment_stages[0])
        for group in self.group_by_target(primitives, is_back, state, used):
            if outcome.options.budget < math.inf:
                for band in outcome.parts_to_run(SAMPLED_BANDS):
                    self.fragment_stages[0].shade(group, band, SAMPLED_BANDS, self.progress)
            else:
                jobs = [
                    partial(stage.shade, group, band, bands, self.progress)
                    for band, stage in enumerate(self.fragment_stages[:bands])
                ]
                run_in_parallel(outcome, jobs)

    def threads(self, state: RasterState, primitives: Primitives, position: list[int]) -> int:
        """Return how many threads to draw with. Fragments that may meet in memory are run in order."""
        shader, trackers = self.draw.shaders.get(Stage.FRAGMENT), self.outcome.trackers
        may_meet = shader and any(
            tracker.accesses is not None and not self.draw.capture for tracker in trackers.values()
        )
        is_small = (
            screen_share(primitives, position) * state.raster.width * state.raster.height < WORTH_THREADS
        )
        is_sampled = self.outcome.options.budget < math.inf
        is_serial = may_meet or (shader and shader.program.writes) or is_small or is_sampled
        return 1 if is_serial else self.outcome.options.threads

    def note_order(self, vertices: Vertices, used: np.ndarray) -> None:
        """Note whether the order of atomics decides what is drawn, by any built-in output."""
        for row, slot in enumerate(vertices.program.outputs):
            if slot.name.startswith("gl_"):
                note_order(self.outcome, vertices.table[row, 1, used])

    def apply_cull_distances(self, primitives: Primitives, used: np.ndarray) -> Primitives:
        """Return the primitives that gl_CullDistance does not cull. The vertices in `used` must set it."""
        vertices = primitives.vertices
        for row, slot in enumerate(vertices.program.outputs):
            if slot.site and is_within(slot.name, "gl_CullDistance"):
                require_set(self.outcome, vertices, [row], used)
                distances, radii = vertices.table[row][:, primitives.corners]
                if ((distances - radii < 0).all(axis=1) != (distances + radii < 0).all(axis=1)).any():
                    self.outcome.skip_comparison(SkipReason.CULL_DISTANCE)
                kept = ~(distances < 0).all(axis=1)
                self.outcome.statistics[Statistic.OUTSIDE] += int((~kept).sum())
                primitives = replace(primitives, corners=primitives.corners[kept], ids=primitives.ids[kept])
        return primitives

    def outlines(
        self, triangles: Primitives, state: RasterState, position: list[int]
    ) -> tuple[Primitives, np.ndarray]:
        """Return the edges or the corners of the triangles that are not culled, and which are back faces."""
        self.outcome.skip_comparison(SkipReason.OUTLINES)
        _, is_back, is_culled = facing_of(triangles, state, position)
        kept = ~is_culled
        self.outcome.statistics[Statistic.CULLED] += int((~kept).sum())
        order = [[0, 1], [1, 2], [2, 0]] if state.polygon_mode == LINE else [[0], [1], [2]]
        corners = triangles.corners[kept][:, order].reshape(-1, len(order[0]))
        outlines = replace(triangles, corners=corners, ids=triangles.ids[kept].repeat(3))
        return outlines, is_back[kept].repeat(3).view(np.uint8)

    def group_by_target(
        self, primitives: Primitives, is_back: np.ndarray | None, state: RasterState, used: np.ndarray
    ) -> Iterator[PrimitiveGroup]:
        """Group the primitives by the layer and the viewport that they go to."""
        vertices, framebuffer = primitives.vertices, self.draw.framebuffer
        layers = min((level.extent[2] for level in framebuffer.levels), default=1)
        choices = np.zeros((2, len(primitives.corners)), np.int64)
        outputs = (
            ("gl_Layer", layers, SkipReason.LAYER),
            ("gl_ViewportIndex", len(state.viewports), SkipReason.VIEWPORT_INDEX),
        )
        for choice, (name, count, reason) in zip(choices, outputs, strict=True):
            if (row := vertices.row(name)) is not None and vertices.program.outputs[row].site and count > 1:
                # Only one vertex need have it, and drivers differ on which.
                values, radii = vertices.table[row][:, primitives.corners]
                chosen = np.where(radii[:, -1] <= radii[:, 0], -1, 0)
                columns = primitives.corners[np.arange(len(chosen)), chosen]
                require_set(self.outcome, vertices, [row], columns[np.isin(columns, used)])
                choice[:] = values[np.arange(len(chosen)), chosen]
                is_outside = (choice < 0) | (choice >= count)
                if (values != values[:, :1]).any() or radii.max(initial=0) >= MIN_TAINT or is_outside.any():
                    self.outcome.skip_comparison(reason)
                choice[is_outside] = 0
        if not choices.any():
            yield PrimitiveGroup(primitives, is_back, 0, state.viewports[0])
            return
        # Layers never overlap. Viewports may, and then the order of drawing matters.
        keys = choices[0] * len(state.viewports) + choices[1]
        if np.count_nonzero(np.diff(choices[1])) >= len(np.unique(choices[1])):
            self.outcome.skip_comparison(SkipReason.VIEWPORT_ORDER)
        for key in keys[np.sort(np.unique(keys, return_index=True)[1])].tolist():
            own = keys == key
            layer, viewport = divmod(key, len(state.viewports))
            subset = replace(primitives, corners=primitives.corners[own], ids=primitives.ids[own])
            backs = None if is_back is None else is_back[own]
            yield PrimitiveGroup(subset, backs, layer, state.viewports[viewport])
