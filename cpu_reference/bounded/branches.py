"""Comparisons, and the loop that runs a twin down every path that rounding leaves open.

When two bounded numbers overlap, a right shader may take either arm of the `if`. Skipping such an
element would hide bugs, and so would one bound wide enough for both arms. So the twin is run once for
each combination of its undecided comparisons, and the whole element must match one of the outcomes.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from glports.cpu_reference.bounded.borrowing import borrowed
from glports.cpu_reference.bounded.mistakes import mistake_in
from glports.cpu_reference.bounded.numbers import high, low, num
from glports.cpu_reference.bounded.valuetype import floats_of
from glports.cpu_reference.compiling.jit import helper, kernel
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import BOUNDED, Expectation

# One path through one element's code. Bit k of CHOICES answers its k-th undecided comparison.
Branch: TypeAlias = np.ndarray
ELEMENT, CHOICES, CHOSEN, UNDECIDED = range(4)
MOST_UNDECIDED = 12  # 4,096 outcomes for one element


@helper
def next_choice(branch: Branch) -> bool:
    choice = branch[CHOICES] >> min(branch[UNDECIDED], MOST_UNDECIDED) & 1
    branch[UNDECIDED] += 1
    return choice == 1


@helper
def less(a: Any, b: Any, branch: Branch) -> bool:
    """`a < b`"""
    if high(num(a)) < low(num(b)):
        return True
    if low(num(a)) >= high(num(b)):
        return False
    return next_choice(branch)


@helper
def less_equal(a: Any, b: Any, branch: Branch) -> bool:
    """`a <= b`"""
    return not less(b, a, branch)


@cache
def compiled_loop(rule: Callable[..., Any]) -> Callable[..., np.ndarray]:
    if not is_jitted(rule):
        helper(rule)

    def loop(branches: np.ndarray, arguments: tuple[Any, ...]) -> np.ndarray:
        branches, arguments = borrowed((branches, arguments))
        results = np.empty((0, 0))
        for row in range(len(branches)):
            floats = floats_of(rule(branches[row, ELEMENT], branches[row], *arguments))
            if row == 0:
                results = np.empty((len(branches), len(floats)))
            for column in range(len(floats)):
                results[row, column] = floats[column]
        return results

    # numba files compiled code under these names, so each rule's loop needs its own.
    loop.__module__ = rule.__module__
    loop.__qualname__ = f"{rule.__module__}.{rule.__name__}.loop"
    return kernel(loop)


def outcomes(
    rule: Callable[..., Any], count: int | np.ndarray, fields: Mapping[str, int], *arguments: Any
) -> Expectation:
    """Compile `rule(i, branch, *arguments)` and run it for each element i below `count`.

    The rule returns a `Num`, a `Vec` or a tuple of them. `fields` names those components in order,
    and says how many each field takes: `{"position": 3, "mass": 1}`. In place of a count, it takes
    a sample: ascending elements, ending with the last one of all.
    """
    width = sum(fields.values())
    chosen, out_of = (
        (count, int(count[-1]) + 1) if isinstance(count, np.ndarray) else (np.arange(count), None)
    )
    branches = np.zeros((len(chosen), 4), np.int64)
    branches[:, ELEMENT] = chosen
    elements = [np.empty(0, np.int64)]
    rows = [np.empty((0, 2 * width))]  # as plain floats, which numpy copies many times as fast as records
    while len(branches):
        try:
            results = compiled_loop(rule)(branches, arguments)
        except (NumbaError, TypeError) as error:
            raise mistake_in(rule, branches[0].copy(), arguments, error) from None
        if (returned := results.shape[1] // 2) != width:
            raise ValueError(f"{rule.__name__} returns {returned} components; {fields} names {width}")
        elements.append(branches[:, ELEMENT])
        rows.append(results)
        branches = untried(branches)
    bounded = {}
    first = 0
    for name, components in fields.items():
        end = first + 2 * components
        bounded[name] = np.concatenate([each[:, first:end] for each in rows]).view(BOUNDED)
        first = end
    return Expectation(np.concatenate(elements), bounded, out_of=out_of)


def followed_by(
    expected: Expectation, rule: Callable[..., Any], writes: Mapping[str, int], *arguments: Any
) -> Expectation:
    """A second pass, which takes the first one's bounds as its input. The rule is run on each of that one's
    outcomes, as `rule(row, branch, elements, *arguments)`."""
    result = outcomes(rule, len(expected.element), writes, expected.element, *arguments)
    kept = {name: rows[result.element] for name, rows in expected.bounded.items()}
    return replace(expected, element=expected.element[result.element], bounded={**kept, **result.bounded})


def untried(taken: np.ndarray) -> np.ndarray:
    """A path answers "no" to each undecided comparison that is new to it. Each "yes" is another path."""
    forks = []
    for element, choices, chosen, undecided in taken[taken[:, UNDECIDED] > taken[:, CHOSEN]]:
        if undecided > MOST_UNDECIDED:
            raise CannotRun(
                f"the twin cannot judge element {element}: rounding leaves {undecided} of its comparisons "
                f"undecided, and the limit is {MOST_UNDECIDED}. Move the scene's values off the threshold"
            )
        forks += [(element, choices | 1 << k, k + 1, 0) for k in range(chosen, undecided)]
    return np.array(forks, np.int64).reshape(-1, 4)
