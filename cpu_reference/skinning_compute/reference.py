"""The CPU side of ports/skinning_compute.py, as the tools see it."""

from glports.cpu_reference.contract import Large, Models, Reference, Twin
from glports.cpu_reference.scene import Scene, Stepper
from glports.cpu_reference.skinning.framing import cross_faded
from glports.cpu_reference.skinning_compute.scenes import MOST, SCENES, Params, model_recipe, validate


def twin() -> Twin[Params]:
    from glports.cpu_reference.skinning_compute.picture import picture
    from glports.cpu_reference.skinning_compute.twin import expect, tangents

    return Twin(expect, picture, byproducts={"tangents": tangents})


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.skinning_compute.simulator import Simulator

    return Simulator(scene)


MODELS = Models(model_recipe, crowds=True, cross_fade=cross_faded)
REFERENCE = Reference(
    SCENES, validate, MOST, twin, simulator, MODELS, extras=("ground", "shadow"), large=Large("octopus", 22)
)
