"""A twin that numba cannot compile, as one short message. numba's own runs to sixty lines."""

import inspect
import linecache
import re
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.errors import TypingError

from glports.cpu_reference.errors import CannotRun

OURS = str(Path(__file__).parent)
PLACE = re.compile(r'File "([^"]+)", line (\d+)')
COLOUR = re.compile(r"\x1b\[[\d;]*m")
PREAMBLE = ("Failed in nopython", "During:", "No implementation of", "Internal error")


class MistakenTwin(CannotRun, TypingError, TypeError):
    """A twin cannot be compiled."""


def mistake_in(
    rule: Callable[..., Any], branch: np.ndarray, arguments: tuple[Any, ...], error: Exception
) -> MistakenTwin:
    """Python words most mistakes better than numba does, so the twin is first tried uncompiled."""
    code = getattr(rule, "stands_for", inspect.unwrap(rule)).__code__
    places = [(code.co_filename, code.co_firstlineno)]
    try:
        inspect.unwrap(rule)(branch[0], branch, *arguments)
    except Exception as plain:
        what = f"{type(plain).__name__}: {plain}"
        frames = traceback.extract_tb(plain.__traceback__)
        places += [(frame.filename, frame.lineno or 0) for frame in frames]
    else:
        text = COLOUR.sub("", str(error))
        what = gist_of(text)
        places += [(file, int(line)) for file, line in reversed(PLACE.findall(text))]
    theirs = [
        (file, line)
        for file, line in places
        if not str(Path(file).resolve()).startswith(OURS) and "site-packages" not in file
    ]
    file, line = (theirs or places)[-1]
    source = linecache.getline(file, line).strip()
    return MistakenTwin(f"{file}:{line}: the twin {code.co_name} cannot be compiled: {what}\n    {source}")


def gist_of(text: str) -> str:
    if found := re.search(
        r"a twin returns bounded numbers.*|Can(not|'t) unify.*?(?=, defined at|\n)|Unknown attr.*", text
    ):
        return found[0]
    if name := re.search(r"Untyped global name '(\w+)'", text):
        return f"it uses {name[1]}, which numba does not know. A function that a twin calls needs @helper"
    if calls := re.findall(r">>> (.*)", text):
        return f"there is no {calls[-1]}"
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith(PREAMBLE)]
    return lines[0][:200] if lines else text
