"""Records of four floats, fetched into the lanes and stored back by their numbers.

A processor's gather instruction fetches one float at a time. Four floats in one load, and then a transpose,
take a fraction as long.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glports.cpu_reference.compiling.lanes import FLOATS, ONE, THREE, WIDTH, interleaving, shuffled

RECORD = ir.VectorType(ir.FloatType(), 4)


def order(*lanes: int) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))


def places(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    records = context.make_array(signature.args[0])(context, builder, arguments[0])
    first = builder.bitcast(records.data, RECORD.as_pointer())
    lanes = [builder.add(arguments[2], ir.IntType(64)(lane)) for lane in range(WIDTH)]
    if signature.args[1] != types.none:
        numbers = context.make_array(signature.args[1])(context, builder, arguments[1]).data
        lanes = [builder.zext(builder.load(builder.gep(numbers, [each])), ir.IntType(64)) for each in lanes]
    return [builder.gep(first, [each]) for each in lanes]


def transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Four vectors, as a 4 × 4 matrix within each four lanes."""
    a, b, c, d = (
        shuffled(builder, rows[n], rows[n + 1], half) for n in (0, 2) for half in interleaving(1, 4)
    )
    return [shuffled(builder, *pair, half) for pair in ((a, c), (b, d)) for half in interleaving(2, 4)]


@intrinsic
def load_records(typing_context: Any, records: Any, numbers: Any, start: Any) -> Any:
    """The xyz and the w of those that numbers[start : start + 16] name. Nothing checks the bounds.

    With None for `numbers`, they are simply the sixteen from `start`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = [builder.load(place, align=4) for place in places(context, builder, signature, arguments)]
        halves = [
            [builder.shuffle_vector(*loaded[n : n + 8 : 4], order(*range(8))) for n in (k, k + 8)]
            for k in range(4)
        ]
        *xyz, w = transposed(
            builder, [shuffled(builder, low, high, list(range(WIDTH))) for low, high in halves]
        )
        parts = cgutils.pack_array(builder, xyz), cgutils.pack_array(builder, [w])
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple((THREE, ONE))(records, numbers, types.int64), generate


@intrinsic
def store_records(typing_context: Any, records: Any, numbers: Any, start: Any, xyz: Any, w: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts = [*cgutils.unpack_tuple(builder, arguments[3], 3), builder.extract_value(arguments[4], 0)]
        rows = transposed(builder, parts)
        for lane, place in enumerate(places(context, builder, signature, arguments)):
            four = order(*range(lane // 4 * 4, lane // 4 * 4 + 4))
            builder.store(builder.shuffle_vector(rows[lane % 4], FLOATS(None), four), place, align=4)

    return types.void(records, numbers, types.int64, THREE, ONE), generate
