"""Lockstep on the GPU, where more can be wrong than the values."""

from collections.abc import Callable
from contextlib import closing
from typing import Protocol, TypeVar

from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Mismatch
from glports.cpu_reference.scene import State
from glports.ports.support.driver import debug_errors, describe_error
from glports.tools.check.lockstep import Expect, Result, Steps, difference, lockstep
from glports.tools.check.sanitizing import NOT_SANITIZED
from glports.tools.sanitizer import UNSEEN_WORK, Finding, FindingKind, RecentStores, Watcher
from glports.tools.system import glslang
from glports.tools.system.blame import ContextLost, place_in_port


class Technique(Steps, Protocol):
    """Something that steps on the GPU, and has GL objects to delete at the end."""

    def close(self) -> None: ...


T = TypeVar("T", bound=Technique)
OUTVOTED = (
    "The twin agrees with all the results, so this counts as a fault of glports' sanitizer, and not of the "
    "port or the driver. Please report it"
)


def judge(
    build: Callable[[], T],
    start: State,
    expect: Expect,
    steps: int,
    watcher: Watcher,
    slack: float = 1.0,
    repeatable: bool = True,
    look: Callable[[T, Result], str | None] = lambda technique, result: None,
    has_twin_seen_all: Callable[[], bool] = lambda: False,
) -> Result:
    """`look` judges what else there is to see. It is called at the start and after each step.

    Only a twin that has seen all of a technique's results can outvote the sanitizer.
    """
    result = Result(start)
    report, recent = watcher.report, RecentStores(watcher)
    result.withheld = report.withheld

    def explained(mismatch: Mismatch) -> str:
        place = recent.line_that_stored(mismatch)
        return f"{mismatch}, stored by {place}" if place else str(mismatch)

    with debug_errors() as errors:

        def trouble() -> str | None:
            # A finding comes first: it is the cause, and a wrong value only the symptom.
            findings = sorted(report.errors, key=lambda each: each.kind is not FindingKind.HOST)
            causes = [*(f"GL debug error: {error}" for error in errors), *(each.brief for each in findings)]
            # A mutant that cannot be run in full is no catch yet, but the twin may still make it one.
            if report.withheld or not watcher.policy.withholds_unproven:
                causes += [f"not run: {what}" for what in report.not_run]
            return "; ".join(causes[:4])

        try:
            with watcher.watching_for_leaks(), closing(build()) as technique:
                result.explained = explained
                for _ in lockstep(technique, result, expect, steps, slack, trouble):
                    wrong = look(technique, result)
                    result.fail(trouble() or wrong)
            result.fail(trouble() or (None if watcher.calls else f"not run: {UNSEEN_WORK}"))
            if report.not_run and result.ok:
                result.is_incomplete = True
                result.fail(f"not run: {report.not_run[0]}")
            if result.ok and repeatable:
                result.fail(unwatched(build, result) or trouble())
                result.needs_all_steps = not result.ok
        except GLError as error:
            if error.err == GL.GL_OUT_OF_MEMORY:
                raise CannotRun(describe_error(error)) from error
            if error.err == GL.GL_CONTEXT_LOST:
                raise ContextLost("the driver lost the context, as it does when it resets the GPU") from error
            while isinstance(error.__context__, GLError):  # closing may fail too, for the same cause
                error = error.__context__
            result.has_gl_error = True
            result.fail(report.withheld and trouble())
            result.fail("; ".join([place_in_port(error) + describe_error(error), *errors[:1]]))
            GL.glDisable(GL.GL_RASTERIZER_DISCARD)  # the failed step may have left it on
        except Exception:
            if not report.withheld:
                raise
            result.fail(trouble())  # the technique has only missed what the withheld command would have done
    result.is_incomplete |= bool(report.withheld and not report.errors)
    result.explained = str
    result.findings = report.errors
    settle(result, report.disputed, has_twin_seen_all() and slack == 1 and not result.sampled)
    result.sanitized = report.commands
    result.is_sanitized_in_part = bool(report.sampled)
    result.not_judged += [f"sampled: {share:.1%} of {what} was run" for what, share in report.sampled.items()]
    result.not_judged += report.not_judged if glslang.found() else [NOT_SANITIZED]
    return result


def settle(result: Result, disputed: list[Finding], is_twin_a_witness: bool) -> None:
    """Where the sanitizer disagrees with the driver and the twin does not, the sanitizer is outvoted."""
    is_outvoted = result.ok and is_twin_a_witness
    first_at_each_place = {each.place: each for each in reversed(disputed)}
    for finding in reversed(first_at_each_place.values()):
        if is_outvoted:
            result.overruled.append(f"{finding.brief}. {OUTVOTED}")
        else:
            result.needs_all_steps |= result.ok
            result.findings.append(finding)
            result.fail(finding.brief)


def unwatched(build: Callable[[], Technique], result: Result) -> str | None:
    """Every readback makes the GPU finish its work, which can hide a race. So run once more with none."""
    with closing(build()) as technique:
        for _ in result.history:
            technique.step()
        problem = difference(result.after, technique.read())
    return problem and f"the same steps end differently when nothing is read between them: {problem}"
