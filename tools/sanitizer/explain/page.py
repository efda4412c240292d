"""An explanation as one HTML page."""

import linecache
from pathlib import Path
from typing import Any

import numpy as np

from glports.tools.sanitizer.explain import messages
from glports.tools.sanitizer.explain.explanation import Explanation, Preview
from glports.tools.sanitizer.findings import Report
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.system.pages import png, write_page

FAULT_COLOUR = 1.0, 0.0, 1.0
CONTEXT_LINES = 5  # lines of source, on each side of one that is named
MOST_ROWS = 300


def excerpt_of(*places: Place | None) -> list[tuple[int | None, str, bool]]:
    """Return the source around a place: each line's number, its text, and whether it is marked.

    The places after the first are marked too if they are near it.
    """
    first, *others = filter(None, places)
    marked = {each.line for each in (first, *others) if each.file == first.file}
    lines, line = linecache.getlines(first.file), first.line or 0
    if not 0 < line <= len(lines):
        return [(first.line, first.text, True)] if first.text else []
    numbers = range(max(line - CONTEXT_LINES, 1), min(line + CONTEXT_LINES, len(lines)) + 1)
    return [(n, lines[n - 1].rstrip()[:300], n in marked) for n in numbers]


def figure_of(preview: Preview) -> dict[str, Any]:
    marked = np.where(preview.faulty[..., None], FAULT_COLOUR, preview.colours)
    return preview._asdict() | {"png": png(marked), "is_marked": preview.faulty.any()}


def write_report(path: Path, program: str, explanation: Explanation, report: Report) -> None:
    write_page(
        path,
        Path(__file__).with_name("page.html"),
        program=program,
        explanation=explanation,
        report=report,
        figures=[*map(figure_of, explanation.previews)],
        cured=explanation.cured and figure_of(explanation.cured),
        rows=messages.merge_repeats(explanation.draws)[:MOST_ROWS],
        messages=messages,
        excerpt_of=excerpt_of,
    )
