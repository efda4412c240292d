"""Lockstep on the GPU, where more can be wrong than the values."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from typing import Protocol, TypeVar

from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Mismatch
from glports.cpu_reference.scene import State
from glports.ports.support.driver import debug_errors, describe_error
from glports.tools.check.findings import Report
from glports.tools.check.lockstep import Expect, Result, Steps, difference, lockstep
from glports.tools.check.sanitize.sanitizer import Sanitizer
from glports.tools.check.sanitize.simulation import Settings
from glports.tools.check.watch.unseen import UNSEEN, counting
from glports.tools.check.watch.watcher import watching
from glports.tools.system import glslang
from glports.tools.system.blame import ContextLost, place_in_port

# A check has many steps, so each command gets less than it does under `glports sanitize`.
IN_A_CHECK = Settings(
    budget=4_000_000, patience=300_000_000, total=400_000_000, remembered=32, most_vertices=2048
)
NOT_SANITIZED = f"not sanitized: there is no glslang; {glslang.REMEDY}"


class Technique(Steps, Protocol):
    """Something that steps on the GPU, and has GL objects to delete at the end."""

    def close(self) -> None: ...


T = TypeVar("T", bound=Technique)


def sanitizer_for(settings: Settings | None) -> Sanitizer | None:
    return Sanitizer(Report(), settings) if settings and glslang.found() else None


def judge(
    build: Callable[[], T],
    start: State,
    expect: Expect,
    steps: int,
    slack: float = 1.0,
    repeatable: bool = True,
    look: Callable[[T, Result], str | None] = lambda technique, result: None,
    sanitizer: Sanitizer | None = None,
    counted: bool = False,
) -> Result:
    """`look` judges what else there is to see. It is called at the start and after each step.

    With `counted`, the driver is asked whether any shader ran unseen.
    """
    result = Result(start)
    report = sanitizer.report if sanitizer else Report()

    def explained(mismatch: Mismatch) -> str:
        place = sanitizer and sanitizer.stored_by(mismatch)
        return f"{mismatch}, stored by {place}" if place else str(mismatch)

    with debug_errors() as errors:

        def trouble() -> str | None:
            # A finding comes first: it is the cause, and a wrong value only the symptom.
            findings = sorted(report.errors, key=lambda each: each.kind != "host")
            causes = [*(f"GL debug error: {error}" for error in errors), *(each.brief for each in findings)]
            return "; ".join(causes[:4])

        try:
            with (
                counting() if counted else nullcontext() as counters,
                watching(report, sanitizer) as watcher,
                closing(build()) as technique,
            ):
                result.explained = explained
                for _ in lockstep(technique, result, expect, steps, slack, trouble):
                    wrong = look(technique, result)
                    result.fail(trouble() or wrong)
            result.fail(
                trouble() or (UNSEEN if not watcher.calls or (counters and counters.counted) else None)
            )
            if result.ok and repeatable:
                result.fail(unwatched(build, result) or trouble())
                result.needs_all_steps = not result.ok
        except GLError as error:
            if error.err == GL.GL_OUT_OF_MEMORY:
                raise CannotRun(describe_error(error)) from error
            if error.err == GL.GL_CONTEXT_LOST:
                raise ContextLost("the driver lost the context, as it does when it resets the GPU") from error
            result.fail("; ".join([place_in_port(error) + describe_error(error), *errors[:1]]))
            GL.glDisable(GL.GL_RASTERIZER_DISCARD)  # the failed step may have left it on
    result.explained = str
    result.findings = report.errors
    result.sanitized = report.commands
    result.not_judged += report.not_judged if sanitizer else [NOT_SANITIZED] * (not glslang.found())
    return result


def unwatched(build: Callable[[], Technique], result: Result) -> str | None:
    """Every readback makes the GPU finish its work, which can hide a race. So run once more with none."""
    with closing(build()) as technique:
        for _ in result.history:
            technique.step()
        problem = difference(result.after, technique.read())
    return problem and f"the same steps end differently when nothing is read between them: {problem}"
