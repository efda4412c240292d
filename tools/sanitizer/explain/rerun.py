"""Run the rest of a frame again on the CPU, after some of its events have been changed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import TypeAlias

import numpy as np

from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.outcome import Options
from glports.cpu_reference.softgpu.pipeline.snapshot import Store
from glports.tools.sanitizer.explain.recording.events import CommandEvent, Copy, Event
from glports.tools.sanitizer.explain.recording.images import (
    ArchivedStore,
    Image,
    replace_all,
    texels_in,
    unarchive,
)
from glports.tools.sanitizer.explain.replay import Edit, EditedStore
from glports.tools.sanitizer.snapshot.memory import key_of
from glports.tools.sanitizer.snapshot.readback import BUFFER, Key

# The edits of each draw. A clear or a copy that is among them is left out.
Changes: TypeAlias = Mapping[Event, tuple[Edit, ...]]


class Rerun:
    """The words of each attachment, texture and buffer that the changes have reached."""

    def __init__(self, events: list[Event], changes: Changes) -> None:
        self.words: dict[Key, np.ndarray] = {}
        for event in events:
            if isinstance(event, CommandEvent):
                is_reached = not self.words.keys().isdisjoint((*event.after, *event.reads, *event.buffers))
                if event.archived and (event in changes or (is_reached and not event.is_withheld)):
                    self.run_command(event, changes.get(event, ()))
            elif event in changes:
                self.words = {key: each.level.store.words for key, each in event.before.items()} | self.words
            else:
                self.clear_or_copy(event)

    def image(self, recorded: Image) -> Image:
        """Return what has become of an image."""
        if (words := self.words.get(recorded.key)) is None:
            return recorded
        store = ArchivedStore(Store(words, key=recorded.key))
        return replace(recorded, archived=recorded.archived._replace(store=store))

    def run_command(self, event: CommandEvent, edits: tuple[Edit, ...]) -> None:
        @cache
        def latest(store: Store) -> Store:
            words = None if isinstance(store, EditedStore) else self.words.get(key_of(store))
            return store if words is None or words.shape != store.words.shape else Store(words, key=store.key)

        snapshot = unarchive(event.archived)
        for edit in edits:
            snapshot = edit(snapshot)
        for store, tracker in run(replace_all(snapshot, Store, latest), Options()).trackers.items():
            # A buffer is taken only from a changed command, since uploads are no events and cannot undo it.
            if tracker.cells is not None and store.key and (edits or key_of(store).kind != BUFFER):
                self.words[key_of(store)] = tracker.words()

    def clear_or_copy(self, event: Event) -> None:
        for key, image in event.after.items():
            level = image.level
            words, changed = level.store.words.copy(), self.words.pop(key, None)
            if changed is not None and key not in event.overwrites and key in event.before:
                is_kept = words == event.before[key].level.store.words
                self.words[key] = words = np.where(is_kept, changed, words)
            for source in (each for each in event.reads.values() if each.is_depth == image.is_depth):
                if isinstance(event, Copy) and source.key in self.words:
                    blit(self.image(source).texels(), texels_in(level, words), event.rectangles)
                    self.words[key] = words


def blit(source: np.ndarray, target: np.ndarray, corners: tuple[int, ...]) -> None:
    """Copy the nearest texels of one rectangle to another. With no corners, each texel keeps its place."""
    starts, ends = np.reshape(corners or (0, 0, *source.shape[1::-1]) * 2, (2, 2, 2)).transpose(1, 2, 0)
    taken, given = [], []
    for axis, (first, last) in enumerate(zip(starts[::-1], ends[::-1], strict=True)):
        own = np.arange(max(min(first[1], last[1]), 0), min(max(first[1], last[1]), target.shape[axis]))
        at = first[0] + (own + 0.5 - first[1]) * (last[0] - first[0]) / (last[1] - first[1] or 1)
        taken.append(at.astype(int).clip(0, source.shape[axis] - 1))
        given.append(own)
    channels = np.arange(min(source.shape[2], target.shape[2]))
    target[np.ix_(*given, channels)] = source[np.ix_(*taken, channels)]
