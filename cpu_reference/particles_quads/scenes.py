"""The effects of cpu_reference/particles/, with an angle and a tile for each particle, and the atlas."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles_quads.inputs import SHARED, effect_of, effect_params
from glports.cpu_reference.particles_quads.params import Params
from glports.cpu_reference.scene import Recipe, Scene, require, require_schema

MOST = particles.MOST
BACKGROUND = (0.05, 0.04, 0.09, 1.0)


def atlas() -> np.ndarray:
    """Three tiles by two, of 64 texels: star, ring, flower, heart, crescent and spark."""
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    r = np.hypot(x, y)
    angle = np.arctan2(x, -y)
    insides = (  # each above zero within its shape
        0.3 - r * np.cos(1.26 - np.abs((angle + np.pi / 5) % (2 * np.pi / 5) - np.pi / 5)),
        0.09 - np.abs(r - 0.62),
        np.minimum(0.5 + 0.36 * np.abs(np.cos(3 * angle)) - r, r - 0.16),
        0.62 - np.hypot(x, 1.15 * (y - 0.2) + 0.62 * np.sqrt(np.abs(x))),
        np.minimum(0.78 - r, np.hypot(x - 0.36, y + 0.1) - 0.64),
        0.9 - np.sqrt(np.abs(x)) - np.sqrt(np.abs(y)),
    )
    tints = (1, 0.85, 0.4), (0.4, 0.8, 1), (1, 0.6, 0.85), (1, 0.35, 0.4), (0.8, 0.85, 1), (0.7, 1, 0.85)
    tiles = [
        np.dstack([tint * (0.8 - 0.2 * y[..., None]), np.clip(0.5 + 12 * inside, 0, 1)])
        for inside, tint in zip(insides, tints, strict=True)
    ]
    return (255 * np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])).round().astype(np.uint8)


def ramps() -> np.ndarray:
    """Solid right to each tile's edge, which therefore shows."""
    v, u = np.mgrid[0:1:48j, 0:1:96j]
    return (255 * np.dstack([0.3 + 0.7 * u, 1 - 0.8 * v, 0.3 + 0.6 * u * v, 0.9 - 0.4 * u])).astype(np.uint8)


def with_quads(name: str, count: int, tiles: Callable[[], np.ndarray] = atlas, **own: Any) -> Recipe[Params]:
    plain = particles.SCENES[name]

    def build(params: Params, count: int, seed: int) -> Scene[Params]:
        scene = plain.build(effect_params(name, params), count, seed)
        state = scene.state | {"angle": np.zeros(0, np.float32), "tile": np.zeros(0, np.uint32)}
        return Scene(params, state, {**scene.fixed, "atlas": tiles()}, scene.view, name)

    build.__doc__ = plain.about
    params = Params(**{each: getattr(plain.params, each) for each in SHARED} | own)
    return Recipe(build, params, count, min(count, 200), min(plain.check_steps, 40), plain.show_steps)


SCENES = {
    "fountain": with_quads("fountain", 2_500, size=0.011),
    "tunnel": with_quads("tunnel", 2_500, size=0.022),
    "attractors": with_quads("attractors", 20_000, size=0.02),
    "motes": with_quads("motes", 9, ramps, size=0.003, spin=7.0),
}


def validate(scene: Scene[Params]) -> None:
    particles.require_effect(scene.name)
    particles.validate(effect_of(scene))
    alive = len(scene.state["id"])
    schema = {"angle": ("f4", alive), "tile": ("u4", alive), "atlas": ("u1", "height", "width", 4)}
    require_schema({**scene.state, **scene.fixed}, schema)
    height, width, _ = scene.fixed["atlas"].shape
    fits = width >= scene.params.columns and height >= scene.params.rows
    require(fits, f"an atlas of {width} x {height} has too few texels for its columns and rows")
