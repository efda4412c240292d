"""The colliders of one step: where each ends up, and how it has moved to get there.

A *layout* is the colliders at one moment, as named arrays with a row for each. shapes.py makes one, and a
scene keeps one among its fixed arrays. A `World` is what a step is given, and comes from two layouts.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_colliders.py does.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Layout: TypeAlias = Mapping[str, np.ndarray]
ROUNDED_BOX, PLANE, SOLID = range(3)

# As shaders/colliders/colliders.glsl describes it. std430 pads each column of a matrix to 16 bytes.
COLLIDER = np.dtype(
    [
        ("axes", "f4", (3, 4)), ("turn", "f4", (3, 4)),
        ("centre", "f4", 3), ("radius", "f4"),
        ("half_size", "f4", 3), ("kind", "u4"),
        ("shift", "f4", 3), ("cell_size", "f4"),
        ("cells", "i4", 3), ("first_sample", "i4"),
    ]
)  # fmt: skip


class World(NamedTuple):
    """The colliders, as a shader takes them."""

    colliders: np.ndarray  # of COLLIDER
    samples: np.ndarray  # the grids of all the solids, one after another


NO_COLLIDERS = World(np.zeros(0, COLLIDER), np.zeros(0, np.float32))


def rotations_by(vectors: np.ndarray) -> np.ndarray:
    """A matrix for each vector, which turns about it by its length in radians. It is Rodrigues' formula."""
    cross = np.cross(np.identity(3), vectors[:, None])
    turns = np.linalg.norm(vectors, axis=1)[:, None, None] / math.tau
    return np.identity(3) + np.sinc(2 * turns) * cross + np.sinc(turns) ** 2 / 2 * (cross @ cross)


def turn_vectors(axis: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """For `rotations_by`, from axes that are as long as their angles' sines. A half turn counts as none."""
    sine = np.linalg.norm(axis, axis=1)
    return axis * (np.arctan2(sine, cosine) / np.where(sine, sine, np.inf))[:, None]


def shortest_turns(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The rotations from some unit vectors to others."""
    return rotations_by(turn_vectors(np.cross(before, after), np.vecdot(before, after)))


def turns_between(before: Layout, after: Layout) -> np.ndarray:
    """Each collider's rotation. One that has not turned gets exactly the identity, so that nothing creeps."""
    old_axes, axes = before["collider_axes"], after["collider_axes"]
    # A sphere, a capsule and a plane have only a z axis to go by, so they are taken not to spin about that.
    has_sides = after["collider_half_size"][:, None, :2].any(axis=2, keepdims=True)
    turns = np.where(has_sides, axes @ old_axes.mT, shortest_turns(old_axes[..., 2], axes[..., 2]))
    return np.where((axes != old_axes).any(axis=(1, 2), keepdims=True), turns, np.identity(3))


def part_way(before: Layout, after: Layout, share: float) -> Layout:
    """Each collider moves in a straight line, and turns about one axis."""
    turns = turns_between(before, after)
    axis = np.cross(np.identity(3), turns.mT).sum(axis=1)  # twice the sine of the angle long
    vectors = turn_vectors(axis, np.trace(turns, axis1=1, axis2=2) - 1)
    start, end = before["collider_centre"], after["collider_centre"]
    axes = rotations_by(share * vectors) @ before["collider_axes"]
    return {**after, "collider_centre": start + share * (end - start), "collider_axes": axes}


def world_between(before: Layout, after: Layout) -> World:
    """The same colliders at the start of a step and at its end."""
    axes, turn = after["collider_axes"], turns_between(before, after)
    colliders = np.zeros(len(axes), COLLIDER)
    for name in ("centre", "radius", "half_size", "kind", "cell_size", "cells", "first_sample"):
        colliders[name] = after[f"collider_{name}"]
    colliders["axes"][..., :3] = axes.mT
    colliders["turn"][..., :3] = turn.mT - np.identity(3)
    colliders["shift"] = np.einsum("nij,nj->ni", turn, after["collider_centre"] - before["collider_centre"])
    return World(colliders, after["collider_samples"])


def layout_at(fixed: Layout, time: float) -> Layout:
    """In a scene, each collider may sway to and fro, and spin."""
    sway = fixed["collider_sway"] * np.sin(fixed["collider_sway_rate"] * time)[:, None]
    axes = rotations_by(fixed["collider_spin"] * time) @ fixed["collider_axes"]
    return {**fixed, "collider_centre": fixed["collider_centre"] + sway, "collider_axes": axes}


def has_colliders(fixed: Layout) -> bool:
    return "collider_kind" in fixed


def world_of(fixed: Layout, start: float, end: float) -> World:
    """Of a scene, for the step between two times."""
    if not has_colliders(fixed):
        return NO_COLLIDERS
    return world_between(layout_at(fixed, start), layout_at(fixed, end))


def world_at(fixed: Layout, params: Any, tick: int) -> World:
    """The same, for a technique whose clock is its count of steps, each of `params.dt`."""
    return world_of(fixed, tick * params.dt, (tick + 1) * params.dt)
