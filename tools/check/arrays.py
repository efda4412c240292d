"""Let a plain numpy function stand in for a twin. The sanitizer's bounds on each step are its tolerance."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.expectation import Expectation, Verdict
from glports.cpu_reference.records import leaves
from glports.cpu_reference.scene import State, require
from glports.tools.check.judge import IN_A_CHECK
from glports.tools.check.sanitize import matches
from glports.tools.check.sanitize.ledger import Ledger
from glports.tools.check.sanitize.sanitizer import Sanitizer
from glports.tools.system import glslang


@dataclass
class EitherKind:
    """A user's `expect`, which may give a twin's outcomes or a dict of arrays."""

    expect: Callable[[State], Expectation | Mapping[str, ArrayLike]]
    sanitizer: Sanitizer | None
    rtol: float
    atol: float

    def __call__(self, state: State) -> Expectation | Callable[[State, float], Verdict]:
        expected = self.expect({name: values.copy() for name, values in state.items()})
        if isinstance(expected, Mapping):
            return partial(self.verdict, {name: matches.numbers_in(each) for name, each in expected.items()})
        if not isinstance(expected, Expectation):
            raise TypeError(
                f"expect must return a dict of arrays, or outcomes(...), not {type(expected).__name__}"
            )
        if self.sanitizer:  # the twin has bounds of its own
            self.sanitizer.settings = IN_A_CHECK
        bounded = {name: rows.copy() for name, rows in expected.bounded.items()}
        for rows in bounded.values() if self.rtol or self.atol else ():
            rows["radius"] += self.atol + self.rtol * np.abs(rows["value"])
        return replace(expected, bounded=bounded)

    def verdict(self, expected: State, got: State, slack: float) -> Verdict:
        wanted, actual = (
            {name: leaf for field, array in state.items() for name, leaf in leaves(array, field)}
            for state in (expected, got)
        )
        if wanted.keys() != actual.keys():
            return Verdict({}, np.inf, 0, f"got the fields {sorted(actual)}, expected {sorted(wanted)}")
        ledger = self.sanitizer.ledger if self.sanitizer else Ledger()
        compared: Counter[str] = Counter()
        worst = 0.0
        for name, values in actual.items():
            shapes = values.shape, wanted[name].shape
            if values.size != wanted[name].size or (shapes[0] != shapes[1] and min(map(len, shapes)) > 1):
                return Verdict(
                    {}, np.inf, 0, f"field {name}: got the shape {shapes[0]}, expected {shapes[1]}"
                )
            needs_bounds = values.dtype.kind == "f" and not (self.rtol or self.atol)
            require(
                self.sanitizer or not needs_bounds,
                f"floats need rtol, atol or the sanitizer; {glslang.REMEDY}",
            )
            values = values.reshape(shapes[1])
            tolerance = matches.Tolerance(self.rtol, self.atol, slack)
            match = matches.matched(
                f"field {name}", values, wanted[name], matches.by_value(values, ledger), ledger, tolerance
            )
            worst = max(worst, match.worst)
            if match.failure:
                return Verdict(compared, worst, 0, match.failure)
            if match.weak and self.sanitizer:
                self.sanitizer.report.leave_out(
                    f"a few values of the field {name}, which have no useful bound"
                )
            compared[name if name in got else name.partition(".")[0]] += match.compared
        ledger.bounds.clear()  # the next step starts from this readback
        return Verdict(compared, worst, 0, None)
