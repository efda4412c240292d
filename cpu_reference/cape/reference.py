"""The CPU side of ports/cape.py, as the tools see it."""

from glports.cpu_reference.cape.migration import migrated
from glports.cpu_reference.cape.scenes import MOST, SCENES, Params, model_recipe, validate
from glports.cpu_reference.contract import Models, Reference, Twin
from glports.cpu_reference.joins.body import EXTRAS
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.cape.picture import picture
    from glports.cpu_reference.cape.twin import BYPRODUCTS, expect

    return Twin(expect, picture, byproducts=BYPRODUCTS, expect_with=expect)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.cape.simulator import Simulator

    return Simulator(scene)


MODELS = Models(model_recipe, crowds=True)
REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, MODELS, EXTRAS, migrated=migrated)
