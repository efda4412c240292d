"""The attachments of a frame, as colours that a person can look at."""

import math

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.tools.sanitizer.explain.explanation import Cause, Preview
from glports.tools.sanitizer.explain.recording.events import CommandEvent
from glports.tools.sanitizer.explain.recording.images import Image, Picture

MOST_IMAGES = 16
LONGEST_SIDE = 1280  # pixels


def colours_of(image: Image) -> np.ndarray:
    """Return an image as RGB from 0 to 1. Depths and integers are stretched over the range that they use."""
    texels = np.nan_to_num(image.texels()[..., :3].astype(np.float32))
    if image.is_depth or image.archived.format.kind != Kind.FLOAT:
        least, greatest = texels.min(), texels.max()
        texels = (texels - least) / (greatest - least) if greatest > least else texels
    if texels.shape[2] == 1:
        return texels.clip(0, 1).repeat(3, axis=2)
    return np.pad(texels.clip(0, 1), ((0, 0), (0, 0), (0, 3 - texels.shape[2])))


def thinned(pixels: np.ndarray) -> np.ndarray:
    step = math.ceil(max(pixels.shape[:2]) / LONGEST_SIDE)
    return pixels[::step, ::step]


def previews_of(picture: Picture, draws: list[CommandEvent]) -> list[Preview]:
    """Return the picture and then the other attachments, each as its last draw left it."""
    images = {picture.key: picture.image}
    for draw in draws:
        images |= {key: each for key, each in draw.after.items() if key != picture.key and not key.is_stencil}
    previews = []
    for key, image in list(images.items())[:MOST_IMAGES]:
        own, colours = [draw for draw in draws if key in draw.after], colours_of(image)
        faulty = np.zeros(colours.shape[:2], bool)
        for mask in (each for draw in (draws if key == picture.key else own) for each in draw.fault_masks):
            if mask.shape == faulty.shape and not image.is_depth:
                faulty = np.logical_or(faulty, mask)
        name = f"{image.name}: {image.archived.format.name}, {colours.shape[1]} × {colours.shape[0]}"
        places = list(dict.fromkeys(draw.place for draw in own))
        previews.append(Preview(name, places, thinned(colours), thinned(faulty), image.visible_pixels))
    return previews


def cured_preview(image: Image, cause: Cause) -> Preview:
    colours = thinned(colours_of(image))
    name = f"With the cure for {cause.kind} at line {cause.place.line}, as the CPU draws it"
    return Preview(name, [], colours, np.zeros(colours.shape[:2], bool), image.visible_pixels)
