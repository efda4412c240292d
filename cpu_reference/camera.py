"""A camera that orbits its target.

Matrices are float32 numpy arrays written as in mathematics (`M @ column`). numpy stores them row by
row and GL expects columns, so the ports upload them with `transpose=GL_TRUE`.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pyglm import glm

from glports.cpu_reference.scene import View

Size: TypeAlias = tuple[int, int]


class Orbit(NamedTuple):
    """Where a user asks the camera to be, about the scene's target."""

    azimuth: float  # in degrees: 0 is on the +z side, and 90 on the +x side
    elevation: float  # in degrees above the horizon
    zoom: float = 1.0  # the scene's own distance is divided by this


def seen_from(view: View, orbit: Orbit) -> View:
    bearing = math.radians(orbit.azimuth)
    height = math.radians(min(max(orbit.elevation, -89.9), 89.9))  # at a pole, "up" would have no meaning
    outwards = (math.cos(height) * math.sin(bearing), math.sin(height), math.cos(height) * math.cos(bearing))
    distance = math.dist(view.eye, view.target) / orbit.zoom
    x, y, z = (view.target + distance * np.array(outwards)).tolist()
    near = view.near / max(orbit.zoom, 1)
    far = view.far / min(orbit.zoom, 1)
    return view._replace(eye=(x, y, z), near=near, far=far)


def rows(matrix: glm.mat4) -> np.ndarray:
    return np.array(glm.transpose(matrix).to_list(), np.float32)


@dataclass(frozen=True)
class Camera:
    """A view and a framebuffer's size, which together give the matrices."""

    place: View
    size: Size  # of the framebuffer, in pixels
    backdrop: tuple[float, ...] | None = field(default=None, kw_only=True)  # RGBA, in place of the background

    @cached_property
    def view(self) -> np.ndarray:
        return rows(glm.lookAt(glm.vec3(self.place.eye), glm.vec3(self.place.target), glm.vec3(0, 1, 0)))

    @cached_property
    def projection(self) -> np.ndarray:
        aspect = self.size[0] / self.size[1]
        lens = math.radians(self.place.lens)
        # The lens spans the shorter side, so what fits in a wide window fits in a tall one too.
        vertical = 2 * math.atan(math.tan(lens / 2) / min(aspect, 1))
        return rows(glm.perspective(vertical, aspect, self.place.near, self.place.far))

    @cached_property
    def view_projection(self) -> np.ndarray:
        return self.projection @ self.view

    @property
    def distance(self) -> float:
        return math.dist(self.place.eye, self.place.target)

    @property
    def pixels_per_unit(self) -> float:
        """How tall one unit looks at distance 1 from the eye."""
        return float(self.projection[1, 1]) * self.size[1] / 2

    def pixels_of(self, points: np.ndarray) -> np.ndarray:
        """Where points are drawn, from the top left corner. Those behind the eye are infinitely far off."""
        x, y, _, w = self.view_projection @ np.column_stack([points, np.ones(len(points))]).T
        with np.errstate(all="ignore"):
            pixels = np.column_stack([1 + x / w, 1 - y / w]) * self.size / 2
        return np.where((w > 0)[:, None], pixels, np.inf)

    def point_at(self, x: float, y: float, beside: ArrayLike) -> np.ndarray:
        """The point under a pixel that is as far along the line of sight as `beside`."""
        right, up, back = self.view[:3, :3].astype(float)
        across = (x - self.size[0] / 2) * right + (self.size[1] / 2 - y) * up
        depth = np.subtract(self.place.eye, beside) @ back
        return self.place.eye + depth * (across / self.pixels_per_unit - back)

    def moved(self, turn: float = 0.0, rise: float = 0.0, zoom: float = 1.0) -> "Camera":
        """Orbit by two angles, in radians, and multiply the distance by `zoom`."""
        x, y, z = np.subtract(self.place.eye, self.place.target)
        bearing = math.atan2(x, z) + turn
        # Short of the poles, where "up" would lie along the line of sight.
        height = min(max(math.atan2(y, math.hypot(x, z)) + rise, -1.55), 1.55)
        distance = min(max(self.distance * zoom, self.place.near), self.place.far)
        out = distance * math.cos(height)
        offset = (out * math.sin(bearing), distance * math.sin(height), out * math.cos(bearing))
        x, y, z = np.add(self.place.target, offset).tolist()
        return replace(self, place=self.place._replace(eye=(x, y, z)))

    def panned(self, across: float, down: float) -> "Camera":
        """Slide the eye and the target, so that what is at the target's depth moves by so many pixels."""
        shift = (-across, down) @ self.view[:2, :3] * self.distance / self.pixels_per_unit
        eye, target = (tuple((point + shift).tolist()) for point in (self.place.eye, self.place.target))
        return replace(self, place=self.place._replace(eye=eye, target=target))
