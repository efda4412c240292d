"""When the sanitizer and the driver disagree, the twin has the casting vote."""

import numpy as np
import pytest

pytestmark = pytest.mark.gl

SPRINGS = "check mass_spring --scene patch"
RIGHT, WRONG = "0.5 * acceleration", "0.51 * acceleration"
HALVING = """#version 430
layout(local_size_x = 4) in;
layout(std430, binding = 0) buffer Values { float values[]; };
void main() { values[gl_LocalInvocationIndex] *= 0.501; }"""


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


def test_a_numpy_reference_is_no_witness_against_the_sanitizer(gl_context, needs, misread):
    """It is compared with the sanitizer's values, so only a disagreement shows a wrong driver."""
    needs("boids")
    from OpenGL import GL
    from sanitizer.rig import buffer_of

    from glports.tools.api import check, load_program, read_buffer

    class Halving:
        def __init__(self, state):
            self.program, self.buffer = load_program(compute=HALVING), buffer_of(state["values"], 0)

        def step(self):
            GL.glUseProgram(self.program)
            GL.glDispatchCompute(1, 1, 1)
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

        def read(self):
            return {"values": read_buffer(self.buffer, np.dtype("f4"), 4)}

        def close(self):
            GL.glDeleteBuffers(1, [self.buffer])
            GL.glDeleteProgram(self.program)

    misread("0.501", "0.5")
    result = check(
        Halving, {"values": np.ones(4, "f4")}, lambda state: {"values": state["values"] / 2}, steps=1
    )
    assert "the driver and glports disagree" in result.failure and not result.overruled
