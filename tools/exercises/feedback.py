"""Say what is wrong with an answer, in words that need no knowledge of the check."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from glports.cpu_reference.expectation import Mismatch, rows_of
from glports.tools.check.cases import Checked
from glports.tools.exercises import trace
from glports.tools.exercises.answer import Answer
from glports.tools.exercises.starter import START, lines_in, own_lines, starter
from glports.tools.sanitizer import WITHHELD, Assignment, Finding, FindingKind

NewContext = Callable[[], AbstractContextManager[object]]
MOST_LINES = 30  # that are quoted
HAZARDS = {
    FindingKind.RACE: "two runs of the shader use the same memory, and nothing says which goes first",
    FindingKind.BARRIER: "some runs of the shader would wait for ever for others",
    FindingKind.UNINITIALISED: "a value is used that was never set",
    FindingKind.OUT_OF_RANGE: "your code reaches outside an array",
    FindingKind.UNDEFINED: "your code asks for a result that GLSL does not define",
    FindingKind.NOT_FINITE: "your code makes a number that is infinite, or not a number at all",
    FindingKind.ENDLESS_LOOP: "a loop never ends",
    FindingKind.HOST: "a GL call breaks one of GL's rules, even if this driver forgives it",
    FindingKind.DISAGREES: "your driver and glports disagree about what your code gives",
}
NEARLY = 1e-5  # of a vector's length. An error below this is likelier to be rounding than a wrong formula


def vector(values: Sequence[float], digits: int = 4) -> str:
    numbers = [
        f"{each:.0f}" if each % 1 == 0 and abs(each) < 2**32 else f"{each:.{digits}g}" for each in values
    ]
    numbers = ["0" if each == "-0" else each for each in numbers]
    return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"


def digits_to_tell(first: Sequence[float], second: Sequence[float]) -> int:
    return next((n for n in range(4, 9) if vector(first, n) != vector(second, n)), 9)


def moment(checked: Checked) -> str:
    steps = len(checked.result.history)
    return f'{f"After step {steps}" if steps else "At the start"} of the scene "{checked.case.scene.name}"'


def kind_of_error(got: np.ndarray, wanted: np.ndarray, before: np.ndarray | None) -> str | None:
    """A likely cause, where the numbers alone suggest one."""
    if not np.isfinite(got).all():
        return "Such a value comes of dividing by zero, or of normalising a vector of no length."
    if np.linalg.norm(got - wanted) < NEARLY * np.linalg.norm(wanted):
        return "That is very near. Look for a small term that is missing, or a constant with too few digits."
    if before is None:
        return None
    change, right_change = got - before, wanted - before
    if not change.any():
        return "It has not changed in this step."
    if np.count_nonzero(right_change) < 2:  # any two numbers have a ratio, so it would mean nothing
        return None
    ratio = change @ right_change / (right_change @ right_change)
    if np.linalg.norm(change - ratio * right_change) > 1e-3 * np.linalg.norm(change):
        return None
    if f"{ratio:.3g}" == "-1":
        return "It has changed by the right amount, but in the opposite direction. Look at the signs."
    return f"It has changed along the right line, but by {ratio:.4g} times as much as it should."


def wrong_value(answer: Answer, checked: Checked, mismatch: Mismatch) -> Iterator[str]:
    setup, before = answer.exercise.setup, checked.result.before
    got, wanted = mismatch.actual_vector, mismatch.expected_vector
    digits = digits_to_tell(got, wanted)
    element = f"{setup.elements.get(mismatch.field, setup.element)} {mismatch.element}"
    others = f" So do {mismatch.elements - 1:,} more." if mismatch.elements > 2 else ""
    others = " So does one more." if mismatch.elements == 2 else others
    yield f"{moment(checked)}, {element} has the wrong `{mismatch.field}`.{others}"
    old = None
    # Particles are born and die, so the same number may be another particle than before the step.
    if mismatch.field in before and "id" not in before:
        old = rows_of(before[mismatch.field])[mismatch.element]
        yield f"    before the step  {vector(old.tolist(), digits)}"
    yield f"    yours            {vector(got, digits)}"
    yield f"    should be        {vector(wanted, digits)}"
    if kind := kind_of_error(np.array(got, float), np.array(wanted, float), old):
        yield kind


def wrong_pixel(checked: Checked) -> tuple[int, int] | None:
    """The worst one, from the bottom left, if it was the picture that failed."""
    canvas, drawn = checked.canvas, checked.drawn
    if not canvas or drawn is None or checked.fault or not (wrong := canvas.outside(drawn)).any():
        return None
    y, x = divmod(canvas.worst(drawn, wrong)[0], canvas.raster.width)
    return x, y


def wrong_picture(checked: Checked, pixel: tuple[int, int]) -> Iterator[str]:
    canvas, drawn = checked.canvas, checked.drawn
    assert canvas and drawn is not None
    x, y = pixel
    at = y * canvas.raster.width + x
    wrong = canvas.outside(drawn)
    yield f"{moment(checked)}, {np.count_nonzero(wrong.any(axis=1)):,} pixels of the picture are wrong."
    channels = slice(4) if wrong[at, :4].any() else slice(4, 5)  # the colour, or else the depth
    got = drawn[at, channels].tolist()
    wanted = ((canvas.least[at] + canvas.greatest[at]) / 2)[channels].tolist()
    where = " Nothing should be drawn there." if not (canvas.covered[at] or canvas.on_edge[at]) else ""
    yield f"The worst is at ({x}, {canvas.raster.height - 1 - y}), from the top left.{where}"
    yield f"    {'':<17}{', '.join(canvas.names[channels])}"
    yield f"    yours            {vector(got, digits_to_tell(got, wanted))}"
    yield f"    should be        {vector(wanted, digits_to_tell(got, wanted))}"


def in_plain_words(answer: Answer, checked: Checked) -> str:
    """For a failure that has no element: a GL error, a crash, or the wrong number of elements."""
    why = re.sub(r"^(step \d+|at the start): ", "", checked.result.failure or "")
    counts = rf"the {answer.exercise.setup.element} count is \1, and should be \2"
    return f"{moment(checked)}: " + re.sub(r"field \w+: got (\d+) elements, expected (\d+)", counts, why)


def quoted(
    answer: Answer, theirs: Sequence[Assignment] = (), right: trace.Values | None = None
) -> Iterator[str]:
    """The student's lines. Under each are the values that it set, and the solution's where those differ."""
    text = lines_in(answer.file)
    numbers = own_lines(answer.exercise, answer.file)
    numbers = [n for n in numbers if not text[n - 1].lstrip().startswith(("//", "#"))]
    margin = min((len(text[n - 1]) - len(text[n - 1].lstrip()) for n in numbers), default=0)
    last_set = {each.variable: each.place.line for each in theirs}
    for number in numbers[:MOST_LINES]:
        yield f"{number:>6} | {text[number - 1][margin:].rstrip()}"
        for name, values in trace.last_values([each for each in theirs if each.place.line == number]).items():
            wanted = right.get(name) if right and last_set[name] == number else None
            digits = digits_to_tell(values, wanted) if wanted else 4
            pointer = f"   <-- but the solution ends with {vector(wanted, digits)}" if wanted else ""
            yield f"{'':>6} :     {name} = {vector(values, digits)}{pointer}"
    if len(numbers) > MOST_LINES:
        yield f"{'':>6} | and {len(numbers) - MOST_LINES:,} more lines"


def own_code(
    answer: Answer, checked: Checked, element: int, pixel: tuple[int, int] | None, new_context: NewContext
) -> Iterator[str]:
    """An element's number is often that of the invocation that made it. Where not, the first one may do."""
    traced = pixel if answer.file.suffix == ".frag" else None
    heading, lines = "", list(quoted(answer))
    for invocation in dict.fromkeys([element, 0]) if answer.exercise.slot else ():
        with new_context():
            theirs = trace.assignments(answer, checked, invocation, traced)
        with new_context():
            solved = trace.assignments(answer.solution, checked, invocation, traced)
        right = trace.differing(answer.exercise, trace.last_values(theirs), trace.last_values(solved))
        if theirs and right != {}:  # the values of a run that went well would only mislead
            which = (
                "that pixel" if traced else "the first vertex" if pixel else f"run {invocation} of the shader"
            )
            heading, lines = (
                f", with the last values that they set for {which}",
                list(quoted(answer, theirs, right)),
            )
            break
    if lines:
        yield from ("", f"Your lines in {answer.file}{heading}:", *lines)


def hazard(finding: Finding) -> Iterator[str]:
    """Later findings mostly follow from the first, so one is shown at a time."""
    message = finding.message.removesuffix(WITHHELD)
    yield f"    {finding.place}: {message}."
    for place in sorted({each for each in (finding.place, finding.other_place) if each and each.text}):
        elsewhere = "" if place.file == finding.file else f"    (in {place.file})"
        yield f"{place.line:>6} | {place.quotation}{elsewhere}"
    if finding.cure:
        yield f"The usual cure: {finding.cure}."


def feedback(answer: Answer, checked: Checked, new_context: NewContext) -> Iterator[str]:
    """The lines to print for a case that has failed. Causes come before symptoms."""
    result, byproduct = checked.result, answer.exercise.setup.byproduct
    # A fault in another shader can only have come from the values that this one handed it.
    own = [
        each
        for each in result.findings
        if not answer.exercise.slot
        or any(place and Path(place.file) == answer.file for place in (each.place, each.other_place))
    ]
    mismatch = result.mismatch
    if byproduct and not own:
        with new_context():
            mismatch = trace.wrong_byproduct(answer, checked, byproduct) or mismatch
    pixel = wrong_pixel(checked)
    if own:
        yield f"{moment(checked)}, {HAZARDS[own[0].kind]}:"
        yield from hazard(own[0])
    elif isinstance(mismatch, Mismatch):
        yield from wrong_value(answer, checked, mismatch)
    elif pixel:
        yield from wrong_picture(checked, pixel)
    elif result.findings:
        yield f"{moment(checked)}, what your code gave has led to a fault further on:"
        yield from hazard(result.findings[0])
    else:
        yield in_plain_words(answer, checked)

    lines = lines_in(answer.file)
    if lines == starter(answer.exercise).split("\n"):
        gaps = " and ".join(f"line {n}" for n, line in enumerate(lines, 1) if f"{START}:" in line)
        yield f"\nYou have not changed {answer.file} yet. Your code goes after {gaps}."
    elif not (own and answer.exercise.slot):  # or the finding has quoted the lines that matter
        element = mismatch.element if isinstance(mismatch, Mismatch) else 0
        yield from own_code(answer, checked, element, pixel, new_context)
