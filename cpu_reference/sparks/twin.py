"""The particles' twin with one more generator: the judge of shaders/sparks/place.comp."""

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, mix, num, sqrt, total, vec3, vector_sum
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.joins.twin import expect_poses, skinned
from glports.cpu_reference.particles.twin import Particles, Rows, generate
from glports.cpu_reference.particles_gpu.twin import expect_of, order
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.sparks.effects import OnSurface, ending_with
from glports.cpu_reference.sparks.inputs import effect_for_step, moments_at
from glports.cpu_reference.sparks.scenes import Params, surface_for_step


def placed(
    i: int,
    branch: Branch,
    u: np.ndarray,
    positions: np.ndarray,
    normals: np.ndarray,
    velocities: Rows,
    lapse: float,
    inherit: float,
    push: float,
) -> tuple[Vec, Vec]:
    root = sqrt(num(u[i, 1]))
    weights = 1.0 - root, root * (1.0 - num(u[i, 2])), root * u[i, 2]
    position = vector_sum()
    velocity = vector_sum() + vec3(velocities[i])
    for k in range(3):
        before, now = vec3(positions[0, i, k]), vec3(positions[1, i, k])
        position += weights[k] * now
        velocity += weights[k] * (inherit * ((now - before) / lapse) + push * vec3(normals[1, i, k]))
    return total(position), total(velocity)


def tinted(
    i: int, branch: Branch, swatches: np.ndarray, start: Rows, end: Rows, tint: float
) -> tuple[Vec, Num, Vec, Num]:
    shown = num(swatches[i, 3]) / 255.0
    colour = mix(vec3(start[i]), vec3(swatches[i]) / 255.0, tint)
    return colour, num(start[i, 3]) * shown, vec3(end[i]), num(end[i, 3]) * shown


@generate.register
def on_surface(g: OnSurface, born: Particles, u: np.ndarray) -> None:
    # The random numbers, the areas and the swatches' edges are all exact, so no choice here is undecided.
    triangles = g.rig["area_so_far"].searchsorted(u[:, 0], side="right")
    row, column = np.floor(u[:, 1:3] * g.rig["swatches"].shape[1]).astype(int).T
    swatches = g.rig["swatches"][triangles, row, column]

    skin = skinned(g.rig, g.times, g.rig["triangles"][triangles])
    shares = float(g.lapse), float(g.inherit), float(g.push)
    born.apply(placed, {"position": 3, "velocity": 3}, u, *skin, born.fields["velocity"], *shares)
    colours = born.fields["start_colour"], born.fields["end_colour"]
    born.apply(tinted, {"start_colour": 4, "end_colour": 4}, swatches, *colours, float(g.tint))
    born.fields["colour"] = born.fields["start_colour"].copy()


def expect(scene: Scene[Params]) -> Expectation:
    surface = surface_for_step(scene.fixed, scene.params, scene.tick)
    return expect_of(ending_with(surface, effect_for_step(scene.fixed, scene.params, scene.tick)), scene)


def poses(before: Scene[Params], after: State, got: State) -> Expectation:
    return expect_poses(before.fixed, moments_at(before.fixed, before.params.dt, int(after["tick"])).times)


BYPRODUCTS = {"poses": poses, "order": order}
