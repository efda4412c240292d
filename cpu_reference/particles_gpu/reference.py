"""The CPU side of ports/particles_gpu.py, as the tools see it."""

from glports.cpu_reference.contract import Large, Reference, Twin
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles_gpu.scenes import MOST, SCENES, validate
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.particles_gpu.picture import picture
    from glports.cpu_reference.particles_gpu.twin import BYPRODUCTS, expect

    return Twin(expect, picture, byproducts=BYPRODUCTS)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.particles_gpu.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, large=Large("burst", 150_000, warm_up=7))
