"""What ports/mass_spring.py must draw: the judge of the strip and mass shaders."""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    fract,
    length,
    less_equal,
    maximum,
    mix,
    num,
    smoothstep,
    vec,
    vec3,
)
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.mass_spring.scenes import BACKGROUND, Params
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.points import points
from glports.cpu_reference.pixels.stages import Raster, each, opaque, transform
from glports.cpu_reference.pixels.triangles import triangles
from glports.cpu_reference.scene import Scene

CLOTH = (0.70, 0.83, 0.90)
SPRING = (0.11, 0.22, 0.38)
RED = (0.86, 0.16, 0.13)


def strip_vertex(
    i: int, branch: Branch, positions: np.ndarray, mvp: np.ndarray, columns: int
) -> tuple[tuple[Vec, Num], Num, Num]:
    return transform(mvp, vec3(positions[i]), 1.0), num(i % columns), num(i // columns)


def strip_fragment(i: int, branch: Branch, grid: np.ndarray) -> tuple[Vec, Num]:
    from_middle = maximum(abs(fract(grid[i, 0], branch) - 0.5), abs(fract(grid[i, 1], branch) - 0.5))
    return mix(vec3(CLOTH), vec3(SPRING), smoothstep(0.4, 0.48, from_middle)), num(1.0)


def mass_vertex(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    mv: np.ndarray,
    mvp: np.ndarray,
    selected_index: int,
    pixels_per_unit: float,
) -> tuple[tuple[Vec, Num], Num, Vec]:
    position = vec3(positions[i])
    selected = i == selected_index
    diameter = num(1.1 if selected else 0.42)
    size = maximum(1.0, diameter * pixels_per_unit / -transform(mv, position, 1.0)[0].z)
    return transform(mvp, position, 1.0), size, 1.0 - vec3(RED) if selected else vec3(RED)


def in_disc(i: int, branch: Branch, varyings: np.ndarray) -> Num:
    return num(
        less_equal(length(vec(num(varyings[i, -2]) - 0.5, num(varyings[i, -1]) - 0.5, 0.0)), 0.5, branch)
    )


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    positions = scene.state["position"]
    columns = int(scene.fixed["columns"])
    count = len(positions)
    mvp = camera.view_projection
    # Two triangles a cell, cut from its lower left corner to its upper right one.
    corners = np.arange(count).reshape(-1, columns)[:-1, :-1].reshape(-1, 1)
    cells = corners + np.array([columns, 0, columns + 1, columns + 1, 0, 1])
    sheet = triangles(raster, each(strip_vertex, count, 6, positions, mvp, columns), cells)
    uniforms = camera.view, mvp, int(scene.state["selected"]), camera.pixels_per_unit
    masses = points(raster, each(mass_vertex, count, 8, positions, *uniforms))
    canvas = Canvas(raster, BACKGROUND).nearest(sheet.shaded(strip_fragment))
    return canvas.latest(masses.kept(in_disc).shaded(opaque))
