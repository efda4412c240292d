"""Track what is unset in a window: all its buffers at first, and the back buffer after each swap."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from glports.cpu_reference.softgpu.program import Unsupported
from glports.tools.sanitizer.findings import FindingKind, Severity, Violation
from glports.tools.sanitizer.hazards.fills import Fills, WhyUnset, part_of_shape
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.gl import GL, floats, integer
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.framebuffers import (
    BACK,
    DEPTH,
    FRONT,
    WINDOW_DEPTH,
    AttachedImage,
    Attachments,
)
from glports.tools.sanitizer.snapshot.readback import WINDOW, Key, framebuffer_bound
from glports.tools.sanitizer.snapshot.windows import keeps_back_buffer

EACH_FRAME = "clear it at the start of each frame, or draw over all of it"


class WindowFills:
    """What is unset in the window of one context."""

    def __init__(self, context: Context, fills: Fills) -> None:
        self.context = context
        self.fills = fills
        self.front, self.back, self.depth = (
            Key(WINDOW, id(context), each) for each in (FRONT, BACK, WINDOW_DEPTH)
        )
        self.unchecked: set[Key] = set()  # see notice_unseen_clears
        self.extent: tuple[int, ...] | None = None  # at the last swap that showed unset pixels

    def leave_unset(self, key: Key, cause: WhyUnset) -> None:
        self.fills.leave_unset(key, cause)
        self.unchecked.add(key)

    def is_double_buffered(self) -> bool:
        """The window must be bound for drawing. In OpenGL ES, even a single buffer is called the back."""
        return self.context.is_es or bool(integer(GL.GL_DOUBLEBUFFER))

    def start(self, place: Place) -> None:
        """Record that the window is new."""
        if not self.context.has("framebuffers"):
            return
        with (
            self.context.errors_hidden(),
            suppress(Unsupported),
            framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, 0),
        ):
            if Attachments(self.context).is_complete:
                colour = self.back if self.is_double_buffered() else self.front
                for key in (colour, self.depth, self.depth._replace(is_stencil=True)):
                    self.leave_unset(key, WhyUnset(place, "A window's buffers start unset", EACH_FRAME))

    def swap(self, place: Place) -> Iterator[Violation]:
        """Record a swap that the window system does not have yet. Warn if a frame shows unset pixels."""
        if not self.context.has("framebuffers") or keeps_back_buffer():
            return
        with self.context.errors_hidden(), framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, 0):
            if not self.is_double_buffered():
                return
            unfilled = self.fills.unfilled.get(self.back)
            was_drawn_into = unfilled and unfilled.last_command
            shown = Attachments(self.context).at(GL.GL_BACK) if was_drawn_into else None
        if shown:
            was_resized, self.extent = self.extent not in (None, shown.extent), shown.extent
            filled = self.fills.filled(self.back, part_of_shape((*shown.extent[::-1], 3))).all(axis=-1)
            if not (was_resized or filled.all()):
                message = (
                    f"the swap shows {np.sum(~filled):,} pixels that the frame has neither cleared nor drawn"
                )
                yield Violation(message, FindingKind.UNINITIALISED, Severity.WARNING, cure=EACH_FRAME)
        self.fills.assume_filled(self.front)
        self.leave_unset(self.back, WhyUnset(place, f"The swap at {place} left it unset", EACH_FRAME))

    def notice_unseen_clears(self) -> None:
        """Before a draw, count an unset buffer as filled if it holds the clear value all over.

        A toolkit in C may have cleared it. Zeros prove nothing, since a new buffer often holds them.
        """
        self.unchecked.intersection_update(self.fills.unfilled)
        if not self.unchecked or integer(GL.GL_DRAW_FRAMEBUFFER_BINDING):
            return
        attachments = Attachments(self.context)
        colour, depth = floats(GL.GL_COLOR_CLEAR_VALUE, 4), floats(GL.GL_DEPTH_CLEAR_VALUE)
        with suppress(Unsupported):
            for image, value in ((attachments.colours().get(0), colour), (attachments.at(DEPTH), depth)):
                if image and image.key in self.unchecked and any(value) and holds_only(image, value):
                    self.fills.assume_filled(image.key)
        # A clear that fills depth from C most likely fills the stencil values too.
        if self.depth in self.unchecked and self.depth not in self.fills.unfilled:
            self.fills.assume_filled(self.depth._replace(is_stencil=True))
        self.unchecked.clear()


def holds_only(image: AttachedImage, value: tuple[float, ...]) -> bool:
    """Say whether a window's buffer holds one value, apart from the zeros of pixels that it does not own."""
    channels = image.readback.format.channels
    texels = image.readback.words(image.read()).view(np.float32).reshape(-1, channels)
    owned = texels[texels.any(axis=1)]
    return bool(
        len(owned) and np.allclose(owned[0], value[:channels], atol=0.01) and (owned == owned[0]).all()
    )
