"""Record a program until the frame that is wanted has ended. Then explain it, and stop the program."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from glports.tools.sanitizer.command_run import CommandRun
from glports.tools.sanitizer.explain.conclusion import explain_frame
from glports.tools.sanitizer.explain.explanation import ExplainOptions, Explanation, Phase
from glports.tools.sanitizer.explain.recording import state_log
from glports.tools.sanitizer.explain.recording.events import CommandEvent
from glports.tools.sanitizer.explain.recording.frame_capture import FrameCapture
from glports.tools.sanitizer.explain.recording.images import Picture, Presentation
from glports.tools.sanitizer.explain.toolkits import TOOLKITS, is_waiting_in_glut, widget_framebuffer
from glports.tools.sanitizer.findings import UNSEEN_WORK, describe_failure
from glports.tools.sanitizer.hazards.transfers import transfers_of
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.functions import COMMANDS, Family
from glports.tools.sanitizer.intercept.gl import GL, integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.framebuffers import BACK, FRONT, Attachments
from glports.tools.sanitizer.snapshot.programs import programs_in_use
from glports.tools.sanitizer.snapshot.readback import TEXTURE, WINDOW, Key, framebuffer_bound
from glports.tools.sanitizer.watcher import Watcher

COPIES = {Family.BLIT, Family.TEXTURE_FROM_FRAMEBUFFER, Family.IMAGE_COPY}
READS = {Family.READ_PIXELS, Family.TEXTURE_READ}
DRAWS = COMMANDS | {Family.UNSUPPORTED_DRAW, Family.END, Family.DRAW_PIXELS}
FLUSHES = {Family.FLUSH, Family.FINISH}
FAMILIES = DRAWS | COPIES | READS | FLUSHES | state_log.FAMILIES | {Family.CLEAR, Family.SWAP}
IDLE = 2.0  # seconds with no call, after which GLUT is taken to be waiting for an event
LOOPING_CALLS = 50_000  # calls after which the program is taken to be in a loop
MOST_REPEATS = 32  # and likewise for the runs of one line that clears or reads back


class Recorder:
    """Captures the program's calls, and decides when the frame to be explained has ended."""

    def __init__(
        self, watcher: Watcher, options: ExplainOptions, send: Callable[..., None], stop: Callable[[], Any]
    ):
        self.watcher = watcher
        self.options = options
        self.send = send
        self.stop = stop
        self.process = os.getpid()
        self.capture = FrameCapture(watcher.texel_cache)
        self.picture: Picture | None = None  # that was last read back
        self.picture_events = self.capture.events
        self.cleared_window: Picture | None = None  # the window at the last swap, if no frame has drawn yet
        self.widget: Key | None = None  # the attachment that the toolkit shows, if it has said so
        self.swaps = 0
        self.repeats: Counter[Place] = Counter()  # since the last swap
        self.calls = 0
        self.on_first_call: Callable[[], None] = lambda: None
        self.is_over = False

    @property
    def draws(self) -> list[CommandEvent]:
        """The draws of the current frame that are meant to show something."""
        events = (each for each in self.capture.events if each.frame == self.capture.frame)
        return [each for each in events if isinstance(each, CommandEvent) and each.is_meant_to_render]

    @property
    def has_drawn(self) -> bool:
        """Whether this frame has a draw, or the driver has done work whose calls were not seen."""
        if not self.draws:
            self.watcher.catch_up()
        return bool(self.draws) or UNSEEN_WORK in self.watcher.report.not_run

    @property
    def is_looping(self) -> bool:
        repeats = list(self.repeats.values())  # a copy, since another thread may add to them
        return max(repeats, default=0) > MOST_REPEATS or self.calls > LOOPING_CALLS

    def on_call(self, call: Call) -> None:
        context = call.context
        if context.is_compiling_list or (context.is_within_begin and call.family is not Family.END):
            return
        with self.watcher.lock:
            self.calls += 1
            if self.calls == 1:
                self.on_first_call()
            with self.reporting_exceptions(f"{call.name} at {call.place}"):
                self.record(call)

    @contextmanager
    def reporting_exceptions(self, what: str) -> Iterator[None]:
        """Report any exception, with its traceback if it is our bug, and let the program go on."""
        try:
            yield
        except Exception as exception:
            self.watcher.report.could_not_run(f"{what}: {describe_failure(exception)}")

    def record(self, call: Call) -> None:
        family, context, capture = call.family, call.context, self.capture
        if family is Family.SWAP:
            self.swap(context, call.place)
        elif family in FLUSHES:
            if any(key.kind == WINDOW and key.level == FRONT for each in self.draws for key in each.after):
                self.swap(context, call.place, Presentation.FLUSHED)
        elif family is Family.CLEAR:
            self.note_clear(call.place)
            capture.clear(call)
        elif family in COPIES:
            capture.copy(call)
        elif family in READS:
            self.read_back(call)
        elif family is Family.END:
            call.forward()
            context.is_within_begin = False
            self.note_if_unsupported(call)
        elif family in DRAWS:
            self.note_if_unsupported(call)
        else:
            with call.forward_and_check():
                capture.state_log_of(context).note(call)

    def note_if_unsupported(self, call: Call) -> None:
        """Record a draw that the CPU cannot run. The watcher reports all the others to `on_command`."""
        context, family = call.context, call.family
        with context.errors_hidden():
            is_run = family in (Family.END, *COMMANDS) and programs_in_use(context, family is Family.DISPATCH)
        if not is_run:
            self.capture.unsupported_command(call)
            self.note_widget(call.context)

    def note_widget(self, context: Context) -> None:
        """Ask the toolkit what it shows, since a program that binds framebuffers may draw somewhere else."""
        has_bound = self.capture.state_log_of(context).latest(state_log.StateCall.BIND_FRAMEBUFFER)
        if not (has_bound and (name := widget_framebuffer())):
            return
        with context.errors_hidden(), framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, name):
            if attached := Attachments(context).at(GL.GL_COLOR_ATTACHMENT0):
                self.widget = attached.key
                self.capture.adopt(context, attached)

    def on_command(self, command_run: CommandRun) -> None:
        call = command_run.command.call
        with self.reporting_exceptions(f"{call.name} at {call.place}"):
            if (event := self.capture.command(command_run)).is_draw:
                self.send(event.summary())  # for a program that is about to crash
                self.note_widget(call.context)

    def is_wanted(self, number: int) -> bool:
        return number == self.options.frame if self.options.frame else self.has_drawn

    def swap(self, context: Context, place: Place, presentation: Presentation = Presentation.SWAPPED) -> None:
        self.swaps += 1
        self.picture = None
        if self.is_wanted(self.swaps):
            self.picture = self.window_picture(context, place, presentation)
            self.picture_events = self.capture.events
            self.finish_and_stop()
        elif not self.options.frame and self.has_window():
            self.cleared_window = self.window_picture(context, place, presentation)
        self.repeats.clear()
        self.capture.next_frame()

    def window_picture(self, context: Context, place: Place, presentation: Presentation) -> Picture:
        with context.errors_hidden(), framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, 0):
            buffer = GL.GL_FRONT if presentation is Presentation.FLUSHED else GL.GL_BACK
            window = Attachments(context).at(buffer)
            assert window
            return Picture(window.key, self.capture.read(context, window), place, presentation)

    def read_back(self, call: Call) -> None:
        """Take what the call reads back as the picture, in a program that never swaps.

        A later readback replaces it, since only the last is known to be the picture.
        """
        context, capture = call.context, self.capture
        with call.forward_and_check() as succeeded:
            keys = [each.use.key for each in transfers_of(call) if each.reads] if succeeded else []
            image = rectangle = None
            if keys and call.family is Family.READ_PIXELS:
                attached = Attachments(context, for_reading=True).at(integer(GL.GL_READ_BUFFER))
                image = attached and attached.key == keys[0] and capture.read(context, attached)
                rectangle = tuple(call[each] for each in ("x", "y", "width", "height"))
            elif keys and keys[0].kind == TEXTURE:
                image = capture.read_texture(context, keys[0])
        if self.swaps or not image or image.is_depth or not (self.picture or self.has_drawn):
            return
        self.repeats[call.place] += 1
        if rectangle and rectangle[2:] == (1, 1):  # a probe of one pixel stands for the whole picture
            rectangle = None
        self.picture = Picture(keys[0], image, call.place, Presentation.READ_BACK, rectangle)
        if self.draws:
            self.picture_events = list(capture.events)
        if self.draws and not self.has_window():
            if capture.frame == self.options.frame:
                self.finish_and_stop()
            capture.next_frame()

    def has_window(self) -> bool:
        return any(key.kind == WINDOW for key in self.capture.images)

    def note_clear(self, place: Place) -> None:
        """Note a clear. A line that clears again with no swap in between may have begun a new frame."""
        self.repeats[place] += 1
        is_endless = self.repeats[place] > MOST_REPEATS and not self.swaps
        if self.repeats[place] > 1 and self.is_in_toolkit():
            self.end_toolkit_frame()
        elif is_endless and (picture := self.unswapped_picture()):
            self.picture = picture
            self.finish_and_stop()

    def is_in_toolkit(self) -> bool:
        is_loaded = any(each in sys.modules for each in TOOLKITS)
        return is_loaded and not (self.swaps or self.picture) and any(each.target for each in self.draws)

    def end_toolkit_frame(self) -> None:
        if self.is_wanted(self.capture.frame):
            self.picture = self.toolkit_picture()
            self.finish_and_stop()
        self.repeats.clear()
        self.capture.next_frame()

    def toolkit_picture(self) -> Picture:
        """Take as the picture what the toolkit shows. If it has not said, take what was drawn into last."""
        key, place = next((each.target, each.place) for each in reversed(self.draws) if each.target)
        key = self.widget or key
        self.picture_events = self.capture.events
        return Picture(key, self.capture.images[key], place, Presentation.BY_TOOLKIT)

    def unswapped_picture(self) -> Picture | None:
        """Return the window's back buffer as the picture, if the program drew there and showed nothing."""
        for event in reversed(self.draws if not self.picture else []):
            for key, image in event.after.items():
                if key.kind == WINDOW and key.level == BACK:
                    self.picture_events = self.capture.events
                    return Picture(key, image, event.place, Presentation.NEVER_SWAPPED)
        return None

    def on_silence(self, seconds: float) -> None:
        """End a frame that no call ends, once the program has made none for so long."""
        with self.watcher.lock, self.reporting_exceptions("the frame"):
            if self.is_in_toolkit():
                self.end_toolkit_frame()
            elif seconds > IDLE and not self.swaps and is_waiting_in_glut() and self.unswapped_picture():
                self.finish_and_stop()

    def finish_and_stop(self, error: str = "") -> None:
        self.finish(error)
        self.stop()

    def finish(self, error: str = "") -> None:
        """Explain the frame and send the result to the parent process. Only the first call does so."""
        if self.is_over or os.getpid() != self.process or not self.calls:
            return
        self.is_over = True
        self.send(Phase.ANALYSING)
        explanation = Explanation(error="explain itself failed")
        with self.reporting_exceptions("the frame"):
            self.watcher.catch_up(is_last=True)
            explanation = self.explain(error)
        self.send(explanation)

    def explain(self, error: str) -> Explanation:
        """Choose the picture, now that no more calls will come, and explain it."""
        if self.is_in_toolkit():
            self.picture = self.toolkit_picture()
        picture = self.picture or (None if self.swaps else self.unswapped_picture())
        if not (picture or self.draws) and self.cleared_window and not self.cleared_window.visible_pixels:
            # A program that only clears and swaps has a blank picture, however long it runs.
            picture, error, self.picture_events = self.cleared_window, "", self.capture.events
        reached = self.swaps or max((each.frame for each in self.picture_events), default=0)
        if self.options.frame and reached != self.options.frame:
            picture, error = None, error or f"it ended before its frame {self.options.frame}"
        events = self.picture_events if picture else self.capture.events
        explanation = explain_frame(events, picture, self.options, self.watcher.report)
        return replace(explanation, error=error or explanation.error)
