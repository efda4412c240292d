"""Start a program, follow the journals of its processes, and end it if that is asked for."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glports.cpu_reference.errors import CannotRun
from glports.tools.sanitizer.findings import Finding, Report
from glports.tools.sanitizer.process import journal
from glports.tools.sanitizer.process.journal import ChildOptions, Message
from glports.tools.sanitizer.process.spawning import unwatched_descendants
from glports.tools.system.signals import ENDING
from glports.tools.system.terminal import say, say_once

POLL = 0.02  # seconds
GRACE = 1.0  # that a program has to end by itself after a signal, and then again after being terminated
FIRST_PROGRESS = 3.0  # seconds. Each later line waits half as long again, up to a minute
WINDOWS_CRASHES = range(0xC0000000, 0xD0000000)  # exit codes for exceptions, such as an access violation


@dataclass
class ProgramRun:
    """One run of a program."""

    report: Report = field(default_factory=Report)
    failure: str | None = None  # how the program failed
    is_stopped: bool = False  # by us, or by a signal
    is_out_of_time: bool = False
    module_results: list[Any] = field(default_factory=list)  # what `ChildOptions.module` has sent
    progress: str = ""  # of the command under way, as the end of a sentence
    unfinished: dict[int, int] = field(default_factory=dict)  # commands under way, by process
    last_record_time: float = field(default_factory=time.monotonic)


@contextmanager
def catching_signals() -> Iterator[list[int]]:
    received: list[int] = []
    with ExitStack() as undo:
        is_main = threading.current_thread() is threading.main_thread()  # no other may set a handler
        for number in ENDING:
            if is_main and signal.getsignal(number) != signal.SIG_IGN:
                previous = signal.signal(number, lambda number, frame: received.append(number))
                undo.callback(signal.signal, number, previous)
        yield received


def is_alive(process: int) -> bool:
    with suppress(OSError):
        if sys.platform == "win32":  # there, os.kill() would end it
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process)
            is_running = _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
            _winapi.CloseHandle(handle)
            return is_running
        os.kill(process, 0)
        return True
    return False


@dataclass
class JournalMonitor:
    """Replays the journals into a ProgramRun, and shows the findings and the progress as they come."""

    reader: journal.JournalReader
    on_finding: Callable[[Finding], None]
    on_trace: Callable[[str], None]
    run: ProgramRun = field(default_factory=ProgramRun)
    wait: float = FIRST_PROGRESS
    next_progress: float = field(default_factory=lambda: time.monotonic() + FIRST_PROGRESS)

    def catch_up(self) -> None:
        run, report = self.run, self.run.report
        for process, (message, *arguments) in self.reader.new_records():
            run.last_record_time = time.monotonic()
            if message is Report.add:
                [finding] = arguments
                if report.add(finding) and (finding.is_error or finding in report.warnings):
                    self.on_finding(finding)
            elif message is Message.PROGRESS:
                run.progress = "; the one at {} is {:.0%} done".format(*arguments)
            elif message is Message.COMPILING:
                say_once("compiling the sanitizer; later runs will not wait for this")
            elif message is Message.FAILED:
                [run.failure] = arguments
            elif message is Message.STOPPED:
                run.is_stopped = True
            elif message is Message.MODULE_RESULT:
                run.module_results += arguments
            elif message is not Message.FOLLOWED:
                if message is Report.could_not_run and not report.not_run:
                    say(f"glports: not run: {arguments[0]}")
                message(report, *arguments)
            if message is Report.add_counts:
                run.progress = ""
                run.unfinished[process] = arguments[0]
            elif message in (Report.could_not_run, Report.took_a_sample):
                run.unfinished[process] = 0
            elif message is Report.add_trace:
                for line in arguments[0]:
                    self.on_trace(line)

    def show_progress(self) -> None:
        if time.monotonic() > self.next_progress and (self.run.report.commands or self.run.progress):
            self.wait = min(1.5 * self.wait, 60)
            self.next_progress = time.monotonic() + self.wait
            say(f"glports: commands run on the CPU so far: {self.run.report.commands:,}{self.run.progress}")


def stop_child(child: "subprocess.Popen[bytes]", waits_first: bool) -> None:
    """Terminate a child, or else kill it. It may first be given time to tidy up, as after Ctrl-C."""
    for step in ([lambda: None] if waits_first else []) + [child.terminate, child.kill]:
        step()
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE)
            return


def describe_exit(code: int) -> str:
    if code in WINDOWS_CRASHES:
        return f"it crashed, with the code 0x{code:X}"
    if code > 0:
        return f"its exit status was {code}"
    return f"it was killed by {signal.Signals(-code).name}"


def run_program(
    arguments: list[str],
    options: ChildOptions,
    keeps_stdout: bool,
    on_finding: Callable[[Finding], None] = lambda finding: None,
    on_trace: Callable[[str], None] = lambda line: None,
    is_out_of_time: Callable[[ProgramRun], bool] = lambda run: False,
) -> ProgramRun:
    """Run `python` with these arguments, and gather what the sanitizer finds in that process.

    With `keeps_stdout`, the program's own output goes to standard error.
    """
    temporary = tempfile.TemporaryDirectory(prefix="glports-", ignore_cleanup_errors=True)
    with temporary as name, catching_signals() as signals:
        (folder := Path(name)).joinpath(journal.OPTIONS).write_bytes(pickle.dumps(options))
        path = os.pathsep.join(filter(None, (str(journal.BOOTSTRAP), os.environ.get("PYTHONPATH"))))
        environment = os.environ | {journal.FOLDER_VARIABLE: name, "PYTHONPATH": path}
        sys.stdout.flush()
        stdout = 2 if keeps_stdout else None
        child = subprocess.Popen([sys.executable, *arguments], env=environment, stdout=stdout)
        monitor = JournalMonitor(journal.JournalReader(folder), on_finding, on_trace)
        run = monitor.run
        unwatched: set[str] = set()
        try:
            while child.poll() is None and not (signals or run.is_stopped or run.is_out_of_time):
                time.sleep(POLL)
                monitor.catch_up()
                monitor.show_progress()
                unwatched.update(unwatched_descendants(child.pid, folder))
                run.is_out_of_time = is_out_of_time(run)
        finally:
            was_running = child.poll() is None
            stop_child(child, waits_first=signal.SIGINT in signals or run.is_stopped)
        monitor.catch_up()
        run.is_stopped |= was_running or bool(signals) or -child.returncode in ENDING
        if child.returncode and not (run.failure or run.is_stopped):
            run.failure = describe_exit(child.returncode)
        if any(run.unfinished.values()):
            run.report.could_not_run("the command that was under way when the program ended")
        if not run.is_stopped and any(map(is_alive, run.unfinished.keys() - {child.pid})):
            run.report.could_not_run("whatever a child process does after the program has ended")
        if (unfollowed := folder / journal.UNFOLLOWED).exists():
            reason = unfollowed.read_text("utf-8")
            if not (folder / journal.BEGUN).exists():
                raise CannotRun(reason)
            run.report.could_not_run(f"a child process, since {reason}")
        for each in sorted(unwatched):
            run.report.could_not_run(each)
    return run
