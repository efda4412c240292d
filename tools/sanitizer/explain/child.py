"""Put a recorder and its timekeeper into the program's process, before the program's first line."""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from glports.cpu_reference.compiling.listeners import LISTENERS
from glports.tools.sanitizer.explain.explanation import ExplainOptions, Phase
from glports.tools.sanitizer.explain.recorder import FAMILIES, Recorder
from glports.tools.sanitizer.explain.timekeeper import Timekeeper
from glports.tools.sanitizer.intercept.loaders import intercepted
from glports.tools.sanitizer.watcher import Watcher
from glports.tools.system.device import BARE_WINDOW


@contextmanager
def attach(
    watcher: Watcher, options: ExplainOptions, send: Callable[..., None], stop: Callable[[], Any]
) -> Iterator[None]:
    """Put a recorder on the watcher."""
    recorder = Recorder(watcher, options, send, stop)
    watcher.listeners.append(recorder.on_command)
    timekeeper = Timekeeper(recorder)
    recorder.on_first_call = timekeeper.start
    LISTENERS.append(timekeeper.on_compile)
    os.environ[BARE_WINDOW] = "1"
    atexit.register(recorder.finish)
    plain_exit = os._exit

    def finish_and_exit(status: int) -> Any:
        recorder.finish()
        plain_exit(status)

    os._exit = finish_and_exit
    with intercepted(recorder.on_call, FAMILIES, all_threads=True):
        # Our own start is over. A child of a program that has been stopped meanwhile ends here, quietly.
        send(Phase.RUNNING)
        yield
