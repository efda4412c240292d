"""Crowds of one rig, each member at its own time. Here the count is of members, not of vertices."""

import math
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np

from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Recipe, Scene, View, require, require_schema, ticks
from glports.cpu_reference.skinning import creature
from glports.cpu_reference.skinning import scenes as skinning
from glports.cpu_reference.skinning_compute import props

MOST = 65_535  # members: the groups along y that GL promises
MOST_VERTICES = 1 << 26  # in the whole crowd
COUNTS_MEMBERS = True
BACKGROUND = skinning.BACKGROUND
P = TypeVar("P")


class Params(NamedTuple):
    """How the clip is played, blended and displayed."""

    dt: Annotated[float, About("seconds of the clip in one step", -100.0, 100.0)] = 1 / 60
    time: Annotated[float, About("seconds into the clip at the first step")] = 0.0
    loop: Annotated[bool, About("whether the clip repeats; if not, its last pose holds")] = True
    dual_quaternion: Annotated[bool, About("whether to blend those; if not, matrices")] = False
    passes: Annotated[int, About("how many times the skinned buffer is drawn, each turned", 1, 16)] = 1


def scene_of(rig: Rig, params: P, members: int = 1) -> Scene[P]:
    """Until the first step, each member is in its bind pose."""
    vertices = len(rig["rest_position"])
    require(
        members * vertices <= MOST_VERTICES,
        f"this model's crowd is limited to {MOST_VERTICES // vertices:,}, or {MOST_VERTICES:,} vertices",
    )
    one = skinning.framing(rig)
    side = math.ceil(math.sqrt(members))
    radius = 4 * one.near
    row, column = np.divmod(np.arange(members), side)
    places = 1.5 * radius * np.column_stack([column - (side - 1) / 2, 0 * row, row - row[-1] / 2])
    wider = 1 + 0.7 * (side - 1)
    x, y, z = (
        one.target + (np.subtract(one.eye, one.target) + (0, 0.5 * radius * (side > 1), 0)) * wider
    ).tolist()
    view = View(eye=(x, y, z), target=one.target, lens=one.lens, near=one.near * wider, far=one.far * wider)
    state = {
        "position": (rig["rest_position"] + places[:, None].astype(np.float32)).reshape(-1, 3),
        "normal": np.tile(rig["rest_normal"], (members, 1)),
    }
    crowd = {"member_place": places, "sphere": np.array([*one.target, radius * wider])}
    return Scene(params, state | {"tick": ticks()}, {**rig, **crowd}, view)


def octopus(params: P, count: int, seed: int) -> Scene[P]:
    """A shoal of octopuses, each at its own point in the stroke."""
    return scene_of(creature.octopus(3_000, seed), params, count)


def twist(params: P, count: int, seed: int) -> Scene[P]:
    """A twisting tube. A linear blend pinches it to a point; dual quaternions keep it round."""
    scene = scene_of(props.tube(33, 17), params, count)
    return (
        scene
        if count > 1
        else Scene(params, scene.state, scene.fixed, View(eye=(1.2, 1.6, 5.2), lens=38.0, near=1.0, far=50.0))
    )


def cards(params: P, count: int, seed: int) -> Scene[P]:
    """Loose triangles on joints that stretch, mirror and vanish, with morphs, colours and an alpha mask."""
    return scene_of(props.cards(skinning.shards(skinning.Params(), 64, seed).fixed, seed), params, count)


SCENES = {
    "octopus": Recipe(octopus, Params(dual_quaternion=True), 9, check_count=1, check_steps=2, show_steps=40),
    "twist": Recipe(twist, Params(time=1.6), 1, check_steps=2, show_steps=20),
    "cards": Recipe(cards, Params(dt=0.11, time=0.03), 2, check_steps=8, show_steps=5),
    "dual_cards": Recipe(
        cards,
        Params(dt=0.11, time=0.03, loop=True, dual_quaternion=True, passes=2),
        3,
        check_steps=8,
        show_steps=5,
    ),
}


def recipe_for(rig: Rig, params: P) -> Recipe[P]:
    return Recipe(
        lambda params, count, seed: scene_of(rig, params, count), params, 1, check_steps=5, show_steps=20
    )


def model_recipe(rig: Rig) -> Recipe[Params]:
    return recipe_for(rig, Params())


def validate(scene: Scene[Any]) -> None:
    rigs.validate(scene.fixed)
    require_schema(scene.fixed, {"member_place": ("f8", "members", 3), "sphere": ("f8", 4)})
    require(0 < (members := len(scene.fixed["member_place"])) <= MOST, "the crowd is empty or too large")
    count = members * len(scene.fixed["rest_position"])
    require_schema(scene.state, {"position": ("f4", count, 3), "normal": ("f4", count, 3), "tick": ("i8",)})
