"""Compare the layout that a program expects of a buffer with the array that the host filled it from."""

from typing import NamedTuple

import numpy as np

from glports.tools.sanitizer.hazards.host_arrays import array_at_pointer
from glports.tools.sanitizer.intercept.gl import array_at
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.interface import ActiveVariable
from glports.tools.sanitizer.snapshot.memory import Usage, Use


class Upload(NamedTuple):
    """What a buffer was filled from."""

    place: Place
    record: np.dtype | None = None
    has_64_bit_values: bool = False  # it holds NumPy's default 64-bit numbers
    is_zero: bool = False
    is_copy: bool = False  # of the array, whose shape then says less
    start: int = 0  # in the buffer, in bytes
    size: int = 0
    is_replaced: bool = False  # something else has since been written to the buffer


def has_64_bit_values(array: np.ndarray) -> bool:
    """Say whether an array holds NumPy's default 64-bit numbers, and is not a way to pack pairs of 32."""
    is_integer = array.dtype.kind in "iu" and array.itemsize == 8
    return array.dtype == np.float64 or (is_integer and np.abs(array).max(initial=0) < 2**32)


def upload_of(call: Call) -> Upload:
    address, size = call["data"], call["size"]
    upload = Upload(call.place, start=call.get("offset"), size=size)
    if (array := array_at_pointer(address, size)) is None:
        return upload
    is_zero, is_copy = not array_at(address, size).any(), array.ctypes.data != address
    return Upload(
        call.place, record_of(array), has_64_bit_values(array), is_zero, is_copy, upload.start, size
    )


def type_mismatch(use: Use, upload: Upload) -> str | None:
    """Describe data of one type that is all read as another, in a way that cannot be meant."""
    if upload.record is None or upload.record.names or upload.is_zero:
        return None
    is_attribute, is_indices = use.usage is Usage.ATTRIBUTE, use.usage is Usage.INDICES
    host, read = upload.record.base, {each.scalar for each in use.variables}
    is_split = upload.has_64_bit_values and all(each.itemsize < 8 and each.kind != "V" for each in read)
    are_pairs = all(each.components == 2 for each in use.variables)
    if is_split and host.kind != "f" and are_pairs and not is_attribute:
        return None  # a uvec2 is the usual way to take 64 bits
    are_floats = all(each.kind == "f" for each in read)
    is_integer_as_float = is_attribute and host.kind in "iu" and host.itemsize == 4 and are_floats
    is_bad_index = is_indices and (host.kind == "f" or {host.itemsize} != {each.itemsize for each in read})
    if is_split or is_integer_as_float or is_bad_index:
        what = "the indices are" if is_indices else f"{use.description} is"
        return f"layout: {what} read as {min(read, key=str)}, and the buffer was filled with {host}"
    return None


def record_of(array: np.ndarray) -> np.dtype | None:
    """Return the type of one row of an array. Plain bytes say nothing of what they hold, so give None."""
    if array.dtype == np.uint8 and array.ndim == 1:
        return None
    has_rows = array.ndim > 1 and not array.dtype.names
    return np.dtype((array.dtype, array.shape[1:])) if has_rows else array.dtype


def record_mismatch(use: Use, record: np.dtype) -> str | None:
    """Describe the first way in which the shader's variables do not fit the host's record type."""
    if use.usage is Usage.INDICES:
        return None
    what, variables = use.description, use.variables
    stride, size = variables[0].stride, record.itemsize
    # Only where the whole buffer is one array do the host's rows have to be its elements.
    is_one_array = bool(stride) and all(each.stride == stride for each in variables)
    if is_one_array:
        # A row may hold several elements, and a plain array may be cut into any rows at all.
        is_regrouped = size % stride == 0 and len(variables) == 1 and "." not in variables[0].name
        if stride != size and not is_regrouped and (record.names or stride % size):
            return f"layout: {what} has a stride of {stride} bytes, and the host's records have {size}"
        if stride != size and record.names:
            return None
    for variable in variables:
        if problem := member_mismatch(variable, record, by_offset=is_one_array):
            return f"layout: {what}: {problem}"
    return None


def member_mismatch(variable: ActiveVariable, record: np.dtype, by_offset: bool) -> str | None:
    own_name = variable.name.rpartition(".")[2].removesuffix("[0]")
    start = variable.offset % record.itemsize
    end = start + variable.components * variable.scalar.itemsize
    fields = record.fields or {"": (record, 0)}  # a plain array is one field with no name
    for name, (dtype, offset, *_) in fields.items():
        if name == own_name and offset != start:
            return f"{variable.name} is at byte {start}, and the host has {name} at byte {offset}"
        overlaps = (by_offset or name == own_name) and offset < end and start < offset + dtype.itemsize
        if overlaps and not are_compatible(variable.scalar, dtype.base):
            host = f"{name} as {dtype.base}" if name else dtype.base
            return f"{variable.name} is {variable.scalar}, and there the host has {host}"
    return None


def are_compatible(shader: np.dtype, host: np.dtype) -> bool:
    """Signed and unsigned integers share their bits. Packed and nested types are not looked into."""
    if "V" in (shader.kind, host.kind):
        return True
    return shader.itemsize == host.itemsize and (shader.kind == "f") == (host.kind == "f")
