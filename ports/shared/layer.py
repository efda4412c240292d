"""A layer of floats that particles are drawn into, and that is then laid over the picture.

A picture of bytes clips at 1, so dense light would turn flat white there, and each of a thousand faint puffs
would be rounded away. Half floats are faster, but with them thin smoke never builds up to hide all.

The layer also has a copy of the picture's depths, since a shader may not read the depth buffer of the
framebuffer that it draws into. It needs only OpenGL 3.3.

Shaders: roll_off.vert and roll_off.frag, in shaders/smoke/.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from OpenGL import GL

from glports.ports.support.driver import integer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.target import switch_framebuffer

FIXED_DEPTHS = {16: GL.GL_DEPTH_COMPONENT16, 24: GL.GL_DEPTH_COMPONENT24, 32: GL.GL_DEPTH_COMPONENT32}


def depth_format(framebuffer: int) -> int | None:
    """That of the framebuffer which is bound for drawing, if it has depths. A blit needs the very same."""

    def ask(attachment: int, question: int) -> int:
        return int(GL.glGetFramebufferAttachmentParameteriv(GL.GL_DRAW_FRAMEBUFFER, attachment, question))

    def bits(attachment: int, question: int) -> int:
        return ask(attachment, GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) and ask(attachment, question)

    # A window's buffers go by other names. Elsewhere, stencil bits count even if they are not attached.
    depth, stencil = (GL.GL_DEPTH_ATTACHMENT,) * 2 if framebuffer else (GL.GL_DEPTH, GL.GL_STENCIL)
    if not (size := bits(depth, GL.GL_FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE)):
        return None
    if bits(stencil, GL.GL_FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE) and size > 16:
        return GL.GL_DEPTH24_STENCIL8 if size == 24 else GL.GL_DEPTH32F_STENCIL8
    if ask(depth, GL.GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) == GL.GL_FLOAT:
        return GL.GL_DEPTH_COMPONENT32F
    return FIXED_DEPTHS[size]


class Layer:
    """Its pixels have the same coordinates as the picture's, so the viewport stays as it is."""

    def __init__(self, shaders: ShaderSet) -> None:
        self.program = shaders.program("smoke/roll_off.vert", "smoke/roll_off.frag")
        self.vao = GL.glGenVertexArrays(1)  # with no attributes, but the core profile wants one
        self.textures = self.colours, self.depths = GL.glGenTextures(2)
        # One for each texture, because the depths are read while the colours are drawn.
        self.framebuffers = self.for_colours, self.for_depths = GL.glGenFramebuffers(2)
        self.size = 0, 0
        self.depth_format: int | None = None
        self.may_pass_1 = False  # for a picture of floats, whose owner will roll it off

    def make_room(self, width: int, height: int, depths: int) -> None:
        size = max(width, self.size[0]), max(height, self.size[1])
        if (size, depths) == (self.size, self.depth_format):
            return
        self.size = 0, 0  # until there is known to be room
        GL.glActiveTexture(GL.GL_TEXTURE0)
        for texture, framebuffer, attachment, storage, channels in (
            (self.colours, self.for_colours, GL.GL_COLOR_ATTACHMENT0, GL.GL_RGBA32F, GL.GL_RGBA),
            (self.depths, self.for_depths, GL.GL_DEPTH_ATTACHMENT, depths, GL.GL_DEPTH_COMPONENT),
        ):
            GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
            GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, storage, *size, 0, channels, GL.GL_FLOAT, None)
            GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
            switch_framebuffer(GL.GL_FRAMEBUFFER, framebuffer)
            GL.glFramebufferTexture2D(GL.GL_FRAMEBUFFER, attachment, GL.GL_TEXTURE_2D, texture, 0)
        # The second has no colour, and OpenGL 3.3 counts it as incomplete unless it is told so.
        GL.glDrawBuffer(GL.GL_NONE)
        GL.glReadBuffer(GL.GL_NONE)
        self.size, self.depth_format = size, depths

    @contextmanager
    def drawing(self, farthest: float, hides: bool) -> Iterator[None]:
        """In the block, draws go to the cleared layer, and the picture's depths are on texture unit 1.

        A picture with no depths counts as `farthest` everywhere. A layer that `hides` covers the picture by
        its alpha. Otherwise it only lightens it.
        """
        picture, source = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING), integer(GL.GL_READ_FRAMEBUFFER_BINDING)
        x, y, width, height = GL.glGetIntegerv(GL.GL_VIEWPORT).tolist()
        box = max(x, 0), max(y, 0), max(x + width, 1), max(y + height, 1)
        depths = depth_format(picture)
        try:
            self.make_room(*box[2:], depths or GL.GL_DEPTH_COMPONENT32F)
            switch_framebuffer(GL.GL_DRAW_FRAMEBUFFER, self.for_depths)
            GL.glDepthMask(GL.GL_TRUE)
            if depths:
                GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, picture)
                GL.glBlitFramebuffer(*box, *box, GL.GL_DEPTH_BUFFER_BIT, GL.GL_NEAREST)
            else:
                GL.glClearBufferfv(GL.GL_DEPTH, 0, [farthest])
            switch_framebuffer(GL.GL_DRAW_FRAMEBUFFER, self.for_colours)
            GL.glClearBufferfv(GL.GL_COLOR, 0, [0.0, 0.0, 0.0, 0.0])
            GL.glActiveTexture(GL.GL_TEXTURE1)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.depths)
            GL.glActiveTexture(GL.GL_TEXTURE0)
            yield
        finally:
            GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, source)
            switch_framebuffer(GL.GL_DRAW_FRAMEBUFFER, picture)

        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_BLEND)
        # The "screen" blend lightens a colour from 0 to 1 as a sum does, but never takes it past 1.
        lightening = GL.GL_ONE if self.may_pass_1 else GL.GL_ONE_MINUS_SRC_COLOR
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA if hides else lightening)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.colours)
        GL.glUseProgram(self.program)
        GL.glBindVertexArray(self.vao)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)

    def close(self) -> None:
        GL.glDeleteFramebuffers(2, self.framebuffers)
        GL.glDeleteTextures(self.textures)
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)
