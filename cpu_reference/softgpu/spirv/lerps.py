"""Find each linear interpolation that is written out, as `old + (new - old) * t` or `old + (new - old) / n`.

A running average starts with a weight of 1, and then an unset `old` cancels, if it cannot be a NaN. No one
instruction can see that, so a CANCEL_UNSET follows each such sum.
"""

from glports.cpu_reference.softgpu.instructions import Op
from glports.cpu_reference.softgpu.spirv.builder import Scalar


def operands_of(scalar: Scalar, *ops: Op) -> list[Scalar]:
    """Return the operands of the instruction that computed a scalar, if that is one of `ops`."""
    instr = scalar.builder.definitions.get(scalar.register)
    registers = instr.operands if instr and instr.op in ops else []
    return [Scalar(scalar.builder, each, scalar.kind) for each in registers]


def variable_of(scalar: Scalar) -> int:
    """Return a register that is the same for two reads of one variable."""
    return [*operands_of(scalar, Op.MOVE), scalar][0].register


def add(a: Scalar, b: Scalar) -> Scalar:
    """Emit a sum of floats."""
    for old, step in ((a, b), (b, a)):
        factors = operands_of(step, Op.MULTIPLY, Op.DIVIDE)
        orders = [factors, factors[::-1]] if operands_of(step, Op.MULTIPLY) else [factors]
        for difference, weight in filter(None, orders):
            terms = operands_of(difference, Op.SUBTRACT)
            if terms and variable_of(terms[1]) == variable_of(old):
                return (a + b).apply(Op.CANCEL_UNSET, terms[0], weight)
    return a + b
