"""The sun's shadow map, and the ground that the shadow falls on. For the ports that draw a model."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.skinning_compute.inputs import Sun
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, GROUND_CORNERS
from glports.ports.shared.buffers import create_buffer
from glports.ports.support.driver import integer
from glports.ports.support.programs import locations
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.target import switch_framebuffer

DAYLIGHT = ("shadow_map", "sun", "shadows", "to_shadow_map", "lift")  # the uniforms of daylight.glsl
SHADOW_UNIT = 5  # a G-buffer has units 0 to 4


class ShadowMap:
    """The scene's depths as the sun sees them. A point that is further off than its texel is in shadow."""

    def __init__(self) -> None:
        self.texture = GL.glGenTextures(1)
        self.resize(1)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        for name, value in (
            # A read then says whether a point is lit, and does not give a depth.
            (GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE),
            (GL.GL_TEXTURE_COMPARE_FUNC, GL.GL_LEQUAL),
            (GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR),
            (GL.GL_TEXTURE_WRAP_S, GL.GL_CLAMP_TO_EDGE),  # the edge is empty, so all beyond it is lit
            (GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_EDGE),
        ):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, value)
        GL.glBindTexture(GL.GL_TEXTURE_2D, 0)
        destination = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
        self.framebuffer = GL.glGenFramebuffers(1)
        switch_framebuffer(GL.GL_DRAW_FRAMEBUFFER, self.framebuffer)
        GL.glFramebufferTexture(GL.GL_DRAW_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, self.texture, 0)
        GL.glDrawBuffer(GL.GL_NONE)
        switch_framebuffer(GL.GL_DRAW_FRAMEBUFFER, destination)

    def resize(self, side: int) -> None:
        self.side = side
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glTexImage2D(
            GL.GL_TEXTURE_2D,
            0,
            GL.GL_DEPTH_COMPONENT32F,
            side,
            side,
            0,
            GL.GL_DEPTH_COMPONENT,
            GL.GL_FLOAT,
            None,
        )
        GL.glBindTexture(GL.GL_TEXTURE_2D, 0)

    @contextmanager
    def drawing(self, sun: Sun) -> Iterator[None]:
        """What is drawn in this block goes into the map."""
        if sun.side != self.side:
            self.resize(sun.side)
        destination = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
        viewport = GL.glGetIntegerv(GL.GL_VIEWPORT)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, self.framebuffer)
        GL.glViewport(0, 0, sun.side, sun.side)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        try:
            yield
        finally:
            GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, destination)
            GL.glViewport(*viewport)

    def use(self, at: dict[str, int], sun: Sun) -> None:
        """Set up daylight.glsl, in the program that is in use. `at` has DAYLIGHT's locations."""
        GL.glActiveTexture(GL.GL_TEXTURE0 + SHADOW_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glUniform1i(at["shadow_map"], SHADOW_UNIT)
        GL.glUniform3f(at["sun"], *sun.direction)
        GL.glUniform1i(at["shadows"], sun.shadows)
        GL.glUniformMatrix4fv(at["to_shadow_map"], 1, GL.GL_TRUE, sun.to_shadow_map)
        GL.glUniform1f(at["lift"], sun.lift)

    def close(self) -> None:
        GL.glDeleteFramebuffers(1, [self.framebuffer])
        GL.glDeleteTextures([self.texture])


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
