"""Follow a program's GL calls, and send each to the checks that its family needs."""

import gc
import mmap
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from glports.tools.sanitizer import findings
from glports.tools.sanitizer.command_run import CommandRun
from glports.tools.sanitizer.command_runner import CommandRunner
from glports.tools.sanitizer.context_state import ContextState
from glports.tools.sanitizer.findings import Finding, FindingKind, Report, Severity, Violation
from glports.tools.sanitizer.hazards import objects
from glports.tools.sanitizer.hazards.captures import VERTICES_PER_PRIMITIVE, Capture
from glports.tools.sanitizer.hazards.counters import UnseenWork
from glports.tools.sanitizer.hazards.fences import stop_tracing_lines
from glports.tools.sanitizer.hazards.leaks import tracking_objects
from glports.tools.sanitizer.hazards.objects import ObjectStates
from glports.tools.sanitizer.intercept.contexts import CONTEXTS, Context, ShareGroup, current
from glports.tools.sanitizer.intercept.functions import COMMANDS, Family
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.loaders import intercepted
from glports.tools.sanitizer.intercept.places import python_place
from glports.tools.sanitizer.report.float64 import Float64History
from glports.tools.sanitizer.result_cache import ResultCache
from glports.tools.sanitizer.settings import Settings
from glports.tools.sanitizer.snapshot.programs import keep_sources
from glports.tools.sanitizer.snapshot.texel_cache import TexelCache

CAPTURE_CHANGES = {Family.PAUSE_CAPTURE, Family.RESUME_CAPTURE, Family.END_CAPTURE}
FAMILIES = frozenset(Family) - {Family.GET_ERROR, Family.GET_PROC_ADDRESS}
# These change what is tracked. Any other call gets only the checks in context_state.py, which are quick.
FOLLOWED = COMMANDS.union(
    objects.FAMILIES,
    CAPTURE_CHANGES,
    {Family.BEGIN_CAPTURE, Family.CONDITIONAL_RENDER, Family.BEGIN_OR_END_QUERY, Family.UNSUPPORTED_DRAW},
    {Family.BEGIN, Family.END, Family.NEW_LIST, Family.END_LIST},
    {Family.SWAP, Family.RELEASE_CONTEXT, Family.OTHER_TEXEL_WRITE},
)
DRAWS_AND_SWAPS = COMMANDS | {Family.BEGIN, Family.UNSUPPORTED_DRAW, Family.SWAP}
FORKED = "the commands of a forked process, which only `glports sanitize` follows"


@contextmanager
def collection_paused() -> Iterator[None]:
    """Keep the garbage collector from running. A finaliser of the program's could call OpenGL mid-check."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(eq=False)
class Watcher:
    """Follows the calls of every context that it sees, and gathers what is found in one report."""

    settings: Settings = field(default_factory=Settings)
    report: Report = field(default_factory=Report)
    listeners: list[Callable[[CommandRun], None]] = field(default_factory=list)  # told after each command
    objects: dict[ShareGroup, ObjectStates] = field(default_factory=dict)
    contexts: dict[Context, ContextState] = field(default_factory=dict)
    cache: ResultCache = field(default_factory=ResultCache)
    older_contexts: set[Context] | None = None  # than the block that is watched. None for a whole process
    calls: int = 0
    uploaded: int = 0  # bytes, from the host to buffers
    lock: threading.RLock = field(default_factory=threading.RLock)

    def __post_init__(self) -> None:
        self.policy = self.settings.policy
        self.texel_cache = TexelCache(self.report)
        self.runner = CommandRunner(self.settings, self.report, self.listeners, self.cache, self.texel_cache)
        self.unseen = UnseenWork(self.policy.detects_unseen_work)

    @contextmanager
    def watching(self, all_threads: bool = False) -> Iterator["Watcher"]:
        """Watch the program's GL calls for the length of the block.

        What a forked process finds would be lost, so its commands count as not run.
        """
        keep_sources()
        process, has_forked = os.getpid(), mmap.mmap(-1, 1)

        def on_call(call: Call) -> None:
            if os.getpid() == process:
                self.on_call(call)
            elif call.family in COMMANDS:
                has_forked[0] = 1

        current()  # so that it is among the older ones
        self.older_contexts = set(CONTEXTS.values())
        families = FAMILIES if self.policy.watches_every_call else FOLLOWED | {Family.VERTEX_ATTRIBUTE}
        with intercepted(on_call, families, all_threads):
            self.catch_up()
            try:
                yield self
            finally:
                stop_tracing_lines()
                self.catch_up(is_last=True)
                if has_forked[0]:
                    self.report.could_not_run(FORKED)

    @contextmanager
    def watching_for_leaks(self) -> Iterator[None]:
        """Watch the block. An object that it makes and does not delete is an error, and is deleted."""
        with tracking_objects() as live:
            try:
                with self.watching():
                    yield
                if message := live.leak_message():
                    self.report.add(Finding(FindingKind.HOST, Severity.ERROR, message, python_place()))
            finally:
                if any(each.captures.active() for each in self.contexts.values()):
                    GL.glEndTransformFeedback()
                live.delete_all()

    def keep_history(self) -> Float64History:
        """From now on, keep what the commands store, so that it can be compared with a numpy array."""
        history = Float64History()

        def note(run: CommandRun) -> None:
            if run.outcome and not (run.is_withheld or run.call.errors):
                history.note(run.command, run.outcome.options, run.driver_words)

        self.listeners.append(note)
        return history

    def on_call(self, call: Call) -> None:
        with collection_paused():  # as a decorator, it would add a frame that passes for a library's
            self.check_call(call)

    def check_call(self, call: Call) -> None:
        """Follow one GL call. Whatever goes wrong here, the program runs on."""
        context, family = call.context, call.family
        if context.is_within_begin and family not in (Family.END, Family.UNSUPPORTED_DRAW):
            if family is Family.VERTEX_ATTRIBUTE and (immediate := self.state_of(context).immediate):
                immediate.note(call)
            return
        if context.is_compiling_list and family is not Family.END_LIST:
            return
        if family is Family.RELEASE_CONTEXT:
            self.catch_up()
            call.forward()
            self.catch_up()  # they start in the context that is now current
            return
        try:
            state = self.contexts.get(context) or self.state_of(context)
            if family in FOLLOWED:
                self.follow_with_counters_paused(call, state)
            else:
                self.report_violations(state.check(call, state.forward), call)
        except Exception as error:
            self.report.could_not_run(f"{call}: {findings.describe_failure(error)}")
            self.objects[context.group].fills.assume_all_filled()
            self.texel_cache.expire()

    def report_violations(self, violations: Iterable[Violation], call: Call) -> None:
        for each in violations:  # as a rule there are none, and then the call's place is not looked for
            with self.lock:
                self.report.add_violations([each], call.place, self.policy)

    def report_refusals(self, state: ContextState) -> None:
        for place, violation in state.refusals.settle():
            self.report.add_violations([violation], place, self.policy)

    def follow_with_counters_paused(self, call: Call, state: ContextState) -> None:
        self.calls += 1
        if call.family in (Family.BUFFER_STORAGE, Family.BUFFER_UPLOAD) and call["data"]:
            self.uploaded += call["size"]
        stop_tracing_lines()
        with self.lock, self.unseen.paused(call.context, call.family):
            self.report_violations(state.window.before(call), call)
            self.report_unseen_work(call.context)
            if call.family in DRAWS_AND_SWAPS:
                self.report_refusals(state)
            try:
                self.texel_cache.before(call)
                self.report_violations(state.check(call, partial(self.follow, state=state)), call)
            finally:
                call.forward()  # while the counters are paused, or its work would seem to be unseen
        if self.policy.traces_mapped_writes:
            state.objects.fences.trace_lines()

    def state_of(self, context: Context) -> ContextState:
        with self.lock:
            if context not in self.contexts:
                shared = self.objects.setdefault(context.group, ObjectStates(self.policy.trusts_readbacks))
                self.contexts[context] = state = ContextState(context, shared, self.policy.watches_every_call)
                if context not in (self.older_contexts or ()):
                    state.window.start(python_place())
                self.unseen.meet(context)
        return self.contexts[context]

    @collection_paused()
    def catch_up(self, is_last: bool = False) -> None:
        """Make the checks that have waited: for stray changes, unseen work and GL errors in this context.

        With `is_last`, also report the errors of the other contexts, and let go of all counters.
        """
        with self.lock:
            self.texel_cache.check_and_expire()
        if self.policy.detects_unseen_work and (context := current()) and not context.is_within_begin:
            is_new = context not in self.contexts
            self.report_refusals(self.state_of(context))
            self.unseen.read(context, is_new, is_last)
            self.report_unseen_work(context)
        if is_last:
            if self.older_contexts is None and self.unseen.may_be_missed():
                self.report.could_not_count()
            self.unseen.let_go()
            for state in list(self.contexts.values()):
                self.report_refusals(state)

    def report_unseen_work(self, context: Context) -> None:
        """Report work that the driver's counters showed when they were last paused."""
        if self.unseen.is_found(context):
            self.report.add_counts(seen=1)  # it was at least one command
            self.report.could_not_run(findings.UNSEEN_WORK)
            self.objects[context.group].fills.assume_all_filled()

    def follow(self, call: Call, state: ContextState) -> None:
        """Route a call by its family. What is no draw or dispatch goes to hazards/objects.py."""
        family, context = call.family, call.context
        if family is Family.END:
            self.runner.end_immediate_draw(call, state)
        elif family is Family.UNSUPPORTED_DRAW:
            self.runner.leave_to_driver(call, state)
        elif family is Family.SWAP:
            self.report_violations(state.window.swap(call), call)
        elif family is Family.BEGIN:
            self.runner.begin_immediate_draw(call, state)
        elif family in COMMANDS:
            self.runner.run(call, state)
        elif family in (Family.NEW_LIST, Family.END_LIST):
            state.forward(call)
            context.is_compiling_list = family is Family.NEW_LIST and not call.errors
            if call.get("mode") == GL.GL_COMPILE_AND_EXECUTE:
                self.report.could_not_run(f"{call}: display lists are not followed")
        else:
            state.last_draw = ()
            with context.errors_hidden():
                self.report_violations(state.objects.before(call), call)
            state.forward(call)
            if not (call.errors or call.is_withheld):
                with context.errors_hidden():
                    self.report_violations(state.objects.after(call), call)
                    self.note_condition_or_capture(call, state)

    def note_condition_or_capture(self, call: Call, state: ContextState) -> None:
        family, captures = call.family, state.captures
        if family is Family.CONDITIONAL_RENDER:
            state.condition = call.arguments or None
        elif family is Family.BEGIN_CAPTURE:
            captures[captures.bound()] = Capture(VERTICES_PER_PRIMITIVE[call.arguments[0]])
        elif family in CAPTURE_CHANGES and (capture := captures.get(captures.bound())):
            capture.is_paused = family is Family.PAUSE_CAPTURE
            capture.is_over = family is Family.END_CAPTURE
            while capture.is_over and capture.draws:
                run, stores = capture.draws.pop(0)
                run.compare(stores)
