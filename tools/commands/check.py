"""`glports check`"""

import shlex
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from glports.cpu_reference import statefile
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.scene import require
from glports.tools import results
from glports.tools.cases import CPU, Case, Checked, cases_of, check_simulator
from glports.tools.catalog import Entry, entries, find
from glports.tools.choice import Choice
from glports.tools.results import Run
from glports.tools.stepping import require_no_gl_flags
from glports.tools.terminal import progress, say, show_json

FAILURES = Path("glports-failures")


def main(flags: Namespace) -> int:
    require(flags.steps != 0, "a check needs at least one step")
    chosen, choice = chosen_ports(flags), Choice.of(flags)
    run = on_cpu(chosen, choice, flags) if flags.cpu else on_gpu(chosen, choice, flags)
    keep_states(run, flags)
    if flags.report:
        from glports.tools.report import write_report  # slow to import

        write_report(flags.report, run)
    if flags.json:
        show_json(results.as_json(run))
    results.show_results(run, stderr=flags.json)
    return 0 if run.ok else 1


def chosen_ports(flags: Namespace) -> list[Entry]:
    """Those named, or else all that the other flags can apply to."""
    if flags.ports:
        return [find(name) for name in dict.fromkeys(flags.ports)]
    if flags.load:
        return [find(statefile.load(flags.load).port)]
    chosen = [entry for entry in entries().values() if entry.takes_models or not flags.model]
    if flags.model and flags.count:
        chosen = [entry for entry in chosen if entry.takes_crowds]
    if flags.scene is not None and not flags.model:
        chosen = [entry for entry in chosen if flags.scene in entry.recipes]
        require(bool(chosen), f"no port has the scene {flags.scene!r}; see `glports list`")
    if flags.variant is not None and not flags.cpu:
        chosen = [entry for entry in chosen if flags.variant in entry.port.VARIANTS]
        require(bool(chosen), f"no port has the variant {flags.variant!r}; see `glports list`")
    return chosen


def on_cpu(chosen: list[Entry], choice: Choice, flags: Namespace) -> Run:
    require_no_gl_flags(flags)
    cases = [case for entry in chosen for case in cases_of(entry, [CPU], choice, flags.steps)]
    checked = each_of(cases, lambda case: check_simulator(case, flags.slack))
    return Run("numba, on the CPU", {}, checked, slack=flags.slack)


def on_gpu(chosen: list[Entry], choice: Choice, flags: Namespace) -> Run:
    from glports.tools import device, doctor, pictures, playing, portcheck  # these need OpenGL

    overrides = device.overrides_of(flags.shader)
    not_run: dict[tuple[str, str], str] = {}
    with device.chosen_device(flags) as driver:
        cases: list[Case] = []
        for entry in chosen:
            variants = [flags.variant] if flags.variant is not None else list(entry.port.VARIANTS)
            obstacles = {variant: entry.obstacle(variant, driver) for variant in variants}
            if flags.ports and all(obstacles.values()):
                entry.require(variants[0], driver)
            not_run |= {(entry.name, variant): why for variant, why in obstacles.items() if why}
            if able := [variant for variant in variants if not obstacles[variant]]:
                entry.require_room(choice.count)
                cases += cases_of(entry, able, choice, flags.steps)
        require(bool(cases), f"nothing can run on {driver}: " + "; ".join(sorted(set(not_run.values()))))
        if overrides:
            # A shader that does not compile, or that nothing loads, is reported before any long work.
            device.require_loaded(
                overrides,
                {slot for each in portcheck.shaders_of(cases, overrides).values() for slot in each.loaded},
            )

        size = flags.size or portcheck.SIZE
        checked = each_of(cases, lambda case: portcheck.check_port(case, overrides, flags.slack, size))
        if flags.screenshot:
            shown = next((each for each in checked if not each.result.ok), checked[-1])
            playing.photograph(shown.case, shown.result.after, overrides, flags.screenshot, flags.size)
        for entry in dict.fromkeys(case.entry for case in cases) if flags.pictures else ():
            path = flags.pictures / f"{entry.name}.png"
            pictures.save_picture(path, playing.portrait(entry, driver, overrides))
            say(f"a picture: {path}")
        return Run(driver.renderer, doctor.describe(driver), checked, not_run, flags.slack)


def each_of(cases: list[Case], check: Callable[[Case], Checked]) -> list[Checked]:
    checked = []
    with progress() as bar:
        task = bar.add_task("", total=len(cases))
        for case in cases:
            bar.update(task, description=str(case))
            checked.append(check(case))
            bar.advance(task)
    return checked


def keep_states(run: Run, flags: Namespace) -> None:
    """A failure keeps the state before its step. The first takes `--save`; with none, the last state does."""
    failed = [each for each in run.checked if not each.result.ok]
    if flags.save and not failed:
        last = run.checked[-1]
        statefile.save(flags.save, last.case.entry.name, last.case.at(last.result.after))
    for each in failed:
        case, result = each.case, each.result
        name = f"{case.entry.name}-{case.variant}-{Path(case.scene.name).name}.npz"
        path = flags.save if flags.save and each is failed[0] else FAILURES / name
        state, steps = (case.scene.state, case.steps) if result.needs_all_steps else (result.before, 1)
        try:
            statefile.save(path, case.entry.name, case.at(state))
        except CannotRun as error:  # the disagreement is still the news
            say(f"no state is kept for a replay: {error}")
            continue
        each.replay = shlex.join(
            [
                "glports",
                "check",
                case.entry.name,
                f"--load={path}",
                f"--steps={steps}",
                *repeated(each, flags),
            ]
        )


def repeated(checked: Checked, flags: Namespace) -> Iterable[str]:
    """The flags that a saved state does not hold."""
    yield "--cpu" if flags.cpu else f"--variant={checked.case.variant}"
    yield from (f"--shader={slot}={file}" for slot, file in flags.shader if slot in checked.slots)
    if flags.slack != 1:
        yield f"--slack={flags.slack:g}"
    if flags.size:
        yield "--size={}x{}".format(*flags.size)
    if flags.device is not None:
        yield f"--device={flags.device}"
    if flags.hidden_window:
        yield "--hidden-window"
