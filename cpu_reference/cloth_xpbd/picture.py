"""What ports/cloth_xpbd.py must draw."""

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cloth_xpbd.params import Params
from glports.cpu_reference.cloth_xpbd.surface import cloth_surface
from glports.cpu_reference.colliders.meshes import collider_models, collider_surfaces
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.springs.picture import painted


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    surfaces = {"cloth": cloth_surface(scene.fixed), **collider_surfaces(scene.fixed)}
    return painted(surfaces, scene, camera, raster, collider_models(scene.fixed, float(scene.state["time"])))
