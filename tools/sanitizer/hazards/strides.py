"""Find data that the host has packed tightly, where std140 or std430 leaves gaps in a block.

The same bytes can be cut into any rows, so a shape alone proves little. A misfit is an error where the host's
rows are just the shader's elements without their padding, or where the command runs off the end of the data.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glports.tools.sanitizer.findings import Severity, Violation
from glports.tools.sanitizer.hazards.layout import Upload
from glports.tools.sanitizer.snapshot.interface import ActiveVariable
from glports.tools.sanitizer.snapshot.memory import Use

WIDEST_ALIGNMENT = 16  # bytes, of any type but a vector of doubles


class BlockArray(NamedTuple):
    """An array at the top level of a block. Its sizes are in bytes."""

    name: str
    offset: int
    stride: int
    members: list[ActiveVariable]  # of its first element
    is_last: bool  # nothing follows it in the block

    @property
    def packed(self) -> int:
        """The size of an element without its padding."""
        return sum(map(packed_size, self.members))


def packed_size(variable: ActiveVariable) -> int:
    return variable.scalar.itemsize * variable.components * variable.columns * variable.length


def is_sized(variable: ActiveVariable) -> bool:
    """Say whether a member is surely in no array that runs to the end of its buffer."""
    return bool(variable.length) and variable.stride in (0, variable.array_stride)


def arrays_in(variables: Sequence[ActiveVariable]) -> Iterator[BlockArray]:
    elements: defaultdict[str, defaultdict[int, list[ActiveVariable]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for each in sorted(variables, key=lambda each: each.offset):
        if found := re.match(r"(.*?)\[(\d+)\]", each.name):
            elements[found[1]][int(found[2])].append(each)
    last = max(variables, key=lambda each: each.offset)
    for name, by_index in elements.items():
        if not (members := by_index.get(0)):
            continue
        first = members[0]
        if first.name == f"{name}[0]":  # its elements are of a basic type
            stride, members = first.array_stride, [first._replace(length=1)]
        elif 1 in by_index:  # a uniform block lists each element
            stride = by_index[1][0].offset - first.offset
        else:
            stride = first.stride
        # Where the gaps are wider than padding ever is, the driver has left out members that are not used.
        if 0 < stride < sum(map(packed_size, members)) + WIDEST_ALIGNMENT * len(members):
            yield BlockArray(name, first.offset, stride, members, last.name.startswith(f"{name}["))


def row_sizes(record: np.dtype | None) -> list[int]:
    """Return the size of a row for each way in which the host's array has rows, from the last axis out."""
    if record is None or record.names:
        return [record.itemsize] if record is not None else []
    sizes = [math.prod(record.shape[axis:]) for axis in reversed(range(len(record.shape)))]
    return [each * record.base.itemsize for each in sizes if each > 1]


def padding_for(array: BlockArray, row: int) -> str:
    """Say how to pad the host's rows."""
    [first, *others] = members = array.members
    if others:
        offsets = ", ".join(
            f"{each.name.rpartition('.')[2]} at {each.offset - array.offset}" for each in members
        )
        return f"give each row {array.stride} bytes, with {offsets}"
    if row != array.packed:
        return f"give each row {array.stride} bytes"
    scalars, own = array.stride // first.columns // first.scalar.itemsize, first.components
    what = "column" if first.columns > 1 else "element"
    return (
        f"add {array.stride - row} bytes of padding to each row: {scalars} numbers for each {what}, not {own}"
    )


def has_data_in_padding(use: Use, array: BlockArray, size: int) -> bool:
    """Say whether the last word of the array's elements varies, as padding seldom does."""
    first = (use.start + array.offset + array.stride) // 4 - 1
    words = (
        use.store.words[first : (use.start + array.offset + size) // 4 : array.stride // 4]
        if use.store
        else ()
    )
    return len(np.unique(words)) > 1


def array_misfit(use: Use, array: BlockArray, upload: Upload, overshoots: int) -> Violation | None:
    """Check an array of a block against an upload that starts where it does."""
    rows, stride, packed = row_sizes(upload.record), array.stride, array.packed
    has_records = upload.record is not None and bool(upload.record.names)
    if stride in rows:
        return None
    if packed < stride and packed in rows:
        row, is_sure = packed, array.is_last
    elif rows and stride % rows[0] and rows[0] % stride:
        row, is_sure = rows[0], has_records and len(array.members) > 1 and array.is_last
    elif packed < stride and upload.size % packed == 0:
        # Bytes that make whole elements either way count as packed if just the extra ones are missed.
        if upload.size % stride == 0 and overshoots != upload.size // packed - upload.size // stride:
            return None
        row, is_sure = packed, False
    else:
        return None
    if not ((overshoots and array.is_last) or (is_sure and not (upload.is_zero or upload.is_replaced))):
        return None
    return stride_violation(use, array, upload, row)


def stride_violation(use: Use, array: BlockArray, upload: Upload, row: int) -> Violation:
    strides = f"a stride of {array.stride} bytes, and the host's data has {row}"
    message = f"layout: {array.name} in {use.description} has {strides}"
    return Violation(message, place=upload.place, cure=padding_for(array, row))


def block_misfit(use: Use, upload: Upload, runs_off: bool) -> Violation | None:
    """Check for an upload that is just as long as all the members of a block would be with no padding."""
    members = sorted(use.variables, key=lambda each: each.offset)
    if not all(map(is_sized, members)) or upload.size != sum(map(packed_size, members)):
        return None
    for array in arrays_in(members):
        # With a buffer that has room to spare, the same bytes may be the first few elements, rightly padded.
        is_suspect = array.stride not in row_sizes(upload.record) and has_data_in_padding(
            use, array, upload.size
        )
        if array.packed < array.stride and (runs_off or is_suspect):
            violation = stride_violation(use, array, upload, array.packed)
            return violation if runs_off else violation._replace(severity=Severity.WARNING)
    is_padded = members[-1].offset + packed_size(members[-1]) > upload.size or any(
        each.columns > 1 and each.components < 4 for each in members
    )
    if not (runs_off and is_padded):
        return None
    offsets = ", ".join(f"{each.name} at byte {each.offset}" for each in members)
    columns = ", and each column of a matrix padded to 4 numbers" * any(each.columns > 1 for each in members)
    message = (
        f"layout: {use.description} has gaps, and the host's {upload.size:,} bytes are its members with none"
    )
    return Violation(message, place=upload.place, cure=f"pad the data, to have {offsets}{columns}")


def field_misfit(use: Use, upload: Upload) -> Violation | None:
    """Check the members of a block against the fields of the same names in the host's records."""
    record, members = upload.record, use.variables
    names = [each.name.rpartition(".")[2].removesuffix("[0]") for each in members]
    if (
        record is None
        or not record.fields
        or upload.is_zero
        or upload.is_replaced
        or len({*names}) < len(names)
    ):
        return None
    if not (
        {*names} <= record.fields.keys()
        and all(each.stride in (0, each.array_stride, record.itemsize) for each in members)
    ):
        return None
    for name, member in zip(names, members, strict=True):
        if (offset := record.fields[name][1]) != member.offset:
            where = f"{member.name} is at byte {member.offset}, and the host has {name} at byte {offset}"
            cure = f"pad the host's record, so that {name} is at byte {member.offset}"
            return Violation(f"layout: {use.description}: {where}", place=upload.place, cure=cure)
    return None


def misfit(use: Use, upload: Upload, overshoots: int) -> Violation | None:
    """Return how an upload does not fit a block. `overshoots` invocations have gone past its data."""
    start = upload.start - use.start
    arrays = (each for each in arrays_in(use.variables) if each.offset == start)
    found = next(filter(None, (array_misfit(use, each, upload, overshoots) for each in arrays)), None)
    return found if found or start else field_misfit(use, upload) or block_misfit(use, upload, overshoots > 0)
