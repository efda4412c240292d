"""Values that are followed back through the shaders, to the input or the line that lost them."""

import pytest

from explain.cases import Case, assert_is_first, assert_is_right, written

LIT = '''
    target()
    use(vertex=FLAT, fragment="""in vec2 uv; out vec4 colour;
    uniform vec3 sun, glow, albedo; uniform float ambient; uniform int lights;
    void main() {{
        vec3 facing = normalize(vec3(uv, 1.0));
        {}
    }}""")
    draw(square(), {})
'''
MOVED = '''
    target()
    use(fragment=WHITE, vertex="""layout(location = 0) in vec3 position;
    uniform mat4 camera; uniform vec2 size; uniform float scale;
    void main() {{
        {}
    }}""")
    send(camera=CAMERA)
    {}
    draw(square())
'''
SPRITE = '''
    target()
    use(vertex=FLAT, fragment=WHITE, geometry="""layout(points) in; uniform float size; uniform int corners;
    layout(triangle_strip, max_vertices = 4) out;
    void main() {{
        for (int i = 0; i < corners; i++) {{
            gl_Position = gl_in[0].gl_Position + vec4(size * vec2(i % 2, i / 2), 0.0, 0.0);
            EmitVertex();
            {}
        }}
    }}""")
    send({})
    feed(0, [(0.1, 0.1)])
    GL.glDrawArrays(GL.GL_POINTS, 0, 1)  # {}
'''
DIFFUSE = "float diffuse = max(dot(facing, sun), 0.0);"
CASES = {
    "a light from behind, beside a glow that is never set": Case(
        "shader",
        "clamps -",
        LIT.format(
            "float diffuse = max(dot(facing, «-¦»sun), 0.0); // HERE\n"
            "    colour = vec4(albedo * (diffuse + ambient) + glow * albedo, 1.0);",
            "sun=(0, 0, 1), albedo=(1, 1, 1)",
        ),
    ),
    "a sun that is never set, beside a glow that is not either": Case(
        "uniform",
        "`sun` was never set",
        LIT.format(
            f"{DIFFUSE} colour = vec4(glow + albedo * diffuse, 1.0);", "albedo=(1, 1, 1)«¦, sun=(0, 0, 1)»"
        ),
    ),
    "two factors that are never set": Case(
        "uniform",
        "were never set",
        LIT.format(f"{DIFFUSE} colour = vec4(albedo * diffuse, 1.0);", "«¦albedo=(1, 1, 1), sun=(0, 0, 1)»"),
    ),
    "a count of lights that is never set": Case(
        "uniform",
        "`lights` was never set",
        LIT.format(
            "colour = vec4(0.0); for (int i = 0; i < lights; i++) colour += vec4(facing, 1.0);", "«¦lights=2»"
        ),
    ),
    "a radius that is never set": Case(
        "uniform",
        "discarded",
        LIT.format("if (length(uv) > ambient) discard; colour = vec4(1.0);", "«¦ambient=0.4»"),
    ),
    "a direction of zero": Case(
        "uniform",
        "`sun` was never set",
        LIT.format("colour = vec4(vec3(dot(facing, normalize(sun))), 1.0);", "«¦sun=(0, 0, 1)»"),
    ),
    "a varying that the vertex shader has zeroed": Case(
        "shader",
        "`shade`",
        '''
        target()
        use(fragment="in vec3 shade; out vec4 colour; void main() { colour = vec4(shade, 1.0); }",
            vertex="""layout(location = 0) in vec4 position; out vec3 shade;
        void main() {
            shade = abs(position.xyw) * float(«1 / 2¦0.5»); // HERE
            gl_Position = position;
        }""")
        draw(square())
        ''',
    ),
    "a scale that is never set": Case(
        "uniform",
        "`scale` was never set",
        MOVED.format("gl_Position = camera * vec4(position * scale, 1.0);", "«¦send(scale=1.0)»"),
    ),
    "a size of zero": Case(
        "uniform",
        "`size` was set to (1, 0)",
        MOVED.format("gl_Position = vec4(position.xy * size, 0.0, 1.0);", "send(size=(1, «0¦1»))  # HERE"),
    ),
    "a division by a size that is never set": Case(
        "uniform",
        "`size` was never set",
        MOVED.format("gl_Position = vec4(position.xy / size, 0.0, 1.0);", "«¦send(size=(1, 1))»"),
    ),
    "a huge scale": Case(
        "uniform",
        "`scale` was set to (1e+20)",
        MOVED.format("gl_Position = vec4((position + 0.6) * scale, 1.0);", "send(scale=«1e20¦0.5»)  # HERE"),
    ),
    "a direction for a position": Case(
        "shader", "w of 0", MOVED.format("gl_Position = camera * vec4(position, «0¦1»); // HERE", "")
    ),
    "a scale of zero in a block": Case(
        "uniform",
        "`scale` is (0) in its buffer",
        '''
        target()
        use(fragment=WHITE, vertex="""layout(location = 0) in vec2 position;
        layout(std140) uniform Shape { vec2 shift; float scale; };
        void main() { gl_Position = vec4(position * scale + shift, 0.0, 1.0); }""")
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_UNIFORM_BUFFER, np.array([0.1, 0.1, «0¦1», 0], "f4"), GL.GL_STATIC_DRAW)  # HERE
        draw(square())
        ''',
    ),
    "a strip that ends at each vertex": Case(
        "shader", "EndPrimitive", SPRITE.format("«EndPrimitive();¦» // HERE", "size=0.5, corners=4", "")
    ),
    "a sprite's size that is never set": Case(
        "uniform", "`size` was never set", SPRITE.format("", "corners=4«¦, size=0.5»", "HERE")
    ),
    "a level of detail that is never set": Case(
        "uniform",
        "`detail` was never set",
        '''
        target()
        use(400, vertex=FLAT, fragment=WHITE, control="""layout(vertices = 3) out; uniform float detail;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            if (gl_InvocationID == 0) {
                for (int i = 0; i < 3; i++) gl_TessLevelOuter[i] = detail;
                gl_TessLevelInner[0] = detail;
            }
        }""", evaluation="""layout(triangles) in;
        void main() {
            mat3x4 corners = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position);
            gl_Position = corners * gl_TessCoord;
        }""")
        «¦send(detail=1.0)»
        feed(0, square())
        GL.glDrawArrays(GL.GL_PATCHES, 0, 6)  # HERE
        ''',
        version=(4, 0),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_lost_value_is_followed_back_to_its_cause(name, explain, opengl, tmp_path):
    opengl(*(case := CASES[name]).version)
    assert_is_first(explain(written(tmp_path, case.source, is_wrong=True)), case._replace(is_blank=True))


@pytest.mark.parametrize("name", CASES)
def test_the_mended_program_has_no_cause(name, explain, opengl, tmp_path):
    opengl(*(case := CASES[name]).version)
    assert_is_right(explain(written(tmp_path, case.source)))


def test_a_zero_that_is_only_added_is_not_named(explain, tmp_path):
    for name in list(CASES)[:2]:
        causes = explain(written(tmp_path, CASES[name].source, is_wrong=True))["causes"]
        assert not any("glow" in each["message"] or "ambient" in each["message"] for each in causes)


def test_a_shader_that_a_cure_has_edited_is_followed_to_a_second_fault(explain, tmp_path):
    source = MOVED.format("gl_Position = camera * vec4(position, 0.0);", "")
    source = source.replace("fragment=WHITE", "fragment=PAINTED")
    causes = explain(written(tmp_path, source))["causes"]
    assert [each["cause"] for each in causes] == ["shader", "uniform"] and causes[-1]["pixels"]
