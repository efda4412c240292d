"""A command's outputs stand apart: one that fails never costs another. This file loads no OpenGL."""

from collections.abc import Iterator
from contextlib import contextmanager

from glports.cpu_reference.errors import CannotRun


class Outputs:
    """Keeps what went wrong with each output, until all have had their turn."""

    def __init__(self) -> None:
        self.failures: list[str] = []

    @contextmanager
    def apart(self) -> Iterator[None]:
        try:
            yield
        except CannotRun as error:
            self.failures.append(str(error))
        except MemoryError:
            self.failures.append("there is not enough memory; try a smaller --count or --size")

    def require_all(self) -> None:
        if self.failures:
            raise CannotRun("\n  ".join(self.failures))
