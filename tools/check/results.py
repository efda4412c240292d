"""What a run of the check found, and that as JSON."""

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from glports.tools.catalog import Entry
from glports.tools.check.cases import Checked
from glports.tools.sanitizer import FindingKind

if TYPE_CHECKING:  # it loads OpenGL
    from glports.ports.support.driver import Driver

CPU_RENDERER = "numba, on the CPU"


def title_of(driver: "Driver | None") -> str:
    if not driver:
        return CPU_RENDERER
    software = ", a software renderer" if driver.software else ""
    return f"{driver.renderer}, OpenGL {driver.release}{software}"


@dataclass(frozen=True)
class Run:
    """One run of the check, over any number of cases."""

    title: str
    renderer: str
    device: dict[str, Any]  # as `glports doctor` describes it
    checked: list[Checked]
    not_run: dict[tuple[str, str], str] = field(default_factory=dict)  # why, by port and variant
    slack: float = 1.0

    @property
    def ok(self) -> bool:
        return all(each.result.ok for each in self.checked)

    @property
    def untested(self) -> dict[Entry, list[str]]:
        """For each copy of a port that has passed: what it adds, and none of its cases has tested."""
        found = {}
        for entry in dict.fromkeys(each.case.entry for each in self.checked):
            own = [each for each in self.checked if each.case.entry is entry]
            names = [name for name in entry.additions.names if all(name in each.untested for each in own)]
            if names and all(each.result.ok for each in own):
                found[entry] = names
        return found

    @property
    def summary(self) -> str:
        failed = sum(not each.result.ok for each in self.checked)
        outcome = f"{failed} of {len(self.checked)} disagree" if failed else f"all {len(self.checked)} agree"
        if self.slack != 1:
            outcome += f", with every bound multiplied by a slack of {self.slack:g}"
        if untested := dict.fromkeys(name for names in self.untested.values() for name in names):
            outcome += f"; not tested: {', '.join(untested)}"
        return outcome


def row_of(checked: Checked) -> dict[str, Any]:
    case, result = checked.case, checked.result
    return {
        "port": case.entry.name,
        "variant": case.variant,
        "scene": case.scene.name,
        "large": case.is_large,
        "ok": result.ok,
        "compared": result.compared.total(),
        "worst": min(result.worst, sys.float_info.max),  # JSON has no infinity
        "steps": len(result.history),
        "from_gpu": checked.from_gpu,
        "from_host": checked.from_host,
        "pixels": checked.pixels,
        "undecided": result.undecided,
        "sampled": result.sampled,
        "sanitized": result.sanitized,
        "findings": [each.as_json() for each in result.findings],
        "not_judged": result.not_judged,
        "withheld": result.withheld,
        "overruled": result.overruled,
        "untested": checked.untested,
        "failure": result.failure,
        "driver_fault": checked.fault,
        "replay": checked.replay,
    }


def as_json(run: Run) -> dict[str, Any]:
    return {
        "renderer": run.renderer,
        "device": run.device,
        "slack": run.slack,
        "results": [row_of(each) for each in run.checked],
        "not_run": [{"port": port, "variant": name, "why": why} for (port, name), why in run.not_run.items()],
    }


def notes_of(checked: Checked) -> list[str]:
    notes = []
    if (sampled := checked.result.sampled) and not checked.case.is_large:
        notes.append(f"sampled: a step judges {sampled:,} of the elements, against the whole last state")
    if checked.undrawn:
        notes.append("there are too many elements for the picture to be judged")
    notes += checked.result.overruled
    rest = checked.result.failure or ""
    for finding in checked.result.findings:
        # The failure names its findings in one line. Each gets its own here, with the shader's text below it.
        details = [] if finding.kind is FindingKind.HOST else repr(finding).splitlines()[1:]
        before, named, after = rest.partition(finding.brief)
        if named:
            notes += [before + named, *details]
            rest = after.removeprefix("; ")
        elif details:
            notes += [finding.brief, *details]
    withheld = [f"withheld from the driver: {what}" for what in checked.result.withheld]
    return [*notes, *filter(None, [rest]), *withheld]


def unsanitized(checked: Checked) -> list[str]:
    """Why the sanitizer could not be used at all. Values that it could not compare are listed in the JSON."""
    return [why for why in checked.result.not_judged if why.startswith("not sanitized")]
