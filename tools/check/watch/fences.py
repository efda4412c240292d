"""A draw reads its buffers some time after the call returns. GL waits for it before glBufferSubData or an
ordinary map, but not before a write through a persistent or an unsynchronised map. There the program
must wait, on a fence placed after the draw.

llvmpipe has read the vertices by the time that the call returns, so there the race never shows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from OpenGL import GL

from glports.tools.check.watch.bindings import Use
from glports.tools.check.watch.guards import contents
from glports.tools.check.watch.leaks import handles

SIGNALLED = (GL.GL_ALREADY_SIGNALED, GL.GL_CONDITION_SATISFIED)
RACE = "missing fence: {} that {} uses as {}, and no glClientWaitSync on a later fence had succeeded"


@dataclass
class Reading:
    """By a command that may not have finished."""

    command: str
    use: Use
    saw: np.ndarray
    fences: set[int] = field(default_factory=set)  # placed since


class Fences:
    """`bound_to` gives the buffer that is bound to a target."""

    def __init__(self, bound_to: Callable[[int], int]) -> None:
        self.bound_to = bound_to
        self.mapped: dict[int, bool] = {}  # buffers that GL does not guard, and whether they stay mapped
        self.readings: list[Reading] = []

    def reading(self, command: str, uses: list[Use]) -> None:
        """Only where it is known which bytes are read."""
        for use in uses:
            if use.buffer in self.mapped and use.size:
                self.readings.append(Reading(command, use, contents(use.buffer, use.start, use.size)))

    def overwritten(self) -> str | None:
        """A write through a pointer is no GL call, so it can only be seen afterwards, in the bytes."""
        for each in self.readings:
            use = each.use
            if self.mapped[use.buffer] and not np.array_equal(
                contents(use.buffer, use.start, use.size), each.saw
            ):
                return RACE.format("a mapped range was rewritten", each.command, use.role)
        return None

    def note(self, name: str, arguments: tuple[Any, ...], result: Any) -> str | None:
        if name == "glFenceSync":
            for each in self.readings:
                each.fences |= handles(result).keys()
        elif name == "glDeleteSync":  # its address may be used again
            for each in self.readings:
                each.fences -= handles(arguments[0]).keys()
        elif name == "glClientWaitSync" and result in SIGNALLED:
            self.readings = [each for each in self.readings if not each.fences & handles(arguments[0]).keys()]
        elif name == "glFinish":
            self.readings = []
        elif name == "glDeleteBuffers":
            for buffer in handles(arguments[-1]):
                self.forget(buffer)
                self.mapped.pop(buffer, None)
        elif name in ("glBufferData", "glNamedBufferData", "glMapBufferRange", "glMapNamedBufferRange"):
            buffer = int(arguments[0]) if "Named" in name else self.bound_to(arguments[0])
            if "Map" in name:
                return self.map(buffer, *arguments[1:])
            self.forget(buffer)
        return None

    def forget(self, buffer: int) -> None:
        self.readings = [each for each in self.readings if each.use.buffer != buffer]

    def map(self, buffer: int, start: int, size: int, access: int) -> str | None:
        if access & GL.GL_MAP_INVALIDATE_BUFFER_BIT:  # new storage
            self.forget(buffer)
        if access & (GL.GL_MAP_PERSISTENT_BIT | GL.GL_MAP_UNSYNCHRONIZED_BIT):
            self.mapped[buffer] = bool(access & GL.GL_MAP_PERSISTENT_BIT)
        for each in self.readings if access & GL.GL_MAP_UNSYNCHRONIZED_BIT else ():
            use = each.use
            if use.buffer == buffer and start < use.start + use.size and use.start < start + size:
                return RACE.format("a range was mapped unsynchronised", each.command, use.role)
        return None
