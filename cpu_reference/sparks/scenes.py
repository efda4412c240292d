"""Sparks from a body: their parameters, and the bodies. Lengths are in the model's own size."""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.camera import Orbit
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins import body
from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles.inputs import shared_params
from glports.cpu_reference.particles.look import look_in, with_look
from glports.cpu_reference.particles_gpu import scenes as particles_gpu
from glports.cpu_reference.particles_gpu.inputs import narrowed
from glports.cpu_reference.scene import Recipe, Scene, State, require, require_schema
from glports.cpu_reference.skinning_compute import creature
from glports.cpu_reference.skinning_compute import scenes as skinning
from glports.cpu_reference.sparks.effects import STOCK, OnSurface, choreography_of
from glports.cpu_reference.sparks.inputs import moments_at
from glports.cpu_reference.sparks.params import Params
from glports.cpu_reference.sparks.table import SIDES, areas_so_far, swatches_of

MOST = 65_535 * 64  # one dispatch of the smallest size that GL promises
COUNT = 60_000
SETTLED = ("facing",)


def sparkling(model: Rig, effect: str, params: Params, count: int, seed: int) -> Scene[Params]:
    rig = body.fitted(model, params.facing)
    fixed: State = {
        "capacity": np.array(count + 1, np.int64),  # as in particles_gpu, the last slot is never used
        "effect": np.array(bytearray(effect.encode()), np.uint8),
        "area_so_far": areas_so_far(rig),
        "swatches": swatches_of(rig),
        **body.settled(params, *SETTLED),
    }
    points = body.through_the_clip(rig)
    view, sphere = body.framed(np.vstack([points, points - (0, 0, 0.45)]), Orbit(62.0, 12.0, 1.2))
    scene = Scene(params, narrowed(particles.empty_state(seed)), {**rig, **fixed, **sphere}, view)
    plain = particles.SCENES.get(effect)  # a user's effect may have a look
    look = plain and look_in(plain.build(shared_params(params), count, seed).fixed)
    return with_look(scene, look) if look else scene


def embers(params: Params, count: int, seed: int) -> Scene[Params]:
    """The octopus, shedding embers."""
    return sparkling(creature.octopus(3_000, seed), "sparks.embers", params, count, seed)


def cards(params: Params, count: int, seed: int) -> Scene[Params]:
    """Loose triangles whose clip jumps as it starts again, two emitters, and a pool that fills up."""
    scene = sparkling(skinning.cards(skinning.Params(), 1, seed).fixed, "sparks.uneven", params, count, seed)
    areas = scene.fixed["area_so_far"]
    tie = 9_281_015 / 2**24  # what the first spark of seed 0 draws. A triangle is made to end just there
    areas[min(int(areas.searchsorted(tie)), len(areas) - 2)] = tie
    return scene


SCENES = {
    "embers": Recipe(embers, Params(), COUNT, check_count=3_000, check_steps=2, show_steps=120),
    "cards": Recipe(
        cards,
        Params(dt=0.27, push=0.23, gravity=-0.9, ground=False, shadow=False),
        250,
        check_steps=5,
        show_steps=3,
    ),
}


def with_effect(name: str) -> Recipe[Params]:
    """A user's effect, with its own parameters and count, on the octopus."""
    plain = particles.SCENES[name]

    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        return sparkling(creature.octopus(3_000, seed), name, params, count, seed)

    build.__doc__ = plain.about
    params = Params()._replace(**plain.params._asdict())
    return Recipe(build, params, plain.count, plain.check_count, plain.check_steps, plain.show_steps)


def model_recipe(rig: Rig) -> Recipe[Params]:
    """With the first of the user's effects, if any are loaded."""
    name = next((name for name in particles.EFFECTS if name not in STOCK), None)

    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        return sparkling(rig, name or "sparks.embers", params, count, seed)

    return replace(with_effect(name) if name else replace(SCENES["embers"], check_steps=5), build=build)


def surface_for_step(fixed: Rig, p: Params, tick: int) -> OnSurface:
    """Sparks are born where the body is at the step's end."""
    return OnSurface(fixed, *moments_at(fixed, p.dt, tick + 1), p.inherit, p.push, p.tint)


def pool_of(scene: Scene[Params]) -> Scene[particles.Params]:
    """The sparks as a scene of particles_gpu. Its effect is given anew for each step, and not by its name."""
    return Scene(particles.Params(dt=scene.params.dt), scene.state, scene.fixed, scene.view)


def validate(scene: Scene[Params]) -> None:
    body.validate(scene, *SETTLED)
    particles_gpu.validate_pool(pool_of(scene))
    fixed = scene.fixed
    count = len(fixed["triangles"])
    table = {
        "area_so_far": ("f4", count),
        "swatches": ("u1", count, "side", "side", 4),
        "effect": ("u1", "name"),
    }
    require_schema(fixed, table)
    require(count and fixed["swatches"].shape[1] in SIDES, "the surface's colours are missing or damaged")
    areas = fixed["area_so_far"]
    require((np.diff(areas) >= 0).all() and areas[-1] == 1, "the triangles' areas do not add up")
    choreography_of(fixed, scene.params.effect)
