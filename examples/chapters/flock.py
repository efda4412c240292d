"""A flock: a compute shader steers every boid by four rules, and the boids never leave the GPU."""

import sys
import time

import glfw
import numpy as np
from OpenGL import GL

COUNT = 1000
# std430 starts every vec3 on a multiple of 16 bytes, so each is followed by a gap.
BOID = np.dtype([("position", "f4", 3), ("gap1", "f4"), ("velocity", "f4", 3), ("gap2", "f4")])

COMPUTE = """#version 430 core
layout(local_size_x = 256) in;
struct Boid { vec3 position; vec3 velocity; };
layout(std430, binding = 0) readonly buffer Current { Boid current[]; };
layout(std430, binding = 1) writeonly buffer Next { Boid next[]; };
uniform uint count;
uniform vec3 goal;
const float separation = 0.18, seeking = 0.17, cohesion = 0.02;
const float alignment = 0.3;  // it weighs a sum over all the boids, so a small flock needs more
const float max_speed = 3.0;  // or the flock swings ever wider round the goal, and out of sight
const float dt = 0.4, close_squared = 50.0, SOFTENING = 10.0, AGILITY = 0.4;

// normalize(vec3(0)) is undefined, and one NaN would reach the whole flock in a step.
vec3 unit(vec3 v) { return dot(v, v) > 0.0 ? normalize(v) : vec3(0.0); }

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;  // the last group has invocations to spare
    vec3 position = current[i].position, velocity = current[i].velocity;

    vec3 apart = vec3(0.0), along = vec3(0.0), centre = vec3(0.0);
    for (uint j = 0u; j < count; j++) {  // a boid meets itself too, which adds only to the centre
        vec3 away = position - current[j].position;
        float distance_squared = dot(away, away);
        if (distance_squared < close_squared) apart += away;
        along += (current[j].velocity - velocity) / (distance_squared + SOFTENING);
        centre += current[j].position;
    }
    vec3 acceleration = separation * apart + alignment * along + seeking * unit(goal - position)
                      + cohesion * unit(centre / float(count) - position);
    vec3 wanted = velocity + dt * acceleration;
    if (length(wanted) > max_speed) wanted = max_speed * unit(wanted);
    next[i] = Boid(position + dt * velocity, mix(velocity, wanted, AGILITY));
}"""
VERTEX = """#version 430 core
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 velocity;
flat out vec3 colour;
const vec2 DART[] = vec2[](vec2(3.5, 0.0), vec2(-2.0, 1.0), vec2(-2.0, -1.0));  // nose first
void main() {
    vec2 forward = length(velocity.xy) > 0.0 ? normalize(velocity.xy) : vec2(1.0, 0.0);
    vec2 left = vec2(-forward.y, forward.x);
    vec2 corner = position.xy + mat2(forward, left) * DART[gl_VertexID];
    gl_Position = vec4(corner / 130.0, 0.0, 1.0);  // seen along z, with no perspective
    colour = vec3(0.6 + 0.4 * forward, 0.7 - 0.3 * forward.x);
}"""
FRAGMENT = """#version 430 core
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


if not glfw.init():
    sys.exit("No window can be opened, because GLFW found no display.")
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
if not (window := glfw.create_window(720, 720, "Flock", None, None)):
    sys.exit("No window can be opened, because this driver lacks OpenGL 4.3.")
glfw.make_context_current(window)

step_program = link({GL.GL_COMPUTE_SHADER: COMPUTE})
draw_program = link({GL.GL_VERTEX_SHADER: VERTEX, GL.GL_FRAGMENT_SHADER: FRAGMENT})

random = np.random.default_rng(0)
boids = np.zeros(COUNT, BOID)
boids["position"] = random.uniform(-120, 120, (COUNT, 3))
boids["velocity"] = random.uniform(-0.5, 0.5, (COUNT, 3))
# Two copies: every boid must see the others as they were before this step.
current_buffer, next_buffer = GL.glGenBuffers(2)
for buffer in (current_buffer, next_buffer):
    GL.glBindBuffer(GL.GL_SHADER_STORAGE_BUFFER, buffer)
    GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, boids.nbytes, boids, GL.GL_DYNAMIC_COPY)

GL.glBindVertexArray(GL.glGenVertexArrays(1))
for location in (0, 1):
    GL.glEnableVertexAttribArray(location)
    GL.glVertexAttribDivisor(location, 1)  # a boid is an instance of the dart

GL.glClearColor(0.015, 0.02, 0.045, 1)
t = 0.0
while not (glfw.window_should_close(window) or glfw.get_key(window, glfw.KEY_ESCAPE)):
    due = time.perf_counter() + 1 / 60
    goal = 35 * np.sin(0.34 * t), 25 * np.cos(0.29 * t), 60 * np.sin(0.12 * t) * np.cos(0.5 * t)
    GL.glUseProgram(step_program)
    GL.glUniform1ui(GL.glGetUniformLocation(step_program, "count"), COUNT)
    GL.glUniform3f(GL.glGetUniformLocation(step_program, "goal"), *goal)
    GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, current_buffer)
    GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, next_buffer)
    GL.glDispatchCompute((COUNT + 255) // 256, 1, 1)  # round up, or the last boids never move
    # The bits name the coming readers: the next dispatch, and the draw's attributes.
    GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT)
    current_buffer, next_buffer = next_buffer, current_buffer
    t += 1 / 60

    width, height = glfw.get_framebuffer_size(window)  # not the window's size on a HiDPI screen
    side = min(width, height)  # a square that fits the window, so that resizing stretches nothing
    GL.glViewport((width - side) // 2, (height - side) // 2, side, side)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glUseProgram(draw_program)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, current_buffer)  # the pointers must follow the swap
    for location, field in enumerate(["position", "velocity"]):
        offset = BOID.fields[field][1]
        GL.glVertexAttribPointer(location, 3, GL.GL_FLOAT, GL.GL_FALSE, BOID.itemsize, offset)
    GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 3, COUNT)
    glfw.swap_buffers(window)
    glfw.poll_events()
    time.sleep(max(due - time.perf_counter(), 0))  # or a faster screen would mean more steps
glfw.terminate()
