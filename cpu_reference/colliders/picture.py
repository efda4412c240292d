"""What ports/shared/colliders.py must draw."""

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import Layout
from glports.cpu_reference.colliders.meshes import collider_surfaces, placements
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.springs.picture import fragments_of


def with_colliders(canvas: Canvas, fixed: Layout, time: float, camera: Camera) -> Canvas:
    surfaces = collider_surfaces(fixed)
    for name, (view, view_projection) in placements(fixed, time, camera.view, camera.view_projection):
        surface = surfaces[name]
        assert surface.points is not None
        canvas.nearest(fragments_of(surface, surface.points, view, view_projection, canvas.raster))
    return canvas
