"""A numpy record type is a buffer's layout: it supplies the stride and every offset."""

from collections.abc import Iterator, Mapping

import numpy as np


def offset_of(record: np.dtype, field: str) -> int:
    assert record.fields is not None
    return record.fields[field][1]


def pack(record: np.dtype, fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """Interleave named arrays into records, converting their types. Padding is zero."""
    names = [name for name in record.names or () if not name.startswith("pad")]
    records = np.zeros(len(fields[names[0]]), record)
    for name in names:
        records[name] = fields[name]
    return records


def unpack(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name].copy() for name in records.dtype.names or () if not name.startswith("pad")}


def groups_for(count: int, group_size: int) -> int:
    """How many groups it takes to hold `count` elements. The last one may have room to spare."""
    return (count + group_size - 1) // group_size


def leaves(array: np.ndarray, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The plain arrays in one of records, without the padding, each with its dotted name."""
    if not array.dtype.names:
        yield name, array
    for field in array.dtype.names or ():
        if field.strip("_") and not field.lstrip("_").startswith("pad"):
            yield from leaves(array[field], f"{name}.{field}".removeprefix("."))
