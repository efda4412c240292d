"""What ports/boids_grid.py must draw: the judge of bird.vert."""

import numpy as np

from glports.cpu_reference.boids.picture import in_world
from glports.cpu_reference.boids.scenes import PYRAMID, TRIANGLES
from glports.cpu_reference.boids.twin import axes_of
from glports.cpu_reference.boids_grid.inputs import predator_at
from glports.cpu_reference.boids_grid.scenes import BACKGROUND, PREDATOR_SCALE, Params
from glports.cpu_reference.bounded import Branch, Num, Vec, mix, num, vec3
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.picture import with_colliders
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster, each, opaque, transform
from glports.cpu_reference.pixels.triangles import triangles
from glports.cpu_reference.scene import Scene

PLUMAGE = (0.55, 0.62, 0.78)
TINT = (0.45, 0.33, -0.26)
FALCON = (1.0, 0.16, 0.1)


def bird(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    velocities: np.ndarray,
    view_projection: np.ndarray,
    scale: float,
    is_predator: bool,
) -> tuple[tuple[Vec, Num], Vec]:
    boid = i // len(PYRAMID)
    vertex = vec3(PYRAMID[i % len(PYRAMID)])
    axes = axes_of(vec3(velocities[boid]), branch)
    colour = mix(vec3(PLUMAGE) + vec3(TINT) * axes[2], vec3(FALCON), num(is_predator))
    world = in_world(vertex, vec3(positions[boid]), axes, scale)
    return transform(view_projection, world, 1.0), colour * (0.75 + 0.55 * vertex.z + 0.5 * vertex.y)


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    canvas = Canvas(raster, BACKGROUND)
    scale = scene.params.scale
    position, heading = predator_at(scene.params, scene.tick)[:, None]
    for positions, *rest in (
        (scene.state["position"], scene.state["velocity"], camera.view_projection, scale, False),
        (position, heading, camera.view_projection, PREDATOR_SCALE * scale, True),
    ):
        first = np.arange(len(positions)) * len(PYRAMID)
        vertices = each(bird, len(first) * len(PYRAMID), 7, positions, *rest)
        canvas.nearest(triangles(raster, vertices, first[:, None] + TRIANGLES.ravel()).shaded(opaque))
    return with_colliders(canvas, scene.fixed, scene.tick * scene.params.dt, camera)
