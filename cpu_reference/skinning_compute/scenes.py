"""Crowds of one rig, each member at its own time. Here the count is of members, not of vertices."""

import math
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np

from glports.cpu_reference.camera import Orbit, seen_from
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Recipe, Scene, require, require_schema, ticks
from glports.cpu_reference.skinning import scenes as skinning
from glports.cpu_reference.skinning.framing import floor_under, outline, sphere_around, view_of
from glports.cpu_reference.skinning.params import Loop, Time
from glports.cpu_reference.skinning_compute import creature, props
from glports.cpu_reference.skinning_compute.params import Dt, DualQuaternion, Ground, Shadow

MOST = 65_535  # members: the groups along y that GL promises
MOST_VERTICES = 1 << 26  # in the whole crowd
COUNTS_MEMBERS = True
BACKGROUND = (0.17, 0.18, 0.2, 1.0)
GROUND_CORNERS = np.array([(-1, 0, -1), (-1, 0, 1), (1, 0, -1), (1, 0, 1)], np.float32)  # a strip, facing up
P = TypeVar("P")


class Params(NamedTuple):
    """How the clip is played, blended and displayed."""

    dt: Dt = 1 / 60
    time: Time = 0.0
    loop: Loop = True
    dual_quaternion: DualQuaternion = False
    passes: Annotated[
        int,
        About(
            "how many times the skinned buffer is drawn, each turned",
            1,
            16,
            label="Draws per frame",
            internal=True,
        ),
    ] = 1
    ground: Ground = False
    shadow: Shadow = False


STAGED = Params(ground=True, shadow=True)


def places_of(points: np.ndarray, members: int) -> np.ndarray:
    """Rows and columns, in which each member has a plot that holds all of its `points`."""
    width, _, depth = sizes = np.ptp(points, axis=0)
    width, depth = 1.15 * np.maximum([width, depth], 0.6 * sizes.max() or 1.0)
    columns = min(math.ceil(math.sqrt(members * depth / width)), members)  # so that the whole is about square
    row, column = np.divmod(np.arange(members), columns)
    return np.column_stack([width * (column - (columns - 1) / 2), 0 * row, depth * (row - row[-1] / 2)])


def scene_of(rig: Rig, params: P, members: int = 1) -> Scene[P]:
    """Until the first step, each member is in its bind pose."""
    vertices = len(rig["rest_position"])
    require(
        members * vertices <= MOST_VERTICES,
        f"this model's crowd is limited to {MOST_VERTICES // vertices:,}, or {MOST_VERTICES:,} vertices",
    )
    points = outline(rig)
    places = places_of(points, members)
    (left, _, back), (right, _, front) = places.min(axis=0), places.max(axis=0)
    corners = np.unique([(x, 0, z) for x in (left, right) for z in (back, front)], axis=0)
    centre, radius = sphere_around((corners[:, None] + points).reshape(-1, 3))
    view = view_of(centre, radius, elevation=15.0 if members == 1 else 32.0)
    state = {
        "position": (rig["rest_position"] + places[:, None].astype(np.float32)).reshape(-1, 3),
        "normal": np.tile(rig["rest_normal"], (members, 1)),
    }
    crowd = {
        "member_place": places,
        "sphere": np.array([*centre, radius]),
        "floor": np.array(floor_under(rig, points)),
    }
    return Scene(params, state | {"tick": ticks()}, {**rig, **crowd}, view)


def octopus(params: P, count: int, seed: int) -> Scene[P]:
    """A shoal of octopuses, each at its own point in the stroke."""
    return scene_of(creature.octopus(3_000, seed), params, count)


def twist(params: P, count: int, seed: int) -> Scene[P]:
    """A twisting tube. A linear blend pinches it to a point; dual quaternions keep it round."""
    scene = scene_of(props.tube(33, 17), params, count)
    return scene if count > 1 else replace(scene, view=seen_from(scene.view, Orbit(13.0, 17.0)))


def cards(params: P, count: int, seed: int) -> Scene[P]:
    """Loose triangles on joints that stretch, mirror and vanish, with morphs, colours and an alpha mask."""
    return scene_of(props.cards(skinning.shards(skinning.Params(), 64, seed).fixed, seed), params, count)


def swatches(params: P, count: int, seed: int) -> Scene[P]:
    """A card for each thing that a material can do: glow, blend, be filtered, be morphed, be mirrored."""
    scene = scene_of(props.swatches(seed), params, count)
    return replace(scene, view=seen_from(scene.view, Orbit(20.0, 24.0, zoom=1.35)))


def finishes(params: P, count: int, seed: int) -> Scene[P]:
    """Balls of metal and of plastic, smooth and rough, plain and with every map, under a coloured sky."""
    scene = scene_of(props.finishes(seed), params, count)
    return replace(scene, view=seen_from(scene.view, Orbit(20.0, 12.0, zoom=1.3)))


SCENES = {
    "octopus": Recipe(
        octopus, STAGED._replace(dual_quaternion=True), 9, check_count=1, check_steps=2, show_steps=40
    ),
    "twist": Recipe(twist, STAGED._replace(time=1.6), 1, check_steps=2, show_steps=20),
    "cards": Recipe(cards, Params(dt=0.11, time=0.03), 2, check_steps=8, show_steps=5),
    "dual_cards": Recipe(
        cards,
        Params(dt=0.11, time=0.03, loop=True, dual_quaternion=True, passes=2, shadow=True),
        3,
        check_steps=8,
        show_steps=5,
    ),
    "swatches": Recipe(swatches, STAGED._replace(dt=0.2, time=0.05), 2, check_steps=2, show_steps=2),
    "finishes": Recipe(finishes, STAGED._replace(dt=0.2), 1, check_steps=1, show_steps=2),
}


def recipe_for(rig: Rig, params: P) -> Recipe[P]:
    return Recipe(
        lambda params, count, seed: scene_of(rig, params, count), params, 1, check_steps=5, show_steps=20
    )


def model_recipe(rig: Rig) -> Recipe[Params]:
    return recipe_for(rig, STAGED)


def validate(scene: Scene[Any]) -> None:
    rigs.validate(scene.fixed)
    require_schema(scene.fixed, {"member_place": ("f8", "members", 3), "sphere": ("f8", 4)})
    require_schema(scene.fixed, {"floor": ("f8",)} if "floor" in scene.fixed else {})
    for name, schema in (("sunlight", ("f4", 3)), ("sky", ("f4", "layers", "side", "side", 3))):
        if name in scene.fixed:
            require_schema(scene.fixed, {name: schema})
            require(scene.fixed[name].size and scene.fixed[name].min() >= 0, f"{name!r} is empty or negative")
    require(scene.fixed["sphere"][3] > 0, "'sphere' has no radius")
    require(0 < (members := len(scene.fixed["member_place"])) <= MOST, "the crowd is empty or too large")
    count = members * len(scene.fixed["rest_position"])
    require_schema(scene.state, {"position": ("f4", count, 3), "normal": ("f4", count, 3), "tick": ("i8",)})
