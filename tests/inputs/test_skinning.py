"""The clip's clock, and frozen morph targets."""

import numpy as np
from numpy.testing import assert_array_equal

from glports.cpu_reference.gltf.rig import Morph
from glports.cpu_reference.skinning import inputs
from glports.cpu_reference.skinning.scenes import Params
from inputs.rigs import chain, sliding


def test_the_clip_loops_or_holds():
    params = Params(dt=0.25, time=0.5)
    assert [inputs.joints_at(sliding(), params, tick)[0, 0, 3] for tick in (0, 3, 9)] == [0.5, 1.25, 0.75]
    assert inputs.joints_at(sliding(), params._replace(loop=False), 9)[0, 0, 3] == 2
    assert_array_equal(inputs.joints_at(chain([(1, 2, 3)]), params, 9), [np.identity(4)])


def test_morph_targets_are_frozen_at_their_default_weights():
    first = Morph(0, np.array([0, 2]), np.array([[(2, 0, 0), (0, 2, 0)], [(0, 0, 4), (6, 0, 0)]]))
    second = Morph(1, np.array([2]), np.array([[(0, 1, 0), (0, 0, 1)]]))
    rig = chain([(0, 0, 0), (1, 0, 0), (2, 0, 0)], morphs=[first, second], target_weights=[0.5, 3.0])
    frozen = inputs.with_morphs_frozen(rig)
    assert frozen["rest_position"].tolist() == [[1, 0, 0], [1, 0, 0], [2, 3, 2]]
    assert frozen["rest_normal"].tolist() == [[0, 1, 1], [0, 0, 1], [3, 0, 4]]
    assert not frozen["morph_range"].any()  # or they would be applied a second time
