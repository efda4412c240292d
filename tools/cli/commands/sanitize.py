"""`glports sanitize`"""

import os
import runpy
import sys
import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

from glports.cpu_reference.scene import require
from glports.tools.check.findings import TOOLS, Report
from glports.tools.check.sanitize.session import NOTHING, sanitizing
from glports.tools.check.sanitize.simulation import Settings
from glports.tools.system.terminal import say, show, show_json


class Enough(BaseException):
    """The program has made as many commands as were asked for. `except Exception` lets this through."""


def main(flags: Namespace) -> int:
    words = flags.module + flags.script if flags.module is not None else flags.script
    require(words, "name a program: glports sanitize SCRIPT.py, or glports sanitize -m MODULE")
    if flags.module is None:
        words = [str(Path(words[0]).expanduser()), *words[1:]]
        require(Path(words[0]).exists(), f"there is no file {words[0]}")

    def stop_in_time(report: Report) -> None:
        if flags.commands and report.seen >= flags.commands:
            raise Enough

    output = output_to_stderr() if flags.json else nullcontext()
    with sanitizing(Settings(traced=flags.trace), stop_in_time) as sanitizer, output:
        failure = run_program(words, is_module=flags.module is not None)
    report = sanitizer.report
    if not report.seen:
        report.leave_out(NOTHING)
    if flags.trace and not report.trace:
        report.trace.append(f"no command had the invocation {flags.trace}")
    show_report(report, flags.json)
    if failure:
        say(f"glports: {failure}")
    elif not (report.commands or report.errors):
        say(f"glports: nothing was judged: {report.not_judged[-1]}")
    if report.errors and not failure:
        return 1
    return 2 if failure or not report.commands else 0


def run_program(words: list[str], is_module: bool) -> str | None:
    """As Python would run it. Returns how it failed, if it did."""
    arguments, path = sys.argv, sys.path.copy()
    sys.argv = words
    sys.path.insert(0, str(Path.cwd() if is_module else Path(words[0]).resolve().parent))
    try:
        if is_module:
            require(find_spec(words[0].partition(".")[0]), f"there is no module {words[0]}")
            runpy.run_module(words[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(words[0], run_name="__main__")
    except (Enough, KeyboardInterrupt):  # Ctrl-C is how a program with an endless main loop is ended
        pass
    except SystemExit as stop:
        return f"{words[0]} failed, with the exit status {stop.code}" if stop.code else None
    except Exception as error:
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if is_the_programs(each.filename)
        ]
        place = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
        return f"{words[0]} failed: {place}{type(error).__name__}: {error}"
    finally:
        sys.argv, sys.path[:] = arguments, path
    return None


def is_the_programs(file: str) -> bool:
    return not file.startswith((TOOLS, "<frozen")) and "OpenGL" not in Path(file).parts


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """By its descriptor too, for what a library prints from C."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def show_report(report: Report, as_json: bool) -> None:
    findings = report.errors + report.warnings
    for line in report.trace:
        (say if as_json else show)(line)
    if as_json:
        counts = {"commands": report.commands, "compared": report.compared}
        show_json(
            counts | {"findings": [each.as_json() for each in findings], "not_judged": report.not_judged}
        )
        return
    for finding in findings:
        show(f"{finding!r}\n")
    for what in report.not_judged:
        show(f"not judged: {what}")
    show(
        f"errors: {len(report.errors)}; warnings: {len(report.warnings)}; commands run on the CPU: "
        f"{report.commands:,} of {report.seen:,}; values compared with the driver's: {report.compared:,}"
    )
