"""Unset data on its way through clears, copies and blits, and back to the host."""

import ctypes
import sys

import numpy as np
import pytest
from OpenGL import GL
from pipeline.scene import HEIGHT, WIDTH, cover, framebuffer, triangles, use

from glports.tools.api import sanitize
from sanitizer.rig import bind_all, buffer_of, compute, sanitizing, shader_with

FLAT, COLOUR, STORAGE = GL.GL_TEXTURE_2D, GL.GL_COLOR_BUFFER_BIT, GL.GL_SHADER_STORAGE_BUFFER
FLOATS = GL.GL_RED, GL.GL_FLOAT


def here():
    return sys._getframe(1).f_lineno


def image(rows=0, form=GL.GL_R32F, levels=1):
    """An attached texture of 8 x 8, whose lowest rows are filled."""
    GL.glBindTexture(FLAT, texture := GL.glGenTextures(1))
    GL.glTexStorage2D(FLAT, levels, form, 8, 8)
    GL.glTexParameteri(FLAT, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
    GL.glTexParameteri(FLAT, GL.GL_TEXTURE_MAG_FILTER, GL.GL_NEAREST)
    if rows:
        GL.glTexSubImage2D(FLAT, 0, 0, 0, 8, rows, *FLOATS, np.ones(64, "f4"))
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, target := GL.glGenFramebuffers(1))
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
    return texture, target


def blit(*corners, form=GL.GL_R32F):
    def copy(texture, target):
        GL.glBlitNamedFramebuffer(target, image(8, form)[1], 0, 0, 8, 8, *corners, COLOUR, GL.GL_NEAREST)

    return copy


def copy_image(texture, target):
    GL.glCopyImageSubData(texture, FLAT, 0, 0, 0, 0, image()[0], FLAT, 0, 0, 0, 0, 8, 8, 1)


def copy_from_framebuffer(texture, target):
    copy = image()[1]
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, target)
    GL.glCopyTexSubImage2D(FLAT, 0, 0, 0, 0, 0, 8, 8)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, copy)


def through_a_buffer(texture, target):
    buffer = buffer_of(512, target=GL.GL_PIXEL_PACK_BUFFER)
    GL.glReadPixels(0, 0, 8, 8, *FLOATS, ctypes.c_void_p(16))
    GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, 0)
    image()
    GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, buffer)
    GL.glTexSubImage2D(FLAT, 0, 0, 0, 8, 8, *FLOATS, ctypes.c_void_p(16))


def make_mipmaps(texture, target):
    GL.glGenerateMipmap(FLAT)
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 1)


# Each leaves a copy attached. Then come the copy's width, and the rows that the top half of the source reaches.
COPIES = {
    "none": (lambda texture, target: None, 8, [4, 5, 6, 7]),
    "a blit": (blit(0, 0, 8, 8), 8, [4, 5, 6, 7]),
    "a blit to more channels": (blit(0, 0, 8, 8, form=GL.GL_RGBA32F), 8, [4, 5, 6, 7]),
    "a flip": (blit(0, 8, 8, 0), 8, [0, 1, 2, 3]),
    "a smaller blit": (blit(0, 0, 8, 4), 8, [2, 3]),
    "a clipped blit": (blit(0, -2, 8, 14), 8, [6, 7]),
    "an image copy": (copy_image, 8, [4, 5, 6, 7]),
    "a copy from the framebuffer": (copy_from_framebuffer, 8, [4, 5, 6, 7]),
    "a pixel buffer": (through_a_buffer, 8, [4, 5, 6, 7]),
    "mipmaps": (make_mipmaps, 4, [2, 3]),
}


@pytest.mark.parametrize("name", COPIES)
def test_unset_texels_travel_and_are_a_warning_when_read_back(name):
    copy, side, expected = COPIES[name]
    warned = []
    with sanitizing() as watcher:
        copy(*image(4, levels=2))
        for row in range(side):
            GL.glReadPixels(0, row, side, 1, GL.GL_RGBA, GL.GL_FLOAT)
            warned += [row for each in watcher.report.warnings if each.kind == "uninitialised"]
            assert watcher.report.errors == []
            watcher.report.found.clear()
    assert (warned, watcher.report.not_run) == (expected, [])


@pytest.mark.parametrize("last", [1, 2])
def test_mipmaps_are_made_only_up_to_the_last_level(last):
    with sanitizing() as watcher:
        image(8, levels=3)
        GL.glTexParameteri(FLAT, GL.GL_TEXTURE_MAX_LEVEL, last)
        GL.glGenerateMipmap(FLAT)
        GL.glGetTexImage(FLAT, 2, *FLOATS)
    assert [each.kind for each in watcher.report.warnings] == ["uninitialised"] * (last < 2)


def test_a_later_level_that_is_unset_is_traced_to_its_call():
    with sanitize() as run:
        bind_all()
        image(8, levels=2)
        GL.glTexParameteri(FLAT, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST_MIPMAP_NEAREST)
        compute(shader_with("result[i] = textureLod(picture, vec2(0.4), 1.0).r;"))
        GL.glDispatchCompute(4, 1, 1)
    assert [each.other_line for each in run.findings] == [image.__code__.co_firstlineno + 3]


@pytest.mark.parametrize(("words", "warns"), [(200, False), (201, True)])
@pytest.mark.parametrize("is_mapped", [False, True])
def test_a_read_back_of_what_a_dispatch_has_left_out_names_the_dispatch(is_mapped, words, warns):
    with sanitize() as run:
        bind_all()
        buffer_of(1024, 2)
        compute(shader_with("if (i < 200u) result[i] = 0.0;"))
        line, _ = here(), GL.glDispatchCompute(4, 1, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        if is_mapped:
            GL.glMapBufferRange(STORAGE, 0, 4 * words, GL.GL_MAP_READ_BIT)
        else:
            GL.glGetBufferSubData(STORAGE, 0, 4 * words)
    assert [(each.line, "1 of the 201 words" in each.message) for each in run.warnings] == [
        (line, True)
    ] * warns


@pytest.mark.parametrize("written", [200, 256])
@pytest.mark.parametrize("is_texture", [False, True])
def test_values_that_were_never_written_do_not_match(is_texture, written):
    with sanitize() as run:
        bind_all()
        buffer = buffer_of(1024, 2)
        GL.glBindTexture(FLAT, texture := GL.glGenTextures(1))
        GL.glTexStorage2D(FLAT, 1, GL.GL_R32F, 16, 16)
        GL.glBindImageTexture(1, texture, 0, False, 0, GL.GL_WRITE_ONLY, GL.GL_R32F)
        compute(shader_with(f"if (i < {written}u) {{ result[i] = 0.0; imageStore(target, at, vec4(0)); }}"))
        GL.glDispatchCompute(4, 1, 1)
        check, name = (run.assert_texture_matches, texture) if is_texture else (run.assert_matches, buffer)
        if written == 256:
            check(name, np.zeros((16, 16)))
        else:
            with pytest.raises(AssertionError, match=r"56 of 256 values were never written.*index \(12, 8\)"):
                check(name, np.zeros((16, 16)))


def test_padding_that_was_never_written_is_not_compared():
    with sanitize() as run:
        bind_all()
        buffer = buffer_of(4096, 5)
        compute(shader_with("layout(std430, binding = 5) buffer A { vec3 a[]; };\n---\na[i] = vec3(1);"))
        GL.glDispatchCompute(4, 1, 1)
        run.assert_matches(buffer, np.ones((256, 3)))


CLEARS = {
    "floats": lambda: GL.glClear(COLOUR),
    "signed": lambda: GL.glClearBufferiv(GL.GL_COLOR, 0, np.ones(4, "i4")),
    "unsigned": lambda: GL.glClearBufferuiv(GL.GL_COLOR, 0, np.ones(4, "u4")),
}


@pytest.mark.parametrize("clears", ["floats", "unsigned", "signed floats", "signed", "floats signed"])
def test_only_a_clear_of_its_own_kind_fills_an_integer_target(clears):
    with sanitize() as run:
        bind_all()
        image(form=GL.GL_R32I)
        for each in clears.split():
            (last := CLEARS[each])()
        compute(shader_with("uniform isampler2D ids;\n---\nresult[i] = texelFetch(ids, at / 2, 0).r;"))
        GL.glDispatchCompute(4, 1, 1)
    expected = [("uninitialised", last.__code__.co_firstlineno, "clear it with glClearBufferiv")]
    assert [(each.kind, each.line, each.cure) for each in run.findings] == expected * (
        last != CLEARS["signed"]
    )
    assert run.warnings == []


@pytest.mark.parametrize(
    ("bit", "writes", "words"),
    [
        (0, True, "leaves it out"),
        (GL.GL_DEPTH_BUFFER_BIT, False, "write mask"),
        (GL.GL_DEPTH_BUFFER_BIT, True, ""),
    ],
)
def test_the_clear_that_misses_the_depth_is_named(bit, writes, words):
    with sanitize() as run:
        framebuffer(cleared=False)
        GL.glDepthMask(writes)
        line, _ = here(), GL.glClear(COLOUR | bit)
        GL.glEnable(GL.GL_DEPTH_TEST)
        use()
        triangles(cover())
        GL.glReadPixels(0, 0, WIDTH, HEIGHT, GL.GL_RGBA, GL.GL_FLOAT)
    assert [(each.line, words in each.message) for each in run.findings] == [(line, True)] * bool(words)
    assert run.warnings == []
