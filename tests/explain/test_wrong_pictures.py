"""Pictures that are wrong, though they need not be blank, and right ones that look suspicious."""

import numpy as np
import pytest

from explain.cases import Case, assert_is_first, assert_is_right, written
from glports.tools.sanitizer.findings import Finding, FindingKind, Report, Severity
from glports.tools.sanitizer.intercept.places import Place

SCENE = """
    screen, _ = target({})
    GL.glEnable(GL.GL_DEPTH_TEST)  # {}
    use(vertex=PLACED, fragment=PAINTED)
    send(camera=CAMERA, model=at())
"""
SOLID = SCENE.format("", "")
INSTANCES = '''
    target()
    use(fragment="in vec3 tint; out vec4 colour; void main() { colour = vec4(tint, 1.0); }",
        vertex="""layout(location = 0) in vec2 corner; layout(location = 1) in vec2 shift;
    layout(location = 2) in vec3 paint; out vec3 tint;
    void main() { tint = paint; gl_Position = vec4(corner + shift, 0.0, 1.0); }""")
    feed(0, square(0.1))
    shifts, paints = np.linspace((-0.8, -0.8), (0.8, 0.6), 8), np.linspace((1, 0, 0), (0, 1, 1), 8)
'''
INSTANCED = "    GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 6, {})  # HERE\n"
SKINNED = '''
    target()
    program = use(fragment=WHITE, vertex="""layout(location = 0) in vec4 position; uniform mat4 camera;
    {}
    void main() {{ gl_Position = camera * vec4((bones[gl_VertexID / 6] * position).xyz, 1.0); }}""")
    bones = np.array([at(-0.7), at(0.7, 0.3)], "f4")
'''
POSED = '''
    target()
    program = use(captured=b"posed", vertex="""layout(location = 0) in vec4 rest; uniform mat4 bones[2];
    out vec4 posed; void main() {{ posed = {}; }}""")
    bones = np.array([at(), at(0.5, 0.3)], "f4")
    GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, "bones"), 2, {}, bones)  # HERE
    feed(0, square(0.2) * 2)
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, posed := buffer(np.zeros(48)))
    GL.glEnable(GL.GL_RASTERIZER_DISCARD)
    GL.glBeginTransformFeedback(GL.GL_POINTS)
    GL.glDrawArrays(GL.GL_POINTS, 0, 12)
    GL.glEndTransformFeedback()
    GL.glDisable(GL.GL_RASTERIZER_DISCARD)
    use(vertex=FLAT, fragment=WHITE)
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)
    point_at(0, posed, 4)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 12)
'''
SPRITES = '''
    target()
    use(vertex=PLACED, fragment="""in vec2 uv; out vec4 colour;
    void main() {{ float alpha = max(1.0 - 2.0 * length(uv), 0.0); {} colour = vec4(1.0, uv, alpha); }}""")
    GL.glEnable(GL.GL_DEPTH_TEST)
    GL.glEnable(GL.GL_BLEND)
    GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
    {}
    for n in {}:
        draw(square(), camera=CAMERA, model=at(0.4 * n, 0.4 * n, -0.1 * n, 1.5))
'''
SKY = """
    draw(square(), paint=RED)
    walls = [np.roll(corner, axis) for z in (-1, 1) for axis in range(3) for corner in square(1, z)]
    send(camera=glm.perspective(1.2, 1, 0.1, 100), paint=BLUE)
"""
DEFERRED = '''
    screen, _ = target()
    _, first, second = target(2)
    {}
    use(vertex=FLAT, fragment="""layout(location = 0) out vec4 light; layout(location = 1) out vec4 albedo;
    void main() {{ light = vec4(0.5); albedo = vec4(1.0, 0.5, 0.0, 1.0); }}""")
    draw(square())
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, screen)
    for unit, texture in enumerate((first, second)):
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
    use(vertex=FLAT, fragment="""in vec2 uv; out vec4 colour; uniform sampler2D light, albedo;
    void main() {{ colour = texture(light, uv * 0.5 + 0.5) {} texture(albedo, uv * 0.5 + 0.5); }}""")
    draw(square(1), light=0, albedo=1)
'''
BOTH = "GL.glDrawBuffers(«1¦2», [GL.GL_COLOR_ATTACHMENT0«¦, GL.GL_COLOR_ATTACHMENT1»])  # HERE"
SPRING = """
        node.zw -= 100.0 * node.xy * step; // HERE
        node.xy += node.zw * step; // HERE"""
NODES = """
    nodes = [(0.1 * n - 0.4, 0.05 * n * n / 9, 0, 0) for n in range(9)]
    pair = [buffer(nodes), buffer(nodes)]
    send(step=«0.5¦0.001»)
"""
CHAIN = """
    target()
    use(vertex=FLAT, fragment=WHITE)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, pair[0])
    GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, False, 16, None)
    GL.glEnableVertexAttribArray(0)
    GL.glDrawArrays(GL.GL_LINE_STRIP, 1, 3)
"""
CAPTURED = f'''
    target()
    use(captured=b"node", vertex="""layout(location = 0) in vec4 old; out vec4 node; uniform float step;
    void main() {{
        node = old;{SPRING}
    }}"""){NODES}
    GL.glEnable(GL.GL_RASTERIZER_DISCARD)
    for _ in range(8):
        point_at(0, pair[0], 4)
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, pair[1])
        GL.glBeginTransformFeedback(GL.GL_POINTS)
        GL.glDrawArrays(GL.GL_POINTS, 0, 9)
        GL.glEndTransformFeedback()
        pair.reverse()
    GL.glDisable(GL.GL_RASTERIZER_DISCARD)
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)
'''
COMPUTED = '''
    use(430, compute="""layout(local_size_x = 9) in; buffer Nodes {{ vec4 nodes[]; }}; uniform float step;
    void main() {{
        vec4 node = nodes[gl_LocalInvocationIndex];{}
        nodes[gl_LocalInvocationIndex] = node;
    }}"""){}
    GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, pair[0])
    for _ in range(8):
        GL.glDispatchCompute(1, 1, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
'''
PATCHED = '''
    from glports.tools.sanitizer.intercept.hooks import hooked_function
    _, photo = target()
    target()
    GL.glBindTexture(GL.GL_TEXTURE_2D, photo)
    use(vertex=FLAT, fragment="""in vec2 uv; out vec4 colour; uniform sampler2D photo;
    void main() {{ colour = {}texture(photo, uv); }}""")
    feed(0, square())
    # These calls ask for no errors, as those of moderngl do not.
    patch = 0, 64, 64, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, b"@" * 16384
    hooked_function("glTexSubImage2D")(GL.GL_TEXTURE_2D, 0, {}, *patch)  # HERE
    hooked_function("glDrawArrays")(GL.GL_TRIANGLES, 0, 6)
    GL.glGetError()
'''
LAYERED = '''
    screen, _ = target()
    _, layer = target()
    use(vertex=PLACED, fragment=WHITE)
    {}
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, screen)
    GL.glViewport(0, 0, SIDE, SIDE)
    GL.glBindTexture(GL.GL_TEXTURE_2D, layer)
    use(vertex=FLAT, fragment="""in vec2 uv; out vec4 colour; uniform sampler2D layer;
    void main() {{ colour = 0.5 + texture(layer, uv * 0.5 + 0.5); }}""")
    draw(square())
'''
FLIPPED = """
    drawn = GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING)
    shown, _ = target()
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, drawn)
    GL.glBlitFramebuffer(0, 0, 64, 64, 0, 64, 64, 0, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, shown)
"""
CASES = {
    "no divisor": Case(
        "attribute",
        "glVertexAttribDivisor(1, 1)",
        INSTANCES + "    feed(1, shifts, «0¦1»); feed(2, paints, 1)\n" + INSTANCED.format(8),
    ),
    "no divisor for the colours": Case(
        "attribute",
        "`paint` has 8 rows",
        INSTANCES + "    feed(1, shifts, 1); feed(2, paints, «0¦1»)\n" + INSTANCED.format(8),
    ),
    "no divisor, and room for more": Case(
        "attribute",
        "no divisor",
        INSTANCES + "    feed(1, shifts, «0¦1»); feed(2, paints, «0¦1»)\n" + INSTANCED.format(5),
    ),
    "a bone that is never set": Case(
        "uniform",
        "count in this call is only 1",
        SKINNED.format("uniform mat4 bones[8];")
        + '    GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, "bones"), «1¦2», True, bones)  # HERE\n'
        + "    draw(square() * 2, camera=CAMERA)",
    ),
    "transposed bones": Case(
        "matrix",
        "transposed",
        SKINNED.format("uniform mat4 bones[8];")
        + '    GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, "bones"), 2, «0¦1», bones)  # HERE\n'
        + "    draw(square() * 2, camera=CAMERA)",
    ),
    "transposed bones in a block": Case(
        "matrix",
        "`bones[1]`",
        SKINNED.format("layout(std140«¦, row_major») uniform Pose { mat4 bones[2]; };")
        + "    GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, GL.glGenBuffers(1))\n"
        + "    GL.glBufferData(GL.GL_UNIFORM_BUFFER, bones.copy(), GL.GL_STATIC_DRAW)  # HERE\n"
        + "    draw(square() * 2, camera=CAMERA)",
    ),
    "transposed bones, in a pass of their own": Case(
        "matrix", "`bones[1]` looks transposed", POSED.format("bones[gl_VertexID / 6] * rest", "«0¦1»")
    ),
    "one object of many is transposed": Case(
        "matrix",
        "`model` looks transposed",
        SOLID
        + "    for n in range(20): draw(square(0.1), model=at(0.1 * n - 1, -1), paint=RED)\n"
        + "    send(model=«glm.transpose¦»(at(1, 1, -1)))  # HERE\n    draw(square())",
    ),
    "one object has no matrix, before a backdrop": Case(
        "uniform",
        "`model` was never set",
        """
        target()
        use(vertex=FLAT, fragment=WHITE); draw(square(1))
        use(vertex=PLACED, fragment=PAINTED); draw(square(), camera=CAMERA, paint=RED«¦, model=at()»)
        """,
    ),
    "a layer whose only object has no matrix": Case(
        "uniform", "`model` was never set", LAYERED.format("draw(square(), camera=CAMERA«¦, model=at()»)")
    ),
    "no depth buffer": Case(
        "depth",
        "no depth buffer",
        SCENE.format("«depth=None¦»", "HERE")
        + "    draw(square(), paint=RED); draw(square(), model=at(0.3, 0, -1), paint=GREEN)",
    ),
    "no depth buffer, and the depth mask that moderngl sets for that": Case(
        "depth",
        "no depth buffer",
        SCENE.format("«depth=None¦»", "HERE")
        + "    «GL.glDepthMask(False)¦»\n"
        + "    draw(square(), paint=RED); draw(square(), model=at(0.3, 0, -1), paint=GREEN)",
    ),
    "sprites that write depth": Case(
        "depth", "glDepthMask(GL_FALSE)", SPRITES.format("", "GL.glDepthMask(«1¦0»)", "range(3)")
    ),
    "a near plane that is too near": Case(
        "matrix",
        "near plane of `camera` is at 1e-05",
        SOLID
        + "    send(camera=glm.perspective(1.2, 1, «1e-5¦1», 100))  # HERE\n"
        + "    send(model=at(z=-9) * glm.rotate(0.5, (0, 1, 0)))\n"
        + "    draw(square(4, -0.1), paint=RED); draw(square(3), paint=GREEN)",
    ),
    "a sky around the camera": Case(
        "depth", "nearer than all", SOLID + SKY + "    draw(walls, model=at(scale=«1¦40»))"
    ),
    "a sky with no depth test": Case(
        "depth",
        "no depth test",
        SOLID + SKY + "    «GL.glDisable(GL.GL_DEPTH_TEST)¦»\n    draw(walls, model=at(scale=40))",
    ),
    "a cube map on a flat sky": Case(
        "depth",
        "after the scene",
        SOLID
        + '''    draw(square(), paint=RED)
    GL.glBindTexture(GL.GL_TEXTURE_CUBE_MAP, GL.glGenTextures(1))
    for face in range(GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X, GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X + 6):
        GL.glTexImage2D(face, 0, GL.GL_RGBA8, 1, 1, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, b"@@@@")
    use(vertex=FLAT, fragment="""in vec2 uv; out vec4 colour; uniform samplerCube sky;
    void main() { colour = texture(sky, vec3(uv, -2.0)); }""")
    draw(square(1, «0¦0.999»))''',
    ),
    "a refused upload that leaves a texture black": Case(
        "host", "glTexSubImage2D", PATCHED.format("", "«1¦0»"), True
    ),
    "a refused upload that leaves a texture as it was": Case(
        "host", "glTexSubImage2D", PATCHED.format("0.5 + ", "«1¦0»")
    ),
    "a draw buffer that is not listed": Case(
        "framebuffer", "glDrawBuffers", DEFERRED.format(BOTH, "*"), True
    ),
    "a draw buffer that only adds": Case("framebuffer", "glDrawBuffers", DEFERRED.format(BOTH, "+")),
    "springs that grow, by capture": Case("shader", "`step`, which is 0.5", CAPTURED + CHAIN, True),
    "speeds that grow, though the places are clamped": Case(
        "shader",
        "unstable",
        CAPTURED.replace("node.xy += node.zw * step; // HERE", "").replace(
            "* node.xy *", "* (node.zw + 0.1) *"
        )
        + CHAIN,
    ),
    "springs that grow, by dispatch": Case(
        "shader", "unstable", COMPUTED.format(SPRING, NODES) + CHAIN, True, (4, 3)
    ),
    "a fault in the dispatch that moves the vertices": Case(
        "undefined",
        "sqrt",
        COMPUTED.format("\n        node.x += sqrt(«-¦»step); // HERE", NODES) + CHAIN,
        True,
        (4, 3),
    ),
    "a fault in a picture that shows something": Case(
        "undefined",
        "sqrt",
        '''
        target()
        use(vertex=FLAT, fragment="""in vec2 uv; out vec4 colour;
        void main() { colour = vec4(sqrt(«¦abs»(uv.x)), 1.0, 0.0, 1.0); } // HERE""")
        draw(square())
        ''',
    ),
    "a draw that the driver refuses": Case(
        "host",
        "GL_INVALID_OPERATION",
        """
        import contextlib
        target()
        use(captured=b"uv", vertex=FLAT, fragment=WHITE)
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffer(np.zeros(12)))
        feed(0, square())
        GL.glBeginTransformFeedback(GL.GL_«POINTS¦TRIANGLES»)
        with contextlib.suppress(GL.GLError): GL.glDrawArrays(GL.GL_TRIANGLES, 0, 6)  # HERE
        GL.glEndTransformFeedback()
        """,
        True,
    ),
}
SUSPICIOUS = {
    "flat layers with the depth test on and no depth buffer": SCENE.format("depth=None", "")
    + "    send(camera=at()); draw(square(), paint=RED); draw(square(), model=at(0.3), paint=GREEN)",
    "a scene that is sorted, with no depth buffer": SCENE.format("depth=None", "")
    + "    draw(square(), model=at(0.3, 0, -1), paint=GREEN); draw(square(), model=at(), paint=RED)",
    "a tilted decal, with no depth buffer": SCENE.format("depth=None", "")
    + "    draw(square(1), model=glm.rotate(0.9, (1, 2, 0)), paint=RED); draw(square(0.7), paint=GREEN)",
    "an object on a flat backdrop, with no depth buffer": SCENE.format("depth=None", "")
    + "    draw(square(1), camera=at(), paint=RED); draw(square(), camera=CAMERA, paint=GREEN)",
    "a uniform that stays zero, beside one that is optimised away": """
    target()
    use(vertex=FLAT, fragment="uniform vec4 lamp1, lamp2; out vec4 c; void main() { c = lamp1 + 0.5; }")
    draw(square(), lamp2=RED)
    """,
    "numbers that grow by a rate": CAPTURED.replace(SPRING, "node.w += (old.w + 1.0) * 9e3 * step;") + CHAIN,
    "sprites that discard what is clear": SPRITES.format("if (alpha < 0.1) discard;", "", "range(3)"),
    "sprites from back to front": SPRITES.format("", "", "(2, 1, 0)"),
    "a black solid with blending on": SOLID
    + "    GL.glEnable(GL.GL_BLEND); GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)\n"
    + "    draw(square(), paint=(0, 0, 0, 1)); draw(square(1, -1), paint=RED)",
    "a depth prepass": SOLID
    + "    GL.glColorMask(0, 0, 0, 0); draw(square() + square(1, -1))\n"
    + "    GL.glColorMask(1, 1, 1, 1); GL.glDepthFunc(GL.GL_LEQUAL)\n"
    + "    draw(square(), paint=RED); draw(square(1, -1), paint=GREEN)",
    "a decal with an offset, and a near plane that is very near": SOLID
    + "    send(camera=glm.perspective(1.2, 1, 1e-4, 100) * at(z=-9) * glm.rotate(0.5, (0, 1, 0)))\n"
    + "    draw(square(4), paint=RED); GL.glEnable(GL.GL_POLYGON_OFFSET_FILL); GL.glPolygonOffset(-1, -64)\n"
    + "    draw(square(3), paint=GREEN)",
    "objects off screen, behind the camera, hidden, or scaled to nothing": SOLID
    + "    for model in at(), at(50), at(z=9), at(z=-1), at(scale=0), glm.mat4(0):\n"
    + "        draw(square(), model=model, paint=RED)",
    "a wall in front of everything": SOLID + "    draw(square(), paint=RED); draw(square(9, 1), paint=GREEN)",
    "a veil over the scene": SOLID
    + "    draw(square(), paint=RED); use(vertex=FLAT, fragment=PAINTED); GL.glDisable(GL.GL_DEPTH_TEST)\n"
    + "    GL.glEnable(GL.GL_BLEND); GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)\n"
    + "    draw(square(1), paint=(0, 0, 1, 0.5))",
    "a menu over the scene": SOLID
    + "    draw(square(), paint=RED); use(vertex=FLAT, fragment=PAINTED); GL.glDisable(GL.GL_DEPTH_TEST)\n"
    + "    draw(square(1), paint=BLUE); draw(square(0.2), paint=GREEN)",
    "a picture that fills the view, over the scene": SOLID
    + "    draw(square(), paint=RED); use(vertex=FLAT, fragment=WHITE); draw(square(1))",
    "such a picture on the far plane, with no depth test": SOLID
    + "    draw(square(), paint=RED); GL.glDisable(GL.GL_DEPTH_TEST)\n"
    + "    use(vertex=FLAT, fragment=WHITE); draw(square(1, 1))",
    "a room that hides what is outside it": SOLID + SKY + "    draw(walls, model=at(0.3, 0.2, -0.4))",
    **{
        f"a layer whose only object {what}": LAYERED.format(drawing)
        for what, drawing in {
            "is behind the camera": "draw(square(), camera=CAMERA, model=at(z=9))",
            "is too small to see": "draw(square(0.001), camera=CAMERA, model=at())",
            "faces away": "GL.glEnable(GL.GL_CULL_FACE); draw(square()[::-1], camera=CAMERA, model=at())",
            "is folded away": "GL.glViewport(0, 0, 0, SIDE); draw(square(), camera=CAMERA, model=at())",
        }.items()
    },
    "instances by gl_InstanceID, as many as the buffer has rows": '''
    target()
    use(fragment=WHITE, vertex="""layout(location = 0) in vec2 corner;
    void main() { gl_Position = vec4(corner + 0.1 * float(gl_InstanceID) - 0.6, 0.0, 1.0); }""")
    feed(0, square(0.04) * 2)
    GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 6, 12)
    ''',
    "bones that multiply row vectors": SKINNED.format("uniform mat4 bones[8];").replace(
        "bones[gl_VertexID / 6] * position", "position * bones[gl_VertexID / 6]"
    )
    + "    draw(square() * 2, camera=CAMERA, bones=bones.transpose(0, 2, 1).copy())",
    "numbers that grow on purpose": CAPTURED.replace(SPRING, "node.zw = old.zw * 9.0 + 1.0;") + CHAIN,
    "row vectors, in a pass of their own": POSED.format("rest * bones[gl_VertexID / 6]", 0),
    "an emission of zero, in an attachment of its own": DEFERRED.format(BOTH, "+").replace(
        "void main() { light = vec4(0.5);", "uniform vec4 emission; void main() { light = emission;"
    ),
    "an output that nothing needs": DEFERRED.format("", "+ vec4(0.0);\n    //").replace(
        "0.5); }", "0.5);\n    }"
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_picture_has_its_cause_first(name, explain, opengl, tmp_path):
    opengl(*(case := CASES[name]).version)
    assert_is_first(explain(written(tmp_path, case.source, is_wrong=True)), case)


@pytest.mark.parametrize("name", CASES)
def test_the_mended_program_has_no_cause(name, explain, opengl, tmp_path):
    opengl(*(case := CASES[name]).version)
    assert_is_right(explain(written(tmp_path, case.source)))


@pytest.mark.parametrize("name", SUSPICIOUS)
def test_a_right_program_that_looks_suspicious_has_no_cause(name, explain, tmp_path):
    assert_is_right(explain(written(tmp_path, SUSPICIOUS[name])))


def test_a_finding_that_the_picture_owes_nothing_to_is_no_cause(explain, tmp_path):
    faulty = CASES["a fault in a picture that shows something"].source
    other = "target(); use(vertex=FLAT, fragment=WHITE); draw(square())"
    result = explain(written(tmp_path, faulty + other, is_wrong=True))
    assert result["findings"] and not result["causes"]


def test_the_findings_of_one_line_are_one_cause(explain, tmp_path):
    source = '''
    target()
    use(vertex=FLAT, fragment="""in vec2 uv; out vec4 colour; void main() { float root = sqrt(uv.x);
    colour.rg = vec2(root, 1.0);
    colour.ba = vec2(root, 1.0);
    if (root > 0.6) colour.g = 0.5; }""")
    draw(square())
    '''
    result = explain(written(tmp_path, source))
    assert len(result["findings"]) > 1 and len(result["causes"]) == 1


def test_a_refused_upload_to_a_texture_that_is_not_read_is_no_cause(explain, tmp_path):
    result = explain(written(tmp_path, PATCHED.format("vec4(1.0); } //", 1)))
    assert result["findings"] and not result["causes"]


def test_a_blank_picture_with_no_other_cause_is_put_down_to_a_finding(explain, tmp_path, monkeypatch):
    warning = Finding(FindingKind.HOST, Severity.WARNING, "something is amiss", Place(__file__, 1))
    monkeypatch.setattr(Report, "warnings", [warning])
    source = "target(); use(vertex=FLAT, fragment=WHITE); draw([(0, 0), (0.5, 0.5), (0.5, 0.5)])"
    result = explain(written(tmp_path, source))
    assert result["blank"] and not result["lost"]
    assert [(each["cause"], each["line"]) for each in result["causes"]] == [("host", 1)]


@pytest.mark.parametrize(
    "name",
    [
        "transposed bones, in a pass of their own",
        "no divisor",
        "no depth buffer",
        "sprites that write depth",
        "a draw buffer that is not listed",
    ],
)
@pytest.mark.parametrize("ending", ["", FLIPPED], ids=["as drawn", "after a blit"])
def test_the_picture_with_the_cure_is_that_of_the_mended_program(name, ending, explanation, tmp_path):
    source = CASES[name].source + ending
    wrong, _ = explanation(written(tmp_path, source, is_wrong=True), wants_images=True)
    right, _ = explanation(written(tmp_path, source), wants_images=True)
    assert right.cured is None
    mended = right.previews[0].colours
    as_it_is, cured = (
        np.abs(each.colours - mended).max(axis=2) > 0.02 for each in (wrong.previews[0], wrong.cured)
    )
    assert as_it_is.sum() > 20 and cured.sum() <= 2  # a driver may decide an edge otherwise
