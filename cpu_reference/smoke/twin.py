"""The step of particles_gpu's twin, for the effect that the scene names."""

from glports.cpu_reference.colliders.inputs import world_at
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.particles_gpu.twin import expect_of
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.smoke.inputs import effect_for_step
from glports.cpu_reference.smoke.params import Params


def expect(scene: Scene[Params]) -> Expectation:
    moment = scene.fixed, scene.params, scene.tick
    return expect_of(effect_for_step(*moment), scene, world_at(*moment))
