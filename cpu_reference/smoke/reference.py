"""The CPU side of ports/smoke.py, as the tools see it."""

from glports.cpu_reference.contract import Large, Reference, Twin
from glports.cpu_reference.particles_gpu.scenes import MOST
from glports.cpu_reference.scene import Scene, Stepper
from glports.cpu_reference.smoke.params import Params
from glports.cpu_reference.smoke.scenes import SCENES, validate


def twin() -> Twin[Params]:
    from glports.cpu_reference.particles_gpu.twin import BYPRODUCTS
    from glports.cpu_reference.smoke.picture import picture
    from glports.cpu_reference.smoke.twin import expect

    return Twin(expect, picture, byproducts=BYPRODUCTS)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.smoke.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(
    SCENES, validate, MOST, twin, simulator, extras=("ground",), large=Large("specks", 150_000, warm_up=3)
)
