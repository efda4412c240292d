"""Work in child processes, so that a task which crashes or hangs takes nothing else down."""

import faulthandler
import multiprocessing
import re
import signal
import tempfile
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from glports.cpu_reference.errors import CannotRun
from glports.tools.system.blame import ContextLost
from glports.tools.system.compiling import announced

# Entered once in each child. It is given the function that says "still alive", and gives the one that works.
SetUp: TypeAlias = Callable[[Callable[[], None]], AbstractContextManager[Callable[..., Any]]]
Task: TypeAlias = tuple[Any, tuple[Any, ...]]  # a label, which stays in the parent, and the work's arguments


@dataclass(frozen=True)
class Died:
    """Stands for the answer of a child that crashed, hung or lost its context."""

    how: str
    hung: bool = False
    traceback: str = ""  # as faulthandler writes it

    def blaming(self, file: Path) -> str:
        """How it died, after the line of this Python file at which it did, if it was at one."""
        line = re.search(rf'File "{re.escape(str(file))}", line (\d+)', self.traceback)
        return f"{file}:{line[1]}: {self.how}" if line else self.how


class Watchdog:
    """Ends the process if a step takes too long, even within the driver. Compiling does not count."""

    def __init__(self, log: TextIO, timeout: float | None) -> None:
        self.log = log
        self.timeout = timeout
        faulthandler.enable(log)

    def feed(self, paused: bool = False) -> None:
        faulthandler.cancel_dump_traceback_later()
        if self.timeout and not paused:
            faulthandler.dump_traceback_later(self.timeout, exit=True, file=self.log)


def serve(connection: Connection, log: Path, set_up: SetUp, timeout: float | None) -> None:
    """The child: it answers each task with its result, or with the error that it raised for the user."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    with ExitStack() as stack, suppress(EOFError, BrokenPipeError):
        watchdog = Watchdog(stack.enter_context(log.open("w")), timeout)
        stack.enter_context(announced(watchdog.feed))
        work = None
        while True:
            arguments = connection.recv()
            watchdog.feed()
            try:
                work = work or stack.enter_context(set_up(watchdog.feed))
                answer = work(*arguments)
            except (CannotRun, MemoryError) as error:
                answer = error
            watchdog.feed(paused=True)
            connection.send(answer)


class Child:
    """The parent's end. A child that dies is replaced."""

    def __init__(self, log: Path, set_up: SetUp, timeout: float | None) -> None:
        self.log = log
        self.set_up = set_up
        self.timeout = timeout
        self.label: Any = None  # of the task under way
        self.start()

    def start(self) -> None:
        # Spawned: after a fork, both a GL context and numba's threads are broken.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        arguments = theirs, self.log, self.set_up, self.timeout
        self.process = context.Process(target=serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()

    def take(self, task: Task | None) -> bool:
        if task:
            self.label, arguments = task
            with suppress(OSError):  # it has died, which the answer will show
                self.connection.send(arguments)
        return task is not None

    def answer(self) -> Any:
        try:
            answer = self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            answer = self.last_words()
        if isinstance(answer, MemoryError):
            raise answer
        if isinstance(answer, ContextLost):
            answer = Died(str(answer))
        if isinstance(answer, Died):
            self.stop()
            self.start()
        return answer

    def last_words(self) -> Died:
        text = self.log.read_text(errors="replace") if self.log.exists() else ""
        if text.startswith("Timeout"):
            return Died(f"it hung: a step took over {self.timeout:g} seconds", True, text)
        if found := re.match(r"Fatal Python error: (.*)", text):
            return Died(f"it crashed: {found[1]}", False, text)
        return Died(f"it crashed, with the exit code {self.process.exitcode}", False, text)


def in_children(
    set_up: SetUp, count: int, task_for: Callable[[int], Task | None], timeout: float | None = None
) -> Generator[tuple[Any, Any]]:
    """Each task's label and its answer, as they come. The answer may be a `Died`, or a `CannotRun`.

    `task_for` is asked with a child's number whenever that child is free. `timeout` is in seconds.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        children = []
        for number in range(count):
            children.append(Child(Path(folder, f"{number}.log"), set_up, timeout))
            stack.callback(children[-1].stop)
        busy = [child for number, child in enumerate(children) if child.take(task_for(number))]
        while busy:
            ready = wait([each.connection for each in busy], timeout=0.2)  # so that Windows notices Ctrl-C
            for child in [each for each in busy if each.connection in ready]:
                yield child.label, child.answer()
                if not child.take(task_for(children.index(child))):
                    busy.remove(child)
