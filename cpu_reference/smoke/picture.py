"""What ports/smoke.py must draw: the stage, and the billboards over it."""

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, mix, num, vec3
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.picture import with_colliders
from glports.cpu_reference.particles.billboards import with_billboards
from glports.cpu_reference.particles.look import Look, look_in
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster, each, transform
from glports.cpu_reference.pixels.triangles import triangles
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.smoke.inputs import flicker_at
from glports.cpu_reference.smoke.params import Params


def vertex(
    i: int, branch: Branch, positions: np.ndarray, colours: np.ndarray, matrix: np.ndarray, flicker: float
) -> tuple[tuple[Vec, Num], Vec, Num]:
    return transform(matrix, vec3(positions[i]), 1.0), flicker * vec3(colours[i]), num(colours[i, 3])


def fragment(i: int, branch: Branch, varyings: np.ndarray, background: np.ndarray) -> tuple[Vec, Num]:
    return mix(vec3(background), vec3(varyings[i]), num(varyings[i, 3])), num(1.0)


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    fixed = scene.fixed
    positions, colours = fixed["stage_position"], fixed["stage_colour"]
    flicker = flicker_at(fixed, scene.params, scene.tick)
    vertices = each(vertex, len(positions), 8, positions, colours, camera.view_projection, flicker)
    stage = triangles(raster, vertices, np.arange(len(positions) if scene.params.ground else 0)).shaded(
        fragment, fixed["background"]
    )
    canvas = Canvas(raster, fixed["background"].tolist()).nearest(stage)
    canvas = with_colliders(canvas, fixed, scene.tick * scene.params.dt, camera)
    return with_billboards(canvas, scene.state, look_in(fixed) or Look(), camera)
