"""Say what numba is compiling, so that a first run does not seem to hang."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from glports.cpu_reference.compiling.listeners import LISTENERS
from glports.tools.system.terminal import say_once

OURS = "glports.cpu_reference."


@contextmanager
def announced(on_change: Callable[[bool], None] = lambda is_compiling: None) -> Iterator[None]:
    def listener(module: str | None) -> None:
        if module and module.startswith(OURS):
            say_once(
                f"compiling {module.removeprefix(OURS).partition('.')[0]}; later runs will not wait for this"
            )
        on_change(module is not None)

    say_once.cache_clear()
    LISTENERS.append(listener)
    try:
        yield
    finally:
        LISTENERS.remove(listener)
