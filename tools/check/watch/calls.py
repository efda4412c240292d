"""Pass GL calls through a function of ours for a while."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from OpenGL import GL

# Setting a uniform or asking a question changes no buffer and no binding.
WATCHED = re.compile(r"gl(?!Uniform\d|UniformMatrix|ProgramUniform|Is|Get(?!(Named)?BufferSubData))[A-Z]\w+")
FUNCTIONS = {name: function for name, function in vars(GL).items() if WATCHED.fullmatch(name)}


@contextmanager
def intercepted(handler: Callable[[str, tuple[Any, ...], Callable[[], Any]], Any]) -> Iterator[None]:
    """`handler(name, arguments, call)` stands in for each call. Its own GL calls go straight through."""
    busy = False

    def stand_in(name: str, *arguments: Any, **named: Any) -> Any:
        nonlocal busy
        call = partial(FUNCTIONS[name], *arguments, **named)
        if busy:
            return call()
        busy = True
        try:
            return handler(name, arguments, call)
        finally:
            busy = False

    # `from OpenGL.GL import *` copies the functions into the user's module, so they are replaced there too.
    theirs = [module for name, module in sys.modules.copy().items() if not name.startswith("OpenGL.")]
    spaces = [getattr(module, "__dict__", {}) for module in (GL, *theirs)]
    found = [
        (space, name)
        for space in spaces
        for name in FUNCTIONS.keys() & space.keys()
        if space[name] is FUNCTIONS[name]
    ]
    for space, name in found:
        space[name] = partial(stand_in, name)
    try:
        yield
    finally:
        for space, name in found:
            space[name] = FUNCTIONS[name]
