"""The sanitizer, as the watcher of GL calls drives it."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from OpenGL import GL

from glports.cpu_reference.expectation import Mismatch
from glports.cpu_reference.machine.spirv import Unsupported
from glports.ports.support.driver import integer
from glports.tools.check.findings import Place, Report
from glports.tools.check.sanitize import captures
from glports.tools.check.sanitize.ledger import Ledger
from glports.tools.check.sanitize.shaders import STAGE_NAMES, Shader, name_for, shader_of
from glports.tools.check.sanitize.simulation import Settings, Simulation
from glports.tools.check.watch.bindings import Key, Use, bound_at
from glports.tools.check.watch.commands import Command, Feedback, in_pipeline
from glports.tools.check.watch.transfers import Transfer
from glports.tools.system.blame import in_one_line

BETWEEN = GL.GL_TESS_EVALUATION_SHADER, GL.GL_GEOMETRY_SHADER  # the vertex stage and the rasteriser


@dataclass
class Awaited:
    """A command that the driver has yet to run."""

    simulation: Simulation
    compare: Callable[[], dict[Key, np.ndarray] | None]

    @property
    def is_withheld(self) -> bool:
        return self.simulation.is_withheld

    def touched(self, key: Key) -> np.ndarray | None:
        return self.simulation.touched(key)

    def finish(self) -> dict[Key, np.ndarray] | None:
        """Which words of each object it wrote, if all of that is known."""
        masks = self.compare()
        return masks if self.simulation.is_whole else None


class Sanitizer:
    """Whatever it cannot run goes in the report as not judged."""

    def __init__(self, report: Report, settings: Settings) -> None:
        self.report = report
        self.settings = settings
        self.ledger = Ledger()
        self.shaders: dict[tuple[int, bool, tuple[str, ...]], Shader | Unsupported] = {}
        self.names: dict[tuple[int, int], str] = {}
        self.captured: dict[int, int | None] = {}  # vertices, by transform feedback object
        self.capturing: list[Simulation] = []  # compared once the capture ends
        self.recent: deque[Simulation] = deque()
        self.work = 0

    def transferred(self, transfers: list[Transfer]) -> None:
        self.ledger.transferred(transfers)

    def filled(self, use: Use) -> None:
        self.ledger.filled(use)

    def relinked(self, program: int) -> None:
        self.shaders = {key: each for key, each in self.shaders.items() if key[0] != program}
        self.names = {key: each for key, each in self.names.items() if key[0] != program}

    def name_for(self, command: Command, stage: int) -> str:
        if (command.program, stage) not in self.names:
            self.names[command.program, stage] = name_for(command, stage)
        return self.names[command.program, stage]

    @contextmanager
    def left_out_if_it_fails(self, name: str) -> Iterator[None]:
        try:
            yield
        except Unsupported as why:
            self.report.leave_out(f"{name}: {why}")
        except Exception as error:  # the program that is being watched must go on
            self.report.leave_out(f"{name}: the sanitizer failed on it, with {in_one_line(error)[:300]}")

    def simulate(self, command: Command) -> Awaited | None:
        own = GL.GL_COMPUTE_SHADER if command.is_dispatch else GL.GL_VERTEX_SHADER
        stages = {stage for stage, _ in command.interface.sources}
        if not command.is_dispatch and not integer(GL.GL_CURRENT_PROGRAM):
            stages |= {
                stage for stage in STAGE_NAMES if stage in BETWEEN and in_pipeline(stage, command.version)
            }
        for stage in sorted(stages - {own}):
            self.report.leave_out(f"{self.name_for(command, stage)}: only compute and vertex shaders are run")
        is_last = not stages & set(BETWEEN)
        capture = command.capture
        earlier = capture.vertices if capture and is_last else None
        if capture:
            capture.vertices = None  # until it is known again

        name = self.name_for(command, own)
        with self.left_out_if_it_fails(name):
            if self.work > self.settings.total:
                self.report.leave_out("the later commands: the work allowed for one check was spent")
                return None
            shader = self.shader_for(command, is_last)
            simulation = Simulation(
                command, shader, name, self.ledger, self.report, self.settings, self.captured
            )
            self.work += simulation.outcome.work + sum(
                each.words.nbytes for each in simulation.outcome.touched
            )
            self.report.commands += 1
            self.recent.append(simulation)
            while len(self.recent) > self.settings.remembered:
                self.recent.popleft()
            if capture:
                self.follow_capture(simulation, capture, earlier)
                return Awaited(simulation, lambda: None)
            return Awaited(simulation, lambda: self.compared(simulation))
        return None

    def shader_for(self, command: Command, is_last: bool) -> Shader:
        required: list[str] = []  # the outputs that must be set
        if is_last and command.capture:
            required += [variable.name for variables in command.interface.captured for variable in variables]
        elif is_last and not command.is_dispatch and not GL.glIsEnabled(GL.GL_RASTERIZER_DISCARD):
            required.append("gl_Position")
        key = command.program, command.is_dispatch, tuple(required)
        if key not in self.shaders:
            try:
                self.shaders[key] = shader_of(command, key[2], traced=self.settings.traced is not None)
            except Unsupported as why:
                self.shaders[key] = why
        if isinstance(found := self.shaders[key], Unsupported):
            raise found
        return found

    def follow_capture(self, simulation: Simulation, capture: Feedback, earlier: int | None) -> None:
        command, vertices = simulation.command, simulation.vertices
        self.capturing.append(simulation)
        if earlier is None or not (vertices and vertices.is_whole):
            self.report.leave_out(f"what is captured after {simulation.name}: not each vertex, as it stands")
            for index in range(len(command.interface.captured)):
                self.ledger.filled(bound_at(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, ""))
            return
        simulation.destinations = captures.destinations_of(command, simulation.shader.program)
        simulation.captured_earlier = earlier
        capture.vertices = earlier + captures.count_of(simulation.destinations, vertices, earlier)
        for use, _ in captures.landed(simulation.destinations, vertices, None, earlier):
            self.ledger.filled(use)
            for done in filter(None, (simulation.sharp, simulation.carried)):
                if vertices.sampled or not done.outcome.complete:
                    done.memory.buffer(use.buffer)  # as it was, to tell later what the rest of the draw wrote

    def capture_ended(self, capture: Feedback) -> None:
        has_objects = any(each.command.version >= (4, 0) for each in self.capturing)
        self.captured[integer(GL.GL_TRANSFORM_FEEDBACK_BINDING) if has_objects else 0] = capture.vertices
        for simulation in self.capturing:
            self.compared(simulation)
        self.capturing.clear()

    def compared(self, simulation: Simulation) -> dict[Key, np.ndarray] | None:
        with self.left_out_if_it_fails(simulation.name):
            return None if simulation.is_withheld else simulation.compare()
        return None

    def stored_by(self, mismatch: Mismatch) -> Place | None:
        """The line that lately stored a wrong value. Of several, that whose name and invocation fit best."""
        best, place = (False, False), None
        for simulation in self.recent:
            for written, words in simulation.stored:
                values = written.values_in(words)
                cells = written.cells[
                    np.isnan(values) if np.isnan(mismatch.actual) else values == mismatch.actual
                ]
                for site in np.unique(cells["site"]).tolist():
                    is_named = mismatch.field.rpartition(".")[2] in simulation.wording.site(site).name
                    fit = is_named, mismatch.element + 1 in cells["who"][cells["site"] == site]
                    if fit >= best:
                        best, place = fit, simulation.wording.place(site)
        return place
