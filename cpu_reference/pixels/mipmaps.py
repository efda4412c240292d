"""A read of a texture that has any of GL's filters, in bounded numbers.

GL leaves the level open within limits, and sets no precision for a filter's weights. But the result lies
between the least and the greatest of the texels that the coordinate can reach, in the levels that are open.
That is too loose for a normal map, whose neighbouring texels may lean opposite ways. So `sampled_numbers`
takes a linear filter's weights to have eight bits, as tables.py does.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded.numbers import Num, between, high, low, num
from glports.cpu_reference.bounded.srgb import texel_range
from glports.cpu_reference.bounded.vectors import Vec
from glports.cpu_reference.compiling.jit import helper
from glports.cpu_reference.expectation import BOUNDED
from glports.cpu_reference.gltf.mipmaps import levels_of
from glports.cpu_reference.gltf.rig import LINEAR, NEAREST, Texture
from glports.cpu_reference.pixels.raster import FIXED
from glports.cpu_reference.pixels.stages import Fragments, Raster, ends
from glports.cpu_reference.pixels.textures import WEIGHT_ERROR, open_levels, stops_in, texels_reached, wrapped
from glports.cpu_reference.pixels.triangles import W, X, Y, numbered_triangles

MOST_WEIGHED = 4  # texels along one axis. For a coordinate that is known less well, weights would gain little
BYTES_ROUNDED = 3  # a filter may work in bytes, and cut off a fraction across, down and between levels


class Mipmap(NamedTuple):
    """A texture with all its levels, as compiled code takes it."""

    texels: np.ndarray  # RGBA bytes, one level after another
    levels: np.ndarray  # of each: its first texel, its width and its height
    wrap: tuple[int, int]
    filters: tuple[int, int]

    @property
    def needs_slopes(self) -> bool:
        return self.filters[0] != self.filters[1]


def mipmap_of(texture: Texture) -> Mipmap:
    levels = levels_of(texture)
    heights, widths, _ = np.array([level.shape for level in levels]).T
    table = np.column_stack([np.cumsum(widths * heights) - widths * heights, widths, heights])
    texels = np.concatenate([level.reshape(-1, 4) for level in levels])
    return Mipmap(texels, table, texture.wrap, texture.filters)


def textured_triangles(
    raster: Raster, vertices: np.ndarray, indices: np.ndarray, needs_slopes: Mapping[int, bool]
) -> Fragments:
    """As `triangles`, with more varyings before gl_FrontFacing: how fast u and v change, for each pixel.

    `needs_slopes` has an entry for each pair of texture coordinates, by where it starts among the varyings.
    """
    fragments, corners = numbered_triangles(raster, vertices, indices)
    slopes = np.zeros((len(needs_slopes), len(corners), 2), BOUNDED)
    for own, (uv, is_needed) in zip(slopes, needs_slopes.items(), strict=True):
        if is_needed:
            columns = vertices[:, [X, Y, W, 4 + uv, 5 + uv]]
            with np.errstate(all="ignore"):
                least, greatest = slopes_at(raster, fragments.pixel, columns[corners])
                own["value"], own["radius"] = (least + greatest) / 2, (greatest - least) / 2
    varyings, facing = np.split(fragments.values, [-1], axis=1)
    return replace(fragments, values=np.hstack([varyings, *slopes, facing]))


def slopes_at(raster: Raster, pixel: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest of max(|du/dx|, |du/dy|), and the same for v. `corners` has x, y, w, u, v.

    A driver takes differences within a block of 2 x 2 pixels, which may lie on any side of this one.
    """
    clip, uv = np.split(corners["value"], [3], axis=2)
    edges = np.cross(np.roll(clip, -1, axis=1), np.roll(clip, -2, axis=1))
    pixel_size = np.array([2 / raster.width, 2 / raster.height])
    centres = (np.column_stack(np.divmod(pixel, raster.width)[::-1]) + 0.5) * pixel_size - 1
    around = centres[:, None] + np.mgrid[-1:2, -1:2].reshape(2, 9).T * pixel_size
    weights = around @ edges[..., :2].swapaxes(1, 2) + edges[:, None, :, 2]
    whole = weights.sum(axis=2, keepdims=True)
    values = ((weights / whole) @ uv).reshape(-1, 3, 3, 2)
    steps = np.abs([np.diff(values, axis=axis).reshape(-1, 6, 2) for axis in (1, 2)])

    # The driver's corners are ours, moved a little. On a small or thin triangle that changes a slope much.
    steepness = (np.abs(edges[..., :2]) @ pixel_size).sum(axis=1, keepdims=True) / np.abs(whole).min(axis=1)
    depths = np.abs(clip[..., 2])
    radius = (corners["radius"][..., :3] + FIXED * np.abs(clip)).sum(axis=2).max(axis=1) / depths.min(axis=1)
    moved = raster.snap + radius / pixel_size.min()
    skew = 2 * steepness * (moved * depths.max(axis=1) / depths.min(axis=1))[:, None]
    noise = 2 * (steepness + 1) * np.max(ends(corners[..., 3:])[1] - uv + FIXED * np.abs(uv), axis=1)
    is_bounded = (skew < 1) & ((whole > 0).all(axis=1) | (whole < 0).all(axis=1))  # the horizon is not near
    least = np.maximum(steps.min(axis=2).max(axis=0) - noise, 0) / (1 + skew)
    greatest = (steps.max(axis=(0, 2)) + noise) / (1 - skew)
    return np.where(is_bounded, least, 0), np.where(is_bounded & (greatest < 1e9), greatest, 1e9)


@helper
def level_of_detail(mipmap: Mipmap, du: Num, dv: Num) -> tuple[float, float]:
    """By "Scale Factor and Level of Detail", the scale lies between the greater slope and their sum."""
    if mipmap.filters[0] == mipmap.filters[1]:  # then it decides nothing
        return 0.0, 0.0
    across, down = mipmap.levels[0, 1], mipmap.levels[0, 2]
    return open_levels(max(low(du) * across, low(dv) * down), high(du) * across + high(dv) * down)


@helper
def levels_reached(mipmap: Mipmap, du: Num, dv: Num) -> tuple[int, int, bool]:
    """The first and the last level that may be read, and whether neighbouring texels may be blended."""
    magnify, minify = mipmap.filters
    least, greatest = level_of_detail(mipmap, du, dv)
    # GL's filters that blend within a level have odd numbers. The change between the two may come at 0.5.
    blends = (least <= 0.5 and magnify != NEAREST) or (greatest > 0 and minify % 2 == 1)
    last = len(mipmap.levels) - 1
    return min(max(math.floor(least), 0), last), min(max(math.ceil(greatest), 0), last), blends


@helper
def filtered_channel(least: int, greatest: int, srgb: bool) -> Num:
    """Return what a filter may give for one channel, from the least and the greatest byte in its reach."""
    if not srgb:
        return between(least / 255 - FIXED, greatest / 255 + FIXED)
    return between(texel_range(least)[0] * (1 - FIXED), texel_range(greatest)[1] * (1 + FIXED))


@helper
def sampled(mipmap: Mipmap, varyings: np.ndarray, uv: int, slopes: int, srgb: bool) -> tuple[Vec, Num]:
    """GLSL's texture(), as RGB and alpha, for a fragment of `textured_triangles`.

    `uv` and `slopes` are where those start, among the varyings.
    """
    first, last, blends = levels_reached(mipmap, num(varyings[slopes]), num(varyings[slopes + 1]))
    least, greatest = (255, 255, 255, 255), (0, 0, 0, 0)
    for level in range(first, last + 1):
        start, width, height = mipmap.levels[level, 0], mipmap.levels[level, 1], mipmap.levels[level, 2]
        columns = texels_reached(num(varyings[uv]), width, blends) if width > 1 else range(1)
        rows = texels_reached(num(varyings[uv + 1]), height, blends) if height > 1 else range(1)
        if not (len(columns) and len(rows)):
            least, greatest = (0, 0, 0, 0), (255, 255, 255, 255)
        for y in rows:
            for x in columns:
                at = start + wrapped(y, height, mipmap.wrap[1]) * width + wrapped(x, width, mipmap.wrap[0])
                r, g, b, a = mipmap.texels[at]
                least = min(least[0], r), min(least[1], g), min(least[2], b), min(least[3], a)
                greatest = max(greatest[0], r), max(greatest[1], g), max(greatest[2], b), max(greatest[3], a)
    red = filtered_channel(least[0], greatest[0], srgb)
    green = filtered_channel(least[1], greatest[1], srgb)
    blue = filtered_channel(least[2], greatest[2], srgb)
    return Vec(red, green, blue), filtered_channel(least[3], greatest[3], False)


@helper
def span_in_texels(coordinate: Num, size: int) -> tuple[float, float]:
    """Here a whole number is a texel's middle."""
    rounding = FIXED * (1 + abs(coordinate.value)) * size + WEIGHT_ERROR
    return low(coordinate) * size - 0.5 - rounding, high(coordinate) * size - 0.5 + rounding


@helper
def bilinear(mipmap: Mipmap, level: int, x: float, y: float, channel: int) -> float:
    start, width, height = mipmap.levels[level, 0], mipmap.levels[level, 1], mipmap.levels[level, 2]
    result = 0.0
    for row in range(math.floor(y), math.ceil(y) + 1):
        for column in range(math.floor(x), math.ceil(x) + 1):
            at = start + wrapped(row, height, mipmap.wrap[1]) * width + wrapped(column, width, mipmap.wrap[0])
            result += (1 - abs(x - column)) * (1 - abs(y - row)) * mipmap.texels[at, channel]
    return result


@helper
def in_level(mipmap: Mipmap, level: int, u: Num, v: Num, channel: int) -> tuple[float, float]:
    """The least and the greatest that the linear filter gives, in bytes."""
    across, down = span_in_texels(u, mipmap.levels[level, 1]), span_in_texels(v, mipmap.levels[level, 2])
    if not max(across[1] - across[0], down[1] - down[0]) < MOST_WEIGHED:
        return 0.0, 255.0
    least, greatest = 255.0, 0.0
    for row in stops_in(down):
        y = min(max(row, down[0]), down[1])
        for column in stops_in(across):
            value = bilinear(mipmap, level, min(max(column, across[0]), across[1]), y, channel)
            least, greatest = min(least, value), max(greatest, value)
    return least, greatest


@helper
def by_weights(mipmap: Mipmap, u: Num, v: Num, levels: tuple[float, float], channel: int, read: Num) -> Num:
    """Narrow one channel of a read. A level with a fraction is a blend of two."""
    least, greatest = 255.0, 0.0
    for stop in stops_in(levels):
        level = min(max(stop, levels[0]), levels[1])
        share = level - math.floor(level)
        finer = in_level(mipmap, math.floor(level), u, v, channel)
        coarser = in_level(mipmap, math.ceil(level), u, v, channel) if share else finer
        least = min(least, (1 - share) * finer[0] + share * coarser[0])
        greatest = max(greatest, (1 - share) * finer[1] + share * coarser[1])
    least, greatest = (least - BYTES_ROUNDED) / 255, (greatest + BYTES_ROUNDED) / 255
    return between(max(least, low(read)), min(greatest, high(read)))


@helper
def sampled_numbers(mipmap: Mipmap, varyings: np.ndarray, uv: int, slopes: int) -> Vec:
    """As `sampled`, for a map that holds no colours."""
    read, _ = sampled(mipmap, varyings, uv, slopes, False)
    if mipmap.filters[0] != LINEAR or mipmap.filters[1] % 2 == 0:  # it may take the nearest texel
        return read
    least, greatest = level_of_detail(mipmap, num(varyings[slopes]), num(varyings[slopes + 1]))
    # To save reads, a driver may lean towards the nearer of two levels, or take it alone.
    least, greatest = min(least, np.ceil(least - 0.5)), max(greatest, np.floor(greatest + 0.5))
    last = len(mipmap.levels) - 1.0
    levels = min(max(least, 0.0), last), min(max(greatest, 0.0), last)
    u, v = num(varyings[uv]), num(varyings[uv + 1])
    return Vec(
        by_weights(mipmap, u, v, levels, 0, read.x),
        by_weights(mipmap, u, v, levels, 1, read.y),
        by_weights(mipmap, u, v, levels, 2, read.z),
    )
