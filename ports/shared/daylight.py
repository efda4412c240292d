"""The sun, the sky, and the ground that they shine on. For the ports that draw a model."""

from contextlib import AbstractContextManager

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.lighting.reflectance import reflectance_table
from glports.cpu_reference.lighting.shadows import SunCamera
from glports.cpu_reference.skinning_compute.inputs import Sun
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, GROUND_CORNERS
from glports.ports.shared.buffers import create_buffer
from glports.ports.shared.shadows import SHADOW, SunDepths
from glports.ports.support.programs import locations
from glports.ports.support.shaders import ShaderSet

# The uniforms of daylight.glsl.
DAYLIGHT = (*SHADOW, "sky", "reflectance_table", "sunlight", "to_world", "viewer")
SKY_UNIT, REFLECTANCE_UNIT = 6, 7


def create_table(target: int) -> int:
    """A texture that is only ever interpolated, between its first and its last texel. It is left bound."""
    GL.glBindTexture(target, texture := GL.glGenTextures(1))
    GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    for axis in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T, GL.GL_TEXTURE_WRAP_R):
        GL.glTexParameteri(target, axis, GL.GL_CLAMP_TO_EDGE)
    return int(texture)


class Sky:
    """The two textures that daylight.glsl adds to the shadow map. OpenGL 3.3."""

    def __init__(self) -> None:
        self.uploaded: np.ndarray | None = None
        GL.glActiveTexture(GL.GL_TEXTURE0 + SKY_UNIT)
        self.radiance = create_table(GL.GL_TEXTURE_3D)
        GL.glActiveTexture(GL.GL_TEXTURE0 + REFLECTANCE_UNIT)
        self.reflectance = create_table(GL.GL_TEXTURE_2D)
        rows, columns, _ = (table := reflectance_table()).shape
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RG32F, columns, rows, 0, GL.GL_RG, GL.GL_FLOAT, table)
        GL.glActiveTexture(GL.GL_TEXTURE0)

    def use(self, at: dict[str, int], sun: Sun) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + SKY_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_3D, self.radiance)
        if sun.sky is not self.uploaded:
            # Whole floats, because the sun in a photographed sky passes the greatest half float.
            layers, rows, columns, _ = sun.sky.shape
            GL.glTexImage3D(
                GL.GL_TEXTURE_3D, 0, GL.GL_RGBA32F, columns, rows, layers, 0, GL.GL_RGB, GL.GL_FLOAT, sun.sky
            )
            self.uploaded = sun.sky
        GL.glActiveTexture(GL.GL_TEXTURE0 + REFLECTANCE_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.reflectance)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glUniform1i(at["sky"], SKY_UNIT)
        GL.glUniform1i(at["reflectance_table"], REFLECTANCE_UNIT)
        GL.glUniform3f(at["sunlight"], *sun.sunlight)
        GL.glUniformMatrix3fv(at["to_world"], 1, GL.GL_TRUE, sun.to_world)
        GL.glUniform4f(at["viewer"], *sun.viewer)

    def close(self) -> None:
        GL.glDeleteTextures([self.radiance, self.reflectance])


class ShadowMap:
    """The sun's shadow map, and with it all else that daylight.glsl reads."""

    def __init__(self) -> None:
        self.depths = SunDepths()
        self.sky = Sky()

    def drawing(self, sun: SunCamera) -> AbstractContextManager[None]:
        """What is drawn in this block goes into the map."""
        return self.depths.drawing(sun)

    def use(self, at: dict[str, int], sun: Sun) -> None:
        """Set up daylight.glsl, in the program that is in use. `at` has DAYLIGHT's locations."""
        self.depths.use(at, sun)
        self.sky.use(at, sun)

    def close(self) -> None:
        self.depths.close()
        self.sky.close()


class Ground:
    """A backdrop, drawn first and with no depth: it hides nothing, and a flat model may lie on it."""

    def __init__(self, shaders: ShaderSet) -> None:
        self.program = shaders.program("skinning_compute/ground.vert", "skinning_compute/ground.frag")
        self.at = locations(self.program, "model_view", "projection", "background", *DAYLIGHT)
        self.corners = create_buffer(GROUND_CORNERS)
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindVertexBuffer(0, self.corners, 0, GROUND_CORNERS[0].nbytes)
        GL.glVertexAttribFormat(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 0)
        GL.glEnableVertexAttribArray(0)

    def draw(self, camera: Camera, placement: np.ndarray, shadow_map: ShadowMap, sun: Sun) -> None:
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["model_view"], 1, GL.GL_TRUE, camera.view @ placement)
        GL.glUniformMatrix4fv(self.at["projection"], 1, GL.GL_TRUE, camera.projection)
        GL.glUniform3f(self.at["background"], *(camera.backdrop or BACKGROUND)[:3])
        shadow_map.use(self.at, sun)
        GL.glBindVertexArray(self.vao)
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_CULL_FACE)  # from below, there is no ground
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glEnable(GL.GL_DEPTH_TEST)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(1, [self.corners])
        GL.glDeleteProgram(self.program)
