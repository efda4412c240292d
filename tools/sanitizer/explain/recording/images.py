"""What buffers and attachments held at each event of a frame.

An event changes little, so only the changes are kept.
"""

import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Level, Store
from glports.cpu_reference.softgpu.pipeline.trackers import DTYPES
from glports.cpu_reference.softgpu.program import Program
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.readback import WINDOW, Key

COLOUR_TOLERANCE = 0.6 / 255  # two colours that are nearer than this count as the same
DEPTH_TOLERANCE = 1e-7  # and likewise two depths
LONGEST_CHAIN = 128  # versions of a store, of which the last is kept whole, so that each is quick to restore


def replace_all(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """Copy a snapshot, or a part of one, and apply `change` to everything in it of one type."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, dict):
        return {key: replace_all(each, kind, change) for key, each in value.items()}
    if isinstance(value, tuple):
        parts = [replace_all(each, kind, change) for each in value]
        return getattr(value, "_make", tuple)(parts)
    if is_dataclass(value) and not isinstance(value, type | Program | Store | ArchivedStore):
        names = (each.name for each in fields(value))
        return replace(value, **{name: replace_all(getattr(value, name), kind, change) for name in names})
    return value


@dataclass(eq=False)
class ArchivedStore:
    """A store in the archive. Once a later version has taken its place, it keeps only the differences."""

    store: Store
    version: int = 1
    later: "ArchivedStore | None" = None
    changes: Any = None  # the words that differ, and what they were
    packed: bytes = b""  # all the words, if too many differ

    def store_as_delta(self, later: "ArchivedStore", changed: np.ndarray) -> None:
        words = self.store.words
        if len(changed) < len(words) // 8:
            self.later, self.changes = later, (changed.astype(np.uint32), words[changed])
        else:
            self.packed = zlib.compress(words.data, 1)
        self.store = replace(self.store, words=words[:0].copy())

    def restore(self) -> Store:
        chain = [self]
        while chain[-1].later:
            chain.append(chain[-1].later)
        last = chain.pop()
        words = np.frombuffer(zlib.decompress(last.packed), np.uint32) if last.packed else last.store.words
        if chain or last.packed:
            words = words.copy()
        for each in reversed(chain):
            at, values = each.changes
            words[at] = values
        return replace(self.store, words=words)


class Archive(dict[Hashable, ArchivedStore]):
    """The latest version of each store, by its key."""

    def keep(self, store: Store) -> ArchivedStore:
        new, old = ArchivedStore(store), self.get(store.key)
        if store.key is None:
            return new
        if old and old.store.words.shape == store.words.shape:
            is_same = old.store.words is store.words
            changed = np.empty(0, int) if is_same else np.flatnonzero(old.store.words != store.words)
            if not len(changed) and old.store.validity is None and store.validity is None:
                return old
            new.version = old.version + 1
            if old.version % LONGEST_CHAIN:
                old.store_as_delta(new, changed)
        self[store.key] = new
        return new


def unarchive(archived: Any) -> Any:
    """Restore each ArchivedStore in a snapshot. A store that is bound twice is still one store."""
    return replace_all(archived, ArchivedStore, cache(ArchivedStore.restore))


def texels_in(level: Level, words: np.ndarray | None = None) -> np.ndarray:
    """View a level's words, or others in their place, as [y, x, channel], with its layers stacked."""
    texels = level.texels((level.store.words if words is None else words).view(DTYPES[level.format.kind]))
    return texels.reshape(-1, *texels.shape[2:])


def differs(texels: np.ndarray, other: Any, tolerance: float) -> np.ndarray:
    """Say which pixels differ by more than `tolerance`. Alpha and NaN do not count."""
    found = np.zeros(texels.shape[:2], bool)
    with np.errstate(invalid="ignore"):
        for channel in range(min(texels.shape[2], np.shape(other)[-1], 3)):
            found |= np.abs(texels[..., channel].astype(np.float32) - other[..., channel]) > tolerance
    return found


@dataclass(frozen=True, eq=False)
class Image:
    """An attachment or a texture, as it was at one time."""

    archived: Any  # its Level, with an ArchivedStore for the store
    backgrounds: tuple[np.ndarray, ...] = ()  # the colours that it was cleared to

    @property
    def level(self) -> Level:
        return unarchive(self.archived)

    @property
    def is_depth(self) -> bool:
        return self.archived.format.is_depth

    @property
    def key(self) -> Key:
        return self.archived.store.store.key

    @property
    def name(self) -> str:
        if self.key.kind == WINDOW:
            return "window's depth buffer" if self.is_depth else "window"
        return f"{'depth ' if self.is_depth else ''}{self.key.kind} {self.key.name}"

    @property
    def tolerance(self) -> float:
        return DEPTH_TOLERANCE if self.is_depth else COLOUR_TOLERANCE

    def texels(self) -> np.ndarray:
        return texels_in(self.level)

    def visible_in(self, texels: np.ndarray, tolerance_scale: float = 1) -> np.ndarray:
        """Say for each pixel whether it is neither black nor a colour that the image was cleared to."""
        visible = differs(texels, np.zeros(3, np.float32), self.tolerance)
        for colour in self.backgrounds:
            visible &= differs(texels, colour, tolerance_scale * self.tolerance)
        return visible

    def count_new_pixels(self, before: np.ndarray, after: np.ndarray) -> int:
        """Count the pixels that an event has changed to something visible."""
        if before.shape == after.shape:  # most draws are small, so only their rows and columns are looked at
            rows = (changed := before != after).any(axis=(1, 2))
            box = np.ix_(rows, changed[rows].any(axis=(0, 2)))
            before, after = before[box], after[box]
        return int((self.visible_in(after) & differs(after, np.nan_to_num(before), self.tolerance)).sum())

    @cached_property
    def visible_pixels(self) -> int:
        return int(self.visible_in(self.texels()).sum())


class Presentation(Enum):
    """How a program showed its picture."""

    SWAPPED = "swapped"
    FLUSHED = "flushed"
    READ_BACK = "read back"
    BY_TOOLKIT = "left to the toolkit"
    NEVER_SWAPPED = "never swapped"


class Picture(NamedTuple):
    """What the program shows."""

    key: Key
    image: Image
    place: Place
    presentation: Presentation
    rectangle: tuple[int, ...] | None = None  # if only a part was read back

    @property
    def visible_pixels(self) -> int:
        if self.presentation is Presentation.NEVER_SWAPPED:
            return 0
        visible = self.image.visible_in(self.image.texels())
        x, y, width, height = self.rectangle or (0, 0, *visible.shape[::-1])
        return int(visible[max(y, 0) : y + height, max(x, 0) : x + width].sum())
