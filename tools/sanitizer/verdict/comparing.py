"""Compare what the driver wrote with what the shaders give on the CPU.

The driver is blamed last: after a lenient run, and only if nothing else is wrong.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from glports.cpu_reference.expectation import figure
from glports.cpu_reference.machine.execution.state import WAS_WRITTEN, Problem
from glports.cpu_reference.machine.marks import INFINITE, NEAR, ORDERED, STEP, site_of
from glports.cpu_reference.pipeline.commands import run
from glports.cpu_reference.pipeline.compare import Verdict, verdict_on
from glports.cpu_reference.pipeline.outcome import Fault, Invocation, Outcome
from glports.cpu_reference.pipeline.running import invocation_of
from glports.cpu_reference.pipeline.shadows import Shadow
from glports.cpu_reference.pipeline.snapshot import Draw, Store
from glports.cpu_reference.pixels.raster import MISDRAWINGS, Misdrawing
from glports.tools.sanitizer.verdict.findings import Finding, Report
from glports.tools.sanitizer.verdict.wording import Wording, whole_name

LOOP_CAP = 65_535  # of llvmpipe in Mesa 22, see docs/check.md


def who_wrote(outcome: Outcome, shadow: Shadow, words: np.ndarray) -> tuple[Invocation | None, int]:
    """Return the first invocation or pixel that wrote these words, and how many there are."""
    if level := shadow.level:
        width, height, _ = level.extent
        texels = np.unique(words // level.format.channels)
        return (int(texels[0] % width), int(texels[0] // width % height), 0), len(texels)
    whos = shadow.writers(words)["who"]
    return invocation_of(outcome, int(whos[0])) if whos[0] else None, len(np.unique(whos))


class Comparing:
    """The comparison of one command's results with the driver's.

    `after` has the driver's words for some of the stores that the command may write to.
    """

    def __init__(self, wording: Wording, after: Mapping[Store, np.ndarray], unfinished: set[Store]) -> None:
        self.wording = wording
        self.outcome = wording.outcome
        self.after = after
        self.unfinished = unfinished  # other commands, or the host, may have written to these too
        self.verdicts = self.verdicts_of(self.outcome)
        self.of_what = f"the command at {wording.command.call.place}"

    def verdicts_of(self, outcome: Outcome) -> dict[Store, Verdict]:
        return {
            store: verdict_on(
                outcome.shadows[store], words, outcome.share == 1 and store not in self.unfinished
            )
            for store, words in self.after.items()
        }

    def leniently(self, misdrawing: Misdrawing | None = None) -> Outcome:
        snapshot, options = self.outcome.snapshot, self.outcome.options
        if misdrawing and isinstance(snapshot, Draw) and (state := snapshot.rasterising):
            snapshot = replace(
                snapshot, rasterising=replace(state, raster=state.raster._replace(**misdrawing.raster))
            )
        return run(
            snapshot,
            replace(options, manner=replace(options.manner, lenient=True), invocation=None, pixel=None),
        )

    def still_wrong(self, outcome: Outcome) -> dict[Store, np.ndarray]:
        again = self.verdicts_of(outcome)
        wrong = {
            store: np.intersect1d(each.wrong, again[store].wrong, assume_unique=True)
            for store, each in self.verdicts.items()
        }
        return {store: words for store, words in wrong.items() if len(words)}

    def tell(self, report: Report) -> None:
        compared = sum(each.compared for each in self.verdicts.values())
        if not report.errors and (
            self.outcome.has_made_up or any(each.has_made_up for each in self.verdicts.values())
        ):
            why = "it reads a block or a texture that the driver has optimised away"
            report.could_not_run(f"part of {self.of_what}: {why}")
        for mark in {each.unsure for each in self.verdicts.values() if each.unsure}:
            why = "they depend on the order of atomics" if ORDERED <= mark < NEAR else "their bound is lost"
            report.could_not_judge(f"some values of {self.of_what}: {why} {self.wording.lost_bound(mark)}")
        if any(len(each.wrong) or len(each.not_numbers) for each in self.verdicts.values()):
            lenient = self.leniently()
            if not report.errors:
                for finding in list(self.not_numbers(lenient)):
                    report.add(finding)
            if (wrong := self.still_wrong(lenient)) and not self.blame(report, wrong):
                compared -= sum(map(len, wrong.values()))
        report.count(compared=max(compared, 0))

    def not_numbers(self, lenient: Outcome) -> Iterator[Finding]:
        """Where the driver has stored a NaN and our run has not, name the call that may have made it.

        That is a call whose argument may leave its domain.
        """
        for store, verdict in self.verdicts.items():
            shadow, theirs = lenient.shadows[store], self.after[store].view(np.float32)
            is_clamped = (
                shadow.level and shadow.level.format.steps[0] and not shadow.level.format.relative_step
            )
            suspects = verdict.wrong[
                theirs[verdict.wrong] == 0 if is_clamped else np.isnan(theirs[verdict.wrong])
            ]
            words = np.concatenate([suspects, verdict.not_numbers])
            words = words[~np.isnan(store.words.view(np.float32)[words])]
            marks = np.array([shadow.doubt_at(word) for word in words[:1000]])
            is_near = (marks >= NEAR) & (marks < INFINITE)
            chosen = np.flatnonzero(
                is_near if is_near.any() else (marks >= STEP) & np.isnan(theirs[words[:1000]])
            )
            if len(chosen):
                word, origin = words[chosen[0]], site_of(marks[chosen[0]])
                wording = Wording(self.wording.command, lenient, self.wording.objects)
                fault = Fault(
                    Problem.NAN, shadow.site_at(word), origin, *who_wrote(lenient, shadow, words[chosen])
                )
                how = (
                    f"rounding can lead to {wording.site(origin).what or 'one'}"
                    if is_near.any()
                    else "its bound is lost"
                )
                where = wording.on_line(origin, fault.at) or " here"
                yield wording.finding(
                    fault,
                    "not_finite",
                    f"the driver stored a NaN to {whole_name(wording.site(fault.at))}, and {how}{where}",
                )

    def blame(self, report: Report, wrong: dict[Store, np.ndarray]) -> bool:
        """Returns whether the values count as judged."""
        outcome = self.outcome
        excuses = {**outcome.excuses, **({"only a sample of it was run": 0} if outcome.share < 1 else {})}
        if report.errors:
            excuses = {"after an error, no one result is right": 0}
        elif report.not_run:
            excuses.setdefault("some earlier work was not run", 0)
        for why, site in list(excuses.items())[:1]:
            where = f" ({self.wording.place(site)})" if self.wording.site(site).line else ""
            report.could_not_judge(
                f"some values of {self.of_what}, which differ from the driver's: {why}{where}"
            )
            return False
        is_points = outcome.funnel["corners"] == 1
        for each in MISDRAWINGS:
            if is_points and not self.still_wrong(self.leniently(each)):
                message = f"a known fault of the driver's: {each.what}"
                report.add(Finding("disagrees", "warning", message, self.wording.command.call.place))
                return True
        for store, words in wrong.items():
            report.add(self.disagreement(outcome.shadows[store], words, self.after[store]))
        return True

    def disagreement(self, shadow: Shadow, words: np.ndarray, theirs: np.ndarray) -> Finding:
        outcome, word = self.outcome, int(words[0])
        at, cure = shadow.site_at(word), None
        what = whole_name(self.wording.site(at)) or "an attachment"
        if shadow.level:
            what = f"channel {word % shadow.level.format.channels} of a {shadow.level.format.name} attachment"
        got, ours = (figure(shadow.value_in(each, word)) for each in (theirs, shadow.words()))
        message = f"it stored {got} to {what}, where the shader gives {ours} ± {shadow.doubt_at(word):.3g}"
        if not shadow.touched[word] & WAS_WRITTEN:
            where = what if shadow.level else f"byte {4 * word:,}"
            message = f"it changed {where} from {ours} to {got}, where the shader stores nothing"
        message = f"the driver is at fault: {message} (wrong values: {len(words):,})"
        if outcome.longest_loop >= LOOP_CAP // 2:
            message += (
                f". Its loops run {outcome.longest_loop:,} times, "
                f"and some drivers end them after {LOOP_CAP:,}"
            )
            cure = "spread the loop over several dispatches, or use a newer driver"
        return self.wording.finding(
            Fault(Problem.WARNING, at, 0, *who_wrote(outcome, shadow, words)), "disagrees", message, cure=cure
        )
