"""From a time to one matrix a joint, in float64, as glTF defines it.

The port and its twin both take these matrices as their input. What judges them is three.js:
see tests/test_models.py.
"""

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf.rig import INTERPOLATIONS, PATHS, Rig


def duration(rig: Rig) -> float:
    return float(rig["key_time"].max(initial=0.0))


def joint_matrices(rig: Rig, time: float) -> np.ndarray:
    """(joints, 4, 4) float32, each from the bind pose to the world. Outside the clip, its ends hold."""
    trs = rig["node_trs"].copy()
    trs[rig["channels"][:, 0], rig["channels"][:, 1]] = sample(rig, time)
    with np.errstate(all="ignore"):
        matrices = (world_matrices(rig, trs)[rig["joint_node"]] @ rig["inverse_bind"]).astype(np.float32)
    if not np.isfinite(matrices).all():
        raise CannotRun(f"at {time:g} s a joint's transform is too large for float32")
    return matrices


def sample(rig: Rig, time: float) -> np.ndarray:
    """Every channel's value, as (channels, 4)."""
    _, path, interpolation, first, end = rig["channels"].T
    times, keys = rig["key_time"], rig["key_value"]
    passed = np.concatenate([[0], np.cumsum(times <= time)])
    before = first + np.maximum(passed[end] - passed[first] - 1, 0)
    after = np.minimum(before + 1, end - 1)
    span = (times[after] - times[before])[:, None]
    t = np.clip((time - times[before, None]) / np.where(span > 0, span, np.inf), 0, 1)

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
    cosine = np.sum(start * finish, axis=1, keepdims=True)
    finish = np.where(cosine < 0, -finish, finish)  # q and -q are one rotation: take the short way
    turn = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    # sin(t a) / sin(a), written with sinc so that it tends to t as the angle a tends to 0.
    return ((1 - t) * np.sinc((1 - t) * turn) * start + t * np.sinc(t * turn) * finish) / np.sinc(turn)


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    x, y, z, w = (quaternions / np.where(lengths > 0, lengths, 1)).T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), -1, 0)


def world_matrices(rig: Rig, trs: np.ndarray) -> np.ndarray:
    local = np.tile(np.identity(4), (len(trs), 1, 1))
    local[:, :3, :3] = rotation_matrices(trs[:, 1]) * trs[:, 2, None, :3]
    local[:, :3, 3] = trs[:, 0, :3]
    world, above = rig["node_matrix"] @ local, rig["node_parent"].copy()
    # Each round doubles how many ancestors a node has taken in. No recursion, so any depth will do.
    for _ in range(len(trs).bit_length() + 1):
        if not (open_ := above >= 0).any():
            return world
        world[open_] = world[above[open_]] @ world[open_]
        above[open_] = above[above[open_]]
    raise CannotRun(f"nodes[{above.max()}] is its own ancestor: the hierarchy has a cycle")
