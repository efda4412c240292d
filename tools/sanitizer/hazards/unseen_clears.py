"""Notice that a toolkit has cleared a window's unset buffer from C.

The buffer then holds the clear value all over. But a new buffer often holds zeros anyway, so its corner pixel
is watched too. If that is zero, it is set to next to nothing until the buffer is first used.
"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Rectangle
from glports.cpu_reference.softgpu.program import Unsupported
from glports.tools.sanitizer.hazards.fills import Fills, part_of_shape
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.gl import GL, floats, query_array
from glports.tools.sanitizer.snapshot.framebuffers import COLOR, DEPTH, AttachedImage, Attachments
from glports.tools.sanitizer.snapshot.readback import Key, framebuffer_bound

MARK = 1 / 255  # the least that is not rounded to zero in a colour of 8 bits


class Corner(NamedTuple):
    """The bottom left pixel of an unset buffer."""

    pixel: bytes
    extent: tuple[int, int, int]  # of the window. After a resize, its buffers may hold anything
    is_marked: bool


class UnseenClears:
    """The unset buffers of one window that have not been used yet."""

    def __init__(self, context: Context, fills: Fills) -> None:
        self.context = context
        self.fills = fills
        self.unchecked: set[Key] = set()
        self.corners: dict[Key, Corner] = {}

    def images(self) -> Iterator[AttachedImage]:
        """Yield those of the buffers that are still unset. The window must be bound for drawing."""
        self.unchecked.intersection_update(self.fills.unfilled)
        if self.unchecked:
            attachments = Attachments(self.context)
            found = attachments.colours().get(0), attachments.at(DEPTH)
            yield from (each for each in found if each and each.key in self.unchecked)

    def mark(self) -> None:
        """Record the corner of each buffer that has just become unset."""
        with suppress(Unsupported), framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, 0):
            for image in self.images() if self.context.has("OpenGL 3") else ():
                if is_zero := not any(corner_of(image)):
                    self.set_corner(image, MARK)
                self.corners[image.key] = Corner(corner_of(image), image.extent, is_zero)

    def check(self) -> None:
        """Count each buffer as filled if it has been cleared, and otherwise take its mark away."""
        with suppress(Unsupported), framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, 0):
            for image in self.images():
                if self.has_corner_changed(image) or holds_clear_value(image):
                    self.fills.assume_filled(image.key)
                    if image.readback.aspect is DEPTH:  # that clear most likely took in the stencil values
                        self.fills.assume_filled(image.key._replace(is_stencil=True))
        self.unchecked.clear()
        self.corners.clear()

    def has_corner_changed(self, image: AttachedImage) -> bool:
        """Say whether a call that was not seen has changed the corner. If none has, take its mark away."""
        corner = self.corners.get(image.key)
        if not corner or np.any(self.fills.filled(image.key, part_of_shape((1, 1, 1, 4)))):
            return False
        if corner_of(image) != corner.pixel:
            return corner.extent == image.extent
        if corner.is_marked:
            self.set_corner(image, 0)
        return False

    def set_corner(self, image: AttachedImage, value: float) -> None:
        """Clear one pixel. Where each viewport has its own scissor test, a clear takes the first one's."""
        scissor, enable, disable = GL.glScissor, GL.glEnable, GL.glDisable
        first: tuple[int, ...] = ()
        if self.context.has("viewports"):
            scissor, enable, disable, first = (
                partial(GL.glScissorIndexed, 0),
                GL.glEnablei,
                GL.glDisablei,
                (0,),
            )
        with ExitStack() as undo:
            undo.callback(scissor, *query_array(GL.glGetIntegerv, GL.GL_SCISSOR_BOX, count=4))
            scissor(0, 0, 1, 1)
            if not GL.glIsEnabled(GL.GL_SCISSOR_TEST):
                enable(GL.GL_SCISSOR_TEST, *first)
                undo.callback(disable, GL.GL_SCISSOR_TEST, *first)
            buffer = GL.GL_COLOR if image.readback.aspect is COLOR else GL.GL_DEPTH
            GL.glClearBufferfv(buffer, 0, np.array([value, 0, 0, 0], np.float32))


def corner_of(image: AttachedImage) -> bytes:
    assert image.read_part
    return image.read_part(Rectangle.around((1, 1, 1))).tobytes()


def holds_clear_value(image: AttachedImage) -> bool:
    """Say whether a buffer holds just the clear value, if that is not zero. A hidden pixel may be zero."""
    is_depth, channels = image.readback.aspect is DEPTH, image.readback.format.channels
    value = floats(GL.GL_DEPTH_CLEAR_VALUE if is_depth else GL.GL_COLOR_CLEAR_VALUE, channels)
    if not any(value):
        return False
    texels = image.readback.words(image.read()).view(np.float32).reshape(-1, channels)
    owned = texels[texels.any(axis=1)]
    return bool(len(owned) and np.allclose(owned[0], value, atol=0.01) and (owned == owned[0]).all())
