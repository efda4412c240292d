"""Run the commands again in float64, so that their results can be compared with numpy's.

Beside that exact run are a few in which every result is rounded at random, as in Verrou and Verificarlo.
Their spread is how far a correct float32 result may be from the exact one.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter.runner import RunMode, perturb_inputs
from glports.cpu_reference.softgpu.interpreter.state import KIND_SHIFT
from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.outcome import Options, Outcome
from glports.cpu_reference.softgpu.pipeline.snapshot import Level, Store, Texture
from glports.cpu_reference.softgpu.pipeline.trackers import Tracker
from glports.cpu_reference.softgpu.taint import NEAR, ORDERED, UNIT
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.command import Command

RUNS = 5  # the first is the exact one
MOST_PENDING = 256 << 20  # bytes of snapshots, which are only run if an array is asked for
# The reference for one word. Its place counts from 1, and is 0 if no shader stored it.
WORD_REFERENCE = np.dtype(
    [("bits", "u4"), ("exact", "f8"), ("spread", "f8"), ("kind", "i1"), ("is_ordered", "?"), ("place", "i4")]
)


@dataclass
class Float64Copy:
    """The float64 values of one buffer or texture level, as the last command left it."""

    words: np.ndarray  # the driver's
    values: np.ndarray  # [run, word]
    kinds: np.ndarray
    is_ordered: np.ndarray
    places: np.ndarray
    rounded: dict[int, np.ndarray] = field(default_factory=dict)  # what as_read gave, by the run

    def as_read(self, seed: int, level: Level | None) -> np.ndarray:
        """Return one run's values. In all but the exact run, texels that a shader stored are rounded."""
        values = self.values[seed]
        if not (seed and level and (level.format.steps[0] or level.format.relative_step)):
            return values
        if seed not in self.rounded and self.places.any():
            relative_step = level.format.relative_step
            step = relative_step * np.abs(values) if relative_step else level.format.steps[0]
            is_rounded = (self.places > 0) & (values != np.floor(values))
            values = values + is_rounded * step * np.random.default_rng(seed).uniform(
                -0.25, 0.25, len(values)
            )
        return self.rounded.setdefault(seed, values)


class Written(NamedTuple):
    """What one run wrote to one store."""

    words: np.ndarray  # their indices
    results: np.ndarray


def copy_of_upload(words: np.ndarray) -> Float64Copy:
    with np.errstate(invalid="ignore"):
        floats = words.view(np.float32).astype(float)
    values = np.stack([perturb_inputs(floats, seed) for seed in range(RUNS)])
    size = len(words)
    return Float64Copy(words, values, np.full(size, -1, "i1"), np.zeros(size, bool), np.zeros(size, "i4"))


class Float64History:
    """The commands so far. They are run only when a reference is asked for, or too many are pending."""

    def __init__(self) -> None:
        # The arguments of run_command. The words of a transform feedback buffer are added when it ends.
        self.pending: list[tuple[Command, Options, Mapping[Store, np.ndarray]]] = []
        self.size = 0
        self.copies: dict[object, Float64Copy] = {}
        self.places: dict[Place, int] = {}
        self.commands = 0

    def clear(self) -> None:
        self.pending, self.copies, self.size, self.commands = [], {}, 0, 0

    def note(self, command: Command, options: Options, after: Mapping[Store, np.ndarray]) -> None:
        if self.size > MOST_PENDING:
            self.run_pending()
        self.pending.append((command, options, after))
        self.size += sum(2 * store.words.nbytes for store in command.memory.sources)

    def run_pending(self) -> None:
        for each in self.pending:
            self.run_command(*each)
        self.pending, self.size = [], 0

    def copy_of(self, key: object, words: np.ndarray) -> Float64Copy:
        """Return the float64 values of an object that now holds `words`.

        A word that the host has changed counts as uploaded. An exact copy of another object has its values.
        """
        own = self.copies.get(key)
        alike = [each for each in (own, *self.copies.values()) if each and len(each.words) == len(words)]
        if same := next(
            (each for each in alike if each.words is words or np.array_equal(each.words, words)), None
        ):
            return same
        fresh = copy_of_upload(words)
        if alike and alike[0] is own:
            unchanged = alike[0].words == words
            for name in ("values", "kinds", "is_ordered", "places"):
                np.copyto(getattr(fresh, name), getattr(alike[0], name), where=unchanged)
        return fresh

    def run_command(self, command: Command, options: Options, after: Mapping[Store, np.ndarray]) -> None:
        assert command.snapshot
        self.commands += 1
        group, sources = command.call.context.group, command.memory.sources
        keys = {store: (group, source.key) for store, source in sources.items() if source.is_direct}
        before = {store: self.copy_of(key, store.words) for store, key in keys.items()}
        self.copies |= {keys[store]: each for store, each in before.items()}
        bindings = (each for shader in command.snapshot.shaders.values() for each in shader.bindings)
        textures = (each for each in bindings if isinstance(each, Texture))
        levels = {level.store: level for each in textures for level in each.levels}
        written: dict[Store, list[Written]] = {store: [] for store in after if store in keys}
        for seed in range(RUNS):
            precise = {store: each.as_read(seed, levels.get(store)) for store, each in before.items()}
            run_mode = RunMode(exact=True, seed=seed, loop_budget=options.run_mode.loop_budget)
            exact = Options(run_mode, options.threads, precise=precise, progress=options.progress)
            outcome = run(command.snapshot, exact)
            if seed == 0:
                first = outcome
            for store, runs in written.items():
                runs += (
                    [written_to(tracker)] if (tracker := outcome.trackers[store]).cells is not None else []
                )
        for store, runs in written.items():
            result = self.copies[keys[store]]
            if sum(each is result for each in self.copies.values()) > 1:  # it is a copy of another object
                result = self.copies[keys[store]] = deepcopy(result)
            result.words, result.rounded = after[store], {}
            if runs:
                self.store_results(command, first, store, result, runs)

    def store_results(
        self, command: Command, outcome: Outcome, store: Store, result: Float64Copy, runs: list[Written]
    ) -> None:
        """Put what each run wrote to a store into `result`. `outcome` is that of the exact run."""
        tracker, words = outcome.trackers[store], runs[0].words
        changed = np.flatnonzero(result.words != store.words)  # by the driver, whether or not by us
        result.values[:, changed] = result.words.view(np.float32)[changed]
        result.is_ordered[changed] = True
        kinds = tracker.touched[words] >> KIND_SHIFT
        result.kinds[words] = np.where(kinds <= Kind.UINT, kinds, -1)
        taints = tracker.cells["radius"][words].astype(float) * -UNIT
        result.is_ordered[words] = (taints >= ORDERED) & (taints < NEAR)
        sites, which = np.unique(tracker.writers(words)["site"], return_inverse=True)
        writers = (outcome.sites[each or tracker.site] for each in sites.tolist())
        places = (command.place(stage, site.line) for stage, site in writers)
        numbers = [self.places.setdefault(each, len(self.places) + 1) for each in places]
        result.places[words] = np.array(numbers, np.int32)[which]
        for values, (words, results) in zip(result.values, runs, strict=True):
            is_sure = ~result.is_ordered[words] | (result.kinds[words] == Kind.DOUBLE)
            values[words[is_sure]] = results[is_sure]

    def references_of(self, key: object, words: np.ndarray) -> np.ndarray:
        self.run_pending()
        return references_in(self.copy_of(key, words))

    def all_references(self) -> np.ndarray:
        """Return the reference for every word that a shader has stored."""
        self.run_pending()
        stored = (references_in(each)[each.places > 0] for each in self.copies.values())
        return np.concatenate([np.zeros(1, WORD_REFERENCE), *stored])

    def place(self, number: int) -> Place:
        return list(self.places)[number - 1]


def written_to(tracker: Tracker) -> Written:
    words = tracker.span.start + np.flatnonzero(tracker.written())
    results, bits = tracker.results[words], tracker.cells["bits"]
    is_double = tracker.touched[words] >> KIND_SHIFT == Kind.DOUBLE
    halves = np.column_stack([bits[words[is_double]], bits[words[is_double] + 1]])
    results[is_double] = halves.view(np.float64)[:, 0]
    return Written(words, results)


def references_in(copy: Float64Copy) -> np.ndarray:
    found = np.zeros(len(copy.words), WORD_REFERENCE)
    found["bits"], found["exact"], found["kind"] = copy.words, copy.values[0], copy.kinds
    with np.errstate(invalid="ignore"):
        found["spread"] = np.nan_to_num(np.abs(copy.values[1:] - copy.values[0]).max(axis=0))
    found["is_ordered"], found["place"] = copy.is_ordered, copy.places
    return found
