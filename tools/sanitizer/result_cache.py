"""Cache what came of each command, so that one whose snapshot has not changed is not run again.

A program that shows a still scene makes the same commands in every frame. The same snapshot has the same
faults, which have been reported. If the driver also writes the same words, it gets the same verdict.
"""

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from glports.cpu_reference.softgpu.pipeline.outcome import Options, Outcome
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import (
    Format,
    Rectangle,
    Sampler,
    Snapshot,
    Stencil,
    Store,
)
from glports.cpu_reference.softgpu.program import Program
from glports.tools.sanitizer.snapshot.readback import Key

MOST_COMMANDS, MOST_BYTES = 4096, 128 << 20
PLAIN = {int, float, bool, str, bytes, type(None), Key, Format, Sampler, Stencil}  # their repr() says all


def fingerprint(value: Any, numbers: Mapping[Store, int]) -> object:
    """Return something whose repr() differs between any two snapshots, or parts of them, that differ.

    A store in `numbers` is stood for by its number, and the caller sees to its contents.
    """
    if isinstance(value, tuple | list):
        return [each if type(each) in PLAIN else fingerprint(each, numbers) for each in value]
    if isinstance(value, Store):
        return numbers[value] if value in numbers else fingerprint(vars(value), numbers)
    if isinstance(value, np.ndarray):
        return value.shape, xxh3_128_digest(np.ascontiguousarray(value).data)
    if isinstance(value, Program):  # it never changes, and a CachedResult keeps its address from being reused
        return id(value)
    if isinstance(value, Mapping):
        return fingerprint(list(value.items()), numbers)
    return fingerprint(vars(value), numbers) if is_dataclass(value) else value


def digest_of(*parts: object, stores: Iterable[Store] = ()) -> bytes:
    numbers = {store: number for number, store in enumerate(stores)}
    return xxh3_128_digest(repr(fingerprint(parts, numbers)).encode(errors="backslashreplace"))


class Footprint(NamedTuple):
    """Where a command read and wrote in one store, which the hazards between commands need to know."""

    touched: np.ndarray
    span: slice
    write_taint: float


class CachedResult(NamedTuple):
    """What is kept of one command."""

    programs: list[Program]
    footprints: dict[int, Footprint]  # by the store's place among the command's
    driver_digest: bytes  # of the words that the driver wrote
    compared: int  # values
    covered: Rectangle
    skip_reasons: dict[SkipReason, int]

    @property
    def size(self) -> int:
        return sum(each.touched.nbytes for each in self.footprints.values())

    def outcome(self, snapshot: Snapshot, options: Options, stores: Iterable[Store]) -> Outcome:
        """Return an outcome that has the footprints, and no values."""
        outcome = Outcome(snapshot, options)
        outcome.covered, outcome.skip_reasons = self.covered, self.skip_reasons
        for number, store in enumerate(stores):
            if footprint := self.footprints.get(number):
                tracker = outcome.trackers[store]
                tracker.touched, tracker.write_taint = footprint.touched, footprint.write_taint
                view = tracker.view(0, 0)
                view.lowest, view.highest = footprint.span.start, footprint.span.stop
        return outcome


def cached_result_of(outcome: Outcome, stores: Iterable[Store], digest: bytes, compared: int) -> CachedResult:
    footprints = {
        number: Footprint(tracker.touched, tracker.span, tracker.write_taint)
        for number, store in enumerate(stores)
        if store in outcome.trackers.bound and (tracker := outcome.trackers[store]).touched is not None
    }
    programs = [shader.program for shader in outcome.snapshot.shaders.values()]
    return CachedResult(programs, footprints, digest, compared, outcome.covered, outcome.skip_reasons)


class ResultCache:
    """The latest commands, each by the digest of its snapshot."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.entries: OrderedDict[bytes, CachedResult] = OrderedDict()
        self.size = 0
        self.uniforms_seen: set[int] = set()

    def may_have_come_before(self, snapshot: Snapshot) -> bool:
        """Rule most commands of a moving scene out by their uniforms, which is quicker than a digest."""
        if len(self.uniforms_seen) > MOST_COMMANDS:
            self.uniforms_seen.clear()
        count = len(self.uniforms_seen)
        self.uniforms_seen.add(
            hash(tuple(each.uniforms.words.tobytes() for each in snapshot.shaders.values()))
        )
        return len(self.uniforms_seen) == count

    def get(self, digest: bytes) -> CachedResult | None:
        if digest in self.entries:
            self.entries.move_to_end(digest)
        return self.entries.get(digest)

    def put(self, digest: bytes, result: CachedResult) -> None:
        if earlier := self.entries.pop(digest, None):
            self.size -= earlier.size
        self.entries[digest] = result
        self.size += result.size
        while len(self.entries) > MOST_COMMANDS or self.size > MOST_BYTES:
            self.size -= self.entries.popitem(last=False)[1].size
