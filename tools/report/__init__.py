"""The check as one self-contained HTML page."""

from pathlib import Path
from typing import Any

import numpy as np

from glports.tools.check.cases import Checked
from glports.tools.check.results import Run, notes_of, row_of
from glports.tools.system.pages import png, write_page

PLOT_TOP = 1.25  # of error ÷ bound. Anything larger is drawn at the top
WRONG, UNSURE = (1.0, 0.1, 0.1), (0.25, 0.3, 0.45)


def write_report(path: Path, run: Run) -> None:
    cases = [
        row_of(each) | {"notes": notes_of(each), "plot": plot(each), "pictures": pictures(each, run.slack)}
        for each in run.checked
    ]
    write_page(path, Path(__file__).with_name("report.html"), run=run, cases=cases, top=PLOT_TOP)


def plot(checked: Checked) -> list[dict[str, Any]]:
    """A bar for each step, or for the worst of each stretch of steps."""
    history = np.array(checked.result.history)
    stretches = np.array_split(np.arange(len(history)), min(len(history), 200)) if len(history) else []
    return [
        {"step": steps[history[steps].argmax()] + 1, "worst": history[steps].max()} for steps in stretches
    ]


def pictures(checked: Checked, slack: float) -> dict[str, str]:
    if checked.canvas is None or checked.drawn is None:
        return {}
    canvas, drawn = checked.canvas, checked.drawn
    difference = np.where(canvas.on_edge[:, None], UNSURE, 0.0)
    difference[canvas.outside(drawn, slack).any(axis=1)] = WRONG
    shown = {"GPU": drawn[:, :3], "CPU": canvas.shown, "difference": difference}
    return {name: png(colours.reshape(-1, canvas.raster.width, 3)) for name, colours in shown.items()}
