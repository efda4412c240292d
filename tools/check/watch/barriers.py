"""A shader's writes to a buffer or an image are not ordered with later GL commands until a barrier says so.

The barrier's bit names the *reader*. llvmpipe finishes every dispatch before it returns, so there a
missing one never shows in the values.
"""

from typing import NamedTuple

import numpy as np

from glports.tools.check.watch.bindings import Key, Use


class Unordered(NamedTuple):
    """Writes that the same barriers have followed."""

    writer: str
    words: np.ndarray | None  # which were written, from the start of the object. None if any may have been


def overlap(written: np.ndarray | None, use: Use, touched: np.ndarray | None) -> bool:
    if written is None:
        return True
    if touched is not None:
        return bool((written[: len(touched)] & touched[: len(written)]).any())
    return bool(written[use.start // 4 : (use.start + use.size + 3) // 4 if use.size else None].any())


def merged(earlier: Unordered | None, later: Unordered) -> Unordered:
    if earlier is None:
        return later
    if earlier.words is None or later.words is None:
        return later._replace(words=None)
    shorter, longer = sorted((earlier.words, later.words), key=len)
    words = longer.copy()
    words[: len(shorter)] |= shorter
    return later._replace(words=words)


class Barriers:
    """The writes that some barrier has yet to follow."""

    def __init__(self) -> None:
        self.writes: dict[Key, dict[int, Unordered]] = {}  # then by the bits of the barriers since

    @property
    def has_textures(self) -> bool:
        return any(key.is_texture for key in self.writes)

    def wrote(self, writer: str, use: Use, words: np.ndarray | None) -> None:
        writes = self.writes.setdefault(use.key, {})
        writes[0] = merged(writes.get(0), Unordered(f"{writer} wrote it through {use.role}", words))

    def passed(self, bits: int) -> None:
        for key, writes in self.writes.items():
            self.writes[key] = {}
            for since, write in writes.items():
                self.writes[key][since | bits] = merged(self.writes[key].get(since | bits), write)

    def forget(self, name: int, is_texture: bool = False) -> None:
        self.writes = {key: writes for key, writes in self.writes.items() if key[:2] != (name, is_texture)}

    def missing(self, reader: str, use: Use, touched: np.ndarray | None = None) -> str | None:
        """`touched` says which words the reader came to, where that is known."""
        for key, writes in self.writes.items():
            if key[:2] == use.key[:2] and use.level in (None, key.level):
                for since, write in writes.items():
                    if not since & use.bit and overlap(write.words, use, touched):
                        return (
                            f"missing barrier: {reader} uses a {'texture' if key.is_texture else 'buffer'} "
                            f"as {use.role}, {write.writer}, and no "
                            f"glMemoryBarrier({getattr(use.bit, 'name', use.bit)}) lies between the two"
                        )
        return None
