"""Once a check knows that a port could hang a GPU, none of it reaches the driver again."""

from pathlib import Path
from traceback import extract_stack

import pytest

pytestmark = [pytest.mark.gl, pytest.mark.usefixtures("guarded")]

SCAN = "boids_grid/scan.comp"
EARLY_RETURN = SCAN, "uint sum = own;", "if (i >= count) return;\nuint sum = own;"


@pytest.fixture
def dispatched(monkeypatch, needs):
    """The name of the function of the port that made each dispatch that the driver was given."""
    from glports.tools.sanitizer.intercept.hooks import Call

    needs("boids_grid")
    callers, forward = [], Call.forward

    def noting(call):
        if not (call.handlers or call.was_forwarded or call.is_withheld) and "Dispatch" in call.name:
            callers.append(
                [each.name for each in extract_stack() if Path(each.filename).stem == "boids_grid"][-1]
            )
        forward(call)

    monkeypatch.setattr(Call, "forward", noting)
    return callers


def test_the_failure_names_the_barrier_and_blames_nothing_else(glports, edited, dispatched):
    ran = glports("check boids_grid --scene ties --variant grid --json", edited(*EARLY_RETURN), code=1)
    [result] = ran.json["results"]
    [withheld] = result["withheld"]
    assert {each["kind"] for each in result["findings"]} == {"barrier"}
    assert "expected" not in result["failure"] and "a divergent barrier" in withheld
    assert dispatched == ["run"]  # the count, which comes before the prefix sum


def test_no_large_case_is_run_and_no_picture_is_taken(glports, edited, needs):
    needs("boids_grid")
    flags = "--variant grid --steps 1 --pictures pictures --screenshot last.png"
    ran = glports("check boids_grid", flags, edited(*EARLY_RETURN), code=1)
    assert "not run: boids_grid (grid, large) was withheld from the driver" in ran.out
    assert ran.err.count("no picture was taken") == 2 and not list(Path().rglob("*.png"))


def test_no_screenshot_is_taken_of_one_case_when_another_is_dangerous(glports, edited, needs):
    needs("boids_grid")
    wrong = edited("boids_grid/steer.comp", "max(1.0 -", "max(1.01 -")
    ran = glports(
        "check boids_grid --scene huddle --steps 1 --screenshot a.png", wrong, edited(*EARLY_RETURN), code=1
    )
    assert "FAIL: all_pairs in huddle; repeatable_grid in huddle; grid in huddle" in ran.out
    assert not Path("a.png").exists()


def test_a_mutant_with_a_divergent_barrier_is_caught_and_not_sent(tmp_path, gl_context, dispatched):
    from glports.ports.support.glsl import STOCK
    from glports.tools.mutation import worker

    case = "boids_grid", "grid", "ties"
    worker.learned(case)
    assert "dispatch" in dispatched  # of the prefix sum
    dispatched.clear()
    source = (STOCK / SCAN).read_text("utf-8").replace(*EARLY_RETURN[1:])
    assert "barrier" in worker.try_mutant(tmp_path, SCAN, source, [case])
    assert dispatched == ["run"]
