"""A force that a user's copy of a port adds to a twin's own.

It is worked out first, by itself, and the twin takes the result as an array. So no code of the user's is
compiled into a kernel that is cached, and an edit to it always takes effect.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numba.extending import is_jitted

from glports.cpu_reference.bounded.branches import Branch, outcomes
from glports.cpu_reference.bounded.numbers import num
from glports.cpu_reference.bounded.vectors import Vec, vec3
from glports.cpu_reference.compiling.jit import helper
from glports.cpu_reference.expectation import BOUNDED, Expectation


@cache
def rule_of(function: Callable[..., Vec]) -> Callable[..., Vec]:
    if not is_jitted(function):
        helper(function)

    def rule(
        i: int, branch: Branch, positions: np.ndarray, velocities: np.ndarray, masses: np.ndarray, p: Any
    ) -> Vec:
        return function(vec3(positions[i]), vec3(velocities[i]), num(masses[i]), p, branch)

    # The module keeps it out of the cache. The rest makes an error name the user's function.
    rule.__module__, rule.__name__ = function.__module__, function.__name__
    vars(rule)["stands_for"] = inspect.unwrap(function)
    return rule


@dataclass(frozen=True)
class Force:
    """A user's `function(position, velocity, mass, p, branch)`, and the `p` to give it."""

    function: Callable[..., Vec]
    params: Any

    def on(
        self, judged: int | np.ndarray, positions: np.ndarray, velocities: np.ndarray, masses: np.ndarray
    ) -> Expectation:
        return outcomes(
            rule_of(self.function), judged, {"force": 3}, positions, velocities, masses, self.params
        )


def outcomes_with(
    extra: Expectation | None,
    rule: Callable[..., Any],
    judged: int | np.ndarray,
    fields: Mapping[str, int],
    *arguments: Any,
) -> Expectation:
    """As `outcomes`, for a rule whose last argument is each element's extra force.

    `extra` is from `Force.on`. Without it that force is zero, which adds nothing to the bound of a sum.
    """
    count = int(judged[-1]) + 1 if isinstance(judged, np.ndarray) else judged
    forces = np.zeros((count, 3), BOUNDED)
    if extra is None or not count:
        return outcomes(rule, judged, fields, *arguments, forces)

    # Where rounding leaves an element several forces, the rule is run once with each.
    parts = []
    elements, rows = extra.element, extra.bounded["force"]
    while len(elements):
        chosen, first = np.unique(elements, return_index=True)
        forces[chosen] = rows[first]
        parts.append(outcomes(rule, chosen, fields, *arguments, forces))
        elements, rows = np.delete(elements, first), np.delete(rows, first, axis=0)
    bounded = {name: np.concatenate([part.bounded[name] for part in parts]) for name in fields}
    return replace(extra, element=np.concatenate([part.element for part in parts]), bounded=bounded)
