"""The judge of the tessellation stages, shaders/skinning_deferred/smooth.*. The step is skinning_compute's.

GL fixes where a triangle's new vertices lie only loosely, and their order not at all. So each captured
vertex is judged at its own gl_TessCoord, and those must tile their triangle.
"""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    dot,
    helper,
    mix,
    num,
    outcomes,
    total,
    vec,
    vec3,
    vector_sum,
)
from glports.cpu_reference.expectation import Expectation, sample_of
from glports.cpu_reference.gltf.rig import completed, needs_more_attributes
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.skinning.twin import MOST_JUDGED, Influences, influences_of
from glports.cpu_reference.skinning_compute.inputs import Crowd
from glports.cpu_reference.skinning_compute.twin import expect, paint_of, tangents_in
from glports.cpu_reference.skinning_deferred.inputs import pieces
from glports.cpu_reference.skinning_deferred.scenes import Params

__all__ = ["BYPRODUCTS", "expect"]

COLD, HOT = (0.02, 0.05, 0.8), (1.0, 0.52, 0.01)


@helper
def colour_of(vertex: int, colours: np.ndarray, influences: Influences, joint: int) -> tuple[Vec, Num]:
    if joint < 0:
        return vec3(colours[vertex]), num(colours[vertex, 3])
    weight = num(0.0)
    for k in range(influences.range[vertex, 0], influences.range[vertex, 1]):
        if influences.joint[k] == joint:
            weight += influences.weight[k]
    return mix(vec3(COLD), vec3(HOT), weight), num(1.0)


@helper
def between(coord: Vec, a: Vec, b: Vec, c: Vec) -> Vec:
    return total(vector_sum() + coord.x * a + coord.y * b + coord.z * c)


@helper
def channel(coord: Vec, rows: np.ndarray, corners: np.ndarray, k: int) -> Num:
    return dot(coord, vec(rows[corners[0], k], rows[corners[1], k], rows[corners[2], k]))


def smoothed(
    i: int,
    branch: Branch,
    coords: np.ndarray,
    triangles: np.ndarray,
    positions: np.ndarray,
    normals: np.ndarray,
    uvs: np.ndarray,
    colours: np.ndarray,
    tangents: np.ndarray,
    second_uvs: np.ndarray,
    influences: Influences,
    each_patch: int,
    joint: int,
    roundness: float,
) -> tuple[Vec, Vec, tuple[Num, Num], tuple[Vec, Num], tuple[Vec, Num], tuple[Num, Num]]:
    member, triangle = divmod(i // each_patch, len(triangles))
    coord = vec3(coords[i])
    a, b, c = corners = triangles[triangle]
    first = member * len(influences.range)
    own = slice(first % len(uvs), None)  # unless they are morphed, all members have the same uvs and colours
    uv, tangent = uvs[own], tangents[first % len(tangents) :]
    pa = vec3(positions[first + a])
    pb = vec3(positions[first + b])
    pc = vec3(positions[first + c])
    na = vec3(normals[first + a])
    nb = vec3(normals[first + b])
    nc = vec3(normals[first + c])

    flat = between(coord, pa, pb, pc)
    bulge = between(coord, dot(pa - flat, na) * na, dot(pb - flat, nb) * nb, dot(pc - flat, nc) * nc)
    ca, aa = colour_of(a, colours[own], influences, joint)
    cb, ab = colour_of(b, colours[own], influences, joint)
    cc, ac = colour_of(c, colours[own], influences, joint)
    return (
        flat + roundness * bulge,
        between(coord, na, nb, nc),
        (channel(coord, uv, corners, 0), channel(coord, uv, corners, 1)),
        (between(coord, ca, cb, cc), dot(coord, vec(aa, ab, ac))),
        (
            between(coord, vec3(tangent[a]), vec3(tangent[b]), vec3(tangent[c])),
            channel(coord, tangent, corners, 3),
        ),
        (channel(coord, second_uvs, corners, 0), channel(coord, second_uvs, corners, 1)),
    )


def tiles(coords: np.ndarray) -> np.ndarray:
    """For each patch: whether its pieces all lie within it, all face its way, and add up to its area."""
    areas = np.linalg.det(coords.astype(float))
    inside = (coords >= 0).all(axis=(1, 2, 3)) & np.isclose(coords.sum(axis=3), 1, atol=2**-15).all(
        axis=(1, 2)
    )
    return inside & (areas > 0).all(axis=1) & np.isclose(areas.sum(axis=1), 1, atol=2**-12)


def smoothing(before: Scene[Params], after: State, got: State) -> Expectation:
    rig, p = before.fixed, before.params
    each_patch = 3 * pieces(p.level)
    count = each_patch * len(rig["triangles"]) * len(rig["member_place"])
    coords = np.resize(got["coord"], (count, 3))  # if there are more or fewer, the comparison will say so
    fields = {"position": 3, "normal": 3, "uv": 2, "colour": 4, "tangent": 4, "second_uv": 2}
    tick = int(after["tick"])
    pose = Crowd(before).pose(p, max(tick - 1, 0))
    mesh = (
        rig["triangles"],
        after["position"],
        after["normal"],
        *paint_of(rig, pose.weights),
        tangents_in(rig, pose if tick else None),
        completed(rig)["rest_second_uv"],
        influences_of(rig),
    )
    expected = outcomes(
        smoothed,
        sample_of(count, MOST_JUDGED, before.tick),
        fields,
        coords,
        *mesh,
        each_patch,
        p.joint,
        p.roundness,
    )
    if not needs_more_attributes(rig):  # a port need not capture what no map will read
        absent = {"tangent", "second_uv"} - got.keys()
        expected = replace(
            expected, bounded={name: expected.bounded[name] for name in fields if name not in absent}
        )
    sound = tiles(coords.reshape(-1, pieces(p.level), 3, 3)).repeat(each_patch)
    return expected.exactly(coord=np.where(sound[:, None], coords, np.nan))


BYPRODUCTS = {"smoothing": smoothing}
