"""Each way of starting a frame in a window of its own. It prints what the sanitizer finds in each.

Those whose names have a word that is given as an argument are left out.
"""

import json
import sys

import glfw
from OpenGL import GL
from OpenGL.GL import shaders

from glports.tools.api import sanitize
from glports.tools.sanitizer.intercept.gl import GL as UNSEEN

VERTEX = """#version 330
uniform float size;
void main() { gl_Position = vec4(size * vec2(gl_VertexID & 1, gl_VertexID >> 1) - 1.0, 0, 1); }"""
FRAGMENT = "#version 330\nuniform float alpha; out vec4 c; void main() { c = vec4(1, 0, 0, alpha); }"
COLOUR, DEPTH = GL.GL_COLOR_BUFFER_BIT, GL.GL_DEPTH_BUFFER_BIT


def draw(size=4, alpha=1, enabled=GL.GL_BLEND):
    program = GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM)
    GL.glUniform1f(GL.glGetUniformLocation(program, "size"), size)
    GL.glUniform1f(GL.glGetUniformLocation(program, "alpha"), alpha)
    GL.glEnable(enabled)
    GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)


def over_the_front(frame):
    GL.glDrawBuffer(GL.GL_FRONT if frame else GL.GL_BACK)
    GL.glClear(0 if frame else COLOUR)
    draw(alpha=0.5)


def resized(frame):
    glfw.set_window_size(glfw.get_current_context(), 160 + 8 * frame, 40)
    glfw.wait_events_timeout(0.05)
    GL.glViewport(0, 0, *glfw.get_framebuffer_size(glfw.get_current_context()))
    GL.glClear(COLOUR | DEPTH)
    draw(alpha=0.5, enabled=GL.GL_DEPTH_TEST)


def cleared_from_c(frame):
    GL.glClearColor(0, 0, 0.5, 1)
    UNSEEN.glClear(COLOUR | DEPTH)
    GL.glEnable(GL.GL_BLEND)
    draw(alpha=0.5, enabled=GL.GL_DEPTH_TEST)


FRAMES = {
    "cleared": lambda frame: (GL.glClear(COLOUR), draw(alpha=0.5)),
    "cleared once": lambda frame: (GL.glClear(0 if frame else COLOUR), draw(alpha=0.5)),
    "cleared once, in a single buffer": lambda frame: (GL.glClear(0 if frame else COLOUR), draw(alpha=0.5)),
    "never cleared, in a single buffer": lambda frame: draw(alpha=0.5),
    "covered": lambda frame: draw(),
    "covered in part": lambda frame: draw(size=1),
    "depth never cleared": lambda frame: (GL.glClear(COLOUR), draw(enabled=GL.GL_DEPTH_TEST)),
    "over the front": over_the_front,
    "resized": resized,
    "cleared from C": cleared_from_c,
}

found = {}
glfw.init()
for name, draw_frame in FRAMES.items():
    if any(word in name for word in sys.argv[1:]):
        continue
    hints = {
        "CONTEXT_VERSION_MAJOR": 3,
        "CONTEXT_VERSION_MINOR": 3,
        "OPENGL_PROFILE": glfw.OPENGL_CORE_PROFILE,
    }
    for hint, value in (
        hints | {"OPENGL_FORWARD_COMPAT": True, "DOUBLEBUFFER": "single" not in name}
    ).items():
        glfw.window_hint(getattr(glfw, hint), value)
    with sanitize() as run:
        glfw.make_context_current(window := glfw.create_window(160, 40, name, None, None))
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        stages = (VERTEX, GL.GL_VERTEX_SHADER), (FRAGMENT, GL.GL_FRAGMENT_SHADER)
        GL.glUseProgram(
            shaders.compileProgram(*(shaders.compileShader(*each) for each in stages), validate=False)
        )
        for frame in range(2):
            draw_frame(frame)
            glfw.swap_buffers(window)
        glfw.destroy_window(window)
    found[name] = [f"{each.severity}: {each.kind}: {each.message}" for each in run.findings or run.warnings]
print(json.dumps(found))
