"""What can hang or reset a GPU never reaches the driver, and nothing later is blamed for its absence."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT
from OpenGL import GL
from pipeline.scene import cover, framebuffer, use

from glports.tools.api import read_buffer
from glports.tools.check.sanitizing import CHECK_POLICY
from glports.tools.sanitizer import Policy
from sanitizer.contexts import COMPATIBLE, other_context
from sanitizer.rig import COUNT, bind_all, buffer_of, compute, sanitizing, shader_with

pytestmark = pytest.mark.gl

MARK = "tally[i] = 7u;"  # shows whether the driver ran the shader
DIVERGENT = "if (lane >= 32u) return;\nbarrier();"
UNSET = "uint end; if (n > 1000u) end = 1u;\n"
DANGEROUS = {
    "return before a barrier": ("a divergent barrier", DIVERGENT),
    "barrier in a branch": ("a divergent barrier", "if (x > 0.0) barrier();"),
    "read past a buffer": ("an access out of range", "result[i] = value[i + 1u];"),
    "write past a buffer": ("an access out of range", "result[i + 1u] = x;"),
    "write past shared memory": ("an access out of range", "tile[lane + 1u] = x;"),
    "fetch past a texture": ("an access out of range", "result[i] = texelFetch(picture, at + 1, 0).r;"),
    "endless loop": ("an endless loop", "for (uint k = n; k >= 0u; k--) result[i] += 1.0;"),
    "unset index": ("may be anything", f"{UNSET}result[i] = value[end];"),
    "unset break": ("may be anything", f"{UNSET}for (uint k = 0u; ; k++) if (k >= end) break;"),
    "unset progress": ("may be anything", f"{UNSET}for (uint k = 0u; k < 3u;) if (end == 0u) k++;"),
    "unset return": ("may be anything", f"{UNSET}if (end > 0u) return;\nbarrier();"),
    "unset texel": ("may be anything", f"{UNSET}result[i] = texelFetch(picture, ivec2(end), 0).r;"),
    "unset loop bound": ("may be anything", f"{UNSET}for (uint k = 0u; k < end; k++) result[i] += x;"),
}


def dispatch(body):
    compute(shader_with(body))
    GL.glDispatchCompute(4, 1, 1)
    GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


def marks_and_report(body):
    with sanitizing(loop_budget=10**8) as watcher:
        tallies = bind_all()[3]
        dispatch(f"{MARK}\n{body}")
    return set(read_buffer(tallies, np.dtype("u4"), COUNT).tolist()), watcher.report


@pytest.mark.parametrize("name", DANGEROUS)
def test_a_dangerous_dispatch_is_withheld_and_the_report_says_so(name):
    danger, body = DANGEROUS[name]
    marks, report = marks_and_report(body)
    [withheld] = report.withheld
    assert marks == {0} and danger in withheld
    assert any("withheld from the driver" in each.message for each in report.errors)
    assert "disagrees" not in {each.kind for each in report.errors}


@pytest.mark.parametrize(
    "body",
    ["result[i] = sqrt(x);", "result[0] = x;", f"{UNSET}if (end > 0u) result[i] = x;"],
)
def test_a_fault_that_only_gives_wrong_values_is_sent(body):
    marks, report = marks_and_report(body)
    assert report.errors and (marks, report.withheld) == ({7}, [])


@pytest.mark.parametrize("command", [12, np.array([1, 1 << 31, 1], "u4")], ids=["never filled", "too many"])
def test_a_wild_indirect_dispatch_is_withheld_and_its_reader_is_not_blamed(command):
    with sanitizing() as watcher:
        bind_all()
        compute(shader_with("result[i] = 1.0;"))
        buffer_of(command, target=GL.GL_DISPATCH_INDIRECT_BUFFER)
        GL.glDispatchComputeIndirect(0)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        dispatch(INVERT)
    assert len(watcher.report.withheld) == len(watcher.report.errors) == 1


@pytest.mark.parametrize(("extra", "is_drawn"), [(0, True), (3, False)])
def test_a_draw_past_its_vertices_is_withheld(extra, is_drawn):
    with sanitizing() as watcher:
        framebuffer()
        use("colour = vec4(1.0);", more="gl_Position.z = paint.b;")
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, cover() + extra)
    red = GL.glReadPixels(1, 1, 1, 1, GL.GL_RED, GL.GL_FLOAT)
    assert (red == 1, not watcher.report.withheld) == (is_drawn, is_drawn)


@pytest.mark.parametrize("watchers", [1, 2])
@pytest.mark.parametrize(("last", "is_drawn"), [(1, True), (2, False)])
def test_a_draw_between_glbegin_and_glend_waits_for_the_verdict(last, is_drawn, watchers):
    body = f"float pair[2] = float[](1.0, 1.0); colour = vec4(pair[min(int(gl_FragCoord.x), {last})]);"
    with other_context(COMPATIBLE):
        with ExitStack() as stack:
            reports = [stack.enter_context(sanitizing(policy=CHECK_POLICY)).report for _ in range(watchers)]
            framebuffer()
            use(body)
            for _ in range(6):  # a check passes over a draw's later repeats
                GL.glBegin(GL.GL_TRIANGLES)
                for corner in (-1, -1), (3, -1), (-1, 3):
                    GL.glVertex2f(*corner)
                GL.glEnd()
        red = GL.glReadPixels(0, 0, 1, 1, GL.GL_RED, GL.GL_FLOAT)
    assert (red == 1) == is_drawn
    assert all((not each.withheld, each.not_run) == (is_drawn, []) for each in reports)


FILL = f"result[i] = 1.0;\n{DIVERGENT}"
INVERT = "shown[i] = uint(log(result[i]));"  # undefined for the zeros that the buffer still holds


def test_what_follows_from_a_withheld_command_is_not_blamed():
    with sanitizing() as watcher:
        bind_all()
        dispatch(FILL)
        dispatch(INVERT)
        dispatch("tally[i] = 1u / shown[i];")
    report = watcher.report
    assert [each.kind for each in report.errors] == ["barrier"]
    assert any("its input is stale" in each for each in report.not_judged)


def test_a_later_fault_that_owes_nothing_to_it_is_still_found():
    with sanitizing() as watcher:
        bind_all()
        dispatch(FILL)
        dispatch("shown[i] = uint(log(x));")
    assert [each.kind for each in watcher.report.errors] == ["barrier", "undefined"]


@pytest.mark.parametrize("is_by_shader", [False, True])
def test_a_buffer_that_is_filled_again_is_judged_again(is_by_shader):
    with sanitizing() as watcher:
        results = bind_all()[2]
        dispatch(FILL)
        if is_by_shader:
            dispatch("result[i] = 0.0;")
        else:
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, results)
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, np.zeros(COUNT, "f4"))
        dispatch(INVERT)
    assert [each.kind for each in watcher.report.errors] == ["barrier", "undefined"]


def test_a_command_that_stale_input_makes_dangerous_is_withheld_and_not_blamed():
    with sanitizing() as watcher:
        bind_all()
        dispatch(FILL)
        compute(shader_with("shown[uint(result[i]) - 1u + i] = 1u;"))
        GL.glDispatchCompute(4, 1, 1)
    assert len(watcher.report.withheld) == 2 and [each.kind for each in watcher.report.errors] == ["barrier"]


PROGRAM = f"""
import numpy as np
from OpenGL.GL import *
from OpenGL.GL.shaders import compileProgram, compileShader
from glports.tools.api import headless_context, read_buffer

SHADER = '''#version 430
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Marks {{ uint marks[]; }};
void main() {{
uint lane = gl_LocalInvocationIndex;
{DIVERGENT}
marks[lane] = 7u;
}}'''
with headless_context():
    glUseProgram(compileProgram(compileShader(SHADER, GL_COMPUTE_SHADER)))
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, marks := glGenBuffers(1))
    glBufferData(GL_SHADER_STORAGE_BUFFER, np.zeros(64, "u4"), GL_STATIC_DRAW)
    for _ in range(5):
        glDispatchCompute(1, 1, 1)
        glMemoryBarrier(GL_ALL_BARRIER_BITS)
    assert read_buffer(marks, np.dtype("u4"), 64).any(), "the driver never ran it"
"""


def test_a_program_that_then_fails_has_an_error_and_is_not_called_broken(glports):
    Path("mine.py").write_text(PROGRAM)
    ran = glports("sanitize mine.py", code=1)
    assert "withheld from the driver: glDispatchCompute at mine.py:21: it has a divergent barrier" in ran.out
    assert "for want of what was withheld" in ran.err and "the driver never ran it" in ran.err
    assert len(glports("sanitize --json mine.py", code=1).json["withheld"]) == 1


def test_a_program_that_fails_for_want_of_a_wait_on_an_atomic_counts_as_not_run(glports):
    Path("mine.py").write_text(
        PROGRAM.replace(DIVERGENT, "while (atomicAdd(marks[63], 0u) != 7u && lane == 0u) {}")
    )
    assert "for want of what was withheld" in glports("sanitize mine.py", code=3).err


def test_explain_still_finds_a_cause_that_owes_nothing_to_what_was_withheld(glports):
    source = (ROOT / "ports/instancing.py").read_text("utf-8")
    draw = "GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, self.count)"
    aside = f"with target((8, 8)): {draw.replace('self.count', '1_000_000')}"
    lines = "from glports.ports.support.target import target", aside, "GL.glEnable(GL.GL_CULL_FACE)", draw
    Path("mine.py").write_text(source.replace(draw, f"\n{' ' * 12}".join(lines)), "utf-8")
    ran = glports("explain --json mine.py --headless --steps 1 --count 20 --screenshot a.png", code=1)
    assert ran.json["causes"][0]["cause"] == "culled" and "withheld" in ran.json["findings"][0]["message"]


@pytest.mark.slow
def test_explain_names_the_withheld_draw_and_blames_nothing_that_follows(glports):
    source = (ROOT / "ports/instancing.py").read_text("utf-8")
    Path("mine.py").write_text(source.replace("0, 4, self.count)", "0, 4, 1_000_000)"), "utf-8")
    ran = glports("explain --json mine.py --headless --steps 1 --count 20 --screenshot a.png", code=1)
    assert [each["cause"] for each in ran.json["causes"]] == ["out_of_range", "out_of_range", "withheld"]


@pytest.mark.parametrize("failing", ["snapshot.command.uniforms_of", "command_run.run"])
def test_a_bug_of_our_own_lets_no_unproven_command_through(monkeypatch, failing):
    monkeypatch.setattr(f"glports.tools.sanitizer.{failing}", lambda *_: 1 / 0)
    with sanitizing(policy=Policy(withholds_unproven=True)) as watcher:
        tallies = bind_all()[3]
        dispatch(MARK)
    assert not read_buffer(tallies, np.dtype("u4"), 256).any()
    assert watcher.report.withheld and "ZeroDivisionError" in watcher.report.not_run[0]
