"""An effect and a state, converted between the article's system and the one on the GPU.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_particles_gpu.py does.
"""

from collections.abc import Collection

import numpy as np

from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles import inputs as plain
from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.scene import State

WIDTHS = {"position": 3, "velocity": 3, "colour": 4, "start_colour": 4, "end_colour": 4, "time": 4}


def widths_in(state: Collection[str]) -> dict[str, int]:
    """Only the particles of a scene with a look have a size."""
    return WIDTHS | {"size": 2} if "size" in state else WIDTHS


def effect_for_step(name: str, params: Params, tick: int, capacity: int) -> Effect:
    return all_at_once(plain.effect_for_step(name, params, tick, capacity))


def all_at_once(effect: Effect) -> Effect:
    """The article's slip in ageing depends on the order of the slots, so here no particle is skipped."""
    updaters = [effects.Ageing() if isinstance(each, effects.Ageing) else each for each in effect.updaters]
    return effect._replace(updaters=updaters)


def narrowed(state: State) -> State:
    """From the article's form of a state to ours."""
    order = state["id"].argsort()
    fields = {
        name: np.ascontiguousarray(state[name][order, :width]) for name, width in widths_in(state).items()
    }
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
