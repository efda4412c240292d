"""The foot of an exported main.py."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import glfw
import numpy as np
from PIL import Image

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.scene import Scene, whole_step
from glports.ports.support.loop import open_window, play
from glports.ports.support.protocol import P, Port
from glports.ports.support.shaders import ShaderSet
from glports.tools.export.standalone.offscreen import last_picture, open_context


def load_arrays(name: str) -> dict[str, np.ndarray]:
    return dict(np.load(Path(__file__).with_name(name)))


def size(text: str) -> Size:
    width, height = (max(int(side), 1) for side in text.split("x"))
    return width, height


def main(
    build: Callable[[Scene[P], ShaderSet], Port[P]],
    scene: Scene[P],
    gl_version: tuple[int, int],
    steps_per_frame: int,
    samples: int,
    draw: Callable[[Port[P], Camera], None],
    port_input: Callable[[Any, object], Callable[[Camera], bool]] = lambda window, port: lambda camera: False,
) -> None:
    parser = argparse.ArgumentParser(description="Drag to orbit, scroll to zoom, and press escape to quit.")
    parser.add_argument("--steps", type=int, metavar="N", help="stop after N steps; this needs no display")
    parser.add_argument("--size", type=size, default=(1280, 720), metavar="WxH")
    parser.add_argument("--screenshot", type=Path, metavar="F.png", help="save the last picture")
    flags = parser.parse_args()
    camera = Camera(scene.view, flags.size)
    glfw.ERROR_REPORTING = "ignore"  # its failures are told below
    try:
        if glfw.init():
            window = open_window(flags.size, scene.name, gl_version, samples)
            port = build(scene, ShaderSet())
            steps = math.inf if flags.steps is None else flags.steps
            play(window, port, camera, steps, steps_per_frame, port_input(window, port), draw)
        elif flags.steps is not None:
            open_context(gl_version)
            port = build(scene, ShaderSet())
            for _ in range(flags.steps):
                whole_step(port)
        else:
            raise CannotRun("there is no display; --steps N runs without one")
        if flags.screenshot:
            Image.fromarray(last_picture(port, camera, samples, draw)).save(flags.screenshot)
        port.close()
    except (CannotRun, OSError) as error:
        parser.exit(2, f"{error}\n")
