"""The CPU side of ports/cloth_xpbd.py, as the tools see it."""

from glports.cpu_reference.cloth_xpbd.params import Params
from glports.cpu_reference.cloth_xpbd.scenes import MOST, SCENES, mesh_recipe, validate
from glports.cpu_reference.contract import Large, Reference, Twin
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.cloth_xpbd.picture import picture
    from glports.cpu_reference.cloth_xpbd.twin import expect

    return Twin(expect, picture, expect_with=expect)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.cloth_xpbd.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(
    SCENES,
    validate,
    MOST,
    twin,
    simulator,
    extras=("shadow",),
    large=Large("tangle", 71_000),
    mesh_recipe=mesh_recipe,
)
