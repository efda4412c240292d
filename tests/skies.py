"""Panoramas, and Radiance's .hdr format as its own documentation gives it."""

from pathlib import Path

import numpy as np


def by_axis(rows):
    """Each channel is 0.3 + 0.2 times one coordinate of the direction. The middle lies along +x, and +z is
    to the right of it, as in three.js."""
    down, across = np.mgrid[0.5:rows, 0.5 : 2 * rows] * np.pi / rows
    x, z = -np.sin(down) * np.cos(across), -np.sin(down) * np.sin(across)
    return 0.3 + 0.2 * np.dstack([x, np.cos(down), z])


def write_hdr(name, panorama, magic=b"#?RADIANCE", newline=b"\n"):
    exponent = np.frexp(panorama.max(axis=2, keepdims=True))[1]
    pixels = np.dstack([np.ldexp(panorama, 8 - exponent), exponent + 128]).astype(np.uint8)
    header = [magic, b"FORMAT=32-bit_rle_rgbe", b"", b"-Y %d +X %d" % panorama.shape[:2], b""]
    Path(name).write_bytes(newline.join(header) + pixels.tobytes())
    return Path(name)
