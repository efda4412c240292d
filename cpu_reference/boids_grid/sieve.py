"""A rough test of distance, for a whole register of pairs of boids at once.

Each coordinate becomes a byte, in units of a fraction of the view radius. Two boids that can see each other
have bytes that differ little on all three axes. The bytes wrap round, so a few that are far apart pass too,
and the exact test then drops them. None that is near is ever lost.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from glports.cpu_reference.compiling.jit import inlined, lean_kernel
from glports.cpu_reference.compiling.lanes import NATIVE
from glports.cpu_reference.records import groups_for

CANDIDATES = 4 * NATIVE
REACH = 12  # units in a view radius
BYTES = ir.VectorType(ir.IntType(8), CANDIDATES)


def room_for(count: int) -> np.ndarray:
    return np.zeros((3, groups_for(count, CANDIDATES) * CANDIDATES), np.uint8)


@lean_kernel
def encode(positions: np.ndarray, count: int, view_radius: float, codes: np.ndarray) -> None:
    scale = REACH / max(1.001 * view_radius, 1e-30)  # a little wider, for float32's rounding of a distance
    for axis in range(3):
        for i in range(count):
            turns = np.float64(positions[axis, i]) * scale / 256
            codes[axis, i] = np.int32(256 * (turns - np.floor(turns))) if abs(turns) < np.inf else 0


@intrinsic
def near_any(typing_context: Any, codes: Any, ours: Any, start: Any) -> Any:
    """A bit for each candidate from `start` that may be near one of the NATIVE boids from `ours`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(codes)(context, builder, arguments[0])
        room = builder.extract_value(array.shape, 1)
        rows = [builder.gep(array.data, [builder.mul(room, room.type(axis))]) for axis in range(3)]

        def everywhere(pointer: Any) -> Any:
            byte = builder.load(pointer)
            byte.set_metadata("invariant.load", builder.module.add_metadata([]))  # so it leaves the loop
            first = builder.insert_element(BYTES(None), byte, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), CANDIDATES)(None))

        def extreme(symbol: str, a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_unsigned(symbol, a, b), a, b)

        # With REACH added, a difference that is small either way lies from 0 to twice that.
        pointers = [builder.bitcast(builder.gep(row, [arguments[2]]), BYTES.as_pointer()) for row in rows]
        theirs = [builder.add(builder.load(each, align=1), BYTES([REACH] * CANDIDATES)) for each in pointers]
        least = BYTES([255] * CANDIDATES)
        for lane in range(NATIVE):
            boid = builder.add(arguments[1], room.type(lane))
            x, y, z = (
                builder.sub(their, everywhere(builder.gep(row, [boid])))
                for their, row in zip(theirs, rows, strict=True)
            )
            least = extreme("<", least, extreme(">", x, extreme(">", y, z)))
        near = builder.icmp_unsigned("<=", least, BYTES([2 * REACH] * CANDIDATES))
        return builder.zext(builder.bitcast(near, ir.IntType(CANDIDATES)), ir.IntType(64))

    return types.int64(codes, types.int64, types.int64), generate


@inlined
def sift(codes: np.ndarray, count: int, ours: int, kept: np.ndarray) -> int:
    """List in `kept` the boids that may be near those from `ours`. Returns how many there are."""
    found = np.uint64(0)
    for start in range(0, count, CANDIDATES):
        bits = near_any(codes, ours, start)
        while True:
            for _ in range(3):  # whether there are that many or not, for a branch here would be mispredicted
                kept[found] = start + trailing_zeros(bits)
                found += np.uint64(bits != 0)
                bits &= bits - 1
            if not bits:
                break
    listed = np.int64(found)
    while listed and kept[listed - 1] >= count:  # the room past the last boid
        listed -= 1
    return int(listed)
