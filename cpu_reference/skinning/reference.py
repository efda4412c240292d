"""The CPU side of ports/skinning.py, as the tools see it."""

from glports.cpu_reference.contract import Large, Models, Reference, Twin
from glports.cpu_reference.scene import Scene, Stepper
from glports.cpu_reference.skinning.framing import cross_faded
from glports.cpu_reference.skinning.scenes import MOST, SCENES, Params, left_out, model_recipe, validate


def twin() -> Twin[Params]:
    from glports.cpu_reference.skinning.picture import picture
    from glports.cpu_reference.skinning.twin import expect

    return Twin(expect, picture)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.skinning.simulator import Simulator

    return Simulator(scene)


MODELS = Models(model_recipe, left_out=left_out, is_in_daylight=False, cross_fade=cross_faded)
REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, MODELS, large=Large("octopus", 66_500))
