"""Draw a triangle into a texture, and then its grey copy. It is blank on purpose: see docs/explain.md."""

import numpy as np
from OpenGL import GL
from OpenGL.GL.shaders import compileProgram, compileShader

from glports.tools.api import headless_context

SIZE = 64
TRIANGLE = """#version 330 core
layout(location = 0) in vec2 corner;
void main() { gl_Position = vec4(corner, 0.0, 1.0); }"""
ORANGE = """#version 330 core
out vec4 colour;
void main() { colour = vec4(1.0, 0.6, 0.2, 1.0); }"""
COVER = """#version 330 core
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }"""
GREY = """#version 330 core
uniform sampler2D scene;
out vec4 colour;
void main() {
    float grey = dot(texelFetch(scene, ivec2(gl_FragCoord.xy), 0).rgb, vec3(0.3, 0.6, 0.1));
    colour = vec4(grey, grey, grey, 1.0);
}"""


def use_program(vertex, fragment):
    shaders = compileShader(vertex, GL.GL_VERTEX_SHADER), compileShader(fragment, GL.GL_FRAGMENT_SHADER)
    GL.glUseProgram(compileProgram(*shaders))


def draw_into_a_new_texture():
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, SIZE, SIZE, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
    GL.glViewport(0, 0, SIZE, SIZE)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    return texture


def main():
    corners = np.array([[-0.8, -0.8], [0.0, 0.8], [0.8, -0.8]], "f4")
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ARRAY_BUFFER, corners.nbytes, corners, GL.GL_STATIC_DRAW)
    GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, GL.GL_FALSE, 0, None)
    GL.glEnableVertexAttribArray(0)
    GL.glEnable(GL.GL_CULL_FACE)

    scene = draw_into_a_new_texture()
    use_program(TRIANGLE, ORANGE)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)

    draw_into_a_new_texture()
    GL.glBindTexture(GL.GL_TEXTURE_2D, scene)
    use_program(COVER, GREY)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
    GL.glReadPixels(0, 0, SIZE, SIZE, GL.GL_RGB, GL.GL_UNSIGNED_BYTE)


if __name__ == "__main__":
    with headless_context():
        main()
