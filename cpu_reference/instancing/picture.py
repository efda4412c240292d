"""What ports/instancing.py must draw: the judge of shaders/instancing/."""

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, minimum, mix, num, vec, vec3
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.instancing.inputs import visible
from glports.cpu_reference.instancing.scenes import BACKGROUND, Params
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster, each, opaque
from glports.cpu_reference.pixels.triangles import strip, triangles
from glports.cpu_reference.scene import Scene

CORNERS = ((-0.5, 0.5), (-0.5, -0.5), (0.5, 0.5), (0.5, -0.5))
SMALL = (0.08, 0.33, 0.66)
LARGE = (0.72, 0.94, 0.99)
LARGEST = 16.0


def vertex(
    i: int, branch: Branch, positions: np.ndarray, sizes: np.ndarray, width: float, height: float
) -> tuple[Vec, Num, Vec]:
    drop = i // 4
    corner = CORNERS[i % 4]
    size = num(sizes[drop])
    x = positions[drop, 0] + size * corner[0]
    y = positions[drop, 1] + size * corner[1]
    clip = vec(2.0 / num(width) * x - 1.0, 1.0 - 2.0 / num(height) * y, -1.0)
    return clip, num(1.0), mix(vec3(SMALL), vec3(LARGE), minimum(size / LARGEST, 1.0))


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    positions, sizes = scene.state["position"], scene.state["size"]
    vertices = each(vertex, 4 * len(sizes), 7, positions, sizes, *visible(scene.params, camera.size))
    squares = triangles(raster, vertices, strip(np.arange(len(vertices)).reshape(-1, 4)))
    return Canvas(raster, BACKGROUND).latest(squares.shaded(opaque))
