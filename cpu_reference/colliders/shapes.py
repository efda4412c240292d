"""The five shapes, as a program or a scene describes them, and their layout. docs/colliders.md has the API.

A field may be changed at any time, so each is looked over when it is laid out, and not when it is given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import is_
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.arrays import numbers, numbers_within
from glports.cpu_reference.colliders.inputs import PLANE, ROUNDED_BOX, SOLID, Layout, shortest_turns
from glports.cpu_reference.colliders.solids import NO_GRID, Baked, DistanceGrid, baked
from glports.cpu_reference.scene import Scene, State, Vec3, require, require_schema

MOST_COLLIDERS = 128
MOST_SAMPLES = 1 << 24  # of all the solids together. The simulator counts them in float32
Z = np.array([0.0, 0.0, 1.0])


class Placed(NamedTuple):
    """One collider, in the terms that they all share."""

    kind: int
    centre: np.ndarray
    axes: np.ndarray
    half_size: np.ndarray
    radius: float = 0.0
    grid: DistanceGrid = NO_GRID


place = partial(numbers_within, 1e9)  # so that the square of any length fits in float32


def size(name: str, value: Any, *shape: int) -> np.ndarray:
    values = place(name, value, *shape)
    require(values.min() >= 0, f"{name} must be 0 or more, not {value}")
    return values


def axes_of(name: str, rotation: Any) -> np.ndarray:
    axes = np.identity(3) if rotation is None else numbers(name, rotation, 3, 3)
    is_rotation = np.allclose(axes @ axes.T, np.identity(3), atol=1e-4) and np.linalg.det(axes) > 0
    require(is_rotation, f"{name} must only turn, with no scale, shear or mirror")
    return axes


def axes_along(direction: np.ndarray) -> np.ndarray:
    """With z along this direction, if it has one."""
    unit = direction / (np.linalg.norm(direction) or np.inf)
    flip = np.diag([1.0, -1.0, -1.0]) if unit[2] < 0 else np.identity(3)
    return shortest_turns(flip[None, 2], unit[None])[0] @ flip


@dataclass(slots=True, eq=False)
class Sphere:
    """A ball."""

    centre: ArrayLike
    radius: float

    def placed(self) -> Placed:
        centre, radius = place("a Sphere's centre", self.centre, 3), size("a Sphere's radius", self.radius)
        return Placed(ROUNDED_BOX, centre, np.identity(3), np.zeros(3), float(radius))


@dataclass(slots=True, eq=False)
class Capsule:
    """All points within `radius` of the line from `start` to `end`."""

    start: ArrayLike
    end: ArrayLike
    radius: float

    def placed(self) -> Placed:
        start, end = place("a Capsule's start", self.start, 3), place("a Capsule's end", self.end, 3)
        half_size = Z * np.linalg.norm(end - start) / 2
        radius = float(size("a Capsule's radius", self.radius))
        return Placed(ROUNDED_BOX, (start + end) / 2, axes_along(end - start), half_size, radius)


@dataclass(slots=True, eq=False)
class Box:
    """`half_size` is half its sides. `rotation` is a 3 × 3 matrix, which turns it about its centre."""

    centre: ArrayLike
    half_size: ArrayLike
    rotation: ArrayLike | None = None

    def placed(self) -> Placed:
        centre, axes = place("a Box's centre", self.centre, 3), axes_of("a Box's rotation", self.rotation)
        return Placed(ROUNDED_BOX, centre, axes, size("a Box's half_size", self.half_size, 3))


@dataclass(slots=True, eq=False)
class Plane:
    """All that lies behind a plane. `normal` points to the free side, and may have any length."""

    point: ArrayLike
    normal: ArrayLike

    def placed(self) -> Placed:
        normal = place("a Plane's normal", self.normal, 3)
        require(np.linalg.norm(normal), "a Plane's normal cannot be (0, 0, 0)")
        return Placed(PLANE, place("a Plane's point", self.point, 3), axes_along(normal), np.zeros(3))


@dataclass(slots=True, eq=False)
class Solid:
    """A closed mesh, turned about the origin by `rotation` and then moved by `offset`.

    It is baked to a grid of signed distances. By default `cell_size` gives that about a million cells.
    It keeps read-only copies of the two arrays, so that no step need look them over.
    """

    positions: ArrayLike
    triangles: ArrayLike
    offset: ArrayLike = (0.0, 0.0, 0.0)
    rotation: ArrayLike | None = None
    cell_size: float | None = None
    _baked: Baked | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self.placed()  # so that the wait for the bake, or the refusal of an open mesh, comes at once

    def placed(self) -> Placed:
        axes = axes_of("a Solid's rotation", self.rotation)
        mesh = self.positions, self.triangles, self.cell_size
        if not self._baked or not all(map(is_, mesh, self._baked.mesh)):
            self._baked = baked(*mesh)
            self.positions, self.triangles, self.cell_size = self._baked.mesh
        _, middle, grid = self._baked
        centre = place("a Solid's offset", self.offset, 3) + axes @ middle
        return Placed(SOLID, centre, axes, grid.cells * grid.cell_size / 2, grid=grid)


Collider: TypeAlias = Sphere | Capsule | Box | Plane | Solid


def placed_all(colliders: Any) -> list[Placed]:
    require(
        isinstance(colliders, list | tuple), f"colliders must be a list, not a {type(colliders).__name__}"
    )
    require(
        len(colliders) <= MOST_COLLIDERS, f"the limit is {MOST_COLLIDERS} colliders, not {len(colliders):,}"
    )
    for each in colliders:
        kinds = "a Sphere, a Capsule, a Box, a Plane or a Solid"
        require(isinstance(each, Collider), f"a collider must be {kinds}, not a {type(each).__name__}")
    return [each.placed() for each in colliders]


def poses_of(placed: Sequence[Placed]) -> State:
    """The part of a layout that is quick to make, and may differ in every step."""
    shapes = {"centre": (3,), "axes": (3, 3), "half_size": (3,), "radius": ()}
    return {
        f"collider_{name}": np.array([getattr(each, name) for each in placed], float).reshape(-1, *shape)
        for name, shape in shapes.items()
    } | {"collider_kind": np.array([each.kind for each in placed], np.int64)}


def grids_of(placed: Sequence[Placed]) -> State:
    """The rest of a layout."""
    grids = [each.grid for each in placed]
    sizes = np.array([each.samples.size for each in grids], np.int64)
    require(
        sizes.sum() <= MOST_SAMPLES,
        f"the solids have {sizes.sum():,} samples in all, and the limit is {MOST_SAMPLES:,}. "
        "Give them a greater cell_size, or join them in one Solid",
    )
    return {
        "collider_cell_size": np.array([each.cell_size for each in grids], float),
        "collider_cells": np.array([each.cells for each in grids], np.int64).reshape(-1, 3),
        "collider_first_sample": sizes.cumsum() - sizes,
        "collider_samples": np.concatenate([each.samples.ravel() for each in (NO_GRID, *grids)]),
    }


def layout_of(colliders: Sequence[Collider]) -> State:
    placed = placed_all(colliders)
    return poses_of(placed) | grids_of(placed)


class Motion(NamedTuple):
    """How a collider of a scene moves."""

    sway: Vec3 = (0.0, 0.0, 0.0)  # the furthest that it gets from its place
    sway_rate: float = 0.0  # in radians a second
    spin: Vec3 = (0.0, 0.0, 0.0)  # about this axis, by its length in radians a second


STILL = Motion()


def scene_arrays(colliders: Mapping[Collider, Motion], plane_reach: float = 2.4) -> State:
    """A scene's fixed arrays: the layout, the motions, and what it takes to draw solids and planes."""
    corners = [each.placed().grid.corners for each in colliders]
    motions = {
        f"collider_{name}": np.array([getattr(each, name) for each in colliders.values()], float)
        for name in Motion._fields
    }
    drawn = {
        "collider_corners": np.concatenate(corners),
        "collider_of_triangle": np.arange(len(corners)).repeat(list(map(len, corners))),
        "collider_plane_reach": np.array(plane_reach, float),
    }
    return layout_of(list(colliders)) | motions | drawn


SCHEMA = {
    "collider_kind": ("i8", "colliders"),
    "collider_centre": ("f8", "colliders", 3),
    "collider_axes": ("f8", "colliders", 3, 3),
    "collider_half_size": ("f8", "colliders", 3),
    "collider_radius": ("f8", "colliders"),
    "collider_cell_size": ("f8", "colliders"),
    "collider_cells": ("i8", "colliders", 3),
    "collider_first_sample": ("i8", "colliders"),
    "collider_samples": ("f4", "samples"),
    "collider_sway": ("f8", "colliders", 3),
    "collider_sway_rate": ("f8", "colliders"),
    "collider_spin": ("f8", "colliders", 3),
    "collider_corners": ("f4", "triangles", 3, 3),
    "collider_of_triangle": ("i8", "triangles"),
    "collider_plane_reach": ("f8",),
}


def validate_colliders(scene: Scene[Any]) -> None:
    """A scene need not have any. A shader trusts each grid to lie within the samples."""
    fixed: Layout = scene.fixed
    if not any(name in fixed for name in SCHEMA):
        return
    require_schema(fixed, SCHEMA)
    kinds = fixed["collider_kind"]
    require(len(kinds) <= MOST_COLLIDERS, f"there are more than {MOST_COLLIDERS} colliders")
    require(np.isin(kinds, (ROUNDED_BOX, PLANE, SOLID)).all(), "a collider is of an unknown kind")
    cells, first, cell_size, half_size = (
        fixed[f"collider_{name}"][kinds == SOLID]
        for name in ("cells", "first_sample", "cell_size", "half_size")
    )
    ends = first + (cells + 1.0).prod(axis=1)
    fits = (cells > 0).all() and (first >= 0).all() and (ends <= len(fixed["collider_samples"])).all()
    is_sized = (cell_size > 1e-12).all() and np.allclose(2 * half_size, cells * cell_size[:, None], atol=0)
    require(fits and is_sized and len(fixed["collider_samples"]) <= MOST_SAMPLES, "a solid's grid is damaged")
