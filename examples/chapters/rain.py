"""Rain: the CPU moves thousands of drops, and one instanced call draws a square for each."""

import sys
import time

import glfw
import numpy as np
from OpenGL import GL

COUNT = 3000
FIELD = 720  # its side, in pixels. The origin is at the top left
DT, DRAG = 0.016, 0.99
WIND = np.array([16, 48], "f4")
DROP = np.dtype([("position", "f4", 2), ("velocity", "f4", 2), ("mass", "f4"), ("size", "f4")])

VERTEX = """#version 330 core
layout(location = 0) in vec2 a_pos;
layout(location = 1) in float a_size;
uniform mat4 u_pm;
flat out vec3 colour;
// The square needs no buffer: gl_VertexID runs from 0 to 3 in every instance.
const vec2 CORNERS[] = vec2[](vec2(-0.5, 0.5), vec2(-0.5, -0.5), vec2(0.5, 0.5), vec2(0.5, -0.5));
void main() {
    gl_Position = u_pm * vec4(a_pos + a_size * CORNERS[gl_VertexID], 0.0, 1.0);
    colour = mix(vec3(0.08, 0.33, 0.66), vec3(0.72, 0.94, 0.99), a_size / 16.0);
}"""
FRAGMENT = """#version 330 core
flat in vec3 colour;
out vec4 fragment;
void main() { fragment = vec4(colour, 1.0); }"""


def link(sources: dict[int, str]) -> int:
    program = GL.glCreateProgram()
    for stage, source in sources.items():
        shader = GL.glCreateShader(stage)
        GL.glShaderSource(shader, source)
        GL.glCompileShader(shader)
        if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
            sys.exit(GL.glGetShaderInfoLog(shader).decode())
        GL.glAttachShader(program, shader)
    GL.glLinkProgram(program)
    if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
        sys.exit(GL.glGetProgramInfoLog(program).decode())
    return program


def step(drops: np.ndarray) -> None:
    position, velocity = drops["position"], drops["velocity"]  # views: changing them changes drops
    velocity += WIND * (DT / drops["mass"][:, None]) * DT  # in pixels a step, hence the second DT
    position += velocity
    velocity *= DRAG
    size = drops["size"][:, None]
    position -= (position > FIELD + size) * (FIELD + 2 * size)  # once out of sight, wrap round
    position += (position < -size) * (FIELD + 2 * size)


if not glfw.init():
    sys.exit("No window can be opened, because GLFW found no display.")
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)  # macOS insists
if not (window := glfw.create_window(720, 720, "Rain", None, None)):
    sys.exit("No window can be opened, because this driver lacks OpenGL 3.3.")
glfw.make_context_current(window)

random = np.random.default_rng(0)
nearness = np.sort(random.random(COUNT) ** 7)  # few are near, and those are drawn last, on top
drops = np.zeros(COUNT, DROP)
drops["position"] = random.uniform(0, FIELD, (COUNT, 2))
drops["mass"] = 0.5 - 0.38 * nearness  # a drop seems near if it is fast and large
drops["size"] = 2 + 14 * nearness

program = link({GL.GL_VERTEX_SHADER: VERTEX, GL.GL_FRAGMENT_SHADER: FRAGMENT})
GL.glUseProgram(program)
# From pixels to clip space. GL_TRUE transposes it: numpy stores rows, and GL stores columns.
projection = np.array([[2 / FIELD, 0, 0, -1], [0, -2 / FIELD, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]], "f4")
GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, "u_pm"), 1, GL.GL_TRUE, projection)

GL.glBindVertexArray(GL.glGenVertexArrays(1))
GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))  # before the pointers, which remember it
for location, (field, floats) in enumerate([("position", 2), ("size", 1)]):
    offset = DROP.fields[field][1]
    GL.glEnableVertexAttribArray(location)
    GL.glVertexAttribPointer(location, floats, GL.GL_FLOAT, GL.GL_FALSE, DROP.itemsize, offset)
    GL.glVertexAttribDivisor(location, 1)  # the heart of it: move on once an instance, not a vertex

GL.glClearColor(0.02, 0.05, 0.11, 1)
while not (glfw.window_should_close(window) or glfw.get_key(window, glfw.KEY_ESCAPE)):
    due = time.perf_counter() + 1 / 60
    step(drops)
    # Fresh storage in every frame, so the upload need not wait for the last frame's draw.
    GL.glBufferData(GL.GL_ARRAY_BUFFER, drops.nbytes, drops, GL.GL_STREAM_DRAW)

    width, height = glfw.get_framebuffer_size(window)  # not the window's size on a HiDPI screen
    side = max(width, height)  # a square that covers the window, so that resizing stretches nothing
    GL.glViewport((width - side) // 2, (height - side) // 2, side, side)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, COUNT)  # 4 vertices, COUNT times
    glfw.swap_buffers(window)
    glfw.poll_events()
    time.sleep(max(due - time.perf_counter(), 0))  # or a faster screen would mean more steps
glfw.terminate()
