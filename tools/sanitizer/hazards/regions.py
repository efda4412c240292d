"""What a call does to a part of a buffer or an image, and where a copy takes each word or texel."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from glports.tools.sanitizer.hazards.pixels import PixelRows, channels_in, level_of
from glports.tools.sanitizer.intercept.gl import GL, RefusedQuery
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.snapshot import textures
from glports.tools.sanitizer.snapshot.memory import Use
from glports.tools.sanitizer.snapshot.readback import RENDERBUFFER, Key

# Words of a buffer; or the layers, rows, columns and channels of some texels. None is all of it.
Part = tuple[Any, ...] | None


class Region(NamedTuple):
    """A part that is spelled out, even where it is all of its object."""

    part: tuple[Any, ...]
    channels: Sequence[int] = ()  # of texels: those that the image has and the call takes


def resampled(filled: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Stretch or shrink an array to a shape, by taking the nearest item."""
    for axis, (old, new) in enumerate(zip(filled.shape, shape, strict=True)):
        if old != new:
            filled = filled.take((2 * np.arange(new) + 1) * old // (2 * max(new, 1)), axis)
    return filled


class Transfer(NamedTuple):
    """What one call does to one object."""

    use: Use
    part: Part = None
    reads: bool = False
    fills: bool = False
    empties: bool = False  # what it holds is undefined from now on
    allocates: bool = False
    source: "Transfer | None" = None  # that it is a copy of
    remark: tuple[str, str] | None = None  # why a clear does not fill it, and the cure
    # These two are called only where there is unfilled data to follow, since the first may take many queries.
    # The second is given what is filled in the source's region, and the shape of this one.
    region: Callable[[], Region | None] = lambda: None
    convert: Callable[[np.ndarray, tuple[int, ...]], np.ndarray] = resampled


def box(
    x: int, y: int, z: int, width: int, height: int, depth: int, channels: Any = slice(0, 4)
) -> tuple[Any, ...]:
    spans = (z, depth), (y, height), (x, width)
    return *(slice(max(start, 0), max(start + size, start, 0)) for start, size in spans), channels


def channels_taken(call: Call, count: int) -> list[int]:
    """Return those of an image's channels that a call takes. A copy takes them all."""
    return [
        each for each in (channels_in(call["format"]) if call.has("format") else range(4)) if each < count
    ]


def image_region(call: Call, key: Key, part: Part) -> Region | None:
    """Return the region of a texture's level or of a renderbuffer, unless the call takes no such values."""
    if key.kind == RENDERBUFFER:  # glCopyImageSubData names a box of it, and only its first channel is sure
        return Region(part, [0]) if part else None
    if call.get("format") == (GL.GL_DEPTH_COMPONENT if key.is_stencil else GL.GL_STENCIL_INDEX):
        return None
    with suppress(RefusedQuery):  # for a level that no texture can have
        if (level := level_of(call, key)) and level.key.is_stencil == key.is_stencil:
            (width, height, depth), target = level.extent, call.get("target")
            z, depth = (textures.FACES.index(target), 1) if target in textures.FACES else (0, depth)
            return Region(
                part or box(0, 0, z, width, height, depth),
                channels_taken(call, level.readback.format.channels),
            )
    return None


def blitted(
    call: Call, read: Region, drawn: Region, filled: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Follow a blit, which may scale, flip and be clipped at either end."""
    for axis, name in ((1, "y"), (2, "x")):
        first, last, start, stop = (call[f"{end}{name}{n}"] for end in ("src", "dst") for n in "01")
        centres = np.arange(drawn.part[axis].start, drawn.part[axis].stop) + 0.5
        taken = np.floor(first + (centres - start) * (last - first) / (stop - start)).astype(int)
        filled = filled.take(taken - read.part[axis].start, axis, mode="clip")
    return resampled(filled, shape)


def packed(rows: PixelRows, start: int, filled: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Follow texels into a buffer. A word counts as filled if it holds a part of any filled texel."""
    is_filled, words = resampled(np.asarray(filled.all(axis=-1)), rows.extent[::-1]), rows.words(start)
    result = np.ones(shape, bool)
    result[words[~is_filled]] = False
    result[words[is_filled]] = True
    return result


def unpacked(rows: PixelRows, start: int, filled: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Follow a buffer's words into texels. A texel counts as filled if any of its words is."""
    return resampled(filled[rows.words(start)].any(axis=-1, keepdims=True), shape)
