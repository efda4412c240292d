"""Where an input is only loosely known, the lighting's twin must hold the result for every value of it."""

import numpy as np
import pytest

from glports.cpu_reference.bounded import Num, Vec
from glports.cpu_reference.bounded.cones import components, cone_of, cosine, mirror_image, sine_squared
from glports.cpu_reference.lighting.twin import tone_mapped


def loosely_known(random, middle, radius):
    """The bounded vector, and values of it, a good share of which lie on its corners."""
    values = middle + radius * random.uniform(-2, 2, (300, 3)).clip(-1, 1)
    return Vec(*map(Num, middle.tolist(), radius.tolist())), values


def assert_holds(bound, values):
    if isinstance(bound, Vec):
        for each, column in zip((bound.x, bound.y, bound.z), values.T, strict=True):
            assert_holds(each, column)
    else:
        assert np.abs(values - bound.value).max() <= bound.radius


@pytest.mark.parametrize("looseness", [0, 1e-4, 0.1, 1])
def test_a_cone_holds_every_direction_and_what_follows_from_it(looseness):
    random = np.random.default_rng(0)
    for _ in range(60):
        pair = [loosely_known(random, random.normal(size=3), looseness * random.random(3)) for _ in "nv"]
        normal, view = (cone_of(bound) for bound, _ in pair)
        n, v = (values / np.linalg.norm(values, axis=1, keepdims=True) for _, values in pair)
        assert_holds(components(normal), n)
        assert_holds(cosine(normal, view), cosines := np.vecdot(n, v))
        assert_holds(sine_squared(normal, view), 1 - cosines**2)
        assert_holds(components(mirror_image(view, normal)), 2 * cosines[:, None] * n - v)


def test_a_reflection_only_doubles_the_doubt():
    normal = cone_of(Vec(Num(1.0, 0.0), Num(0.0, 0.1), Num(0.0, 0.0)))
    view = cone_of(Vec(Num(1.0, 0.0), Num(1.0, 0.0), Num(1.0, 0.0)))
    assert mirror_image(view, normal).angle == pytest.approx(0.2, rel=0.01)


def pbr_neutral(light):
    least = light.min(axis=1, keepdims=True)
    colour = light - np.where(least < 0.08, least - 6.25 * least**2, 0.04)
    peak = colour.max(axis=1, keepdims=True).clip(0.76)
    new_peak = 1 - 0.24**2 / (peak - 0.52)
    white = 1 - 1 / (0.15 * (peak - new_peak) + 1)
    return colour * new_peak / peak * (1 - white) + new_peak * white


@pytest.mark.parametrize("looseness", [0, 0.1, 1])
def test_the_tones_hold_for_any_light_in_a_range(looseness):
    random = np.random.default_rng(0)
    for _ in range(100):
        middle = random.random(3) * 10 ** random.uniform(-2, 3)
        bound, values = loosely_known(random, middle, looseness * random.random(3) * middle)
        assert_holds(tone_mapped(bound), pbr_neutral(values))


def test_a_colour_that_may_be_in_a_highlight_is_still_not_black():
    shown = tone_mapped(Vec(*[Num(500.5, 500.0)] * 3))
    assert shown.x.value - shown.x.radius > 0.2
