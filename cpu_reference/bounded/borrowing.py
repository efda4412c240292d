"""Lend arrays to a twin without counting references.

numba counts each view, such as `positions[i]`, with an atomic operation, which costs more than the
arithmetic that follows. An array with no owner is not counted.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def without_owners(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        members = [
            without_owners(context, builder, member, builder.extract_value(value, index))
            for index, member in enumerate(kind)
        ]
        return context.make_tuple(builder, kind, members)
    context.nrt.incref(builder, kind, value)
    return value


@intrinsic
def borrowed(typing_context: Any, kind: Any) -> Any:
    """An array, or a tuple that holds some. Use it only on a kernel's arguments, which Python keeps alive."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return without_owners(context, builder, kind, arguments[0])

    return kind(kind), generate
