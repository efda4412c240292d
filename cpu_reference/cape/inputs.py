"""What each step of the cape is given: the moment in the clip, the body's jump, and the colliders.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_cape.py does.
"""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.cape.params import Params
from glports.cpu_reference.colliders.inputs import ROUNDED_BOX, Layout, World, world_between
from glports.cpu_reference.colliders.shapes import Placed, Plane, grids_of, poses_of
from glports.cpu_reference.gltf.animation import duration
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import joints_at


def moment_at(rig: Rig, time: float) -> tuple[float, float]:
    """How often the clip has started again, and the time in it."""
    return divmod(time, duration(rig)) if duration(rig) else (0.0, 0.0)


def shown_at(rig: Rig, interval: float, time: float, substep: int) -> float:
    """The time in the clip of the pose that is drawn. From a step's first substep, it is that of its end."""
    return moment_at(rig, time + interval * (substep > 0))[1]


class Hold(NamedTuple):
    """The body's part in one step."""

    time: float  # in the clip, at the step's end
    carry: np.ndarray  # (3, 4): the jump that the body makes first, if the clip starts again
    world: World


def colliders_at(fixed: Rig, p: Params, joints: np.ndarray) -> Layout:
    """A rounded box round each bone, and the floor."""
    frames = (joints[fixed["bone_joint"]] @ fixed["bone_frame"])[:, :3]
    left, _, right = np.linalg.svd(frames[..., :3])  # a clip may scale a joint, and this leaves only its turn
    half_sizes = fixed["bone_half_size"] * np.linalg.norm(frames[..., :3], axis=1)
    bones = zip(frames[..., 3], left @ right, half_sizes, fixed["bone_radius"] + p.thickness, strict=True)
    floor = Plane((0.0, p.floor, 0.0), (0.0, 1.0, 0.0))
    placed = [*(Placed(ROUNDED_BOX, *bone) for bone in bones), floor.placed()]
    return poses_of(placed) | grids_of(placed)


def hold_for(fixed: Rig, p: Params, time: float) -> Hold:
    """For the step that starts at `time`."""
    (lap, start), (next_lap, end) = moment_at(fixed, time), moment_at(fixed, time + p.interval)
    joints = joints_at(fixed, start)
    carry = np.identity(4)
    if next_lap != lap:  # the body never moves from the clip's end to its start: it jumps
        anchor = fixed["anchor"]
        carry = joints_at(fixed, max(end - p.interval, 0.0))[anchor] @ np.linalg.pinv(joints[anchor])
    before, after = colliders_at(fixed, p, carry @ joints), colliders_at(fixed, p, joints_at(fixed, end))
    return Hold(end, carry[:3].astype(np.float32), world_between(before, after))
