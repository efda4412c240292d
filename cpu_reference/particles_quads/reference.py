"""The CPU side of ports/particles_quads.py, as the tools see it."""

from glports.cpu_reference.contract import Reference, Twin
from glports.cpu_reference.particles_quads.scenes import MOST, SCENES, Params, validate
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.particles_quads.picture import picture
    from glports.cpu_reference.particles_quads.twin import expect

    return Twin(expect, picture)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.particles_quads.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(SCENES, validate, MOST, twin, simulator)
