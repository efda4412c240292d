"""Each part of an effect means what it says: against closed forms, in every port and in every simulator."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from helpers import on_gl, running, stepped

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.particles import effects, scenes
from glports.cpu_reference.particles.effects import (
    Ageing,
    BoxPosition,
    BoxVelocity,
    Burst,
    Drag,
    Effect,
    Emitter,
    Euler,
    Floor,
    Life,
    Size,
    SphereVelocity,
    Turbulence,
    with_slips,
)
from glports.tools.catalog import find
from glports.tools.catalog.effects import RECIPE_OF, register
from glports.tools.check.cases import CPU, Case, check_simulator

PORTS = list(RECIPE_OF)


@pytest.fixture
def scene_with():
    stock = dict(scenes.EFFECTS), dict(scenes.SCENES)

    def make(port, effect, count, **look):
        def mine(p, t, count):
            return effect(t) if callable(effect) else effect

        scenes.effect(count=count, show_steps=3, **look)(mine)
        recipe = RECIPE_OF[port]("mine")
        return replace(recipe.build(recipe.params, count, 0), name="mine")

    yield make
    register(*stock)


@pytest.fixture(params=["particles", on_gl("particles_gpu")])
def start(request, scene_with):
    """Every port steps by the one's simulator, or by the other's shaders."""
    port = request.param
    if port == "particles_gpu":
        request.getfixturevalue("needs")(port)
        request.getfixturevalue("gl_context")

    @contextmanager
    def begin(effect, count):
        with running(port, scene_with(port, effect, count), CPU if port == "particles" else None) as stepper:
            yield stepper

    return begin


def at_once(births, *generators):
    return [Emitter(0, [Life(99, 99), *generators], [Burst(births)])]


def thrown(*velocity, place=(0, 0, 0)):
    return at_once(1, BoxPosition(place), BoxVelocity(velocity, velocity))


def test_an_emitter_keeps_its_fractions(start):
    with start(Effect([Emitter(30, []), Emitter(0.5, []), Emitter(100, [])], []), 999) as system:
        assert stepped(system, 120)["born"] == 60 + 1 + 200


def test_bursts(start):
    with start(Effect([Emitter(0, [], [Burst(40, at=0.1, every=0.5)])], []), 999) as system:
        assert [stepped(system, steps)["born"] for steps in (6, 1, 29, 1)] == [0, 40, 40, 80]


def test_gravity_is_an_acceleration(start):
    with start(Effect(thrown(0, 0, 0), [Euler((0, -9.8, 0))]), 9) as system:
        state = stepped(system, 60)
    assert state["velocity"][0, 1] == pytest.approx(-9.8, rel=1e-5)
    assert state["position"][0, 1] == pytest.approx(-9.8 / 2 * 61 / 60, rel=1e-5)  # by semi-implicit Euler


@pytest.mark.parametrize(("before", "after"), [(-2.0, 0.5), (3.0, 3.0)])
def test_the_floor_lifts_out_and_bounces_only_what_falls(before, after, start):
    with start(Effect(thrown(1, before, 0, place=(0, -5, 0)), [Floor(-1, 0.25)]), 9) as system:
        state = stepped(system, 1)
    assert (state["position"][0, 1], *state["velocity"][0, :2]) == (-1, 1, after)


def test_what_has_stopped_bouncing_stays_on_the_floor(start):
    with start(Effect(thrown(0, 0, 0, place=(0, 0.3, 0)), [Euler((0, -9.8, 0)), Floor()]), 9) as system:
        assert stepped(system, 300)["position"][0, 1] == 0


def test_nothing_skips_a_step_of_ageing(start):
    with start(Effect(at_once(500, Life(0.05, 1.0)), [Ageing()]), 500) as system:
        left, whole = stepped(system, 30)["time"][:, :2].T
    assert 200 < len(left) < 320 and whole - left == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("slips", [False, True])
def test_a_sphere_of_directions_is_even(slips, start):
    """On a sphere each coordinate is uniform, as Archimedes found."""
    effect = Effect(at_once(20_000, SphereVelocity(2, 2)), [])
    with start(with_slips(effect) if slips else effect, 20_000) as system:
        directions = stepped(system, 1)["velocity"][:, :3] / 2
    assert np.linalg.norm(directions, axis=1) == pytest.approx(1, abs=2e-3)
    furthest = np.abs(np.sort(directions, axis=0).T - np.linspace(-1, 1, 20_000)).max()
    assert furthest > 0.2 if slips else furthest < 0.03


def test_drag_is_exponential(start):
    with start(Effect(thrown(3, -4, 0), [Drag(1.7)]), 9) as system:
        assert stepped(system, 90)["velocity"][0, :2] == pytest.approx(
            np.exp(-1.7 * 1.5) * np.array([3, -4]), rel=1e-4
        )


def test_turbulence_has_its_strength_and_neither_gathers_nor_thins(start):
    cloud = at_once(100_000, BoxPosition((0, 0, 0), (2, 2, 2)))
    with start(Effect(cloud, [Turbulence(0.6, 0.4)]), 100_000) as system:
        first, second, last = (stepped(system, steps)["position"][:, :3] for steps in (1, 1, 58))
    assert np.sqrt(((second - first) ** 2).sum(axis=1).mean()) * 60 == pytest.approx(0.6, rel=0.02)
    assert np.linalg.norm(last - first, axis=1).mean() > 0.25  # more than a cell
    # Points that are spread at random give counts whose variance is their mean.
    counts, _ = np.histogramdd(last, 10, [(-1, 1)] * 3)
    assert counts.mean() == pytest.approx(12.5, rel=0.03) and counts.var() == pytest.approx(12.5, rel=0.15)


def everything(t):
    box = effects.BoxPosition((0, 0, 0), (0.3, 0.2, 0.2))
    tint = effects.Colours((0, 0, 0, 0.3), (2, 1, 1, 1), (0, 0, 0, 0), (1, 1, 1, 0.5))
    emitters = [
        Emitter(
            200, [box, tint, SphereVelocity(0.2, 2), Size(0.05, 0.12), Life(0.03, 0.1)], [Burst(9, 0.03)]
        ),
        Emitter(
            45, [effects.RoundPosition((0, 0, 0), 0.2, 0.3), effects.VelocityFromPosition((0, 0, 1), 0, 1)]
        ),
        Emitter(70, [box, BoxVelocity((0, -1, 0), (1, 1, 1))]),
    ]
    pull = effects.Attractors([(0.1, 0.5, 0, 0.3)])
    colouring = effects.ColourByVelocity(), effects.ColourByPosition(), effects.ColourByAge()
    moving = pull, Drag(2), Euler((0, -9.8, 0)), Turbulence(0.5, 0.3), Floor(-0.1)
    return Effect(emitters, [Ageing(), *moving, *colouring])


def test_that_effect_has_every_part():
    kinds = {each for each in vars(effects).values() if isinstance(each, type) and issubclass(each, tuple)}
    assert kinds - {type(each) for each in effects.parts_of(everything(0))} == {Effect, Emitter, Burst}


@pytest.mark.parametrize("port", PORTS)
def test_every_part_in_every_simulator(port, scene_with):
    assert check_simulator(Case(find(port), CPU, scene_with(port, everything, 60), 8)).result


SPRITE = np.random.default_rng(0).integers(100, 130, (6, 8, 4), np.uint8)
LOOKS = {
    "size alone": {},
    "all": {"blend": "alpha", "sprite": SPRITE, "tiles": (2, 1), "spin": 3, "softness": 0},
}


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("port", PORTS)
def test_every_part_and_look_in_every_variant(port, look, scene_with, needs, gl_context):
    from glports.tools.check.portcheck import check_port

    needs(port)
    entry, scene = find(port), scene_with(port, everything, 60, **LOOKS[look])
    for variant in entry.spec.variants:
        if not entry.obstacle(variant, gl_context):
            checked = check_port(Case(entry, variant, scene, 6))
            assert checked.result and checked.canvas.covered.sum() > 50, variant
            assert "smoke/billboard.frag" in checked.slots


def test_a_size_that_comes_late_is_refused_with_the_remedy(start):
    with start(lambda t: Effect([Emitter(60, [Size(1, 1)] if t > 0.1 else [])], []), 99) as system:
        stepped(system, 5)
        with pytest.raises(CannotRun, match='blend="add"'):
            stepped(system, 5)
