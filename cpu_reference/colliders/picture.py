"""What ports/shared/colliders.py must draw."""

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import Layout
from glports.cpu_reference.colliders.meshes import collider_models, collider_surfaces
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.springs.picture import paint_over


def with_colliders(canvas: Canvas, fixed: Layout, time: float, camera: Camera) -> Canvas:
    return paint_over(canvas, collider_surfaces(fixed), camera, collider_models(fixed, time))
