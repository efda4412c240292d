"""The heart of the check: step once, read back, and compare with one twin step from the last readback.

Errors cannot pile up, so chaos does no harm. Nothing is uploaded between steps, or a broken buffer
swap would be repaired unseen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from glports.cpu_reference.expectation import Expectation, compare
from glports.cpu_reference.scene import State

if TYPE_CHECKING:
    from glports.ports.support.protocol import Stepper


@dataclass
class Result:
    """What a check found. It is true if all agreed, and prints as the first disagreement if not."""

    before: State  # the input of the last step taken, which is all that a replay needs
    after: State | None = None
    compared: Counter[str] = field(default_factory=Counter)  # values, by field
    history: list[float] = field(default_factory=list)  # each step's worst error ÷ bound
    undecided: int = 0  # elements with more than one right outcome, over all steps
    failure: str | None = None

    @property
    def ok(self) -> bool:
        return self.failure is None

    @property
    def worst(self) -> float:
        return max(self.history, default=0.0)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.failure or f"{self.compared.total():,} values agree; worst error ÷ bound {self.worst:.3g}"

    def fail(self, why: object) -> None:
        """The first failure stands: the later ones follow from it."""
        if why and self.ok:
            self.failure = f"step {len(self.history)}: {why}" if self.history else f"at the start: {why}"


def difference(wanted: State, got: State) -> str | None:
    """How two states differ, where they should be equal."""
    mismatch = compare(Expectation(np.empty(0, np.int64), {}, wanted), got).mismatch
    return str(mismatch) if mismatch else None


def lockstep(
    stepper: Stepper,
    result: Result,
    expect: Callable[[State], Expectation],
    steps: int,
    slack: float = 1.0,
    after_step: Callable[[State], object] = lambda state: None,
) -> None:
    """Go on from `result.before`. `after_step` looks at whatever else can be wrong, and returns what is."""
    state = stepper.read()
    if problem := difference(result.before, state):
        result.fail(f"the first readback is not what was uploaded: {problem}")
    while result.ok and len(result.history) < steps:
        result.before = state
        result.history.append(0.0)
        stepper.step()
        result.after = state = stepper.read()
        verdict = compare(expect(result.before), state, slack)
        result.compared.update(
            {name: count for name, count in verdict.compared.items() if np.ndim(state[name])}
        )
        result.history[-1] = verdict.worst
        result.undecided += verdict.undecided
        result.fail(verdict.mismatch or after_step(state))
    if not result.compared.total():
        result.fail("nothing was compared: there are no steps or no elements")
