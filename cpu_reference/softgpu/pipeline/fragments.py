"""The fragment stage. Batches go from the rasteriser through the early tests and the shader to the merger."""

import math
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.pixels import interpolation as ways
from glports.cpu_reference.pixels.batches import COLUMNS, ROOM, batches, rasteriser_for, varyings_for
from glports.cpu_reference.pixels.coverage import OURS
from glports.cpu_reference.pixels.interpolation import interpolate
from glports.cpu_reference.softgpu.instructions import Kind, Op
from glports.cpu_reference.softgpu.interpreter.runner import new_faults
from glports.cpu_reference.softgpu.interpreter.state import Problem
from glports.cpu_reference.softgpu.pipeline import merge
from glports.cpu_reference.softgpu.pipeline.attachments import merger_for
from glports.cpu_reference.softgpu.pipeline.ordering import has_atomics, note_order
from glports.cpu_reference.softgpu.pipeline.outcome import (
    FRAGMENT_FATES,
    PRIMITIVE_FATES,
    Fault,
    Outcome,
    Statistic,
)
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, Viewport
from glports.cpu_reference.softgpu.pipeline.stage_runner import StageRunner, commit_faults, table_of
from glports.cpu_reference.softgpu.pipeline.vertices import Primitives, Vertices
from glports.cpu_reference.softgpu.program import Interpolation, Sampling, Site, Slot, Stage, ValueUse
from glports.cpu_reference.softgpu.taint import FAULT, UNIT, UNSURE

BUILT_IN = {
    "gl_FragCoord": (ways.COLUMN, ways.ROW, ways.DEPTH, ways.INVERSE_W),
    "gl_PointCoord": (ways.ACROSS_POINT, ways.DOWN_POINT),
    "gl_FrontFacing": (ways.FACING,),
    "gl_HelperInvocation": (ways.IS_HELPER,),
}
# With one sample a pixel, and where no earlier stage has set them.
DEFAULT_INPUTS = {
    "gl_SampleID": 0,
    "gl_SamplePosition": 0.5,
    "gl_SampleMaskIn[0]": 1,
    "gl_Layer": 0,
    "gl_ViewportIndex": 0,
}
OF_ONE_SAMPLE = "gl_SampleID", "gl_SamplePosition"  # a shader that reads one is run for each sample
LEGACY_COLOURS = {"gl_Color": "gl_FrontColor", "gl_SecondaryColor": "gl_FrontSecondaryColor"}
UNSHADED_WORK = 20 * ROOM  # what a batch counts for when there is no fragment shader


class PrimitiveGroup(NamedTuple):
    """Primitives that go to one layer and one viewport."""

    primitives: Primitives
    is_back: np.ndarray | None  # for the outlines of triangles
    layer: int
    viewport: Viewport


class FragmentStage:
    """One thread's rasteriser, fragment shader and merger.

    `position` and `clips` are the rows of the vertices that hold the position and the clip distances.
    """

    def __init__(
        self, outcome: Outcome, draw: Draw, vertices: Vertices, position: list[int], clips: list[int]
    ) -> None:
        assert draw.rasterising
        self.outcome = outcome
        self.draw = draw
        self.state = state = draw.rasterising
        shader = draw.shaders.get(Stage.FRAGMENT)
        self.stage_runner = stage_runner = shader and StageRunner(outcome, shader, ROOM)
        program = shader and shader.program
        is_exact = outcome.options.run_mode.exact
        # A window is drawn from its top, so an odd height shifts the quads by a row.
        quad_shift = state.raster.height % 2 if draw.framebuffer.is_window else 0
        self.rasteriser = rasteriser_for(
            state.raster,
            position=tuple(position),
            near=state.near,
            clamps_depth=state.clamps_depth,
            culls=state.culls,
            front=1 if state.front_is_clockwise == state.origin_is_top else -1,
            has_samples=draw.framebuffer.samples > 0,
            in_quads=bool(program and program.ops & {Op.DERIVATIVE_X, Op.DERIVATIVE_Y}),
            quad_shift=quad_shift,
            **({"snap": 0, "fixed": 0, "has_bounds": False} if is_exact else {}),
        )

        self.constants: list[tuple[int, float, float]] = []  # the row, its value and its radius
        self.primitive_id_rows: list[int] = []  # the rows of gl_PrimitiveID
        rows = [self.row_for(n, slot, vertices) for n, slot in enumerate(program.inputs if program else ())]
        modes = program.modes if program else {}
        centre = -0.5 if "PixelCenterInteger" in modes else 0.0
        origin = centre, centre, 1
        if "OriginUpperLeft" in modes:
            origin = centre, state.raster.height + centre, -1
        point_sign = -1 if state.sprites_start_below != state.origin_is_top else 1
        self.fixed = varyings_for([(ways.DEPTH, 0), *((ways.SMOOTH, row) for row in clips)], unbounded=UNSURE)
        self.varyings = varyings_for(
            rows, is_float32=not is_exact, origin=origin, point_sign=point_sign, unbounded=UNSURE
        )

        # For each run of a fragment: the rows of the inputs that say which sample it is, and their values.
        self.sample_inputs: list[list[tuple[int, float]]] = [[]]
        if program and draw.framebuffer.sample_positions:
            self.set_up_samples(program.inputs)
        self.has_atomics = has_atomics(outcome)

        self.faults = stage_runner.faults if stage_runner else new_faults()
        self.faults.pending = np.zeros(COLUMNS + 8, np.int64)
        self.merger = merger_for(outcome, draw, self.faults, self.fixed.results)
        self.tables = table_of(self.varyings.results), None, table_of(self.merger.outputs)
        if stage_runner:
            stage_runner.state.ids, stage_runner.state.coverage = self.merger.ids, self.rasteriser.coverage

    def set_up_samples(self, inputs: list[Slot]) -> None:
        """Unless each sample is shaded, a varying is taken at the pixel's centre, even outside a triangle."""
        framebuffer, varyings = self.draw.framebuffer, self.varyings
        rows = [(row, slot) for row, slot in enumerate(inputs) if slot.name in OF_ONE_SAMPLE]
        if rows:
            self.sample_inputs = [
                [(row, number if slot.name == "gl_SampleID" else position[slot.row]) for row, slot in rows]
                for number, position in enumerate(framebuffer.sample_positions)
            ]
        elif not (framebuffer.shades_samples or any(slot.sampling == Sampling.SAMPLE for slot in inputs)):
            varyings.sample_count = len(framebuffer.sample_positions)
            varyings.samples = np.array(framebuffer.sample_positions)
            varyings.at_centre = np.array([slot.sampling == Sampling.CENTRE for slot in inputs], np.uint8)
            varyings.is_extrapolated = np.zeros(ROOM, np.uint8)

    def share_indices_with(self, other: "FragmentStage") -> None:
        """An index must be dynamically uniform in all of a draw, and not only in one thread's rows."""
        if self.stage_runner and other.stage_runner:
            self.stage_runner.state.first_indices = other.stage_runner.state.first_indices

    def row_for(self, row: int, slot: Slot, vertices: Vertices) -> tuple[int, int]:
        """Return how an input of the fragment shader is interpolated, and from which row of the vertices."""
        if slot.name in BUILT_IN:
            return BUILT_IN[slot.name][slot.row], 0
        source = vertices.row_for(slot._replace(name=LEGACY_COLOURS.get(slot.name, slot.name)))
        if source >= 0 and (vertices.program.outputs[source].site or not slot.name.startswith("gl_")):
            is_flat = slot.interpolation == Interpolation.FLAT or slot.kind != Kind.FLOAT
            if is_flat or (slot.name in LEGACY_COLOURS and self.state.shades_flat):
                return ways.FLAT, source
            return (ways.SMOOTH if slot.interpolation == Interpolation.SMOOTH else ways.LINEAR), source
        if slot.name == "gl_PrimitiveID":
            self.primitive_id_rows.append(row)
        elif slot.name in DEFAULT_INPUTS:
            self.constants.append((row, DEFAULT_INPUTS[slot.name], 0))
        else:
            origin = self.outcome.first_sites[Stage.FRAGMENT] + slot.origin
            self.constants.append((row, 0, FAULT + origin * UNIT))
        return ways.PRIMITIVE, 0

    def set_viewport(self, group: PrimitiveGroup) -> None:
        """Set the viewport, the scissor, the depth range and the polygon offset for these primitives."""
        state, rasteriser, corners = self.state, self.rasteriser, group.primitives.corners.shape[1]
        (x, y, width, height), (near, far), scissor = group.viewport
        rasteriser.scale = width / 2, height / (-2 if state.origin_is_top else 2)
        rasteriser.centre = x + width / 2, y + height / 2
        rasteriser.window = x, y, x + width, y + height
        boxes = [(0, 0, *state.raster[:2])]
        if corners == 3:  # a wide point or line may reach out of the viewport
            left, bottom, right, top = (math.ceil(edge - 0.5) for edge in (x, y, x + width, y + height))
            boxes.append((left, bottom, right, top))
        if scissor:
            boxes.append((scissor[0], scissor[1], scissor[0] + scissor[2], scissor[1] + scissor[3]))
        first = np.max(boxes, axis=0)[:2]
        rasteriser.box = (*first, *np.maximum(np.min(boxes, axis=0)[2:], first))
        rasteriser.width = state.line_width if corners == 2 else state.point_size or 1
        rasteriser.is_back = group.is_back
        # GL lets a line stray by a pixel from the one that it describes, though few drivers do.
        may_stray = corners == 2 and self.outcome.options.run_mode.lenient
        rasteriser.is_vague = (may_stray or group.is_back is not None) and rasteriser.has_bounds

        depth = self.draw.framebuffer.depth
        factor, units, clamp = state.offset if corners == 3 or group.is_back is not None else (0, 0, 0)
        for each in (self.fixed, self.varyings):
            each.depth_range = (near, far - near) if state.near == 0 else ((near + far) / 2, (far - near) / 2)
            each.offset = factor, units * max(depth.format.steps[0] if depth else 0, 2.0**-24), clamp
            each.provoking = 0 if self.draw.first_provokes else corners - 1
        self.merger.offset = (units or factor) * (self.merger.depth_row < 0)
        self.merger.layer = group.layer
        self.merger.depths = (min(near, far), max(near, far)) if state.clamps_depth else (0, 1)

    def shade(self, group: PrimitiveGroup, band: int, bands: int, progress: tuple[float, float]) -> None:
        """Draw the primitives into one of `bands` sets of rows."""
        outcome, rasteriser, merger = self.outcome, self.rasteriser, self.merger
        primitives = group.primitives
        self.set_viewport(group)
        rasteriser.band, rasteriser.bands = band, bands
        merger.primitive_ids = np.ascontiguousarray(primitives.ids)
        merger.first_primitive = outcome.statistics[Statistic.PRIMITIVES]
        for size in batches(rasteriser, primitives.vertices.table, primitives.corners):
            outcome.cover(rasteriser.xs[:size], rasteriser.ys[:size])
            interpolate(rasteriser, self.fixed)
            merge.test_early(rasteriser, merger)
            for sample_inputs in self.sample_inputs if rasteriser.count else ():
                self.shade_batch(rasteriser.count, primitives, sample_inputs)
            outcome.work += 0 if self.stage_runner else UNSHADED_WORK
            if outcome.is_stopped:
                return
            if band == 0:
                fraction_of_rows = rasteriser.y / self.state.raster.height
                done = (rasteriser.primitive + fraction_of_rows) / rasteriser.primitives
                outcome.options.progress(progress[0] + progress[1] * min(done, 1))
        self.take_counts(band)

    def shade_batch(self, count: int, primitives: Primitives, sample_inputs: list[tuple[int, float]]) -> None:
        outcome, rasteriser, merger = self.outcome, self.rasteriser, self.merger
        if self.stage_runner:
            interpolate(rasteriser, self.varyings)
            inputs = self.varyings.results
            for row, value, radius in self.constants:
                inputs[row, 0], inputs[row, 1] = value, radius
            for row, value in sample_inputs:
                inputs[row, 0] = value
            for row in self.primitive_id_rows:
                inputs[row, 0, :count] = primitives.ids[inputs[row, 0, :count].astype(np.int64)]
            traced = None
            if pixel := outcome.options.pixel:
                is_at_pixel = (rasteriser.xs == pixel[0]) & (rasteriser.ys == pixel[1])
                traced = is_at_pixel & rasteriser.coverage & OURS
                traced[count:] = 0
            self.stage_runner.state.draw_number = outcome.draw_number
            self.stage_runner.run(0, count, *self.tables, traced=traced)
        merge.merge(rasteriser, merger)
        if self.has_atomics:
            note_order(outcome, merger.outputs[:, 1, :count][:, merger.is_seen[:count] != 0])
        if self.faults.any_pending:
            is_seen = (merger.is_seen[:count] != 0) | self.discarded_by_nan(count)
            for fault, columns in commit_faults(outcome, self.faults, merger.ids[:count], is_seen):
                with outcome.lock:
                    if fault.pixels is None:
                        fault.pixels = np.zeros((self.state.raster.height, self.state.raster.width), bool)
                        fault.is_extrapolated = self.varyings.sample_count > 0
                    if fault.is_extrapolated:
                        fault.is_extrapolated = self.varyings.is_extrapolated[columns].all()
                    fault.pixels[rasteriser.ys[columns], rasteriser.xs[columns]] = True
        if merger.logged:
            outcome.history += list(merger.log[: merger.logged].copy())
            merger.logged = 0

    def discarded_by_nan(self, count: int) -> np.ndarray | bool:
        """Return which fragments have branched on a NaN, and may have been discarded for that."""
        faults, merger = self.faults, self.merger
        if merger.kept_row < 0:
            return False
        rows = np.flatnonzero(faults.rows["what"][: faults.count] == Problem.NAN_DECIDES)
        has_branched = faults.pending[:count] & (1 << rows).sum() != 0
        return has_branched & (merger.outputs[merger.kept_row, 1, :count] > 0)

    def take_counts(self, band: int) -> None:
        """Move the counters into the outcome, and report tests against buffers that were never cleared."""
        outcome, rasteriser, merger = self.outcome, self.rasteriser, self.merger
        counts = dict(zip(FRAGMENT_FATES, merger.fates, strict=True))
        counts[Statistic.FRAGMENTS] = rasteriser.covered
        if band == 0:  # every band sees all the primitives
            counts |= zip(PRIMITIVE_FATES, rasteriser.fates, strict=True)
        with outcome.lock:
            outcome.statistics.update(counts)
        buffers = (
            ("depth", ValueUse.DEPTH_TEST, self.draw.framebuffer.depth),
            ("stencil", ValueUse.STENCIL_TEST, self.draw.framebuffer.stencil),
        )
        for (name, usage, level), count in zip(buffers, merger.never_filled, strict=True):
            if level and count:
                origin = outcome.unfilled_origin(level.store, f"the {name} buffer was never cleared")
                at = outcome.site(None, Site(0, usage=usage))
                outcome.note(Fault(Problem.USED, at, origin, count=count))
        rasteriser.covered = 0
        rasteriser.fates = (0,) * len(PRIMITIVE_FATES)
        merger.fates = (0,) * len(FRAGMENT_FATES)
        merger.never_filled = 0, 0
