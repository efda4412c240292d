"""Print the name of each habit that the driver shows. It judges only by what OpenGL does.

The last probe is the one that may be a crash. evidence.py sees to that, and to the driver's own printing.
"""

import ctypes
import resource

import numpy as np
from OpenGL import GL
from OpenGL.error import GLError
from plain_gl import (
    COVERING,
    SIDE,
    bind_buffer_texture,
    colouring,
    compiled,
    enabled,
    float_target,
    use,
    window,
)

# What each rounding makes of the sizes 6.7 and 3.2.
POINT_ROUNDINGS = {
    "points-rounded-to-whole": (7, 3),
    "points-cut-to-whole": (6, 3),
    "points-rounded-to-eighths": (6.75, 3.25),
    "points-cut-to-eighths": (6.625, 3.125),
}
POINT = """#version 330 core
uniform float size;
void main() { gl_Position = vec4(0.0, 0.0, 0.0, 1.0); gl_PointSize = size; }"""
QUEUEING = """#version 430
layout(local_size_x = 4) in;
layout(std430, binding = 0) buffer Queue { uint taken; uint tickets[]; };
void main() { tickets[gl_GlobalInvocationID.x] = atomicAdd(taken, 1u); }"""


def version():
    return int(GL.glGetIntegerv(GL.GL_MAJOR_VERSION)), int(GL.glGetIntegerv(GL.GL_MINOR_VERSION))


def is_refused(parameter):
    try:
        GL.glGetIntegerv(parameter, np.zeros(4, np.int32))
    except GLError as error:
        return error.err == GL.GL_INVALID_ENUM
    return False


def floats_read(x, y, width):
    pixels = np.zeros((width, 4), np.float32)
    GL.glReadPixels(x, y, width, 1, GL.GL_RGBA, GL.GL_FLOAT, pixels)
    return pixels


def context():
    flags = GL.glGetIntegerv(GL.GL_CONTEXT_FLAGS)
    yield "version-4-1", version() == (4, 1) and flags & GL.GL_CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT
    count = GL.glGetIntegerv(GL.GL_NUM_EXTENSIONS)
    extensions = {GL.glGetStringi(GL.GL_EXTENSIONS, index) for index in range(count)}
    lacks_newer = extensions.isdisjoint({b"GL_KHR_debug", b"GL_ARB_compute_shader"})
    yield "few-extensions", lacks_newer and b"GL_ARB_texture_storage" in extensions
    try:
        ctypes.CDLL("libEGL.so.1")
    except OSError:
        yield "no-egl", True


def queries():
    yield "newer-queries-refused", is_refused(GL.GL_TEXTURE_BUFFER)
    yield "polygon-mode-refused", is_refused(GL.GL_POLYGON_MODE)
    yield "four-subpixel-bits", GL.glGetIntegerv(GL.GL_SUBPIXEL_BITS) == 4
    yield "point-granularity-eighth", GL.glGetFloatv(GL.GL_POINT_SIZE_GRANULARITY) == 1 / 8
    smooth, aliased = map(GL.glGetFloatv, (GL.GL_POINT_SIZE_RANGE, GL.GL_ALIASED_POINT_SIZE_RANGE))
    yield "short-point-range", smooth[1] < aliased[1]


def points():
    program = use(vertex=POINT, fragment=colouring("vec4(gl_PointCoord.x)"))

    def size_drawn(size):
        GL.glPointSize(size)
        assert GL.glGetFloatv(GL.GL_POINT_SIZE) == np.float32(size)
        GL.glUniform1f(GL.glGetUniformLocation(program, "size"), size)
        GL.glDrawArrays(GL.GL_POINTS, 0, 1)
        left, right = floats_read(7, 8, 2)[:, 0]
        return 1 / (right - left)

    with float_target(16, 16):
        from_the_call = [size_drawn(6.7), size_drawn(3.2)]
        with enabled(GL.GL_PROGRAM_POINT_SIZE):
            from_the_shader = [size_drawn(6.7), size_drawn(3.2)]
    for name, sizes in POINT_ROUNDINGS.items():
        yield name, np.allclose([from_the_call, from_the_shader], sizes, rtol=0, atol=0.01)


def arithmetic():
    results = (
        "vec4(sin(one * 1.5707963), cos(one - 1.0), normalize(vec2(one, 0.0)).x, length(vec2(one, 0.0)))"
    )
    program = use(vertex=COVERING, fragment=colouring(results, "uniform float one;"))
    GL.glUniform1f(GL.glGetUniformLocation(program, "one"), 1)
    with float_target(1, 1):
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
        errors = abs(floats_read(0, 0, 1)[0] - 1)
    yield "rough-sine", all(0.0007 < error <= 0.0008 for error in errors[:2])
    yield "wrong-sine", all(error > 0.0008 for error in errors[:2])
    yield "rough-normalize", all(0 < error <= 2**-22 for error in errors[2:])


def storage():
    if version() < (4, 3):
        return
    program = use(compute=QUEUEING)
    GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, words := np.zeros(5, np.uint32), GL.GL_DYNAMIC_READ)
    GL.glDispatchCompute(1, 1, 1)
    GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
    GL.glGetBufferSubData(GL.GL_SHADER_STORAGE_BUFFER, 0, words.nbytes, words.view(np.uint8))
    yield "reversed-invocations", words[1:].tolist() == [3, 2, 1, 0]

    index = GL.glGetProgramResourceIndex(program, GL.GL_BUFFER_VARIABLE, b"tickets")
    wanted, stride = np.array([GL.GL_TOP_LEVEL_ARRAY_STRIDE], np.uint32), np.zeros(1, np.int32)
    GL.glGetProgramResourceiv(program, GL.GL_BUFFER_VARIABLE, index, 1, wanted, 1, None, stride)
    yield "top-level-stride", stride[0] == 4


def new_buffers():
    words = np.zeros(256, np.uint32)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ARRAY_BUFFER, words.nbytes, None, GL.GL_STATIC_DRAW)
    GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, words.nbytes, words.view(np.uint8))
    yield "rubbish-in-new-buffers", words.all() and np.isnan(words.view(np.float32)).mean() >= 1 / 4


def linking():
    program = compiled(vertex=COVERING)
    name = ctypes.create_string_buffer(b"place")
    names = (ctypes.POINTER(ctypes.c_char) * 1)(ctypes.cast(name, ctypes.POINTER(ctypes.c_char)))
    GL.glTransformFeedbackVaryings(program, 1, names, GL.GL_INTERLEAVED_ATTRIBS)
    name.value = b"later"
    GL.glLinkProgram(program)
    yield "dangling-varying-names", "later" in str(GL.glGetProgramInfoLog(program))


def reads_of_the_window():
    GL.glClearColor(0.5, 0.5, 0.5, 1)
    with enabled(GL.GL_FRAMEBUFFER_SRGB):
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    # This column goes from the window's foot to one pixel above its top.
    column = np.full((SIDE + 1, 4), 7, np.uint8)
    GL.glReadPixels(0, 0, 1, SIDE + 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, column)
    foot, top, outside = column[[0, SIDE - 1, SIDE], 0]
    yield "unowned-pixels", foot != top
    yield "zeros-outside-window", outside == 0
    encoding = GL.glGetFramebufferAttachmentParameteriv(
        GL.GL_FRAMEBUFFER, GL.GL_BACK_LEFT, GL.GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING
    )
    yield "window-reported-linear", encoding == GL.GL_LINEAR and top > 180  # unconverted, it would be 128


def buffer_textures():
    bind_buffer_texture([0, 0, 0, 0])
    reported = GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_BUFFER, 0, GL.GL_TEXTURE_INTERNAL_FORMAT)
    yield "buffer-texture-r8", reported == GL.GL_R8
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    GL.glActiveTexture(GL.GL_TEXTURE1)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ARRAY_BUFFER, 4, None, GL.GL_STATIC_DRAW)


PROBES = context, queries, points, arithmetic, storage, new_buffers, linking, reads_of_the_window

if __name__ == "__main__":
    with window():
        for probe in (*PROBES, buffer_textures):
            for habit, is_shown in probe():
                if is_shown:
                    print(habit, flush=True)
