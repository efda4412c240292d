"""The scene of shaders.py in a window, through PyOpenGL. It is right."""

import glfw
from OpenGL import GL
from OpenGL.GL.shaders import compileProgram, compileShader

import shaders


def link(vertex, fragment):
    stages = (vertex, GL.GL_VERTEX_SHADER), (fragment, GL.GL_FRAGMENT_SHADER)
    return compileProgram(*(compileShader(*each) for each in stages), validate=False)


def attached(form, layout, size, point):
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, form, *size, 0, layout, GL.GL_FLOAT, None)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, point, texture, 0)
    return texture


glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.make_context_current(window := glfw.create_window(*shaders.SIZE, "passes", None, None))

GL.glBindVertexArray(GL.glGenVertexArrays(1))
GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
GL.glBufferData(GL.GL_ARRAY_BUFFER, shaders.VERTICES, GL.GL_STATIC_DRAW)
GL.glVertexAttribPointer(0, 3, GL.GL_FLOAT, False, 0, None)
GL.glEnableVertexAttribArray(0)
casting, lighting = link(shaders.CAST, shaders.DEPTH), link(shaders.PLACE, shaders.LIT)
toning = link(shaders.COVER, shaders.TONE)

GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, for_shadows := GL.glGenFramebuffers(1))
shadows = attached(GL.GL_DEPTH_COMPONENT24, GL.GL_DEPTH_COMPONENT, shaders.MAP, GL.GL_DEPTH_ATTACHMENT)
GL.glDrawBuffer(GL.GL_NONE)
GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, for_scene := GL.glGenFramebuffers(1))
scene = attached(GL.GL_RGBA16F, GL.GL_RGBA, shaders.SIZE, GL.GL_COLOR_ATTACHMENT0)
attached(GL.GL_DEPTH_COMPONENT24, GL.GL_DEPTH_COMPONENT, shaders.SIZE, GL.GL_DEPTH_ATTACHMENT)
GL.glEnable(GL.GL_DEPTH_TEST)

for frame in range(10**9):  # noqa: B007 - a planted bug may use it
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, for_shadows)
    GL.glViewport(0, 0, *shaders.MAP)
    GL.glClearDepth(1)
    GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
    GL.glUseProgram(casting)
    GL.glUniformMatrix4fv(GL.glGetUniformLocation(casting, "light"), 1, True, shaders.LIGHT)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 12)  # the shadows

    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, for_scene)
    GL.glViewport(0, 0, *shaders.SIZE)
    GL.glClearDepth(1.0)
    GL.glClearColor(0, 0, 0, 1)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)  # the scene
    GL.glUseProgram(lighting)
    GL.glUniformMatrix4fv(GL.glGetUniformLocation(lighting, "light"), 1, True, shaders.LIGHT)
    GL.glUniformMatrix4fv(GL.glGetUniformLocation(lighting, "camera"), 1, True, shaders.CAMERA)
    GL.glBindTexture(GL.GL_TEXTURE_2D, shadows)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 12)  # the scene

    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)  # the window
    GL.glUseProgram(toning)
    GL.glUniform1f(GL.glGetUniformLocation(toning, "exposure"), 1.5)
    GL.glBindTexture(GL.GL_TEXTURE_2D, scene)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
    glfw.swap_buffers(window)
