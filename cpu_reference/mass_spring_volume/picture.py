"""What ports/mass_spring_volume.py must draw."""

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.mass_spring_volume.scenes import Params, surfaces_of
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.springs.picture import painted


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    return painted(surfaces_of(scene), scene, camera, raster)
