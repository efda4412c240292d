"""Where a load or a store goes. GLSL has no true pointers, so all but the indices is known in translation."""

import re
from dataclasses import dataclass, replace
from typing import TypeAlias

from glports.cpu_reference.machine.builder import FIRST_CONSTANT, Builder, Scalar
from glports.cpu_reference.machine.builtins import Value
from glports.cpu_reference.machine.code import COHERENT, COPIES, Atomic, Kind, Op, Property
from glports.cpu_reference.machine.layouts import Place, words_of
from glports.cpu_reference.machine.program import SHARED
from glports.cpu_reference.machine.spirv import Type

INDEX = "{}"  # in a name, stands for an index that varies
PADDING = re.compile(r"\.(_*(pad|unused|reserved|dummy|align|spare)\w*|_+\d*|\w*[pP]ad(ding)?_?\d*)\b")


def checked(
    builder: Builder, name: str, index: Scalar, length: Scalar, start: Scalar | None, stride: int
) -> Scalar:
    site = builder.site(name, what="is used as an index into")
    return builder.compute(
        Op.INDEX, Kind.INT, index, length, start or builder.constant(0), site=site, n=stride
    )


@dataclass
class Registers:
    """A variable that each invocation has for itself."""

    first: int
    size: int
    origin: int  # the site of its value while it is unset
    assigned: bool = False
    sites: int | None = None  # of an output: registers that hold where each scalar was last stored
    last_store: int = 0


@dataclass(frozen=True)
class InRegisters:
    """A part of such a variable."""

    builder: Builder
    type: Type
    name: str
    variable: Registers
    offset: int = 0
    address: Scalar | None = None  # added to the offset
    indices: tuple[Scalar, ...] = ()

    def part(self, index: Scalar) -> "InRegisters":
        known = self.builder.known(index)
        if known is not None and 0 <= known < self.type.length:
            name = self.name + self.type.suffix(known)
            return replace(
                self, type=self.type.part(known), name=name, offset=self.offset + self.type.start_of(known)
            )
        element = self.type.parts[0]
        length = self.builder.constant(self.type.length)
        address = checked(self.builder, self.name, index, length, self.address, element.size)
        name = f"{self.name}[{INDEX}]"
        return replace(self, type=element, name=name, address=address, indices=(*self.indices, index))

    def load(self) -> Value:
        builder, variable = self.builder, self.variable
        places = enumerate((scalar.kind for _, scalar in self.type.scalars), variable.first + self.offset)
        if self.address is None:
            return [builder.compute(Op.MOVE, kind, Scalar(builder, at, kind)) for at, kind in places]
        # For the assembler, `how` and `m` say which registers it may read.
        return [
            builder.compute(Op.GET_AT, kind, self.address, n=at, how=variable.first, m=variable.size)
            for at, kind in places
        ]

    def store(self, value: Value) -> None:
        builder, variable = self.builder, self.variable
        variable.assigned = True
        if self.name == "indexable" and all(each.register >= FIRST_CONSTANT for each in value):
            # glslang copies a constant array to this variable before each look-up. Once is enough.
            for at, each in enumerate(value, variable.first):
                builder.values[at] = builder.values[each.register]
            return
        self.assign(variable.first, value)
        if variable.sites is not None:
            variable.last_store = builder.site(self.name, what="is stored to")
            self.assign(variable.sites, [builder.constant(variable.last_store)] * len(value))

    def assign(self, first: int, value: Value) -> None:
        for at, each in enumerate(value, first + self.offset):
            if self.address is None:
                self.builder.emit(Op.SET, at, each)
            else:
                self.builder.emit(Op.SET_AT, first, self.address, each, n=at, m=self.variable.size)


@dataclass(frozen=True)
class InMemory:
    """A part of a block, or of shared memory, the uniforms or the attributes; or a texel."""

    builder: Builder
    type: Type
    name: str
    view: Scalar
    views: tuple[int, ...]  # all that `view` may be; or, for a uniform, the samplers and images in it
    place: Place
    unset: str = ""  # what an unset word of it is called, with {} for the name
    line: int | None = None  # that declares it, if that is where an unset value comes from
    flags: int = 0
    shift: int = 0
    address: Scalar | None = None
    indices: tuple[Scalar, ...] = ()
    blocks: int = 0  # how many dimensions of an array of blocks are still to be indexed

    def part(self, index: Scalar) -> "InMemory":
        builder, of = self.builder, self.type
        known = builder.known(index)
        if self.blocks:
            stride, inner = 1, of.parts[0]
            for _ in range(self.blocks - 1):
                stride, inner = stride * inner.length, inner.parts[0]
            view = checked(builder, self.name, index, builder.constant(self.type.length), self.view, stride)
            name = f"{self.name}[{INDEX if known is None else known}]"
            return replace(self, type=self.type.parts[0], name=name, view=view, blocks=self.blocks - 1)
        if known is not None and 0 <= known < of.length:
            decorations = of.member_decorations.get(known, {})
            return replace(
                self,
                type=of.part(known),
                name=(self.name + of.suffix(known)).removeprefix("."),
                place=self.place.part(known),
                shift=self.shift + known * self.place.stride,
                flags=self.flags | COHERENT * ("Coherent" in decorations or "Volatile" in decorations),
            )
        # The last element of an open array need not have its padding, so its count is rounded up.
        length = builder.constant(of.length) if of.length else self.length(spare=self.place.stride - 1)
        return replace(
            self,
            type=of.parts[0],
            name=f"{self.name}[{INDEX}]",
            place=self.place.parts[0],
            address=checked(builder, self.name, index, length, self.address, self.place.stride),
            indices=(*self.indices, index),
        )

    def length(self, spare: int = 0) -> Scalar:
        """Of an array that takes the rest of its block."""
        words = self.builder.compute(Op.PROPERTY, Kind.INT, self.view, how=Property.WORDS)
        left = words + (spare - self.place.offset)
        left = (left < 0).select(left.like(0), left)
        return left if self.place.stride == 1 else left / self.place.stride

    def scalars(self) -> list[tuple[str, Kind, int]]:
        offsets = words_of(self.type, self.place, self.shift)
        return [
            (self.name + suffix, Kind.UINT if scalar.image else scalar.kind, offset)
            for (suffix, scalar), offset in zip(self.type.scalars, offsets, strict=True)
        ]

    @property
    def where(self) -> tuple[Scalar, Scalar]:
        return self.view, self.address or self.builder.constant(0)

    def origin(self) -> int:
        return self.builder.site(self.name, "uninitialised", self.unset, self.line)

    def load(self) -> Value:
        site = self.builder.site(self.name, what="reads")
        origin = self.origin()
        value = [
            self.builder.compute(
                Op.LOAD, kind, *self.where, site=site, how=kind | self.flags, n=offset, m=origin
            )
            for _, kind, offset in self.scalars()
        ]
        if self.views != (SHARED,):
            self.builder.loads.update(each.register for each in value)
        return value

    def store(self, value: Value) -> None:
        builder = self.builder
        site = builder.site(self.name, what="is stored to")
        for n, ((name, kind, offset), each) in enumerate(zip(self.scalars(), value, strict=True)):
            copies = self.views == (SHARED,) or PADDING.search(name)
            how = kind | self.flags | COPIES * bool(copies)
            step = builder.emit(
                Op.STORE, 0, *self.where, each, builder.constant(0), site=site, how=how, n=offset
            )
            step.writes = self.views
            step.may_be_padding = n > 0

    def atomic(self, which: Atomic, kind: Kind, operand: Scalar, comparand: Scalar) -> Scalar:
        builder = self.builder
        site = builder.site(self.name, what="goes into an atomic on")
        operands = *self.where, operand, comparand, builder.constant(self.origin())
        offset = self.place.offset + self.shift
        result = builder.compute(
            Op.ATOMIC, kind, *operands, site=site, how=kind | self.flags, n=offset, m=which
        )
        builder.blocks[-1].steps[-1].writes = self.views
        return result


Pointer: TypeAlias = InRegisters | InMemory
