"""The fixed-function state or test that removed every primitive or fragment."""

from collections.abc import Iterator

import numpy as np

from glports.cpu_reference.pixels.coverage import BACK, FRONT
from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import ALWAYS, Level
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.explanation import CauseKind
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.messages import count_text, relative_place, vector_text
from glports.tools.sanitizer.explain.recording.events import Clear, CommandEvent
from glports.tools.sanitizer.explain.recording.images import texels_in, unarchive
from glports.tools.sanitizer.explain.recording.state_log import StateCall
from glports.tools.sanitizer.explain.replay import (
    Replay,
    with_colours,
    with_fill,
    with_framebuffer,
    with_state,
    with_viewports,
)
from glports.tools.sanitizer.explain.suspects import Confidence, Cure, Suspect
from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.snapshot.memory import key_of

COMPARISONS = "^GL_(NEVER|LESS|L?EQUAL|GREATER|NOTEQUAL|GEQUAL|ALWAYS)$"
FACTORS = "^GL_(ZERO|ONE|(ONE_MINUS_)?(SRC|DST|CONSTANT|SRC1)_(COLOR|ALPHA)|SRC_ALPHA_SATURATE)$"
LESS, EQUAL, GREATER = 1, 2, 4  # the bits of a comparison
MASK_ON = "glColorMask(GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE)"
UNMASK = with_colours(mask=(True,) * 4)


def bad_state(replay: Replay) -> Iterator[Suspect]:
    """Yield the suspects for the fixed stage at which the draw was lost."""
    loss, framebuffer, level = replay.loss, replay.draw.framebuffer, replay.level
    count = count_text(replay.statistics[Statistic.FRAGMENTS], "fragment")
    if loss >= Loss.CULLED and replay.statistics[Statistic.CULLED]:
        yield from bad_culling(replay)
    if Loss.NO_AREA <= loss <= Loss.NO_PIXEL:
        yield from bad_rectangles(replay)
    elif loss == Loss.CLIP_DISTANCE:
        place = replay.place_of(*(GL.GL_CLIP_DISTANCE0 + n for n in replay.state.clip_distances))
        cure = Cure("the clip distances disabled", with_state(clip_distances=()))
        yield Suspect(CauseKind.CLIPPED, place, f"a clip distance is below zero in all {count}.", cure)
    elif loss == Loss.STENCIL_TEST and framebuffer.stencil:
        values = ", ".join(map(str, np.unique(framebuffer.stencil.store.words)[:4]))
        test = f"{name_of(framebuffer.faces[0].function, COMPARISONS)} {framebuffer.faces[0].reference}"
        message = f"all {count} fail the stencil test, {test}. The buffer holds {values}."
        place = replay.place_of(StateCall.STENCIL_FUNC, GL.GL_STENCIL_TEST)
        yield Suspect(
            CauseKind.STENCIL,
            place,
            message,
            Cure("glDisable(GL_STENCIL_TEST)", with_framebuffer(stencil=None)),
        )
    elif loss == Loss.DEPTH_TEST and framebuffer.depth:
        yield from bad_depth_test(replay, framebuffer.depth, count)
    elif loss == Loss.MASKED and not replay.event.after[replay.key].is_depth:
        masked = replay.event.masked
        # The snapshot leaves out an attachment that is wholly masked, so the cure puts it back.
        left_out = [] if level or replay.key not in masked else [unarchive(masked[replay.key])]
        cure = Cure(MASK_ON, with_framebuffer(colours=(*framebuffer.colours, *left_out)), UNMASK)
        message = "the colour mask is off, so the fragments that pass write no colour."
        yield Suspect(CauseKind.MASK, replay.place_of(StateCall.COLOR_MASK), message, cure)
    elif loss == Loss.INVISIBLE and level and level is framebuffer.depth and not framebuffer.writes_depth:
        message = "the depth mask is off, so no depth is written."
        cure = Cure("glDepthMask(GL_TRUE)", with_framebuffer(writes_depth=True))
        yield Suspect(CauseKind.MASK, replay.place_of(StateCall.DEPTH_MASK), message, cure)


def bad_culling(replay: Replay) -> Iterator[Suspect]:
    state, count = replay.state, replay.statistics[Statistic.CULLED]
    place = replay.place_of(GL.GL_CULL_FACE, StateCall.CULL_FACE, StateCall.FRONT_FACE)
    if state.culls == FRONT | BACK:
        cure = Cure("glCullFace(GL_BACK)", with_state(culls=BACK))
        yield Suspect(CauseKind.CULLED, place, "both faces are culled.", cure, Confidence.SURE)
    elif replay.loss == Loss.CULLED:
        winding = "clockwise" if state.front_is_clockwise == (state.culls == FRONT) else "anticlockwise"
        culling = f"{'back' if state.culls == BACK else 'front'}-face culling"
        message = f"all {count:,} visible triangles are {winding}, so {culling} removes them."
        if count == 1:
            message = f"the only visible triangle is {winding}, so {culling} removes it."
        call = f"glFrontFace({'GL_CCW' if state.front_is_clockwise else 'GL_CW'})"
        cure = Cure(call, with_state(front_is_clockwise=not state.front_is_clockwise))
        yield Suspect(CauseKind.CULLED, place, message, cure)


def bad_rectangles(replay: Replay) -> Iterator[Suspect]:
    """Yield the scissor box and the viewport as suspects, where they may have cut the draw off."""
    (rectangle, _, scissor), (width, height) = replay.state.viewports[0], replay.state.raster[:2]
    if scissor:
        message = f"the scissor test is on, and the draw lies outside its box, {scissor}."
        place = replay.place_of(StateCall.SCISSOR, GL.GL_SCISSOR_TEST)
        yield Suspect(
            CauseKind.SCISSOR,
            place,
            message,
            Cure("glDisable(GL_SCISSOR_TEST)", with_viewports(scissor=None)),
        )
    if tuple(rectangle) != (whole := (0, 0, width, height)):
        never = "" if replay.event.state_log.latest(StateCall.VIEWPORT) else " It was never set."
        own = vector_text(rectangle)
        message = f"the viewport is {own}, but the framebuffer is {width} × {height}.{never}"
        # A program may well set an empty one, for a panel that is folded away.
        confidence = Confidence.SURE if never and not all(rectangle[2:]) else Confidence.LIKELY
        cure = Cure(f"glViewport{whole}", with_viewports(rectangle=whole))
        yield Suspect(CauseKind.VIEWPORT, replay.place_of(StateCall.VIEWPORT), message, cure, confidence)


def bad_depth_test(replay: Replay, level: Level, count: str) -> Iterator[Suspect]:
    """Yield the reasons why every fragment may have failed the depth test."""
    function, key, here = replay.draw.framebuffer.depth_function, key_of(level.store), replay.event.place
    passes_if, depths = function & (LESS | EQUAL | GREATER), texels_in(level)
    far = 0.0 if passes_if in (GREATER, GREATER | EQUAL) else 1.0
    fail = f"all {count} fail the depth test, {name_of(function, COMPARISONS)}"
    clear_to_far = Cure(
        f"the depths cleared to {far:g} by glClear(GL_DEPTH_BUFFER_BIT)", with_fill(level, far)
    )
    own = [each for each in replay.earlier if isinstance(each, Clear) and key in each.after]
    since = replay.earlier[replay.earlier.index(own[-1]) :] if own else replay.earlier
    writers = [each for each in since if isinstance(each, CommandEvent) and each.new_pixels.get(key)]
    writer = relative_place(writers[-1].place, here) if writers else ""
    # A colour that has been cleared since the depths were written shows that they are an earlier frame's.
    colour_clears = [each for each in since[1:] if isinstance(each, Clear) and replay.key in each.overwrites]
    is_stale = colour_clears and writers and since.index(writers[0]) < since.index(colour_clears[-1])

    if own and key in own[-1].masked:
        message = f"{fail}. This clear left the old depths, since the depth mask was off."
        yield Suspect(CauseKind.DEPTH, own[-1].place, message, clear_to_far, Confidence.SURE)
    elif not own or is_stale:
        message = f"{fail}. The depth buffer was {'not cleared for this frame' if own else 'never cleared'}."
        if colour_clears:
            where = relative_place(colour_clears[-1].place, here)
            message += f" The clear at {where} lacks GL_DEPTH_BUFFER_BIT."
        yield Suspect(CauseKind.DEPTH, here, message, clear_to_far)
    elif not writers and far == 1 and depths.max() < 1:
        place = own[-1].state_log.latest(StateCall.CLEAR_DEPTH) or own[-1].place
        message = f"{fail}. The depths were cleared to {depths.max():g}, and nothing is nearer than that."
        yield Suspect(CauseKind.DEPTH, place, message, clear_to_far, Confidence.SURE)

    def blame_function(message: str, better: int) -> Suspect:
        cure = Cure(f"glDepthFunc({name_of(better, COMPARISONS)})", with_framebuffer(depth_function=better))
        return Suspect(CauseKind.DEPTH, replay.place_of(StateCall.DEPTH_FUNC), message, cure)

    if passes_if in (LESS, GREATER):
        same = f"those that {writer} wrote" if writers else "that of the far plane"
        yield blame_function(f"{fail}. Their depths equal {same}.", function | EQUAL)
    if not function & LESS:
        held = f"from {depths.min():.3g} to {depths.max():.3g}"
        yield blame_function(f"{fail}, against depths {held}.", GL.GL_LEQUAL)
    if (depth_range := replay.state.viewports[0].depths) != (0, 1):
        message = f"{fail}. The depth range is {vector_text(depth_range)}."
        cure = Cure("glDepthRange(0, 1)", with_viewports(depths=(0, 1)))
        yield Suspect(CauseKind.DEPTH, replay.place_of(StateCall.DEPTH_RANGE), message, cure)
    if writers:
        message = f"{fail}. They lie behind what {writer} drew."
        yield Suspect(CauseKind.DEPTH, here, message, clear_to_far, Confidence.GUESS)


def bad_blending(replay: Replay) -> Iterator[Suspect]:
    """Yield the suspects among the alpha test, the colour mask and blending.

    They are tried after the textures and the uniforms, from which an alpha of 0 may come.
    """
    colour, (function, reference) = replay.colour, replay.draw.framebuffer.alpha_test
    if replay.loss == Loss.ALPHA_TEST:
        message = f"every fragment fails the alpha test, {name_of(function, COMPARISONS)} {reference:g}."
        cure = Cure("glDisable(GL_ALPHA_TEST)", with_framebuffer(alpha_test=(ALWAYS, 0)))
        yield Suspect(CauseKind.BLEND, replay.place_of(StateCall.ALPHA_FUNC, GL.GL_ALPHA_TEST), message, cure)
    if replay.loss != Loss.INVISIBLE or not colour:
        return
    if not all(colour.mask[:3]):
        message = "the colour mask blocks every channel in which the draw has any colour."
        cure = Cure(MASK_ON, UNMASK)
        yield Suspect(CauseKind.MASK, replay.place_of(StateCall.COLOR_MASK), message, cure)
    if not colour.blend:
        return
    equation, source, target = (pair[0] for pair in colour.blend)
    place = replay.place_of(StateCall.BLEND_FUNC, StateCall.BLEND_EQUATION, GL.GL_BLEND)
    factors = f"{name_of(source, FACTORS)} and {name_of(target, FACTORS)}"
    message = f"blending by {factors} leaves nothing of the fragments' colour."
    shader = replay.draw.shaders.get(Stage.FRAGMENT)
    if shader and (equation, source) == (GL.GL_FUNC_ADD, GL.GL_SRC_ALPHA):
        outputs = shader.program.outputs
        slots = [n for n, slot in enumerate(outputs) if slot.site and slot.name != "gl_FragDepth"]
        if alphas := [n for n in slots if outputs[n].row == 3] or slots:
            place = replay.output_place(Stage.FRAGMENT, alphas[0])
            message = "every fragment's alpha is 0, or unset, so blending by GL_SRC_ALPHA hides it."
    yield Suspect(CauseKind.BLEND, place, message, Cure("glDisable(GL_BLEND)", with_colours(blend=None)))
