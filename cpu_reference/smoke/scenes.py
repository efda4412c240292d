"""Each effect with its look, its stage and its camera. A state is that of particles_gpu, with sizes."""

from collections.abc import Callable

import numpy as np

from glports.cpu_reference.colliders.props import gauntlet, torus, turned
from glports.cpu_reference.colliders.shapes import (
    STILL,
    Box,
    Capsule,
    Motion,
    Plane,
    Solid,
    Sphere,
    scene_arrays,
    validate_colliders,
)
from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles.inputs import shared_params
from glports.cpu_reference.particles.look import Look, look_in, with_look
from glports.cpu_reference.particles_gpu.inputs import narrowed
from glports.cpu_reference.particles_gpu.scenes import validate_pool
from glports.cpu_reference.scene import Recipe, Scene, State, Vec3, View, require, require_schema
from glports.cpu_reference.smoke import props
from glports.cpu_reference.smoke.effects import OWN, choreography_of
from glports.cpu_reference.smoke.inputs import pool_of
from glports.cpu_reference.smoke.params import Params

Build = Callable[[Params, int, int], Scene[Params]]


def staging(effect: str, stage: props.Stage, background: Vec3, flicker: float = 0.0) -> State:
    return {
        "effect": np.array(bytearray(effect.encode()), np.uint8),
        "stage_position": stage.position,
        "stage_colour": stage.colour,
        "background": np.array((*background, 1.0), np.float32),
        "flicker": np.array(flicker, np.float32),
    }


def staged(
    effect: str,
    look: Callable[[], Look],
    view: View,
    stage: Callable[[], props.Stage],
    background: Vec3,
    flicker: float = 0.0,
    colliders: Callable[[], State] = dict,
) -> Build:
    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        capacity = np.array(count + 1, np.int64)  # as in particles_gpu, the last slot is never used
        fixed = {
            "capacity": capacity,
            **staging(f"smoke.{effect}", stage(), background, flicker),
            **colliders(),
        }
        return with_look(Scene(params, narrowed(particles.empty_state(seed)), fixed, view), look())

    build.__doc__ = OWN[f"smoke.{effect}"].__doc__
    return build


def puffs() -> Look:
    return Look("alpha", props.puffs(), tiles=(2, 2), spin=1.2)


def swatches(blend: str, spin: float) -> Recipe[Params]:
    def look() -> Look:
        return Look(blend, props.gentle_ramps(), (3, 2), spin, softness=0.8)

    params = Params(dt=0.05, emission=2.3, gravity=-3.0, bounce=0.6, start_colour_min=(0.1, 0.2, 0.3, 0.6))
    return Recipe(staged("swatches", look, CLOSE, props.ramp, (0.3, 0.2, 0.1), 0.3), params, 36, None, 7, 7)


def course() -> State:
    """What the scene `cascade` falls through."""
    return scene_arrays(
        {
            Box((-0.55, 2.2, 0.0), (0.6, 0.008, 0.35), turned((0.0, 0.0, -0.4))): STILL,
            Sphere((0.9, 1.45, 0.0), 0.3): Motion((0.15, 0.0, 0.0), 1.1),
            Capsule((-0.35, 0.7, 0.0), (0.55, 0.7, 0.0), 0.07): Motion(spin=(0.0, 0.0, 1.5)),
            Solid(*torus(0.45, 0.13), (0.9, 0.13, 0.0), cell_size=0.015): STILL,
            Plane((0.0, 0.0, 0.0), (0.0, 1.0, 0.0)): STILL,
        }
    )


CLOSE = View(eye=(0.5, 0.6, 1.9), target=(0.05, 0.1, -0.03), near=0.7, far=3.1)
BY_THE_FIRE = View(eye=(0.45, 1.2, 2.75), target=(0.1, 0.78, 0.0), far=50.0)
FROM_A_HILL = View(eye=(0.0, 16.0, 125.0), target=(0.0, 52.0, 0.0), near=5.0)
AT_A_DISTANCE = View(eye=(2.0, 2.6, 15.0), target=(0.3, 3.9, 0.0), near=0.5, far=300.0)
SIDE_ON = View(eye=(0.8, 2.1, 4.3), target=(0.1, 1.25, 0.0), far=50.0)
SCENES = {
    "campfire": Recipe(
        staged("campfire", puffs, BY_THE_FIRE, props.hearth, (0.02, 0.028, 0.06), flicker=0.1),
        Params(emission=0.6, gravity=0.75),
        count=1_500,
        check_count=200,
        check_steps=12,
        show_steps=250,
    ),
    "fireworks": Recipe(
        staged("fireworks", Look, FROM_A_HILL, props.hills, (0.035, 0.045, 0.12)),
        Params(emission=0.42, gravity=-9.8),
        count=26_000,
        check_count=400,
        check_steps=3,
        show_steps=190,
    ),
    "blast": Recipe(
        staged("blast", puffs, AT_A_DISTANCE, props.desert, (0.66, 0.77, 0.88)),
        Params(emission=0.9, gravity=4.0, bounce=0.0),
        count=1_000,
        check_count=60,
        check_steps=10,
        show_steps=50,
    ),
    "swatches": swatches("alpha", spin=5.0),
    "lights": swatches("add", spin=0.0),
    "specks": Recipe(
        staged(
            "specks", lambda: Look("alpha", props.gentle_ramps()), CLOSE, lambda: props.EMPTY, (0.1, 0.1, 0.1)
        ),
        Params(dt=0.04, emission=7.0, gravity=-2.0, bounce=0.7),
        count=700,
        check_steps=5,
        show_steps=5,
    ),
    "cascade": Recipe(
        staged("cascade", Look, SIDE_ON, lambda: props.EMPTY, (0.05, 0.06, 0.1), colliders=course),
        Params(emission=0.3, gravity=-9.8, bounce=0.45),
        count=12_000,
        check_count=300,
        check_steps=3,
        show_steps=200,
        has_colliders=True,
    ),
    "gauntlet": Recipe(
        staged(
            "gauntlet",
            Look,
            CLOSE,
            lambda: props.EMPTY,
            (0.1, 0.1, 0.1),
            colliders=lambda: scene_arrays(gauntlet(0.6, 2.3)),
        ),
        Params(dt=0.04, emission=9.0, gravity=-2.0, bounce=0.7),
        count=400,
        check_steps=4,
        show_steps=5,
        has_colliders=True,
    ),
}


def with_effect(name: str) -> Recipe[Params]:
    """A user's effect, against the article's background."""
    plain = particles.SCENES[name]

    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        scene = plain.build(shared_params(params), count, seed)
        fixed = {**scene.fixed, **staging(name, props.EMPTY, particles.BACKGROUND[:3])}
        return with_look(Scene(params, narrowed(scene.state), fixed, scene.view), look_in(fixed) or Look())

    build.__doc__ = plain.about
    params = Params(**plain.params._asdict())
    return Recipe(build, params, plain.count, plain.check_count, plain.check_steps, plain.show_steps)


def validate(scene: Scene[Params]) -> None:
    require("size" in scene.state, "the array 'size' is missing")
    validate_pool(pool_of(scene))
    stage = {"stage_position": ("f4", "vertices", 3), "stage_colour": ("f4", "vertices", 4)}
    require_schema(
        scene.fixed, {"effect": ("u1", "name"), "background": ("f4", 4), "flicker": ("f4",), **stage}
    )
    require(len(scene.fixed["stage_position"]) % 3 == 0, "the stage's vertices do not make whole triangles")
    choreography_of(scene.fixed)
    validate_colliders(scene)
