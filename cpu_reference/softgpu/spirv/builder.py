"""The IR, and a builder that writes it by algebra: `a * b + c` on Scalars appends a MULTIPLY and an ADD."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from glports.cpu_reference.softgpu.instructions import COMPARISONS, EXPECTS_NAN, FIRST_FREE, Kind, Op
from glports.cpu_reference.softgpu.program import Origin, Site, Unsupported, ValueUse
from glports.cpu_reference.softgpu.taint import Taint

# Variables keep their register numbers. Temporaries and constants are virtual until register allocation.
FIRST_TEMPORARY = 1 << 24
FIRST_CONSTANT = 1 << 28
MOST_VARIABLES = 1 << 20
MOST_INSTRUCTIONS = 2_000_000
SETTERS = {Op.SET_AT, Op.FORGET, Op.SAMPLE}  # of their `variables`


@dataclass(eq=False, slots=True)
class IRInstruction:
    """An instruction of the IR. Its first fields are those of instructions.INSTRUCTION."""

    op: Op
    to: int
    operands: list[int]
    kind: Kind = Kind.UINT
    site: int = 0
    flags: int = 0
    n: int = 0
    m: int = 0
    variables: range = range(0)  # that it may read or set, where the operands do not say
    targets: tuple["BasicBlock", ...] = ()
    writes: tuple[int, ...] = ()  # the views that it may write to
    may_be_padding: bool = False  # it stores a later part of a vector or a record

    @property
    def defines(self) -> range:
        """The variables that it may set."""
        if self.op == Op.SET:
            return range(self.to, self.to + 1)
        return self.variables if self.op in SETTERS else range(0)


@dataclass(eq=False)
class BasicBlock:
    """A run of instructions that is entered only at its start, and left only at its end."""

    instructions: list[IRInstruction] = field(default_factory=list)
    loop_site: int = 0  # if a loop starts here

    @property
    def successors(self) -> tuple["BasicBlock", ...]:
        return self.instructions[-1].targets


class Constant(NamedTuple):
    """What a register is filled with before a run. The fields are those of program.CONSTANT."""

    value: float
    kind: Kind
    folded: bool = False  # it was worked out by a compiler, and another compiler may round it otherwise
    uniform: bool = False
    taint: int = 0
    site: int = 0


Operand: TypeAlias = "Scalar | float"


@dataclass(eq=False, slots=True)
class Scalar:
    """A register, and the type of what it holds."""

    builder: "Builder"
    register: int
    kind: Kind

    @property
    def is_integer(self) -> bool:
        return self.kind >= Kind.INT

    def like(self, other: Operand) -> "Scalar":
        return other if isinstance(other, Scalar) else self.builder.constant(other, self.kind)

    def apply(
        self, op: Op, *others: Operand, kind: Kind | None = None, n: int = 0, undefined: str = ""
    ) -> "Scalar":
        """Emit an operation on this scalar. `undefined` names the case in which GLSL gives it no result."""
        kind = self.kind if kind is None else kind
        if op in COMPARISONS and self.builder.expects_nan:
            n += EXPECTS_NAN
        if undefined:
            site = self.builder.origin(Origin.UNDEFINED, undefined)
        else:
            site = 0 if self.is_integer and kind >= Kind.INT else self.builder.site()
        return self.builder.compute(op, kind, self, *map(self.like, others), site=site, n=n)

    def __add__(self, other: Operand) -> "Scalar":
        return self.apply(Op.WHOLE_ADD if self.is_integer else Op.ADD, other)

    def __sub__(self, other: Operand) -> "Scalar":
        return self.apply(Op.WHOLE_SUBTRACT if self.is_integer else Op.SUBTRACT, other)

    def __mul__(self, other: Operand) -> "Scalar":
        return self.apply(Op.WHOLE_MULTIPLY if self.is_integer else Op.MULTIPLY, other)

    def __truediv__(self, other: Operand) -> "Scalar":
        return self.apply(Op.QUOTIENT if self.is_integer else Op.DIVIDE, other)

    def __radd__(self, other: float) -> "Scalar":
        return self.like(other) + self

    def __rsub__(self, other: float) -> "Scalar":
        return self.like(other) - self

    def __rmul__(self, other: float) -> "Scalar":
        return self.like(other) * self

    def __rtruediv__(self, other: float) -> "Scalar":
        return self.like(other) / self

    def __neg__(self) -> "Scalar":
        return 0 - self if self.is_integer else self.apply(Op.NEGATE)

    def __abs__(self) -> "Scalar":
        return (self < 0).select(-self, self) if self.is_integer else self.apply(Op.ABS)

    def __lshift__(self, other: Operand) -> "Scalar":
        return self.apply(Op.SHIFT_LEFT, other)

    def __rshift__(self, other: Operand) -> "Scalar":
        return self.apply(Op.SHIFT_RIGHT, other)

    def __and__(self, other: Operand) -> "Scalar":
        return self.apply(Op.AND if self.kind == Kind.BOOL else Op.BIT_AND, other)

    def __or__(self, other: Operand) -> "Scalar":
        return self.apply(Op.AND, other, n=1) if self.kind == Kind.BOOL else self.apply(Op.BIT_OR, other)

    def __invert__(self) -> "Scalar":
        return self.equals(0) if self.kind == Kind.BOOL else -1 - self

    def __lt__(self, other: Operand) -> "Scalar":
        left, right = self.builder.known(self), self.builder.known(self.like(other))
        if left is not None and right is not None:  # as in clamp(x, 0.0, 1.0), which then needs no test
            return self.builder.constant(left < right, Kind.BOOL)
        return self.apply(Op.LESS, other, kind=Kind.BOOL)

    def __le__(self, other: Operand) -> "Scalar":
        return self.apply(Op.LESS_EQUAL, other, kind=Kind.BOOL)

    def __gt__(self, other: Operand) -> "Scalar":
        return self.like(other) < self

    def __ge__(self, other: Operand) -> "Scalar":
        return self.like(other) <= self

    def equals(self, other: Operand, negated: bool = False) -> "Scalar":
        return self.apply(Op.EQUAL, other, kind=Kind.BOOL, n=negated)

    def select(self, if_true: "Scalar", if_false: Operand) -> "Scalar":
        return self.apply(Op.SELECT, if_true, if_true.like(if_false), kind=if_true.kind)

    def as_kind(self, kind: Kind) -> "Scalar":
        """Retype the scalar. It keeps its value, or between int and uint its bits."""
        if {kind, self.kind} == {Kind.INT, Kind.UINT}:
            return self.apply(Op.WHOLE_ADD, 0, kind=kind)
        return Scalar(self.builder, self.register, kind)

    def undefined_if(self, condition: "Scalar", what: str) -> "Scalar":
        if self.builder.known(condition) == 0:
            return self
        return self.apply(Op.TAINT_IF, condition, n=Taint.FAULT, undefined=what)

    def unsure_if(self, condition: Operand = 1) -> "Scalar":
        """Taint the value where drivers may differ on it in a way that has no bound."""
        site, holds = self.builder.site(), self.like(condition)
        return self.builder.compute(Op.TAINT_IF, self.kind, self, holds, site=site, n=Taint.UNSURE)


class Builder:
    """Collects the basic blocks of one shader, with their registers, constants and sites."""

    def __init__(self) -> None:
        self.blocks = [BasicBlock()]
        self.line = 0
        self.expects_nan = False  # in the comparisons that are emitted now
        self.variables = FIRST_FREE
        self.emitted = 0
        self.registers: dict[tuple[Constant, float], int] = {}  # with the sign, since -0.0 equals 0.0
        self.constants: dict[int, Constant] = {}  # by register
        self.definitions: dict[int, IRInstruction] = {}  # of each temporary
        self.loads: set[int] = set()  # the registers that were loaded from a buffer
        self.sites: dict[Site, int] = {Site(0): 0}

    def number(self, site: Site) -> int:
        """Return a site's number, and add the site if it is new."""
        return self.sites.setdefault(site, len(self.sites))

    def site(self, name: str = "", usage: ValueUse | None = None, is_dangerous: bool = False) -> int:
        """Return the number of a site on the present line."""
        return self.number(Site(self.line, name, usage=usage, is_dangerous=is_dangerous))

    def origin(self, origin: Origin, description: str = "", name: str = "", view: int | None = None) -> int:
        """Return the number of a site on the present line at which a bad value can arise."""
        return self.number(Site(self.line, name, origin, description, view))

    def constant_register(self, constant: Constant) -> Scalar:
        key = constant, math.copysign(1, constant.value)
        register = self.registers.setdefault(key, FIRST_CONSTANT + len(self.registers))
        self.constants[register] = constant
        return Scalar(self, register, constant.kind)

    def constant(self, value: float, kind: Kind = Kind.UINT, folded: bool = False) -> Scalar:
        if math.isnan(value):
            return self.constant_register(Constant(math.nan, kind, taint=Taint.NAN, site=self.site()))
        return self.constant_register(Constant(float(value), kind, folded))

    def unset(self, origin: int) -> Scalar:
        return self.constant_register(Constant(0.0, Kind.UINT, taint=Taint.FAULT, site=origin))

    def known(self, scalar: Scalar) -> float | None:
        """Return a scalar's value if it is a compile-time constant, or else None."""
        constant = self.constants.get(scalar.register) if scalar.register >= FIRST_CONSTANT else None
        return constant.value if constant and not (constant.uniform or constant.taint) else None

    def allocate(self, count: int) -> int:
        self.variables += count
        if self.variables > MOST_VARIABLES:
            raise Unsupported("its variables are too large")
        return self.variables - count

    def emit(self, op: Op, *operands: Scalar, to: int = 0, **fields: Any) -> None:
        """Append an instruction to the last basic block. `fields` are those of an IRInstruction."""
        self.emitted += 1
        if self.emitted > MOST_INSTRUCTIONS:
            raise Unsupported(f"with its calls inlined it has over {MOST_INSTRUCTIONS:,} instructions")
        self.blocks[-1].instructions.append(
            IRInstruction(op, to, [each.register for each in operands], **fields)
        )

    def compute(self, op: Op, kind: Kind, *operands: Scalar, **fields: Any) -> Scalar:
        """Append an instruction whose result goes to a new temporary, and return that."""
        result = Scalar(self, FIRST_TEMPORARY + self.emitted, kind)
        self.emit(op, *operands, to=result.register, kind=kind, **fields)
        self.definitions[result.register] = self.blocks[-1].instructions[-1]
        return result

    def forget(self, first: int, count: int, origin: int) -> None:
        """Make variables unset again. A few are set one by one, so that dead stores can be eliminated."""
        if count > 16:
            self.emit(Op.FORGET, to=first, site=origin, n=count, variables=range(first, first + count))
            return
        for register in range(first, first + count):
            self.emit(Op.SET, self.unset(origin), to=register)

    def warn_if(self, condition: Scalar, origin: Origin, description: str) -> None:
        self.emit(Op.WARN_IF, condition, site=self.origin(origin, description))

    def jump(self, target: BasicBlock) -> None:
        self.emit(Op.JUMP, targets=(target,))

    def branch(
        self, condition: Scalar, if_true: BasicBlock, if_false: BasicBlock, can_hang: bool = False
    ) -> None:
        site = self.site(usage=ValueUse.BRANCH, is_dangerous=can_hang)
        self.emit(Op.BRANCH, condition, site=site, targets=(if_true, if_false))
