"""`glports mutate`. These test the machinery; .ci/slow runs every mutant."""

import os
import time

import pytest
from helpers import PORTS

from glports.ports.support.glsl import STOCK, slots_of
from glports.tools.mutation import score, trials
from glports.tools.mutation.mutants import mutants_of
from glports.tools.mutation.rewrites import rewritten
from glports.tools.mutation.survivors import listed
from glports.tools.system.device import Device

SLOTS = [slot for port in PORTS for slot in slots_of(port)]
NO_ARITHMETIC = {
    "boids/flock.glsl",
    "cape/masses.glsl",
    "boids_grid/boid.glsl",
    "cloth_xpbd/moving.glsl",
    "particles_gpu/options.glsl",
    "particles_gpu/system.glsl",
    "smoke/order.glsl",
    "skinning_compute/options.glsl",
    "skinning_compute/skinned.glsl",
    "skinning_compute/skinned_tangent.glsl",
}


def test_every_kind_of_token_is_changed_and_comments_are_not():
    source = "uniform float a, b; // 1 + 2\nvoid main() { vec3 v; if (a < 2.0) v.x = min(b, 3) * b; }"
    changes = [mutant.label.partition("⟦")[2].partition("⟧")[0] for mutant in mutants_of("s", source)]
    wanted = "a → b, < → <=, < → >, 2.0 → 2.02, x → y, min → max, b → a, 3 → 4, 3 → 2, * → /, b → a"
    assert ", ".join(changes) == wanted


@pytest.mark.parametrize("slot", SLOTS)
def test_listed_survivors_exist_and_rewrites_differ(slot):
    source = (STOCK / slot).read_text()
    assert listed(slot).keys() <= {mutant.label for mutant in mutants_of(slot, source)}
    assert any(rewritten(slot, source, seed) != source for seed in range(20)) == (slot not in NO_ARITHMETIC)


@pytest.mark.gl
def test_mutate_counts_and_reports(glports):
    (row,) = glports("mutate instancing --slot instancing/instanced.vert --json --jobs 1").json
    assert (row["shader"], row["kind"]) == ("instancing/instanced.vert", "drawing")
    assert row["killed"] >= 5
    assert row["mutants"] == row["killed"] + row["equivalent"] + row["unobservable"] + row["unexplained"]


@pytest.mark.parametrize("port", ["mass_spring", "particles_quads"])
@pytest.mark.slow
@pytest.mark.gl
def test_harmless_rewrites_pass(port, glports):
    rows = glports(f"mutate {port} --harmless 4 --json --jobs 1").json
    assert all(row["rewrites"] == 4 and row["false_alarms"] == 0 for row in rows)


def misbehave(folder, how):
    return {"hang": lambda: time.sleep(600), "crash": os.abort, "pass": lambda: None}[how]()


def test_a_trial_that_hangs_or_crashes_takes_no_other_down(monkeypatch, driver):
    workers = trials.Workers(Device(), jobs=1)
    assert workers.run(misbehave, [("crash",), ("pass",)], "ab") == [trials.CRASHED, None]
    monkeypatch.setattr(trials, "TIMEOUT", 1.0)
    assert workers.run(misbehave, [("hang",)], "a") == [trials.HUNG]


def test_an_unexplained_survivor_or_a_low_share_falls_short():
    def row(kind, killed, equivalent, unexplained):
        counts = {"killed": killed, "unexplained": unexplained, "mutants": killed + equivalent + unexplained}
        return {"shader": "s", "kind": kind} | counts

    assert not score.shortfalls([row("simulation", 95, 5, 0), row("drawing", 9, 5, 1)], True)
    assert score.shortfalls([row("simulation", 99, 0, 1)], True)
    assert score.shortfalls([row("simulation", 94, 6, 0)], True)
    assert score.shortfalls([row("drawing", 8, 0, 1)], False)


def test_statements_are_deleted_and_declarations_are_not():
    source = "uniform float a;\nvoid main() {\nfloat b = a;\n"
    source += "for (int k = 0; k < 2; k++) { b *=\n 2.0; }\nbarrier();\n}"
    deleted = [each for each in mutants_of("a.comp", source) if each.label.endswith("nothing⟧")]
    assert [(each.line, each.label) for each in deleted] == [
        (4, "⟦b *= 2.0 → nothing⟧"),
        (6, "⟦barrier() → nothing⟧"),
    ]
    assert all(each.source.count("\n") == source.count("\n") for each in deleted)


def test_a_crash_is_no_kill():
    [mutant, *_] = mutants_of("boids/flock.comp", "float a = 1.0;")
    row = score.score("boids/flock.comp", "simulation", [(mutant, trials.CRASHED), (mutant, "step 1: ...")])
    assert (row["killed"], row["unexplained"]) == (1, 1)
