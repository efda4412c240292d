"""The CPU side of ports/particles.py, as the tools see it."""

from functools import partial

from glports.cpu_reference.contract import Large, Reference, Twin
from glports.cpu_reference.particles.look import look_in
from glports.cpu_reference.particles.scenes import MOST, SCENES, Params, validate
from glports.cpu_reference.scene import Scene, Stepper


def twin() -> Twin[Params]:
    from glports.cpu_reference.particles.picture import picture
    from glports.cpu_reference.particles.twin import BYPRODUCTS, expect

    other_pictures = {"empty": partial(picture, drawn=False), "packed": partial(picture, packed=True)}
    return Twin(
        expect,
        picture,
        other_pictures,
        BYPRODUCTS,
        is_drawn_without_lag=lambda scene: bool(look_in(scene.fixed)),
    )


def simulator(scene: Scene[Params]) -> Stepper[Params]:
    from glports.cpu_reference.particles.simulator import Simulator

    return Simulator(scene)


REFERENCE = Reference(SCENES, validate, MOST, twin, simulator, large=Large("burst", 150_000, warm_up=7))
