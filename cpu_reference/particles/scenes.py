"""The article's three effects, four more for the check's sake, and the sprite.

All seven ask for the article's slips. For effects that do not, see cpu_reference/smoke/effects.py. To add
one, write such a function in a file of your own, put `@effect()` on it, and name the file with `--effect`.
"""

from collections.abc import Callable
from contextlib import suppress
from math import cos, sin
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.parameters import About
from glports.cpu_reference.particles.effects import (
    Ageing,
    Attractors,
    BoxPosition,
    BoxVelocity,
    ColourByAge,
    ColourByPosition,
    ColourByVelocity,
    Colours,
    Effect,
    Emitter,
    Euler,
    Floor,
    Life,
    RoundPosition,
    Size,
    SphereVelocity,
    VelocityFromPosition,
    parts_of,
    with_slips,
)
from glports.cpu_reference.particles.look import Look, chosen_look, validate_look, with_look
from glports.cpu_reference.particles.params import (
    Attraction,
    Bounce,
    Dt,
    Emission,
    EndColourMax,
    EndColourMin,
    Gravity,
    StartColourMax,
    StartColourMin,
)
from glports.cpu_reference.scene import Recipe, Scene, State, View, require, require_schema, ticks

MOST = 50_000_000  # 132 bytes each
BACKGROUND = (0.15, 0.15, 0.15, 0.0)

# Every field is four floats, as in the original. This is what a newborn holds before its generators run.
NEWBORN = {
    "position": (0, 0, 0, 1),
    "velocity": (0, 0, 0, 0),
    "acceleration": (0, 0, 0, 0),
    "colour": (1, 1, 1, 1),
    "start_colour": (1, 1, 1, 1),
    "end_colour": (1, 1, 1, 1),
    "time": (1, 1, 0, 1),  # life left, full life, age from 0 to 1, 1 / full life
}
NO_SIZE = -1.0  # at birth and at death, until a Size says otherwise
DRAWS = 8  # random numbers set aside for each generator of an emitter


class Params(NamedTuple):
    """The numbers that an effect may take from the user."""

    dt: Dt = 1 / 60
    emission: Emission = 0.25
    gravity: Gravity = 0.0
    bounce: Bounce = 0.5
    attraction: Attraction = (1.0, 1.0, 1.0, 1.0)
    z_scale: Annotated[
        float,
        About(
            "how far the attractors' emitters swing along z",
            label="Emitters' swing",
            slider=(0, 3),
            internal=True,
        ),
    ] = 1.0
    start_colour_min: StartColourMin = (0.7, 0.7, 0.7, 1.0)
    start_colour_max: StartColourMax = (1.0, 1.0, 1.0, 1.0)
    end_colour_min: EndColourMin = (0.5, 0.0, 0.6, 0.0)
    end_colour_max: EndColourMax = (0.7, 0.5, 1.0, 0.0)


# (parameters, the effect's clock in seconds, the count) -> the effect at that moment
Choreography = Callable[[Params, float, int], Effect]
EFFECTS: dict[str, Choreography] = {}
SCENES: dict[str, Recipe[Params]] = {}


def effect(
    params: Params | None = None,
    count: int = 10_000,
    view: View | None = None,
    check_steps: int = 90,
    show_steps: int = 240,
    **look: Any,
) -> Callable[[Choreography], Choreography]:
    """Make a function a scene, under its own name. It can then be run, checked, saved and loaded.

    `look` is any of blend, sprite, tiles, spin and softness. A sprite's path starts from the function's file.
    """

    for keyword in look:
        choose(
            "keyword of @effect",
            keyword,
            dict.fromkeys(("params", "count", "view", "check_steps", "show_steps", *Look._fields)),
        )

    def register(function: Choreography) -> Choreography:
        def build(params: Params, count: int, seed: int) -> Scene[Params]:
            # The original never uses its last slot. Neither do we, so `count` particles take one more.
            capacity = np.array(count + 1, np.int64)
            scene = Scene(
                params, empty_state(seed), {"capacity": capacity}, view or View(), function.__name__
            )
            if not look and not shows_a_size(EFFECTS[scene.name], params, count, show_steps):
                return scene
            if isinstance(path := look.get("sprite"), str | Path):
                beside = Path(function.__code__.co_filename).parent / Path(path).expanduser()
                return with_look(scene, chosen_look(**look | {"sprite": beside}))
            return with_look(scene, chosen_look(**look))

        build.__doc__ = function.__doc__
        EFFECTS[function.__name__] = function
        SCENES[function.__name__] = Recipe(
            build, params or Params(), count, min(count, 700), check_steps, show_steps
        )
        return function

    return register


def has_sizes(effect: Effect) -> bool:
    return any(isinstance(each, Size) for each in parts_of(effect))


def shows_a_size(function: Choreography, params: Params, count: int, steps: int) -> bool:
    with suppress(CannotRun):  # a mistake is reported by the step that meets it, which a run may never reach
        return any(has_sizes(function(params, (n + 1) * params.dt, count)) for n in range(steps))
    return False


def require_no_sizes(effect: Effect) -> None:
    """For a pool that was made without room for them."""
    require(
        not has_sizes(effect),
        "this scene began with no Size, so its particles have none. "
        'Write @effect(blend="add"), which makes room for one, and start the scene anew',
    )


def empty_state(seed: int) -> State:
    fields: State = {name: np.zeros((0, 4), np.float32) for name in NEWBORN}
    counters: State = {"seed": np.array(seed, np.uint32), "born": np.array(0, np.int64), "tick": ticks()}
    return fields | counters | {"id": np.zeros(0, np.uint32)}


def rate(p: Params, count: int) -> float:
    return p.emission * count


def article_rate(p: Params, count: int) -> float:
    """For an emitter that drops its fraction: a small count still emits one particle a step."""
    return max(rate(p, count), 1.5 / p.dt) if p.emission else 0.0


def colours(p: Params) -> Colours:
    return Colours(p.start_colour_min, p.start_colour_max, p.end_colour_min, p.end_colour_max)


@effect(Params(emission=0.45, start_colour_min=(0.7, 0.0, 0.7, 1.0)))
def tunnel(p: Params, t: float, count: int) -> Effect:
    """Rings that wander, wobble and fly at the eye."""
    ring = RoundPosition(
        (0.1 * sin(2.5 * t), 0.1 * cos(2.5 * t), 0.0),
        0.15 + 0.05 * sin(t),
        0.15 + 0.05 * sin(t) * cos(0.5 * t),
    )
    generators = ring, colours(p), BoxVelocity((0.0, 0.0, 0.15), (0.0, 0.0, 0.45)), Life(1.0, 3.5)
    return with_slips(
        Effect(
            [Emitter(article_rate(p, count), generators)],
            [Ageing(), ColourByAge(), Euler((0.0, p.gravity, 0.0))],
        )
    )


@effect(
    Params(
        emission=0.1,
        start_colour_min=(0.99, 0.99, 0.99, 1.0),
        start_colour_max=(0.99, 0.99, 1.0, 1.0),
        end_colour_min=(0.99, 0.99, 0.99, 0.0),
        end_colour_max=(0.99, 0.99, 1.0, 0.25),
    ),
    count=250_000,
    view=View(eye=(1.35, 0.3, 1.05)),
    check_steps=120,
)
def attractors(p: Params, t: float, count: int) -> Effect:
    """Three sources pulled about by four attractors, coloured by velocity."""
    z = 0.25 * p.z_scale
    sources = (
        (0.15 * sin(2.5 * t), 0.15 * cos(2.5 * t), z * cos(2.5 * t)),
        (-0.15 * sin(2.0 * t), 0.15 * cos(2.0 * t), z * cos(1.5 * t)),
        (-0.15 * sin(1.5 * t), 0.15 * cos(2.5 * t), z * cos(1.75 * t)),
    )
    a, b, c, d = p.attraction
    return with_slips(
        Effect(
            [
                Emitter(
                    article_rate(p, count),
                    (BoxPosition(source), colours(p), SphereVelocity(0.1, 0.1), Life(1.6, 4.0)),
                )
                for source in sources
            ],
            [
                Ageing(),
                ColourByVelocity((-0.5, -0.5, -0.5), (2.0, 2.0, 2.0)),
                Attractors(
                    [(0.0, 0.0, 0.75, a), (0.0, 0.0, -0.75, b), (0.0, 0.75, 0.0, c), (0.0, -0.75, 0.0, d)]
                ),
                Euler((0.0, p.gravity, 0.0)),
            ],
        )
    )


@effect(Params(gravity=-15.0), view=View(eye=(0.0, 0.17, 0.42), target=(0.0, 0.04, 0.0)), check_steps=200)
def fountain(p: Params, t: float, count: int) -> Effect:
    """A circling jet that falls and bounces."""
    nozzle = BoxPosition((0.1 * sin(2.5 * t), 0.0, 0.1 * cos(2.5 * t)))
    generators = nozzle, colours(p), BoxVelocity((-0.05, 0.22, -0.05), (0.05, 0.25, 0.05)), Life(3.0, 4.0)
    updaters = Ageing(), ColourByAge(), Euler((0.0, p.gravity, 0.0)), Floor(0.0, p.bounce)
    return with_slips(Effect([Emitter(article_rate(p, count), generators)], updaters))


@effect(
    Params(
        dt=0.02,
        emission=2.9,
        gravity=-43.0,
        bounce=0.7,
        start_colour_min=(0.1, 0.2, 0.3, 0.6),
        end_colour_max=(0.7, 0.5, 0.9, 0.3),
    ),
    count=300,
    view=View(eye=(0.5, 0.4, 1.1), target=(0.05, 0.0, -0.03), near=0.3, far=3.0),
    check_steps=50,
    show_steps=25,
)
def burst(p: Params, t: float, count: int) -> Effect:
    """The parts that the article's effects leave unused, with short lives and a pool that fills up."""
    box = BoxPosition((0.05, 0.02 * t, -0.03), (0.3, 0.2, 0.25))
    generators = box, colours(p), VelocityFromPosition((0.0, -0.05, 0.02), 0.6, 1.7), Life(0.1, 0.6)
    updaters = (
        Euler((3.0, p.gravity, -5.0)),
        Floor(-0.1, p.bounce),
        Ageing(),
        ColourByPosition((-0.6, -0.4, -0.5), (0.7, 0.5, 0.45)),
    )
    return with_slips(Effect([Emitter(article_rate(p, count), generators)], updaters))


@effect(count=9, view=View(eye=(0.0, 0.001, 0.006), near=0.001, far=1.0), check_steps=12, show_steps=12)
def motes(p: Params, t: float, count: int) -> Effect:
    """A few specks right in front of the eye, each large enough to show the whole sprite."""
    generators = BoxPosition((0.0, 0.0, 0.0), (0.003, 0.0015, 0.002)), colours(p), Life(2.0, 3.0)
    return with_slips(Effect([Emitter(article_rate(p, count), generators)], [Ageing(), ColourByAge()]))


@effect(Params(dt=1 / 32, gravity=-9.0, bounce=0.6), count=40, check_steps=16, show_steps=8)
def edges(p: Params, t: float, count: int) -> Effect:
    """Exact ties, fields that no generator sets, and a floor that acts ahead of the move."""
    spray = BoxPosition((0.0, 0.0, 0.0), (0.3, 0.3, 0.3)), SphereVelocity(0.2, 0.9), Life(0.05, 0.3)
    points = (0.0, 0.0, 0.0, 0.03), (0.03, -0.02, 0.04, 0.02), (0.1, -0.4, 0.2, 0.7)
    first = [ColourByAge()] if t > 0.2 else []  # so that the age of a newborn shows
    return with_slips(
        Effect(
            [
                Emitter(3 / p.dt, spray),
                Emitter(1 / p.dt, [colours(p), BoxVelocity((0.1, 0.2, 0.3), (0.3, 0.4, 0.5))]),
                Emitter(1 / p.dt, [colours(p), Life(0.125, 0.125)]),
            ],
            [*first, Attractors(points), Floor(0.0, p.bounce), Euler((0.0, p.gravity, 0.0)), Ageing()],
        )
    )


@effect(Params(dt=1 / 32), count=600, check_steps=3, show_steps=20)
def flood(p: Params, t: float, count: int) -> Effect:
    """Births that just fill a work group, or just overflow it, and then overflow the pool."""
    generators = colours(p), SphereVelocity(0.1, 0.6), Life(0.5, 1.5)
    emitters = [Emitter(births / p.dt, generators) for births in (256, 257)]
    return with_slips(Effect(emitters, [Ageing(), ColourByAge(), Euler((0.0, p.gravity, 0.0))]))


def sprite() -> np.ndarray:
    """A 64 x 64 glow, RGBA bytes. It is greyer towards the lower right, like a bead lit from above."""
    y, x = np.mgrid[-31.5:32, -31.5:32]
    radius = np.hypot(x, y)
    glow = (
        np.clip(1 - radius / 32, 0, 1) ** 0.5 * np.exp(-((radius / 12.5) ** 1.45)) * (1 - (x + 2 * y) / 240)
    )
    grey = np.round(255 * np.clip(glow, 0, 1))
    return np.dstack([grey, grey, grey, np.full_like(grey, 255)]).astype(np.uint8)


def require_effect(name: str) -> None:
    """A saved state holds only its effect's name, so that loading one never runs code."""
    known = ", ".join(EFFECTS)
    require(name in EFFECTS, f"unknown effect {name!r}; name its file with --effect, or choose from: {known}")


def choreography_named(name: str, own: dict[str, Choreography]) -> Choreography:
    """One of a port's own effects, or else a stock one or a user's."""
    if name in own:
        return own[name]
    require_effect(name)
    return EFFECTS[name]


def validate(scene: Scene[Params]) -> None:
    require_effect(scene.name)
    schema = {"id": ("u4", "alive"), "seed": ("u4",), "born": ("i8",), "tick": ("i8",), "capacity": ("i8",)}
    require_schema({**scene.state, **scene.fixed}, {**dict.fromkeys(NEWBORN, ("f4", "alive", 4)), **schema})
    validate_look(scene)
    alive, capacity = len(scene.state["id"]), int(scene.fixed["capacity"])
    require(
        max(alive, 1) <= capacity <= MOST + 1, f"a capacity of {capacity:,} does not suit {alive:,} particles"
    )
