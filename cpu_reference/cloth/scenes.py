"""Cloth: its parameters, its springs, and where it starts.

The scene `original` and the defaults are those of Movania and Lin's demo in OpenGL Insights, chapter 17.
The ellipsoid is that of Movania's OpenCloth. The wind is ours.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.cloth.inputs import limit_of
from glports.cpu_reference.cloth.params import Params
from glports.cpu_reference.mass_spring.scenes import nearest_grid
from glports.cpu_reference.scene import Recipe, Scene, Schema, Vec3, View, require, require_schema, ticks
from glports.cpu_reference.springs import surfaces
from glports.cpu_reference.springs.inputs import params_at, require_stable
from glports.cpu_reference.springs.script import NO_SCRIPT, require_script, rough_handling

MOST = 1 << 23
# Four springs of each kind: stretch, shear and bend.
OFFSETS = np.array(
    [(1, 0), (0, -1), (-1, 0), (0, 1), (1, -1), (-1, -1), (-1, 1), (1, 1), (2, 0), (0, -2), (-2, 0), (0, 2)]
)


def surfaces_of(scene: Scene[Params]) -> dict[str, surfaces.Surface]:
    columns, rows = scene.fixed["shape"]
    checks = (
        (0.0, 5 / max(rows - 1, 1))
        if scene.name == "flag"
        else (8 / max(columns - 1, 1), 8 / max(rows - 1, 1))
    )
    paint = surfaces.Paint((0.86, 0.2, 0.22), (0.96, 0.92, 0.86), checks, 0.08)
    return {
        "cloth": surfaces.Surface(*surfaces.mesh_of(np.arange(rows * columns).reshape(rows, columns)), paint),
        "floor": surfaces.floor(
            scene.params.floor, 1.6 * float((scene.fixed["spacing"] * (columns, rows)).max())
        ),
        "ellipsoid": surfaces.ellipsoid(scene.fixed["ellipsoid"]),
    }


def tilted(centre: Vec3, angle: float, radii: ArrayLike) -> np.ndarray:
    matrix = np.identity(4)
    c = math.cos(angle)
    s = math.sin(angle)
    matrix[:3, :3] = np.array([(1, 0, 0), (0, c, -s), (0, s, c)]) * radii
    matrix[:3, 3] = centre
    return matrix


def cloth_of(
    params: Params, shape: ArrayLike, spacing: ArrayLike, position: ArrayLike, pins: ArrayLike, view: View
) -> Scene[Params]:
    """At rest, with masses of 1. Mass n is in column n % columns."""
    position = np.array(position, np.float32)
    state = {
        "position": position,
        "previous": position.copy(),
        "mass": np.ones(len(position), np.float32),
        "pinned": np.isin(np.arange(len(position)), pins),
        "tick": ticks(),
        "last_dt": np.array(0.0),  # the time from `previous` to `position`; 0 stands for the coming step's
        "time": np.array(0.0),
    }
    fixed = {"shape": np.array(shape, np.int64), "spacing": np.full(2, spacing, float), "script": NO_SCRIPT}
    return Scene(
        params, state, fixed | {"ellipsoid": tilted((0.0, 2.0, 0.0), math.pi / 4, (1, 1, 0.5))}, view
    )


def places(columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    row, column = np.divmod(np.arange(columns * rows), columns)
    return column, row


def seen_from(direction: Vec3, target: Vec3, size: float) -> View:
    x, y, z = np.add(target, size * np.array(direction)).tolist()
    return View(eye=(x, y, z), target=target, lens=40.0, near=size / 8, far=size * 30)


def drape(params: Params, count: int, seed: int) -> Scene[Params]:
    """A tablecloth that falls over the ellipsoid. A larger count makes a larger cloth of the same weave."""
    columns, rows = nearest_grid(count)
    column, row = places(columns, rows)
    side = max(columns / 12, 4.0)
    height = 0.52 * side + 0.002 * np.random.default_rng(seed).random(len(row))  # so that folds have a start
    position = np.column_stack([(column - columns / 2 + 0.5) / 12, height, (rows / 2 - 0.5 - row) / 12])
    scene = cloth_of(
        params,
        (columns, rows),
        1 / 12,
        position,
        [],
        seen_from((0.75, 0.42, 1.0), (0.0, 0.27 * side, 0.0), side),
    )
    ball = tilted((0.0, 0.31 * side, 0.0), 0.0, side * np.array([0.27, 0.2, 0.22]))
    return replace(scene, fixed={**scene.fixed, "ellipsoid": ball})


def flag(params: Params, count: int, seed: int) -> Scene[Params]:
    """Pinned along one edge, in a gusting wind."""
    columns, rows = nearest_grid(count, wide=1.6)
    column, row = places(columns, rows)
    side = max(columns / 12, 0.5)
    position = np.column_stack([column / 12 - side / 2, row / 12 + 0.45 * side, 0.02 * np.sin(column / 3)])
    view = seen_from((0.25, 0.08, 1.45), (0.0, 0.68 * side, 0.0), side)
    return cloth_of(params, (columns, rows), 1 / 12, position, np.arange(rows) * columns, view)


def original(params: Params, count: int, seed: int) -> Scene[Params]:
    """The demo of OpenGL Insights: a square, held at two corners, that sinks very slowly."""
    columns, rows = nearest_grid(count)
    column, row = places(columns, rows)
    spacing = 4 / np.maximum([columns - 1, rows - 1], 1)
    position = np.column_stack([column * spacing[0] - 2, np.full(len(row), 5), row * spacing[1]])
    return cloth_of(
        params,
        (columns, rows),
        spacing,
        position,
        [0, columns - 1],
        seen_from((1.4, 0.7, 1.7), (0.0, 3.0, 1.5), 5.0),
    )


def rag(params: Params, count: int, seed: int) -> Scene[Params]:
    """Crumpled, moving and of unequal masses, partly under the floor and partly in the ellipsoid."""
    random = np.random.default_rng(seed)
    columns, rows = nearest_grid(count)
    column, row = places(columns, rows)
    count = columns * rows
    position = np.column_stack([0.41 * column - 1.5, 0.47 * row, 0.9 * np.sin(column + 0.5 * row)])
    position += random.uniform(-0.1, 0.1, (count, 3))
    view = seen_from((0.9, 0.4, 0.8), (0.0, 1.4, 0.0), 4.6)
    scene = cloth_of(params, (columns, rows), (0.41, 0.47), position, [count - columns], view)
    s = scene.state
    s["position"][1:2] = s["position"][0]
    s["position"][2:3] = s["position"][0] + 0.002  # no length, and hardly any
    s["previous"] += random.uniform(-0.03, 0.03, (count, 3)).astype(np.float32)
    s["previous"][s["pinned"]] = s["position"][s["pinned"]]  # a shader may leave a pinned mass alone
    s["mass"] = random.uniform(0.7, 3, count).astype(np.float32)
    s["last_dt"] = np.array(0.03)
    return replace(scene, fixed={**scene.fixed, "ellipsoid": tilted((0.3, 1.7, -0.2), 0.6, (1.2, 0.9, 0.8))})


def speck(params: Params, count: int, seed: int) -> Scene[Params]:
    """The rag, very small and near the origin, where a position's rounding cannot hide a wrong force."""
    scene = rag(params, count, seed)
    state = scene.state | {name: scene.state[name] / 64 for name in ("position", "previous")}
    fixed = {**scene.fixed, "spacing": scene.fixed["spacing"] / 64}
    return Scene(params, state, fixed, seen_from((0.9, 0.4, 0.8), (0.0, 0.01, 0.0), 0.08))


def handled(params: Params, count: int, seed: int) -> Scene[Params]:
    """The rag, while a script drags it, pins it and changes its springs."""
    scene = rag(params, count, seed)
    return replace(scene, fixed={**scene.fixed, "script": rough_handling(scene.state["position"], 1.0)})


COTTON = Params(
    stiffness=6000.0, shear=0.3, bend=0.12, dampers=(2.0, 1.0, 1.0), damping=0.4, gravity=(0.0, -4.0, 0.0)
)
BUNTING = COTTON._replace(
    stiffness=9000.0,
    bend=0.6,
    dampers=(9.0, 6.0, 9.0),
    damping=0.05,
    gravity=(0.0, -0.9, 0.0),
    wind=(7.0, 0.0, 0.5),
    gusts=0.3,
    sail=7.0,
)
# No two of these are equal, and none is 0 or 1, so a shader that mixes them up cannot pass.
UNEVEN = Params(
    dt=0.0,
    interval=0.04,
    stiffness=41.0,
    shear=0.7,
    bend=0.4,
    dampers=(0.6, 0.3, 0.2),
    damping=0.9,
    rest_length=1.1,
    gravity=(0.5, -3.0, 0.8),
    wind=(2.0, 0.7, -1.3),
    gusts=0.35,
    sail=1.7,
    floor=0.15,
    ellipsoid=True,
)

SCENES = {
    "drape": Recipe(
        drape, COTTON._replace(ellipsoid=True), 3_600, check_count=400, check_steps=6, show_steps=150
    ),
    "flag": Recipe(flag, BUNTING, 2_560, check_count=300, check_steps=6, show_steps=260),
    "original": Recipe(
        original, Params(wireframe=True), 4_096, check_count=256, check_steps=6, show_steps=1_500
    ),
    "rag": Recipe(rag, UNEVEN, 63, check_steps=6, show_steps=1),
    "speck": Recipe(speck, UNEVEN._replace(floor=-0.03, ellipsoid=False), 12, check_steps=2, show_steps=1),
    "handled": Recipe(handled, UNEVEN._replace(wireframe=True), 35, check_steps=18, show_steps=7),
}


def validate(scene: Scene[Params]) -> None:
    vectors = dict.fromkeys(("position", "previous"), ("f4", "masses", 3))
    rest: Schema = {
        "mass": ("f4", "masses"),
        "pinned": ("?", "masses"),
        "shape": ("i8", 2),
        "spacing": ("f8", 2),
    }
    scalars = {"tick": ("i8",), "last_dt": ("f8",), "time": ("f8",), "ellipsoid": ("f8", 4, 4)}
    require_schema({**scene.state, **scene.fixed}, {**vectors, **rest, **scalars})
    mass = scene.state["mass"]
    shape = scene.fixed["shape"]
    script = scene.fixed.get("script", NO_SCRIPT)
    require((shape > 0).all() and shape.prod(dtype=float) == len(mass), "the masses do not fill the grid")
    require(
        (mass > 0).all() and scene.state["last_dt"] >= 0, "a mass or the last time step is not above zero"
    )
    require(np.linalg.det(scene.fixed["ellipsoid"]) != 0, "the ellipsoid has no volume")
    require_script(scene.fixed, len(mass))
    for tick in (0, *script[:, 0]):
        p = params_at(script, tick, scene.params)
        require_stable(p.dt, p.interval, limit_of(p, float(mass.min())))
