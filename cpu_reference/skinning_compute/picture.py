"""What ports/skinning_compute.py must draw: the judge of its vertex and fragment shaders."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    helper,
    length,
    less,
    mix,
    normalize,
    num,
    smoothstep,
    vec,
    vec3,
    vec4,
)
from glports.cpu_reference.bounded.srgb import encoded, linear_colours
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import exact_bounds
from glports.cpu_reference.gltf.rig import WHITE, Rig, completed, textures_of
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.mipmaps import Mipmap, mipmap_of, sampled, textured_triangles
from glports.cpu_reference.pixels.stages import Fragments, Raster, each, ends, transform
from glports.cpu_reference.pixels.triangles import strip
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning.twin import carried
from glports.cpu_reference.skinning_compute import inputs
from glports.cpu_reference.skinning_compute.inputs import Batch, Batches, Crowd, ground_of, placements, sun_of
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, GROUND_CORNERS, Params
from glports.cpu_reference.skinning_compute.shading import Daylight, daylight, daylight_of
from glports.cpu_reference.skinning_compute.twin import paint_of

NORMAL, UV, COLOUR, EYE, FRONT = 0, 3, 5, 9, -1  # where each varying starts
WIDTH = 16  # of a vertex, gl_Position included
GREY = 0.2


class Material(NamedTuple):
    """The uniforms of material.glsl."""

    tex: Mipmap
    emission_tex: Mipmap
    factor: np.ndarray
    emission: np.ndarray
    cutoff: float
    double_sided: bool
    unlit: bool
    blended: bool


def materials(rig: Rig) -> Iterator[tuple[slice, Material]]:
    """Each with its triangles."""
    rig = completed(rig)
    mipmaps = [mipmap_of(texture) for texture in (*textures_of(rig), WHITE)]  # so that texture -1 is white
    for part, factor in enumerate(linear_colours(rig["part_colour"])):
        textures = (mipmaps[rig[name][part]] for name in ("part_texture", "part_emission_texture"))
        own = (rig[f"part_{name}"][part].item() for name in ("cutoff", "double_sided", "unlit", "blended"))
        yield (
            slice(*rig["part_range"][part]),
            Material._make([*textures, factor, rig["part_emission"][part], *own]),
        )


@helper
def base_colour(varyings: np.ndarray, material: Material) -> tuple[Vec, Num]:
    texel, texel_alpha = sampled(material.tex, varyings, UV, True)
    colour, factor = vec4(varyings[COLOUR:]), vec4(material.factor)
    return texel * vec3(colour) * vec3(factor), texel_alpha * colour.w * factor.w


@helper
def albedo(varyings: np.ndarray, material: Material) -> tuple[Vec, Num]:
    base, alpha = base_colour(varyings, material)
    return encoded(base), alpha


@helper
def emitted(varyings: np.ndarray, material: Material) -> Vec:
    return sampled(material.emission_tex, varyings, UV, True)[0] * vec3(material.emission)


@helper
def facing(varyings: np.ndarray, branch: Branch) -> Vec:
    normal = vec3(varyings[NORMAL:])
    return normalize(normal if less(0.5, varyings[FRONT], branch) else -normal)


def shows(i: int, branch: Branch, varyings: np.ndarray, material: Material) -> Num:
    return num(not less(base_colour(varyings[i], material)[1], material.cutoff, branch))


def culled(fragments: Fragments, side: int) -> Fragments:
    if side == inputs.NEITHER:
        return fragments
    least, greatest = ends(fragments.values[:, FRONT])
    must, may = (least > 0.5, greatest > 0.5) if side == inputs.BACK else (greatest < 0.5, least < 0.5)
    return replace(fragments, sure=fragments.sure & must).where(may)


def visible(
    raster: Raster, vertices: np.ndarray, indices: np.ndarray, material: Material, batch: Batch | None = None
) -> Fragments:
    """The fragments that are neither culled nor discarded. A batch overrules its material."""
    side = inputs.NEITHER if material.double_sided else inputs.BACK
    if batch:
        side, material = batch.culled, material._replace(cutoff=batch.cutoff)
        indices = indices.reshape(-1, 3)[:, :: -1 if batch.mirrored else 1]
    needs_slopes = material.tex.needs_slopes or material.emission_tex.needs_slopes
    fragments = culled(textured_triangles(raster, vertices, indices, UV, needs_slopes), side)
    return fragments.kept(shows, material) if material.cutoff > 0 else fragments


def cast(
    raster: Raster, vertices: np.ndarray, indices: np.ndarray, material: Material, batch: Batch
) -> Fragments:
    """Into the shadow map. Without an alpha mask only depth matters, and the varyings are left behind."""
    if batch.cutoff > 0:
        return visible(raster, vertices, indices, material, batch)
    return textured_triangles(raster, vertices[:, :4], indices, UV, needs_slopes=False)


def vertex(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    normals: np.ndarray,
    uvs: np.ndarray,
    colours: np.ndarray,
    model_view: np.ndarray,
    projection: np.ndarray,
) -> tuple[tuple[Vec, Num], Vec, Num, Num, tuple[Vec, Num], Vec]:
    eye, w = transform(model_view, vec3(positions[i]), 1.0)
    n = i % len(uvs)
    columns = vec3(model_view[:, 0]), vec3(model_view[:, 1]), vec3(model_view[:, 2]), vec3(model_view[:, 3])
    normal = length(vec3(normals[i])) * carried(columns, vec3(normals[i]), branch)
    return transform(projection, eye, w), normal, num(uvs[n, 0]), num(uvs[n, 1]), vec4(colours[n]), eye


def fragment(
    i: int, branch: Branch, varyings: np.ndarray, material: Material, day: Daylight
) -> tuple[Vec, Num]:
    own = varyings[i]
    base, alpha = base_colour(own, material)
    light = num(1.0) if material.unlit else daylight(vec3(own[EYE:]), facing(own, branch), day)
    return encoded(light * base + emitted(own, material)), alpha if material.blended else num(1.0)


def ground_fragment(i: int, branch: Branch, varyings: np.ndarray, day: Daylight) -> tuple[Vec, Num]:
    own = varyings[i]
    grey = GREY * daylight(vec3(own[EYE:]), normalize(vec3(own[NORMAL:])), day)
    faded = smoothstep(0.25, 1.0, length(vec(own[UV], own[UV + 1], 0.0)))
    return mix(encoded(Vec(grey, grey, grey)), vec3(BACKGROUND), faded), num(1.0)


def ground(raster: Raster, camera: Camera, placement: np.ndarray, day: Daylight) -> Fragments:
    up = np.tile(np.array([0, 1, 0], np.float32), (4, 1))
    paint = exact_bounds(GROUND_CORNERS[:, [0, 2]]), exact_bounds(np.ones((4, 4)))
    vertices = each(vertex, 4, WIDTH, GROUND_CORNERS, up, *paint, camera.view @ placement, camera.projection)
    fragments = textured_triangles(raster, vertices, strip(np.arange(4)), UV, needs_slopes=False)
    return culled(fragments, inputs.BACK).shaded(ground_fragment, day)


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    rig, p = scene.fixed, scene.params
    crowd = Crowd(scene)
    pose = crowd.pose(p, max(scene.tick - 1, 0))
    batches = Batches(rig)
    by_part = [material for _, material in materials(rig)]
    mesh = scene.state["position"], scene.state["normal"], *paint_of(rig, pose.weights)
    passes = placements(rig, p.passes)

    def transformed(view: np.ndarray, projection: np.ndarray) -> list[np.ndarray]:
        return [each(vertex, len(mesh[0]), WIDTH, *mesh, view @ placed, projection) for placed in passes]

    def indices(batch: Batch) -> np.ndarray:
        firsts = crowd.vertices * np.array(batch.members)[:, None, None]
        return firsts + rig["triangles"][batch.first : batch.first + batch.triangles]

    def casters() -> Iterator[Fragments]:
        of_map = raster._replace(width=sun.side, height=sun.side)
        for vertices in transformed(sun.view, sun.projection):
            for batch in batches.casting(crowd.members):
                yield cast(of_map, vertices, indices(batch), by_part[batch.part], batch)

    def shaded(vertices: np.ndarray, batch: Batch) -> Fragments:
        material = by_part[batch.part]
        return visible(raster, vertices, indices(batch), material, batch).shaded(fragment, material, day)

    sun = sun_of(rig, camera, p.shadow)
    day = daylight_of(sun, casters())
    canvas = Canvas(raster, BACKGROUND)
    if p.ground:
        canvas.latest(ground(raster, camera, ground_of(rig, p.passes), day))
    seen = transformed(camera.view, camera.projection)
    for vertices in seen:
        for batch in batches.solid(pose.matrices):
            canvas.nearest(shaded(vertices, batch))
    for vertices, placed in zip(seen, passes, strict=True):
        for batch in batches.blended(pose.matrices, camera.view @ placed):
            canvas.over(shaded(vertices, batch))
    return canvas
