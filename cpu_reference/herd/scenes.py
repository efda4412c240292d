"""A herd: its parameters, its field, and where it starts. Lengths are in the model's own size."""

import math

import numpy as np

from glports.cpu_reference.boids_grid import scenes as boids
from glports.cpu_reference.gltf.animation import duration
from glports.cpu_reference.gltf.rig import Rig, completed
from glports.cpu_reference.herd.gait import gait_of
from glports.cpu_reference.herd.inputs import flock_params
from glports.cpu_reference.herd.params import Params
from glports.cpu_reference.joins import body
from glports.cpu_reference.scene import Recipe, Scene, Schema, Vec3, View, require, require_schema, ticks
from glports.cpu_reference.skinning_compute import creature
from glports.cpu_reference.skinning_compute import scenes as skinning

MOST = 1_000_000
PHASES = 24  # the clip is cut into this many stretches, and skinned at their ends
SETTLED = ("flying", "facing")


def herd_of(model: Rig, params: Params, count: int, seed: int, phases: int = PHASES) -> Scene[Params]:
    """Milling round the middle of the field, each member at its own point in its stride."""
    rig = body.fitted(model, params.facing)
    random = np.random.default_rng(seed)
    if params.flying:
        box = np.array([1.0, 0.35, 1.0]) * 0.85 * count ** (1 / 3)
    else:
        box = np.array([1.0, 0.01, 1.0]) * 0.5 * math.sqrt(count)
    # Seeds on a sunflower are evenly spread at any count, so no two members start in one place.
    angle = np.arange(count) * math.pi * (3 - math.sqrt(5))
    radius = 1.1 * box[0] * np.sqrt((np.arange(count) + 0.5) / count)
    height = params.flying * box[1] * random.uniform(-1, 1, count)
    heading = angle + random.normal(0, 0.15, count)
    state = {
        "position": np.column_stack([radius * np.cos(angle), height, radius * np.sin(angle)]).astype(
            np.float32
        ),
        "velocity": np.column_stack([-np.sin(heading), 0 * height, np.cos(heading)]).astype(np.float32),
        "neighbours": np.zeros(count, np.uint32),
        "stride": random.random(count, np.float32),
        "tick": ticks(),
    }
    far = float(
        max(box[0] + 1.0, 0.65 * box[0] + 5.0)
    )  # the walls are soft, and a small herd runs well past them
    # Sorting what can be seen through would need the members' places on the host, so it is masked instead.
    blended = completed(rig)["part_blended"]
    fixed = {
        "part_cutoff": np.where(blended, np.float32(0.5), rig["part_cutoff"]),
        "part_blended": np.zeros_like(blended),
        "sphere": np.array([0.0, 0.0, 0.0, 1.6 * far]),  # what the shadow map and the ground cover
        "floor": np.array(-box[1] - 3.0 if params.flying else 0.0, float),
        "box": box.astype(np.float32),
        "phase_time": np.linspace(0, duration(rig), phases + 1),
        **gait_of(rig),
        **body.settled(params, *SETTLED),
    }
    view = View(
        eye=(0.5 * far, 0.5 * far, (2.0 if params.flying else 1.65) * far),
        target=(0.1 * far, 0.0, 0.35 * far),
        lens=40.0,
        near=far / 10,
        far=60 * far,
    )
    return Scene(params, state, {**rig, **fixed}, view)


def shoal(params: Params, count: int, seed: int) -> Scene[Params]:
    """Octopuses that swim head first."""
    return herd_of(creature.octopus(1_000, seed), params, count, seed)


def cards(params: Params, count: int, seed: int) -> Scene[Params]:
    """Loose triangles on the ground, in a clip that drifts. Some are too slow, and some too fast."""
    scene = herd_of(skinning.cards(skinning.Params(), 1, seed).fixed, params, count, seed, phases=3)
    speeds = np.random.default_rng(seed).uniform(0.3, 2.5, (count, 1)).astype(np.float32)
    state = scene.state | {"velocity": speeds * scene.state["velocity"]}
    state["stride"][0] = 1.0  # the very end, after which there is no phase to blend with
    fixed = {
        **scene.fixed,
        "drift": np.array([0.2, -0.1, 0.3], np.float32),
        "sphere": np.array([0, 0, 0, 3.0]),
    }
    return Scene(params, state, fixed, View(eye=(1.5, 3.0, 4.5), lens=40.0, near=1.0, far=30.0))


SCENES = {
    "shoal": Recipe(shoal, Params(flying=True, facing=4), 300, check_count=3, check_steps=2, show_steps=240),
    "cards": Recipe(
        cards,
        Params(dt=0.23, stride=0.7, facing=2),
        7,
        check_steps=3,
        show_steps=5,
    ),
}


def model_recipe(rig: Rig) -> Recipe[Params]:
    return Recipe(
        lambda params, count, seed: herd_of(rig, params, count, seed),
        Params(),
        max(min(500, 2_000_000 // len(rig["rest_position"])), 1),  # so that a large model still moves
        check_count=5,
        check_steps=3,
        show_steps=240,
    )


def left_out(rig: Rig) -> list[str]:
    notes = {
        "it has no clip, so the herd glides without a stride": not duration(rig),
        "a herd masks its blended materials at half, and does not blend them": completed(rig)[
            "part_blended"
        ].any(),
        "a herd ignores its morphs of uv and colour": len(completed(rig)["paint_target"]),
    }
    return [note for note, applies in notes.items() if applies]


def scenery_of(params: Params) -> tuple[Vec3, Vec3]:
    """The ground's colour, which is linear, and the haze's: a meadow, or for those that fly, deep blue."""
    return (
        ((0.05, 0.26, 0.36), (0.05, 0.24, 0.38)) if params.flying else ((0.2, 0.4, 0.09), (0.72, 0.83, 0.8))
    )


def flock_of(scene: Scene[Params]) -> Scene[boids.Params]:
    """The herd as a scene of boids_grid."""
    state = {name: values for name, values in scene.state.items() if name != "stride"}
    return Scene(flock_params(scene.params, scene.fixed, scene.tick), state, scene.fixed)


def validate(scene: Scene[Params]) -> None:
    body.validate(scene, *SETTLED)
    members: Schema = {"position": ("f4", "members", 3), "stride": ("f4", "members"), "tick": ("i8",)}
    clip: Schema = {"phase_time": ("f8", "phases"), "drift": ("f4", 3), "cruise": ("f8",)}
    require_schema({**scene.state, **scene.fixed}, {**members, **clip})
    require(2 <= len(scene.fixed["phase_time"]) <= PHASES + 1, f"a clip takes from 2 to {PHASES + 1} phases")
    require((scene.fixed["phase_time"] >= 0).all(), "a phase lies before the clip")
    require(((scene.state["stride"] >= 0) & (scene.state["stride"] <= 1)).all(), "a stride is outside 0 to 1")
    boids.validate(flock_of(scene))
