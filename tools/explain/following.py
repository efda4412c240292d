"""Follow the picture back through copies, textures and earlier passes, to where it was first lost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from glports.cpu_reference.pipeline.snapshot import Colour, Draw
from glports.tools.explain.case import Case, Suspect, Weight, with_viewports
from glports.tools.explain.explanation import Cause, Explanation, Row, Wishes
from glports.tools.explain.losses import TAKEN, Loss, counted, loss_of, stages_of
from glports.tools.explain.pictures import images_of, name_of
from glports.tools.explain.pixel import history_of
from glports.tools.explain.recording.images import Image, restored
from glports.tools.explain.recording.steps import Clear, Command, Copy, Picture, Step
from glports.tools.explain.trial import Verdict, glaring_in, verdict_on
from glports.tools.sanitizer.calls.gl import GL
from glports.tools.sanitizer.snapshot.reading import Key

MOST_LOST = 6  # draws of one pass that are looked into, each from another line
MOST_PASSES = 64  # that are followed back


class Found(NamedTuple):
    """The causes of one loss."""

    causes: list[Cause]
    weight: Weight = Weight.LIKELY


def loss_in(step: Command, key: Key) -> Loss:
    return loss_of(step.funnel, step.gained.get(key, 0), key in step.masked)


def is_drawn(step: Step) -> bool:
    """By a draw that can be run again."""
    return isinstance(step, Command) and isinstance(step.frozen, Draw) and bool(step.frozen.rasterising)


def row_of(step: Command) -> Row:
    key = step.target
    pixels = max(
        (
            step.gained[each]
            for each in step.after
            if key and step.after[each].is_depth == step.after[key].is_depth
        ),
        default=0,
    )
    if not step.frozen:
        return Row(step.place, name_of(key, step.after), [], pixels, "it was not run on the CPU")
    if not key:
        stages = [("vertex" if step.funnel["vertices"] == 1 else "vertices", step.funnel["vertices"])]
        why = "its vertices are captured" if step.frozen.capture else "it has no attachment to draw into"
        return Row(step.place, name_of(key, step.after), stages, 0, why)
    reason = "" if pixels else TAKEN[loss_in(step, key)][1]
    return Row(step.place, name_of(key, step.after), stages_of(step.funnel, pixels), pixels, reason)


def causes_in(verdict: Verdict) -> list[Cause]:
    """The figure stands with the last, since it takes all the cures."""
    causes = [Cause(*each[:3]) for each in verdict.suspects]
    if verdict.pixels:
        how = ", and ".join(each.how for each in verdict.suspects)
        cure = f"With {how}, this draw gives {counted(verdict.pixels, 'pixel')}."
        causes[-1] = causes[-1]._replace(cure=cure, pixels=verdict.pixels)
    return causes


class Search:
    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.verdicts: dict[Command, Verdict] = {}
        self.lost: Cause | None = None  # the earliest place that is known
        self.passes = 0

    def live(self, key: Key, end: int) -> list[Step]:
        """The steps whose writes may still be in an attachment."""
        own = [each for each in self.steps[:end] if key in each.after]
        return own[max((n for n, each in enumerate(own) if key in each.wipes), default=0) :]

    def case_of(self, step: Command, key: Key) -> Case:
        return Case(step, key, restored(step.frozen), self.steps[: self.steps.index(step)])

    def verdict_on(self, step: Command, key: Key) -> Verdict:
        if step not in self.verdicts:
            self.verdicts[step] = verdict_on(self.case_of(step, key))
        return self.verdicts[step]

    def causes(self, key: Key, image: Image, end: int) -> list[Found]:
        """Why an attachment shows nothing before the step `end`. The likeliest comes first."""
        self.passes += 1
        if self.passes > MOST_PASSES:
            return []
        live = self.live(key, end)
        lost = {each.place: each for each in live if isinstance(each, Command) and not each.gained.get(key)}
        found = [
            each
            for step in list(lost.values())[-MOST_LOST:]
            for each in self.of_command(step, key, list(lost.values()))
        ]
        for step in live:
            if isinstance(step, Copy):
                found += self.of_copy(step, key)
        found += self.erased(key, end, set(lost))
        if not any(each.weight > Weight.GUESS for each in found) and not lost:
            found += self.astray(key, image, end)
        shared = Counter(each.causes[0][:2] for each in found)
        return sorted(
            found,
            key=lambda each: (-each.weight, -shared[each.causes[0][:2]], -(each.causes[-1].pixels or 0)),
        )

    def of_command(self, step: Command, key: Key, lost: list[Command]) -> Iterator[Found]:
        index = self.steps.index(step)
        reason = TAKEN[loss_in(step, key)][1] if is_drawn(step) else "it leaves nothing that shows"
        self.lost = Cause(
            "", step.place, f"the picture is lost in this {'draw' if step.is_draw else 'dispatch'}: {reason}."
        )
        verdict = self.verdict_on(step, key) if is_drawn(step) else Verdict([])
        if not verdict.pixels and all(each.cause == "shader" for each in verdict.suspects):
            # What a shader makes of a blank input is a symptom.
            blank = {source: image for source, image in step.reads.items() if not image.shown}
            roots = [each for source, image in blank.items() for each in self.causes(source, image, index)]
            yield from roots
            if roots or not verdict.suspects:
                return
        weight = min(Weight.SURE, *(each.weight for each in verdict.suspects))
        if loss_in(step, key) == Loss.MASKED and any(key not in each.masked for each in lost):
            weight = Weight.GUESS  # a pass for the depths alone
        first = verdict.suspects[0]
        if not first.upstream:
            yield Found(causes_in(verdict), weight)
            return
        image = step.reads.get(first.upstream)
        roots = self.causes(first.upstream, image, index) if image else self.never_drawn(step, first, index)
        yield from roots
        is_lost_there = any(isinstance(each, Command) for each in self.live(first.upstream, index))
        if not roots and not (is_lost_there and image and not image.shown):
            yield Found(causes_in(verdict), Weight.GUESS)

    def never_drawn(self, step: Command, suspect: Suspect, index: int) -> list[Found]:
        """A texture that no step has touched. The draws that were meant for it may have gone elsewhere."""
        assert suspect.upstream
        bindings = (each for shader in step.frozen.shaders.values() for each in shader.bindings)
        levels = (level for each in bindings for level in getattr(each, "levels", ()))
        image = next(Image(level) for level in levels if level.store.store.key == suspect.upstream)
        return list(self.astray(suspect.upstream, image, index))

    def of_copy(self, step: Copy, key: Key) -> Iterator[Found]:
        index = self.steps.index(step)
        self.lost = Cause("", step.place, "the picture is lost in this copy.")
        sources = {
            each: image for each, image in step.reads.items() if image.is_depth == step.after[key].is_depth
        }
        for source, image in sources.items():
            if not image.shown:
                yield from self.causes(source, image, index)
            elif not step.after[key].shown:
                corners = "({}, {}) to ({}, {}), into ({}, {}) to ({}, {})".format(
                    *step.rectangles or [0] * 8
                )
                what = f", {corners}," if step.rectangles else ""
                shown = counted(image.shown, "pixel")
                message = f"its source has {shown}, and this copy{what} brings none of them."
                is_cut = step.setters.latest(GL.GL_SCISSOR_TEST)
                yield Found(
                    [Cause("framebuffer", step.place, message + (" It heeds the scissor." if is_cut else ""))]
                )
        if key in step.before and step.before[key].shown and not step.after[key].shown:
            message = "this copy goes from a blank framebuffer to the one that was drawn into."
            cure = f"Without it, {counted(step.before[key].shown, 'pixel')} show."
            yield Found(
                [Cause("framebuffer", step.place, message, cure, step.before[key].shown)], Weight.SURE
            )

    def is_read(self, step: Step, key: Key, end: int) -> bool:
        return any(key in each.reads for each in self.steps[self.steps.index(step) + 1 : end])

    def erased(self, key: Key, end: int, drawn_again: set[object]) -> Iterator[Found]:
        """By a clear, in the frame in which it was drawn, and before anything had made use of it."""
        own = [each for each in self.steps[:end] if key in each.after]
        for number, step in reversed(list(enumerate(own))):
            if isinstance(step, Clear) and step.before[key].shown and not step.after[key].shown:
                draws = [
                    each
                    for each in own[:number]
                    if each.frame == step.frame
                    and each.after[key].shown
                    and not isinstance(each, Clear)
                    and each.place not in drawn_again
                    and not self.is_read(each, key, self.steps.index(step))
                ]
                if draws:
                    where = (
                        f"line {draws[-1].place.line}"
                        if draws[-1].place.file == step.place.file
                        else draws[-1].place
                    )
                    message = f"this clear comes after {where} has drawn, and before anyone has seen that."
                    cure = f"Without it, {counted(step.before[key].shown, 'pixel')} show."
                    weight = Weight.GUESS if drawn_again else Weight.SURE
                    yield Found([Cause("cleared", step.place, message, cure, step.before[key].shown)], weight)
                return

    def astray(self, key: Key, image: Image, end: int) -> Iterator[Found]:
        """Nothing was drawn here. Look for the last draw that went where nobody looks."""
        frame = self.steps[end - 1].frame if end else 0
        for step in reversed(
            [each for each in self.steps[:end] if each.frame == frame and isinstance(each, Command)]
        ):
            if not (step.is_draw and step.frozen) or step.frozen.capture or key in step.after:
                continue
            if not step.frozen.rasterising:
                is_discarded = step.setters.latest(GL.GL_RASTERIZER_DISCARD)
                message = "GL_RASTERIZER_DISCARD is on." if is_discarded else "the framebuffer is incomplete."
                yield Found(
                    [Cause("mask" if is_discarded else "framebuffer", is_discarded or step.place, message)]
                )
                return
            if any(self.is_read(step, each, end + 1) for each in step.after if each not in step.reads):
                continue
            target = step.target
            if (
                target
                and step.after[target].is_depth
                and not image.is_depth
                and not step.setters.latest("DrawBuffer")
            ):
                continue
            yield self.redirected(step, key, image)
            return

    def redirected(self, step: Command, key: Key, image: Image) -> Found:
        draw, level = restored(step.frozen), image.level
        framebuffer = replace(
            draw.framebuffer, colours=(Colour(level, 0),), depth=None, stencil=None, samples=0
        )
        if image.is_depth:
            framebuffer = replace(framebuffer, colours=(), depth=level, depth_function=GL.GL_ALWAYS)
        width, height, _ = level.extent
        state = replace(draw.rasterising, raster=draw.rasterising.raster._replace(width=width, height=height))
        draw = with_viewports(rectangle=(0, 0, width, height))(
            replace(draw, framebuffer=framebuffer, rasterising=state)
        )
        pixels = Case(replace(step, after={key: image}), key, draw, [], is_changed=True).pixels

        target, wanted = step.target, name_of(key, {key: image})
        has_colour = target and (image.is_depth or not step.after[target].is_depth)
        went = (
            f"went to the {name_of(target, step.after)}"
            if has_colour
            else "had no colour attachment to go to"
        )
        bound = step.setters.latest("BindFramebuffer", *([] if has_colour else ["DrawBuffer"]))
        where = f"line {step.place.line}" if bound and bound.file == step.place.file else str(step.place)
        which = f"The draw of {where}" if bound else "This draw"
        message = f"nothing was drawn into the {wanted}. {which} {went}, and nothing reads that."
        cure = f"Drawn into the {wanted}, it gives {counted(pixels, 'pixel')}." if pixels else ""
        return Found([Cause("framebuffer", bound or step.place, message, cure, pixels or None)])

    def reached(self, key: Key, end: int, seen: dict[tuple[Key, Step], Image]) -> list[Step]:
        """The steps from which an attachment comes. `seen` gets each image that was read on the way."""
        found = []
        for step in self.live(key, end):
            found.append(step)
            for source, image in step.reads.items():
                last = (self.live(source, index := self.steps.index(step)) or [step])[-1]
                if (source, last) not in seen and len(seen) < MOST_PASSES:
                    seen[source, last] = image
                    found += self.reached(source, index, seen)
        return found


def unseen_causes(picture: Picture) -> list[Found]:
    """The attachment shows something, and the program does not."""
    shown = counted(picture.image.shown, "pixel")
    if picture.how == "never swapped":
        message = (
            f"this draw went to the window's back buffer, which has {shown}, "
            "and the buffers were never swapped."
        )
        return [Found([Cause("framebuffer", picture.place, message)])]
    message = (
        f"the framebuffer has {shown}, and none is in the rectangle {picture.rectangle} that is read here."
    )
    return [Found([Cause("viewport", picture.place, message)])]


def explained(steps: list[Step], picture: Picture | None, wishes: Wishes) -> Explanation:
    search, end = Search(steps), len(steps)
    passes: dict[tuple[Key, Step], Image] = {}
    reached = set(search.reached(picture.key, end, passes)) if picture else set()
    frame = steps[-1].frame if steps else 0
    draws = [
        each
        for each in steps
        if isinstance(each, Command) and each.is_draw and (each.frame == frame or each in reached)
    ]
    rows = {each: row_of(each) for each in draws}
    for step, row in rows.items():
        row.sources = [live[-1].place for key in step.reads if (live := search.live(key, steps.index(step)))]
    explanation = Explanation(rows=list(rows.values()))
    if not picture:
        did = "it drew, but never swapped buffers or read a picture back" if draws else "it never drew"
        return replace(explanation, trouble=did)

    explanation.pixels, explanation.is_blank = picture.shown, not picture.shown
    explanation.picture = (
        f"the {name_of(picture.key, {picture.key: picture.image})}, {picture.how} at {picture.place}"
    )
    found: list[Found] = []
    if explanation.is_blank:
        found += unseen_causes(picture) if picture.image.shown or picture.how == "never swapped" else []
        found += [] if picture.image.shown else search.causes(picture.key, picture.image, end)
        nothing = Cause("", picture.place, "nothing was drawn into the picture before this.")
        explanation.lost = None if found else search.lost or nothing
    else:
        # A pass that is empty leaves a picture, though not the one that was meant.
        for (key, last), image in passes.items():
            if not image.shown:
                found += [
                    each
                    for each in search.causes(key, image, steps.index(last) + 1)
                    if each.causes[-1].pixels and each.weight > Weight.GUESS
                ]
        for step in list(
            {each.place: each for each in reversed(draws) if is_drawn(each) and each.target}.values()
        )[-2 * MOST_LOST :][::-1]:
            assert step.target
            found += [Found(causes_in(each)) for each in glaring_in(search.case_of(step, step.target))]
        for step in list(
            {each.place: each for each in draws if is_drawn(each) and not rows[each].pixels}.values()
        )[:MOST_LOST]:
            suspects = search.verdict_on(step, step.target).suspects if step.target else []
            for suspect in suspects if all(each.weight >= Weight.SURE for each in suspects) else ():
                rows[step].reason += f". {suspect.place}: {suspect.message.removesuffix('.')}"
    for cause in (each for one in found for each in one.causes):
        if cause[:3] not in [each[:3] for each in explanation.causes]:
            explanation.causes.append(cause)
    if wishes.pixel:
        width, height, _ = picture.image.frozen.extent
        if wishes.pixel[0] < width and wishes.pixel[1] < height:
            explanation.history = history_of(steps, picture, wishes.pixel)
        else:
            explanation.trouble = f"its picture is {width} × {height}, and has no pixel {wishes.pixel}"
    if wishes.wants_images:
        explanation.images = images_of(picture, draws)
    return explanation
