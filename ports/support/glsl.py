"""GLSL as text: where the stock files are, and how a file becomes lines that any driver accepts."""

import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from glports.cpu_reference.errors import CannotRun

STOCK = Path(__file__).resolve().parents[2] / "shaders"
SUFFIXES = (".vert", ".tesc", ".tese", ".geom", ".frag", ".comp", ".glsl")
MOST_CHARACTERS = 1 << 20
COMMENT = re.compile(r"//(?:\\\n|[^\n])*|/\*.*?\*/", re.DOTALL)


class Line(NamedTuple):
    """A line of GLSL, and where it came from."""

    code: str
    place: str  # file:line
    slot: str


# The lines behind each text that was lately given to the driver, so that the sanitizer can name their files.
FLATTENED: deque[tuple[str, list[Line]]] = deque(maxlen=200)


def slots_of(port: str) -> list[str]:
    return sorted(f"{port}/{file.name}" for file in (STOCK / port).iterdir() if file.suffix in SUFFIXES)


def without_comments(text: str) -> str:
    """Comments become spaces, so that what is left keeps its line and column."""
    return COMMENT.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)


def lines_of(path: Path, slot: str = "") -> list[Line]:
    """Some drivers reject a BOM, or anything but ASCII even in a comment, so neither is passed on."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise CannotRun(f"cannot read the shader {path}: {error.strerror}") from error
    return lines_in(text, path, slot)


def lines_in(text: str, path: Path, slot: str) -> list[Line]:
    if len(text) > MOST_CHARACTERS:
        raise CannotRun(f"{path} is longer than the limit for a shader, {MOST_CHARACTERS:,} characters")
    if "\0" in text:
        raise CannotRun(f"{path} is not UTF-8 text; save it as UTF-8")
    code = without_comments(text).split("\n")
    return [Line(line, f"{path}:{number}", slot) for number, line in enumerate(code, 1)]
