"""A command's outputs stand apart: one that fails never costs another. This file loads no OpenGL."""

from collections.abc import Iterator
from contextlib import contextmanager

from glports.cpu_reference.errors import CannotRun
from glports.tools.system.terminal import say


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

    def exit_code(self, agrees: bool) -> int:
        """A disagreement is the news, and decides the exit code even if an output has failed."""
        if agrees:
            self.require_all()
            return 0
        for failure in self.failures:
            say(f"glports: {failure}")
        return 1
