"""Run the program in a process of its own, and collect what its recorder has sent by the time it ends."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from glports.tools.sanitizer.explain import messages
from glports.tools.sanitizer.explain.explanation import DrawSummary, ExplainOptions, Explanation, Phase
from glports.tools.sanitizer.findings import Report
from glports.tools.sanitizer.process.journal import ChildOptions
from glports.tools.sanitizer.process.parent import ProgramRun, run_program

CHILD = "glports.tools.sanitizer.explain.child"
# Seconds beyond the timeout. The child keeps the time itself, unless the program has made no GL call or
# is stuck in C.
GRACE = 5.0
LONGEST_START = 300.0  # seconds that importing the sanitizer may take, before the program's first line
MOST_DRAWS = 1000  # that are listed for a program that has crashed


class ExplainResult(NamedTuple):
    program: str  # as it was typed
    explanation: Explanation
    report: Report

    def as_text(self) -> str:
        return "\n".join(messages.lines_of(self.explanation, self.report))

    def as_json(self) -> dict[str, Any]:
        return messages.as_json(self.explanation, self.report)

    def write_page(self, path: Path) -> None:
        from glports.tools.sanitizer.explain.page import write_report  # slow to import

        write_report(path, *self)


def explain_program(
    name: str, words: list[str], options: ExplainOptions, keeps_stdout: bool
) -> ExplainResult:
    """Run a program under the recorder. `words` are the arguments that follow `python`."""

    def is_out_of_time(run: ProgramRun) -> bool:
        last = run.module_results[-1:]
        is_busy = any(run.unfinished.values()) or last in ([Phase.COMPILING], [Phase.ANALYSING])
        allowed = options.timeout + (GRACE if last else LONGEST_START)
        return not is_busy and time.monotonic() > run.last_record_time + allowed

    child = ChildOptions(script=name, module=CHILD, module_options=options)
    run = run_program(words, child, keeps_stdout, is_out_of_time=is_out_of_time)
    explanations = [each for each in run.module_results if isinstance(each, Explanation)]
    draws = [each for each in run.module_results if isinstance(each, DrawSummary)]
    # Of several processes, the one that matters is the last that has a picture.
    explanation = max(reversed(explanations), key=lambda each: each.is_blank is not None, default=None)
    if not explanation:
        error = "it was stopped before it had ended its frame" if run.is_stopped else ""
        explanation = Explanation(draws=draws[-MOST_DRAWS:], error=error)
    if run.is_out_of_time:
        explanation.error = options.timeout_message
    if run.failure:
        explanation.error = f"it failed: {run.failure}"
    if explanation.is_blank is None and not draws and not explanation.draws:
        ending = "whatever it drew was not run" if run.report.not_run else "it never drew"
        explanation.error = f"{explanation.error}. {ending.capitalize()}" if explanation.error else ending
    return ExplainResult(name, explanation, run.report)
