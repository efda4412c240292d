"""The effects of cpu_reference/particles/, for a system in which slots have no order.

A state lists its particles by id. It has no acceleration, which lasts only within a step.
"""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.scene import Recipe, Scene, State, require, require_schema

MOST = 65_535 * 256  # one dispatch of the smallest size that GL promises
WIDTHS = {"position": 3, "velocity": 3, "colour": 4, "start_colour": 4, "end_colour": 4, "time": 4}


def effect_for_step(name: str, params: Params, tick: int, capacity: int) -> Effect:
    """The article's Ageing depends on the order of the slots, so here all age at once."""
    effect = particles.effect_for_step(name, params, tick, capacity)
    updaters = [
        effects.AgeingAtOnce() if isinstance(each, effects.Ageing) else each for each in effect.updaters
    ]
    return effect._replace(updaters=updaters)


def narrowed(state: State) -> State:
    """From the article's form of a state to ours."""
    order = state["id"].argsort()
    fields = {name: np.ascontiguousarray(state[name][order, :width]) for name, width in WIDTHS.items()}
    born = np.array(int(state["born"]) % 2**32, np.uint32)
    return fields | {"id": state["id"][order], "born": born, "seed": state["seed"], "tick": state["tick"]}


def widened(state: State) -> State:
    fields = {
        name: np.tile(np.array(row, np.float32), (len(state["id"]), 1))
        for name, row in particles.NEWBORN.items()
    }
    for name, width in WIDTHS.items():
        fields[name][:, :width] = state[name]
    return state | fields


def on_gpu(plain: Recipe[Params]) -> Recipe[Params]:
    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        scene = plain.build(params, count, seed)
        return replace(scene, state=narrowed(scene.state))

    build.__doc__ = plain.about
    return replace(plain, build=build)


PLAIN = particles.SCENES
SCENES = {name: on_gpu(PLAIN[name]) for name in dict.fromkeys(["attractors", *PLAIN])}


def validate(scene: Scene[Params]) -> None:
    require(scene.name in particles.EFFECTS, f"unknown effect {scene.name!r}")
    schema = {"id": ("u4", "alive"), "seed": ("u4",), "born": ("u4",), "tick": ("i8",), "capacity": ("i8",)}
    fields = {name: ("f4", "alive", width) for name, width in WIDTHS.items()}
    require_schema({**scene.state, **scene.fixed}, {**fields, **schema})
    ids, capacity = scene.state["id"], int(scene.fixed["capacity"])
    require((ids[1:] > ids[:-1]).all(), "the particles are not in the order of their ids")
    require(
        max(len(ids), 1) < capacity <= MOST + 1,
        f"a capacity of {capacity:,} does not suit {len(ids):,} particles",
    )
