"""Find what is attached to a framebuffer: textures, renderbuffers or the window's buffers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Level, Rectangle
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.gl import GL, constant, integer, parameter_query
from glports.tools.sanitizer.snapshot import formats, readback, textures
from glports.tools.sanitizer.snapshot.formats import Aspect, ReadbackFormat
from glports.tools.sanitizer.snapshot.memory import Memory, layer_of
from glports.tools.sanitizer.snapshot.readback import RENDERBUFFER, TEXTURE, WINDOW, Key, Unreadable
from glports.tools.sanitizer.snapshot.texel_cache import PartReader
from glports.tools.sanitizer.snapshot.windows import read_window, window_size

COLOR, DEPTH, STENCIL = Aspect
FRONT, BACK, WINDOW_DEPTH = range(3)  # the levels in a window's keys


class AttachedImage(NamedTuple):
    """One attachment. It is not read until `read` is called, which gives all its layers."""

    key: Key
    readback: ReadbackFormat
    extent: tuple[int, int, int]
    layer: int | None  # None if all are attached
    samples: int
    read: Callable[[], np.ndarray]
    read_part: PartReader | None

    def level(self, memory: Memory) -> Level:
        """Read the attached texels.

        If they cannot be read back, as depths cannot in OpenGL ES, any test against them may pass or fail.
        """
        try:
            whole = memory.texels(
                self.key, self.readback, self.extent, self.read, self.samples > 0, read_part=self.read_part
            )
        except Unreadable:
            ones = partial(np.ones, (*self.extent, self.readback.format.channels), self.readback.scalar)
            whole = memory.texels(self.key, self.readback, self.extent, ones, is_resolved=True)
        return whole if self.layer is None else layer_of(whole, self.layer)


def attachment_format(query: Callable[[str], int], point: int | Aspect, internal: int = 0) -> ReadbackFormat:
    """Return the format of a renderbuffer, or of a window's buffer, which has no internal format."""
    if point is STENCIL:
        return formats.STENCIL_FORMAT
    if point is DEPTH:
        return formats.depth_format(query("DEPTH_SIZE"), query("COMPONENT_TYPE"))
    bits = tuple(query(f"{each}_SIZE") for each in formats.CHANNELS)
    encoding = "SRGB" if query("COLOR_ENCODING") == GL.GL_SRGB else "RGB"
    name = formats.format_name(internal) if internal else f"the window's {encoding}"
    return formats.colour_format(name, bits, query("COMPONENT_TYPE"))


class Attachments:
    """The attachments of the framebuffer that is bound for drawing, or for reading."""

    def __init__(self, context: Context, for_reading: bool = False) -> None:
        self.context = context
        self.target = GL.GL_READ_FRAMEBUFFER if for_reading else GL.GL_DRAW_FRAMEBUFFER
        self.name = integer(GL.GL_READ_FRAMEBUFFER_BINDING if for_reading else GL.GL_DRAW_FRAMEBUFFER_BINDING)
        self.is_complete = GL.glCheckFramebufferStatus(self.target) == GL.GL_FRAMEBUFFER_COMPLETE
        self.size: tuple[int, int] | None = None  # of the window, once it has been found

    def colours(self) -> dict[int, AttachedImage]:
        """Return the colour attachments, by the index of their draw buffer."""
        buffers = (integer(GL.GL_DRAW_BUFFER0 + n) for n in range(integer(GL.GL_MAX_DRAW_BUFFERS)))
        return {n: found for n, buffer in enumerate(buffers) if buffer and (found := self.at(buffer))}

    def at(self, point: int | Aspect) -> AttachedImage | None:
        """Return the attachment at a point, which is DEPTH, STENCIL, or what glDrawBuffer takes."""
        if not self.is_complete:
            return None
        is_es, names_front = self.context.is_es, point in (GL.GL_FRONT, GL.GL_FRONT_LEFT)
        is_front = names_front or not (is_es or integer(GL.GL_DOUBLEBUFFER))
        if isinstance(point, Aspect):
            number = constant(f"{point}_ATTACHMENT" if self.name else point)
        elif self.name or is_es:
            number = point
        else:
            number = GL.GL_FRONT_LEFT if is_front else GL.GL_BACK_LEFT
        getter = GL.glGetFramebufferAttachmentParameteriv
        query = parameter_query(getter, self.target, number, prefix="FRAMEBUFFER_ATTACHMENT_")
        if not (kind := query("OBJECT_TYPE")):
            return None
        if kind == GL.GL_TEXTURE:
            return self.of_texture(query, point)
        return self.of_renderbuffer(query, point) if self.name else self.of_window(query, point, is_front)

    def of_texture(self, query: Callable[[str], int], point: int | Aspect) -> AttachedImage:
        context, name = self.context, query("OBJECT_NAME")
        with textures.texture_bound(target := textures.target_of(name), name):
            if not (
                level := textures.describe_level(context, target, query("TEXTURE_LEVEL"), point is STENCIL)
            ):
                raise Unreadable(f"the attached texture {name} has no such level")
        face = query("TEXTURE_CUBE_MAP_FACE") if target == GL.GL_TEXTURE_CUBE_MAP else 0
        first_layer = textures.FACES.index(face) if face else query("TEXTURE_LAYER")
        layer = None if context.has("layers") and query("LAYERED") else first_layer
        key = Key(TEXTURE, name, level.number, point is STENCIL)
        read = partial(textures.texels_of, context, level)
        read_part = (
            partial(textures.part_of, context, level) if textures.can_read_part(context, level) else None
        )
        return AttachedImage(key, level.readback, level.extent, layer, level.samples, read, read_part)

    def of_renderbuffer(self, query: Callable[[str], int], point: int | Aspect) -> AttachedImage:
        storage = parameter_query(GL.glGetRenderbufferParameteriv, GL.GL_RENDERBUFFER, prefix="RENDERBUFFER_")
        with readback.renderbuffer_bound(name := query("OBJECT_NAME")):
            width, height, internal, samples = map(storage, ("WIDTH", "HEIGHT", "INTERNAL_FORMAT", "SAMPLES"))

        def attach(to: int) -> None:
            GL.glFramebufferRenderbuffer(GL.GL_READ_FRAMEBUFFER, to, GL.GL_RENDERBUFFER, name)

        key, format = Key(RENDERBUFFER, name, 0, point is STENCIL), attachment_format(query, point, internal)
        resolved_as = internal if samples else 0
        read = partial(readback.read_attached, self.context, format, resolved_as, attach)
        extent = width, height, 1
        return AttachedImage(
            key, format, extent, None, samples, partial(read, Rectangle.around(extent)), read
        )

    def of_window(self, query: Callable[[str], int], point: int | Aspect, is_front: bool) -> AttachedImage:
        samples, format = integer(GL.GL_SAMPLES), attachment_format(query, point)
        buffer, colour_level = (GL.GL_FRONT, FRONT) if is_front else (GL.GL_BACK, BACK)
        level = WINDOW_DEPTH if isinstance(point, Aspect) else colour_level
        size = self.size = self.size or window_size(self.context, buffer)
        key = Key(WINDOW, id(self.context), level, point is STENCIL)
        read, extent = partial(read_window, self.context, buffer, format), (*size, 1)
        return AttachedImage(
            key, format, extent, None, samples, partial(read, Rectangle.around(extent)), read
        )
