"""The parameters that the particle ports have in common."""

from typing import Annotated, TypeAlias

from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Vec4

Dt: TypeAlias = Annotated[
    float, About("time step, in seconds", 1e-6, 1.0, label="Time step", slider=(0.001, 0.05), internal=True)
]
Emission: TypeAlias = Annotated[
    float,
    About("share of the count that an emitter emits each second", 0.0, label="Birth rate", slider=(0, 2)),
]
Gravity: TypeAlias = Annotated[
    float, About("along y; the stock effects scale it by dt once more", label="Gravity", slider=(-50, 50))
]
Bounce: TypeAlias = Annotated[
    float, About("share of its speed that a particle keeps when it bounces", 0.0, 1.0, label="Bounce")
]
Attraction: TypeAlias = Annotated[
    Vec4, About("strength of each of the four attractors", label="Attractors' pull", slider=(-2, 2))
]
StartColourMin: TypeAlias = Annotated[
    Vec4, About("RGBA at birth, least", 0.0, 1.0, label="Colour at birth, from")
]
StartColourMax: TypeAlias = Annotated[
    Vec4, About("RGBA at birth, greatest", 0.0, 1.0, label="Colour at birth, to")
]
EndColourMin: TypeAlias = Annotated[
    Vec4, About("RGBA at death, least", 0.0, 1.0, label="Colour at death, from")
]
EndColourMax: TypeAlias = Annotated[
    Vec4, About("RGBA at death, greatest", 0.0, 1.0, label="Colour at death, to")
]
