"""Quote the student's own lines, with the values that they set."""

from collections.abc import Iterator, Sequence

import numpy as np

from glports.tools.check.cases import Checked
from glports.tools.exercises import trace
from glports.tools.exercises.answer import Answer
from glports.tools.exercises.starter import cut, lines_in, own_lines
from glports.tools.exercises.trace import NewContext
from glports.tools.sanitizer import Assignment
from glports.tools.system.excerpts import indent_of

MOST_LINES = 30  # that are quoted


def vector(values: Sequence[float], digits: int = 4) -> str:
    numbers = [
        f"{each:.0f}" if each % 1 == 0 and abs(each) < 2**32 else f"{each:.{digits}g}" for each in values
    ]
    numbers = ["0" if each == "-0" else each for each in numbers]
    if len(numbers) == 16:
        return "the columns " + ", ".join(vector(values[n : n + 4], digits) for n in range(0, 16, 4))
    return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"


def digits_to_tell(first: Sequence[float], second: Sequence[float]) -> int:
    return next((n for n in range(4, 9) if vector(first, n) != vector(second, n)), 9)


def assigned(name: str, values: dict[str, float], right: dict[str, float]) -> str:
    """`values` may be only some of a vector's components. `right` has the solution's, where it differs."""
    if (letters := "".join(values)) and not (len(letters) > 1 and "xyzw".startswith(letters)):
        name += f".{letters}"
    got = list(values.values())
    wanted = [right.get(letter, value) for letter, value in values.items()]
    if not right or np.allclose(got, wanted, rtol=1e-6, atol=0):
        return f"{name} = {vector(got)}"
    digits = digits_to_tell(got, wanted)
    return f"{name} = {vector(got, digits)}   <-- but the solution ends with {vector(wanted, digits)}"


def quoted(
    answer: Answer, theirs: Sequence[Assignment] = (), right: trace.Values | None = None
) -> Iterator[str]:
    """The student's lines. Under each are the values that it set, and the solution's where those differ."""
    text = lines_in(answer.file)
    numbers = own_lines(answer.exercise, answer.file)
    numbers = [n for n in numbers if not text[n - 1].lstrip().startswith(("//", "#"))]
    right = right or {}
    last_set = {(each.variable, each.letter): each.place.line for each in theirs}
    for number in numbers[:MOST_LINES]:
        yield f"{number:>6} | {text[number - 1].rstrip()}"
        margin = " " * (indent_of(text[number - 1]) + 4)
        for name, values in trace.last_values([each for each in theirs if each.place.line == number]).items():
            is_final = all(last_set[name, letter] == number for letter in values)
            yield f"{'':>6} : {margin}{assigned(name, values, right.get(name, {}) if is_final else {})}"
    if len(numbers) > MOST_LINES:
        yield f"{'':>6} | and {len(numbers) - MOST_LINES:,} more lines"
    for name, values in right.items():
        if unset := {letter: value for letter, value in values.items() if (name, letter) not in last_set}:
            yield f"Your lines never set what the solution does here: {assigned(name, unset, {})}"
    if not answer.exercise.slot:
        lines, spans = cut(answer.exercise)
        depth = indent_of(lines[spans[0].start])
        if shallow := [number for number in numbers if indent_of(text[number - 1]) < depth]:
            yield f"Line {shallow[0]} is indented less than the gap, whose lines start with {depth} spaces."


def listed(answer: Answer) -> list[str]:
    lines = list(quoted(answer))
    return ["", f"Your lines in {answer.file}:", *lines] if lines else []


def with_values(
    answer: Answer, checked: Checked, element: int, pixel: tuple[int, int] | None, new_context: NewContext
) -> list[str]:
    """An element's number is often that of the invocation that made it. Where not, the first one may do."""
    traced = pixel if answer.file.suffix == ".frag" else None
    for invocation in dict.fromkeys([element, 0]):
        with new_context():
            theirs = trace.assignments(answer, checked, invocation, traced)
        with new_context():
            solved = trace.assignments(answer.solution, checked, invocation, traced)
        right = trace.differing(answer.exercise, trace.last_values(theirs), trace.last_values(solved))
        # The values of an invocation that went well would only mislead.
        if right or (right is None and trace.last_values(theirs)):
            which = "that pixel" if traced else "the first vertex" if pixel else f"invocation {invocation}"
            heading = f"Your lines in {answer.file}, with the last values that they set for {which}:"
            return ["", heading, *quoted(answer, theirs, right)]
    return listed(answer)
