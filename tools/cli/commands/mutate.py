"""`glports mutate`"""

from argparse import Namespace
from typing import Any

from glports.tools.catalog import find
from glports.tools.cli.typed import device_of
from glports.tools.mutation import score
from glports.tools.mutation.campaigns import failure_without_mutants, plant_bugs, try_rewrites
from glports.tools.mutation.shaders import chosen_shaders
from glports.tools.mutation.trials import Workers
from glports.tools.system import glslang
from glports.tools.system.contexts import chosen_device
from glports.tools.system.terminal import console, say, show, show_json, table


def main(flags: Namespace) -> int:
    glslang.require()  # each mutant is run in the sanitizer first
    workers = Workers(device_of(flags), flags.jobs)
    with chosen_device(workers.device) as driver:
        say(str(driver))
        shaders = chosen_shaders([find(name) for name in flags.ports], flags.slot, driver)
        if failure := failure_without_mutants(shaders):
            say(failure)
            return 1
    if flags.harmless:
        rows, problems = try_rewrites(shaders, range(flags.seed, flags.seed + flags.harmless), workers)
        summary = f"{len(shaders)} shaders, {flags.harmless} seeds: {len(problems)} false alarms"
        show_json(rows) if flags.json else show(summary)
    else:
        rows = plant_bugs(shaders, flags.sample, flags.seed, workers)
        problems = score.shortfalls(rows, everything=not (flags.ports or flags.slot or flags.sample))
        show_json(rows) if flags.json else show_scores(rows)
    for problem in problems:
        say(problem)
    return 1 if problems else 0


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
                show(f"survived: {row['shader']}:{each['line']}: {each['mutant']} {each['reason']}".strip())
