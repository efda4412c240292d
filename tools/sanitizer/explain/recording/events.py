"""The events of a frame: clears, copies and commands, each with what it wrote to, before and afterwards."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.explanation import DrawSummary, StageCount
from glports.tools.sanitizer.explain.losses import Loss, loss_of, stage_counts
from glports.tools.sanitizer.explain.recording.images import Image
from glports.tools.sanitizer.explain.recording.state_log import StateLog
from glports.tools.sanitizer.findings import Finding
from glports.tools.sanitizer.hazards.layout import Upload
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.origins import place_in
from glports.tools.sanitizer.snapshot.programs import LinkedProgram
from glports.tools.sanitizer.snapshot.readback import Key

# Numbers run away if they grow by this factor in each of so many runs, and by the last factor in all.
LEAST_GROWTH, LEAST_RUNS, RUNAWAY = 1.02, 3, 1e4


@dataclass(eq=False)
class Event:
    place: Place
    frame: int
    state_log: StateLog
    before: dict[Key, Image] = field(default_factory=dict)
    after: dict[Key, Image] = field(default_factory=dict)
    reads: dict[Key, Image] = field(default_factory=dict)  # only those that an earlier event wrote to
    overwrites: set[Key] = field(default_factory=set)  # nothing that these held is left
    buffers_written: set[Key] = field(default_factory=set)

    @property
    def written(self) -> set[Key]:
        return self.after.keys() | self.buffers_written

    def erases(self, key: Key) -> bool:
        """Say whether the attachment was visible before this event, and is blank after it."""
        return key in self.before and self.before[key].visible_pixels > self.after[key].visible_pixels == 0


@dataclass(eq=False)
class Clear(Event):
    masked: set[Key] = field(default_factory=set)  # it was meant to clear these, and a mask prevented it


@dataclass(eq=False)
class Copy(Event):
    rectangles: tuple[int, ...] = ()  # of a blit: two corners of its source, and then of its target


@dataclass
class Growth:
    """The largest number that one line writes to buffers, over the runs in a row in which that has grown."""

    first: float
    last: float
    runs: int = 0
    event: "CommandEvent | None" = None  # the run that showed it to be running away

    def note(self, event: "CommandEvent", largest: float) -> None:
        if self.event:
            return
        is_growing = largest > LEAST_GROWTH * self.last > 0
        self.first, self.runs = (self.first, self.runs + 1) if is_growing else (largest, 0)
        self.last = largest
        if self.runs >= LEAST_RUNS and largest > RUNAWAY * max(self.first, 1):
            self.event = event


@dataclass(eq=False)
class CommandEvent(Event):
    """A draw or a dispatch."""

    is_draw: bool = True
    archived: Any = None  # its snapshot, with an ArchivedStore for each store. None if it could not be run
    programs: dict[Stage, LinkedProgram] = field(default_factory=dict)
    statistics: Counter[Statistic] = field(default_factory=Counter)
    positions: np.ndarray | None = None
    new_pixels: dict[Key, int] = field(default_factory=dict)  # how many it changed to something visible
    findings: list[Finding] = field(default_factory=list)
    fault_masks: list[np.ndarray] = field(default_factory=list)  # the pixels of each finding that has any
    uploads: dict[Key, Upload] = field(default_factory=dict)
    refused_fills: set[Place] = field(default_factory=set)  # the calls that failed to fill what it uses
    is_withheld: bool = False  # from the driver
    has_stale_input: bool = False  # for want of an earlier command that was withheld
    vertex_array: int = 0
    index_offset: int | None = None  # the number that lies at the address that it gave as an offset
    masked: dict[Key, Any] = field(default_factory=dict)  # each a Colour that its snapshot leaves out
    # For each attachment that the shader has an output for, and that is no draw buffer: that output's
    # location, and the line that listed the draw buffers.
    unlisted: dict[Key, tuple[int, Place | None]] = field(default_factory=dict)
    lacks_depth_buffer: bool = False  # though the depth test is on
    buffers: set[Key] = field(default_factory=set)  # that are bound for it
    growth: "Growth | None" = None  # of what its line has written to buffers
    # For each sampler whose unit has no texture, the Textures that it may have been meant to read.
    unbound_samplers: dict[str, tuple[Any, ...]] = field(default_factory=dict)

    @property
    def noun(self) -> str:
        return "draw" if self.is_draw else "dispatch"

    @property
    def is_replayable(self) -> bool:
        """Whether it is a draw that rasterises and can be run again on the CPU."""
        return isinstance(self.archived, Draw) and bool(self.archived.rasterising)

    @property
    def is_meant_to_render(self) -> bool:
        """Whether it is meant to make pixels, and not only to fill buffers."""
        return bool(self.after) or (self.is_draw and not (self.archived and self.archived.capture))

    @property
    def target(self) -> Key | None:
        """Its first colour attachment, or else its depth attachment."""
        return min(self.after, key=lambda key: self.after[key].is_depth, default=None)

    def in_shader(self, stage: Stage | None, line: int) -> Place:
        texts = [each for each in self.programs[stage].texts if each.stage == stage] if stage else []
        return place_in(texts, line) if texts and line else self.place

    def texture(self, key: Key) -> Image:
        """Return a texture that the shaders are given."""
        bindings = (each for shader in self.archived.shaders.values() for each in shader.bindings)
        images = (Image(level) for each in bindings for level in getattr(each, "levels", ()))
        return next(each for each in images if each.key == key)

    def loss(self, key: Key) -> Loss:
        return loss_of(self.statistics, self.new_pixels.get(key, 0), key in self.masked)

    def summary(self) -> DrawSummary:
        """Say where the draw went, and how much of it passed each stage."""
        key, stages, pixels = self.target, [], 0
        if key and not self.is_withheld:
            alike = [each for each in self.after if self.after[each].is_depth == self.after[key].is_depth]
            pixels = max(self.new_pixels[each] for each in alike)
        if self.is_withheld:
            reason = "it was withheld from the driver"
        elif not self.archived:
            reason = "it was not run on the CPU"
        elif key:
            stages, reason = stage_counts(self.statistics, pixels), "" if pixels else self.loss(key).reason
        else:
            stages = [StageCount(self.statistics[Statistic.VERTICES], "vertex", "vertices")]
            reason = "it has no attachment to draw into"
            if self.archived.capture:
                reason = "its vertices go to transform feedback"
            elif not self.archived.rasterising:
                reason = "the rasteriser discards it, or its framebuffer is incomplete"
        return DrawSummary(self.place, self.after[key].name if key else "nowhere", stages, pixels, reason)
