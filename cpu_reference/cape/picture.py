"""What ports/cape.py must draw: a body of which the cape is one more part."""

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cape.dressing import dressed
from glports.cpu_reference.cape.inputs import shown_at
from glports.cpu_reference.cape.scenes import Params
from glports.cpu_reference.joins.picture import body_picture
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import Scene


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    state = scene.state
    now = shown_at(scene.fixed, scene.params.interval, float(state["time"]), int(state["substep"]))
    vertices = {
        name: np.vstack([state[f"poses.{name}"], state[f"draped.{name}"]]) for name in ("position", "normal")
    }
    return body_picture(dressed(scene.fixed), now, vertices, scene.params, camera, raster)
