"""One lost draw on the bench: its snapshot, which can be changed and run again, and what came of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.machine.program import Stage
from glports.cpu_reference.pipeline.commands import run
from glports.cpu_reference.pipeline.outcome import Options, Outcome
from glports.cpu_reference.pipeline.shadows import DTYPES
from glports.cpu_reference.pipeline.snapshot import Colour, Draw, Level, Rasterising, Store, Viewport
from glports.tools.explain.losses import Loss, loss_of
from glports.tools.explain.recording.images import mapped, texels_in
from glports.tools.explain.recording.steps import Command, Step
from glports.tools.sanitizer.calls.places import Place
from glports.tools.sanitizer.snapshot.origins import place_in
from glports.tools.sanitizer.snapshot.reading import Key

Cure: TypeAlias = Callable[[Draw], Draw]


class Weight(IntEnum):
    """How much speaks for a suspect, apart from its cure."""

    GUESS = 0  # right programs do this too
    LIKELY = 1
    SURE = 2  # it is wrong, though it need not be the only thing that is
    GLARING = 3  # and no right program does it, so it is told even of a draw that shows


class Suspect(NamedTuple):
    """One with no cure is named only where it explains the loss by itself."""

    cause: str
    place: Place
    message: str
    weight: Weight = Weight.LIKELY
    cure: Cure | None = None
    how: str = ""  # the cure in words, to follow "With"
    upstream: Key | None = None  # an earlier pass, in which the root is to be looked for


@dataclass
class Case:
    step: Command
    key: Key  # of the attachment that should have shown it
    draw: Draw
    earlier: list[Step]  # than it
    is_changed: bool = False  # or else what came of it is known, and it need not be run

    def cured(self, *cures: Cure) -> "Case":
        draw = self.draw
        for cure in cures:
            draw = cure(draw)
        return replace(self, draw=draw, is_changed=True)

    @cached_property
    def outcome(self) -> Outcome:
        return run(self.draw, Options())

    @property
    def funnel(self) -> Counter[str]:
        return self.outcome.funnel if self.is_changed else self.step.funnel

    @property
    def positions(self) -> np.ndarray | None:
        """In clip space."""
        return self.outcome.positions if self.is_changed else self.step.positions

    @property
    def level(self) -> Level | None:
        return next((each for each in self.draw.framebuffer.levels if each.store.key == self.key), None)

    @property
    def colour(self) -> Colour | None:
        return next((each for each in self.draw.framebuffer.colours if each.level is self.level), None)

    @cached_property
    def texels(self) -> np.ndarray:
        """Of the attachment, as the draw leaves it."""
        if not (self.is_changed and self.level):
            return self.step.after[self.key].texels()
        return texels_in(self.level, self.outcome.shadows[self.level.store].words())

    @cached_property
    def pixels(self) -> int:
        if not (self.is_changed and self.level):
            return self.step.gained.get(self.key, 0)
        image, before = self.step.after[self.key], texels_in(self.level, self.level.store.words)
        # The driver may round the other way, so a draw that stays within a step of the background is lost.
        return image.gained(before, self.texels) if image.shown_in(self.texels, coarseness=2.5).any() else 0

    @property
    def loss(self) -> Loss:
        is_masked = not self.level or bool(self.colour and not any(self.colour.mask[:3]))
        return loss_of(self.funnel, self.pixels, is_masked)

    @property
    def state(self) -> Rasterising:
        assert self.draw.rasterising
        return self.draw.rasterising

    def set_at(self, *topics: Any) -> Place:
        """The last line that set any of these. If none did, a call is missing, and it is the draw's."""
        return self.step.setters.latest(*topics) or self.step.place

    def in_shader(self, stage: Stage | None, line: int) -> Place:
        texts = [each for each in self.step.programs[stage].texts if each.stage == stage] if stage else []
        return place_in(texts, line) if texts and line else self.step.place

    def line_of(self, place: Place) -> str:
        """For a message that stands at the draw, or near it."""
        return f"line {place.line}" if place.file == self.step.place.file else str(place)


def with_state(**changes: Any) -> Cure:
    return lambda draw: replace(draw, rasterising=replace(draw.rasterising, **changes))  # type: ignore[type-var]


def with_viewports(**changes: Any) -> Cure:
    return lambda draw: mapped(draw, Viewport, lambda each: each._replace(**changes))


def with_framebuffer(**changes: Any) -> Cure:
    return lambda draw: replace(draw, framebuffer=replace(draw.framebuffer, **changes))


def with_colours(**changes: Any) -> Cure:
    return lambda draw: mapped(draw, Colour, lambda each: each._replace(**changes))


class Cured(Store):
    """It no longer holds what the program put there."""


def store_of(values: np.ndarray, key: Any = None) -> Store:
    raw = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    return Cured(np.pad(raw, (0, -len(raw) % 4)).view(np.uint32), None, key, -len(raw) % 4)


def with_store(key: Any, values: np.ndarray) -> Cure:
    store = store_of(values, key)
    return lambda draw: mapped(draw, Store, lambda each: store if each.key == key else each)


def filled(level: Level, value: float) -> Cure:
    return with_store(level.store.key, np.full(len(level.store.words), value, DTYPES[level.format.kind]))


def together(cures: list[Cure]) -> Cure:
    def cure(draw: Draw) -> Draw:
        for each in cures:
            draw = each(draw)
        return draw

    return cure


def listed(names: list[str]) -> str:
    quoted = [f"`{name}`" for name in names[:4]] + ([f"{len(names) - 4} more"] if len(names) > 4 else [])
    return " and ".join(filter(None, (", ".join(quoted[:-1]), quoted[-1])))
