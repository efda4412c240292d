"""Faults that drivers are known to have. None of them ever widens a bound."""

from contextlib import suppress

import numpy as np
from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.pixels.raster import (
    ROUNDED_POINTS,
    SHIFTED_POINTS,
    UNCLAMPED_POINTS,
    Misdrawing,
    Raster,
)
from glports.ports.support.driver import Driver, integer, loop_iterations_run
from glports.ports.support.shaders import ShaderError, ShaderSet
from glports.ports.support.target import target

PROBED = 1 << 18  # iterations
PROBED_SIZES = 5.3, 5.72  # of points. No two of the known roundings make the same of both
POINT = """#version 330 core
uniform float size;
void main() {
    gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
    gl_PointSize = size;
}"""
ACROSS = """#version 330 core
out vec4 colour;
void main() { colour = vec4(gl_PointCoord.x); }"""


def raster_of(size: tuple[int, int]) -> Raster:
    """What the driver reports of its rasteriser. Anything else that it does is a fault."""
    least, greatest = GL.glGetFloatv(GL.GL_POINT_SIZE_RANGE)
    grain = GL.glGetFloatv(GL.GL_POINT_SIZE_GRANULARITY)
    raster = Raster(*size, 2.0 ** -integer(GL.GL_SUBPIXEL_BITS), float(least), float(greatest), float(grain))
    with suppress(GLError):  # a core context need not know of this range
        aliased = GL.glGetFloatv(GL.GL_ALIASED_POINT_SIZE_RANGE)
        raster = raster._replace(point_greatest_aliased=float(aliased[1]))
    return raster


def size_drawn(size: float) -> float:
    """Draw a point, and measure it: from one pixel to the next, gl_PointCoord grows by 1 / its size."""
    shaders = ShaderSet()
    shaders.texts = {"point.vert": POINT, "point.frag": ACROSS}
    GL.glUseProgram(program := shaders.program(*shaders.texts))
    GL.glUniform1f(GL.glGetUniformLocation(program, "size"), size)
    GL.glBindVertexArray(vao := GL.glGenVertexArrays(1))
    GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)
    GL.glDisable(GL.GL_BLEND)
    GL.glDisable(GL.GL_DEPTH_TEST)
    pair = np.zeros(2, np.float32)
    with target((16, 16), GL.GL_RGBA32F):
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        GL.glDrawArrays(GL.GL_POINTS, 0, 1)
        GL.glReadPixels(7, 8, 2, 1, GL.GL_RED, GL.GL_FLOAT, pair)
    GL.glDisable(GL.GL_PROGRAM_POINT_SIZE)
    GL.glDeleteVertexArrays(1, [vao])
    GL.glUseProgram(0)
    GL.glDeleteProgram(program)
    return 1 / float(pair[1] - pair[0]) if pair[1] > pair[0] else 0.0


def point_rounding() -> list[Misdrawing]:
    """Return the known rounding that the driver's points show, unless its own granularity allows for that."""
    drawn = [size_drawn(size) for size in PROBED_SIZES]
    grain = raster_of((1, 1)).point_grain
    for each in ROUNDED_POINTS:
        step, share = each.raster["point_rounding"]
        is_allowed = share == 0.5 and step <= grain
        rounded = np.floor(np.divide(PROBED_SIZES, step) + share) * step
        if not is_allowed and np.allclose(drawn, rounded, rtol=0, atol=0.02):
            return [each]
    return []


def unclamped_points() -> list[Misdrawing]:
    raster = raster_of((1, 1))
    greatest = max(raster.point_greatest, raster.point_greatest_aliased)
    return [UNCLAMPED_POINTS] if size_drawn(2 * greatest) > 1.5 * greatest else []


def misdrawings_of(driver: Driver) -> list[Misdrawing]:
    shifted = [SHIFTED_POINTS] if driver.renderer == SHIFTED_POINTS.renderer else []
    return shifted + point_rounding() + unclamped_points()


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
