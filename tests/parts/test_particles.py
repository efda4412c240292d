"""An effect in a part, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from pyglm import glm

from glports import CannotRun, Particles
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.particles.effects import (
    Ageing,
    Attractors,
    BoxPosition,
    Burst,
    ColourByPosition,
    Drag,
    Effect,
    Emitter,
    Euler,
    Life,
    Size,
    Turbulence,
)
from glports.cpu_reference.particles.scenes import BACKGROUND, EFFECTS, SCENES
from glports.cpu_reference.particles_gpu.picture import picture as twin_picture
from glports.cpu_reference.scene import View
from glports.tools.api import check_step
from glports.tools.check.faults import raster_of
from parts import host
from parts.scene import for_the_twin, particles

pytestmark = pytest.mark.usefixtures("stepping")


def steady(*rates, place=(0, 0, 0), updaters=()):
    return Effect([Emitter(rate, [BoxPosition(place), Life(9, 9)]) for rate in rates], [Ageing(), *updaters])


def alive(sparks):
    return len(sparks.read()["position"])


@pytest.mark.parametrize("rates", [(30,), (0.5,), (100, 7), (0,)])
def test_a_rate_is_in_births_a_second(rates):
    with Particles(steady(*rates), 1_000) as sparks:
        for _ in range(120):
            sparks.effect = steady(*rates)  # a new effect in every frame keeps the fractions too
            sparks.step(1 / 60)
        assert alive(sparks) == 2 * sum(rates)


def test_gravity_is_an_acceleration():
    with Particles(steady(0.1, updaters=[Euler((0, -9.8, 0))]), 10) as sparks:
        sparks.step(1.0)
        state = sparks.read()
    assert state["velocity"][0, 1] == pytest.approx(-9.8, rel=1e-5)
    assert state["position"][0, 1] == pytest.approx(-9.8 / 2 * 61 / 60, rel=1e-5)  # by semi-implicit Euler


def test_a_burst_goes_to_the_first_emitters_next_step_and_stops_at_the_capacity():
    effect = Effect([*steady(0, place=(1, 2, 3)).emitters, *steady(0).emitters], [])
    with Particles(effect, 50) as sparks:
        sparks.burst(7)
        sparks.burst(5)
        sparks.step(0.001)
        assert alive(sparks) == 0
        assert check_step(sparks)
        sparks.step(0.5)
        assert sparks.read()["position"].tolist() == [[1, 2, 3]] * 12
        sparks.burst(10**9)
        assert check_step(sparks) and alive(sparks) == 50


def test_the_effect_may_be_replaced():
    with Particles(steady(60), 100) as sparks:
        sparks.step(1 / 60)
        sparks.effect = moved = steady(60, place=glm.vec3(1, 0, 0))
        sparks.step(1 / 60)
        assert sparks.effect is moved and sparks.read()["position"][:, 0].tolist() == [0, 1]


def test_a_change_within_the_effect_counts_and_is_looked_over():
    with Particles(steady(60), 100) as sparks:
        sparks.effect.emitters[0].generators.append(BoxPosition(place := np.array([5.0, 0, 0])))
        sparks.step(1 / 60)
        place[0] = np.nan
        with pytest.raises(CannotRun, match="centre of BoxPosition"):
            sparks.step(1 / 60)
        assert sparks.read()["position"].tolist() == [[5, 0, 0]]


def test_a_seed_changes_the_run():
    with particles(seed=1) as first, particles(seed=2) as second:
        first.step(0.1)
        second.step(0.1)
        assert (first.read()["position"] != second.read()["position"]).all()


@pytest.mark.parametrize("name", ["attractors", "fountain", "burst", "tunnel"])
def test_every_stock_piece_agrees_with_the_twin(name):
    with Particles(EFFECTS[name](SCENES[name].params, 0.3, 500), 500) as sparks:
        sparks.step(0.7)
        assert check_step(sparks)


def test_nothing_to_compare_is_no_pass():
    with Particles(steady(0), 10) as sparks:
        assert "nothing was compared" in check_step(sparks).failure
    with pytest.raises(CannotRun, match="not str"):
        check_step("sparks")


def test_the_twin_agrees_with_its_picture():
    camera = Camera(View(eye=(1.0, 1.5, 5.0), near=0.5, far=30.0), (160, 100))
    with particles() as sparks:
        sparks.step(0.2)
        drawn = for_the_twin(sparks, camera, BACKGROUND)
        scene = replace(sparks._scene, state=sparks._state())
    assert twin_picture(scene, camera, raster_of(camera.size)).mismatch(drawn) is None


def test_bad_input_is_named_and_changes_nothing():
    with Particles(good := steady(60), 100) as sparks:
        before = host.objects()
        for effect, words in (
            (good.emitters[0], "effect must be an effects.Effect"),
            (steady(-1), "rate of Emitter must be 0 or more"),
            (steady(np.nan), "rate of Emitter must be a finite number"),
            (steady(1, place=(0, np.nan, 0)), "centre of BoxPosition must be three finite numbers"),
            (steady(1, place=(0, 1)), "centre of BoxPosition must be three finite numbers"),
            (steady(1, updaters=[Euler]), "Euler lacks its brackets"),
            (steady(1, updaters=[Life(1, 2)]), "is not an updater"),
            (Effect([Emitter(1, [Life(0, 1)])], []), "a life must be more than 0"),
            (steady(1, updaters=[ColourByPosition((0, 1, 0), (1, 1, 1))]), "must differ in x, in y and in z"),
            (steady(1, updaters=[Euler((0, 1e39, 0))]), "gravity of Euler must be three finite numbers"),
            (steady(1, updaters=[Drag(-1)]), "rate of Drag must be 0 or more"),
            (steady(1, updaters=[Size(1, -1)]), "end of Size must be 0 or more"),
            (steady(1, updaters=[Turbulence(1, 0)]), "scale of Turbulence must be 1e-09 or more"),
            (steady(1, updaters=[Euler((0, 0, 0), "no")]), "scales_twice of Euler must be True or False"),
            (Effect([Emitter(1, [Burst(5)])], []), "belongs in an emitter's own list"),
            (Effect([Emitter(1, [], [Burst(0.5)])], []), "births of Burst must be a whole number"),
            (steady(1, updaters=[Euler(), Attractors([(0, 0, 0, 1)])]), "unless an Euler comes after it"),
        ):
            with pytest.raises(CannotRun, match=words):
                Particles(effect, 10)
            with pytest.raises(CannotRun, match=words):
                sparks.effect = effect
        for use, words in (
            (lambda: Particles(good, 0), "capacity must be a whole number"),
            (lambda: Particles(good, 10**12), "capacity must be a whole number"),
            (lambda: Particles(good, 10, "ad"), "unknown blend 'ad'.*nearest is 'add'"),
            (lambda: sparks.burst(-1), "count must be a whole number"),
        ):
            with pytest.raises(CannotRun, match=words):
                use()
        assert host.objects() == before
        sparks.step(0.1)
        assert sparks.effect is good and alive(sparks) == 6
        sparks.effect = Effect([], [])
        with pytest.raises(CannotRun, match="a burst needs an emitter"):
            sparks.burst(1)
