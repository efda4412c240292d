"""The foot of an exported main.py."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import glfw
from PIL import Image

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.scene import View
from glports.ports.support.loop import open_window, play, step
from glports.tools.export.standalone.offscreen import open_context, picture


def size(text: str) -> Size:
    width, height = (max(int(side), 1) for side in text.split("x"))
    return width, height


def main(
    parser: ArgumentParser,
    start: Callable[[Namespace], Any],
    view_of: Callable[[Any], View],
    draw: Callable[[Any, Camera], None],
    title: str,
    gl_version: tuple[int, int],
    steps_per_frame: int,
    port_input: Callable[[Any, Any], Callable[[Camera], bool]] = lambda window, port: lambda camera: False,
) -> None:
    parser.description = "Drag to orbit, scroll to zoom, and press escape to quit."
    parser.add_argument("--steps", type=int, metavar="N", help="stop after N steps; this needs no display")
    parser.add_argument("--size", type=size, default=(1280, 720), metavar="WxH")
    parser.add_argument("--screenshot", type=Path, metavar="F.png", help="save the last picture")
    flags = parser.parse_args()
    glfw.ERROR_REPORTING = "ignore"  # its failures are told below
    try:
        if glfw.init():
            window = open_window(flags.size, title, gl_version)
            port = start(flags)
            steps = math.inf if flags.steps is None else flags.steps
            play(window, port, view_of, steps, steps_per_frame, port_input(window, port), draw)
        elif flags.steps is not None:
            open_context(gl_version)
            port = start(flags)
            for _ in range(flags.steps):
                step(port)
        else:
            raise CannotRun("there is no display; --steps N runs without one")
        if flags.screenshot:
            Image.fromarray(picture(port, Camera(view_of(port), flags.size), draw)).save(flags.screenshot)
        port.close()
    except (CannotRun, OSError) as error:
        parser.exit(2, f"{error}\n")
