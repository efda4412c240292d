"""What ports/skinning.py must draw: the judge of display.vert and display.frag."""

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, dot, maximum, normalize, num, vec3
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import textures_of
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.mipmaps import Mipmap, mipmap_of, sampled, textured_triangles
from glports.cpu_reference.pixels.stages import Raster, each, transform
from glports.cpu_reference.scene import Scene, Vec3
from glports.cpu_reference.skinning.scenes import BACKGROUND, Params

UV, SLOPES = 3, 5  # where those varyings start


def vertex(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    normals: np.ndarray,
    uvs: np.ndarray,
    mvp: np.ndarray,
    view: np.ndarray,
) -> tuple[tuple[Vec, Num], Vec, Num, Num]:
    normal, _ = transform(view, vec3(normals[i]), 0.0)
    return transform(mvp, vec3(positions[i]), 1.0), normal, num(uvs[i, 0]), num(uvs[i, 1])


def fragment(
    i: int,
    branch: Branch,
    varyings: np.ndarray,
    tex: Mipmap,
    colour: np.ndarray,
    light: Vec3,
) -> tuple[Vec, Num]:
    lit = maximum(0.0, dot(normalize(vec3(varyings[i])), vec3(light)))
    texel, alpha = sampled(tex, varyings[i], UV, SLOPES, False)
    return texel * (vec3(colour) * lit), alpha


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    rig = scene.fixed
    canvas = Canvas(raster, BACKGROUND)
    mesh = (scene.state[name] for name in ("position", "normal", "uv"))
    vertices = each(vertex, len(rig["rest_position"]), 9, *mesh, camera.view_projection, camera.view)
    mipmaps = [mipmap_of(texture) for texture in textures_of(rig)]
    for (first, end), colour, n in zip(
        rig["part_range"], rig["part_colour"], rig["part_texture"], strict=True
    ):
        tex = mipmaps[n]
        fragments = textured_triangles(raster, vertices, rig["triangles"][first:end], {UV: tex.needs_slopes})
        canvas.nearest(fragments.shaded(fragment, tex, colour, scene.params.light))
    return canvas
