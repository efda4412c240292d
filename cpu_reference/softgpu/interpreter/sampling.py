"""Run a SAMPLE, which stands for texture() and the other lookups. instructions.py lists its operands.

    flags   a Lookup
    n       the dimensions, above them the channel to gather, then NOT_FOR_HELPERS and UNUSED_RESULT
    m       the site of an unset texel

Hardware places a sample to about 1/256 of a texel, and estimates its level of detail. So the radius spans the
texels that the coordinate can reach, in the levels that are open.
"""

import math

import numpy as np

from glports.cpu_reference.bounded.srgb import STEEPEST_DECODING
from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.pixels.coverage import MAYBE, OURS
from glports.cpu_reference.pixels.textures import BORDER, SUBTEXEL, open_levels, reach, wrapped
from glports.cpu_reference.softgpu import instructions
from glports.cpu_reference.softgpu.instructions import NOT_FOR_HELPERS, UNUSED_RESULT, Kind, Lookup
from glports.cpu_reference.softgpu.interpreter.indexing import BLENDS, LINEAR
from glports.cpu_reference.softgpu.interpreter.memory import read_word, value_of_bits, watch_read
from glports.cpu_reference.softgpu.interpreter.state import (
    MOST_LISTED,
    Instr,
    Problem,
    RunState,
    View,
    note,
    note_if_used,
    row_of,
    taint_at,
)
from glports.cpu_reference.softgpu.taint import (
    FAULT,
    MIN_TAINT,
    NAN,
    NAN_DECIDED,
    NAN_OR_NUMBER,
    UNKNOWN,
    UNSURE,
)

# The parts of RunState.scratch. Those on the first line hold four channels, and the others three axes.
VALUES, RADII, TEXEL, TEXEL_RADII, SUM, SPREAD, LEAST, GREATEST, LOWEST, HIGHEST = range(0, 40, 4)
AT, AT_RADII = 40, 44
ALPHA, ONE = 3, 5  # in a swizzle
LESS, EQUAL, GREATER = 1, 2, 4  # the low bits of GL's number for a comparison
OLD_CLAMP = 0x2900  # GL_CLAMP
MIPMAP_LINEAR = 0x2702  # this filter and the next blend two levels
MOST_OFF = 2.0  # texels that a coordinate may be off by, before the bound is given up


@inlined
def operand(run: RunState, instr: Instr, which: int, lane: int) -> tuple[float, float]:
    row = row_of(run, run.operands[instr.operands + which])
    return row[lane], row[run.stride + lane]


@inlined
def mipmap_level(run: RunState, view: View, level: int) -> View:
    return run.views[view.mipmaps + level - 1] if level else view


@inlined
def holds(comparison: int, a: float, b: float) -> bool:
    """Compare two numbers by one of GL's eight comparisons."""
    if a < b:
        return comparison & LESS != 0
    return comparison & (EQUAL if a == b else GREATER) != 0


@inlined
def missing_channel(channel: int) -> float:
    """Return what a swizzle gives for a channel that the texture does not hold."""
    return 1.0 * ((channel == ALPHA) | (channel == ONE))


@inlined
def is_tracked(run: RunState, view: View) -> bool:
    """Say whether there is more to reading a texel than taking its words."""
    return bool(view.touched) | bool(view.validity) | bool(view.precise) | (run.input_error != 0.0)


@lean_helper
def read_texel(
    run: RunState, instr: Instr, view: View, x: int, y: int, z: int, lane: int, is_read: bool
) -> None:
    """Read a texel into TEXEL. Unless `is_read`, it is only within reach, and its taints are ignored."""
    texel, radii = run.scratch + TEXEL, run.scratch + TEXEL_RADII
    word = view.start + ((z * view.extent[1] + y) * view.extent[0] + x) * view.channels
    for channel in range(view.channels):
        if min(x, y, z) == BORDER:
            # Past the edge of a cube's face lies another face, which is not followed.
            value = view.border[channel]
            radius = taint_at(run, UNSURE, instr.site) if view.is_cube else view.steps[channel]
        elif is_tracked(run, view):
            value, radius = read_word(run, view, word + channel, instr.kind, instr.m)
            if not is_read and radius >= NAN:
                radius = 0.0
            elif is_read and view.touched and not run.is_helper[lane]:
                watch_read(run, view, word + channel, lane, instr)
        else:
            value = value_of_bits(view.words[word + channel], instr.kind)
            radius = view.error if value != np.floor(value) else 0.0
            if value != value and is_read:
                radius = taint_at(run, NAN, instr.m)
        if view.decoding and channel < 3 and min(x, y, z) != BORDER:
            byte = int(min(max(value, 0.0), 1.0) * 255 + 0.5)
            value = view.decoding[byte]
            if radius < MIN_TAINT and run.has_bounds:
                radius = STEEPEST_DECODING * radius + view.decoding[256 + byte]
        texel[channel], radii[channel] = value, radius
    if view.comparison:
        reference, radius = operand(run, instr, instructions.REFERENCE, lane)
        if view.steps[0]:
            reference = min(max(reference, 0.0), 1.0)
        is_open = abs(reference - texel[0]) < radius + radii[0] + view.steps[0] * run.has_bounds
        texel[0] = holds(view.comparison, reference, texel[0])
        if radii[0] < MIN_TAINT:
            radii[0] = is_open


@inlined
def locate_sample(run: RunState, instr: Instr, view: View, lane: int) -> float:
    """Put the sample's place into AT, in texels. Return how far off the three axes may be, all together."""
    at, radii = run.scratch + AT, run.scratch + AT_RADII
    at[0], at[1], at[2] = 0.5, 0.5, operand(run, instr, instructions.LAYER, lane)[0] + 0.5
    radii[0] = radii[1] = radii[2] = 0.0
    for axis in range(instr.n & 3):
        place, radius = operand(run, instr, instructions.PLACE + axis, lane)
        if view.wrap[axis] == OLD_CLAMP:
            place = min(max(place, 0.0), 1.0 - 1e-9)
        place = place * view.extent[axis] + operand(run, instr, instructions.OFFSET + axis, lane)[0]
        if not abs(place) < 1e9:
            place, radius = 0.5, math.inf
        radius = radius * view.extent[axis] + 2.0**-22 * (abs(place) + 1.0)
        if run.is_lenient or abs(place / SUBTEXEL - np.rint(place / SUBTEXEL)) * SUBTEXEL > radius:
            radius += SUBTEXEL * (1 + run.is_lenient)
        at[axis], radii[axis] = place, radius if run.has_bounds else 0.0
    whole = radii[0] + radii[1] + radii[2]
    if not whole < MOST_OFF:
        radii[0] = radii[1] = radii[2] = 0.0
    return whole


@inlined
def weight_of(texel: int, place: float, blends: bool) -> float:
    if blends:
        return max(1.0 - abs(place - 0.5 - texel), 0.0)
    return 1.0 if texel == math.floor(place) else 0.0


@inlined
def list_texels(run: RunState, view: View, blends: bool) -> int:
    """List the first word and the weight of each texel within reach of AT. Return how many there are.

    Return 0 if one lies in the border, or if they are too many to list.
    """
    scratch, count = run.scratch, 0
    x, y, z = scratch[AT], scratch[AT + 1], scratch[AT + 2]
    left, right = reach(x, scratch[AT_RADII], blends)
    bottom, top = reach(y, scratch[AT_RADII + 1], blends)
    near, far = reach(z, scratch[AT_RADII + 2], blends)
    if (right - left) * (top - bottom) * (far - near) > MOST_LISTED:
        return 0
    for k in range(near, far):
        layer = wrapped(k, view.extent[2], view.wrap[2])
        for j in range(bottom, top):
            row = wrapped(j, view.extent[1], view.wrap[1])
            share = weight_of(k, z, blends) * weight_of(j, y, blends)
            first = view.start + (layer * view.extent[1] + row) * view.extent[0] * view.channels
            for i in range(left, right):
                column = wrapped(i, view.extent[0], view.wrap[0])
                if min(column, row, layer) == BORDER:
                    return 0
                run.texel_words[count] = first + column * view.channels
                run.texel_weights[count] = share * weight_of(i, x, blends)
                count += 1
    return count


@inlined
def sum_plain_texels(run: RunState, view: View, channels: int, blends: bool) -> float:
    """Do what sum_texels does several times faster, for floats that need no tracking and no decoding.

    Return -1 if it has to be left to that, as when a texel is not finite.
    """
    scratch, count, heaviest = run.scratch, list_texels(run, view, blends), -1.0
    for channel in range(channels if count else 0):
        total, least, greatest = 0.0, math.inf, -math.inf
        for n in range(count):
            texel = value_of_bits(view.words[run.texel_words[n] + channel], Kind.FLOAT)
            total += run.texel_weights[n] * texel
            least, greatest = texel if texel < least else least, texel if texel > greatest else greatest
        # Only a texel with a fraction has a radius, and the two ends mostly tell whether there is one.
        has_fraction = (least != np.floor(least)) | (greatest != np.floor(greatest))
        if not (abs(total) < math.inf and (has_fraction or least == greatest or not view.error)):
            return -1.0
        scratch[SUM + channel], scratch[SPREAD + channel] = total, view.error if has_fraction else 0.0
        scratch[LEAST + channel], scratch[GREATEST + channel] = least, greatest
    for n in range(count):
        heaviest = max(heaviest, run.texel_weights[n])
    return heaviest


@lean_helper
def sum_texels(run: RunState, instr: Instr, view: View, lane: int, blends: bool) -> float:
    """Go over the texels within reach of AT, and return the greatest of their weights.

    SUM gets their weighted sum, SPREAD the widest of their radii, and LEAST and GREATEST their range.
    """
    scratch, channels = run.scratch, view.channels
    x, y, z = scratch[AT], scratch[AT + 1], scratch[AT + 2]
    for channel in range(channels):
        scratch[SUM + channel] = scratch[SPREAD + channel] = 0.0
        scratch[LEAST + channel], scratch[GREATEST + channel] = math.inf, -math.inf
    left, right = reach(x, scratch[AT_RADII], blends)
    bottom, top = reach(y, scratch[AT_RADII + 1], blends)
    near, far = reach(z, scratch[AT_RADII + 2], blends)
    heaviest = 0.0
    for k in range(near, far):
        layer = wrapped(k, view.extent[2], view.wrap[2])
        for j in range(bottom, top):
            row = wrapped(j, view.extent[1], view.wrap[1])
            share = weight_of(k, z, blends) * weight_of(j, y, blends)
            for i in range(left, right):
                weight = share * weight_of(i, x, blends)
                heaviest = max(heaviest, weight)
                column = wrapped(i, view.extent[0], view.wrap[0])
                read_texel(run, instr, view, column, row, layer, lane, weight > SUBTEXEL)
                for channel in range(channels):
                    texel = scratch[TEXEL + channel]
                    if weight > SUBTEXEL or abs(texel) < math.inf:
                        scratch[SUM + channel] += weight * texel
                    radius = scratch[TEXEL_RADII + channel]
                    scratch[SPREAD + channel] = max(scratch[SPREAD + channel], radius)
                    scratch[LEAST + channel] = min(scratch[LEAST + channel], texel)
                    scratch[GREATEST + channel] = max(scratch[GREATEST + channel], texel)
    return heaviest


@inlined
def filter_level(run: RunState, instr: Instr, view: View, lane: int, channels: int, blends: bool) -> None:
    """Filter one mipmap level. The result goes into SUM, and its radius into SPREAD."""
    off_by = locate_sample(run, instr, view, lane)
    scratch, heaviest = run.scratch, -1.0
    if instr.kind == Kind.FLOAT and not (is_tracked(run, view) or view.decoding or view.comparison):
        heaviest = sum_plain_texels(run, view, channels, blends)
    if heaviest < 0.0:
        heaviest = sum_texels(run, instr, view, lane, blends)
    for channel in range(channels if run.has_bounds else 0):
        value, least, greatest = scratch[SUM + channel], scratch[LEAST + channel], scratch[GREATEST + channel]
        radius = max(value - least, greatest - value)
        if blends:
            size = max(abs(least), abs(greatest))
            # GL leaves it to the driver how comparisons are blended.
            if not (view.comparison and run.is_lenient):
                radius = min(radius, 2 * off_by * (greatest - least))
            radius += 2.0**-20 * size
            # A blend may be worked out in the format's own precision.
            if (heaviest < 1.0 or run.is_lenient) and not view.comparison:
                radius += 2 * (view.steps[channel] + view.relative_step * size)
        if not (off_by < MOST_OFF and radius < math.inf) or (radius and instr.kind != Kind.FLOAT):
            radius = taint_at(run, UNSURE, instr.site) if least != greatest or off_by >= MOST_OFF else 0.0
        own = scratch[SPREAD + channel]
        scratch[SPREAD + channel] = max(own, radius) if max(own, radius) >= MIN_TAINT else own + radius


@lean_helper
def level_of_detail(run: RunState, instr: Instr, view: View, lane: int) -> tuple[float, float, float, float]:
    """Return our level of detail, the least and the greatest that GL allows, and the gradients' taint."""
    lod, radius = operand(run, instr, instructions.LEVEL, lane)
    least, greatest, taint = lod - radius, lod + radius, 0.0
    if instr.flags != Lookup.AT_LEVEL:
        # By "Scale Factor and Level of Detail", the scale lies between the greatest slope and their sum.
        across, up, smallest, largest = 0.0, 0.0, 0.0, 0.0
        for axis in range(instr.n & 3):
            dx, dx_radius = operand(run, instr, instructions.ACROSS + axis, lane)
            dy, dy_radius = operand(run, instr, instructions.UP + axis, lane)
            size = view.extent[axis]
            across += (dx * size) ** 2
            up += (dy * size) ** 2
            smallest = max(smallest, (abs(dx) - dx_radius) * size, (abs(dy) - dy_radius) * size)
            largest += max(abs(dx) + dx_radius, abs(dy) + dy_radius) * size
            taint = max(taint, dx_radius, dy_radius)
        lod += 0.5 * math.log2(max(across, up, 1e-18))
        below, above = open_levels(smallest, largest)
        margin = 1.0 if view.is_cube else 0.0  # each driver has its own estimate on a cube
        least, greatest = least + below - margin, greatest + above + margin
        if view.anisotropy > 1.0 and greatest > 0.0:  # GL does not say how that is filtered
            taint = max(taint, taint_at(run, UNSURE, instr.site))
    if math.isnan(lod):
        lod = 0.0
    if not (run.has_bounds and greatest - least < 64):
        least = greatest = lod
        if run.has_bounds:
            taint = max(taint, taint_at(run, UNSURE, instr.site))
    bias, floor, ceiling = view.lod[0], view.lod[1], view.lod[2]
    lod, least = min(max(lod + bias, floor), ceiling), min(max(least + bias, floor), ceiling)
    return lod, least, min(max(greatest + bias, floor), ceiling), taint if taint >= MIN_TAINT else 0.0


@lean_helper
def filter_levels(run: RunState, instr: Instr, view: View, lane: int, channels: int) -> float:
    """Filter the first few channels into VALUES and RADII. Return a taint for all four, if there is one."""
    scratch, magnify, minify = run.scratch, view.filters[0], view.filters[1]
    last = view.levels - 1 if minify > LINEAR else 0
    lod, least, greatest, taint = 0.0, 0.0, 0.0, 0.0
    filters_differ = magnify & BLENDS != minify & BLENDS
    if last or filters_differ or view.anisotropy > 1.0 or instr.flags == Lookup.QUERY_LEVEL:
        lod, least, greatest, taint = level_of_detail(run, instr, view, lane)
    level = min(max(lod, 0.0), last)
    if minify < MIPMAP_LINEAR:
        level = np.ceil(level - 0.5)
    if instr.flags == Lookup.QUERY_LEVEL:
        scratch[VALUES], scratch[VALUES + 1] = level, lod
        scratch[RADII] = scratch[RADII + 1] = greatest - least + (minify < MIPMAP_LINEAR)
        return taint

    # Each open level is filtered, and ours is the blend of one or two. The driver's lies among them all,
    # however it blends. Near the change from magnifying, which may come as late as 0.5, either filter may
    # be used.
    finest, coarsest = math.floor(min(max(least, 0.0), last)), math.ceil(min(max(greatest, 0.0), last))
    own_filter = (minify if lod > 0.0 else magnify) & BLENDS
    is_changing = run.has_bounds and least <= 0.5 and greatest > 0.0 and filters_differ
    # With anisotropy, a driver may ignore the filters and blend.
    is_changing |= run.has_bounds and view.anisotropy > 1.0 and not own_filter
    lowest, highest = scratch + LOWEST, scratch + HIGHEST
    for channel in range(channels):
        scratch[VALUES + channel] = scratch[RADII + channel] = 0.0
        lowest[channel], highest[channel] = math.inf, -math.inf
    for number in range(finest, coarsest + 1):
        for blends in range(2):
            if blends != own_filter and not is_changing:
                continue
            weight = max(1.0 - abs(level - number), 0.0) if blends == own_filter else 0.0
            filter_level(run, instr, mipmap_level(run, view, number), lane, channels, blends != 0)
            for channel in range(channels):
                value, radius = scratch[SUM + channel], scratch[SPREAD + channel]
                if weight:
                    scratch[VALUES + channel] += weight * value
                if radius >= MIN_TAINT:
                    own_taint = radius if weight else taint_at(run, UNSURE, instr.site)
                    scratch[RADII + channel] = max(scratch[RADII + channel], own_taint)
                lowest[channel] = min(lowest[channel], value - radius)
                highest[channel] = max(highest[channel], value + radius)
    for channel in range(channels if run.has_bounds else 0):
        value = scratch[VALUES + channel]
        if instr.kind == Kind.FLOAT:
            scratch[VALUES + channel] = np.float32(value)
        if scratch[RADII + channel] < MIN_TAINT and abs(value) < math.inf:
            radius = max(value - lowest[channel], highest[channel] - value)
            radius += (2 * view.steps[channel] + 2.0**-22 * abs(value)) * (coarsest > finest)
            if radius and instr.kind != Kind.FLOAT:
                radius = taint_at(run, UNSURE, instr.site)
            scratch[RADII + channel] = radius
    return taint


@lean_helper
def gather(run: RunState, instr: Instr, view: View, lane: int) -> float:
    """Put into VALUES and RADII one channel of the four texels that a blend would take."""
    off_by, scratch = locate_sample(run, instr, view, lane), run.scratch
    x, y = scratch[AT] - 0.5, scratch[AT + 1] - 0.5
    channel = 0 if view.comparison else view.swizzle[instr.n >> 2 & 3]
    for corner in range(4):
        i = wrapped(math.floor(x) + (0 < corner < 3), view.extent[0], view.wrap[0])
        j = wrapped(math.floor(y) + (corner < 2), view.extent[1], view.wrap[1])
        read_texel(run, instr, view, i, j, int(scratch[AT + 2]), lane, True)
        is_held = channel < view.channels
        scratch[VALUES + corner] = scratch[TEXEL + channel] if is_held else missing_channel(channel)
        scratch[RADII + corner] = scratch[TEXEL_RADII + channel] if is_held else 0.0
    is_sure_of_x = math.floor(x - off_by) == math.floor(x + off_by)
    is_sure_of_y = math.floor(y - off_by) == math.floor(y + off_by)
    return 0.0 if off_by < MOST_OFF and is_sure_of_x and is_sure_of_y else taint_at(run, UNSURE, instr.site)


@lean_helper
def fetch(run: RunState, instr: Instr, view: View, lane: int) -> float:
    """Fetch one texel into VALUES and RADII. A filter with no mipmaps leaves only the first level."""
    index, limit = (
        int(operand(run, instr, instructions.LEVEL, lane)[0]),
        view.levels if view.filters[1] > LINEAR else 1,
    )
    what = Problem.NO_SUCH_LEVEL.value
    if 0 <= index < limit:
        view = mipmap_level(run, view, index)
        what = Problem.OUT_OF_RANGE.value
        for axis in range(3):
            index, limit = int(operand(run, instr, instructions.PLACE + axis, lane)[0]), view.extent[axis]
            if not 0 <= index < limit:
                break
            run.scratch[AT + axis] = index
    if not 0 <= index < limit:
        note(run, lane, what, instr.site, 0, 0, index, limit)
        return taint_at(run, UNKNOWN, instr.site)
    at = run.scratch + AT
    read_texel(run, instr, view, int(at[0]), int(at[1]), int(at[2]), lane, True)
    for each in range(8):
        run.scratch[VALUES + each] = run.scratch[TEXEL + each]
    return 0.0


@inlined
def channels_needed(view: View, results: int) -> int:
    """Return how many of a texture's channels the swizzle takes the first few results from."""
    count = 0
    for result in range(results):
        if count <= view.swizzle[result] < view.channels:
            count = view.swizzle[result] + 1
    return count


@lean_helper
def sample(run: RunState, instr: Instr) -> None:
    """Run a SAMPLE. Its four results go to the registers from `to` on."""
    scratch, to, stride = run.scratch, row_of(run, instr.to), run.stride
    # The worst radius of each lane's operands is gathered in the first result, a row at a time.
    worst = to + stride
    results = 4 - instr.n // UNUSED_RESULT
    skips_helpers = bool(run.ids) and instr.n & NOT_FOR_HELPERS != 0
    for lane in range(run.begin, run.end):
        if run.active[lane]:
            worst[lane] = 0.0
    for which in range(instructions.ACROSS):
        radii, active = row_of(run, run.operands[instr.operands + which]) + stride, run.active
        for lane in range(run.begin, run.end):
            is_worse = (active[lane] != 0.0) & (radii[lane] > worst[lane])
            worst[lane] = radii[lane] if is_worse else worst[lane]

    for lane in range(run.begin, run.end):
        if not run.active[lane]:
            continue
        if skips_helpers and not run.coverage[run.first - run.origin + lane] & (OURS | MAYBE):
            for row in range(2 * results):
                to[row * stride + lane] = 0.0
            continue
        view = run.views[int(operand(run, instr, instructions.VIEW, lane)[0])]
        taint = worst[lane] if worst[lane] >= MIN_TAINT else 0.0
        note_if_used(run, lane, taint, instr.site)
        if view.misuses:
            note(run, lane, Problem.MISUSE.value, instr.site, 0, 0, view.number, 0)
        channels = view.channels
        if taint >= UNKNOWN or not view.is_known:
            taint, channels = taint_at(run, UNKNOWN, instr.site), 0
        elif not view.levels:
            # The texture is incomplete, and reads as black. Drivers differ on other kinds of sampler.
            if instr.kind != Kind.FLOAT or view.comparison or instr.flags > Lookup.BY_GRADIENTS:
                taint = taint_at(run, UNSURE, instr.site)
        elif instr.flags == Lookup.FETCH:
            taint = max(taint, fetch(run, instr, view, lane))
        elif instr.flags == Lookup.GATHER:
            taint = max(taint, gather(run, instr, view, lane))
        else:
            taint = max(taint, filter_levels(run, instr, view, lane, channels_needed(view, results)))
        if NAN <= taint < NAN_OR_NUMBER:  # a coordinate was NaN, and has chosen the texels
            taint += NAN_DECIDED - NAN
        elif NAN_OR_NUMBER <= taint < NAN_DECIDED:
            taint += UNSURE - NAN_OR_NUMBER
        skips_swizzle = channels != 0 and instr.flags >= Lookup.GATHER
        for result in range(results):
            channel = result if skips_swizzle else view.swizzle[result]
            value, radius = missing_channel(channel), 0.0
            if channel < channels or skips_swizzle:
                value, radius = scratch[VALUES + channel], scratch[RADII + channel]
            to[2 * result * stride + lane] = value
            to[(2 * result + 1) * stride + lane] = taint if UNKNOWN <= taint < FAULT else max(radius, taint)
