"""A draw reads back only what it touches, and nothing is missed or wrongly reported for that."""

import gc

import numpy as np
import pytest
from OpenGL import GL
from sanitizer.rig import sanitizing, texture_of

from glports.ports.support.driver import has_extension
from glports.tools.sanitizer import command_run
from glports.tools.sanitizer.command_run import CommandRun
from glports.tools.sanitizer.intercept import gl as unwatched
from glports.tools.sanitizer.intercept.functions import family_of
from glports.tools.sanitizer.snapshot.formats import ReadbackFormat
from glports.tools.sanitizer.snapshot.texel_cache import CHANGE_NO_TEXEL
from glports.tools.sanitizer.watcher import FOLLOWED

from .scene import feed, triangles, use

SIDE, DRAWS = 400, 12
BUFFERS = GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT
FROM_C = unwatched.GL  # its calls are not seen
TEXTURED = "colour = sqrt(texture(picture, tint.xy)) + 0.1 * tint;"


def large_target(kind):
    """Return the texture that holds its colours, if one does."""
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
    points = {GL.GL_DEPTH_ATTACHMENT: GL.GL_DEPTH_COMPONENT24, GL.GL_COLOR_ATTACHMENT0: GL.GL_RGBA8}
    for point, form in points.items():
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, name := GL.glGenRenderbuffers(1))
        GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, 4 * (kind == "samples"), form, SIDE, SIDE)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, point, GL.GL_RENDERBUFFER, name)
    texture = None
    if kind == "texture":
        texture = texture_of(np.zeros((SIDE, SIDE, 4), "f4"), GL.GL_RGBA16F, GL.GL_RGBA)
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
    elif kind == "layer":
        GL.glBindTexture(GL.GL_TEXTURE_2D_ARRAY, texture := GL.glGenTextures(1))
        layers = GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, np.zeros((3, SIDE, SIDE, 4), "u1")
        GL.glTexImage3D(GL.GL_TEXTURE_2D_ARRAY, 0, GL.GL_RGBA8, SIDE, SIDE, 3, 0, *layers)
        GL.glFramebufferTextureLayer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0, 1)
    GL.glViewport(0, 0, SIDE, SIDE)
    GL.glClear(BUFFERS)
    return texture


def scene(kind="renderbuffer"):
    """Return a function that draws one of some small, blended triangles, which overlap."""
    target = large_target(kind)
    picture = texture_of(np.full((256, 256), 0.25, "f4"))
    program = use(TEXTURED, "out vec4 colour; uniform sampler2D picture;")
    GL.glEnable(GL.GL_DEPTH_TEST)
    GL.glEnable(GL.GL_BLEND)
    GL.glBlendFunc(GL.GL_CONSTANT_ALPHA, GL.GL_ONE_MINUS_CONSTANT_ALPHA)
    GL.glBlendColor(0, 0, 0, 0.5)

    def draw(number):
        random = np.random.default_rng(number)
        corners = random.uniform(-0.1, 0.1, 3) + [(-0.1, -0.1, 0), (0.1, -0.08, 0), (0, 0.1, 0)]
        feed(corners, random.random((3, 4)))
        triangles(3)

    draw.target, draw.picture, draw.program = target, picture, program
    return draw


def fill(binding, value):
    texels = np.full((256, 256), value, "f4")
    binding.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, 256, 256, GL.GL_RED, GL.GL_FLOAT, texels)


def paint_from_c(x, y):
    FROM_C.glEnable(GL.GL_SCISSOR_TEST)
    FROM_C.glScissor(x, y, 2, 2)
    FROM_C.glClearBufferfv(GL.GL_COLOR, 0, np.ones(4, "f4"))
    FROM_C.glDisable(GL.GL_SCISSOR_TEST)


def assert_clean(report):
    assert (list(report.found.values()), report.not_run) == ([], [])
    assert not any("differ" in each for each in report.not_judged)


@pytest.fixture
def converted(monkeypatch):
    """The number of values in each read of texels that has changed."""
    sizes, words = [], ReadbackFormat.words
    monkeypatch.setattr(
        ReadbackFormat, "words", lambda self, texels: sizes.append(texels.size) or words(self, texels)
    )
    return sizes


@pytest.mark.parametrize("kind", ["renderbuffer", "texture", "layer"])
def test_later_draws_read_only_their_rectangles_and_compare_as_much(kind, converted):
    counts = []
    for has_listener in (True, False):  # with one, every attachment is read whole
        with sanitizing() as watcher:
            watcher.listeners += [lambda run: None] * has_listener
            draw = scene(kind)
            draw(0)
            converted.clear()
            for number in range(1, DRAWS):
                draw(number)
            largest = max(converted)
        assert_clean(watcher.report)
        counts.append(watcher.report.compared)
        reads_parts = kind == "renderbuffer" or has_extension("GL_ARB_get_texture_sub_image")
        assert (largest < SIDE * SIDE / 10) == (reads_parts and not has_listener)
    assert counts[0] == counts[1] > 5000


def test_with_multisampling_later_draws_read_only_their_rectangles_and_a_fault_is_found(converted):
    if GL.glGetIntegerv(GL.GL_MAX_SAMPLES) < 4:
        pytest.skip("not run: it needs four samples")
    with sanitizing() as watcher:
        draw = scene("samples")
        draw(0)
        converted.clear()
        for number in range(1, DRAWS):
            draw(number)
        assert max(converted) < SIDE * SIDE / 10
        assert_clean(watcher.report)
        use("colour = sqrt(-tint);")
        draw(0)
    assert [each.kind for each in watcher.report.errors] == ["undefined"]


def test_a_texture_is_read_twice_for_many_draws(monkeypatch):
    with sanitizing():
        draw, reads, get_image = scene(), [], FROM_C.glGetTexImage
        monkeypatch.setattr(FROM_C, "glGetTexImage", lambda *given: reads.append(given) or get_image(*given))
        for number in range(DRAWS):
            draw(number)
    assert len(reads) == 2  # for the first draw, and after the last


def report_of_a_change(binding, before, after):
    with sanitizing() as watcher:
        draw = scene()
        fill(GL, before)
        GL.glDisable(GL.GL_DEPTH_TEST)
        for number in range(5):
            if number == 3:
                fill(binding, after)
            draw(number)
    return watcher.report


@pytest.mark.parametrize(("texel", "kinds"), [(0.81, []), (-1, ["undefined"])])
def test_a_texture_that_is_uploaded_between_draws_is_read_again(texel, kinds):
    report = report_of_a_change(GL, 0.25, texel)
    assert ([each.kind for each in report.found.values()], report.not_run) == (kinds, [])


@pytest.mark.parametrize(
    ("before", "after"), [(0.25, 0.81), (0, 1e-20)], ids=["seen", "unseen in the pixels"]
)
def test_a_texture_that_c_changes_between_draws_is_no_pass_and_no_disagreement(before, after):
    report = report_of_a_change(FROM_C, before, after)
    assert not report.found
    assert "a call from C" in report.not_run[0]


@pytest.mark.parametrize("ending", ["deleted", "restored"])
def test_pixels_that_are_not_compared_do_not_vouch_for_a_texture(ending):
    with sanitizing() as watcher:
        draw = scene()
        GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_LINE)
        draw(0)
        fill(FROM_C, -1)
        draw(1)
        if ending == "deleted":
            FROM_C.glDeleteTextures(1, np.array([draw.picture], "u4"))
        else:
            fill(FROM_C, 0.25)
    assert [each.kind for each in watcher.report.errors] == ["undefined"]


def test_mipmaps_that_c_makes_between_draws_complete_the_texture():
    with sanitizing() as watcher:
        draw = scene()
        draw(0)
        FROM_C.glGenerateMipmap(GL.GL_TEXTURE_2D)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
        draw(1)
    assert not watcher.report.found  # a driver may count its making of mipmaps as unseen work


@pytest.mark.parametrize("name", ["glMultiTexSubImage2DEXT", "glGenerateMultiTexMipmapEXT", "glAccum"])
def test_the_rarer_calls_that_write_texels_end_a_series(name):
    assert family_of(name) in FOLLOWED - CHANGE_NO_TEXEL


def test_no_finaliser_deletes_a_texture_while_the_cache_is_checked():
    class Garbage:
        def __init__(self, texture):
            self.texture, self.cycle = texture, self

        def __del__(self):
            GL.glDeleteTextures([self.texture])

    thresholds = gc.get_threshold()
    with sanitizing() as watcher:
        scene()(0)
        for allocations in range(1, 120, 4):  # so that the collector comes due at each point of the check
            texture = texture_of(np.ones((8, 8), "f4"))
            triangles(3), triangles(3)
            gc.collect(0)
            Garbage(texture)
            gc.set_threshold(allocations)
            try:
                GL.glClear(BUFFERS)
            finally:
                gc.set_threshold(*thresholds)
            gc.collect(1)
    assert_clean(watcher.report)


def test_a_texture_that_c_enlarges_is_not_read_back_into_too_small_an_array():
    with sanitizing() as watcher:
        draw = scene()
        draw(0), draw(1)
        texels = np.zeros((2048, 2048), "f4")
        FROM_C.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_R32F, 2048, 2048, 0, GL.GL_RED, GL.GL_FLOAT, texels)
    assert not watcher.report.found


def test_a_fault_is_not_reported_of_texels_that_c_has_replaced():
    with sanitizing() as watcher:
        draw = scene()
        fill(GL, -1)
        use("colour = texture(picture, tint.xy);", "out vec4 colour; uniform sampler2D picture;")
        draw(0)
        fill(FROM_C, 1)
        GL.glUseProgram(draw.program)
        draw(1)
    assert_clean(watcher.report)


def test_a_target_that_c_clears_before_each_frame_is_no_fault():
    with sanitizing() as watcher:
        draw = scene()
        for number in range(DRAWS):
            if number % 4 == 0:
                FROM_C.glClear(BUFFERS)
            draw(number % 4)
        FROM_C.glClear(BUFFERS)
    assert_clean(watcher.report)


@pytest.mark.parametrize("faulty", [0, 5, DRAWS - 1])
@pytest.mark.parametrize("pixel", [(3, SIDE - 3), (SIDE // 2, SIDE // 2)], ids=["far off", "near by"])
def test_a_driver_that_writes_a_stray_pixel_never_passes(faulty, pixel, monkeypatch):
    send = CommandRun.send_to_driver
    with sanitizing() as watcher:
        draw = scene()
        for number in range(DRAWS):
            with monkeypatch.context() as patch:
                if number == faulty:
                    patch.setattr(CommandRun, "send_to_driver", lambda run: send(run) or paint_from_c(*pixel))
                draw(number)
    report = watcher.report
    is_blamed = [each.kind for each in report.errors] == ["disagrees"]
    assert is_blamed or (faulty and "a fault of the driver's" in report.not_run[0])


def test_a_later_pass_samples_all_that_was_drawn():
    with sanitizing() as watcher:
        draw = scene("texture")
        first = GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING)
        large_target("renderbuffer")
        second = GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING)
        copy = use(
            "colour = texelFetch(picture, ivec2(gl_FragCoord.xy), 0);",
            "out vec4 colour; uniform sampler2D picture;",
        )
        GL.glDisable(GL.GL_DEPTH_TEST)
        for number in range(DRAWS):
            is_copy = number % 4 == 3
            GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, second if is_copy else first)
            GL.glBindTexture(GL.GL_TEXTURE_2D, draw.target if is_copy else draw.picture)
            GL.glUseProgram(copy if is_copy else draw.program)
            draw(number)
    assert_clean(watcher.report)


def test_a_still_scene_of_many_draws_is_not_run_again(monkeypatch):
    runs, run = [], command_run.run
    monkeypatch.setattr(command_run, "run", lambda *given: runs.append(given) or run(*given))
    with sanitizing() as watcher:
        scene()
        corners = np.random.default_rng(0).uniform(-0.3, 0.3, (3 * DRAWS, 3))
        feed(corners, np.abs(corners))
        for frame in range(3):
            runs.clear()
            GL.glClear(BUFFERS)
            for number in range(DRAWS):
                GL.glDrawArrays(GL.GL_TRIANGLES, 3 * number, 3)
            assert bool(runs) == (frame < 2)
    assert_clean(watcher.report)
