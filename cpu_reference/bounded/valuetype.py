"""Teach numba a small frozen dataclass, operators included.

In compiled code an instance is a struct held in registers, so `a + b * c` allocates nothing. The
class stays an ordinary Python class as well: the same twin runs, slowly, under a debugger.
"""

import dataclasses
import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

from glports.cpu_reference.compiling.jit import overload

C = TypeVar("C", bound=type)

# In order of definition. Where two kinds meet, the later one's operator is used: Num * Vec is a Vec.
KINDS: list[type] = []


class ValueType(types.Type):
    """numba's name for one such class."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        super().__init__(kind.__name__)


def members(kind: type) -> list[tuple[str, Any]]:
    return [
        (field.name, types.float64 if field.type is float else ValueType(field.type))  # type: ignore[arg-type]
        for field in dataclasses.fields(kind)
    ]


def kind_of(numba_type: Any) -> type | None:
    return numba_type.kind if isinstance(numba_type, ValueType) else None


def rank(kind: type | None) -> int:
    return KINDS.index(kind) if kind in KINDS else -1


register_model(ValueType)(lambda manager, made: models.StructModel(manager, made, members(made.kind)))


def value_type(kind: C) -> C:
    """Class decorator. Fields are floats or earlier value types."""
    KINDS.append(kind)
    fields = members(kind)
    for name, _ in fields:
        make_attribute_wrapper(ValueType, name, name)

    def typer(*parts: Any) -> Any:
        return ValueType(kind)(*(member for _, member in fields))

    typer.__signature__ = inspect.signature(kind)  # type: ignore[attr-defined]
    type_callable(kind)(lambda context: typer)
    lower_builtin(kind, *(member for _, member in fields))(
        lambda context, builder, signature, parts: cgutils.make_anonymous_struct(builder, parts)
    )
    for name in BINARY:
        if method := getattr(kind, f"__{name}__", None):
            setattr(kind, f"__{name}__", deferring(kind, method))
    return kind


def deferring(kind: type, method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Python's half of the rule that the later kind's operator is used."""

    @functools.wraps(method)
    def wrapper(self: Any, other: Any) -> Any:
        return NotImplemented if rank(type(other)) > rank(kind) else method(self, other)

    return wrapper


def compile_binary(name: str) -> None:
    def implementation(self: Any, other: Any) -> Any:
        if rank(kind_of(other)) > rank(kind_of(self)):
            reflected = getattr(other.kind, f"__r{name}__", None)
            return reflected and swapped(reflected)
        method = getattr(kind_of(self), f"__{name}__", None) if kind_of(self) else None
        return method and method.__wrapped__

    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        overload(function)(implementation)


@functools.cache
def swapped(reflected: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    overload(reflected)(lambda self, other: reflected)
    return lambda self, other: reflected(other, self)


def compile_unary(function: Callable[[Any], Any], name: str) -> None:
    overload(function)(lambda self: getattr(kind_of(self), name, None))


BINARY = ("add", "sub", "mul", "truediv")
for binary in BINARY:
    compile_binary(binary)
compile_unary(operator.neg, "__neg__")
compile_unary(abs, "__abs__")


@intrinsic
def floats_of(typing_context: Any, nested: Any) -> Any:
    """Every float inside a value type, or inside a tuple of them, as one flat tuple."""

    def paths(of: Any) -> list[list[int]]:
        if isinstance(of, ValueType):
            of = [member for _, member in members(of.kind)]
        elif not isinstance(of, types.BaseTuple):
            raise TypeError(f"a twin returns bounded numbers, not {of}: wrap the value in num() or vec()")
        return [
            [index, *rest]
            for index, part in enumerate(of)
            for rest in ([[]] if part == types.float64 and isinstance(of, list) else paths(part))
        ]

    found = paths(nested)
    result = types.UniTuple(types.float64, len(found))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, result, [builder.extract_value(arguments[0], p) for p in found])

    return result(nested), generate
