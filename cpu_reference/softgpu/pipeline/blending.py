"""What a fragment leaves in a colour attachment, and how far from that a driver's may be."""

from typing import Annotated, Any

from glports.cpu_reference.bounded.allowances import BLEND_ULPS, ULP
from glports.cpu_reference.bounded.srgb import to_linear, to_srgb
from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.compiling.structs import Struct, struct
from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter.memory import is_normalised, value_of_bits, write
from glports.cpu_reference.softgpu.interpreter.state import WAS_STORED, WAS_WRITTEN, View, unpacked
from glports.cpu_reference.softgpu.taint import (
    FAULT,
    INFINITE,
    MIN_TAINT,
    NAN,
    NAN_DECIDED,
    NEVER_FILLED,
    UNIT,
    UNSURE,
)

# The parts of the blender's scratch. Each has four channels, and their radii are RADII further on.
SOURCE, SECOND, TARGET, CONSTANT, ZERO, SATURATED, RADII = range(0, 28, 4)
ADD, MIN, MAX, SUBTRACT = 0x8006, 0x8007, 0x8008, 0x800A  # OpenGL's own numbers
BLEND_ERROR = BLEND_ULPS * ULP


@struct
class Attachment(Struct):
    """A colour attachment and its blend state. `rows` say which shader output feeds each channel."""

    texels: Annotated[Any, View]
    kind: int
    mask: int  # a bit for each channel that is written,
    declared: int  # and for each that the shader has an output for
    rows: Annotated[Any, int, 4]
    second_rows: Annotated[Any, int, 4]
    site_rows: Annotated[Any, int, 4]
    never_filled: float  # the taint of such a texel
    encodes_srgb: bool
    equations: Annotated[Any, int, 2]  # 0 with no blending
    factors: Annotated[Any, int, 8]  # places in the scratch: the source's, and then the target's
    inverted: Annotated[Any, int, 8]


@lean_helper
def read_attachment(view: View, word: int, kind: int, never_filled: float) -> tuple[float, float]:
    """Return what a word of an attachment holds now, and its radius."""
    if view.touched[word] & WAS_WRITTEN:
        cell = view.cells[word]
        value = view.results[word] if view.results and kind == Kind.FLOAT else value_of_bits(cell.bits, kind)
        return value, unpacked(cell.radius)
    value = (
        view.precise[word] if view.precise and kind == Kind.FLOAT else value_of_bits(view.words[word], kind)
    )
    if view.validity and view.validity[word]:
        return value, never_filled if view.validity[word] == NEVER_FILLED else UNSURE
    return value, 0.0 if value == value else UNSURE


@lean_helper
def write_undecided(
    view: View, word: int, kind: int, new: float, radius: float, is_ours: bool, unsure: float
) -> None:
    """Write a value that the driver may or may not have written. The radius then spans both."""
    other, other_radius = read_attachment(view, word, kind, unsure)
    if not is_ours:
        new, radius, other, other_radius = other, other_radius, new, radius
    worst = max(radius, other_radius)
    if worst < MIN_TAINT and abs(new - other) < 1e30:
        radius = max(radius, abs(new - other) + other_radius + BLEND_ERROR * abs(new) * (new != other))
        if radius and kind != Kind.FLOAT:
            radius = unsure
    elif not (is_ours and radius >= MIN_TAINT):
        radius = worst if MIN_TAINT <= worst < INFINITE else unsure
    write(view, word, new, radius, kind, WAS_STORED)


@lean_helper
def convert_srgb(value: float, radius: float, encodes: bool) -> tuple[float, float]:
    """Convert to or from sRGB. Both curves rise, so the ends of the range give the radius."""
    result, reach = 0.0, 0.0
    for side in range(1 if radius >= MIN_TAINT or not radius else 3):
        x = min(max(value + (0.0, -radius, radius)[side], 0.0), 1.0)
        x = to_srgb(x) if encodes else to_linear(x)
        result = result if side else x
        reach = max(reach, abs(x - result))
    return result, radius if radius >= MIN_TAINT else reach


@inlined
def is_number(a: Attachment, taint: float) -> bool:
    """Return whether a tainted colour cannot be a NaN when it is blended. A normalised format clamps it."""
    may_be_nan = NAN <= taint < NAN_DECIDED or (taint >= FAULT and taint % UNIT == 0.0)
    return is_normalised(a.texels) or not may_be_nan


@inlined
def blend_term(a: Attachment, scratch: Any, place: int, which: int) -> tuple[float, float]:
    """Multiply a colour by its blend factor. Zero times a tainted value is zero, unless that may be a NaN."""
    value, radius = scratch[place], scratch[RADII + place]
    factor, factor_radius = scratch[a.factors[which]], scratch[RADII + a.factors[which]]
    if a.inverted[which]:
        factor = 1.0 - factor
    if max(radius, factor_radius) < MIN_TAINT:
        return value * factor, (abs(value) + radius) * factor_radius + abs(factor) * radius
    is_left_out = ZERO <= a.factors[which] < SATURATED  # GL_ZERO is no multiplication
    if factor == 0.0 and factor_radius < MIN_TAINT and (is_left_out or is_number(a, radius)):
        return 0.0, UNSURE if factor_radius else 0.0
    if value == 0.0 and radius < MIN_TAINT and is_number(a, factor_radius):
        return 0.0, UNSURE if radius else 0.0
    return value * factor, max(radius, factor_radius)


@lean_helper
def blend_channel(a: Attachment, scratch: Any, channel: int, has_bounds: bool) -> tuple[float, float]:
    """Return one channel of the blend, and its radius. merge.prepare_blend has filled the scratch."""
    equation = a.equations[channel // 3]
    if equation in (MIN, MAX):
        source, target = scratch[SOURCE + channel], scratch[TARGET + channel]
        radius = max(scratch[RADII + SOURCE + channel], scratch[RADII + TARGET + channel])
        return min(source, target) if equation == MIN else max(source, target), radius
    source, source_radius = blend_term(a, scratch, SOURCE + channel, channel)
    target, target_radius = blend_term(a, scratch, TARGET + channel, 4 + channel)
    if equation == ADD:
        value = source + target
    elif equation == SUBTRACT:
        value = source - target
    else:  # GL_FUNC_REVERSE_SUBTRACT
        value = target - source
    if max(source_radius, target_radius) >= MIN_TAINT:
        return value, max(source_radius, target_radius)
    # GL lets a blend be worked out in the format's own precision, so each product may be rounded to it.
    size, view = abs(source) + abs(target), a.texels
    own = (BLEND_ERROR + view.relative_step) * size + view.steps[channel] * (size > 0.0)
    return value, source_radius + target_radius + own * has_bounds
