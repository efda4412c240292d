"""Calls that would read or write past the host's memory, and calls that only look as if they might."""

import ctypes
import mmap

import numpy as np
import pytest
from OpenGL import GL
from pipeline.scene import framebuffer, use

from glports.tools.sanitizer.intercept.hooks import hooked_function
from sanitizer.contexts import COMPATIBLE, other_context
from sanitizer.rig import buffer_of, compute, sanitizing, shader_with, texture_of

ARRAY, FLAT, BYTE = GL.GL_ARRAY_BUFFER, GL.GL_TEXTURE_2D, GL.GL_UNSIGNED_BYTE


def upload(data, width=5, height=3, layout=GL.GL_RGB, kind=BYTE, **store):
    GL.glBindTexture(FLAT, GL.glGenTextures(1))
    for name, value in ({"ALIGNMENT": 4} | store).items():
        GL.glPixelStorei(getattr(GL, f"GL_UNPACK_{name}"), value)
    GL.glTexImage2D(FLAT, 0, GL.GL_RGBA8, width, height, 0, layout, kind, data)


def upload_layers(size):
    GL.glCreateTextures(GL.GL_TEXTURE_2D_ARRAY, 1, names := np.zeros(1, "u4"))
    GL.glTextureStorage3D(names[0], 1, GL.GL_R32F, 2, 2, 3)
    GL.glTextureSubImage3D(names[0], 0, 0, 0, 0, 2, 2, 3, GL.GL_RED, GL.GL_FLOAT, np.ones(size, "f4"))


def read_level(size):
    texture_of(np.ones((4, 4), "f4"))
    GL.glGetTexImage(FLAT, 0, GL.GL_RED, GL.GL_FLOAT, ctypes.byref(kept := (ctypes.c_float * size)()))
    assert list(kept) == [1] * size


def read_pixels(alignment):
    framebuffer("RGBA8")
    GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, alignment)
    pixels = np.zeros((3, 5, 3), "u1")
    GL.glReadPixels(0, 0, 5, 3, GL.GL_RGB, BYTE, pixels.ctypes.data_as(ctypes.c_void_p))
    assert pixels[0].all()


def set_matrices(count, given):
    program = compute(shader_with("uniform mat4 bones[3];\n---\nresult[i] = bones[n][0][0];"))
    GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, "bones"), count, False, np.ones((given, 16), "f4"))


def set_matrix(side):
    program = compute(shader_with("uniform mat4 model;\n---\nresult[i] = model[0][0];"))
    matrix = np.eye(side, dtype="f4")
    hooked_function("glUniformMatrix4fv")(GL.glGetUniformLocation(program, "model"), 1, False, matrix)


def clear_to(channels):
    framebuffer()
    colour = np.ones(channels, "f4")
    hooked_function("glClearBufferfv")(GL.GL_COLOR, 0, colour)


def make_names(count):
    hooked_function("glGenBuffers")(count, names := np.zeros(2, "u4"))
    assert names.all()


def buffer_data(size, data):
    GL.glBindBuffer(ARRAY, GL.glGenBuffers(1))
    GL.glBufferData(ARRAY, size, data, GL.GL_STATIC_DRAW)


# The cause that is named, and the calls, which are given whether they are to be mended.
OVERRUNS = {
    "a size": ("the size is too large", lambda ok: buffer_data(24 if ok else 48, np.ones(6, "f4"))),
    "a size that would crash": ("has 24", lambda ok: buffer_data(24 if ok else 1 << 26, bytes(range(24)))),
    "a ctypes array": ("has 24", lambda ok: buffer_data(24 if ok else 28, (ctypes.c_float * 6)())),
    "the end of an array": ("has 8", lambda ok: buffer_data(8 if ok else 24, np.ones(6, "f4")[4:])),
    "the alignment": ("row of 15 bytes to 16", lambda ok: upload(bytes(45), ALIGNMENT=1 if ok else 4)),
    "the format": ("4 bytes a pixel", lambda ok: upload(bytes(36), 4, 3, GL.GL_RGB if ok else GL.GL_RGBA)),
    "a packed type": (
        "2 bytes a pixel",
        lambda ok: upload(bytes(24 if ok else 12), 4, kind=GL.GL_UNSIGNED_SHORT_5_6_5),
    ),
    "the height": ("the size is 4 x 5", lambda ok: upload(bytes(48), 4, 4 if ok else 5)),
    "a row length": ("ROW_LENGTH is 8", lambda ok: upload(bytes(36), 4, ROW_LENGTH=0 if ok else 8)),
    "layers": ("2 x 2 x 3", lambda ok: upload_layers(12 if ok else 8)),
    "a level that is read": ("writes 64 bytes", lambda ok: read_level(16 if ok else 10)),
    "pixels that are read": ("row alignment is 4", lambda ok: read_pixels(1 if ok else 4)),
    "uniforms": ("the count is 3", lambda ok: set_matrices(3, 3 if ok else 2)),
    "a smaller matrix": ("one value has 64 bytes", lambda ok: set_matrix(4 if ok else 3)),
    "a clear colour": ("one value has 16 bytes", lambda ok: clear_to(4 if ok else 3)),
    "names": ("the count is 3", lambda ok: make_names(2 if ok else 3)),
}


@pytest.mark.parametrize("mended", [False, True])
@pytest.mark.parametrize("name", OVERRUNS)
def test_an_overrun_is_named_with_its_cause(name, mended):
    cause, calls = OVERRUNS[name]
    with sanitizing() as watcher:
        calls(mended)
    found = [
        (each.kind, each.is_error, each.file, cause in each.message) for each in watcher.report.found.values()
    ]
    assert found == [("host", True, __file__, True)] * (not mended) and watcher.report.not_run == []


def from_a_buffer():
    buffer_of(np.zeros(64, "u1"), target=GL.GL_PIXEL_UNPACK_BUFFER)
    upload(ctypes.c_void_p(4))


def through_a_narrow_view():
    whole = np.ones(6, "f4")
    buffer_data(24, (ctypes.c_float * 1).from_address(whole.ctypes.data))


@pytest.mark.parametrize(
    "calls",
    [
        lambda: upload(bytes(47)),  # the last row needs no padding
        lambda: upload(np.zeros((8, 8, 3), "u1").ravel()[27:], ROW_LENGTH=8),
        lambda: upload(bytes(192), ROW_LENGTH=8, SKIP_ROWS=5, SKIP_PIXELS=3),
        lambda: set_matrices(48, 3),  # GL ignores the elements past the uniform's last
        lambda: GL.glTexImage2D(GL.GL_PROXY_TEXTURE_2D, 0, GL.GL_RGBA8, 8, 8, 0, GL.GL_RGBA, BYTE, bytes(4)),
        from_a_buffer,
        through_a_narrow_view,
    ],
)
def test_a_call_that_stays_within_its_memory(calls):
    with sanitizing() as watcher:
        calls()
    assert (watcher.report.found, watcher.report.not_run) == ({}, [])


def test_the_driver_does_not_write_past_the_array():
    with sanitizing() as watcher:
        buffer_of(np.ones(8, "f4"), target=ARRAY)
        written = (ctypes.c_float * 4)()  # ctypes keeps so small an array within its object, before its size
        GL.glGetBufferSubData(ARRAY, 0, 32, ctypes.byref(written))
    assert list(written) == [1] * 4 and len(watcher.report.errors) == 1


@pytest.mark.parametrize(
    ("vertices", "indices", "kinds"), [(6, 6, []), (6, 3, ["host"]), (3, 6, ["out_of_range"])]
)
def test_vertices_and_indices_in_the_hosts_memory(vertices, indices, kinds):
    with other_context(COMPATIBLE), sanitizing() as watcher:
        framebuffer()
        use("colour = vec4(1);")
        GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, False, 0, corners := np.zeros((vertices, 2), "f4"))
        GL.glEnableVertexAttribArray(0)
        GL.glDrawElements(GL.GL_TRIANGLES, 6, GL.GL_UNSIGNED_INT, np.arange(indices, dtype="u4"))
        del corners
    assert [each.kind for each in watcher.report.errors] == kinds


def test_the_search_for_an_array_does_not_keep_it_alive():
    with sanitizing():
        memory = mmap.mmap(-1, 24)
        view = np.frombuffer(memory, "f4")
        GL.glBindBuffer(ARRAY, GL.glGenBuffers(1))
        GL.glBufferData(ARRAY, 24, view, GL.GL_STATIC_DRAW)
        del view
        memory.close()  # which fails while there is a view
        held = locals()
        buffer_data(24, bytes(24))
    assert held["memory"] is memory
