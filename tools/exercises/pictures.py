"""The student's picture, beside the right one."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import whole_step
from glports.ports.support.target import screenshot
from glports.tools.check.cases import Checked
from glports.tools.exercises.answer import Answer
from glports.tools.system.pages import as_image

SIZE = (640, 400)
HEADING, GAP = 40, 8  # pixels
PAPER, INK, WRONG = (235, 235, 235), (20, 20, 20), (255, 60, 60)
VISIBLE = 8  # of 255: a smaller difference is not marked


class Pictures(NamedTuple):
    theirs: np.ndarray  # as bytes, with the top row first
    right: np.ndarray
    differs: np.ndarray  # for each pixel


def picture_by(answer: Answer) -> np.ndarray:
    scene = answer.shown.build(answer.entry, *answer.shown.first_recipe(answer.entry))
    with closing(answer.started(scene)) as port:
        for _ in range(answer.exercise.setup.shown.steps):
            whole_step(port)
        return screenshot(port, Camera(scene.view, SIZE))


def compared(theirs: np.ndarray, right: np.ndarray) -> Pictures:
    return Pictures(theirs, right, (np.abs(theirs.astype(int) - right) >= VISIBLE).any(axis=2))


def as_checked(checked: Checked) -> Pictures:
    """The very picture that failed, so that the pixel which the feedback names can be found in it."""
    canvas, drawn = checked.canvas, checked.drawn
    assert canvas and drawn is not None
    shape = canvas.raster.height, canvas.raster.width
    theirs, right = (as_image(colours.reshape(*shape, 3)) for colours in (drawn[:, :3], canvas.shown))
    return Pictures(theirs, right, np.reshape(canvas.outside(drawn).any(axis=1), shape)[::-1])


def side_by_side(by_scene: dict[str, Pictures]) -> np.ndarray:
    """A row for each scene."""
    across, down = SIZE[0] + GAP, HEADING + SIZE[1]
    page = Image.new("RGB", (3 * across + GAP, len(by_scene) * down + GAP), PAPER)
    for row, (scene, (theirs, right, differs)) in enumerate(by_scene.items()):
        marked = np.where(differs[..., None], np.array(WRONG, np.uint8), right // 4)
        panels = {f"Yours, in {scene}": theirs, "Right": right, "Where they differ, in red": marked}
        for column, (heading, pixels) in enumerate(panels.items()):
            left, top = GAP + column * across, row * down
            page.paste(Image.fromarray(pixels).resize(SIZE, Image.Resampling.NEAREST), (left, top + HEADING))
            ImageDraw.Draw(page).text((left, top + GAP), heading, INK, ImageFont.load_default(22))
    return np.array(page)
