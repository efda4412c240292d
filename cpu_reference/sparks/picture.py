"""What ports/sparks.py must draw: the body at dusk, and the article's sprites where it does not hide them."""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.joins.picture import body_picture
from glports.cpu_reference.particles import picture as sprites
from glports.cpu_reference.particles.billboards import with_billboards
from glports.cpu_reference.particles.look import look_in
from glports.cpu_reference.particles.scenes import sprite
from glports.cpu_reference.particles_gpu.inputs import widened
from glports.cpu_reference.pixels.canvas import DEPTH, Canvas
from glports.cpu_reference.pixels.points import points
from glports.cpu_reference.pixels.raster import FIXED
from glports.cpu_reference.pixels.stages import Raster, each, ends
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.sparks.inputs import moments_at
from glports.cpu_reference.sparks.scenes import Params


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    _, now = moments_at(scene.fixed, scene.params.dt, scene.tick).times
    vertices = {name: np.split(scene.state[f"poses.{name}"], 2)[1] for name in ("position", "normal")}
    canvas = body_picture(scene.fixed, now, vertices, scene.params, camera, raster)

    # With no light at all, a colour that the twin could not bound would be 0 times infinity.
    daylight = np.maximum(np.array([*scene.params.daylight, 1.0], np.float32), 1e-38)
    least, greatest = canvas.least[:, :DEPTH], canvas.greatest[:, :DEPTH]
    least[:] = daylight * (least - FIXED * np.abs(least))
    greatest[:] = daylight * (greatest + FIXED * np.abs(greatest))

    if look := look_in(scene.fixed):
        return with_billboards(canvas, scene.state, look, camera)
    state = widened(scene.state)
    inputs = state["position"], state["colour"], camera.view, camera.projection
    fragments = points(raster, each(sprites.vertex, len(state["id"]), 9, *inputs))

    near, far = ends(fragments.depth)
    must_show = far < canvas.least[fragments.pixel, DEPTH]
    may_show = near <= canvas.greatest[fragments.pixel, DEPTH]
    shown = replace(fragments, sure=fragments.sure & must_show).where(may_show)
    return canvas.added(shown.shaded(sprites.fragment, sprite()))
