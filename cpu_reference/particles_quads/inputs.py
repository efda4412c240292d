"""A scene of quads, as the article's particle system sees it.

The simulator and the twin both take this as given, so the check cannot judge it.
tests/inputs/test_particles_quads.py does.
"""

from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.particles_quads.params import Params
from glports.cpu_reference.scene import Scene

SHARED = ("dt", "emission", "gravity", "bounce")


def effect_params(name: str, params: Params) -> particles.Params:
    return particles.SCENES[name].params._replace(**{each: getattr(params, each) for each in SHARED})


def effect_of(scene: Scene[Params]) -> Scene[particles.Params]:
    """The same scene as the article's port would run it."""
    return Scene(effect_params(scene.name, scene.params), scene.state, scene.fixed, scene.view, scene.name)
