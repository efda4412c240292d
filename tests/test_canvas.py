"""The framebuffer of intervals, given pixels that no sound shader writes."""

import numpy as np
import pytest

from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_a_pixel_that_is_not_finite_is_named_without_a_warning_from_numpy(value):
    canvas = Canvas(Raster(2, 1, 1 / 256, 1, 64, 0.125), background=(0, 0, 0, 1))
    pixels = canvas.least.copy()
    canvas.least[0, 0], canvas.greatest[0, 0] = -np.inf, np.inf
    pixels[0, 0] = np.inf
    pixels[1, 1] = value
    message = canvas.mismatch(pixels)
    assert message.startswith("pixel (1, 0)") and f"green is {value}, expected 0 to 0" in message
