"""The flock's parameters, its goal, its mesh and where it starts.

The article gives no rules. These constants are those of Graham Sellers' OpenGL SuperBible sample.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Recipe, Scene, Vec3, View, require, require_schema, ticks

MOST = 1 << 20  # every boid visits every other: 10^12 pairs a step
BACKGROUND = (0.015, 0.02, 0.045, 1.0)

# One boid: a nose along +z and a square tail. Triangles are counter-clockwise from outside.
PYRAMID = np.array(
    [(0, 0, 1), (-0.35, -0.35, -0.35), (0.35, -0.35, -0.35), (0.35, 0.35, -0.35), (-0.35, 0.35, -0.35)],
    np.float32,
)
TRIANGLES = np.array([(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 1), (1, 3, 2), (1, 4, 3)], np.uint32)


class Params(NamedTuple):
    """The weights of the flocking rules, and the goal that the flock chases."""

    dt: Annotated[
        float, About("time step", least=0.0, greatest=100.0, label="Time step", slider=(0, 1), internal=True)
    ] = 0.4
    separation: Annotated[
        float, About("weight of the push away from close boids", label="Separation", slider=(0, 1))
    ] = 0.18
    alignment: Annotated[
        float, About("weight of the pull towards the others' velocities", label="Alignment", slider=(0, 0.5))
    ] = 0.05
    seeking: Annotated[
        float, About("weight of the pull towards the goal", label="Pull to the goal", slider=(0, 1))
    ] = 0.17
    cohesion: Annotated[
        float, About("weight of the pull towards the flock's centre", label="Cohesion", slider=(0, 0.2))
    ] = 0.02
    close_squared: Annotated[
        float,
        About(
            "the squared distance within which boids push",
            least=0.0,
            label="Personal space, squared",
            slider=(0, 200),
            internal=True,
        ),
    ] = 50.0
    max_speed: Annotated[float, About("the speed limit", least=0.0, label="Top speed", slider=(0, 30))] = 10.0
    goal: Annotated[
        Vec3, About("the point that the goal wanders around", label="Goal's place", slider=(-50, 50))
    ] = (0.0, 0.0, 0.0)
    goal_swing: Annotated[
        Vec3, About("how far it wanders along each axis", label="Goal's wandering", slider=(0, 100))
    ] = (35.0, 25.0, 60.0)
    scale: Annotated[float, About("a boid's size as drawn", least=0.0, label="Boid size", slider=(0, 10))] = (
        4.0
    )


def flock_of(params: Params, position: ArrayLike, velocity: ArrayLike, view: View) -> Scene[Params]:
    position = np.array(position, np.float32)
    velocity = np.array(velocity, np.float32)
    state = {"position": position, "velocity": velocity, "acceleration": np.zeros_like(position)}
    return Scene(params, state | {"tick": ticks()}, view=view)


def flock(params: Params, count: int, seed: int) -> Scene[Params]:
    """The article's 16,384 boids, scattered through a cube and drawn to a wandering goal."""
    random = np.random.default_rng(seed)
    position = random.uniform(-150, 150, (count, 3))
    velocity = random.uniform(-0.5, 0.5, (count, 3))
    return flock_of(
        params,
        position,
        velocity,
        View(eye=(0.0, 0.0, -250.0), target=(0.0, 15.0, 0.0), lens=60.0, near=1.0, far=3000.0),
    )


def crowd(params: Params, count: int, seed: int) -> Scene[Params]:
    """Dense and fast, seen from close by: many neighbours each, and many over the speed limit."""
    random = np.random.default_rng(seed)
    position = random.uniform(-16, 16, (count, 3)) + np.array([3.0, -2.0, 5.0])
    view = View(eye=(21.0, 13.0, -38.0), target=(3.0, -2.0, 5.0), lens=55.0, near=2.0, far=150.0)
    return flock_of(params, position, random.uniform(-7, 7, (count, 3)), view)


def ties(params: Params, count: int, seed: int) -> Scene[Params]:
    """Exact cases: a boid at rest on the goal, one exactly at its radius, two flying straight up and down."""
    position = np.array([(0, 0, 0), (3, 4, 5), (-8, 1, 2), (9, -3, 1), (0.5, -0.25, 0), (-3, -6, 0)])
    velocity = np.array([(0, 0, 0), (0.5, 0, 0), (0, 2, 0), (0, -0.5, 0), (0, 0, -1), (0.25, 0.5, -0.125)])
    # Further boids repeat the six, each set out of the others' reach.
    repeat, which = np.divmod(np.arange(count), len(position))
    view = View(eye=(7.0, 9.0, -21.0), lens=50.0, near=2.0, far=150.0)
    return flock_of(params, position[which] + 32 * repeat[:, None], velocity[which], view)


def centred(params: Params, count: int, seed: int) -> Scene[Params]:
    """A row at rest, whose middle boid is on both the goal and the centre, and so has no way to steer."""
    position = np.outer(np.arange(count) - count // 2, (8, -4, 2))
    view = View(eye=(7.0, 9.0, -21.0), lens=50.0, near=2.0, far=150.0)
    return flock_of(params, position, np.zeros_like(position), view)


# No two of these are equal, and none is 0 or 1, so a shader that mixes them up cannot pass.
UNEVEN = Params(
    dt=0.3,
    separation=0.11,
    alignment=0.07,
    seeking=0.23,
    cohesion=0.13,
    close_squared=37.0,
    max_speed=8.5,
    goal=(4.0, -7.0, 2.0),
    goal_swing=(9.0, 5.0, 13.0),
    scale=2.5,
)

SCENES = {
    "flock": Recipe(flock, Params(), 16_384, check_count=512, check_steps=4, show_steps=210),
    "crowd": Recipe(crowd, UNEVEN, 300, check_steps=6, show_steps=10),
    "few": Recipe(crowd, UNEVEN._replace(scale=6.0), 5, show_steps=5),
    "ties": Recipe(ties, Params(goal_swing=(0.0, 0.0, 0.0)), 6, check_steps=3, show_steps=1),
    "centred": Recipe(centred, Params(goal_swing=(0.0, 0.0, 0.0)), 3, check_steps=1, show_steps=1),
}


def validate(scene: Scene[Params]) -> None:
    schema = dict.fromkeys(("position", "velocity", "acceleration"), ("f4", "boids", 3))
    require_schema(scene.state, {**schema, "tick": ("i8",)})
    require(len(scene.state["position"]) > 0, "a flock needs at least one boid")
