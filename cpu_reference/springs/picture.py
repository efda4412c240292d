"""What ports/shared/surfaces.py must draw: the judge of surface.vert and surface.frag."""

from collections.abc import Iterator, Mapping
from typing import Any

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
from glports.cpu_reference.lighting.picture import Shadows, shadows_of, sunshine
from glports.cpu_reference.lighting.shadows import SunCamera
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Fragments, Raster, each, transform
from glports.cpu_reference.pixels.triangles import triangles
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.springs.surfaces import BACKGROUND, Paint, Surface, placed, sun_over

LIGHT = (-0.36, 0.62, 0.7)
HALFWAY = (-0.19, 0.34, 0.92)
PIN = (1.0, 0.85, 0.1)
SHADE = 0.5
WIDTH = 13  # of a vertex, gl_Position included


def vertex(
    i: int,
    branch: Branch,
    vertices: np.ndarray,
    points: np.ndarray,
    view: np.ndarray,
    view_projection: np.ndarray,
) -> tuple[tuple[Vec, Num], Vec, Num, Num, Num, Vec]:
    own = points[vertices[i].mass]
    left, right, below, above = vertices[i].around
    normal = cross(vec3(points[right]) - vec3(points[left]), vec3(points[above]) - vec3(points[below]))
    column, row = vertices[i].grid
    clip = transform(view_projection, vec3(own), 1.0)
    eye, _ = transform(view, vec3(own), 1.0)
    return clip, unit(transform(view, normal, 0.0)[0]), num(column), num(row), num(own[3] < 0), eye


def on_a_wire(i: int, branch: Branch, varyings: np.ndarray) -> Num:
    across = fract(varyings[i, 3], branch)
    up = fract(varyings[i, 4], branch)
    return num(not less(maximum(abs(across - 0.5), abs(up - 0.5)), 0.38, branch))


def fragment(i: int, branch: Branch, varyings: np.ndarray, paint: Paint, shadows: Shadows) -> tuple[Vec, Num]:
    normal = vec3(varyings[i])
    column = num(varyings[i, 3])
    row = num(varyings[i, 4])
    pinned = varyings[i, 5]
    front = varyings[i, -1]
    n = normalize(normal if less(0.5, front, branch) else -normal)
    check = mod(floor(column * paint.checks[0], branch) + floor(row * paint.checks[1], branch), 2.0, branch)
    colour = mix(mix(vec3(paint.first), vec3(paint.second), check), vec3(PIN), pinned)
    shine = paint.gloss * power(maximum(dot(n, vec3(HALFWAY)), 0.5), 40.0)
    hidden = maximum(dot(n, vec3(shadows.sun)), 0.0) * (1.0 - sunshine(vec3(varyings[i, 6:]), n, shadows))
    return (colour * (0.56 + 0.48 * dot(n, vec3(LIGHT))) + shine) * (1.0 - SHADE * hidden), num(1.0)


def paint_over(
    canvas: Canvas,
    surfaces: Mapping[str, Surface],
    camera: Camera,
    models: Mapping[str, np.ndarray],
    masses: np.ndarray | None = None,
    wireframe: bool = False,
    shadows: bool = False,
) -> Canvas:
    def corners(name: str, seen_by: Camera | SunCamera) -> np.ndarray:
        surface = surfaces[name]
        points = masses if surface.points is None else surface.points
        matrices = placed(models.get(name), seen_by.view, seen_by.projection)
        return each(vertex, len(surface.vertices), WIDTH, surface.vertices, points, *matrices)

    def casters() -> Iterator[Fragments]:
        of_map = canvas.raster._replace(width=sun.side, height=sun.side)
        for name, surface in surfaces.items():
            if surface.casts_shadow:
                yield triangles(of_map, corners(name, sun)[:, :4], surface.triangles)

    sun = sun_over(surfaces.values(), camera, shadows)
    cast = shadows_of(sun, casters())
    for name, surface in surfaces.items():
        fragments = triangles(canvas.raster, corners(name, camera), surface.triangles)
        shown = fragments.kept(on_a_wire) if wireframe and surface.points is None else fragments
        canvas.nearest(shown.shaded(fragment, surface.paint, cast))
    return canvas


def painted(
    surfaces: Mapping[str, Surface],
    scene: Scene[Any],
    camera: Camera,
    raster: Raster,
    models: Mapping[str, np.ndarray] | None = None,
) -> Canvas:
    state, params = scene.state, scene.params
    masses = np.column_stack([state["position"], np.where(state["pinned"], -1, 1)]).astype(np.float32)
    canvas = Canvas(raster, BACKGROUND)
    return paint_over(canvas, surfaces, camera, models or {}, masses, params.wireframe, params.shadow)
