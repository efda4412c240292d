"""The camera from which a shadow map is drawn.

The port and the twin both take it as given. tests/inputs/test_skinning_compute.py judges it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pyglm import glm

from glports.cpu_reference.camera import Camera, rows
from glports.cpu_reference.scene import Vec3, View


@dataclass(frozen=True)
class SunCamera:
    """Where the sun stands, as a shadow pass and shadow.glsl take it."""

    view: np.ndarray
    projection: np.ndarray
    side: int  # of the shadow map, in texels
    direction: np.ndarray  # to the sun, in the eye's space
    to_shadow_map: np.ndarray  # from the eye's space
    lift: float
    shadows: bool


def without_shadows(direction: np.ndarray) -> SunCamera:
    identity = np.identity(4, np.float32)
    return SunCamera(identity, identity, 1, direction, identity, lift=0.0, shadows=False)


def sun_camera(towards_sun: Vec3, sphere: Iterable[float], camera: Camera, shadows: bool) -> SunCamera:
    """Its map covers the sphere, with a rim to spare, and is four times as deep as it is wide. The map has
    about two texels for each pixel."""
    *middle, radius = sphere
    direction = glm.normalize(glm.vec3(towards_sun))
    turn = Camera(View(eye=(0.0, 0.0, 0.0), target=(-direction).to_tuple()), camera.size).view
    view = turn @ rows(glm.translate(-glm.vec3(*middle)))
    reach = 1.1 * radius
    projection = rows(glm.ortho(-reach, reach, -reach, reach, -4 * reach, 4 * reach))
    side = min(max(2 * min(camera.size), 64), 2048)
    to_texture = rows(glm.translate(glm.vec3(0.5)) * glm.scale(glm.vec3(0.5)))
    to_shadow_map = to_texture @ projection @ view @ np.linalg.inv(camera.view.astype(float))
    seen = camera.view[:3, :3] @ np.array(direction)
    texel = 2 * reach / side
    return SunCamera(view, projection, side, seen, to_shadow_map.astype(np.float32), 1.5 * texel, shadows)
