"""The sanitizer's own binding, whose calls are not watched.

It offers `GL.glName(...)`, with plain C arguments, and `GL.GL_NAME`. A query that the driver refuses raises
RefusedQuery. That takes the context's pending error, so the caller has set the program's own errors aside.
"""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.program import Unsupported
from glports.tools.sanitizer.intercept.declarations import FUNCTION_TYPE, constants, name_of, signature_of
from glports.tools.sanitizer.intercept.functions import STATE_QUERY

# A library, its function that gives the current context, and the one that finds the others.
WINDOW_SYSTEMS = {
    "win32": [("opengl32", "wglGetCurrentContext", "wglGetProcAddress")],
    "darwin": [("/System/Library/Frameworks/OpenGL.framework/OpenGL", "CGLGetCurrentContext", "")],
}.get(
    sys.platform,
    [
        ("libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"),
        ("libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"),
        ("libGLX.so.0", "glXGetCurrentContext", "glXGetProcAddressARB"),
        ("libOSMesa.so.8", "OSMesaGetCurrentContext", "OSMesaGetProcAddress"),
    ],
)

# These are never given a numpy array, so they can do without the time that Address takes.
COMMONEST_QUERIES = "glGetIntegerv", "glGetTexLevelParameteriv", "glGetTexParameterfv", "glGetVertexAttribiv"


class RefusedQuery(Unsupported):
    """The driver has answered a query with an error."""


def unwatched(address: int, *types: Any) -> Any:
    """Return the C function at an address.

    This function's name keeps the result from being taken for a binding's function and given a hook.
    """
    function = FUNCTION_TYPE(*types)(address)
    function.__name__ = "unwatched"
    return function


def exported(library: ctypes.CDLL, name: str) -> int:
    """Return a function's true address in a library, or 0. This look-up avoids the hook on the library."""
    try:
        return ctypes.cast(FUNCTION_TYPE(None)((name, library)), ctypes.c_void_p).value or 0
    except AttributeError:
        return 0


class System(NamedTuple):
    """A window system, such as EGL or GLX."""

    library: ctypes.CDLL
    current: Callable[[], int | None]
    look_up: Callable[[bytes], int | None] | None

    def address_of(self, name: str) -> int:
        return (self.look_up and self.look_up(name.encode())) or exported(self.library, name)


LOADED: dict[str, System] = {}


def already_loaded(file: str) -> ctypes.CDLL:
    """Return a library if the program has loaded it, and otherwise raise OSError."""
    if sys.platform == "win32" and not ctypes.windll.kernel32.GetModuleHandleW(file):
        raise OSError(f"{file} is not loaded")
    return ctypes.CDLL(file, mode=getattr(os, "RTLD_NOLOAD", 0))


def systems() -> Iterator[System]:
    """Yield the window systems that the program has loaded."""
    yield from list(LOADED.values())
    for file, current, look_up in WINDOW_SYSTEMS:
        if file not in LOADED:
            with suppress(OSError):
                library = already_loaded(file)
                address = look_up and exported(library, look_up)
                finder = unwatched(address, ctypes.c_void_p, ctypes.c_char_p) if address else None
                LOADED[file] = System(library, unwatched(exported(library, current), ctypes.c_void_p), finder)
                yield LOADED[file]


def current_handle() -> int:
    """Return the handle of this thread's context, or 0 if it has none."""
    for system in systems():
        if handle := system.current():
            return handle
    return 0


def current_system() -> System:
    return next(each for each in systems() if each.current())


class Address(ctypes.c_void_p):
    """A pointer argument that also accepts a numpy array."""

    @classmethod
    def from_param(cls, given: Any) -> Any:
        if isinstance(given, np.ndarray):
            return ctypes.c_void_p(given.__array_interface__["data"][0])
        return ctypes.c_void_p.from_param(given)


def answer_of(name: str, parameters: tuple[str, ...], result: Any, _: Any, arguments: tuple[Any, ...]) -> Any:
    """Return a query's result, unless the driver has refused it. ctypes calls this after each query."""
    if error := GL.glGetError():
        given = zip(parameters, arguments, strict=True)
        asked_for = ", ".join(name_of(each) for word, each in given if word in ("target", "pname", "cap"))
        raise RefusedQuery(f"the driver answers {name}({asked_for}) with {name_of(error, 'INVALID|OUT_OF')}")
    return result


class Binding:
    """Looks up each GL constant or function when it is first used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("GL_"):
            found: Any = constants()[name]
        elif (signature := signature_of(name)) and (address := current_system().address_of(name)):
            result, *types = signature.types
            if name not in COMMONEST_QUERIES:
                types = [Address if each is ctypes.c_void_p else each for each in types]
            found = unwatched(address, result, *types)
            if STATE_QUERY.fullmatch(name):
                found.errcheck = partial(answer_of, name, signature.arguments)
        else:
            raise AttributeError(f"the driver has no {name}")
        setattr(self, name, found)
        return found


GL = Binding()


@cache
def constant(name: str) -> int:
    """Return a GL constant by its name, without the GL_ in front."""
    return getattr(GL, f"GL_{name}")


@cache
def array_type(kind: Any, count: int) -> Any:
    return kind * max(count, 16)  # room for whatever the driver gives


INTEGERS = array_type(ctypes.c_int, 1)


def query_array(
    function: Callable[..., None], *arguments: Any, count: int, kind: Any = ctypes.c_int
) -> tuple[Any, ...]:
    """Call a function whose last argument points to its results, and return those."""
    results = array_type(kind, count)()
    function(*arguments, results)
    return tuple(results[:count])


def query_integer(function: Callable[..., None], *arguments: Any) -> int:
    function(*arguments, results := INTEGERS())
    return results[0]


def query_floats(function: Callable[..., None], *arguments: Any, count: int = 1) -> tuple[float, ...]:
    return query_array(function, *arguments, count=count, kind=ctypes.c_float)


def parameter_query(function: Callable[..., None], *arguments: Any, prefix: str = "") -> Callable[[str], int]:
    """Return a function that queries an object's integer parameters, by their names without the prefix."""
    results = INTEGERS()

    def query(name: str) -> int:
        function(*arguments, constant(prefix + name), results)
        return results[0]

    return query


def integer(name: int) -> int:
    GL.glGetIntegerv(name, results := INTEGERS())
    return results[0]


def floats(name: int, count: int = 1) -> tuple[float, ...]:
    return query_floats(GL.glGetFloatv, name, count=count)


def indexed(name: int, index: int) -> int:
    return query_array(GL.glGetInteger64i_v, name, index, count=1, kind=ctypes.c_int64)[0]


@contextmanager
def set_for_block(setter: Callable[[int], None], state: int, value: int) -> Iterator[None]:
    """Set a piece of GL state, such as a binding, and restore it after the block."""
    previous = integer(state)
    setter(value)
    try:
        yield
    finally:
        setter(previous)


def text_of(function: Callable[..., None], *arguments: Any, room: int = 512) -> str:
    """Return the text from a function whose last arguments are a size, a length and a text buffer."""
    text = ctypes.create_string_buffer(room)
    function(*arguments, room, None, text)
    return text.value.decode(errors="replace")


def array_at(address: int, count: int, scalar: Any = np.uint8) -> np.ndarray:
    """View the host's memory at an address as an array. Nothing is copied."""
    size = max(count, 0) * np.dtype(scalar).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address) if size else b"", scalar)
