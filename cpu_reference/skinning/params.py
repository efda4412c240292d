"""The parameters of ports/skinning.py."""

from typing import Annotated, NamedTuple, TypeAlias

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec3

Time: TypeAlias = Annotated[
    float, About("seconds into the clip at the first step", label="Start time (seconds)", slider=(0, 5))
]
Loop: TypeAlias = Annotated[
    bool, About("whether the clip repeats; if not, its last pose holds", label="Repeat the clip")
]


class Params(NamedTuple):
    """How the clip is played, and where the light is."""

    dt: Annotated[
        float,
        About("seconds of the clip in one step", label="Time step", slider=(-0.05, 0.05), internal=True),
    ] = 1 / 60
    time: Time = 0.0
    loop: Loop = True
    light: Annotated[
        Vec3,
        About("the direction to the light, as seen from the eye", label="Light direction", slider=(-1, 1)),
    ] = (-0.3, 0.42, 0.86)
