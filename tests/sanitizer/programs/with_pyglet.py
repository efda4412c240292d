"""It draws into a window for ever."""

import sys

import pyglet
from pyglet.graphics.shader import Shader, ShaderProgram
from shaders import CORNERS, FRAGMENT, VERTEX

window = pyglet.window.Window(120, 91)
program = ShaderProgram(Shader(VERTEX, "vertex"), Shader(FRAGMENT, "fragment"))
triangle = program.vertex_list(3, pyglet.gl.GL_TRIANGLES, corner=("f", sum(CORNERS, ())))


@window.event
def on_draw():
    window.clear()
    program.use()
    pyglet.gl.glEnable(pyglet.gl.GL_DEPTH_TEST)
    triangle.draw(pyglet.gl.GL_TRIANGLES)  # the draw
    sys.stdout.write("drawn\n")


pyglet.app.run()
