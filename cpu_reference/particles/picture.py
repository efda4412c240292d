"""What ports/particles.py must draw: the judge of shaders/particles/."""

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, inversesqrt, length, num, vec3, vec4
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import REPEAT
from glports.cpu_reference.particles.billboards import with_billboards
from glports.cpu_reference.particles.look import look_in
from glports.cpu_reference.particles.scenes import BACKGROUND, Params, sprite
from glports.cpu_reference.particles.twin import to_bytes
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.points import points
from glports.cpu_reference.pixels.stages import Raster, each, transform
from glports.cpu_reference.pixels.textures import texture
from glports.cpu_reference.scene import Scene


def vertex(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    colours: np.ndarray,
    view: np.ndarray,
    projection: np.ndarray,
) -> tuple[tuple[Vec, Num], Num, tuple[Vec, Num]]:
    eye, w = transform(view, vec3(positions[i]), positions[i, 3])
    return transform(projection, eye, w), 2.0 * inversesqrt(0.1 * length(eye)), vec4(colours[i])


def fragment(i: int, branch: Branch, varyings: np.ndarray, glow: np.ndarray) -> tuple[Vec, Num]:
    colour = vec4(varyings[i])
    texel, texel_alpha = texture(glow, (REPEAT, REPEAT), num(varyings[i, -2]), num(varyings[i, -1]))
    return vec3(colour) * texel, colour.w * texel_alpha


def picture(
    scene: Scene[Params], camera: Camera, raster: Raster, drawn: bool = True, packed: bool = False
) -> Canvas:
    if look := look_in(scene.fixed):
        return with_billboards(Canvas(raster, BACKGROUND), scene.state, look, camera)
    positions, colours = scene.state["position"], scene.state["colour"]
    count = len(positions) if drawn else 0
    if packed:
        colours = each(to_bytes, count, 4, colours)
        colours["value"] /= 255
        colours["radius"] /= 255
    vertices = each(vertex, count, 9, positions, colours, camera.view, camera.projection)
    return Canvas(raster, BACKGROUND).added(points(raster, vertices).shaded(fragment, sprite()))
