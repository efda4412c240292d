"""Say what numba is compiling, so that a first run does not seem to hang."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from glports.cpu_reference.compiling.listeners import LISTENERS
from glports.tools.system.terminal import say_once

OURS = "glports.cpu_reference."
IS_ANNOUNCED = ContextVar("is_announced", default=True)


@contextmanager
def announced(on_change: Callable[[bool], None] = lambda is_compiling: None) -> Iterator[None]:
    def listener(module: str | None) -> None:
        if IS_ANNOUNCED.get() and module and module.startswith(OURS):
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


@contextmanager
def unannounced() -> Iterator[None]:
    """For a command that has said once and for all that it compiles."""
    token = IS_ANNOUNCED.set(False)
    try:
        yield
    finally:
        IS_ANNOUNCED.reset(token)
