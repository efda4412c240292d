"""texture() and its kin, at an explicit level of detail.

    SAMPLE   A: the view.  B, C, D: s, t and r.  E: the layer; then the level of detail and the offsets
             HOW: the channel.  N: the dimensions.  M: 0 to filter, or 1 to 4 for a texel of textureGather

Hardware places a sample to about 1/256 of a texel. So the result spans what the filter gives at each corner
of a small box about the coordinates.
"""

import math

import numpy as np

from glports.cpu_reference.bounded.numbers import ULP, Num
from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.machine.code import (
    CLEAN,
    HOW,
    SITE,
    TO,
    UNSURE,
    A,
    B,
    E,
    Kind,
    M,
    N,
    int64,
)
from glports.cpu_reference.machine.memory import current
from glports.cpu_reference.machine.shadow import Record, watch_read
from glports.cpu_reference.machine.state import WAS_READ, Fault, Machine, note

REPEAT, MIRRORED, TO_EDGE, MIRRORED_ONCE, TO_BORDER = range(5)
SUBTEXEL = 2.0**-8
GATHERED = ((0, 1), (1, 1), (1, 0), (0, 0))
Triple = tuple[float, float, float]


@inlined
def wrapped(index: int, size: int, mode: int) -> int:
    """-1 is the border, whose colour is not modelled."""
    if mode == REPEAT:
        return index % size
    if mode == MIRRORED:
        return min(index % (2 * size), 2 * size - 1 - index % (2 * size))
    if mode == TO_BORDER:
        return index if 0 <= index < size else -1
    return min(max(index, -1 - index if mode == MIRRORED_ONCE else 0), size - 1)


@lean_helper
def filtered(
    m: Machine, pc: int, lane: int, view: Record, place: Triple, layer: int, linear: bool, watched: bool
) -> tuple[Num, int]:
    """At a place that is exact, and in texels."""
    channel, kind = m.code[pc, HOW] & 3, m.code[pc, HOW] >> 2
    dimensions, gathered = m.code[pc, N], m.code[pc, M]
    value, radius, taint = 0.0, 0.0, CLEAN
    for corner in range(1 << dimensions if linear and not gathered else 1):
        weight, address, outside = 1.0, 0, False
        for axis in (2, 1, 0):
            index = layer if axis == 2 else 0
            if axis < dimensions:
                shifted = place[axis] - (0.5 if linear or gathered else 0.0)
                further = GATHERED[gathered - 1][axis] if gathered else corner >> axis & 1
                if linear and not gathered:
                    fraction = shifted - math.floor(shifted)
                    weight *= fraction if further else 1.0 - fraction
                index = wrapped(math.floor(shifted) + further, view.extent[axis], view.wrap[axis])
                outside |= index < 0
            address = address * view.extent[axis] + index
        if weight == 0.0:
            continue
        if outside:
            return Num(0.0, 0.0), UNSURE
        address = address * view.channels + channel
        texel, its_taint = current(m, view, address, kind, lane, UNSURE)
        m.touched[view.start + address] |= WAS_READ
        if watched and view.cells >= 0 and weight > SUBTEXEL:
            watch_read(m, view.cells + address, view.space, False, lane, int64(m.code[pc, SITE]))
        value += weight * texel.value
        radius += weight * (texel.radius + (8 * ULP * abs(texel.value) if linear else 0.0))
        taint = max(taint, its_taint)
    return Num(value, radius), taint


@inlined
def along(m: Machine, pc: int, lane: int, view: Record, axis: int, linear: bool) -> tuple[float, float, bool]:
    """A coordinate in texels, how far off it may be, and whether it falls between two texels' centres."""
    if axis >= m.code[pc, N]:
        return 0.0, 0.0, False
    size = view.extent[axis]
    place = m.value[m.code[pc, B + axis], lane] * size + m.value[m.code[pc, E + 2 + axis], lane]
    doubt = m.radius[m.code[pc, B + axis], lane] * size + 2 * ULP * (abs(place) + 1.0)
    on_the_grid = abs(place / SUBTEXEL - np.rint(place / SUBTEXEL)) * SUBTEXEL <= doubt
    between = abs(place - 0.5 - np.rint(place - 0.5)) > doubt
    if m.run[0].lenient:
        return place, doubt + 2 * SUBTEXEL, linear
    return place, doubt + (0.0 if on_the_grid else SUBTEXEL), linear and between


@lean_helper
def at_level(m: Machine, pc: int, lane: int, view: Record, layer: int, linear: bool) -> tuple[Num, int]:
    x, dx, between_x = along(m, pc, lane, view, 0, linear)
    y, dy, between_y = along(m, pc, lane, view, 1, linear)
    z, dz, between_z = along(m, pc, lane, view, 2, linear)
    if not (dx + dy + dz < 0.5 and abs(x) + abs(y) + abs(z) < 1e9):
        return Num(0.0, 0.0), UNSURE
    centre, taint = filtered(m, pc, lane, view, (x, y, z), layer, linear, True)
    spread = 0.0
    for corner in range(1 << m.code[pc, N]):
        place = (
            x + (dx if corner & 1 else -dx),
            y + (dy if corner & 2 else -dy),
            z + (dz if corner & 4 else -dz),
        )
        other, its_taint = filtered(m, pc, lane, view, place, layer, linear, False)
        spread = max(spread, abs(other.value - centre.value) + other.radius - centre.radius)
        taint = max(taint, its_taint)
    if spread > 0.0 and m.code[pc, HOW] >> 2 != Kind.FLOAT:
        return centre, UNSURE
    if between_x or between_y or between_z:  # a blend may be worked out in the format's own precision
        spread += 2 * (view.step + view.relative_step * abs(centre.value))
    return Num(centre.value, centre.radius + spread * (2.0 if linear else 1.0)), taint


@lean_helper
def sample(m: Machine, pc: int, start: int, end: int) -> None:
    to, channel = m.code[pc, TO], m.code[pc, HOW] & 3
    for lane in range(start, end):
        if not m.active[lane]:
            continue
        taint = CLEAN
        for column in range(A, m.code.shape[1]):
            taint = max(taint, m.taint[m.code[pc, column], lane])
        if taint > UNSURE:
            site = int64(m.code[pc, SITE])
            note(m.faults, Fault.USED.value, site, taint, lane, m.run[0].first + lane, 0, 0, 0)
        base = m.views[int64(m.value[m.code[pc, A], lane])]
        lod = min(max(m.value[m.code[pc, E + 1], lane] + base.lod[0], base.lod[1]), base.lod[2])
        doubt = m.radius[m.code[pc, E + 1], lane]
        changes_filter = doubt > 0.0 and abs(lod) <= doubt + 0.5 and base.linear[0] != base.linear[1]
        result = Num(1.0 if channel == 3 else 0.0, 0.0)
        if taint >= UNSURE or not base.known or changes_filter or math.isnan(lod + doubt):
            taint = UNSURE
        elif channel < base.channels:
            # Between two levels the result lies between theirs, whichever way they are blended.
            last = base.levels - 1 if base.mipmapped and not m.code[pc, M] else 0
            finest = math.floor(min(max(lod - doubt, 0.0), last))
            coarsest = math.ceil(min(max(lod + doubt, 0.0), last))
            layer = int64(m.value[m.code[pc, E], lane])
            linear = base.linear[1 if lod > 0.0 else 0] != 0
            least, greatest = math.inf, -math.inf
            for level in range(finest, coarsest + 1):
                view = m.views[base.mipmaps + level - 1] if level else base
                result, its_taint = at_level(m, pc, lane, view, layer, linear)
                least = min(least, result.value - result.radius)
                greatest = max(greatest, result.value + result.radius)
                taint = max(taint, its_taint)
            if coarsest > finest:
                result = Num((least + greatest) / 2, (greatest - least) / 2 + 2 * base.step)
                taint = max(taint, CLEAN if m.code[pc, HOW] >> 2 == Kind.FLOAT else UNSURE)
        m.value[to, lane], m.radius[to, lane], m.taint[to, lane] = result.value, result.radius, taint
