"""What a run of the check found, as a table and as JSON."""

import sys
from dataclasses import dataclass, field
from typing import Any

from glports.tools.check.cases import Checked
from glports.tools.system.terminal import console, table

FAULT = "driver fault: {}. With exactly that built in, and the same bounds, the pictures agree"


@dataclass(frozen=True)
class Run:
    """One run of the check, over any number of cases."""

    renderer: str
    device: dict[str, Any]  # as `glports doctor` describes it
    checked: list[Checked]
    not_run: dict[tuple[str, str], str] = field(default_factory=dict)  # why, by port and variant
    slack: float = 1.0

    @property
    def ok(self) -> bool:
        return all(each.result.ok for each in self.checked)

    @property
    def title(self) -> str:
        software = ", a software renderer" if self.device.get("software") else ""
        return self.renderer + (f", OpenGL {self.device['release']}{software}" if self.device else "")

    @property
    def summary(self) -> str:
        failed = sum(not each.result.ok for each in self.checked)
        outcome = f"{failed} of {len(self.checked)} disagree" if failed else f"all {len(self.checked)} agree"
        if self.slack != 1:
            outcome += f", with every bound multiplied by a slack of {self.slack:g}"
        return outcome


def so_far(port: str, checked: list[Checked]) -> str:
    """Said as soon as a port is done, while the others are still being checked."""
    failed = [f"{each.case.variant} in {each.case.scene_label}" for each in checked if not each.result.ok]
    if failed:
        return f"{port}: FAIL: {'; '.join(failed)}"
    return f"{port}: ok ({len(checked)} checked)"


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
        notes.append(
            f"sampled: a step judges {sampled:,} elements, chosen by seed, against the whole last state"
        )
    if checked.undrawn:
        notes.append("there are too many elements for the picture to be judged")
    if checked.result.failure:
        notes.append(checked.result.failure)
    notes += [
        line
        for each in checked.result.findings
        if each.kind != "host"
        for line in repr(each).splitlines()[1:]
    ]
    return notes


def unsanitized(checked: Checked) -> list[str]:
    """Whole shaders that the sanitizer should have run. The rest of what it leaves out is in the JSON."""
    whole = ("not sanitized", "the compute shader", "the vertex shader")
    found = [why for why in checked.result.not_judged if why.startswith(whole)]
    return [why if why.startswith(whole[0]) else f"not sanitized: {why}" for why in found]


def verdict_of(passed: Checked) -> str:
    words = ["ok"]
    if passed.result.sampled:
        words.append("sampled")
    if passed.fault:
        words.append("driver fault")
    return ", ".join(words)


def show_results(run: Run, stderr: bool) -> None:
    """With `stderr`, standard output is taken by JSON, and only what needs attention is said."""
    out = console(stderr)
    if not stderr:
        numbers = ["GPU\nvalues", "host\nvalues", "pixels", "worst error\n÷ bound"]
        rows = table(["port", "variant", "scene"], numbers)
        for each in run.checked:
            counts = (f"{count:,}" for count in (each.from_gpu, each.from_host, each.pixels))
            names = each.case.entry.name, each.case.variant, each.case.scene_label
            verdict, style = (verdict_of(each), None) if each.result.ok else ("FAIL", "red")
            rows.add_row(*names, *counts, f"{each.result.worst:.3g}", verdict, style=style)
        out.print(run.title, style="bold", soft_wrap=True)
        out.print(rows)
        if sanitized := sum(each.result.sanitized for each in run.checked):
            out.print(f"the sanitizer ran {sanitized:,} dispatches and draws on the CPU")
    for (port, variant), why in run.not_run.items():
        out.print(f"not run: {port} ({variant}) {why}", soft_wrap=True)
    for why in dict.fromkeys(why for each in run.checked for why in unsanitized(each)):
        out.print(why, soft_wrap=True)
    for fault in sorted({each.fault for each in run.checked if each.fault}):
        out.print(FAULT.format(fault), soft_wrap=True)
    for each in run.checked:
        notes = notes_of(each)
        if each.replay:
            notes.append(f"replay: {each.replay}")
        if notes:
            out.print("\n  ".join([f"{each.case}:", *notes]), soft_wrap=True)
    out.print(run.summary, style="green" if run.ok else "red", soft_wrap=True)
