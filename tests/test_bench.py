"""The benchmarks' machinery. No test here depends on how fast anything is."""

from dataclasses import replace
from importlib import import_module

import pytest
from helpers import running

from glports.cpu_reference.mass_spring.simulator import Simulator
from glports.ports.support.driver import Driver
from glports.tools.bench import cpu_sides, measure, timing, workloads
from glports.tools.bench.rows import Row, gl
from glports.tools.check.cases import CPU
from glports.tools.system.device import Device

FLAGS = Device()


def test_json_has_the_ratio_of_the_two_times(glports):
    (row,) = glports("bench check-cost --json").json
    assert (row["id"], row["other"]) == ("check-cost", "plain float64")
    assert row["ratio"] == pytest.approx(row["ours_ms"] / row["other_ms"])


def test_what_disagrees_with_the_twin_is_not_timed():
    case = workloads.sheet(100)
    wrong = replace(case.scene, params=case.scene.params._replace(stiffness=7.2))
    with running("mass_spring", wrong, CPU) as stepper, pytest.raises(timing.Wrong, match="element"):
        timing.vetted("a peer", stepper, case)


def test_the_fastest_other_counts_and_a_miss_is_a_miss(monkeypatch):
    monkeypatch.setattr(measure, "milliseconds", lambda sides: [2.0, 9.0, 5.0])
    row = Row("", lambda: [timing.Side(name, print) for name in "abc"], least=3, gl=False)
    found = measure.measure(row, FLAGS)
    assert (found["ratio"], found["other"], found["met"]) == (2.5, "c", False)


def test_the_slowest_of_ours_counts(monkeypatch):
    monkeypatch.setattr(measure, "milliseconds", lambda sides: [2.0, 9.0, 5.0])
    sides = [timing.Side(name, print) for name in "abc"]
    found = measure.measure(Row("", lambda: sides, most=1.5, cost=True, gl=False, ours=slice(-1)), FLAGS)
    assert (found["ratio"], found["ours"], found["other"], found["met"]) == (1.8, "b", "c", False)


def test_of_pairs_the_one_that_costs_most_counts(monkeypatch):
    monkeypatch.setattr(measure, "milliseconds", lambda sides: [9.0, 8.0, 3.0, 2.0, 1.0, 1.0])
    sides = [timing.Side(name, print) for name in "abcdef"]
    found = measure.measure(Row("", lambda: sides, most=1.15, cost=True, gl=False, in_pairs=True), FLAGS)
    assert (found["ratio"], found["ours"], found["other"], found["met"]) == (1.5, "c", "d", False)


def test_substeps_that_differ_from_single_steps_are_not_timed(monkeypatch):
    case = workloads.sheet(100, substeps=8)
    assert cpu_sides.substeps_of(case) == 8 and cpu_sides.simulator(case)
    monkeypatch.setattr(Simulator, "take_steps", lambda self, count: self.in_one_pass(count - 1))
    with pytest.raises(timing.Wrong, match="8 steps at once"):
        cpu_sides.simulator(case)


@pytest.mark.parametrize("software", [True, False])
def test_only_a_hardware_gpu_gets_timer_queries_and_bandwidth(software, monkeypatch, driver):
    monkeypatch.setattr(Driver, "software", software)
    monkeypatch.setattr(timing, "ROUND", 1e-3)
    row = Row("", lambda: [gl(workloads.sheet(100), "feedback", bytes_each=80) for _ in "ab"])
    assert ({"gpu_ms", "bandwidth_share"} <= measure.measure(row, FLAGS).keys()) != software


def test_the_frame_through_moderngl_is_judged_by_its_picture(gl_context, monkeypatch):
    gl_sides = import_module("glports.tools.bench.gl_sides")
    case = workloads.case_of("instancing", "rain", 100)
    assert gl_sides.through_moderngl(case).name == "moderngl"
    monkeypatch.setattr(gl_sides, "visible", lambda params, size: (50, 50))
    with pytest.raises(timing.Wrong, match="pixel"):
        gl_sides.through_moderngl(case)


def test_a_missing_peer_is_named(glports, monkeypatch):
    monkeypatch.setattr("glports.tools.cli.commands.bench.find_spec", lambda name: None)
    assert "needs taichi and warp: pip install 'glports[bench]'" in glports("bench cpu-springs", code=2).err
