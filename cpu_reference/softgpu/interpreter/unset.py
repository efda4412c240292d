"""Follow an unset value that must be finite, such as a normalised texel. A weight of zero leaves it unused.

Any other unset float may be a NaN, which a product with zero keeps. These are formulas on vectors, as in
rules.py, and they are run only where such a value is met.
"""

from functools import reduce
from operator import and_

from glports.cpu_reference.compiling.tracing import Vector
from glports.cpu_reference.softgpu.instructions import COMPARISONS, Op
from glports.cpu_reference.softgpu.interpreter.rules import (
    WEIGHT_ROUNDING,
    Register,
    RuleContext,
    known_range,
)
from glports.cpu_reference.softgpu.taint import INFINITE, IS_FINITE, IS_ZERO_TO_ONE, UNSURE

WEIGHTED = Op.MULTIPLY, Op.MULTIPLY_ADD, Op.MIX
# These give a finite result for any finite operands, short of an overflow.
KEEP_FINITE = *WEIGHTED, *COMPARISONS, Op.ADD, Op.SUBTRACT, Op.MIN, Op.MAX, Op.FLOOR, Op.ROUND, Op.SIN


def without_weightless(op: Op, ctx: RuleContext) -> RuleContext:
    """Where a finite, unset operand has a weight of zero, put a number in its place."""

    def stand_in(operand: Register, weight: Vector, radius: Vector) -> Register:
        known = known_range(operand.radius)
        is_unused = (known > 0) & weight.equals(0) & (radius < WEIGHT_ROUNDING)
        # The driver's result may keep a rounding error of the operand's size.
        own = known.equals(IS_ZERO_TO_ONE).select(2, UNSURE + ctx.site)
        return Register(is_unused.select(1, operand.value), is_unused.select(own, operand.radius))

    if op == Op.MIX:
        return ctx._replace(a=stand_in(ctx.a, 1 - ctx.c.value, ctx.c.radius), b=stand_in(ctx.b, *ctx.c))
    return ctx._replace(a=stand_in(ctx.a, *ctx.b), b=stand_in(ctx.b, *ctx.a))


def with_range_of_result(op: Op, operands: list[Register], radius: Vector) -> Vector:
    """Take an operand's range off the taint that a result has inherited, and add the result's own."""
    known, first, last = known_range(radius), operands[0], operands[-1]
    are_finite = reduce(
        and_, ((each.radius < INFINITE) | (known_range(each.radius) > 0) for each in operands)
    )
    is_root_defined = known_range(first.radius).equals(IS_ZERO_TO_ONE)
    conditions = {
        Op.DIVIDE: abs(last.value) > last.radius,
        Op.SQRT: is_root_defined,
        Op.POWER: is_root_defined & (last.value > last.radius),
    }
    if op not in KEEP_FINITE and op not in conditions:
        return radius - known
    return radius - known + (are_finite & conditions.get(op, are_finite) & (known > 0)).select(IS_FINITE, 0)
