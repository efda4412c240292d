"""A read of a texture of floats that holds a smooth function, in bounded numbers.

Between its least and its greatest texel, as in textures.py, would be too loose here: neighbouring layers of a
sky differ a lot. So the filter's weights are taken to have eight bits, as the software GPU takes them.
"""

import math
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded.numbers import Num, between, high, low
from glports.cpu_reference.bounded.vectors import Vec
from glports.cpu_reference.compiling.jit import helper
from glports.cpu_reference.pixels.raster import FIXED
from glports.cpu_reference.pixels.textures import WEIGHT_ERROR, stops_in

MOST_SEARCHED = 200  # texels of a layer. Past that, it is searched by blocks
BLOCK = 8  # texels along each side


class Table(NamedTuple):
    """A texture whose coordinates 0 and 1 lie at the middles of its outer texels."""

    texels: np.ndarray  # [layer, row, column, three channels]
    least: np.ndarray  # the same, of each block
    greatest: np.ndarray


def table_of(texels: np.ndarray) -> Table:
    ends = []
    for extreme in (np.minimum, np.maximum):
        blocks = texels
        for axis in (1, 2):
            blocks = extreme.reduceat(blocks, np.arange(0, texels.shape[axis], BLOCK), axis)
        ends.append(np.ascontiguousarray(blocks, float))
    return Table(np.ascontiguousarray(texels, float), *ends)


@helper
def span_of(coordinate: Num, size: int) -> tuple[float, float]:
    """In texels, where a whole number is a texel's middle."""
    last = size - 1.0
    if not coordinate.radius < 1.0:
        return 0.0, last
    first, end = low(coordinate) * last - FIXED * size, high(coordinate) * last + FIXED * size
    return min(max(first, 0.0), last), min(max(end, 0.0), last)


@helper
def texels_in(span: tuple[float, float], size: int) -> range:
    return range(max(math.floor(span[0] - WEIGHT_ERROR), 0), min(math.ceil(span[1] + WEIGHT_ERROR) + 1, size))


@helper
def filtered(texels: np.ndarray, x: float, y: float, z: float, channel: int) -> float:
    result = 0.0
    for layer in range(math.floor(z), math.ceil(z) + 1):
        for row in range(math.floor(y), math.ceil(y) + 1):
            for column in range(math.floor(x), math.ceil(x) + 1):
                weight = (1 - abs(x - column)) * (1 - abs(y - row)) * (1 - abs(z - layer))
                result += weight * texels[layer, row, column, channel]
    return result


@helper
def channel_at(table: Table, u: Num, v: Num, w: Num, channel: int) -> Num:
    depth, height, width, _ = table.texels.shape
    across, down, through = span_of(u, width), span_of(v, height), span_of(w, depth)
    columns, rows = texels_in(across, width), texels_in(down, height)
    least, greatest = math.inf, -math.inf
    for layer in texels_in(through, depth):
        if len(columns) * len(rows) > MOST_SEARCHED:
            for row in range(rows.start // BLOCK, (rows.stop - 1) // BLOCK + 1):
                for column in range(columns.start // BLOCK, (columns.stop - 1) // BLOCK + 1):
                    least = min(least, table.least[layer, row, column, channel])
                    greatest = max(greatest, table.greatest[layer, row, column, channel])
            continue
        for row in rows:
            for column in columns:
                texel = table.texels[layer, row, column, channel]
                least, greatest = min(least, texel), max(greatest, texel)

    if least < greatest and len(columns) * len(rows) <= 25:  # a wider span would gain little
        lowest, highest = math.inf, -math.inf
        for layer in stops_in(through):
            z = min(max(layer, through[0]), through[1])
            for row in stops_in(down):
                y = min(max(row, down[0]), down[1])
                for column in stops_in(across):
                    value = filtered(table.texels, min(max(column, across[0]), across[1]), y, z, channel)
                    lowest, highest = min(lowest, value), max(highest, value)
        error = 3 * WEIGHT_ERROR * (greatest - least)
        least, greatest = max(least, lowest - error), min(greatest, highest + error)
    rounding = FIXED * max(abs(least), abs(greatest))
    return between(least - rounding, greatest + rounding)


@helper
def looked_up(table: Table, u: Num, v: Num, w: Num) -> Vec:
    return Vec(channel_at(table, u, v, w, 0), channel_at(table, u, v, w, 1), channel_at(table, u, v, w, 2))
