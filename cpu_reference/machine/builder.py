"""Write instructions by ordinary algebra: `a * b + c` on Scalars appends a MULTIPLY and an ADD."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypeAlias

from glports.cpu_reference.machine.code import FIRST_FREE, LINE_SHIFT, Function, Kind, Op
from glports.cpu_reference.machine.program import Site
from glports.cpu_reference.machine.spirv import Unsupported

# Variables keep their register numbers. The assembler gives places to the two other sorts.
FIRST_TEMPORARY = 1 << 24
FIRST_CONSTANT = 1 << 28
MOST_STEPS = 2_000_000


@dataclass(eq=False, slots=True)
class Step:
    """An instruction that has not been assembled."""

    op: Op
    to: int
    operands: list[int]
    site: int
    how: int = 0
    n: int = 0
    m: int = 0
    targets: tuple["Block", ...] = ()
    writes: tuple[int, ...] = ()  # the views that it may write to
    may_be_padding: bool = False  # it stores a later part of a vector or a record


@dataclass(eq=False)
class Block:
    """Steps with no jump into their midst."""

    steps: list[Step] = field(default_factory=list)
    loop_site: int = 0  # if a loop starts here


Operand: TypeAlias = "Scalar | float"


@dataclass(eq=False, slots=True)
class Scalar:
    """A register, and the type of what it holds."""

    builder: "Builder"
    register: int
    kind: Kind

    @property
    def is_whole(self) -> bool:
        return self.kind >= Kind.INT

    def like(self, other: Operand) -> "Scalar":
        return other if isinstance(other, Scalar) else self.builder.constant(other, self.kind)

    def apply(self, function: Function, *others: Operand, kind: Kind | None = None) -> "Scalar":
        kind = self.kind if kind is None else kind
        return self.builder.compute(Op.FUNCTION, kind, self, *map(self.like, others), how=function, n=kind)

    def arithmetic(self, other: Operand, single: Op, double: Function, whole: Op) -> "Scalar":
        if self.kind == Kind.DOUBLE:
            return self.apply(double, other)
        return self.builder.compute(
            whole if self.is_whole else single, self.kind, self, self.like(other), how=self.kind
        )

    def __add__(self, other: Operand) -> "Scalar":
        return self.arithmetic(other, Op.ADD, Function.DOUBLE_ADD, Op.WHOLE_ADD)

    def __sub__(self, other: Operand) -> "Scalar":
        term = -self.like(other) if self.kind == Kind.DOUBLE else other
        return self.arithmetic(term, Op.SUBTRACT, Function.DOUBLE_ADD, Op.WHOLE_SUBTRACT)

    def __mul__(self, other: Operand) -> "Scalar":
        return self.arithmetic(other, Op.MULTIPLY, Function.DOUBLE_MULTIPLY, Op.WHOLE_MULTIPLY)

    def __truediv__(self, other: Operand) -> "Scalar":
        if self.is_whole:
            return self.apply(Function.QUOTIENT, other)
        return self.arithmetic(other, Op.DIVIDE, Function.DOUBLE_DIVIDE, Op.DIVIDE)

    def __radd__(self, other: float) -> "Scalar":
        return self.like(other) + self

    def __rsub__(self, other: float) -> "Scalar":
        return self.like(other) - self

    def __rmul__(self, other: float) -> "Scalar":
        return self.like(other) * self

    def __rtruediv__(self, other: float) -> "Scalar":
        return self.like(other) / self

    def __neg__(self) -> "Scalar":
        return 0 - self if self.is_whole else self.apply(Function.NEGATE)

    def __abs__(self) -> "Scalar":
        return (self < 0).select(-self, self) if self.is_whole else self.apply(Function.ABS)

    def __lshift__(self, other: Operand) -> "Scalar":
        return self.apply(Function.SHIFT_LEFT, other)

    def __rshift__(self, other: Operand) -> "Scalar":
        return self.apply(Function.SHIFT_RIGHT, other)

    def __and__(self, other: Operand) -> "Scalar":
        if self.kind == Kind.BOOL:
            return self.builder.compute(Op.AND, Kind.BOOL, self, self.like(other))
        return self.apply(Function.BIT_AND, other)

    def __or__(self, other: Operand) -> "Scalar":
        if self.kind == Kind.BOOL:
            return self.builder.compute(Op.AND, Kind.BOOL, self, self.like(other), how=1)
        return self.apply(Function.BIT_OR, other)

    def __invert__(self) -> "Scalar":
        return self.equals(0) if self.kind == Kind.BOOL else -1 - self

    def __lt__(self, other: Operand) -> "Scalar":
        return self.builder.compute(Op.LESS, Kind.BOOL, self, self.like(other))

    def __ge__(self, other: Operand) -> "Scalar":
        return self.builder.compute(Op.LESS, Kind.BOOL, self, self.like(other), how=1)

    def __gt__(self, other: Operand) -> "Scalar":
        return self.like(other) < self

    def __le__(self, other: Operand) -> "Scalar":
        return self.like(other) >= self

    def equals(self, other: Operand, negated: bool = False) -> "Scalar":
        return self.builder.compute(Op.EQUAL, Kind.BOOL, self, self.like(other), how=negated)

    def select(self, if_true: "Scalar", if_false: Operand) -> "Scalar":
        return self.builder.compute(
            Op.SELECT, if_true.kind, self, if_true, if_true.like(if_false), how=if_true.kind
        )

    def as_kind(self, kind: Kind) -> "Scalar":
        """The same number, or between the two integers the same bits."""
        if kind != self.kind and {kind, self.kind} == {Kind.INT, Kind.UINT}:
            return self.builder.compute(Op.WHOLE_ADD, kind, self, self.like(0), how=kind)
        return Scalar(self.builder, self.register, kind)

    def undefined_if(self, condition: "Scalar", what: str) -> "Scalar":
        site = self.builder.site(kind="undefined", what=what)
        return self.builder.compute(Op.UNDEFINED_IF, self.kind, self, condition, site=site)


class Builder:
    """The steps so far, and their registers and sites."""

    def __init__(self) -> None:
        self.blocks = [Block()]
        self.line = 0
        self.variables = FIRST_FREE
        self.steps = 0
        self.constants: dict[tuple[str, bool, bool], int] = {}  # by the value in hex, is_float and folded
        self.values: dict[int, tuple[float, bool, bool]] = {}  # the same, by register
        self.loads: set[int] = set()  # the registers that were loaded from a buffer
        self.sites: dict[Site, int] = {}
        self.sites_on_line: Counter[int] = Counter()

    def site(self, name: str = "", kind: str = "", what: str = "", line: int | None = None) -> int:
        site = Site(self.line if line is None else line, name, kind, what)
        if site not in self.sites:
            place = min(self.sites_on_line[site.line], (1 << LINE_SHIFT) - 1)
            self.sites_on_line[site.line] += 1
            self.sites[site] = (site.line + 1) << LINE_SHIFT | place
        return self.sites[site]

    def constant(self, value: float, kind: Kind = Kind.UINT, folded: bool = False) -> Scalar:
        """A `folded` constant was worked out by a compiler, and another compiler may round it otherwise."""
        register = self.constants.setdefault(
            (float(value).hex(), kind == Kind.FLOAT, folded), FIRST_CONSTANT + len(self.constants)
        )
        self.values[register] = float(value), kind == Kind.FLOAT, folded
        return Scalar(self, register, kind)

    def known(self, scalar: Scalar) -> int | None:
        """The value of an integer that is a constant."""
        return int(self.values[scalar.register][0]) if scalar.register >= FIRST_CONSTANT else None

    def allocate(self, count: int) -> int:
        self.variables += count
        if self.variables > FIRST_TEMPORARY // 16:
            raise Unsupported("its variables are too large")
        return self.variables - count

    def emit(
        self, op: Op, to: int, *operands: Scalar, site: int = 0, how: int = 0, n: int = 0, m: int = 0
    ) -> Step:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise Unsupported(f"with its calls written out it has over {MOST_STEPS:,} instructions")
        step = Step(op, to, [each.register for each in operands], site, how, n, m)
        self.blocks[-1].steps.append(step)
        return step

    def compute(
        self, op: Op, kind: Kind, *operands: Scalar, site: int = 0, how: int = 0, n: int = 0, m: int = 0
    ) -> Scalar:
        """A step with a result."""
        step = self.emit(op, FIRST_TEMPORARY + self.steps, *operands, site=site, how=how, n=n, m=m)
        return Scalar(self, step.to, kind)

    def jump(self, target: Block) -> None:
        self.emit(Op.JUMP, 0).targets = (target,)

    def branch(self, condition: Scalar, if_true: Block, if_false: Block) -> None:
        site = self.site(what="decides a branch")
        self.emit(Op.BRANCH, 0, condition, site=site).targets = if_true, if_false
