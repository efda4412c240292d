"""The vertex stage: every way to draw, every format of attribute, and what is captured."""

from ctypes import c_void_p

import numpy as np
import pytest
from OpenGL import GL

from glports.tools.check.sanitize.session import sanitizing
from glports.tools.check.sanitize.simulation import Settings
from sanitizer.rig import VALUES, assert_all_agrees, buffer_of, program_of

CAPTURE, ARRAY = GL.GL_TRANSFORM_FEEDBACK_BUFFER, GL.GL_ARRAY_BUFFER
POINTS, SHORT = GL.GL_POINTS, GL.GL_UNSIGNED_SHORT
PLAIN = "result = vec4(each.x, instance, gl_VertexID, gl_InstanceID);"


def drawn(
    body, draw, captured=("result",), head="out vec4 result;", mode=POINTS, stages=(), feed=None, **options
):
    text = f"#version 440 core\nlayout(location = 0) in vec4 each;\nlayout(location = 1) in float instance;\n{head}\nvoid main() {{\n{body}\n}}"
    with sanitizing(Settings()) as sanitizer:
        program_of((GL.GL_VERTEX_SHADER, text), *stages, captured=captured, **options)
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        buffer_of(VALUES, target=ARRAY)
        for location in (0, 1):
            GL.glEnableVertexAttribArray(location)
            GL.glVertexAttribPointer(location, 1, GL.GL_FLOAT, False, 0, None)
        GL.glVertexAttribDivisor(1, 2)
        if feed:
            feed()
        buffer_of(np.arange(60, 0, -1, dtype="u2") % 50, target=GL.GL_ELEMENT_ARRAY_BUFFER)
        buffer_of(np.array([6, 2, 3, 1, 1, 9, 1, 0, 2, 0], "u4"), target=GL.GL_DRAW_INDIRECT_BUFFER)
        for index in (0, 1):
            buffer_of(4096, index, CAPTURE)
        GL.glEnable(GL.GL_RASTERIZER_DISCARD)
        GL.glBeginTransformFeedback(mode)
        draw()
        GL.glEndTransformFeedback()
    return sanitizer.report


def six():
    GL.glDrawArrays(POINTS, 0, 6)


DRAWS = {
    "arrays, twice": (18, lambda: [GL.glDrawArrays(POINTS, first, 9) for first in (3, 70)]),
    "more than there is room for": (256, lambda: GL.glDrawArraysInstanced(POINTS, 0, 100, 3)),
    "base instance": (45, lambda: GL.glDrawArraysInstancedBaseInstance(POINTS, 3, 9, 5, 7)),
    "elements": (55, lambda: GL.glDrawElements(POINTS, 55, SHORT, c_void_p(4))),
    "range": (9, lambda: GL.glDrawRangeElementsBaseVertex(POINTS, 0, 50, 9, SHORT, None, 100)),
    "all options": (
        27,
        lambda: GL.glDrawElementsInstancedBaseVertexBaseInstance(POINTS, 9, SHORT, c_void_p(2), 3, 5, 7),
    ),
    "several": (7, lambda: GL.glMultiDrawArrays(POINTS, np.array([1, 20], "i4"), np.array([3, 4], "i4"), 2)),
    "indirect": (12, lambda: GL.glDrawArraysIndirect(POINTS, None)),
    "several, indirect": (21, lambda: GL.glMultiDrawElementsIndirect(POINTS, SHORT, None, 2, 0)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_every_way_to_draw(name):
    vertices, draw = DRAWS[name]
    report = drawn(PLAIN, draw)
    assert_all_agrees(report)
    assert report.compared == 4 * vertices


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize(
    "kind", ["BYTE", "UNSIGNED_BYTE", "SHORT", "UNSIGNED_INT", "HALF_FLOAT", "INT_2_10_10_10_REV"]
)
def test_formats_of_attributes(kind, normalised):
    def feed():
        size = GL.GL_BGRA if kind == "UNSIGNED_BYTE" and normalised else 4 if "REV" in kind else 3
        buffer_of(np.random.default_rng(1).integers(256, size=256, dtype="u1") & 0xBB, target=ARRAY)
        GL.glVertexAttribPointer(0, size, getattr(GL, f"GL_{kind}"), normalised, 20, c_void_p(4))
        GL.glDisableVertexAttribArray(1)
        GL.glVertexAttrib1f(1, 0.25)

    assert_all_agrees(drawn("result = each * instance;", six, feed=feed), 24)


def test_outputs_of_every_shape():
    head = "out Block { vec2 pair[2]; flat int whole; } block; out mat2 matrix; flat out double wide;"
    body = "block.pair[1] = each.xw; block.whole = -gl_VertexID; matrix = mat2(each); wide = each.x / 3.0lf; gl_Position = each;"
    names = [
        "wide",
        "Block.pair[1]",
        "gl_SkipComponents1",
        "Block.whole",
        "gl_NextBuffer",
        "matrix",
        "gl_Position",
    ]
    assert_all_agrees(drawn(body, six, names, head), 6 * 12)
    assert_all_agrees(drawn(body, six, ["matrix", "Block.whole"], head, separate=True), 6 * 5)


def test_a_capture_that_the_shader_lays_out():
    head = "layout(xfb_buffer = 1, xfb_offset = 8, xfb_stride = 32) out vec4 result;"
    assert_all_agrees(drawn(PLAIN, six, (), head), 24)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("if (each.x > 0.0) result = each;", "uninitialised"),
        ("result.xyz = each.xyz;", "uninitialised"),
        ("result += each;", "uninitialised"),
        ("result = sqrt(each);", "undefined"),
        ("vec4 pair[2] = vec4[](each, each); result = pair[gl_VertexID];", "out_of_range"),
    ],
)
def test_faults_in_a_vertex_shader(body, kind):
    assert [(each.kind, each.line) for each in drawn(body, six).errors] == [(kind, 6)]


def test_an_output_that_is_not_captured_may_be_unset_or_mended():
    body = f"{PLAIN} if (each.x > 0.0) spare = 1.0; root = sqrt(each.x); if (each.x < 0.0) root = 0.0;"
    assert_all_agrees(drawn(body, six, head="out vec4 result; out float spare, root;"))


def test_an_attribute_past_its_buffer_or_never_filled():
    [finding] = drawn(PLAIN, lambda: GL.glDrawArrays(POINTS, 250, 8)).errors
    assert (finding.kind, finding.line, finding.invocation, finding.count) == (
        "out_of_range",
        2,
        (256, 0, 0),
        2,
    )

    def feed():
        buffer_of(64, target=ARRAY)
        GL.glBufferSubData(ARRAY, 0, 20, VALUES[:5])
        GL.glVertexAttribPointer(0, 1, GL.GL_FLOAT, False, 0, None)

    assert [(each.kind, each.invocation) for each in drawn(PLAIN, six, feed=feed).errors] == [
        ("uninitialised", (5, 0, 0))
    ]


def test_other_stages_and_strips_are_not_judged():
    geometry = """#version 440 core\nlayout(points) in; layout(points, max_vertices = 1) out; in vec4 result[]; out vec4 last;
    void main() { last = 2.0 * result[0]; EmitVertex(); }"""
    report = drawn(PLAIN, six, ["last"], stages=[(GL.GL_GEOMETRY_SHADER, geometry)])
    assert (report.commands, report.compared, report.errors) == (
        1,
        0,
        [],
    ) and "geometry" in report.not_judged[0]
    report = drawn(PLAIN, lambda: GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 5), mode=GL.GL_TRIANGLES)
    assert (report.compared, report.errors) == (0, []) and "captured" in report.not_judged[0]


@pytest.mark.parametrize(("ended", "severity"), [(False, "error"), (True, "warning")])
def test_a_buffer_that_is_read_and_bound_for_capture(ended, severity):
    def draw():
        GL.glEndTransformFeedback()
        GL.glBindBufferBase(CAPTURE, int(ended), GL.glGetIntegerv(GL.GL_ARRAY_BUFFER_BINDING))
        GL.glBeginTransformFeedback(POINTS)
        six()

    assert {
        (each.kind, each.severity) for each in drawn("result = vec4(instance);", draw).found.values()
    } >= {("host", severity)}


def test_an_output_that_is_not_captured_may_not_be_added_to():
    report = drawn(f"{PLAIN} spare += 1.0;", six, head="out vec4 result; out float spare;")
    assert [each.kind for each in report.errors] == ["uninitialised"]
