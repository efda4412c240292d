"""A flock that sees only its neighbours, after Craig Reynolds (1987): parameters, box, grid and predator."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.boids_grid.inputs import SHAPE, grid_of
from glports.cpu_reference.boids_grid.params import Params
from glports.cpu_reference.colliders import props
from glports.cpu_reference.colliders.meshes import BOX_CORNERS, BOX_TRIANGLES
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
from glports.cpu_reference.scene import Recipe, Scene, View, require, require_schema, ticks

MOST = 65_535 * 256  # one dispatch of the smallest size that GL promises
BACKGROUND = (0.03, 0.04, 0.09, 1.0)
PREDATOR_SCALE = 7.0  # times a boid's
NEIGHBOURS = 30  # within a distance of 1, on average, in a box that is evenly filled


def box_for(count: int) -> np.ndarray:
    """Half its sides."""
    return SHAPE * (count * (4 / 3 * math.pi / NEIGHBOURS) / SHAPE.prod()) ** (1 / 3) / 2


def flock_of(params: Params, position: ArrayLike, velocity: ArrayLike, box: np.ndarray) -> Scene[Params]:
    position = np.array(position, np.float32)
    velocity = np.array(velocity, np.float32)
    state = {"position": position, "velocity": velocity, "neighbours": np.zeros(len(position), np.uint32)}
    far = float(box[2]) + 0.5
    view = View(
        eye=(0.5 * far, 0.45 * far, 3.7 * far), target=(0.0, 0.0, 0.0), lens=42.0, near=far / 4, far=40 * far
    )
    return Scene(params, state | {"tick": ticks()}, {"box": box.astype(np.float32)}, view)


def even(params: Params, count: int, seed: int) -> Scene[Params]:
    """Spread evenly, with thirty neighbours each at any count."""
    random = np.random.default_rng(seed)
    box = box_for(count)
    return flock_of(params, random.uniform(-box, box, (count, 3)), random.uniform(-2, 2, (count, 3)), box)


def murmuration(params: Params, count: int, seed: int) -> Scene[Params]:
    """Starlings with room to wheel, and a falcon among them."""
    random = np.random.default_rng(seed)
    box = 1.5 * box_for(count)
    position = random.uniform(-box, box, (count, 3))
    swirl = np.sin(position[:, [1, 2, 0]] * 0.35 + (0, 1, 2)) + random.normal(0, 0.5, (count, 3))
    return flock_of(params, position, 2 * swirl, box)


def strays(params: Params, count: int, seed: int) -> Scene[Params]:
    """Many beyond the walls and the grid, some too slow and some too fast."""
    random = np.random.default_rng(seed)
    box = 1.4 * box_for(count)
    return flock_of(params, random.normal(0, 0.6 * box, (count, 3)), random.normal(0, 1.5, (count, 3)), box)


def huddle(params: Params, count: int, seed: int) -> Scene[Params]:
    """The whole flock in one cell, so every boid is every other's neighbour."""
    random = np.random.default_rng(seed)
    box = np.maximum(box_for(count), 2.0)
    grid = grid_of(box.astype(np.float32), params, count)
    middle = grid.corner + (grid.cells // 2 + 0.5) / grid.cells_per_unit
    position = middle + random.uniform(-0.28, 0.28, (count, 3)) * params.view_radius
    return flock_of(params, position, random.uniform(-2, 2, (count, 3)), box)


def ties(params: Params, count: int, seed: int) -> Scene[Params]:
    """Exact cases: boids at just each radius, two in one place, two all but so, and one alone at rest."""
    position = np.array([(0, 0, 0), (1, 0, 0), (0, 0.5, 0), (0, 0.5, 0), (1, 1 / 64, 0), (-1.5, -1, 0.5)])
    velocity = np.array([(1, 0, 2), (0, 2, 0), (0, -3, 0), (2, 1, 0), (-1, 0, -2), (0, 0, 0)])
    repeat, which = np.divmod(np.arange(count), len(position))
    return flock_of(params, position[which] + 4 * repeat[:, None], velocity[which], np.array([2.0, 1.5, 1.0]))


def obstacles(params: Params, count: int, seed: int) -> Scene[Params]:
    """The starlings above the ground, among a tower, a pole, a ring that turns and a ball that swings."""
    scene = murmuration(params, count, seed)
    size = float(scene.fixed["box"][2])
    ring = Solid(
        *props.torus(0.5 * size, 0.12 * size), rotation=props.turned((1.5, 0, 0)), cell_size=0.04 * size
    )
    colliders: dict[Collider, Motion] = {
        Plane((0, -0.8 * size, 0), (0, 1, 0)): STILL,
        Box(np.multiply((-1.15, -0.2, 0.1), size), np.multiply((0.22, 0.6, 0.22), size)): STILL,
        Capsule(
            np.multiply((1.2, -0.8, -0.3), size), np.multiply((1.2, 0.5, -0.3), size), 0.13 * size
        ): STILL,
        ring: Motion(spin=(0.0, 0.15, 0.0)),
        Sphere(np.multiply((0.6, -0.4, 0.6), size), 0.22 * size): Motion((0.6 * size, 0.0, 0.0), 0.3),
    }
    return replace(scene, fixed={**scene.fixed, **scene_arrays(colliders, 2.2 * size)})


def gauntlet(params: Params, count: int, seed: int) -> Scene[Params]:
    """Fast boids in and among colliders of every kind, which overlap and move."""
    random = np.random.default_rng(seed)
    box = np.full(3, 1.5)
    scene = flock_of(params, random.uniform(-box, box, (count, 3)), random.normal(0, 9, (count, 3)), box)
    return replace(scene, fixed={**scene.fixed, **scene_arrays(props.gauntlet(1.7, 1.9))})


def corners(params: Params, count: int, seed: int) -> Scene[Params]:
    """Rare meetings: down a narrow gap, across it, under crates, and where there is no way out."""
    random = np.random.default_rng(seed)
    plates = [BOX_CORNERS * (4.0, 0.01, 0.15) + (0, 1 + side, 0) for side in (-0.12, 0.12)]
    colliders: list[Collider] = [
        Solid(np.vstack(plates), np.vstack([BOX_TRIANGLES, BOX_TRIANGLES + 8]), cell_size=0.05),
        Box((-2.0, 0.4, 2.0), (0.3, 0.4, 0.3)),
        Box((2.0, 0.1, 2.0), (0.9, 0.1, 0.9)),
        Plane((0, 0, 0), (0, 1, 0)),
        Sphere((0.0, 0.5, 2.0), 0.008),
        Box((0.0, 1000.0, -2000.0), (1000.0, 1000.0, 1000.0)),
    ]
    # For each group of boids: the middle and the half sides of where they start, and of their velocities.
    groups = np.array(
        [
            [(-3.5, 1.0, 0.0), (0.3, 0.055, 0.05), (6.5, 0.0, 0.0), (0.8, 0.01, 0.01)],
            [(0.0, 1.0, 0.0), (2.0, 0.05, 0.05), (0.0, 0.0, 0.0), (2.0, 0.5, 0.05)],
            [(-2.0, 0.02, 2.0), (0.25, 0.01, 0.25), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)],
            [(2.0, 0.05, 2.0), (0.8, 0.03, 0.8), (0.0, 0.0, 0.0), (0.01, 0.0, 0.01)],
            [(0.0, 0.5, 2.0), (0.004, 0.004, 0.004), (0.0, 0.0, 0.0), (0.001, 0.001, 0.001)],
            [(0.0, 0.5, -2000.0), (0.1, 0.1, 0.1), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)],
        ]
    )[np.resize([0, 1, 2, 0, 1, 2, 0, 1, 2, 3, 4, 5], count)]
    position, velocity = (groups[:, ::2] + groups[:, 1::2] * random.uniform(-1, 1, (count, 2, 3))).swapaxes(
        0, 1
    )
    position[-1], velocity[-1] = (2.0, 0.2, 2.0), 0.0  # exactly on a face
    scene = flock_of(params, position, velocity, np.array([4.0, 1.5, 2.0]))
    return replace(scene, fixed={**scene.fixed, **scene_arrays(dict.fromkeys(colliders, STILL), 4.0)})


UNSTEERED = Params(
    dt=1.0,
    cohesion=0.0,
    alignment=0.0,
    separation=0.0,
    min_speed=0.0,
    max_speed=9.0,
    walls=0.0,
    fear=0.0,
    avoidance=0.0,
)
# No two of these are equal, and none is 0 or 1, so a shader that mixes them up cannot pass. The small
# share makes a small flock take several dispatches, as a huge one does.
UNEVEN = Params(
    dt=0.04,
    view_radius=0.9,
    separation_radius=0.55,
    cohesion=1.7,
    alignment=2.3,
    separation=0.4,
    min_speed=1.2,
    max_speed=2.9,
    walls=3.1,
    fear=7.0,
    fear_radius=1.9,
    predator=(0.5, -0.3, 0.2),
    prowl=0.8,
    scale=0.3,
    share=95,
)

SCENES = {
    "murmuration": Recipe(murmuration, Params(), 16_384, check_count=500, check_steps=3, show_steps=240),
    "even": Recipe(even, Params(), 16_384, check_count=300, check_steps=2, show_steps=1),
    "sparse": Recipe(even, UNEVEN._replace(view_radius=0.5, separation_radius=0.3), 512, check_steps=1),
    "strays": Recipe(strays, UNEVEN, 900, check_steps=2, show_steps=5),
    "huddle": Recipe(huddle, UNEVEN, 130, check_steps=2, show_steps=5),
    "full_cell": Recipe(huddle, UNEVEN, UNEVEN.share, check_steps=1, show_steps=5),
    "ties": Recipe(ties, Params(predator=(-3.0, 9.0, 0.0), scale=0.5), 6, check_steps=2, show_steps=0),
    "obstacles": Recipe(obstacles, Params(), 8_192, 100, check_steps=1, show_steps=240, has_colliders=True),
    "gauntlet": Recipe(
        gauntlet,
        UNEVEN._replace(max_speed=23.0, share=999),
        300,
        check_steps=2,
        show_steps=5,
        has_colliders=True,
    ),
    "corners": Recipe(corners, UNSTEERED, 240, check_steps=1, show_steps=1, has_colliders=True),
}


def validate(scene: Scene[Params]) -> None:
    schema = {"position": ("f4", "boids", 3), "velocity": ("f4", "boids", 3), "neighbours": ("u4", "boids")}
    require_schema({**scene.state, **scene.fixed}, {**schema, "tick": ("i8",), "box": ("f4", 3)})
    validate_colliders(scene)
    require(len(scene.state["position"]) > 0, "a flock needs at least one boid")
    require((scene.fixed["box"] > 1e-3).all(), "the box has no room in it")
    require(scene.params.min_speed <= scene.params.max_speed, "min_speed is above max_speed")
