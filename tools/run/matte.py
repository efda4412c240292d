"""`--transparent`: a picture with an alpha, by difference matting (Smith and Blinn, 1996).

A port draws against black and against white. Where the two differ, the background shows through by just that
much. So this needs nothing of a port but `camera.backdrop`, whatever it blends or fades.
"""

from dataclasses import replace

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.parameters import Parameters
from glports.ports.support.protocol import Port
from glports.ports.support.target import drawn, screenshot
from glports.tools.system.terminal import say_once

ROUNDING = 1 / 255  # by which a byte of the picture may differ from its background where nothing is drawn


def picture_of(port: Port[Parameters], camera: Camera, plain: bool, is_transparent: bool) -> np.ndarray:
    return (transparent if is_transparent else screenshot)(port, camera, plain)


def transparent(port: Port[Parameters], camera: Camera, plain: bool = False) -> np.ndarray:
    """RGBA bytes, not premultiplied. Laid over the port's own background, they give its usual picture."""
    usual = screenshot(port, camera, plain) / np.float32(255)
    on_black, on_white = (
        drawn(port, replace(camera, backdrop=(grey, grey, grey, 1.0)), plain, GL.GL_RGBA32F)[..., :3]
        for grey in (0.0, 1.0)
    )
    through = np.clip(np.nan_to_num(on_white - on_black).min(axis=2, keepdims=True), 0, 1)
    if not through.any():
        say_once(
            "--transparent: no background shows in this picture. A copy of a port must clear with "
            "glClearColor(*(camera.backdrop or BACKGROUND))"
        )
    clear = through[..., 0] > through.max() / 2
    background = np.median((usual - on_black)[clear] / through[clear], axis=0) if clear.any() else np.zeros(3)
    background = np.clip(np.round(255 * background), 0, 255).astype(np.float32) / 255

    # Added light hides nothing, but a file keeps no colour where its alpha is 0. So light gets the least
    # alpha that can hold it.
    lighter = np.where(usual > background + 1.5 * ROUNDING, usual - background, 0)
    least = (lighter / np.maximum(1 - background, ROUNDING)).max(axis=2, keepdims=True)
    alpha = np.round(255 * np.maximum(1 - through, least)) / 255
    colour = np.where(alpha > 0, background + (usual - background) / np.maximum(alpha, ROUNDING), 0)
    return np.round(255 * np.clip(np.dstack([colour, alpha]), 0, 1)).astype(np.uint8)
