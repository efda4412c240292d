"""The instructions that only compute. Each rule of rules.py becomes a loop over the active vectors."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glports.cpu_reference.compiling.jit import lean_helper
from glports.cpu_reference.compiling.tracing import DOUBLE, LONG, Vector, maximum
from glports.cpu_reference.softgpu.instructions import ENDS_LOOP, EXPECTS_NAN, Op
from glports.cpu_reference.softgpu.interpreter import rules, unset
from glports.cpu_reference.softgpu.interpreter.rules import Register, RuleContext, RuleResult
from glports.cpu_reference.softgpu.interpreter.state import Instr, Problem, RunState, note, row_of, site_in
from glports.cpu_reference.softgpu.taint import (
    DIVIDED_BY_ZERO,
    FAULT,
    INFINITE,
    MIN_TAINT,
    NAN,
    NAN_DECIDED,
    NAN_OR_NUMBER,
    NEAR,
    UNIT,
    UNKNOWN,
    UNSURE,
)

SETTINGS = len(RuleContext._fields) - RuleContext._fields.index("ulp")  # for each Kind


def taint_result(ctx: RuleContext, result: RuleResult, operands: list[Register]) -> Vector:
    """Return a result's radius or taint, where an operand is tainted or something has gone wrong."""
    value = result.value
    is_finite, is_number = abs(value) < math.inf, value.equals(value)
    worst = reduce(maximum, (each.radius for each in operands))
    if result.takes_infinity:
        worst = is_finite.select(reduce(maximum, map(rules.finite_radius, operands)), worst)
    inherited = (worst >= MIN_TAINT).select(worst, 0)

    # An infinity that was given as one, and that has not come of an overflow, is an ordinary value.
    was_given = (reduce(maximum, (abs(each.value) for each in operands)) >= math.inf) & (inherited < INFINITE)
    infinite = (
        result.divides_by_zero.select(DIVIDED_BY_ZERO, INFINITE) if result.divides_by_zero else INFINITE
    )
    nan = ((inherited >= DIVIDED_BY_ZERO) & (inherited < NAN)).select(NAN_OR_NUMBER, NAN)
    kind = is_number.select((is_finite | was_given).select(UNSURE, infinite), nan)
    is_outgrown = is_finite & (inherited >= INFINITE) & (inherited < NAN_DECIDED)
    radius = ((inherited >= kind) & ~is_outgrown).select(inherited, kind + ctx.site)
    is_bounded = is_finite.select(abs(value) + result.radius <= ctx.limit, is_number & was_given)
    radius = (inherited.equals(0) & is_bounded).select(is_finite.select(result.radius, 0), radius)
    if result.may_be_undefined:
        is_near = result.may_be_undefined & (ctx.is_lenient > 0) & (inherited < NEAR)
        radius = is_near.select(maximum(radius, NEAR + ctx.site), radius)
    if result.undefined:
        radius = (result.undefined & (inherited < UNKNOWN)).select(FAULT + ctx.site, radius)
    return radius


def is_turned_by_nan(low: Vector, high: Vector) -> Vector:
    """Return whether `low < high` asks if a NaN lies beyond a number, as in `length(z) > 2.0`.

    The answer is no, though for the number that overflowed it would be yes. `t < 20.0` is false for both.
    """
    return (~low.equals(low) & (high < 0)) | (~high.equals(high) & (low >= 0))


def refine_taint(op: Op, ctx: RuleContext, result: Register) -> Register:
    """Correct a result for what its instruction makes of a NaN, or of an unset value that must be finite.

    Those are rare, so this is a loop of its own, which other shaders never come to.
    """
    arity, rule = rules.RULES[op]
    if op in unset.WEIGHTED:
        ctx = unset.without_weightless(op, ctx)
        again = rule(ctx)
        assert isinstance(again, RuleResult)
        result = Register(again.value, taint_result(ctx, again, [ctx.a, ctx.b, ctx.c][:arity]))
    operands, radius = [ctx.a, ctx.b, ctx.c][:arity], result.radius
    worst = reduce(maximum, (each.radius for each in operands))
    has_nan = (worst >= NAN) & (worst < NAN_OR_NUMBER)
    if op in (Op.LESS, Op.LESS_EQUAL):
        is_fault = has_nan & (ctx.n < EXPECTS_NAN) & is_turned_by_nan(ctx.a.value, ctx.b.value)
        # A compiler may test the opposite of a loop's condition, and then a NaN never ends the loop.
        is_fault |= ctx.n.equals(ENDS_LOOP) & (worst >= NAN) & (worst < NAN_DECIDED)
        radius = is_fault.select(worst + NAN_DECIDED - has_nan.select(NAN, NAN_OR_NUMBER), radius)
    if op in (Op.MIN, Op.MAX):
        has_number = ctx.a.value.equals(ctx.a.value) | ctx.b.value.equals(ctx.b.value)
        radius = (has_nan & has_number).select(worst + (NAN_OR_NUMBER - NAN), radius)
    return Register(result.value, unset.with_range_of_result(op, operands, radius))


def is_untainted(ctx: RuleContext, result: RuleResult, operands: list[Register]) -> Vector:
    """Return whether the rule's own radius stands, with no taint in its place."""
    worst = reduce(maximum, (each.radius for each in operands))
    plain = abs(result.value) + result.radius + worst <= ctx.limit
    if result.undefined:
        plain &= ~result.undefined
    if result.may_be_undefined:
        plain &= ~(result.may_be_undefined & (ctx.is_lenient > 0))
    return plain


@intrinsic
def apply_rule(typing_context: Any, op: Any, rows: Any, lanes: Any, numbers: Any) -> Any:
    """Emit a switch on `op`, with a loop over the active vectors for each rule."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to, *sources = cgutils.unpack_tuple(builder, arguments[1])
        stride, vectors, count, active, settings = cgutils.unpack_tuple(builder, arguments[2])
        immediates = cgutils.unpack_tuple(builder, arguments[3])
        load = partial(Vector.load, builder)
        settings = builder.bitcast(settings, DOUBLE.as_pointer())
        scalars = [builder.load(builder.gep(settings, [LONG(each)])) for each in range(SETTINGS)]
        any_tainted = cgutils.alloca_once_value(builder, cgutils.false_bit)
        needs_refining = cgutils.alloca_once_value(builder, cgutils.false_bit)

        @contextmanager
        def each_vector() -> Iterator[tuple[RuleContext, tuple[Any, Any]]]:
            """Emit a loop. Yield what a rule may look at, and the indices of a vector's values and radii."""
            precision = [Vector.splat(builder, each) for each in scalars]
            with cgutils.for_range(builder, count) as loop:
                lane = builder.load(builder.gep(builder.bitcast(vectors, LONG.as_pointer()), [loop.index]))
                of_radius = builder.add(lane, stride)
                a, b, c = (Register(load(row, lane), load(row, of_radius)) for row in sources)
                n, site, seed = (Vector.splat(builder, each) for each in immediates)
                yield RuleContext(a, b, c, n, site, load(active, lane), seed, *precision), (lane, of_radius)

        after = builder.append_basic_block()
        switch = builder.switch(arguments[0], after)
        for number, (arity, rule) in rules.RULES.items():
            switch.add_case(LONG(int(number)), block := builder.append_basic_block())
            builder.position_at_end(block)
            with each_vector() as (ctx, (lane, of_radius)):
                result, operands = rule(ctx), [ctx.a, ctx.b, ctx.c][:arity]
                result[0].store(to, lane)
                result[1].store(to, of_radius)
                if isinstance(result, RuleResult):
                    with is_untainted(ctx, result, operands).unless_all():
                        taint_result(ctx, result, operands).store(to, of_radius)
                        builder.store(cgutils.true_bit, any_tainted)
                        worst = reduce(maximum, (each.radius for each in operands))
                        with (worst * ctx.active < NAN).unless_all():
                            builder.store(cgutils.true_bit, needs_refining)
            if isinstance(result, RuleResult):
                with builder.if_then(builder.load(needs_refining), False), each_vector() as (ctx, indices):
                    refined = refine_taint(number, ctx, Register(*(load(to, each) for each in indices)))
                    for part, index in zip(refined, indices, strict=True):
                        part.store(to, index)
            builder.branch(after)
        builder.position_at_end(after)
        return builder.load(any_tainted)

    return types.boolean(types.int64, rows, lanes, numbers), generate


@lean_helper
def compute(run: RunState, op: int, instr: Instr, a: int, b: int) -> bool:
    """Apply the rule of `op` with the operands `a` and `b`. Return whether it tainted a lane."""
    size = 2 * run.stride
    first = run.registers
    rows = first + instr.to * size, first + a * size, first + b * size, first + instr.c * size
    lanes = run.stride, run.vectors, run.vector_count, run.active, run.settings + instr.kind * SETTINGS
    site, seed = (run.first_site + instr.site) * UNIT, run.seed + instr.to + (instr.site << 20)
    return apply_rule(op, rows, lanes, (float(instr.n), site, float(seed)))


@lean_helper
def note_compared_nans(run: RunState, instr: Instr) -> None:
    """Note each NaN that a comparison has met, unless its result has become a fault for that."""
    a, b, results = row_of(run, instr.a), row_of(run, instr.b), row_of(run, instr.to)
    for lane in range(run.begin, run.end):
        worst = max(a[run.stride + lane], b[run.stride + lane])
        if worst >= NAN and run.active[lane] and results[run.stride + lane] < NAN_DECIDED:
            note(run, lane, Problem.NAN_COMPARED.value, instr.site, site_in(worst), 0, 0, 0)
