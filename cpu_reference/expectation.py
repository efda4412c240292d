"""What a twin says that a step must give, and the one verdict: abs(actual - value) <= radius."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

BOUNDED = np.dtype([("value", "f8"), ("radius", "f8")])


def exact_bounds(values: np.ndarray) -> np.ndarray:
    """float32 values as a BOUNDED array. The radius is zero, except that a subnormal may be flushed."""
    bounds = np.zeros(values.shape, BOUNDED)
    bounds["value"] = values
    bounds["radius"] = np.where(np.abs(values) < np.finfo(np.float32).tiny, np.abs(values), 0)
    return bounds


@dataclass(frozen=True)
class Expectation:
    """Each row of `bounded` is one right outcome for the element that `element` names.

    An element has several rows where rounding leaves a comparison undecided.
    """

    element: np.ndarray
    bounded: Mapping[str, np.ndarray]  # BOUNDED, (rows, components)
    exact: Mapping[str, np.ndarray] = field(default_factory=dict)
    out_of: int | None = None  # how many elements there are, where `element` names only a sample

    def exactly(self, **fields: np.ndarray) -> "Expectation":
        """Add fields that must be equal, with no allowance: integers, and values that are only copied."""
        return replace(self, exact={**self.exact, **fields})


@dataclass(frozen=True)
class PassByPass:
    """For a step of so many passes that one bound through them all would be too wide to catch anything.

    Each pass is judged from the state before the step, with all that the earlier passes were seen to write.
    The last one gives the new state.
    """

    before: dict[str, np.ndarray]
    passes: Mapping[str, Callable[[dict[str, np.ndarray]], Expectation]]  # by name, in order


def comparisons(
    expected: Expectation | PassByPass, passes: Sequence[dict[str, np.ndarray]], after: dict[str, np.ndarray]
) -> Iterator[tuple[str, Expectation, dict[str, np.ndarray]]]:
    """Each pass's name, what it must give, and what it gave. A step that is judged whole has no name."""
    if isinstance(expected, Expectation):
        yield "", expected, after
        return
    seen = expected.before
    for (name, expect), got in zip(expected.passes.items(), [*passes, after], strict=True):
        yield name, expect(seen), got
        seen = seen | got


def figure(number: float) -> str:
    """An integer in full, and anything else with the nine digits that tell any two float32 apart."""
    return f"{number:.0f}" if abs(number) < 2**63 and number == int(number) else f"{number:.9g}"


@dataclass(frozen=True)
class Mismatch:
    """The value that is furthest outside its bound."""

    field: str
    element: int
    component: int
    actual_vector: Sequence[float]  # every component of the element's field
    expected_vector: Sequence[float]
    bound: float
    elements: int  # how many are wrong; the one described is the worst

    @property
    def actual(self) -> float:
        return float(self.actual_vector[self.component])

    @property
    def expected(self) -> float:
        return float(self.expected_vector[self.component])

    def __str__(self) -> str:
        why = ", as the twin met an overflow or an undefined operation" if self.bound == np.inf else ""
        return (
            f"element {self.element}, field {self.field}[{self.component}]: got {figure(self.actual)}, "
            f"expected {figure(self.expected)}, error {abs(self.actual - self.expected):.3g}, "
            f"bound {self.bound:.3g}{why} (wrong elements: {self.elements})"
        )


@dataclass(frozen=True)
class Verdict:
    """The outcome of comparing a state with what was expected of it."""

    compared: Mapping[str, int]  # values, by field
    worst: float  # the largest error ÷ bound; 1 is the limit
    undecided: int  # elements with more than one right outcome
    mismatch: Mismatch | str | None
    sampled: int = 0  # elements judged, if not all were


def error_ratio(actual: np.ndarray, expected: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Error ÷ bound. NaN and an infinite bound both count as infinitely wrong, so neither can pass."""
    with np.errstate(all="ignore"):
        error = np.abs(actual - expected)
        ratio = np.where(error == 0, 0.0, error / bound)
    return np.where(np.isnan(ratio) | ~np.isfinite(bound), np.inf, ratio)


def compare(expected: Expectation, actual: Mapping[str, np.ndarray], slack: float = 1.0) -> Verdict:
    """Judge named arrays. `slack` multiplies every bound; exact fields stay exact."""
    if problem := different_form(expected, actual):
        return Verdict({}, np.inf, 0, problem)
    outcomes = np.bincount(expected.element)
    judged = int(np.count_nonzero(outcomes))
    undecided = int(np.count_nonzero(outcomes > 1))
    compared = {name: np.size(values) for name, values in expected.exact.items()}
    compared |= {name: judged * rows.shape[1] for name, rows in expected.bounded.items()}
    mismatch = unequal(expected.exact, actual)
    worst, mismatch = (np.inf, mismatch) if mismatch else furthest(expected, actual, slack)
    return Verdict(compared, worst, undecided, mismatch, judged if expected.out_of else 0)


def unequal(exact: Mapping[str, np.ndarray], actual: Mapping[str, np.ndarray]) -> Mismatch | None:
    for name, wanted in exact.items():
        got = rows_of(actual[name])
        wanted = rows_of(wanted)
        if (differs := got != wanted).any():
            i, k = np.argwhere(differs)[0].tolist()
            return Mismatch(name, i, k, got[i].tolist(), wanted[i].tolist(), 0.0, differs.any(axis=1).sum())
    return None


def furthest(
    expected: Expectation, actual: Mapping[str, np.ndarray], slack: float
) -> tuple[float, Mismatch | None]:
    """The largest error ÷ bound, and where it is if it is above 1."""
    if not len(expected.element):
        return 0.0, None
    bounds = {name: bounds_for(actual[name], rows, slack) for name, rows in expected.bounded.items()}
    ratios = {
        name: error_ratio(rows_of(actual[name])[expected.element], rows["value"], bounds[name])
        for name, rows in expected.bounded.items()
    }
    # An outcome is as bad as its worst component; an element is as good as its best outcome.
    of_row = np.max([ratio.max(axis=1) for ratio in ratios.values()], axis=0)
    of_element = np.where(np.bincount(expected.element), np.inf, -1.0)
    np.minimum.at(of_element, expected.element, of_row)
    i = int(of_element.argmax())
    if (worst := float(of_element[i])) <= 1:
        return worst, None

    row = np.flatnonzero((expected.element == i) & (of_row == worst))[0]
    name = max(ratios, key=lambda name: ratios[name][row].max())
    k = int(ratios[name][row].argmax())
    got, wanted = rows_of(actual[name])[i].tolist(), expected.bounded[name]["value"][row].tolist()
    count = int(np.count_nonzero(of_element > 1))
    return worst, Mismatch(name, i, k, got, wanted, bounds[name][row, k], count)


def bounds_for(actual: np.ndarray, rows: np.ndarray, slack: float) -> np.ndarray:
    """An array of integers holds a whole number exactly, however large it is."""
    if np.asarray(actual).dtype.kind in "iu":
        return np.where((rows["value"] % 1 == 0) & np.isfinite(rows["radius"]), 0, rows["radius"] * slack)
    return rows["radius"] * slack


def sample_of(count: int, most: int, seed: int) -> int | np.ndarray:
    """For `outcomes`: all the elements, or where there are too many, a sample that has both ends in it."""
    if count <= most:
        return count
    inner = 1 + np.random.default_rng(seed).choice(count - 2, most - 2, replace=False)
    return np.concatenate([[0], np.sort(inner), [count - 1]])


def rows_of(values: np.ndarray) -> np.ndarray:
    values = np.atleast_1d(values)
    return values.reshape(len(values), int(np.prod(values.shape[1:])))


def different_form(expected: Expectation, actual: Mapping[str, np.ndarray]) -> str | None:
    """Every field must be judged, and have the right size, before any value is looked at."""
    count = expected.out_of or int(expected.element.max(initial=-1)) + 1
    shapes = {name: (count, rows.shape[1]) for name, rows in expected.bounded.items()}
    shapes |= {name: rows_of(values).shape for name, values in expected.exact.items()}
    if shapes.keys() != actual.keys():
        return f"got the fields {sorted(actual)}, expected {sorted(shapes)}"
    for name, shape in shapes.items():
        if (got := rows_of(actual[name]).shape) != shape:
            if got[1] == shape[1]:
                return f"field {name}: got {got[0]} elements, expected {shape[0]}"
            return f"field {name}: got {got[1]} components in each element, expected {shape[1]}"
    return None
