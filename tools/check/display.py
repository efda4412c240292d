"""A check on the terminal: a line for each port as it ends, and then whatever needs attention."""

from glports.tools.check.cases import Checked
from glports.tools.check.results import Run, notes_of, unsanitized
from glports.tools.check.untested import why_untested
from glports.tools.system.terminal import console, table

FAULT = "driver fault: {}. With exactly that built in, and the same bounds, the pictures agree"


def is_sampled(checked: Checked) -> bool:
    return bool(checked.result.sampled or checked.result.is_sanitized_in_part)


def line_of(cases: list[Checked]) -> str:
    """For all the cases of one port."""
    port = cases[0].case.entry.name
    if failed := [each.case for each in cases if not each.result.ok]:
        return f"{port}: FAIL: " + "; ".join(f"{case.variant} in {case.scene_label}" for case in failed)

    counted = "1 case" if len(cases) == 1 else f"{len(cases)} cases"
    if sampled := sum(is_sampled(each) for each in cases):
        counted += f" ({sampled} sampled)"
    compared = f"{sum(each.result.compared.total() for each in cases):,} values"
    if pixels := sum(each.pixels for each in cases):
        compared += f", {pixels:,} pixels"
    worst = max(each.result.worst for each in cases)
    return f"{port}: ok, {counted}, {compared}, worst error ÷ bound {worst:.2g}"


class PortLines:
    """Call it with each port's cases. The title waits for the first, so that a refusal prints nothing."""

    def __init__(self, title: str, stderr: bool = False) -> None:
        self.title = "" if stderr else title
        self.out = console(stderr)

    def __call__(self, cases: list[Checked]) -> None:
        if self.title:
            self.out.print(self.title, style="bold", soft_wrap=True)
            self.title = ""
        is_ok = all(each.result.ok for each in cases)
        self.out.print(line_of(cases), style=None if is_ok else "red", soft_wrap=True)


def verdict_of(passed: Checked) -> str:
    words = ["ok"]
    if is_sampled(passed):
        words.append("sampled")
    if passed.fault:
        words.append("driver fault")
    return ", ".join(words)


def show_table(run: Run) -> None:
    """A row for each case."""
    numbers = ["GPU\nvalues", "host\nvalues", "pixels", "worst error\n÷ bound"]
    rows = table(["port", "variant", "scene"], numbers)
    for each in run.checked:
        counts = (f"{count:,}" for count in (each.from_gpu, each.from_host, each.pixels))
        names = each.case.entry.name, each.case.variant, each.case.scene_label
        verdict, style = (verdict_of(each), None) if each.result.ok else ("FAIL", "red")
        rows.add_row(*names, *counts, f"{each.result.worst:.3g}", verdict, style=style)
    out = console()
    out.print(run.title, style="bold", soft_wrap=True)
    out.print(rows)


def show_conclusion(run: Run, stderr: bool = False) -> None:
    """What was left out, each failure in full, and the verdict."""
    out = console(stderr)
    if not stderr and (sanitized := sum(each.result.sanitized for each in run.checked)):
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
    for entry, names in run.untested.items():
        for name in names:
            out.print(f"{entry.name}: {why_untested(entry, name)}", soft_wrap=True)
    style = "red" if not run.ok else "yellow" if run.untested else "green"
    out.print(run.summary, style=style, soft_wrap=True)
