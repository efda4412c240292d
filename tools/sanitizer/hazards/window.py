"""Track what is unset in a window: all its buffers at first, and the back buffer after each swap."""

from collections.abc import Iterator
from contextlib import suppress
from types import FrameType

from glports.cpu_reference.softgpu.program import Unsupported
from glports.tools.sanitizer.findings import FindingKind, Severity, Violation
from glports.tools.sanitizer.hazards.fills import Fills, WhyUnset, part_of_shape
from glports.tools.sanitizer.hazards.unseen_clears import UnseenClears
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.gl import GL, integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import Place, path_as_given
from glports.tools.sanitizer.intercept.toolkit_swaps import paint_under_way
from glports.tools.sanitizer.snapshot.framebuffers import BACK, FRONT, WINDOW_DEPTH, Attachments
from glports.tools.sanitizer.snapshot.readback import WINDOW, Key, framebuffer_bound
from glports.tools.sanitizer.snapshot.windows import keeps_back_buffer

EACH_FRAME = "clear it at the start of each frame, or draw over all of it"
DRAWS = {Family.DRAW, Family.BEGIN, Family.UNSUPPORTED_DRAW, Family.DRAW_PIXELS}
READS = {Family.READ_PIXELS, Family.BLIT, Family.TEXTURE_FROM_FRAMEBUFFER}


class WindowFills:
    """What is unset in the window of one context."""

    def __init__(self, context: Context, fills: Fills) -> None:
        self.context = context
        self.fills = fills
        self.front, self.back, self.depth = (
            Key(WINDOW, id(context), each) for each in (FRONT, BACK, WINDOW_DEPTH)
        )
        self.clears = UnseenClears(context, fills)
        self.extent: tuple[int, ...] | None = None  # at the last swap that showed unset pixels
        self.paint: FrameType | None = None  # of Qt's paintGL(), at the last call
        self.has_seen_swap = False

    def leave_unset(self, key: Key, cause: WhyUnset) -> None:
        self.fills.leave_unset(key, cause)
        self.clears.unchecked.add(key)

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
                if colour == self.back:
                    self.clears.mark()

    def before(self, call: Call) -> list[Violation]:
        """Catch up with the swap and the clears that a toolkit has made from C since the last call."""
        family = call.family
        violations: list[Violation] = []
        if self.context.is_within_begin:
            return violations
        self.has_seen_swap |= family is Family.SWAP  # so the program does not leave them to Qt
        ended, self.paint = self.paint, None if self.has_seen_swap else paint_under_way()
        if ended and ended is not self.paint and not self.has_seen_swap:
            place = Place(path_as_given(ended.f_code.co_filename), ended.f_code.co_firstlineno)
            violations += self.end_frame(place, f"Qt's swap after paintGL() at {place}")
        if self.clears.unchecked and (family in DRAWS or family in READS or family is Family.SWAP):
            with self.context.errors_hidden():
                binding = (
                    GL.GL_READ_FRAMEBUFFER_BINDING if family in READS else GL.GL_DRAW_FRAMEBUFFER_BINDING
                )
                if family is Family.SWAP or not integer(binding):
                    self.clears.check()
        return violations

    def swap(self, call: Call) -> list[Violation]:
        violations = list(self.end_frame(call.place, f"The swap at {call.place}"))
        call.forward()
        if self.back in self.clears.unchecked:
            with self.context.errors_hidden():
                self.clears.mark()
        return violations

    def end_frame(self, place: Place, swap: str) -> Iterator[Violation]:
        """Record a swap. Warn if its frame shows unset pixels."""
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
            is_unset = ~self.fills.filled(self.back, part_of_shape((*shown.extent[::-1], 3))).all(axis=-1)
            if is_unset.any() and not was_resized:
                message = (
                    f"the swap shows {is_unset.sum():,} pixels that the frame has neither cleared nor drawn"
                )
                yield Violation(message, FindingKind.UNINITIALISED, Severity.WARNING, place, cure=EACH_FRAME)
        self.fills.assume_filled(self.front)
        self.leave_unset(self.back, WhyUnset(place, f"{swap} left it unset", EACH_FRAME))
        self.clears.centres.pop(self.back, None)
