"""The CPU side of ports/sparks.py, as the tools see it."""

from glports.cpu_reference.contract import Models, Reference, Twin
from glports.cpu_reference.joins.body import EXTRAS
from glports.cpu_reference.scene import Scene, Stepper
from glports.cpu_reference.sparks.scenes import MOST, SCENES, Params, model_recipe, validate


def twin() -> Twin[Params]:
    from glports.cpu_reference.sparks.picture import picture
    from glports.cpu_reference.sparks.twin import BYPRODUCTS, expect

    return Twin(expect, picture, byproducts=BYPRODUCTS)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.sparks.simulator import Simulator

    return Simulator(scene)


MODELS = Models(model_recipe, crowds=True)
REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, MODELS, EXTRAS)
