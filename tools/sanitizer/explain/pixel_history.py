"""The history of one pixel of the picture: each clear, copy and fragment that reached it."""

import math
from dataclasses import replace

import numpy as np

from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.outcome import FRAGMENT_FATES, Options, Outcome, Statistic
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.data_flow import with_named_values
from glports.tools.sanitizer.explain.explanation import (
    Modification,
    ModificationKind,
    PixelHistory,
    Rejection,
)
from glports.tools.sanitizer.explain.recording.events import Clear, CommandEvent, Copy, Event
from glports.tools.sanitizer.explain.recording.images import Image, Picture, unarchive
from glports.tools.sanitizer.explain.replay import Replay, with_framebuffer, with_viewports
from glports.tools.sanitizer.report.tracing import Sites, lines_of
from glports.tools.sanitizer.snapshot.readback import Key

Pixel = tuple[int, int]
REJECTIONS = {
    Statistic.CLIPPED: Rejection.CLIPPED,
    Statistic.DISCARDED: Rejection.DISCARDED,
    Statistic.ALPHA_FAILED: Rejection.ALPHA_TEST,
    Statistic.STENCIL_FAILED: Rejection.STENCIL_TEST,
    Statistic.DEPTH_FAILED: Rejection.DEPTH_TEST,
}


def colour_at(image: Image, pixel: Pixel) -> tuple[float, ...]:
    return tuple(image.texels()[pixel[::-1]].tolist())


def source_pixel(copy: Copy, pixel: Pixel) -> Pixel | None:
    """Return the pixel that a copy takes for this one, or None if it does not reach this one."""
    if not copy.rectangles:
        return pixel
    source, target = np.reshape(copy.rectangles, (2, 2, 2)).astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (np.add(pixel, 0.5) - target[0]) / (target[1] - target[0])
    if not ((share >= 0) & (share < 1)).all():
        return None
    x, y = map(math.floor, source[0] + share * (source[1] - source[0]))
    return x, y


def add_events(history: PixelHistory, events: list[Event], key: Key, pixel: Pixel) -> None:
    """Add what reached a pixel, from the start of the last frame that wrote to its attachment."""
    own, add = [each for each in events if key in each.after], history.modifications.append
    for event in [each for each in own if each.frame == own[-1].frame]:
        width, height, _ = event.after[key].archived.extent
        if not (0 <= pixel[0] < width and 0 <= pixel[1] < height):
            continue
        before = colour_at(event.before[key], pixel) if key in event.before else None
        after, earlier = colour_at(event.after[key], pixel), events[: events.index(event)]
        if isinstance(event, CommandEvent) and event.is_replayable:
            replay = Replay(event, key, unarchive(event.archived), earlier)
            add_fragments(history, replay, pixel, before or after)
        elif isinstance(event, Copy):
            if at := source_pixel(event, pixel):
                for source in [each for each in event.reads if not event.reads[each].is_depth]:
                    add_events(history, earlier, source, at)
                add(Modification(ModificationKind.COPY, event.place, before, after))
        elif isinstance(event, Clear) and key in event.masked:
            add(Modification(ModificationKind.CLEAR, event.place, before, after, None, Rejection.COLOUR_MASK))
        elif before != after or key in event.overwrites:
            history.trace.clear()
            kind = ModificationKind.CLEAR if isinstance(event, Clear) else ModificationKind.COMMAND
            add(Modification(kind, event.place, before, after))


def trace_pixel(replay: Replay, pixel: tuple[int, int]) -> Outcome:
    """Run a draw for one pixel, whatever its own scissor box is."""
    # The run logs the first attachment, so the replay's own is put first.
    colours = sorted(replay.draw.framebuffer.colours, key=lambda each: each.level.store.key != replay.key)
    draw = replay.apply(with_viewports(scissor=(*pixel, 1, 1)), with_framebuffer(colours=tuple(colours))).draw
    if shader := draw.shaders.get(Stage.FRAGMENT):
        shader = with_named_values(shader, replay.event.programs[Stage.FRAGMENT])
        draw = replace(draw, shaders={**draw.shaders, Stage.FRAGMENT: shader})
    return run(draw, Options(pixel=pixel))


def add_fragments(history: PixelHistory, replay: Replay, pixel: Pixel, before: tuple[float, ...]) -> None:
    """Add each fragment that one draw makes at the pixel."""
    outcome, kind, place = trace_pixel(replay, pixel), ModificationKind.FRAGMENT, replay.event.place
    traces = [each for each in outcome.traces if each.stage == Stage.FRAGMENT]
    x, y, width, height = replay.state.viewports[0].scissor or (*pixel, 1, 1)
    is_in_scissor = x <= pixel[0] < x + width and y <= pixel[1] < y + height
    # A row holds the primitive, the fragment's fate, its depth, the depth that was there, and two colours:
    # the fragment's own, and the pixel's afterwards.
    for number, row in enumerate(outcome.history):
        primitive, fate_number, depth, held = row[:4].tolist()
        fate = FRAGMENT_FATES[int(fate_number)] if is_in_scissor else None
        rejection = REJECTIONS.get(fate) if fate else Rejection.SCISSOR_TEST
        if not rejection and not replay.colour:
            rejection = Rejection.COLOUR_MASK
        if not (replay.draw.framebuffer.depth and fate in (Statistic.PASSED, Statistic.DEPTH_FAILED)):
            held = None
        after = before if rejection else tuple(row[8 : 8 + len(before)].tolist())
        colour = tuple(row[4:8].tolist()) if replay.colour and fate != Statistic.DISCARDED else None
        entry = Modification(kind, place, before, after, int(primitive), rejection, colour, depth, held)
        history.modifications.append(entry)
        before = after
        if not rejection and traces:
            own = traces[min(number, len(traces) - 1)]
            history.trace[:] = lines_of(Sites(outcome, replay.event.in_shader), own, shows_every_visit=False)


def pixel_history(events: list[Event], picture: Picture, pixel: Pixel) -> PixelHistory:
    history = PixelHistory(pixel, [], colour_at(picture.image, pixel), [])
    add_events(history, events, picture.key, pixel)
    return history
