"""The parameters of ports/skinning.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3


class Params(NamedTuple):
    """How the clip is played, and where the light is."""

    dt: Annotated[float, About("seconds of the clip in one step")] = 1 / 60
    time: Annotated[float, About("seconds into the clip at the first step")] = 0.0
    loop: Annotated[bool, About("whether the clip repeats; if not, its last pose holds")] = True
    light: Annotated[Vec3, About("the direction to the light, as seen from the eye")] = (-0.3, 0.42, 0.86)
