"""Sixteen float32 at once, for the simulators.

A compiler vectorises a loop only when it can prove that safe, and silently stops when the loop
changes. Here the vectors are explicit. LLVM maps them onto whatever the processor has: one AVX-512
register, two of AVX2 or four of NEON. These names work only inside compiled code.

A value has one part (a number in each lane) or three (a vec3 in each lane). The operators work on
each part, and a plain number stands for itself in every lane, rounded to float32.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

from glports.cpu_reference.compiling.jit import helper, inlined, overload

WIDTH = 16
# The lanes that a loop with many running sums should use. Without AVX-512, sixteen overflow the registers.
NATIVE = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
BITS = ir.VectorType(ir.IntType(1), WIDTH)


class Lanes(types.Type):
    """numba's type for one or three vectors of floats, or for a mask."""

    def __init__(self, parts: int, mask: bool = False) -> None:
        self.parts = parts
        self.mask = mask
        super().__init__(f"Lanes({parts}, {mask})")


ONE = Lanes(1)
THREE = Lanes(3)
MASK = Lanes(1, mask=True)
register_model(Lanes)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.ArrayType(BITS if kind.mask else FLOATS, kind.parts)
    )
)


def zeros(*shape: int) -> np.ndarray:
    """Aligned, so that no vector straddles two cache lines."""
    raw = np.zeros(math.prod(shape) + WIDTH, np.float32)
    return raw[-raw.ctypes.data % (4 * WIDTH) // 4 :][: math.prod(shape)].reshape(shape)


def by_component(values: np.ndarray) -> np.ndarray:
    """(count, k) as (k, room): a row for each component, with zeros past the end to run into."""
    given = values.reshape(len(values), -1).T
    # An odd number of vectors, or rows a power of two apart would fight for the same cache lines.
    rows = zeros(len(given), (len(values) // WIDTH + 2 | 1) * WIDTH)
    rows[:, : len(values)] = given
    return rows


def by_element(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[:, :count].T.copy()


# How a value becomes LLVM's vectors, and back.


def shuffled(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order))


def parts_of(context: Any, builder: Any, kind: Any, value: Any, count: int) -> list[Any]:
    if isinstance(kind, Lanes):
        return [builder.extract_value(value, part % kind.parts) for part in range(count)]
    first = builder.insert_element(
        FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return [shuffled(builder, first, first, [0] * WIDTH)] * count


def each_part(emit: Callable[..., Any], result: Lanes | None = None) -> Any:
    """An operation from `emit(builder, *vectors)`, which writes its instructions for one part."""

    def typed(typing_context: Any, values: Any) -> Any:
        kind = result or Lanes(max(getattr(each, "parts", 1) for each in values))

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given = zip(values, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
            parts = zip(*(parts_of(context, builder, *each, kind.parts) for each in given), strict=True)
            return cgutils.pack_array(builder, [emit(builder, *vectors) for vectors in parts])

        return kind(values), generate

    made = intrinsic(typed)

    def operation(*values: Any) -> Any:
        raise TypeError("lanes exist only in compiled code")

    overload(operation)(lambda *values: lambda *values: made(values))
    return operation


def define(function: Any, operation: Any) -> None:
    def when_lanes(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if isinstance(a, Lanes) or isinstance(b, Lanes) else None

    overload(function)(when_lanes)


def built_in(name: str) -> Any:
    def call(builder: Any, *vectors: Any) -> Any:
        signature = ir.FunctionType(FLOATS, [FLOATS] * len(vectors))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v16f32"), vectors
        )

    return each_part(call)


def estimated_inversesqrt(builder: Any, a: Any) -> Any:
    """These flags let LLVM refine the processor's estimate by one step of Newton's, and so never divide."""
    flags = ["afn", "arcp", "contract"]
    signature = ir.FunctionType(FLOATS, [FLOATS])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.sqrt.v16f32")
    return builder.fdiv(FLOATS([1.0] * WIDTH), builder.call(function, [a], fastmath=flags), flags=flags)


def arithmetic(name: str) -> Any:
    # `contract` allows a fused multiply-add, as GLSL does. Nothing else of fastmath is taken.
    return each_part(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))


def comparison(symbol: str) -> Any:
    return each_part(lambda builder, a, b: builder.fcmp_ordered(symbol, a, b), MASK)


for name, instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for prefix in ("", "i"):
        define(getattr(operator, prefix + name), arithmetic(instruction))
define(operator.lt, comparison("<"))
define(operator.gt, comparison(">"))
define(operator.and_, each_part(lambda builder, a, b: builder.and_(a, b), MASK))
inverted = each_part(lambda builder, a: builder.not_(a), MASK)
spread = each_part(lambda builder, a: a)
# The lanes past NATIVE become zero, and LLVM then drops all the work that led only to them.
native = each_part(
    lambda builder, a: shuffled(builder, a, FLOATS(None), [*range(NATIVE), *range(WIDTH + NATIVE, 2 * WIDTH)])
)
sqrt = built_in("sqrt")
floor = built_in("floor")
inversesqrt = each_part(estimated_inversesqrt)
fma = built_in("fmuladd")  # a * b + c is fused by itself, unless the product is used twice
where = each_part(lambda builder, mask, a, b: builder.select(mask, a, b))
minimum = each_part(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = each_part(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def vector(typing_context: Any, x: Any, y: Any, z: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(signature.args, arguments, strict=True)
        return cgutils.pack_array(builder, [parts_of(context, builder, *each, 1)[0] for each in given])

    return THREE(x, y, z), generate


@intrinsic
def xyz(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, arguments[0], 3)
        return cgutils.pack_array(builder, [cgutils.pack_array(builder, [part]) for part in parts])

    return types.UniTuple(ONE, 3)(value), generate


@intrinsic
def mask_of(typing_context: Any, bits: Any) -> Any:
    """Bit k of an integer for lane k."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = context.cast(builder, arguments[0], bits, types.uint16)
        return cgutils.pack_array(builder, [builder.bitcast(word, BITS)])

    return MASK(bits), generate


@intrinsic
def bits_of(typing_context: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.extract_value(arguments[0], 0), ir.IntType(WIDTH))

    return types.uint16(mask), generate


def pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), FLOATS.as_pointer())


@intrinsic
def load(typing_context: Any, array: Any, start: Any) -> Any:
    """Sixteen floats of a contiguous array, counted as if it were flat. Nothing checks the bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(
            builder, [builder.load(pointer(context, builder, signature, arguments), align=4)]
        )

    return ONE(array, types.int64), generate


@intrinsic
def store(typing_context: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            builder.extract_value(arguments[2], 0), pointer(context, builder, signature, arguments), align=4
        )

    return types.void(array, types.int64, ONE), generate


@intrinsic
def store_where(typing_context: Any, array: Any, start: Any, value: Any, mask: Any) -> Any:
    """The other lanes' memory is not touched at all, so another thread may be writing there."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, bits = (builder.extract_value(each, 0) for each in arguments[2:])
        given = [values, pointer(context, builder, signature, arguments), ir.IntType(32)(4), bits]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.masked.store.v16f32.p0"), given
        )

    return types.void(array, types.int64, ONE, MASK), generate


@intrinsic
def gather(typing_context: Any, array: Any, places: Any) -> Any:
    """A float of the array for each lane. The places are floats too, so they must be below 2 ** 24."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        indices = builder.fptosi(builder.extract_value(arguments[1], 0), ir.VectorType(ir.IntType(32), WIDTH))
        values = FLOATS(None)
        for lane in map(ir.IntType(32), range(WIDTH)):
            value = builder.load(builder.gep(data, [builder.extract_element(indices, lane)]))
            values = builder.insert_element(values, value, lane)
        return cgutils.pack_array(builder, [values])

    return ONE(array, ONE), generate


@intrinsic
def on_stack(typing_context: Any) -> Any:
    """A 16 x 16 array that lasts as long as the function that calls this."""
    kind = types.Array(types.float32, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.bitcast(cgutils.alloca_once(builder, FLOATS, WIDTH), ir.FloatType().as_pointer())
        array = context.make_array(kind)(context, builder)
        whole = partial(context.get_constant, types.intp)
        shape = [whole(WIDTH)] * 2
        strides = [whole(4 * WIDTH), whole(4)]
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=4, meminfo=None)
        return array._getvalue()

    return kind(), generate


def interleaving(run: int, within: int) -> list[list[int]]:
    """Two orders that take `run` lanes from each of two vectors in turn.

    Of every `within` lanes, the first order takes the lower half and the second the upper.
    """
    lanes = np.arange(2 * WIDTH).reshape(2, WIDTH // within, 2, -1, run)  # vector, group, half, turn, lane
    return lanes.transpose(2, 1, 3, 0, 4).reshape(2, WIDTH).tolist()


@intrinsic
def transpose(typing_context: Any, square: Any) -> Any:
    """A 16 x 16 array, in place.

    Each round interleaves pairs of rows. The first two stay within fours of lanes, and the others move whole
    fours, because those are the shuffles that every processor does in one instruction.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        places = [
            pointer(context, builder, signature, [arguments[0], ir.IntType(64)(WIDTH * row)])
            for row in range(WIDTH)
        ]
        rows = [builder.load(place, align=4) for place in places]
        for apart in (1, 2, 4, 8):
            low, high = interleaving(apart, max(2 * apart, 4))
            for row in (row for row in range(WIDTH) if not row & apart):
                pair = rows[row], rows[row + apart]
                rows[row], rows[row + apart] = shuffled(builder, *pair, low), shuffled(builder, *pair, high)
        rows = [rows[row & ~3 | (0, 2, 1, 3)[row & 3]] for row in range(WIDTH)]
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place, align=4)

    return types.void(square), generate


def of_each_four(component: int) -> Any:
    """For lanes that hold four vec4: that component of each, in all four of its lanes."""
    return each_part(
        lambda builder, a: shuffled(builder, a, a, [lane // 4 * 4 + component for lane in range(WIDTH)])
    )


@helper
def load3(rows: np.ndarray, start: int) -> Any:
    """From an array made by `by_component`."""
    room = rows.shape[1]
    return vector(load(rows, start), load(rows, start + room), load(rows, start + 2 * room))


@helper
def store3(rows: np.ndarray, start: int, value: Any) -> None:
    x, y, z = xyz(value)
    store(rows, start, x)
    store(rows, start + rows.shape[1], y)
    store(rows, start + 2 * rows.shape[1], z)


@inlined
def store3_where(rows: np.ndarray, start: int, value: Any, mask: Any) -> None:
    for part, values in enumerate(xyz(value)):
        store_where(rows, start + part * rows.shape[1], values, mask)


@inlined
def store3_native(rows: np.ndarray, start: int, value: Any) -> None:
    store3_where(rows, start, value, mask_of((1 << NATIVE) - 1))


@helper
def one_of(rows: np.ndarray, index: int) -> Any:
    """One element's vec3, in every lane."""
    at = np.uint64(index)  # a signed index costs a test for being negative
    return vector(rows[0, at], rows[1, at], rows[2, at])


@helper
def dot(a: Any, b: Any) -> Any:
    (ax, ay, az), (bx, by, bz) = xyz(a), xyz(b)
    return ax * bx + ay * by + az * bz


@inlined
def dot_plus(a: Any, b: Any, c: Any) -> Any:
    """dot(a, b) + c, in three operations."""
    (ax, ay, az), (bx, by, bz) = xyz(a), xyz(b)
    return fma(ax, bx, fma(ay, by, fma(az, bz, c)))


@helper
def cross(a: Any, b: Any) -> Any:
    (ax, ay, az), (bx, by, bz) = xyz(a), xyz(b)
    return vector(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


@helper
def with_length(a: Any, length: Any) -> Any:
    """Zero stays zero."""
    squared = dot(a, a)
    return a * where(squared > 0, length / sqrt(squared), 0)


@inlined
def no_longer_than(a: Any, most: Any) -> Any:
    size = sqrt(dot(a, a))
    return a * where(size > most, most / size, 1)
