"""The parameters of ports/cape.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.cloth_xpbd import params as cloth
from glports.cpu_reference.joins.body import Facing
from glports.cpu_reference.parameters import About
from glports.cpu_reference.skinning_compute.params import Ground, Shadow


class Params(NamedTuple):
    """Where the cape hangs, how it is held, and its cloth. The last are those of the port cloth_xpbd."""

    joint: Annotated[
        int,
        About(
            "the number of the node that it hangs from; -1 finds the chest",
            -1,
            label="Joint it hangs from",
            slider=(-1, 100),
            internal=True,
        ),
    ] = -1
    facing: Facing = 0
    ground: Ground = True
    shadow: Shadow = True
    length: Annotated[
        float,
        About(
            "as a share of what suits the body; read only when the scene is made",
            0.05,
            10.0,
            label="Cape length",
            internal=True,
            slider=(0.25, 2),
        ),
    ] = 1.0
    width: Annotated[
        float,
        About(
            "as a share of what suits the body, at least the collar's; read only when the scene is made",
            0.05,
            10.0,
            label="Hem width",
            internal=True,
            slider=(0.25, 2),
        ),
    ] = 1.0
    thickness: Annotated[
        float,
        About(
            "how far it stays off the body",
            0.0,
            1.0,
            label="Gap from the body",
            slider=(0, 0.1),
            internal=True,
        ),
    ] = 0.01
    floor: Annotated[
        float,
        About(
            "the height that the cloth stays above",
            -1e4,
            1e4,
            label="Floor height",
            slider=(-2, 2),
            internal=True,
        ),
    ] = 0.0
    interval: cloth.Interval = 1 / 60
    substeps: cloth.Substeps = 0
    gravity: cloth.Gravity = (0.0, -5.0, 0.0)
    wind: cloth.Wind = (0.0, 0.35, -1.8)
    gusts: cloth.Gusts = 0.15
    sail: cloth.Sail = 8.0
    damping: cloth.Damping = 1.5
    viscosity: cloth.Viscosity = 30.0
    stretch_compliance: cloth.Stretch = 0.0
    bend_compliance: cloth.Bend = 1e-3
    friction: cloth.Friction = 0.1
    clearance: cloth.Clearance = 0.5
    self_collision: cloth.SelfCollision = True
