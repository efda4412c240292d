"""The scene of shaders.py in a window, through moderngl. It is right."""

import glfw
import moderngl

import shaders

glfw.init()
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.window_hint(glfw.SAMPLES, 4)
glfw.make_context_current(window := glfw.create_window(*shaders.SIZE, "passes", None, None))
context = moderngl.create_context()

vertices = context.buffer(shaders.VERTICES)
casting = context.vertex_array(context.program(shaders.CAST, shaders.DEPTH), vertices, "position")
lighting = context.vertex_array(context.program(shaders.PLACE, shaders.LIT), vertices, "position")
toning = context.vertex_array(context.program(shaders.COVER, shaders.TONE), [])
shadows, scene = context.depth_texture(shaders.MAP), context.texture(shaders.SIZE, 4, dtype="f2")
shadows.compare_func = ""
for_shadows = context.framebuffer(depth_attachment=shadows)
for_scene = context.framebuffer(scene, context.depth_renderbuffer(shaders.SIZE))
casting.program["light"].write(shaders.LIGHT.T.tobytes())
lighting.program["light"].write(shaders.LIGHT.T.tobytes())
lighting.program["camera"].write(shaders.CAMERA.T.tobytes())
toning.program["exposure"] = 1.5
context.enable(moderngl.DEPTH_TEST)

while True:
    for_shadows.use()
    for_shadows.clear(depth=1.0)
    casting.render()

    for_scene.use()
    for_scene.clear(0.2, 0.3, 0.5, 1)
    shadows.use(0)
    lighting.render()

    context.screen.use()
    context.clear()
    scene.use(0)
    toning.render(vertices=3)
    glfw.swap_buffers(window)
