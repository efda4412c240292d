"""From each mutant's fate to each shader's figures, and whether they meet the standard."""

from collections.abc import Sequence
from typing import Any

from glports.tools.mutation.mutants import Mutant
from glports.tools.mutation.survivors import KINDS, listed
from glports.tools.mutation.trials import CRASHED, HUNG
from glports.tools.mutation.worker import INVALID, NOT_RUN

SIMULATION_SHARE = 0.95  # of all simulation shaders' mutants together, with none left out
DRAWING_SHARE = 0.90  # of each drawing shader's, after those that are listed


def score(slot: str, kind: str, fates: Sequence[tuple[Mutant, str | None]]) -> dict[str, Any]:
    valid = [(mutant, failure) for mutant, failure in fates if failure != INVALID]
    survivors = [
        dict(zip(("line", "mutant", "verdict", "reason"), (mutant.line, mutant.label, *why), strict=True))
        for mutant, failure in valid
        if not failure or failure in (HUNG, CRASHED, NOT_RUN)  # then nothing was judged
        for why in [listed(slot).get(mutant.label, ("unexplained", failure or ""))]
    ]
    return {
        "shader": slot,
        "kind": kind,
        "mutants": len(valid),
        "killed": len(valid) - len(survivors),
        **{name: sum(each["verdict"] == name for each in survivors) for name in (*KINDS, "unexplained")},
        "hung_or_crashed": sum(failure in (HUNG, CRASHED) for _, failure in valid),
        "not_run": sum(failure == NOT_RUN for _, failure in fates),
        "survivors": survivors,
    }


def share(row: dict[str, Any]) -> float:
    """Killed, of those that can be."""
    possible = row["killed"] + row["unexplained"]
    return row["killed"] / possible if possible else 1.0


def simulation_share(rows: list[dict[str, Any]]) -> float | None:
    simulating = [row for row in rows if row["kind"] == "simulation"]
    mutants = sum(row["mutants"] for row in simulating)
    return sum(row["killed"] for row in simulating) / mutants if mutants else None


def shortfalls(rows: list[dict[str, Any]], everything: bool) -> list[str]:
    """The overall share is a figure for all the shaders together, so a part of them is not held to it."""
    found = []
    for row in rows:
        if row["kind"] == "simulation" and row["unexplained"]:
            found.append(f"{row['shader']}: {row['unexplained']} survivors are not listed with a reason")
        elif share(row) < DRAWING_SHARE:
            found.append(f"{row['shader']}: {share(row):.0%} killed, short of {DRAWING_SHARE:.0%}")
    if everything and (overall := simulation_share(rows) or 0) < SIMULATION_SHARE:
        found.append(f"simulation shaders: {overall:.1%} killed, short of {SIMULATION_SHARE:.0%}")
    return found
