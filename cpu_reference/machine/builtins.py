"""GLSL's operators and built-in functions, each written as the formula that the specification gives for it.

So each inherits its bound from that formula. `undefined_if` marks every case for which the specification
(GLSL 4.60, chapters 5 and 8) gives no result.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

from glports.cpu_reference.machine.builder import Operand, Scalar
from glports.cpu_reference.machine.code import Function as F
from glports.cpu_reference.machine.code import Kind

Value: TypeAlias = list[Scalar]  # a vector, or a matrix column after column


def minimum(a: Scalar, b: Operand) -> Scalar:
    return a.apply(F.MIN, b)


def maximum(a: Scalar, b: Operand) -> Scalar:
    return a.apply(F.MAX, b)


def clamp(x: Scalar, least: Scalar, greatest: Scalar) -> Scalar:
    crossed = least > greatest
    return minimum(maximum(x, least), greatest).undefined_if(
        crossed, "clamp() with its minimum above its maximum"
    )


def smoothstep(start: Scalar, end: Scalar, x: Scalar) -> Scalar:
    t = minimum(maximum((x - start) / (end - start), 0), 1)
    return (t * t * (3 - 2 * t)).undefined_if(
        start >= end, "smoothstep() whose first edge is not below its second"
    )


def mix(a: Scalar, b: Scalar, t: Scalar) -> Scalar:
    return a * (1 - t) + b * t if a.kind == Kind.DOUBLE else a.apply(F.MIX, b, t)


def root(x: Scalar) -> Scalar:
    return x.apply(F.DOUBLE_SQRT if x.kind == Kind.DOUBLE else F.SQRT)


def inversesqrt(x: Scalar) -> Scalar:
    result = 1 / root(x) if x.kind == Kind.DOUBLE else x.apply(F.INVERSE_SQRT)
    return result.undefined_if(x <= 0, "inversesqrt() of a number that is not above zero")


def power(x: Scalar, y: Scalar) -> Scalar:
    result = x.apply(F.POWER, y).undefined_if(
        x.equals(0) & (y <= 0), "pow() of zero, to a power that is not above zero"
    )
    return result.undefined_if(x < 0, "pow() of a negative number")


def logarithm(function: F, x: Scalar) -> Scalar:
    return x.apply(function).undefined_if(
        x <= 0, f"{function.name.lower()}() of a number that is not above zero"
    )


def inexact(like: Scalar, value: float) -> Scalar:
    return like.builder.constant(value, like.kind, folded=True)


def arcsine(x: Scalar, name: str) -> Scalar:
    return x.apply(F.ASIN).undefined_if(abs(x) > 1, f"{name}() of a number outside -1 to 1")


def tanh(x: Scalar) -> Scalar:
    """Beyond 10 it is 1 to within a float's precision, and the formula would overflow."""
    grown = (2 * minimum(maximum(x, -10), 10)).apply(F.EXP)
    return ((grown - 1) / (grown + 1)).apply(F.WIDEN_BOUND, 2.0**-21)


def sign(x: Scalar) -> Scalar:
    return (x > 0).select(x.like(1), (x < 0).select(x.like(-1), 0))


def quotient(a: Scalar, b: Scalar) -> Scalar:
    result = (a / b).undefined_if(b.equals(0), "an integer division by zero")
    if a.kind == Kind.INT:
        return result.undefined_if(a.equals(-(2**31)) & b.equals(-1), "a division of the least int by -1")
    return result


def remainder(a: Scalar, b: Scalar) -> Scalar:
    result = a.apply(F.REMAINDER, b).undefined_if(b.equals(0), "% by zero")
    return (
        result.undefined_if((a < 0) | (b < 0), "% with a negative operand") if a.kind == Kind.INT else result
    )


def shifted(function: F, x: Scalar, count: Scalar) -> Scalar:
    if 0 <= (known if (known := x.builder.known(count)) is not None else -1) < 32:
        return x.apply(function, count)
    return x.apply(function, count).undefined_if(
        (count < 0) | (count >= 32), "a shift by 32 or more, or by less than 0"
    )


def to_whole(kind: Kind, x: Scalar) -> Scalar:
    # Such a number converts to nothing sure, so the sure taint is put on it first.
    if kind == Kind.UINT:
        x = x.undefined_if(x < 0, "uint() of a negative number").undefined_if(
            x >= 2.0**32, "uint() of too large a number"
        )
    else:
        x = x.undefined_if((x < -(2.0**31)) | (x >= 2.0**31), "int() of too large a number")
    return x.apply(F.TO_WHOLE, kind=kind)


def to_real(kind: Kind, x: Scalar) -> Scalar:
    return x.apply(F.NARROW, kind=kind) if kind == Kind.FLOAT else x.as_kind(kind)


def bitcast(kind: Kind, x: Scalar) -> Scalar:
    if x.kind == Kind.FLOAT:
        return x.apply(F.BITS, kind=kind)
    return x.apply(F.FROM_BITS, kind=kind) if kind == Kind.FLOAT else x.as_kind(kind)


def in_a_word(result: Scalar, offset: Scalar, bits: Scalar, name: str) -> Scalar:
    outside = (offset < 0) | (bits < 0) | (offset > 32) | (bits > 32) | (offset + bits > 32)
    return result.undefined_if(outside, f"{name}() of bits that lie outside the 32")


def bitfield_extract(x: Scalar, offset: Scalar, bits: Scalar) -> Scalar:
    field = bits.equals(0).select(x.like(0), x << (32 - offset - bits) >> (32 - bits))
    return in_a_word(field, offset, bits, "bitfieldExtract")


def bitfield_insert(base: Scalar, insert: Scalar, offset: Scalar, bits: Scalar) -> Scalar:
    mask = ((base.like(1) << bits) - 1) << offset
    return in_a_word(base & ~mask | insert << offset & mask, offset, bits, "bitfieldInsert")


def highest_bit(x: Scalar) -> Scalar:
    return ((x < 0).select(~x, x) if x.kind == Kind.INT else x).apply(F.HIGHEST_BIT, kind=Kind.INT)


def ldexp(x: Scalar, exponent: Scalar) -> Scalar:
    most = 1024 if x.kind == Kind.DOUBLE else 128
    top = x.apply(F.EXPONENT, kind=Kind.INT) + exponent
    too_large = (exponent > most) | ((exponent > 0) & x.equals(0, negated=True) & (top > most))
    return x.apply(F.SCALE, exponent).undefined_if(too_large, "ldexp() whose result is too large")


def frexp(x: Value) -> Value:
    exponents = [
        each.undefined_if(abs(each).equals(math.inf), "frexp() of infinity").apply(F.EXPONENT, kind=Kind.INT)
        for each in x
    ]
    return [each.apply(F.SCALE, -exponent) for each, exponent in zip(x, exponents, strict=True)] + exponents


def modf(x: Value) -> Value:
    wholes = [each.apply(F.TRUNC) for each in x]
    return [each - whole for each, whole in zip(x, wholes, strict=True)] + wholes


# Of one component each. A scalar operand stands for all. The first argument is the Kind of the result.
CONVERSIONS: dict[str, Callable[[Kind, Scalar], Scalar]] = {
    "ConvertFToU ConvertFToS": to_whole,
    "ConvertSToF ConvertUToF FConvert": to_real,
    "Bitcast": bitcast,
}
COMPONENTWISE: dict[str, Callable[..., Any]] = {
    "FAdd IAdd": operator.add,
    "FSub ISub": operator.sub,
    "FMul IMul VectorTimesScalar MatrixTimesScalar": operator.mul,
    "FNegate SNegate": operator.neg,
    "FDiv": lambda a, b: (a / b).undefined_if(a.equals(0) & b.equals(0), "0.0 / 0.0"),
    "FMod": lambda x, y: (x - y * (x / y).apply(F.FLOOR)).undefined_if(y.equals(0), "mod() by zero"),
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
    "BitwiseXor": lambda a, b: a.apply(F.BIT_XOR, b),
    "ShiftLeftLogical": partial(shifted, F.SHIFT_LEFT),
    "ShiftRightLogical ShiftRightArithmetic": partial(shifted, F.SHIFT_RIGHT),
    "BitFieldSExtract BitFieldUExtract": bitfield_extract,
    "BitFieldInsert": bitfield_insert,
    "BitReverse": lambda x: x.apply(F.BIT_REVERSE),
    "BitCount": lambda x: x.apply(F.BIT_COUNT),
    "FindILsb": lambda x: (x & -x).apply(F.HIGHEST_BIT, kind=Kind.INT),
    "FindSMsb FindUMsb": highest_bit,
    "Select": Scalar.select,
    "CopyObject": lambda x: x,
    "IsNan": lambda x: x.apply(F.IS_NAN, kind=Kind.BOOL),
    "IsInf": lambda x: x.apply(F.IS_INF, kind=Kind.BOOL),
    "Round": lambda x: x.apply(F.ROUND),
    "RoundEven": lambda x: x.apply(F.ROUND_EVEN),
    "Trunc": lambda x: x.apply(F.TRUNC),
    "Floor": lambda x: x.apply(F.FLOOR),
    "Ceil": lambda x: -(-x).apply(F.FLOOR),
    "Fract": lambda x: x - x.apply(F.FLOOR),
    "FAbs SAbs": abs,
    "FSign SSign": sign,
    "FMin UMin SMin": minimum,
    "FMax UMax SMax": maximum,
    "FClamp UClamp SClamp": clamp,
    "FMix": mix,
    "Step": lambda edge, x: (x < edge).select(x.like(0), 1),
    "SmoothStep": smoothstep,
    "Fma": lambda a, b, c: a * b + c,
    "Ldexp": ldexp,
    "Radians": lambda x: x * inexact(x, math.pi / 180),
    "Degrees": lambda x: x * inexact(x, 180 / math.pi),
    "Sin": lambda x: x.apply(F.SIN),
    "Cos": lambda x: x.apply(F.COS),
    "Tan": lambda x: x.apply(F.SIN) / x.apply(F.COS),
    "Asin": lambda x: arcsine(x, "asin"),
    "Acos": lambda x: inexact(x, math.pi / 2) - arcsine(x, "acos"),
    "Atan": lambda x: x.apply(F.ATAN, 1),
    "Atan2": lambda y, x: y.apply(F.ATAN, x).undefined_if(x.equals(0) & y.equals(0), "atan(0.0, 0.0)"),
    "Sinh": lambda x: 0.5 * (x.apply(F.EXP) - (-x).apply(F.EXP)),
    "Cosh": lambda x: 0.5 * (x.apply(F.EXP) + (-x).apply(F.EXP)),
    "Tanh": tanh,
    "Asinh": lambda x: sign(x) * (abs(x) + root(x * x + 1)).apply(F.LOG),
    "Acosh": lambda x: (x + root(x * x - 1)).apply(F.LOG).undefined_if(x < 1, "acosh() of a number below 1"),
    "Atanh": lambda x: (0.5 * ((1 + x) / (1 - x)).apply(F.LOG)).undefined_if(
        abs(x) >= 1, "atanh() of a number that is not between -1 and 1"
    ),
    "Pow": power,
    "Exp": lambda x: x.apply(F.EXP),
    "Exp2": lambda x: x.apply(F.EXP2),
    "Log": partial(logarithm, F.LOG),
    "Log2": partial(logarithm, F.LOG2),
    "Sqrt": lambda x: root(x).undefined_if(x < 0, "sqrt() of a negative number"),
    "InverseSqrt": inversesqrt,
    # Which invocations share a subgroup is the driver's choice.
    "SubgroupAllKHR SubgroupAnyKHR SubgroupAllEqualKHR": lambda x: x.apply(F.UNKNOWN, kind=Kind.BOOL),
}


def dot(a: Sequence[Scalar], b: Sequence[Scalar]) -> Scalar:
    return reduce(operator.add, map(operator.mul, a, b))


def length(x: Value) -> Scalar:
    return root(dot(x, x))


def normalize(x: Value) -> Value:
    size = length(x).undefined_if(
        reduce(operator.and_, (each.equals(0) for each in x)), "normalize() of zero"
    )
    return [each / size for each in x]


def cross(a: Value, b: Value) -> Value:
    return [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]


def reflect(incident: Value, normal: Value) -> Value:
    twice = 2 * dot(normal, incident)
    return [i - twice * n for i, n in zip(incident, normal, strict=True)]


def refract(incident: Value, normal: Value, ratio: Value) -> Value:
    eta = ratio[0].as_kind(incident[0].kind)
    cosine = dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    along = eta * cosine + root(maximum(k, 0))
    return [(k < 0).select(k.like(0), eta * i - along * n) for i, n in zip(incident, normal, strict=True)]


def faceforward(normal: Value, incident: Value, reference: Value) -> Value:
    facing = dot(reference, incident) < 0
    return [facing.select(each, -each) for each in normal]


def split(matrix: Value, rows: int) -> list[Value]:
    """Its columns."""
    return [matrix[start : start + rows] for start in range(0, len(matrix), rows)]


def product(left: Value, right: Value, inner: int) -> Value:
    """Of two matrices. A vector is a row on the left, and a column on the right."""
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


def joined(fields: Value) -> Value:
    bits = 32 // len(fields)
    return [reduce(operator.or_, ((each & (1 << bits) - 1) << bits * n for n, each in enumerate(fields)))]


def pack(signed: bool, x: Value) -> Value:
    scale = 2 ** (32 // len(x) - signed) - 1
    rounded = [(minimum(maximum(each, -signed), 1) * scale).apply(F.ROUND) for each in x]
    return joined([each.apply(F.TO_WHOLE, kind=Kind.UINT) for each in rounded])


def unpack(signed: bool, bits: int, x: Value) -> Value:
    word = x[0].as_kind(Kind.INT if signed else Kind.UINT)
    fields = [word << 32 - bits - start >> 32 - bits for start in range(0, 32, bits)]
    return [maximum(each.as_kind(Kind.FLOAT) / (2 ** (bits - signed) - 1), -1) for each in fields]


def extended(low: Callable[..., Scalar], high: Callable[..., Scalar]) -> Callable[[Value, Value], Value]:
    """An operation with a second result: the carry, or the upper half."""
    return lambda a, b: [*map(low, a, b), *map(high, a, b)]


# Of whole vectors and matrices.
WHOLE: dict[str, Callable[..., Value]] = {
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
    "IAddCarry": extended(operator.add, lambda a, b: (a + b < a).as_kind(a.kind)),
    "ISubBorrow": extended(operator.sub, lambda a, b: (a < b).as_kind(a.kind)),
    "UMulExtended SMulExtended": extended(operator.mul, lambda a, b: a.apply(F.HIGH_PRODUCT, b)),
    "PackUnorm4x8 PackUnorm2x16": partial(pack, False),
    "PackSnorm4x8 PackSnorm2x16": partial(pack, True),
    "PackHalf2x16": lambda x: joined([each.apply(F.HALF_BITS, kind=Kind.UINT) for each in x]),
    "PackDouble2x32": lambda x: [x[0].apply(F.FROM_DOUBLE_BITS, x[1], kind=Kind.DOUBLE)],
    "UnpackUnorm4x8": partial(unpack, False, 8),
    "UnpackSnorm4x8": partial(unpack, True, 8),
    "UnpackUnorm2x16": partial(unpack, False, 16),
    "UnpackSnorm2x16": partial(unpack, True, 16),
    "UnpackHalf2x16": lambda x: [
        each.apply(F.FROM_HALF_BITS, kind=Kind.FLOAT) for each in (x[0], x[0] >> 16)
    ],
    "UnpackDouble2x32": lambda x: [x[0].apply(F.DOUBLE_BITS, word, kind=Kind.UINT) for word in (0, 1)],
}


def by_name(table: dict[str, Any]) -> dict[str, Any]:
    return {name: rule for names, rule in table.items() for name in names.split()}


CONVERSIONS = by_name(CONVERSIONS)
COMPONENTWISE = by_name(COMPONENTWISE)
WHOLE = by_name(WHOLE)
# A shader that asks isnan() counts on IEEE arithmetic, where 0.0 / 0.0 has a result.
COMPONENTWISE["IeeeDiv"] = operator.truediv


def evaluate(name: str, kinds: list[Kind], operands: list[Value]) -> Value:
    """`kinds` are those of the result's scalars."""
    if name in WHOLE:
        return WHOLE[name](*operands)
    spread = zip(*(each * len(kinds) if len(each) == 1 else each for each in operands), strict=True)
    if name in CONVERSIONS:
        return [CONVERSIONS[name](kinds[0], *each) for each in spread]
    return [COMPONENTWISE[name](*each).as_kind(kind) for each, kind in zip(spread, kinds, strict=True)]
