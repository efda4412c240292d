"""What ports/cloth.py must draw."""

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cloth.scenes import Params, surfaces_of
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.springs.picture import painted


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    shown = {
        name: each
        for name, each in surfaces_of(scene).items()
        if name != "ellipsoid" or scene.params.ellipsoid
    }
    return painted(shown, scene, camera, raster)
