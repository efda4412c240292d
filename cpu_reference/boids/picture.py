"""What ports/boids.py must draw: the judge of place.glsl and of the shaders around it."""

import numpy as np

from glports.cpu_reference.boids.scenes import BACKGROUND, PYRAMID, TRIANGLES, Params
from glports.cpu_reference.boids.twin import axes_of
from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    helper,
    num,
    total,
    vec3,
    vector_sum,
)
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster, each, opaque, transform
from glports.cpu_reference.pixels.triangles import triangles
from glports.cpu_reference.scene import Scene

GREY = (0.62, 0.58, 0.66)
TINT = 0.42


@helper
def in_world(vertex: Vec, position: Vec, axes: tuple[Vec, Vec, Vec], scale: float) -> Vec:
    right, up, forward = axes
    turned = vector_sum() + scale * right * vertex.x + scale * up * vertex.y + scale * forward * vertex.z
    return total(turned + position)


def place(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    velocities: np.ndarray,
    view_projection: np.ndarray,
    scale: float,
) -> tuple[tuple[Vec, Num], Vec]:
    boid = i // len(PYRAMID)
    vertex = vec3(PYRAMID[i % len(PYRAMID)])
    axes = axes_of(vec3(velocities[boid]), branch)
    colour = (vec3(GREY) + TINT * axes[2]) * (num(0.8) + 0.5 * vertex.z + 0.6 * vertex.y)
    return transform(view_projection, in_world(vertex, vec3(positions[boid]), axes, scale), 1.0), colour


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    positions = scene.state["position"]
    velocities = scene.state["velocity"]
    first = np.arange(len(positions)) * len(PYRAMID)
    uniforms = camera.view_projection, scene.params.scale
    vertices = each(place, len(first) * len(PYRAMID), 7, positions, velocities, *uniforms)
    pyramids = triangles(raster, vertices, first[:, None] + TRIANGLES.ravel())
    return Canvas(raster, BACKGROUND).nearest(pyramids.shaded(opaque))
