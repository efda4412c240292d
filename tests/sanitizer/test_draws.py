"""The vertex stage: every way to draw, every format of attribute, and what is captured."""

from ctypes import c_void_p

import numpy as np
import pytest
from OpenGL import GL

from sanitizer.rig import VALUES, assert_all_agrees, buffer_of, program_of, sanitizing

CAPTURE, ARRAY = GL.GL_TRANSFORM_FEEDBACK_BUFFER, GL.GL_ARRAY_BUFFER
POINTS, SHORT = GL.GL_POINTS, GL.GL_UNSIGNED_SHORT
PLAIN = "result = vec4(each.x, instance, gl_VertexID, gl_InstanceID);"


def drawn(
    body, draw, captured=("result",), head="out vec4 result;", mode=POINTS, stages=(), feed=None, **options
):
    text = f"#version 440 core\nlayout(location = 0) in vec4 each;\nlayout(location = 1) in float instance;\n{head}\nvoid main() {{\n{body}\n}}"
    with sanitizing() as sanitizer:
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
    "all that there is room for": (256, lambda: GL.glDrawArraysInstanced(POINTS, 0, 64, 4)),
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


def test_vertices_that_do_not_fit_are_counted_across_draws():
    report = drawn(PLAIN, lambda: (six(), GL.glDrawArraysInstanced(POINTS, 0, 100, 3)))
    [finding] = report.errors
    assert "loses 50 of its 300 vertices" in finding.message and report.compared == 4 * 256


@pytest.mark.parametrize("count", [128, 130])
def test_a_geometry_shader_may_mean_its_buffer_as_a_limit(count):
    twice = """#version 330
layout(points) in; layout(points, max_vertices = 2) out; out vec4 result;
void main() { for (int n = 0; n < 2; n++) { result = vec4(n); EmitVertex(); } }"""
    stages = [(GL.GL_GEOMETRY_SHADER, twice)]
    report = drawn("", lambda: GL.glDrawArrays(POINTS, 0, count), head="", stages=stages)
    assert (report.errors, report.not_run) == ([], [])
    assert ["loses 4 of its 260" in each.message for each in report.warnings] == [True] * (count > 128)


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
    assert [
        (each.kind, body in (each.place.text, each.other_place.text if each.other_place else 0))
        for each in drawn(body, six).errors
    ] == [(kind, True)]


def test_an_output_that_is_not_captured_may_be_unset_or_mended():
    body = f"{PLAIN} if (each.x > 0.0) spare = 1.0; root = sqrt(each.x); if (each.x < 0.0) root = 0.0;"
    assert_all_agrees(drawn(body, six, head="out vec4 result; out float spare, root;"))


def test_an_attribute_past_its_buffer_or_never_filled():
    [finding] = drawn(PLAIN, lambda: GL.glDrawArrays(POINTS, 250, 8)).errors
    assert (finding.kind, finding.place.text, finding.invocation, finding.count) == (
        "out_of_range",
        "layout(location = 0) in vec4 each;",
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


# The loop has a fixed length, since Mesa 26's llvmpipe captures rubbish if that differs between primitives.
GEOMETRY = """#version 440 core
layout({}) in; layout({}, max_vertices = 8) out; in vec4 result[]; out vec4 last;
void main() {{
    for (int k = 0; k < 8; k++) if (k < result.length() + gl_PrimitiveIDIn % 3) {{
        last = 2.0 * result[k % result.length()] + gl_PrimitiveIDIn;
        EmitVertex();
        if (k == 3) EndPrimitive();
    }}
}}"""
MODES = {
    "POINTS": ("points", "POINTS"),
    **dict.fromkeys(("LINES", "LINE_STRIP", "LINE_LOOP"), ("lines", "LINES")),
    **dict.fromkeys(("TRIANGLES", "TRIANGLE_STRIP", "TRIANGLE_FAN"), ("triangles", "TRIANGLES")),
    **dict.fromkeys(("LINES_ADJACENCY", "LINE_STRIP_ADJACENCY"), ("lines_adjacency", "LINES")),
    **dict.fromkeys(
        ("TRIANGLES_ADJACENCY", "TRIANGLE_STRIP_ADJACENCY"), ("triangles_adjacency", "TRIANGLES")
    ),
}


@pytest.mark.parametrize("has_geometry", [False, True])
@pytest.mark.parametrize("name", MODES)
def test_each_mode_is_captured_with_and_without_a_geometry_shader(name, has_geometry):
    layout, captured_as = MODES[name]
    made = {"POINTS": "points", "LINES": "line_strip", "TRIANGLES": "triangle_strip"}[captured_as]
    stages = [(GL.GL_GEOMETRY_SHADER, GEOMETRY.format(layout, made))] if has_geometry else []
    if "ADJACENCY" in name and not has_geometry:  # GL refuses to capture those
        return

    def draw():
        GL.glEnable(GL.GL_PRIMITIVE_RESTART)
        GL.glPrimitiveRestartIndex(47)
        GL.glDrawElements(getattr(GL, f"GL_{name}"), 26, SHORT, None)

    mode = getattr(GL, f"GL_{captured_as}")
    assert_all_agrees(
        drawn(PLAIN, draw, ["last" if has_geometry else "result"], mode=mode, stages=stages), 40
    )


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
