"""Where the pixels that a call uploads or reads back lie in memory, by the rules of glPixelStore."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.gl import GL, constant, integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.snapshot import textures
from glports.tools.sanitizer.snapshot.formats import scalar_of
from glports.tools.sanitizer.snapshot.readback import TEXTURE, Key
from glports.tools.sanitizer.snapshot.textures import TextureLevel, TextureTarget

PIXEL_FORMATS = (
    r"^GL_((?:RED|GREEN|BLUE|ALPHA|RG|RGBA?|BGRA?)(?:_INTEGER)?|LUMINANCE(?:_ALPHA)?"
    r"|DEPTH_COMPONENT|DEPTH_STENCIL|STENCIL_INDEX)$"
)
PIXEL_TYPES = r"^GL_((UNSIGNED_)?(BYTE|SHORT|INT)|(HALF_)?FLOAT)(_\d\w+)?$"
# The channels that each pixel format takes, where that is not only the first.
CHANNELS = {
    "GREEN": [1],
    "BLUE": [2],
    "ALPHA": [3],
    "LUMINANCE_ALPHA": [0, 3],
    "RG": [0, 1],
    "RGB": [0, 1, 2],
    "BGR": [0, 1, 2],
    "RGBA": [0, 1, 2, 3],
    "BGRA": [0, 1, 2, 3],
}
PACKS = {Family.READ_PIXELS, Family.TEXTURE_READ}


class PixelRows(NamedTuple):
    """How a box of pixels lies in memory. The fields after `size` are those of glPixelStore."""

    extent: tuple[int, int, int]  # the width, the height and the depth
    size: int  # of a pixel, in bytes
    alignment: int = 1
    row_length: int = 0
    skip_pixels: int = 0
    skip_rows: int = 0
    image_height: int = 0
    skip_images: int = 0

    @property
    def row_stride(self) -> int:
        size = (self.row_length or self.extent[0]) * self.size
        return size + -size % self.alignment

    def offset(self, z: np.ndarray | int, y: np.ndarray | int, x: np.ndarray | int) -> np.ndarray | int:
        row = (self.skip_images + z) * (self.image_height or self.extent[1]) + self.skip_rows + y
        return row * self.row_stride + (self.skip_pixels + x) * self.size

    @property
    def end(self) -> int:
        """The bytes up to the end of the last pixel. The last row is not padded."""
        width, height, depth = self.extent
        return int(self.offset(depth - 1, height - 1, width)) if min(self.extent) > 0 else 0

    def words(self, start: int) -> np.ndarray:
        """Return the words [z, y, x, n] of each pixel, counted from the word that holds the byte `start`."""
        offsets = start % 4 + np.asarray(self.offset(*np.indices(self.extent[::-1], sparse=True)))
        return (offsets[..., None] + np.arange(0, self.size, 4)) // 4


def channels_in(format: int) -> list[int]:
    return CHANNELS.get(name_of(format, PIXEL_FORMATS).removeprefix("GL_").removesuffix("_INTEGER"), [0])


@cache
def pixel_size(format: int, type: int) -> int:
    """Return the bytes in a pixel, or 0 if its format or its type is not known."""
    if not re.match(PIXEL_FORMATS, name_of(format, PIXEL_FORMATS)):
        return 0
    if scalar := scalar_of(type):
        return scalar.itemsize * len(channels_in(format))
    if type == GL.GL_FLOAT_32_UNSIGNED_INT_24_8_REV:
        return 8
    packed = re.match(PIXEL_TYPES, name_of(type, PIXEL_TYPES))
    return {"BYTE": 1, "SHORT": 2, "INT": 4}[packed[3]] if packed else 0


def level_of(call: Call, key: Key) -> TextureLevel | None:
    with textures.texture_bound(target := textures.target_of(key.name), key.name):
        return textures.describe_level(call.context, target, key.level, key.is_stencil)


def pixel_rows(call: Call) -> PixelRows | None:
    """Return how the pixels of an upload or a read-back lie in memory, if that is known."""
    if not (call.has("type") and (size := pixel_size(call["format"], call["type"]))):
        return None
    extent = call.get("width"), call.get("height", default=1), call.get("depth", default=1)
    has_images = call.has("depth")
    if not call.has("width"):  # it reads a whole level, or one face of it
        texture = call.get("texture") or textures.texture_at(call["target"])
        if not (GL.glIsTexture(texture) and (level := level_of(call, Key(TEXTURE, texture, call["level"])))):
            return None
        is_face, (width, height, depth) = call.get("target") in textures.FACES, level.extent
        has_images = (
            level.target.has_layers and not is_face and level.target != TextureTarget.TEXTURE_1D_ARRAY
        )
        extent = level.extent if has_images else (width, height if is_face else height * depth, 1)
    packs, context = call.family in PACKS, call.context
    names = ["ALIGNMENT"]
    if not context.is_es or context.version >= (3, 0):
        names += ["ROW_LENGTH", "SKIP_PIXELS", "SKIP_ROWS", *["IMAGE_HEIGHT", "SKIP_IMAGES"] * has_images]
    return PixelRows(
        extent, size, *(integer(constant(f"{'' if packs else 'UN'}PACK_{each}")) for each in names)
    )


def pixel_buffer(call: Call) -> int:
    """Return the buffer that a call's pixels lie in, or 0 if they lie in the host's memory."""
    if call.context.is_es and call.context.version < (3, 0):
        return 0
    packs = call.family in PACKS or call.family is Family.COMPRESSED_TEXTURE_READ
    return integer(GL.GL_PIXEL_PACK_BUFFER_BINDING if packs else GL.GL_PIXEL_UNPACK_BUFFER_BINDING)
