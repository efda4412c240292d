"""The parameters of ports/particles_quads.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About
from glports.cpu_reference.particles.params import Bounce, Dt, Emission, Gravity


class Params(NamedTuple):
    """The effect's numbers, and the size, spin and atlas of the quads."""

    dt: Dt = 1 / 60
    emission: Emission = 0.25
    gravity: Gravity = 0.0
    bounce: Bounce = 0.5
    size: Annotated[
        float, About("a quad's side", least=0.0, greatest=10.0, label="Particle size", slider=(0, 0.1))
    ] = 0.02
    spin: Annotated[
        float,
        About("the fastest turn, in radians a second", -100.0, 100.0, label="Fastest spin", slider=(-20, 20)),
    ] = 4.0
    columns: Annotated[
        int,
        About(
            "tiles across the atlas",
            least=1,
            greatest=256,
            label="Atlas columns",
            slider=(1, 8),
            internal=True,
        ),
    ] = 3
    rows: Annotated[
        int,
        About(
            "tiles down the atlas", least=1, greatest=256, label="Atlas rows", slider=(1, 8), internal=True
        ),
    ] = 2
