"""How particles are drawn, against closed forms: sizes, sprites, the order, the fade and the roll-off."""

import numpy as np
import pytest
from OpenGL import GL
from PIL import Image
from pyglm import glm

from glports import CannotRun, Particles
from glports.cpu_reference.particles.effects import (
    Ageing,
    BoxPosition,
    BoxVelocity,
    Burst,
    ColourByAge,
    Colours,
    Effect,
    Emitter,
    Euler,
    Life,
    Size,
)
from glports.ports.support.target import target
from parts.scene import SIZE, SKY, cleared, covered, depths, picture, pixels

pytestmark = pytest.mark.usefixtures("stepping")

SOLID = np.full((2, 2, 4), 255, np.uint8)
AHEAD = glm.lookAt(glm.vec3(0, 0, 4), glm.vec3(0), glm.vec3(0, 1, 0))
BEHIND = glm.lookAt(glm.vec3(0, 0, -4), glm.vec3(0), glm.vec3(0, 1, 0))
LENS = glm.perspective(2 * np.arctan(0.25), 1.5, 1, 20)  # 32 pixels to a unit, at the origin
FLAT = glm.ortho(-1.5, 1.5, -1, 1, 1, 20)  # and this has as many everywhere
REVERSED = glm.scale(glm.vec3(1, 1, -1)) * LENS
MIDDLE = SIZE[1] // 2, SIZE[0] // 2


def puff(colour, place=(0, 0, 0), size=(1, 1), births=1, offset=(0, 0, 0)):
    generators = [BoxPosition(place, offset), Colours(*[colour] * 4), Size(*size), Life(2, 2)]
    return Emitter(0, generators, [Burst(births)])


def born(*emitters, capacity=50, blend="alpha", sprite=SOLID, **options):
    made = Particles(
        Effect(list(emitters), [Ageing(), ColourByAge()]), capacity, blend, sprite=sprite, **options
    )
    made.step(1 / 60)
    return made


def ids_as_drawn(smoke, stepping):
    """From far to near, along the z axis."""
    if stepping == "compute":
        return smoke._system.byproducts()["order"]["id"]
    picture(smoke, AHEAD, FLAT)
    uploaded = smoke._system.uploaded
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, uploaded.indices)
    slots = GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, 4 * len(uploaded.records)).view(np.uint32)
    return uploaded.records["id"][slots]


def test_a_size_is_in_the_worlds_units_and_goes_by_age():
    with born(puff((0, 0, 0, 1), size=(0.25, 1.25))) as smoke:
        smoke.step(59 / 60)
        assert covered(picture(smoke, AHEAD, LENS)).sum() == 24 * 24
        assert covered(picture(smoke, AHEAD, LENS, model=glm.translate(glm.vec3(0, 0, -4)))).sum() == 12 * 12
        assert covered(picture(smoke, AHEAD, FLAT, model=glm.scale(glm.vec3(5)))).sum() == 24 * 24


@pytest.mark.parametrize(("projection", "depth"), [(LENS, 1.0), (FLAT, 1.0), (REVERSED, 0.0)])
def test_the_nearer_covers_the_farther_from_either_side(projection, depth):
    with born(puff((1, 0, 0, 0.5), (0, 0, 0.5)), puff((0, 1, 0, 0.5), (0, 0, -0.5))) as smoke:
        for view, wanted in (AHEAD, (0.5, 0.25, 0)), (BEHIND, (0.25, 0.5, 0)):
            got = picture(smoke, view, projection, depth)[MIDDLE]
            assert got[:3] == pytest.approx(wanted + 0.25 * np.array(SKY[:3]), abs=0.006)


def test_black_smoke_is_black_and_white_smoke_is_white():
    for grey in 0, 1:
        with born(puff((grey, grey, grey, 1))) as smoke:
            assert picture(smoke, AHEAD, LENS)[MIDDLE].tolist() == [grey, grey, grey, 1]


def test_thin_smoke_builds_up_as_it_should():
    with born(puff((0, 0, 0, 0.002), size=(0.2, 0.2), births=1_500), capacity=1_500) as smoke:
        assert picture(smoke, AHEAD, FLAT)[MIDDLE][2] == pytest.approx(SKY[2] * 0.998**1_500, abs=0.004)


def test_a_flame_hides_only_by_its_alpha():
    with born(puff((8, 3, 0, 0.05))) as flame:
        wanted = np.array((0.4, 0.15, 0)) + 0.95 * np.array(SKY[:3])
        assert picture(flame, AHEAD, FLAT)[MIDDLE][:3] == pytest.approx(wanted, abs=0.006)


def test_at_equal_depths_the_younger_is_in_front():
    with born(puff((1, 0, 0, 1), births=3_000), puff((0, 1, 0, 1)), capacity=4_000) as smoke:
        smoke.step(0.1)
        assert picture(smoke, AHEAD, FLAT)[MIDDLE].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("alive", "capacity"),
    [(1, 1), (2, 2), (3, 900), (16, 16), (17, 17), (255, 257), (4_097, 5_000), (70_001, 70_001)],
)
def test_the_sort_gives_the_exact_order(alive, capacity, stepping):
    """Along an axis a depth is a coordinate, with no rounding."""
    flat, deep = (
        puff((1,) * 4, births=alive // 3),
        puff((1,) * 4, births=alive - alive // 3, offset=(1, 1, 1)),
    )
    with born(flat, deep, capacity=capacity) as smoke:
        state = smoke.read()
        order = ids_as_drawn(smoke, stepping)
    assert order.tolist() == state["id"][state["position"][:, 2].argsort(kind="stable")].tolist()
    assert len(state["id"]) == alive


def test_drawing_reads_nothing_back(monkeypatch):
    with born(puff((0, 0, 0, 1))) as smoke, cleared():
        with monkeypatch.context() as patch:
            for name in "glGetBufferSubData", "glMapBufferRange", "glReadPixels", "glGetTexImage", "glFinish":
                patch.delattr(GL, name)
            smoke.step(1 / 60)
            smoke.draw(AHEAD, LENS)
        assert covered(pixels()).any()


def depth_at(z, projection):
    clip = projection * AHEAD * glm.vec4(0, 0, z, 1)
    return clip.z / clip.w / 2 + 0.5


@pytest.mark.parametrize("projection", [FLAT, LENS, REVERSED])
@pytest.mark.parametrize(
    ("gap", "softness"), [(-0.1, 0.5), (0.1, 0.5), (0.3, 0.5), (0.3, 2), (0.7, 0.5), (0.01, 0)]
)
def test_a_particle_fades_as_a_surface_comes_close(gap, softness, projection):
    """In a perspective the fade is linear in the depth buffer's values, and so nearly in distance."""
    shown = np.clip(gap / max(softness, 1e-9) * (1 if projection is FLAT else 4 / (4 + gap)), 0, 1)
    with born(puff((0, 1, 0, 1)), softness=softness) as smoke, cleared(wall := depth_at(-gap, projection)):
        smoke.draw(AHEAD, projection)
        assert pixels()[MIDDLE][1] == pytest.approx(shown, abs=0.006)
        assert (depths() == np.float32(wall)).all()


@pytest.mark.parametrize("samples", [0, 4])
@pytest.mark.parametrize(
    "storage", [None, "DEPTH_COMPONENT16", "DEPTH_COMPONENT24", "DEPTH24_STENCIL8", "DEPTH32F_STENCIL8"]
)
def test_any_depth_buffer_and_any_viewport(storage, samples):
    from glports.ports.support.target import copy_into

    with born(puff((0, 1, 0, 1))) as smoke, target(SIZE) as resolved:
        picture(smoke)  # against float depths first, so that the copy must change its format
        with target(SIZE, samples=samples):
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, buffer := GL.glGenRenderbuffers(1))
            if storage:
                GL.glRenderbufferStorageMultisample(
                    GL.GL_RENDERBUFFER, samples, getattr(GL, f"GL_{storage}"), *SIZE
                )
            GL.glFramebufferRenderbuffer(
                GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, GL.GL_RENDERBUFFER, buffer if storage else 0
            )
            GL.glClearBufferfv(GL.GL_COLOR, 0, SKY)
            GL.glClearBufferfv(GL.GL_DEPTH, 0, [depth_at(-0.25, FLAT)])
            GL.glViewport(48, -8, 48, 32)
            smoke.draw(AHEAD, FLAT)
            copy_into(resolved, SIZE, SIZE)
            GL.glDeleteRenderbuffers(1, [buffer])
        green = pixels()[..., 1]
    assert (
        green[:16, 64:80] == pytest.approx(0.5 if storage else 1, abs=0.006)
        and np.count_nonzero(green) == 256
    )


def test_dense_light_rolls_off_and_keeps_its_hue():
    middles = []
    for births in 1, 2, 10, 100, 3_000:
        with born(puff((0.4, 0.16, 0.04, 1), births=births), capacity=3_000, blend="add") as light:
            middles.append(picture(light, AHEAD, FLAT)[MIDDLE][:3])
    alone = 1 - (1 - np.array(SKY[:3])) * (1 - np.array((0.4, 0.16, 0.04)))
    assert middles[0] == pytest.approx(alone, abs=0.006)
    assert (np.diff(middles, axis=0) > 0).all() and middles[3][0] < 0.99
    assert middles[-1][0] > 0.99 and middles[-1][1] < 0.85


def test_light_is_added_to_a_picture_of_floats():
    with born(puff((0.5, 0.25, 0, 1)), blend="add") as light, target(SIZE, GL.GL_RGBA16F):
        GL.glClearBufferfv(GL.GL_COLOR, 0, (4, 4, 4, 1))
        GL.glClearBufferfv(GL.GL_DEPTH, 0, [1])
        light.draw(AHEAD, FLAT)
        assert pixels()[MIDDLE][:3] == pytest.approx((4.5, 4.25, 4), abs=0.01)


def test_nothing_fades_against_the_sky():
    with born(puff((0, 1, 0, 1))) as smoke:
        assert picture(smoke, AHEAD, glm.ortho(-1.5, 1.5, -1, 1, 1, 4.05))[MIDDLE][1] == 1


def test_a_viewport_that_is_too_large_spoils_no_later_draw():
    with born(puff((0, 1, 0, 1))) as smoke:
        with cleared(), pytest.raises(CannotRun, match="glTexImage2D"):
            GL.glViewport(8, 0, GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE), 1)
            smoke.draw(AHEAD, FLAT)
        assert picture(smoke, AHEAD, FLAT)[MIDDLE][1] == 1


def test_a_runaway_particle_leaves_the_others_in_order(stepping):
    runaway = Emitter(0, [BoxPosition((3e38, 0, 0)), BoxVelocity(*[(3e38, 0, 0)] * 2)], [Burst(40)])
    cloud = puff((0, 0, 0, 1), births=900, offset=(1, 1, 1))
    with Particles(Effect([cloud, runaway, cloud], [Euler()]), 2_000, "alpha") as smoke:
        smoke.step(0.5)
        assert covered(picture(smoke, AHEAD, FLAT)).any() and np.isinf(smoke.read()["position"]).sum() == 40
        if stepping == "compute":
            order = smoke._system.byproducts()["order"]
            assert len(set(order["id"])) == 1_840 and (np.diff(order["depth"]) <= 0).all()
        state, ids = smoke.read(), ids_as_drawn(smoke, stepping)
    finite = np.isfinite(state["position"]).all(axis=1)
    far_to_near = state["id"][finite][state["position"][finite, 2].argsort(kind="stable")]
    assert ids[np.isin(ids, far_to_near)].tolist() == far_to_near.tolist()


def test_a_sprite_is_upright_and_its_tiles_take_turns():
    quarters = np.array(
        [[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (255, 255, 255, 0)]], np.uint8
    )
    Image.fromarray(quarters.repeat(16, 0).repeat(16, 1)).save("my sprite.png")
    with born(puff((1, 1, 1, 1)), sprite="my sprite.png") as whole:
        got = picture(whole, AHEAD, FLAT)[[40, 40, 24, 24], [40, 56, 40, 56], :3]
    np.testing.assert_allclose(got, [(1, 0, 0), (0, 1, 0), (0, 0, 1), SKY[:3]], atol=0.003)
    row = [puff((1, 1, 1, 1), (x, 0, 0), (0.4, 0.4)) for x in (-1, -0.5, 0, 0.5, 1)]
    with born(*row, sprite="my sprite.png", tiles=(2, 2)) as tiled:
        np.testing.assert_allclose(picture(tiled, AHEAD, FLAT)[32, 16:81:16, :3], [*got, got[0]], atol=0.003)


def test_only_the_dense_part_of_a_sprite_casts_a_shadow():
    with born(puff((0, 0, 0, 1)), sprite=None) as smoke, cleared():
        GL.glDrawBuffer(GL.GL_NONE)
        smoke.draw(AHEAD, FLAT)
        assert (depths() < 1).sum() == pytest.approx(
            np.pi * 16**2 / 2, rel=0.08
        )  # where (1 - r²)² is over 1/4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sprite": "none.png"}, "none.png is missing"),
        ({"sprite": np.zeros((4, 4, 3), np.uint8)}, r"uint8 of shape \(height, width, 4\)"),
        ({"sprite": np.zeros((0, 4, 4), np.uint8)}, "too few texels"),
        ({"tiles": (3, 1)}, "too few texels"),
        ({"tiles": 2}, r"tiles must be \(columns, rows\)"),
        ({"sprite": None, "tiles": (2, 2)}, "there is none"),
        ({"spin": np.nan}, "spin must be a number"),
        ({"softness": -1}, "softness must be a number"),
    ],
)
def test_a_bad_look_is_named(options, words):
    with pytest.raises(CannotRun, match=words):
        born(**options)
