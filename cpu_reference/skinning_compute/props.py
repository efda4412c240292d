"""Rigs made in code to show, and to test, what the article's port lacks."""

import math
from dataclasses import replace

import numpy as np

from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.gltf.normals import unit
from glports.cpu_reference.gltf.rig import Channel, Finish, Morph, Part, Rig, Texture
from glports.cpu_reference.gltf.tangents import TangentGroups
from glports.cpu_reference.lighting import sky
from glports.cpu_reference.scene import Vec3
from glports.cpu_reference.skinning import creature


def tube(along: int, around: int) -> Rig:
    """Its far end twists by almost half a turn, and a morph target swells it like a muscle."""
    u, v, triangles = creature.grid(along, around)
    outward = np.column_stack([0 * u, np.cos(math.tau * v), np.sin(math.tau * v)])
    end = np.clip(4 * np.minimum(u, 1 - u) * along / 8, 0, 1)[:, None] ** 0.5
    position = np.outer(4 * u - 2, (1, 0, 0)) + 0.6 * end * outward
    normal = end * outward + (1 - end**2) ** 0.5 * np.outer(np.sign(u - 0.5), (1, 0, 0))
    share = np.clip(2.5 * u - 0.75, 0, 1)
    swell = np.exp(-(((u - 0.17) / 0.09) ** 2))[:, None]
    deltas = np.stack([0.2 * swell * outward, swell * np.outer(12 * (u - 0.17), (1, 0, 0))], axis=1)
    stripes = creature.painted(
        creature.CREAM, (creature.CORAL, 20 * np.sin(np.mgrid[0:1:128j, 0:1:4j][0] * 6 * math.tau))
    )
    skin = np.tile((0, 1), (len(u), 1)), np.column_stack([1 - share, share])
    morphs = [Morph(0, np.arange(len(u)), deltas)]
    part = Part(position, normal, np.column_stack([u, v]), triangles, *skin, texture=stripes, morphs=morphs)

    nodes = rigs.nodes_at_rest([-1, 0])
    times = np.linspace(0, 4, 17)
    nodes["node_trs"][:, 0, 0] = -2, 2
    effort = np.sin(math.pi * times / 4) ** 2
    channels = [
        Channel(1, "rotation", times, creature.turn((1, 0, 0), 3.0 * effort)),
        Channel(0, "weights", times, effort[:, None]),
    ]
    binds = np.linalg.inv(world_matrices(nodes, nodes["node_trs"]))
    return rigs.assemble(nodes, [part], channels, rigs.every_node(nodes, binds), [0.0])


def cards(shards: Rig, seed: int) -> Rig:
    """The shards in two parts, with morphs, vertex colours, a mask, a normal map and a one-sided material."""
    random = np.random.default_rng(seed)
    count = len(shards["rest_position"])
    counts = np.arange(count) % 4
    half = len(shards["triangles"]) // 2
    morphs = int(counts.sum())
    weights = rigs.clip_arrays([Channel(1, "weights", np.array([0.0, 1.0]), np.array([[-0.4], [1.3]]))])
    weights["channels"][:, 3:] += len(shards["key_time"])
    changes = {
        "rest_colour": random.uniform(0.6, 1, (count, 4)),
        "morph_range": rigs.ranges(counts),
        "morph_target": np.arange(morphs) % 3,
        "morph_delta": random.uniform(-0.2, 0.2, (morphs, 2, 3)),
        "target_weight": np.array([0.7, 0.0, -0.3]),
        "part_range": np.array([(0, half), (half, len(shards["triangles"]))]),
        "part_colour": np.array([(0.9, 0.7, 0.8, 0.95), (0.8, 1.0, 0.6, 0.0)]),
        "part_cutoff": np.array([0.47, 0.0]),
        "part_double_sided": np.array([True, False]),
        "part_texture": np.array([0, 1]),
        "texture_wrap": np.vstack([shards["texture_wrap"], rigs.WHITE.wrap, rigs.WHITE.wrap]),
        "texture_is_linear": np.array([False, False, True]),
        "part_normal_texture": np.array([-1, 2]),
        "part_normal_scale": np.array([1.0, 1.6]),
        "part_uv_sets": np.array([(0, 0, 0, 0), (0, 0, 1, 0)]),
        "rest_second_uv": shards["rest_uv"][:, ::-1] * 0.3 + 0.4,
        "rest_tangent": np.column_stack(
            [unit(random.normal(0, 1, (count, 3))), np.arange(count) // 3 % 2 * 2 - 1]
        ),
        "tangent_range": rigs.ranges(counts[::-1]),
        "tangent_target": np.arange(morphs) // 2 % 3,
        "tangent_delta": random.uniform(-0.4, 0.4, (morphs, 3)),
        **{name: np.concatenate([shards[name], values]) for name, values in weights.items()},
    }
    leaning = np.array([[(170, 100, 230, 255), (90, 150, 220, 255)]], np.uint8)
    types = {**rigs.SCHEMA, **rigs.EXTRAS}
    typed = {name: values.astype(str(types[name][0])) for name, values in changes.items()}
    return {**shards, **typed, "texture_1": rigs.WHITE.pixels, "texture_2": leaning}


def card(joint: int, x: float, y: float, z: float = 0.0) -> Part:
    """A one-sided square that faces +z, with its normals splayed."""
    u, v, triangles = creature.grid(2, 2)
    position = np.column_stack([x + v - 0.5, y + u - 0.5, z + 0.3 * (v - u)])
    normal = np.column_stack([2.4 * v - 1.2, 2 * u - 1.2, 0.9 - 1.1 * u * v])
    alone = np.ones((4, 1))
    skin = joint * alone.astype(int), alone
    return Part(position, normal, np.column_stack([v, u]), triangles, *skin, rigid=True, double_sided=False)


def swatches(seed: int) -> Rig:
    """Two rows of cards. The clip mirrors one of them, and moves a morph target of uv and colour."""
    random = np.random.default_rng(seed)
    blocks = random.integers(40, 256, (3, 2, 4), np.uint8)
    # Its squares are far smaller than a pixel, so it is grey only if the right mipmap is read.
    checks = np.dstack([255 * (np.indices((128, 128)).sum(axis=0) // 2 % 2)] * 3 + [np.full((128, 128), 255)])
    fine = Texture(checks.astype(np.uint8), filters=(rigs.LINEAR, rigs.TRILINEAR))
    sharp = Texture(blocks, filters=(rigs.NEAREST, rigs.NEAREST))
    slats = Texture(np.array([[(255, 0, 255, 255), (0, 0, 0, 0)] * 2], np.uint8), filters=sharp.filters)
    dark_to_light = np.array([(0, 0, 0, 1), (0.05, 0.03, 0.02, 1), (0.02, 0.04, 0.1, 1), (0.3, 0.2, 0.1, 1)])
    repaints = [Morph(n, np.arange(4), random.uniform(-1, 1, (4, 6))) for n in range(2)]
    parts = [
        replace(card(0, -1.1, 0.1, 0.5), colour=(0.9, 0.5, 0.2, 0.6), blended=True),
        replace(card(0, -0.8, 0.4, 0.2), colour=(0.2, 0.6, 0.9, 0.4), blended=True, double_sided=True),
        replace(card(0, -1.1, 0.0, -0.4), texture=fine),
        replace(card(0, 0.0, 0.0), colours=dark_to_light, unlit=True),
        replace(
            card(0, 1.1, 0.0), colour=(0.3, 0.3, 0.4, 1), emission=(0.9, 0.4, 0.002), emission_texture=sharp
        ),
        replace(card(0, -1.1, 1.1), texture=slats, cutoff=0.5),
        replace(card(0, 0.0, 1.1), colours=0.7, paint_morphs=repaints),
        replace(card(0, 1.1, 1.1), texture=sharp, paint_morphs=repaints),
        replace(card(1, 0.0, 2.2), colour=(1.0, 0.8, 0.3, 1)),
    ]
    nodes = rigs.nodes_at_rest([-1, 0])
    times = np.array([0.0, 0.5, 1.0])
    channels = [
        Channel(1, "scale", times, np.array([(1, 1, 1), (-1, 1, 1), (-1, 1, 1)]), "STEP"),
        Channel(1, "weights", times, np.array([[0.2], [0.6], [1.3]])),
    ]
    joints = rigs.every_node(nodes, np.tile(np.identity(4), (2, 1, 1)))
    return rigs.assemble(nodes, parts, channels, joints, [0.5, 0.0])


def finishes(seed: int) -> Rig:
    """Two rows of balls, under a coloured sun and sky. One is mirrored by its joint, and one in its uv.

    The upper row's maps are in sharp blocks, so that the twin knows what each pixel reads.
    """
    random = np.random.default_rng(seed)
    points, uv, triangles = creature.ball(7)
    alone = np.ones((len(points), 1))

    def ball(x: float, y: float, colour: Vec3, finish: Finish, joint: int = 0, mirror: int = 1) -> Part:
        position, skin = 0.5 * points + (x, y, 0), (joint * alone.astype(int), alone)
        return Part(
            position,
            points,
            uv,
            triangles,
            *skin,
            (*colour, 1),
            finish=finish,
            second_uv=uv[:, ::-1] * (mirror, 1),
            tangent=TangentGroups(position, points, uv * (mirror, 1), triangles).at_rest,
        )

    def blocks(least: tuple[int, ...], greatest: tuple[int, ...]) -> Texture:
        pixels = random.integers((*least, 255), (*greatest, 256), (4, 3, 4), np.uint8)
        return Texture(pixels, filters=(rigs.NEAREST, rigs.NEAREST), is_linear=True)

    packed, normals = blocks((0, 40, 0), (256, 256, 256)), blocks((60, 60, 190), (200, 200, 256))
    mapped = Finish(0.9, 0.8, 0.7, 0.85, packed, normals, blocks((0, 0, 0), (256, 256, 256)))
    glowing = ball(1.1, 1.1, (0.5, 0.9, 0.6), mapped._replace(uv_sets=(1, 1, 0, 0)), mirror=-1)
    parts = [
        ball(-1.1, 0, (1.0, 0.8, 0.5), Finish(1.0, 0.02)),
        ball(0, 0, (0.9, 0.95, 1.0), Finish(1.0, 0.8, occlusion_texture=packed, uv_sets=(0, 0, 0, 1))),
        ball(1.1, 0, (0.5, 0.1, 0.25), Finish(0.0, 0.25)),
        ball(-1.1, 1.1, (1.0, 1.0, 0.9), mapped._replace(uv_sets=(0, 0, 1, 0))),
        ball(0, 1.1, (0.9, 0.5, 0.3), mapped, joint=1),
        replace(glowing, emission=(0.3, 0.1, 0.2), emission_texture=replace(packed, is_linear=False)),
    ]
    nodes = rigs.nodes_at_rest([-1, 0])
    mirrors = Channel(1, "scale", np.array([0.0, 1.0]), np.array([(-1, 0.9, 0.6), (-0.8, 1, 1)]))
    rig = rigs.assemble(nodes, parts, [mirrors], rigs.every_node(nodes, np.tile(np.identity(4), (2, 1, 1))))
    panorama = (0.6 + 0.5 * sky.directions(20)) ** 2  # red along +x, green along +y and blue along +z
    panorama[7, 33] = (50, 40, 30)  # as a lamp in a photograph is, so that a clamp would show
    return rig | {
        "sunlight": np.array([4.0, 3.2, 2.5], np.float32),
        "sky": sky.prefiltered(panorama, side=32),
    }
