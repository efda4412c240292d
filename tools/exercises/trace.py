"""Take the check's last step again, to see more of it than the check kept."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import Mismatch, compare
from glports.cpu_reference.files.glsl import without_comments
from glports.cpu_reference.parameters import Parameters
from glports.ports.support.protocol import HasByproducts, Port
from glports.ports.support.target import target
from glports.tools.check.cases import Checked
from glports.tools.check.portcheck import SIZE
from glports.tools.check.sanitizing import IN_A_CHECK
from glports.tools.exercises.answer import Answer
from glports.tools.exercises.catalogue import Exercise
from glports.tools.exercises.starter import own_lines, starter
from glports.tools.sanitizer import Assignment, Watcher

NewContext = Callable[[], AbstractContextManager[object]]  # opens a GL context
Values = dict[str, dict[str, float]]  # by variable, and then by the letter of each component


class Work(NamedTuple):
    """What one step and one picture ask of the GPU."""

    commands: int  # draws and dispatches
    sizes: list[int]  # of each, in vertices or work groups
    uploaded: int  # bytes


@contextmanager
def stepped(answer: Answer, checked: Checked, watcher: Watcher) -> Iterator[Port[Parameters]]:
    """The port, just after the step at which the check stopped. The watcher keeps the GPU from harm."""
    with watcher.watching(), closing(answer.started(checked.case.at(checked.result.before))) as port:
        if checked.result.history:
            port.step()
        yield port


def draw(port: Port[Parameters], checked: Checked) -> None:
    with target(SIZE):
        port.draw(Camera(checked.case.scene.view, SIZE))


def work_of(answer: Answer, checked: Checked) -> Work:
    watcher = Watcher(IN_A_CHECK)
    sizes: list[int] = []
    watcher.listeners.append(lambda run: sizes.append(run.size))
    with stepped(answer, checked, watcher) as port:
        draw(port, checked)
    return Work(watcher.report.seen, sizes, watcher.uploaded)


def wrong_byproduct(answer: Answer, checked: Checked, name: str) -> Mismatch | None:
    """A wrong sort shows first as a boid with the wrong neighbours. The sort's own buffers say more."""
    with stepped(answer, checked, Watcher(IN_A_CHECK)) as port:
        assert isinstance(port, HasByproducts)
        if not (got := port.byproducts().get(name)):  # the check failed before any step
            return None
        expected = checked.case.expect_byproduct(name, checked.result.before, port.read(), got)
    mismatch = compare(expected, got).mismatch
    return mismatch if isinstance(mismatch, Mismatch) else None


def invocation_of(checked: Checked, element: int) -> tuple[int, int, int]:
    """A crowd is skinned with the vertex along x and the member along y. All else runs along x."""
    mesh = checked.case.scene.fixed.get("rest_position")
    member, x = (0, element) if mesh is None else divmod(element, len(mesh))
    return x, member, 0


def assignments(
    answer: Answer, checked: Checked, element: int, pixel: tuple[int, int] | None
) -> list[Assignment]:
    """What the gaps' lines set, in the first command that runs them. A pixel is from the bottom left."""
    invocation = None if pixel else invocation_of(checked, element)
    watcher = Watcher(replace(IN_A_CHECK, pixel=pixel, invocation=invocation))
    lines = set(own_lines(answer.exercise, answer.file))
    commands: list[list[Assignment]] = []
    watcher.listeners.append(lambda run: commands.append(run.assignments()))
    with stepped(answer, checked, watcher) as port:
        draw(port, checked)
    in_gaps = (
        [each for each in command if Path(each.place.file) == answer.file and each.place.line in lines]
        for command in commands
    )
    return next(filter(None, in_gaps), [])


def last_values(assigned: list[Assignment]) -> Values:
    values: Values = {}
    for each in assigned:
        if " " not in each.variable:  # such as "the condition", which is no variable of the student's
            values.setdefault(each.variable, {})[each.letter] = each.value
    return values


def results_of(exercise: Exercise) -> set[str]:
    """The names that mean the same in every answer: those that the stubs set, or else all that are given."""
    given = " ".join(gap.stub for gap in exercise.gaps).strip() or without_comments(starter(exercise))
    return set(re.findall(r"\w+", given))


def differing(exercise: Exercise, theirs: Values, solved: Values) -> Values | None:
    """The solution's results that the student's lines get wrong, or never set. None if it has no results.

    This only points at a line. The verdict is the twin's.
    """

    def agrees(name: str) -> bool:
        right = np.array(list(solved[name].values()))
        got = np.array([theirs.get(name, {}).get(letter, np.nan) for letter in solved[name]])
        return bool(np.linalg.norm(got - right) <= 1e-5 * np.linalg.norm(right))

    given = results_of(exercise)
    results = [name for name in solved if re.split(r"\W", name)[0] in given]
    return {name: solved[name] for name in results if not agrees(name)} if results else None
