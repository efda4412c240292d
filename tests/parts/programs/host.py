"""Runs the manual's example, as it is written, in a program of one binding: `python host.py BINDING FILE`.

It prints what the last frame shows. The level is a red sky, and a wall that is nearer than all else.
"""

import json
import sys
from pathlib import Path

import numpy as np
from pyglm import glm

SIZE, FRAMES = (240, 160), 30
WALL = (0, 0, 100, 160)


def with_glfw():
    import glfw
    from OpenGL import GL

    glfw.init()
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)
    glfw.window_hint(glfw.SCALE_FRAMEBUFFER, False)
    glfw.make_context_current(glfw.create_window(*SIZE, "host", None, None))
    return by_calls(GL)


def with_pyglet():
    import pyglet

    with_pyglet.window = pyglet.window.Window(*SIZE)
    return by_calls(pyglet.gl)


def by_calls(gl):
    def draw_my_level():
        gl.glViewport(0, 0, *SIZE)
        gl.glClearColor(0.25, 0, 0, 1)
        for depth, switch in ((1.0, gl.glDisable), (0.0, gl.glEnable)):  # the scissor is left on
            switch(gl.GL_SCISSOR_TEST)
            gl.glScissor(*WALL)
            gl.glClearDepth(depth)
            gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT)

    def read():
        pixels = (gl.GLubyte * (4 * SIZE[0] * SIZE[1]))()
        gl.glReadPixels(0, 0, *SIZE, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
        return bytes(pixels)

    return draw_my_level, read


def with_moderngl():
    import moderngl

    context = moderngl.create_context(standalone=True)
    (framebuffer := context.simple_framebuffer(SIZE)).use()
    context.enable(moderngl.BLEND | moderngl.CULL_FACE)
    context.front_face = "cw"

    def draw_my_level():
        assert context.error == "GL_NO_ERROR"
        framebuffer.clear(0.25, 0, 0, 1)
        framebuffer.clear(0.25, 0, 0, 1, depth=0.0, viewport=WALL)

    return draw_my_level, lambda: framebuffer.read(components=4)


class Running:
    def __init__(self):
        self.frames = iter(range(FRAMES))

    def __bool__(self):
        return next(self.frames, None) is not None


binding = sys.argv[1]
draw_my_level, read = globals()[f"with_{binding}"]()
random = np.random.default_rng(0)
program = {
    "positions": random.uniform(-2, 2, (200, 3)),
    "velocities": random.normal(size=(200, 3)),
    "running": Running(),
    "seconds": 1 / 60,
    "draw_my_level": draw_my_level,
    "view": glm.lookAt(glm.vec3(0, 1, 6), glm.vec3(0), glm.vec3(0, 1, 0)),
    "projection": glm.perspective(0.8, 1.5, 0.5, 30),
    "place": glm.translate(glm.vec3(0, -0.5, 2)),
}
exec(Path(sys.argv[2]).read_text("utf-8"), program)


def drawn():
    return (np.frombuffer(read(), np.uint8).reshape(*SIZE[::-1], 4)[40:, :, 1:3] > 0).any(axis=2)


found = {"on the wall": int(drawn()[:, : WALL[2]].sum())}
if binding != "glfw":  # PyOpenGL would have installed a debug callback, had the parts let it
    from OpenGL import dispatch

    assert dispatch.error_checking_mode() == "get-error"
from glports.tools.api import check_step  # noqa: E402

for name in ("knight", "birds", "sparks"):
    draw_my_level()
    program[name].draw(program["view"], program["projection"], program["place"] * glm.translate((0.5, 0, 0)))
    found[name] = int(drawn().sum())
    assert (result := check_step(program[name])), result
found["is simulated"] = "glports.tools.parts.simulated" in sys.modules
found["alive"] = len(program["sparks"].read()["position"])
print("\n" + json.dumps(found))
