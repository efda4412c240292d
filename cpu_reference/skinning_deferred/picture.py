"""What ports/skinning_deferred.py must draw, a pass at a time.

The G-buffer is judged from the captured triangles, and the lighting from the G-buffer as it was read back.
"""

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    dot,
    helper,
    inversesqrt,
    maximum,
    normalize,
    num,
    power,
    total,
    vec,
    vec3,
    vector_sum,
)
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import exact_bounds
from glports.cpu_reference.gltf.rig import WHITE
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import FIXED, Fragments, Raster, each, opaque, transform, vec4
from glports.cpu_reference.pixels.triangles import strip, triangles
from glports.cpu_reference.scene import Scene, Vec3
from glports.cpu_reference.skinning_compute.inputs import Crowd
from glports.cpu_reference.skinning_compute.picture import Material, albedo, facing, materials, visible
from glports.cpu_reference.skinning_deferred.inputs import bones_at, lights_at, pieces
from glports.cpu_reference.skinning_deferred.scenes import BACKGROUND, BONE, LAMPS, WIRE, Params

CHANNELS = [f"{name}.{part}" for name in ("position", "normal", "albedo") for part in "xyz"]
EYE = 9  # where that varying starts, after those of a material
AMBIENT = 0.14
NORMAL_COLOUR = (0.2, 0.9, 1.0)


def vertex(
    i: int,
    branch: Branch,
    positions: np.ndarray,
    normals: np.ndarray,
    uvs: np.ndarray,
    colours: np.ndarray,
    view: np.ndarray,
    projection: np.ndarray,
) -> tuple[tuple[Vec, Num], Vec, Num, Num, tuple[Vec, Num], Vec]:
    eye, w = transform(view, vec3(positions[i]), 1.0)
    normal, _ = transform(view, vec3(normals[i]), 0.0)
    return transform(projection, eye, w), normal, num(uvs[i, 0]), num(uvs[i, 1]), vec4(colours[i]), eye


def fill(i: int, branch: Branch, varyings: np.ndarray, material: Material) -> tuple[Vec, Vec, Vec]:
    # Storing rounds too: a half float has ten bits after the point, and a byte is a 255th.
    half = Num(0.0, 2.0**-10)
    byte = Num(0.0, 1 / 255)
    return (
        vec3(varyings[i, EYE:]),
        facing(varyings[i], branch) + half,
        albedo(varyings[i], material)[0] + byte,
    )


def attachments(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    rig = scene.fixed
    canvas = Canvas(raster, [0.0] * len(CHANNELS), CHANNELS)
    captured = [scene.state[f"smoothing.{name}"] for name in ("position", "normal", "uv", "colour")]
    vertices = each(vertex, len(captured[0]), 16, *captured, camera.view, camera.projection)
    indices = np.arange(len(vertices)).reshape(
        len(rig["member_place"]), len(rig["triangles"]), 3 * pieces(scene.params.level)
    )
    for part, material in materials(rig):
        if scene.params.joint >= 0:
            material = material._replace(texels=WHITE.pixels, factor=np.ones(4, np.float32))
        canvas.nearest(visible(raster, vertices, indices[:, part], material).shaded(fill, material, width=9))
    return canvas


@helper
def lit(position: Vec, normal: Vec, albedo: Vec, lights: np.ndarray, radius: float) -> Vec:
    colour = vector_sum() + AMBIENT * albedo
    for k in range(len(lights)):
        way = (vec3(lights[k]) - position) / radius
        direction = normalize(way)
        shine = power(maximum(dot(normal, normalize(direction - normalize(position))), 0.5), 48.0)
        colour += (
            vec3(LAMPS[k])
            / (1.0 + dot(way, way))
            * (albedo * maximum(dot(normal, direction), 0.0) + 0.4 * shine)
        )
    return total(colour)


def light(
    i: int,
    branch: Branch,
    g: np.ndarray,
    lights: np.ndarray,
    radius: float,
    distance: float,
    near: float,
    show: int,
) -> tuple[Vec, Num]:
    position = vec3(g[i])
    normal = vec3(g[i, 3:])
    colour = vec3(g[i, 6:])
    depth = num(g[i, 9])
    views = (
        lit(position, normal, colour, lights, radius),
        0.5 + (position + vec(0.0, 0.0, distance)) / radius,
        0.5 + 0.5 * normal,
        colour,
        vec3(0.5 * (1.0 - depth) * distance / near),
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
    canvas = Canvas(raster, BACKGROUND)
    covered = np.flatnonzero(s["attachments"][:, -1] < 1)
    g = exact_bounds(s["attachments"][covered])
    depth = g[:, -1].copy()
    depth["radius"] = FIXED
    lights = lights_at(scene.fixed, camera.view, scene.tick)[: p.lights]
    uniforms = lights, scene.fixed["sphere"][3], camera.distance, camera.place.near, p.show
    canvas.nearest(Fragments(covered, np.ones(len(covered), bool), depth, g).shaded(light, *uniforms))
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
