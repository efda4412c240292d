"""Lockstep on the GPU, where more can be wrong than the values."""

from collections.abc import Callable
from contextlib import closing
from typing import Protocol, TypeVar

from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.scene import State
from glports.ports.support.driver import debug_errors, describe_error
from glports.tools.check.lockstep import Result, Steps, difference, lockstep
from glports.tools.check.watch.watcher import watching
from glports.tools.system.blame import place_in_port


class Technique(Steps, Protocol):
    """Something that steps on the GPU, and has GL objects to delete at the end."""

    def close(self) -> None: ...


T = TypeVar("T", bound=Technique)


def judge(
    build: Callable[[], T],
    start: State,
    expect: Callable[[State], Expectation],
    steps: int,
    slack: float = 1.0,
    repeatable: bool = True,
    look: Callable[[T, Result], str | None] = lambda technique, result: None,
) -> Result:
    """`look` judges what else there is to see. It is called at the start and after each step."""
    result = Result(start)
    with debug_errors() as errors:
        try:
            with watching() as hazards, closing(build()) as technique:

                def trouble() -> str | None:
                    # A hazard comes first: it is the cause, and a wrong value only the symptom.
                    return "; ".join([*(f"GL debug error: {error}" for error in errors), *hazards][:3])

                for _ in lockstep(technique, result, expect, steps, slack, trouble):
                    wrong = look(technique, result)
                    result.fail(trouble() or wrong)
            result.fail(trouble())
            if result.ok and repeatable:
                result.fail(unwatched(build, result) or trouble())
                result.needs_all_steps = not result.ok
        except GLError as error:
            if error.err == GL.GL_OUT_OF_MEMORY:
                raise CannotRun(describe_error(error)) from error
            result.fail("; ".join([place_in_port(error) + describe_error(error), *errors[:1]]))
            GL.glDisable(GL.GL_RASTERIZER_DISCARD)  # the failed step may have left it on
    return result


def unwatched(build: Callable[[], Technique], result: Result) -> str | None:
    """Every readback makes the GPU finish its work, which can hide a race. So run once more with none."""
    with closing(build()) as technique:
        for _ in result.history:
            technique.step()
        problem = difference(result.after, technique.read())
    return problem and f"the same steps end differently when nothing is read between them: {problem}"
