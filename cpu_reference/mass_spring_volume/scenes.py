"""A lattice of masses: its parameters, its springs and where it starts. All of it is ours."""

import math
from dataclasses import replace

import numpy as np

from glports.cpu_reference.mass_spring_volume.inputs import limit_of
from glports.cpu_reference.mass_spring_volume.params import Params
from glports.cpu_reference.scene import Recipe, Scene, Schema, View, require, require_schema, ticks
from glports.cpu_reference.springs import surfaces
from glports.cpu_reference.springs.inputs import params_at, require_stable
from glports.cpu_reference.springs.script import NO_SCRIPT, require_script, rough_handling

MOST = 1 << 23


def nearest_block(count: int) -> tuple[int, int, int]:
    side = round(count ** (1 / 3))
    shapes = [
        (a, b, max(round(count / (a * b)), 1)) for a in range(max(side - 1, 1), side + 1) for b in (a, a + 1)
    ]
    return min(shapes, key=lambda shape: (abs(math.prod(shape) - count), max(shape)))


def surfaces_of(scene: Scene[Params]) -> dict[str, surfaces.Surface]:
    shape = scene.fixed["shape"]
    paint = surfaces.Paint((0.2, 0.85, 0.42), (0.25, 0.92, 0.5), (1.0, 1.0), 0.55)
    return {
        "jelly": surfaces.Surface(*surfaces.skin_of(np.arange(shape.prod()).reshape(shape[::-1])), paint),
        "floor": surfaces.floor(scene.params.floor, 0.7 * float(shape.max())),
    }


def places_in(shape: np.ndarray) -> np.ndarray:
    """Each mass's x, y and z in the lattice."""
    return np.indices(shape[::-1].tolist()).reshape(3, -1)[::-1].T


def jelly(params: Params, count: int, seed: int) -> Scene[Params]:
    """A tilted block that falls, bounces and wobbles."""
    shape = np.array(nearest_block(count))
    local = (places_in(shape) - (shape - 1) / 2) * params.rest_length
    (c, a), (s, b) = np.cos([0.14, 0.09]), np.sin([0.14, 0.09])
    position = (
        local @ np.array([(c, s, 0), (-s, c, 0), (0, 0, 1)]) @ np.array([(1, 0, 0), (0, a, b), (0, -b, a)])
    )
    position[:, 1] += params.floor + 1.3 - position[:, 1].min()
    state = {
        "position": position.astype(np.float32),
        "velocity": np.zeros(position.shape, np.float32),
        # A taller block is of lighter stuff, or it would be crushed by its own weight.
        "mass": np.full(len(position), min(12 / shape[1], 1), np.float32),
        "pinned": np.zeros(len(position), bool),
        "tick": ticks(),
    }
    size = float(shape.max()) * 0.25 + 1.5
    view = View(
        eye=(0.95 * size, 0.95 * size, 1.5 * size),
        target=(0.0, 0.38 * size, 0.0),
        lens=40.0,
        near=size / 6,
        far=30 * size,
    )
    return Scene(params, state, {"shape": shape.astype(np.int64), "script": NO_SCRIPT}, view)


def lump(params: Params, count: int, seed: int) -> Scene[Params]:
    """Dented, moving and of unequal masses, half sunk into the floor, with one mass pinned."""
    scene = jelly(params, count, seed)
    random = np.random.default_rng(seed)
    s = scene.state
    count = len(scene.state["mass"])
    s["position"] += (random.uniform(-0.07, 0.07, (count, 3)) - (0, 1.5, 0)).astype(np.float32)
    s["velocity"] += random.uniform(-1, 1, (count, 3)).astype(np.float32)
    s["mass"] = random.uniform(0.7, 3, count).astype(np.float32)
    s["pinned"][-1] = count > 1
    s["velocity"][-1] = 0
    return replace(
        scene, view=View(eye=(2.0, 2.2, 2.9), target=(0.0, 0.7, 0.0), lens=40.0, near=0.5, far=30.0)
    )


def handled(params: Params, count: int, seed: int) -> Scene[Params]:
    """The lump, while a script drags it, pins it and changes its springs."""
    scene = lump(params, count, seed)
    return replace(scene, fixed={**scene.fixed, "script": rough_handling(scene.state["position"], 0.4)})


def resting(params: Params, count: int, seed: int) -> Scene[Params]:
    """An exact case: sliding with its underside just on the floor, no springs, and one very light mass."""
    scene = jelly(params, count, seed)
    shape = scene.fixed["shape"]
    scene.state["position"][:] = places_in(shape) * params.rest_length
    scene.state["velocity"][:] = 0.3, 0, 0.1
    scene.state["mass"][-1] = 0.005
    return scene


# No two of these are equal, and none is 0 or 1, so a shader that mixes them up cannot pass.
UNEVEN = Params(
    dt=0.0,
    interval=0.03,
    stiffness=37.0,
    damper=0.21,
    damping=0.9,
    rest_length=0.45,
    gravity=(0.5, -3.0, 0.8),
    floor=0.15,
    bounce=0.6,
    slip=0.7,
)

SCENES = {
    "jelly": Recipe(jelly, Params(), 1_728, check_count=216, check_steps=8, show_steps=52),
    "lump": Recipe(lump, UNEVEN, 100, check_steps=6, show_steps=1),
    "handled": Recipe(handled, UNEVEN._replace(wireframe=True), 36, check_steps=18, show_steps=7),
    "resting": Recipe(resting, Params(stiffness=0.0, damper=0.0, gravity=(0.0, 0.0, 0.0)), 27, check_steps=2),
}


def validate(scene: Scene[Params]) -> None:
    vectors = dict.fromkeys(("position", "velocity"), ("f4", "masses", 3))
    rest: Schema = {"mass": ("f4", "masses"), "pinned": ("?", "masses"), "shape": ("i8", 3), "tick": ("i8",)}
    require_schema({**scene.state, **scene.fixed}, {**vectors, **rest})
    mass, shape = scene.state["mass"], scene.fixed["shape"]
    require((shape > 0).all() and shape.prod(dtype=float) == len(mass), "the masses do not fill the block")
    require((mass > 0).all(), "every mass must be above zero")
    require_script(scene.fixed, len(mass))
    for tick in (0, *scene.fixed["script"][:, 0]):
        p = params_at(scene.fixed["script"], tick, scene.params)
        require_stable(p.dt, p.interval, limit_of(p, float(mass.min())))
