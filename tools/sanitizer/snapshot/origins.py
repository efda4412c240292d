"""Map a line of a shader back to the user's own file and line.

A shader's text may have been read from a file, joined from several, or written as Python strings, with values
filled in. So its lines are searched for in all of those, much as diff matches two texts. A place always
quotes what its file holds, and then what was compiled if that differs.
"""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from glports.cpu_reference.files.glsl import MOST_CHARACTERS, without_comments
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.intercept.places import TOOLS, Place, calling_frames, is_installed, path_as_given
from glports.tools.system.source_maps import SOURCE_MAPS

OPENED: dict[str, None] = {}  # the files that the program has read, the latest last
MOST_OPENED = 2000
IS_SEARCHING: list[bool] = []  # not empty while we read files ourselves, which are then not noted
NOT_SHADERS = (".py", ".pyc", ".kernel", ".spv", ".so", ".png", ".jpg", ".npy", ".npz")
LOOKS_LIKE_GLSL = re.compile(r"void\s+main|#\s*version|\bgl_[A-Z]|\b(vec[234]|uniform|layout)\b")
LIBRARIES = re.compile(r"[\\/](numba|numpy|llvmlite|_pytest|OpenGL)[\\/]")  # large, and unlikely to hold it
SIMILAR = 0.7  # two lines that share this much count as the same, with a value filled in
RELATED = 0.4  # and this much is enough if the lines on both sides are the same
NEIGHBOURS = 3  # lines on each side. A merely similar line counts only in a file that holds one of them

# A file or a string literal that a shader may come from: each line without its spaces, and its place.
Candidate: TypeAlias = list[tuple[str, Place]]


@cache
def note_opened_files() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "open" and isinstance(arguments[0], str) and arguments[1] in ("r", "rb")
        if is_read and not arguments[0].endswith(NOT_SHADERS) and not IS_SEARCHING:
            OPENED.pop(arguments[0], None)
            OPENED[arguments[0]] = None
            if len(OPENED) > MOST_OPENED:
                del OPENED[next(iter(OPENED))]

    sys.addaudithook(on_event)


def lines_in(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))


def strip_spaces(line: str) -> str:
    return "".join(line.split())


def string_literals(file: str, source: str) -> Iterator[Candidate]:
    """Yield the string literals of a Python file that may be GLSL. An f-string's fields become "…"."""
    lines = lines_in(source)
    parts: set[ast.AST] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            parts.update(node.values)
            text = "".join(str(each.value) if isinstance(each, ast.Constant) else "…" for each in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) and node not in parts:
            text = node.value if isinstance(node.value, str) else node.value.decode(errors="replace")
        else:
            continue
        if not re.search("[;{#]", text):
            continue
        literal, at, last = lines_in(text), node.lineno, node.end_lineno or node.lineno
        candidate = []
        for number, line in enumerate(map(strip_spaces, literal)):
            if len(literal) == last - node.lineno + 1:
                at = node.lineno + number
            elif piece := max(re.split(r"[{}…\\]", line), key=len):  # it has escapes, or is several strings
                at = next((n for n in range(at, last + 1) if piece in strip_spaces(lines[n - 1])), at)
            candidate.append((line, Place(path_as_given(file), at, lines[at - 1])))
        yield candidate


@lru_cache(maxsize=4096)
def candidates_in(file: str, modified: float) -> list[Candidate]:
    """Read a file's candidates. `modified` is only there to be part of the cache's key."""
    text = Path(file).read_text("utf-8-sig", "replace")
    if file.endswith(".py"):
        return list(string_literals(file, text)) if LOOKS_LIKE_GLSL.search(text) else []
    forms = map(lines_in, dict.fromkeys((text, without_comments(text))))  # a loader may blank the comments
    places = [Place(file, n, line) for n, line in enumerate(lines_in(text), 1)]
    return [list(zip(map(strip_spaces, lines), places, strict=False)) for lines in forms]


def read_candidates(files: list[str]) -> list[Candidate]:
    found = []
    IS_SEARCHING.append(True)
    for file in dict.fromkeys(files):
        with suppress(OSError, SyntaxError, ValueError):
            if (path := Path(file)).is_file() and path.stat().st_size < MOST_CHARACTERS:
                found += candidates_in(file, path.stat().st_mtime)
    IS_SEARCHING.pop()
    return found


def similarity(line: str, other: str) -> float:
    """Score two lines from 0 to 1, or above 1 if `other` is a long fragment that `line` was built from."""
    pieces = other.split("…")
    if (size := sum(map(len, pieces))) > 8 and all(each in line for each in pieces):
        return 1 + size / len(line)
    matcher = SequenceMatcher(None, line, other, autojunk=False)
    may_be_similar = matcher.real_quick_ratio() >= SIMILAR and matcher.quick_ratio() >= SIMILAR
    return matcher.ratio() if may_be_similar else 0.0


def may_become(written: str, compiled: str) -> bool:
    """Say whether a line may be a placeholder, or a statement that has some, and not an unrelated one."""
    return ";" not in written or SequenceMatcher(None, written, compiled, autojunk=False).ratio() >= RELATED


def match_lines(lines: list[str], candidates: list[Candidate]) -> dict[int, Place]:
    """Give lines their places greedily: each round uses the candidate that holds the most unplaced text."""
    places: dict[int, Place] = {}
    contents = [{line for line, _ in candidate} for candidate in candidates]
    held = set().union(*contents)  # such a line is never given to one that is merely similar
    while unplaced := {line for n, line in enumerate(lines) if n not in places and len(line) > 2}:
        scores = [sum(map(len, unplaced & each)) for each in contents]
        if not any(scores):
            break
        best = scores.index(max(scores))
        candidate, contents[best] = candidates[best], set()
        wanted = [None if n in places else line for n, line in enumerate(lines)]
        matcher: Any = SequenceMatcher(None, wanted, [line for line, _ in candidate], autojunk=False)
        for tag, start, end, first, last in matcher.get_opcodes():
            for n, (line, place) in zip(range(start, end), candidate[first:last], strict=False):
                is_between = end - start == last - first and start > 0 and end < len(lines)
                is_like = (is_between and may_become(line, lines[n])) or similarity(lines[n], line) >= SIMILAR
                may_differ = lines[n] not in held and is_like
                if n not in places and (tag == "equal" or may_differ):
                    places[n] = place
    return places


class ShaderSource:
    """The source of one shader object, with what may tell where it came from."""

    def __init__(self, stage: Stage, text: str) -> None:
        self.stage = stage
        self.text = text
        self.lines = lines_in(text)
        self.source_map = next((places for mapped, places in SOURCE_MAPS if mapped == text), None)
        callers = (each.f_code.co_filename for each in calling_frames())
        self.files = [] if self.source_map else [*reversed(OPENED), *callers]
        self.found: dict[int, Place | None] = {}  # the results of find()

    @cached_property
    def nearby(self) -> list[Candidate]:
        """The texts of the opened files and of the callers."""
        return read_candidates(self.files)

    @cached_property
    def everywhere(self) -> list[Candidate]:
        """Those, and the strings of all modules, which take longer to read."""
        modules = (each for each in list(sys.modules.values()) if hasattr(each, "__dict__"))
        files = (file for each in modules if isinstance(file := vars(each).get("__file__"), str))
        scripts = (each for each in files if each.endswith(".py") and each not in self.files)
        others = [each for each in scripts if not (each.startswith(TOOLS) or LIBRARIES.search(each))]
        return self.nearby + read_candidates(others)

    @cached_property
    def nearby_places(self) -> dict[int, Place]:
        """The place of each line that is found nearby, counting from 0."""
        if not self.source_map:
            return match_lines([*map(strip_spaces, self.lines)], self.nearby)
        found = (place.rpartition(":") for place in self.source_map)
        return {n: Place(file, int(number)) for n, (file, _, number) in enumerate(found)}

    @cached_property
    def all_places(self) -> dict[int, Place]:
        return match_lines([*map(strip_spaces, self.lines)], self.everywhere)

    @cached_property
    def is_mostly_nearby(self) -> bool:
        sizes = [len(strip_spaces(line)) for line in self.lines]
        return sum(sizes[n] for n in self.nearby_places) > 0.8 * sum(sizes)

    def search(self, index: int) -> Place | None:
        """Find a line, counting from 0. Its place has the text that the file has there."""
        wanted, near = strip_spaces(self.lines[index]), self.nearby_places.get(index)
        if near and wanted in strip_spaces(near.text) and self.is_mostly_nearby:
            return near
        if index in (places := self.all_places):
            return places[index]
        files = {places[n].file for n in range(index - NEIGHBOURS, index + NEIGHBOURS + 1) if n in places}
        files.update(
            path_as_given(each) for each in self.files if each.endswith(".py") and not is_installed(each)
        )
        lines = (line for each in self.everywhere if each[0][1].file in files for line in each)
        scored = ((similarity(wanted, other), place) for other, place in lines)
        score, place = max(scored, key=lambda each: each[0], default=(0, None))
        return place if score >= SIMILAR else None

    def find(self, index: int) -> Place | None:
        if index not in self.found:
            self.found[index] = self.nearby_places.get(index) if self.source_map else self.search(index)
        return self.found[index]

    def place(self, line: int) -> Place:
        """Return the place of a line, counting from 1. One that is not found keeps its number."""
        text, place = self.lines[line - 1], self.find(line - 1)
        if not place:
            return (
                Place(self.file, None, text)
                if self.source_map
                else Place(f"<{self.stage} shader>", line, text)
            )
        if not (self.source_map or strip_spaces(text) in strip_spaces(place.text)):
            return place._replace(compiled=text)
        return place._replace(text=text)

    @property
    def main_file(self) -> str | None:
        """The file that has main(), if it was found."""
        main = next((n for n, line in enumerate(self.lines) if re.search(r"\bmain\s*\(", line)), 0)
        return place.file if (place := self.find(main)) else None

    @property
    def file(self) -> str:
        return self.main_file or f"<{self.stage} shader>"


def place_in(texts: list[ShaderSource], line: int) -> Place:
    """Return the place of a line, where the lines of a stage's shaders are numbered as one text."""
    for text in texts:
        if 0 < line <= len(text.lines):
            return text.place(line)
        line -= len(text.lines)
    return Place(texts[0].file)
