"""Hold what a driver has left in a store against what the pipeline wrote there."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from glports.cpu_reference.bounded.allowances import TINY
from glports.cpu_reference.compiling.jit import lean_helper, lean_kernel
from glports.cpu_reference.compiling.structs import Bytes, Struct, Words, struct
from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter import state
from glports.cpu_reference.softgpu.interpreter.memory import value_of_bits
from glports.cpu_reference.softgpu.interpreter.state import View, unpacked
from glports.cpu_reference.softgpu.pipeline.snapshot import Store
from glports.cpu_reference.softgpu.pipeline.trackers import Tracker
from glports.cpu_reference.softgpu.taint import FAULT, INFINITE, MIN_TAINT, UNKNOWN

WRONG, NOT_A_NUMBER = 1, 2
WIDENING = 1 + 2.0**-20  # a stored radius has been rounded to float32
RUN = 1024  # words that are looked over at a time, where nothing should have changed
SHORT_RUN = 256  # the same, where few may have been written


class Runs(NamedTuple):
    """Evenly spaced runs of a store's words, such as the rows of a rectangle."""

    starts: range = range(0)
    length: int = 0

    @classmethod
    def all_of(cls, store: Store) -> "Runs":
        return cls(range(0, len(store.words), RUN), RUN)


@struct
class Comparison(Struct):
    ours: Annotated[Any, View]
    theirs: Words
    first: int  # the words that may have been written
    end: int
    checked: Annotated[Any, int, 4]  # the start, the stop, the step and the length of some Runs
    write_taint: float  # a taint if an atomic may be missing
    verdicts: Bytes
    compared: int
    found: int  # words with a verdict
    unsure: float  # the least taint of those that could not be compared
    unset: int
    unknown: int


class StoreComparison(NamedTuple):
    compared: int
    wrong: np.ndarray  # words, whose values are out of bounds
    not_numbers: np.ndarray  # where the driver has a NaN, and we have a number with no bound
    unsure: float  # the taint of a word that could not be compared, or 0
    has_unset: bool
    has_unknown: bool


@lean_helper
def compare_written(comparison: Comparison, start: int, end: int) -> None:
    view, theirs = comparison.ours, comparison.theirs
    for word in range(start, end):
        how = view.touched[word]
        kind = how >> state.KIND_SHIFT
        if not how & state.WAS_WRITTEN or kind == state.SECOND_WORD:
            continue
        bits, radius = view.cells[word].bits, unpacked(view.cells[word].radius)
        ours, got = value_of_bits(bits, kind), value_of_bits(theirs[word], kind)
        if kind == Kind.DOUBLE:
            ours = np.int64(view.cells[word + 1].bits << 32 | bits).view(np.float64)
            got = np.int64(theirs[word + 1] << 32 | theirs[word]).view(np.float64)
        if how & state.WAS_ATOMIC:
            radius = max(radius, comparison.write_taint)
        verdict = 0
        if radius >= MIN_TAINT:
            comparison.unset += radius >= FAULT
            comparison.unknown += UNKNOWN <= radius < FAULT
            if radius < INFINITE:
                comparison.unsure = min(comparison.unsure, radius)
                verdict = NOT_A_NUMBER if got != got else 0
        else:
            comparison.compared += 1
            is_within_bound = abs(got - ours) <= radius * WIDENING + TINY
            if not (got == ours or is_within_bound or (got != got and ours != ours)):
                verdict = WRONG
        if verdict:
            comparison.verdicts[word] = verdict
            comparison.found += 1


@lean_kernel
def compare(comparison: Comparison) -> None:
    """Check that the words we did not write are unchanged, and that those we wrote are within bounds."""
    view, theirs, words = comparison.ours, comparison.theirs, comparison.ours.words
    for start in range(comparison.checked[0], comparison.checked[1], comparison.checked[2]):
        end, changed = min(start + comparison.checked[3], view.total), 0
        for word in range(start, end):
            changed |= words[word] ^ theirs[word]
        for word in range(start, end if changed else 0):
            if words[word] == theirs[word] or view.touched[word] & state.WAS_WRITTEN:
                continue
            if not (view.validity and view.validity[word]):
                comparison.verdicts[word] = WRONG
                comparison.found += 1
    for start in range(comparison.first, comparison.end, SHORT_RUN):
        end, touched = min(start + SHORT_RUN, comparison.end), 0
        for word in range(start, end):
            touched |= view.touched[word]
        if touched & state.WAS_WRITTEN:
            compare_written(comparison, start, end)


def compare_store(tracker: Tracker, theirs: np.ndarray, checked: Runs) -> StoreComparison:
    """Compare the words that we wrote, and see that the others within `checked` are as they were."""
    span, (starts, length) = tracker.span, Runs() if tracker.write_taint else checked
    comparison = Comparison(
        ours=tracker.view(0, 0),
        theirs=theirs,
        first=span.start,
        end=span.stop,
        checked=(starts.start, starts.stop, starts.step, length),
        write_taint=tracker.write_taint,
        verdicts=tracker.zeros(np.uint8),
        unsure=math.inf,
    )
    compare(comparison)
    verdicts = comparison.verdicts if comparison.found else comparison.verdicts[:0]
    unsure = comparison.unsure if comparison.unsure < math.inf else tracker.write_taint
    wrong, not_numbers = np.flatnonzero(verdicts == WRONG), np.flatnonzero(verdicts == NOT_A_NUMBER)
    has_unset, has_unknown = comparison.unset > 0, comparison.unknown > 0
    return StoreComparison(comparison.compared, wrong, not_numbers, unsure, has_unset, has_unknown)
