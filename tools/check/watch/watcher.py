"""Follows a program's GL calls, notes what is wrong with them, and hands each command to the sanitizer."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import current_driver
from glports.tools.check.findings import Report
from glports.tools.check.watch import layout, transfers
from glports.tools.check.watch.barriers import Barriers
from glports.tools.check.watch.bindings import Key, Use, bound_at, bound_to, other_reads, texture_uses
from glports.tools.check.watch.calls import intercepted
from glports.tools.check.watch.commands import COMMAND, Command, Feedback, program_for
from glports.tools.check.watch.fences import Fences
from glports.tools.check.watch.guards import changes, guarded
from glports.tools.check.watch.interface import Interface, Variable, interface_of
from glports.tools.check.watch.leaks import MAKES, Leaks, handles
from glports.tools.check.watch.through_moderngl import moderngl_hooked
from glports.tools.check.watch.transfers import Transfer

WAITS = ("glClientWaitSync", "glFinish", "glDeleteBuffers")
RELINKS = re.compile("gl(LinkProgram|DeleteProgram|ProgramBinary|(ShaderStorage|Uniform)BlockBinding)")
FEEDBACK = re.compile("gl(Begin|End|Pause|Resume)TransformFeedback")
MOVES_DATA = re.compile(
    r"gl\w*(Buffer(Data|Storage|SubData|Object\w+)|Map\w*Buffer|Image|Pixels|Blit|ReadFrame)\w*"
)
CAPTURE_BINDINGS = 4  # that every driver has
REPEATS = 2  # of a draw with only its uniforms changed, after which a check watches no more of them


class Simulated(Protocol):
    """A command that has been run on the CPU, and has yet to be sent to the driver."""

    @property
    def is_withheld(self) -> bool: ...
    def touched(self, key: Key) -> np.ndarray | None: ...
    def finish(self) -> dict[Key, np.ndarray] | None: ...


class Listener(Protocol):
    """The sanitizer, as the watcher sees it."""

    def simulate(self, command: Command) -> Simulated | None: ...
    def transferred(self, transfers: list[Transfer]) -> None: ...
    def filled(self, use: Use) -> None: ...
    def relinked(self, program: int) -> None: ...
    def capture_ended(self, capture: Feedback) -> None: ...


class Watcher:
    """A `strict` one is for a check. It adds guard zones, and what may be a fault counts as one."""

    def __init__(self, report: Report, sanitizer: Listener | None, strict: bool) -> None:
        self.report = report
        self.sanitizer = sanitizer
        self.strict = strict
        self.calls = 0
        self.leaks = Leaks()
        self.barriers = Barriers()
        self.fences = Fences(self.bound_to)
        self.records: dict[int, np.dtype | None] = {}  # by buffer: what the host filled it from
        self.interfaces: dict[int, Interface] = {}
        self.capture: Feedback | None = None
        self.has_captured = False
        self.texture_buffer = 0  # bound to GL_TEXTURE_BUFFER, which cannot be asked before OpenGL 4.4
        self.last_draw = ""  # if it was the last call, and it wrote nothing
        self.repeats = 0

    def bound_to(self, target: int) -> int:
        return self.texture_buffer if target == GL.GL_TEXTURE_BUFFER else bound_to(target)

    def fault(self, problem: str | None) -> None:
        self.report.fault_in_calls(problem)

    def doubt(self, problem: str | None) -> None:
        self.report.fault_in_calls(problem, "error" if self.strict else "warning")

    def on_call(self, name: str, arguments: tuple[Any, ...], call: Callable[[], Any]) -> Any:
        self.calls += 1
        self.repeats = self.repeats + 1 if name == self.last_draw else 0
        if self.strict and self.repeats > REPEATS and not self.fences.mapped:
            return call()
        self.last_draw = ""
        if COMMAND.fullmatch(name):
            version = current_driver().version
            if program := program_for(name, version):
                self.fault(self.fences.overwritten())
                if program not in self.interfaces:
                    self.interfaces[program] = interface_of(program)
                capture = self.capture if self.capture and not self.capture.paused else None
                return self.command(
                    Command(name, arguments, program, self.interfaces[program], version, capture), call
                )
        if name in WAITS:
            self.fault(self.fences.overwritten())
        result = call()
        self.fault(self.fences.note(name, arguments, result))
        self.leaks.note(name, arguments, result)
        self.note_state(name, arguments, result)
        return result

    def note_state(self, name: str, arguments: tuple[Any, ...], result: Any) -> None:
        if name == "glMemoryBarrier":
            self.barriers.passed(int(arguments[0]))
        elif name == "glBindBuffer" and arguments[0] == GL.GL_TEXTURE_BUFFER:
            self.texture_buffer = int(arguments[1])
        elif found := FEEDBACK.fullmatch(name):
            self.note_feedback(found[1])
        elif RELINKS.fullmatch(name):
            self.interfaces.pop(int(arguments[0]), None)
            if self.sanitizer:
                self.sanitizer.relinked(int(arguments[0]))
        elif (found := MAKES.fullmatch(name)) and found[1] in ("Buffers", "Textures"):
            # The name may have been another object's, even in another context.
            for each in handles(arguments[-1] if result is None else result):
                self.barriers.forget(each, is_texture=found[1] == "Textures")
        elif MOVES_DATA.fullmatch(name):
            self.note_transfers(name, arguments)

    def note_feedback(self, verb: str) -> None:
        if verb == "Begin":
            self.capture = Feedback()
            self.has_captured = True
        elif self.capture and verb == "End":
            if self.sanitizer:
                self.sanitizer.capture_ended(self.capture)
            self.capture = None
        elif self.capture:
            self.capture.paused = verb == "Pause"

    def note_transfers(self, name: str, arguments: tuple[Any, ...]) -> None:
        found = transfers.buffer_transfers(name, arguments, self.bound_to) + transfers.pixel_transfers(name)
        if self.barriers.has_textures:
            found += transfers.texture_transfers(name, arguments)
        arrays = [each for each in arguments if isinstance(each, np.ndarray)]
        for use, reads, fills, allocates in found:
            if allocates:
                self.barriers.forget(use.buffer, use.is_texture)
            (self.fault if reads else self.doubt)(self.barriers.missing(name, use))
            if allocates and not use.is_texture:
                self.records.pop(use.buffer, None)
            if fills and arrays and "Buffer" in name and "Clear" not in name:
                self.records.setdefault(use.buffer, layout.record_of(arrays[0]))
        if self.sanitizer:
            self.sanitizer.transferred([each for each in found if not each.use.is_texture])

    def command(self, command: Command, call: Callable[[], Any]) -> None:
        """A draw or a dispatch."""
        name, interface = command.name, command.interface
        self.report.seen += 1
        reads = self.attributes(command) + other_reads(name)
        textures = texture_uses(command.program, interface, self.barriers.has_textures)
        reads += [use for use, _ in textures]
        writable = [use for use, may_write in textures if may_write]
        storage = {}
        measured = set()
        for block in interface.blocks:
            use = bound_at(block.target, block.binding, block.role)
            if not use.buffer:
                self.doubt(f"layout: {block.role} is at binding {block.binding}, and no buffer is")
                continue
            reads.append(use)
            self.compare_layout(use.role, block.variables, use.buffer)
            if block.target == GL.GL_SHADER_STORAGE_BUFFER:
                storage[block.binding] = use
            elif block.target == GL.GL_ATOMIC_COUNTER_BUFFER and interface.counts:
                writable.append(use)
            if block.measured:
                measured.add(use.buffer)
        captured = self.captures(command, reads)

        simulated = self.sanitizer.simulate(command) if self.sanitizer else None
        for use in reads + captured:
            is_the_shaders = simulated and use.bit not in (
                GL.GL_COMMAND_BARRIER_BIT,
                GL.GL_TEXTURE_FETCH_BARRIER_BIT,
            )
            self.fault(
                self.barriers.missing(
                    name, use, simulated.touched(use.key) if simulated and is_the_shaders else None
                )
            )
        self.fences.reading(name, reads)
        if simulated and simulated.is_withheld:
            return  # it could freeze a real desktop

        changed = guarded(call, storage, measured) if self.strict else changes(call, storage)
        for use, _, past_end in changed:
            if past_end:
                self.fault(f"guard zone: {name} writes up to {past_end:,} bytes past the end of {use.role}")
        written = simulated.finish() if simulated else None
        for use in [*storage.values(), *writable]:
            words = (written or {}).get(use.key)
            if words is not None or (written is None and use in writable):
                self.barriers.wrote(name, use, words)
        for use, words, _ in changed:
            self.barriers.wrote(name, use, words)
        for use in [*storage.values(), *writable] * (written is None) + captured * (simulated is None):
            if self.sanitizer:
                self.sanitizer.filled(use)
        if not (changed or writable or captured or command.is_dispatch):
            self.last_draw = name

    def attributes(self, command: Command) -> list[Use]:
        uses = []
        for location, variable in () if command.is_dispatch else command.interface.attributes.items():
            if feed := command.feed(location, variable.name):
                role = f"the attribute {variable.name}"
                span = feed.span(*command.arguments[1:]) if command.name == "glDrawArrays" else ()
                uses.append(Use(feed.buffer, role, GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT, *span))
                if feed.as_integer != (variable.scalar.kind != "f"):
                    fed, needed = ("I", "") if feed.as_integer else ("", "I")
                    self.fault(
                        f"layout: {role} is {variable.scalar} in the shader, and is fed by "
                        f"glVertexAttrib{fed}Pointer; it needs glVertexAttrib{needed}Pointer"
                    )
                self.compare_layout(role, [feed.stored], feed.buffer)
        return uses

    def captures(self, command: Command, reads: list[Use]) -> list[Use]:
        uses = []
        for index in range(CAPTURE_BINDINGS if self.has_captured else 0):
            variables = command.interface.captured[index : index + 1] if command.capture else []
            names = ", ".join(variable.name for each in variables for variable in each)
            use = bound_at(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, f"the capture of {names}")
            if variables:
                uses.append(use)
                self.compare_layout(use.role, variables[0], use.buffer)
            for read in (each for each in reads if use.buffer and each.key == use.key):
                if variables:
                    self.fault(
                        f"feedback loop: {command.name} uses one buffer both as {read.role} and as {use.role}"
                    )
                else:
                    self.doubt(
                        f"still bound for capture: {command.name} uses a buffer as {read.role}, which "
                        "leaves its values undefined until "
                        f"glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, {index}, 0)"
                    )
        return uses

    def compare_layout(self, role: str, variables: list[Variable], buffer: int) -> None:
        if variables and (record := self.records.get(buffer)) is not None:
            self.doubt(layout.mismatch(role, variables, record))


@contextmanager
def watching(report: Report, sanitizer: Listener | None) -> Iterator[Watcher]:
    """For a check, from a technique's set-up to its close(). Leaks are added at the end of the block."""
    watcher = Watcher(report, sanitizer, strict=True)
    try:
        with intercepted(watcher.on_call), moderngl_hooked(anyway=False):
            yield watcher
        watcher.fault(watcher.leaks.problem())
    finally:
        if watcher.capture:
            GL.glEndTransformFeedback()
        watcher.leaks.delete_all()
