"""The joints' matrices for one step, and a mesh with its morph targets frozen.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_skinning.py does.
"""

import numpy as np

from glports.cpu_reference.gltf.animation import poses
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.skinning.params import Params


def joints_at(rig: Rig, params: Params, tick: int) -> np.ndarray:
    """The input to the step that starts at `tick`."""
    time = params.time + tick * params.dt
    matrices, _ = poses(rig, np.array([time]), params.loop, tick)
    return matrices[0].astype(np.float32, order="C")


def with_morphs_frozen(rig: Rig) -> Rig:
    """The article's pipeline has no morph targets, so they are applied once, at their default weights."""
    first, end = rig["morph_range"].T
    moved = np.stack([rig["rest_position"], rig["rest_normal"]], axis=1)
    deltas = rig["morph_delta"] * rig["target_weight"][rig["morph_target"], None, None]
    np.add.at(moved, np.repeat(np.arange(len(first)), end - first), deltas)
    position, normal = moved.swapaxes(0, 1).copy()
    no_morphs = np.zeros_like(rig["morph_range"])
    return {**rig, "rest_position": position, "rest_normal": normal, "morph_range": no_morphs}
