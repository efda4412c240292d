"""Morphs and both blends in bounded numbers: the judge of shaders/skinning_compute/ and of simulator.py."""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    clamp,
    cross,
    dot,
    helper,
    less,
    num,
    outcomes,
    scalar_sum,
    sqrt,
    total,
    unit,
    vec3,
    vec4,
    vector_sum,
)
from glports.cpu_reference.bounded.srgb import linear_colours
from glports.cpu_reference.expectation import Expectation, exact_bounds, sample_of
from glports.cpu_reference.gltf.rig import Rig, completed, has_normal_maps
from glports.cpu_reference.pixels.stages import each
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning.twin import (
    MOST_JUDGED,
    Columns,
    Influences,
    blended,
    carried,
    influences_of,
    skinned,
)
from glports.cpu_reference.skinning_compute.inputs import Crowd, Pose


class Rest(NamedTuple):
    """The mesh in its bind pose, and its morph targets."""

    position: np.ndarray
    normal: np.ndarray
    morph_range: np.ndarray
    morph_target: np.ndarray
    morph_delta: np.ndarray


@helper
def morphed(vertex: int, rest: Rest, weights: np.ndarray) -> tuple[Vec, Vec]:
    position = vector_sum() + vec3(rest.position[vertex])
    normal = vector_sum() + vec3(rest.normal[vertex])
    for k in range(rest.morph_range[vertex, 0], rest.morph_range[vertex, 1]):
        position += weights[rest.morph_target[k]] * vec3(rest.morph_delta[k, 0])
        normal += weights[rest.morph_target[k]] * vec3(rest.morph_delta[k, 1])
    return total(position), total(normal)


def linear(
    i: int, branch: Branch, rest: Rest, weights: np.ndarray, influences: Influences, joints: np.ndarray
) -> tuple[Vec, Vec]:
    member, vertex = divmod(i, len(rest.position))
    position, normal = morphed(vertex, rest, weights[member])
    blend = blended(vertex, influences, joints[member])
    return skinned(vertex, influences, joints[member], blend, position), carried(blend, normal, branch)


@helper
def turned(r: Vec, rw: Num, v: Vec) -> Vec:
    return v + 2.0 * cross(r, cross(r, v) + rw * v)


@helper
def signed_weight(k: int, strongest: int, influences: Influences, reals: np.ndarray, branch: Branch) -> Num:
    """q and -q are one rotation. Each influence takes the one that is nearer to the strongest's."""
    agreement = dot(vec4(reals[influences.joint[k]]), vec4(reals[influences.joint[strongest]]))
    return num(-influences.weight[k] if less(agreement, 0.0, branch) else influences.weight[k])


def dual(
    i: int,
    branch: Branch,
    rest: Rest,
    weights: np.ndarray,
    influences: Influences,
    stretches: np.ndarray,
    reals: np.ndarray,
    duals: np.ndarray,
) -> tuple[Vec, Vec]:
    member, vertex = divmod(i, len(rest.position))
    position, normal = morphed(vertex, rest, weights[member])
    stretch = blended(vertex, influences, stretches[member])

    first, end = influences.range[vertex]
    rs = vector_sum()
    rws = scalar_sum()
    ds = vector_sum()
    dws = scalar_sum()
    for k in range(first, end):
        real = reals[member, influences.joint[k]]
        dual = duals[member, influences.joint[k]]
        weight = signed_weight(k, first, influences, reals[member], branch)
        rs = rs + weight * vec3(real)
        rws = rws + weight * real[3]
        ds = ds + weight * vec3(dual)
        dws = dws + weight * dual[3]
    blend = vec4(total(rs), total(rws))
    size = sqrt(dot(blend, blend))
    r = total(rs) / size
    rw = total(rws) / size
    d = total(ds) / size
    dw = total(dws) / size

    move = 2.0 * total(vector_sum() + rw * d + -dw * r + cross(r, d))
    stretched = skinned(vertex, influences, stretches[member], stretch, position)
    return turned(r, rw, stretched) + move, turned(r, rw, carried(stretch, normal, branch))


def expect(scene: Scene[Any]) -> Expectation:
    return expect_of(Crowd(scene).pose(scene.params, scene.tick), scene)


def expect_of(pose: Pose, scene: Scene[Any]) -> Expectation:
    rig = scene.fixed
    rest = Rest(
        rig["rest_position"], rig["rest_normal"], rig["morph_range"], rig["morph_target"], rig["morph_delta"]
    )
    judged = sample_of(len(scene.state["position"]), MOST_JUDGED, scene.tick)
    common = judged, {"position": 3, "normal": 3}, rest, pose.weights, influences_of(rig)
    if scene.params.dual_quaternion:
        expected = outcomes(dual, *common, *(pose.dual[name].copy() for name in ("stretch", "real", "dual")))
    else:
        expected = outcomes(linear, *common, pose.matrices)
    return expected.exactly(tick=ticks(scene.tick + 1))


@helper
def carried_tangent(columns: Columns, tangent: Vec, side: Num, branch: Branch) -> tuple[Vec, Num]:
    x, y, z, _ = columns
    along = total(vector_sum() + x * tangent.x + y * tangent.y + z * tangent.z)
    return unit(along), -side if less(dot(x, cross(y, z)), 0.0, branch) else side


def skinned_tangent(
    i: int,
    branch: Branch,
    rest: np.ndarray,
    morphs: tuple[np.ndarray, np.ndarray, np.ndarray],
    weights: np.ndarray,
    influences: Influences,
    stretches: np.ndarray,
    reals: np.ndarray,
) -> tuple[Vec, Num]:
    member, vertex = divmod(i, len(rest))
    spans, targets, deltas = morphs
    tangent = vector_sum() + vec3(rest[vertex])
    for k in range(spans[vertex, 0], spans[vertex, 1]):
        tangent += weights[member, targets[k]] * vec3(deltas[k])

    first, end = influences.range[vertex]
    rs, rws = vector_sum(), scalar_sum()
    for k in range(first, end):
        real = reals[member, influences.joint[k]]
        weight = signed_weight(k, first, influences, reals[member], branch)
        rs, rws = rs + weight * vec3(real), rws + weight * real[3]
    rotation = vec4(total(rs), total(rws))
    size = sqrt(dot(rotation, rotation))
    stretch = blended(vertex, influences, stretches[member])
    along, side = carried_tangent(stretch, total(tangent), num(rest[vertex, 3]), branch)
    return turned(total(rs) / size, total(rws) / size, along), side


def tangent_inputs(rig: Rig, pose: Pose) -> tuple[Any, ...]:
    rig, joints = completed(rig), pose.records
    morphs = rig["tangent_range"], rig["tangent_target"], rig["tangent_delta"]
    skin = influences_of(rig), joints["stretch"].copy(), joints["real"].copy()
    return rig["rest_tangent"], morphs, pose.weights, *skin


def tangents_in(rig: Rig, pose: Pose | None) -> np.ndarray:
    """Each member's tangents, BOUNDED. With no pose or no normal map, one member's rows serve for all."""
    if pose is None or not has_normal_maps(rig):
        return exact_bounds(completed(rig)["rest_tangent"])
    count = len(pose.matrices) * len(rig["rest_position"])
    return each(skinned_tangent, count, 4, *tangent_inputs(rig, pose))


def tangents(before: Scene[Any], after: State, got: State) -> Expectation:
    """The judge of tangents.comp. Before the first step, the mesh is in its bind pose."""
    rig, tick = before.fixed, int(after["tick"])
    if not tick:
        at_rest = np.tile(rig["rest_tangent"], (len(rig["member_place"]), 1))
        return Expectation(np.arange(len(at_rest)), {"tangent": exact_bounds(at_rest)})
    judged = sample_of(len(after["position"]), MOST_JUDGED, tick)
    pose = Crowd(before).pose(before.params, tick - 1)
    return outcomes(skinned_tangent, judged, {"tangent": 4}, *tangent_inputs(rig, pose))


def painted(
    i: int,
    branch: Branch,
    rest: np.ndarray,
    spans: np.ndarray,
    targets: np.ndarray,
    deltas: np.ndarray,
    weights: np.ndarray,
) -> Num:
    """One of a vertex's six numbers: u, v, red, green, blue and alpha."""
    member, vertex, n = i // rest.size, i % rest.size // 6, i % 6
    paint = scalar_sum() + rest[vertex, n]
    for k in range(spans[vertex, 0], spans[vertex, 1]):
        paint = paint + num(weights[member, targets[k]]) * deltas[k, n]
    return total(paint) if n < 2 else clamp(total(paint), 0.0, 1.0)


def paint_of(rig: Rig, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The judge of paint.glsl: uv and colour, BOUNDED. With no morphs, one member's rows serve for all."""
    rig = completed(rig)
    rest = np.hstack([rig["rest_uv"], linear_colours(rig["rest_colour"])])
    paint = exact_bounds(rest)
    if len(rig["paint_target"]):
        morphs = rig["paint_range"], rig["paint_target"], rig["paint_delta"], weights
        paint = outcomes(painted, len(weights) * rest.size, {"all": 1}, rest, *morphs).bounded["all"]
    uv, colour = np.split(paint.reshape(-1, 6), [2], axis=1)
    return uv.copy(), colour.copy()
