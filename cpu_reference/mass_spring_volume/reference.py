"""The CPU side of ports/mass_spring_volume.py, as the tools see it."""

from glports.cpu_reference.contract import Large, Reference, Twin
from glports.cpu_reference.mass_spring_volume.scenes import MOST, SCENES, Params, validate
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.mass_spring_volume.picture import picture
    from glports.cpu_reference.mass_spring_volume.twin import expect

    return Twin(expect, picture, expect_with=expect)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.mass_spring_volume.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(
    SCENES, validate, MOST, twin, simulator, extras=("shadow",), large=Large("lump", 69_000)
)
