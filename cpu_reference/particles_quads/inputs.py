"""A scene of quads, as the article's particle system sees it.

The simulator and the twin both take this as given, so the check cannot judge it.
tests/inputs/test_particles_quads.py does.
"""

import numpy as np

from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles.look import Look, look_in
from glports.cpu_reference.particles_quads.params import Params
from glports.cpu_reference.scene import Scene

SHARED = ("dt", "emission", "gravity", "bounce")


def effect_params(name: str, params: Params) -> particles.Params:
    return particles.SCENES[name].params._replace(**{each: getattr(params, each) for each in SHARED})


def effect_of(scene: Scene[Params]) -> Scene[particles.Params]:
    """The same scene as the article's port would run it."""
    return Scene(effect_params(scene.name, scene.params), scene.state, scene.fixed, scene.view, scene.name)


def look_of(scene: Scene[Params]) -> Look | None:
    """That of an effect which has one. With no sprite of its own, it takes the atlas and its parameters."""
    look, p = look_in(scene.fixed), scene.params
    if look is None or look.sprite is not None:
        return look
    return look._replace(
        sprite=scene.fixed["atlas"], tiles=(p.columns, p.rows), spin=look.spin or abs(p.spin)
    )


def sizes_of(sizes: np.ndarray, params: Params) -> np.ndarray:
    """A particle with no Size has that of the parameters."""
    return np.where(sizes == particles.NO_SIZE, np.float32(params.size), sizes)
