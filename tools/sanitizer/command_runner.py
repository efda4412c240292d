"""Decide which draws and dispatches are run on the CPU, take their snapshots, and see each one through."""

from collections.abc import Callable
from dataclasses import dataclass

from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw
from glports.tools.sanitizer.command_run import CommandRun
from glports.tools.sanitizer.context_state import ContextState
from glports.tools.sanitizer.findings import Report
from glports.tools.sanitizer.hazards.captures import STREAMS
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.gl import GL, integer, query_integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.result_cache import ResultCache
from glports.tools.sanitizer.settings import Settings
from glports.tools.sanitizer.snapshot.command import Command, SnapshotOptions, take_snapshot
from glports.tools.sanitizer.snapshot.immediate import Immediate, defer_draw, replaying_deferred
from glports.tools.sanitizer.snapshot.memory import Memory
from glports.tools.sanitizer.snapshot.programs import programs_in_use
from glports.tools.sanitizer.snapshot.readback import BUFFER
from glports.tools.sanitizer.snapshot.texel_cache import TexelCache

REPEATS = 2  # how many repeats of a draw are run, where the policy samples them


@dataclass(eq=False)
class CommandRunner:
    """Makes a CommandRun of each command that one watcher sees, unless it is to be left to the driver."""

    settings: Settings
    report: Report
    listeners: list[Callable[[CommandRun], None]]
    cache: ResultCache
    texel_cache: TexelCache
    skipped: int = 0

    def __post_init__(self) -> None:
        self.policy = self.settings.policy

    @property
    def withholds_all(self) -> bool:
        return self.policy.stops_after_withholding and bool(self.report.withheld)

    def run(self, call: Call, state: ContextState) -> None:
        if self.withholds_all:
            call.is_withheld = True
            return
        with call.context.errors_hidden():
            if run := self.prepare(call, state):
                run.run_on_cpu()
        if run:
            run.send_to_driver()
            self.finish(run, state)
        else:
            self.texel_cache.check_and_expire()
            state.forward(call)

    def leave_to_driver(self, call: Call, state: ContextState) -> None:
        """Count a draw of a kind that the CPU never runs."""
        is_within_begin = call.context.is_within_begin
        if is_within_begin or not self.is_skipped(state):
            self.report.add_counts(seen=not is_within_begin)
            self.report.could_not_run(f"{call}: display lists and the old shorthands are not followed")
        state.objects.fills.assume_all_filled()
        if not is_within_begin:
            state.forward(call)

    def begin_immediate_draw(self, call: Call, state: ContextState) -> None:
        """Take the snapshot at glBegin, since the driver answers no query from there to glEnd."""
        with call.context.errors_hidden():
            run = self.prepare(call, state)
        if run:
            defer_draw(call)
        call.forward()
        call.context.is_within_begin = True
        if run:
            draw, linked = run.command.snapshot, next(iter(run.command.programs.values()))
            state.begun, state.immediate = run, Immediate(draw, linked) if isinstance(draw, Draw) else None

    def end_immediate_draw(self, call: Call, state: ContextState) -> None:
        call.forward()
        call.context.is_within_begin = False
        call.errors += call.context.take_errors()
        run, immediate = state.begun, state.immediate
        state.begun = state.immediate = None
        if run:
            run.command.snapshot = immediate.finished() if immediate else None
            with replaying_deferred(run.call), call.context.errors_hidden():
                run.call.is_withheld |= self.withholds_all
                run.run_on_cpu()
            run.call.errors += call.context.take_errors()
            self.finish(run, state)
        state.note_refusal(call)

    def prepare(self, call: Call, state: ContextState) -> CommandRun | None:
        """Take the snapshot of a command. Return None if the command is to be left to the driver."""
        settings, fills = self.settings, state.objects.fills
        self.report.add_violations(state.objects.fences.check_mapped_writes(), call.place, self.policy)
        if not self.withholds_all and self.should_skip(call, state):
            return None
        if not (programs := programs_in_use(call.context, call.family is Family.DISPATCH)):
            self.report.could_not_run(f"{call}: no program is in use, and the fixed function is not run")
            fills.unfilled = {key: each for key, each in fills.unfilled.items() if key.kind == BUFFER}
            return None
        memory = Memory(call.context, fills.validity, self.texel_cache, may_reuse=True)
        command = Command(call, programs, memory)
        cache = None if self.listeners else self.cache  # a listener wants each command's values
        run = CommandRun(command, state.objects, state.captures, self.report, settings, cache)
        earlier = (run.capture.vertices or [0] * STREAMS) if run.capture else None
        if run.capture and not run.capture.vertices:
            command.memory.skip_reasons.append(SkipReason.CAPTURE_OFFSET)
        options = SnapshotOptions(settings.runs_shaders, settings.traced, earlier, state.captures.count_in)
        take_snapshot(command, options)
        if not command.snapshot and command.not_run and not command.memory.sources:
            fills.assume_all_filled()
        return run

    def is_skipped(self, state: ContextState) -> bool:
        """Say whether a command is one of the first few, which the user leaves to the driver alone."""
        if self.skipped >= self.settings.skip:
            return False
        self.skipped += 1
        state.objects.fills.assume_all_filled()
        for each in state.captures.values():
            each.vertices = None
        return True

    def should_skip(self, call: Call, state: ContextState) -> bool:
        """Count a command, and say whether the user, conditional rendering or the policy leaves it out."""
        if self.is_skipped(state):
            return True
        self.report.add_counts(seen=1)
        if state.condition:
            query, mode = state.condition
            is_inverted = GL.GL_QUERY_WAIT_INVERTED <= mode <= GL.GL_QUERY_BY_REGION_NO_WAIT_INVERTED
            if bool(query_integer(GL.glGetQueryObjectuiv, query, GL.GL_QUERY_RESULT)) == is_inverted:
                self.report.add_counts(commands=1)
                return True
        draw = call.name, call.arguments, integer(GL.GL_CURRENT_PROGRAM), integer(GL.GL_VERTEX_ARRAY_BINDING)
        state.repeats = state.repeats + 1 if draw == state.last_draw else 0
        state.last_draw = draw
        may_sample = self.policy.samples_repeated_draws and not state.objects.fences.unsynchronised
        if may_sample and state.repeats > REPEATS:
            self.report.took_a_sample(str(call), (REPEATS + 1) / (state.repeats + 1))
            return True
        return False

    def finish(self, run: CommandRun, state: ContextState) -> None:
        command = run.command
        with command.call.context.errors_hidden():
            run.finish()
            # A uniform may be an index into a buffer, so one such draw does not prove the next safe.
            may_overrun = self.policy.withholds_unproven and any(use.store for use in command.memory.uses)
            if command.is_dispatch or may_overrun or not command.writes_only_attachments:
                state.last_draw = ()
            for listener in self.listeners:
                listener(run)
