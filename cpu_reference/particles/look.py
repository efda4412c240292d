"""An effect's look: the blend and the sprite with which its particles are drawn as billboards.

A scene has a look, and its particles have a `size`, only if its effect asks for one or the other.
Otherwise they are the article's points.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from reprlib import repr as shortened
from typing import Any, NamedTuple, TypeVar

import numpy as np

from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.scene import Scene, State, require, require_schema

P = TypeVar("P")

BLENDS = ("add", "alpha")
LOOKS = 1000  # a place among the generators that none has: its random numbers pick angle, spin and tile
MOST_TILES = 256  # along a side


def soft_disc() -> np.ndarray:
    """The usual sprite, as RGBA bytes. It is white, and fades out towards its rim."""
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    alpha = np.clip(1 - x * x - y * y, 0, 1) ** 2
    return np.round(255 * np.dstack([np.ones((64, 64, 3)), alpha])).astype(np.uint8)


class Look(NamedTuple):
    """What all the particles of one pool share when they are drawn."""

    blend: str = "add"
    sprite: np.ndarray | None = None  # RGBA bytes, top row first
    tiles: tuple[int, int] = (1, 1)  # the columns and rows of the sprite. Particles take its tiles in turn
    spin: float = 0.0  # the fastest turn, in radians a second. With none, every sprite is upright
    softness: float = 0.5  # how far in front of a surface a particle starts to fade, as a share of its size

    @property
    def texels(self) -> np.ndarray:
        """Premultiplied by alpha, or the filter would blend in the colours of texels that cannot be seen."""
        straight = soft_disc() if self.sprite is None else self.sprite
        colour = np.round(straight[..., :3] * (straight[..., 3:] / 255)).astype(np.uint8)
        return np.dstack([colour, straight[..., 3]])


def chosen_look(
    blend: Any = "add", sprite: Any = None, tiles: Any = (1, 1), spin: Any = 0.0, softness: Any = 0.5
) -> Look:
    """From a user's own arguments. A sprite is the path of an image, or an array of RGBA bytes."""
    choose("blend", str(blend), dict.fromkeys(BLENDS))
    for name, value in ("spin", spin), ("softness", softness):
        is_number = isinstance(value, int | float | np.integer | np.floating)
        require(
            is_number and 0 <= value <= 1e6, f"{name} must be a number from 0 to a million, not {value!r}"
        )
    is_pair = isinstance(tiles, tuple | list) and len(tiles) == 2
    require(
        is_pair and all(isinstance(n, int | np.integer) and 1 <= n <= MOST_TILES for n in tiles),
        f"tiles must be (columns, rows), each a whole number from 1 to {MOST_TILES}, not {shortened(tiles)}",
    )
    columns, rows = map(int, tiles)
    require(sprite is not None or columns * rows == 1, "tiles divides a sprite, and there is none")
    if sprite is not None:
        sprite = pixels_of(sprite)
        height, width, _ = sprite.shape
        fits = width >= columns and height >= rows
        require(fits, f"a sprite of {width} x {height} has too few texels for {columns} x {rows} tiles")
    return Look(blend, sprite, (columns, rows), float(spin), float(softness))


def pixels_of(sprite: Any) -> np.ndarray:
    if isinstance(sprite, str | os.PathLike):
        from glports.cpu_reference.files.images import read_image  # Pillow is slow to load

        return read_image(Path(sprite).expanduser())
    if not (isinstance(sprite, np.ndarray) and sprite.dtype == np.uint8 and sprite.shape[2:] == (4,)):
        got = f"{sprite.dtype} of {sprite.shape}" if isinstance(sprite, np.ndarray) else shortened(sprite)
        raise CannotRun(f"sprite must be an image's path, or uint8 of shape (height, width, 4), not {got}")
    return np.array(sprite, order="C")


def arrays_of(look: Look) -> State:
    """As a scene holds it, among its fixed arrays."""
    arrays: State = {
        "blend": np.array(BLENDS.index(look.blend), np.uint8),
        "tiles": np.array(look.tiles, np.int64),
        "spin": np.array(look.spin, np.float32),
        "softness": np.array(look.softness, np.float32),
    }
    return arrays if look.sprite is None else arrays | {"sprite": look.sprite}


def look_in(fixed: Mapping[str, np.ndarray]) -> Look | None:
    if "blend" not in fixed:
        return None
    columns, rows = fixed["tiles"].tolist()
    numbers = float(fixed["spin"]), float(fixed["softness"])
    return Look(BLENDS[int(fixed["blend"])], fixed.get("sprite"), (columns, rows), *numbers)


def with_look(scene: Scene[P], look: Look) -> Scene[P]:
    """For a scene that has no particles yet."""
    sizes = {"size": np.zeros((0, 2), np.float32)}
    return replace(scene, state=scene.state | sizes, fixed={**scene.fixed, **arrays_of(look)})


def validate_look(scene: Scene[Any]) -> None:
    if "blend" in scene.fixed or "size" in scene.state:
        schema = {"blend": ("u1",), "tiles": ("i8", 2), "spin": ("f4",), "softness": ("f4",)}
        require_schema({**scene.state, **scene.fixed}, {"size": ("f4", len(scene.state["id"]), 2), **schema})
        require(scene.fixed["blend"] < len(BLENDS), "'blend' is not one that this glports knows")
        chosen_look(*look_in(scene.fixed) or ())
