import math

import numpy as np
import pytest
from helpers import scene_of

from glports.cpu_reference.smoke import inputs
from glports.cpu_reference.smoke.params import Params


def test_the_scenes_effect_gets_its_count():
    scene = scene_of("smoke", "specks", 100, dt=0.5, emission=1.0)
    assert inputs.effect_for_step(scene.fixed, scene.params, 0).emitters[0].rate == 50.5 / 0.5
    assert (
        inputs.effect_for_step(scene.fixed, Params(dt=0.5, emission=9.0), 0).emitters[0].rate == 100.5 / 0.5
    )


def test_the_light_flickers_around_1():
    fixed = {"flicker": np.array(0.25)}
    assert inputs.flicker_at(fixed, Params(dt=math.pi / 8), 4) == pytest.approx(1.25)
    assert inputs.flicker_at(fixed, Params(dt=math.pi / 24), 4) == pytest.approx(1 + 0.25 / 4)
