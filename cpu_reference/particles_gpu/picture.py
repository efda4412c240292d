"""What ports/particles_gpu.py must draw: the article's point sprites."""

from dataclasses import replace

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.particles import picture as sprites
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles_gpu.inputs import widened
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import Scene


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    return sprites.picture(replace(scene, state=widened(scene.state)), camera, raster)
