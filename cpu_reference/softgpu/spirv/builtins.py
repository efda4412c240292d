"""Emit the instructions for GLSL's operators and built-in functions, by the specification's own formulas.

So each inherits its error bound from its formula. Where GLSL 4.60 (chapters 5 and 8) gives no result, the
value is tainted: by `undefined_if`, or by `apply(undefined=...)` where the instruction tests its own operand.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

from glports.cpu_reference.bounded import allowances
from glports.cpu_reference.bounded.allowances import ULP
from glports.cpu_reference.softgpu.instructions import Derivative, Kind, Op
from glports.cpu_reference.softgpu.program import Origin
from glports.cpu_reference.softgpu.spirv import lerps
from glports.cpu_reference.softgpu.spirv.builder import Operand, Scalar

Value: TypeAlias = list[Scalar]  # a vector, or a matrix column after column
BASE_E = TIES_TO_EVEN = COSINE = IS_INFINITE = IEEE = 1  # each, as `n`, picks the other form of its Op
TANH_LIMIT = 44  # where exp(2 x) overflows
TANH_OVERFLOWS = f"tanh() of a number beyond {TANH_LIMIT} overflows on some GPUs, and gives NaN there"


def minimum(a: Scalar, b: Operand) -> Scalar:
    return a.apply(Op.MIN, b)


def maximum(a: Scalar, b: Operand) -> Scalar:
    return a.apply(Op.MAX, b)


def clamp(x: Scalar, least: Scalar, greatest: Scalar) -> Scalar:
    result = minimum(maximum(x, least), greatest)
    return result.undefined_if(least > greatest, "clamp() with its minimum above its maximum")


def smoothstep(start: Scalar, end: Scalar, x: Scalar) -> Scalar:
    t = minimum(maximum((x - start) / (end - start), 0), 1)
    result = t * t * (3 - 2 * t)
    return result.undefined_if(start >= end, "smoothstep() whose first edge is not below its second")


def is_positive_constant(x: Scalar) -> bool:
    return (x.builder.known(x) or 0) > 0


def unchecked_sqrt(x: Scalar) -> Scalar:
    return x.apply(Op.SQRT)


def power(x: Scalar, y: Scalar) -> Scalar:
    result = x.apply(Op.POWER, y, undefined="pow() of a negative number")
    if is_positive_constant(y):
        return result
    return result.undefined_if(x.equals(0) & (y <= 0), "pow() of zero, to a power that is not above zero")


def exp(x: Scalar) -> Scalar:
    return x.apply(Op.EXP, n=BASE_E)


def log(x: Scalar) -> Scalar:
    return x.apply(Op.LOG, n=BASE_E)


def folded_constant(like: Scalar, value: float) -> Scalar:
    return like.builder.constant(value, like.kind, folded=True)


def arcsine(x: Scalar, name: str) -> Scalar:
    return x.apply(Op.ASIN, undefined=f"{name}() of a number outside -1 to 1")


def tanh(x: Scalar) -> Scalar:
    """Beyond 10 it rounds to 1. A driver that keeps to the formula overflows at TANH_LIMIT."""
    x.builder.warn_if(abs(x) > TANH_LIMIT, Origin.OVERFLOW, TANH_OVERFLOWS)
    grown = exp(2 * minimum(maximum(x, -10), 10))
    return ((grown - 1) / (grown + 1)).apply(Op.WIDEN, allowances.TANH_ERROR)


def sign(x: Scalar) -> Scalar:
    return (x > 0).select(x.like(1), (x < 0).select(x.like(-1), 0))


def quotient(a: Scalar, b: Scalar) -> Scalar:
    if is_positive_constant(b):
        return a / b
    result = (a / b).undefined_if(b.equals(0), "an integer division by zero")
    if a.kind == Kind.INT:
        return result.undefined_if(a.equals(-(2**31)) & b.equals(-1), "a division of the least int by -1")
    return result


def remainder(a: Scalar, b: Scalar) -> Scalar:
    result = a - a / b * b
    if not is_positive_constant(b):
        result = result.undefined_if(b.equals(0), "% by zero")
    if a.kind == Kind.INT:
        return result.undefined_if((a < 0) | (b < 0), "% with a negative operand")
    return result


def modulo(x: Scalar, y: Scalar) -> Scalar:
    return (x - y * (x / y).apply(Op.FLOOR)).undefined_if(y.equals(0), "mod() by zero")


def shift(op: Op, x: Scalar, count: Scalar) -> Scalar:
    result = x.apply(op, count)
    if x.builder.known(count) in range(32):
        return result
    return result.undefined_if((count < 0) | (count >= 32), "a shift by 32 or more, or by less than 0")


def to_integer(kind: Kind, x: Scalar) -> Scalar:
    what = "int() of too large a number"
    if kind == Kind.UINT:
        what = "uint() of a negative number, or of too large a one"
    return x.apply(Op.TO_WHOLE, kind=kind, undefined=what)


def to_float(kind: Kind, x: Scalar) -> Scalar:
    return x.apply(Op.NARROW, kind=kind) if kind == Kind.FLOAT else x.as_kind(kind)


def bitcast(kind: Kind, x: Scalar) -> Scalar:
    if x.kind == Kind.FLOAT:
        return x.apply(Op.BITS, kind=kind)
    if kind == Kind.FLOAT:
        return x.builder.compute(Op.FROM_BITS, kind, x, site=x.builder.origin(Origin.BITCAST))
    return x.as_kind(kind)


def to_half(x: Scalar) -> Scalar:
    """Return the bits of a 16-bit float. GLSL leaves the rounding open."""
    size = minimum(abs(x), 65536)
    exponent = maximum(size, 2.0**-14).apply(Op.EXPONENT, kind=Kind.INT)
    digits = size.apply(Op.SCALE, 11 - exponent)
    rounded = digits.apply(Op.ROUND, n=TIES_TO_EVEN)
    bits = (exponent + 13) * 1024 + rounded.apply(Op.TO_WHOLE, kind=Kind.INT)
    may_round_otherwise = digits.equals(rounded, negated=True) | (size < 2.0**-14)
    return (x < 0).select(bits + 32768, bits).as_kind(Kind.UINT).unsure_if(may_round_otherwise)


def from_half(word: Scalar) -> Scalar:
    exponent, digits = (word >> 10 & 31).as_kind(Kind.INT), (word & 1023).as_kind(Kind.FLOAT)
    size = exponent.equals(0).select(digits, digits + 1024).apply(Op.SCALE, maximum(exponent, 1) - 25)
    size = exponent.equals(0).select(size.apply(Op.WIDEN, size), size)  # a subnormal may be flushed
    size = exponent.equals(31).select(digits.equals(0).select(size.like(math.inf), math.nan), size)
    return (word & 32768).equals(0).select(size, -size)


def derivative(op: Op, how: Derivative, x: Scalar, what: str = "a derivative") -> Scalar:
    description = (
        f"{what}, where the pixels of a 2 × 2 quad have taken different paths,"  # "is undefined" follows
    )
    return x.builder.compute(op, x.kind, x, site=x.builder.origin(Origin.DERIVATIVE, description), n=how)


def fwidth(how: Derivative, x: Scalar) -> Scalar:
    return abs(derivative(Op.DERIVATIVE_X, how, x)) + abs(derivative(Op.DERIVATIVE_Y, how, x))


def check_bit_range(result: Scalar, offset: Scalar, bits: Scalar, name: str) -> Scalar:
    outside = (offset < 0) | (bits < 0) | (offset > 32) | (bits > 32) | (offset + bits > 32)
    return result.undefined_if(outside, f"{name}() of bits that lie outside the 32")


def bitfield_extract(x: Scalar, offset: Scalar, bits: Scalar) -> Scalar:
    field = bits.equals(0).select(x.like(0), x << (32 - offset - bits) >> (32 - bits))
    return check_bit_range(field, offset, bits, "bitfieldExtract")


def bitfield_insert(base: Scalar, insert: Scalar, offset: Scalar, bits: Scalar) -> Scalar:
    mask = (bits.equals(32).select(base.like(0), base.like(1) << bits) - 1) << offset
    return check_bit_range((base & ~mask) | ((insert << offset) & mask), offset, bits, "bitfieldInsert")


def highest_bit(x: Scalar) -> Scalar:
    return ((x < 0).select(~x, x) if x.kind == Kind.INT else x).apply(Op.HIGHEST_BIT, kind=Kind.INT)


def ldexp(x: Scalar, exponent: Scalar) -> Scalar:
    most = 1024 if x.kind == Kind.DOUBLE else 128
    top = x.apply(Op.EXPONENT, kind=Kind.INT) + exponent
    too_large = (exponent > most) | ((exponent > 0) & x.equals(0, negated=True) & (top > most))
    return x.apply(Op.SCALE, exponent).undefined_if(too_large, "ldexp() whose result is too large")


def frexp(x: Value) -> Value:
    exponents = [
        each.undefined_if(abs(each).equals(math.inf), "frexp() of infinity").apply(Op.EXPONENT, kind=Kind.INT)
        for each in x
    ]
    return [each.apply(Op.SCALE, -exponent) for each, exponent in zip(x, exponents, strict=True)] + exponents


def modf(x: Value) -> Value:
    integers = [each.apply(Op.TRUNC) for each in x]
    return [each - whole for each, whole in zip(x, integers, strict=True)] + integers


# A key lists the SPIR-V operations that share its rule. These rules are for one component, and a scalar
# operand is broadcast. A conversion also takes the result's Kind.
CONVERSIONS: dict[str, Callable[[Kind, Scalar], Scalar]] = {
    "ConvertFToU ConvertFToS": to_integer,
    "ConvertSToF ConvertUToF FConvert": to_float,
    "Bitcast": bitcast,
}
COMPONENTWISE: dict[str, Callable[..., Any]] = {
    "FAdd": lerps.add,
    "IAdd": operator.add,
    "FSub ISub": operator.sub,
    "FMul IMul VectorTimesScalar MatrixTimesScalar": operator.mul,
    "FNegate SNegate": operator.neg,
    "FDiv": lambda a, b: a.apply(Op.DIVIDE, b, undefined="0.0 / 0.0"),
    "FMod": modulo,
    "UDiv SDiv": quotient,
    "UMod SMod SRem": remainder,
    "FOrdEqual IEqual LogicalEqual": Scalar.equals,
    "FOrdNotEqual FUnordNotEqual INotEqual LogicalNotEqual": partial(Scalar.equals, negated=True),
    "FOrdLessThan ULessThan SLessThan": operator.lt,
    "FOrdLessThanEqual ULessThanEqual SLessThanEqual": operator.le,
    "FOrdGreaterThan UGreaterThan SGreaterThan": operator.gt,
    "FOrdGreaterThanEqual UGreaterThanEqual SGreaterThanEqual": operator.ge,
    "LogicalAnd BitwiseAnd": operator.and_,
    "LogicalOr BitwiseOr": operator.or_,
    "LogicalNot Not": operator.invert,
    "BitwiseXor": lambda a, b: a.apply(Op.BIT_XOR, b),
    "ShiftLeftLogical": partial(shift, Op.SHIFT_LEFT),
    "ShiftRightLogical ShiftRightArithmetic": partial(shift, Op.SHIFT_RIGHT),
    "BitFieldSExtract BitFieldUExtract": bitfield_extract,
    "BitFieldInsert": bitfield_insert,
    "BitReverse": lambda x: x.apply(Op.BIT_REVERSE),
    "BitCount": lambda x: x.apply(Op.BIT_COUNT),
    "FindILsb": lambda x: (x & -x).apply(Op.HIGHEST_BIT, kind=Kind.INT),
    "FindSMsb FindUMsb": highest_bit,
    "Select": Scalar.select,
    "CopyObject": lambda x: x,
    "IsNan": lambda x: x.apply(Op.IS_NAN, kind=Kind.BOOL),
    "IsInf": lambda x: x.apply(Op.IS_NAN, kind=Kind.BOOL, n=IS_INFINITE),
    "Round": lambda x: x.apply(Op.ROUND),
    "RoundEven": lambda x: x.apply(Op.ROUND, n=TIES_TO_EVEN),
    "Trunc": lambda x: x.apply(Op.TRUNC),
    "Floor": lambda x: x.apply(Op.FLOOR),
    "Ceil": lambda x: -(-x).apply(Op.FLOOR),
    "Fract": lambda x: x - x.apply(Op.FLOOR),
    "FAbs SAbs": abs,
    "FSign SSign": sign,
    "FMin UMin SMin": minimum,
    "FMax UMax SMax": maximum,
    "FClamp UClamp SClamp": clamp,
    "FMix": lambda a, b, t: a.apply(Op.MIX, b, t),
    "Step": lambda edge, x: (x < edge).select(x.like(0), 1),
    "SmoothStep": smoothstep,
    "Fma": lambda a, b, c: a * b + c,
    "Ldexp": ldexp,
    "Radians": lambda x: x * folded_constant(x, math.pi / 180),
    "Degrees": lambda x: x * folded_constant(x, 180 / math.pi),
    "Sin": lambda x: x.apply(Op.SIN),
    "Cos": lambda x: x.apply(Op.SIN, n=COSINE),
    "Tan": lambda x: x.apply(Op.SIN) / x.apply(Op.SIN, n=COSINE),
    "Asin": lambda x: arcsine(x, "asin"),
    "Acos": lambda x: folded_constant(x, math.pi / 2) - arcsine(x, "acos"),
    "Atan": lambda x: x.apply(Op.ATAN, 1),
    "Atan2": lambda y, x: y.apply(Op.ATAN, x).undefined_if(x.equals(0) & y.equals(0), "atan(0.0, 0.0)"),
    "Sinh": lambda x: 0.5 * (exp(x) - exp(-x)),
    "Cosh": lambda x: 0.5 * (exp(x) + exp(-x)),
    "Tanh": tanh,
    "Asinh": lambda x: sign(x) * log(abs(x) + unchecked_sqrt(x * x + 1)),
    "Acosh": lambda x: log(x + unchecked_sqrt(x * x - 1)).undefined_if(x < 1, "acosh() of a number below 1"),
    "Atanh": lambda x: (0.5 * log((1 + x) / (1 - x))).undefined_if(
        abs(x) >= 1, "atanh() of a number that is not between -1 and 1"
    ),
    "Pow": power,
    "Exp": exp,
    "Exp2": lambda x: x.apply(Op.EXP),
    "Log": lambda x: x.apply(Op.LOG, n=BASE_E, undefined="log() of a number that is not above zero"),
    "Log2": lambda x: x.apply(Op.LOG, undefined="log2() of a number that is not above zero"),
    "Sqrt": lambda x: x.apply(Op.SQRT, undefined="sqrt() of a negative number"),
    "InverseSqrt": lambda x: x.apply(
        Op.INVERSE_SQRT, undefined="inversesqrt() of a number that is not above zero"
    ),
    **{
        name + suffix: partial(rule, how)
        for suffix, how in (("", Derivative.EITHER), ("Fine", Derivative.FINE), ("Coarse", Derivative.COARSE))
        for name, rule in (
            ("DPdx", partial(derivative, Op.DERIVATIVE_X)),
            ("DPdy", partial(derivative, Op.DERIVATIVE_Y)),
            ("Fwidth", fwidth),
        )
    },
    # Which invocations share a subgroup is the driver's choice. Ours is that each is alone.
    "SubgroupAllKHR SubgroupAnyKHR": Scalar.unsure_if,
    "SubgroupAllEqualKHR": lambda x: x.like(1).unsure_if(),
}


def dot(a: Sequence[Scalar], b: Sequence[Scalar]) -> Scalar:
    return reduce(operator.add, map(operator.mul, a, b))


def length(x: Value) -> Scalar:
    return unchecked_sqrt(dot(x, x))


def normalize(x: Value) -> Value:
    scale = dot(x, x).apply(Op.INVERSE_SQRT, undefined="normalize() of zero")
    # It may also be a division by the length, which has the wider allowance.
    scale = scale.apply(
        Op.WIDEN,
        scale * ((allowances.NORMALIZE_ULPS - allowances.INVERSE_SQRT_ULPS - allowances.ROUNDING_ULPS) * ULP),
    )
    return [each * scale for each in x]


def cross(a: Value, b: Value) -> Value:
    return [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]


def reflect(incident: Value, normal: Value) -> Value:
    twice = 2 * dot(normal, incident)
    return [i - twice * n for i, n in zip(incident, normal, strict=True)]


def refract(incident: Value, normal: Value, ratio: Value) -> Value:
    eta = ratio[0].as_kind(incident[0].kind)
    cosine = dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    along = eta * cosine + unchecked_sqrt(maximum(k, 0))
    return [(k < 0).select(k.like(0), eta * i - along * n) for i, n in zip(incident, normal, strict=True)]


def faceforward(normal: Value, incident: Value, reference: Value) -> Value:
    facing = dot(reference, incident) < 0
    return [facing.select(each, -each) for each in normal]


def split(matrix: Value, rows: int) -> list[Value]:
    """Split a matrix into its columns."""
    return [matrix[start : start + rows] for start in range(0, len(matrix), rows)]


def product(left: Value, right: Value, inner: int) -> Value:
    """Multiply two matrices. A vector is a row on the left, and a column on the right."""
    rows = len(left) // inner
    return [dot(left[row::rows], column) for column in split(right, inner) for row in range(rows)]


def cofactor(columns: list[Value], column: int, row: int) -> Scalar:
    minor = [each[:row] + each[row + 1 :] for each in columns[:column] + columns[column + 1 :]]
    return -determinant(minor) if (column + row) % 2 else determinant(minor)


def determinant(columns: list[Value]) -> Scalar:
    if len(columns) == 1:
        return columns[0][0]
    return dot(columns[0], [cofactor(columns, 0, row) for row in range(len(columns))])


def inverse(matrix: Value) -> Value:
    size = math.isqrt(len(matrix))
    columns = split(matrix, size)
    adjugate = [cofactor(columns, row, column) for column in range(size) for row in range(size)]
    divisor = dot(columns[0], adjugate[::size])
    divisor = divisor.undefined_if(divisor.equals(0), "inverse() of a singular matrix")
    return [each / divisor for each in adjugate]


def join_fields(fields: Value) -> Value:
    bits = 32 // len(fields)
    return [reduce(operator.or_, ((each & (2**bits - 1)) << (bits * n) for n, each in enumerate(fields)))]


def pack(signed: bool, x: Value) -> Value:
    scale = 2 ** (32 // len(x) - signed) - 1
    rounded = [(minimum(maximum(each, -signed), 1) * scale).apply(Op.ROUND) for each in x]
    return join_fields([each.apply(Op.TO_WHOLE, kind=Kind.INT).as_kind(Kind.UINT) for each in rounded])


def unpack(signed: bool, bits: int, x: Value) -> Value:
    word = x[0].as_kind(Kind.INT if signed else Kind.UINT)
    fields = [(word << (32 - bits - start)) >> (32 - bits) for start in range(0, 32, bits)]
    return [maximum(each.as_kind(Kind.FLOAT) / (2 ** (bits - signed) - 1), -1) for each in fields]


def with_second_result(
    low: Callable[..., Scalar], high: Callable[..., Scalar]
) -> Callable[[Value, Value], Value]:
    """An operation with a second result: the carry, or the upper half."""
    return lambda a, b: [*map(low, a, b), *map(high, a, b)]


# Rules that take entire vectors and matrices.
VECTOR_RULES: dict[str, Callable[..., Value]] = {
    "Dot": lambda a, b: [dot(a, b)],
    "Length": lambda x: [length(x)],
    "Distance": lambda a, b: [length([*map(operator.sub, a, b)])],
    "Normalize": normalize,
    "Cross": cross,
    "Reflect": reflect,
    "Refract": refract,
    "FaceForward": faceforward,
    "Any": lambda x: [reduce(operator.or_, x)],
    "All": lambda x: [reduce(operator.and_, x)],
    "MatrixTimesVector": lambda matrix, vector: product(matrix, vector, len(vector)),
    "VectorTimesMatrix": lambda vector, matrix: product(vector, matrix, len(vector)),
    "OuterProduct": lambda column, row: product(column, row, 1),
    "Determinant": lambda matrix: [determinant(split(matrix, math.isqrt(len(matrix))))],
    "MatrixInverse": inverse,
    "CompositeConstruct": lambda *parts: [each for part in parts for each in part],
    "Modf ModfStruct": modf,
    "Frexp FrexpStruct": frexp,
    "IAddCarry": with_second_result(operator.add, lambda a, b: (a + b < a).as_kind(a.kind)),
    "ISubBorrow": with_second_result(operator.sub, lambda a, b: (a < b).as_kind(a.kind)),
    "UMulExtended SMulExtended": with_second_result(operator.mul, lambda a, b: a.apply(Op.HIGH_PRODUCT, b)),
    "PackUnorm4x8 PackUnorm2x16": partial(pack, False),
    "PackSnorm4x8 PackSnorm2x16": partial(pack, True),
    "PackHalf2x16": lambda x: join_fields([*map(to_half, x)]),
    "PackDouble2x32": lambda x: [x[0].apply(Op.FROM_DOUBLE_BITS, x[1], kind=Kind.DOUBLE)],
    "UnpackUnorm4x8": partial(unpack, False, 8),
    "UnpackSnorm4x8": partial(unpack, True, 8),
    "UnpackUnorm2x16": partial(unpack, False, 16),
    "UnpackSnorm2x16": partial(unpack, True, 16),
    "UnpackHalf2x16": lambda x: [from_half(x[0]), from_half(x[0] >> 16)],
    "UnpackDouble2x32": lambda x: [x[0].apply(Op.DOUBLE_BITS, kind=Kind.UINT, n=word) for word in (0, 1)],
}


def by_name(table: dict[str, Any]) -> dict[str, Any]:
    return {name: rule for names, rule in table.items() for name in names.split()}


CONVERSIONS = by_name(CONVERSIONS)
COMPONENTWISE = by_name(COMPONENTWISE)
VECTOR_RULES = by_name(VECTOR_RULES)
# A shader that tests for NaN counts on IEEE arithmetic, where 0.0 / 0.0 has a result.
COMPONENTWISE["IeeeDiv"] = lambda a, b: a.apply(Op.DIVIDE, b, n=IEEE)


def evaluate(name: str, kinds: list[Kind], operands: list[Value]) -> Value:
    """`kinds` are those of the result's scalars."""
    if name in VECTOR_RULES:
        return VECTOR_RULES[name](*operands)
    spread = zip(*(each * len(kinds) if len(each) == 1 else each for each in operands), strict=True)
    if name in CONVERSIONS:
        return [CONVERSIONS[name](kinds[0], *each) for each in spread]
    return [COMPONENTWISE[name](*each).as_kind(kind) for each, kind in zip(spread, kinds, strict=True)]
