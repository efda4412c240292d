"""Find the Python object behind a pointer that was passed to OpenGL.

C sees only the pointer. But some caller holds the object that owns the memory, or that it was copied from.
"""

import array
import ctypes
import sys
from collections.abc import Iterator
from inspect import CO_OPTIMIZED
from itertools import islice
from types import FrameType, FunctionType
from typing import Any

import numpy as np

from glports.tools.sanitizer.intercept.gl import array_at
from glports.tools.sanitizer.intercept.places import calling_frames, is_in_binding

MOST_FRAMES = 12  # calling frames that are searched
MOST_ITEMS = 15  # a longer list or tuple is not searched
REFERENCE = type(ctypes.byref(ctypes.c_int()))
C_DATA: Any = ctypes.Array.__base__  # of all ctypes' types. It has no public name
OWNERS = bytes, bytearray, array.array
PLAIN = {int, float, bool, str, type(None), FunctionType}  # most variables. A set rules them out soonest
HOLDERS = np.ndarray, memoryview, REFERENCE, C_DATA, *OWNERS


def variables_of(frame: FrameType) -> list[Any]:
    """Return the values of a frame's variables.

    Before Python 3.13, a function's frame keeps a copy of them, which would outlive the program's `del`.
    So the copy is emptied, unless the program or a debugger is using it.
    """
    variables, code = frame.f_locals, frame.f_code
    values = list(variables.values())
    is_copy = sys.version_info < (3, 13) and code.co_flags & CO_OPTIMIZED
    if is_copy and sys.getrefcount(variables) == 3:  # the frame's, ours and the argument's
        for name in code.co_varnames + code.co_cellvars:
            variables.pop(name, None)
    return values


def callers_objects(kinds: Any, only_nearest: bool = False) -> Iterator[Any]:
    """Yield the objects of these types that the calling frames hold, from the innermost frame out.

    With `only_nearest`, the search ends at the frame that has called the binding.
    """
    for frame in islice(calling_frames(), MOST_FRAMES):
        for each in variables_of(frame):
            if (kind := type(each)) in PLAIN:
                continue
            if kind is tuple or kind is list:
                for item in each[:] if len(each) <= MOST_ITEMS else ():
                    if type(item) not in PLAIN and issubclass(type(item), kinds):
                        yield item
            elif issubclass(kind, kinds):
                yield each
        if only_nearest and not is_in_binding(frame):
            return


def array_at_pointer(address: int, size: int) -> np.ndarray | None:
    """Return the NumPy array that starts at a pointer, or else one that holds the same bytes."""
    raw, copied = array_at(address, size), None
    for each in (each for each in callers_objects(np.ndarray) if not each.dtype.hasobject):
        if each.__array_interface__["data"][0] == address and each.nbytes >= size > 0:
            return each
        is_alike = copied is None and each.nbytes == size and each.flags.c_contiguous and raw.any()
        if is_alike and np.array_equal(each.reshape(-1).view(np.uint8), raw):
            copied = each
    return copied


def allocation_of(held: Any) -> tuple[int, int] | None:
    """Return the address and the size of the memory that an object owns, views or points into.

    A view of memory with no known owner gives None, since more memory may rightly follow it.
    """
    if isinstance(held, np.ndarray):
        return (held.ctypes.data, held.nbytes) if held.flags.owndata else allocation_of(held.base)
    if isinstance(held, memoryview):
        try:
            return allocation_of(held.obj)
        except ValueError:  # it has been released
            return None
    if isinstance(held, REFERENCE):
        return allocation_of(held._obj)  # type: ignore[attr-defined]  # it has no public type
    if isinstance(held, (ctypes._Pointer, ctypes.c_void_p, ctypes.c_char_p)):
        kept: Any = vars(held).get("_arr", held._objects)  # numpy's pointers have the first
        targets = kept.values() if isinstance(kept, dict) else [kept]
        owners = (each for each in targets if isinstance(each, (np.ndarray, ctypes.Array, *OWNERS)))
        return allocation_of(next(owners, None))
    if isinstance(held, C_DATA):
        return (ctypes.addressof(held), ctypes.sizeof(held)) if held._b_needsfree_ else None
    if isinstance(held, OWNERS):
        raw = np.frombuffer(held, np.uint8)
        return raw.ctypes.data, raw.size
    return None


def room_at(address: int, only_nearest: bool = False) -> int | None:
    """Return how many bytes lie between a pointer and the end of its allocation, if that can be found."""
    for start, size in filter(None, map(allocation_of, callers_objects(HOLDERS, only_nearest))):
        if start <= address < start + max(size, 1):
            return start + size - address
    return None
