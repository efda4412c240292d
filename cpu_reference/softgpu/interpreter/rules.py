"""What each computing instruction gives: the value of one legal run, and how far any other may be from it.

The allowances are those of bounded/allowances.py, which the twins use too. A twin's value is exact, and ours
is rounded, so each radius here has half a ULP more. Each rule is a formula on vectors, from which
arithmetic.py makes a loop. In a rule, `da` is the radius of `a`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from llvmlite import ir

from glports.cpu_reference.bounded import allowances
from glports.cpu_reference.bounded.allowances import ROUNDING_ULPS, TINY, ULP
from glports.cpu_reference.compiling.tracing import INDEX, WIDTH, Operand, Vector, maximum, minimum
from glports.cpu_reference.softgpu.instructions import EXPECTS_NAN, Derivative, Op
from glports.cpu_reference.softgpu.interpreter import elementary
from glports.cpu_reference.softgpu.interpreter.elementary import to_floats, to_integers
from glports.cpu_reference.softgpu.taint import (
    FAULT,
    INFINITE,
    MIN_TAINT,
    NAN,
    NEAR,
    ORDERED,
    UNIT,
    UNKNOWN,
    UNSURE,
)

WORD = (1 << 32) - 1
OWN_ULPS = 0.5  # the error of our own rounding, which is to the nearest
WEIGHT_ROUNDING = 2.0**-16  # a weight of 0 or 1 may have this radius, as 1 / n has for n = 1


class Register(NamedTuple):
    """A register, in one vector of lanes."""

    value: Vector
    radius: Vector


class RuleContext(NamedTuple):
    """All that a rule may look at."""

    a: Register
    b: Register
    c: Register
    n: Vector
    site: Vector  # times taint.UNIT
    active: Vector
    seed: Vector
    # The settings: how the run treats the type of the result. runner.py fills them in, in this order.
    ulp: Vector  # 0 in a run without bounds
    coarse_ulp: Vector  # for division and roots, of which GLSL asks no more in a double than in a float
    tiny: Vector  # anything smaller may be flushed to zero
    limit: Vector  # beyond it, another run may overflow
    is_wide: Vector  # 1 if results are not rounded to float32
    has_bounds: Vector  # 0 in a run with exact built-in functions
    is_half: Vector  # 1 if the driver may keep only 16 bits, so that no result is known to be exact
    is_lenient: Vector
    offset: Vector  # 2^31 for a signed integer
    noise: Vector  # the size of a random rounding


class RuleResult(NamedTuple):
    """A result that arithmetic.py has yet to taint. A rule that sets its own taints returns a Register."""

    value: Vector
    radius: Vector
    undefined: Vector | None = None
    may_be_undefined: Vector | None = None  # in another legal run
    takes_infinity: bool = False  # an infinite operand is as good as any other
    divides_by_zero: Vector | None = None


Rule = Callable[[RuleContext], RuleResult | Register]
RULES: dict[Op, tuple[int, Rule]] = {}  # with the number of operands


def rule(op: Op, operands: int) -> Callable[[Rule], Rule]:
    return lambda function: RULES.setdefault(op, (operands, function))[1]


def round_to_type(ctx: RuleContext, exact: Vector) -> Vector:
    return (ctx.is_wide > 0).select(exact, exact.as_float32())


def with_allowance(
    ctx: RuleContext, value: Vector, inherited: Vector, ulps: Operand, ulp: Vector | None = None
) -> Vector:
    """Add an operation's allowance, and our own rounding, to the radius that it inherited."""
    relative = (ulp or ctx.ulp) * (ulps + OWN_ULPS)
    return inherited + relative * (abs(value) + inherited) + ctx.tiny


def round_unless_exact(ctx: RuleContext, value: Vector, inherited: Vector, is_exact: Vector) -> RuleResult:
    is_exact &= inherited < (1 - ctx.is_half) * 2.0**-1000
    return RuleResult(value, is_exact.select(0, with_allowance(ctx, value, inherited, ROUNDING_ULPS)))


def unbounded_unless(holds: Vector, radius: Operand = 0) -> Vector:
    return holds.select(radius, math.inf)


def finite_radius(number: Register) -> Vector:
    """Return the radius, but take an infinity to be exact."""
    return ((number.radius >= INFINITE) & (number.radius < NAN)).select(0, number.radius)


def known_range(radius: Vector) -> Vector:
    """Return IS_FINITE or IS_ZERO_TO_ONE if a taint has it, or else 0."""
    return (radius >= FAULT).select(radius - (radius * (1 / UNIT)).apply("floor") * UNIT, 0)


def sum_of(ctx: RuleContext, a: Register, b: Register) -> RuleResult:
    value = round_to_type(ctx, a.value + b.value)
    is_exact = (value - a.value).equals(b.value) & (value - b.value).equals(a.value)
    return round_unless_exact(ctx, value, a.radius + b.radius, is_exact)


def product_of(ctx: RuleContext) -> RuleResult:
    (a, da), (b, db) = ctx.a, ctx.b
    value = round_to_type(ctx, a * b)
    # A product of doubles is only known to be exact if it is as short as a float.
    is_exact = (a * b).as_float32().equals(a * b)
    return round_unless_exact(ctx, value, (abs(a) + da) * db + abs(b) * da, is_exact)


rule(Op.ADD, 2)(lambda ctx: sum_of(ctx, ctx.a, ctx.b))
rule(Op.SUBTRACT, 2)(lambda ctx: sum_of(ctx, ctx.a, Register(-ctx.b.value, ctx.b.radius)))
rule(Op.MULTIPLY, 2)(product_of)
rule(Op.MULTIPLY_ADD, 3)(lambda ctx: sum_of(ctx, Register(*product_of(ctx)[:2]), ctx.c))
rule(Op.MOVE, 1)(lambda ctx: ctx.a)
rule(Op.NEGATE, 1)(lambda ctx: Register(-ctx.a.value, ctx.a.radius))
rule(Op.ABS, 1)(lambda ctx: Register(abs(ctx.a.value), ctx.a.radius))
rule(Op.WIDEN, 1)(lambda ctx: RuleResult(ctx.a.value, ctx.a.radius + ctx.has_bounds * abs(ctx.b.value)))


@rule(Op.NARROW, 1)
def narrow(ctx: RuleContext) -> RuleResult:
    value = round_to_type(ctx, ctx.a.value)
    return round_unless_exact(ctx, value, ctx.a.radius, value.equals(ctx.a.value))


@rule(Op.DIVIDE, 2)
def divide(ctx: RuleContext) -> RuleResult:
    """With n = 1, zero over zero is a plain NaN: the shader tests for those."""
    (a, da), (b, db) = ctx.a, ctx.b
    value = round_to_type(ctx, a / b)
    least = abs(b) - db
    radius = with_allowance(
        ctx, value, (da + abs(value) * db) / least, allowances.DIVIDE_ULPS, ctx.coarse_ulp
    )
    radius = (abs(a) + da > 0).select(radius, 0)
    is_bounded = (least > ctx.tiny) & ((abs(b) + db) * ctx.tiny <= 1)
    is_undefined = a.equals(0) & b.equals(0) & ctx.n.equals(0)
    may_be_undefined = (abs(a) <= da) & (least <= 0)
    radius = unbounded_unless(is_bounded, radius)
    return RuleResult(value, radius, is_undefined, may_be_undefined, divides_by_zero=b.equals(0))


def rough_sqrt(x: Vector) -> Vector:
    """Estimate a square root from the bits. It is never too small, and at most 7% too large."""
    return ((x.reinterpreted() >> 1) + (0x1FF8 << 48)).reinterpreted()


@rule(Op.SQRT, 1)
def square_root(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    value = round_to_type(ctx, a.apply("sqrt"))
    inherited = (da < a).select(da * value / (2 * a - da), rough_sqrt(2 * da))
    radius = with_allowance(ctx, value, inherited, allowances.SQRT_ULPS, ctx.coarse_ulp)
    return RuleResult(value, (a + da > 0).select(radius, 0), a < 0, a < da)


@rule(Op.INVERSE_SQRT, 1)
def inverse_square_root(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    value = round_to_type(ctx, 1 / a.apply("sqrt"))
    share = da * value * value
    inherited = value * share * (0.5 + share)
    radius = with_allowance(ctx, value, inherited, allowances.INVERSE_SQRT_ULPS, ctx.coarse_ulp)
    return RuleResult(value, unbounded_unless((share <= 0.5) & (a >= ctx.tiny), radius), a <= 0, a <= da)


@rule(Op.MIX, 3)
def mix(ctx: RuleContext) -> RuleResult:
    """Both the definition and a + (b - a) t, which drivers also use, round no term over three times."""
    (a, da), (b, db), (t, dt) = ctx.a, ctx.b, ctx.c
    value = round_to_type(ctx, round_to_type(ctx, a * round_to_type(ctx, 1 - t)) + round_to_type(ctx, b * t))
    inherited = abs(1 - t) * da + abs(t) * db + (abs(b - a) + da + db) * dt
    size = abs(a) * (abs(t) + abs(1 - t)) + abs(b * t)
    radius = with_allowance(ctx, size, inherited, 3 * ROUNDING_ULPS + 2 * OWN_ULPS)  # we round thrice too
    return RuleResult(value, (abs(t) + dt > 0).select(radius, da))


def growth(change: Vector) -> Vector:
    """Return an upper bound on 2^change - 1, for a change from 0 to 1."""
    return unbounded_unless(change <= 1, change * (0.6932 + 0.31 * change))


def exp_ulps(size: Vector) -> Vector:
    return allowances.EXP_ULPS + allowances.EXP_ULPS_PER_UNIT * size


@rule(Op.EXP, 1)
def exponential(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    scale = (ctx.n > 0).select(math.log2(math.e), 1)
    value = round_to_type(ctx, elementary.exp2(a * scale))
    # Far below zero, the result is as good as zero whatever the radius.
    inherited = ((a + da) * scale < -126).select(0, value * growth(da * scale))
    return RuleResult(value, with_allowance(ctx, value, inherited, exp_ulps(minimum(abs(a) + da, 200))))


def log_allowance(ctx: RuleContext, x: Register, result: Vector) -> Vector:
    """Return the error of a logarithm itself. It is absolute if any legal operand lies near 1."""
    is_near_one = (x.value + x.radius >= allowances.LOG_FROM) & (x.value - x.radius <= allowances.LOG_TO)
    absolute = ctx.ulp * (allowances.LOG_ERROR / ULP + OWN_ULPS * abs(result))
    relative = with_allowance(ctx, result, result.like(0), allowances.LOG_ULPS)
    return maximum(relative, is_near_one.select(absolute, 0))


@rule(Op.LOG, 1)
def logarithm(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    scale = (ctx.n > 0).select(math.log(2), 1)
    value = round_to_type(ctx, elementary.log2(a) * scale)
    share = da / a
    radius = share * (1 + share) * scale * math.log2(math.e) + log_allowance(ctx, ctx.a, value)
    return RuleResult(value, unbounded_unless((share <= 0.5) & (a >= ctx.tiny), radius), a <= 0, a <= da)


@rule(Op.POWER, 2)
def power(ctx: RuleContext) -> RuleResult:
    """Compute exp2(y log2(x)). The radius in x is followed to the end that moves the result more."""
    (x, dx), (y, dy) = ctx.a, ctx.b
    reaches_zero = (x <= dx) & (y > 0)
    edge = ((y >= 1) | reaches_zero).select(x + dx, x - dx)
    logarithm = elementary.log2(x)
    exact, at_edge = elementary.exp2(y * logarithm), elementary.exp2(y * elementary.log2(edge))
    size = minimum(abs(logarithm), 150)
    change = size * dy + abs(y) * (log_allowance(ctx, ctx.a, size) + ROUNDING_ULPS * ctx.ulp * size)
    inherited = reaches_zero.select(at_edge, abs(at_edge - exact)) + maximum(at_edge, exact) * growth(change)
    radius = with_allowance(ctx, value := round_to_type(ctx, exact), inherited, exp_ulps(abs(y) * size))
    return RuleResult(value, (x + dx > 0).select(radius, 0), x < 0, x < dx)


def trigonometric_allowance(ctx: RuleContext, value: Vector, error: Operand, mediump_ulps: Operand) -> Vector:
    """Add our own rounding to an absolute error. A driver that works in 16 bits gets `mediump_ulps` more."""
    ulps = (ctx.is_half > 0).select(mediump_ulps, OWN_ULPS * abs(value))
    return ctx.has_bounds * error + ctx.ulp * ulps


@rule(Op.SIN, 1)
def sin(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    value, reach = round_to_type(ctx, elementary.sine(a, ctx.n)), abs(a) + da
    is_reduced = (reach > allowances.SINE_RANGE) | (ctx.is_half > 0)
    reduction = is_reduced.select(allowances.ANGLE_REDUCTION_ULPS * ctx.ulp * reach, 0)
    own = trigonometric_allowance(ctx, value, allowances.SINE_ERROR, 8)
    return RuleResult(value, minimum(da + reduction + own, 2))


@rule(Op.ASIN, 1)
def arcsine(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    value = round_to_type(ctx, a.from_library("atan2", ((1 - a) * (1 + a)).apply("sqrt")))
    reach = abs(a) + da
    inherited = minimum(da / (1 - reach * reach).apply("sqrt"), 2.3 * da.apply("sqrt"))
    own = trigonometric_allowance(ctx, value, allowances.ASIN_ERROR, 4)
    return RuleResult(value, inherited + own, abs(a) > 1, reach > 1)


@rule(Op.ATAN, 2)
def arctangent(ctx: RuleContext) -> RuleResult:
    """Across the negative x axis, the angle may be at either end of its range."""
    (y, dy), (x, dx) = ctx.a, ctx.b
    value = round_to_type(ctx, y.from_library("atan2", x))
    share = ((dx * dx + dy * dy) / (x * x + y * y)).apply("sqrt")
    inherited = ((x < 0) & (abs(y) <= dy)).select(2 * math.pi, share * (1 + share * share))
    error = allowances.ATAN_ULPS * ULP * minimum(abs(value) + inherited, math.pi) + allowances.ATAN_ERROR
    radius = trigonometric_allowance(ctx, value, inherited + error, 16)
    return RuleResult(value, unbounded_unless(share < 1, radius))


def extreme(ctx: RuleContext, pick: Callable[[Vector, Vector], Vector]) -> RuleResult:
    """GLSL does not say which of a NaN and a number is taken. We take the NaN, so that it is not hidden."""
    a, da, b, db = ctx.a.value, finite_radius(ctx.a), ctx.b.value, finite_radius(ctx.b)
    value = a.equals(a).select(pick(a, b), a)
    radius = maximum(value - pick(a - da, b - db), pick(a + da, b + db) - value)
    return RuleResult(value, radius, takes_infinity=True)


def round_by(ctx: RuleContext, name: str) -> RuleResult:
    """Near a jump, the radius reaches the other side."""
    a, da = ctx.a
    value = a.apply(name)
    return RuleResult(value, maximum(value - (a - da).apply(name), (a + da).apply(name) - value))


rule(Op.MIN, 2)(lambda ctx: extreme(ctx, minimum))
rule(Op.MAX, 2)(lambda ctx: extreme(ctx, maximum))
rule(Op.FLOOR, 1)(lambda ctx: round_by(ctx, "floor"))
rule(Op.TRUNC, 1)(lambda ctx: round_by(ctx, "trunc"))


@rule(Op.ROUND, 1)
def round_to_nearest(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    value, to_even = round_by(ctx, "rint")[:2]
    either = maximum(value - (a - da - 0.5).apply("ceil"), (a + da + 0.5).apply("floor") - value)
    return RuleResult(value, ((ctx.n > 0) | (abs(a) > 2.0**51)).select(to_even, either))


@rule(Op.SCALE, 2)
def ldexp(ctx: RuleContext) -> RuleResult:
    factor = elementary.two_to_the(ctx.b.value)
    value = round_to_type(ctx, ctx.a.value * factor)
    is_flushed = (abs(ctx.a.value) > 0) & ((abs(value) < TINY) | (ctx.b.value < -126))
    return RuleResult(value, ctx.a.radius * factor + is_flushed.select(ctx.tiny + abs(value), 0))


@rule(Op.EXPONENT, 1)
def exponent(ctx: RuleContext) -> RuleResult:
    size, da = abs(ctx.a.value), ctx.a.radius
    is_sure = elementary.exponent_of(size - da).equals(elementary.exponent_of(size + da)) & (
        size - da >= ctx.tiny
    )
    value = size.equals(0).select(0, elementary.exponent_of(size) + 1)
    return RuleResult(value, unbounded_unless(is_sure | (size + da).equals(0)))


def comparison(ctx: RuleContext, holds: Vector) -> RuleResult:
    reach = finite_radius(ctx.a) + finite_radius(ctx.b)
    is_decided = (abs(ctx.a.value - ctx.b.value) > reach) | reach.equals(0)
    return RuleResult(holds.select(1, 0), unbounded_unless(is_decided), takes_infinity=True)


rule(Op.LESS, 2)(lambda ctx: comparison(ctx, ctx.a.value < ctx.b.value))
rule(Op.LESS_EQUAL, 2)(lambda ctx: comparison(ctx, ctx.a.value <= ctx.b.value))


@rule(Op.EQUAL, 2)
def equal(ctx: RuleContext) -> RuleResult:
    is_negated = ctx.n.equals(1) | ctx.n.equals(1 + EXPECTS_NAN)
    return comparison(ctx, ctx.a.value.equals(ctx.b.value) ^ is_negated)


@rule(Op.IS_NAN, 1)
def is_nan(ctx: RuleContext) -> RuleResult:
    a = ctx.a.value
    return RuleResult((ctx.n > 0).select(abs(a).equals(math.inf), ~a.equals(a)).select(1, 0), a.like(0))


@rule(Op.AND, 2)
def and_or(ctx: RuleContext) -> Register:
    """False settles an `and`, and true an `or`, whatever the other operand is."""
    settles = [each.value.equals(ctx.n) for each in (ctx.a, ctx.b)]
    worst = maximum(ctx.a.radius, ctx.b.radius)
    radius = minimum(settles[0].select(ctx.a.radius, worst), settles[1].select(ctx.b.radius, worst))
    return Register((settles[0] | settles[1]).select(ctx.n, 1 - ctx.n), radius)


@rule(Op.SELECT, 3)
def select(ctx: RuleContext) -> Register:
    """Where rounding leaves the condition undecided, the radius reaches the other arm."""
    holds, undecided = ctx.a.value > 0, ctx.a.radius
    value, radius = (holds.select(first, second) for first, second in zip(ctx.b, ctx.c, strict=True))
    apart = abs(ctx.b.value - ctx.c.value)
    hull = maximum(radius, apart + holds.select(ctx.c.radius, ctx.b.radius))
    can_span = (undecided < ORDERED) & (hull < ctx.limit) & ((ctx.ulp > 0) | hull.equals(0))
    is_made_up = (undecided >= UNKNOWN) & (undecided < FAULT)  # then not even being unset is sure
    taint = is_made_up.select(undecided, maximum(undecided, radius))
    return Register(value, (undecided > 0).select(can_span.select(hull, taint), radius))


@rule(Op.CANCEL_UNSET, 3)
def cancel_unset(ctx: RuleContext) -> Register:
    """In `old + (new - old) * 1`, a finite `old` leaves only a rounding error. See spirv/lerps.py."""
    (_, radius), new, (weight, weight_radius) = ctx.a, ctx.b, ctx.c
    cancels = (known_range(radius) > 0) & weight.equals(1) & (weight_radius < WEIGHT_ROUNDING)
    cancelled = Register(new.value, maximum(new.radius, UNSURE + ctx.site))
    return Register(*(cancels.select(*pair) for pair in zip(cancelled, ctx.a, strict=True)))


@rule(Op.TAINT_IF, 2)
def taint_if(ctx: RuleContext) -> Register:
    """A value that is made up, or that has a fault already, is left as it is."""
    (a, da), (holds, undecided) = ctx.a, ctx.b
    taint = ctx.n * MIN_TAINT + ctx.site
    is_near = (undecided > 0) & (ctx.is_lenient > 0) & (taint >= FAULT)
    added = (holds > 0).select(taint, is_near.select(NEAR + ctx.site, 0))
    return Register(a, (maximum(da, undecided) < UNKNOWN).select(maximum(da, added), da))


def wrap32(ctx: RuleContext, integers: Vector) -> Vector:
    """Reduce integers modulo 2^32, to the range of the instruction's type."""
    return to_floats(integers + to_integers(ctx.offset) & WORD) - ctx.offset


@rule(Op.TO_WHOLE, 1)
def to_whole(ctx: RuleContext) -> RuleResult:
    a, da = ctx.a
    fits = (a >= -ctx.offset) & (a < 2.0**32 - ctx.offset)
    is_sure = (a - da).apply("trunc").equals((a + da).apply("trunc"))
    return RuleResult(fits.select(a.apply("trunc") + 0, 0), unbounded_unless(is_sure), ~fits)


def to_bits(ctx: RuleContext, bits: Vector) -> RuleResult:
    """The bits are known only if the operand is exact. A compiler need not keep the sign of a zero."""
    a, da = ctx.a
    is_plain_zero = a.reinterpreted().equals(0) & ctx.is_lenient.equals(0)
    return RuleResult(wrap32(ctx, bits), unbounded_unless(da.equals(0) & ((abs(a) > 0) | is_plain_zero)))


def from_bits(ctx: RuleContext, value: Vector) -> Register:
    worst = maximum(ctx.a.radius, ctx.b.radius)
    return Register(value, value.equals(value).select(worst, maximum(worst, NAN + ctx.site)))


rule(Op.BITS, 1)(lambda ctx: to_bits(ctx, ctx.a.value.reinterpreted32()))
rule(Op.FROM_BITS, 2)(lambda ctx: from_bits(ctx, to_integers(ctx.a.value).reinterpreted32()))
rule(Op.DOUBLE_BITS, 1)(lambda ctx: to_bits(ctx, ctx.a.value.reinterpreted() >> to_integers(32 * ctx.n)))
rule(Op.FROM_DOUBLE_BITS, 2)(
    lambda ctx: from_bits(ctx, (to_integers(ctx.b.value) << 32 | to_integers(ctx.a.value)).reinterpreted())
)


def integer_result(ctx: RuleContext, integers: Vector) -> Register:
    return Register(wrap32(ctx, integers), maximum(ctx.a.radius, ctx.b.radius))


def integer_rule(op: Op, formula: Callable[[Vector, Vector], Vector]) -> None:
    """Add the rule of an integer instruction. Where GLSL gives no result, the translation taints ours."""
    rule(op, 2)(lambda ctx: integer_result(ctx, formula(to_integers(ctx.a.value), to_integers(ctx.b.value))))


integer_rule(Op.WHOLE_ADD, lambda a, b: a + b)
integer_rule(Op.WHOLE_SUBTRACT, lambda a, b: a - b)
integer_rule(Op.WHOLE_MULTIPLY, lambda a, b: (a & WORD) * (b & WORD))
integer_rule(Op.HIGH_PRODUCT, lambda a, b: a * b >> 32)
integer_rule(Op.SHIFT_LEFT, lambda a, b: a << (b & 31))
integer_rule(Op.SHIFT_RIGHT, lambda a, b: a >> (b & 31))
integer_rule(Op.BIT_AND, lambda a, b: a & b)
integer_rule(Op.BIT_OR, lambda a, b: a | b)
integer_rule(Op.BIT_XOR, lambda a, b: a ^ b)
integer_rule(Op.BIT_COUNT, lambda a, b: (a & WORD).apply("ctpop"))
integer_rule(Op.BIT_REVERSE, lambda a, b: a.apply("bitreverse") >> 32)
integer_rule(Op.HIGHEST_BIT, lambda a, b: 63 - (a & WORD).apply("ctlz", ir.IntType(1)(0)))


@rule(Op.QUOTIENT, 2)
def quotient(ctx: RuleContext) -> Register:
    whole = (abs(ctx.b.value) > 0).select(ctx.a.value / ctx.b.value, 0).apply("trunc")
    return integer_result(ctx, to_integers(whole))


def shuffle(x: Vector, other: Callable[[int], int]) -> Vector:
    """Each lane takes the value of another."""
    order = ir.VectorType(INDEX, WIDTH)([other(lane) for lane in range(WIDTH)])
    return Vector(x.builder, x.builder.shuffle_vector(x.value, x.value, order))


def derivative(ctx: RuleContext, along: int) -> Register:
    """A quad is four lanes in a row. `along` is the bit of a lane's number that says which column, or row."""
    a, da = ctx.a
    across = 3 - along

    def over_the_quad(x: Vector, pick: Callable[[Vector, Vector], Vector]) -> Vector:
        x = pick(x, shuffle(x, lambda lane: lane ^ 1))
        return pick(x, shuffle(x, lambda lane: lane ^ 2))

    value = round_to_type(ctx, shuffle(a, lambda lane: lane | along) - shuffle(a, lambda lane: lane & ~along))
    # Unless it is asked to be fine, a driver may take the difference in either half of the quad.
    apart = ctx.n.equals(Derivative.FINE).select(0, abs(value - shuffle(value, lambda lane: lane ^ across)))
    inherited = 2 * over_the_quad(da, maximum) + ctx.has_bounds * apart
    radius = with_allowance(ctx, value, inherited, ROUNDING_ULPS)
    radius = (over_the_quad(abs(value) + da, maximum) > 0).select(radius, 0)
    # A neighbour's fault is its own, and it may be only a helper.
    is_finite = abs(value) < math.inf
    radius = (is_finite & (radius < ctx.limit)).select(radius, UNSURE + ctx.site)
    radius = (over_the_quad(ctx.active, minimum) > 0).select(radius, FAULT + ctx.site)
    return Register(is_finite.select(value, 0), (da >= UNKNOWN).select(da, radius))


rule(Op.DERIVATIVE_X, 1)(lambda ctx: derivative(ctx, 1))
rule(Op.DERIVATIVE_Y, 1)(lambda ctx: derivative(ctx, 2))


@rule(Op.PERTURB, 1)
def perturb(ctx: RuleContext) -> Register:
    """Round a result at random, up or down, by half a unit to a whole one.

    The same result of the same instruction is always rounded in the same way, as it is on a GPU.
    """
    a = ctx.a.value
    bits = a.reinterpreted() ^ to_integers(ctx.seed) * 0x2545F4914F6CDD1D
    bits = (bits ^ bits >> 29) * 0x3C79AC492BA7B653
    uniform = to_floats(bits >> 44) * 2.0**-20  # from -0.5 to 0.5
    change = ctx.noise * (uniform + (uniform < 0).select(-0.5, 0.5))
    return Register((a.as_float32().equals(a) | ~(abs(a) < math.inf)).select(a, a + a * change), ctx.a.radius)


# The variable's own value stands as the second operand.
rule(Op.SET, 2)(
    lambda ctx: Register(*((ctx.active > 0).select(new, old) for new, old in zip(ctx.a, ctx.b, strict=True)))
)


@rule(Op.INDEX, 3)
def index(ctx: RuleContext) -> RuleResult:
    """An index that is not plainly right is passed off as undefined. indexing.py then takes a closer look."""
    is_in_range = (ctx.a.value >= 0) & (ctx.a.value < ctx.b.value) & (ctx.a.radius < UNKNOWN)
    return RuleResult(ctx.c.value + ctx.n * ctx.a.value, ctx.n.like(0), ~is_in_range & (ctx.active > 0))
