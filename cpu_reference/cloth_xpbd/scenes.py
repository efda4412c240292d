"""The cloth's meshes, how each starts, and what it meets. Lengths are in metres."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.cloth_xpbd.params import MOST_SUBSTEPS, Params
from glports.cpu_reference.cloth_xpbd.topology import topology_of
from glports.cpu_reference.colliders.props import gauntlet, torus, turned
from glports.cpu_reference.colliders.shapes import (
    STILL,
    Box,
    Capsule,
    Collider,
    Motion,
    Plane,
    Solid,
    Sphere,
    scene_arrays,
    validate_colliders,
)
from glports.cpu_reference.mass_spring.scenes import nearest_grid
from glports.cpu_reference.scene import Recipe, Scene, State, View, require, require_schema, ticks
from glports.cpu_reference.springs.surfaces import mesh_of

MOST = 1 << 18
GREATEST_COORDINATE = 1e6
GROUND = Plane((0.0, 0.0, 0.0), (0.0, 1.0, 0.0))
FROM_ABOVE = View(eye=(0.85, 1.05, 1.25), target=(0.0, 0.36, 0.0), far=50.0)


def cloth_of(rest: ArrayLike, triangles: ArrayLike, pins: ArrayLike = ()) -> tuple[State, State]:
    """The state of a cloth that is at rest, and its fixed arrays."""
    position = np.array(rest, np.float32, order="C")
    require(len(position) <= MOST, f"the cloth has {len(position):,} vertices, and the limit is {MOST:,}")
    corners = np.array(triangles, np.uint32, order="C")
    pinned = np.zeros(len(position), bool)
    pinned[np.array(pins, np.int64)] = True
    fixed = {
        "cloth_rest": position,
        "cloth_triangles": corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)],
        "cloth_has_pins": np.array(pinned.any()),  # at the start. The number of substeps goes by it
    }
    masses = {
        "position": position.copy(),
        "velocity": np.zeros_like(position),
        "target": position.copy(),  # where a pin is to be at the end of this step
        "leeway": np.zeros(len(position), np.float32),  # how far it may sink into colliders, as a cape's may
        "mass": topology_of(fixed).mass.copy(),
        "pinned": pinned,
    }
    return masses | {"time": np.array(0.0), "substep": ticks(), "tick": ticks()}, fixed


def scene_of(
    params: Params,
    mesh: tuple[np.ndarray, np.ndarray],
    colliders: Mapping[Collider, Motion],
    pins: ArrayLike = (),
    view: View = FROM_ABOVE,
) -> Scene[Params]:
    state, fixed = cloth_of(*mesh, pins)
    return Scene(params, state, fixed | (scene_arrays(colliders) if colliders else {}), view)


def sheet(count: int, aspect: float = 1.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """About `count` vertices: each one's place across and along, from -1 to 1, and the triangles."""
    columns, rows = (max(side, 2) for side in nearest_grid(count, aspect))
    along, across = np.mgrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j].reshape(2, -1)
    return across, along, mesh_of(np.arange(rows * columns).reshape(rows, columns))[1]


def over_a_ball(params: Params, positions: np.ndarray, triangles: np.ndarray) -> Scene[Params]:
    return scene_of(params, (positions, triangles), {Sphere((0.0, 0.35, 0.0), 0.3): STILL, GROUND: STILL})


def drape(params: Params, count: int, seed: int) -> Scene[Params]:
    """A sheet that falls on a ball, and folds against itself."""
    across, along, triangles = sheet(count)
    flat = np.column_stack([0.75 * across, np.full(len(across), 0.9), -0.75 * along])
    return over_a_ball(params, flat, triangles)


def heap(params: Params, count: int, seed: int) -> Scene[Params]:
    """A sheet that is dropped on its edge, and piles up."""
    across, along, triangles = sheet(count)
    upright = np.column_stack([0.75 * across, 0.9 + 0.75 * along, 0.02 * np.sin(7 * along + 1.5 * across)])
    return scene_of(
        params,
        (upright, triangles),
        {GROUND: STILL},
        view=View(eye=(1.2, 0.9, 1.5), target=(0.0, 0.2, 0.0), far=50.0),
    )


def disc(count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rings of uneven widths, each with its own number of vertices, all shaken. Its radius is 1."""
    rings = max(round(math.sqrt(count / 3)), 1)
    points, triangles = [np.zeros((1, 2))], []
    inner, inner_turns = np.array([0]), np.zeros(1)
    for ring in range(1, rings + 1):
        size = round(6 * ring * random.uniform(0.8, 1.2))
        turns = (np.arange(size) + random.uniform(0.2, 0.8, size)) / size
        radius = (ring + 0.05 * rings * math.sin(8 * ring / rings) + random.uniform(-0.2, 0.2, size)) / rings
        points.append(radius[:, None] * np.column_stack([np.cos(math.tau * turns), np.sin(math.tau * turns)]))
        outer = inner[-1] + 1 + np.arange(size)
        # Going round, each vertex of either ring makes a triangle with the last one passed on both.
        last = [inner[-1], outer[-1]]
        for vertex in np.concatenate([inner, outer])[np.concatenate([inner_turns, turns]).argsort()]:
            triangles.append((*last, vertex))
            last[int(vertex >= outer[0])] = vertex
        inner, inner_turns = outer, turns
    return np.concatenate(points), np.array(triangles)


def irregular(params: Params, count: int, seed: int) -> Scene[Params]:
    """A round cloth of uneven triangles, that falls on a ring and a box."""
    points, triangles = disc(count, np.random.default_rng(seed))
    flat = np.column_stack([0.85 * points[:, 0], np.full(len(points), 0.95), -0.85 * points[:, 1]])
    ring = Solid(*torus(0.24, 0.07), (-0.15, 0.31, 0.0), turned((1.5, 0.3, 0.3)), cell_size=0.012)
    box = Box((0.33, 0.16, 0.1), (0.16, 0.16, 0.16), turned((0.0, 0.5, 0.0)))
    return scene_of(params, (flat, triangles), {ring: STILL, box: STILL, GROUND: STILL})


def flag(params: Params, count: int, seed: int) -> Scene[Params]:
    """A flag in a gusty wind, tied to its pole along one edge."""
    across, along, triangles = sheet(count, 1.5)
    flying = np.column_stack(
        [0.6 * across, 1.5 + 0.4 * along, 0.01 * (1 + across) * np.sin(5 * across + along)]
    )
    pole = Capsule((-0.64, 0.0, 0.0), (-0.64, 1.95, 0.0), 0.02)
    view = View(eye=(0.5, 1.55, 1.8), target=(-0.05, 1.4, 0.0), far=50.0)
    return scene_of(
        params, (flying, triangles), {pole: STILL, GROUND: STILL}, np.flatnonzero(across == -1), view
    )


def curtain(params: Params, count: int, seed: int) -> Scene[Params]:
    """A sheet that hangs by two corners, and a ball that swings through it."""
    across, along, triangles = sheet(count)
    hanging = np.column_stack([0.6 * across, 0.9 + 0.6 * along, 0.01 * np.sin(9 * across) * (1 - along)])
    ball: dict[Collider, Motion] = {
        Sphere((0.1, 0.6, -0.3), 0.22): Motion((0.0, 0.0, 0.75), 1.6),
        GROUND: STILL,
    }
    view = View(eye=(1.9, 1.25, 1.1), target=(0.0, 0.8, 0.0), far=50.0)
    return scene_of(
        params, (hanging, triangles), ball, np.flatnonzero((along == 1) & (abs(across) == 1)), view
    )


def crumpled(params: Params, count: int, seed: int) -> Scene[Params]:
    """An uneven cloth, squashed into itself and among moving colliders, with pins that move."""
    random = np.random.default_rng(seed)
    points, triangles = disc(count, random)
    rest = np.column_stack([points[:, 0], 0.3 * points.prod(axis=1), points[:, 1]]) * math.sqrt(count) / 6
    view = View(eye=(1.3, 1.6, 2.9), target=(0.0, -0.1, 0.0), far=50.0)
    scene = scene_of(params, (rest, triangles), gauntlet(1.0, 6.0), np.arange(len(rest))[1::5], view)
    position = 0.5 * rest + random.uniform(-0.35, 0.35, rest.shape)
    moving = {
        "position": position,
        "velocity": random.normal(0, 2.5, rest.shape),
        "target": position + random.uniform(-0.3, 0.3, rest.shape),
        "leeway": random.uniform(-0.05, 0.1, len(rest)).clip(0),
    }
    return replace(
        scene, state=scene.state | {name: each.astype(np.float32) for name, each in moving.items()}
    )


def tangle(params: Params, count: int, seed: int) -> Scene[Params]:
    """A huge sheet whose masses are all shaken into each other, with nothing else to meet."""
    across, along, triangles = sheet(count)
    rest = 8 * np.column_stack([across, 0.3 * along, -along])
    scene = scene_of(params, (rest, triangles), {}, view=View(eye=(7.0, 9.0, 18.0), near=1.0, far=60.0))
    shaken = scene.state["position"] + np.random.default_rng(seed).normal(
        0, 8 * count**-0.5, (len(across), 3)
    )
    return replace(scene, state=scene.state | {"position": shaken.astype(np.float32)})


def mesh_recipe(positions: np.ndarray, triangles: np.ndarray) -> Recipe[Params]:
    """A user's mesh, brought to the size of the sheet, and dropped on the same ball."""
    low, high = positions.min(axis=0), positions.max(axis=0)
    fitted = (positions - (low + high) / 2) * (1.5 / ((high - low).max() or 1))
    fitted[:, 1] += 0.8 - fitted[:, 1].min()
    top = float(fitted[:, 1].max())  # a mesh that is stiff may stay as tall as it is
    view = View(eye=(1.1 * top, 1.1 * top, 1.6 * top), target=(0.0, 0.45 * top, 0.0), far=50.0)

    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        return replace(over_a_ball(params, fitted, triangles), view=view)

    return Recipe(build, Params(), len(positions), check_steps=3, show_steps=90)


# No two of these are equal, and none is 0 or 1, so a shader that mixes them up cannot pass.
UNEVEN = Params(
    interval=0.09,
    substeps=3,
    gravity=(0.7, -6.0, 1.1),
    wind=(1.9, 0.4, -1.3),
    gusts=0.8,
    sail=9.0,
    damping=2.3,
    viscosity=13.0,
    stretch_compliance=9e-5,
    bend_compliance=4e-3,
    friction=0.35,
    clearance=0.3,
)
WINDY = Params(wind=(7.0, 0.0, 1.0), gusts=0.3, sail=1.2, damping=1.5, viscosity=10.0)

SCENES = {
    "drape": Recipe(drape, Params(), 1_600, check_count=100, check_steps=2, show_steps=100),
    "heap": Recipe(heap, Params(), 1_600, check_count=36, check_steps=1, show_steps=50),
    "irregular": Recipe(irregular, Params(), 1_600, check_count=50, check_steps=1, show_steps=100),
    "flag": Recipe(flag, WINDY, 864, check_count=54, check_steps=2, show_steps=120),
    "curtain": Recipe(curtain, Params(), 1_024, check_count=36, check_steps=1, show_steps=50),
    "crumpled": Recipe(crumpled, UNEVEN, 80, check_steps=4, show_steps=1),
    "tangle": Recipe(tangle, Params(substeps=2), 64, check_steps=2, show_steps=1),
}


def validate_cloth(scene: Scene[Any]) -> None:
    vectors = ("f4", "masses", 3)
    schema = {
        **dict.fromkeys(("position", "velocity", "target", "cloth_rest"), vectors),
        "mass": ("f4", "masses"),
        "leeway": ("f4", "masses"),
        "pinned": ("?", "masses"),
        "cloth_triangles": ("u4", "triangles", 3),
        "time": ("f8",),
        "substep": ("i8",),
        "tick": ("i8",),
        "cloth_has_pins": ("?",),
    }
    arrays = {**scene.state, **scene.fixed}
    require_schema(arrays, schema)
    count, triangles = len(arrays["mass"]), arrays["cloth_triangles"]
    require(count <= MOST, f"the cloth has more than {MOST:,} masses")
    require(((arrays["mass"] > 1e-3) & (arrays["mass"] < 1e3)).all(), "a mass is too light or too heavy")
    require((triangles < count).all(), "a triangle names a mass that is not there")
    require((triangles != np.roll(triangles, 1, axis=1)).all(), "a triangle names one mass twice")
    require(0 <= arrays["substep"] < MOST_SUBSTEPS, "'substep' is out of range")
    for name in ("position", "velocity", "target", "cloth_rest"):
        require(
            np.abs(arrays[name]).max(initial=0) <= GREATEST_COORDINATE,
            f"the cloth's {name} passes ±{GREATEST_COORDINATE:g}",
        )
    topology_of(scene.fixed)


def validate(scene: Scene[Params]) -> None:
    validate_cloth(scene)
    validate_colliders(scene)
