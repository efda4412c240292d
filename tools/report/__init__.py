"""The check as one self-contained HTML page."""

import base64
import io
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from glports.cpu_reference.files.output import whole_file
from glports.tools.check.cases import Checked
from glports.tools.check.results import Run, notes_of, row_of

PLOT_TOP = 1.25  # of error ÷ bound. Anything larger is drawn at the top
WRONG, UNSURE = (1.0, 0.1, 0.1), (0.25, 0.3, 0.45)


def write_report(path: Path, run: Run) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    cases = [
        row_of(each) | {"notes": notes_of(each), "plot": plot(each), "pictures": pictures(each, run.slack)}
        for each in run.checked
    ]
    page = pages.get_template("report.html").render(
        run=run, cases=cases, top=PLOT_TOP, version=version("glports")
    )
    with whole_file(path) as stream:
        stream.write(page.encode(errors="replace"))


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
    # What the CPU can only bound is shown at the middle of its bounds.
    expected = (canvas.least[:, :3].clip(0, 1) + canvas.greatest[:, :3].clip(0, 1)) / 2
    difference = np.where(canvas.on_edge[:, None], UNSURE, 0.0)
    difference[canvas.outside(drawn, slack).any(axis=1)] = WRONG
    shown = {"GPU": drawn[:, :3], "CPU": expected, "difference": difference}
    return {name: png(colours, canvas.raster.width) for name, colours in shown.items()}


def png(colours: np.ndarray, width: int) -> str:
    pixels = (np.nan_to_num(colours).clip(0, 1) * 255).round().astype(np.uint8).reshape(-1, width, 3)
    Image.fromarray(pixels[::-1]).save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(stream.getvalue()).decode()
