"""The per-fragment operations: clip distances, the alpha, stencil and depth tests, blending and the masks.

A fragment that the driver may or may not write widens the pixel's bound to take in both.
"""

import math
from typing import Annotated, Any

from glports.cpu_reference.bounded.allowances import SRGB_DECODE_STEPS, SRGB_ENCODE_STEPS
from glports.cpu_reference.compiling.jit import inlined, lean_helper, lean_kernel
from glports.cpu_reference.compiling.structs import Bytes, Floats, Int32s, Ints, Struct, struct
from glports.cpu_reference.pixels.coverage import MAYBE, OURS, SURE, Rasteriser
from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter import state
from glports.cpu_reference.softgpu.interpreter.memory import in_format, write
from glports.cpu_reference.softgpu.interpreter.sampling import EQUAL, GREATER, LESS, holds
from glports.cpu_reference.softgpu.interpreter.state import Faults, Problem, View, record, site_in
from glports.cpu_reference.softgpu.pipeline import blending
from glports.cpu_reference.softgpu.pipeline.blending import CONSTANT, RADII, SATURATED, SECOND, SOURCE, TARGET
from glports.cpu_reference.softgpu.taint import FAULT, INFINITE, MIN_TAINT, NAN, UNKNOWN

# After the tests, OURS says that a fragment is seen in some legal run. PASSES says that it is seen in the
# run that we follow.
PASSES = 8
# What became of a fragment, in the order of outcome.FRAGMENT_FATES.
CLIPPED, DISCARDED, ALPHA_FAILED, STENCIL_FAILED, DEPTH_FAILED, PASSED = range(6)
# A row of the log: the primitive, its fate, its depth and the depth that was there, and then the first
# attachment's channels: as the shader gave them, and as they are afterwards.
LOG_WIDTH = 12
# The fields of a snapshot.Stencil, as OutputMerger.faces holds them. FACE is their number.
FUNCTION, REFERENCE, READ_MASK, WRITE_MASK, ON_FAILURE, ON_DEPTH_FAILURE, ON_SUCCESS, FACE = range(8)
# OpenGL's own numbers for the stencil operations. GL_ZERO is 0.
KEEP, REPLACE, INCREASE, DECREASE = 0x1E00, 0x1E01, 0x1E02, 0x1E03
INVERT, INCREASE_WRAP, DECREASE_WRAP = 0x150A, 0x8507, 0x8508
ANY_ORDER = LESS | EQUAL | GREATER
MOST_IDS = 2_000_000_000  # a fragment's id must fit an int32


@struct
class OutputMerger(Struct):
    """The state of the per-fragment operations. A row is one of the fragment shader's outputs, or -1."""

    attachments: Annotated[Any, list[blending.Attachment]]
    count: int
    layer: int
    depth: Annotated[Any, View]  # null if its test is off
    depth_function: int
    writes_depth: bool
    depths: Annotated[Any, float, 2]  # that a fragment's is clamped to
    offset: float  # its sign is that of the polygon offset
    stencil: Annotated[Any, View]
    faces: Annotated[Any, int, 2 * FACE]
    is_two_sided: bool
    alpha_function: int
    alpha_reference: float
    constant: Annotated[Any, float, 4]

    is_early: bool  # the stencil and depth tests come before the shader
    all_are_seen: bool  # the shader writes to memory, so a fault counts even in a hidden fragment
    slack: float  # see memory.in_format
    unsure: float  # a taint
    first_site: int
    size: Annotated[Any, int, 2]
    primitive_ids: Ints
    first_primitive: int

    fixed: Floats  # each fragment's depth, and then its clip distances
    clip_count: int
    outputs: Floats
    columns: int
    depth_row: int
    depth_site_row: int
    kept_row: int
    alpha_row: int
    scratch: Annotated[Any, float, 2 * RADII]

    faults: Annotated[Any, Faults]
    ids: Int32s  # each fragment's serial number
    is_seen: Bytes
    fates: Annotated[Any, int, 6]  # how many fragments met each
    fate: int  # of the last fragment
    held_depth: float  # that the last fragment was tested against
    never_filled: Annotated[Any, int, 2]  # depths and stencil values that were tested against
    pixel: Annotated[Any, int, 2]  # whose fragments are logged
    log: Floats
    logged: int


@inlined
def output(merger: OutputMerger, row: int, lane: int) -> tuple[float, float]:
    at = merger.outputs + (2 * row * merger.columns + lane)
    return at[0], at[merger.columns]


@inlined
def word_of(merger: OutputMerger, r: Rasteriser, view: View, lane: int) -> int:
    """Return where a fragment's texel starts in an attachment."""
    row = merger.layer * view.extent[1] + r.ys[lane]
    return view.start + (row * view.extent[0] + r.xs[lane]) * view.channels


@inlined
def depends_on_operands(comparison: int) -> bool:
    """This is true of every comparison but GL_NEVER and GL_ALWAYS."""
    return 0 < comparison & ANY_ORDER < ANY_ORDER


@inlined
def after_test(merger: OutputMerger, covered: int, passes: bool, is_open: bool, fate: int) -> int:
    """Return a fragment's coverage after a test. `is_open` says that the driver may decide it otherwise."""
    if covered & PASSES and not passes:
        merger.fate = fate
        covered &= ~PASSES
    if is_open:
        return covered & ~SURE
    return covered if passes else 0


@lean_helper
def stencil_after(face: Any, operation: int, old: int) -> int:
    new = 0
    if operation == KEEP:
        new = old
    elif operation == REPLACE:
        new = face[REFERENCE]
    elif operation == INCREASE:
        new = min(old + 1, 255)
    elif operation == DECREASE:
        new = max(old - 1, 0)
    elif operation == INVERT:
        new = ~old
    elif operation == INCREASE_WRAP:
        new = old + 1
    elif operation == DECREASE_WRAP:
        new = old - 1
    return (new & face[WRITE_MASK] | old & ~face[WRITE_MASK]) & 255


@lean_helper
def depth_test(merger: OutputMerger, r: Rasteriser, lane: int, covered: int, z: float, radius: float) -> int:
    """Run the depth test, write the depth if that is enabled, and return the coverage that is left."""
    view, function = merger.depth, merger.depth_function
    word = word_of(merger, r, view, lane)
    held, held_radius = blending.read_attachment(view, word, Kind.FLOAT.value, FAULT)
    merger.held_depth = held
    z = min(max(z, merger.depths[0]), merger.depths[1])
    z, radius = in_format(view, 0, z, radius, merger.slack)
    passes, is_open = holds(function, z, held), False
    if depends_on_operands(function):
        is_close = abs(z - held) <= radius + view.error * (merger.slack > 0.0)
        is_open = merger.slack > 0.0 and abs(z - held) <= radius + held_radius + view.error
        # The depth that the driver left there may well be this very surface's, from an earlier pass.
        # Then the polygon offset decides, however small it is beside the bound.
        is_from_earlier_draw = not view.touched[word] & state.WAS_WRITTEN
        if is_close and radius < MIN_TAINT and is_from_earlier_draw and (0 < held < 1 or function & EQUAL):
            passes = function & EQUAL != 0 or holds(function, merger.offset, 0.0)
        if held_radius >= FAULT:
            merger.never_filled[0] += covered & OURS
            passes = True
    covered = after_test(merger, covered, passes, is_open, DEPTH_FAILED)
    if merger.writes_depth and covered & SURE:
        write(view, word, z, radius, Kind.FLOAT.value, state.WAS_STORED)
    elif merger.writes_depth and covered:
        blending.write_undecided(
            view, word, Kind.FLOAT.value, z, radius, covered & PASSES != 0, merger.unsure
        )
    return covered


@lean_helper
def stencil_and_depth(
    merger: OutputMerger, r: Rasteriser, lane: int, covered: int, z: float, radius: float
) -> int:
    """Run the stencil and depth tests, update both buffers, and return the coverage that is left."""
    if not merger.stencil:
        return depth_test(merger, r, lane, covered, z, radius) if merger.depth else covered
    shape, word = r.shapes[r.shape_of[lane]], word_of(merger, r, merger.stencil, lane)
    face = merger.faces + (0 if shape.is_front else FACE)
    held, held_radius = blending.read_attachment(merger.stencil, word, Kind.UINT.value, FAULT)
    old, is_trivial = int(held), not depends_on_operands(face[FUNCTION])
    merger.never_filled[1] += covered & OURS != 0 and held_radius >= FAULT and not is_trivial
    passes = holds(face[FUNCTION], face[REFERENCE] & face[READ_MASK], old & face[READ_MASK])
    is_open = (held_radius > 0.0 and not is_trivial) or (merger.is_two_sided and shape.may_flip)
    tested = after = after_test(merger, covered, passes, is_open, STENCIL_FAILED)
    if merger.depth and tested:
        after = depth_test(merger, r, lane, tested, z, radius)

    if after & PASSES:
        operation = face[ON_SUCCESS]
    elif passes:
        operation = face[ON_DEPTH_FAILURE]
    else:
        operation = face[ON_FAILURE]
    new = stencil_after(face, operation, old) if covered & PASSES else old
    is_sure = covered & SURE != 0 and not is_open and (not after or after & SURE != 0)
    may_change = False
    for each in range(ON_FAILURE, FACE):
        may_change |= face[each] != KEEP and face[WRITE_MASK] & 255 != 0
    if may_change and not (is_sure and operation == KEEP):
        is_known = is_sure and (not held_radius or (operation == REPLACE and face[WRITE_MASK] & 255 == 255))
        new_radius = 0.0 if is_known else merger.unsure
        write(merger.stencil, word, float(new), new_radius, Kind.UINT.value, state.WAS_STORED)
    return after


@lean_kernel
def test_early(r: Rasteriser, merger: OutputMerger) -> None:
    """Run the tests that need no shader. Fragments, or whole quads, that fail them leave the batch."""
    side = 4 if r.in_quads else 1  # how many fragments stay or go together
    kept, fixed, columns = 0, merger.fixed, merger.columns
    pixels = merger.size[0] * merger.size[1]
    turns = max(MOST_IDS // pixels, 1)
    for first in range(0, r.count, side):
        alive = 0
        for lane in range(first, first + side):
            covered = r.coverage[lane]
            is_ours = covered & OURS
            covered |= PASSES if is_ours else 0
            for clip in range(1, merger.clip_count + 1):
                distance, radius = fixed[2 * clip * columns + lane], fixed[(2 * clip + 1) * columns + lane]
                covered = after_test(merger, covered, distance >= 0.0, abs(distance) < radius, CLIPPED)
            if covered and merger.is_early:
                covered = stencil_and_depth(merger, r, lane, covered, fixed[lane], fixed[columns + lane])
            if is_ours and not covered & PASSES:
                merger.fates[merger.fate] += 1
            r.coverage[lane] = covered
            alive |= covered
        for lane in range(first, first + side if alive else 0):
            r.shape_of[kept], r.xs[kept], r.ys[kept] = r.shape_of[lane], r.xs[lane], r.ys[lane]
            r.coverage[kept] = r.coverage[lane]
            fixed[kept], fixed[columns + kept] = fixed[lane], fixed[columns + lane]
            # Two fragments of one pixel are told apart by their primitives.
            shape = r.shapes[r.shape_of[kept]]
            turn = (shape.primitive + merger.first_primitive) % turns if merger.all_are_seen else 0
            merger.ids[kept] = -1 - (max(r.ys[kept], 0) * merger.size[0] + r.xs[kept]) - turn * pixels
            kept += 1
    r.count = kept


@lean_helper
def report_taint(
    merger: OutputMerger, lane: int, site_row: int, value: float, radius: float, may_be_unset: bool
) -> float:
    """Report a tainted value that reaches a sample, and return the radius that it is to keep."""
    site = merger.first_site + int(output(merger, site_row, lane)[0])
    what = -1
    if radius >= FAULT:
        what = Problem.LEFT_UNSET.value if may_be_unset else Problem.USED.value
    elif NAN <= radius < UNKNOWN:
        what = state.nan_problem(radius)
    elif radius < NAN and abs(value) == math.inf:
        what = Problem.INFINITY.value
    if what >= 0:
        record(merger.faults, lane, what, site, site_in(radius), merger.ids[lane], 0, 0, 0)
    return radius + (UNKNOWN - FAULT) if what == Problem.USED else radius


@lean_helper
def prepare_blend(merger: OutputMerger, a: blending.Attachment, lane: int, word: int) -> None:
    """Fill the scratch with all the colours that a blend may take, and their radii."""
    view, scratch = a.texels, merger.scratch
    is_fixed = view.steps[0] > 0.0 and not view.relative_step
    for channel in range(4):
        held, held_radius = 1.0 if channel == 3 else 0.0, 0.0
        if channel < view.channels:
            held, held_radius = blending.read_attachment(
                view, word + channel, Kind.FLOAT.value, a.never_filled
            )
        if a.encodes_srgb and channel < 3:
            held_radius += SRGB_DECODE_STEPS * view.steps[0] * (merger.slack > 0.0)
            held, held_radius = blending.convert_srgb(held, held_radius, False)
        scratch[TARGET + channel], scratch[RADII + TARGET + channel] = held, held_radius
        for place in (SOURCE, SECOND, CONSTANT):
            row = a.rows[channel] if place == SOURCE else a.second_rows[channel]
            value, radius = output(merger, row, lane)
            if place == CONSTANT:
                value, radius = merger.constant[channel], 0.0
            if is_fixed:  # it is clamped, and may be rounded to the format
                if radius < MIN_TAINT and merger.slack:
                    may_be_in_range = view.least < value + radius and value - radius < 1.0
                    radius = radius + view.steps[0] if may_be_in_range else 0.0
                value = min(max(value, view.least), 1.0)
            scratch[place + channel], scratch[RADII + place + channel] = value, radius
    scratch[SATURATED] = min(scratch[SOURCE + 3], 1.0 - scratch[TARGET + 3])
    scratch[RADII + SATURATED] = max(scratch[RADII + SOURCE + 3], scratch[RADII + TARGET + 3])


@lean_helper
def note_feedback(merger: OutputMerger, a: blending.Attachment, lane: int, word: int) -> None:
    """The shader has read the texel that this fragment writes. Only its own fragment may, and only once."""
    reader = a.texels.accesses[word]
    is_only_reader = reader.serial == merger.ids[lane] and not reader.flags & state.HAS_OTHER
    is_own = is_only_reader and not a.texels.touched[word] & state.WAS_WRITTEN
    what = Problem.OWN_FEEDBACK.value if is_own else Problem.FEEDBACK.value
    record(merger.faults, lane, what, reader.site, 0, merger.ids[lane], 0, 0, 0)


@inlined
def write_colour(
    merger: OutputMerger, r: Rasteriser, a: blending.Attachment, lane: int, covered: int
) -> None:
    view = a.texels
    word = word_of(merger, r, view, lane)
    if a.equations[0]:
        prepare_blend(merger, a, lane, word)
    if view.accesses and view.touched[word] & state.WAS_READ and covered & PASSES:
        note_feedback(merger, a, lane, word)
    for channel in range(view.channels):
        if not a.mask >> channel & 1:
            continue
        if a.equations[0]:
            value, radius = blending.blend_channel(a, merger.scratch, channel, merger.slack > 0.0)
        else:
            value, radius = output(merger, a.rows[channel], lane)
        if radius >= INFINITE and covered & OURS:
            is_clamped = view.steps[0] > 0.0 and not view.relative_step
            may_be_unset = channel == 3 or not a.declared >> channel & 1
            stored = 0.0 if is_clamped else value  # clamping leaves no infinity
            radius = report_taint(merger, lane, a.site_rows[channel], stored, radius, may_be_unset)
        if a.kind != Kind.FLOAT:
            if not view.least <= value <= view.greatest:
                radius = max(radius, merger.unsure)
        else:
            if a.encodes_srgb and channel < 3:
                value, radius = blending.convert_srgb(value, radius, True)
                radius += SRGB_ENCODE_STEPS * view.steps[0] * (merger.slack > 0.0)
            value, radius = in_format(view, channel, value, radius, merger.slack)
        if covered & SURE or (covered & PASSES and not merger.slack):
            write(view, word + channel, value, radius, a.kind, state.WAS_STORED)
        elif merger.slack:
            blending.write_undecided(
                view, word + channel, a.kind, value, radius, covered & PASSES != 0, merger.unsure
            )


@lean_helper
def log_fragment(merger: OutputMerger, r: Rasteriser, lane: int, z: float) -> None:
    """Add a fragment of the traced pixel to the log."""
    row = merger.log + LOG_WIDTH * merger.logged
    merger.logged += 1
    row[0] = merger.primitive_ids[r.shapes[r.shape_of[lane]].primitive]
    row[1], row[2], row[3] = merger.fate, z, merger.held_depth
    for channel in range(4 if merger.count else 0):
        a = merger.attachments[0]
        row[4 + channel] = output(merger, a.rows[channel], lane)[0]
        if channel < a.texels.channels:
            row[8 + channel] = blending.read_attachment(
                a.texels, word_of(merger, r, a.texels, lane) + channel, a.kind, 0.0
            )[0]


@lean_kernel
def merge(r: Rasteriser, merger: OutputMerger) -> None:
    """Run the operations that follow the shader, and say in `is_seen` whose faults count."""
    for lane in range(r.count):
        covered = r.coverage[lane]
        is_ours, is_seen = covered & PASSES != 0, merger.all_are_seen and covered & OURS != 0
        merger.fate = PASSED
        z, radius = merger.fixed[lane], merger.fixed[merger.columns + lane]
        if covered and merger.kept_row >= 0:
            kept, kept_radius = output(merger, merger.kept_row, lane)
            is_seen |= kept_radius >= UNKNOWN and covered & OURS != 0  # a fault has decided it
            if not kept:
                covered &= ~OURS
            covered = after_test(merger, covered, kept != 0.0, kept_radius > 0.0, DISCARDED)
        if covered and merger.alpha_row >= 0:
            alpha, alpha_radius = output(merger, merger.alpha_row, lane)
            alpha = min(max(alpha, 0.0), 1.0)
            is_open = abs(alpha - merger.alpha_reference) < (alpha_radius + 1 / 255) * (merger.slack > 0.0)
            passes = holds(merger.alpha_function, alpha, merger.alpha_reference)
            covered = after_test(merger, covered, passes, is_open, ALPHA_FAILED)
        if covered and not merger.is_early:
            if merger.depth_row >= 0:
                z, radius = output(merger, merger.depth_row, lane)
                if radius >= NAN and merger.depth and covered & OURS:
                    radius = report_taint(merger, lane, merger.depth_site_row, z, radius, False)
                    is_seen = True
            covered = stencil_and_depth(merger, r, lane, covered, z, radius)
        merger.is_seen[lane] = is_seen or covered & OURS != 0
        merger.fates[merger.fate] += is_ours
        for number in range(merger.count if covered & MAYBE else 0):
            write_colour(merger, r, merger.attachments[number], lane, covered)
        if is_ours and r.xs[lane] == merger.pixel[0] and r.ys[lane] == merger.pixel[1]:
            log_fragment(merger, r, lane, z)
