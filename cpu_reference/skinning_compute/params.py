"""The parameters that the ports of a skinned crowd have in common."""

from typing import Annotated, TypeAlias

from glports.cpu_reference.parameters import About

Dt: TypeAlias = Annotated[
    float,
    About(
        "seconds of the clip in one step",
        -100.0,
        100.0,
        label="Time step",
        slider=(-0.05, 0.05),
        internal=True,
    ),
]
DualQuaternion: TypeAlias = Annotated[
    bool,
    About(
        "whether joints are blended as dual quaternions; if not, as matrices", label="Keep volume at joints"
    ),
]
Ground: TypeAlias = Annotated[bool, About("whether there is a ground", label="Ground")]
Shadow: TypeAlias = Annotated[bool, About("whether the sun casts shadows", label="Shadows")]
