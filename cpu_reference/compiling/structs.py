"""C structs and pointers, shared by Python and compiled code.

numba passes an array as seven numbers or more, and a tuple member by member. For a machine with dozens of
arrays, compiling that took longer than all the rest. A struct is passed as one address, and so is an array.

    @struct
    class Row(Struct):
        length: int
        values: Floats                     # a pointer. Python assigns an array to it, which is kept alive
        extent: Annotated[Any, int, 3]     # three integers, held in place

In compiled code a pointer has `p[i]` and `p + i`, and is false if it is null. No index is checked. Every
integer is read as an int64, and every float as a float64.
"""

import ctypes
import operator
from functools import partial
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global, signature
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)
from numba.np.numpy_support import from_dtype

Floats: TypeAlias = Annotated[Any, float]
Ints: TypeAlias = Annotated[Any, int]
Int32s: TypeAlias = Annotated[Any, np.int32]
Words: TypeAlias = Annotated[Any, np.uint32]
Bytes: TypeAlias = Annotated[Any, np.uint8]

ADDRESS = ir.IntType(8).as_pointer()


class Struct(ctypes.Structure):
    """The base of a class that `struct` decorates."""

    @property
    def address(self) -> int:
        return ctypes.addressof(self)


class Pointer(types.Type):
    """numba's type for the address of a number, of a struct, or of another pointer."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Pointer({getattr(target, '__qualname__', target)})")

    @property
    def key(self) -> Any:
        return self.target

    @property
    def is_to_struct(self) -> bool:
        return isinstance(self.target, type)


register_model(Pointer)(lambda manager, kind: models.PrimitiveModel(manager, kind, ADDRESS))


def target_of(element: Any) -> Any:
    """`list[View]` stands for a list of structs, which is held as their addresses."""
    if get_args(element):
        return Pointer(*get_args(element))
    return element if issubclass(element, Struct) else from_dtype(np.dtype(element))


def pointed_at(name: str, holder: Struct) -> Any:
    return vars(holder).get(name)


def address_of(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # three times as quick as numpy's way
    except (TypeError, ValueError):  # it is read-only, empty or not contiguous
        return array.ctypes.data


def point(name: str, field: str, holder: Struct, value: Any) -> None:
    vars(holder)[name] = value
    if isinstance(value, list):
        value = vars(holder)[f"addresses of {name}"] = np.array([each.address for each in value], np.intp)
    if isinstance(value, np.ndarray):
        setattr(holder, field, address_of(value))
    else:
        setattr(holder, field, None if value is None else value.address)


S = TypeVar("S", bound=type[Struct])


def struct(cls: S) -> S:
    """Lay a class out by its annotations."""
    fields: list[tuple[str, Any]] = []
    members = {}  # the field that holds each, its type, and whether it is an array that is held in place
    for name, hint in get_type_hints(cls, include_extras=True).items():
        if name.startswith("_"):
            continue
        base, element, *length = get_args(hint) or (hint, hint)
        if base is Any and not length:
            fields.append((f"_{name}", ctypes.c_void_p))
            members[name] = f"_{name}", Pointer(target_of(element)), False
            setattr(cls, name, property(partial(pointed_at, name), partial(point, name, f"_{name}")))
        else:
            scalar = np.ctypeslib.as_ctypes_type(np.dtype(element))
            fields.append((name, scalar * length[0] if length else scalar))
            members[name] = name, target_of(element), bool(length)
    cls._fields_ = fields
    cls._members = {name: (getattr(cls, field).offset, *rest) for name, (field, *rest) in members.items()}  # type: ignore[attr-defined]
    return cls


@typeof_impl.register(Struct)
def type_of(holder: Struct, context: Any) -> Pointer:
    return Pointer(type(holder))


@unbox(Pointer)
def unboxed(kind: Pointer, holder: Any, c: Any) -> NativeValue:
    number = c.pyapi.object_getattr_string(holder, "address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(address)


# What is read from memory, and written to it.


def widened(stored: Any) -> Any:
    if isinstance(stored, type):
        return Pointer(stored)
    if isinstance(stored, types.Integer):
        return types.int64
    return types.float64 if isinstance(stored, types.Float) else stored


def read(context: Any, builder: Any, stored: Any, address: Any) -> Any:
    """To read a struct is only to point at it."""
    if isinstance(stored, type):
        return address
    value = context.unpack_value(
        builder, stored, builder.bitcast(address, context.get_data_type(stored).as_pointer())
    )
    return context.cast(builder, value, stored, widened(stored))


def write(context: Any, builder: Any, stored: Any, address: Any, given: Any, value: Any) -> None:
    place = builder.bitcast(address, context.get_data_type(stored).as_pointer())
    context.pack_value(builder, stored, context.cast(builder, value, given, stored), place)


def moved(context: Any, builder: Any, kind: Pointer, address: Any, count: Any) -> Any:
    if kind.is_to_struct:
        size = ctypes.sizeof(kind.target)
    else:
        size = context.get_abi_sizeof(context.get_data_type(kind.target))
    return builder.gep(address, [builder.mul(count, count.type(size), flags=["nsw"])], inbounds=True)


@infer_getattr
class Members(AttributeTemplate):
    """The type of each member of a struct."""

    key = Pointer

    def generic_resolve(self, kind: Pointer, name: str) -> Any:
        if not (kind.is_to_struct and name in kind.target._members):
            return None
        _, stored, is_array = kind.target._members[name]
        return Pointer(stored) if is_array else widened(stored)


@lower_getattr_generic(Pointer)
def get_member(context: Any, builder: Any, kind: Pointer, address: Any, name: str) -> Any:
    offset, stored, is_array = kind.target._members[name]
    address = builder.gep(address, [ir.IntType(64)(offset)], inbounds=True)
    return address if is_array else read(context, builder, stored, address)


@lower_setattr_generic(Pointer)
def set_member(context: Any, builder: Any, given: Any, arguments: Any, name: str) -> None:
    offset, stored, _ = given.args[0].target._members[name]
    address = builder.gep(arguments[0], [ir.IntType(64)(offset)], inbounds=True)
    write(context, builder, stored, address, given.args[1], arguments[1])


def define(function: Any, typed: Any, *others: Any) -> Any:
    """Decorates the code of an operator whose first operand is a pointer. `typed` gives its signature."""

    def generic(template: Any, kinds: Any, named: Any) -> Any:
        return typed(*kinds) if kinds and isinstance(kinds[0], Pointer) else None

    infer_global(function)(type(f"Pointer_{function.__name__}", (AbstractTemplate,), {"generic": generic}))
    return lower_builtin(function, Pointer, *others)


@define(operator.add, lambda kind, count: signature(kind, kind, types.int64), types.Integer)
def advanced(context: Any, builder: Any, given: Any, arguments: Any) -> Any:
    return moved(context, builder, given.args[0], *arguments)


@define(
    operator.getitem, lambda kind, index: signature(widened(kind.target), kind, types.int64), types.Integer
)
def get_item(context: Any, builder: Any, given: Any, arguments: Any) -> Any:
    return read(context, builder, given.args[0].target, moved(context, builder, given.args[0], *arguments))


@define(
    operator.setitem,
    lambda kind, index, value: signature(types.none, kind, types.int64, types.unliteral(value)),
    types.Integer,
    types.Any,
)
def set_item(context: Any, builder: Any, given: Any, arguments: Any) -> Any:
    kind, _, value_kind = given.args
    address = moved(context, builder, kind, *arguments[:2])
    write(context, builder, kind.target, address, value_kind, arguments[2])
    return context.get_dummy_value()


@define(bool, lambda kind: signature(types.boolean, kind))
def is_not_null(context: Any, builder: Any, given: Any, arguments: Any) -> Any:
    return builder.icmp_unsigned("!=", arguments[0], ADDRESS(None))
