"""Each fault of faults.glsl is named by its kind and its lines. Its mended form, and each right shader, passes."""

import re
from pathlib import Path

import numpy as np
import pytest
from OpenGL import GL

from glports.tools.api import read_buffer
from glports.tools.system import glslang
from sanitizer.rig import COUNTS, report_of, require_extension, shader_with

_, *PARTS = re.split(
    r"^== (.*)\n", Path(__file__).with_name("faults.glsl").read_text("utf-8"), flags=re.MULTILINE
)
CASES = dict(zip(PARTS[::2], PARTS[1::2], strict=True))
WRONG = [name for name in CASES if not name.startswith("right")]


def form_of(name, mended):
    return shader_with(re.sub(r"«(.*?)\|(.*?)»", r"\2" if mended else r"\1", CASES[name]))


@pytest.mark.parametrize("name", WRONG)
def test_a_fault_is_named_by_its_kind_and_its_lines(name):
    text = form_of(name, mended=False)
    marked = {line for line in text.splitlines() if "// <-" in line}
    errors = report_of(text).errors
    own = [each for each in errors if each.kind == name.partition(":")[0]]
    assert own, errors
    assert {
        place.compiled or place.text for each in own for place in (each.place, each.other_place) if place
    } == marked, own
    assert all(each.invocation and each.count and each.cure for each in own)
    assert "disagrees" not in {each.kind for each in errors}


@pytest.mark.parametrize("name", CASES)
def test_no_false_alarm(name):
    report = report_of(form_of(name, mended=True))
    assert (report.errors, report.not_run, report.commands) == ([], [], 1)
    assert report.compared or report.warnings or report.not_judged


def test_two_writes_of_one_value_are_a_warning():
    [warning] = report_of(form_of("right: all raise the same flag", True)).warnings
    assert warning.kind == "race" and "same value" in warning.message


def test_a_total_is_judged_though_the_slots_are_not():
    report = report_of(form_of("right: slots in any order", True))
    assert report.compared == 1 and "order of atomics" in report.not_judged[0]


def test_one_finding_counts_all_its_invocations():
    [finding] = report_of(shader_with("for (int k = 0; k < 3; k++) result[i] += value[i + 250u];")).errors
    assert (finding.invocation, finding.count) == ((6, 0, 0), 250)


@pytest.mark.parametrize("loop", ["for (uint k = n; k >= 0u; k--) y += 1.0;", "while (x < 2.0) y += 1.0;"])
def test_an_endless_loop_is_a_finding_and_never_reaches_the_driver(loop):
    report = report_of(shader_with(f"float y = 0.0;\n{loop}\nresult[i] = y;"), loop_budget=10**8)
    [finding] = report.errors
    assert (finding.kind, finding.place.text, report.compared) == ("endless_loop", loop, 0)


def test_a_loop_that_a_nan_ends_never_reaches_the_driver():
    """Mesa 26 negates the condition in a way that never ends it."""
    assert len(report_of(form_of("not_finite: a NaN ends a loop", mended=False)).withheld) == 1


def test_a_disagreement_over_a_long_loop_tells_of_the_loop_cap():
    from glports.ports.support.driver import loop_iterations_run

    body = "uint hash = 0u;\nfor (uint k = 0u; k < 69999u + min(n, 1u); k++) hash = hash * 3u + k;\ntally[i] = hash;"
    report = report_of(shader_with(body), groups=1)
    expected = ["disagrees"] * (loop_iterations_run(70_000) < 70_000)
    assert [each.kind for each in report.errors] == expected and report.compared == 64
    assert all("and glports disagree" in each.message and "65,535" in each.message for each in report.errors)


def test_a_driver_that_is_slightly_wrong_is_caught(monkeypatch):
    """The interpreter is given another constant than the driver is."""
    real = glslang.spirv_of
    monkeypatch.setattr(
        glslang, "spirv_of", lambda stage, texts: real(stage, [texts[0].replace("1.25", "1.25012")])
    )
    text = shader_with("result[i] = 1.25 * x + 0.0 * 1.25012;")
    [finding] = report_of(text).errors
    assert (finding.kind, finding.place.text) == ("disagrees", text.splitlines()[-2])


def test_a_large_dispatch_is_sampled_only_if_asked_and_then_with_both_ends():
    text = shader_with("result[i] = 1.0; if (i == 63999u || i == 31999u) tally[2u * i + 2u] = 1u;")
    [finding] = (report := report_of(text, groups=1000, results=64_000)).errors
    assert (finding.count, report.sampled) == (2, {})
    [finding] = (report := report_of(text, groups=1000, results=64_000, budget=20_000)).errors
    assert finding.invocation == (63999, 0, 0) and 0 < min(report.sampled.values()) < 0.2


def test_memory_does_not_grow_with_the_dispatch():
    import tracemalloc

    def peak(groups):
        text = shader_with("tile[lane] = 1.0; barrier(); if (i < 9u) result[i] = tile[63u - lane];")
        tracemalloc.start()
        assert report_of(text, groups).compared == 9
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(20_000) < peak(4) + 1_000_000


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (
            "subroutine float Way(); subroutine(Way) float one() { return 1.0; } subroutine uniform Way way;",
            "subroutine",
        ),
        ("uint64_t way() { return uint64_t(n) << 40; }", "extension"),
    ],
)
def test_what_it_cannot_run_is_listed(text, named):
    if named == "extension":
        require_extension("GL_ARB_gpu_shader_int64")
    source = shader_with(f"{text}\n---\nresult[i] = float(way());")
    report = report_of(source.replace("core\n", "core\n#extension GL_ARB_gpu_shader_int64 : enable\n", 1))
    assert (report.commands, report.errors) == (0, []) and named in report.not_run[0]


def test_the_trace_of_one_invocation():
    body = "vec2 v = vec2(n, 0.5);\nfloat y;\nif (lane == 6u) tile[lane + 1u] = y;"
    report = report_of(shader_with(body), invocation=(70, 0, 0))
    values = [line.strip() for line in report.trace if line.startswith(" ")]
    assert values[0] == f"v = ({COUNTS[70]}, 0.5)"
    assert values[1].startswith("the condition = true; tile[7] = uninitialised")


def test_the_trace_of_a_long_loop_is_short_unless_a_variable_is_watched():
    text = shader_with("float sum = 0.0;\nfor (int k = 0; k < 1000; k++)\n    sum += 1.0;\nresult[i] = sum;")
    trace = report_of(text, invocation=(3, 0, 0)).trace
    assert len(trace) < 60 and trace[-1].strip() == "result[3] = 1000"
    values = report_of(text, invocation=(3, 0, 0), variables=("sum",)).trace
    assert "sum = 500;" in "".join(values) and not any(
        "k =" in line for line in values if line.startswith(" ")
    )


NESTED = """uint done = 0u;
for (uint k = 0u; k < n; k++) {
    switch (lane % 2u) { case 0u: switch (k % 2u) { case 0u: continue; default: break; } break; }
    done++;
}
tally[i] = done;"""


def test_continue_in_a_switch_within_a_switch_is_blamed_on_a_driver_only_if_it_gets_it_wrong():
    """Mesa 22 does. The generator found that."""
    report = report_of(shader_with(NESTED))
    GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
    got = read_buffer(GL.glGetIntegeri_v(GL.GL_SHADER_STORAGE_BUFFER_BINDING, 3), np.dtype("u4"), 256)
    is_wrong = (got != COUNTS // np.tile([2, 1], 128)).any()
    assert [each.kind for each in report.errors] == ["disagrees"] * int(is_wrong)


@pytest.mark.parametrize(
    ("groups", "index", "why"), [(1, "0", "no barrier()"), (4, "lane", "one work group")]
)
def test_a_race_is_put_down_to_work_groups_only_if_it_is_between_two(groups, index, why):
    [race] = report_of(shader_with(f"tally[{index}] = i;"), groups).errors
    assert why in race.message
