"""The sprites of the scenes, and their stages: loose triangles whose colours are already lit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


def puffs() -> np.ndarray:
    """Two by two tiles of 64 texels, each a ragged ball of smoke."""
    random = np.random.default_rng(3)
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    tiles = []
    for _ in range(4):
        lengths, bearings, phases = random.uniform((3, 0, 0), (15, 7, 7), (40, 3)).T[..., None, None]
        noise = (np.cos(lengths * (x * np.cos(bearings) + y * np.sin(bearings)) + phases) / lengths).sum(
            axis=0
        )
        alpha = np.clip(1 - x * x - y * y, 0, 1) ** 1.5 * np.clip(0.75 + 0.36 * noise, 0, 1.2)
        tiles.append(np.dstack([*[np.clip(0.82 + 0.16 * noise, 0, 1)] * 3, np.clip(alpha, 0, 1)]))
    return np.round(255 * np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])).astype(np.uint8)


def gentle_ramps() -> np.ndarray:
    """Three by two tiles, for the check. It changes so slowly that filtering leaves little in doubt."""
    v, u = np.mgrid[0:1:120j, 0:1:192j]
    steps = 0.2 * (np.floor(2.999 * u) % 2) + 0.15 * np.floor(1.999 * v)  # so that a tile's edge shows
    channels = (
        0.05 + 0.5 * u * (1 + steps),
        0.95 - 0.4 * v - steps,
        0.4 + 0.2 * u * v + steps,
        1.1 - 0.3 * u - steps,
    )
    return np.round(255 * np.clip(np.dstack(channels), 0, 1)).astype(np.uint8)


class Stage(NamedTuple):
    position: np.ndarray  # three rows for each triangle
    colour: np.ndarray  # RGB, and the share of it that shows against the background


def joined(*stages: Stage) -> Stage:
    return Stage(*(np.concatenate(each).astype(np.float32) for each in zip(*stages, strict=True)))


EMPTY = Stage(np.zeros((0, 3), np.float32), np.zeros((0, 4), np.float32))


def triangles_of(grid: np.ndarray) -> np.ndarray:
    """(triangles, 3, 3), from a grid of points whose rows are closed loops."""
    turned = np.roll(grid, -1, axis=1)
    halves = (grid[:-1], turned[:-1], grid[1:]), (turned[:-1], turned[1:], grid[1:])
    return np.concatenate([np.stack(half, axis=2).reshape(-1, 3, 3) for half in halves])


def lathed(radii: ArrayLike, heights: ArrayLike, sides: int) -> np.ndarray:
    """A grid of points, in rings around the y axis."""
    angle = np.arange(sides) * 2 * np.pi / sides
    radius, height = np.broadcast_arrays(
        np.array(radii, float)[:, None], np.reshape(heights, (-1, 1)) + 0 * angle
    )
    return np.dstack([radius * np.cos(angle), height, radius * np.sin(angle)])


def rock(centre: ArrayLike, radius: float, random: np.random.Generator) -> np.ndarray:
    grid = lathed([0.02, 0.7, 1.0, 0.8], [0.8, 0.62, 0.15, -0.3], 6)
    grid[1:] *= random.uniform(0.8, 1.15, (3, 6, 1))
    return triangles_of(radius * grid + centre)


def log(start: np.ndarray, end: np.ndarray, radius: float) -> np.ndarray:
    along = end - start
    across = np.cross(along, (0, 1, 0))
    axes = [each / np.linalg.norm(each) for each in (across, np.cross(across, along))]
    grid = lathed([0.002, radius, radius, radius, 0.8 * radius, 0.002], [0, 0, 0.3, 0.6, 1, 1], 7)
    return triangles_of(start + grid @ np.array([axes[1], along, axes[0]]))


class Lamp(NamedTuple):
    place: tuple[float, float, float]
    colour: tuple[float, float, float]
    reach: float  # where it has fallen to a half
    ambient: tuple[float, float, float]
    horizon: float  # from the origin, where the stage has faded into the background

    def on(self, triangles: np.ndarray, albedo: ArrayLike) -> Stage:
        normal = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normal = np.repeat(normal / np.linalg.norm(normal, axis=1, keepdims=True), 3, axis=0)
        points = triangles.reshape(-1, 3)
        way = self.place - points
        distance = np.linalg.norm(way, axis=1, keepdims=True)
        facing = np.clip(0.15 + 0.85 * (normal * way / distance).sum(axis=1, keepdims=True), 0, 1)
        light = self.ambient * (0.7 + 0.3 * normal[:, 1:2]) + self.colour * facing / (
            1 + (distance / self.reach) ** 2
        )
        out = np.clip(np.hypot(points[:, :1], points[:, 2:]) / self.horizon, 0, 1)
        return Stage(points, np.hstack([light * albedo, (1 - out**2) ** 2]))


def ground(radius: float) -> np.ndarray:
    return triangles_of(lathed(radius * np.linspace(0.03, 1, 24) ** 2, 0, 32))


def hearth() -> Stage:
    """Logs in a ring of stones, by the light of their own fire."""
    random = np.random.default_rng(1)
    lamp = Lamp((0.0, 0.5, 0.0), (2.6, 1.25, 0.45), 0.75, (0.1, 0.13, 0.22), 3.4)
    parts = [lamp.on(ground(lamp.horizon), (0.5, 0.42, 0.34))]
    for bearing in np.arange(13) * 2 * np.pi / 13:
        centre = 0.6 * np.cos(bearing), 0.02, 0.6 * np.sin(bearing)
        parts.append(lamp.on(rock(centre, random.uniform(0.11, 0.15), random), random.uniform(0.4, 0.55)))
    for bearing in np.arange(6) * 2 * np.pi / 6 + 0.25:
        out = np.array((np.cos(bearing), 0, np.sin(bearing)))
        parts.append(
            lamp.on(log(0.43 * out + (0, 0.03, 0), 0.04 * out + (0, 0.36, 0), 0.05), (0.2, 0.11, 0.07))
        )
    parts.append(
        lamp.on(log(np.array((-1.9, 0.13, 0.1)), np.array((-0.9, 0.13, -1.3)), 0.16), (0.5, 0.33, 0.2))
    )
    return joined(*parts)


def hills() -> Stage:
    """Black against the night."""
    random = np.random.default_rng(2)
    lamp = Lamp((0.0, 70.0, 0.0), (0.1, 0.08, 0.14), 90.0, (0.005, 0.005, 0.015), 900.0)
    places = random.uniform((-170, -6, -70), (170, -4, 10), (40, 3))
    return joined(
        *(lamp.on(rock(0, random.uniform(10, 22), random) * (2.2, 1, 1.5) + each, 1.0) for each in places)
    )


def desert() -> Stage:
    """Sand and boulders, by day."""
    random = np.random.default_rng(4)
    lamp = Lamp((-300.0, 400.0, 200.0), (0.72, 0.66, 0.56), 1e4, (0.38, 0.42, 0.5), 90.0)
    parts = [lamp.on(ground(lamp.horizon), (0.82, 0.68, 0.5))]
    for bearing, distance, radius in random.uniform((0, 3.5, 0.25), (2 * np.pi, 13, 0.9), (22, 3)):
        centre = distance * np.cos(bearing), 0.0, distance * np.sin(bearing) - 2
        parts.append(lamp.on(rock(centre, radius, random), (0.62, 0.47, 0.36)))
    return joined(*parts)


def ramp() -> Stage:
    """Two slanting triangles, for the check."""
    points = np.array([(-1.1, -0.5, 0.5), (1.0, -0.4, 0.3), (-0.9, 0.4, -0.5), (0.7, 0.25, -0.6)])
    colours = np.array(
        [(0.9, 0.3, 0.2, 0.95), (0.2, 0.7, 0.3, 0.6), (0.3, 0.2, 0.8, 0.8), (0.6, 0.5, 0.1, 0.3)]
    )
    return joined(Stage(points[[0, 1, 2, 2, 1, 3]], colours[[0, 1, 2, 2, 1, 3]]))
