"""Say what numba is compiling, so that a first run does not seem to hang."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from glports.cpu_reference.jit import HERE
from glports.tools.system.terminal import say_once


class Announcer(event.Listener):
    depth = 0

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.depth and module.startswith(HERE):
            say_once(
                f"compiling {module.removeprefix(HERE).partition('.')[0]}; later runs will not wait for this"
            )
        self.depth += 1

    def on_end(self, ended: event.Event) -> None:
        self.depth -= 1


@contextmanager
def announced() -> Iterator[None]:
    say_once.cache_clear()
    with event.install_listener("numba:compile", Announcer()):
        yield
