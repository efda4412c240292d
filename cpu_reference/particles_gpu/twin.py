"""The article's twin with every particle ageing at once: the judge of shaders/particles_gpu/ and the sort.

Particles are matched by id, so the order that the atomics gave them does not matter.
"""

from typing import Any

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, dot, num, outcomes, vec3
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import NO_COLLIDERS, World
from glports.cpu_reference.colliders.twin import fly, without_those_in_doubt
from glports.cpu_reference.expectation import BOUNDED, Expectation, sample_of
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles.twin import Rows, advance, particles_of
from glports.cpu_reference.particles_gpu.inputs import effect_for_step, widened, widths_in
from glports.cpu_reference.scene import Scene, State, ticks

MOST_JUDGED = 20_000  # of those alive before a step. Beyond that they are sampled; ids never are


def expect(scene: Scene[Params]) -> Expectation:
    capacity = int(scene.fixed["capacity"])
    return expect_of(effect_for_step(scene.name, scene.params, scene.tick, capacity), scene)


def bounced(
    i: int,
    branch: Branch,
    start: Rows,
    position: Rows,
    velocity: Rows,
    world: World,
    restitution: float,
    dt: float,
) -> tuple[Vec, Vec, Num]:
    move = vec3(position[i]) - vec3(start[i])
    return fly(world, vec3(start[i]), vec3(velocity[i]), move, restitution, 1.0 / num(dt), branch)


def expect_of(effect: effects.Effect, scene: Scene[Any], world: World = NO_COLLIDERS) -> Expectation:
    s = scene.state
    dt = scene.params.dt
    capacity = int(scene.fixed["capacity"])
    sample = sample_of(len(s["id"]), MOST_JUDGED, scene.tick)
    judged = np.zeros(len(s["id"]), bool)
    judged[slice(None) if isinstance(sample, int) else sample] = True

    chosen = {name: s[name][judged] for name in (*widths_in(s), "id")}
    living = particles_of(widened(chosen), chosen["id"])
    born = advance(effect, living, capacity - 1 - len(judged), s["seed"], int(s["born"]), dt)
    living.fields["in_doubt"] = np.zeros((len(living.slot), 1), BOUNDED)
    if len(world.colliders):
        reads = (living.fields[name] for name in ("start", "position", "velocity"))
        living.apply(
            bounced, {"position": 3, "velocity": 3, "in_doubt": 1}, *reads, world, scene.params.bounce, dt
        )

    # The sign of a float32 difference is exact, so the deaths of the others need no bounds.
    left = s["time"][:, 0]
    for updater in effect.updaters:
        left = left - np.float32(dt) if isinstance(updater, effects.Ageing) else left
    ids = np.sort(np.concatenate([living.ids, s["id"][~judged & (left >= 0)]]))

    fields = {name: living.fields[name][:, :width] for name, width in widths_in(s).items()}
    fields["in_doubt"] = living.fields["in_doubt"]
    elements = ids.searchsorted(living.ids)[living.slot]
    counters = {"seed": s["seed"], "born": np.array(born % 2**32), "tick": ticks(scene.tick + 1)}
    expected = Expectation(elements, fields, out_of=None if judged.all() else len(ids))
    return without_those_in_doubt(expected, len(ids)).exactly(id=ids, **counters)


def depth(i: int, branch: Branch, positions: np.ndarray, away: np.ndarray) -> Num:
    return dot(vec3(away), vec3(positions[i]))


def order(before: Scene[Any], after: State, got: State) -> Expectation:
    """The sort. Each depth is held to its bound, and the order is held exactly to the port's own depths."""
    ids = after["id"]
    away = -Camera(before.view, (1, 1)).view[2, :3]
    bounds = outcomes(depth, len(ids), {"depth": 1}, after["position"], away).bounded["depth"]
    depths = bounds["value"][:, 0].copy()
    if np.array_equal(np.sort(got["id"]), ids):  # or else it has lost a particle, and no order can match it
        depths[ids.searchsorted(got["id"])] = got["depth"]
    far_to_near = np.lexsort((ids, -depths))
    return Expectation(np.arange(len(ids)), {"depth": bounds[far_to_near]}).exactly(id=ids[far_to_near])


BYPRODUCTS = {"order": order}
