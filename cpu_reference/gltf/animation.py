"""From a time to one matrix a joint, in float64, as glTF defines it.

The port and its twin both take these matrices as their input. What judges them is three.js:
see tests/test_models.py.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf.rig import INTERPOLATIONS, PATHS, Rig, other_clip

FADE_STEPS = 18  # that a change of clip takes


def duration(rig: Rig) -> float:
    return float(rig["key_time"].max(initial=0.0))


def joint_matrices(rig: Rig, time: float) -> np.ndarray:
    """(joints, 4, 4) float32, each from the bind pose to the world. Outside the clip, its ends hold."""
    return poses(rig, np.array([time]))[0][0].astype(np.float32, order="C")


class Locals(NamedTuple):
    """What a clip sets, with a row for each time."""

    trs: np.ndarray  # as `node_trs`
    weights: np.ndarray  # of the morph targets


def poses(
    rig: Rig, times: np.ndarray, loop: bool = False, tick: int = FADE_STEPS, phases: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """For each time, the joints' matrices and the morph targets' weights.

    Clips that are mixed all run at their own speed, and each loops at its own end. `tick` counts the steps
    since the clip was changed. `phases` say how much of each time is a head start, as a share of the clip.
    """
    with np.errstate(all="ignore"):
        pose = locals_at(rig, times, loop)
        if "fade_lead" in rig and tick < FADE_STEPS:
            leaving = other_clip(rig, "fade_")
            lead = rig["fade_lead"] + phases * (duration(leaving) - duration(rig))
            pose = mixed(locals_at(leaving, times + lead, loop), pose, tick / FADE_STEPS)
        if "blend_share" in rig:
            pose = mixed(pose, locals_at(other_clip(rig, "blend_"), times, loop), float(rig["blend_share"]))
    return skinning_matrices(rig, pose, times[0]), pose.weights


def skinning_matrices(rig: Rig, pose: Locals, time: float) -> np.ndarray:
    """For each row of the pose, each joint's matrix from the bind pose to the world. `time` is for errors."""
    with np.errstate(all="ignore"):
        matrices = world_matrices(rig, pose.trs)[:, rig["joint_node"]] @ rig["inverse_bind"]
    if not np.abs(matrices).max() < 1e38:
        raise CannotRun(f"near {time:g} s a joint's transform is too large for float32")
    return matrices


def locals_at(rig: Rig, times: np.ndarray, loop: bool) -> Locals:
    """What the clip does not drive stays as the nodes have it."""
    trs, weights = (np.repeat(rig[name][None], len(times), axis=0) for name in ("node_trs", "target_weight"))
    driven, path = rig["channels"].T[:2]
    end = duration(rig)
    values = sample(rig, (times % end if loop and end > 0 else times)[:, None])
    morphs = path == PATHS.index("weights")
    trs[:, driven[~morphs], path[~morphs]] = values[:, ~morphs]
    weights[:, driven[morphs]] = values[:, morphs, 0]
    return Locals(trs, weights)


def mixed(first: Locals, second: Locals, share: float) -> Locals:
    """Node by node, before the hierarchy is applied. A mix of whole matrices would shrink the limbs."""
    trs, weights = ((1 - share) * a + share * b for a, b in zip(first, second, strict=True))
    start, finish = (normalised(pose.trs[..., 1, :]) for pose in (first, second))
    trs[..., 1, :] = slerp(start, finish, np.array(share))
    return Locals(trs, weights)


def normalised(quaternions: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(quaternions, axis=-1, keepdims=True)
    return quaternions / np.where(lengths > 0, lengths, 1)


def sample(rig: Rig, time: np.ndarray) -> np.ndarray:
    """Every channel's value at each of a column of times, as (times, channels, 4)."""
    _, path, interpolation, first, end = rig["channels"].T
    times, keys = rig["key_time"], rig["key_value"]
    # A binary search of every channel at once, for the last key that is not in the future.
    before = np.tile(first, (len(time), 1))
    stride = 1 << int((end - first).max(initial=0)).bit_length()
    while stride := stride // 2:
        further = np.minimum(before + stride, end - 1)
        before = np.where(times[further] <= time, further, before)
    after = np.minimum(before + 1, end - 1)
    span = (times[after] - times[before])[..., None]
    t = np.clip((time - times[before])[..., None] / np.where(span > 0, span, np.inf), 0, 1)

    start, finish = keys[before, 1], keys[after, 1]
    is_rotation = (path == PATHS.index("rotation"))[:, None]
    by_interpolation = {
        "STEP": start,
        "LINEAR": np.where(is_rotation, slerp(start, finish, t), (1 - t) * start + t * finish),
        "CUBICSPLINE": (2 * t**3 - 3 * t**2 + 1) * start
        + (t**3 - 2 * t**2 + t) * span * keys[before, 2]
        + (3 * t**2 - 2 * t**3) * finish
        + (t**3 - t**2) * span * keys[after, 0],
    }
    return np.choose(interpolation[:, None], [by_interpolation[name] for name in INTERPOLATIONS])


def slerp(start: np.ndarray, finish: np.ndarray, t: np.ndarray) -> np.ndarray:
    cosine = np.sum(start * finish, axis=-1, keepdims=True)
    finish = np.where(cosine < 0, -finish, finish)  # q and -q are one rotation: take the short way
    turn = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    # sin(t a) / sin(a), written with sinc so that it tends to t as the angle a tends to 0.
    return ((1 - t) * np.sinc((1 - t) * turn) * start + t * np.sinc(t * turn) * finish) / np.sinc(turn)


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    x, y, z, w = np.moveaxis(normalised(quaternions), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def is_mirror(matrices: np.ndarray) -> np.ndarray:
    """One that flattens what it carries is not, whichever sign rounding leaves on its determinant."""
    linear = matrices[..., :3, :3].astype(float)
    return np.linalg.det(linear) < -1e-5 * np.linalg.norm(linear, axis=-2).prod(axis=-1)


def world_matrices(rig: Rig, trs: np.ndarray) -> np.ndarray:
    """`trs` is the rig's `node_trs`, or a stack of such."""
    local = np.tile(np.identity(4), (*trs.shape[:-2], 1, 1))
    local[..., :3, :3] = rotation_matrices(trs[..., 1, :]) * trs[..., 2, None, :3]
    local[..., :3, 3] = trs[..., 0, :3]
    world = rig["node_matrix"] @ local
    for nodes, above in doublings(rig["node_parent"]):
        world[..., nodes, :, :] = world[..., above, :, :] @ world[..., nodes, :, :]
    return world


def doublings(parents: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Nodes, and for each an ancestor to take in. Each round doubles how many a node has taken in.
    There is no recursion, so any depth will do."""
    above = parents.copy()
    for _ in range(len(parents).bit_length() + 1):
        if not len(nodes := np.flatnonzero(above >= 0)):
            return
        yield nodes, above[nodes]
        above[nodes] = above[above[nodes]]
    raise CannotRun(f"nodes[{above.max()}] is its own ancestor: the hierarchy has a cycle")
