"""Through PyOpenGL's raw layer and an extension's alias, with its own checks off. With `glut`, in a window."""

import os
import sys

os.environ["PYOPENGL_ERROR_CHECKING"] = "0"

import numpy as np
from OpenGL import GL
from OpenGL.GL import shaders
from OpenGL.raw.GL.ARB.draw_instanced import glDrawArraysInstancedARB
from shaders import CORNERS, FRAGMENT, VERTEX

from glports.ports.support.context import headless
from glports.ports.support.target import target


def draw():
    stages = (VERTEX, GL.GL_VERTEX_SHADER), (FRAGMENT, GL.GL_FRAGMENT_SHADER)
    GL.glUseProgram(
        shaders.compileProgram(*(shaders.compileShader(*each) for each in stages), validate=False)
    )
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ARRAY_BUFFER, np.array(CORNERS, "f4"), GL.GL_STATIC_DRAW)
    GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, False, 0, None)
    GL.glEnableVertexAttribArray(0)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glEnable(0x1234)  # a probe for a feature
    glDrawArraysInstancedARB(GL.GL_TRIANGLES, 0, 3, 1)  # the draw
    print(hex(GL.glGetError()), GL.glGetError())


if "glut" in sys.argv:
    from OpenGL import GLUT

    GLUT.glutInit()
    GLUT.glutInitDisplayMode(GLUT.GLUT_DOUBLE | GLUT.GLUT_DEPTH)
    GLUT.glutInitWindowSize(120, 91)
    GLUT.glutCreateWindow(b"test")
    GLUT.glutDisplayFunc(lambda: (draw(), GLUT.glutSwapBuffers(), GLUT.glutPostRedisplay()))
    GLUT.glutMainLoop()
with headless(), target((32, 32)):
    draw()
