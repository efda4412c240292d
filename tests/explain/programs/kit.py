"""What the short programs of the tests are built from. Each has a target of its own, 64 pixels square."""

import ctypes

import glm
import numpy as np
from OpenGL import GL
from OpenGL.GL.shaders import compileShader

SIDE = 64
STAGES = {
    "vertex": GL.GL_VERTEX_SHADER,
    "control": GL.GL_TESS_CONTROL_SHADER,
    "evaluation": GL.GL_TESS_EVALUATION_SHADER,
    "geometry": GL.GL_GEOMETRY_SHADER,
    "fragment": GL.GL_FRAGMENT_SHADER,
    "compute": GL.GL_COMPUTE_SHADER,
}
PLACED = """layout(location = 0) in vec4 position;
uniform mat4 camera, model;
out vec2 uv;
void main() { uv = position.xy; gl_Position = camera * model * position; }"""
FLAT = """layout(location = 0) in vec4 position;
out vec2 uv;
void main() { uv = position.xy; gl_Position = position; }"""
PAINTED = "uniform vec4 paint; out vec4 colour; void main() { colour = paint; }"
WHITE = "out vec4 colour; void main() { colour = vec4(1.0); }"
RED, GREEN, BLUE = (1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1)
CAMERA = glm.perspective(1.2, 1, 0.1, 100) * glm.translate((0, 0, -3))


def at(x=0, y=0, z=0, scale=1):
    return glm.translate((x, y, z)) * glm.scale(glm.vec3(scale))


def target(colours=1, depth=GL.GL_DEPTH_COMPONENT24):
    """Bind a cleared framebuffer, and return it and its colour textures."""
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer := GL.glGenFramebuffers(1))
    textures = [GL.glGenTextures(1) for _ in range(colours)]
    for n, texture in enumerate(textures):
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        zeros = np.zeros((SIDE, SIDE, 4), "u1")
        GL.glTexImage2D(
            GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, SIDE, SIDE, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, zeros
        )
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0 + n, texture, 0)
    GL.glBindTexture(GL.GL_TEXTURE_2D, 0)
    if depth:
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, store := GL.glGenRenderbuffers(1))
        GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, depth, SIDE, SIDE)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, GL.GL_RENDERBUFFER, store)
    GL.glViewport(0, 0, SIDE, SIDE)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
    return framebuffer, *textures


def use(version=330, captured=None, **sources):
    """Link and use a program, and bind a new vertex array for it."""
    program = GL.glCreateProgram()
    for stage, source in sources.items():
        GL.glAttachShader(program, compileShader(f"#version {version}\n{source}", STAGES[stage]))
    if captured:
        names = ctypes.cast((ctypes.c_char_p * 1)(captured), ctypes.POINTER(ctypes.POINTER(ctypes.c_char)))
        GL.glTransformFeedbackVaryings(program, 1, names, GL.GL_INTERLEAVED_ATTRIBS)
    GL.glLinkProgram(program)
    GL.glUseProgram(program)
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    return program


def send(**uniforms):
    """Set uniforms of the program in use. A matrix is written as on paper."""
    for name, value in uniforms.items():
        location = GL.glGetUniformLocation(GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM), name)
        numbers = np.array(value, "f4")
        if isinstance(value, int):
            GL.glUniform1i(location, value)
        elif numbers.ndim > 1:
            GL.glUniformMatrix4fv(location, numbers.size // 16, GL.GL_TRUE, numbers)
        else:
            getattr(GL, f"glUniform{numbers.size}fv")(location, 1, numbers)


def buffer(rows):
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name := GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ARRAY_BUFFER, np.array(rows, "f4"), GL.GL_STATIC_DRAW)
    return name


def point_at(location, name, size, divisor=0):
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name)
    GL.glVertexAttribPointer(location, size, GL.GL_FLOAT, False, 0, None)
    GL.glVertexAttribDivisor(location, divisor)
    GL.glEnableVertexAttribArray(location)


def feed(location, rows, divisor=0):
    point_at(location, buffer(rows), len(rows[0]), divisor)


def square(half=0.5, z=0.0):
    """Return the six corners of two triangles."""
    return [(half * x, half * y, z) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1))]


def draw(corners, **uniforms):
    send(**uniforms)
    feed(0, corners)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, len(corners))


def show():
    GL.glReadPixels(0, 0, SIDE, SIDE, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
