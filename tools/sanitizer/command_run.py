"""The steps of one command: the run on the CPU, the hazards, the driver's run, and the comparison."""

import math
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np

from glports.cpu_reference.softgpu.interpreter.runner import RunMode
from glports.cpu_reference.softgpu.interpreter.state import Problem
from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.compare import Runs
from glports.cpu_reference.softgpu.pipeline.outcome import Fault, Options, Outcome
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import Dispatch, Snapshot, Store
from glports.cpu_reference.softgpu.taint import UNSURE
from glports.tools.sanitizer import findings
from glports.tools.sanitizer.findings import Finding, FindingKind, Report, Severity, Violation
from glports.tools.sanitizer.hazards.accesses import CommandAccesses
from glports.tools.sanitizer.hazards.captures import STREAMS, Captures
from glports.tools.sanitizer.hazards.errors import refusal_of
from glports.tools.sanitizer.hazards.guards import guard_zones
from glports.tools.sanitizer.hazards.objects import ObjectStates
from glports.tools.sanitizer.hazards.withholding import danger_in
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.readback_plan import ReadbackPlan
from glports.tools.sanitizer.report.disagreements import DriverComparison
from glports.tools.sanitizer.report.messages import Messages
from glports.tools.sanitizer.report.tracing import Assignment, Sites, assignments_in, lines_of
from glports.tools.sanitizer.result_cache import CachedResult, ResultCache, cached_result_of, digest_of
from glports.tools.sanitizer.settings import Settings
from glports.tools.sanitizer.snapshot.command import Command
from glports.tools.sanitizer.snapshot.memory import key_of
from glports.tools.sanitizer.snapshot.readback import BUFFER, Key, await_shaders

KEEP_THE_COUNT = {SkipReason.FIRST_CORNER}  # these leave the number of captured vertices known


@dataclass(eq=False)
class CommandRun:
    """One dispatch or draw. The watcher calls `run_on_cpu`, then `send_to_driver`, then `finish`.

    During the first and the last, the watcher hides the sanitizer's own GL errors from the program.
    """

    command: Command
    objects: ObjectStates
    captures: Captures
    report: Report
    settings: Settings
    cache: ResultCache | None

    def __post_init__(self) -> None:
        self.call = self.command.call
        self.capture = None if self.command.is_dispatch else self.captures.active()
        self.outcome: Outcome | None = None
        self.findings: list[tuple[Fault, Finding]] = []
        self.driver_words: dict[Store, np.ndarray] = {}  # as the driver has left each store
        self.stale_from: Place | None = None  # the withheld command whose results it reads
        self.cache_key = b""  # empty unless its result may be cached
        self.cached: CachedResult | None = None
        self.plan = ReadbackPlan(self.command)

    @property
    def accesses(self) -> CommandAccesses:
        return CommandAccesses(self.command, self.objects, self.outcome)

    @property
    def messages(self) -> Messages:
        assert self.outcome
        return Messages(self.command, self.outcome, self.objects)

    @property
    def is_withheld(self) -> bool:
        return self.call.is_withheld

    @property
    def was_run_in_full(self) -> bool:
        """Whether the CPU has run the command, and more than a sample of it."""
        return bool(self.outcome and self.outcome.fraction_run == 1)

    @property
    def is_complete(self) -> bool:
        return bool(
            self.outcome and self.was_run_in_full and not (self.outcome.is_stopped or self.outcome.not_run)
        )

    @property
    def keeps_texels_current(self) -> bool:
        """Whether every image that the command may change is read back after it, under its only name."""
        are_direct = all(self.command.memory.sources[store].is_direct for store in self.written_stores())
        return self.is_complete and are_direct and not self.objects.fills.views

    def report_violations(self, *violations: Violation) -> None:
        self.report.add_violations(violations, self.call.place, self.settings.policy)

    def is_own_fault(self, kind: FindingKind) -> bool:
        """Say whether the command is to blame. With stale input, it is only for a fault in the calls."""
        return kind is FindingKind.HOST or not self.stale_from

    def run_on_cpu(self) -> None:
        """Run the command on the CPU, report its faults, and decide whether the driver may have it."""
        command, report = self.command, self.report
        if command.snapshot:
            try:
                self.run_pipeline(command.snapshot)
            except Exception as error:  # the command may still have to be withheld
                command.not_run.append(f"{self.call}: {findings.describe_failure(error)}")
        if not self.keeps_texels_current:
            command.memory.cache.check_trusted()
        if reason := self.reason_to_withhold():
            self.withhold(reason)
        self.stale_from = self.accesses.stale_input()
        if self.stale_from and not (self.is_withheld and self.stale_from == self.call.place):
            reason = f"its input is stale, since the command at {self.stale_from} was withheld"
            report.could_not_judge(f"the command at {self.call.place}: {reason}")
        # Faults in the state come first, since they may be the cause of those in the shaders.
        self.report_violations(*(each for each in command.memory.violations if self.is_own_fault(each.kind)))
        self.report_violations(*self.accesses.violations(has_captured=bool(self.captures)))
        if self.outcome:
            self.report_outcome(self.outcome)
        for reason in command.not_run if self.settings.runs_shaders else ():
            report.could_not_run(reason)

    def run_pipeline(self, snapshot: Snapshot) -> None:
        """Run the snapshot, and again if an image that it took from the texel cache was out of date."""
        options, plan = self.pipeline_options(), self.plan
        self.outcome = outcome = self.from_cache(snapshot, options) or run(snapshot, options)
        has_errors = any(each.is_error for _, each in self.messages.findings(knows_of_nans=False))
        if has_errors or self.command.captures or not self.keeps_texels_current:
            was_out_of_date = plan.read_whole()
        else:
            if self.cache:  # otherwise a listener may keep the words, which a partial update overwrites
                plan.choose_rectangles(outcome)
            if was_out_of_date := not plan.confirm(outcome, self.written_stores()):
                plan.read_whole()
        if was_out_of_date:
            self.outcome = self.from_cache(snapshot, options) or run(snapshot, options)
        self.command.memory.note_trust(self.call.place)

    def pipeline_options(self) -> Options:
        settings = self.settings
        return Options(
            RunMode(loop_budget=settings.loop_budget or RunMode.loop_budget),
            settings.threads or numba.config.NUMBA_NUM_THREADS,
            settings.budget,
            settings.invocation,
            settings.pixel,
            self.accesses.watched_stores(),
            progress=partial(self.report.on_progress, self.call.place),  # to refer to self would be a cycle
        )

    def from_cache(self, snapshot: Snapshot, options: Options) -> Outcome | None:
        """Return the outcome of an earlier command with the same snapshot, if there was one."""
        must_run = self.command.captures or self.settings.traced is not None or self.objects.withheld.stale
        if must_run or not (self.cache and self.cache.may_have_come_before(snapshot)):
            return None
        memory, stores = self.command.memory, self.command.memory.sources
        contents = [
            (each.key, each.spare, memory.digest_of(each, each.words), each.validity, each in options.watched)
            for each in stores
        ]
        self.cache_key = digest_of(str(self.call.place), snapshot, contents, stores=stores)
        self.cached = self.cache.get(self.cache_key)
        return self.cached and self.cached.outcome(snapshot, options, stores)

    def reason_to_withhold(self) -> str | None:
        if danger := danger_in(self.command.memory.violations, self.outcome):
            return f"it has {danger.value}, which can hang or reset a GPU"
        is_proven = self.was_run_in_full and self.outcome and not self.outcome.not_run
        was_dangerous = not self.objects.withheld.programs.isdisjoint(self.command.programs.values())
        if (self.settings.policy.withholds_unproven or was_dangerous) and not is_proven:
            return "its program is not trusted, and not all of it was run on the CPU"
        return None

    def withhold(self, reason: str) -> None:
        self.call.is_withheld = True
        self.report.note_withheld(f"{self.call}: {reason}")

    def report_outcome(self, outcome: Outcome) -> None:
        report = self.report
        nan_sources = FindingKind.NOT_FINITE, FindingKind.UNDEFINED
        found = self.messages.findings(knows_of_nans=any(each.kind in nan_sources for each in report.errors))
        self.findings = [(fault, finding) for fault, finding in found if self.is_own_fault(finding.kind)]
        # Errors come first, since a warning on the same lines is then left out.
        for _, finding in sorted(self.findings, key=lambda each: not each[1].is_error):
            report.add(finding)
        for traced in outcome.traces:
            lines = lines_of(Sites(outcome, self.command.place), traced, bool(self.settings.variables))
            report.add_trace([f"{self.call}, in the {traced.stage} shader:", *lines])
        self.command.not_run += [f"part of {self.call}: {why}" for why in outcome.not_run]
        if outcome.fraction_run < 1:
            report.took_a_sample(str(self.call), outcome.fraction_run)
        report.add_counts(commands=not outcome.not_run)

    @property
    def size(self) -> int:
        """The work groups of a dispatch, or the vertices of all a draw's instances."""
        if isinstance(snapshot := self.command.snapshot, Dispatch):
            return math.prod(snapshot.groups)
        return sum(batch.size * batch.instances for batch in snapshot.batches) if snapshot else 0

    def assignments(self) -> list[Assignment]:
        """Return all that the traced invocation has set, in order."""
        return list(assignments_in(Sites(self.outcome, self.command.place))) if self.outcome else []

    def send_to_driver(self) -> None:
        """Let the driver run the command, unless it is withheld."""
        call, policy = self.call, self.settings.policy
        if policy.withholds_unproven and self.report.errors and not self.is_withheld:
            self.withhold("an error has been found")
        if self.is_withheld:
            call.forward()  # the later handlers still see it
            return
        overruns, primitives = [], []
        with ExitStack() as stack:
            if policy.uses_guard_zones and not self.was_run_in_full:
                overruns = stack.enter_context(guard_zones(self.command))
            if self.capture:
                primitives = stack.enter_context(self.captures.counting_primitives())
            stack.enter_context(call.forward_and_check())
        for use, size in overruns:
            message = f"guard zone: {call.name} writes up to {size:,} bytes past the end of {use.description}"
            self.report_violations(Violation(message))
            self.report.note_withheld(
                f"all that follows {self.call}, which has {findings.Danger.OUT_OF_RANGE.value}"
            )
        self.count_captured(primitives)

    def count_captured(self, primitives: list[int]) -> None:
        """Add the draw's vertices to the capture. `primitives` holds the driver's count, if it gave one."""
        outcome, capture = self.outcome, self.capture
        if not (capture and capture.vertices):
            return
        is_count_known = outcome and self.was_run_in_full and set(outcome.skip_reasons) <= KEEP_THE_COUNT
        if not (primitives or is_count_known):
            capture.vertices = None
            return
        counts = list(outcome.captured) if outcome else [0] * STREAMS
        counts[: len(primitives)] = [capture.vertices_per_primitive * each for each in primitives]
        capture.vertices = [earlier + new for earlier, new in zip(capture.vertices, counts, strict=True)]

    def finish(self) -> None:
        """Compare the driver's results with ours, and record what the command has read and written."""
        command, call = self.command, self.call
        if call.errors or self.stale_from or self.is_withheld or not self.keeps_texels_current:
            command.memory.cache.expire()
        if call.errors:
            if not any(each.raises_gl_error for each in command.memory.violations):
                self.report_violations(refusal_of(call, self.capture))
            return
        await_shaders(call.context)
        written = self.written_stores()
        if origin := self.stale_from or (call.place if self.is_withheld else None):
            self.mark_stale(written, origin)
        else:
            captured = [store for store in command.memory.sources if command.is_captured_into(store)]
            self.compare([store for store in command.memory.sources if store in written - set(captured)])
            self.clear_stale(written - set(command.attachments))
            if self.capture:  # a capture's buffers can be compared only once it has ended
                self.capture.draws.append((self, captured))
                for use in () if captured else command.captures:
                    self.objects.fills.assume_filled(use.key)
        for message in self.accesses.record(self.driver_words):
            self.report.add(Finding(FindingKind.HOST, Severity.WARNING, message, call.place))

    def written_stores(self) -> set[Store]:
        """Return the stores that the command may write to."""
        outcome, command = self.outcome, self.command
        # The run of a withheld command may have been cut short, before it came to all that it would write.
        if outcome and (not self.is_withheld or (outcome.work and not outcome.is_stopped)):
            return {store for store, tracker in outcome.trackers.items() if tracker.cells is not None}
        writable = {use.store for use in command.memory.uses if use.store and use.may_write}
        return writable.union(command.attachments)

    def mark_stale(self, written: set[Store], origin: Place) -> None:
        """Record that what the command writes, or would have, is stale. It no longer counts as unfilled."""
        command, objects = self.command, self.objects
        for key in (*map(key_of, written), *(use.key for use in command.captures)):
            objects.withheld.stale[objects.fills.resolve_view(key)] = origin
            objects.fills.assume_filled(key)
        if self.is_withheld:
            objects.withheld.programs.update(command.programs.values())

    def clear_stale(self, stores: set[Store]) -> None:
        """Record that a store is no longer stale if a shader has written all of it."""
        stale = self.objects.withheld.stale
        for store in stores:
            if stale and self.outcome and self.outcome.trackers[store].written().sum() == len(store.words):
                stale.pop(self.objects.fills.resolve_view(key_of(store)), None)

    def compare(self, stores: list[Store]) -> None:
        """Read back what the driver has written, and compare it with the cached result or with ours."""
        driver_words = self.read_back(stores)
        self.driver_words |= driver_words
        memory = self.command.memory
        digest = self.cache_key and digest_of([memory.digest_of(*each) for each in driver_words.items()])
        if self.cached and self.outcome:
            if digest == self.cached.driver_digest:
                for store in stores:  # it was cached only if it left them filled
                    self.objects.fills.assume_filled(key_of(store))
                self.report.add_counts(compared=self.cached.compared)
                return
            # The driver has done something else this time, so our values are needed after all.
            self.outcome = run(self.outcome.snapshot, self.outcome.options)
            self.findings = list(self.messages.findings(knows_of_nans=True))
        compared_before = self.report.compared
        self.compare_values(stores, driver_words)
        if (
            self.cache
            and self.cache_key
            and self.outcome
            and self.is_complete
            and not self.has_unfilled(stores)
        ):
            compared = self.report.compared - compared_before
            result = cached_result_of(self.outcome, memory.sources, digest, compared)
            self.cache.put(self.cache_key, result)

    def has_unfilled(self, stores: list[Store]) -> bool:
        """Say whether a store has unfilled words. The cache does not keep which of those a command fills."""
        fills = self.objects.fills
        return any(fills.resolve_view(key_of(store)) in fills.unfilled for store in stores)

    def read_back(self, stores: list[Store]) -> dict[Store, np.ndarray]:
        command, driver_words = self.command, {}
        for store in stores:
            needs_full_run = store in command.attachments or command.is_captured_into(store)
            is_wanted = self.was_run_in_full or not needs_full_run
            words = self.plan.read_after(store) if is_wanted else None
            if words is not None and len(words) == len(store.words):
                driver_words[store] = words
            elif self.was_run_in_full:
                reason = "they are multisampled, or cannot be read back"
                self.report.could_not_judge(f"the pixels of the command at {self.call.place}: {reason}")
        return driver_words

    def compare_values(self, stores: list[Store], driver_words: dict[Store, np.ndarray]) -> None:
        memory, outcome, report = self.command.memory, self.outcome, self.report
        unset = set(stores) - driver_words.keys()
        if outcome and not outcome.is_stopped:
            for store in driver_words if outcome.fraction_run < 1 else ():
                outcome.trackers[store].write_taint = UNSURE
            comparison = self.comparison_with(driver_words)
            # If a texture was out of date, the cache reports that. The difference is then no disagreement,
            # since the comparison runs the command again, with the new texels, before it reports one.
            if comparison.differs and memory.refresh(memory.sources.keys() - stores):
                self.cache_key = b""
            unset |= {store for store, verdict in comparison.by_store.items() if verdict.has_unset}
            is_racy = any(fault.problem == Problem.SELF_ORDERED for fault, _ in self.findings)
            if is_racy or any(finding.is_error for _, finding in self.findings):
                reason = "after a race or a fault, no one result is right"
                report.could_not_judge(f"the values of the command at {self.call.place}: {reason}")
            else:
                comparison.report_to(report, self.settings.policy.defers_disagreements)
        for store in stores:
            self.accesses.record_fills(store, driver_words.get(store), store in unset)

    def comparison_with(self, driver_words: dict[Store, np.ndarray]) -> DriverComparison:
        # Other commands, or the host, may have written to a capture's buffers and to mapped ones.
        mapped = {Key(BUFFER, name) for name in self.objects.fences.persistent}
        checked = {
            each: Runs()
            if self.command.is_captured_into(each) or key_of(each) in mapped
            else self.plan.words_read(each)
            for each in driver_words
        }
        return DriverComparison(self.messages, driver_words, checked)
