"""From ports to cases, and from cases to a `Run`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from glports.cpu_reference.scene import require
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.overrides import require_loaded
from glports.tools.check.cases import CPU, Case, Checked, cases_of, check_simulator
from glports.tools.check.options import CheckOptions
from glports.tools.check.results import Run
from glports.tools.system.blame import BrokenPort, port_errors
from glports.tools.system.terminal import progress

if TYPE_CHECKING:  # it loads OpenGL
    from glports.ports.support.driver import Driver


def check_on_cpu(chosen: list[Entry], choice: Choice, options: CheckOptions) -> Run:
    cases = [case for entry in chosen for case in cases_of(entry, [CPU], choice, options.steps)]
    checked = each_of(cases, lambda case: check_simulator(case, options.slack))
    return Run("numba, on the CPU", {}, checked, slack=options.slack)


def check_on_gpu(chosen: list[Entry], choice: Choice, options: CheckOptions, driver: "Driver") -> Run:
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
            cases += cases_of(entry, able, choice, options.steps)
    require(cases, f"nothing can run on {driver}: " + "; ".join(sorted(set(not_run.values()))))
    if options.overrides:
        # A shader that does not compile, or that nothing loads, is reported before any long work.
        loads = portcheck.shaders_of(cases, options.overrides)
        require_loaded(options.overrides, {slot for each in loads.values() for slot in each.loaded})

    broken: set[Entry] = set()

    def check(case: Case) -> Checked | None:
        if case.entry in broken:
            return None
        try:
            with port_errors():
                size = options.size or portcheck.SIZE
                return portcheck.check_port(case, options.overrides, options.slack, size)
        except BrokenPort as error:
            if options.named or case.entry.is_stock:
                raise
            broken.add(case.entry)
            not_run[case.entry.name, case.variant] = f"is broken: {error}"
            return None

    return Run(driver.renderer, doctor.describe(driver), each_of(cases, check), not_run, options.slack)


def each_of(cases: list[Case], check: Callable[[Case], Checked | None]) -> list[Checked]:
    checked = []
    with progress() as bar:
        task = bar.add_task("", total=len(cases))
        for case in cases:
            bar.update(task, description=str(case))
            if outcome := check(case):
                checked.append(outcome)
            bar.advance(task)
    return checked
