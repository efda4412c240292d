"""An HTML page that needs no other file. Whatever is put into it stays text."""

import base64
import io
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from glports.cpu_reference.files.output import whole_file


def write_page(path: Path, template: Path, **values: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = pages.get_template(template.name).render(version=version("glports"), **values)
    with whole_file(path) as stream:
        stream.write(page.encode(errors="replace"))


def as_image(colours: np.ndarray) -> np.ndarray:
    """Bytes with the top row first, from [y, x, 3] numbers between 0 and 1 with the bottom row first."""
    return (np.nan_to_num(colours).clip(0, 1) * 255).round().astype(np.uint8)[::-1]


def png(colours: np.ndarray) -> str:
    """In base 64, from colours as `as_image` takes them."""
    Image.fromarray(as_image(colours)).save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(stream.getvalue()).decode()
