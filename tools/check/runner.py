"""From ports to cases, and from cases to a `Run`."""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.scene import require
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.overrides import require_loaded
from glports.tools.check.attempt import Attempts
from glports.tools.check.cases import CPU, Case, Checked, cases_of
from glports.tools.check.options import CheckOptions
from glports.tools.check.results import CPU_RENDERER, Run, title_of
from glports.tools.check.workers import in_workers
from glports.tools.system.blame import BrokenPort
from glports.tools.system.terminal import out_of_the_way, progress

if TYPE_CHECKING:  # it loads OpenGL
    from glports.ports.support.driver import Driver

OnPort: TypeAlias = Callable[[list[Checked]], None]  # is given each port's cases, while later ports go on
LARGE_CASE_WITHHELD = (
    "was withheld from the driver: a smaller case could hang a GPU, and this one is sanitized only in part"
)


def check_on_cpu(chosen: list[Entry], choice: Choice, options: CheckOptions, on_port: OnPort) -> Run:
    for entry in chosen:
        entry.require_simulator()
    cases = [case for entry in chosen for case in cases_of(entry, [CPU], choice, options.steps)]
    return Run(title_of(None), CPU_RENDERER, {}, each_of(cases, options, {}, on_port), slack=options.slack)


def check_on_gpu(
    chosen: list[Entry], choice: Choice, options: CheckOptions, driver: "Driver", on_port: OnPort
) -> Run:
    from glports.tools.check import doctor, portcheck  # these load OpenGL

    cases: list[Case] = []
    not_run: dict[tuple[str, str], str] = {}
    for entry in chosen:
        variants = [options.variant] if options.variant is not None else list(entry.spec.variants)
        obstacles = {variant: entry.obstacle(variant, driver) for variant in variants}
        if options.named and all(obstacles.values()):
            entry.require(variants[0], driver)
        not_run |= {(entry.name, variant): why for variant, why in obstacles.items() if why}
        if able := [variant for variant in variants if not obstacles[variant]]:
            entry.require_room(choice.count)
            own = replace(choice, scene=next(iter(entry.recipes))) if options.first_scene_only else choice
            cases += cases_of(entry, able, own, options.steps)
            cases += large_cases(entry, able, own, not_run)
    require(cases, f"nothing can run on {driver}: " + "; ".join(sorted(set(not_run.values()))))
    if options.overrides:
        # A shader that does not compile, or that nothing loads, is reported before any long work.
        loads = portcheck.shaders_of(cases, options.overrides)
        require_loaded(options.overrides, {slot for each in loads.values() for slot in each.loaded})
    checked = each_of(cases, options, not_run, on_port)
    return Run(title_of(driver), driver.renderer, doctor.describe(driver), checked, not_run, options.slack)


def large_cases(
    entry: Entry, variants: list[str], choice: Choice, not_run: dict[tuple[str, str], str]
) -> list[Case]:
    """Some bugs need many elements: a second work group, or an index that passes 16 bits."""
    large = entry.reference.large
    if (
        not large
        or choice.count
        or choice.load
        or choice.model
        or choice.mesh
        or choice.scene
        or large.scene not in entry.recipes
    ):
        return []
    try:
        entry.require_room(large.count)
    except CannotRun as error:
        not_run[entry.name, "large"] = f"does not fit: {error}"
        return []
    scene = choice.build(entry, large.scene, entry.recipes[large.scene], large.count)
    if large.warm_up:
        simulator = entry.reference.simulator(scene)
        for _ in range(large.warm_up):
            simulator.step()
        scene = replace(scene, state=simulator.read())
    chosen = [each for each in variants if entry.variant(each).scales]
    return [Case(entry, variant, scene, 1, is_large=True) for variant in chosen]


def in_this_process(
    cases: list[Case], options: CheckOptions, is_wanted: Callable[[Case], bool]
) -> Generator[tuple[int, Checked | CannotRun]]:
    attempts = Attempts(options)
    for number, case in enumerate(cases):
        try:
            if is_wanted(case):
                yield number, attempts.check(case)
        except CannotRun as error:
            yield number, error


def each_of(
    cases: list[Case], options: CheckOptions, not_run: dict[tuple[str, str], str], on_port: OnPort
) -> list[Checked]:
    """In their order, however many processes there are. Someone's broken file in ports/ goes in `not_run`."""
    checked = {}
    broken: set[Entry] = set()
    dangerous: set[Entry] = set()
    waiting = dict(enumerate(cases))
    untold = deque(dict.fromkeys(case.entry for case in cases))

    def is_wanted(case: Case) -> bool:
        return case.entry not in broken and not (case.is_large and case.entry in dangerous)

    outcomes = (in_workers if options.jobs else in_this_process)(cases, options, is_wanted)
    with progress() as bar, closing(outcomes):
        task = bar.add_task("", total=len(cases))
        for number, outcome in outcomes:
            case = waiting.pop(number)
            if isinstance(outcome, Checked):
                checked[number] = outcome
                if outcome.is_dangerous:
                    dangerous.add(case.entry)
            elif case.is_large and not isinstance(outcome, BrokenPort):
                not_run[case.entry.name, f"{case.variant}, large"] = f"does not fit: {outcome}"
            elif options.named or not isinstance(outcome, BrokenPort):
                raise outcome
            elif case.entry not in broken:
                broken.add(case.entry)
                not_run[case.entry.name, case.variant] = f"is broken: {outcome}"
            bar.update(task, description=str(case), advance=1)
            unfinished = {each.entry for each in waiting.values() if is_wanted(each)}
            while untold and untold[0] not in unfinished:
                entry = untold.popleft()
                own = [checked[number] for number in sorted(checked) if cases[number].entry is entry]
                if own and entry not in broken:
                    with out_of_the_way(bar):
                        on_port(own)
    for case in waiting.values():
        if case.entry not in broken:
            not_run[case.entry.name, f"{case.variant}, large"] = LARGE_CASE_WITHHELD
    return [checked[number] for number in sorted(checked) if cases[number].entry not in broken]
