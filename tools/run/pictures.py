"""Pictures as files."""

from pathlib import Path

import numpy as np
from PIL import Image

from glports.cpu_reference.files.output import whole_file

SIZE = (1280, 720)


def save_picture(path: Path, pixels: np.ndarray) -> None:
    with whole_file(path) as stream:
        Image.fromarray(pixels).save(stream, Image.registered_extensions()[path.suffix.lower()])
