"""A fountain: particles are born, bounce, fade and die in a pool, and are drawn as added light."""

import sys
import time

import glfw
import numpy as np
from OpenGL import GL

CAPACITY, RATE = 8000, 2500  # the pool's slots, and the births in a second
DT, GRAVITY, BOUNCE = 1 / 60, np.array([0, -6, 0], "f4"), 0.5
START, END = np.array([(1, 0.6, 0.25, 0.9), (0.3, 0.4, 1, 0)], "f4")  # colours, with alpha
PARTICLE = np.dtype(
    [("position", "3f4"), ("velocity", "3f4"), ("colour", "4f4"), ("life", "f4"), ("full_life", "f4")]
)

VERTEX = """#version 330 core
layout(location = 0) in vec3 vVertex;
layout(location = 1) in vec4 vColor;
uniform float side;  // of the picture, in pixels
out vec4 colour;
void main() {
    vec3 eye = vVertex - vec3(0.0, 1.0, 4.0);  // from the camera, which looks along -z
    gl_Position = vec4(2.2 * eye.xy, 0.0, -eye.z);  // GL divides by w, which gives perspective
    gl_PointSize = 0.01 * side * inversesqrt(0.1 * length(eye));
    colour = vColor;
}"""
FRAGMENT = """#version 330 core
in vec4 colour;
out vec4 fragment;
void main() {
    float glow = max(1.0 - 2.0 * length(gl_PointCoord - 0.5), 0.0);  // 0 outside a disc
    fragment = colour * glow;
}"""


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


def emit(born: np.ndarray, t: float, random: np.random.Generator) -> None:
    nozzle = 0.1 * np.sin(2.5 * t), 0, 0.1 * np.cos(2.5 * t)
    born["position"] = random.normal(nozzle, 0.025, (len(born), 3))  # spread, or each step makes a bead
    born["velocity"] = random.normal((0, 4.9, 0), (0.3, 0.2, 0.3), (len(born), 3))
    born["life"] = born["full_life"] = random.uniform(2, 3, len(born))


def update(living: np.ndarray) -> None:
    living["life"] -= DT
    age = 1 - living["life"] / living["full_life"]  # 0 at birth and 1 at death
    living["colour"] = START + age[:, None] * (END - START)
    p, v = living["position"], living["velocity"]  # views: changing them changes the pool
    v += DT * GRAVITY
    p += DT * v
    below = p[:, 1] < 0
    p[below, 1] = 0
    v[below & (v[:, 1] < 0), 1] *= -BOUNCE  # only if falling, or the floor could trap it


if not glfw.init():
    sys.exit("No window can be opened, because GLFW found no display.")
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)  # macOS insists
if not (window := glfw.create_window(720, 720, "Fountain", None, None)):
    sys.exit("No window can be opened, because this driver lacks OpenGL 3.3.")
glfw.make_context_current(window)

program = link({GL.GL_VERTEX_SHADER: VERTEX, GL.GL_FRAGMENT_SHADER: FRAGMENT})
GL.glUseProgram(program)
pool = np.zeros(CAPACITY, PARTICLE)  # the living are always pool[:alive]
GL.glBindVertexArray(GL.glGenVertexArrays(1))
GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
GL.glBufferData(GL.GL_ARRAY_BUFFER, pool.nbytes, None, GL.GL_STREAM_DRAW)  # room for a full pool
for location, (field, floats) in enumerate([("position", 3), ("colour", 4)]):
    offset = PARTICLE.fields[field][1]
    GL.glEnableVertexAttribArray(location)
    GL.glVertexAttribPointer(location, floats, GL.GL_FLOAT, GL.GL_FALSE, PARTICLE.itemsize, offset)

GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)  # or gl_PointSize is ignored, and every point is one pixel
GL.glEnable(GL.GL_BLEND)
GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE)  # a sum is the same in any order, so nothing is sorted
GL.glClearColor(0.01, 0.01, 0.03, 1)

random = np.random.default_rng(0)
alive, owed, t = 0, 0.0, 0.0
while not (glfw.window_should_close(window) or glfw.get_key(window, glfw.KEY_ESCAPE)):
    due = time.perf_counter() + 1 / 60
    births, owed = divmod(owed + DT * RATE, 1)  # the fraction of a birth is carried over
    born = pool[alive : alive + int(births)]  # a slice stops at the end, so the pool cannot overflow
    emit(born, t, random)
    alive += len(born)
    update(pool[:alive])
    # The last particle fills each dead one's slot. From the back, so no dead one is moved forward.
    for slot in reversed(np.flatnonzero(pool["life"][:alive] < 0)):
        alive -= 1
        pool[slot] = pool[alive]
    t += DT
    GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, pool[:alive].nbytes, pool[:alive])

    width, height = glfw.get_framebuffer_size(window)  # not the window's size on a HiDPI screen
    side = min(width, height)  # a square that fits the window, so that resizing stretches nothing
    GL.glViewport((width - side) // 2, (height - side) // 2, side, side)
    GL.glUniform1f(GL.glGetUniformLocation(program, "side"), side)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glDrawArrays(GL.GL_POINTS, 0, alive)
    glfw.swap_buffers(window)
    glfw.poll_events()
    time.sleep(max(due - time.perf_counter(), 0))  # or a faster screen would mean more steps
glfw.terminate()
