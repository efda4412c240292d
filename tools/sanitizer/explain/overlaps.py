"""Surfaces that hide each other wrongly. That shows only in a whole pass, so all its draws are run again."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import ALWAYS, Level, Store, Texture
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.explanation import Cause, CauseKind
from glports.tools.sanitizer.explain.hypotheses import Hypothesis
from glports.tools.sanitizer.explain.messages import count_text
from glports.tools.sanitizer.explain.recording.events import Clear, CommandEvent, Event
from glports.tools.sanitizer.explain.recording.images import COLOUR_TOLERANCE, differs, texels_in, unarchive
from glports.tools.sanitizer.explain.replay import Replay, with_fill, with_framebuffer, with_viewports
from glports.tools.sanitizer.explain.rerun import Changes, Rerun
from glports.tools.sanitizer.explain.suspects import Confidence
from glports.tools.sanitizer.explain.suspects.matrices import (
    LAST_ROW,
    depth_terms,
    is_projection,
    matrices_of,
)
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.formats import depth_format
from glports.tools.sanitizer.snapshot.memory import key_of
from glports.tools.sanitizer.snapshot.readback import RENDERBUFFER, Key

TOLERANCE = 4 * COLOUR_TOLERANCE  # well clear of rounding
LEAST_SHARE = 0.002  # of what a pass shows. Fewer pixels than this may differ along the edges alone
FULL_SHARE = 0.9  # a draw that covers this share of the viewport fills it
OFF_CENTRE = 0.02  # of its size. A mesh whose middle is nearer to the camera than this moves with it
FINEST_DEPTH = 2.0**-24  # the step of a float near the far plane
COARSE = 1e-3  # a depth step that is this share of the distance can merge two surfaces
NEW_DEPTH_BUFFER = Key(RENDERBUFFER, -1)


@dataclass
class RenderPass:
    """The draws into one colour attachment, from a clear until it is read."""

    key: Key
    draws: list[CommandEvent]
    events: list[Event]  # of the frame, from the first of those draws to the last

    def texels_with(self, changes: Changes) -> np.ndarray:
        every = dict.fromkeys(self.draws, ()) | dict(changes)
        return Rerun(self.events, every).image(self.draws[-1].after[self.key]).texels()

    @cached_property
    def texels(self) -> np.ndarray:
        return self.texels_with({})

    def changed_in(self, cured: np.ndarray) -> np.ndarray:
        """Say which pixels are neither what the driver has drawn, nor what the CPU draws with no change."""
        changed = differs(cured, self.draws[-1].after[self.key].texels(), TOLERANCE)
        return changed & differs(cured, self.texels, TOLERANCE) if changed.any() else changed

    def changed_by(self, changes: Changes) -> np.ndarray:
        return self.changed_in(self.texels_with(changes))

    def replay_of(self, event: CommandEvent) -> Replay:
        return Replay(event, self.key, unarchive(event.archived), [])

    def blame(
        self, kind: CauseKind, place: Place, message: str, cure: str, changes: Changes, changed: np.ndarray
    ) -> Iterator[Hypothesis]:
        """Yield the cause, if its cure has changed enough pixels."""
        pixels = int(changed.sum())
        if pixels > max(LEAST_SHARE * self.draws[-1].after[self.key].visible_pixels, 2):
            cure = f"With {cure}, at least {count_text(pixels, 'pixel')} change."
            yield Hypothesis([Cause(kind, place, message, cure, pixels)], Confidence.SURE, changes)


def passes_in(events: list[Event], used: set[Event]) -> Iterator[RenderPass]:
    groups: list[tuple[Key, list[CommandEvent]]] = []
    under_way: dict[Key, list[CommandEvent]] = {}
    for event in events:
        for ended in (*event.reads, *event.overwrites):
            under_way.pop(ended, None)
        if isinstance(event, Clear) and not event.after:  # it was meant for a depth buffer that is missing
            under_way.clear()
        if not (isinstance(event, CommandEvent) and event.is_replayable and event in used):
            continue
        if (key := event.target) and not event.after[key].is_depth:
            if key not in under_way or under_way[key][-1].frame != event.frame:
                under_way[key] = []
                groups.append((key, under_way[key]))
            under_way[key].append(event)
    for target, draws in groups:
        yield RenderPass(target, draws, events[events.index(draws[0]) : events.index(draws[-1]) + 1])


def is_blended(event: CommandEvent) -> bool:
    return any(each.blend for each in event.archived.framebuffer.colours)


def is_in_perspective(event: CommandEvent) -> bool:
    return event.positions is not None and bool((event.positions[:, 3] != 1).any())


def is_tested(event: CommandEvent) -> bool:
    return bool(event.archived.framebuffer.depth) and event.archived.framebuffer.depth_function != ALWAYS


def with_new_depth_buffer(draws: list[CommandEvent]) -> Changes:
    """Give draws a depth buffer. A later fragment at the same depth still wins, as it does with none."""
    width, height = draws[0].archived.rasterising.raster[:2]
    is_reversed = draws[0].archived.framebuffer.depth_function in (GL.GL_GREATER, GL.GL_GEQUAL)
    words = np.full(width * height, not is_reversed, np.float32).view(np.uint32)
    format = depth_format(24, GL.GL_UNSIGNED_NORMALIZED).format
    level = Level(Store(words, key=NEW_DEPTH_BUFFER), format, (width, height, 1))
    function = GL.GL_GEQUAL if is_reversed else GL.GL_LEQUAL
    # moderngl turns the depth mask off for a framebuffer that has no depths.
    is_masked = not any(each.archived.framebuffer.writes_depth for each in draws)
    tested, writing = (
        with_framebuffer(depth=level, depth_function=function),
        with_framebuffer(writes_depth=True),
    )
    return {each: (tested, writing) if is_masked and not is_blended(each) else (tested,) for each in draws}


def missing_depth_buffer(own: RenderPass) -> Iterator[Hypothesis]:
    lacking = [each for each in own.draws if each.lacks_depth_buffer]
    # A flat backdrop behind a scene, or a flat copy of an earlier pass, is at no depth that is meant.
    if draws := [*filter(is_in_perspective, lacking)] or [each for each in lacking if not each.reads]:
        message = (
            "the depth test is on, but the framebuffer has no depth buffer, so far surfaces cover near ones."
        )
        cure = "a depth buffer, attached at GL_DEPTH_ATTACHMENT or asked for with the window"
        changes, place = with_new_depth_buffer(draws), draws[-1].state_log.latest(GL.GL_DEPTH_TEST)
        yield from own.blame(
            CauseKind.DEPTH, place or draws[-1].place, message, cure, changes, own.changed_by(changes)
        )


def clear_fragments_with_depth(own: RenderPass) -> Iterator[Hypothesis]:
    """Find blended fragments that show nothing, and still hide what is drawn behind them afterwards."""
    holes: dict[CommandEvent, np.ndarray] = {}
    for event in own.draws:
        framebuffer = event.archived.framebuffer
        if not (is_blended(event) and is_tested(event) and framebuffer.writes_depth):
            continue
        depth = key_of(framebuffer.depth.store.store)
        old, new = (each[depth].texels() for each in (event.before, event.after))
        before, after = (each[own.key].texels() for each in (event.before, event.after))
        if old.shape[:2] != before.shape[:2] or own.key in event.masked:
            continue
        if (mask := differs(new, old, 0) & ~differs(after, before, COLOUR_TOLERANCE)).any():
            # A solid surface may have the colour of what was there, but not of another background too.
            replay = own.replay_of(event)
            assert replay.level
            on_grey = replay.apply(with_fill(replay.level, 0.4)).texels
            if (mask := mask & ~differs(on_grey, np.full(3, 0.4), TOLERANCE)).any():
                holes[event] = mask
    if holes:
        changes: Changes = dict.fromkeys(holes, (with_framebuffer(writes_depth=False),))
        message = (
            "this draw is blended, and writes depth even where it is clear. "
            "That cuts holes in what is drawn behind it afterwards."
        )
        changed = own.changed_by(changes) & np.any(list(holes.values()), axis=0)
        place = max(holes, key=lambda each: (holes[each] & changed).sum()).place
        yield from own.blame(CauseKind.DEPTH, place, message, "glDepthMask(GL_FALSE)", changes, changed)


def too_few_depth_steps(own: RenderPass) -> Iterator[Hypothesis]:
    """Find surfaces that fight for their pixels, because the near plane is far too near."""
    draws = [each for each in own.draws if is_tested(each) and is_in_perspective(each)]
    shaders = (each.archived.shaders.get(Stage.FRAGMENT) for each in draws)
    if not draws or any(
        slot.key == ("gl_FragCoord", 0, 2) for each in shaders if each for slot in each.program.inputs
    ):
        return  # with such a shader, the colours would change with the near plane
    depth = draws[-1].after[key_of(draws[-1].archived.framebuffer.depth.store.store)]
    depths = (texels := depth.texels().astype(float))[texels < 1]
    # A surface at the distance d has a depth of about 1 - near / d.
    step = max(depth.archived.format.steps[0], FINEST_DEPTH)
    if not len(depths) or step / (1 - np.median(depths)) < COARSE:
        return
    projections = {
        each: matrix
        for each in draws
        for matrix in matrices_of(own.replay_of(each))
        if is_projection(matrix.rows)
    }
    if len(projections) < len(draws) or not (terms := depth_terms(projections[draws[-1]].rows)):
        return
    (a, b), tries = terms, list[Changes]()
    for factor in 0.3, 0.21:
        scale = factor / (1 - depths.min())  # of the near plane. The far plane stays where it is
        new_a, new_b = 1 + max(a - 1, 0) * scale, b * scale
        tries.append(
            {
                event: (
                    each.set_to(
                        np.vstack([each.rows[:2], new_a * each.rows[3] + new_b * LAST_ROW, each.rows[3]])
                    ),
                )
                for event, each in projections.items()
            }
        )
    # Surfaces in one plane fight with any near plane, and then the two tries differ from each other too.
    cured, again = map(own.texels_with, tries)
    changed = own.changed_in(cured)
    if differs(cured, again, TOLERANCE).sum() < 0.1 * changed.sum():
        near, matrix = -b / (1 + a), projections[draws[-1]]
        distance = near / (1 - np.median(depths))
        message = (
            f"the near plane of `{matrix.name}` is at {near:.2g}. At a distance of {distance:.3g}, that "
            f"leaves depth steps of {distance**2 * step / near:.2g}, too coarse to part the surfaces."
        )
        cure = f"the near plane at {0.3 * near / (1 - depths.min()):.2g}"
        yield from own.blame(CauseKind.MATRIX, matrix.place, message, cure, tries[0], changed)


def is_sky(event: CommandEvent) -> bool:
    """Say whether a draw fills the view as only a sky does. A menu, a post-process and a room fill it too."""
    width, height = event.archived.rasterising.raster[:2]
    is_full = event.statistics[Statistic.PASSED] >= FULL_SHARE * width * height and not event.masked
    if not is_full or event.positions is None:
        return False
    if not is_in_perspective(event):
        bindings = (each for shader in event.archived.shaders.values() for each in shader.bindings)
        return {each.sampler.is_cube for each in bindings if isinstance(each, Texture)} == {True}
    xyw = event.positions[:, [0, 1, 3]]
    least, greatest = xyw.min(axis=0), xyw.max(axis=0)
    surrounds_camera = (least < 0).all() and (greatest > 0).all()
    is_centred = (np.abs(least + greatest) < OFF_CENTRE * (greatest - least)).all()
    return bool(surrounds_camera and (is_centred or not is_tested(event)))


def sky_over_everything(own: RenderPass) -> Iterator[Hypothesis]:
    """Find a sky that is drawn after a scene, and in front of all of it."""
    if not (sky := next(filter(is_sky, reversed(own.draws)), None)):
        return
    earlier = own.draws[: own.draws.index(sky)]
    if not (scene := [each for each in earlier if is_tested(each) and each.new_pixels[own.key]]):
        return
    replay, framebuffer = own.replay_of(sky), scene[-1].archived.framebuffer
    assert replay.level
    on_black, on_white = (replay.apply(with_fill(replay.level, each)).texels for each in (0, 1))
    depth = scene[-1].after[key_of(framebuffer.depth.store.store)].level
    is_reversed = framebuffer.depth_function in (GL.GL_GREATER, GL.GL_GEQUAL)
    far, name = (0, "GL_GEQUAL") if is_reversed else (1, "GL_LEQUAL")
    tested = with_framebuffer(depth=depth, depth_function=getattr(GL, name), writes_depth=False)
    changes: Changes = {sky: (tested, with_viewports(depths=(far, far)))}
    is_scene = (texels_in(depth) != far)[..., 0]
    if is_scene.shape != on_black.shape[:2] or (differs(on_black, on_white, TOLERANCE) & is_scene).any():
        return  # some of the scene still shows
    how = "nearer than all of it" if is_tested(sky) else "with no depth test"
    message = f"this draw fills the view after the scene, {how}. Draw a sky first, or on the far plane."
    cure = f"glEnable(GL_DEPTH_TEST), glDepthFunc({name}) and glDepthRange({far}, {far})"
    yield from own.blame(CauseKind.DEPTH, sky.place, message, cure, changes, own.changed_by(changes))


def wrong_overlaps(events: list[Event], used: set[Event]) -> Iterator[Hypothesis]:
    for own in passes_in(events, used):
        for check in (
            missing_depth_buffer,
            clear_fragments_with_depth,
            too_few_depth_steps,
            sky_over_everything,
        ):
            yield from check(own)
