"""What ports/skinning_compute.py must draw: the judge of display.vert, display.frag and material.glsl."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, dot, helper, less, normalize, num, vec3
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Fragments, Raster, each, transform, vec4
from glports.cpu_reference.pixels.textures import texture
from glports.cpu_reference.pixels.triangles import triangles
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning_compute.inputs import placements
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, Params

LIGHT = (-0.3, 0.42, 0.86)
NORMAL, UV, COLOUR, FRONT = 0, 3, 5, -1  # where each varying starts


class Material(NamedTuple):
    """The uniforms of material.glsl."""

    texels: np.ndarray
    wrap: tuple[int, int]
    factor: np.ndarray
    cutoff: float
    double_sided: bool


def materials(rig: Rig) -> Iterator[tuple[slice, Material]]:
    """Each with its triangles."""
    for part, n in enumerate(rig["part_texture"]):
        own = rig["part_colour"][part], float(rig["part_cutoff"][part]), bool(rig["part_double_sided"][part])
        yield (
            slice(*rig["part_range"][part]),
            Material(rig[f"texture_{n}"], tuple(rig["texture_wrap"][n]), *own),
        )


@helper
def albedo(varyings: np.ndarray, material: Material) -> tuple[Vec, Num]:
    texel, texel_alpha = texture(material.texels, material.wrap, num(varyings[UV]), num(varyings[UV + 1]))
    colour, alpha = vec4(varyings[COLOUR:])
    factor, factor_alpha = vec4(material.factor)
    return texel * colour * factor, texel_alpha * alpha * factor_alpha


@helper
def facing(varyings: np.ndarray, branch: Branch) -> Vec:
    normal = vec3(varyings[NORMAL:])
    return normalize(normal if less(0.5, varyings[FRONT], branch) else -normal)


def shows(i: int, branch: Branch, varyings: np.ndarray, material: Material) -> Num:
    culled = not material.double_sided and less(varyings[i, FRONT], 0.5, branch)
    masked = material.cutoff > 0 and less(albedo(varyings[i], material)[1], material.cutoff, branch)
    return num(not culled and not masked)


def visible(raster: Raster, vertices: np.ndarray, indices: np.ndarray, material: Material) -> Fragments:
    return triangles(raster, vertices, indices).kept(shows, material)


def vertex(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    normals: np.ndarray,
    uvs: np.ndarray,
    colours: np.ndarray,
    model_view: np.ndarray,
    projection: np.ndarray,
) -> tuple[tuple[Vec, Num], Vec, Num, Num, tuple[Vec, Num]]:
    eye, w = transform(model_view, vec3(positions[i]), 1.0)
    n = i % len(uvs)
    normal, _ = transform(model_view, vec3(normals[i]), 0.0)
    return transform(projection, eye, w), normal, num(uvs[n, 0]), num(uvs[n, 1]), vec4(colours[n])


def fragment(i: int, branch: Branch, varyings: np.ndarray, material: Material) -> tuple[Vec, Num]:
    return albedo(varyings[i], material)[0] * (
        0.62 + 0.42 * dot(facing(varyings[i], branch), vec3(LIGHT))
    ), num(1.0)


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    rig = scene.fixed
    canvas = Canvas(raster, BACKGROUND)
    mesh = scene.state["position"], scene.state["normal"], rig["rest_uv"], rig["rest_colour"]
    firsts = np.arange(0, len(mesh[0]), len(mesh[2]))[:, None, None]
    for placement in placements(rig, scene.params.passes):
        vertices = each(vertex, len(mesh[0]), 13, *mesh, camera.view @ placement, camera.projection)
        for part, material in materials(rig):
            shown = visible(raster, vertices, firsts + rig["triangles"][part], material)
            canvas.nearest(shown.shaded(fragment, material))
    return canvas
