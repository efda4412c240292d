"""Start the sanitizer within a watched process. bootstrap/sitecustomize.py calls `begin` before all else."""

import atexit
import os
import pickle
import sys
import time
import traceback
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn

from glports.cpu_reference.compiling.listeners import LISTENERS
from glports.tools.sanitizer.findings import Report, describe_failure
from glports.tools.sanitizer.intercept import hooks, places
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.loaders import intercepted
from glports.tools.sanitizer.intercept.places import TOOLS, Place, is_in_binding, path_as_given
from glports.tools.sanitizer.process import journal
from glports.tools.sanitizer.process.imports import show_program_modules
from glports.tools.sanitizer.process.journal import OPTIONS, ChildOptions, Message
from glports.tools.sanitizer.process.spawning import (
    SHELLS,
    describe_unfollowed,
    may_run_unwatched,
    split_command,
)
from glports.tools.sanitizer.snapshot.programs import keep_sources
from glports.tools.sanitizer.snapshot.tessellator import SERVER
from glports.tools.sanitizer.watcher import FAMILIES, Watcher
from glports.tools.system.blame import in_one_line

PROGRESS_EVERY = 0.5  # seconds
SPAWN_EVENTS = "subprocess.Popen", "os.exec", "os.posix_spawn"  # as sys.audit names them


def stop_program(folder: Path) -> NoReturn:
    """End the process at once, since an exception would not get through GLUT's or Qt's loop."""
    journal.write(folder, Message.STOPPED)
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(0)


def forward_and_leave(call: Call) -> None:
    """The outermost handler of every call."""
    try:
        call.forward()
    finally:
        show_program_modules()


class WatchedProcess:
    """The sanitizer within one process. Each process has its own watcher, a forked one too."""

    def __init__(self, folder: Path, options: ChildOptions) -> None:
        self.folder = folder
        self.options = options
        self.write = partial(journal.write, folder)
        self.last_progress = 0.0
        self.stack = ExitStack()
        self.start()

    def start(self) -> None:
        self.stack.close()
        self.write(Message.FOLLOWED)
        report = Report(on_change=self.write, on_progress=self.on_progress)
        self.watcher = Watcher(self.options.settings, report)
        self.stack.enter_context(intercepted(self.on_call, FAMILIES, all_threads=True))
        if self.options.module:
            attach = import_module(self.options.module).attach
            send, stop = partial(self.write, Message.MODULE_RESULT), partial(stop_program, self.folder)
            self.stack.enter_context(attach(self.watcher, self.options.module_options, send, stop))

    def on_progress(self, place: Place, share: float) -> None:
        if time.monotonic() > self.last_progress + PROGRESS_EVERY:
            self.last_progress = time.monotonic()
            self.write(Message.PROGRESS, str(place), share)

    def on_call(self, call: Call) -> None:
        self.watcher.on_call(call)
        is_enough = self.options.commands and self.watcher.report.seen >= self.options.commands
        if is_enough and not call.context.is_within_begin:
            stop_program(self.folder)

    def on_exception(self, kind: type, error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):  # that is how a program with an endless main loop is ended
            self.write(Message.STOPPED)
            return
        if any(frame.f_code.co_filename == hooks.__file__ for frame, _ in traceback.walk_tb(trace)):
            self.write(Message.FAILED, describe_failure(error))
            return
        frames = [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(trace)
            if not (frame.f_code.co_filename.startswith(TOOLS) or is_in_binding(frame))
        ]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno or 0))
        place = f"{path_as_given(frames[-1][0])}:{frames[-1][1]}: " if frames else ""
        self.write(Message.FAILED, place + in_one_line(error))

    def on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note a child that could make GL calls, and that will not be followed."""
        if event == "os.system":
            command, environment = [SHELLS[0], "-c", os.fsdecode(arguments[0])], os.environ
        elif event in SPAWN_EVENTS and (given := split_command(arguments[1])) and SERVER not in given:
            command = [os.fsdecode(arguments[0] or given[0]), *given[1:]]
            environment = os.environ if arguments[-1] is None else arguments[-1]
        else:
            return
        folder = os.fsdecode(arguments[2] or "") if event == "subprocess.Popen" else ""
        if may_run_unwatched(command, environment, folder):
            self.watcher.report.could_not_run(describe_unfollowed(command))

    def on_compile(self, module: str | None) -> None:
        if module and module.partition(".")[0] == "glports":
            self.write(Message.COMPILING)


def begin(shared_folder: str) -> None:
    if not ((folder := Path(shared_folder)) / OPTIONS).exists():  # the run is over
        return
    options: ChildOptions = pickle.loads((folder / OPTIONS).read_bytes())
    places.PATHS_AS_GIVEN[str(Path(options.script).absolute())] = options.script
    hooks.SUBSCRIPTIONS.insert(0, hooks.Subscription(forward_and_leave, set(Family), None, frozenset()))
    keep_sources()
    process = WatchedProcess(folder, options)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=process.start)
    atexit.register(lambda: process.watcher.catch_up(is_last=True))
    sys.addaudithook(process.on_audit_event)
    LISTENERS.append(process.on_compile)
    if journal.is_first(folder):
        sys.excepthook = process.on_exception
