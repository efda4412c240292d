"""`glports mutate`"""

import random
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

from glports.cpu_reference.errors import choose
from glports.cpu_reference.scene import require
from glports.ports.support.glsl import STOCK
from glports.tools.cases import Case, cases_of
from glports.tools.catalog import entries, find
from glports.tools.choice import Choice
from glports.tools.device import chosen_device
from glports.tools.mutation import score, worker
from glports.tools.mutation.mutants import mutants_of
from glports.tools.mutation.pool import run_trials
from glports.tools.mutation.rewrites import rewritten
from glports.tools.portcheck import check_port, shaders_of
from glports.tools.terminal import console, progress, say, show, show_json, table


@dataclass
class Shader:
    slot: str
    kind: str
    cases: list[Case]  # that load it

    @property
    def source(self) -> str:
        return (STOCK / self.slot).read_text("utf-8")


def names_of(case: Case) -> worker.Names:
    return case.entry.name, case.variant, case.scene.name


def main(flags: Namespace) -> int:
    with chosen_device(flags) as driver:
        say(str(driver))
        shaders = chosen_shaders(flags, driver)
        # A check that fails anyway would seem to kill everything. This also compiles the twins, once.
        cases = {names_of(case): case for shader in shaders for case in shader.cases}
        with progress() as bar:
            for case in bar.track(cases.values(), description="the stock shaders"):
                if not (result := check_port(case).result):
                    say(f"{case} fails with its own shaders, so mutants would prove nothing: {result}")
                    return 1
    problems = (harmless if flags.harmless else harmful)(shaders, flags)
    for problem in problems:
        say(problem)
    return 1 if problems else 0


def chosen_shaders(flags: Namespace, driver: Any) -> list[Shader]:
    chosen = [find(name) for name in flags.ports] or list(entries().values())
    slots = {slot: slot for entry in chosen for slot in entry.slots}
    wanted = [choose("shader slot", slot, slots) for slot in flags.slot or slots]
    cases: list[Case] = []
    for entry in entries().values():
        able = [variant for variant in entry.port.VARIANTS if not entry.obstacle(variant, driver)]
        if entry.name in flags.ports and not able:
            entry.require(entry.port.DEFAULT_VARIANT, driver)
        if able and set(wanted) & set(entry.slots):
            cases += cases_of(entry, able, Choice())
    loads, shaders = shaders_of(cases, {}), []
    for slot in wanted:
        loading = [case for case in cases if slot in loads[names_of(case)[:2]].loaded]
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


def harmful(shaders: list[Shader], flags: Namespace) -> list[str]:
    mutants, trials = [], []
    for shader in shaders:
        own = mutants_of(shader.slot, shader.source)
        own = random.Random(flags.seed).sample(own, min(flags.sample, len(own))) if flags.sample else own
        mutants += own
        trials += [(shader.slot, mutant.source, [*map(names_of, shader.cases)]) for mutant in own]
    failures = run_trials(worker.try_mutant, trials, [mutant.slot for mutant in mutants], flags)
    fates = list(zip(mutants, failures, strict=True))
    rows = [score.score(s.slot, s.kind, [fate for fate in fates if fate[0].slot == s.slot]) for s in shaders]
    (show_json if flags.json else show_scores)(rows)
    return score.shortfalls(rows, everything=not (flags.ports or flags.slot or flags.sample))


def show_scores(rows: list[dict[str, Any]]) -> None:
    counts = ["mutants", "killed", "equivalent", "unobservable", "unexplained"]
    scores = table(["shader", "kind"], [*counts, "killed, of\nthe killable"])
    for row in rows:
        scores.add_row(
            row["shader"], row["kind"], *(str(row[name]) for name in counts), f"{score.share(row):.1%}"
        )
    console().print(scores)
    if (overall := score.simulation_share(rows)) is not None:
        show(f"Simulation shaders, with nothing left out: {overall:.1%} killed")
    for row in rows:
        for each in row["survivors"]:
            if each["verdict"] == "unexplained":
                show(f"survived: {row['shader']}:{each['line']}: {each['mutant']}")


def harmless(shaders: list[Shader], flags: Namespace) -> list[str]:
    """Each seed rewrites all the shaders, and seeds the scenes too. A shader's cases take turns."""
    trials, covers = [], []
    for seed in range(flags.seed, flags.seed + flags.harmless):
        sources = {shader.slot: rewritten(shader.slot, shader.source, seed) for shader in shaders}
        waiting = sorted(shaders, key=lambda shader: len(shader.cases))
        while waiting:
            names = names_of(waiting[0].cases[seed % len(waiting[0].cases)])
            covered = [shader for shader in waiting if names in map(names_of, shader.cases)]
            waiting = [shader for shader in waiting if shader not in covered]
            trials.append((sources, names, seed))
            covers.append([shader.slot for shader in covered])
    alarms = run_trials(worker.try_rewrite, trials, [f"seed {seed}" for *_, seed in trials], flags)
    rows = [
        {"shader": shader.slot, "rewrites": len(own), "false_alarms": sum(map(bool, own))}
        for shader in shaders
        for own in [[alarm for alarm, slots in zip(alarms, covers, strict=True) if shader.slot in slots]]
    ]
    if flags.json:
        show_json(rows)
    else:
        show(f"{len(shaders)} shaders, {flags.harmless} seeds: {sum(map(bool, alarms))} false alarms")
    return [
        f"seed {seed}, {' '.join(names)}: {alarm}"
        for (_, names, seed), alarm in zip(trials, alarms, strict=True)
        if alarm
    ]
