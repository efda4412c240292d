"""A program with no fault in it. `python right.py SCENE...` draws those scenes.

A scene whose subject is not the window has a target of its own, where no difference is excused as a pixel
that the window does not own.
"""

import sys

import numpy as np
from OpenGL import GL
from OpenGL.GL.EXT.texture_filter_anisotropic import GL_TEXTURE_MAX_ANISOTROPY_EXT
from plain_gl import COVERING, SIDE, bind_buffer_texture, colouring, enabled, float_target, use, window

PATCHES = 20  # too many for the sanitizer to cache, so that it has to ask its tessellator's process
CONTROL = """#version 410 core
layout(vertices = 1) out;
void main() {
    float level = float(gl_PrimitiveID + 1);
    gl_TessLevelOuter = float[](1.0, level, 1.0, 1.0);
}"""
EVALUATION = """#version 410 core
layout(isolines, point_mode) in;
void main() {
    gl_Position = vec4(1.6 * gl_TessCoord.x - 0.8, 0.08 * float(gl_PrimitiveID) - 0.8, 0.0, 1.0);
}"""


def paint(expression, declarations=""):
    use(vertex=COVERING, fragment=colouring(expression, f"in vec2 place; {declarations}"))
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)


def point(size):
    vertex = f"#version 330 core\nvoid main() {{ gl_Position = vec4(0, 0, 0, 1); gl_PointSize = {size}; }}"
    use(vertex=vertex, fragment=colouring("vec4(gl_PointCoord, 0.0, 1.0)"))
    with float_target(SIDE, SIDE), enabled(GL.GL_PROGRAM_POINT_SIZE):
        GL.glDrawArrays(GL.GL_POINTS, 0, 1)


def gradient():
    paint("vec4(0.25 + 0.5 * place, 0.75, 1.0)")


def large_viewport():
    """It is twice the window's size, as it is when a program has the display's scale wrong."""
    GL.glViewport(0, 0, 2 * SIDE, 2 * SIDE)
    paint("vec4(0.75, place, 1.0)")
    GL.glViewport(0, 0, SIDE, SIDE)


def srgb():
    with enabled(GL.GL_FRAMEBUFFER_SRGB):
        paint("vec4(place.x, 0.25, place.y, 1.0)")


def large_point():
    point(240.0)


def medium_point():
    point(9.6)


def small_point():
    """At this size, cutting to an eighth is an error of almost a whole eighth."""
    point(3.74)


def flat_point():
    """Rounding its size loses its left column of pixels, as softpipe's shift to the right would."""
    place = f"vec4(0.08 / {SIDE}.0, 1.0 / {SIDE}.0, 0, 1)"
    vertex = f"#version 330 core\nvoid main() {{ gl_Position = {place}; gl_PointSize = 3.4; }}"
    use(vertex=vertex, fragment=colouring("vec4(1.0)"))
    with float_target(SIDE, SIDE), enabled(GL.GL_PROGRAM_POINT_SIZE):
        GL.glDrawArrays(GL.GL_POINTS, 0, 1)


def anisotropy():
    """The texture has no mipmaps, and is seen at a slant."""
    texels = np.random.default_rng(1).integers(256, size=(32, 32, 4), dtype=np.uint8)
    GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, 32, 32, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, texels)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    GL.glTexParameterf(GL.GL_TEXTURE_2D, GL_TEXTURE_MAX_ANISOTROPY_EXT, 8)
    with float_target(32, 32):
        paint("texture(ground, vec2(place.x, 8.0 * place.y))", "uniform sampler2D ground;")


def wireframe():
    use(vertex=COVERING.replace("2.0 * place - 1.0", "0.7 * place - 0.7"), fragment=colouring("vec4(1.0)"))
    GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_LINE)
    with float_target(SIDE, SIDE):
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
    GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_FILL)


def buffer_texture():
    bind_buffer_texture([[0.1, 0.2, 0.3, 1], [0.9, 0.8, 0.7, 1]])
    with float_target(2, 2):
        paint("texelFetch(palette, int(gl_FragCoord.x))", "uniform samplerBuffer palette;")
    GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)


def waves():
    """The angles are exact, so the whole of each error is the sine's own."""
    with float_target(SIDE, 1):
        paint("vec4(sin(gl_FragCoord.x / 32.0), cos(gl_FragCoord.x / 32.0), 0.0, 1.0)")


def directions():
    with float_target(SIDE, SIDE):
        paint("vec4(normalize(vec3(gl_FragCoord.xy, 7.0)), length(gl_FragCoord.xy))")


def tessellation():
    use(
        vertex="#version 410 core\nvoid main() {}",
        tess_control=CONTROL,
        tess_evaluation=EVALUATION,
        fragment=colouring("vec4(1.0)"),
    )
    GL.glPatchParameteri(GL.GL_PATCH_VERTICES, 1)
    with float_target(SIDE, SIDE):
        GL.glDrawArrays(GL.GL_PATCHES, 0, PATCHES)


if __name__ == "__main__":
    with window():
        for scene in sys.argv[1:]:
            GL.glClear(GL.GL_COLOR_BUFFER_BIT)
            globals()[scene]()
