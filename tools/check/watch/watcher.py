"""Follows the GL calls of one port from its set-up to its close(), and notes what is wrong with them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import current_driver, integer
from glports.tools.check.watch import layout
from glports.tools.check.watch.barriers import Barriers
from glports.tools.check.watch.bindings import Use, bound_at, bound_to, feed_of, other_reads
from glports.tools.check.watch.calls import intercepted
from glports.tools.check.watch.fences import Fences
from glports.tools.check.watch.guards import guarded
from glports.tools.check.watch.interface import Interface, Variable, interface_of
from glports.tools.check.watch.leaks import Leaks, handles

COMMAND = re.compile(r"gl(Multi)?Draw(Arrays|(Range)?Elements|TransformFeedback)\w*|glDispatchCompute\w*")
ALLOCATES = re.compile(r"gl(Named)?Buffer(Data|Storage)")
TRANSFERS = re.compile(r"gl(Get|Copy|Clear)?(Named)?Buffer(Sub)?Data|glMap(Named)?Buffer(Range)?")
WAITS = ("glClientWaitSync", "glFinish", "glDeleteBuffers")
RELINKS = ("glLinkProgram", "glDeleteProgram", "glShaderStorageBlockBinding", "glUniformBlockBinding")


class Watcher:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.leaks = Leaks()
        self.barriers = Barriers()
        self.fences = Fences()
        self.records: dict[int, np.dtype | None] = {}  # by buffer: what the host filled it from
        self.interfaces: dict[int, Interface] = {}
        self.capturing = False
        self.repeatable = ""  # the last call, if it was a draw that a repeat of would show nothing new
        self.separate_format = current_driver().version >= (4, 3)

    def note(self, problem: str | None) -> None:
        if problem and problem not in self.problems:
            self.problems.append(problem)

    def on_call(self, name: str, arguments: tuple[Any, ...], call: Callable[[], Any]) -> Any:
        if name == self.repeatable and not self.fences.mapped:
            return call()
        self.repeatable = ""
        if COMMAND.fullmatch(name) and (program := integer(GL.GL_CURRENT_PROGRAM)):
            self.note(self.fences.overwritten())
            return self.command(name, arguments, program, call)
        if name in WAITS:
            self.note(self.fences.overwritten())
        result = call()
        self.note(self.fences.note(name, arguments, result))
        self.leaks.note(name, arguments, result)
        if ALLOCATES.fullmatch(name) or TRANSFERS.fullmatch(name):
            self.transfer(name, arguments)
        elif name == "glMemoryBarrier":
            self.barriers.passed(arguments[0])
        elif name in ("glBeginTransformFeedback", "glEndTransformFeedback"):
            self.capturing = "Begin" in name
        elif name in RELINKS:
            self.interfaces.pop(int(arguments[0]), None)
        elif name == "glDeleteBuffers":
            for buffer in handles(arguments[-1]):
                self.barriers.forget(buffer)
        return result

    def transfer(self, name: str, arguments: tuple[Any, ...]) -> None:
        """The host fills, reads, maps or copies a buffer."""
        for given in arguments[: 2 if "Copy" in name else 1]:
            buffer = int(given) if "Named" in name else bound_to(given)
            if ALLOCATES.fullmatch(name):
                self.barriers.forget(buffer)
                self.records.pop(buffer, None)
            self.note(self.barriers.missing(name, Use(buffer, "its data", GL.GL_BUFFER_UPDATE_BARRIER_BIT)))
            arrays = [each for each in arguments if isinstance(each, np.ndarray)]
            if arrays and not name.startswith(("glGet", "glClear")):
                self.records.setdefault(buffer, layout.record_of(arrays[0]))

    def command(self, name: str, arguments: tuple[Any, ...], program: int, call: Callable[[], Any]) -> None:
        """A draw or a dispatch."""
        if program not in self.interfaces:
            self.interfaces[program] = interface_of(program)
        interface = self.interfaces[program]
        reads = self.attributes(interface, arguments[1:] if name == "glDrawArrays" else ()) + other_reads(
            name, program, interface
        )
        storage = {}
        measured = set()
        for block in interface.blocks:
            use = bound_at(block.target, block.binding, f"the block {block.name}")
            if not use.buffer:
                self.note(f"layout: the block {block.name} is at binding {block.binding}, and no buffer is")
                continue
            reads.append(use)
            self.compare_layout(use.role, block.variables, use.buffer)
            if block.target == GL.GL_SHADER_STORAGE_BUFFER:
                storage[block.binding] = use
            if block.measured:
                measured.add(use.buffer)

        for use in reads + (self.captures(name, interface, reads) if self.capturing else []):
            self.note(self.barriers.missing(name, use))
        self.fences.reading(name, reads)
        writes = guarded(call, storage, measured)
        for use, start, end, past_end in writes:
            self.barriers.wrote(name, use, start, end)
            if past_end:
                self.note(f"guard zone: {name} writes up to {past_end:,} bytes past the end of {use.role}")
        if not writes and "Draw" in name:
            self.repeatable = name

    def attributes(self, interface: Interface, vertices: tuple[int, ...]) -> list[Use]:
        """`vertices` are the first and the count, where the call says so plainly."""
        uses = []
        for location, variable in interface.attributes.items():
            if feed := feed_of(location, variable.name, self.separate_format):
                role = f"the attribute {variable.name}"
                span = feed.span(*vertices) if vertices else ()
                uses.append(Use(feed.buffer, role, GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT, *span))
                if feed.as_integer != (variable.scalar.kind != "f"):
                    fed, needed = ("I", "") if feed.as_integer else ("", "I")
                    self.note(
                        f"layout: {role} is {variable.scalar} in the shader, and is fed by "
                        f"glVertexAttrib{fed}Pointer; it needs glVertexAttrib{needed}Pointer"
                    )
                self.compare_layout(role, [feed.stored], feed.buffer)
        return uses

    def captures(self, name: str, interface: Interface, reads: list[Use]) -> list[Use]:
        uses = []
        for index, variables in enumerate(interface.captured):
            names = ", ".join(variable.name for variable in variables)
            uses.append(use := bound_at(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, f"the capture of {names}"))
            self.compare_layout(use.role, variables, use.buffer)
            for read in reads:
                if read.buffer == use.buffer:
                    self.note(f"feedback loop: {name} uses one buffer both as {read.role} and as {use.role}")
        return uses

    def compare_layout(self, role: str, variables: list[Variable], buffer: int) -> None:
        if (record := self.records.get(buffer)) is not None:
            self.note(layout.mismatch(role, variables, record))


@contextmanager
def watching() -> Iterator[list[str]]:
    """Yields the problems so far. Leaks are added at the end of the block."""
    watcher = Watcher()
    try:
        with intercepted(watcher.on_call):
            yield watcher.problems
        watcher.note(watcher.leaks.problem())
    finally:
        if watcher.capturing:
            GL.glEndTransformFeedback()
        watcher.leaks.delete_all()
