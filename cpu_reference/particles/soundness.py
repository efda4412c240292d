"""A user's effect has not been through mypy, so it is looked over before a step takes it on trust."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, get_type_hints

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.particles.effects import Burst, Drag, Effect, Emitter, Size, Turbulence
from glports.cpu_reference.particles.generators import generate
from glports.cpu_reference.particles.updaters import update
from glports.cpu_reference.scene import Vec3, Vec4

ANY_LENGTH = -1
SHAPES: dict[object, tuple[tuple[int, ...], str]] = {
    float: ((), "a finite number"),
    Vec3: ((3,), "three finite numbers"),
    Vec4: ((4,), "four finite numbers"),
    Sequence[Vec4]: ((ANY_LENGTH, 4), "a list of points, each of four finite numbers"),
}
TYPES: dict[object, tuple[tuple[type, ...], str]] = {
    int: ((int, np.integer), "a whole number"),
    bool: ((bool, np.bool_), "True or False"),
}
# The least that these fields may be.
LEAST: dict[type, dict[str, float]] = {
    Emitter: {"rate": 0},
    Burst: {"births": 0, "at": 0, "every": 0},
    Size: {"start": 0, "end": 0},
    Drag: {"rate": 0},
    Turbulence: {"strength": 0, "scale": 1e-9},
}
fields_of: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def require_sound(effect: Any) -> None:
    if not isinstance(effect, Effect):
        raise CannotRun(f"it must return an Effect, not {effect!r}")
    require_parts(effect.emitters, "an Emitter", [Emitter])
    for emitter in effect.emitters:
        require_parts(emitter.bursts, "a Burst", [Burst])
        for burst in emitter.bursts:
            if 0 < burst.every < 1e-6:
                raise CannotRun(f"a Burst comes every 1e-06 seconds at most, and this is {burst}")
        require_parts(emitter.generators, "a generator", generate.registry)
    require_parts(effect.updaters, "an updater", [*update.registry, Size, Turbulence])


def require_parts(parts: Any, role: str, kinds: Collection[type]) -> None:
    if type(parts) not in (list, tuple):  # a lone part is a tuple too, but a named one
        raise CannotRun(f"a list is wanted in place of {parts!r}")
    for part in parts:
        if isinstance(part, type):
            raise CannotRun(f"{part.__name__} lacks its brackets: write {part.__name__}(...)")
        if isinstance(part, Burst) and Burst not in kinds:
            raise CannotRun(f"{part!r} belongs in an emitter's own list: Emitter(..., bursts=[Burst(...)])")
        if type(part) not in kinds:
            raise CannotRun(f"{part!r} is not {role}")
        require_numbers(part)


def require_numbers(part: Any) -> None:
    for name, hint in fields_of(type(part)).items():
        if hint in SHAPES:
            shape, wanted = SHAPES[hint]
            if not fits(value := getattr(part, name), shape):
                raise CannotRun(f"the {name} of {type(part).__name__} must be {wanted}, not {value!r}")
        elif hint in TYPES and not isinstance(value := getattr(part, name), TYPES[hint][0]):
            raise CannotRun(f"the {name} of {type(part).__name__} must be {TYPES[hint][1]}, not {value!r}")
    for name, least in LEAST.get(type(part), {}).items():
        if (value := getattr(part, name)) < least:
            raise CannotRun(f"the {name} of {type(part).__name__} must be {least:g} or more, not {value}")


def fits(value: Any, shape: tuple[int, ...]) -> bool:
    try:
        array = np.asarray(value)
    except ValueError:  # its rows differ in length
        return False
    if shape[:1] == (ANY_LENGTH,):
        shape = (*array.shape[:1], *shape[1:]) if array.size else (0,)
    is_numeric = array.dtype.kind in "iuf"
    return is_numeric and array.shape == shape and bool((np.abs(array) <= np.finfo(np.float32).max).all())
