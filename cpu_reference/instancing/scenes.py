"""Drops: their parameters, their record and where they start. Lengths are pixels, and y points down."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Recipe, Scene, State, require, require_schema, ticks

MOST = 50_000_000  # 36 bytes each must stay within a buffer of 2 GiB
LEAST_MASS = 0.01
BACKGROUND = (0.02, 0.05, 0.11, 1.0)

# The article's struct: nine floats, no padding. The simulator steps it and the port uploads it as it is.
DROP = np.dtype(
    [
        ("position", "f4", 2),
        ("forces", "f4", 2),
        ("velocity", "f4", 2),  # pixels a step
        ("mass", "f4"),
        ("inv_mass", "f4"),
        ("size", "f4"),
    ]
)


class Params(NamedTuple):
    """The wind, the drag, and the field that the drops move in."""

    dt: Annotated[
        float,
        About("time step", least=0.0, greatest=10.0, label="Time step", slider=(0.001, 0.05), internal=True),
    ] = 0.016
    push: Annotated[
        tuple[float, float], About("the force on every drop", label="Wind and gravity", slider=(-100, 100))
    ] = (16.0, 0.0)
    drag: Annotated[
        float,
        About(
            "the share of its velocity that a drop keeps each step",
            0.0,
            1.0,
            label="Speed kept each step",
            slider=(0.9, 1),
        ),
    ] = 0.99
    width: Annotated[
        float,
        About("of the field, in pixels", least=1.0, label="Field width", slider=(100, 2560), internal=True),
    ] = 1280.0
    height: Annotated[
        float,
        About("of the field, in pixels", least=1.0, label="Field height", slider=(100, 1440), internal=True),
    ] = 720.0
    wrap: Annotated[
        bool, About("whether a drop that leaves comes back on the other side", label="Wrap round the edges")
    ] = False


def new_drops(position: ArrayLike, mass: ArrayLike = 1.0, size: ArrayLike = 10.0) -> State:
    """Drops at rest, as the article's addDrop makes them."""
    position = np.array(position, np.float32).reshape(-1, 2)
    masses = np.maximum(np.full(len(position), mass, np.float32), np.float32(LEAST_MASS))
    return {
        "position": position,
        "forces": np.zeros_like(position),
        "velocity": np.zeros_like(position),
        "mass": masses,
        "inv_mass": 1 / masses,
        "size": np.full(len(position), size, np.float32),
    }


def scattered(params: Params, count: int, random: np.random.Generator) -> np.ndarray:
    return random.uniform((0, 0), (params.width, params.height), (count, 2))


def rain(params: Params, count: int, seed: int) -> Scene[Params]:
    """Showers in a side wind. Large drops are the light, fast ones, so they seem near."""
    random = np.random.default_rng(seed)
    nearness = np.sort(random.random(count) ** 7)  # the nearest are drawn last
    position = scattered(params, count, random)
    position[:, 0] += 70 * np.sin(position[:, 0] * 6 * np.pi / params.width - position[:, 1] / 110)
    drops = new_drops(position, mass=0.5 - 0.38 * nearness, size=2.0 + 14.0 * nearness)
    return Scene(params, drops | {"tick": ticks()})


def article(params: Params, count: int, seed: int) -> Scene[Params]:
    """The article's demo: ten drops of mass 1, blown off to the right."""
    return Scene(params, new_drops(scattered(params, count, np.random.default_rng(seed))) | {"tick": ticks()})


def gusts(params: Params, count: int, seed: int) -> Scene[Params]:
    """Mixed masses, sizes, velocities and forces, crossing all four edges."""
    random = np.random.default_rng(seed)
    mass = 10 ** random.uniform(-2.5, 0.7, count)
    size = random.uniform(0.5, 24, count)
    drops = new_drops(scattered(params, count, random), mass, size)
    drops["velocity"] = random.uniform(-9, 9, (count, 2)).astype(np.float32)
    drops["forces"] = random.uniform(-40, 40, (count, 2)).astype(np.float32)
    return Scene(params, drops | {"tick": ticks()})


SCENES = {
    "rain": Recipe(rain, Params(push=(16.0, 48.0), wrap=True), 6000, check_count=500, show_steps=30),
    "article": Recipe(article, Params(), 10),
    "gusts": Recipe(
        gusts,
        Params(dt=0.023, push=(-3.1, 1.7), drag=0.97, width=301.0, height=187.0, wrap=True),
        65,
        check_steps=40,
    ),
}


def validate(scene: Scene[Params]) -> None:
    schema = {name: ("f4", "drops", *DROP[name].shape) for name in DROP.names or ()}
    require_schema(scene.state, schema | {"tick": ("i8",)})
    require((scene.state["mass"] > 0).all(), "every mass must be above zero")
