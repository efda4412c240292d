"""A rigged model as one set of plain arrays, whether it came from a file or from code.

Every vertex is skinned. A rigid part is simply one whose vertices all follow a single joint.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.scene import Schema, require, require_schema

Rig: TypeAlias = Mapping[str, np.ndarray]

PATHS = ("translation", "rotation", "scale", "weights")
INTERPOLATIONS = ("STEP", "LINEAR", "CUBICSPLINE")
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648  # glTF takes these numbers from GL
NEAREST, LINEAR, TRILINEAR = 9728, 9729, 9987
FILTERS = (NEAREST, LINEAR, 9984, 9985, 9986, TRILINEAR)  # the last four use mipmaps
MOST_VERTICES, MOST_INDICES, MOST_JOINTS = 1 << 24, 1 << 26, 1 << 20
MOST_KEYS = 1 << 22  # in one clip
MOST_MORPHS = 1 << 24  # vertices moved, over all targets
MOST_INFLUENCES = 1024  # and morph targets, on one vertex: far below llvmpipe's cap on a shader's loops

SCHEMA: Schema = {
    "rest_position": ("f4", "vertices", 3),
    "rest_normal": ("f4", "vertices", 3),
    "rest_uv": ("f4", "vertices", 2),
    "rest_colour": ("f4", "vertices", 4),  # encoded as sRGB, like part_colour and the textures
    "rigid": ("?", "vertices"),
    "influence_range": ("u4", "vertices", 2),  # first, and one past the last
    "influence_joint": ("u4", "influences"),
    "influence_weight": ("f4", "influences"),
    "morph_range": ("u4", "vertices", 2),
    "morph_target": ("u4", "morphs"),
    "morph_delta": ("f4", "morphs", 2, 3),  # of position, and of normal
    "target_weight": ("f8", "targets"),  # when no channel drives it
    "triangles": ("u4", "triangles", 3),
    "part_range": ("i8", "parts", 2),  # of triangles
    "part_colour": ("f4", "parts", 4),
    "part_cutoff": ("f4", "parts"),  # the least alpha that is drawn
    "part_double_sided": ("?", "parts"),
    "part_texture": ("i8", "parts"),  # n names the further array texture_n: (height, width, 4) bytes
    "texture_wrap": ("i8", "textures", 2),
    "node_parent": ("i8", "nodes"),  # -1 for a root
    "node_matrix": ("f8", "nodes", 4, 4),  # a node's own transform is this times T R S
    "node_trs": ("f8", "nodes", 3, 4),  # translation, rotation, scale; a quaternion is x, y, z, w
    "joint_node": ("i8", "joints"),
    "joint_parent": ("i8", "joints"),  # the nearest joint above it in its skin, or -1
    "inverse_bind": ("f8", "joints", 4, 4),
    "channels": ("i8", "channels", 5),  # node or target, path, interpolation, first key, end key
    "key_time": ("f8", "keys"),
    "key_value": ("f8", "keys", 3, 4),  # in-tangent, value, out-tangent
}
CLIP = ("channels", "key_time", "key_value")

# A rig leaves out those of these that it has no use for. `completed` puts them in.
EXTRAS: Schema = {
    "vertex_source": ("u4", "vertices"),  # itself, or the vertex that it was copied from to make a crease
    "paint_range": ("u4", "vertices", 2),  # morph targets again, for what skinning leaves alone
    "paint_target": ("u4", "paints"),
    "paint_delta": ("f4", "paints", 6),  # of uv, and of linear RGBA
    "part_emission": ("f4", "parts", 3),  # linear
    "part_emission_texture": ("i8", "parts"),  # or -1
    "part_unlit": ("?", "parts"),
    "part_blended": ("?", "parts"),
    "part_metallic": ("f4", "parts"),
    "part_roughness": ("f4", "parts"),
    "part_normal_scale": ("f4", "parts"),
    "part_occlusion_strength": ("f4", "parts"),
    "part_metallic_roughness_texture": ("i8", "parts"),  # or -1, like the next two
    "part_normal_texture": ("i8", "parts"),
    "part_occlusion_texture": ("i8", "parts"),
    "part_uv_sets": ("i8", "parts", 4),  # for each of MAPS: 0 for rest_uv, or 1 for rest_second_uv
    "rest_second_uv": ("f4", "vertices", 2),
    "rest_tangent": ("f4", "vertices", 4),  # w is 1, or -1 if the uv is mirrored. Zero with no normal map
    "tangent_range": ("u4", "vertices", 2),  # morph targets once more, for the tangents
    "tangent_target": ("u4", "tangent morphs"),
    "tangent_delta": ("f4", "tangent morphs", 3),
    "texture_filter": ("i8", "textures", 2),  # to magnify, and to minify
    "texture_is_linear": ("?", "textures"),
}
MAPS = ("emission", "metallic_roughness", "normal", "occlusion")  # a material's textures, after its base one
# A rig may have two more clips, whose arrays are named like its own with a prefix. Each has one number too.
OTHER_CLIPS = {
    "blend_": "blend_share",  # mixed with the rig's own clip, in this share
    "fade_": "fade_lead",  # giving way to the rig's own clip, and this many seconds ahead of it
}


@dataclass(frozen=True, eq=False)
class Texture:
    """An image, and how it repeats and is filtered."""

    pixels: np.ndarray  # RGBA bytes; row 0 is at v = 0
    wrap: tuple[int, int] = (REPEAT, REPEAT)
    filters: tuple[int, int] = (LINEAR, LINEAR)  # to magnify, and to minify
    is_linear: bool = False  # whether it holds plain numbers, such as a normal, and not colours as sRGB

    @cached_property
    def least_alpha(self) -> float:
        return float(self.pixels[..., 3].min()) / 255


WHITE = Texture(np.full((1, 1, 4), 255, np.uint8))


class Finish(NamedTuple):
    """How a material reflects light, in glTF's terms. Each texture is multiplied by its number."""

    metallic: float = 0.0
    roughness: float = 1.0
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    metallic_roughness_texture: Texture | None = None  # roughness is in green, and metalness in blue
    normal_texture: Texture | None = None
    occlusion_texture: Texture | None = None  # in red
    uv_sets: tuple[int, ...] = (0, 0, 0, 0)  # as `part_uv_sets`


MATTE = Finish()
FACTORS = ("metallic", "roughness", "normal_scale", "occlusion_strength")


class Morph(NamedTuple):
    """What one morph target does to one part."""

    target: int
    vertices: np.ndarray  # that it moves
    deltas: np.ndarray  # a row for each: (2, 3) for shape, 6 for uv and colour, or 3 for a tangent


class Joints(NamedTuple):
    """A skeleton, with a row for each joint."""

    node: np.ndarray
    inverse_bind: np.ndarray
    parent: np.ndarray
    first: int = 0  # the number of the first of them, where there are several skins


@dataclass(frozen=True)
class Part:
    """A piece of a mesh that has one material. glTF calls it a primitive."""

    position: np.ndarray
    normal: np.ndarray
    uv: np.ndarray
    triangles: np.ndarray
    joints: np.ndarray  # (vertices, any number), into the skeleton's joints
    weights: np.ndarray  # the same shape; need not sum to 1
    colour: Sequence[float] = (1.0, 1.0, 1.0, 1.0)
    texture: Texture = field(default=WHITE)
    rigid: bool = False
    colours: np.ndarray | float = 1.0  # RGBA for each vertex
    cutoff: float = 0.0
    double_sided: bool = True
    morphs: Sequence[Morph] = ()
    paint_morphs: Sequence[Morph] = ()
    source: np.ndarray | None = None  # as `vertex_source`
    emission: Sequence[float] = (0.0, 0.0, 0.0)
    emission_texture: Texture | None = None
    unlit: bool = False
    blended: bool = False
    finish: Finish = MATTE
    second_uv: np.ndarray | float = 0.0
    tangent: np.ndarray | float = 0.0  # as `rest_tangent`
    tangent_morphs: Sequence[Morph] = ()

    @property
    def maps(self) -> dict[str, Texture | None]:
        """By the names in MAPS."""
        return {
            name: getattr(self if name == "emission" else self.finish, f"{name}_texture") for name in MAPS
        }


class Channel(NamedTuple):
    """The keyframes of one property of one node."""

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


def assemble(
    nodes: Rig,
    parts: Sequence[Part],
    channels: Sequence[Channel],
    joints: Joints,
    target_weights: Sequence[float] = (),
) -> dict[str, np.ndarray]:
    skeleton = {"joint_node": joints.node, "inverse_bind": joints.inverse_bind, "joint_parent": joints.parent}
    arrays = {
        **nodes,
        **skeleton,
        **mesh_arrays(parts),
        **clip_arrays(channels),
        "target_weight": np.array(target_weights),
    }
    types = {**SCHEMA, **EXTRAS}
    typed = {
        name: np.ascontiguousarray(each, str(types.get(name, ("u1",))[0])) for name, each in arrays.items()
    }
    usual = usual_extras(typed)
    return {name: each for name, each in typed.items() if not np.array_equal(each, usual.get(name, np.nan))}


def usual_extras(rig: Rig) -> dict[str, np.ndarray]:
    vertices = len(rig["rest_position"])
    parts = len(rig["part_range"])
    return {
        "vertex_source": np.arange(vertices, dtype=np.uint32),
        "paint_range": np.zeros((vertices, 2), np.uint32),
        "paint_target": np.zeros(0, np.uint32),
        "paint_delta": np.zeros((0, 6), np.float32),
        "part_emission": np.zeros((parts, 3), np.float32),
        **{f"part_{name}_texture": np.full(parts, -1, np.int64) for name in MAPS},
        **{f"part_{name}": np.full(parts, getattr(MATTE, name), np.float32) for name in FACTORS},
        "part_uv_sets": np.zeros((parts, len(MAPS)), np.int64),
        "rest_second_uv": np.zeros((vertices, 2), np.float32),
        "rest_tangent": np.zeros((vertices, 4), np.float32),
        "tangent_range": np.zeros((vertices, 2), np.uint32),
        "tangent_target": np.zeros(0, np.uint32),
        "tangent_delta": np.zeros((0, 3), np.float32),
        "part_unlit": np.zeros(parts, bool),
        "part_blended": np.zeros(parts, bool),
        "texture_filter": np.full((len(rig["texture_wrap"]), 2), LINEAR, np.int64),
        "texture_is_linear": np.zeros(len(rig["texture_wrap"]), bool),
    }


def completed(rig: Rig) -> Rig:
    return rig if EXTRAS.keys() <= rig.keys() else {**usual_extras(rig), **rig}


def textures_of(rig: Rig) -> list[Texture]:
    rig = completed(rig)
    settings = zip(
        *(rig[f"texture_{name}"].tolist() for name in ("wrap", "filter", "is_linear")), strict=True
    )
    return [
        Texture(rig[f"texture_{n}"], tuple(wrap), tuple(filters), is_linear)
        for n, (wrap, filters, is_linear) in enumerate(settings)
    ]


def has_normal_maps(rig: Rig) -> bool:
    """Only such a rig has tangents."""
    return "part_normal_texture" in rig and bool((rig["part_normal_texture"] >= 0).any())


def map_textures(rig: Rig) -> np.ndarray:
    """A row for each part, and a column for each of MAPS: a texture's number, or -1 for none."""
    return np.column_stack([completed(rig)[f"part_{name}_texture"] for name in MAPS])


def has_maps(rig: Rig) -> bool:
    return any(np.any(rig.get(f"part_{name}_texture", -1) >= 0) for name in MAPS)


def needs_more_attributes(rig: Rig) -> bool:
    """Whether any of its maps reads a tangent or a second uv."""
    return has_normal_maps(rig) or bool(np.any(rig.get("part_uv_sets", 0)))


def with_first_uv_only(rig: Rig) -> Rig:
    """The rig without those maps."""
    full = completed(rig)
    kept = {
        f"part_{name}_texture": np.where((uv_set > 0) | (name == "normal"), -1, full[f"part_{name}_texture"])
        for name, uv_set in zip(MAPS, full["part_uv_sets"].T, strict=True)
    }
    return {**rig, **kept, "part_uv_sets": 0 * full["part_uv_sets"], "rest_tangent": 0 * full["rest_tangent"]}


def other_clip(rig: Rig, prefix: str) -> Rig:
    """The rig, with one of its other clips in the place of its own."""
    return {**rig, **{name: rig[prefix + name] for name in CLIP}}


def with_other_clip(rig: Rig, prefix: str, clip: Rig, number: float) -> dict[str, np.ndarray]:
    return {
        **rig,
        **{prefix + name: clip[name] for name in CLIP},
        OTHER_CLIPS[prefix]: np.array(float(number)),
    }


def every_node(nodes: Rig, inverse_bind: np.ndarray) -> Joints:
    return Joints(np.arange(len(inverse_bind)), inverse_bind, nodes["node_parent"])


def influences_of(part: Part) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many each vertex has, and all their joints and weights. Only weights above zero are kept.

    The strongest comes first: dual quaternions take their sign from it.
    """
    order = np.argsort(-part.weights, axis=1, kind="stable")
    joints, weights = (np.take_along_axis(values, order, axis=1) for values in (part.joints, part.weights))
    used = weights > 0
    return used.sum(axis=1), joints[used], (weights / weights.sum(axis=1, keepdims=True))[used]


def sources_of(part: Part) -> np.ndarray:
    return np.arange(len(part.position)) if part.source is None else part.source


def by_vertex(
    morphs: Sequence[Sequence[Morph]], starts: np.ndarray, count: int, name: str, shape: tuple[int, ...]
) -> dict[str, np.ndarray]:
    """Each part's morphs, sorted by vertex so that each vertex can add up its own."""
    nothing = np.empty(0, int), np.empty(0, int), np.empty((0, *shape))
    found = [
        (start + morph.vertices, np.full(len(morph.vertices), morph.target), morph.deltas)
        for of_part, start in zip(morphs, starts, strict=True)
        for morph in of_part
    ]
    vertex, target, delta = map(np.concatenate, zip(nothing, *found, strict=True))
    order = vertex.argsort(kind="stable")
    return {
        f"{name}_range": ranges(np.bincount(vertex, minlength=count)),
        f"{name}_target": target[order],
        f"{name}_delta": delta[order],
    }


def morph_arrays(parts: Sequence[Part], starts: np.ndarray, count: int) -> dict[str, np.ndarray]:
    return (
        by_vertex([part.morphs for part in parts], starts, count, "morph", (2, 3))
        | by_vertex([part.paint_morphs for part in parts], starts, count, "paint", (6,))
        | by_vertex([part.tangent_morphs for part in parts], starts, count, "tangent", (3,))
    )


def mesh_arrays(parts: Sequence[Part]) -> dict[str, np.ndarray]:
    starts = ranges([len(part.position) for part in parts])[:, 0]
    placed = list(zip(parts, starts, strict=True))
    used = (each for part in parts for each in (part.texture, *part.maps.values()) if each)
    textures = {texture: n for n, texture in enumerate(dict.fromkeys(used))}
    counts, joints, weights = map(np.concatenate, zip(*map(influences_of, parts), strict=True))
    return {
        **{
            f"rest_{name}": np.concatenate([getattr(part, name) for part in parts])
            for name in ("position", "normal", "uv")
        },
        **{
            f"rest_{name}": np.concatenate(
                [np.full((len(part.position), size), getattr(part, field)) for part in parts]
            )
            for name, field, size in (
                ("colour", "colours", 4),
                ("second_uv", "second_uv", 2),
                ("tangent", "tangent", 4),
            )
        },
        "rigid": np.concatenate([np.full(len(part.position), part.rigid) for part in parts]),
        "vertex_source": np.concatenate([sources_of(part) + start for part, start in placed]),
        "influence_range": ranges(counts),
        "influence_joint": joints,
        "influence_weight": weights,
        **morph_arrays(parts, starts, len(counts)),
        "triangles": np.concatenate([part.triangles + start for part, start in placed]),
        "part_range": ranges([len(part.triangles) for part in parts]),
        **{
            f"part_{name}": np.array([getattr(part, name) for part in parts])
            for name in ("colour", "cutoff", "double_sided", "emission", "unlit", "blended")
        },
        "part_texture": np.array([textures[part.texture] for part in parts]),
        **{
            f"part_{name}_texture": np.array(
                [textures[own] if (own := part.maps[name]) else -1 for part in parts]
            )
            for name in MAPS
        },
        **{
            f"part_{name}": np.array([getattr(part.finish, name) for part in parts])
            for name in (*FACTORS, "uv_sets")
        },
        "texture_is_linear": np.array([texture.is_linear for texture in textures]),
        "texture_wrap": np.array([texture.wrap for texture in textures]),
        "texture_filter": np.array([texture.filters for texture in textures]),
        **{f"texture_{number}": texture.pixels for texture, number in textures.items()},
    }


def clip_arrays(channels: Sequence[Channel]) -> dict[str, np.ndarray]:
    keys = ranges([len(channel.times) for channel in channels])
    table = np.zeros((len(channels), 5), np.int64)
    values = np.zeros((keys.max(initial=0), 3, 4))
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


def require_below(name: str, values: np.ndarray, limit: int | np.ndarray) -> None:
    require(((values >= 0) & (values < limit)).all(), f"{name!r} holds an index that is out of range")


def validate(rig: Rig) -> None:
    require_schema(rig, SCHEMA)
    rig = completed(rig)
    require_schema(rig, {**SCHEMA, **EXTRAS})
    textures = range(len(rig["texture_wrap"]))
    require_schema(rig, {f"texture_{n}": ("u1", f"height {n}", f"width {n}", 4) for n in textures})
    require(all(rig[f"texture_{n}"].size for n in textures), "a texture is empty")
    require(np.isin(rig["texture_wrap"], (REPEAT, CLAMP, MIRROR)).all(), "a texture's wrap mode is unknown")
    magnify, minify = rig["texture_filter"].T
    is_known = np.isin(magnify, (NEAREST, LINEAR)) & np.isin(minify, FILTERS)
    require(is_known.all(), "a texture's filter is unknown")
    require(len(rig["rest_position"]) > 0, "there are no vertices")
    nodes = len(rig["node_parent"])
    for name, values, limit in (
        ("influence_range", rig["influence_range"], len(rig["influence_joint"]) + 1),
        ("influence_range", np.diff(rig["influence_range"].astype(np.int64)) - 1, MOST_INFLUENCES),
        ("influence_joint", rig["influence_joint"], len(rig["joint_node"])),
        ("joint_parent", rig["joint_parent"] + 1, len(rig["joint_node"]) + 1),
        ("triangles", rig["triangles"], len(rig["rest_position"])),
        ("vertex_source", rig["vertex_source"], len(rig["rest_position"])),
        ("part_range", np.append(rig["part_range"], np.diff(rig["part_range"])), len(rig["triangles"]) + 1),
        ("part_texture", rig["part_texture"], len(textures)),
        *((f"part_{name}_texture", rig[f"part_{name}_texture"] + 1, len(textures) + 1) for name in MAPS),
        ("part_uv_sets", rig["part_uv_sets"], 2),
        ("node_parent", rig["node_parent"] + 1, nodes + 1),
        ("joint_node", rig["joint_node"], nodes),
    ):
        require_below(name, values, limit)
    for name in ("part_metallic", "part_roughness", "part_occlusion_strength"):
        require(((rig[name] >= 0) & (rig[name] <= 1)).all(), f"{name!r} must be from 0 to 1")
    for kind in ("morph", "paint", "tangent"):
        spans = rig[f"{kind}_range"].astype(np.int64)
        require_below(f"{kind}_range", spans, len(rig[f"{kind}_target"]) + 1)
        require_below(f"{kind}_range", np.diff(spans), MOST_INFLUENCES + 1)
        require_below(f"{kind}_target", rig[f"{kind}_target"], len(rig["target_weight"]))

    validate_clip(rig)
    for prefix, number in OTHER_CLIPS.items():
        if number in rig:
            require_schema(rig, {number: ("f8",), **{prefix + name: SCHEMA[name] for name in CLIP}})
            validate_clip(other_clip(rig, prefix))


def validate_clip(rig: Rig) -> None:
    require_schema(rig, {name: SCHEMA[name] for name in CLIP})
    driven, path, interpolation, first, end = rig["channels"].T
    is_morph = path == PATHS.index("weights")
    require_below("channels", driven, np.where(is_morph, len(rig["target_weight"]), len(rig["node_parent"])))
    require_below("channels", path, len(PATHS))
    require_below("channels", interpolation, len(INTERPOLATIONS))
    require_below("channels", np.array([first, end, end - first - 1]), len(rig["key_time"]) + 1)
