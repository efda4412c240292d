"""Say what is wrong with an answer, in words that need no knowledge of the check."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Mismatch, rows_of
from glports.ports.support.shaders import LinkError, ShaderError
from glports.tools.check.cases import Checked
from glports.tools.exercises import trace
from glports.tools.exercises.answer import Answer
from glports.tools.exercises.quoting import digits_to_tell, listed, vector, with_values
from glports.tools.exercises.starter import START, lines_in, own_lines, starter
from glports.tools.exercises.trace import NewContext
from glports.tools.sanitizer import WITHHELD, Finding, FindingKind

HAZARDS = {
    FindingKind.RACE: "two invocations of the shader use the same memory, and nothing says which goes first",
    FindingKind.BARRIER: "some invocations of the shader would wait for ever for others",
    FindingKind.UNINITIALISED: "a value is used that was never set",
    FindingKind.OUT_OF_RANGE: "your code reaches outside an array",
    FindingKind.UNDEFINED: "your code asks for a result that GLSL does not define",
    FindingKind.NOT_FINITE: "your code makes a number that is infinite, or not a number at all",
    FindingKind.ENDLESS_LOOP: "a loop never ends",
    FindingKind.HOST: "a GL call breaks one of GL's rules, even if this driver forgives it",
    FindingKind.DISAGREES: "your driver and glports disagree about what your code gives",
}
CURES = {
    FindingKind.UNDEFINED: (
        "test for zero before you divide or normalize. For a square write x * x, as pow() takes no x < 0"
    ),
}
NEARLY = 1e-3  # of the change that a value should have had


def moment(checked: Checked) -> str:
    steps = len(checked.result.history)
    return f'{f"After step {steps}" if steps else "At the start"} of the scene "{checked.case.scene.name}"'


def kind_of_error(got: np.ndarray, wanted: np.ndarray, before: np.ndarray | None) -> str | None:
    """A likely cause, where the numbers alone suggest one."""
    if not np.isfinite(got).all():
        return "Such a value comes of dividing by zero, or of normalising a vector of no length."
    if np.linalg.norm(got - wanted) < NEARLY * np.linalg.norm(wanted if before is None else wanted - before):
        return (
            "That is near. Either a small term is missing, or your formula loses more to rounding than the "
            "task's does, as one with sin, cos or acos may."
        )
    if before is None:
        return None
    change, right_change = got - before, wanted - before
    if not change.any():
        return "It has not changed in this step."
    if np.count_nonzero(right_change) < 2:  # any two numbers have a ratio, so it would mean nothing
        return None
    ratio = change @ right_change / (right_change @ right_change)
    if np.linalg.norm(change - ratio * right_change) > NEARLY * np.linalg.norm(change):
        return None
    if f"{ratio:.3g}" == "-1":
        return "It has changed by the right amount, but in the opposite direction. Look at the signs."
    return f"It has changed along the right line, but by {ratio:.4g} times as much as it should."


def wrong_value(answer: Answer, checked: Checked, mismatch: Mismatch) -> Iterator[str]:
    setup, before = answer.exercise.setup, checked.result.before
    got, wanted = mismatch.actual_vector, mismatch.expected_vector
    digits = digits_to_tell(got, wanted)
    element = f"{setup.elements.get(mismatch.field, setup.element)} {mismatch.element}"
    more = mismatch.elements - 1
    others = {0: "", 1: " So does one more."}.get(more, f" So do {more:,} more.")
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
    if (drawn == drawn[0]).all():
        if drawn[0, :4].any():
            yield "Yours is all of one colour: nothing has landed in it, or one thing has covered it."
        else:
            yield "Yours has not even been cleared. GL draws nothing while GL_RASTERIZER_DISCARD is enabled."
        return
    channels = slice(4) if wrong[at, :4].any() else slice(4, 5)  # the colour, or else the depth
    got = drawn[at, channels].tolist()
    wanted = ((canvas.least[at] + canvas.greatest[at]) / 2)[channels].tolist()
    where = " Nothing should be drawn there." if not (canvas.covered[at] or canvas.on_edge[at]) else ""
    yield f"The worst is at ({x}, {canvas.raster.height - 1 - y}), from the top left.{where}"
    if max(wanted) > 1:
        yield "Light is summed in floats here, so a channel can pass 1."
    yield f"    {'':<17}{', '.join(canvas.names[channels])}"
    yield f"    yours            {vector(got, digits_to_tell(got, wanted))}"
    yield f"    should be        {vector(wanted, digits_to_tell(got, wanted))}"


def in_plain_words(answer: Answer, checked: Checked) -> str:
    """For a failure that has no element: a GL error, a crash, or the wrong number of elements."""
    why = re.sub(r"^(step \d+|at the start): ", "", checked.result.failure or "")
    counts = rf"the {answer.exercise.setup.element} count is \1, and should be \2"
    return f"{moment(checked)}: " + re.sub(r"field \w+: got (\d+) elements, expected (\d+)", counts, why)


def hazard(answer: Answer, finding: Finding) -> Iterator[str]:
    """Later findings mostly follow from the first, so one is shown at a time."""
    message = finding.message.removesuffix(WITHHELD)
    yield f"    {finding.place}: {message}."
    yield from finding.quoted_lines()
    if cure := answer.exercise.cures.get(finding.kind) or CURES.get(finding.kind) or finding.cure:
        yield f"The usual cure: {cure}."


def cannot_run(answer: Answer, error: CannotRun) -> str:
    """A compiler's first complaint is the one to read, and it may be a line or two late."""
    heading, *log = str(error).splitlines()
    if isinstance(error, ShaderError):
        stage, advice = "compile", "A missing semicolon or bracket is often reported on a later line."
        if isinstance(error, LinkError):
            stage, advice = (
                "link",
                "Is every output set? To a driver, one that is never set is missing.",
            )
        heading = f"{answer.file} does not {stage}. The driver's first complaints are:"
        heading = "\n    ".join([heading, *log[:3]]) + f"\n{advice}"
    return "\n".join([heading, *listed(answer)])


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
        yield from hazard(answer, own[0])
    elif isinstance(mismatch, Mismatch):
        yield from wrong_value(answer, checked, mismatch)
    elif pixel:
        yield from wrong_picture(checked, pixel)
    elif result.findings:
        yield f"{moment(checked)}, what your code gave has led to a fault further on:"
        yield from hazard(answer, result.findings[0])
    else:
        yield in_plain_words(answer, checked)

    lines = lines_in(answer.file)
    if lines == starter(answer.exercise).split("\n"):
        gaps = " and ".join(f"line {n}" for n, line in enumerate(lines, 1) if f"{START}:" in line)
        yield f"\nYou have not changed {answer.file} yet. Your code goes after {gaps}."
    elif not answer.exercise.slot:
        yield from listed(answer)
    elif own:
        if {own[0].line, own[0].other_line}.isdisjoint(own_lines(answer.exercise, answer.file)):
            yield from listed(answer)  # since the finding has quoted none of them
    else:
        element = mismatch.element if isinstance(mismatch, Mismatch) else 0
        yield from with_values(answer, checked, element, pixel, new_context)
