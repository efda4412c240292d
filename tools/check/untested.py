"""Find what a copy of a port adds and its check does not test, such as a force that is switched off.

An addition counts as tested once the twin would reject a step's result if that addition were a little wrong.
"""

from dataclasses import replace
from typing import Any

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import (
    Expectation,
    PassByPass,
    compare,
    comparisons,
    different_form,
    rows_of,
    unequal,
)
from glports.cpu_reference.parameters import Declaration
from glports.cpu_reference.scene import State
from glports.tools.catalog import Entry
from glports.tools.catalog.additions import given_original
from glports.tools.check.cases import Case
from glports.tools.check.lockstep import Result

CHANGE = 0.001


def changed(value: Any, parameter: Declaration) -> Any:
    """A zero stays as it is. It hides a wrong sign or factor, however much another value would matter."""
    if isinstance(value, tuple):
        return tuple(changed(each, parameter) for each in value)
    if isinstance(value, bool):
        return False
    step = (value > 0) - (value < 0) if isinstance(value, int) else CHANGE * value
    about = parameter.about
    return next(
        (each for each in (value - step, value + step) if about.least <= each <= about.greatest), value
    )


def with_stronger_addition(after: State, original: Expectation) -> State:
    """The result, with its departure from what the original's twin expects made a little greater."""
    stronger = dict(after)
    for name, rows in original.bounded.items():
        values = rows_of(after[name]).astype(float)
        values[original.element] += CHANGE * (values[original.element] - rows["value"])
        stronger[name] = values.reshape(after[name].shape)
    return stronger


def is_tested(case: Case, name: str, result: Result, slack: float) -> bool:
    """By the last step, which the twin has accepted."""
    scene, expect = case.at(result.before), case.entry.twin.expect

    def by_pass(expected: Expectation | PassByPass) -> list[tuple[Expectation, State]]:
        return [(wanted, got) for _, wanted, got in comparisons(expected, result.passes, result.after)]

    def tells_apart(original: Expectation, own: Expectation, got: State) -> bool:
        if different_form(original, got) or unequal(original.exact, got):  # no bound is involved
            return True
        stronger = with_stronger_addition(got, original)
        return bool(compare(original, got, slack).mismatch and compare(own, stronger, slack).mismatch)

    try:
        for parameter in case.entry.additions.parameters:
            if parameter.name == name:
                params = scene.params._replace(**{name: changed(getattr(scene.params, name), parameter)})
                pairs = by_pass(expect(replace(scene, params=params)))
                return any(compare(wanted, got, slack).mismatch for wanted, got in pairs)
        originals, owns = (
            by_pass(given_original(case.entry.reference.twin().expect)(scene)),
            by_pass(expect(scene)),
        )
        # An `expect=` gives only the new state, so the two are matched from the last pass backwards.
        return any(
            tells_apart(original, own, got)
            for (original, got), (own, _) in zip(originals[::-1], owns[::-1], strict=False)
        )
    except CannotRun:  # the twin cannot judge this step when it is changed, but it may judge the next
        return False


def why_untested(entry: Entry, name: str) -> str:
    if not entry.additions.function:
        return f"{name} is not tested, because the twin does not use it. Give PORT a `force=` or an `expect=`"
    return (
        f"{name} is not tested: the twin accepts the same results when it is slightly wrong. "
        "It may be zero or unused in these scenes, or too weak beside the twin's bounds; "
        "try another value with --set"
    )
