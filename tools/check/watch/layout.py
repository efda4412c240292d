"""Compare the layout that a program expects of a buffer with the array that the host filled it from."""

from collections.abc import Iterator, Sequence

import numpy as np

from glports.tools.check.watch.interface import Variable


def record_of(array: np.ndarray) -> np.dtype | None:
    """The type of one row. Plain bytes say nothing of what they hold."""
    if array.dtype == np.uint8 and array.ndim == 1:
        return None
    return (
        np.dtype((array.dtype, array.shape[1:])) if array.ndim > 1 and not array.dtype.names else array.dtype
    )


def fields_of(record: np.dtype) -> Iterator[tuple[str, np.dtype, int]]:
    """Name, type and offset. A plain array is one field with no name."""
    for name, (dtype, offset, *_) in (record.fields or {"": (record, 0)}).items():
        yield name, dtype, offset


def mismatch(what: str, variables: Sequence[Variable], record: np.dtype) -> str | None:
    # Only where the whole buffer is one array do the host's rows have to be its elements.
    one_array = all(v.stride == variables[0].stride for v in variables) and any(v.stride for v in variables)
    if one_array:
        stride = variables[0].stride
        size = record.itemsize
        # A row may hold several elements, and a plain array may be cut into any rows at all.
        regrouped = size % stride == 0 and len(variables) == 1 and "." not in variables[0].name
        if stride != size and not regrouped and (record.names or stride % size):
            return f"layout: {what} has a stride of {stride} bytes, and the host's records have {size}"
        if stride != size and record.names:
            return None
    for variable in variables:
        if problem := misplaced(variable, record, by_offset=one_array):
            return f"layout: {what}: {problem}"
    return None


def misplaced(variable: Variable, record: np.dtype, by_offset: bool) -> str | None:
    own_name = variable.name.rpartition(".")[2].removesuffix("[0]")
    start = variable.offset % record.itemsize
    end = start + variable.components * variable.scalar.itemsize
    for name, dtype, offset in fields_of(record):
        if name == own_name and offset != start:
            return f"{variable.name} is at byte {start}, and the host has {name} at byte {offset}"
        overlaps = (by_offset or name == own_name) and offset < end and start < offset + dtype.itemsize
        if overlaps and not alike(variable.scalar, dtype.base):
            host = f"{name} as {dtype.base}" if name else dtype.base
            return f"{variable.name} is {variable.scalar}, and there the host has {host}"
    return None


def alike(shader: np.dtype, host: np.dtype) -> bool:
    """Signed and unsigned integers share their bits. Packed and nested types are not looked into."""
    if "V" in (shader.kind, host.kind):
        return True
    return shader.itemsize == host.itemsize and (shader.kind == "f") == (host.kind == "f")
