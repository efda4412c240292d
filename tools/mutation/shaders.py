"""The shaders to be mutated, each with the cases that can tell a mutant from it."""

from dataclasses import dataclass

from glports.cpu_reference.errors import choose
from glports.cpu_reference.scene import require
from glports.ports.support.driver import Driver
from glports.tools.catalog import Entry, working
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import Case, cases_of
from glports.tools.check.portcheck import shaders_of
from glports.tools.mutation import worker
from glports.tools.system.terminal import say


@dataclass
class Shader:
    """A shader, whether it simulates or draws, and the cases that load it."""

    slot: str
    kind: str
    cases: list[Case]  # that load it

    @property
    def source(self) -> str:
        return self.cases[0].entry.shader_set().path(self.slot).read_text("utf-8-sig")


def names_of(case: Case) -> worker.Names:
    return case.entry.as_typed, case.variant, case.scene.name


def chosen_shaders(named: list[Entry], wanted_slots: list[str], driver: Driver) -> list[Shader]:
    stock = [entry for entry in working() if entry.is_stock]
    chosen = named or stock
    slots = {slot: slot for entry in chosen for slot in entry.slots}
    wanted = [choose("shader slot", slot, slots) for slot in wanted_slots or slots]
    cases: list[Case] = []
    # Any port that loads a shader can catch its mutants. A user's own port is judged alone.
    for entry in stock if all(entry.is_stock for entry in chosen) else chosen:
        able = [variant for variant in entry.spec.variants if not entry.obstacle(variant, driver)]
        if entry.path in [each.path for each in named] and not able:
            entry.require(entry.default_variant_on(driver), driver)
        if able and set(wanted) & set(entry.slots):
            cases += cases_of(entry, able, Choice())
    loads = shaders_of(cases, {})
    shaders = []
    for slot in wanted:
        loading = [case for case in cases if slot in loads[case.build_key].loaded]
        kind = "simulation" if any(slot in each.simulating for each in loads.values()) else "drawing"
        if loading:
            shaders.append(Shader(slot, kind, telling(loading)))
        else:
            say(f"not run: {slot} needs a newer driver")
    require(shaders, f"none of these shaders can run on {driver}")
    return shaders


def telling(cases: list[Case]) -> list[Case]:
    """Every scene in the first variant, and every other variant in one scene. Short ones come first."""
    cases = sorted(cases, key=lambda case: case.steps * (100 + len(case.scene.state["position"])))
    by_scene = {(case.entry.name, case.scene.name): case for case in reversed(cases)}
    by_variant = {(case.entry.name, case.variant): case for case in reversed(cases)}
    kept = {id(case) for case in (*by_scene.values(), *by_variant.values())}
    return [case for case in cases if id(case) in kept]
