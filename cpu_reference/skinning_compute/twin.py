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
    vec3,
    vec4,
    vector_sum,
)
from glports.cpu_reference.bounded.srgb import linear_colours
from glports.cpu_reference.expectation import Expectation, exact_bounds, sample_of
from glports.cpu_reference.gltf.rig import Rig, completed
from glports.cpu_reference.scene import Scene, ticks
from glports.cpu_reference.skinning.twin import (
    MOST_JUDGED,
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
    strongest = reals[member, influences.joint[first]]
    rs = vector_sum()
    rws = scalar_sum()
    ds = vector_sum()
    dws = scalar_sum()
    for k in range(first, end):
        real = reals[member, influences.joint[k]]
        dual = duals[member, influences.joint[k]]
        opposed = less(dot(vec4(real), vec4(strongest)), 0.0, branch)
        weight = num(-influences.weight[k] if opposed else influences.weight[k])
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
