"""Mark an answer. It must pass the ordinary check, with the ordinary bounds, and must not waste work."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.shaders import ShaderError
from glports.tools.check.cases import Checked
from glports.tools.check.portcheck import check_port
from glports.tools.exercises import pictures
from glports.tools.exercises.answer import Answer
from glports.tools.exercises.catalogue import Exercise
from glports.tools.exercises.feedback import cannot_run, feedback, wrong_pixel
from glports.tools.exercises.quoting import listed
from glports.tools.exercises.trace import NewContext, work_of
from glports.tools.system import glslang
from glports.tools.system.blame import BrokenPort, port_errors
from glports.tools.system.contexts import chosen_device
from glports.tools.system.device import Device
from glports.tools.system.pool import Died, in_children

TIMEOUT = 60.0  # seconds for one step


@dataclass(frozen=True)
class Mark:
    is_right: bool
    feedback: str
    can_be_shown: bool = True  # False if it makes a GL error, crashes, or could hang a GPU
    picture: np.ndarray | None = None  # theirs beside the right one
    looks_right: bool = False  # so that picture shows no difference


def checked_cases(answer: Answer, new_context: NewContext, on_step: Callable[[], None]) -> Iterator[Checked]:
    """A wrong answer may leave GL in any state, so each case has a context of its own."""
    for case in answer.cases():
        with new_context():
            checked = check_port(case, answer.overrides, on_step=on_step)
        yield checked


def is_unsafe(checked: Checked) -> bool:
    """One that fails only in the check's run with no sanitizer has done something that was never seen."""
    return checked.is_dangerous or checked.result.has_gl_error or checked.result.needs_all_steps


def distance_from_the_cause(checked: Checked) -> tuple[bool, int]:
    """A case that ran to its end may have failed only on an aftermath, such as a buffer that is left over."""
    steps = len(checked.result.history)
    return steps == checked.case.steps, steps


def waste(answer: Answer, checked: Checked, new_context: NewContext) -> str | None:
    """The host can get right values by doing all the work many times over, and that is no right answer."""
    with new_context():
        theirs = work_of(answer, checked)
    with new_context():
        solved = work_of(answer.solution, checked)
    if theirs.commands > solved.commands:
        why = f"a frame takes {theirs.commands:,} draws and dispatches, where {solved.commands:,} will do"
    elif excess := [pair for pair in zip(theirs.sizes, solved.sizes, strict=False) if pair[0] > 2 * pair[1]]:
        why = "one call asks for {:,} work groups or vertices, where {:,} will do".format(*excess[0])
    elif theirs.uploaded > solved.uploaded:
        why = f"a frame uploads {theirs.uploaded:,} bytes, where {solved.uploaded:,} will do"
    else:
        return None
    heading = f'The results are right, but in the scene "{checked.case.scene.name}" {why}.'
    return "\n".join([heading, *listed(answer)])


def praise(answer: Answer, cases: list[Checked]) -> str:
    values = sum(each.result.compared.total() for each in cases)
    pixels = sum(each.pixels for each in cases)
    scenes = ", ".join(answer.exercise.setup.scenes)
    return f"All {values:,} values and {pixels:,} pixels are as they should be, in these scenes: {scenes}."


def marked(
    exercise: Exercise, file: Path, device: Device, draws: bool, on_step: Callable[[], None] = lambda: None
) -> Mark:
    """`draws` asks for the picture. Code that does not compile or that raises is a CannotRun."""
    glslang.require()  # without the sanitizer a race would pass, and an endless loop would reach the GPU
    answer = Answer(exercise, file)
    new_context = partial(chosen_device, device)
    with new_context() as driver:
        answer.require_able(driver)
    try:
        with port_errors():
            mark = mark_of(answer, new_context, draws, on_step)
    except (ShaderError, BrokenPort) as error:
        raise CannotRun(as_typed(file, cannot_run(answer, error))) from error
    return replace(mark, feedback=as_typed(file, mark.feedback))


def as_typed(file: Path, text: str) -> str:
    return text.replace(str(file.resolve()), str(file))


def mark_of(answer: Answer, new_context: NewContext, draws: bool, on_step: Callable[[], None]) -> Mark:
    # Every case is run, even after one has failed, since a later one may show that the code is dangerous.
    cases = list(checked_cases(answer, new_context, on_step))
    if not (failures := [each for each in cases if not each.result.ok]):
        wastes = (waste(answer, each, new_context) for each in cases if not answer.exercise.slot)
        wasted = next(filter(None, wastes), None)
        return Mark(False, wasted) if wasted else Mark(True, praise(answer, cases))
    failed = min(failures, key=distance_from_the_cause)
    words = "\n".join(feedback(answer, failed, new_context))
    if any(map(is_unsafe, cases)):
        return Mark(False, words, can_be_shown=False)
    if not draws:
        return Mark(False, words)
    with new_context():
        right = pictures.picture_by(answer.solution)
    on_step()
    try:
        with new_context():
            theirs = pictures.picture_by(answer)
    except CannotRun as error:  # in a later step than the check has reached
        return Mark(False, f"{words}\n\nFurther on, it stops: {error}", can_be_shown=False)
    shown = answer.exercise.setup.shown
    rows = {f'"{shown.scene}" after {shown.steps} steps': pictures.compared(theirs, right)}
    if wrong_pixel(failed):
        rows[f'"{failed.case.scene.name}", as it was marked'] = pictures.as_checked(failed)
    looks_right = not any(each.differs.any() for each in rows.values())
    return Mark(False, words, True, pictures.side_by_side(rows), looks_right)


@contextmanager
def marker(on_step: Callable[[], None]) -> Iterator[Callable[..., Mark]]:
    yield partial(marked, on_step=on_step)


def marks(exercise: Exercise, file: Path, device: Device, draws: bool) -> Generator[Mark | CannotRun]:
    """Mark the file as it then is, each time that one is asked for.

    The work is done in a child process, which stays warm, so an answer that crashes or hangs harms nothing.
    """
    task = None, (exercise, file, device, draws)
    with closing(in_children(marker, 1, lambda child: task, TIMEOUT)) as answers:
        for _, answer in answers:
            if isinstance(answer, Died):
                answer = Mark(
                    False, f"Your code did not finish. {answer.blaming(file.resolve())}", can_be_shown=False
                )
            yield answer
