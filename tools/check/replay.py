"""Keep the state from before a failure, and give the command that repeats it."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from glports.cpu_reference import statefile
from glports.cpu_reference.errors import CannotRun
from glports.tools.check.cases import Checked
from glports.tools.check.options import CheckOptions
from glports.tools.check.results import Run
from glports.tools.system.terminal import say

FAILURES = Path("glports-failures")


def keep_states(run: Run, options: CheckOptions) -> None:
    """The first failure's state goes where `--save` says. With no failure, the very last state does."""
    failed = [each for each in run.checked if not each.result.ok]
    if options.save and not failed:
        last = run.checked[-1]
        statefile.save(options.save, last.case.entry.reference_name, last.case.at(last.result.after))
    for each in failed:
        case = each.case
        name = f"{case.entry.name}-{case.variant}-{Path(case.scene.name).name}.npz"
        path = options.save if options.save and each is failed[0] else FAILURES / name
        state, steps = (
            (case.scene.state, case.steps) if each.result.needs_all_steps else (each.result.before, 1)
        )
        try:
            statefile.save(path, case.entry.reference_name, case.at(state))
        except CannotRun as error:  # the disagreement is still the news
            say(f"no state is kept for a replay: {error}")
            continue
        words = ["glports", "check", case.entry.as_typed, f"--load={path}", f"--steps={steps}"]
        each.replay = shlex.join([*words, *repeated(each, options)])


def repeated(checked: Checked, options: CheckOptions) -> Iterator[str]:
    """The flags that a saved state does not hold."""
    yield "--cpu" if options.cpu else f"--variant={checked.case.variant}"
    yield from (
        f"--shader={slot}={file}" for slot, file in options.overrides.items() if slot in checked.slots
    )
    if options.slack != 1:
        yield f"--slack={options.slack:g}"
    if options.size:
        yield "--size={}x{}".format(*options.size)
    if options.device.number is not None:
        yield f"--device={options.device.number}"
    if options.device.hidden_window:
        yield "--hidden-window"
