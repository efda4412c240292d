"""The texture that shaders/lighting/shadow.glsl reads, and the framebuffer that fills it. OpenGL 3.3."""

from collections.abc import Iterator
from contextlib import contextmanager

from OpenGL import GL

from glports.cpu_reference.lighting.shadows import SunCamera
from glports.ports.support.driver import integer
from glports.ports.support.target import switch_framebuffer

SHADOW = ("shadow_map", "sun", "shadows", "to_shadow_map", "lift")  # the uniforms of shadow.glsl
SHADOW_UNIT = 5  # a G-buffer has units 0 to 4


class SunDepths:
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
            (GL.GL_TEXTURE_WRAP_S, GL.GL_CLAMP_TO_BORDER),
            (GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_BORDER),
        ):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, value)
        # The border has the greatest depth, so all that lies beside the map is lit.
        GL.glTexParameterfv(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_BORDER_COLOR, (1, 1, 1, 1))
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
    def drawing(self, sun: SunCamera) -> Iterator[None]:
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

    def use(self, at: dict[str, int], sun: SunCamera) -> None:
        """Set up shadow.glsl, in the program that is in use. `at` has SHADOW's locations."""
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
