"""Faults in the drawing stages. In a shader, «wrong|mended» gives its two forms, and // <- marks a line."""

import contextlib
import re

import numpy as np
import pytest
from OpenGL import GL
from sanitizer.rig import buffer_of, program_of, sanitizing

from pipeline.scene import agreeing, cover, feed, framebuffer, scattered, triangles, use, watched
from pipeline.test_sampling import fill

SAMPLER = "uniform sampler2D s; out vec4 colour;"
EXPANDS = """layout(triangles) in; layout(triangle_strip, max_vertices = {}) out;
in vec4 tint[]; out vec4 shade;
void main() {{
{}
}}"""
SHADE = "in vec4 shade; out vec4 colour;\nvoid main() { colour = shade; }"
CORNERS = """layout(triangles) in; out vec4 shade;
void main() { shade = vec4(1); gl_Position = vec4(gl_TessCoord.xy, 0, 1); }"""
PATCH = {"evaluation": CORNERS, "fragment": SHADE, "version": 400}
# By kind and name: the arguments of use().
SHADERS = {
    "uninitialised: a sum with no start": {
        "body": "float light«| = 0.0»; // <-\n"
        "for (int k = 0; k < 3; k++) light += tint[k];\n"
        "colour = vec4(light); // <-"
    },
    "uninitialised: a colour on one path": {
        "body": "«|colour = tint;»\nif (tint.r > 0.5) colour = tint; // <-"
    },
    "uninitialised: a depth on one path": {
        "body": "colour = tint; «|gl_FragDepth = 0.5;»\nif (tint.r > 0.5) gl_FragDepth = 0.3; // <-"
    },
    "uninitialised: a varying on one path": {
        "vertex": "layout(location = 0) in vec4 position;\nout vec4 tint; // <-\n"
        "void main() { gl_Position = position; if («gl_VertexID > 0|true») tint = position; }"
    },
    "uninitialised: no position": {
        "vertex": "layout(location = 0) in vec4 position; out vec4 tint;\n"
        "void main() { tint = position; «|gl_Position = position;» } // <-"
    },
    "uninitialised: it decides a discard": {
        "body": "float a«| = 1.0»; // <-\nif (a < 0.5) discard;\ncolour = tint;"
    },
    "uninitialised: an output after EmitVertex": {
        "geometry": EXPANDS.format(
            3,
            "shade = tint[0];\n"
            "for (int k = 0; k < 3; k++) { «|shade = tint[0];» gl_Position = gl_in[k].gl_Position;\n"
            "EmitVertex(); } // <-",
        ),
        "fragment": SHADE,
    },
    "out_of_range: more than max_vertices": {
        "geometry": EXPANDS.format(
            "«3|4»",
            "for (int k = 0; k < 4; k++) { shade = tint[0]; gl_Position = gl_in[k % 3].gl_Position;\n"
            "EmitVertex(); } // <-",
        ),
        "fragment": SHADE,
    },
    "out_of_range: a palette": {
        "head": "uniform vec4 palette[4]; out vec4 colour;",
        "body": "colour = palette[int(tint.r * «9.0|3.0»)]; // <-",
    },
    "undefined: a power of a negative number": {
        "body": "colour = pow(«tint - 0.5|abs(tint - 0.5)», vec4(2.0)); // <-"
    },
    "undefined: in alpha alone": {"body": "colour = vec4(tint.rgb, sqrt(tint.r «- 0.5|+ 0.5»)); // <-"},
    "undefined: a derivative in a branch": {
        "body": "colour = tint; «|vec4 d = dFdx(tint);»\nif (tint.r > 0.43) colour = «dFdx(tint)|d»; // <-"
    },
    "undefined: a texture read in a loop": {
        "head": SAMPLER,
        "body": "colour = tint;\n"
        "for (float k = 0.0; k < 5.0 * tint.r; k++) "
        "colour += «texture(s, k * tint.xy)|textureLod(s, k * tint.xy, 0.0)»; // <-",
    },
    "not_finite: infinity minus infinity": {
        "body": "float big = exp(tint.r * «400.0|4.0»);\ncolour = vec4(big - 2.0 * big); // <-"
    },
    "not_finite: in a position": {
        "more": "gl_Position.x += «exp(99.0 * position.w) * 0.0 * paint.r|0.0»; // <-\n"
    },
    "endless_loop: a march that never arrives": {
        "body": "float t = 0.0;\nwhile (t < 1.0) t += «max(tint.r - 0.5, 0.0)|0.5»; // <-\ncolour = vec4(t);"
    },
    "race: between a control shader's invocations": PATCH
    | {
        "control": "layout(vertices = 3) out; out float own[];\n"
        "void main() {\n"
        "own[gl_InvocationID] = 2.0; // <-\n"
        "«|barrier();»\n"
        "if (gl_InvocationID == 0) gl_TessLevelOuter = float[](own[1], own[2], 3.0, 1.0); // <-\n"
        "gl_TessLevelInner[0] = 2.0; }"
    },
    "uninitialised: a tessellation level": PATCH
    | {
        "control": "layout(vertices = 3) out;\n"
        "void main() { gl_TessLevelOuter = float[](2.0, 2.0, 2.0, 2.0); "
        "«|gl_TessLevelInner[0] = 2.0;» } // <-"
    },
    "race: between fragments": {
        "head": "layout(std430, binding = 0) buffer Counts { uint count[]; }; out vec4 colour;",
        "body": "colour = tint;\n"
        "«count[int(gl_FragCoord.y)]++|atomicAdd(count[int(gl_FragCoord.y)], 1u)»; // <-",
        "version": 430,
    },
}


def drawn(arguments, mended, opengl):
    own = {
        name: re.sub(r"«(.*?)\|(.*?)»", r"\2" if mended else r"\1", each) if isinstance(each, str) else each
        for name, each in arguments.items()
    }
    opengl(*divmod(own.get("version", 330) // 10, 10))
    with watched(loop_budget=10**8) as report:
        framebuffer()
        fill("2D")
        if own.get("version") == 430:
            buffer_of(np.zeros(64, "u4"), 0)
        use(**own)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDrawArrays(GL.GL_PATCHES if "control" in own else GL.GL_TRIANGLES, 0, cover())
    return report


@pytest.mark.parametrize("name", SHADERS)
def test_a_fault_is_named_by_its_kind_and_line(name, opengl):
    errors = drawn(SHADERS[name], False, opengl).errors
    assert {each.kind for each in errors} == {name.partition(":")[0]}
    places = [place for each in errors for place in (each.place, each.other_place) if place]
    assert any("// <-" in (each.compiled or each.text) for each in places)  # no file holds a chosen form


@pytest.mark.parametrize("name", SHADERS)
def test_its_mended_form_passes_with_its_pixels_compared(name, opengl):
    report = drawn(SHADERS[name], True, opengl)
    assert (list(report.found.values()), report.not_run) == ([], []) and report.compared > 500


def test_a_component_that_is_set_is_not_blamed_for_one_that_is_not():
    with watched() as report:
        framebuffer()
        use("colour.r = tint.r; colour.g = tint.g;")
        triangles(cover())
    [error] = report.errors
    assert error.message.startswith("some or all of the output colour was never set")
    assert "colour.x" not in error.message


def test_a_fault_counts_only_where_it_is_seen():
    with watched() as report:
        framebuffer()
        GL.glEnable(GL.GL_DEPTH_TEST)
        use("colour = sqrt(tint - 0.5); if (any(lessThan(tint, vec4(0.5)))) discard;")
        triangles(cover())
        feed([(-1, -1, -0.5), (0.9, -0.8, -0.5), (-0.7, 0.9, -0.5)], np.eye(3) + 0.001)
        use("colour = sqrt(tint) + dFdx(tint);")  # at a helper, the tint is below zero
        triangles(3)
        use("colour = vec4(tint.rg, log(-tint.b), 1.0);")
        GL.glColorMask(True, True, False, True)
        triangles(scattered())
        GL.glColorMask(True, True, True, True)
        GL.glDepthFunc(GL.GL_NEVER)
        triangles(cover())
        assert report.errors == []
        GL.glDepthFunc(GL.GL_ALWAYS)
        for _ in range(2):
            GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, 2)
    assert [(each.kind, each.invocation, each.count) for each in report.errors] == [
        ("undefined", (0, 0, 0), 48 * 37)
    ]


def test_a_texture_read_after_discard_is_a_warning_unless_its_level_cannot_matter():
    for minify, expected in (("LINEAR", []), ("LINEAR_MIPMAP_LINEAR", ["undefined"])):
        with watched() as report:
            framebuffer()
            fill("2D", filters=("LINEAR", minify))
            use("if (tint.r > 0.43) discard; colour = texture(s, tint.xy);", SAMPLER)
            triangles(cover())
        assert (report.errors, [each.kind for each in report.warnings]) == ([], expected)


def into_a_new_texture():
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, 48, 37, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
    GL.glViewport(0, 0, 48, 37)


def clear(mask=(1, 1, 1, 1), height=37):
    GL.glColorMask(*mask)
    GL.glEnable(GL.GL_SCISSOR_TEST)
    GL.glScissor(0, 0, 48, height)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glDisable(GL.GL_SCISSOR_TEST)
    GL.glColorMask(1, 1, 1, 1)


def paint(count, body="colour = tint;", head="out vec4 colour;"):
    use(body, head)
    triangles(count)


def blit_from_a_renderbuffer(cleared):
    own = GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    framebuffer("RGBA8", cleared=cleared)
    paint(scattered())
    GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, own)
    GL.glBlitFramebuffer(0, 0, 48, 37, 0, 0, 48, 37, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)


# Whether it fills the texture, and what does.
FILLS = {
    "nothing": (False, lambda: None),
    "a clear": (True, clear),
    "a clear of part": (False, lambda: clear(height=36)),
    "a clear of some channels": (False, lambda: clear(mask=(1, 1, 1, 0))),
    "a draw over it all": (True, lambda: paint(cover())),
    "a draw over part": (False, lambda: paint(scattered())),
    "a draw with no alpha": (False, lambda: paint(cover(), "colour = tint.rgb;", "out vec3 colour;")),
    "a blit": (True, lambda: blit_from_a_renderbuffer(True)),
    "a blit of what was never cleared": (False, lambda: blit_from_a_renderbuffer(False)),
    "two uploads": (
        True,
        lambda: [
            GL.glTexSubImage2D(
                GL.GL_TEXTURE_2D, 0, x, 0, 24, 37, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, bytes(24 * 37 * 4)
            )
            for x in (0, 24)
        ],
    ),
}


@pytest.mark.parametrize("how", FILLS)
def test_a_texel_that_was_never_filled_is_a_fault_in_the_pass_that_uses_it(how):
    is_filled, act = FILLS[how]
    with watched() as report:
        into_a_new_texture()
        act()
        assert report.errors == []
        framebuffer()
        paint(cover(), "vec4 t = texelFetch(s, ivec2(gl_FragCoord.xy), 0); colour = t + t.a;", SAMPLER)
    assert [(each.kind, each.other_place.file.endswith(".py")) for each in report.errors] == (
        [] if is_filled else [("uninitialised", True)]
    )


@pytest.mark.parametrize("state", [GL.GL_BLEND, GL.GL_DEPTH_TEST, GL.GL_STENCIL_TEST])
def test_an_attachment_that_was_never_cleared(state):
    with watched() as report:
        framebuffer(cleared=False)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)
        GL.glStencilFunc(GL.GL_EQUAL, 0, 255)
        GL.glEnable(state)
        paint(cover())
    assert [(each.kind, "never cleared" in each.message) for each in report.errors] == [
        ("uninitialised", True)
    ]


def test_an_opaque_colour_may_be_blended_over_what_was_never_cleared():
    with agreeing():
        framebuffer("RGBA8", cleared=False)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
        paint(cover(), "colour = vec4(tint.rgb, 1.0);")


def test_a_point_needs_its_size():
    with watched() as report:
        framebuffer()
        use()
        GL.glDrawArrays(GL.GL_POINTS, 0, scattered())
        assert report.errors == []
        GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)
        triangles(3)
        assert report.errors == []
        GL.glDrawArrays(GL.GL_POINTS, 0, 5)
    assert [("gl_PointSize" in each.message, each.count) for each in report.errors] == [(True, 5)]


@pytest.mark.parametrize(
    ("at", "draws", "is_fault"),
    [("p", 1, False), ("p", 2, True), ("p / 2", 1, True), ("(p + 9) % 37", 1, True)],
)
def test_a_feedback_loop(at, draws, is_fault):
    with watched() as report:
        into_a_new_texture()
        clear()
        use(f"ivec2 p = ivec2(gl_FragCoord.xy); colour = 0.1 + texelFetch(s, {at}, 0);", SAMPLER)
        for _ in range(draws):
            triangles(cover())
    has_barrier = report.runs[0].command.call.context.has("texture barrier")
    assert [each.message[:13] for each in report.errors] == (
        ["feedback loop"] if is_fault or not has_barrier else []
    )


HOST = {
    "a shadow sampler with no compare mode": (
        "sampler2DShadow s",
        "texture(s, tint.xyz)",
        "DEPTH_COMPONENT24",
        {},
    ),
    "a plain sampler with one": (
        "sampler2D s",
        "texture(s, tint.xy)",
        "DEPTH_COMPONENT24",
        {"COMPARE_MODE": 0x884E},
    ),
    "an integer sampler on floats": ("isampler2D s", "texture(s, tint.xy)", "RGBA8", {}),
    "two kinds on one unit": (
        "sampler2D s; uniform sampler3D t",
        "texture(s, tint.xy) + texture(t, tint.xyz)",
        "RGBA8",
        {},
    ),
}


@pytest.mark.parametrize("name", HOST)
def test_a_sampler_that_does_not_suit(name):
    declared, call, form, parameters = HOST[name]
    with watched() as report:
        framebuffer()
        fill("2D", form, **parameters)
        use(f"colour = vec4({call});", f"uniform {declared}; out vec4 colour;")
        with contextlib.suppress(GL.GLError):
            triangles(cover())
    assert [each.message[:12] for each in report.errors] == ["sampler type"]


@pytest.mark.parametrize(
    ("vertices", "indices", "named"),
    [("f8", "u4", "float64"), ("i4", "u4", "int32"), ("f4", "i8", "int64"), ("f4", "u2", "uint16")],
)
def test_data_of_one_numpy_type_read_as_another(vertices, indices, named):
    with watched() as report:
        framebuffer()
        use()
        cover()
        buffer_of(np.array([(-1, -1), (3, -1), (-1, 3)], vertices), target=GL.GL_ARRAY_BUFFER)
        GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, False, 0, None)
        buffer_of(np.array([0, 1, 2, 0, 0, 0], indices), target=GL.GL_ELEMENT_ARRAY_BUFFER)
        GL.glDrawElements(GL.GL_TRIANGLES, 3, GL.GL_UNSIGNED_INT, None)
    assert report.errors[0].kind == "host" and report.errors[0].message.endswith(named)


def test_more_indices_than_the_buffer_has():
    with watched() as report:
        framebuffer()
        use()
        cover()
        buffer_of(np.array([0, 1, 2], "u4"), target=GL.GL_ELEMENT_ARRAY_BUFFER)
        GL.glDrawElements(GL.GL_TRIANGLES, 12, GL.GL_UNSIGNED_INT, None)
    assert [(each.kind, each.count) for each in report.errors] == [("out_of_range", 9)]


def test_memory_does_not_grow_with_overdraw():
    import tracemalloc

    def peak(layers):
        tracemalloc.start()
        with watched():
            GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, layers)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    framebuffer()
    use()
    cover()
    peak(1)
    assert peak(1000) < peak(10) + 2_000_000


def test_an_attribute_that_the_driver_drops_still_decides_what_is_unset():
    vertex = """#version 330
    layout(location = 0) in float chosen;
    out vec4 shade;
    void main() {
        gl_Position = vec4(gl_VertexID & 1, gl_VertexID >> 1, 0, 1);
        if (chosen < 0.25) return;
        shade = vec4(0.5);
    }"""
    with sanitizing() as sanitizer:
        framebuffer("RGBA8")
        program_of((GL.GL_VERTEX_SHADER, vertex), (GL.GL_FRAGMENT_SHADER, f"#version 330\n{SHADE}"))
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        buffer_of(np.zeros(3, "f4"), target=GL.GL_ARRAY_BUFFER)
        GL.glEnableVertexAttribArray(0)
        GL.glVertexAttribPointer(0, 1, GL.GL_FLOAT, False, 0, None)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
    assert [each.kind for each in sanitizer.report.errors] == ["uninitialised"]
