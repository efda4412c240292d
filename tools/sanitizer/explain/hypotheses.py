"""Causes that explain one loss together, with the changes that cure it."""

from dataclasses import replace
from typing import NamedTuple

from glports.cpu_reference.softgpu.pipeline.snapshot import Colour
from glports.tools.sanitizer.explain.diagnosis import Diagnosis
from glports.tools.sanitizer.explain.explanation import Cause, CauseKind
from glports.tools.sanitizer.explain.messages import count_text, relative_place
from glports.tools.sanitizer.explain.recording.events import CommandEvent, Event
from glports.tools.sanitizer.explain.recording.images import Image, unarchive
from glports.tools.sanitizer.explain.recording.state_log import StateCall
from glports.tools.sanitizer.explain.replay import Replay, with_framebuffer, with_state, with_viewports
from glports.tools.sanitizer.explain.rerun import Changes
from glports.tools.sanitizer.explain.suspects import Confidence
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.snapshot.readback import Key


class Hypothesis(NamedTuple):
    causes: list[Cause]
    confidence: Confidence = Confidence.LIKELY
    changes: Changes | None = None  # that were tried, and cure it
    event: CommandEvent | None = None  # the draw that it explains


def hypothesis_of(
    event: CommandEvent, diagnosis: Diagnosis, confidence: Confidence = Confidence.LIKELY
) -> Hypothesis:
    """Turn suspects into causes. The count of pixels goes with the last, since it takes all their cures."""
    causes = [Cause(each.kind, each.place, each.message) for each in diagnosis.suspects]
    if not diagnosis.pixels:
        return Hypothesis(causes, confidence, None, event)
    cures = [each.cure for each in diagnosis.suspects if each.cure]
    described = ", and ".join(each.description for each in cures)
    cure = f"With {described}, this draw gives {count_text(diagnosis.pixels, 'pixel')}."
    causes[-1] = causes[-1]._replace(cure=cure, pixels=diagnosis.pixels)
    return Hypothesis(
        causes, confidence, {event: tuple(edit for each in cures for edit in each.edits)}, event
    )


def blame_overwrite(
    event: Event, key: Key, kind: CauseKind, message: str, confidence: Confidence
) -> Hypothesis:
    """Blame an event that left a visible attachment blank."""
    pixels = event.before[key].visible_pixels
    cure = f"Without it, the attachment shows {count_text(pixels, 'pixel')}."
    return Hypothesis([Cause(kind, event.place, message, cure, pixels)], confidence, {event: ()})


def blame_target(event: CommandEvent, key: Key, image: Image) -> Hypothesis:
    """Say where a draw went, and replay it into the attachment that stayed blank."""
    draw, level = unarchive(event.archived), image.level
    width, height, _ = level.extent
    retarget = with_framebuffer(colours=(Colour(level, 0),), depth=None)
    if image.is_depth:
        retarget = with_framebuffer(colours=(), depth=level, depth_function=GL.GL_ALWAYS)
    resize = with_state(raster=draw.rasterising.raster._replace(width=width, height=height))
    edits = with_framebuffer(stencil=None, samples=0), resize, with_viewports(rectangle=(0, 0, width, height))
    pixels = Replay(replace(event, after={key: image}), key, draw, []).apply(retarget, *edits).pixels

    target, wanted = event.target, image.name
    if target and (image.is_depth or not event.after[target].is_depth):
        went = f"went to the {event.after[target].name}, and nothing reads that"
        bound = event.state_log.latest(StateCall.BIND_FRAMEBUFFER)
    else:
        went = "had no colour attachment to draw into"
        bound = event.state_log.latest(StateCall.BIND_FRAMEBUFFER, StateCall.DRAW_BUFFER)
    which = f"The draw at {relative_place(event.place, bound)}" if bound else "This draw"
    message = f"nothing was drawn into the {wanted}. {which} {went}."
    cure = f"Drawn into the {wanted}, it gives {count_text(pixels, 'pixel')}." if pixels else ""
    cause = Cause(CauseKind.FRAMEBUFFER, bound or event.place, message, cure, pixels or None)
    return Hypothesis([cause], changes={event: (retarget, *edits)} if pixels else None)


def blame_draw_buffers(event: CommandEvent, key: Key, image: Image) -> Hypothesis:
    """Replay a draw with one more draw buffer: an attachment that its shader has an output for."""
    draw, (location, listed_at) = unarchive(event.archived), event.unlisted[key]
    edit = with_framebuffer(colours=(*draw.framebuffer.colours, Colour(image.level, location)))
    pixels = Replay(replace(event, after={key: image}), key, draw, []).apply(edit).pixels
    attachment = f"GL_COLOR_ATTACHMENT{location}"
    message = (
        f"the fragment shader writes to location {location}, but {attachment} is not among the draw buffers. "
        f"So nothing is drawn into the {image.name}, which is read later."
    )
    cure = (
        f"With {attachment} given to glDrawBuffers, it gets {count_text(pixels, 'pixel')}." if pixels else ""
    )
    cause = Cause(CauseKind.FRAMEBUFFER, listed_at or event.place, message, cure, pixels or None)
    return Hypothesis([cause], Confidence.SURE, {event: (edit,)} if pixels else None)
