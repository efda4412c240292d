"""The CPU side of ports/boids_grid.py, as the tools see it."""

from glports.cpu_reference.boids_grid.scenes import MOST, SCENES, Params, validate
from glports.cpu_reference.contract import Large, Reference, Twin
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.boids_grid.picture import picture
    from glports.cpu_reference.boids_grid.twin import BYPRODUCTS, expect

    return Twin(expect, picture, byproducts=BYPRODUCTS, expect_with=expect)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.boids_grid.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, large=Large("even", 66_000))
