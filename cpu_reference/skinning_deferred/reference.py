"""The CPU side of ports/skinning_deferred.py, as the tools see it."""

from glports.cpu_reference.contract import Models, Reference, Twin
from glports.cpu_reference.scene import Scene, Stepper
from glports.cpu_reference.skinning.framing import cross_faded
from glports.cpu_reference.skinning_deferred.scenes import MOST, SCENES, Params, model_recipe, validate


def twin() -> Twin[Params]:
    from glports.cpu_reference.skinning_deferred.picture import attachments, picture
    from glports.cpu_reference.skinning_deferred.twin import BYPRODUCTS, expect

    return Twin(expect, picture, byproducts=BYPRODUCTS, attachments=attachments)


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.skinning_deferred.simulator import Simulator

    return Simulator(scene)


MODELS = Models(model_recipe, crowds=True, cross_fade=cross_faded)
REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, MODELS, extras=("ground", "shadow"))
