"""What ports/particles_quads.py must draw: the judge of shaders/particles_quads/."""

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, cos, num, sin, vec, vec3, vec4
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import CLAMP
from glports.cpu_reference.particles.billboards import CORNERS, with_billboards
from glports.cpu_reference.particles_quads.inputs import look_of, sizes_of
from glports.cpu_reference.particles_quads.scenes import BACKGROUND, Params
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster, each, transform
from glports.cpu_reference.pixels.textures import texture
from glports.cpu_reference.pixels.triangles import strip, triangles
from glports.cpu_reference.scene import Scene


def corner(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    colours: np.ndarray,
    angles: np.ndarray,
    tiles: np.ndarray,
    view: np.ndarray,
    projection: np.ndarray,
    texels: tuple[int, int],
    p: Params,
) -> tuple[tuple[Vec, Num], tuple[Vec, Num], Num, Num]:
    n = i // 4
    x, y = CORNERS[i % 4]
    eye, w = transform(view, vec3(positions[n]), positions[n, 3])
    c, s = cos(angles[n]), sin(angles[n])
    eye += p.size * vec(c * x - s * y, s * x + c * y, 0.0)
    u = (tiles[n] % p.columns + 0.5 + x * (1.0 - num(p.columns) / texels[0])) / p.columns
    v = (tiles[n] // p.columns + 0.5 - y * (1.0 - num(p.rows) / texels[1])) / p.rows
    return transform(projection, eye, w), vec4(colours[n]), u, v


def fragment(i: int, branch: Branch, varyings: np.ndarray, atlas: np.ndarray) -> tuple[Vec, Num]:
    colour = vec4(varyings[i])
    texel, texel_alpha = texture(atlas, (CLAMP, CLAMP), num(varyings[i, 4]), num(varyings[i, 5]))
    return vec3(colour) * texel, colour.w * texel_alpha


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    if look := look_of(scene):
        state = scene.state | {"size": sizes_of(scene.state["size"], scene.params)}
        return with_billboards(Canvas(raster, BACKGROUND), state, look, camera)
    fields = [scene.state[name] for name in ("position", "colour", "angle", "tile")]
    atlas = scene.fixed["atlas"]
    uniforms = camera.view, camera.projection, atlas.shape[1::-1], scene.params
    vertices = each(corner, 4 * len(fields[0]), 10, *fields, *uniforms)
    quads = triangles(raster, vertices, strip(np.arange(len(vertices)).reshape(-1, 4)))
    return Canvas(raster, BACKGROUND).added(quads.shaded(fragment, atlas))
