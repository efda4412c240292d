"""Decide what is read back around one command, when its snapshot has taken images from the texel cache.

The CPU runs a draw first, so the rectangle that it covers is known before the driver has it. That part of
each attachment is read before the draw, to confirm the cache, and after it, to be compared. A reused texture
is read again at once where a finding or a disagreement would rest on it. Whatever is left on trust is read
back when the series of commands ends.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.pipeline.compare import Runs
from glports.cpu_reference.softgpu.pipeline.outcome import Outcome
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, Rectangle, Store
from glports.tools.sanitizer.snapshot.command import Command
from glports.tools.sanitizer.snapshot.texel_cache import CachedImage, PartReader

ALWAYS_READ_WHOLE = 1 << 16  # texels. An attachment with no more is as quickly read as part of it


class CoveredPart(NamedTuple):
    image: CachedImage
    rectangle: Rectangle
    read: PartReader


@dataclass
class ReadbackPlan:
    """`parts` has the attachments of which only a rectangle is read back. Any other store is read whole."""

    command: Command
    parts: dict[Store, CoveredPart] = field(default_factory=dict)

    def choose_rectangles(self, outcome: Outcome) -> None:
        """Choose the attachments that are read back in part.

        A driver that draws in the wrong place mostly does so in every draw of a program, so the first is
        read whole. The texel cache checks what lies outside the later ones, all at once. Resolved samples are
        not compared, and there a rectangle only keeps the cache up to date.
        """
        draw, memory, programs = outcome.snapshot, self.command.memory, tuple(self.command.programs.values())
        attachments = self.command.attachments
        has_two_layers_of_one = len(set(attachments)) < len(attachments)
        if not isinstance(draw, Draw) or has_two_layers_of_one:
            return
        stays_within = programs in memory.cache.checked_programs and not outcome.skip_reasons
        for level in draw.framebuffer.levels:
            store, (width, height, layers) = level.store, level.extent
            image, source = memory.cached(store, store.words), memory.sources[store]
            is_worth_it = (
                layers == 1 and width * height > ALWAYS_READ_WHOLE and store not in outcome.trackers.bound
            )
            if image and source.read_part and is_worth_it and (stays_within or source.is_resolved):
                (xs, ys), first_row = outcome.covered, level.start // (width * level.format.channels)
                # A helper invocation may lie outside the framebuffer.
                columns, rows = range(width), range(first_row, first_row + height)
                rectangle = Rectangle(columns[max(xs.start, 0) : xs.stop], rows[max(ys.start, 0) : ys.stop])
                self.parts[store] = CoveredPart(image, rectangle, source.read_part)
        memory.cache.checked_programs.add(programs)

    def confirm(self, outcome: Outcome, written: set[Store]) -> bool:
        """Say whether what the driver is about to write over is as the snapshot has it.

        Where the pixels will not be compared, they cannot vouch for the textures, so those are read too.
        """
        memory = self.command.memory
        is_compared = not (outcome.skip_reasons or any(memory.sources[each].is_resolved for each in written))
        doubted = written if is_compared else set(memory.sources)
        are_parts_right = all(
            each.image.is_right_within(each.rectangle, each.read) for each in self.parts.values()
        )
        return are_parts_right and not memory.refresh(doubted - self.parts.keys())

    def read_whole(self) -> bool:
        """Give up on every reused image, and read it back. Say whether any was out of date."""
        memory, self.parts = self.command.memory, {}
        return memory.refresh(memory.sources)

    def read_after(self, store: Store) -> np.ndarray | None:
        """Return a store's words as the driver has left them, unless they would be resolved from samples."""
        memory = self.command.memory
        source = memory.sources[store]
        if part := self.parts.get(store):
            part.image.update(part.rectangle, part.read)
            return None if source.is_resolved else part.image.words
        if source.is_resolved:
            memory.cache.current.discard(source.image)
            return None
        return source.read()

    def words_read(self, store: Store) -> Runs:
        if not (part := self.parts.get(store)):
            return Runs.all_of(store)
        (columns, rows), (*_, width, channels) = part.rectangle, self.command.memory.sources[store].shape
        starts = range(columns.start * channels, len(store.words), width * channels)
        return Runs(starts[rows.start : rows.stop], len(columns) * channels)
