"""Pass GL calls through a function of ours for a while."""

import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from OpenGL import GL

from glports.tools.check.watch import sources

# Setting a uniform or asking a question changes no buffer and no binding.
READS = r"(Named)?BufferSubData|n?(Compressed)?Tex(ture)?(Sub)?Image|QueryBufferObject"
WATCHED = re.compile(rf"gl(?!Uniform\d|UniformMatrix|ProgramUniform|Is|Get(?!{READS}))[A-Z]\w+")
FUNCTIONS = {name: function for name, function in vars(GL).items() if WATCHED.fullmatch(name)}

# It is given the name, the arguments, and a function that makes the call.
Handler: TypeAlias = Callable[[str, tuple[Any, ...], Callable[[], Any]], Any]
HANDLERS: list[Handler] = []  # the outermost first


@contextmanager
def unwatched() -> Iterator[list[Handler]]:
    """Within the block, calls go straight through."""
    handlers = HANDLERS.copy()
    HANDLERS.clear()
    try:
        yield handlers
    finally:
        HANDLERS[:] = handlers


def handled(name: str, arguments: tuple[Any, ...], call: Callable[[], Any]) -> Any:
    """Make a call through every handler. Their own GL calls are not watched."""
    with unwatched() as handlers:
        for handler in reversed(handlers):
            call = partial(handler, name, arguments, call)
        return call()


class StandIn:
    """Takes the place of one of PyOpenGL's functions. With no handler, it only passes the call on."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.function = FUNCTIONS[name]
        self.loses_source = name in sources.CHANGES

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        call = partial(self.function, *arguments, **named)
        if self.loses_source:
            call = partial(sources.kept, self.name, arguments, call)
        return handled(self.name, (*arguments, *named.values()), call) if HANDLERS else call()

    def __bool__(self) -> bool:
        return bool(self.function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.function, name)


STAND_INS = {name: StandIn(name) for name in FUNCTIONS}


def put_in_place(names: Collection[str]) -> list[tuple[dict[str, Any], str]]:
    """`from OpenGL.GL import *` copies the functions into the user's module, so those are replaced too."""
    spaces = [
        space
        for name, module in sys.modules.copy().items()
        if not name.startswith(("OpenGL.raw", "numba.", "numpy."))
        and isinstance(space := getattr(module, "__dict__", None), dict)
    ]
    found = [
        (space, name) for space in spaces for name in space.keys() & names if space[name] is FUNCTIONS[name]
    ]
    for space, name in found:
        space[name] = STAND_INS[name]
    return found


def keep_sources() -> None:
    """From now on, remember the source of a program whose shaders are detached."""
    put_in_place(sources.CHANGES)


@contextmanager
def intercepted(handler: Handler) -> Iterator[None]:
    found = put_in_place(FUNCTIONS.keys())
    HANDLERS.append(handler)
    try:
        yield
    finally:
        HANDLERS.remove(handler)
        for space, name in found:
            space[name] = FUNCTIONS[name]
