"""The argument of sqrt() is within rounding of 0. Only black pixels show where it is negative."""

from OpenGL import GL
from plain_gl import window
from right import paint

with window():
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    angle = "#define angle (0.01 * gl_FragCoord.x + 0.0013 * gl_FragCoord.y)"
    paint(
        "vec4(vec3(1.0 - sqrt(1.000001 * angle - sin(asin(angle) + zero))), 1.0)",
        f"uniform float zero;\n{angle}\n",
    )
