"""Notice that a toolkit has cleared a window's unset buffer from C.

The buffer then holds the clear value all over. But a new buffer often holds zeros anyway, so its centre pixel
is watched too, as the one that a window is likeliest to own. If that is zero, it is set to next to nothing
until the buffer is first used.
"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Rectangle
from glports.cpu_reference.softgpu.program import Unsupported
from glports.tools.sanitizer.hazards.fills import Fills
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.gl import GL, floats, query_array
from glports.tools.sanitizer.snapshot.framebuffers import COLOR, DEPTH, AttachedImage, Attachments
from glports.tools.sanitizer.snapshot.readback import Key, framebuffer_bound

MARK = 1 / 255  # the least that is not rounded to zero in a colour of 8 bits


class Centre(NamedTuple):
    """The pixel in the middle of an unset buffer."""

    pixel: bytes
    extent: tuple[int, int, int]  # of the window. After a resize, its buffers may hold anything
    is_marked: bool


class UnseenClears:
    """The unset buffers of one window that have not been used yet."""

    def __init__(self, context: Context, fills: Fills) -> None:
        self.context = context
        self.fills = fills
        self.unchecked: set[Key] = set()
        self.centres: dict[Key, Centre] = {}

    def images(self) -> Iterator[AttachedImage]:
        """Yield those of the buffers that are still unset. The window must be bound for drawing."""
        self.unchecked.intersection_update(self.fills.unfilled)
        if self.unchecked:
            attachments = Attachments(self.context)
            found = attachments.colours().get(0), attachments.at(DEPTH)
            yield from (each for each in found if each and each.key in self.unchecked)

    def mark(self) -> None:
        """Record the centre of each buffer that has just become unset."""
        with suppress(Unsupported), framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, 0):
            for image in self.images() if self.context.has("OpenGL 3") else ():
                if is_zero := not any(read_centre(image)):
                    self.set_centre(image, MARK)
                self.centres[image.key] = Centre(read_centre(image), image.extent, is_zero)

    def check(self) -> None:
        """Count each buffer as filled if it has been cleared, and otherwise take its mark away."""
        with suppress(Unsupported), framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, 0):
            for image in self.images():
                if self.has_centre_changed(image) or holds_clear_value(image):
                    self.fills.assume_filled(image.key)
                    if image.readback.aspect is DEPTH:  # that clear most likely took in the stencil values
                        self.fills.assume_filled(image.key._replace(is_stencil=True))
        self.unchecked.clear()
        self.centres.clear()

    def has_centre_changed(self, image: AttachedImage) -> bool:
        """Say whether a call that was not seen has changed the centre. If none has, take its mark away."""
        centre = self.centres.get(image.key)
        x, y = centre_of(image)
        if not centre or centre.extent != image.extent:
            return False
        if np.any(self.fills.filled(image.key, np.s_[0:1, y : y + 1, x : x + 1, 0:4])):
            return False
        if read_centre(image) != centre.pixel:
            return True
        if centre.is_marked:
            self.set_centre(image, 0)
        return False

    def set_centre(self, image: AttachedImage, value: float) -> None:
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
            scissor(*centre_of(image), 1, 1)
            if not GL.glIsEnabled(GL.GL_SCISSOR_TEST):
                enable(GL.GL_SCISSOR_TEST, *first)
                undo.callback(disable, GL.GL_SCISSOR_TEST, *first)
            buffer = GL.GL_COLOR if image.readback.aspect is COLOR else GL.GL_DEPTH
            GL.glClearBufferfv(buffer, 0, np.array([value, 0, 0, 0], np.float32))


def centre_of(image: AttachedImage) -> tuple[int, int]:
    return image.extent[0] // 2, image.extent[1] // 2


def read_centre(image: AttachedImage) -> bytes:
    assert image.read_part
    x, y = centre_of(image)
    return image.read_part(Rectangle(range(x, x + 1), range(y, y + 1))).tobytes()


def holds_clear_value(image: AttachedImage) -> bool:
    """Say whether a buffer holds just the clear value, if that is not zero. A hidden pixel may be zero."""
    is_depth, channels = image.readback.aspect is DEPTH, image.readback.format.channels
    value = floats(GL.GL_DEPTH_CLEAR_VALUE if is_depth else GL.GL_COLOR_CLEAR_VALUE, channels)
    if not any(value):
        return False
    texels = image.readback.words(image.read()).view(np.float32).reshape(-1, channels)
    owned = texels[texels.any(axis=1)]
    return bool(len(owned) and np.allclose(owned[0], value, atol=0.01) and (owned == owned[0]).all())
