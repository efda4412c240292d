"""An exception in a port's own code, as one line that says where. People edit ports, so these are common."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from glports.cpu_reference.errors import CannotRun

PORT_FILES: set[str] = set()  # of the ports that have been loaded


class BrokenPort(CannotRun):
    """A port's file cannot be loaded, or its code has raised an exception."""


def place_in_port(error: BaseException, only: str | None = None) -> str:
    """The error's last line in a port, or in the file `only`, as a prefix. Empty if there is none."""
    files = {only} if only else PORT_FILES
    if isinstance(error, SyntaxError) and error.filename in files:
        return f"{error.filename}:{error.lineno}: "
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename in files]
    return f"{own[-1].filename}:{own[-1].lineno}: " if own else ""


def in_one_line(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {' '.join(text.split())}"


@contextmanager
def port_errors() -> Iterator[None]:
    """Any other exception is a bug in glports, and keeps its traceback."""
    try:
        yield
    except (CannotRun, MemoryError):
        raise
    except Exception as error:
        if not (place := place_in_port(error)):
            raise
        raise BrokenPort(place + in_one_line(error)) from error


class ContextLost(CannotRun):
    """Nothing more can be done in this context, or in this process."""
