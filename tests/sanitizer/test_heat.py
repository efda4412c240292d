"""A reference stays sharp over many steps: the heat equation, in a compute shader and in a fragment shader."""

import numpy as np
import pytest
from OpenGL import GL

from glports.tools.api import sanitize
from sanitizer.rig import VALUES, bind_all, compute, program_of, shader_with, texture_of

SIDE, RATE = 64, 0.2
START = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
STEP = f"""float heat(ivec2 p) {{ return texelFetch(before, p & {SIDE - 1}, 0).r; }}
float stepped(ivec2 p) {{
    float around = heat(p + ivec2(1, 0)) + heat(p - ivec2(1, 0)) + heat(p + ivec2(0, 1)) + heat(p - ivec2(0, 1));
    return heat(p) + {RATE} * (around - 4.0 * heat(p));
}}"""
COMPUTE = f"""#version 430
layout(local_size_x = 8, local_size_y = 8) in;
uniform sampler2D before; layout(r32f, binding = 0) writeonly uniform image2D after;
{STEP}
void main() {{ ivec2 p = ivec2(gl_GlobalInvocationID); imageStore(after, p, vec4(stepped(p))); }}"""
COVER = "#version 330\nvoid main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }"
FRAGMENT = f"""#version 330
uniform sampler2D before; out float after;
{STEP}
void main() {{ after = stepped(ivec2(gl_FragCoord.xy)); }}"""


def in_numpy(steps, rate, dtype=float):
    heat = START.astype(dtype)
    for _ in range(steps):
        heat = heat + rate * (sum(np.roll(heat, way, axis) for way in (-1, 1) for axis in (0, 1)) - 4 * heat)
    return heat


def by_compute(target):
    GL.glBindImageTexture(0, target, 0, False, 0, GL.GL_WRITE_ONLY, GL.GL_R32F)
    GL.glDispatchCompute(SIDE // 8, SIDE // 8, 1)
    GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


def by_fragments(target):
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, target, 0)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)


@pytest.mark.parametrize("step", [by_compute, by_fragments])
def test_the_right_constant_passes_and_a_slightly_wrong_one_fails(step):
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    GL.glViewport(0, 0, SIDE, SIDE)
    errors = {1: 1e-4, 10: 1e-4, 100: 1e-3} | ({1000: 0.01} if step is by_compute else {})
    with sanitize() as run:
        if step is by_compute:
            compute(COMPUTE)
        else:
            program_of((GL.GL_VERTEX_SHADER, COVER), (GL.GL_FRAGMENT_SHADER, FRAGMENT))
        current, spare = texture_of(START), texture_of(START * 0)
        for steps in range(1, max(errors) + 1):
            GL.glBindTexture(GL.GL_TEXTURE_2D, current)
            step(spare)
            current, spare = spare, current
            if steps in errors:
                for dtype in (float, np.float32):
                    run.assert_texture_matches(current, in_numpy(steps, RATE, dtype))
                with pytest.raises(AssertionError, match="it is the shader that differs"):
                    run.assert_texture_matches(current, in_numpy(steps, RATE * (1 + errors[steps])))
    assert run.not_judged == []


def results_of(body):
    result = bind_all()[2]
    compute(shader_with(body))
    GL.glDispatchCompute(4, 1, 1)
    return result


def test_a_function_that_drivers_compute_roughly_is_still_held_closely():
    with sanitize() as run:
        run.assert_matches(results_of("result[i] = sin(x);"), np.sin(VALUES.astype(float)))
        with pytest.raises(AssertionError, match="values differ"):
            run.assert_matches(results_of("result[i] = sin(x) * 1.0004;"), np.sin(VALUES.astype(float)))


def test_what_a_fused_multiply_add_leaves_of_zero_passes():
    body = "vec3 v = vec3(x, 1.1 * x, value[i ^ 1u]); result[i] = cross(v, v).r + fma(x, x, -x * x);"
    with sanitize() as run:
        run.assert_matches(results_of(body), np.zeros(256))


@pytest.mark.parametrize("body", ["result[i] = tanh(100.0);", "result[i] = tanh(100.0 + x);"])
def test_a_tanh_that_overflows_on_some_gpus_is_a_warning(body):
    with sanitize() as run:
        run.assert_matches(results_of(body), np.ones(256))
    assert [each.kind for each in run.warnings] == ["not_finite"]


@pytest.mark.parametrize(
    "body",
    [
        "result[i] = i == 0u ? float(atomicAdd(tally[0], 1u) < 999u) : 1.0;",
        "result[i] = i == 0u && x / 3.0 * 3.0 == x ? 1.0 : float(n > 0u);",
    ],
)
def test_a_value_with_no_bound_must_be_one_that_the_shader_could_give(body):
    with sanitize() as run:
        run.assert_matches(result := results_of(body), expected := np.ones(256))
        expected[0] = 1e9
        with pytest.raises(AssertionError, match="1 of 256 values differ"):
            run.assert_matches(result, expected)


def test_right_values_do_not_pass_once_the_block_has_an_error():
    with sanitize() as run:
        result = results_of("float zero; result[i] = zero;")
        with pytest.raises(AssertionError, match="the block has an error"):
            run.assert_matches(result, np.zeros(256))


def test_values_are_carried_through_a_copy():
    with sanitize() as run:
        _, values, result, *_ = bind_all()
        compute(shader_with("result[i] = x + 0.37 * sin(x);"))
        expected = VALUES.astype(float)
        for _ in range(6):
            GL.glDispatchCompute(4, 1, 1)
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
            GL.glCopyNamedBufferSubData(result, values, 0, 0, 1024)
            expected += 0.37 * np.sin(expected)
        run.assert_matches(values, expected)
