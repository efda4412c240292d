"""The instructions that only compute. Floats follow the twins' own rules, from cpu_reference/bounded/.

Each loop is over a range of lanes, busy or idle, so that the compiler can use the processor's vectors.
"""

import math
from collections.abc import Callable

import numpy as np

from glports.cpu_reference.bounded import functions as glsl
from glports.cpu_reference.bounded.numbers import (
    HUGE,
    TINY,
    Num,
    add,
    converted,
    divide,
    high,
    low,
    multiply,
    spanning,
    unbounded,
)
from glports.cpu_reference.compiling.jit import helper, inlined, lean_helper
from glports.cpu_reference.machine.code import CLEAN, ORDERED, UNSURE, Function, Kind, Op, int64, unsigned

Row = np.ndarray  # one register's values, radii or taints, in a range of lanes
DOUBLE_ULP = 2.0**-52


def in_every_lane(rule: Callable[[Num, Num], Num]) -> Callable[..., None]:
    def loop(value: Row, radius: Row, a: Row, a_radius: Row, b: Row, b_radius: Row) -> None:
        for lane in range(len(value)):
            result = rule(Num(a[lane], a_radius[lane]), Num(b[lane], b_radius[lane]))
            value[lane] = result.value
            radius[lane] = result.radius

    return lean_helper(loop)


@inlined
def subtract(a: Num, b: Num) -> Num:
    return add(a, -b)


add_all = in_every_lane(add)
subtract_all = in_every_lane(subtract)
multiply_all = in_every_lane(multiply)
divide_all = in_every_lane(divide)
sqrt_all = in_every_lane(inlined(lambda a, b: glsl.sqrt(a)))
inversesqrt_all = in_every_lane(inlined(lambda a, b: glsl.inversesqrt(a)))


@lean_helper
def cancel_twins(radius: Row, a: Row, a_radius: Row, b: Row, b_radius: Row) -> None:
    """Two numbers with the very same value and radius are one quantity, whose error cancels."""
    for lane in range(len(radius)):
        if a[lane] == b[lane] and a_radius[lane] == b_radius[lane] < math.inf:
            radius[lane] = 0.0


@lean_helper
def greater_taint(taint: Row, a: Row, b: Row) -> None:
    for lane in range(len(taint)):
        taint[lane] = max(a[lane], b[lane])


@lean_helper
def copy(to: Row, source: Row) -> None:
    for lane in range(len(to)):
        to[lane] = source[lane]


@lean_helper
def copy_where(to: Row, source: Row, active: Row) -> None:
    for lane in range(len(to)):
        to[lane] = source[lane] if active[lane] else to[lane]


@lean_helper
def taint_where(taint: Row, condition: Row, site: int) -> None:
    for lane in range(len(taint)):
        taint[lane] = site if (condition[lane] != 0.0) & (taint[lane] <= ORDERED) else taint[lane]


@lean_helper
def index_all(
    address: Row, taint: Row, active: Row, index: Row, length: float, base: Row, stride: int
) -> int:
    """Returns how many lanes need a closer look."""
    odd = 0
    for lane in range(len(address)):
        address[lane] = base[lane] + stride * index[lane]
        odd += active[lane] & ((taint[lane] != CLEAN) | (index[lane] < 0.0) | (index[lane] >= length))
    return odd


@inlined
def wrapped(whole: float, signed: bool) -> float:
    """Modulo 2^32. All of this is exact below 2^53."""
    shift = 2.0**31 if signed else 0.0
    return whole - np.floor((whole + shift) * 2.0**-32) * 2.0**32


@lean_helper
def whole_all(op: int, signed: bool, value: Row, radius: Row, a: Row, b: Row) -> None:
    if op == Op.WHOLE_MULTIPLY:
        for lane in range(len(value)):
            upper = np.floor(a[lane] * 2.0**-16)  # in two halves, so that no product passes 2^53
            lower = a[lane] - upper * 2.0**16
            value[lane] = wrapped(wrapped(upper * b[lane], False) * 2.0**16 + lower * b[lane], signed)
    else:
        sign = 1.0 if op == Op.WHOLE_ADD else -1.0
        for lane in range(len(value)):
            value[lane] = wrapped(a[lane] + sign * b[lane], signed)
    for lane in range(len(value)):
        radius[lane] = 0.0


@lean_helper
def compare_all(
    op: int, negated: bool, ties: bool, value: Row, taint: Row, a: Row, a_radius: Row, b: Row, b_radius: Row
) -> None:
    """With `ties`, two numbers that are the very same are equal, whatever their radius."""
    for lane in range(len(value)):
        reach = a_radius[lane] + b_radius[lane]
        equal = a[lane] == b[lane]
        decided = (
            (abs(a[lane] - b[lane]) > reach)
            | (equal & (reach == 0.0))
            | (equal & ties & (a_radius[lane] == b_radius[lane]) & (reach < math.inf))
        )
        holds = a[lane] < b[lane] if op == Op.LESS else equal
        value[lane] = 1.0 if holds != negated else 0.0
        taint[lane] = max(taint[lane], CLEAN if decided else UNSURE)


@lean_helper
def and_all(settles: float, value: Row, taint: Row, a: Row, a_taint: Row, b: Row, b_taint: Row) -> None:
    """False settles an `and`, and true an `or`, whatever the other operand is."""
    for lane in range(len(value)):
        by_a = a_taint[lane] if a[lane] == settles and a_taint[lane] <= ORDERED else taint[lane]
        by_b = b_taint[lane] if b[lane] == settles and b_taint[lane] <= ORDERED else taint[lane]
        if min(by_a, by_b) == CLEAN or taint[lane] > ORDERED:
            taint[lane] = min(by_a, by_b)
        value[lane] = settles if a[lane] == settles or b[lane] == settles else 1.0 - settles


@inlined
def chosen(kind: int, holds: bool, doubt: int, a: Num, a_taint: int, b: Num, b_taint: int) -> tuple[Num, int]:
    """`holds ? a : b`, where `doubt` is the condition's taint."""
    first, first_taint = (a, a_taint) if holds else (b, b_taint)
    other, other_taint = (b, b_taint) if holds else (a, a_taint)
    if doubt != UNSURE:
        return first, max(doubt, first_taint)
    if max(first_taint, other_taint) == CLEAN and (kind <= Kind.DOUBLE or a.value == b.value):
        return Num(first.value, max(first.radius, abs(a.value - b.value) + other.radius)), CLEAN
    return first, UNSURE


@helper
def in_double(value: float, radius: float, ulps: float) -> Num:
    """The allowance is doubled, because our own float64 rounds as much as the driver's."""
    reach = abs(value) + radius
    if not reach < math.inf:
        return unbounded()
    return Num(value, radius + 2.0 * ulps * DOUBLE_ULP * reach)


@helper
def is_short(x: Num) -> bool:
    """Whether it is a whole number so small that sums and products of two such are exact."""
    return x.radius == 0.0 and abs(x.value) < 2.0**26 and x.value == np.floor(x.value)


@helper
def of_doubles(function: int, a: Num, b: Num) -> Num:
    ulps = 0.0 if is_short(a) and is_short(b) else 1.0
    if function == Function.DOUBLE_ADD:
        return in_double(a.value + b.value, a.radius + b.radius, ulps)
    if function == Function.DOUBLE_MULTIPLY:
        radius = abs(a.value) * b.radius + abs(b.value) * a.radius + a.radius * b.radius
        return in_double(a.value * b.value, radius, ulps)
    # GLSL asks no more precision of a double's division and root than of a float's.
    if function == Function.DOUBLE_DIVIDE:
        if not abs(b.value) > b.radius:
            return unbounded()
        quotient = a.value / b.value
        radius = (a.radius + abs(quotient) * b.radius) / (abs(b.value) - b.radius)
        return in_double(quotient, radius, 2.5 * 2.0**28)
    root = spanning(math.sqrt(a.value), math.sqrt(max(low(a), 0.0)), math.sqrt(high(a)))
    return in_double(root.value, root.radius, 4.5 * 2.0**28)


@helper
def to_whole_number(function: int, a: Num) -> Num:
    """Near a jump, the radius reaches the other side."""
    if function == Function.FLOOR:
        return spanning(np.floor(a.value), np.floor(low(a)), np.floor(high(a)))
    if function == Function.TRUNC:
        return spanning(np.trunc(a.value), np.trunc(low(a)), np.trunc(high(a)))
    if function == Function.ROUND_EVEN or not abs(a.value) < 2.0**51:
        return spanning(np.rint(a.value), np.rint(low(a)), np.rint(high(a)))
    return spanning(np.rint(a.value), np.ceil(low(a) - 0.5), np.floor(high(a) + 0.5))


@helper
def of_floats(function: int, kind: int, a: Num, b: Num, c: Num) -> Num:
    if function == Function.NEGATE:
        return -a
    if function == Function.ABS:
        return abs(a)
    if function <= Function.MAX:
        if math.isnan(a.value) or math.isnan(b.value):
            return unbounded()
        if a.radius == 0.0 and b.radius == 0.0:  # infinity included
            return Num(min(a.value, b.value) if function == Function.MIN else max(a.value, b.value), 0.0)
        return glsl.smaller(a, b) if function == Function.MIN else -glsl.smaller(-a, -b)
    if function == Function.MIX:
        return glsl.mix(a, b, c)
    if function <= Function.TRUNC:
        return to_whole_number(function, a)
    if function <= Function.EXP2:
        return glsl.exponential(a, math.e if function == Function.EXP else 2.0)
    if function <= Function.LOG2:
        return glsl.logarithm(a, math.e if function == Function.LOG else 2.0)
    if function == Function.POWER:
        return glsl.power(a, b)
    if function <= Function.COS:
        return glsl.wave(math.sin(a.value) if function == Function.SIN else math.cos(a.value), a)
    if function == Function.ASIN:
        return glsl.asin(a)
    if function == Function.ATAN:
        return glsl.arctangent(a, b)
    if function == Function.NARROW:
        narrow = converted(a.value)
        return Num(
            narrow.value,
            narrow.radius + a.radius * (1.0 + 2.0**-22) + 2.0**-23 * abs(a.value) * (a.radius > 0),
        )
    if function == Function.SCALE:
        scale = 2.0 ** min(max(b.value, -1000.0), 1000.0)
        if kind == Kind.DOUBLE:
            return Num(a.value * scale, a.radius * scale)
        flushed = TINY if a.value != 0.0 and (abs(a.value) * scale < TINY or b.value < -126) else 0.0
        return (
            Num(a.value * scale, a.radius * scale + flushed) if abs(a.value) * scale <= HUGE else unbounded()
        )
    if function == Function.WIDEN_BOUND:
        return Num(a.value, a.radius + b.value)
    return of_doubles(function, a, b)


@helper
def of_bits(function: int, a: Num, b: Num, lenient: bool) -> tuple[float, float, bool]:
    """A value, its radius, and whether it is certain."""
    exact = a.radius == 0.0 and not math.isnan(a.value)
    # A compiler need not keep the sign of a zero.
    plain = exact and (a.value != 0.0 or not (lenient or math.copysign(1.0, a.value) < 0.0))
    if function == Function.TO_WHOLE:
        if not abs(a.value) < 2.0**33:
            return 0.0, 0.0, False
        return np.trunc(a.value) + 0.0, 0.0, np.trunc(low(a)) == np.trunc(high(a))
    if function == Function.EXPONENT:
        exponent = math.frexp(a.value)[1]
        same = math.frexp(low(a))[1] == exponent == math.frexp(high(a))[1]
        return float(exponent), 0.0, same and (exact or low(abs(a)) > 0.0) and not 0.0 < abs(a.value) < TINY
    if function <= Function.IS_INF:
        holds = math.isnan(a.value) if function == Function.IS_NAN else math.isinf(a.value)
        return (1.0 if holds else 0.0), 0.0, a.radius < math.inf and not math.isnan(a.value)
    if function == Function.BITS:
        return float(np.float32(a.value).view(np.uint32)), 0.0, plain
    if function == Function.HALF_BITS:
        fraction, exponent = math.frexp(abs(a.value))
        digits = fraction * 2048.0
        bits = (exponent + 13) * 1024.0 + np.floor(digits) + (32768.0 if a.value < 0.0 else 0.0)
        fits = -13 <= exponent <= 16 and digits == np.floor(digits)  # GLSL leaves the rounding open
        return (bits if fits and a.value != 0.0 else 0.0), 0.0, plain and fits
    if function == Function.DOUBLE_BITS:
        both = np.float64(a.value).view(np.int64)
        return float((both >> 32 if b.value else both) & 0xFFFFFFFF), 0.0, plain
    word = int64(a.value) & 0xFFFFFFFF
    if function == Function.FROM_BITS:
        return np.float64(np.uint32(word).view(np.float32)), 0.0, True
    if function == Function.FROM_HALF_BITS:
        exponent, digits = word >> 10 & 31, float(word & 1023)
        size = math.ldexp(digits + 1024.0, exponent - 25) if exponent else digits * 2.0**-24
        return (-size if word & 32768 else size), (0.0 if exponent else size), exponent < 31
    if function == Function.FROM_DOUBLE_BITS:
        return np.int64(np.int64(b.value) << 32 | word).view(np.float64), 0.0, True
    return 0.0, 0.0, False


@helper
def of_integers(function: int, a: int, b: int) -> int:
    """Not yet wrapped. Where GLSL gives no result, the translation has put a taint on ours."""
    if function <= Function.REMAINDER:
        quotient = abs(a) // max(abs(b), 1) * (1 if (a < 0) == (b < 0) else -1)
        return quotient if function == Function.QUOTIENT else a - quotient * b
    if function == Function.SHIFT_LEFT:
        return a << min(max(b, 0), 32)
    if function == Function.SHIFT_RIGHT:
        return a >> min(max(b, 0), 32)
    if function == Function.BIT_AND:
        return a & b
    if function == Function.BIT_OR:
        return a | b
    if function == Function.BIT_XOR:
        return a ^ b
    if function == Function.HIGH_PRODUCT:
        return a * b >> 32
    count, reverse, highest = 0, 0, -1
    for bit in range(32):
        if a >> bit & 1:
            count += 1
            reverse |= 1 << 31 - bit
            highest = bit
    if function == Function.BIT_COUNT:
        return count
    return reverse if function == Function.BIT_REVERSE else highest


@lean_helper
def function_all(
    function: int,
    kind: int,
    lenient: bool,
    value: np.ndarray,
    radius: np.ndarray,
    taint: np.ndarray,
    active: Row,
    registers: tuple[int, int, int, int],
    start: int,
    end: int,
) -> None:
    to, a, b, c = registers
    for lane in range(unsigned(start), unsigned(end)):
        if not active[lane]:
            continue
        x = Num(value[a, lane], radius[a, lane])
        y = Num(value[b, lane], radius[b, lane])
        tainted = max(taint[a, lane], taint[b, lane], taint[c, lane])
        if function < Function.TO_WHOLE:
            result = of_floats(function, kind, x, y, Num(value[c, lane], radius[c, lane]))
            if not result.radius >= 0.0:
                result = unbounded()
        elif function < Function.QUOTIENT:
            number, reach, certain = of_bits(function, x, y, lenient)
            result = Num(wrapped(number, kind == Kind.INT) if kind >= Kind.INT else number, reach)
            tainted = max(tainted, CLEAN if certain else UNSURE)
        else:
            whole = of_integers(function, int64(x.value), int64(y.value)) & 0xFFFFFFFF
            result = Num(wrapped(float(whole), kind == Kind.INT), 0.0)
        value[to, lane] = result.value
        radius[to, lane] = result.radius
        taint[to, lane] = tainted
