"""An image file as RGBA bytes."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from glports.cpu_reference.errors import CannotRun


def read_image(source: Path | BinaryIO) -> np.ndarray:
    """(height, width, 4), top row first. A photograph is turned upright; glTF says not to turn its own."""
    try:
        with Image.open(source) as opened:
            image = ImageOps.exif_transpose(opened) if isinstance(source, Path) else opened
            if image.mode.startswith("I;16"):  # convert() would clip these to white
                image = Image.fromarray((np.array(image) >> 8).astype(np.uint8))
            return np.array(image.convert("RGBA"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        name = source if isinstance(source, Path) else "the image"
        raise CannotRun(f"{name} is missing, cut off, damaged or too large ({error})") from error
