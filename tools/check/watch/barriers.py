"""A shader's writes to a storage buffer are not ordered with later GL commands until a barrier says so.

The barrier's bit names the *reader*. llvmpipe finishes every dispatch before it returns, so there a
missing one never shows in the values.
"""

from dataclasses import dataclass

from glports.tools.check.watch.bindings import Use


@dataclass
class Unordered:
    writer: str
    buffer: int
    start: int
    end: int
    bits: int = 0  # of the barriers since


class Barriers:
    def __init__(self) -> None:
        self.writes: dict[tuple[int, int, int], Unordered] = {}

    def wrote(self, writer: str, use: Use, start: int, end: int) -> None:
        key = use.buffer, use.start, use.size
        if earlier := self.writes.get(key):
            start, end = min(start, earlier.start), max(end, earlier.end)
        self.writes[key] = Unordered(f"{writer} wrote it through {use.role}", use.buffer, start, end)

    def passed(self, bits: int) -> None:
        for write in self.writes.values():
            write.bits |= bits

    def forget(self, buffer: int) -> None:
        self.writes = {key: write for key, write in self.writes.items() if write.buffer != buffer}

    def missing(self, reader: str, use: Use) -> str | None:
        for write in self.writes.values():
            apart = use.size and (write.end <= use.start or use.start + use.size <= write.start)
            if write.buffer == use.buffer and not apart and not write.bits & use.bit:
                return (
                    f"missing barrier: {reader} uses a buffer as {use.role}, {write.writer}, "
                    f"and no glMemoryBarrier({getattr(use.bit, 'name', use.bit)}) lies between the two"
                )
        return None
