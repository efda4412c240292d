"""Find a texture's target, describe its levels, and read their texels back."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Rectangle
from glports.tools.sanitizer.intercept import gl
from glports.tools.sanitizer.intercept.contexts import Context, drain_errors
from glports.tools.sanitizer.intercept.gl import GL, RefusedQuery, constant, integer, set_for_block
from glports.tools.sanitizer.snapshot import formats
from glports.tools.sanitizer.snapshot.formats import Aspect, ReadbackFormat
from glports.tools.sanitizer.snapshot.readback import TEXTURE, Key, Unreadable, read_attached, tightly_packed

FACES = range(0x8515, 0x851B)  # GL_TEXTURE_CUBE_MAP_POSITIVE_X and those after it
# What a shader reads from the legacy formats, whose one colour glGetTexImage gives as red.
# The numbers 0 to 3 are channels, 4 is the constant zero, and 5 is the constant one.
LEGACY_SWIZZLES = {
    "LUMINANCE": (0, 0, 0, 3),
    "INTENSITY": (0, 0, 0, 0),
    "ALPHA": (4, 4, 4, 0),
    "RED": (0, 1, 2, 3),
}


class TextureTarget(IntEnum):
    """OpenGL's texture targets, with the commonest first."""

    TEXTURE_2D = 0x0DE1
    TEXTURE_CUBE_MAP = 0x8513
    TEXTURE_2D_ARRAY = 0x8C1A
    TEXTURE_3D = 0x806F
    TEXTURE_RECTANGLE = 0x84F5
    TEXTURE_2D_MULTISAMPLE = 0x9100
    TEXTURE_CUBE_MAP_ARRAY = 0x9009
    TEXTURE_1D = 0x0DE0
    TEXTURE_1D_ARRAY = 0x8C18
    TEXTURE_2D_MULTISAMPLE_ARRAY = 0x9102
    TEXTURE_BUFFER = 0x8C2A

    def __init__(self, number: int) -> None:
        parts = self.name.split("_")
        self.binding = "_".join(["TEXTURE_BINDING", *parts[1:]])  # the state that holds the bound texture
        self.is_cube = "CUBE" in parts
        self.is_multisample = "MULTISAMPLE" in parts
        self.has_layers = self.is_cube or "ARRAY" in parts or "3D" in parts
        self.has_mipmaps = not (self.is_multisample or "RECTANGLE" in parts or "BUFFER" in parts)


class TextureLevel(NamedTuple):
    """One level of a texture: its colours, its depths or its stencil values."""

    target: TextureTarget
    texture: int
    number: int
    extent: tuple[int, int, int]  # layers and faces count as depth
    internal: int  # its internal format
    readback: ReadbackFormat
    samples: int
    swizzle: tuple[int, ...]  # that its format implies

    @property
    def key(self) -> Key:
        return Key(TEXTURE, self.texture, self.number, self.readback.aspect is Aspect.STENCIL)


# The levels of textures, each by its base level and the most that it may have.
MipmapChains: TypeAlias = dict[tuple[TextureLevel, int], list[TextureLevel]]


def unit_active(unit: int) -> AbstractContextManager[None]:
    return set_for_block(GL.glActiveTexture, GL.GL_ACTIVE_TEXTURE, GL.GL_TEXTURE0 + unit)


def texture_bound(target: TextureTarget, texture: int) -> AbstractContextManager[None]:
    return set_for_block(partial(GL.glBindTexture, target), constant(target.binding), texture)


def texture_at(target: int) -> int:
    """Return the texture that is bound to a target on the active unit. A proxy target has none."""
    target = GL.GL_TEXTURE_CUBE_MAP if target in FACES else target
    return next((integer(constant(each.binding)) for each in TextureTarget if each == target), 0)


def target_of(texture: int) -> TextureTarget:
    """Find a texture's target. Few drivers will say, but no other target will take the texture."""
    for target in TextureTarget:
        drain_errors()
        with (
            suppress(RefusedQuery),
            texture_bound(target, texture),
        ):  # an older context lacks some of the targets
            if not drain_errors():
                return target
    raise Unreadable(f"the texture {texture} has no target that is known")


def level_query(target: int, level: int) -> Callable[[str], int]:
    """Return a query for one level of the bound texture. A cube map's first face answers for it."""
    target = FACES[0] if target == GL.GL_TEXTURE_CUBE_MAP else target
    return gl.parameter_query(GL.glGetTexLevelParameteriv, target, level, prefix="TEXTURE_")


def describe_level(
    context: Context,
    target: TextureTarget,
    level: int,
    is_stencil: bool = False,
    base: TextureLevel | None = None,
) -> TextureLevel | None:
    """Describe one level of the bound texture, if it has that level. Given `base`, it needs fewer queries."""
    query = level_query(target, level)
    if not (width := query("WIDTH")):
        return None
    height, internal = query("HEIGHT"), query("INTERNAL_FORMAT")
    if target == GL.GL_TEXTURE_1D_ARRAY:
        extent = width, 1, height
    else:
        layers = query("DEPTH") if target.has_layers else 1
        extent = width, height, len(FACES) if target == GL.GL_TEXTURE_CUBE_MAP else layers
    if base and base.internal == internal:
        return base._replace(number=level, extent=extent)
    first_channel, stencil_bits = "RED", query("STENCIL_SIZE")
    if (depth_bits := query("DEPTH_SIZE")) and not (is_stencil and stencil_bits):
        readback = formats.depth_format(depth_bits, query("DEPTH_TYPE"))
    elif stencil_bits:
        readback = formats.STENCIL_FORMAT
    else:
        bits = [query(f"{each}_SIZE") for each in formats.CHANNELS]
        for legacy in ("LUMINANCE", "INTENSITY"):
            if context.is_compatible and (size := query(f"{legacy}_SIZE")):
                bits[0], first_channel = size, legacy
        component_type = query(f"{first_channel if bits[0] else 'ALPHA'}_TYPE")
        readback = formats.colour_format(formats.format_name(internal), tuple(bits), component_type)
    samples, swizzle = query("SAMPLES") if target.is_multisample else 0, LEGACY_SWIZZLES[first_channel]
    return TextureLevel(target, texture_at(target), level, extent, internal, readback, samples, swizzle)


def attach_layer(level: TextureLevel, z: int, point: int) -> None:
    """Attach one layer or face of a level to the read framebuffer."""
    target = FACES[z] if level.target == GL.GL_TEXTURE_CUBE_MAP else level.target
    if level.target.has_layers and target not in FACES:
        GL.glFramebufferTextureLayer(GL.GL_READ_FRAMEBUFFER, point, level.texture, level.number, z)
    else:
        GL.glFramebufferTexture2D(GL.GL_READ_FRAMEBUFFER, point, target, level.texture, level.number)


def must_attach(context: Context, level: TextureLevel) -> bool:
    """Say whether a level can be read only through a framebuffer."""
    return context.is_es or level.samples > 0 or level.readback.aspect is Aspect.STENCIL


def can_read_part(context: Context, level: TextureLevel) -> bool:
    """Say whether part_of gives what texels_of does. Two ways of reading need not round alike."""
    is_1d_array = level.target == GL.GL_TEXTURE_1D_ARRAY  # GL takes its layers for rows
    return must_attach(context, level) or (context.has("texture sub-images") and not is_1d_array)


def part_of(context: Context, level: TextureLevel, rectangle: Rectangle) -> np.ndarray:
    """Read part of a level, as an array [row, column, channel]."""
    readback, height, (columns, rows), layers = level.readback, level.extent[1], rectangle, []
    for z in range(rows.start // height, math.ceil(rows.stop / height)):
        own = range(max(rows.start - z * height, 0), min(rows.stop - z * height, height))
        if must_attach(context, level):
            resolved_as, attach = level.internal if level.samples else 0, partial(attach_layer, level, z)
            layers.append(read_attached(context, readback, resolved_as, attach, Rectangle(columns, own)))
            continue
        layers.append(texels := np.empty((len(own), len(columns), readback.format.channels), readback.scalar))
        box = columns.start, own.start, z, len(columns), len(own), 1
        with tightly_packed(context):
            GL.glGetTextureSubImage(
                level.texture, level.number, *box, *readback.for_reading, texels.nbytes, texels
            )
            if drain_errors():
                raise Unreadable(f"the driver will not read back {readback.format.name}")
    return np.concatenate(layers)


def texels_of(context: Context, level: TextureLevel, get_image: Any = None) -> np.ndarray:
    """Read a level's texels as an array [z, y, x, channel], in the scalar type of its readback format.

    Samples are resolved. `get_image`, if given, is called in place of glGetTexImage.
    """
    readback, (width, height, depth) = level.readback, level.extent
    if must_attach(context, level):
        return part_of(context, level, Rectangle.around(level.extent)).reshape(depth, height, width, -1)
    texels = np.empty((depth, height, width, readback.format.channels), readback.scalar)
    is_cube = level.target == GL.GL_TEXTURE_CUBE_MAP
    if level.texture and not GL.glIsTexture(level.texture):
        raise Unreadable(f"the texture {level.texture} has been deleted")
    with texture_bound(level.target, level.texture), tightly_packed(context):
        # A call from C may have resized it since it was described, and the driver would overrun the array.
        if (
            now := describe_level(context, level.target, level.number, base=level)
        ) and now.extent != level.extent:
            raise Unreadable(f"the texture {level.texture} has been resized")
        for target, array in zip(FACES, texels, strict=True) if is_cube else [(level.target, texels)]:
            if not is_cube or level_query(target, level.number)("WIDTH") == width:
                (get_image or GL.glGetTexImage)(int(target), level.number, *readback.for_reading, array)
        if drain_errors():
            raise Unreadable(f"the driver will not read back {readback.format.name}")
    return texels
