"""GLSL as it is written: old, embedded, with no version, and with the fixed function's state."""

import ctypes

import numpy as np
import pytest
from OpenGL import GL
from sanitizer.contexts import COMPATIBLE, ES, other_context
from sanitizer.rig import buffer_of, program_of, require_extension

from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from pipeline.scene import agreeing, cover, framebuffer, scattered, triangles, watched
from pipeline.test_sampling import fill, waves


@pytest.fixture(autouse=True)
def compatible(context):
    with other_context(COMPATIBLE):
        yield


def link(vertex, fragment, head=""):
    stages = ((GL.GL_VERTEX_SHADER, vertex), (GL.GL_FRAGMENT_SHADER, fragment))
    program = program_of(*((stage, head + text) for stage, text in stages if text))
    for location, name in enumerate(("position", "paint")):
        GL.glBindAttribLocation(program, location, name)
    GL.glLinkProgram(program)
    return program


OLD = (
    """attribute vec4 position, paint; varying vec4 sample;
void main() { gl_Position = position; sample = paint; }""",
    """#ifdef GL_ES
precision mediump float;
#endif
varying vec4 sample; uniform sampler2D texture;
float round(float x) { return x * 0.5; }
void main() {
    vec4 buffer = texture2D(texture, sample.xy) + texture2DProj(texture, vec3(sample.xy, 2.0));
    gl_FragColor = buffer * round(ROOT(sample.b));
}""",
)
NEWER = (
    """in vec4 position, paint; out vec4 shade;
void main() { gl_Position = position; shade = paint; }""",
    """precision mediump float;
in vec4 shade; out vec4 colour; uniform sampler2D picture;
void main() { colour = texture(picture, shade.xy) * ROOT(shade.b) + float(__VERSION__ / 100); }""",
)
VERSIONS = {
    "": OLD,
    "100": OLD,
    "110": OLD,
    "120": OLD,
    "130": NEWER,
    "140": NEWER,
    "150": NEWER,
    "300 es": NEWER,
}


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version(version, opengl):
    opengl(*{"100": (4, 1), "300 es": (4, 3)}.get(version, (3, 3)))  # since when it takes OpenGL ES's shaders
    head = f"#version {version}\n" if version else ""
    with agreeing(within=0.1):
        framebuffer()
        fill("2D")
        link(*VERSIONS[version], f"{head}#define ROOT(x) sqrt(abs(x))\n")
        triangles(cover())
    with watched() as report:
        link(*VERSIONS[version], f"{head}#define ROOT(x) sqrt(x - 0.4)\n")
        triangles(cover())
    assert [(each.kind, "ROOT" in each.place.text, each.file == __file__) for each in report.errors] == [
        ("undefined", True, True)
    ]


@pytest.mark.parametrize("encodes", [True, False])
def test_opengl_es_encodes_srgb_until_that_is_disabled(encodes):
    with other_context(ES), agreeing(within=0.1, share=0.6):
        if not encodes:
            require_extension("GL_EXT_sRGB_write_control")
            GL.glDisable(GL.GL_FRAMEBUFFER_SRGB)
        framebuffer("SRGB8_ALPHA8")
        link(OLD[0], "varying mediump vec4 sample; void main() { gl_FragColor = sample; }")
        triangles(cover())


def test_a_context_of_opengl_es():
    with other_context(ES), agreeing(within=0.1, share=0.6):
        framebuffer("RGBA8")
        GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
        texels = (255 * waves((16, 16), 0)).astype("u1")
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, 16, 16, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, texels)
        GL.glGenerateMipmap(GL.GL_TEXTURE_2D)
        link(*OLD, "#define ROOT(x) x\n")
        triangles(cover())


LIT = """varying vec3 normal;
void main() {
    gl_Position = ftransform() + 0.01 * gl_ProjectionMatrixInverse * gl_ModelViewMatrixTranspose[0];
    normal = gl_NormalMatrix * gl_Normal;
    gl_TexCoord[0] = gl_TextureMatrix[0] * gl_MultiTexCoord0;
    gl_FrontColor = gl_Color * 1.3 * gl_FrontMaterial.diffuse + gl_FrontLightModelProduct.sceneColor;
}"""
SHADED = """varying vec3 normal; uniform sampler2D picture;
void main() {
    float facing = dot(normalize(normal), gl_LightSource[1].position.xyz) * gl_FrontLightProduct[1].diffuse.g;
    gl_FragData[0] = gl_Color * facing + texture2D(picture, gl_TexCoord[0].st) + gl_Fog.scale;
}"""
TEXTURED = """uniform sampler2D picture;
void main() { gl_FragColor = gl_Color * texture2D(picture, gl_TexCoord[0].st); }"""
CORNERS = np.array([(-1, -1, -2), (1.5, -1, -3), (1.5, 1, -3), (-1, 1, -2)], "f4")
COLOURS = np.array([(255, 0, 0), (0, 255, 0), (0, 99, 255), (200, 200, 0)], "u1")


def from_host_arrays():
    for name in ("VERTEX", "COLOR", "TEXTURE_COORD"):
        GL.glEnableClientState(getattr(GL, f"GL_{name}_ARRAY"))
    GL.glVertexPointer(3, GL.GL_FLOAT, 0, CORNERS)
    GL.glColorPointer(3, GL.GL_UNSIGNED_BYTE, 0, COLOURS)
    buffer_of(CORNERS.astype("f8"), target=GL.GL_ARRAY_BUFFER)
    GL.glTexCoordPointer(2, GL.GL_DOUBLE, 24, ctypes.c_void_p(0))
    GL.glNormal3f(0.3, 0.1, 1)
    GL.glDrawElements(GL.GL_TRIANGLES, 6, GL.GL_UNSIGNED_SHORT, np.array([0, 1, 2, 0, 2, 3], "u2"))


def between_begin_and_end(mode=GL.GL_TRIANGLE_FAN):
    GL.glNormal3f(0.3, 0.1, 1)
    GL.glBegin(mode)
    for corner, colour in zip(CORNERS, COLOURS, strict=True):
        GL.glColor3ub(*colour)
        GL.glMultiTexCoord2fv(GL.GL_TEXTURE0, corner[:2])
        GL.glVertex3fv(corner)
    GL.glEnd()


@pytest.mark.parametrize("shaders", [(LIT, SHADED), ("", TEXTURED)])
@pytest.mark.parametrize("draw", [from_host_arrays, between_begin_and_end])
def test_the_matrix_stack_the_lights_and_the_old_attributes(draw, shaders):
    with agreeing(within=0.15, share=0.7):
        framebuffer()
        fill("2D", "LUMINANCE8_ALPHA8")
        link(*shaders)
        for mode, change in (
            (GL.GL_PROJECTION, lambda: GL.glFrustum(-0.7, 0.7, -0.6, 0.6, 1, 9)),
            (GL.GL_TEXTURE, lambda: GL.glScalef(0.3, 0.4, 1)),
            (GL.GL_MODELVIEW, lambda: (GL.glRotatef(20, 0.1, 0.2, 1), GL.glScalef(1, 0.8, 1.1))),
        ):
            GL.glMatrixMode(mode)
            change()
        GL.glLightfv(GL.GL_LIGHT1, GL.GL_POSITION, (0.2, 0.5, 0.7, 0))
        GL.glLightfv(GL.GL_LIGHT1, GL.GL_DIFFUSE, (1, 0.6, 1, 1))
        GL.glFogf(GL.GL_FOG_END, 8)
        GL.glEnable(GL.GL_ALPHA_TEST)
        GL.glAlphaFunc(GL.GL_GREATER, 0.2)
        draw()


@pytest.mark.parametrize("mode", [GL.GL_QUADS, GL.GL_QUAD_STRIP, GL.GL_POLYGON])
def test_quads_and_polygons(mode):
    with watched() as report:
        framebuffer()
        link("", "void main() { gl_FragColor = gl_Color; }")
        GL.glOrtho(-2, 2, -2, 2, 0, 9)
        GL.glShadeModel(GL.GL_FLAT)
        between_begin_and_end(mode)
    assert (list(report.found.values()), report.not_run) == ([], []) and report.compared > 1000


@pytest.mark.parametrize("form", ["ALPHA8", "INTENSITY8", "LUMINANCE", "SLUMINANCE8", "DEPTH_COMPONENT16"])
def test_the_old_formats(form):
    with agreeing(within=0.1):
        framebuffer()
        fill("2D", form)
        link(*OLD, "#define ROOT(x) x\n")
        triangles(cover())


def test_the_drivers_macros_choose_the_arm(context):
    text = """#version 130
#if defined(GL_ARB_texture_rectangle) && !defined(GL_NV_no_such_thing) \
&& !defined(GL_ES) && !defined(GL_SPIRV)
#define SPARE
#else
float level;
#endif
#ifdef SPARE
float level; // this one
#endif
void main() { gl_FragColor = vec4(level); }"""
    with watched() as report:
        framebuffer()
        link("void main() { gl_Position = gl_Vertex; }", text)
        triangles(scattered())
    assert [each.other_place.text for each in report.errors] == ["float level; // this one"]


def test_a_comment_that_names_gl_clipdistance_does_not_hide_the_legacy_clip_planes():
    vertex = "void main() { gl_ClipVertex = gl_Position = gl_Vertex; } // not gl_ClipDistance"
    with watched() as report:
        framebuffer()
        link(vertex, "void main() { gl_FragColor = vec4(1.0); }")
        GL.glEnable(GL.GL_CLIP_PLANE0)
        triangles(scattered())
    assert report.errors == [] and SkipReason.CLIP_PLANES in report.runs[-1].outcome.skip_reasons


def test_a_draw_with_no_program_or_from_a_display_list_is_not_run():
    with watched() as report:
        framebuffer()
        between_begin_and_end()
        link("", "void main() { gl_FragColor = gl_Color; }")
        GL.glNewList(1, GL.GL_COMPILE)
        between_begin_and_end()
        GL.glEndList()
        GL.glCallList(1)
    assert (
        report.errors == []
        and ["no program" in report.not_run[0], "display list" in report.not_run[1]] == [True] * 2
    )
