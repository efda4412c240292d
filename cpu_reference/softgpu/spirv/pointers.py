"""Where a load or a store goes. GLSL has no true pointers, so all but the indices is known in translation."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from glports.cpu_reference.softgpu.instructions import COHERENT, COPIES, OF_TEXEL, Atomic, Kind, Op, Property
from glports.cpu_reference.softgpu.program import SHARED, UNIFORMS, Origin, Site, ValueUse
from glports.cpu_reference.softgpu.spirv.builder import FIRST_CONSTANT, Builder, Constant, Scalar
from glports.cpu_reference.softgpu.spirv.builtins import Value
from glports.cpu_reference.softgpu.spirv.layouts import Layout, words_of
from glports.cpu_reference.softgpu.spirv.module import Type

INDEX = "{}"  # in a name, stands for an index that varies
PADDING = {"pad", "padding", "unused", "reserved", "dummy", "spare"}


def is_padding(name: str) -> bool:
    """Guess whether a member is padding, by the whole words of its name, as in pad0, _unused and endPadding.

    A member whose name has no words is taken to be padding too.
    """
    member = re.findall(r"\w+", re.sub(r"\[.*?\]|\.[xyzw]$", "", name))[-1:]
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", "".join(member))}
    return bool(words & PADDING) or not words


def checked_index(name: str, index: Scalar, length: Scalar, start: Scalar | None, stride: int) -> Scalar:
    """Return start + index * stride, with a test that the index is within the array called `name`."""
    site = index.builder.site(name, ValueUse.INDEX, is_dangerous=True)
    start = start or index.builder.constant(0)
    return index.builder.compute(Op.INDEX, Kind.INT, index, length, start, site=site, n=stride)


def known_index(index: Scalar, length: int) -> int | None:
    """Return an index that is a constant within range, and so needs no test. For any other, return None."""
    known = index.builder.known(index)
    return int(known) if known is not None and 0 <= known < length else None


@dataclass
class RegisterVariable:
    """A variable that each invocation has for itself."""

    first: int
    size: int
    origin: int  # the site of its value while it is unset
    assigned: bool = False
    # Of an output: registers that hold where each scalar was last stored, and all the sites that store each.
    sites: int | None = None
    stores: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))


@dataclass(frozen=True)
class InRegisters:
    """A pointer to all or part of a variable that lives in registers."""

    builder: Builder
    type: Type
    name: str
    variable: RegisterVariable
    offset: int = 0
    address: Scalar | None = None  # added to the offset
    indices: tuple[Scalar, ...] = ()

    def part(self, index: Scalar) -> "InRegisters":
        if (known := known_index(index, self.type.length)) is not None:
            name = (self.name + self.type.suffix(known)).removeprefix(".")
            offset = self.offset + self.type.start_of(known)
            return replace(self, type=self.type.part(known), name=name, offset=offset)
        element = self.type.parts[0]
        length = self.builder.constant(self.type.length)
        address = checked_index(self.name, index, length, self.address, element.size)
        name = f"{self.name}[{INDEX}]"
        return replace(self, type=element, name=name, address=address, indices=(*self.indices, index))

    def load(self) -> Value:
        builder, variable = self.builder, self.variable
        places = enumerate((scalar.kind for _, scalar in self.type.scalars), variable.first + self.offset)
        if self.address is None:
            return [builder.compute(Op.MOVE, kind, Scalar(builder, at, kind)) for at, kind in places]
        reads = range(variable.first, variable.first + variable.size)
        return [builder.compute(Op.GET_AT, kind, self.address, n=at, variables=reads) for at, kind in places]

    def store(self, value: Value) -> None:
        builder, variable = self.builder, self.variable
        variable.assigned = True
        if self.name == "indexable" and all(each.register >= FIRST_CONSTANT for each in value):
            # glslang copies a constant array to this variable before each look-up. Once is enough.
            for at, each in enumerate(value, variable.first):
                builder.constants[at] = builder.constants[each.register]
            return
        self.assign(variable.first, value)
        if variable.sites is not None:
            site = builder.site(self.name, ValueUse.STORE)
            self.assign(variable.sites, [builder.constant(site)] * len(value))
            stored = range(variable.size) if self.address else range(self.offset, self.offset + len(value))
            for offset in stored:
                variable.stores[offset].append(site)

    def assign(self, first: int, value: Value) -> None:
        size = self.variable.size
        writes = range(first, first + size)
        for at, each in enumerate(value, first + self.offset):
            if self.address is None:
                self.builder.emit(Op.SET, each, to=at)
            else:
                self.builder.emit(Op.SET_AT, self.address, each, to=first, n=at, m=size, variables=writes)


@dataclass(frozen=True)
class InMemory:
    """A pointer into a block, shared memory or the uniforms, or to a texel of an image."""

    builder: Builder
    type: Type
    name: str
    view: Scalar
    views: tuple[int, ...]  # all that `view` may be; or, for a uniform, the samplers and images in it
    layout: Layout
    unset: str = ""  # what an unset word of it is called, with {} for the name
    line: int | None = None  # that declares it, if that is where an unset value comes from
    flags: int = 0
    shift: int = 0
    address: Scalar | None = None
    indices: tuple[Scalar, ...] = ()
    blocks: int = 0  # how many dimensions of an array of blocks are still to be indexed
    unset_origin: Origin = Origin.UNSET

    def part(self, index: Scalar) -> "InMemory":
        builder, of = self.builder, self.type
        known = known_index(index, of.length)
        if self.blocks:
            stride, inner = 1, of.parts[0]
            for _ in range(self.blocks - 1):
                stride, inner = stride * inner.length, inner.parts[0]
            if known is None:
                view = checked_index(self.name, index, builder.constant(of.length), self.view, stride)
            else:
                view = self.view + known * stride
            name = f"{self.name}[{INDEX if known is None else known}]"
            return replace(self, type=self.type.parts[0], name=name, view=view, blocks=self.blocks - 1)
        if known is not None:
            decorations = of.member_decorations.get(known, {})
            return replace(
                self,
                type=of.part(known),
                name=(self.name + of.suffix(known)).removeprefix("."),
                layout=self.layout.part(known),
                shift=self.shift + known * self.layout.stride,
                flags=self.flags | COHERENT * ("Coherent" in decorations or "Volatile" in decorations),
            )
        # The last element of an open array need not have its padding, so its count is rounded up.
        length = builder.constant(of.length) if of.length else self.length(spare=self.layout.stride - 1)
        return replace(
            self,
            type=of.parts[0],
            name=f"{self.name}[{INDEX}]",
            layout=self.layout.parts[0],
            address=checked_index(self.name, index, length, self.address, self.layout.stride),
            indices=(*self.indices, index),
        )

    def length(self, spare: int = 0) -> Scalar:
        """Return the length of an array that takes the rest of its block."""
        words = self.builder.compute(Op.PROPERTY, Kind.INT, self.view, n=Property.WORDS)
        left = words + (spare - self.layout.offset)
        left = (left < 0).select(left.like(0), left)
        return left if self.layout.stride == 1 else left / self.layout.stride

    def scalars(self) -> list[tuple[str, Kind, int]]:
        offsets = words_of(self.type, self.layout, self.shift)
        return [
            (self.name + suffix, Kind.UINT if scalar.image else scalar.kind, offset)
            for (suffix, scalar), offset in zip(self.type.scalars, offsets, strict=True)
        ]

    @property
    def where(self) -> tuple[Scalar, Scalar]:
        """The view and the address. Where the view is chosen by an index, the address takes on its radius."""
        address = self.address or self.builder.constant(0)
        return self.view, address if len(self.views) < 2 else address + (self.view - self.view)

    def origin(self) -> int:
        """Return the site that is blamed for a word that is unset."""
        line = self.builder.line if self.line is None else self.line
        return self.builder.number(Site(line, self.name, self.unset_origin, self.unset, self.views[0]))

    def load(self) -> Value:
        builder = self.builder
        if builder.known(self.view) == UNIFORMS and not self.address:
            origin = builder.number(Site(builder.line, self.name, view=UNIFORMS))
            return [
                builder.constant_register(Constant(offset, kind, uniform=True, site=origin))
                for _, kind, offset in self.scalars()
            ]
        site, origin, where = builder.site(self.name, ValueUse.READ), self.origin(), self.where
        value = [
            builder.compute(Op.LOAD, kind, *where, site=site, flags=self.flags, n=offset, m=origin)
            for _, kind, offset in self.scalars()
        ]
        if self.views != (SHARED,):
            builder.loads.update(each.register for each in value)
        return value

    def store(self, value: Value) -> None:
        site = self.builder.site(self.name, ValueUse.STORE)
        emit_store = partial(self.builder.emit, Op.STORE, *self.where, site=site, writes=self.views)
        for n, ((name, kind, offset), each) in enumerate(zip(self.scalars(), value, strict=True)):
            flags = self.flags | COPIES if self.views == (SHARED,) or is_padding(name) else self.flags
            may_be_padding = n > 0 and not self.flags & OF_TEXEL
            emit_store(each, kind=kind, flags=flags, n=offset, may_be_padding=may_be_padding)

    def atomic(self, which: Atomic, kind: Kind, operand: Scalar, comparand: Scalar) -> Scalar:
        site = self.builder.site(self.name, ValueUse.ATOMIC)
        operands = *self.where, operand, comparand
        flags, offset = self.flags | which, self.layout.offset + self.shift
        return self.builder.compute(
            Op.ATOMIC, kind, *operands, site=site, flags=flags, n=offset, m=self.origin(), writes=self.views
        )


Pointer: TypeAlias = InRegisters | InMemory
