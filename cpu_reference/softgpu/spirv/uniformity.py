"""Emit the tests that an index into an array of samplers, images, counters or blocks is dynamically uniform.

GLSL 4.60 (3.8.2) asks that of each *dynamic instance* of the index: each call, and each iteration of a loop.
Calls are inlined. Each loop gets a count of its iterations, which is dead code unless such an index needs it.
"""

import math
import re

from glports.cpu_reference.softgpu.instructions import Kind, Op
from glports.cpu_reference.softgpu.program import Role
from glports.cpu_reference.softgpu.spirv.builder import Scalar
from glports.cpu_reference.softgpu.spirv.module import SpirvInstruction
from glports.cpu_reference.softgpu.spirv.pointers import InMemory, Pointer
from glports.cpu_reference.softgpu.spirv.variables import Variables

ALLOWS_ANY_INDEX = re.compile(
    r"#\s*extension\s+GL_(NV_gpu_shader5|EXT_nonuniform_qualifier)\s*:\s*(?!\s|dis)"
)
SPREAD = 0x9E3779B1  # an inner loop's count starts at the outer one's times this, so that no two are alike


def loop_headers_in(body: list[SpirvInstruction]) -> dict[int, int]:
    """Return the label at which each loop ends, by the label at which it begins."""
    headers, label = {}, 0
    for each in body:
        if each.name == "Label":
            label = each.words[0]
        elif each.name == "LoopMerge":
            headers[label] = each.words[0]
    return headers


class UniformIndices:
    """Follows the loops that the translation is in, and tests the indices that need it."""

    def __init__(self, variables: Variables, source: str) -> None:
        self.builder = variables.builder
        self.resources = variables.resources
        self.group_size = math.prod(variables.module.modes.get("LocalSize", (0,)))
        self.is_required = not ALLOWS_ANY_INDEX.search(source)
        self.loops: list[tuple[int, Scalar]] = []  # the label at which each ends, and its count

    @property
    def iterations(self) -> Scalar:
        return self.loops[-1][1] if self.loops else self.builder.constant(0)

    def begin_loop(self, end: int) -> None:
        count = Scalar(self.builder, self.builder.allocate(1), Kind.UINT)
        self.builder.emit(Op.SET, self.iterations * SPREAD, to=count.register)
        self.loops.append((end, count))

    def count_iteration(self) -> None:
        self.builder.emit(Op.SET, self.iterations + 1, to=self.iterations.register)

    def ends_loop(self, label: int) -> bool:
        return bool(self.loops) and self.loops[-1][0] == label

    def end_loop(self, label: int) -> None:
        """End the innermost loop, if this is the label at which it does."""
        if self.ends_loop(label):
            self.loops.pop()

    def part(self, pointer: Pointer, index: Scalar) -> Pointer:
        """Return a part of a variable. If that is one resource of several, test the indices that chose it."""
        part = pointer.part(index)
        if not (self.is_required and isinstance(pointer, InMemory) and isinstance(part, InMemory)):
            return part
        indices: tuple[Scalar, ...] = ()
        if pointer.blocks or self.resources[part.views[0]].role == Role.COUNTER:
            indices = (index,)
        elif part.type.image:  # it may be a member of an array of structs, whose other members take any index
            indices = part.indices
        for each in indices:
            site = self.builder.site(part.name)
            number = self.builder.emitted
            self.builder.emit(Op.UNIFORM_INDEX, each, self.iterations, site=site, n=self.group_size, m=number)
        return part
