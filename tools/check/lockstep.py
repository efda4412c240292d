"""The heart of the check: step once, read back, and compare with one twin step from the last readback.

Errors cannot pile up, so chaos does no harm. Nothing is uploaded between steps, or a broken buffer
swap would be repaired unseen.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol, TypeAlias

import numpy as np

from glports.cpu_reference.expectation import Expectation, Mismatch, PassByPass, Verdict, compare, comparisons
from glports.cpu_reference.records import leaves
from glports.cpu_reference.scene import HasPasses, State
from glports.tools.sanitizer import Finding

# What one step from a state must give; or else a function that judges the state after it, given the slack.
Expect: TypeAlias = Callable[[State], Expectation | PassByPass | Callable[[State, float], Verdict]]


class Steps(Protocol):
    """Anything that can be stepped and read back."""

    def step(self) -> None: ...
    def read(self) -> State: ...


class Result:
    """What a check found. It is true if all agreed, and prints as the first disagreement if not."""

    def __init__(self, start: State) -> None:
        self.before = self.after = start  # of the last step taken. `before` is all that a replay needs
        self.passes: list[State] = []  # what each pass of that step wrote, if the stepper has passes
        self.compared: Counter[str] = Counter()  # values, by field
        self.history: list[float] = []  # each step's worst error ÷ bound
        self.undecided = 0  # elements with more than one right outcome, over all steps
        self.sampled = 0  # the fewest elements judged in a step in which some were left out
        self.failure: str | None = None
        self.mismatch: Mismatch | str | None = None  # the first that a step had
        self.needs_all_steps = False  # to repeat the failure, where one from `before` is not enough
        self.has_gl_error = False  # which ended the run
        self.findings: list[Finding] = []  # the errors of the sanitizer, and those in the GL calls
        self.withheld: list[str] = []  # commands that the driver was not given, and why
        self.is_incomplete = False  # it fails only because the sanitizer could not run something
        self.overruled: list[str] = []  # where the sanitizer disagrees with both the driver and the twin
        self.sanitized = 0  # commands
        self.is_sanitized_in_part = False  # `not_judged` then says which commands were sampled
        self.not_judged: list[str] = []  # by the sanitizer
        self.explained: Callable[[Mismatch], str] = str

    @property
    def ok(self) -> bool:
        return self.failure is None

    @property
    def worst(self) -> float:
        return max(self.history, default=0.0)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        agreed = f"{self.compared.total():,} values agree; worst error ÷ bound {self.worst:.3g}"
        return self.failure or "; ".join([agreed, *self.unsanitized, *self.overruled])

    @property
    def unsanitized(self) -> list[str]:
        """Why nothing was sanitized, if nothing was."""
        return [] if self.sanitized else self.not_judged

    def wording(self, mismatch: Mismatch | str | None) -> str | None:
        return self.explained(mismatch) if isinstance(mismatch, Mismatch) else mismatch

    def add(self, verdict: Verdict, compared: Mapping[str, int]) -> None:
        """To the step under way."""
        self.compared.update(compared)
        self.mismatch = self.mismatch or verdict.mismatch
        self.history[-1] = max(self.history[-1], verdict.worst)
        self.undecided += verdict.undecided
        self.sampled = min(filter(None, (self.sampled, verdict.sampled)), default=0)

    def fail(self, why: object) -> None:
        """The first failure stands: the later ones follow from it."""
        if why and self.ok:
            self.failure = f"step {len(self.history)}: {why}" if self.history else f"at the start: {why}"


def difference(wanted: State, got: State) -> str | None:
    """How two states differ, where they should be equal."""
    wanted, got = (
        {name: leaf for field, array in each.items() for name, leaf in leaves(np.asarray(array), field)}
        for each in (wanted, got)
    )
    mismatch = compare(Expectation(np.empty(0, np.int64), {}, wanted), got).mismatch
    return str(mismatch) if mismatch else None


def step_once(stepper: Steps) -> list[State]:
    """Returns what each of its passes wrote."""
    passes: list[State] = []
    if not isinstance(stepper, HasPasses):
        stepper.step()
        return passes
    stepper.record_passes(passes)
    try:
        stepper.step()
    finally:
        stepper.record_passes(None)
    return passes


def mismatch_in_step(result: Result, expect: Expect, slack: float) -> str | None:
    """Judge the step that the result has just taken, and count what was compared."""
    expected = expect(result.before)
    if isinstance(expected, PassByPass) and len(expected.passes) != len(result.passes) + 1:
        return f"it took {len(result.passes) + 1} passes, where the twin has {len(expected.passes)}"
    verdicts = (
        [("", expected(result.after, slack), result.after)]
        if callable(expected)
        else (
            (name, compare(wanted, got, slack), got)
            for name, wanted, got in comparisons(expected, result.passes, result.after)
        )
    )
    for name, verdict, got in verdicts:
        prefix = "" if got is result.after else "passes."
        result.add(verdict, {prefix + field: n for field, n in verdict.compared.items() if got[field].ndim})
        if verdict.mismatch:
            return f"pass {name}: " * bool(name) + str(result.wording(verdict.mismatch))
    return None


def lockstep(
    stepper: Steps,
    result: Result,
    expect: Expect,
    steps: int,
    slack: float = 1.0,
    trouble: Callable[[], str | None] = lambda: None,
) -> Iterator[None]:
    """Go on from `result.after`, and yield at the start and after each step for as long as all is well."""
    problem = difference(result.after, stepper.read())
    result.fail(trouble() or (problem and f"the first readback is not what was uploaded: {problem}"))
    while result.ok:
        yield
        if not result.ok or len(result.history) == steps:
            break
        result.before = result.after
        result.history.append(0.0)
        result.passes = step_once(stepper)
        # Copied, in case read() hands out arrays that the next step will write to.
        result.after = {name: np.array(values) for name, values in stepper.read().items()}
        if result.withheld:  # the step was not taken, so its values say nothing
            result.fail(trouble())
            break
        mismatch = mismatch_in_step(result, expect, slack)
        result.fail("; ".join(filter(None, (trouble(), mismatch))))
    if not result.compared.total():
        result.fail(
            "nothing was compared: there are no steps or no elements. If these come later, take more steps"
        )
