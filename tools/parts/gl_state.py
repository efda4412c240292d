"""The program's GL state, set aside while a part works and then put back.

The passes were written for a context of their own. They bind what they like, and count on GL's defaults for
the rest. So these tables name all that they change, and all that they count on. What says where the picture
goes is the program's: the framebuffer, the viewport, the range of depths and the clip control.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from OpenGL import GL
from OpenGL.error import GLError
from OpenGL.raw.GL.VERSION import GL_1_0, GL_3_0

from glports.ports.shared.daylight import REFLECTANCE_UNIT, SKY_UNIT
from glports.ports.shared.materials import MAP_UNITS, TANGENT_UNIT
from glports.ports.shared.shadows import SHADOW_UNIT

TEXTURE_UNITS = 0, 1  # that any part may use
UNITS_OF_A_STAGE = 16  # on a Mac
STORAGE_BINDINGS = 8
CLIP_DISTANCES = 8
Integers = ctypes.c_int * 2  # some drivers give two for GL_POLYGON_MODE


class Setting(NamedTuple):
    """One piece of GL's state."""

    read: Callable[[], Any]
    write: Callable[[Any], object]
    wanted: Any = None  # what the passes count on finding, if anything
    is_changed: bool = True  # by the passes. If not, it is written only when it is not as wanted


@contextmanager
def set_aside(settings: Sequence[Setting]) -> Iterator[None]:
    """They are put back last first, so one that disturbs another must come after it."""
    found = [(each, each.read()) for each in settings]
    disturbed = [(each, value) for each, value in found if each.is_changed or value != each.wanted]
    try:
        for each, _ in disturbed:
            if each.wanted is not None:
                each.write(each.wanted)
        GL.glActiveTexture(GL.GL_TEXTURE0)  # last, since the setting of any unit makes that unit active
        yield
    finally:
        for each, value in reversed(disturbed):
            each.write(value)


def raw_integer(name: int, index: int | None = None) -> int:
    """A frame asks about a hundred times, and PyOpenGL's raw functions take a third as long as its own."""
    values = Integers()
    if index is None:
        GL_1_0.glGetIntegerv(name, values)
    else:
        GL_3_0.glGetIntegeri_v(name, index, values)
    return values[0]


def number(name: int, write: Callable[[int], object], wanted: int | None = None) -> Setting:
    return Setting(partial(raw_integer, name), write, wanted)


def default(name: int, write: Callable[[int], object], wanted: int) -> Setting:
    return Setting(partial(raw_integer, name), write, wanted, is_changed=False)


def switch(name: int, wanted: bool = False, is_changed: bool = False, index: int | None = None) -> Setting:
    if index is None:
        return Setting(
            lambda: bool(GL.glIsEnabled(name)),
            lambda is_on: (GL.glEnable if is_on else GL.glDisable)(name),
            wanted,
            is_changed,
        )
    return Setting(
        lambda: bool(GL.glIsEnabledi(name, index)),
        lambda is_on: (GL.glEnablei if is_on else GL.glDisablei)(name, index),
        wanted,
        is_changed,
    )


def buffer_binding(target: int, name: int) -> Setting:
    return number(name, partial(GL.glBindBuffer, target))


def texture_binding(unit: int, target: int, name: int) -> Setting:
    def read() -> int:
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        return raw_integer(name)

    def write(texture: int) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        GL.glBindTexture(target, texture)

    return Setting(read, write)


def sampler_binding(unit: int) -> Setting:
    """A sampler object would overrule a texture's own filters."""

    def read() -> int:
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        return raw_integer(GL.GL_SAMPLER_BINDING)

    return Setting(read, partial(GL.glBindSampler, unit), 0, is_changed=False)


def storage_binding(index: int) -> Setting:
    def read() -> tuple[int, int, int]:
        buffer = raw_integer(GL.GL_SHADER_STORAGE_BUFFER_BINDING, index)
        start, size = (ctypes.c_int64 * 1)(), (ctypes.c_int64 * 1)()
        if buffer:
            GL.glGetInteger64i_v(GL.GL_SHADER_STORAGE_BUFFER_START, index, start)
            GL.glGetInteger64i_v(GL.GL_SHADER_STORAGE_BUFFER_SIZE, index, size)
        return buffer, start[0], size[0]

    def write(bound: tuple[int, int, int]) -> None:
        buffer, start, size = bound
        if size:
            GL.glBindBufferRange(GL.GL_SHADER_STORAGE_BUFFER, index, buffer, start, size)
        else:
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, index, buffer)

    return Setting(read, write)


def use_program(program: int) -> None:
    """A program that was deleted while it was in use is gone as soon as another is used."""
    GL.glUseProgram(program if GL.glIsProgram(program) else 0)


def bindings(has_compute: bool) -> list[Setting]:
    """What the passes bind in order to step, to draw, or to be read."""
    settings = [
        number(GL.GL_CURRENT_PROGRAM, use_program),
        number(GL.GL_ACTIVE_TEXTURE, GL.glActiveTexture),
        buffer_binding(GL.GL_ARRAY_BUFFER, GL.GL_ARRAY_BUFFER_BINDING),
        buffer_binding(GL.GL_COPY_READ_BUFFER, GL.GL_COPY_READ_BUFFER_BINDING),
    ]
    if has_compute:
        settings += [
            buffer_binding(GL.GL_DISPATCH_INDIRECT_BUFFER, GL.GL_DISPATCH_INDIRECT_BUFFER_BINDING),
            buffer_binding(GL.GL_DRAW_INDIRECT_BUFFER, GL.GL_DRAW_INDIRECT_BUFFER_BINDING),
            buffer_binding(GL.GL_SHADER_STORAGE_BUFFER, GL.GL_SHADER_STORAGE_BUFFER_BINDING),
            *map(storage_binding, range(STORAGE_BINDINGS)),
            texture_binding(0, GL.GL_TEXTURE_BUFFER, GL.GL_TEXTURE_BINDING_BUFFER),
        ]
    return settings


def buffer_textures() -> list[Setting]:
    """Apple's driver may crash if any buffer changes while one of these is bound."""
    target, name = GL.GL_TEXTURE_BUFFER, GL.GL_TEXTURE_BINDING_BUFFER
    bound = (texture_binding(unit, target, name) for unit in range(UNITS_OF_A_STAGE))
    return [each._replace(wanted=0, is_changed=False) for each in bound]


def mesh_bindings() -> list[Setting]:
    return [
        number(GL.GL_VERTEX_ARRAY_BINDING, GL.glBindVertexArray),
        *(texture_binding(unit, GL.GL_TEXTURE_2D, GL.GL_TEXTURE_BINDING_2D) for unit in TEXTURE_UNITS),
    ]


def no_unpack_buffer() -> Setting:
    """With one bound, glTexImage2D would take its pixels from there."""
    return default(GL.GL_PIXEL_UNPACK_BUFFER_BINDING, partial(GL.glBindBuffer, GL.GL_PIXEL_UNPACK_BUFFER), 0)


def unpack_layout() -> list[Setting]:
    """How an upload finds its pixels."""
    layout = {
        GL.GL_UNPACK_ALIGNMENT: 4,
        GL.GL_UNPACK_ROW_LENGTH: 0,
        GL.GL_UNPACK_IMAGE_HEIGHT: 0,
        GL.GL_UNPACK_SKIP_IMAGES: 0,
        GL.GL_UNPACK_SKIP_ROWS: 0,
        GL.GL_UNPACK_SKIP_PIXELS: 0,
        GL.GL_UNPACK_SWAP_BYTES: 0,
    }
    return [default(name, partial(GL.glPixelStorei, name), wanted) for name, wanted in layout.items()]


def making_state() -> list[Setting]:
    """What else matters while a part is being made."""
    return [
        *mesh_bindings(),
        buffer_binding(GL.GL_COPY_WRITE_BUFFER, GL.GL_COPY_WRITE_BUFFER_BINDING),
        no_unpack_buffer(),
        *unpack_layout(),
    ]


def lighting_state(has_compute: bool) -> list[Setting]:
    """What else matters to a part that is lit. A draw uploads the sky whenever that changes."""
    flat = sorted({SHADOW_UNIT, REFLECTANCE_UNIT, *MAP_UNITS.values()} - set(TEXTURE_UNITS))
    tangents = texture_binding(TANGENT_UNIT, GL.GL_TEXTURE_BUFFER, GL.GL_TEXTURE_BINDING_BUFFER)
    return [
        *(texture_binding(unit, GL.GL_TEXTURE_2D, GL.GL_TEXTURE_BINDING_2D) for unit in flat),
        texture_binding(SKY_UNIT, GL.GL_TEXTURE_3D, GL.GL_TEXTURE_BINDING_3D),
        *([tangents] if has_compute else []),
        *map(sampler_binding, [*flat, SKY_UNIT]),
        *unpack_layout(),
    ]


def blend_state(version: tuple[int, int]) -> list[Setting]:
    """Each draw buffer has its own, and a pass's glEnable or glBlendFunc sets those of all."""
    factors = GL.GL_BLEND_SRC_RGB, GL.GL_BLEND_DST_RGB, GL.GL_BLEND_SRC_ALPHA, GL.GL_BLEND_DST_ALPHA
    equations = GL.GL_BLEND_EQUATION_RGB, GL.GL_BLEND_EQUATION_ALPHA
    adding = [GL.GL_FUNC_ADD] * 2
    draw_buffers = range(raw_integer(GL.GL_MAX_DRAW_BUFFERS))

    def several(names: Sequence[int], write: Callable[..., object], index: int | None = None) -> Setting:
        which = () if index is None else (index,)
        return Setting(
            lambda: [raw_integer(name, index) for name in names], lambda found: write(*which, *found)
        )

    settings = [switch(GL.GL_BLEND, is_changed=True, index=index) for index in draw_buffers]
    if version >= (4, 0):
        settings += [several(factors, GL.glBlendFuncSeparatei, index) for index in draw_buffers]
        equation = several(equations, GL.glBlendEquationSeparatei, 0)
    else:
        settings.append(several(factors, GL.glBlendFuncSeparate))
        equation = several(equations, GL.glBlendEquationSeparate)
    return [*settings, equation._replace(wanted=adding, is_changed=False)]


def colour_mask(index: int) -> Setting:
    """The shaders have one output. Any further draw buffer would be given undefined values."""

    def read() -> list[bool]:
        GL_3_0.glGetBooleani_v(GL.GL_COLOR_WRITEMASK, index, mask := (ctypes.c_ubyte * 4)())
        return list(map(bool, mask))

    return Setting(read, lambda mask: GL.glColorMaski(index, *mask), [index == 0] * 4, is_changed=False)


def polygon_mode() -> list[Setting]:
    """Some drivers will not tell a core context its mode. Then it could not be put back, so it stays."""
    with suppress(GLError):
        raw_integer(GL.GL_POLYGON_MODE)
        if not GL.glGetError():  # in a program's second context, PyOpenGL may not have looked
            return [default(GL.GL_POLYGON_MODE, partial(GL.glPolygonMode, GL.GL_FRONT_AND_BACK), GL.GL_FILL)]
    return []


def draw_state(version: tuple[int, int]) -> list[Setting]:
    """What else matters in a draw, but for the colour masks."""
    off = [
        GL.GL_RASTERIZER_DISCARD,
        GL.GL_PRIMITIVE_RESTART,
        GL.GL_DEPTH_CLAMP,
        GL.GL_POLYGON_OFFSET_FILL,
        GL.GL_POLYGON_SMOOTH,
        GL.GL_STENCIL_TEST,
        GL.GL_SAMPLE_ALPHA_TO_COVERAGE,
        GL.GL_SAMPLE_ALPHA_TO_ONE,
        GL.GL_SAMPLE_COVERAGE,
        GL.GL_SAMPLE_MASK,
        GL.GL_COLOR_LOGIC_OP,
        GL.GL_FRAMEBUFFER_SRGB,  # the shaders encode their own colours
        *(GL.GL_CLIP_DISTANCE0 + n for n in range(CLIP_DISTANCES)),
    ]
    if raw_integer(GL.GL_CONTEXT_PROFILE_MASK) & GL.GL_CONTEXT_COMPATIBILITY_PROFILE_BIT:
        off += [GL.GL_ALPHA_TEST, GL.GL_POLYGON_STIPPLE]
    return [
        *mesh_bindings(),
        *map(sampler_binding, TEXTURE_UNITS),
        *map(switch, off),
        switch(GL.GL_MULTISAMPLE, wanted=True),
        switch(GL.GL_SCISSOR_TEST, index=0 if version >= (4, 1) else None),  # each viewport has its own
        switch(GL.GL_DEPTH_TEST, wanted=True, is_changed=True),
        switch(GL.GL_CULL_FACE, is_changed=True),
        number(GL.GL_DEPTH_FUNC, GL.glDepthFunc),
        number(GL.GL_DEPTH_WRITEMASK, GL.glDepthMask, GL.GL_TRUE),
        number(GL.GL_CULL_FACE_MODE, GL.glCullFace, GL.GL_BACK),
        number(GL.GL_FRONT_FACE, GL.glFrontFace, GL.GL_CCW),
        no_unpack_buffer(),  # the particles' layer grows with the viewport
        *polygon_mode(),
        *blend_state(version),
    ]


def colour_targets() -> list[int]:
    """The draw buffers that lead anywhere. A shadow map has none."""
    is_window = not raw_integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    kind = GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE
    return [
        index
        for index in range(raw_integer(GL.GL_MAX_DRAW_BUFFERS))
        if (attachment := raw_integer(GL.GL_DRAW_BUFFER0 + index))
        and (is_window or GL.glGetFramebufferAttachmentParameteriv(GL.GL_DRAW_FRAMEBUFFER, attachment, kind))
    ]


def is_drawing_floats() -> bool:
    """Whether the first draw buffer can hold a colour above 1. A window's is taken not to."""
    if not raw_integer(GL.GL_DRAW_FRAMEBUFFER_BINDING) or 0 not in colour_targets():
        return False
    attachment, question = raw_integer(GL.GL_DRAW_BUFFER0), GL.GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE
    return (
        GL.glGetFramebufferAttachmentParameteriv(GL.GL_DRAW_FRAMEBUFFER, attachment, question) == GL.GL_FLOAT
    )
