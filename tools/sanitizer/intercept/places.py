"""Find where in the user's program a call was made."""

import re
import sys
from collections.abc import Iterator
from enum import StrEnum, auto
from pathlib import Path
from types import FrameType
from typing import NamedTuple

TOOLS = str(Path(__file__).parents[2])
PORTS = str(Path(TOOLS).with_name("ports"))
PACKAGE_FOLDER = re.compile(r"[/\\](site|dist)-packages[/\\]")
BINDINGS = re.compile(
    r"(OpenGL|_?moderngl(_window)?|_?zengl|pyglet|arcade|vispy|glfw|glports\.ports\.support"
    r"|contextlib|functools|runpy)\b"
)


class Library(StrEnum):
    """A library that has its own way to spell a GL call."""

    NONE = ""  # as for PyOpenGL, whose calls are those that the messages name
    MODERNGL = auto()
    PYGLET = auto()
    ARCADE = auto()
    VISPY = auto()


LIBRARIES = {each.value: each for each in Library} | {"moderngl_window": Library.MODERNGL}  # by package


class Place(NamedTuple):
    """A line of a shader or of Python."""

    file: str
    line: int | None = None
    text: str = ""
    library: Library = Library.NONE  # through which a line of Python made its call
    compiled: str = ""  # a shader's line as the driver got it, if it was changed on its way

    @property
    def quotation(self) -> str:
        as_compiled = f"\n         compiled as: {self.compiled.strip()}" if self.compiled else ""
        return self.text.strip() + as_compiled

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


PATHS_AS_GIVEN: dict[str, str] = {}  # on the command line, by the absolute path that Python has made of each


def path_as_given(file: str) -> str:
    return PATHS_AS_GIVEN.get(file, file)


def calling_frames() -> Iterator[FrameType]:
    """Yield the frames of the stack from the innermost out, apart from the sanitizer's own."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith(TOOLS):
            yield frame
        frame = frame.f_back


def is_installed(file: str) -> bool:
    """Say whether a file belongs to Python or to a library. A port counts as the user's own program."""
    is_in_package = bool(PACKAGE_FOLDER.search(file)) and not file.startswith(PORTS)
    return is_in_package or file.startswith((sys.base_prefix + "/lib", "<frozen"))


def is_in_binding(frame: FrameType) -> bool:
    return bool(BINDINGS.match(frame.f_globals.get("__name__") or ""))


def python_place() -> Place:
    """Return the innermost line on the stack that does not belong to a binding.

    A library's line is returned only if no line of the program itself led to it.
    """
    # A function of pyglet.gl is the driver's own, so no frame shows that a call came through it.
    has_only_pyglet = "pyglet.gl" in sys.modules and "OpenGL.GL" not in sys.modules
    fallback, library = None, Library.PYGLET if has_only_pyglet else Library.NONE
    for frame in calling_frames():
        if is_in_binding(frame):
            library = LIBRARIES.get(frame.f_globals["__name__"].partition(".")[0]) or library
            continue
        place = Place(path_as_given(frame.f_code.co_filename), frame.f_lineno, library=library)
        if not is_installed(frame.f_code.co_filename):
            return place
        fallback = fallback or place
    return fallback or Place(sys.argv[0], library=library)
