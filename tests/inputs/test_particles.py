"""The effect's clock, its births, and its waves."""

from itertools import accumulate

import numpy as np
import pytest

from glports.cpu_reference.particles import inputs
from glports.cpu_reference.particles.births import CARRIED
from glports.cpu_reference.particles.effects import Ageing, Burst, Effect, Emitter, Life, Size, Turbulence
from glports.cpu_reference.particles.scenes import Params, fountain
from glports.cpu_reference.particles.turbulence import waves_of


def births(emitters_at, ticks, dt=1 / 60):
    """Of the first emitter, in each of these steps."""

    def choreography(p, t, count):
        return Effect(emitters_at(t), [])

    steps = (inputs.step_of(choreography, Params(dt=dt), tick, 10**6) for tick in ticks)
    return [int(dt * each.emitters[0].rate) for each in steps]


def test_the_clock_is_advanced_before_the_step_and_the_last_slot_is_not_counted():
    params = Params(dt=0.25, emission=3.0)
    got, wanted = inputs.effect_for_step("fountain", params, tick=5, capacity=101), fountain(params, 1.5, 100)
    assert got.updaters == wanted.updaters and got.emitters[0].generators == wanted.emitters[0].generators
    assert got.emitters[0].rate == 75.5 / 0.25  # half a birth more, so that no rounding loses one


def test_a_steady_rate_is_exact_at_every_moment():
    for rate in 30, 0.5, 7, 100, 1234.5:
        so_far = list(accumulate(births(lambda t, rate=rate: [Emitter(rate, [])], range(720))))
        assert so_far[119::120] == [2 * rate * n for n in range(1, 7)]


def test_a_changing_rate_adds_up():
    assert sum(births(lambda t: [Emitter(20 * t, [])], range(240))) == 161  # 160 × 241 / 240, begun
    assert sum(births(lambda t: [Emitter(0.1 * (round(60 * t - 1) % 240 < 120), [])], range(3600))) == 3


def test_a_run_that_starts_late_has_the_births_of_an_unbroken_one():
    def emitters_at(t):
        return [Emitter(40 + 39 * np.sin(t), [])]

    unbroken = births(emitters_at, range(600))
    CARRIED.clear()
    assert births(emitters_at, range(550, 600)) == unbroken[550:]


def test_an_effect_that_is_changed_keeps_its_fractions():
    before = births(lambda t: [Emitter(1, [])], range(30))
    after = births(lambda t: [Emitter(2, [])], range(30, 60))
    assert (before.index(1), sum(before), after.index(1)) == (0, 1, 15)


def test_the_article_drops_its_fraction():
    assert births(lambda t: [Emitter(179, [], drops_fraction=True)], range(5)) == [2] * 5


def test_a_burst_goes_off_in_the_step_that_holds_its_moment():
    got = births(
        lambda t: [Emitter(0, [], [Burst(7, at=0.5), Burst(2, every=0.25), Burst(1, 0.11)])], range(61)
    )
    assert {tick: n for tick, n in enumerate(got) if n} == {0: 2, 6: 1, 15: 2, 30: 9, 45: 2, 60: 2}
    assert births(lambda t: [Emitter(0, [], [Burst(3, every=0.125)])], range(3), dt=0.5) == [12] * 3


def test_births_stop_at_the_count():
    assert inputs.lowered(Effect([Emitter(0, [])], []), [10**30], 0, 0.5, 9).emitters[0].rate == 19


def test_a_size_among_the_updaters_is_for_the_emitters_that_have_none():
    effect = Effect([Emitter(0, [Size(1, 2)]), Emitter(0, [Life(1, 1)])], [Size(3, 4), Ageing()])
    lowered = inputs.lowered(effect, [0, 0], 0, 0.1, 9)
    assert [each.generators for each in lowered.emitters] == [[Size(1, 2)], [Life(1, 1), Size(3, 4)]]
    assert lowered.updaters == [Ageing()]


def test_turbulence_becomes_waves_that_drift():
    air = Turbulence(2.0, 0.5)
    assert (
        inputs.lowered(Effect([], [air]), [], 6, 0.5, 9).updaters == waves_of(air, 3.0) != waves_of(air, 0.0)
    )


def test_the_waves_have_no_divergence_and_the_strength_and_the_scale_that_were_asked_for():
    wave_vectors, _, velocities = map(np.array, zip(*waves_of(Turbulence(2.0, 0.5), 1.0), strict=True))
    assert np.abs((wave_vectors * velocities).sum(axis=1)).max() < 1e-12
    mean_squares = (velocities**2).sum(axis=0) / 2
    assert np.sqrt(mean_squares.sum()) == pytest.approx(2.0)
    assert mean_squares.max() < 1.25 * mean_squares.min()  # no axis is much favoured
    half_waves = np.pi / np.linalg.norm(wave_vectors, axis=1)
    assert (half_waves.max(), half_waves.min()) == pytest.approx((0.5, 0.5 / 3))
