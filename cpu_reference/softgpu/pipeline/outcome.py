"""How to run a command, and all that came of it."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.pixels.coverage import Fate
from glports.cpu_reference.softgpu.interpreter.runner import RunMode
from glports.cpu_reference.softgpu.interpreter.state import Problem
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import NOWHERE, Rectangle, Snapshot, Store
from glports.cpu_reference.softgpu.pipeline.trackers import Trackers, stores_of
from glports.cpu_reference.softgpu.program import Origin, Site, Stage, Unsupported
from glports.cpu_reference.softgpu.taint import SITES, UNIT

# Of a dispatch: gl_GlobalInvocationID. Of a fragment: its pixel. Of a vertex: its number and its instance.
# In the stages between: the primitive or the patch, and the invocation within it.
Invocation: TypeAlias = tuple[int, int, int]
SPARE_SITES = 1000  # are kept for places that are in no shader's code


class Statistic(Enum):
    """The pipeline statistics of a draw: how many vertices, primitives and fragments came how far."""

    VERTICES = auto()
    PRIMITIVES = auto()
    VERTICES_PER_PRIMITIVE = auto()
    FRAGMENTS = auto()
    NOT_CAPTURED = auto()  # vertices for which a capture had no room
    # What became of each primitive
    NOT_A_NUMBER = auto()
    OUTSIDE = auto()
    NO_AREA = auto()
    CULLED = auto()
    RASTERISED = auto()
    # What became of each fragment
    CLIPPED = auto()
    DISCARDED = auto()
    ALPHA_FAILED = auto()
    STENCIL_FAILED = auto()
    DEPTH_FAILED = auto()
    PASSED = auto()


# The compiled code counts these by number, in merge.py's order and in that of coverage.Fate.
FRAGMENT_FATES = tuple(each for each in Statistic if each.value >= Statistic.CLIPPED.value)
PRIMITIVE_FATES = tuple(Statistic[each.name] for each in Fate)


@dataclass(frozen=True)
class Options:
    """How to run a command. Work is counted in instructions times lanes, about a nanosecond each."""

    run_mode: RunMode = field(default_factory=RunMode)
    threads: int = 1
    budget: float = math.inf  # a command with more work than this is sampled
    invocation: Invocation | None = None  # to trace: of a dispatch, or a vertex
    pixel: tuple[int, int] | None = None  # to trace
    watched: Container[Store] = ()
    precise: Mapping[Store, np.ndarray] = field(default_factory=dict)  # for a run in float64
    progress: Callable[[float], None] = lambda fraction: None
    traces_samples: bool = False  # a few invocations of each stage before the rasteriser are traced


@dataclass
class Fault:
    """One problem at one pair of sites. The rest is of the first invocation that had it."""

    problem: Problem
    at: int
    other_at: int = 0
    invocation: Invocation | None = None
    count: int = 1
    other_invocation: Invocation | None = None
    detail: int = 0
    limit: int = 0
    pixels: np.ndarray | None = None  # [y, x]: where fragments had it
    is_extrapolated: bool = False  # they all took their varyings outside their triangles


class Traced(NamedTuple):
    """What one invocation did: rows of site, value, radius and four indices."""

    stage: Stage
    rows: np.ndarray


class Outcome:
    """All that came of running one command. The stages fill it in as they go."""

    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self.snapshot = snapshot
        self.options = options
        self.trackers = Trackers(snapshot, options.watched, options.precise, options.run_mode.exact)
        self.sites: list[tuple[Stage | None, Site]] = [(None, Site(0))]
        self.first_sites: dict[Stage, int] = {}
        for stage, shader in snapshot.shaders.items():
            self.first_sites[stage] = len(self.sites)
            self.sites += [(stage, site) for site in shader.program.sites]
        if len(self.sites) > SITES - SPARE_SITES:
            raise Unsupported("its shaders are too long")
        self.added: dict[tuple[Stage | None, Site], int] = {}
        self.stores_at: dict[int, Store] = {}  # by site, for those that no binding of a shader explains

        self.faults: dict[tuple[int, int, int], Fault] = {}
        self.not_run: dict[str, None] = {}
        # Why the driver's pixels and captures may rightly differ from ours, and the site that is the cause.
        self.skip_reasons: dict[SkipReason, int] = {}
        self.is_stopped = False
        self.may_deadlock = False  # an invocation waits for another
        self.has_unknown = False  # a value with the taint UNKNOWN decides what is drawn
        self.fraction_run = (
            1.0  # the fraction of the work that was run. It is below 1 if the command was sampled
        )
        self.work = 0
        self.longest_loop = 0
        self.traces: list[Traced] = []
        self.statistics: Counter[Statistic] = Counter()
        self.positions: np.ndarray | None = None  # in clip space, of the first few thousand primitives
        self.covered = NOWHERE  # no fragment lies outside it
        self.history: list[np.ndarray] = []  # of the traced pixel: rows of merge.LOG_WIDTH numbers
        self.captured = [0] * 4  # vertices, in each stream
        self.lock = threading.Lock()
        self.draw_number = 0  # of the batch under way
        self.ordered: set[float] = set()  # the taints of values that depend on the order of atomics
        self.next_serial = 1
        self.serial_ranges: list[tuple[int, Callable[[int], Invocation]]] = []  # by first serial number

    def site(self, stage: Stage | None, site: Site) -> int:
        """Return the number of a site that is in no shader's code, and add it if it is new."""
        with self.lock:
            if (stage, site) not in self.added:
                self.added[stage, site] = len(self.sites)
                self.sites.append((stage, site))
        return self.added[stage, site]

    def unfilled_origin(self, store: Store, description: str, name: str = "") -> int:
        """Return the site that is blamed when a fixed stage reads words of a store that were never filled."""
        origin = self.site(None, Site(0, name, Origin.UNSET, description))
        self.stores_at[origin] = store
        return origin

    def taint(self, kind: float, stage: Stage | None, site: Site) -> float:
        return kind + self.site(stage, site) * UNIT

    def store_at(self, number: int) -> Store | None:
        """Return the memory that a site reads, if it reads any."""
        stage, site = self.sites[number]
        if stage and site.view is not None:
            return next(stores_of(self.snapshot.shaders[stage].bindings[site.view]), None)
        return self.stores_at.get(number)

    def note(self, fault: Fault) -> Fault:
        """Record a fault, and return the one that stands for all with its problem and its sites."""
        with self.lock:
            first = self.faults.setdefault((fault.problem, fault.at, fault.other_at), fault)
            if first is not fault:
                first.count += fault.count
                # Threads come in any order, and a report should not.
                if fault.invocation and first.invocation and fault.invocation[::-1] < first.invocation[::-1]:
                    first.invocation, first.other_invocation = fault.invocation, fault.other_invocation
                    first.detail, first.limit = fault.detail, fault.limit
        return first

    def cover(self, xs: np.ndarray, ys: np.ndarray) -> None:
        """Grow the covered rectangle to hold these pixels."""
        with self.lock:
            sides = zip((xs, ys), self.covered, strict=True)
            ends = [(int(new.min()), int(new.max()), *old[:1], *old[-1:]) for new, old in sides]
            self.covered = Rectangle(*(range(min(each), max(each) + 1) for each in ends))

    def skip_comparison(self, reason: SkipReason, site: int = 0) -> None:
        self.skip_reasons.setdefault(reason, site)

    def parts_to_run(self, count: int) -> Iterator[int]:
        """Yield which of `count` equal parts of the work to run.

        That is all of them if the budget allows, or else an even sample with both ends in it.
        """
        run = 0
        for part in range(count):
            if self.is_stopped:
                return
            if part in (0, count - 1) or self.work <= self.options.budget * part / count:
                run += 1
                yield part
        self.fraction_run *= run / count if count else 1
