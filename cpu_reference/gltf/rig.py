"""A rigged model as one set of plain arrays, whether it came from a file or from code.

Every vertex is skinned. A rigid part is simply one whose vertices all follow a single joint.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.scene import Schema, require, require_schema

Rig: TypeAlias = Mapping[str, np.ndarray]

PATHS = ("translation", "rotation", "scale")
INTERPOLATIONS = ("STEP", "LINEAR", "CUBICSPLINE")
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648  # glTF takes these numbers from GL
MOST_VERTICES = 1 << 24
MOST_INFLUENCES = 1024  # on one vertex; far below llvmpipe's cap on a shader's loops

SCHEMA: Schema = {
    "rest_position": ("f4", "vertices", 3),
    "rest_normal": ("f4", "vertices", 3),
    "rest_uv": ("f4", "vertices", 2),
    "rigid": ("?", "vertices"),
    "influence_range": ("u4", "vertices", 2),  # first, and one past the last
    "influence_joint": ("u4", "influences"),
    "influence_weight": ("f4", "influences"),
    "triangles": ("u4", "triangles", 3),
    "part_range": ("i8", "parts", 2),  # of triangles
    "part_colour": ("f4", "parts", 3),
    "part_texture": ("i8", "parts"),  # n names the further array texture_n: (height, width, 4) bytes
    "texture_wrap": ("i8", "textures", 2),
    "node_parent": ("i8", "nodes"),  # -1 for a root
    "node_matrix": ("f8", "nodes", 4, 4),  # a node's own transform is this times T R S
    "node_trs": ("f8", "nodes", 3, 4),  # one row for each of PATHS; a quaternion is x, y, z, w
    "joint_node": ("i8", "joints"),
    "inverse_bind": ("f8", "joints", 4, 4),
    "channels": ("i8", "channels", 5),  # node, path, interpolation, first key, one past the last
    "key_time": ("f8", "keys"),
    "key_value": ("f8", "keys", 3, 4),  # in-tangent, value, out-tangent
}


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: np.ndarray  # RGBA bytes; row 0 is at v = 0
    wrap: tuple[int, int] = (REPEAT, REPEAT)


WHITE = Texture(np.full((1, 1, 4), 255, np.uint8))


@dataclass(frozen=True)
class Part:
    position: np.ndarray
    normal: np.ndarray
    uv: np.ndarray
    triangles: np.ndarray
    joints: np.ndarray  # (vertices, any number), into the skeleton's joints
    weights: np.ndarray  # the same shape; need not sum to 1
    colour: Sequence[float] = (1.0, 1.0, 1.0)
    texture: Texture = field(default=WHITE)
    rigid: bool = False


class Channel(NamedTuple):
    node: int
    path: str
    times: np.ndarray
    values: np.ndarray  # a row a key, or three for CUBICSPLINE
    interpolation: str = "LINEAR"


def nodes_at_rest(parents: Sequence[int] | np.ndarray) -> dict[str, np.ndarray]:
    """A hierarchy in which every transform is the identity."""
    return {
        "node_parent": np.array(parents, np.int64),
        "node_matrix": np.tile(np.identity(4), (len(parents), 1, 1)),
        "node_trs": np.tile([(0.0, 0, 0, 0), (0, 0, 0, 1), (1, 1, 1, 0)], (len(parents), 1, 1)),
    }


def ranges(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    ends = np.cumsum(sizes, dtype=np.int64)
    return np.column_stack([ends - np.asarray(sizes, np.int64), ends])


def mesh_arrays(parts: Sequence[Part]) -> dict[str, np.ndarray]:
    starts = ranges([len(part.position) for part in parts])[:, 0]
    textures = list(dict.fromkeys(part.texture for part in parts))
    # Only weights above zero are kept, so each vertex pays for its own influences and no more.
    used = [(part, part.weights > 0) for part in parts]
    arrays = {
        "rest_position": np.concatenate([part.position for part in parts]),
        "rest_normal": np.concatenate([part.normal for part in parts]),
        "rest_uv": np.concatenate([part.uv for part in parts]),
        "rigid": np.concatenate([np.full(len(part.position), part.rigid) for part in parts]),
        "influence_range": ranges(np.concatenate([mask.sum(axis=1) for _, mask in used])),
        "influence_joint": np.concatenate([part.joints[mask] for part, mask in used]),
        "influence_weight": np.concatenate(
            [(p.weights / p.weights.sum(axis=1)[:, None])[m] for p, m in used]
        ),
        "triangles": np.concatenate(
            [part.triangles + start for part, start in zip(parts, starts, strict=True)]
        ),
        "part_range": ranges([len(part.triangles) for part in parts]),
        "part_colour": np.array([part.colour for part in parts]),
        "part_texture": np.array([textures.index(part.texture) for part in parts]),
        "texture_wrap": np.array([texture.wrap for texture in textures]),
    }
    typed = {name: np.ascontiguousarray(array, str(SCHEMA[name][0])) for name, array in arrays.items()}
    return typed | {f"texture_{number}": texture.pixels for number, texture in enumerate(textures)}


def clip_arrays(channels: Sequence[Channel]) -> dict[str, np.ndarray]:
    keys = ranges([len(channel.times) for channel in channels])
    table, values = np.zeros((len(channels), 5), np.int64), np.zeros((keys.max(initial=0), 3, 4))
    for row, channel, (first, end) in zip(table, channels, keys, strict=True):
        row[:] = (
            channel.node,
            PATHS.index(channel.path),
            INTERPOLATIONS.index(channel.interpolation),
            first,
            end,
        )
        width = channel.values.shape[1]
        # Without tangents, the value stands in all three places.
        values[first:end, :, :width] = channel.values.reshape(end - first, -1, width)
    times = np.concatenate([np.empty(0), *(channel.times for channel in channels)])
    return {"channels": table, "key_time": times, "key_value": values}


def validate(rig: Rig) -> None:
    require_schema(rig, SCHEMA)
    textures = range(len(rig["texture_wrap"]))
    require_schema(rig, {f"texture_{n}": ("u1", f"height {n}", f"width {n}", 4) for n in textures})
    require(all(rig[f"texture_{n}"].size for n in textures), "a texture is empty")
    require(np.isin(rig["texture_wrap"], (REPEAT, CLAMP, MIRROR)).all(), "a texture's wrap mode is unknown")
    require(len(rig["rest_position"]) > 0, "there are no vertices")
    channels, nodes = rig["channels"], len(rig["node_parent"])
    for name, values, limit in (
        ("influence_range", rig["influence_range"], len(rig["influence_joint"]) + 1),
        ("influence_range", np.diff(rig["influence_range"].astype(np.int64)) - 1, MOST_INFLUENCES),
        ("influence_joint", rig["influence_joint"], len(rig["joint_node"])),
        ("triangles", rig["triangles"], len(rig["rest_position"])),
        ("part_range", np.append(rig["part_range"], np.diff(rig["part_range"])), len(rig["triangles"]) + 1),
        ("part_texture", rig["part_texture"], len(textures)),
        ("node_parent", rig["node_parent"] + 1, nodes + 1),
        ("joint_node", rig["joint_node"], nodes),
        ("channels", channels[:, :3], np.array([nodes, len(PATHS), len(INTERPOLATIONS)])),
        ("channels", np.append(channels[:, 3:], np.diff(channels[:, 3:]) - 1), len(rig["key_time"]) + 1),
    ):
        require(((values >= 0) & (values < limit)).all(), f"{name!r} holds an index that is out of range")
