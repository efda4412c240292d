"""The two campaigns: bugs that the check must catch, and rewrites that it must pass."""

import random
from typing import Any

from glports.tools.check.portcheck import check_port
from glports.tools.mutation import score, worker
from glports.tools.mutation.mutants import mutants_of
from glports.tools.mutation.rewrites import rewritten
from glports.tools.mutation.shaders import Shader, names_of
from glports.tools.mutation.trials import Workers
from glports.tools.system.terminal import progress


def failure_without_mutants(shaders: list[Shader]) -> str | None:
    """A check that fails anyway would seem to kill everything. This also compiles the twins, once."""
    cases = {names_of(case): case for shader in shaders for case in shader.cases}
    with progress() as bar:
        for case in bar.track(cases.values(), description="the stock shaders"):
            if not (result := check_port(case).result):
                return f"{case} fails with its own shaders, so mutants would prove nothing: {result}"
    return None


def plant_bugs(
    shaders: list[Shader], sample: int | None, seed: int, workers: Workers
) -> list[dict[str, Any]]:
    """Returns each shader's score."""
    mutants = []
    trials = []
    for shader in shaders:
        own = mutants_of(shader.slot, shader.source)
        if sample:
            own = random.Random(seed).sample(own, min(sample, len(own)))
        mutants += own
        trials += [(shader.slot, mutant.source, [*map(names_of, shader.cases)]) for mutant in own]
    failures = workers.run(worker.try_mutant, trials, [mutant.slot for mutant in mutants])
    fates = list(zip(mutants, failures, strict=True))
    return [
        score.score(shader.slot, shader.kind, [fate for fate in fates if fate[0].slot == shader.slot])
        for shader in shaders
    ]


def try_rewrites(
    shaders: list[Shader], seeds: range, workers: Workers
) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns each shader's counts, and the false alarms.

    Each seed rewrites all the shaders, and seeds the scenes too. A shader's cases take turns.
    """
    trials = []
    covers = []
    for seed in seeds:
        sources = {shader.slot: rewritten(shader.slot, shader.source, seed) for shader in shaders}
        waiting = sorted(shaders, key=lambda shader: len(shader.cases))
        while waiting:
            names = names_of(waiting[0].cases[seed % len(waiting[0].cases)])
            covered = [shader for shader in waiting if names in map(names_of, shader.cases)]
            waiting = [shader for shader in waiting if shader not in covered]
            trials.append((sources, names, seed))
            covers.append([shader.slot for shader in covered])
    alarms = workers.run(worker.try_rewrite, trials, [f"seed {seed}" for *_, seed in trials])

    rows = []
    for shader in shaders:
        own = [alarm for alarm, slots in zip(alarms, covers, strict=True) if shader.slot in slots]
        rows.append({"shader": shader.slot, "rewrites": len(own), "false_alarms": sum(map(bool, own))})
    described = [
        f"seed {seed}, {' '.join(names)}: {alarm}"
        for (_, names, seed), alarm in zip(trials, alarms, strict=True)
        if alarm
    ]
    return rows, described
