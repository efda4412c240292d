"""The yardstick of `first-frame`: the least that a PyOpenGL program must do to get a picture into a file.

Its arguments are the file, a width and a height. It uses nothing of glports.
"""

import os
import sys

os.environ.update(PYOPENGL_PLATFORM="egl", EGL_PLATFORM="surfaceless")

from OpenGL import EGL, GL
from OpenGL.GL.shaders import compileProgram, compileShader
from PIL import Image

VERTEX = """#version 330 core
void main() { gl_Position = vec4(gl_VertexID - 1, gl_VertexID % 2 * 2 - 1, 0, 1); }"""
FRAGMENT = """#version 330 core
out vec4 colour;
void main() { colour = vec4(1); }"""


def main(path: str, width: int, height: int) -> None:
    display = EGL.eglGetDisplay(EGL.EGL_DEFAULT_DISPLAY)
    EGL.eglInitialize(display, None, None)
    EGL.eglBindAPI(EGL.EGL_OPENGL_API)
    wishes = (EGL.EGLint * 5)(
        EGL.EGL_CONTEXT_MAJOR_VERSION, 3, EGL.EGL_CONTEXT_MINOR_VERSION, 3, EGL.EGL_NONE
    )
    context = EGL.eglCreateContext(display, EGL.EGLConfig(), EGL.EGL_NO_CONTEXT, wishes)
    EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)

    colours = GL.glGenRenderbuffers(1)
    GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, colours)
    GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA8, width, height)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
    GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_RENDERBUFFER, colours)
    GL.glViewport(0, 0, width, height)
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    stages = compileShader(VERTEX, GL.GL_VERTEX_SHADER), compileShader(FRAGMENT, GL.GL_FRAGMENT_SHADER)
    GL.glUseProgram(compileProgram(*stages))
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)

    pixels = GL.glReadPixels(0, 0, width, height, GL.GL_RGB, GL.GL_UNSIGNED_BYTE)
    Image.frombytes("RGB", (width, height), pixels).save(path)
    print(GL.glGetString(GL.GL_RENDERER).decode())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
