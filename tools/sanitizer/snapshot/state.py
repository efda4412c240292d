"""Query the state of the fixed-function stages: the rasteriser, the tests, blending and the write masks."""

import re
from collections.abc import Iterator
from contextlib import suppress

from glports.cpu_reference.pixels.coverage import BACK, FRONT
from glports.cpu_reference.pixels.raster import Raster
from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import (
    Blend,
    Colour,
    Framebuffer,
    RasterState,
    Stencil,
    Viewport,
)
from glports.cpu_reference.softgpu.program import Program
from glports.tools.sanitizer.findings import Violation
from glports.tools.sanitizer.intercept import gl
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.gl import GL, RefusedQuery, constant, floats, integer, query_array
from glports.tools.sanitizer.snapshot import recorded_state
from glports.tools.sanitizer.snapshot.framebuffers import DEPTH, STENCIL, Attachments
from glports.tools.sanitizer.snapshot.memory import Memory, Usage, Use
from glports.tools.sanitizer.snapshot.programs import LinkedProgram
from glports.tools.sanitizer.snapshot.readback import TEXTURE, Unreadable

BLEND_EQUATIONS = 0x8006, 0x8007, 0x8008, 0x800A, 0x800B  # all but the "advanced" ones
USUAL_SAMPLES = (0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875)
NOT_MODELLED = {
    "COLOR_LOGIC_OP": SkipReason.LOGIC_OP,
    "LINE_SMOOTH": SkipReason.SMOOTHING,
    "POLYGON_SMOOTH": SkipReason.SMOOTHING,
}
LEGACY_NOT_MODELLED = {
    "POINT_SMOOTH": SkipReason.SMOOTHING,
    "LINE_STIPPLE": SkipReason.STIPPLE,
    "POLYGON_STIPPLE": SkipReason.STIPPLE,
    "VERTEX_PROGRAM_TWO_SIDE": SkipReason.TWO_SIDED_COLOURS,
}


def is_enabled(name: str) -> bool:
    return bool(GL.glIsEnabled(constant(name)))


def integer_state(name: str) -> int:
    return integer(constant(name))


def skip_reasons_of(context: Context) -> list[SkipReason]:
    capabilities = NOT_MODELLED | LEGACY_NOT_MODELLED if context.is_compatible else NOT_MODELLED
    return [reason for name, reason in capabilities.items() if not context.is_es and is_enabled(name)]


def viewport_of(context: Context, index: int) -> Viewport:
    if not index:
        scissor = (
            query_array(GL.glGetIntegerv, GL.GL_SCISSOR_BOX, count=4) if is_enabled("SCISSOR_TEST") else None
        )
        return Viewport(floats(GL.GL_VIEWPORT, 4), floats(GL.GL_DEPTH_RANGE, 2), scissor)
    rectangle = gl.query_floats(GL.glGetFloati_v, GL.GL_VIEWPORT, index, count=4)
    depths, scissor = gl.query_floats(GL.glGetFloati_v, GL.GL_DEPTH_RANGE, index, count=2), None
    if GL.glIsEnabledi(GL.GL_SCISSOR_TEST, index):
        scissor = query_array(GL.glGetIntegeri_v, GL.GL_SCISSOR_BOX, index, count=4)
    return Viewport(rectangle, depths, scissor)


def raster_of(context: Context, size: tuple[int, ...]) -> Raster:
    least, greatest = floats(GL.GL_ALIASED_POINT_SIZE_RANGE if context.is_es else GL.GL_POINT_SIZE_RANGE, 2)
    granularity = 0.125 if context.is_es else floats(GL.GL_POINT_SIZE_GRANULARITY)[0]
    if context.is_compatible and not is_enabled("POINT_SPRITE"):  # then a size is a whole number
        granularity = max(granularity, 1)
    raster = Raster(size[0], size[1], 2.0 ** -integer_state("SUBPIXEL_BITS"), least, greatest, granularity)
    with suppress(RefusedQuery):  # a core context need not know of this range
        raster = raster._replace(point_greatest_aliased=floats(GL.GL_ALIASED_POINT_SIZE_RANGE, 2)[1])
    return raster


def writes_output(name: str, linked: LinkedProgram, program: Program | None) -> bool:
    """Whether a shader writes a built-in output. If it has not been translated, its source has to tell."""
    return any(program.outputs[n].site for n in program.slots_of(name)) if program else name in linked.source


def rasterising_of(
    memory: Memory, size: tuple[int, ...], linked: LinkedProgram, program: Program | None
) -> RasterState:
    """Query the rasteriser's state. `linked` and `program` are those of the last stage before it."""
    context, is_desktop = memory.context, not memory.context.is_es
    selects_viewport = context.has("viewports") and writes_output("gl_ViewportIndex", linked, program)
    count = integer_state("MAX_VIEWPORTS") if selects_viewport else 1
    faces = {GL.GL_FRONT: FRONT, GL.GL_BACK: BACK}
    culls = faces.get(integer_state("CULL_FACE_MODE"), FRONT | BACK) if is_enabled("CULL_FACE") else 0
    planes = range(integer_state("MAX_CLIP_DISTANCES") if is_desktop else 0)
    clips = tuple(n for n in planes if GL.glIsEnabled(GL.GL_CLIP_DISTANCE0 + n))
    if clips and context.is_compatible and not writes_output("gl_ClipDistance", linked, program):
        memory.skip_reasons.append(SkipReason.CLIP_PLANES)
        clips = ()
    front_mode, back_mode = recorded_state.polygon_modes(context)
    if context.is_compatible and front_mode != back_mode:
        memory.skip_reasons.append(SkipReason.TWO_POLYGON_MODES)
    offset = (0.0, 0.0, 0.0)
    if is_enabled(
        "POLYGON_OFFSET_" + {GL.GL_FILL: "FILL", GL.GL_LINE: "LINE", GL.GL_POINT: "POINT"}[front_mode]
    ):
        clamp = floats(GL.GL_POLYGON_OFFSET_CLAMP)[0] if context.has("offset clamp") else 0.0
        offset = floats(GL.GL_POLYGON_OFFSET_FACTOR)[0], floats(GL.GL_POLYGON_OFFSET_UNITS)[0], clamp
    has_clip_control = context.has("clip control")
    return RasterState(
        raster_of(context, size),
        tuple(viewport_of(context, index) for index in range(count)),
        culls,
        front_is_clockwise=integer_state("FRONT_FACE") == GL.GL_CW,
        origin_is_top=has_clip_control and integer_state("CLIP_ORIGIN") == GL.GL_UPPER_LEFT,
        near=0.0 if has_clip_control and integer_state("CLIP_DEPTH_MODE") == GL.GL_ZERO_TO_ONE else -1.0,
        clamps_depth=context.has("depth clamp") and is_enabled("DEPTH_CLAMP"),
        clip_distances=clips,
        polygon_mode=front_mode,
        offset=offset,
        line_width=floats(GL.GL_LINE_WIDTH)[0],
        point_size=floats(GL.GL_POINT_SIZE)[0]
        if is_desktop and not is_enabled("PROGRAM_POINT_SIZE")
        else None,
        sprites_start_below=is_desktop and integer_state("POINT_SPRITE_COORD_ORIGIN") == GL.GL_LOWER_LEFT,
        shades_flat=context.is_compatible and integer_state("SHADE_MODEL") == GL.GL_FLAT,
    )


def colour_mask(context: Context, index: int) -> tuple[bool, ...]:
    if context.has("per-buffer blending") or (context.has("OpenGL 3") and not context.is_es):
        return tuple(map(bool, query_array(GL.glGetIntegeri_v, GL.GL_COLOR_WRITEMASK, index, count=4)))
    return tuple(map(bool, query_array(GL.glGetIntegerv, GL.GL_COLOR_WRITEMASK, count=4)))


def blend_of(memory: Memory, index: int) -> Blend | None:
    is_per_buffer = memory.context.has("per-buffer blending")

    def query(name: str) -> tuple[int, ...]:
        """Return a parameter for the colour and for alpha."""
        pair = (constant(f"BLEND_{name}_{part}") for part in ("RGB", "ALPHA"))
        return tuple(
            gl.query_integer(GL.glGetIntegeri_v, n, index) if is_per_buffer else integer(n) for n in pair
        )

    has_indexed_enable = is_per_buffer or memory.context.version == (3, 3)
    if not (GL.glIsEnabledi(GL.GL_BLEND, index) if has_indexed_enable else is_enabled("BLEND")):
        return None
    if (equations := query("EQUATION"))[0] not in BLEND_EQUATIONS:
        memory.skip_reasons.append(SkipReason.ADVANCED_BLEND)
        return None
    return Blend(equations, query("SRC"), query("DST"))


def stencil_of(prefix: str) -> Stencil:
    """Query the stencil state of one face, and reduce it to the eight bits of a stencil buffer."""
    names = "FUNC", "REF", "VALUE_MASK", "WRITEMASK", "FAIL", "PASS_DEPTH_FAIL", "PASS_DEPTH_PASS"
    function, reference, read_mask, write_mask, *operations = (
        integer_state(f"{prefix}_{name}") for name in names
    )
    return Stencil(function, min(max(reference, 0), 255), read_mask & 255, write_mask & 255, *operations)


def output_locations(context: Context, linked: LinkedProgram, program: Program) -> dict[str, tuple[int, int]]:
    """Return the location and the dual-source index of each output of a fragment shader."""
    if linked.output_locations is None:
        locations = {}
        for name in {slot.name for slot in program.outputs if slot.origin}:
            if legacy := re.fullmatch(r"gl_FragData\[(\d)\]", name):
                locations[name] = int(legacy[1]), 0
            elif not name.startswith("gl_"):
                # Apple's driver gets the elements of an array wrong, so ask for the whole and count on.
                array, _, element = name.encode().removesuffix(b"]").partition(b"[")
                first = GL.glGetFragDataLocation(linked.name, array)
                index = (
                    GL.glGetFragDataIndex(linked.name, array) if context.has("dual-source blending") else 0
                )
                locations[name] = first + int(element or 0) if first >= 0 else first, index
        linked.output_locations = locations
    return linked.output_locations


def sample_positions(context: Context, samples: int) -> tuple[tuple[float, ...], ...]:
    """Return where a pixel's samples lie. Where that cannot be asked, the usual four stand for them."""
    if not (samples and (context.is_es or is_enabled("MULTISAMPLE"))):
        return ()
    if not context.has("sample positions"):
        return USUAL_SAMPLES
    return tuple(
        gl.query_floats(GL.glGetMultisamplefv, GL.GL_SAMPLE_POSITION, n, count=2) for n in range(samples)
    )


def framebuffer_of(
    memory: Memory, attachments: Attachments, locations: dict[str, tuple[int, int]]
) -> tuple[Framebuffer, tuple[int, ...]]:
    """Return a draw's framebuffer and its size.

    An attachment that the draw can neither change nor be tested by is not read.
    """
    context, attached = memory.context, attachments.colours()
    depth, stencil = attachments.at(DEPTH), attachments.at(STENCIL)
    if extents := [each.extent for each in (*attached.values(), depth, stencil) if each]:
        size = tuple(map(min, zip(*extents, strict=True)))
    else:
        query = gl.parameter_query(GL.glGetFramebufferParameteriv, attachments.target, prefix="FRAMEBUFFER_")
        size = query("DEFAULT_WIDTH"), query("DEFAULT_HEIGHT")
    if not all(size[:2]):
        raise Unreadable("the size of its framebuffer cannot be told")
    depth, stencil = (
        depth if is_enabled("DEPTH_TEST") else None,
        stencil if is_enabled("STENCIL_TEST") else None,
    )
    allows_srgb = is_enabled("FRAMEBUFFER_SRGB") if context.has("sRGB framebuffers") else context.is_es
    colours = []
    for index, each in attached.items():
        if any(mask := colour_mask(context, index)):
            encodes = each.readback.format.is_srgb and allows_srgb
            colours.append(Colour(each.level(memory), index, mask, blend_of(memory, index), encodes))
    used = filter(None, [*(attached[each.location] for each in colours), depth, stencil])
    memory.uses += [Use(each.key, Usage.ATTACHMENT) for each in used if each.key.kind == TEXTURE]
    is_alpha_tested = context.is_compatible and is_enabled("ALPHA_TEST")
    alpha_test = (
        (integer_state("ALPHA_TEST_FUNC"), floats(GL.GL_ALPHA_TEST_REF)[0]) if is_alpha_tested else None
    )
    framebuffer = Framebuffer(
        tuple(colours),
        locations,
        depth=depth and depth.level(memory),
        depth_function=integer_state("DEPTH_FUNC"),
        writes_depth=bool(integer_state("DEPTH_WRITEMASK")),
        stencil=stencil and stencil.level(memory),
        faces=(stencil_of("STENCIL"), stencil_of("STENCIL_BACK")) if stencil else (Stencil(), Stencil()),
        alpha_test=alpha_test or (GL.GL_ALWAYS, 0.0),
        blend_colour=floats(GL.GL_BLEND_COLOR, 4),
        samples=(samples := integer_state("SAMPLES")),
        sample_positions=sample_positions(context, samples),
        shades_samples=bool(
            samples
            and context.has("sample shading")
            and is_enabled("SAMPLE_SHADING")
            and floats(GL.GL_MIN_SAMPLE_SHADING_VALUE)[0] * samples > 1
        ),
        is_window=not attachments.name,
        allows_srgb=allows_srgb,
    )
    return framebuffer, size


def output_type_violations(program: Program, framebuffer: Framebuffer) -> Iterator[Violation]:
    """Find the outputs that write a float to an integer attachment, or the reverse."""
    for colour in framebuffer.colours:
        format = colour.level.format
        for slot in program.outputs:
            is_written = slot.site and framebuffer.locations.get(slot.name) == (colour.location, 0)
            if is_written and not slot.row and (slot.kind == Kind.FLOAT) != (format.kind == Kind.FLOAT):
                fault = f"{slot.name} is {slot.kind.name.lower()}, and its attachment is {format.name}"
                yield Violation(f"output type: {fault}, so what it holds is undefined")
