"""Objects that were made and never deleted."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from OpenGL import GL

from glports.tools.check.watch.calls import intercepted

MANY = "Buffers|VertexArrays|Textures|Framebuffers|Renderbuffers|Queries|Samplers|TransformFeedbacks"
ONE = "Program|Shader|Sync"
MAKES = re.compile(rf"gl(?:Gen|Create|Fence)({MANY}|{ONE})")
DELETES = re.compile(rf"glDelete({MANY}|{ONE})")


class Leaks:
    def __init__(self) -> None:
        self.alive: defaultdict[str, dict[Any, Any]] = defaultdict(dict)

    def note(self, name: str, arguments: tuple[Any, ...], result: Any) -> None:
        if found := MAKES.fullmatch(name):
            # The names come back as the result, or in an array that was passed last.
            self.alive[found[1]] |= handles(arguments[-1] if result is None else result)
        elif found := DELETES.fullmatch(name):
            for key in handles(arguments[-1]):
                self.alive[found[1]].pop(key, None)

    def problem(self) -> str | None:
        left = [f"{len(alive)} for glDelete{kind}" for kind, alive in self.alive.items() if alive]
        return f"leak: close() leaves objects behind: {', '.join(left)}" if left else None

    def delete_all(self) -> None:
        """So that one failed check does not weigh on the next."""
        for kind, alive in self.alive.items():
            delete = getattr(GL, f"glDelete{kind}")
            for handle in alive.values():
                delete(*((handle,) if re.fullmatch(ONE, kind) else (1, [handle])))


def handles(given: Any) -> dict[Any, Any]:
    """By a key that is the same each time that one object is named."""
    if hasattr(given, "address"):  # a sync object
        return {given.address: given}
    return {int(name): int(name) for name in np.ravel(getattr(given, "value", given))}


@contextmanager
def undone_on_failure() -> Iterator[None]:
    """If the block raises, delete the objects that it made. A port need not tidy up after a bad shader."""
    leaks = Leaks()

    def noted(name: str, arguments: tuple[Any, ...], call: Callable[[], Any]) -> Any:
        leaks.note(name, arguments, result := call())
        return result

    try:
        with intercepted(noted):
            yield
    except Exception:
        leaks.delete_all()
        raise
