"""Values at the edges of a draw: uniform indices, multisampled varyings, clipped outputs and zero weights."""

import numpy as np
import pytest
from OpenGL import GL
from sanitizer.rig import buffer_of, texture_of

from pipeline.scene import HEIGHT, WIDTH, cover, feed, framebuffer, gl, scattered, triangles, use, watched

COLOUR = "out vec4 colour;"
PLAIN = f"{COLOUR} void main() {{ colour = vec4(1); }}"


def kinds_in(report):
    assert report.not_run == []
    return sorted({each.kind for each in report.errors})


def test_a_nan_that_decides_a_discard_is_used_though_nothing_is_drawn():
    for rate, expected in ((400, ["not_finite"]), (4, [])):
        with watched() as report:
            framebuffer()
            use(f"float e = exp({rate}.0 * tint.r); if (e / (e + 1.0) > 0.1) colour = tint; else discard;")
            triangles(cover())
        assert kinds_in(report) == expected


RAY = "vec3 start = vec3(0, 1, -3), way = normalize(vec3(floor(gl_FragCoord.xy) / 16.0 - 1.0, 1.5));"
RAYS = {
    "a march that has no end in the sky": """float t = 0.0;
        for (int k = 0; k < 200; k++) {
            float gap = length(start + t * way) - 1.0;
            if (gap < 0.001) break;
            t += gap;
        }
        colour = vec4(t < 20.0);""",
    "slabs": """float near = 0.0, far = 99.0;
        for (int k = 0; k < 3; k++) {
            float slope = 1.0 / way[k], a = -start[k] * slope, b = (1.0 - start[k]) * slope;
            if (a > b) { float swap = a; a = b; b = swap; }
            if (a > near) near = a;
            if (b < far) far = b;
        }
        colour = vec4(near < far);""",
    "a square on the floor": """vec3 hit = start - way * (2.0 / way.y);
        colour = vec4(abs(hit.x) > 2.0 || abs(hit.z) > 2.0);""",
}


@pytest.mark.parametrize("name", RAYS)
def test_a_nan_that_a_ray_tracer_compares_is_only_a_warning(name):
    with watched() as report:
        framebuffer()
        use(RAY + RAYS[name])
        triangles(cover())
    assert kinds_in(report) == [] and not report.withheld and report.compared
    assert report.warnings and all("is compared" in each.message for each in report.warnings)


# An index must be dynamically uniform


def two_sprites(size):
    """Two triangles at opposite corners, which no batch of fragments and no band of rows has both of."""
    corners = np.array([(0, 0), (size, 0), (0, size)]) - 1.0
    feed([*corners, *-corners], np.repeat([[0], [1]], 3, axis=0))


def at_once():
    triangles(6)


def one_by_one():
    GL.glMultiDrawArrays(GL.GL_TRIANGLES, np.array([0, 3], "i4"), np.array([3, 3], "i4"), 2)


def as_instances():
    GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, 2)


@pytest.mark.parametrize(
    ("more", "body", "draw", "is_fault"),
    [
        ("", "colour = texture(s[int(tint.r)], vec2(0));", at_once, True),
        ("", "colour = texture(s[int(tint.r)], vec2(0));", one_by_one, False),
        ("tint.r = gl_InstanceID;", "colour = texture(s[int(tint.r)], vec2(0));", as_instances, True),
        ("", "colour = texture(lamps[int(tint.r)].map, vec2(0));", at_once, True),
        ("", "colour = lamps[int(tint.r)].hue + texture(lamps[1].map, vec2(0));", at_once, False),
        ("", "for (int k = 0; k < 2; k++) if (k == tint.r) colour = texture(s[k], vec2(0));", at_once, False),
    ],
)
def test_a_sampler_is_chosen_once_for_a_whole_draw(more, body, draw, is_fault, opengl):
    opengl(4, 0)
    head = "struct Lamp { sampler2D map; vec4 hue; }; uniform Lamp lamps[2];"
    with watched() as report:
        framebuffer()
        texture_of(np.ones((2, 2), "f4"))
        use(body, f"{head if 'lamps' in body else 'uniform sampler2D s[2];'} {COLOUR}", "flat", more, 400)
        two_sprites(0.3)
        draw()
    assert kinds_in(report) == ["undefined"] * is_fault
    assert all("dynamically uniform" in each.message for each in report.errors)


def test_threads_share_what_indices_they_have_met(opengl):
    opengl(4, 0)
    with watched(threads=2) as report:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        target = texture_of(np.zeros((256, 256), "f4"))
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, target, 0)
        GL.glViewport(0, 0, 256, 256)
        texture_of(np.ones((2, 2), "f4"))
        use(
            "colour = texture(s[int(tint.r)], vec2(0));", f"uniform sampler2D s[2]; {COLOUR}", "flat", "", 400
        )
        two_sprites(0.05)
        at_once()
    assert kinds_in(report) == ["undefined"]


# Multisampling


def multisampled():
    if (samples := min(GL.glGetIntegerv(GL.GL_MAX_SAMPLES), 4)) < 2:
        pytest.skip("not run: it needs multisampling")
    framebuffer("RGBA8", samples=samples)
    feed([(-0.8, -0.7), (0.7, -0.53), (0.1, 0.8)], np.eye(3))
    return GL.glGetIntegerv(GL.GL_SAMPLES)


def shade_each_sample():
    GL.glEnable(GL.GL_SAMPLE_SHADING)
    GL.glMinSampleShading(1.0)


LIGHTING = "colour = vec4(pow(max(dot(normalize(tint.rgb - 0.2), vec3(0, 0.6, 0.8)), 0.0), 32.0));"


@pytest.mark.parametrize(
    ("qualifier", "body", "prepare", "expected"),
    [
        ("", "colour = pow(tint, vec4(2.2));", None, ["undefined"]),
        ("noperspective", "colour = sqrt(tint);", None, ["undefined"]),
        ("", "colour = vec4(float[](0.1, 0.5)[int(floor(1.5 * tint.r))]);", None, ["out_of_range"]),
        ("centroid", "colour = sqrt(tint);", None, []),
        ("sample", "colour = sqrt(tint);", None, []),
        ("", "colour = sqrt(interpolateAtCentroid(tint));", None, []),
        ("", "colour = sqrt(tint) + interpolateAtCentroid(tint).r;", None, ["undefined"]),
        ("", "colour = sqrt(tint) + gl_SampleID;", None, []),
        ("", "colour = sqrt(tint);", shade_each_sample, []),
        ("", "colour = sqrt(tint);", lambda: GL.glDisable(GL.GL_MULTISAMPLE), []),
        ("", LIGHTING, None, []),
    ],
)
def test_a_varying_is_taken_at_the_centre_of_a_partly_covered_pixel(
    qualifier, body, prepare, expected, opengl
):
    opengl(4, 0)
    with watched() as report:
        multisampled()
        use(body, qualifier=qualifier, version=400)
        if prepare:
            prepare()
        triangles(3)
    assert kinds_in(report) == expected
    assert all("centroid" in each.cure for each in report.errors)


def test_a_triangle_that_covers_no_sample_has_no_fault_and_one_within_is_not_put_down_to_the_edge():
    with watched() as report:
        multisampled()
        use("colour = sqrt(tint - 0.5);")
        triangles(3)
        [within] = report.errors
        # It lies beside the centre of a pixel, and between its samples.
        pixels = np.array([(10.55, 10.55), (10.6, 10.55), (10.55, 10.6)])
        feed(2 * pixels / (WIDTH, HEIGHT) - 1, np.eye(3))
        use("colour = pow(tint, vec4(2.2));")
        triangles(3)
    assert report.errors == [within] and "centroid" not in within.cure


@pytest.mark.parametrize("spare", [0, -1])
def test_each_sample_is_run_if_the_shader_asks_which_it_is(spare, opengl):
    opengl(4, 0)
    with watched() as report:
        head = f"uniform vec4 weights[{multisampled() + spare}]; {COLOUR}"
        use("colour = weights[gl_SampleID];", head, version=400)
        triangles(3)
    assert kinds_in(report) == ["out_of_range"] * -spare


@pytest.mark.parametrize("beyond", [0, 1])
def test_a_fetch_of_a_sample_that_the_texture_lacks(beyond):
    target = GL.GL_TEXTURE_2D_MULTISAMPLE
    with watched() as report:
        samples = multisampled()
        GL.glBindTexture(target, texture := GL.glGenTextures(1))
        GL.glTexImage2DMultisample(target, samples, GL.GL_RGBA8, WIDTH, HEIGHT, True)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        framebuffer()
        body = f"colour = texelFetch(s, ivec2(gl_FragCoord.xy), {samples - 1 + beyond});"
        use(body, f"uniform sampler2DMS s; {COLOUR}")
        triangles(cover())
    assert kinds_in(report) == ["out_of_range"] * beyond


# An output is used only if its primitive survives

SIZE = "gl_PointSize = 2.0;"
CLIP = "gl_ClipDistance[0] = 1.0;"
KEPT = "gl_Position = position;"


@pytest.mark.parametrize(
    ("mode", "dropped", "unset", "is_fault"),
    [
        ("POINTS", "gl_Position = vec4(0, 0, 2, 1);", SIZE, False),
        ("POINTS", "gl_Position = vec4(-9, 0, 0, 1);", SIZE, False),
        ("POINTS", "gl_Position = vec4(0);", SIZE, False),
        ("POINTS", "gl_Position.zw = vec2(2, 1);", SIZE, False),
        ("POINTS", "gl_Position = vec4(0, 0, 1, 1);", SIZE, True),
        ("POINTS", "gl_ClipDistance[0] = -1.0;", CLIP + SIZE, False),
        ("POINTS", "gl_ClipDistance[0] = 0.0;", CLIP + SIZE, True),
        ("TRIANGLES", "gl_Position = vec4(2, position.y, 0, 1);", CLIP, False),
        ("TRIANGLES", "gl_Position = vec4(0, 0, 0, 1);", CLIP, False),
        ("TRIANGLES", "gl_Position = position * vec4(-1, 1, 1, 1);", CLIP, False),
        ("TRIANGLES", "gl_Position = position * vec4(9, 9, 1, 1);", CLIP, True),
        ("LINES", "gl_Position = vec4(gl_VertexID % 2 * 4 - 2, 0, 0, 1);", CLIP, True),
    ],
)
def test_an_output_may_be_left_unset_in_a_primitive_that_is_clipped_or_culled(mode, dropped, unset, is_fault):
    vertex = f"""layout(location = 0) in vec4 position;
    void main() {{ if (gl_VertexID >= 6) {{ {dropped} return; }} {KEPT} {unset} }}"""
    with watched() as report:
        framebuffer()
        use(vertex=vertex, fragment=PLAIN)
        feed([(-0.5, -0.5), (0.5, -0.4), (0.1, 0.5)] * 4)
        for each in ("PROGRAM_POINT_SIZE", "CULL_FACE", *["CLIP_DISTANCE0"] * (CLIP in unset)):
            GL.glEnable(gl(each))
        GL.glDrawArrays(gl(mode), 0, 12)
    assert kinds_in(report) == ["uninitialised"] * is_fault


# A weight of zero


def never_filled(form):
    GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, gl(form), 8, 8, 0, GL.GL_RGBA, GL.GL_FLOAT, None)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)


@pytest.mark.parametrize(
    ("form", "average", "is_fault"),
    [
        ("RGBA8", "(old * frame + tint) / (frame + 1.0)", False),
        ("RGBA8", "mix(old, tint, 1.0 / (frame + 1.0))", False),
        ("RGBA8", "mix(tint, 2.0 * old - 1.0, frame)", False),
        ("RGBA8", "tint + frame * pow(old, vec4(2.2))", False),
        ("RGBA8", "tint + clamp(old / 3.0, tint - 0.1, tint + 0.1) * (1.0 - 1.0 / (frame + 1.0))", False),
        ("RGBA8", "old + (tint - old) * (frame + 1.0)", False),
        ("RGBA8", "1.0 / (frame + 1.0) * (tint - old) + old", False),
        ("RGBA8", "old + (tint - old) / (frame + 1.0)", False),
        ("RGBA8", "old + (tint - old) / (frame + 2.0)", True),
        ("RGBA8", "old + (tint - old.yzwx) * (frame + 1.0)", True),
        ("RGBA8", "old + (old.yzwx - old) * (frame + 1.0)", True),
        ("RGBA16F", "old + (tint - old) * (frame + 1.0)", True),
        ("RGBA8_SNORM", "tint + frame * old", False),
        ("RGBA8_SNORM", "tint + frame * sqrt(old)", True),
        ("RGBA8", "tint + frame * sqrt(old - 0.5)", True),
        ("RGBA8", "tint + frame * (1.0 / old)", True),
        ("RGBA8", "tint + frame * (old + unset)", True),
        ("RGBA8", "tint * frame + old", True),
        ("RGBA8", "mix(old, tint, frame)", True),
        ("RGBA8", "tint + old * (frame + 1e-6)", True),
        ("RGBA16F", "(old * frame + tint) / (frame + 1.0)", True),
        ("RGBA32F", "mix(old, tint, frame + 1.0)", True),
    ],
)
def test_an_unset_texel_with_no_weight_is_unused_if_it_cannot_be_a_nan(form, average, is_fault):
    with watched() as report:
        framebuffer()
        never_filled(form)
        body = f"vec4 unset, old = texture(s, tint.xy); colour = {average};"
        use(body, f"uniform sampler2D s; uniform float frame; {COLOUR}")
        triangles(cover())
    assert kinds_in(report) == ["uninitialised"] * is_fault


@pytest.mark.parametrize(
    ("form", "factors", "colour", "expected"),
    [
        ("RGBA8", "SRC_ALPHA ONE_MINUS_SRC_ALPHA", "vec4(tint.rgb, 1)", []),
        ("RGBA8", "DST_COLOR ZERO", "vec4(0)", []),
        ("RGBA8", "DST_COLOR ZERO", "tint", ["uninitialised"]),
        ("RGBA16F", "ONE ZERO", "tint", []),
        ("RGBA16F", "SRC_ALPHA ONE_MINUS_SRC_ALPHA", "vec4(tint.rgb, 1)", ["uninitialised"]),
        ("RGBA8", "SRC_ALPHA ZERO", "vec4(sqrt(-1.0 - tint.rgb), 0)", []),
        ("RGBA16F", "SRC_ALPHA ZERO", "vec4(sqrt(-1.0 - tint.rgb), 0)", ["undefined"]),
    ],
)
def test_a_blend_factor_of_zero_leaves_out_only_what_cannot_be_a_nan(form, factors, colour, expected):
    with watched() as report:
        framebuffer(form, cleared=False)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(*map(gl, factors.split()))
        use(f"colour = {colour};")
        triangles(cover())
    assert kinds_in(report) == expected


# Atomics

COUNTED = "layout(std430, binding = 0) buffer Counts { uint count; uint slots[]; };"


def test_helpers_and_fragments_on_an_edge_append_nothing_that_is_held_against_the_program(opengl):
    opengl(4, 3)
    body = """colour = dFdx(tint);
    uint slot = atomicAdd(count, 1u);
    if (slot < 9000u) slots[slot] = uint(gl_FragCoord.x);"""
    with watched() as report:
        framebuffer()
        buffer_of(np.zeros(9001, "u4"), 0)
        use(body, f"{COUNTED} {COLOUR}", version=430)
        triangles(scattered())
    assert kinds_in(report) == [] and any("order of atomics" in each for each in report.not_judged)


TURN = "atomicAdd(count, 1u)"


@pytest.mark.parametrize(
    ("more", "body", "is_listed"),
    [
        (f"gl_Position.x += float({TURN} / 9999u);", "colour = tint;", True),
        (f"gl_PointSize += float({TURN} / 9999u);", "colour = tint;", True),
        (f"gl_ClipDistance[0] += float({TURN});", "colour = tint;", True),
        ("", f"colour = tint; if ({TURN} > 9999u) discard;", True),
        ("", f"colour = tint; gl_FragDepth = float({TURN} / 9999u);", True),
        ("", f"colour = vec4(1.0 / (tint.r - tint.r + 1e-9), {TURN} / 9999u, 0, 1);", True),
        (f"{TURN};", "colour = tint;", False),
    ],
)
def test_what_the_order_of_atomics_decides_is_listed_though_the_driver_agrees(more, body, is_listed, opengl):
    opengl(4, 3)
    if more and not GL.glGetIntegerv(GL.GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS):
        pytest.skip("not run: it needs storage blocks in a vertex shader")
    vertex = f"""{COUNTED} layout(location = 0) in vec4 position; out vec4 tint;
    void main() {{ {KEPT} tint = position; {SIZE} {CLIP} {more} }}"""
    with watched() as report:
        framebuffer()
        buffer_of(np.zeros(4, "u4"), 0)
        use(body, f"{COUNTED} {COLOUR}", version=430, vertex=vertex)
        GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)
        GL.glEnable(GL.GL_CLIP_DISTANCE0)
        GL.glDrawArrays(GL.GL_POINTS, 0, scattered())
    assert kinds_in(report) == []
    assert any("order of atomics" in each for each in report.not_judged) == is_listed


# An input that the driver has optimised away


@pytest.mark.parametrize(
    ("stage", "declared", "statement"),
    [
        ("vertex", "uniform float chosen;", "if (chosen > 0.25) shade = vec4(0.5);"),
        ("vertex", "uniform bool chosen;", "if (!chosen) shade = vec4(0.5);"),
        ("vertex", "in float chosen;", "vec4 own; shade = chosen > 0.25 ? vec4(0.5) : own;"),
        (
            "fragment",
            "uniform float chosen;",
            "shade = vec4(0); vec4 own; if (chosen > 0.25) own = vec4(1); shade = own;",
        ),
    ],
)
@pytest.mark.parametrize("mended", [False, True])
def test_a_made_up_input_never_decides_that_a_variable_is_set(stage, declared, statement, mended):
    if mended:  # the driver may still drop the input
        statement = statement.replace("own;", "own = vec4(0.5);", 1).replace(
            "if (", "shade = vec4(0.5); if ("
        )
    place = "gl_Position = vec4(gl_VertexID & 1, gl_VertexID >> 1, 0, 1);"
    stages = {
        "vertex": f"out vec4 shade; void main() {{ {place} shade = vec4(1); }}",
        "fragment": f"in vec4 shade; {COLOUR} void main() {{ colour = shade; }}",
        stage: f"{declared} out vec4 shade; void main() {{ {place * (stage == 'vertex')} {statement} }}",
    }
    with watched() as report:
        framebuffer()
        program = use(**stages)
        GL.glUniform1f(GL.glGetUniformLocation(program, "chosen"), "bool" in declared)
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        triangles(3)
    assert bool(report.errors or report.not_run) != mended


@pytest.mark.parametrize(
    "body", ["if (chosen) colour = vec4(0.5);", "vec4 own; colour = chosen ? tint : own;"]
)
def test_a_made_up_input_never_decides_that_a_variable_is_unset(body):
    with watched() as report:
        framebuffer()
        program = use(body, f"uniform bool chosen; {COLOUR}")
        GL.glUniform1i(GL.glGetUniformLocation(program, "chosen"), 1)
        triangles(cover())
    is_dropped = GL.glGetUniformLocation(program, "chosen") < 0
    assert (report.errors, len(report.not_run)) == ([], is_dropped)


@pytest.mark.parametrize("declared", ["uniform float fade;", "in float fade;"])
@pytest.mark.parametrize("first", ["", "colour = vec4(1);"])
def test_nor_does_one_that_reaches_the_branch_by_a_varying(declared, first):
    vertex = f"""{declared} out float level;
    void main() {{
        gl_Position = vec4(gl_VertexID & 1, gl_VertexID >> 1, 0, 1);
        if (fade > 0.25) level = 1.0; else level = 0.0;
    }}"""
    fragment = f"in float level; {COLOUR} void main() {{ {first} if (level > 0.5) colour = vec4(1); }}"
    with watched() as report:
        framebuffer()
        use(vertex=vertex, fragment=fragment)
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        triangles(3)
    assert bool(report.errors or report.not_run) != bool(first)


def test_an_input_that_is_dropped_for_its_weight_of_zero_decides_nothing():
    body = """float still = 0.0, gap;
    for (int k = 0; k < 9; k++) { gap = tint.r * k + still * sin(time) + 0.0 * time; if (gap > 1.0) break; }
    colour = vec4(gap);"""
    with watched() as report:
        framebuffer()
        use(body, f"uniform float time; {COLOUR}")
        triangles(cover())
    assert kinds_in(report) == [] and report.compared
