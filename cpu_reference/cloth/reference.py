"""The CPU side of ports/cloth.py, as the tools see it."""

from glports.cpu_reference.cloth.scenes import MOST, SCENES, Params, validate
from glports.cpu_reference.contract import Large, Reference, Twin
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.cloth.picture import picture
    from glports.cpu_reference.cloth.twin import expect

    return Twin(expect, picture, expect_with=expect)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.cloth.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, extras=("shadow",), large=Large("rag", 66_500))
