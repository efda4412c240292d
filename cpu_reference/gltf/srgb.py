"""Light adds and mixes as linear numbers. Images and screens hold those numbers encoded as sRGB."""

import numpy as np


def encoded(rgba: np.ndarray) -> np.ndarray:
    """Alpha, where there is one, is left as it is."""
    result = rgba.clip(0, 1)
    rgb = result[..., :3]
    result[..., :3] = np.where(rgb < 0.0031308, 12.92 * rgb, 1.055 * (rgb ** (1 / 2.4) - 1) + 1)
    return result


def decoded(rgba: np.ndarray) -> np.ndarray:
    result = rgba.clip(0, 1)
    rgb = result[..., :3]
    result[..., :3] = np.where(rgb < 0.04045, rgb / 12.92, ((rgb - 1) / 1.055 + 1) ** 2.4)
    return result
