"""A texture's levels. They are made here because glGenerateMipmap may use any filter, and so has no twin."""

import numpy as np
from PIL import Image

from glports.cpu_reference.gltf.rig import LINEAR, NEAREST, Texture
from glports.cpu_reference.gltf.srgb import decoded, encoded


def levels_of(texture: Texture) -> list[np.ndarray]:
    """Down to one texel, if its filter uses them. Each is a mean of the one before, taken in linear light."""
    levels = [texture.pixels]
    if texture.filters[1] in (NEAREST, LINEAR):
        return levels
    decode, encode = (np.asarray, np.asarray) if texture.is_linear else (decoded, encoded)
    table = decode(np.linspace([0] * 4, [1] * 4, 256, dtype=np.float32))
    planes = [Image.fromarray(table[:, k][texture.pixels[..., k]]) for k in range(4)]
    while (size := planes[0].size) != (1, 1):
        half = max(size[0] // 2, 1), max(size[1] // 2, 1)
        planes = [plane.resize(half, Image.Resampling.BOX) for plane in planes]
        levels.append(np.rint(255 * encode(np.dstack([np.array(each) for each in planes]))).astype(np.uint8))
    return levels
