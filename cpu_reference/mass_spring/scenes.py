"""Sheets of masses: their parameters, their links and where they start.

The article prints no physics. These constants are those of Graham Sellers' OpenGL SuperBible sample.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.mass_spring.inputs import limit_of
from glports.cpu_reference.mass_spring.params import Params
from glports.cpu_reference.scene import Recipe, Scene, View, require, require_schema, ticks
from glports.cpu_reference.springs.inputs import require_stable

MOST = 1 << 24  # the drawing shader holds a mass's column and row in floats
BACKGROUND = (0.96, 0.95, 0.92, 1.0)
NO_LINK = -1


def nearest_grid(count: int, wide: float = 1.0) -> tuple[int, int]:
    """Columns and rows: near that shape, and exactly `count` masses where one not too far off has that."""
    side = max(math.isqrt(round(count / wide)), 1)
    rows = min(range(side, side * 3 // 4, -1), key=lambda rows: abs(round(count / rows) * rows - count))
    return round(count / rows), rows


def grid_links(columns: int, rows: int) -> np.ndarray:
    """Each mass's neighbours: left, below, right, above. Mass n is in column n % columns."""
    index = np.pad(np.arange(columns * rows).reshape(rows, columns), 1, constant_values=NO_LINK)
    around = index[1:-1, :-2], index[:-2, 1:-1], index[1:-1, 2:], index[2:, 1:-1]
    return np.stack(around, axis=-1).reshape(-1, 4).astype(np.int32)


def sheet(
    params: Params, columns: int, links: ArrayLike, position: ArrayLike, velocity: ArrayLike, mass: ArrayLike
) -> Scene[Params]:
    """A mass with no links of its own is fixed. Its neighbours still pull on it, to no effect."""
    position = np.array(position, np.float32)
    state = {
        "position": position,
        "velocity": np.full(position.shape, velocity, np.float32),
        "mass": np.full(len(position), mass, np.float32),
        "selected": np.array(-1, np.int64),
        "tick": ticks(),
    }
    span = max(float(np.ptp(position, axis=0).max()), 1.0)
    x, y, z = (position.mean(axis=0) - (0, 0.06 * span, 0)).tolist()
    view = View(
        eye=(x + 0.55 * span, y + 0.2 * span, z + 1.45 * span),
        target=(x, y, z),
        lens=45.0,
        near=span / 10,
        far=span * 20,
    )
    return Scene(
        params, state, {"links": np.array(links, np.int32), "columns": np.array(columns, np.int64)}, view
    )


def flat(columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    row, column = np.divmod(np.arange(columns * rows), columns)
    return column - columns / 2, row - rows / 2


def curtain(params: Params, count: int, seed: int) -> Scene[Params]:
    """A pleated sheet that sags from a few fixed masses along its top edge."""
    rows, columns = sorted(nearest_grid(count))
    x, y = flat(columns, rows)
    links = grid_links(columns, rows)
    hooks = np.linspace(0, columns - 1, max(columns // 12, 1) + 1).round().astype(int)
    links[columns * (rows - 1) + hooks] = NO_LINK
    pleats = 2.2 * np.cos(x * math.pi / 6) + 0.25 * (rows / 2 - y)
    return sheet(params, columns, links, np.column_stack([x, y, pleats]), 0.0, 1.0)


def sample(params: Params, count: int, seed: int) -> Scene[Params]:
    """The SuperBible's sheet, hanging from its whole top row."""
    columns, rows = nearest_grid(count)
    x, y = flat(columns, rows)
    links = grid_links(columns, rows)
    links[-columns:] = NO_LINK
    z = 0.6 * np.sin(x / columns + 0.5) * np.cos(y / rows + 0.5)
    return sheet(params, columns, links, np.column_stack([x, y, z]), 0.0, 1.0)


def tattered(params: Params, count: int, seed: int) -> Scene[Params]:
    """A crumpled, moving sheet of unequal masses, with springs missing and one mass selected."""
    random = np.random.default_rng(seed)
    columns, rows = nearest_grid(count)
    links = grid_links(columns, rows)
    count = len(links)
    links[random.random((count, 4)) < 0.3] = NO_LINK
    position = np.column_stack([*flat(columns, rows), np.zeros(count)]) + random.uniform(
        -0.3, 0.3, (count, 3)
    )
    scene = sheet(
        params, columns, links, position, random.uniform(-1, 1, (count, 3)), random.uniform(0.7, 3, count)
    )
    scene.state["selected"][...] = count // 3
    return scene


def extremes(params: Params, count: int, seed: int) -> Scene[Params]:
    """What a calm sheet never meets: masses that coincide, each link alone, speeds past the limit."""
    scene = tattered(params, count, seed)
    position = scene.state["position"]
    velocity = scene.state["velocity"]
    links = scene.fixed["links"]
    for n in range(len(links)):
        links[n] = NO_LINK
        if n % 5 < 4:  # the fifth is fixed, and drifts
            links[n, n % 5] = 0 if n % 2 else (n + 1) % len(links)
    position[1:2] = position[0]
    position[3:4] = position[0] + 0.002
    velocity[2::3] *= 900
    return scene


# No two of these are equal, and none is 0 or 1, so a shader that mixes them up cannot pass.
UNEVEN = Params(
    dt=0.0, interval=0.085, stiffness=4.3, damping=1.9, rest_length=1.15, gravity=(0.03, -0.21, 0.05)
)

SCENES = {
    "curtain": Recipe(curtain, Params(nudge=0.5), 2_400, check_count=600, show_steps=700),
    "sample": Recipe(sample, Params(), 2_500, show_steps=1_600),
    "tattered": Recipe(tattered, UNEVEN, 63, check_steps=40, show_steps=10),
    "patch": Recipe(tattered, UNEVEN, 4, check_steps=3, show_steps=1),
    "extremes": Recipe(extremes, UNEVEN, 20, check_steps=4, show_steps=0),
}


def validate(scene: Scene[Params]) -> None:
    require_schema(
        {**scene.state, **scene.fixed},
        {
            "position": ("f4", "masses", 3),
            "velocity": ("f4", "masses", 3),
            "mass": ("f4", "masses"),
            "selected": ("i8",),
            "tick": ("i8",),
            "links": ("i4", "masses", 4),
            "columns": ("i8",),
        },
    )
    links, columns = scene.fixed["links"], scene.fixed["columns"]
    require((scene.state["mass"] > 0).all(), "every mass must be above zero")
    require(((links >= NO_LINK) & (links < len(links))).all(), "a link names a mass that does not exist")
    require(0 < columns <= len(links) and len(links) % columns == 0, "the masses do not fill whole rows")
    require(-1 <= scene.state["selected"] < len(links), "the selected mass does not exist")
    p = scene.params
    if p.damping or not p.dt:
        require_stable(p.dt, p.interval, limit_of(p, float(scene.state["mass"].min())))
