"""A body as skinning_compute draws it, for cape and sparks."""

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import Staged, body_at, staged
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning_compute.picture import picture


def body_picture(
    rig: Rig, time: float, vertices: State, params: Staged, camera: Camera, raster: Raster
) -> Canvas:
    """`vertices` are the GPU's own, from the body's first step. They have been judged already."""
    body = body_at(rig, time)
    return picture(
        Scene(staged(body.params, params), body.state | vertices | {"tick": ticks(1)}, rig), camera, raster
    )
