"""A technique's parameters: a NamedTuple, which numba takes as it is, with a meaning and a range on each.

class Params(NamedTuple):
    dt: Annotated[float, About("time step", least=1e-6)] = 0.07
"""

import math
from collections import namedtuple
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple, Protocol, Self, TypeVar, cast, get_type_hints

from glports.cpu_reference.errors import CannotRun, choose

SWITCH = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


class Parameters(Protocol):
    """What any NamedTuple has. It is all that the tools know of a technique's `Params`."""

    @property
    def _fields(self) -> tuple[str, ...]: ...
    def _asdict(self) -> dict[str, Any]: ...
    def _replace(self, *_: Any, **values: Any) -> Self: ...


P = TypeVar("P", bound=Any)


@dataclass(frozen=True)
class About:
    """What a parameter means, the values that it may take, and how the window's panel shows it."""

    meaning: str
    least: float = -1e9
    greatest: float = 1e9
    names: tuple[str, ...] = ()  # for a whole number that stands for a choice
    _: KW_ONLY
    label: str = ""  # by default, the name with spaces
    slider: tuple[float, float] | None = None  # its ends. By default they follow from the limits
    internal: bool = False  # whether it is folded away

    def __post_init__(self) -> None:
        if not (isinstance(self.label, str) and isinstance(self.internal, bool)):
            raise CannotRun("About takes text for its label, and True or False for internal")
        match self.slider:
            case None:
                pass
            case tuple([int() | float() as low, int() | float() as high]) if -1e9 <= low < high <= 1e9:
                pass
            case _:
                raise CannotRun(f"About takes a slider's ends as a tuple (low, high), not {self.slider!r}")


class Declaration(NamedTuple):
    """A parameter that a user's copy of a port adds."""

    name: str
    kind: type  # float, int, bool or tuple
    about: About
    default: Any


def extended(params: Any, added: tuple[Declaration, ...]) -> Any:
    """These parameters, followed by the added ones at their defaults."""
    return extended_class(params.__class__, added)(*params)


@cache
def extended_class(original: Any, added: tuple[Declaration, ...]) -> Any:
    defaults = original()._asdict() | {each.name: each.default for each in added}
    made = cast(Any, namedtuple)(original.__name__, defaults, defaults=defaults.values())
    made.__annotations__ = get_type_hints(original, include_extras=True)
    made.__annotations__ |= {each.name: Annotated[each.kind, each.about] for each in added}
    made._original = original
    # No module holds this class, so a pickle says how to make it, which needs no file of the user's.
    made.__reduce__ = lambda self: (unpickled, (original, added, tuple(self)))
    return made


def unpickled(original: Any, added: tuple[Declaration, ...], values: tuple[Any, ...]) -> Any:
    return extended_class(original, added)(*values)


def original_of(params: Any) -> Any:
    """Without those that were added."""
    original = getattr(params, "_original", None)
    return original(*params[: len(original._fields)]) if original else params


def describe(params: Any) -> dict[str, About]:
    hints = get_type_hints(type(params), include_extras=True)
    return {name: hints[name].__metadata__[0] for name in params._fields}


def with_values(params: P, values: Mapping[str, Any]) -> P:
    """Change some parameters. A value is a number, a list of numbers, or either as typed: `0,-9.8,0`."""
    abouts = describe(params)
    changed: dict[str, Any] = {}
    for name, value in values.items():
        about = choose("parameter", name, abouts)
        current = getattr(params, name)
        if isinstance(current, bool):
            changed[name] = choose(f"value for {name}", str(value).strip().lower(), SWITCH)
        elif about.names:
            changed[name] = choose(
                f"value for {name}",
                str(value),
                {word: n for n, each in enumerate(about.names) for word in (each, str(n))},
            )
        elif isinstance(current, tuple):
            parts = str(value).strip("()[] ").split(",")
            if len(parts) != len(current):
                raise CannotRun(f"{name} takes {len(current)} numbers separated by commas, not {value!r}")
            changed[name] = tuple(number(name, part.strip(), about) for part in parts)
        else:
            changed[name] = type(current)(exact := number(name, value, about))
            if changed[name] != exact:
                raise CannotRun(f"{name} takes a whole number, not {value!r}")
    return params._replace(**changed)


def number(name: str, text: Any, about: About) -> float:
    try:
        value = float(str(text))
    except ValueError:
        value = math.nan
    if not about.least <= value <= about.greatest:
        raise CannotRun(f"{name} takes a number from {about.least:g} to {about.greatest:g}, not {text!r}")
    return value
