"""Check cases in child processes, one a core. A case that crashes or hangs then takes no other down."""

import faulthandler
import multiprocessing
import re
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import groupby
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TextIO

from glports.cpu_reference.compile_cache import has_been_compiled
from glports.cpu_reference.errors import CannotRun
from glports.tools.catalog import find
from glports.tools.catalog.effects import EffectFile
from glports.tools.check.attempt import Attempts, failed
from glports.tools.check.cases import Case, Checked
from glports.tools.check.options import CheckOptions
from glports.tools.system import glslang
from glports.tools.system.blame import ContextLost
from glports.tools.system.compiling import announced

MOST_WORKERS = 8  # each takes half a gigabyte


class Watchdog:
    """Ends the process if a step takes too long, even within the driver. Compiling does not count."""

    def __init__(self, log: TextIO, patience: float) -> None:
        self.log = log
        self.patience = patience
        faulthandler.enable(log)

    def feed(self, paused: bool = False) -> None:
        faulthandler.cancel_dump_traceback_later()
        if not paused:
            faulthandler.dump_traceback_later(self.patience, exit=True, file=self.log)


def serve(connection: Connection, log: Path, ports: list[str], options: CheckOptions) -> None:
    """The child: it answers each case with its outcome, or with the error that ends the whole check."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    with ExitStack() as stack, suppress(EOFError, BrokenPipeError):
        watchdog = Watchdog(stack.enter_context(log.open("w")), options.patience)
        stack.enter_context(announced(watchdog.feed))
        entries = {name: find(name) for name in ports}
        attempts = None
        while True:
            is_rehearsal, port, *rest = connection.recv()
            watchdog.feed()
            try:
                if not attempts:
                    if options.effect:
                        EffectFile(options.effect, list(entries.values()), keeps_stock=True).load()
                    if not options.cpu:
                        from glports.tools.system.contexts import chosen_device  # it loads OpenGL

                        stack.enter_context(chosen_device(options.device))
                    attempts = Attempts(options, watchdog.feed)
                checked = attempts.check(Case(entries[port], *rest), sanitized=not is_rehearsal)
                answer: Any = replace(checked, case=None)  # type: ignore[arg-type]
            except (CannotRun, MemoryError) as error:
                answer = error
            watchdog.feed(paused=True)
            connection.send(answer)


class Worker:
    """The parent's end. It keeps to one port for as long as it can, so that no twin is compiled twice."""

    def __init__(self, log: Path, ports: list[str], options: CheckOptions) -> None:
        self.arguments = log, ports, options
        self.waiting: deque[int] = deque()
        self.current = 0
        self.is_rehearsing = False
        self.start()

    def start(self) -> None:
        # Spawned: after a fork, both a GL context and numba's threads are broken.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, *self.arguments), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()

    def send(self, case: Case) -> None:
        with suppress(OSError):  # it has died, which the answer will show
            steps = 1 if self.is_rehearsing else case.steps
            port = case.entry.as_typed
            self.connection.send((self.is_rehearsing, port, case.variant, case.scene, steps, case.is_large))

    def answer(self, case: Case) -> Checked | CannotRun:
        try:
            answer = self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            answer = ContextLost(self.last_words(case))
        if isinstance(answer, ContextLost):
            self.stop()
            self.start()
            return failed(case, str(answer))
        if isinstance(answer, MemoryError):
            raise answer
        return answer if isinstance(answer, CannotRun) else replace(answer, case=case)

    def last_words(self, case: Case) -> str:
        log, _, options = self.arguments
        text = log.read_text(errors="replace") if log.exists() else ""
        what = f"it crashed, with the exit code {self.process.exitcode}"
        if text.startswith("Timeout"):
            what = f"it hung: a step took over {options.patience:g} seconds"
        elif found := re.match(r"Fatal Python error: (.*)", text):
            what = f"it crashed: {found[1]}"
        line = re.search(rf'File "{re.escape(str(case.entry.path))}", line (\d+)', text)
        return f"{case.entry.path}:{line[1]}: {what}" if line else what


def rehearsals_for(groups: list[deque[int]], options: CheckOptions) -> list[int]:
    """The cases that the other workers run while the first compiles the sanitizer, if it has to.

    That is the longest wait of a first run, and every case needs it. A rehearsal is one step without the
    sanitizer. Its result is thrown away, but it leaves the port's twin compiled.
    """
    if options.cpu or not glslang.found() or has_been_compiled("glports.cpu_reference.machine.interpreter"):
        return []
    return [own[0] for own in groups]


def in_workers(
    cases: Sequence[Case], options: CheckOptions, is_wanted: Callable[[Case], bool]
) -> Generator[tuple[int, Checked | CannotRun]]:
    """Each case's number and its outcome, as they come."""
    groups = [deque(own) for _, own in groupby(range(len(cases)), lambda number: cases[number].entry)]
    groups.sort(key=lambda own: cases[own[0]].entry.takes_models)  # these take longest, and are taken first
    ports = [cases[own[0]].entry.as_typed for own in groups]
    count = min(options.jobs or 1, MOST_WORKERS, (len(cases) + 3) // 4)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        workers = []
        for number in range(count):
            workers.append(Worker(Path(folder, f"{number}.log"), ports, options))
            stack.callback(workers[-1].stop)

        rehearsals = rehearsals_for(groups, options)

        def give_work(worker: Worker) -> bool:
            worker.is_rehearsing = bool(rehearsals) and worker is not workers[0]
            if worker.is_rehearsing:
                worker.current = rehearsals.pop()
                worker.send(cases[worker.current])
                return True
            while True:
                if not worker.waiting and groups:
                    worker.waiting = groups.pop()
                busiest = max((each.waiting for each in workers), key=len)
                if not (worker.waiting or busiest):
                    return False
                worker.current = worker.waiting.popleft() if worker.waiting else busiest.pop()
                if is_wanted(cases[worker.current]):
                    worker.send(cases[worker.current])
                    return True

        busy = [each for each in workers if give_work(each)]
        while busy:
            ready = wait([each.connection for each in busy], timeout=0.2)  # so that Windows notices Ctrl-C
            for worker in [each for each in busy if each.connection in ready]:
                answer = worker.answer(cases[worker.current])
                if not worker.is_rehearsing:
                    rehearsals.clear()
                    yield worker.current, answer
                if not give_work(worker):
                    busy.remove(worker)
