"""Faults that drivers are known to have. None of them ever widens a bound."""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.pixels.raster import ROUNDED_POINTS, SHIFTED_POINTS, Misdrawing
from glports.ports.support.driver import Driver, loop_iterations_run
from glports.ports.support.shaders import ShaderError, ShaderSet
from glports.ports.support.target import target

PROBED = 1 << 18  # iterations
POINT = """#version 330 core
void main() {
    gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
    gl_PointSize = 5.3;
}"""
ACROSS = """#version 330 core
out vec4 colour;
void main() { colour = vec4(gl_PointCoord.x); }"""


def rounds_point_sizes() -> bool:
    """Measured: from one pixel to the next, gl_PointCoord grows by 1 / the size."""
    shaders = ShaderSet()
    shaders.texts = {"point.vert": POINT, "point.frag": ACROSS}
    GL.glUseProgram(program := shaders.program(*shaders.texts))
    GL.glBindVertexArray(vao := GL.glGenVertexArrays(1))
    GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)
    GL.glDisable(GL.GL_BLEND)
    GL.glDisable(GL.GL_DEPTH_TEST)
    pair = np.zeros(2, np.float32)
    with target((16, 16), GL.GL_RGBA32F):
        GL.glDrawArrays(GL.GL_POINTS, 0, 1)
        GL.glReadPixels(7, 8, 2, 1, GL.GL_RED, GL.GL_FLOAT, pair)
    GL.glDisable(GL.GL_PROGRAM_POINT_SIZE)
    GL.glDeleteVertexArrays(1, [vao])
    GL.glUseProgram(0)
    GL.glDeleteProgram(program)
    return bool(abs(pair[1] - pair[0] - 1 / 5) < 0.002)


def misdrawings_of(driver: Driver) -> list[Misdrawing]:
    found = [SHIFTED_POINTS] if driver.renderer == "softpipe" else []
    return [*found, ROUNDED_POINTS] if rounds_point_sizes() else found


def faults_of(driver: Driver) -> list[str]:
    try:
        return measured_faults_of(driver)
    except ShaderError as error:
        return [f"Its faults could not be measured: {error}"]


def measured_faults_of(driver: Driver) -> list[str]:
    faults = []
    if driver.version >= (4, 3) and (ran := loop_iterations_run(PROBED)) < PROBED:
        faults.append(
            f"It silently ends a shader's loops after {ran:,} iterations in all (measured just now). "
            "The ports split longer work or refuse it. Mesa 26 has no such cap."
        )
    if driver.renderer.startswith("llvmpipe") and "Mesa 22." in driver.release:
        faults.append("It loses a write to gl_TessLevelOuter[gl_InvocationID]. Constant indices work.")
        faults.append("It takes a `continue` in a switch within a switch for a `break`.")
    if driver.renderer.startswith("llvmpipe"):
        faults += [
            "Its timer queries are far too short, so `glports bench` uses the wall clock.",
            "It hides a missing memory barrier or fence wait, so the check looks for those in the GL calls.",
        ]
    return faults + [f"{each.what}." for each in misdrawings_of(driver)]
