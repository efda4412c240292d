"""The meshes that cloth and jelly are drawn as. A vertex only names masses; the shader fetches them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.lighting.shadows import SunCamera, sun_camera
from glports.cpu_reference.records import pack
from glports.cpu_reference.scene import Vec3

BACKGROUND = (0.13, 0.17, 0.24, 1.0)
TOWARDS_SUN = (-0.3, 0.9, 0.32)  # high up, so that a shadow lies near what casts it
# `around` is left, right, below and above. At an edge the vertex itself stands in.
VERTEX = np.dtype([("mass", "i4"), ("around", "i4", 4), ("grid", "f4", 2)])


class Paint(NamedTuple):
    """A surface's material: a chequer of two colours."""

    first: Vec3
    second: Vec3
    checks: tuple[float, float]  # for each cell, across and up
    gloss: float


class Surface(NamedTuple):
    """A mesh to be drawn."""

    vertices: np.ndarray
    triangles: np.ndarray
    paint: Paint
    points: np.ndarray | None = None  # (n, 4), for scenery. Without them it follows the masses
    casts_shadow: bool = True


def sun_over(surfaces: Iterable[Surface], camera: Camera, shadows: bool) -> SunCamera:
    """Its map covers what lies round the camera's target, with about a texel for each pixel.

    A close-up still shows some of the floor further off, so the map keeps to a good part of that.
    """
    floors = [each.points for each in surfaces if each.points is not None and not each.casts_shadow]
    radius = max([0.7 * camera.distance, *(0.3 * float(np.ptp(points, axis=0).max()) for points in floors)])
    return sun_camera(TOWARDS_SUN, (*camera.place.target, radius), camera, shadows)


def placed(
    model: np.ndarray | None, view: np.ndarray, projection: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`view` and `view_projection`, as surface.vert takes them. Both hold any model matrix."""
    if model is None:
        return view, projection @ view
    return (view @ model).astype(np.float32), (projection @ view @ model).astype(np.float32)


def mesh_of(*faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each face is a 2D array of masses, in rows that go up. Diagonals alternate, as the original's do."""
    vertices = []
    triangles = []
    first = 0
    for face in faces:
        edged = np.pad(face, 1, "edge")
        places = np.indices(face.shape, np.int32)
        row, column = places[0], places[1]
        around = np.dstack([edged[1:-1, :-2], edged[1:-1, 2:], edged[:-2, 1:-1], edged[2:, 1:-1]])
        fields = {
            "mass": face.ravel(),
            "around": around.reshape(-1, 4),
            "grid": np.dstack([column, row]).reshape(-1, 2),
        }
        vertices.append(pack(VERTEX, fields))
        up = face.shape[1]
        corners = np.array([(0, 1, up + 1, 0, up + 1, up), (0, 1, up, 1, up + 1, up)], np.int32)
        cells = (first + row * up + column)[:-1, :-1, None] + corners[(row + column)[:-1, :-1] % 2]
        triangles.append(cells.reshape(-1, 3))
        first += face.size
    return np.concatenate(vertices), np.concatenate(triangles).astype(np.uint32)


def skin_of(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The six faces of a block of masses indexed (z, y, x), each facing outwards."""
    return mesh_of(block[-1], block[0].T, block[:, -1].T, block[:, 0], block[..., -1], block[..., 0].T)


def as_points(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))]).astype(np.float32)


def floor(height: float, reach: float) -> Surface:
    z, x = np.mgrid[reach:-reach:13j, -reach:reach:13j].reshape(2, -1)
    paint = Paint((0.3, 0.34, 0.41), (0.36, 0.4, 0.47), (1.0, 1.0), 0.0)
    points = as_points(np.column_stack([x, np.full_like(x, height - reach / 500), z]))
    return Surface(*mesh_of(np.arange(len(x)).reshape(13, 13)), paint, points, casts_shadow=False)


def ellipsoid(matrix: np.ndarray) -> Surface:
    """A little inside the true one, which the cloth's flat triangles cut into."""
    side = 16
    cube = (
        np.tan(np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j, -1 : 1 : side * 1j] * np.pi / 4)[::-1]
        .reshape(3, -1)
        .T
    )
    ball = 0.97 * cube / np.linalg.norm(cube, axis=1, keepdims=True)
    paint = Paint((0.8, 0.74, 0.62), (0.8, 0.74, 0.62), (0.0, 0.0), 0.2)
    points = as_points(ball @ matrix[:3, :3].T + matrix[:3, 3])
    return Surface(*skin_of(np.arange(side**3).reshape(side, side, side)), paint, points)
