"""What a program hands to a part, looked over before any of it reaches the GPU."""

from numbers import Integral
from reprlib import repr as shortened
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.arrays import numbers
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.lighting.light import Light, unpacked
from glports.cpu_reference.lighting.shadows import without_shadows
from glports.cpu_reference.scene import require
from glports.cpu_reference.skinning_compute.inputs import TOWARDS_SUN, Sun, with_light

AFFINE = [0.0, 0.0, 0.0, 1.0]  # the last row of a matrix that has no perspective
PERSPECTIVES = [0.0, 0.0, -1.0, 0.0], [0.0, 0.0, 1.0, 0.0]  # that of a right-handed and of a left-handed one


def duration(name: str, seconds: Any) -> float:
    seconds = float(numbers(name, seconds))
    require(seconds >= 0, f"{name} must be 0 or more, not {seconds:g}")
    return seconds


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise CannotRun(f"{name} must be a whole number from {least:,} to {most:,}, not {shortened(value)}")
    return int(value)


def seed_of(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**32 - 1)


def matrix(name: str, values: Any) -> np.ndarray:
    """As on paper, which is also what numpy makes of one of PyGLM's."""
    array = numbers(name, values, 4, 4)
    row, column = array[3].tolist(), array[:, 3].tolist()
    # A translation belongs in the last column, and the -1 of a perspective in the last row.
    has_translation_in_row = column == AFFINE and row != AFFINE
    has_perspective_in_column = column in PERSPECTIVES and row[2] not in (-1, 1)
    if has_translation_in_row or has_perspective_in_column:
        raise CannotRun(
            f"{name} is transposed: a matrix is written as on paper, for M @ column, "
            f"with its translation in the last column. Pass {name}.T"
        )
    return array


class Matrices(NamedTuple):
    """Those of one draw, in float32."""

    view: np.ndarray  # from the part's own space to the eye's, so the model matrix is in it
    projection: np.ndarray
    world_to_eye: np.ndarray  # for directions, as a 3 × 3

    @property
    def is_depth_reversed(self) -> bool:
        """Whether this is a perspective whose depth falls with distance."""
        return bool(not self.projection[3, [0, 1, 3]].any() and self.projection[2, 3] > 0)

    @property
    def in_mirror(self) -> bool:
        """Whether they turn every triangle over. The usual projection has a negative determinant."""
        determinants = np.linalg.det(np.array([self.projection, self.view], float))
        return bool(determinants.prod() > 0) != self.is_depth_reversed

    @property
    def viewer(self) -> np.ndarray:
        """Where all lines of sight meet, in the eye's space. With no perspective, w is 0: a direction."""
        towards_eye = 1.0 if self.is_depth_reversed else -1.0  # along the clip space's z
        point = np.linalg.pinv(self.projection.astype(float))[:, 2] * towards_eye
        return point / (np.abs(point).max() or 1.0)

    def sun(self, light: Light) -> Sun:
        """The light as this camera sees it."""
        towards_sun, sunlight, sky = unpacked(light)
        direction = self.world_to_eye @ towards_sun
        shadow_camera = without_shadows(direction / (np.linalg.norm(direction) or 1.0))
        return with_light(shadow_camera, sunlight, sky, self.world_to_eye, self.viewer)


def light_of(light: Any) -> Light:
    """From a Light, or from only the direction to the sun."""
    if isinstance(light, Light):
        return light
    require(
        not isinstance(light, str),
        "light is a direction or a Light; give the sky's file to a Light",
    )
    direction = numbers("light", TOWARDS_SUN if light is None else light, 3)
    require(direction.any(), "light is the direction to the sun, and cannot be (0, 0, 0)")
    return Light(direction)


def matrices_of(view: Any, projection: Any, model: Any) -> Matrices:
    view, projection = matrix("view", view), matrix("projection", projection)
    is_swapped = view[3].tolist() in PERSPECTIVES and projection[3].tolist() == AFFINE
    require(not is_swapped, "view is a perspective, and projection is not; draw takes the view first")
    model_view = view if model is None else view @ matrix("model", model)
    return Matrices(*(each.astype(np.float32) for each in (model_view, projection, view[:3, :3])))
