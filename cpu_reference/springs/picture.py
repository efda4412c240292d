"""What ports/shared/surfaces.py must draw: the judge of surface.vert and surface.frag."""

from collections.abc import Iterable

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    cross,
    dot,
    floor,
    fract,
    less,
    maximum,
    mix,
    mod,
    normalize,
    num,
    power,
    unit,
    vec3,
)
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Fragments, Raster, each, transform
from glports.cpu_reference.pixels.triangles import triangles
from glports.cpu_reference.scene import State
from glports.cpu_reference.springs.surfaces import BACKGROUND, Paint, Surface

LIGHT = (-0.36, 0.62, 0.7)
HALFWAY = (-0.19, 0.34, 0.92)
PIN = (1.0, 0.85, 0.1)


def vertex(
    i: int,
    branch: Branch,
    vertices: np.ndarray,
    points: np.ndarray,
    view: np.ndarray,
    view_projection: np.ndarray,
) -> tuple[tuple[Vec, Num], Vec, Num, Num, Num]:
    own = points[vertices[i].mass]
    left, right, below, above = vertices[i].around
    normal = cross(vec3(points[right]) - vec3(points[left]), vec3(points[above]) - vec3(points[below]))
    column, row = vertices[i].grid
    clip = transform(view_projection, vec3(own), 1.0)
    return clip, unit(transform(view, normal, 0.0)[0]), num(column), num(row), num(own[3] < 0)


def on_a_wire(i: int, branch: Branch, varyings: np.ndarray) -> Num:
    across = fract(varyings[i, 3], branch)
    up = fract(varyings[i, 4], branch)
    return num(not less(maximum(abs(across - 0.5), abs(up - 0.5)), 0.38, branch))


def fragment(i: int, branch: Branch, varyings: np.ndarray, paint: Paint) -> tuple[Vec, Num]:
    normal = vec3(varyings[i])
    column = num(varyings[i, 3])
    row = num(varyings[i, 4])
    pinned = varyings[i, 5]
    front = varyings[i, -1]
    n = normalize(normal if less(0.5, front, branch) else -normal)
    check = mod(floor(column * paint.checks[0], branch) + floor(row * paint.checks[1], branch), 2.0, branch)
    colour = mix(mix(vec3(paint.first), vec3(paint.second), check), vec3(PIN), pinned)
    shine = paint.gloss * power(maximum(dot(n, vec3(HALFWAY)), 0.5), 40.0)
    return colour * (0.56 + 0.48 * dot(n, vec3(LIGHT))) + shine, num(1.0)


def fragments_of(
    surface: Surface,
    points: np.ndarray,
    view: np.ndarray,
    view_projection: np.ndarray,
    raster: Raster,
    wireframe: bool = False,
) -> Fragments:
    corners = each(vertex, len(surface.vertices), 10, surface.vertices, points, view, view_projection)
    fragments = triangles(raster, corners, surface.triangles)
    return (fragments.kept(on_a_wire) if wireframe else fragments).shaded(fragment, surface.paint)


def painted(
    surfaces: Iterable[Surface], state: State, wireframe: bool, camera: Camera, raster: Raster
) -> Canvas:
    canvas = Canvas(raster, BACKGROUND)
    masses = np.column_stack([state["position"], np.where(state["pinned"], -1, 1)]).astype(np.float32)
    for surface in surfaces:
        points, is_wire = (masses, wireframe) if surface.points is None else (surface.points, False)
        canvas.nearest(fragments_of(surface, points, camera.view, camera.view_projection, raster, is_wire))
    return canvas
