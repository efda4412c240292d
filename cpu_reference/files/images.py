"""An image file as RGBA bytes."""

import struct
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin, TiffImagePlugin

from glports.cpu_reference.errors import CannotRun

# Editors keep a picture's whole history in its XMP, which soon passes Pillow's 1 MB for one piece of text.
# Its limit for all the text of a file, 64 MB, still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


def read_image(source: Path | BinaryIO) -> np.ndarray:
    """(height, width, 4), top row first. A photograph is turned upright; glTF says not to turn its own."""
    name = str(source) if isinstance(source, Path) else "the image"
    try:
        # Pillow warns of odd metadata, and of sizes that it will still read.
        with warnings.catch_warnings(action="ignore"), Image.open(source) as image:
            if isinstance(source, Path):
                ImageOps.exif_transpose(image, in_place=True)
            is_deep = image.mode.startswith(("I", "F"))  # convert() would clip these to 0..255
            return deep_grey(image, name) if is_deep else np.array(image.convert("RGBA"))
    except (OSError, SyntaxError, ValueError, struct.error, Image.DecompressionBombError) as error:
        raise CannotRun(f"{name} is missing, cut off, damaged or too large ({error})") from error


def deep_grey(image: Image.Image, name: str) -> np.ndarray:
    """A grey image of more than eight bits."""
    values = np.array(image)
    tags = image.tag_v2 if isinstance(image, TiffImagePlugin.TiffImageFile) else None
    remedy = "save it with 8 or 16 bits, as a PNG"
    if image.mode == "F":
        if not ((values >= 0) & (values <= 1)).all():
            raise CannotRun(f"{name} holds floats that are not all from 0 to 1; {remedy}")
        grey = np.round(255 * values).astype(np.uint8)
    elif image.mode == "I" and image.format not in ("PNG", "PPM"):  # which hold at most 16 bits
        raise CannotRun(f"{name} holds signed or 32-bit integers, which do not say what is white; {remedy}")
    else:
        bits = tags[TiffImagePlugin.BITSPERSAMPLE][0] if tags else 16
        grey = (values >> (bits - 8)).astype(np.uint8)
    if tags and tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:  # zero is white
        grey = 255 - grey
    alpha = np.where(values == image.info.get("transparency", np.nan), 0, 255).astype(np.uint8)
    return np.dstack([grey, grey, grey, alpha])
