"""The crowds of cpu_reference/skinning_compute/, with the lights and the views of the deferred display."""

from typing import Annotated, NamedTuple

import numpy as np

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Recipe, Scene, require
from glports.cpu_reference.skinning.params import Loop, Time
from glports.cpu_reference.skinning_compute import creature, props
from glports.cpu_reference.skinning_compute import scenes as crowds
from glports.cpu_reference.skinning_compute.params import Dt, DualQuaternion, Ground, Shadow

MOST = crowds.MOST
COUNTS_MEMBERS = True
BACKGROUND = crowds.BACKGROUND
WIRE, BONE = (0.05, 0.05, 0.1), (0.3, 1.0, 0.45)
VIEWS = ("lit", "position", "normal", "albedo", "depth", "material")
LAMPS = np.array(
    [
        (1.5, 1.3, 1.0),
        (0.2, 0.9, 2.0),
        (1.9, 0.3, 1.3),
        (0.2, 1.2, 0.8),
        (1, 0.7, 0.2),
        (0.4, 0.3, 1),
        (1, 0.3, 0.2),
        (0.5, 0.5, 0.5),
    ],
    np.float32,
)


class Params(NamedTuple):
    """How the clip is played, and how the mesh is smoothed, lit and annotated."""

    dt: Dt = 1 / 60
    time: Time = 0.0
    loop: Loop = True
    dual_quaternion: DualQuaternion = False
    level: Annotated[
        int, About("pieces that tessellation cuts each edge into", 1, 16, label="Tessellation")
    ] = 3
    roundness: Annotated[
        float, About("how far they bulge towards the normals", 0.0, 1.0, label="Roundness")
    ] = 0.75
    lights: Annotated[int, About("how many", 1, len(LAMPS), label="Number of lamps")] = 4
    show: Annotated[
        int, About("the lit picture, or an attachment", 0, len(VIEWS) - 1, VIEWS, label="View")
    ] = 0
    wireframe: Annotated[bool, About("whether the edges are drawn", label="Wireframe")] = False
    normals: Annotated[bool, About("whether the vertices' normals are drawn", label="Show normals")] = False
    skeleton: Annotated[bool, About("whether the bones are drawn", label="Show skeleton")] = False
    joint: Annotated[
        int,
        About(
            "the one whose weights colour the mesh, or -1",
            -1,
            1 << 20,
            label="Show weights of joint",
            slider=(-1, 100),
            internal=True,
        ),
    ] = -1
    line_width: Annotated[
        float, About("in pixels", 0.1, 20.0, label="Line width", slider=(0.5, 5), internal=True)
    ] = 1.0
    lamp_power: Annotated[
        float,
        About("of all the circling lights together", 0.0, 100.0, label="Lamps' brightness", slider=(0, 5)),
    ] = 0.6
    lamp_tint: Annotated[
        float, About("0 for white lights, and 1 for a colour each", 0.0, 1.0, label="Lamps' colour")
    ] = 0.0
    ground: Ground = False
    shadow: Shadow = False


def octopus(params: Params, count: int, seed: int) -> Scene[Params]:
    """A coarse octopus, smoothed by tessellation, under circling lights."""
    return crowds.scene_of(creature.octopus(1_000, seed), params, count)


def anatomy(params: Params, count: int, seed: int) -> Scene[Params]:
    """A coarse twisting tube, with its edges, its normals, its bones and one joint's weights."""
    return crowds.scene_of(props.tube(7, 6), params, count)


STAGED = Params(ground=True, shadow=True)
CARDS = Params(dt=0.11, time=0.03, level=2, roundness=0.6, lights=3, lamp_power=3.0, lamp_tint=0.8)
SCENES = {
    "octopus": Recipe(octopus, STAGED._replace(dual_quaternion=True), 1, check_steps=1, show_steps=40),
    "anatomy": Recipe(
        anatomy,
        Params(time=1.0, level=2, wireframe=True, normals=True, skeleton=True, joint=1, line_width=1.7),
        1,
        check_steps=1,
        show_steps=1,
    ),
    "cards": Recipe(crowds.cards, CARDS._replace(normals=True), 2, check_steps=2, show_steps=5),
    "weights": Recipe(
        crowds.cards,
        CARDS._replace(level=1, lights=8, joint=6, wireframe=True, normals=True, line_width=3.0),
        1,
        check_steps=1,
    ),
    "swatches": Recipe(
        crowds.swatches, STAGED._replace(dt=0.2, time=0.25, level=1), 2, check_steps=1, show_steps=1
    ),
    "finishes": Recipe(crowds.finishes, STAGED._replace(level=2, lights=2), 1, check_steps=1, show_steps=1),
    **{
        name: Recipe(
            crowds.finishes if name == "material" else crowds.cards,
            CARDS._replace(show=n, level=1),
            1,
            check_steps=1,
        )
        for n, name in enumerate(VIEWS)
        if n
    },
}


def model_recipe(rig: Rig) -> Recipe[Params]:
    # Level 1 shows the shape that the file has. Higher ones open cracks wherever a mesh has hard edges.
    return crowds.recipe_for(rig, STAGED._replace(level=1, roundness=0.6))


def validate(scene: Scene[Params]) -> None:
    crowds.validate(scene)
    joints = len(scene.fixed["joint_node"])
    require(scene.params.joint < joints, f"there is no joint {scene.params.joint}; the last is {joints - 1}")
