"""Each way of starting a frame in a window of its own. It prints what the sanitizer finds in each.

Those whose names have a word that is given as an argument are left out.
"""

import ctypes
import json
import sys
from types import SimpleNamespace

import glfw
import moderngl
from OpenGL import GL
from OpenGL.GL import shaders

from glports.tools.sanitizer.intercept.gl import GL as UNSEEN
from glports.tools.sanitizer.intercept.gl import exported, unwatched

VERTEX = """#version 330
uniform float size;
void main() { gl_Position = vec4(size * vec2(gl_VertexID & 1, gl_VertexID >> 1) - 1.0, 0, 1); }"""
FRAGMENT = "#version 330\nuniform float alpha; out vec4 c; void main() { c = vec4(1, 0, 0, alpha); }"
COLOUR, DEPTH = GL.GL_COLOR_BUFFER_BIT, GL.GL_DEPTH_BUFFER_BIT


def draw(size=4, alpha=1, enabled=GL.GL_BLEND):
    program = GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM)
    GL.glUniform1f(GL.glGetUniformLocation(program, "size"), size)
    GL.glUniform1f(GL.glGetUniformLocation(program, "alpha"), alpha)
    GL.glEnable(enabled)
    GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)


def over_the_front(frame):
    GL.glDrawBuffer(GL.GL_FRONT if frame else GL.GL_BACK)
    GL.glClear(0 if frame else COLOUR)
    draw(alpha=0.5)


def resized(frame):
    glfw.set_window_size(glfw.get_current_context(), 160 + 8 * frame, 40)
    glfw.wait_events_timeout(0.05)
    GL.glViewport(0, 0, *glfw.get_framebuffer_size(glfw.get_current_context()))
    GL.glClear(COLOUR | DEPTH)
    draw(alpha=0.5, enabled=GL.GL_DEPTH_TEST)


def cleared_from_c(colour, depth=1, bits=COLOUR | DEPTH):
    GL.glClearColor(*colour)
    GL.glClearDepth(depth)
    UNSEEN.glClear(bits)
    GL.glEnable(GL.GL_BLEND)
    draw(alpha=0.5, enabled=GL.GL_DEPTH_TEST)


def leaves_no_mark(frame):
    """The centre holds what it did when the window was new, and the scissor test is as it was."""
    if not frame:
        centre = (ctypes.c_ubyte * 4)()
        GL.glDrawArrays(GL.GL_POINTS, 0, 0)
        UNSEEN.glReadPixels(80, 20, 1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, centre)
        assert list(centre)[:3] != [1, 0, 0]
    assert not GL.glIsEnabled(GL.GL_SCISSOR_TEST) and GL.glGetIntegerv(GL.GL_SCISSOR_BOX)[2] > 1
    draw()


def read_by_moderngl(frame):
    draw()
    moderngl.init_context()
    screen = (context := moderngl.get_context()).detect_framebuffer(0)
    screen.read((1, 1))  # a window need not own that pixel, so its value proves nothing
    assert GL.glGetIntegerv(GL.GL_READ_BUFFER) in (GL.GL_BACK, GL.GL_BACK_LEFT)
    context.copy_framebuffer(context.simple_framebuffer((8, 8)), context.simple_framebuffer((8, 8)))


def swap_from_c(*_):
    unwatched(exported(glfw._glfw, "glfwSwapBuffers"), None, ctypes.c_void_p)(window)


# Neither pygame nor Qt is a test dependency, so these stand in for their modules.
display = SimpleNamespace(flip=swap_from_c, get_surface=lambda: SimpleNamespace(get_flags=lambda: 2))
qt = SimpleNamespace(QOpenGLContext=type("QOpenGLContext", (), {"swapBuffers": swap_from_c}))
sys.modules |= {"pygame.display": display, "PyQt6": SimpleNamespace(), "PyQt6.QtGui": qt}
SWAPS = {
    "by pygame": lambda: display.flip(),
    "on request": lambda: qt.QOpenGLContext().swapBuffers(None),
    "after painting": swap_from_c,
    "": lambda: glfw.swap_buffers(window),
}


def painter(clears):
    def paintGL(frame):
        GL.glClear(COLOUR if clears or not frame else 0)
        draw(alpha=0.5)
        draw(alpha=0.5)

    return paintGL


def painted_twice(frame):
    """Qt does not swap after a call that the program makes itself."""
    for again in range(2):
        SimpleNamespace(paintGL=painter(False)).paintGL(again)


FRAMES = {
    "cleared": lambda frame: (GL.glClear(COLOUR), draw(alpha=0.5)),
    "cleared once": lambda frame: (GL.glClear(0 if frame else COLOUR), draw(alpha=0.5)),
    "cleared once, in a single buffer": lambda frame: (GL.glClear(0 if frame else COLOUR), draw(alpha=0.5)),
    "never cleared, in a single buffer": lambda frame: draw(alpha=0.5),
    "covered": lambda frame: draw(),
    "covered in part": lambda frame: draw(size=1),
    "depth never cleared": lambda frame: (GL.glClear(COLOUR), draw(enabled=GL.GL_DEPTH_TEST)),
    "over the front": over_the_front,
    "resized": resized,
    "cleared from C": lambda frame: cleared_from_c((0, 0, 0.5, 1)),
    "cleared from C to zeros": lambda frame: cleared_from_c((0, 0, 0, 0)),
    "cleared from C to a depth of zero": lambda frame: cleared_from_c((0, 0, 0, 0), 0),
    "only the depth cleared from C": lambda frame: cleared_from_c((0, 0, 0, 0), bits=DEPTH | COLOUR * frame),
    "never cleared": lambda frame: draw(alpha=1 if frame else 0.5),
    "no mark is left": leaves_no_mark,
    "read by moderngl": read_by_moderngl,
    "painted twice": painted_twice,
    **{
        f"{how}, swapped by {who}": painter(how == "cleared")
        for how in ("cleared", "cleared once")
        for who in ("pygame", "Qt on request", "Qt after painting")
    },
}

from glports.tools.api import sanitize  # noqa: E402  # this hooks the toolkits that it finds

found = {}
glfw.init()
for name, draw_frame in FRAMES.items():
    if any(word in name for word in sys.argv[1:]):
        continue
    hints = {
        "CONTEXT_VERSION_MAJOR": 3,
        "CONTEXT_VERSION_MINOR": 3,
        "OPENGL_PROFILE": glfw.OPENGL_CORE_PROFILE,
    }
    for hint, value in (
        hints | {"OPENGL_FORWARD_COMPAT": True, "DOUBLEBUFFER": "single" not in name}
    ).items():
        glfw.window_hint(getattr(glfw, hint), value)
    with sanitize() as run:
        glfw.make_context_current(window := glfw.create_window(160, 40, name, None, None))
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        stages = (VERTEX, GL.GL_VERTEX_SHADER), (FRAGMENT, GL.GL_FRAGMENT_SHADER)
        GL.glUseProgram(
            shaders.compileProgram(*(shaders.compileShader(*each) for each in stages), validate=False)
        )
        for frame in range(2):
            draw_frame(frame)
            next(swap for words, swap in SWAPS.items() if words in name)()
        glfw.destroy_window(window)
    found[name] = [f"{each.severity}: {each.kind}: {each.message}" for each in run.findings or run.warnings]
print(json.dumps(found))
