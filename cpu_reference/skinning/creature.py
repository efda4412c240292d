"""An octopus made in code, with its skeleton, weights, textures and swimming stroke."""

import math
from collections.abc import Callable

import numpy as np

from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.gltf.rig import (
    Channel,
    Part,
    Rig,
    Texture,
    assemble,
    every_node,
    nodes_at_rest,
)

ARMS, BONES = 8, 12  # bones in each arm
ARM_LENGTH, SHOULDER = 3.3, 0.35
BODY, HEAD, FIRST_ARM = range(3)  # nodes; each is also the joint of that number
STROKE = 3.0  # seconds
CORAL, CREAM, WINE = np.array([(250, 112, 84), (255, 226, 190), (190, 52, 74)], float)


def grid(along: int, around: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """u and v from 0 to 1, and the triangles between them."""
    u, v = np.meshgrid(np.linspace(0, 1, along), np.linspace(0, 1, around), indexing="ij")
    corner = np.arange(along * around).reshape(along, around)[:-1, :-1].reshape(-1, 1)
    triangles = corner + np.array([0, 1, around, 1, around + 1, around])
    return u.ravel(), v.ravel(), triangles.reshape(-1, 3)


def turn(axis: tuple[float, float, float], angle: np.ndarray | float) -> np.ndarray:
    half = np.atleast_1d(angle)[:, None] / 2
    return np.hstack([np.sin(half) * axis, np.cos(half)])


def painted(base: np.ndarray, *layers: tuple[np.ndarray, np.ndarray]) -> Texture:
    """Each layer is a colour and where it goes: a field that is above zero there, and fades in by 1."""
    image = base
    for colour, field in layers:
        cover = np.clip(field, 0, 1)[..., None]
        image = image * (1 - cover) + colour * cover
    return Texture(np.dstack([image, np.full(image.shape[:2], 255)]).round().astype(np.uint8))


def from_sucker(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """How far a point of an arm is from the middle of the nearest sucker, whose rim is at 1."""
    return np.hypot((u**1.3 * 17 % 1 - 0.5) / 0.36, (np.abs(v - 0.5) - 0.115) / 0.085)


def textures(seed: int) -> tuple[Texture, Texture, Texture]:
    """For the head, an arm and an eye."""
    v, u = np.mgrid[0:1:256j, 0:1:256j]
    spots = np.random.default_rng(seed).uniform((0.08, 0, 0.008), (0.55, 1, 0.028), (70, 3))
    ring = np.sin(math.pi * u) * 2
    freckles = np.zeros_like(u)
    for su, sv, r in spots:
        near = np.s_[:, np.abs(u[0] - su) < r]
        inside = r - np.hypot(u[near] - su, ((v[near] - sv + 0.5) % 1 - 0.5) * ring[near])
        freckles[near] = np.maximum(freckles[near], inside)
    head = painted(CORAL, (WINE, (0.45 - u) * 1.3), (CREAM, np.minimum(freckles * 200, 0.55)))

    off_centre, sucker = np.abs(v - 0.5), from_sucker(u, v)
    arm = painted(
        CORAL,
        (WINE, (off_centre - 0.36) * 4 * u),
        (CREAM, (0.27 - off_centre) * 20),
        (WINE, (1 - sucker) * 5),
        (CREAM, (0.5 - sucker) * 8),
    )
    eye = painted(
        np.full(3, 255.0),
        (np.array([250.0, 190, 60]), (0.27 - u) * 80),
        (np.array([22.0, 16, 34]), (0.2 - u) * 80),
    )
    return head, arm, eye


def ball(along: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A unit sphere with u = 0 at +y: its points, texture coordinates and triangles."""
    u, v, triangles = grid(along, 2 * along)
    ring = np.sin(math.pi * u)
    points = np.column_stack([ring * np.cos(math.tau * v), np.cos(math.pi * u), ring * np.sin(math.tau * v)])
    return points, np.column_stack([u, v]), triangles


def head_part(detail: int, texture: Texture) -> Part:
    points, uv, triangles = ball(3 * detail)
    height = points[:, 1:2]
    radii = np.hstack([0.9 + 0.17 * height, np.full_like(height, 1.15), 0.9 + 0.17 * height])
    upper = np.clip(0.6 + height, 0, 1)
    joints = np.tile([BODY, HEAD], (len(points), 1))
    position = points * radii + (0, 0.8, 0)
    return Part(
        position, points / radii, uv, triangles, joints, np.hstack([1 - upper, upper]), texture=texture
    )


def eye_part(detail: int, side: int, texture: Texture) -> Part:
    points, uv, triangles = ball(detail + 2)
    points = points[:, [2, 0, 1]]  # the pupil, at u = 0, now looks along +z
    position = 0.27 * points + (0.38 * side, 0.62, 0.68)
    alone = np.ones((len(points), 1))
    return Part(position, points, uv, triangles, alone.astype(int) * BODY, alone, texture=texture, rigid=True)


def arm_part(detail: int, first_joint: int, place: np.ndarray, texture: Texture) -> Part:
    """A tapering tube along its own x axis, with v = 0.5 underneath. `place` is its first bone's matrix."""
    u, v, triangles = grid(6 * detail, 2 * detail)
    radius = 0.31 * (1 - 0.86 * u) * np.sqrt(1 - u**40)
    outward = np.column_stack([0 * u, np.cos(math.tau * v), np.sin(math.tau * v)])
    local = radius[:, None] * outward + np.outer(u * ARM_LENGTH, (1, 0, 0))
    # A bell curve over the bones: a vertex follows up to five of them.
    offset = u[:, None] * BONES - 0.5 - np.arange(BONES)
    weights = np.exp(-(offset**2)) * (np.abs(offset) < 2.5)
    joints = np.tile(first_joint + np.arange(BONES), (len(u), 1))
    position = local @ place[:3, :3].T + place[:3, 3]
    normal = outward @ place[:3, :3].T
    return Part(position, normal, np.column_stack([u, v]), triangles, joints, weights, texture=texture)


def octopus(vertices: int, seed: int, dressed: Callable[[list[Part]], list[Part]] = list) -> Rig:
    """Of about this many vertices. `dressed` is given its head, its arms and its two eyes, to change."""
    detail = max(round(math.sqrt(vertices / 120)), 2)
    nodes = nodes_at_rest([-1, BODY, *range(HEAD, HEAD + ARMS * BONES)])
    times = np.linspace(0, STROKE, 49)
    phase = math.tau * times / STROKE
    channels = [
        Channel(BODY, "translation", times, np.outer(np.sin(phase - 1), (0, 0.14, 0))),
        Channel(BODY, "rotation", times, turn((0, 0, 1), 0.07 * np.sin(phase))),
        Channel(HEAD, "scale", times, 1 + np.outer(np.sin(phase), (-0.05, 0.07, -0.05))),
    ]
    firsts = range(FIRST_ARM, FIRST_ARM + ARMS * BONES, BONES)
    for arm, first in enumerate(firsts):
        bearing = math.tau * (arm + 0.5) / ARMS
        nodes["node_parent"][first] = BODY
        nodes["node_matrix"][first, :3, :3] = [
            (math.cos(bearing), 0, -math.sin(bearing)),
            (0, 1, 0),
            (math.sin(bearing), 0, math.cos(bearing)),
        ]
        for bone in range(BONES):
            nodes["node_trs"][first + bone, 0, 0] = ARM_LENGTH / BONES if bone else SHOULDER
            # Down from the shoulder, then curling up ever more, with a wave running out to the tip.
            tip = bone / BONES
            bend = (0.06 + 0.75 * tip**3 if bone else -0.85) + (0.09 + 0.26 * tip) * np.sin(
                phase - 5 * tip + 2.4 * arm
            )
            channels.append(
                Channel(first + bone, "rotation", times, turn((0, 0.28, 0.96) if bone else (0, 0, 1), bend))
            )

    at_rest = world_matrices(nodes, nodes["node_trs"])
    head, arm_texture, eye = textures(seed)
    parts = [
        head_part(detail, head),
        *(arm_part(detail, first, at_rest[first], arm_texture) for first in firsts),
        *(eye_part(detail, side, eye) for side in (-1, 1)),
    ]
    return assemble(nodes, dressed(parts), channels, every_node(nodes, np.linalg.inv(at_rest)))
