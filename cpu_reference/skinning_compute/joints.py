"""A joint's matrix as a stretch and then a dual quaternion, in float64.

A dual quaternion holds only a turn and a move. So, after Kavan, Collins, Zara and O'Sullivan (2008), a
vertex goes through two phases: the joints' stretches, blended linearly, and then their rigid rest.
"""

import numpy as np

from glports.cpu_reference.gltf.animation import doublings
from glports.cpu_reference.gltf.rig import Rig

# The stretch is the three rows of an affine map. A quaternion is x, y, z, w.
JOINT = np.dtype([("stretch", "f4", (3, 4)), ("real", "f4", 4), ("dual", "f4", 4)])


def pivots(rig: Rig) -> np.ndarray:
    """Where each joint is in the bind pose."""
    binds = rig["inverse_bind"]
    return -times(np.linalg.pinv(binds[:, :3, :3]), binds[:, :3, 3])


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def decomposed(rig: Rig, matrices: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    linear = matrices[..., :3, :3]
    u, _, vt = np.linalg.svd(linear)
    turn = u @ vt
    turn *= np.sign(np.linalg.det(turn))[..., None, None]  # a mirror goes into the stretch
    stretch = turn.swapaxes(-1, -2) @ linear

    # Each joint's stretch is about its own pivot, wherever its ancestors' stretches have taken that.
    # Then a joint and its parent agree at the pivot in both phases, and the skin there stays put.
    parent = rig["joint_parent"]
    bone = times(stretch[..., parent, :, :], pivot - pivot[parent])
    stretched = np.where((parent >= 0)[:, None], bone, times(stretch, pivot))
    for joints, above in doublings(parent):
        stretched[..., joints, :] += stretched[..., above, :]
    shift = stretched - times(stretch, pivot)
    move = matrices[..., :3, 3] - times(turn, shift)

    records, real = np.zeros(matrices.shape[:-2], JOINT), quaternions(turn)
    records["stretch"], records["real"] = np.concatenate([stretch, shift[..., None]], axis=-1), real
    records["dual"][..., :3] = (real[..., 3:] * move + np.cross(move, real[..., :3])) / 2
    records["dual"][..., 3] = -np.vecdot(move, real[..., :3]) / 2
    return records


def quaternions(turn: np.ndarray) -> np.ndarray:
    """The matrix gives 4 q q^T. Any row of that is a multiple of q; the largest is the most exact."""
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(turn, (-2, -1), (0, 1))
    rows = [
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    ]
    outer = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    largest = outer.diagonal(axis1=-2, axis2=-1).argmax(axis=-1)
    row = np.take_along_axis(outer, largest[..., None, None], axis=-2)[..., 0, :]
    return row / np.linalg.norm(row, axis=-1, keepdims=True)
