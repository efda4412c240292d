"""One command: run on the CPU before the driver has it, and compared with the driver's results afterwards."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.machine.execute import Launch, Outcome, Store, View, Written, execute
from glports.cpu_reference.machine.program import INPUTS, OUTPUTS, words_in
from glports.cpu_reference.machine.state import WHAT, Fault, Stop
from glports.cpu_reference.machine.variables import VERTICES
from glports.tools.check.findings import Invocation, Report, python_place
from glports.tools.check.sanitize import captures, draws
from glports.tools.check.sanitize.ledger import Ledger
from glports.tools.check.sanitize.memory import Memory, Source, words_of_buffer
from glports.tools.check.sanitize.shaders import Shader
from glports.tools.check.sanitize.textures import await_images
from glports.tools.check.sanitize.wording import Wording
from glports.tools.check.watch.bindings import Key
from glports.tools.check.watch.commands import Command

UNSURE = (
    "some values of {}: they depend on the order of atomics, on a comparison that rounding leaves undecided, "
    "or on an infinity"
)
STOPS = {
    Stop.UNSURE_BARRIER: "a barrier() depends on a comparison that rounding leaves undecided",
    Stop.WAITING: "an invocation waits for another by an atomic, which need not ever end",
    Stop.TOO_LONG: "one work group runs for too long",
}


@dataclass(frozen=True)
class Settings:
    """How much to run. Work is counted in instructions times lanes: about a nanosecond each."""

    budget: int = 1_000_000_000  # of a command, past which it is sampled
    patience: int = 2_000_000_000  # of a work group, past which a loop is taken to be endless
    total: float = math.inf  # of all commands, past which the rest are left out
    remembered: int = 1  # commands, among which the store of a wrong value is looked for
    most_vertices: int = 1 << 18
    carried: bool = False  # carry bounds from each command to the next
    traced: Invocation | None = None
    cautious: bool = False  # keep from the driver any command that has a fault, or that may not end


# A value that was not in the sample has no bound, so where bounds are wanted, much more is run.
WITH_BOUNDS = Settings(budget=10_000_000_000, most_vertices=1 << 22, carried=True)


class Pass(NamedTuple):
    """One run of the machine, with the views that it had."""

    memory: Memory
    views: list[View]
    outcome: Outcome


class Result(NamedTuple):
    """What the machine wrote to one object."""

    source: Source
    written: Written | None
    before: np.ndarray | None  # its words, if the driver may have written more of them


class Simulation:
    """The findings of the run itself are reported at once."""

    def __init__(
        self,
        command: Command,
        shader: Shader,
        name: str,
        ledger: Ledger,
        report: Report,
        settings: Settings,
        captured: dict[int, int | None],
    ) -> None:
        self.command = command
        self.shader = shader
        self.name = name
        self.ledger = ledger
        self.report = report
        self.wording = Wording(shader, self.invocation_of, python_place())
        self.stored: list[tuple[Written, np.ndarray]] = []  # with the driver's words, once they are compared
        self.destinations: list[captures.Destination] = []  # set if its capture can be followed
        self.captured_earlier = 0

        await_images()
        memory = Memory(command, shader, ledger, report, carried=False)
        self.vertices = (
            None if command.is_dispatch else draws.vertices_of(memory, captured, settings.most_vertices)
        )
        count = len(self.vertices.position) if self.vertices else None
        self.groups = draws.groups_of(memory) if count is None else (math.ceil(count / VERTICES), 1, 1)
        launch = Launch(
            self.groups, settings.budget, settings.patience, count, self.number_of(settings.traced)
        )
        self.sharp = self.run(memory, launch)
        self.outcome = self.sharp.outcome
        self.is_sound = self.outcome.comparable
        self.tell()
        self.is_withheld = bool((self.outcome.faults[:, WHAT] == Fault.ENDLESS).any())
        if command.name == "glDispatchComputeIndirect" and (fault := draws.too_many(self.groups)):
            report.add(fault)
            self.is_withheld = True
        if settings.cautious and (report.errors or self.outcome.stop == Stop.TOO_LONG):
            report.fault_in_calls(
                None if report.errors else f"{name} runs for too long to be sent to the driver"
            )
            self.is_withheld = True
        self.carried = None
        if settings.carried and not self.is_withheld:
            memory = Memory(command, shader, ledger, report, carried=True)
            self.carried = self.run(memory, launch._replace(carried=True, traced=None))

    def run(self, memory: Memory, launch: Launch) -> Pass:
        program = self.shader.program
        views = memory.views()
        if self.vertices:
            views[INPUTS] = View(draws.inputs_for(memory, self.vertices))
            views[OUTPUTS] = View(
                Store(np.zeros(len(self.vertices.position) * words_in(program.outputs), np.uint32))
            )
        return Pass(memory, views, execute(program, views, launch))

    def tell(self) -> None:
        outcome, report = self.outcome, self.report
        for finding in self.wording.findings(outcome):
            report.add(finding)
        for store, touch, fault in self.sharp.memory.misuses:
            if (outcome.touched[store] & touch).any():
                report.fault_in_calls(fault)
                self.is_sound = False
        if len(outcome.trace):
            report.trace += [f"{self.command.name} at {self.wording.command}:", *self.wording.trace(outcome)]
        if outcome.stop in STOPS:
            report.leave_out(f"part of {self.name}: {STOPS[outcome.stop]}")
        elif not (outcome.complete or outcome.stop) or (self.vertices and self.vertices.sampled):
            what = "vertices" if self.vertices else "work groups"
            report.leave_out(f"some {what} of {self.name}: there are so many that a sample was run")
        if not self.is_sound:
            report.leave_out(f"the values of {self.name}: after a race or a fault, no one result is right")
        elif outcome.doubted:
            report.leave_out(UNSURE.format(self.name))
        for what in self.shader.program.left_out:
            report.leave_out(f"{what}, in {self.name}")

    def number_of(self, invocation: Invocation | None) -> int | None:
        if invocation is None:
            return None
        if self.vertices:
            inputs = self.vertices.inputs
            found = np.flatnonzero(
                (inputs["gl_VertexID"] == invocation[0]) & (inputs["gl_InstanceID"] == invocation[1])
            )
            return int(found[0]) if len(found) else None
        size = self.shader.program.group_size or (1, 1, 1)
        group, local = np.divmod(invocation, size)
        if (group >= self.groups).any():
            return None
        return int(np.ravel_multi_index((*group[::-1], *local[::-1]), (*self.groups[::-1], *size[::-1])))

    def invocation_of(self, number: int) -> Invocation:
        if self.vertices:
            return (
                int(self.vertices.inputs["gl_VertexID"][number]),
                int(self.vertices.inputs["gl_InstanceID"][number]),
                0,
            )
        size = self.shader.program.group_size or (1, 1, 1)
        indices = np.array(np.unravel_index(number, (*self.groups[::-1], *size[::-1])))
        x, y, z = (indices[2::-1] * size + indices[:2:-1]).tolist()
        return x, y, z

    @property
    def is_whole(self) -> bool:
        """Whether the machine has seen all that the command does."""
        return (
            self.command.is_dispatch and self.outcome.complete and not self.outcome.doubted and self.is_sound
        )

    def touched(self, key: Key) -> np.ndarray | None:
        """Which words of an object the command comes to, if that is known."""
        found = [(store, each) for store, each in self.sharp.memory.sources.items() if each.key == key]
        if (
            self.is_whole
            and len(found) == 1
            and found[0][1].is_direct
            and found[0][0] in self.outcome.touched
        ):
            return self.outcome.touched[found[0][0]] != 0
        return None

    def results_of(self, done: Pass) -> Iterator[Result]:
        outcome, program = done.outcome, self.shader.program
        writable = {
            view.store for view, each in zip(done.views, program.resources, strict=True) if each.written
        }
        all_ran = outcome.complete and not (self.vertices and self.vertices.sampled)
        for store, source in done.memory.sources.items():
            if store in writable:
                may_be_more = store in outcome.doubted or not all_ran
                yield Result(source, outcome.written.get(store), store.words if may_be_more else None)
        if self.vertices and self.destinations:
            outputs = outcome.written.get(done.views[OUTPUTS].store)  # type: ignore[arg-type]
            for use, written in captures.landed(
                self.destinations, self.vertices, outputs, self.captured_earlier
            ):
                source = Source(use.key, partial(words_of_buffer, use.buffer), True)
                yield Result(source, written, None if all_ran else done.memory.buffer(use.buffer).words)

    def compare(self) -> dict[Key, np.ndarray]:
        """Call this once the driver has run the command. Returns which words of each object were written."""
        await_images()
        masks = {}
        driver = []
        for n, (source, written, before) in enumerate(self.results_of(self.sharp)):
            driver.append(words := source.read())
            if before is not None or not source.is_direct:  # any of it may have been filled
                self.ledger.unset.pop(source.key, None)
            elif written:
                self.ledger.note_set(source.key, written)
            if written:
                masks[source.key] = (
                    np.zeros(len(words), bool) if source.is_direct else np.ones(4 * len(words), bool)
                )
                masks[source.key][written.at] = True
                self.stored.append((written, words))
                if self.is_sound:
                    self.judge(n, written, words)
        for (source, written, before), words in zip(
            self.results_of(self.carried) if self.carried else (), driver, strict=False
        ):
            if before is not None and source.is_direct:
                self.ledger.note_unjudged(source.key, before, words, self.shader.place(0))
            if written and source.is_direct:
                places = {
                    site: self.wording.place(site) for site in np.unique(written.cells["site"]).tolist()
                }
                self.ledger.note_bounds(source.key, written, words, places)
        return masks

    def judge(self, n: int, written: Written, words: np.ndarray) -> None:
        """The driver is blamed only if a lenient run, which allows for regrouping, finds it wrong too."""
        sure = written.sure
        if (wrong := written.wrong_in(words)).any():
            launch = self.outcome.launch._replace(lenient=True, traced=None)
            lenient = self.sharp._replace(outcome=execute(self.shader.program, self.sharp.views, launch))
            again = list(self.results_of(lenient))[n].written
            sure = sure & np.isin(written.at, again.at[again.sure] if again else ())
            wrong &= np.isin(written.at, again.at[again.wrong_in(words)] if again else ())
        self.report.compared += int(sure.sum())
        if not sure.all():
            self.report.leave_out(UNSURE.format(self.name))
        if wrong.any():
            self.report.add(self.wording.disagreement(written, wrong, words, self.outcome))
