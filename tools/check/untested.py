"""Find what a copy of a port adds and its check does not test, such as a force that is switched off.

An addition counts as tested once the twin, with that addition changed a little, rejects a step's result.
"""

from dataclasses import replace
from typing import Any

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Expectation, compare
from glports.cpu_reference.parameters import Declaration
from glports.cpu_reference.scene import State
from glports.tools.catalog import Entry
from glports.tools.catalog.additions import given_original
from glports.tools.check.cases import Case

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


def expected_otherwise(case: Case, name: str, before: State) -> Expectation:
    """With that parameter changed. For a function, it is what the original's twin expects."""
    scene = case.at(before)
    for parameter in case.entry.additions.parameters:
        if parameter.name == name:
            params = scene.params._replace(**{name: changed(getattr(scene.params, name), parameter)})
            return case.entry.twin.expect(replace(scene, params=params))
    return given_original(case.entry.reference.twin().expect)(scene)


def is_tested(case: Case, name: str, before: State, after: State, slack: float) -> bool:
    """By this step, which the twin has accepted."""
    try:
        return compare(expected_otherwise(case, name, before), after, slack).mismatch is not None
    except CannotRun:  # a twin that cannot judge the step does not accept it
        return True


def why_untested(entry: Entry, name: str) -> str:
    if not entry.additions.function:
        return f"{name} is not tested, because the twin does not use it. Give PORT a `force=` or an `expect=`"
    if name not in [each.name for each in entry.additions.parameters]:
        return f"{name} is not tested: the original's twin accepts the same results"
    return (
        f"{name} is not tested: the twin accepts the same results when it is slightly wrong. "
        "It may be zero, too weak or unused in these scenes; try another value with --set"
    )
