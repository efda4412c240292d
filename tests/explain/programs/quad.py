"""A textured, lit quad, as a first course builds it. It is right: the tests plant their bugs in a copy."""

import ctypes

import glm
import numpy as np
from OpenGL import GL
from OpenGL.GL.shaders import compileProgram, compileShader

VERTEX = """#version 330
layout(location = 0) in vec3 position;
layout(location = 1) in vec2 place;
layout(location = 2) in vec3 normal;
uniform mat4 model, view, projection;
out vec2 uv;
out vec3 facing;
void main() {
    uv = place;
    facing = normal;
    gl_Position = projection * view * model * vec4(position, 1.0);
}"""
FRAGMENT = """#version 330
in vec2 uv;
in vec3 facing;
uniform sampler2D photo;
uniform vec3 sun;
uniform vec4 tint;
out vec4 colour;
void main() {
    vec4 texel = texture(photo, uv);
    if (texel.a < 0.1) discard;
    float diffuse = max(dot(normalize(facing), sun), 0.0);
    vec3 lit = texel.rgb * diffuse;
    colour = vec4(lit, 1.0) * tint;
}"""


def link():
    stages = (VERTEX, GL.GL_VERTEX_SHADER), (FRAGMENT, GL.GL_FRAGMENT_SHADER)
    return compileProgram(*(compileShader(*each) for each in stages), validate=False)


def send(name, matrix):
    GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, name), 1, GL.GL_TRUE, np.array(matrix, "f4"))


screen = GL.glGenFramebuffers(1)
GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, screen)
for form, point in (GL.GL_RGBA8, "COLOR_ATTACHMENT0"), (GL.GL_DEPTH24_STENCIL8, "DEPTH_STENCIL_ATTACHMENT"):
    GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, store := GL.glGenRenderbuffers(1))
    GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, form, 64, 48)
    GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, getattr(GL, f"GL_{point}"), GL.GL_RENDERBUFFER, store)
GL.glViewport(0, 0, 64, 48)

corners = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
vertices = np.array([(x, y, 0, (x + 1) / 2, (y + 1) / 2, 0, 0, 1) for x, y in corners], "f4")
indices = np.array([0, 1, 2, 0, 2, 3], "u4")
GL.glBindVertexArray(GL.glGenVertexArrays(1))
GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices.nbytes, vertices, GL.GL_STATIC_DRAW)
GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, GL.glGenBuffers(1))
GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, indices.nbytes, indices, GL.GL_STATIC_DRAW)
for location, size, offset in (0, 3, 0), (1, 2, 12), (2, 3, 20):
    GL.glVertexAttribPointer(location, size, GL.GL_FLOAT, False, 32, ctypes.c_void_p(offset))
    GL.glEnableVertexAttribArray(location)

texels = np.random.default_rng(1).integers(100, 256, (8, 8, 4), "u1")
GL.glActiveTexture(GL.GL_TEXTURE0)
GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, 8, 8, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, texels)
GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)

program = link()
GL.glUseProgram(program)
send("model", glm.rotate(0.3, (0, 1, 0)))
send("view", glm.lookAt((0, 1, 4), (0, 0, 0), (0, 1, 0)))
send("projection", glm.perspective(0.8, 4 / 3, 0.1, 50))
GL.glUniform1i(GL.glGetUniformLocation(program, "photo"), 0)
GL.glUniform3f(GL.glGetUniformLocation(program, "sun"), 0, 0.6, 0.8)
GL.glUniform4f(GL.glGetUniformLocation(program, "tint"), 1, 0.9, 0.8, 1)

GL.glEnable(GL.GL_DEPTH_TEST)
GL.glEnable(GL.GL_CULL_FACE)
GL.glEnable(GL.GL_BLEND)
GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
GL.glClearColor(0.1, 0.2, 0.3, 1)
for _ in range(2):
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT | GL.GL_STENCIL_BUFFER_BIT)
    GL.glDrawElements(GL.GL_TRIANGLES, 6, GL.GL_UNSIGNED_INT, None)
GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, screen)
GL.glReadPixels(0, 0, 64, 48, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
