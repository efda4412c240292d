"""The effects of cpu_reference/particles/, for a system in which slots have no order.

A state lists its particles by id. It has no acceleration, which lasts only within a step.
"""

from dataclasses import replace

from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles.look import validate_look
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles_gpu.inputs import WIDTHS, narrowed
from glports.cpu_reference.scene import Recipe, Scene, require, require_schema

MOST = 65_535 * 256  # one dispatch of the smallest size that GL promises


def on_gpu(plain: Recipe[Params]) -> Recipe[Params]:
    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        scene = plain.build(params, count, seed)
        return replace(scene, state=narrowed(scene.state))

    build.__doc__ = plain.about
    return replace(plain, build=build)


PLAIN = particles.SCENES
SCENES = {name: on_gpu(PLAIN[name]) for name in dict.fromkeys(["attractors", *PLAIN])}


def validate(scene: Scene[Params]) -> None:
    particles.require_effect(scene.name)
    validate_pool(scene)


def validate_pool(scene: Scene[Params]) -> None:
    schema = {"id": ("u4", "alive"), "seed": ("u4",), "born": ("u4",), "tick": ("i8",), "capacity": ("i8",)}
    fields = {name: ("f4", "alive", width) for name, width in WIDTHS.items()}
    require_schema({**scene.state, **scene.fixed}, {**fields, **schema})
    validate_look(scene)
    ids = scene.state["id"]
    capacity = int(scene.fixed["capacity"])
    require((ids[1:] > ids[:-1]).all(), "the particles are not in the order of their ids")
    require(
        max(len(ids), 1) < capacity <= MOST + 1,
        f"a capacity of {capacity:,} does not suit {len(ids):,} particles",
    )
