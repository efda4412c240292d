"""Which primitives surely give no fragment. What else their vertices have left unset is never used."""

import numpy as np

from glports.cpu_reference.pixels.coverage import BACK, FRONT
from glports.cpu_reference.softgpu.pipeline.snapshot import FILL, RasterState
from glports.cpu_reference.softgpu.pipeline.vertices import Primitives, Vertices
from glports.cpu_reference.softgpu.program import is_within
from glports.cpu_reference.softgpu.taint import FAULT, MIN_TAINT


def facing_of(triangles: Primitives, state: RasterState, position: list[int]) -> tuple[np.ndarray, ...]:
    """Return each triangle's signed area, to some scale, whether it faces back, and whether it is culled."""
    x, y, _, w = triangles.vertices.table[position, 0][:, triangles.corners]
    area = (np.cross(x, y) * w).sum(axis=1)
    is_back = (area > 0) == state.front_is_clockwise
    return area, is_back, state.culls & np.where(is_back, BACK, FRONT) != 0


def survivors(primitives: Primitives, state: RasterState, position: list[int]) -> np.ndarray:
    """Return whether each primitive may survive clipping and culling. `position` has gl_Position's rows."""
    vertices, corners = primitives.vertices, primitives.corners
    (x, dx), (y, dy), (z, dz), (w, dw) = vertices.table[position]
    with np.errstate(invalid="ignore", over="ignore"):
        # A distance from a plane, and its radius. With a taint in its place, no vertex is surely beyond.
        planes = [(w - x, dw + dx), (w + x, dw + dx), (w - y, dw + dy), (w + y, dw + dy)]
        if not state.clamps_depth:
            planes += [(w - z, dw + dz), (z - state.near * w, dw + dz)]
        enabled = [f"gl_ClipDistance[{n}]" for n in state.clip_distances]
        for row, slot in zip(vertices.table, vertices.program.outputs, strict=False):
            if slot.name in enabled or is_within(slot.name, "gl_CullDistance"):
                planes.append((row[0], row[1]))
        beyond = [w + dw <= 0, *(distance + radius < 0 for distance, radius in planes)]
        is_dropped = np.any([each[corners].all(axis=1) for each in beyond], axis=0)
        if corners.shape[1] == 3:
            area, _, is_culled = facing_of(primitives, state, position)
            is_placed = (dx + dy + dw < MIN_TAINT)[corners].all(axis=1)
            is_dropped |= is_placed & (is_culled | (area == 0) & (state.polygon_mode == FILL))
    return ~is_dropped


def worst_radius(vertices: Vertices, names: list[str]) -> float:
    """Return the worst radius or taint of these outputs, and of the built-in ones that the shader sets."""
    slots = vertices.program.outputs
    if not {slot.name for slot in slots}.issuperset(names):
        return FAULT
    rows = [
        n for n, slot in enumerate(slots) if slot.name in names or (slot.site and slot.name.startswith("gl_"))
    ]
    return vertices.table[rows, 1].max(initial=0)
