"""The octopus of skinning/creature.py with metal, roughness, normal and occlusion maps: wet skin and gold."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from glports.cpu_reference.gltf.rig import LINEAR, TRILINEAR, Finish, Part, Rig, Texture
from glports.cpu_reference.gltf.tangents import TangentGroups
from glports.cpu_reference.skinning import creature

GOLD, STEEL = np.array([(255, 214, 122), (226, 230, 236)], float)
V, U = np.mgrid[0:1:256j, 0:1:256j]  # of each texel


def data_map(*channels: np.ndarray) -> Texture:
    pixels = 255 * np.dstack(np.broadcast_arrays(*channels, 1.0)).clip(0, 1)
    return Texture(pixels.round().astype(np.uint8), filters=(LINEAR, TRILINEAR), is_linear=True)


def finish_of(
    height: np.ndarray,
    size: tuple[float, float],
    occlusion: np.ndarray,
    roughness: np.ndarray,
    metal: np.ndarray,
) -> Finish:
    """`size` is how far u and v run over the surface, in the units of `height`."""
    down, across = np.gradient(height, size[1] / len(V), size[0] / len(U))
    normal = np.array([-across, down, np.ones_like(down)])  # a map's green points up the image
    packed = data_map(occlusion, roughness, metal)  # one image serves as both maps, as is usual
    normals = data_map(*(0.5 + 0.5 * normal / np.linalg.norm(normal, axis=0)))
    return Finish(1.0, 1.0, 1.0, 1.0, packed, normals, packed)


def band(middle: float, half_width: float) -> np.ndarray:
    """A ring round the mesh, as a field that is 1 along its middle and 0 at its edges."""
    return (1 - ((U - middle) / half_width) ** 2).clip(0)


def solid(field: np.ndarray) -> np.ndarray:
    return (8 * field).clip(0, 1)


@lru_cache(maxsize=1)
def head_finish() -> tuple[Finish, list[tuple[np.ndarray, np.ndarray]]]:
    """With the layers of colour that its metal needs, as `creature.painted` takes them."""
    cap, rim = solid(8 * (0.33 - U)), band(0.33, 0.028)
    flutes = np.abs(np.sin(8 * math.tau * V)) * np.sin(math.pi * U)
    rivets = (1 - np.hypot((U - 0.33) / 0.017, (V * 16 % 1 - 0.5) / 0.15) ** 2).clip(0)
    warts = (np.sin(22 * math.tau * V) * np.sin(23 * math.tau * U)).clip(0) ** 2
    metal = np.maximum(cap, solid(rim))
    height = 0.035 * cap * flutes * (1 - solid(rim)) + 0.03 * (rim + rivets) + 0.008 * (1 - metal) * warts
    under_rim = 1 - 0.6 * band(0.365, 0.03) * (1 - metal)
    finish = finish_of(height, (3.2, 5.6), under_rim, 0.42 - 0.2 * metal + 0.12 * solid(rim), metal)
    return finish, [(GOLD, cap), (STEEL, solid(rim))]


@lru_cache(maxsize=1)
def arm_finish() -> tuple[Finish, list[tuple[np.ndarray, np.ndarray]]]:
    rings = band(0.3, 0.022) + band(0.35, 0.012) + band(0.62, 0.016)
    metal = solid(rings)
    sucker = creature.from_sucker(U, V)
    lips, hollows = np.exp(-(((sucker - 0.7) / 0.25) ** 2)), (1 - sucker / 0.6).clip(0)
    height = 0.03 * rings + 0.02 * (1 - metal) * lips
    finish = finish_of(
        height, (creature.ARM_LENGTH, 1.2), 1 - (1 - metal) * hollows, 0.42 - 0.2 * metal, metal
    )
    return finish, [(GOLD, metal)]


def with_tangents(part: Part) -> Part:
    """No triangle of the octopus is mirrored alone, so no vertex is copied."""
    return replace(part, tangent=TangentGroups(part.position, part.normal, part.uv, part.triangles).at_rest)


def dressed(parts: list[Part]) -> list[Part]:
    head, *arms, left_eye, right_eye = parts
    result = []
    for alike, (finish, layers) in (([head], head_finish()), (arms, arm_finish())):
        texture = creature.painted(alike[0].texture.pixels[..., :3], *layers)
        result += [with_tangents(replace(part, texture=texture, finish=finish)) for part in alike]
    return [*result, *(replace(eye, finish=Finish(roughness=0.12)) for eye in (left_eye, right_eye))]


def octopus(vertices: int, seed: int) -> Rig:
    return creature.octopus(vertices, seed, dressed)
