"""A cape on a body: its parameters, and how it starts. Lengths are in the model's own size."""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.camera import Orbit
from glports.cpu_reference.cape.params import Params
from glports.cpu_reference.cape.tailor import MOST_BONES, Figure, bones_of, cut, pattern_for
from glports.cpu_reference.cloth_xpbd.scenes import cloth_of, validate_cloth
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins import body
from glports.cpu_reference.mass_spring.scenes import nearest_grid
from glports.cpu_reference.scene import Recipe, Scene, require, require_schema
from glports.cpu_reference.skinning_compute import creature
from glports.cpu_reference.skinning_compute import scenes as skinning
from glports.cpu_reference.springs.surfaces import mesh_of

MOST = 1 << 16
USUAL_COUNT = 720
SETTLED = ("joint", "facing", "length", "width")


def caped(model: Rig, params: Params, count: int) -> Scene[Params]:
    """Row 0 is the collar. The other rows start spread out behind the body, and fall onto it."""
    rig = body.fitted(model, params.facing)
    nodes = len(rig["node_parent"])
    require(params.joint < nodes, f"there is no joint {params.joint}: the model's nodes end at {nodes - 1}")
    figure = Figure(rig)
    columns, rows = (max(side, 2) for side in nearest_grid(count))
    pattern = pattern_for(figure, params.joint, columns)

    # The pattern is for the figure at rest, and the clip may start in any pose.
    first = body.joints_at(rig, 0.0)
    turn = (first[pattern.anchor] @ np.linalg.pinv(figure.joints[pattern.anchor]))[:3, :3]
    skin = body.posed(rig, first)
    normals = body.posed({**rig, "rest_position": rig["rest_position"] + rig["rest_normal"]}, first) - skin
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    collar = pattern.collar.on(skin + params.thickness * normals)
    size = params.width * pattern.width, params.length * pattern.length
    rest = cut(collar, pattern.outwards @ turn.T, turn @ pattern.fall, *size, rows).reshape(-1, 3)
    state, cloth = cloth_of(rest, mesh_of(np.arange(len(rest)).reshape(rows, columns))[1], np.arange(columns))

    view, sphere = body.framed(np.vstack([*body.through_the_clip(rig), rest]), Orbit(84.0, 21.0, 1.1))
    fixed = {
        "shape": np.array([columns, rows], np.int64),
        "anchor": np.array(pattern.anchor, np.int64),
        "pin_corners": pattern.collar.corners,
        "pin_weights": pattern.collar.weights.astype(np.float32),
        **bones_of(figure),
        **body.settled(params, *SETTLED),
    }
    return Scene(params, state, {**rig, **cloth, **fixed, **sphere}, view)


def octopus(params: Params, count: int, seed: int) -> Scene[Params]:
    """The octopus, caped, in a current."""
    return caped(creature.octopus(3_000, seed), params, count)


def cards(params: Params, count: int, seed: int) -> Scene[Params]:
    """A crumpled cape with one mass held, on loose triangles whose clip jumps as it starts again."""
    scene = caped(skinning.cards(skinning.Params(), 1, seed).fixed, params, count)
    state = scene.state
    random = np.random.default_rng(seed)
    state["position"] += (random.uniform(-0.3, 0.3, state["position"].shape) / count**0.5).astype(np.float32)
    state["pinned"][len(state["pinned"]) // 2] = True
    state["velocity"] = random.normal(0, 2.4 / count**0.5, state["position"].shape).astype(np.float32)
    state["time"] = np.array(0.8)
    few = {name: values[:4] for name, values in scene.fixed.items() if name.startswith("bone_")}
    return replace(scene, fixed={**scene.fixed, **few})


def still(params: Params, count: int, seed: int) -> Scene[Params]:
    """The same triangles with no clip, so that the collar is always exactly on its pins."""
    rig = skinning.cards(skinning.Params(), 1, seed).fixed
    return caped({**rig, "key_time": 0 * rig["key_time"]}, params, count)


# No two of these are equal, and none is 0 or 1, so a shader that mixes them up cannot pass.
UNEVEN = Params(
    interval=0.11,
    length=1.3,
    thickness=0.03,
    substeps=2,
    wind=(0.7, 0.4, -1.3),
    sail=1.7,
    floor=0.05,
    ground=False,
    shadow=False,
)

SCENES = {
    "octopus": Recipe(octopus, Params(), USUAL_COUNT, check_count=100, check_steps=2, show_steps=120),
    "cards": Recipe(cards, UNEVEN, 35, check_steps=8, show_steps=2),
    "still": Recipe(still, UNEVEN._replace(interval=0.5), 6, check_steps=3, show_steps=2),
}


def model_recipe(rig: Rig) -> Recipe[Params]:
    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        return caped(rig, params, count)

    return Recipe(build, Params(), USUAL_COUNT, check_count=200, check_steps=10, show_steps=120)


def validate(scene: Scene[Params]) -> None:
    body.validate(scene, *SETTLED)
    validate_cloth(scene)
    fixed = scene.fixed
    require_schema(fixed, {"shape": ("i8", 2)})
    columns, rows = fixed["shape"].tolist()
    require(columns > 0 and columns * rows == len(scene.state["mass"]), "the masses do not fill the grid")
    pins = {"anchor": ("i8",), "pin_corners": ("u4", columns, 3), "pin_weights": ("f4", columns, 3)}
    require_schema(fixed, pins)
    bones = {
        "bone_joint": ("i8", "bones"),
        "bone_frame": ("f8", "bones", 4, 4),
        "bone_half_size": ("f8", "bones", 3),
        "bone_radius": ("f8", "bones"),
    }
    require_schema(fixed, bones)
    joints = np.append(fixed["bone_joint"], fixed["anchor"])
    require(
        ((joints >= 0) & (joints < len(fixed["joint_node"]))).all(),
        "the cape names a joint that is not there",
    )
    require(len(joints) <= MOST_BONES + 1, f"there are more than {MOST_BONES} bones")
    require(
        (fixed["pin_corners"] < len(fixed["rest_position"])).all(), "a pin names a vertex that is not there"
    )
