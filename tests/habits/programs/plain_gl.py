"""What the OpenGL programs in this folder share. Like a stranger's, they use nothing of glports."""

from contextlib import contextmanager

import glfw
import numpy as np
from OpenGL import GL

SIDE = 64  # of the window, in pixels
# One triangle that covers the viewport. Within that, `place` goes from 0 to 1.
COVERING = """#version 330 core
out vec2 place;
void main() {
    place = vec2(gl_VertexID == 1 ? 2.0 : 0.0, gl_VertexID == 2 ? 2.0 : 0.0);
    gl_Position = vec4(2.0 * place - 1.0, 0.0, 1.0);
}"""


@contextmanager
def window():
    """Open a window that can convert to sRGB, with a core context and a vertex array."""
    assert glfw.init()
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 1)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.SRGB_CAPABLE, True)
    handle = glfw.create_window(SIDE, SIDE, "habits", None, None)
    assert handle
    glfw.make_context_current(handle)
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    yield
    glfw.swap_buffers(handle)
    glfw.terminate()


@contextmanager
def float_target(width, height):
    """Draw into a framebuffer of the program's own, in place of the window."""
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
    GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, colours := GL.glGenRenderbuffers(1))
    GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA32F, width, height)
    GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_RENDERBUFFER, colours)
    GL.glViewport(0, 0, width, height)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    yield
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
    GL.glViewport(0, 0, SIDE, SIDE)


@contextmanager
def enabled(capability):
    GL.glEnable(capability)
    yield
    GL.glDisable(capability)


def compiled(**stages):
    """Return a program that is not linked yet. A keyword is a stage's name, such as `vertex`."""
    program = GL.glCreateProgram()
    for stage, text in stages.items():
        shader = GL.glCreateShader(getattr(GL, f"GL_{stage.upper()}_SHADER"))
        GL.glShaderSource(shader, text)
        GL.glCompileShader(shader)
        assert GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS), GL.glGetShaderInfoLog(shader)
        GL.glAttachShader(program, shader)
    return program


def use(**stages):
    GL.glLinkProgram(program := compiled(**stages))
    assert GL.glGetProgramiv(program, GL.GL_LINK_STATUS), GL.glGetProgramInfoLog(program)
    GL.glUseProgram(program)
    return program


def colouring(expression, declarations=""):
    """Return a fragment shader that gives the value of an expression."""
    return f"#version 330 core\n{declarations}\nout vec4 colour;\nvoid main() {{ colour = {expression}; }}"


def bind_buffer_texture(texels):
    GL.glBindBuffer(GL.GL_TEXTURE_BUFFER, buffer := GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_TEXTURE_BUFFER, np.array(texels, np.float32), GL.GL_STATIC_DRAW)
    GL.glBindTexture(GL.GL_TEXTURE_BUFFER, GL.glGenTextures(1))
    GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, buffer)
