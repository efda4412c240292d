"""The depth and stencil tests, blending, masks, and targets of every kind."""

import numpy as np
import pytest
from OpenGL import GL

from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.tools.system import glslang
from pipeline.scene import agreeing, cover, feed, framebuffer, gl, scattered, triangles, use, watched

FUNCTIONS = ["LESS", "LEQUAL", "GREATER", "GEQUAL", "NOTEQUAL", "ALWAYS"]


@pytest.mark.parametrize("depth", ["DEPTH_COMPONENT16", "DEPTH24_STENCIL8", "DEPTH_COMPONENT32F"])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_depth_functions(function, depth):
    with agreeing():
        GL.glClearDepth(0.5)
        framebuffer(depth=depth)
        use()
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(gl(function))
        for seed in range(2):
            triangles(scattered(seed=seed))


def test_a_depth_pre_pass_is_seen_through():
    with agreeing(within=2) as report:
        framebuffer()
        use()
        GL.glEnable(GL.GL_DEPTH_TEST)
        triangles(scattered())
        GL.glDepthFunc(GL.GL_EQUAL)
        GL.glDepthMask(False)
        triangles(scattered())
    covered = (GL.glReadPixels(0, 0, 48, 37, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT) < 1).sum()
    assert report.runs[-1].outcome.statistics[Statistic.PASSED] == pytest.approx(covered, rel=0.03)


@pytest.mark.parametrize("depth", ["", "tint.b", "1.4 * tint.b - 0.2"])
def test_a_depth_that_is_offset_or_written(depth):
    with agreeing(fails_on="softpipe" if "-" in depth else "no driver"):  # it does not clamp
        framebuffer()
        use(f"colour = tint; gl_FragDepth = {depth};" if depth else "colour = tint;")
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_POLYGON_OFFSET_FILL)
        GL.glPolygonOffset(0.2, 300)
        triangles(scattered())


@pytest.mark.parametrize(("units", "is_drawn"), [(-64, True), (0, False), (64, False)])
def test_a_decal_whose_offset_is_within_the_bound_of_its_depth(units, is_drawn):
    with watched() as report:
        framebuffer()
        use()
        GL.glEnable(GL.GL_DEPTH_TEST)
        # A near plane of 0.0001 leaves the depths so close to 1.
        feed([(x * w, y * w, w - 2e-4, w) for x, y, w in ((-1, -1, 2), (1, -1, 2), (0, 1, 3))], np.eye(3))
        triangles(3)
        GL.glEnable(GL.GL_POLYGON_OFFSET_FILL)
        GL.glPolygonOffset(np.sign(units), units)
        triangles(3)
    counts = report.runs[-1].outcome.statistics
    assert report.errors == [] and counts[Statistic.PASSED] == is_drawn * counts[Statistic.FRAGMENTS]


def test_a_gentle_slope_in_a_depth_of_16_bits():
    """softpipe drifts by more than the bound here, and that is told as a known fault."""
    with watched() as report:
        framebuffer(depth="DEPTH_COMPONENT16")
        use()
        GL.glEnable(GL.GL_DEPTH_TEST)
        feed([(x, y, 0.7 + 0.002 * x) for x, y in ((-1, -1), (3, -1), (-1, 3))], np.eye(3))
        triangles(3)
    assert report.errors == [] and report.compared
    assert len(report.warnings) == (GL.glGetString(GL.GL_RENDERER) == b"softpipe")


@pytest.mark.parametrize("operation", ["ZERO", "REPLACE", "INCR", "DECR", "INVERT", "INCR_WRAP", "DECR_WRAP"])
@pytest.mark.parametrize("place", range(3))
def test_stencil_operations(operation, place):
    operations = [GL.GL_KEEP, GL.GL_INCR, GL.GL_REPLACE]
    operations[place] = gl(operation)
    with agreeing(share=0.7):
        GL.glClearStencil(254 if "INCR" in operation else 1)
        framebuffer()
        use()
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_STENCIL_TEST)
        GL.glStencilFuncSeparate(GL.GL_FRONT, GL.GL_NOTEQUAL, 3, 0x0F)
        GL.glStencilFuncSeparate(GL.GL_BACK, GL.GL_LEQUAL, 1, 0xFF)
        GL.glStencilOpSeparate(GL.GL_FRONT, *operations)
        GL.glStencilOpSeparate(GL.GL_BACK, *operations[::-1])
        GL.glStencilMaskSeparate(GL.GL_BACK, 0x3F)
        triangles(scattered())


FACTORS = [
    *("ZERO", "ONE", "SRC_ALPHA_SATURATE"),
    *(
        f"{minus}{whose}_{what}"
        for minus in ("", "ONE_MINUS_")
        for whose in ("SRC", "DST", "CONSTANT", "SRC1")
        for what in ("COLOR", "ALPHA")
    ),
]
EQUATIONS = ["FUNC_ADD", "FUNC_SUBTRACT", "FUNC_REVERSE_SUBTRACT", "MIN", "MAX"]


@pytest.mark.parametrize("form", ["RGBA8", "RGBA32F"])
@pytest.mark.parametrize("number", range(len(FACTORS)))
def test_each_blend_factor_and_equation(number, form):
    factors = [gl(FACTORS[(number + step) % len(FACTORS)]) for step in (0, 5, 7, 3)]
    with agreeing(within=0.05 if form == "RGBA8" else 0.005, share=0.7):
        framebuffer(form)
        use(
            "colour = 1.2 * tint - 0.1; second = tint.abgr;",
            "layout(location = 0) out vec4 colour; layout(location = 0, index = 1) out vec4 second;",
        )
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendColor(0.1, 0.5, 0.9, 0.3)
        GL.glBlendFuncSeparate(*factors)
        GL.glBlendEquationSeparate(gl(EQUATIONS[number % 3]), gl(EQUATIONS[number % 5]))
        triangles(scattered(9))


@pytest.mark.parametrize("blends", [False, True])
@pytest.mark.parametrize(
    "form", ["R8", "RG16", "RGB8", "RGB10_A2", "RGBA16F", "R11F_G11F_B10F", "RGBA8_SNORM", "SRGB8_ALPHA8"]
)
def test_formats_of_targets(form, blends):
    with agreeing(within=0.1, share=0.6):
        GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)
        framebuffer(form)
        use("colour = 1.2 * tint;")
        (GL.glEnable if blends else GL.glDisable)(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
        triangles(scattered(9))


def test_an_srgb_target_is_plain_until_that_is_enabled():
    with agreeing():
        framebuffer("SRGB8_ALPHA8")
        use()
        triangles(cover())


def test_several_attachments_with_integers_and_masks():
    head = """layout(location = 2) out vec4 colour;
    layout(location = 0) out uvec2 id;
    layout(location = 1) out ivec4 wholes[1];"""
    with agreeing(share=0.9):
        framebuffer("RG32UI", "RGBA16I", "RGBA8", cleared=False)
        GL.glClearBufferuiv(GL.GL_COLOR, 0, np.zeros(4, "u4"))
        GL.glClearBufferiv(GL.GL_COLOR, 1, np.zeros(4, "i4"))
        GL.glClearBufferfv(GL.GL_COLOR, 2, np.zeros(4, "f4"))
        use(
            "colour = tint; id = uvec2(gl_FrontFacing, 4000000000u); wholes[0] = -ivec4(gl_FragCoord.xyxy);",
            head,
        )
        GL.glEnablei(GL.GL_BLEND, 2)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)
        GL.glColorMaski(1, True, False, True, False)
        triangles(scattered(9))


def test_a_wrong_pixel_is_laid_to_the_driver(monkeypatch):
    """The interpreter is given another constant than the driver is."""
    real = glslang.spirv_of
    monkeypatch.setattr(
        glslang, "spirv_of", lambda stage, texts: real(stage, [texts[0].replace("0.875", "0.885")])
    )
    with watched() as report:
        framebuffer()
        use("colour = 0.875 * tint;")
        triangles(cover())
    [finding] = report.errors
    assert (finding.kind, finding.place.text, finding.stage) == (
        "disagrees",
        "colour = 0.875 * tint;",
        "fragment",
    )
