"""Run one dispatch or draw: lay out its memory, choose its work groups, and gather what happened."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.bounded.numbers import TINY, ULP
from glports.cpu_reference.machine import state
from glports.cpu_reference.machine.code import ORDERED, UNSET, Kind, Space
from glports.cpu_reference.machine.interpreter import run_groups
from glports.cpu_reference.machine.program import OUTPUTS, SHARED, Program
from glports.cpu_reference.machine.spirv import Unsupported
from glports.cpu_reference.machine.state import WAS_ATOMIC, WAS_WRITTEN, Fault, Machine, Stop
from glports.cpu_reference.machine.variables import VERTICES

MOST_INVOCATIONS = 2**31 - 2  # those beyond are left out of the sample
MOST_REGISTERS = 50_000_000  # in all lanes: a gigabyte
MOST_TRACED = 20_000  # values
CHUNK = 4096  # work groups that are listed at a time


@dataclass(eq=False)
class Store:
    """The contents of a buffer, or of one level of a texture. Views that overlap share one."""

    words: np.ndarray  # uint32
    marks: np.ndarray | None = None  # each word's taint, or UNSET
    radii: np.ndarray | None = None


@dataclass
class View:
    """A store as one binding sees it. `about` has further fields of state.VIEW."""

    store: Store | None = None  # None where nothing is known
    space: Space = Space.PRIVATE
    start: int = 0
    size: int | None = None  # the rest of the store by default
    about: dict[str, Any] = field(default_factory=dict)
    mipmaps: Sequence["View"] = ()


class Launch(NamedTuple):
    """How much to run, and how strictly."""

    groups: tuple[int, int, int]
    budget: int  # instructions times lanes. A command that needs more is sampled
    patience: int
    vertices: int | None = None  # of a draw
    traced: int | None = None  # an invocation's number, from 0
    lenient: bool = False  # allow for a compiler's regrouping, before a driver is blamed
    carried: bool = False  # find bounds that a numpy reference must lie within, too


class Written(NamedTuple):
    """The words of a store that were written, in rising order."""

    at: np.ndarray
    cells: np.ndarray  # state.CELL
    sure: np.ndarray  # whether the driver must agree

    @property
    def is_double(self) -> np.ndarray:
        """A double takes the next word too."""
        return self.cells["kind"] == Kind.DOUBLE

    def values_in(self, words: np.ndarray) -> np.ndarray:
        """What the same words hold in another copy of the store."""
        first = words[self.at]
        kinds = self.cells["kind"]
        with np.errstate(invalid="ignore"):
            values = np.where(kinds == Kind.FLOAT, first.view(np.float32), first.astype(np.float64))
        values = np.where(kinds == Kind.INT, first.view(np.int32), values)
        if (doubles := self.is_double).any():
            values[doubles] = np.column_stack([first[doubles], words[self.at[doubles] + 1]]).view(np.float64)[
                :, 0
            ]
        return values

    def wrong_in(self, words: np.ndarray) -> np.ndarray:
        value, radius = self.cells["value"], self.cells["radius"]
        got = self.values_in(words)
        with np.errstate(invalid="ignore"):
            return self.sure & ~((got == value) | (np.abs(got - value) <= radius + TINY))


@dataclass
class Outcome:
    """What a run found."""

    launch: Launch
    faults: np.ndarray  # rows, see state.py
    written: dict[Store, Written]
    touched: dict[Store, np.ndarray]
    doubted: set[Store]  # the driver may have written other words of these
    groups_run: int
    groups: int
    stop: Stop | None
    work: int
    longest_loop: int
    trace: np.ndarray

    @property
    def complete(self) -> bool:
        return self.groups_run == self.groups and not self.stop

    @property
    def comparable(self) -> bool:
        """After a fault, no particular result is right."""
        return not (self.faults[:, state.WHAT] != Fault.SAME_VALUE).any()


def execute(program: Program, views: Sequence[View], launch: Launch) -> Outcome:
    """`views` go with the program's resources. The one for shared memory is made here."""
    size = program.group_size or (VERTICES, 1, 1)
    lanes = math.prod(size)
    groups = math.prod(launch.groups)
    views = list(views)
    shared = Store(np.zeros(program.shared_words, np.uint32), np.full(program.shared_words, UNSET, np.uint8))
    views[SHARED] = View(shared, Space.SHARED)
    writable = [
        views[n].store for n, each in enumerate(program.resources) if each.written or n in (SHARED, OUTPUTS)
    ]
    machine, starts, shadows = machine_for(program, views, {each for each in writable if each}, lanes, launch)

    run = machine.run[0]
    run["group_size"], run["group_count"] = size, launch.groups
    run["invocations"] = min(groups * lanes if launch.vertices is None else launch.vertices, MOST_INVOCATIONS)
    run["budget"], run["patience"] = launch.budget, launch.patience
    run["traced"] = 0 if launch.traced is None else launch.traced + 1
    run["blur"], run["lenient"], run["carried"] = blur_of(launch), launch.lenient, launch.carried
    run["shared"] = SHARED

    done = 0
    for chosen in groups_in_turn(run, min(groups, MOST_INVOCATIONS // lanes), lanes, launch):
        done += (ran := run_groups(machine, chosen))
        if ran < len(chosen):
            break

    stop = Stop(run["abandoned"]) if run["abandoned"] else None
    numbers = {store: n for n, store in enumerate(starts)}
    doubted = {store for store in shadows if machine.doubted[numbers[store]]}
    touched = {store: machine.touched[start : start + len(store.words)] for store, start in starts.items()}
    written = {}
    for store, shadow in shadows.items():
        if store is not shared and len(at := np.flatnonzero(touched[store] & WAS_WRITTEN)):
            cells = machine.cells[shadow + at]
            sure = (cells["taint"] < ORDERED) & (cells["radius"] < np.inf) & ~np.isnan(cells["value"])
            # A total needs every invocation's share, and a draw may run a vertex more than once.
            if done < groups or stop or store in doubted or not program.group_size:
                sure &= touched[store][at] & WAS_ATOMIC == 0
            written[store] = Written(at, cells, sure)
    faults = machine.faults[machine.faults[:, state.WHAT] != 0, : state.SEEN]
    trace = machine.trace[: run["trace_size"]]
    totals = done, groups, stop, int(run["work"]), int(run["longest_loop"])
    return Outcome(launch, faults, written, touched, doubted, *totals, trace)


def groups_in_turn(run: np.void, groups: int, lanes: int, launch: Launch) -> Iterator[np.ndarray]:
    """The first shows what a group costs. If all would cost too much, the rest are a seeded sample.

    Faults gather at the ends, and races between neighbours, so the sample has both ends and runs in pairs.
    """
    if not groups:
        return
    yield np.zeros(1, np.int64)
    affordable = launch.budget // max(int(run["work"]), 1)
    if affordable >= groups:
        run["budget"] = 2 * launch.budget
        yield from (np.arange(first, min(first + CHUNK, groups)) for first in range(1, groups, CHUNK))
        return
    traced = [] if launch.traced is None else [launch.traced // lanes]
    if first := [each for each in dict.fromkeys([*traced, groups - 1]) if 0 < each < groups]:
        run["budget"] = np.iinfo(np.int64).max if traced or run["work"] < 8 * launch.budget else 0
        yield np.array(first)
    run["budget"] = launch.budget
    count = min(affordable // 2 + 1, groups // 2, 16 * CHUNK)
    pairs = 2 * np.random.default_rng(groups).choice(groups // 2, count, replace=False)
    rest = [1, launch.groups[0], *np.column_stack([pairs, pairs + 1]).ravel().tolist()]
    yield np.array(
        [each for each in dict.fromkeys(rest) if 0 < each < groups and each not in first], np.int64
    )


def blur_of(launch: Launch) -> float:
    return 8 * ULP if launch.lenient else ULP / 2 * launch.carried


def registers_for(program: Program, lanes: int, launch: Launch) -> tuple[np.ndarray, ...]:
    if program.registers * lanes > MOST_REGISTERS:
        raise Unsupported("the variables of one work group would take over a gigabyte")
    if program.scratch is None:
        shape = program.registers, lanes
        program.scratch = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int32)
    value, radius, _ = program.scratch
    constants = program.constants
    with np.errstate(all="ignore"):
        size = np.abs(constants["value"])
        few_digits = (size.astype(np.float32).view(np.uint32) & 0xFFF == 0) | (size == np.floor(size))
        folded = constants["folded"] * (2.0**-11 if launch.lenient else 2 * ULP)
        radii = np.where(constants["is_float"] & ~few_digits, size * (blur_of(launch) + folded), 0)
    value[constants["register"]] = constants["value"][:, None]
    radius[constants["register"]] = radii[:, None]
    return program.scratch


def machine_for(
    program: Program, views: list[View], writable: set[Store], lanes: int, launch: Launch
) -> tuple[Machine, dict[Store, int], dict[Store, int]]:
    """Also returns where each store's words start, and its shadow's cells if it has any."""
    first_mipmaps = []
    for view in list(views):
        first_mipmaps.append(len(views))
        views += view.mipmaps
    starts: dict[Store, int] = {}
    shadows: dict[Store, int] = {}
    words = cells = 0
    for store in dict.fromkeys(view.store for view in views if view.store):
        starts[store] = words
        words += len(store.words)
        if store in writable:
            shadows[store] = cells
            cells += len(store.words)
    numbers = {store: n for n, store in enumerate(starts)}

    table = np.zeros(len(views), state.VIEW)
    table["cells"] = -1
    table["mipmaps"][: len(first_mipmaps)] = first_mipmaps
    table["store"] = len(starts)  # a spare one, for the views that have none
    for row, view in zip(table, views, strict=True):
        if view.store:
            left = max(len(view.store.words) - view.start, 0)
            size = left if view.size is None else min(view.size, left)
            cell = shadows[view.store] + view.start if view.store in shadows else -1
            row["start"], row["size"], row["cells"] = starts[view.store] + view.start, size, cell
            row["store"], row["space"], row["known"] = numbers[view.store], view.space, 1
            for name, value in view.about.items():
                row[name] = value

    # np.zeros takes no memory until it is written to, so a sampled run pays only for what it touches.
    marks, radii = np.zeros(words, np.uint8), np.zeros(words)
    for store, start in starts.items():
        if store.marks is not None:
            marks[start : start + len(store.words)] = store.marks
        if store.radii is not None:
            radii[start : start + len(store.words)] = store.radii
    value, radius, taint = registers_for(program, lanes, launch)
    machine = Machine(
        code=program.code,
        regions=program.regions,
        assigned=program.assigned,
        value=value,
        radius=radius,
        taint=taint,
        next=np.zeros(lanes, np.int32),
        active=np.zeros(lanes, np.bool_),
        lane=np.zeros(lanes, state.LANE),
        views=table,
        words=np.concatenate([store.words for store in starts]),
        marks=marks,
        radii=radii,
        touched=np.zeros(words, np.uint8),
        cells=np.zeros(cells, state.CELL),
        accesses=np.zeros((cells, 3), state.ACCESS),
        journal=np.empty(cells, np.int64),
        doubt=np.zeros((len(starts) + 1, lanes), np.int8),
        doubted=np.zeros(len(starts) + 1, np.int8),
        run=np.zeros(1, state.RUN),
        faults=np.zeros((state.MOST_FAULTS, state.SEEN + lanes), np.int64),
        trace=np.zeros((0 if launch.traced is None else MOST_TRACED, 8)),
    )
    return machine, starts, shadows
