"""Say what numba is compiling, so that a first run does not seem to hang."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

from glports.cpu_reference.jit import HERE
from glports.tools.system.terminal import say_once


class Announcer(event.Listener):
    """`on_change` is told when compiling begins, and when it is over."""

    def __init__(self, on_change: Callable[[bool], None]) -> None:
        self.on_change = on_change
        self.depth = 0

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.depth and module.startswith(HERE):
            say_once(
                f"compiling {module.removeprefix(HERE).partition('.')[0]}; later runs will not wait for this"
            )
        self.depth += 1
        self.on_change(True)

    def on_end(self, ended: event.Event) -> None:
        self.depth -= 1
        self.on_change(self.depth > 0)


@contextmanager
def announced(on_change: Callable[[bool], None] = lambda is_compiling: None) -> Iterator[None]:
    say_once.cache_clear()
    with event.install_listener("numba:compile", Announcer(on_change)):
        yield
