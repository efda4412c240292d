"""A sheet of masses and springs, stepped by a vertex shader whose outputs are captured."""

import sys
import time
from typing import NamedTuple

import glfw
import numpy as np
from OpenGL import GL

SIDE = 33  # masses along an edge
COUNT, NO_LINK = SIDE * SIDE, -1
STEPS_PER_FRAME = 32  # a stable step is too short to see

STEP = """#version 330 core
layout(location = 0) in vec4 position_mass;
layout(location = 1) in vec3 velocity;
layout(location = 2) in ivec4 links;
uniform samplerBuffer positions;  // an attribute gives only this mass, and a spring has two ends
uniform vec3 gravity;
out vec4 out_position_mass, out_velocity;
const int NO_LINK = -1;
const float stiffness = 7.1, damping = 2.8, rest_length = 0.88;
const float dt = 0.07;  // stable while it is under damping / (4 stiffness), and 2 mass / damping
void main() {
    vec3 position = position_mass.xyz;
    float mass = position_mass.w;
    vec3 force = mass * gravity - damping * velocity;
    for (int k = 0; k < 4; k++) {
        if (links[k] == NO_LINK) continue;
        vec3 spring = texelFetch(positions, links[k]).xyz - position;
        float span = length(spring);
        if (span > 0.0) force += stiffness * (span - rest_length) * (spring / span);
    }
    bool is_fixed = links == ivec4(NO_LINK);
    vec3 acceleration = is_fixed ? vec3(0.0) : force / mass;
    vec3 move = velocity * dt + 0.5 * acceleration * dt * dt;
    out_position_mass = vec4(position + move, mass);
    out_velocity = vec4(velocity + acceleration * dt, 0.0);
}"""
VERTEX = """#version 330 core
layout(location = 0) in vec4 position_mass;
out vec3 colour;
void main() {
    vec3 eye = position_mass.xyz - vec3(0.0, -17.0, 65.0);  // from the camera, which looks along -z
    gl_Position = vec4(2.5 * eye.xy, 0.0, -eye.z);  // GL divides by w, which gives perspective
    colour = mix(vec3(0.3, 0.7, 1.0), vec3(1.0, 0.7, 0.3), smoothstep(-12.0, 12.0, position_mass.z));
}"""
FRAGMENT = """#version 330 core
in vec3 colour;
out vec4 fragment;
void main() { fragment = vec4(colour, 1.0); }"""


class Copy(NamedTuple):
    positions: int
    velocities: int
    texture: int  # a view of `positions`, with no storage of its own
    vao: int


def link(sources: dict[int, str], captured: tuple[bytes, ...] = ()) -> int:
    program = GL.glCreateProgram()
    for stage, source in sources.items():
        shader = GL.glCreateShader(stage)
        GL.glShaderSource(shader, source)
        GL.glCompileShader(shader)
        if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
            sys.exit(GL.glGetShaderInfoLog(shader).decode())
        GL.glAttachShader(program, shader)
    if captured:  # before linking; held as bytes because NVIDIA's driver may not copy the names
        GL.glTransformFeedbackVaryings(program, len(captured), captured, GL.GL_SEPARATE_ATTRIBS)
    GL.glLinkProgram(program)
    if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
        sys.exit(GL.glGetProgramInfoLog(program).decode())
    return program


def upload(target: int, contents: np.ndarray) -> int:
    GL.glBindBuffer(target, buffer := GL.glGenBuffers(1))
    GL.glBufferData(target, contents.nbytes, contents, GL.GL_DYNAMIC_COPY)
    return buffer


def make_copy(start: np.ndarray, links: np.ndarray, lines: np.ndarray) -> Copy:
    GL.glBindVertexArray(vao := GL.glGenVertexArrays(1))
    positions = upload(GL.GL_ARRAY_BUFFER, start)
    GL.glVertexAttribPointer(0, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, None)
    velocities = upload(GL.GL_ARRAY_BUFFER, np.zeros_like(start))
    GL.glVertexAttribPointer(1, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, None)
    upload(GL.GL_ARRAY_BUFFER, links)
    GL.glVertexAttribIPointer(2, 4, GL.GL_INT, 0, None)  # without the I, they would become floats
    for location in range(3):
        GL.glEnableVertexAttribArray(location)
    upload(GL.GL_ELEMENT_ARRAY_BUFFER, lines)
    GL.glBindTexture(GL.GL_TEXTURE_BUFFER, texture := GL.glGenTextures(1))
    GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, positions)  # one texel is one mass
    GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)  # a Mac may crash if a buffer changes while it is bound
    return Copy(positions, velocities, texture, vao)


def step(source: Copy, target: Copy) -> None:
    GL.glBindVertexArray(source.vao)
    GL.glBindTexture(GL.GL_TEXTURE_BUFFER, source.texture)
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, target.positions)
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 1, target.velocities)
    GL.glEnable(GL.GL_RASTERIZER_DISCARD)  # the vertex stage is all that we want
    GL.glBeginTransformFeedback(GL.GL_POINTS)  # as points, mass n lands in slot n
    GL.glDrawArrays(GL.GL_POINTS, 0, COUNT)
    GL.glEndTransformFeedback()  # no barrier follows: GL itself orders captured writes
    GL.glDisable(GL.GL_RASTERIZER_DISCARD)
    for index in (0, 1):  # while a buffer is bound for capture, any other use of it is undefined
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, 0)
    GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)


if not glfw.init():
    sys.exit("No window can be opened, because GLFW found no display.")
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)  # macOS insists
if not (window := glfw.create_window(720, 720, "Sheet", None, None)):
    sys.exit("No window can be opened, because this driver lacks OpenGL 3.3.")
glfw.make_context_current(window)

step_program = link({GL.GL_VERTEX_SHADER: STEP}, captured=(b"out_position_mass", b"out_velocity"))
draw_program = link({GL.GL_VERTEX_SHADER: VERTEX, GL.GL_FRAGMENT_SHADER: FRAGMENT})

# The sheet starts at a slant, and every mass is 1. Row 0 is the top.
row, column = np.divmod(np.arange(COUNT), SIDE)
start = np.column_stack([column - SIDE // 2, -0.6 * row, -0.8 * row, np.ones(COUNT)]).astype("f4")
grid = np.pad(np.arange(COUNT, dtype="i4").reshape(SIDE, SIDE), 1, constant_values=NO_LINK)
left, below, right, above = grid[1:-1, :-2], grid[2:, 1:-1], grid[1:-1, 2:], grid[:-2, 1:-1]
links = np.stack([left, below, right, above], axis=-1).reshape(COUNT, 4)
lines = np.array([(n, other) for n in range(COUNT) for other in links[n] if other > n], "u4")
links[0:SIDE:8] = NO_LINK  # a mass with no links is fixed, though its neighbours still link to it
# Two copies: GL forbids capturing into a buffer that is being read.
current_copy, next_copy = make_copy(start, links, lines), make_copy(start, links, lines)

GL.glClearColor(0.03, 0.04, 0.08, 1)
t = 0.0
while not (glfw.window_should_close(window) or glfw.get_key(window, glfw.KEY_ESCAPE)):
    due = time.perf_counter() + 1 / 60
    gravity = 0.05 * np.sin(0.7 * t), -0.08, 0.1 * np.sin(0.4 * t)  # it sways, to act as a breeze
    GL.glUseProgram(step_program)
    GL.glUniform3f(GL.glGetUniformLocation(step_program, "gravity"), *gravity)
    for _ in range(STEPS_PER_FRAME):
        step(current_copy, next_copy)
        current_copy, next_copy = next_copy, current_copy
    t += 1 / 60

    width, height = glfw.get_framebuffer_size(window)  # not the window's size on a HiDPI screen
    side = min(width, height)  # a square that fits the window, so that resizing stretches nothing
    GL.glViewport((width - side) // 2, (height - side) // 2, side, side)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glUseProgram(draw_program)
    GL.glBindVertexArray(current_copy.vao)  # what was just captured is drawn, with no upload
    GL.glDrawElements(GL.GL_LINES, lines.size, GL.GL_UNSIGNED_INT, None)
    glfw.swap_buffers(window)
    glfw.poll_events()
    time.sleep(max(due - time.perf_counter(), 0))  # or a faster screen would mean more steps
glfw.terminate()
