"""Words over the picture: a failed check, an error, the last message and the keys.

Pillow draws them, and they are copied onto the window. So they need no shader, and no extra.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from OpenGL import GL
from PIL import Image, ImageDraw, ImageFont

from glports.cpu_reference.camera import Size
from glports.cpu_reference.files.names import printable
from glports.ports.support.driver import integer
from glports.ports.support.target import switch_framebuffer

Colour = tuple[int, int, int]
RED, AMBER, GREEN, DARK, WHITE = (200, 20, 20), (150, 85, 0), (20, 110, 50), (28, 30, 36), (255, 255, 255)
TEXT, LEADING, MARGIN, BORDER = 14, 19, 10, 6  # in window units
LACKING = str.maketrans({"÷": "/", "×": "x", "\t": " "})  # in Pillow's own font


class Banner(NamedTuple):
    """A strip across the foot of the picture."""

    text: str
    colour: Colour = DARK


class Overlay:
    """Keeps each box that is showing as a texture, so that text is drawn only when it changes."""

    def __init__(self) -> None:
        self.framebuffer = GL.glGenFramebuffers(1)
        self.textures: list[int] = []
        self.places: list[tuple[int, int, int, int]] = []  # left, bottom, width and height
        self.showing: object = None

    def draw(
        self, inset: int, size: Size, scale: float, banners: list[Banner], keys: Mapping[str, str]
    ) -> None:
        """Onto a picture that starts `inset` pixels into the bound framebuffer.

        `scale` is the pixels in a window unit.
        """
        if self.showing != (showing := (size, scale, banners, keys)):
            self.showing = showing
            self.upload(list(boxes(size, scale, banners, keys)))
        destination = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
        switch_framebuffer(GL.GL_READ_FRAMEBUFFER, self.framebuffer)
        for texture, (left, bottom, width, height) in zip(self.textures, self.places, strict=True):
            GL.glFramebufferTexture(GL.GL_READ_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
            place = inset + left, bottom, inset + left + width, bottom + height
            GL.glBlitFramebuffer(0, 0, width, height, *place, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
        switch_framebuffer(GL.GL_READ_FRAMEBUFFER, destination)

    def upload(self, placed: list[tuple[int, int, Image.Image]]) -> None:
        self.delete_textures()
        bound = integer(GL.GL_TEXTURE_BINDING_2D)
        for left, bottom, image in placed:
            self.textures.append(GL.glGenTextures(1))
            self.places.append((left, bottom, *image.size))
            pixels = np.ascontiguousarray(np.array(image.convert("RGBA"))[::-1])
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.textures[-1])
            GL.glTexImage2D(
                GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, *image.size, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels
            )
        GL.glBindTexture(GL.GL_TEXTURE_2D, bound)

    def delete_textures(self) -> None:
        for texture in self.textures:
            GL.glDeleteTextures([texture])
        self.textures = []
        self.places = []

    def close(self) -> None:
        self.delete_textures()
        GL.glDeleteFramebuffers(1, [self.framebuffer])


def boxes(
    size: Size, scale: float, banners: list[Banner], keys: Mapping[str, str]
) -> Iterator[tuple[int, int, Image.Image]]:
    """Each picture to show, with its left and its bottom edge. A later one covers an earlier."""
    width, height = size
    if keys:
        table = key_table(keys, scale)
        yield max(width - table.width, 0), height - table.height, table
    bottom = 0
    for banner in banners:
        strip = strip_of(banner, size, scale)
        yield 0, bottom, strip
        bottom += strip.height
    if any(banner.colour == RED for banner in banners):  # a frame round the whole picture
        border = round(BORDER * scale)
        yield 0, height - border, Image.new("RGB", (width, border), RED)
        for left in (0, width - border):
            yield left, 0, Image.new("RGB", (border, height), RED)


@cache
def font_at(scale: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(round(TEXT * scale), 1))


def strip_of(banner: Banner, size: Size, scale: float) -> Image.Image:
    """It takes about a quarter of the window at most. The terminal has the rest of a long text."""
    width, height = size
    text = printable(banner.text.translate(LACKING)[:4000], keep="\n")
    lines = list(wrapped(text, width - 2 * MARGIN * scale, scale))
    if len(lines) > (most := max(int(height / (4 * LEADING * scale)), 2)):
        lines[most - 1 :] = [lines[most - 1][:-3] + "..."]
    return box(width, banner.colour, {0.0: lines}, scale)


def key_table(keys: Mapping[str, str], scale: float) -> Image.Image:
    names, meanings = list(keys), list(keys.values())
    first, second = (max(map(font_at(scale).getlength, column)) for column in (names, meanings))
    gap = 2 * MARGIN * scale
    return box(round(first + second + 2 * gap), DARK, {0.0: names, first + gap: meanings}, scale)


def box(width: int, colour: Colour, columns: Mapping[float, list[str]], scale: float) -> Image.Image:
    """`columns` gives the lines that start at each distance from the margin."""
    margin = MARGIN * scale
    leading = LEADING * scale
    image = Image.new("RGB", (width, round(2 * margin + leading * max(map(len, columns.values())))), colour)
    pen = ImageDraw.Draw(image)
    for left, lines in columns.items():
        for row, line in enumerate(lines):
            pen.text((round(margin + left), round(margin + row * leading)), line, WHITE, font_at(scale))
    return image


def wrapped(text: str, width: float, scale: float) -> Iterator[str]:
    """Broken at spaces, or anywhere in a path that is longer than a line."""
    length_of = cache(font_at(scale).getlength)
    for paragraph in text.strip().split("\n"):
        line = ""
        for character in paragraph:
            if line and sum(map(length_of, line + character)) > width:
                head, _, tail = line.rpartition(" ")
                yield head or tail
                line = tail if head else ""
            line += character
        yield line
