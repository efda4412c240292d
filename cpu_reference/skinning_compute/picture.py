"""What ports/skinning_compute.py must draw: the judge of its vertex and fragment shaders."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    helper,
    length,
    less,
    mix,
    num,
    smoothstep,
    vec,
    vec3,
)
from glports.cpu_reference.bounded.cones import cone_of
from glports.cpu_reference.bounded.srgb import encoded
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import exact_bounds
from glports.cpu_reference.gltf.rig import completed
from glports.cpu_reference.lighting.picture import shadows_of
from glports.cpu_reference.lighting.reflectance import reflectance_table
from glports.cpu_reference.lighting.twin import Daylight, Surface, in_daylight, matte, tone_mapped
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.mipmaps import textured_triangles
from glports.cpu_reference.pixels.stages import Fragments, Raster, each, ends, transform
from glports.cpu_reference.pixels.tables import table_of
from glports.cpu_reference.pixels.triangles import strip
from glports.cpu_reference.scene import Scene, Vec3
from glports.cpu_reference.skinning.twin import carried
from glports.cpu_reference.skinning_compute import inputs
from glports.cpu_reference.skinning_compute.inputs import (
    Batch,
    Batches,
    Crowd,
    Sun,
    ground_of,
    placements,
    sun_of,
)
from glports.cpu_reference.skinning_compute.material import (
    EYE,
    FRONT,
    NORMAL,
    UV,
    WIDTH,
    Material,
    base_colour,
    emitted,
    facing,
    materials,
    occlusion_roughness_metallic,
)
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, GROUND_CORNERS, Params
from glports.cpu_reference.skinning_compute.twin import carried_tangent, paint_of, tangents_in

GREY = (0.2, 0.2, 0.2)

# gl_Position, and then the varyings in the order that material.py has them.
Vertex: TypeAlias = tuple[
    tuple[Vec, Num], Vec, tuple[Num, Num, Num, Num], tuple[Vec, Num], Vec, tuple[Vec, Num]
]


class Mesh(NamedTuple):
    """A row for each vertex. The last four are BOUNDED, and where one is short, its rows come round again."""

    position: np.ndarray
    normal: np.ndarray
    tangent: np.ndarray
    uv: np.ndarray
    colour: np.ndarray
    second_uv: np.ndarray


def daylight_of(sun: Sun, casters: Iterable[Fragments]) -> Daylight:
    split = reflectance_table()
    tables = table_of(sun.sky), table_of(np.dstack([split, split.sum(axis=2, dtype=float)])[None])
    return Daylight(shadows_of(sun, casters), sun.sunlight, *tables, sun.to_world, sun.viewer)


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
    fragments = culled(textured_triangles(raster, vertices, indices, material.needs_slopes), side)
    return fragments.kept(shows, material) if material.cutoff > 0 else fragments


def cast(
    raster: Raster, vertices: np.ndarray, indices: np.ndarray, material: Material, batch: Batch
) -> Fragments:
    """Into the shadow map. Without an alpha mask only depth matters, and the varyings are left behind."""
    if batch.cutoff > 0:
        return visible(raster, vertices, indices, material, batch)
    return textured_triangles(raster, vertices[:, :4], indices, {})


@helper
def paint_at(n: int, mesh: Mesh) -> tuple[tuple[Num, Num, Num, Num], tuple[Vec, Num]]:
    """Both uvs, and the colour."""
    uv, second_uv = mesh.uv[n % len(mesh.uv)], mesh.second_uv[n % len(mesh.second_uv)]
    colour = mesh.colour[n % len(mesh.colour)]
    return (num(uv[0]), num(uv[1]), num(second_uv[0]), num(second_uv[1])), (vec3(colour), num(colour[3]))


def vertex(i: int, branch: Branch, mesh: Mesh, model_view: np.ndarray, projection: np.ndarray) -> Vertex:
    """Only the directions of the normal and the tangent change."""
    eye, w = transform(model_view, vec3(mesh.position[i]), 1.0)
    columns = vec3(model_view[:, 0]), vec3(model_view[:, 1]), vec3(model_view[:, 2]), vec3(model_view[:, 3])
    normal = length(vec3(mesh.normal[i])) * carried(columns, vec3(mesh.normal[i]), branch)
    tangent = mesh.tangent[i % len(mesh.tangent)]
    along, side = carried_tangent(columns, vec3(tangent), num(tangent[3]), branch)
    uvs, colour = paint_at(i, mesh)
    return transform(projection, eye, w), normal, uvs, colour, eye, (length(vec3(tangent)) * along, side)


def fragment(
    i: int, branch: Branch, varyings: np.ndarray, material: Material, day: Daylight
) -> tuple[Vec, Num]:
    own = varyings[i]
    base, alpha = base_colour(own, material)
    shown = base
    if not material.unlit:
        orm = occlusion_roughness_metallic(own, material)
        surface = Surface(facing(own, material, branch), base, orm.x, orm.y, orm.z)
        shown = tone_mapped(in_daylight(surface, vec3(own[EYE:]), day) + emitted(own, material))
    return encoded(shown), alpha if material.blended else num(1.0)


def ground_fragment(
    i: int,
    branch: Branch,
    varyings: np.ndarray,
    colour: Vec3,
    background: Vec3,
    fades_from: float,
    day: Daylight,
) -> tuple[Vec, Num]:
    own = varyings[i]
    lit = encoded(tone_mapped(matte(vec3(colour), vec3(own[EYE:]), cone_of(vec3(own[NORMAL:])), day)))
    faded = smoothstep(fades_from, 1.0, length(vec(own[UV], own[UV + 1], 0.0)))
    return mix(lit, vec3(background), faded), num(1.0)


def ground_square(raster: Raster, camera: Camera, placement: np.ndarray) -> Fragments:
    """What ground.vert gives. Its `spot` stands in the place of the uv."""
    up = np.tile(np.array([0, 1, 0], np.float32), (4, 1))
    spots, unused = exact_bounds(GROUND_CORNERS[:, [0, 2]]), exact_bounds(np.zeros((1, 4)))
    mesh = Mesh(GROUND_CORNERS, up, unused, spots, unused, unused)
    vertices = each(vertex, 4, WIDTH, mesh, camera.view @ placement, camera.projection)
    return textured_triangles(raster, vertices[:, : 4 + EYE + 3], strip(np.arange(4)), {})


def ground(raster: Raster, camera: Camera, placement: np.ndarray, day: Daylight) -> Fragments:
    from_above = culled(ground_square(raster, camera, placement), inputs.BACK)
    return from_above.shaded(ground_fragment, GREY, BACKGROUND[:3], 0.25, day)


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    rig, p = scene.fixed, scene.params
    crowd = Crowd(scene)
    pose = crowd.pose(p, max(scene.tick - 1, 0))
    batches = Batches(rig)
    by_part = materials(rig)
    tangents = tangents_in(rig, pose if scene.tick else None)
    paint = *paint_of(rig, pose.weights), exact_bounds(completed(rig)["rest_second_uv"])
    mesh = Mesh(scene.state["position"], scene.state["normal"], tangents, *paint)
    passes = placements(rig, p.passes)

    def transformed(view: np.ndarray, projection: np.ndarray) -> list[np.ndarray]:
        return [each(vertex, len(mesh.position), WIDTH, mesh, view @ placed, projection) for placed in passes]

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
