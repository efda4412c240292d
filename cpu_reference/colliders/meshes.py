"""A scene's colliders as surfaces to draw, each in its own space, and the matrices that place them."""

import numpy as np

from glports.cpu_reference.colliders.inputs import PLANE, SOLID, Layout, has_colliders, layout_at
from glports.cpu_reference.records import pack
from glports.cpu_reference.springs.surfaces import VERTEX, Paint, Surface, as_points, floor, mesh_of

STONE = Paint((0.8, 0.74, 0.62), (0.8, 0.74, 0.62), (0.0, 0.0), 0.2)
# Of a box's corners, which are numbered by the bits x, y and z.
FACES = np.array([(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)])
BOX_CORNERS = (np.arange(8)[:, None] >> np.arange(3) & 1) * 2.0 - 1
BOX_TRIANGLES = FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def faceted(corners: np.ndarray) -> Surface:
    """Loose triangles. Each corner names two of its triangle's edges, and so has the triangle's normal."""
    numbers = np.arange(corners.size // 3)
    around = (numbers - numbers % 3)[:, None] + (0, 1, 0, 2)
    vertices = pack(VERTEX, {"mass": numbers, "around": around, "grid": np.full((len(numbers), 2), 0.5)})
    return Surface(
        vertices, numbers.astype(np.uint32).reshape(-1, 3), STONE, as_points(corners.reshape(-1, 3))
    )


def capsule(half_length: float, radius: float) -> Surface:
    """Rings about z. The first and the last are all but points, and the two halves each have an equator."""
    half = np.linspace(0.0, 0.495 * np.pi, 8)
    latitude = np.concatenate([-half[::-1], half + 0.005])[:, None]
    longitude = np.linspace(0, 2 * np.pi, 29)[None]
    height = radius * np.sin(latitude) + np.repeat([-half_length, half_length], len(half))[:, None]
    ring = radius * np.cos(latitude)
    points = np.dstack(np.broadcast_arrays(ring * np.cos(longitude), ring * np.sin(longitude), height))
    vertices, triangles = mesh_of(np.arange(points.size // 3).reshape(points.shape[:2]))
    return Surface(vertices, triangles, STONE, as_points(points.reshape(-1, 3)))


def plane(reach: float) -> Surface:
    ground = floor(0.0, reach)
    assert ground.points is not None
    x, y, z, _ = ground.points.T
    return ground._replace(points=as_points(np.column_stack([x, -z, y])))


def collider_surfaces(fixed: Layout) -> dict[str, Surface]:
    """A plane has no end, so only a square of it round its point is drawn."""
    surfaces = {}
    for n, kind in enumerate(fixed.get("collider_kind", ())):
        half_size, radius = fixed["collider_half_size"][n], fixed["collider_radius"][n]
        if kind == PLANE:
            surface = plane(float(fixed["collider_plane_reach"]))
        elif kind == SOLID:
            surface = faceted(fixed["collider_corners"][fixed["collider_of_triangle"] == n])
        else:
            surface = (
                capsule(half_size[2], radius) if radius else faceted((half_size * BOX_CORNERS)[BOX_TRIANGLES])
            )
        surfaces[f"collider {n}"] = surface
    return surfaces


def collider_models(fixed: Layout, time: float) -> dict[str, np.ndarray]:
    """Each surface's model matrix."""
    if not has_colliders(fixed):
        return {}
    layout = layout_at(fixed, time)
    return {
        f"collider {n}": np.vstack([np.column_stack([axes, centre]), (0, 0, 0, 1)])
        for n, (axes, centre) in enumerate(
            zip(layout["collider_axes"], layout["collider_centre"], strict=True)
        )
    }
