"""When the sanitizer and the driver disagree, the twin has the casting vote."""

import numpy as np
import pytest

from glports.cpu_reference.bounded import num, outcomes

pytestmark = pytest.mark.gl

SPRINGS = "check mass_spring --scene patch"
RIGHT, WRONG = "0.5 * acceleration", "0.51 * acceleration"
HALVING = """#version 430
layout(local_size_x = 4) in;
layout(std430, binding = 0) buffer Values { float values[4]; float unread[4]; };
void main() {
    values[gl_LocalInvocationIndex] *= 0.500;
    unread[gl_LocalInvocationIndex] *= 0.700;
}"""


@pytest.fixture
def misread(monkeypatch):
    """`misread(old, new)` gives the sanitizer a fault: it runs another text than the driver does."""
    from glports.tools.system import glslang

    real = glslang.spirv_of

    def change(old, new):
        monkeypatch.setattr(
            glslang, "spirv_of", lambda stage, texts: real(stage, [each.replace(old, new) for each in texts])
        )

    return change


def test_where_the_twin_agrees_with_the_driver_the_fault_is_ours(glports, edited, misread):
    misread("0.500 * acceleration", WRONG)
    respelled = edited("mass_spring/step.vert", RIGHT, "0.500 * acceleration")
    assert "a fault of glports' sanitizer, and not of the port" in glports(SPRINGS, respelled).out
    [result] = glports(SPRINGS, "--json", respelled).json["results"]
    assert result["ok"] and len(result["overruled"]) == 1 and not result["findings"]


def test_where_the_twin_disagrees_too_the_port_fails_and_the_driver_is_not_called_wrong(
    glports, edited, misread
):
    misread(WRONG, RIGHT)
    [result] = glports(SPRINGS, "--json", edited("mass_spring/step.vert", RIGHT, WRONG), code=1).json[
        "results"
    ]
    [finding] = result["findings"]
    assert finding["message"].startswith("the driver and glports disagree") and not result["overruled"]


def test_a_twin_whose_bounds_are_widened_outvotes_nothing(glports, edited, misread):
    misread("0.5000 * acceleration", WRONG)
    respelled = edited("mass_spring/step.vert", RIGHT, "0.5000 * acceleration")
    assert "the driver and glports disagree" in glports(SPRINGS, "--slack 2", respelled, code=1).out


def halved(i, branch, values):
    return num(values[i]) / 2


def by_a_twin(state):
    return outcomes(halved, 4, {"values": 1}, state["values"])


def by_numpy(state):
    """This is compared with the sanitizer's values, so only a disagreement shows a wrong driver."""
    return {"values": state["values"] * 0.51}


@pytest.mark.parametrize(("expect", "constant"), [(by_a_twin, "0.700"), (by_numpy, "0.500")])
def test_a_users_reference_outvotes_nothing(expect, constant, gl_context, needs, misread):
    """A technique may have results that its read() leaves out."""
    needs("boids")
    from OpenGL import GL
    from sanitizer.rig import buffer_of

    from glports.tools.api import check, load_program, read_buffer

    class Halving:
        def __init__(self, state):
            # The sanitizer translates a text once, so each constant gets a text of its own.
            self.program = load_program(compute=f"{HALVING} const float MISREAD = {constant};")
            self.buffer = buffer_of(np.tile(state["values"], 2), 0)

        def step(self):
            GL.glUseProgram(self.program)
            GL.glDispatchCompute(1, 1, 1)
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

        def read(self):
            return {"values": read_buffer(self.buffer, np.dtype("f4"), 4)}

        def close(self):
            GL.glDeleteBuffers(1, [self.buffer])
            GL.glDeleteProgram(self.program)

    misread(constant, "0.51")
    result = check(Halving, {"values": np.ones(4, "f4")}, expect, steps=1)
    assert "the driver and glports disagree" in result.failure
