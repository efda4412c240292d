"""A program with awkward habits, and all that GL will tell of its state and its objects.

Nothing here is taken from the parts' own tables: every name that OpenGL has is asked for.
"""

import ctypes
from contextlib import suppress
from importlib import import_module

import numpy as np
from OpenGL import GL
from OpenGL.error import GLError
from OpenGL.raw.GL.VERSION import GL_1_0, GL_3_0

from glports.ports.support.driver import current_driver
from glports.tools.api import load_program

MINORS = {1: 6, 2: 2, 3: 4, 4: 7}
NAMES = {
    int(value): name
    for major, minors in MINORS.items()
    for minor in range(minors)
    for name, value in vars(import_module(f"OpenGL.raw.GL.VERSION.GL_{major}_{minor}")).items()
    if name.startswith("GL_")
    and isinstance(value, int)
    and 0x100 <= value < 0x10000
    and name != "GL_TIMESTAMP"
}
KINDS = "Buffer Texture VertexArray Framebuffer Renderbuffer Program Shader Sampler Query"


def objects():
    """Mesa holds on to a deleted program that followed one with more stages, so those do not count."""
    found = {(kind, n) for kind in KINDS.split() for n in range(1, 300) if getattr(GL, f"glIs{kind}")(n)}
    return found - {
        (kind, n)
        for kind, n in found
        if kind in ("Program", "Shader") and getattr(GL, f"glGet{kind}iv")(n, GL.GL_DELETE_STATUS)
    }


class Observer:
    """Finds out once which questions this context answers."""

    def __init__(self):
        self.room = (ctypes.c_int * 4096)()
        self.plain = [name for name in NAMES if self.ask(name) is not None]
        self.indexed = [name for name in NAMES if self.ask(name, 0) is not None]
        self.of_a_unit = [name for name in self.plain if "TEXTURE_BINDING" in NAMES[name]]
        self.of_a_unit.append(GL.GL_SAMPLER_BINDING)
        assert len(self.plain) > 150 and len(self.indexed) > 5

    def ask(self, name, *index):
        self.room[:4] = [0] * 4
        with suppress(GLError):
            (GL_3_0.glGetIntegeri_v if index else GL_1_0.glGetIntegerv)(name, *index, self.room)
            return self.room[:4]
        return None

    def state(self):
        found = {NAMES[name]: self.ask(name) for name in self.plain}
        found |= {(NAMES[name], n): self.ask(name, n) for name in self.indexed for n in range(10)}
        for unit in range(16):
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            found |= {(NAMES[name], "unit", unit): self.ask(name) for name in self.of_a_unit}
        GL.glActiveTexture(found["GL_ACTIVE_TEXTURE"][0])
        return found


SWITCHES = """BLEND CULL_FACE SCISSOR_TEST STENCIL_TEST RASTERIZER_DISCARD PRIMITIVE_RESTART DEPTH_CLAMP
    POLYGON_OFFSET_FILL POLYGON_SMOOTH COLOR_LOGIC_OP FRAMEBUFFER_SRGB SAMPLE_ALPHA_TO_COVERAGE CLIP_DISTANCE0
    CLIP_DISTANCE7"""
TARGETS = "ARRAY COPY_READ COPY_WRITE PIXEL_UNPACK UNIFORM TEXTURE"


def be_awkward():
    version = current_driver().version
    for name in SWITCHES.split():
        GL.glEnable(getattr(GL, f"GL_{name}"))
    GL.glDisable(GL.GL_DEPTH_TEST)
    GL.glDepthFunc(GL.GL_NEVER)
    GL.glDepthMask(False)
    GL.glColorMask(False, True, False, False)
    GL.glScissor(1, 2, 3, 4)
    GL.glStencilFunc(GL.GL_NEVER, 1, 1)
    GL.glCullFace(GL.GL_FRONT_AND_BACK)
    GL.glFrontFace(GL.GL_CW)
    GL.glPolygonOffset(1e6, 1e6)
    GL.glPrimitiveRestartIndex(1)
    GL.glLogicOp(GL.GL_CLEAR)
    GL.glPointSize(9)
    GL.glPointParameteri(GL.GL_POINT_SPRITE_COORD_ORIGIN, GL.GL_LOWER_LEFT)
    GL.glBlendEquationSeparate(GL.GL_FUNC_REVERSE_SUBTRACT, GL.GL_MIN)
    GL.glBlendFuncSeparate(GL.GL_ZERO, GL.GL_DST_COLOR, GL.GL_SRC_COLOR, GL.GL_ZERO)
    GL.glDisablei(GL.GL_BLEND, 2)
    if version >= (4, 0):
        GL.glBlendFunci(3, GL.GL_DST_ALPHA, GL.GL_SRC_ALPHA)
    with suppress(GLError):  # where the mode cannot be asked for, it is the program's
        GL.glGetIntegerv(GL.GL_POLYGON_MODE)
        GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_LINE)
    layout = {
        "ALIGNMENT": 8,
        "ROW_LENGTH": 77,
        "IMAGE_HEIGHT": 7,
        "SKIP_IMAGES": 1,
        "SKIP_ROWS": 3,
        "SKIP_PIXELS": 5,
    }
    for name, value in layout.items():
        GL.glPixelStorei(getattr(GL, f"GL_UNPACK_{name}"), value)

    vertex = "#version 330 core\nvoid main() { gl_Position = vec4(0.0); }"
    GL.glUseProgram(load_program(vertex=vertex, fragment="#version 330 core\nvoid main() {}"))
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    newer = " SHADER_STORAGE DISPATCH_INDIRECT DRAW_INDIRECT" * (version >= (4, 3))
    buffers = []
    for name in f"ELEMENT_ARRAY {TARGETS}{newer}".split():
        buffers.append(GL.glGenBuffers(1))
        GL.glBindBuffer(target := getattr(GL, f"GL_{name}_BUFFER"), buffers[-1])
        GL.glBufferData(target, np.full(1024, 7, np.uint8), GL.GL_STATIC_DRAW)
    for index in range(8 * (version >= (4, 3))):
        if index % 2:
            GL.glBindBufferRange(GL.GL_SHADER_STORAGE_BUFFER, index, buffers[index], 256, 64 + 16 * index)
        else:
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, index, buffers[index])
    sampler = GL.glGenSamplers(1)  # its filter needs mipmaps, so a texture without them would be black
    for unit in (0, 1, *range(5, 12), 3):
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        GL.glBindSampler(unit, sampler)
        GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
        GL.glBindTexture(GL.GL_TEXTURE_3D, GL.glGenTextures(1))
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, GL.glGenTextures(1))
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, buffers[0])
    return buffers
