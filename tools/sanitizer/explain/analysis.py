"""Follow the picture back through copies, textures and earlier passes, to where it was first lost."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from glports.tools.sanitizer.explain.diagnosis import Diagnosis, diagnose, sure_mistakes
from glports.tools.sanitizer.explain.explanation import Cause, CauseKind, DrawSummary
from glports.tools.sanitizer.explain.hypotheses import (
    Hypothesis,
    blame_draw_buffers,
    blame_overwrite,
    blame_target,
    hypothesis_of,
)
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.messages import count_text, relative_place, vector_text
from glports.tools.sanitizer.explain.recording.events import Clear, CommandEvent, Copy, Event
from glports.tools.sanitizer.explain.recording.images import Image, unarchive
from glports.tools.sanitizer.explain.recording.state_log import StateCall
from glports.tools.sanitizer.explain.replay import Replay
from glports.tools.sanitizer.explain.suspects import Confidence
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.readback import Key

MOST_LOST = 6  # lost draws of one pass that are diagnosed, each from another line
MOST_PASSES = 64  # earlier passes that are followed back


class CauseSearch:
    """A search backwards through the events of a frame, for the causes of a blank attachment."""

    def __init__(self, events: list[Event]) -> None:
        self.events = events
        self.diagnoses: dict[tuple[CommandEvent, Key], Diagnosis] = {}
        self.inputs: dict[tuple[Key, Event], Image] = {}  # of the picture, by key and last writer
        self.lost: Cause | None = None  # the earliest place at which the picture is known to be lost
        self.passes = 0

    def writers(self, key: Key, end: int) -> list[Event]:
        """Return the events before `end` whose writes may still be in an attachment."""
        own = [each for each in self.events[:end] if key in each.after]
        return own[max((n for n, each in enumerate(own) if key in each.overwrites), default=0) :]

    def dependencies(self, key: Key, end: int) -> Iterator[Event]:
        """Yield the events that an attachment's contents come from, and note in `inputs` what they read."""
        for event in self.writers(key, end):
            yield event
            for source, image in event.reads.items():
                index = self.events.index(event)
                last = [event, *self.writers(source, index)][-1]  # the event itself, if none wrote it
                if (source, last) not in self.inputs and len(self.inputs) < MOST_PASSES:
                    self.inputs[source, last] = image
                    yield from self.dependencies(source, index)

    def with_buffer_writers(self, events: set[Event]) -> set[Event]:
        """Add to some events the commands that have written to their buffers, and so on back."""
        found, read = set(events), set[Key]()
        for event in reversed(self.events):
            if isinstance(event, CommandEvent) and (event in events or read & event.buffers_written):
                found.add(event)
                read |= event.buffers
        return found

    def is_read(self, event: Event, key: Key, end: int) -> bool:
        """Say whether any event after this one, and before `end`, reads the attachment."""
        return any(key in each.reads for each in self.events[self.events.index(event) + 1 : end])

    def replay_of(self, event: CommandEvent, key: Key) -> Replay:
        return Replay(event, key, unarchive(event.archived), self.events[: self.events.index(event)])

    def diagnosis_of(self, event: CommandEvent, key: Key) -> Diagnosis:
        if (event, key) not in self.diagnoses:
            self.diagnoses[event, key] = diagnose(self.replay_of(event, key))
        return self.diagnoses[event, key]

    def explain_blank(self, key: Key, image: Image, end: int) -> list[Hypothesis]:
        """Find why an attachment is blank before the event `end`. The likeliest cause comes first."""
        self.passes += 1
        if self.passes > MOST_PASSES:
            return []
        writers, found = self.writers(key, end), list[Hypothesis]()
        commands = [each for each in writers if isinstance(each, CommandEvent)]
        lost = {each.place: each for each in commands if not each.new_pixels.get(key)}
        is_all_masked = all(key in each.masked for each in lost.values())
        for command in list(lost.values())[-MOST_LOST:]:
            found += self.explain_command(command, key, is_all_masked)
        for event in writers:
            if isinstance(event, Copy):
                found += self.explain_copy(event, key)
        found += self.find_late_clear(key, end, lost)
        if not any(each.confidence > Confidence.GUESS for each in found) and not lost:
            found += self.find_misdirected_draw(key, image, end)
        # A cause that several lost draws have in common is likelier than one that only one has.
        shared = Counter(each.causes[0][:2] for each in found)

        def likelihood(each: Hypothesis) -> tuple[int, int, int]:
            return each.confidence, shared[each.causes[0][:2]], each.causes[-1].pixels or 0

        return sorted(found, key=likelihood, reverse=True)

    def explain_command(self, event: CommandEvent, key: Key, is_all_masked: bool) -> Iterator[Hypothesis]:
        """Yield the reasons why a command added nothing to an attachment.

        `is_all_masked` says whether the colour mask stopped every command that added nothing to it.
        """
        index, loss = self.events.index(event), event.loss(key)
        reason = loss.reason if event.is_replayable else "it leaves nothing visible"
        self.lost = Cause(None, event.place, f"the picture is lost in this {event.noun}: {reason}.")
        diagnosis = self.diagnosis_of(event, key) if event.is_replayable else Diagnosis([])
        if not diagnosis.pixels and all(each.kind == CauseKind.SHADER for each in diagnosis.suspects):
            # What a shader makes of a blank input is a symptom.
            blank = [(source, image) for source, image in event.reads.items() if not image.visible_pixels]
            roots = [each for source, image in blank for each in self.explain_blank(source, image, index)]
            yield from roots
            if roots or not diagnosis.suspects:
                return
        if not (upstream := diagnosis.suspects[0].upstream):
            is_depth_prepass = loss == Loss.MASKED and not is_all_masked
            confidence = min(Confidence.SURE, *(each.confidence for each in diagnosis.suspects))
            yield hypothesis_of(event, diagnosis, Confidence.GUESS if is_depth_prepass else confidence)
            return
        if image := event.reads.get(upstream):
            roots = self.explain_blank(upstream, image, index)
        else:  # no event has touched the texture, so the draws that were meant for it may have gone elsewhere
            roots = list(self.find_misdirected_draw(upstream, event.texture(upstream), index))
        yield from roots
        is_drawn_into = any(isinstance(each, CommandEvent) for each in self.writers(upstream, index))
        if not roots and not (is_drawn_into and image and not image.visible_pixels):
            yield hypothesis_of(event, diagnosis, Confidence.GUESS)

    def explain_copy(self, copy: Copy, key: Key) -> Iterator[Hypothesis]:
        """Yield the reasons why a copy left an attachment blank."""
        self.lost, result = Cause(None, copy.place, "the picture is lost in this copy."), copy.after[key]
        for source, image in copy.reads.items():
            if image.is_depth != result.is_depth:
                continue
            if not image.visible_pixels:
                yield from self.explain_blank(source, image, self.events.index(copy))
            elif not result.visible_pixels:
                pixels = count_text(image.visible_pixels, "visible pixel")
                message = f"this copy misses the {pixels} of its source."
                if copy.rectangles:
                    corners = map(vector_text, zip(copy.rectangles[::2], copy.rectangles[1::2], strict=True))
                    message += " It copies {} to {} into {} to {}.".format(*corners)
                if copy.state_log.latest(GL.GL_SCISSOR_TEST):
                    message += " The scissor test applies to it too."
                yield Hypothesis([Cause(CauseKind.FRAMEBUFFER, copy.place, message)])
        if copy.erases(key):
            message = "this copy goes from a blank framebuffer to the one that was drawn into."
            yield blame_overwrite(copy, key, CauseKind.FRAMEBUFFER, message, Confidence.SURE)

    def find_late_clear(self, key: Key, end: int, redrawn_at: Collection[Place]) -> Iterator[Hypothesis]:
        """Look for a clear that erased a draw of the same frame, before anything had read it."""
        own = [each for each in self.events[:end] if key in each.after]
        clear = next((each for each in reversed(own) if isinstance(each, Clear) and each.erases(key)), None)
        if not clear:
            return
        for event in reversed(own[: own.index(clear)]):
            if event.frame != clear.frame or isinstance(event, Clear) or event.place in redrawn_at:
                continue
            if event.after[key].visible_pixels and not self.is_read(event, key, self.events.index(clear)):
                where = relative_place(event.place, clear.place)
                message = f"this clear erases what {where} drew, before it is shown or read."
                confidence = Confidence.GUESS if redrawn_at else Confidence.SURE
                yield blame_overwrite(clear, key, CauseKind.CLEARED, message, confidence)
                return

    def find_misdirected_draw(self, key: Key, image: Image, end: int) -> Iterator[Hypothesis]:
        """For an attachment that nothing drew into, find the last draw whose result nothing reads."""
        commands = [each for each in self.events[:end] if isinstance(each, CommandEvent)]
        meant = [each for each in commands if key in each.unlisted]
        if meant and not any(key in each.after for each in commands):
            yield blame_draw_buffers(meant[-1], key, image)
            return
        for event in reversed(self.events[:end]):
            if not (isinstance(event, CommandEvent) and event.frame == self.events[end - 1].frame):
                continue
            if not (event.is_draw and event.archived) or event.archived.capture or key in event.after:
                continue
            if not event.archived.rasterising:
                if place := event.state_log.latest(GL.GL_RASTERIZER_DISCARD):
                    yield Hypothesis([Cause(CauseKind.MASK, place, "GL_RASTERIZER_DISCARD is on.")])
                else:
                    message = "the framebuffer is incomplete."
                    yield Hypothesis([Cause(CauseKind.FRAMEBUFFER, event.place, message)])
                return
            if any(self.is_read(event, each, end + 1) for each in event.after if each not in event.reads):
                continue
            is_depth_pass = event.target and event.after[event.target].is_depth
            if not is_depth_pass or image.is_depth or event.state_log.latest(StateCall.DRAW_BUFFER):
                yield blame_target(event, key, image)
                return

    def explain_blank_inputs(self) -> Iterator[Hypothesis]:
        """Explain the blank passes behind a picture that shows something, though not what was meant."""
        for (key, last), image in self.inputs.items():
            if not image.visible_pixels:
                for each in self.explain_blank(key, image, self.events.index(last) + 1):
                    # A pass may well be empty: its objects are out of view, face away or give no light.
                    least = Confidence.SURE if each.event else Confidence.LIKELY
                    if each.causes[-1].pixels and each.confidence >= least:
                        yield each

    def find_sure_mistakes(self, draws: list[CommandEvent]) -> Iterator[Hypothesis]:
        """Find the mistakes that no right program makes, in each draw. A line is blamed only once."""
        proven: set[Place] = set()
        for event in draws:
            if event.is_replayable and event.target:
                for diagnosis in sure_mistakes(self.replay_of(event, event.target), proven):
                    proven.add(diagnosis.suspects[0].place)
                    yield hypothesis_of(event, diagnosis, Confidence.SURE)

    def explain_withheld(self) -> Iterator[Hypothesis]:
        """Name each withheld command, after whatever is wrong with its data. Nothing later is to blame."""
        commands = [each for each in self.events if isinstance(each, CommandEvent)]
        by_line = {each.place: each for each in commands if each.is_withheld and not each.has_stale_input}
        for event in list(by_line.values())[:MOST_LOST]:
            if event.is_replayable and event.target:
                # The driver has drawn nothing, so only a replay can say what the draw gives.
                replay = replace(self.replay_of(event, event.target), is_edited=True)
                if not replay.outcome.is_stopped:
                    diagnoses = sure_mistakes(replay) if replay.pixels else [diagnose(replay)]
                    yield from (hypothesis_of(event, each) for each in diagnoses if each.pixels)
            message = f"this {event.noun} could hang or reset a GPU, so it was not sent. See the findings."
            yield Hypothesis([Cause(CauseKind.WITHHELD, event.place, message)])

    def add_sure_reasons(self, summaries: dict[CommandEvent, DrawSummary]) -> None:
        """Add to the summary of each draw that gave no pixel what is surely wrong with it."""
        by_line = {
            each.place: each for each in summaries if each.is_replayable and not summaries[each].pixels
        }
        for event in list(by_line.values())[:MOST_LOST]:
            suspects = self.diagnosis_of(event, event.target).suspects if event.target else []
            if all(each.confidence >= Confidence.SURE for each in suspects):
                for suspect in suspects:
                    summaries[event].reason += f". {suspect.place}: {suspect.message.removesuffix('.')}"
