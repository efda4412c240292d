"""Replay a captured draw on the CPU, as the program made it or with edits to its snapshot."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from glports.cpu_reference.softgpu.interpreter.state import WAS_WRITTEN
from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.outcome import Options, Outcome, Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import (
    ALWAYS,
    Colour,
    Draw,
    Level,
    RasterState,
    Store,
    Viewport,
)
from glports.cpu_reference.softgpu.pipeline.trackers import DTYPES
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.data_flow import Flow, flows_of
from glports.tools.sanitizer.explain.losses import Loss, loss_of
from glports.tools.sanitizer.explain.recording.events import CommandEvent, Event
from glports.tools.sanitizer.explain.recording.images import replace_all, texels_in
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.readback import Key

Edit: TypeAlias = Callable[[Draw], Draw]


@dataclass
class Replay:
    """A draw, and the attachment in which it should have been visible."""

    event: CommandEvent
    key: Key  # of the attachment
    draw: Draw
    earlier: list[Event]
    is_edited: bool = False  # if not, the captured results are used, and the draw need not be run again

    def apply(self, *edits: Edit) -> "Replay":
        draw = self.draw
        for edit in edits:
            draw = edit(draw)
        return replace(self, draw=draw, is_edited=True)

    @cached_property
    def outcome(self) -> Outcome:
        return run(self.draw, Options())

    @property
    def statistics(self) -> Counter[Statistic]:
        return self.outcome.statistics if self.is_edited else self.event.statistics

    @property
    def positions(self) -> np.ndarray | None:
        """The positions of the vertices in clip space."""
        return self.outcome.positions if self.is_edited else self.event.positions

    @property
    def level(self) -> Level | None:
        return next((each for each in self.draw.framebuffer.levels if each.store.key == self.key), None)

    @property
    def colour(self) -> Colour | None:
        return next((each for each in self.draw.framebuffer.colours if each.level is self.level), None)

    @cached_property
    def texels(self) -> np.ndarray:
        """The texels of the attachment, as the draw leaves them."""
        if not (self.is_edited and self.level):
            return self.event.after[self.key].texels()
        return texels_in(self.level, self.outcome.trackers[self.level.store].words())

    @cached_property
    def pixels(self) -> int:
        """The number of pixels that the draw changes to something visible."""
        if not (self.is_edited and self.level):
            return self.event.new_pixels.get(self.key, 0)
        image = self.event.after[self.key]
        # The driver may round the other way, so a draw that stays this close to the background is lost.
        is_visible = image.visible_in(self.texels, tolerance_scale=2.5).any()
        return image.count_new_pixels(texels_in(self.level), self.texels) if is_visible else 0

    @property
    def loss(self) -> Loss:
        is_masked = not self.level or bool(self.colour and not any(self.colour.mask[:3]))
        return loss_of(self.statistics, self.pixels, is_masked)

    @property
    def state(self) -> RasterState:
        assert self.draw.rasterising
        return self.draw.rasterising

    def place_of(self, *states: Hashable) -> Place:
        """Return the last line that set any of this state, or the draw's own line if the call is missing."""
        return self.event.state_log.latest(*states) or self.event.place

    def output_place(self, stage: Stage, slot: int) -> Place:
        """Return the line of a shader that sets one of its outputs."""
        program = self.draw.shaders[stage].program
        return self.event.in_shader(stage, program.sites[program.site_of_output(slot)].line)

    @property
    def last_vertex_stage(self) -> Stage:
        """The last stage before the rasteriser."""
        return [each for each in Stage if each in self.draw.shaders and each != Stage.FRAGMENT][-1]

    @cached_property
    def vertex_flows(self) -> dict[Stage, list[Flow]]:
        """The data flow of a few invocations of each stage before the rasteriser."""
        return flows_of(
            replace(self.draw, rasterising=None), self.event.programs, Options(traces_samples=True)
        )

    @cached_property
    def fragment_flows(self) -> dict[tuple[int, int], Flow]:
        """The data flow of a fragment, at each of a few pixels."""
        found = {}
        for pixel in self.covered_pixels() if Stage.FRAGMENT in self.draw.shaders else ():
            draw, options = (
                with_viewports(scissor=(*pixel, 1, 1))(self.draw),
                Options(pixel=pixel, traces_samples=True),
            )
            if flows := flows_of(draw, self.event.programs, options)[Stage.FRAGMENT]:
                found[pixel] = flows[-1]
        return found

    def covered_pixels(self) -> list[tuple[int, int]]:
        """Return a few pixels that the draw writes to. If there are none, return a few that it covers."""
        if not (level := self.level):
            return []
        outcome = self.outcome
        if not self.statistics[Statistic.PASSED]:
            shaders = dict(self.draw.shaders)
            shaders.pop(Stage.FRAGMENT, None)
            untested = with_framebuffer(depth=None, stencil=None, alpha_test=(ALWAYS, 0))
            outcome = run(untested(replace(self.draw, shaders=shaders)), Options())
        touched = outcome.trackers[level.store].touched
        written = (
            np.argwhere((level.texels(touched) & WAS_WRITTEN).any(axis=(0, 3))) if touched is not None else ()
        )
        return [
            (int(x), int(y)) for y, x in (written[len(written) * n // 6] for n in (3, 1, 5) if len(written))
        ]

    def positions_with(self, *edits: Edit) -> np.ndarray:
        """Return the positions that the draw gives with these edits. It is run for no fragment."""
        positions = self.apply(*edits, with_viewports(scissor=(0, 0, 0, 0))).positions
        return np.empty((0, 4)) if positions is None else positions

    @property
    def position_place(self) -> Place:
        """The line that sets gl_Position."""
        last = self.last_vertex_stage
        return self.output_place(last, self.draw.shaders[last].program.slots_of("gl_Position")[0])


class EditedStore(Store):
    """A store that an edit has replaced, so that it no longer holds what the program put there."""


def with_state(**changes: Any) -> Edit:
    return lambda draw: replace_all(draw, RasterState, lambda state: replace(state, **changes))


def with_viewports(**changes: Any) -> Edit:
    return lambda draw: replace_all(draw, Viewport, lambda each: each._replace(**changes))


def with_framebuffer(**changes: Any) -> Edit:
    return lambda draw: replace(draw, framebuffer=replace(draw.framebuffer, **changes))


def with_colours(**changes: Any) -> Edit:
    return lambda draw: replace_all(draw, Colour, lambda each: each._replace(**changes))


def with_store(key: Any, values: np.ndarray) -> Edit:
    raw = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    padding = -len(raw) % 4  # to a whole number of words
    store = EditedStore(np.pad(raw, (0, padding)).view(np.uint32), None, key, padding)
    return lambda draw: replace_all(draw, Store, lambda each: store if each.key == key else each)


def with_fill(level: Level, value: float) -> Edit:
    return with_store(level.store.key, np.full(len(level.store.words), value, DTYPES[level.format.kind]))
