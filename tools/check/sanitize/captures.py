"""Where a vertex shader's outputs land in the buffers that capture them."""

from collections.abc import Iterator

import numpy as np
from OpenGL import GL

from glports.cpu_reference.machine.execute import Written
from glports.cpu_reference.machine.program import CapturedOutput, Program, is_within, words_in
from glports.tools.check.sanitize.draws import Vertices
from glports.tools.check.watch.bindings import Use, bound_at
from glports.tools.check.watch.commands import Command
from glports.tools.check.watch.guards import size_of


def captures_of(command: Command, program: Program) -> list[CapturedOutput]:
    """A shader's own xfb_ qualifiers overrule glTransformCapturedOutputVaryings."""
    return program.captures or [
        CapturedOutput(variable.name, index, variable.offset, variable.stride)
        for index, variables in enumerate(command.interface.captured)
        for variable in variables
    ]


class Destination:
    """One buffer of a capture."""

    def __init__(self, index: int, captures: list[CapturedOutput], program: Program) -> None:
        self.use = bound_at(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, "")
        self.offsets = np.full(words_in(program.outputs), -1)  # within a vertex, of each word of the outputs
        for capture in captures:
            fields = [each for each in program.outputs if is_within(each.name, capture.name)]
            words = [word for each in fields for word in range(each.word, each.word + each.words)]
            self.offsets[words] = capture.offset // 4 + np.arange(len(words))
        self.stride = max(captures[0].stride // 4, self.offsets.max() + 1)
        size = max(size_of(self.use.buffer) - self.use.start, 0)
        self.room = min(self.use.size or size, size) // (4 * self.stride)  # in vertices


def destinations_of(command: Command, program: Program) -> list[Destination]:
    captures = captures_of(command, program)
    return [
        Destination(index, [each for each in captures if each.buffer == index], program)
        for index in sorted({each.buffer for each in captures})
    ]


def count_of(destinations: list[Destination], vertices: Vertices, earlier: int) -> int:
    """How many of a draw's vertices there is room for, after those that were captured `earlier`."""
    corners = {GL.GL_LINES: 2, GL.GL_TRIANGLES: 3}.get(vertices.mode, 1)
    room = min((each.room for each in destinations), default=0) - earlier
    return max(min(vertices.total, room // corners * corners), 0)


def landed(
    destinations: list[Destination], vertices: Vertices, outputs: Written | None, earlier: int
) -> Iterator[tuple[Use, Written | None]]:
    """For each buffer: the range that this draw fills, and what it must hold."""
    count = count_of(destinations, vertices, earlier)
    for each in destinations if count else ():
        start = each.use.start // 4 + earlier * each.stride
        written = None
        if outputs:
            vertex, word = np.divmod(outputs.at, len(each.offsets))
            position = vertices.position[vertex]
            kept = (each.offsets[word] >= 0) & (position < count)
            at = start + position * each.stride + each.offsets[word]
            written = Written(at[kept], outputs.cells[kept], outputs.sure[kept])
        yield each.use._replace(start=4 * start, size=4 * count * each.stride), written
