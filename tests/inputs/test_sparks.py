import numpy as np

from glports.cpu_reference.particles import effects, scenes
from glports.cpu_reference.sparks import inputs
from glports.cpu_reference.sparks.effects import CHOICES
from glports.cpu_reference.sparks.scenes import Params
from inputs.rigs import chain, sliding


def test_the_other_moment_is_a_step_before_but_never_across_the_loop():
    rig = sliding()  # of 2 seconds
    assert inputs.moments_at(rig, 0.25, 3) == ((0.5, 0.75), 0.25)
    assert inputs.moments_at(rig, 0.25, 9) == ((0.0, 0.25), 0.25)
    assert inputs.moments_at(rig, 0.75, 3) == ((1.0, 0.25), -0.75)


def test_a_model_with_no_clip_stays_at_its_start():
    assert inputs.moments_at(chain([(0, 0, 0)]), 0.25, 3).times[1] == 0


def test_the_effect_gets_the_time_at_the_steps_end_the_count_and_the_parameters():
    params = Params(effect=CHOICES.index("fountain"), dt=0.1, emission=2.0, bounce=0.3)
    effect = inputs.effect_for_step({"capacity": np.array(501)}, params, 4)
    (emitter,) = effect.emitters
    assert int(0.1 * emitter.rate) == 100
    assert emitter.generators[0] == scenes.fountain(scenes.Params(), 0.5, 1).emitters[0].generators[0]
    flood = inputs.effect_for_step({"capacity": np.array(501)}, params._replace(emission=99.0), 4)
    assert int(0.1 * flood.emitters[0].rate) == 500
    assert effect.updaters[-1].bounce == 0.3
    assert effect.updaters[0] == effects.Ageing(skips_moved=False)
