"""Compare what the driver wrote with what the shaders give on the CPU.

A disagreement is reported last: after a lenient run, if nothing else is wrong, and if no known fault of a
driver explains it. Even then, either side may be the one that is wrong.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

import numpy as np

from glports.cpu_reference.expectation import figure
from glports.cpu_reference.pixels.raster import MISDRAWINGS
from glports.cpu_reference.softgpu.interpreter.state import WAS_WRITTEN, Problem
from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.compare import Runs, StoreComparison, compare_store
from glports.cpu_reference.softgpu.pipeline.ordering import ordered_taints
from glports.cpu_reference.softgpu.pipeline.outcome import Fault, Invocation, Outcome, Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, Snapshot, Store
from glports.cpu_reference.softgpu.pipeline.stage_runner import invocation_of
from glports.cpu_reference.softgpu.pipeline.trackers import Tracker
from glports.cpu_reference.softgpu.taint import INFINITE, MIN_TAINT, NEAR, ORDERED, site_of
from glports.tools.sanitizer.findings import Finding, FindingKind, Report, Severity
from glports.tools.sanitizer.report.messages import Messages, display_name
from glports.tools.sanitizer.snapshot.memory import key_of
from glports.tools.sanitizer.snapshot.readback import WINDOW

LOOP_CAP = 65_535  # of llvmpipe in Mesa 22, see docs/check.md
MOST_NANS = 1000  # of one store, whose origins are looked at
SRGB_WINDOW = "The driver converts the window's colours to sRGB, though it reports the window as linear"
DRIFTING_DEPTH = "softpipe truncates the slope of a 16-bit depth, which so drifts by up to a step a pixel"
SOFTPIPE_SPAN = 32  # pixels, after which it works the depth out afresh
UNOWNED = "a window need not own all its pixels, as when it is covered or partly off the screen"


def first_writer(outcome: Outcome, tracker: Tracker, words: np.ndarray) -> tuple[Invocation | None, int]:
    """Return the first invocation or pixel that wrote these words, and how many there are."""
    if level := tracker.level:
        width, height, _ = level.extent
        texels = np.unique(words // level.format.channels)
        return (int(texels[0] % width), int(texels[0] // width % height), 0), len(texels)
    writers = tracker.writers(words)["serial"]
    return invocation_of(outcome, int(writers[0])) if writers[0] else None, len(np.unique(writers))


def with_known_faults(outcome: Outcome, renderer: str) -> Iterator[tuple[str, Draw]]:
    """Yield each known fault of drivers that could show in a draw, and the draw with that fault built in."""
    draw = outcome.snapshot
    if not (isinstance(draw, Draw) and (state := draw.rasterising)):
        return
    for each in MISDRAWINGS if outcome.statistics[Statistic.VERTICES_PER_PRIMITIVE] == 1 else ():
        if each.renderer in (None, renderer):
            rasterising = replace(state, raster=state.raster._replace(**each.raster))
            yield each.what, replace(draw, rasterising=rasterising)
    framebuffer = draw.framebuffer
    if framebuffer.is_window and framebuffer.allows_srgb:
        colours = tuple(each._replace(encodes_srgb=True) for each in framebuffer.colours)
        yield SRGB_WINDOW, replace(draw, framebuffer=replace(framebuffer, colours=colours))
    if renderer == "softpipe" and (depth := framebuffer.depth) and depth.format.name == "DEPTH_COMPONENT16":
        depth = depth._replace(format=depth.format._replace(error=SOFTPIPE_SPAN * depth.format.steps[0]))
        yield DRIFTING_DEPTH, replace(draw, framebuffer=replace(framebuffer, depth=depth))


class DriverComparison:
    """The comparison of one command's results with the driver's.

    `after` has the driver's words for some of the stores that the command may write to. `checked` says where
    in each the driver must have changed no other word than we did.
    """

    def __init__(
        self, messages: Messages, after: Mapping[Store, np.ndarray], checked: Mapping[Store, Runs]
    ) -> None:
        self.messages = messages
        self.outcome = messages.outcome
        self.after = after
        self.checked = checked
        self.by_store = self.compare(self.outcome)
        self.command_name = f"the command at {messages.command.call.place}"
        self.may_be_capped = self.outcome.longest_loop >= LOOP_CAP // 2

    def compare(self, outcome: Outcome) -> dict[Store, StoreComparison]:
        return {
            store: compare_store(
                outcome.trackers[store], words, self.checked[store] if outcome.fraction_run == 1 else Runs()
            )
            for store, words in self.after.items()
        }

    @property
    def differs(self) -> bool:
        return any(len(each.wrong) or len(each.not_numbers) for each in self.by_store.values())

    def run_lenient(self, snapshot: Snapshot) -> Outcome:
        """Run the command again, with error bounds that allow for a compiler's regrouping."""
        run_mode = replace(self.outcome.options.run_mode, lenient=True)
        return run(snapshot, replace(self.outcome.options, run_mode=run_mode, invocation=None, pixel=None))

    def still_wrong(self, outcome: Outcome) -> dict[Store, np.ndarray]:
        """Return the words that differ from the driver's in both the first run and this one."""
        again = self.compare(outcome)
        wrong = {
            store: np.intersect1d(each.wrong, again[store].wrong, assume_unique=True)
            for store, each in self.by_store.items()
        }
        return {store: words for store, words in wrong.items() if len(words)}

    def report_to(self, report: Report, defers: bool) -> None:
        """Report the comparison. With a twin to settle them, disagreements are set aside for that."""
        comparisons, name = self.by_store.values(), self.command_name
        compared = sum(each.compared for each in comparisons)
        if not report.errors and (self.outcome.has_unknown or any(each.has_unknown for each in comparisons)):
            why = "it depends on a block, a texture or another input that the driver has optimised away"
            report.could_not_run(f"part of {name}: {why}")
        for taint in {each.unsure for each in comparisons if each.unsure} | ordered_taints(self.outcome):
            why = "they depend on the order of atomics" if ORDERED <= taint < NEAR else "their bound is lost"
            report.could_not_judge(f"some values of {name}: {why} {self.messages.lost_bound(taint)}")
        if self.differs:
            lenient = self.run_lenient(self.outcome.snapshot)
            wrong = self.still_wrong(lenient)
            if not report.errors:
                for finding in list(self.driver_nans(lenient, wrong)):
                    report.add(finding)
            for store, words in wrong.items() if wrong and not self.report_known_fault(report) else ():
                if reason := self.reason_to_skip(store, report):
                    report.could_not_judge(f"some values of {name}, which differ from the driver's: {reason}")
                    compared -= len(words)
                elif defers and not self.may_be_capped:  # the cap is known to be the driver's fault
                    report.disputed.append(self.disagreement(store, words))
                else:
                    report.add(self.disagreement(store, words))
        report.add_counts(compared=max(compared, 0))

    def driver_nans(self, lenient: Outcome, unexplained: Container[Store]) -> Iterator[Finding]:
        """Where the driver has stored a NaN and our run has not, name the call that may have made it.

        That is a call whose argument may leave its domain.
        """
        for store, comparison in self.by_store.items():
            # If a window differs in other ways too, its black pixels may be those that it does not own.
            if key_of(store).kind == WINDOW and store in unexplained:
                continue
            tracker, theirs = lenient.trackers[store], self.after[store].view(np.float32)
            level, wrong = tracker.level, comparison.wrong
            # A normalised format stores a NaN as 0.
            is_normalised = level and level.format.steps[0] and not level.format.relative_step
            may_be_nan = theirs[wrong] == 0 if is_normalised else np.isnan(theirs[wrong])
            words = np.concatenate([wrong[may_be_nan], comparison.not_numbers])
            words = words[~np.isnan(store.words.view(np.float32)[words])][:MOST_NANS]
            taints = np.array([tracker.radius_at(word) for word in words])
            is_near = (taints >= NEAR) & (taints < INFINITE)
            chosen = is_near if is_near.any() else (taints >= MIN_TAINT) & np.isnan(theirs[words])
            if not chosen.any():
                continue
            at, origin = tracker.site_at(words[chosen][0]), site_of(taints[chosen][0])
            messages = Messages(self.messages.command, lenient, self.messages.objects)
            why = "its bound is lost"
            if is_near.any():
                why = f"rounding can lead to {messages.site(origin).description or 'one'}"
            where = messages.on_line(origin, at) or " here"
            message = f"the driver stored a NaN to {display_name(messages.site(at))}, and {why}{where}"
            fault = Fault(Problem.NAN, at, origin, *first_writer(lenient, tracker, words[chosen]))
            yield messages.finding(fault, FindingKind.NOT_FINITE, message)

    def report_known_fault(self, report: Report) -> bool:
        """Report the known fault with which all the values agree, and return whether there is one."""
        renderer = self.messages.command.call.context.renderer
        for what, draw in with_known_faults(self.outcome, renderer) if self.outcome.fraction_run == 1 else ():
            if not self.still_wrong(self.run_lenient(draw)):
                message, place = f"a known fault of the driver's: {what}", self.messages.command.call.place
                report.add(Finding(FindingKind.DISAGREES, Severity.WARNING, message, place))
                return True
        return False

    def reason_to_skip(self, store: Store, report: Report) -> str | None:
        """Say why a store's values may differ from the driver's with neither side wrong."""
        if report.errors:
            return "after an error, no one result is right"
        for reason, site in self.outcome.skip_reasons.items():
            return reason.value + (f" ({self.messages.place(site)})" if self.messages.site(site).line else "")
        if self.outcome.fraction_run < 1:
            return "only a sample of it was run"
        if report.not_run:
            return "some earlier work was not run"
        return UNOWNED if key_of(store).kind == WINDOW else None

    def disagreement(self, store: Store, words: np.ndarray) -> Finding:
        outcome, word = self.outcome, int(words[0])
        tracker, theirs = outcome.trackers[store], self.after[store]
        at, cure = tracker.site_at(word), None
        what = display_name(self.messages.site(at)) or "an attachment"
        if level := tracker.level:
            what = f"channel {word % level.format.channels} of a {level.format.name} attachment"
        got, ours = (figure(tracker.value_in(each, word)) for each in (theirs, tracker.words()))
        message = f"stored {got} to {what}, where glports works out {ours} ± {tracker.radius_at(word):.3g}"
        if not tracker.touched[word] & WAS_WRITTEN:
            where = what if level else f"byte {4 * word:,}"
            message = f"changed {where} from {ours} to {got}, where glports stores nothing"
        message = (
            f"the driver and glports disagree: {self.messages.command.call.context.renderer} {message} "
            f"(values that differ: {len(words):,}). "
            "No fault was found in the shader, and rounding is allowed for"
        )
        if self.may_be_capped:
            loops = outcome.longest_loop
            message += f". Its loops run {loops:,} times, and some drivers end them after {LOOP_CAP:,}"
            cure = "spread the loop over several dispatches, or use a newer driver"
        fault = Fault(Problem.WARNING, at, 0, *first_writer(outcome, tracker, words))
        return self.messages.finding(fault, FindingKind.DISAGREES, message, cure=cure)
