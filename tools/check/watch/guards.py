"""Guard zones: see what a command writes into its storage buffers, and whether it goes past their ends.

Many drivers drop a write past the end and answer a read there with zero, so both pass unseen. For the
one command, each buffer is swapped for a longer copy whose tail holds a marker. The marker is a NaN: a
write destroys it, and a read spoils the result.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import integer
from glports.tools.check.watch.bindings import Use, bound_to

GUARD_WORDS = 4096
NAN = 0x7FC0_1000  # with a payload, so that a NaN which a shader works out is not taken for it
STORAGE, SOURCE = GL.GL_SHADER_STORAGE_BUFFER, GL.GL_COPY_READ_BUFFER


class Write(NamedTuple):
    """What a command changed in one storage buffer."""

    use: Use
    words: np.ndarray  # whether each changed, from the start of the buffer
    past_end: int  # how many bytes beyond the end the furthest write reached


@contextmanager
def as_source(buffer: int) -> Iterator[int]:
    """Bind a buffer to be read, and yield its size."""
    previous = bound_to(SOURCE)
    GL.glBindBuffer(SOURCE, buffer)
    try:
        yield int(GL.glGetBufferParameteriv(SOURCE, GL.GL_BUFFER_SIZE))
    finally:
        GL.glBindBuffer(SOURCE, previous)


def size_of(buffer: int) -> int:
    with as_source(buffer) as size:
        return size


def contents(buffer: int, start: int = 0, size: int = 0) -> np.ndarray:
    with as_source(buffer) as whole:
        left = max(whole - start, 0)
        raw = np.empty(min(size or left, left), np.uint8)
        if len(raw):
            GL.glGetBufferSubData(SOURCE, start, len(raw), raw)
    return raw


def guarded(call: Callable[[], object], bound: Mapping[int, Use], measured: set[int]) -> list[Write]:
    """Make the call. `bound` is by binding. A buffer whose .length() is `measured` gets no guard."""
    if not bound:
        call()
        return []
    generic = bound_to(STORAGE)
    most = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE)
    copies: dict[tuple[int, int, int], tuple[Use, int, np.ndarray, int]] = {}
    GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
    for binding, use in bound.items():
        if (key := (use.buffer, use.start, use.size)) not in copies:
            data = contents(*key)
            words = 0 if use.buffer in measured else min(GUARD_WORDS, max(most - len(data), 0) // 4)
            before = np.concatenate([data, np.full(words, NAN + binding, np.uint32).view(np.uint8)])
            copies[key] = use, GL.glGenBuffers(1), before, len(data)
            GL.glBindBuffer(STORAGE, copies[key][1])
            GL.glBufferData(STORAGE, before.nbytes, before, GL.GL_DYNAMIC_COPY)
        GL.glBindBufferBase(STORAGE, binding, copies[key][1])
    try:
        call()
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        return [write for copy in copies.values() if (write := copied_back(*copy))]
    finally:
        for binding, use in bound.items():
            if use.size:
                GL.glBindBufferRange(STORAGE, binding, use.buffer, use.start, use.size)
            else:
                GL.glBindBufferBase(STORAGE, binding, use.buffer)
        GL.glBindBuffer(STORAGE, generic)
        GL.glDeleteBuffers(len(copies), [copy for _, copy, _, _ in copies.values()])


def copied_back(use: Use, copy: int, before: np.ndarray, size: int) -> Write | None:
    changed = contents(copy) != before
    if not changed.any():
        return None
    first = int(changed.argmax())
    end = len(changed) - int(changed[::-1].argmax())
    if first < size:
        previous = bound_to(GL.GL_COPY_WRITE_BUFFER)
        GL.glBindBuffer(STORAGE, copy)
        GL.glBindBuffer(GL.GL_COPY_WRITE_BUFFER, use.buffer)
        GL.glCopyBufferSubData(
            STORAGE, GL.GL_COPY_WRITE_BUFFER, first, use.start + first, min(end, size) - first
        )
        GL.glBindBuffer(GL.GL_COPY_WRITE_BUFFER, previous)
    return Write(use, words_of(use, changed[:size]), max(end - size, 0))


def words_of(use: Use, changed: np.ndarray) -> np.ndarray:
    """From whether each byte of the bound range changed."""
    padded = np.concatenate(
        [np.zeros(use.start, bool), changed, np.zeros(-(use.start + len(changed)) % 4, bool)]
    )
    return padded.view(np.uint32) != 0


def changes(call: Callable[[], object], bound: Mapping[int, Use]) -> list[Write]:
    """Make the call as it stands, with no guard, and see what it wrote."""

    def snapshots() -> list[np.ndarray]:
        if bound:
            GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        return [contents(use.buffer, use.start, use.size) for use in bound.values()]

    before = snapshots()
    call()
    differences = zip(bound.values(), map(np.not_equal, before, snapshots()), strict=True)
    return [Write(use, words_of(use, changed), 0) for use, changed in differences if changed.any()]
