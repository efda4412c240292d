"""What ports/skinning_deferred.py must draw, a pass at a time.

The G-buffer is judged from the captured triangles, and the lighting from the G-buffer as it was read back.
"""

import math
from collections.abc import Iterator

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    dot,
    helper,
    inversesqrt,
    num,
    total,
    unit,
    vec,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.cones import components, cone_of
from glports.cpu_reference.bounded.srgb import decoded, encoded
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import exact_bounds
from glports.cpu_reference.gltf.rig import WHITE
from glports.cpu_reference.lighting.twin import (
    Daylight,
    Surface,
    in_daylight,
    reflectance,
    reflected,
    rough_metal_gain,
    tone_mapped,
    towards_eye,
)
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.mipmaps import mipmap_of
from glports.cpu_reference.pixels.raster import FIXED
from glports.cpu_reference.pixels.stages import Fragments, Raster, each, opaque, transform
from glports.cpu_reference.pixels.triangles import strip, triangles
from glports.cpu_reference.scene import Scene, Vec3
from glports.cpu_reference.skinning_compute.inputs import Batch, Batches, Crowd, ground_of, sun_of
from glports.cpu_reference.skinning_compute.material import (
    EYE,
    WIDTH,
    Material,
    base_colour,
    emitted,
    facing,
    materials,
    occlusion_roughness_metallic,
)
from glports.cpu_reference.skinning_compute.picture import (
    Mesh,
    cast,
    daylight_of,
    fragment,
    ground,
    vertex,
    visible,
)
from glports.cpu_reference.skinning_deferred.inputs import bones_at, lamp_colours, lights_at, pieces
from glports.cpu_reference.skinning_deferred.scenes import BACKGROUND, BONE, VIEWS, WIRE, Params

CHANNELS = [f"{name}.{part}" for name in ("position", "normal", "albedo", "emission") for part in "xyz"]
CHANNELS += ["emission.w", "material.x", "material.y", "material.z"]
NORMAL_COLOUR = (0.2, 0.9, 1.0)


class Smoothed:
    """The captured triangles, with the materials and the batches that they are drawn in."""

    def __init__(self, scene: Scene[Params]) -> None:
        rig, p = scene.fixed, scene.params
        self.joints = Crowd(scene).pose(p, max(scene.tick - 1, 0)).matrices
        self.batches = Batches(rig)
        position, normal = scene.state["smoothing.position"], scene.state["smoothing.normal"]
        # The check of the captured vertices has required those that this rig's maps read.
        others = (scene.state.get(f"smoothing.{name}", np.zeros((1, 4))) for name in Mesh._fields[2:])
        self.mesh = Mesh(position, normal, *map(exact_bounds, others))
        shape = len(self.joints), len(rig["triangles"]), 3 * pieces(p.level)
        self.by_triangle = np.arange(len(position)).reshape(shape)
        self.materials = materials(rig)
        if p.joint >= 0:
            white, ones = mipmap_of(WHITE), np.ones(4, np.float32)
            self.materials = [each._replace(tex=white, factor=ones, metallic=0.0) for each in self.materials]

    def vertices(self, view: np.ndarray, projection: np.ndarray) -> np.ndarray:
        return each(vertex, len(self.mesh.position), WIDTH, self.mesh, view, projection)

    def of(self, batch: Batch) -> tuple[np.ndarray, Material, Batch]:
        """As `visible` takes them."""
        indices = self.by_triangle[batch.members, batch.first : batch.first + batch.triangles]
        return indices, self.materials[batch.part], batch


def fill(
    i: int, branch: Branch, varyings: np.ndarray, material: Material
) -> tuple[Vec, Vec, Vec, Vec, Num, Vec]:
    # Storing rounds too: a half float has ten bits after the point, and a byte is a 255th.
    half = Num(0.0, 2.0**-10)
    byte = Num(0.0, 1 / 255)
    own = varyings[i]
    glow, orm = encoded(emitted(own, material)), occlusion_roughness_metallic(own, material)
    return (
        vec3(own[EYE:]),
        components(facing(own, material, branch)) + half,
        encoded(base_colour(own, material)[0]) + byte,
        glow * (1.0 + half) + byte,
        num(not material.unlit),
        Vec(orm.x, orm.y + half, orm.z + byte),
    )


def attachments(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    canvas = Canvas(raster, [0.0] * len(CHANNELS), CHANNELS)
    mesh = Smoothed(scene)
    vertices = mesh.vertices(camera.view, camera.projection)
    for batch in mesh.batches.solid(mesh.joints):
        shown = visible(raster, vertices, *mesh.of(batch))
        canvas.nearest(shown.shaded(fill, mesh.materials[batch.part], width=len(CHANNELS)))
    return canvas


@helper
def lit(
    surface: Surface, position: Vec, lights: np.ndarray, lamps: np.ndarray, radius: float, day: Daylight
) -> Vec:
    radiance = vector_sum() + in_daylight(surface, position, day)
    view = towards_eye(position, day)
    gain = rough_metal_gain(surface, reflectance(surface, view, day)[1])
    for k in range(len(lights)):
        way = (vec3(lights[k]) - position) / radius
        arriving = math.pi * vec3(lamps[k]) / (1.0 + dot(way, way))
        radiance += arriving * reflected(surface, view, unit(way), gain)
    return total(radiance)


def light(
    i: int,
    branch: Branch,
    g: np.ndarray,
    lights: np.ndarray,
    lamps: np.ndarray,
    day: Daylight,
    radius: float,
    distance: float,
    near: float,
    show: int,
) -> tuple[Vec, Num]:
    position = vec3(g[i])
    normal = vec3(g[i, 3:])
    colour = vec3(g[i, 6:])
    orm = vec3(g[i, 13:])
    depth = num(g[i, 16])
    base, glow = decoded(colour), decoded(vec3(g[i, 9:]))
    shown = base
    if num(g[i, 12]).value:
        surface = Surface(cone_of(normal), base, orm.x, orm.y, orm.z)
        shown = tone_mapped(lit(surface, position, lights, lamps, radius, day) + glow)
    views = (
        encoded(shown),
        0.5 + (position + vec(0.0, 0.0, distance)) / radius,
        0.5 + 0.5 * normal,
        colour,
        vec3(0.5 * (1.0 - depth) * distance / near),
        orm,
    )
    return views[show], num(1.0)


def end_of(
    i: int, branch: Branch, points: np.ndarray, normals: np.ndarray, view: np.ndarray, length: float
) -> Vec:
    """A vertex in the eye's space, or for an odd i the tip of its normal."""
    eye, _ = transform(view, vec3(points[i // 2]), 1.0)
    return eye + length * transform(view, vec3(normals[i // 2]), 0.0)[0] if i % 2 else eye


def ribbon(
    i: int,
    branch: Branch,
    ends: np.ndarray,
    lines: np.ndarray,
    colours: np.ndarray,
    projection: np.ndarray,
    size: tuple[int, int],
    width: float,
) -> tuple[Vec, Num, Vec]:
    line, corner = divmod(i, 4)
    a, aw = transform(projection, 0.99 * vec3(ends[lines[line, 0]]), 1.0)
    b, bw = transform(projection, 0.99 * vec3(ends[lines[line, 1]]), 1.0)
    along = (b / bw - a / aw) * vec(size[0], size[1], 0.0)
    side = vec(-along.y / size[0], along.x / size[1], 0.0) * inversesqrt(dot(along, along) + 1.0) * width
    end, w = (a, aw) if corner < 2 else (b, bw)
    return end + (-side if corner % 2 else side) * w, w, vec3(colours[line])


def overlay(
    scene: Scene[Params],
    camera: Camera,
    raster: Raster,
    points: np.ndarray,
    normals: np.ndarray,
    edges: bool,
    spiked: np.ndarray,
    tint: Vec3,
) -> Fragments:
    """Each corner of each triangle in turn: its edge to the next, and then its normal."""
    corner = np.arange(len(points))
    lines = np.column_stack(
        [2 * corner, 2 * (corner - corner % 3 + (corner + 1) % 3), 2 * corner, 2 * corner + 1]
    ).reshape(-1, 2)
    drawn = np.column_stack([np.full(len(points), edges), spiked]).ravel()
    colours = np.tile([tint, NORMAL_COLOUR], (len(points), 1))[drawn]
    ends = each(end_of, 2 * len(points), 3, points, normals, camera.view, 0.06 * scene.fixed["sphere"][3])
    uniforms = camera.projection, camera.size, scene.params.line_width
    corners = each(ribbon, 4 * len(colours), 7, ends, lines[drawn], colours, *uniforms)
    return triangles(raster, corners, strip(np.arange(len(corners)).reshape(-1, 4))).shaded(opaque)


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    p = scene.params
    s = scene.state
    rig = scene.fixed
    mesh = Smoothed(scene)

    def casters() -> Iterator[Fragments]:
        vertices = mesh.vertices(sun.view, sun.projection)
        for batch in mesh.batches.casting(len(mesh.joints)):
            yield cast(raster._replace(width=sun.side, height=sun.side), vertices, *mesh.of(batch))

    sun = sun_of(rig, camera, p.shadow)
    day = daylight_of(sun, casters())
    canvas = Canvas(raster, BACKGROUND)
    is_lit = VIEWS[p.show] == "lit"
    if is_lit and p.ground:
        canvas.latest(ground(raster, camera, ground_of(rig), day))

    covered = np.flatnonzero(s["attachments"]["value"][:, -1] < 1)
    g = s["attachments"][covered]
    depth = g[:, -1].copy()
    depth["radius"] = FIXED
    lights = lights_at(rig, camera.view, scene.tick)[: p.lights]
    uniforms = lights, lamp_colours(p), day, rig["sphere"][3], camera.distance, camera.place.near, p.show
    canvas.nearest(Fragments(covered, np.ones(len(covered), bool), depth, g).shaded(light, *uniforms))

    if is_lit and (blended := list(mesh.batches.blended(mesh.joints, camera.view))):
        vertices = mesh.vertices(camera.view, camera.projection)
        for batch in blended:
            shown = visible(raster, vertices, *mesh.of(batch))
            canvas.over(shown.shaded(fragment, mesh.materials[batch.part], day))
    if p.wireframe or p.normals:
        spiked = (s["smoothing.coord"].max(axis=1) == 1) & p.normals
        canvas.nearest(
            overlay(
                scene,
                camera,
                raster,
                s["smoothing.position"],
                s["smoothing.normal"],
                p.wireframe,
                spiked,
                WIRE,
            )
        )
    if p.skeleton:
        bones = bones_at(Crowd(scene), p, scene.tick)
        canvas.latest(overlay(scene, camera, raster, bones, bones, True, np.zeros(len(bones), bool), BONE))
    return canvas
