"""Read a buffer or a framebuffer attachment back, and leave all GL state as it was."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from enum import StrEnum, auto
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.snapshot import Rectangle
from glports.cpu_reference.softgpu.program import Unsupported
from glports.tools.sanitizer.intercept import gl
from glports.tools.sanitizer.intercept.contexts import Context, drain_errors
from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.gl import GL, constant, integer, query_integer, set_for_block
from glports.tools.sanitizer.snapshot.formats import Aspect, ReadbackFormat, gl_type_of

PACKING = {"ALIGNMENT": 1, "ROW_LENGTH": 0, "SKIP_PIXELS": 0, "SKIP_ROWS": 0}
DESKTOP_PACKING = {"IMAGE_HEIGHT": 0, "SKIP_IMAGES": 0, "SWAP_BYTES": 0}
Attach: TypeAlias = Callable[[int], None]  # attaches an image at a point of the read framebuffer


class ObjectType(StrEnum):
    BUFFER = auto()
    TEXTURE = auto()
    RENDERBUFFER = auto()
    WINDOW = auto()

    __hash__ = str.__hash__  # Enum's is written in Python, and keys are hashed hundreds of times in a draw


BUFFER, TEXTURE, RENDERBUFFER, WINDOW = ObjectType


class Key(NamedTuple):
    """Identifies a buffer, or one level of a texture, a renderbuffer or the window."""

    kind: ObjectType
    name: int
    level: int = 0
    is_stencil: bool = False


class Unreadable(Unsupported):
    """The driver will not give an object's contents back."""


@cache
def binding_for(target: int) -> int:
    """Return the state that says which buffer is bound to a target."""
    if target in (GL.GL_COPY_READ_BUFFER, GL.GL_COPY_WRITE_BUFFER):
        return target
    return getattr(GL, f"{name_of(target, '_BUFFER$')}_BINDING")


def buffer_bound(target: int, buffer: int) -> AbstractContextManager[None]:
    return set_for_block(partial(GL.glBindBuffer, target), binding_for(target), buffer)


def renderbuffer_bound(name: int) -> AbstractContextManager[None]:
    return set_for_block(partial(GL.glBindRenderbuffer, GL.GL_RENDERBUFFER), GL.GL_RENDERBUFFER_BINDING, name)


def size_of(buffer: int) -> int:
    with buffer_bound(target := GL.GL_ARRAY_BUFFER, buffer):
        return query_integer(GL.glGetBufferParameteriv, target, GL.GL_BUFFER_SIZE) if buffer else 0


def words_of_buffer(context: Context, buffer: int) -> np.ndarray:
    """Read a buffer back as 32-bit words. The last word is padded with zeros."""
    size, target = size_of(buffer), GL.GL_ARRAY_BUFFER
    words = np.empty((size + 3) // 4, np.uint32)
    if not size:
        return words
    words[-1] = 0
    drain_errors()
    with buffer_bound(target, buffer):
        if not context.is_es:
            GL.glGetBufferSubData(target, 0, size, words)
        else:  # OpenGL ES can only map, which the buffer's flags may forbid, so a copy is mapped
            with buffer_bound(copy := GL.GL_COPY_WRITE_BUFFER, spare := query_integer(GL.glGenBuffers, 1)):
                GL.glBufferData(copy, size, None, GL.GL_STREAM_READ)
                GL.glCopyBufferSubData(target, copy, 0, 0, size)
                address = GL.glMapBufferRange(copy, 0, size, GL.GL_MAP_READ_BIT)
                words.view(np.uint8)[:size] = gl.array_at(address, size)
            GL.glDeleteBuffers(1, np.array([spare], np.uint32))
    if drain_errors():
        raise Unreadable(f"the buffer {buffer} cannot be read. It may still be mapped")
    return words


def await_shaders(context: Context) -> None:
    """Wait for the shaders, so that what they have written can be read back."""
    if context.has("barriers"):
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


def disable_until(undo: ExitStack, capability: int) -> None:
    with suppress(gl.RefusedQuery):  # a context that lacks it has nothing to disable
        if GL.glIsEnabled(capability):
            GL.glDisable(capability)
            undo.callback(GL.glEnable, capability)


@contextmanager
def tightly_packed(context: Context) -> Iterator[None]:
    """Have pixels read back into host memory, with no padding, sRGB conversion or clamping."""
    packing = PACKING if context.is_es else PACKING | DESKTOP_PACKING
    with ExitStack() as undo:
        if integer(GL.GL_PIXEL_PACK_BUFFER_BINDING):
            undo.enter_context(buffer_bound(GL.GL_PIXEL_PACK_BUFFER, 0))
        disable_until(undo, GL.GL_FRAMEBUFFER_SRGB)
        for name, value in packing.items():
            if (previous := integer(number := constant(f"PACK_{name}"))) != value:
                GL.glPixelStorei(number, value)
                undo.callback(GL.glPixelStorei, number, previous)
        if not context.is_es and context.has("OpenGL 3") and integer(GL.GL_CLAMP_READ_COLOR) == 1:
            GL.glClampColor(GL.GL_CLAMP_READ_COLOR, GL.GL_FIXED_ONLY)
            undo.callback(GL.glClampColor, GL.GL_CLAMP_READ_COLOR, 1)
        drain_errors()
        yield


@contextmanager
def framebuffer_bound(target: int, framebuffer: int | None = None) -> Iterator[None]:
    """Bind a framebuffer for the block. With none given, bind a new one that lasts for the block."""
    is_read = target == GL.GL_READ_FRAMEBUFFER
    previous = integer(GL.GL_READ_FRAMEBUFFER_BINDING if is_read else GL.GL_DRAW_FRAMEBUFFER_BINDING)
    name = query_integer(GL.glGenFramebuffers, 1) if framebuffer is None else framebuffer
    GL.glBindFramebuffer(target, name)
    GL.glFlush()  # Intel Macs may crash on a change of framebuffer that no flush follows
    try:
        yield
    finally:
        GL.glBindFramebuffer(target, previous)
        GL.glFlush()
        if framebuffer is None:
            GL.glDeleteFramebuffers(1, np.array([name], np.uint32))


def read_pixels(context: Context, readback: ReadbackFormat, rectangle: Rectangle) -> np.ndarray:
    """Read pixels of the framebuffer that is bound for reading."""
    layout, scalar, channels = constant(readback.layout), readback.scalar, readback.format.channels
    if context.is_es and readback.aspect is Aspect.COLOR:  # it reads each component type in only one way
        layout, channels = GL.GL_RGBA if readback.format.kind == Kind.FLOAT else GL.GL_RGBA_INTEGER, 4
        scalar = scalar if readback.is_normalised else np.dtype(f"{scalar.kind}4")
    columns, rows = rectangle
    texels = np.empty((len(rows), len(columns), channels), scalar)
    with tightly_packed(context):
        GL.glReadPixels(
            columns.start, rows.start, len(columns), len(rows), layout, gl_type_of(scalar), texels
        )
        if drain_errors():
            raise Unreadable(f"the driver will not read back {readback.format.name}")
    return np.ascontiguousarray(texels[..., : readback.format.channels], readback.scalar)


def read_attached(
    context: Context, readback: ReadbackFormat, resolved_as: int, attach: Attach, rectangle: Rectangle
) -> np.ndarray:
    """Read part of an image through a framebuffer. Samples are resolved to the format `resolved_as`."""
    aspect = readback.aspect
    point = GL.GL_COLOR_ATTACHMENT0 if aspect is Aspect.COLOR else constant(f"{aspect}_ATTACHMENT")
    with framebuffer_bound(GL.GL_READ_FRAMEBUFFER), ExitStack() as stack:
        attach(point)
        if aspect is not Aspect.COLOR:
            GL.glReadBuffer(GL.GL_NONE)
        if resolved_as:
            size = rectangle.columns.stop, rectangle.rows.stop
            stack.enter_context(framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER))
            resolved = query_integer(GL.glGenRenderbuffers, 1)
            stack.callback(GL.glDeleteRenderbuffers, 1, np.array([resolved], np.uint32))
            with renderbuffer_bound(resolved):
                GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, resolved_as, *size)
            GL.glFramebufferRenderbuffer(GL.GL_DRAW_FRAMEBUFFER, point, GL.GL_RENDERBUFFER, resolved)
            box = rectangle.columns.start, rectangle.rows.start, *size
            with scissor_disabled(context):
                disable_until(stack, GL.GL_RASTERIZER_DISCARD)
                GL.glBlitFramebuffer(*box, *box, constant(f"{aspect}_BUFFER_BIT"), GL.GL_NEAREST)
            # NVIDIA's driver wants a texture detached before a renderbuffer takes its place.
            GL.glFramebufferTexture2D(GL.GL_READ_FRAMEBUFFER, point, GL.GL_TEXTURE_2D, 0, 0)
            GL.glFramebufferRenderbuffer(GL.GL_READ_FRAMEBUFFER, point, GL.GL_RENDERBUFFER, resolved)
        return read_pixels(context, readback, rectangle)


@contextmanager
def scissor_disabled(context: Context) -> Iterator[None]:
    """Turn off the first viewport's scissor test for the block. That is the one that applies to a blit."""
    with ExitStack() as undo:
        if context.has("viewports") and GL.glIsEnabled(GL.GL_SCISSOR_TEST):
            GL.glDisablei(GL.GL_SCISSOR_TEST, 0)
            undo.callback(GL.glEnablei, GL.GL_SCISSOR_TEST, 0)
        else:
            disable_until(undo, GL.GL_SCISSOR_TEST)
        yield
