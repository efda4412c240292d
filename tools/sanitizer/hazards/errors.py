"""Report each GL error at its line, whether or not the program asks for it.

A program may provoke an error on purpose, to learn what the driver can do. It then calls glGetError before it
goes on to draw. So an error is held back until the next command or swap, and by then it is known which it is.
"""

import re
from collections.abc import Iterator

from glports.tools.sanitizer.findings import Severity, Violation
from glports.tools.sanitizer.hazards.captures import Capture
from glports.tools.sanitizer.hazards.transfers import TRANSFERS
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.functions import COMMANDS, COMPOUND, DELETIONS, STATE_QUERY, Family
from glports.tools.sanitizer.intercept.gl import GL, constant, integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import Place, calling_frames, is_installed

THIN_BINDINGS = re.compile(r"(OpenGL|pyglet\.gl)\b")  # these make only the calls that their caller names
BUFFER_CHOICES = {"glReadBuffer": "READ_FRAMEBUFFER_BINDING", "glDrawBuffers": "DRAW_FRAMEBUFFER_BINDING"}


def refusal_of(call: Call, capture: Capture | None = None) -> Violation:
    """Describe a call that has raised a GL error. `capture` is the one that it draws into."""
    error = name_of(call.errors[0], "INVALID|OUT_OF|LOST|FLOW")
    subject = f"refused: the driver did nothing for {call.name}, and raised {error}"
    if call.family in COMPOUND:
        subject = f"refused: the driver raised {error} for one of the calls that {call.name} stands for"
    reason = f". It says: {call.reason}" if call.reason else ""
    cure = ""
    if capture and call.errors[0] == GL.GL_INVALID_OPERATION:  # drivers seldom say more of this
        wanted = ("points", "lines", "triangles")[capture.vertices_per_primitive - 1]
        cure = f"check that the draw gives {wanted}, since glBeginTransformFeedback has asked for those"
    return Violation(subject + reason, cure=cure, subject=subject)


def is_feature_probe(call: Call) -> bool:
    """Say whether a call only asks for state, or names a switch that the context does not have.

    A core profile has dropped switches such as GL_TEXTURE_2D and GL_POINT_SPRITE, and needs none of them.
    """
    if call.family is Family.ENABLE_OR_DISABLE or call.name in ("glHint", "glPixelStorei"):
        return call.errors[0] == GL.GL_INVALID_ENUM
    return call.family not in TRANSFERS and bool(STATE_QUERY.fullmatch(call.name))


def is_chosen_by_a_library() -> bool:
    """Say whether the call under way was chosen by a library, such as moderngl, and not by the program."""
    frames = (
        each for each in calling_frames() if not THIN_BINDINGS.match(each.f_globals.get("__name__") or "")
    )
    return next((is_installed(each.f_code.co_filename) for each in frames), False)


def is_slip_of_a_library(call: Call) -> bool:
    """Say whether a library has named a buffer that the window lacks, as moderngl does to read or to copy.

    The window keeps the buffer that it had, as was meant, and the user can change nothing.
    """
    if not (binding := BUFFER_CHOICES.get(call.name)):
        return False
    with call.context.errors_hidden():
        return not integer(constant(binding)) and is_chosen_by_a_library()


def may_be_harmless(call: Call) -> bool:
    """Say whether a program can be right though this call of its does nothing."""
    if call.family is Family.CLEAR and call.errors[0] == GL.GL_INVALID_FRAMEBUFFER_OPERATION:
        with call.context.errors_hidden():  # zengl clears the window at each frame, even if there is none
            return not integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    if call.family in TRANSFERS or call.family in COMMANDS or call.family is Family.UNIFORM:
        return False
    return is_feature_probe(call) or call.family in DELETIONS or is_chosen_by_a_library()


class Refusals:
    """The calls of one context that have raised a GL error, and that have yet to be reported."""

    def __init__(self, context: Context) -> None:
        self.context = context
        # For each line and error: how many errors the program had asked for by then, and what to report if
        # it asks for no more, and if it does.
        self.pending: dict[tuple[Place, str], tuple[int, Violation, Violation | None]] = {}

    def note(self, call: Call) -> None:
        if is_slip_of_a_library(call):
            return
        refusal = refusal_of(call)
        warning = refusal._replace(severity=Severity.WARNING)
        if_ignored = warning if may_be_harmless(call) else refusal
        if_asked = None if is_feature_probe(call) else warning
        self.pending[call.place, refusal.subject] = self.context.errors_asked_for, if_ignored, if_asked

    def settle(self) -> Iterator[tuple[Place, Violation]]:
        """Yield the refusals so far. One that the program has asked for is at most a warning."""
        pending, self.pending = self.pending, {}
        for (place, _), (asked_for, if_ignored, if_asked) in pending.items():
            if violation := if_ignored if asked_for == self.context.errors_asked_for else if_asked:
                yield place, violation
