"""The parameters of ports/particles_quads.py."""

from typing import Annotated, NamedTuple

from glports.cpu_reference.parameters import About


class Params(NamedTuple):
    """The effect's numbers, and the size, spin and atlas of the quads."""

    dt: Annotated[
        float,
        About(
            "time step, in seconds",
            least=1e-6,
            greatest=1.0,
            label="Time step",
            slider=(0.001, 0.05),
            internal=True,
        ),
    ] = 1 / 60
    emission: Annotated[
        float,
        About(
            "share of the count that an emitter emits each second",
            least=0.0,
            label="Birth rate",
            slider=(0, 1),
        ),
    ] = 0.25
    gravity: Annotated[
        float, About("along y; the article's scenes scale it by dt once more", slider=(-50, 50))
    ] = 0.0
    bounce: Annotated[float, About("share of its speed that a particle keeps at the floor", 0.0, 1.0)] = 0.5
    size: Annotated[
        float, About("a quad's side", least=0.0, greatest=10.0, label="Particle size", slider=(0, 0.1))
    ] = 0.02
    spin: Annotated[
        float, About("the fastest turn, in radians a second", -100.0, 100.0, slider=(-20, 20))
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
