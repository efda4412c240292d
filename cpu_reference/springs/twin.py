"""What the twins of cloth and volume share: one spring, the judge of spring.glsl, and the edits."""

from typing import Any

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, dot, helper, length, less, vec3
from glports.cpu_reference.bounded.orders import either_way
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.springs.inputs import MOVE, PIN, edits_at


@helper
def spring(way: Vec, parting: Vec, rest: Num, stiffness: Num, damper: Num, branch: Branch) -> Vec:
    span = length(way)
    if not less(0.0, span, branch):
        return vec3(0.0)
    direction = way / span
    drag = damper * dot(parting, direction)
    # Books also multiply Hooke's law out, and put the division by the span elsewhere.
    multiplied_out = stiffness * way - stiffness * rest * direction + drag * direction
    by_the_way = (stiffness * (1.0 - rest / span) + drag / span) * way
    return either_way((stiffness * (span - rest) + drag) * direction, either_way(multiplied_out, by_the_way))


def edited(scene: Scene[Any]) -> State:
    """The state as the coming step finds it."""
    state = {name: np.array(values) for name, values in scene.state.items()}
    for action, mass, place in edits_at(scene.fixed["script"], scene.tick):
        if action == MOVE:
            state["position"][mass] = place
        else:
            state["pinned"][mass] = action == PIN
        if "velocity" in state:
            state["velocity"][mass] = 0
        else:
            state["previous"][mass] = state["position"][mass]
    return state
