"""A glTF file's default scene, with one of its clips, as a `Rig`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf import rig
from glports.cpu_reference.gltf.accessors import floats
from glports.cpu_reference.gltf.animation import joint_matrices
from glports.cpu_reference.gltf.document import Document
from glports.cpu_reference.gltf.materials import PLAIN, look_of
from glports.cpu_reference.gltf.meshes import part_of

UNDERSTOOD = ("KHR_mesh_quantization", "KHR_texture_transform", "EXT_texture_webp")
ONLY_THE_LOOK = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_")


class Model(NamedTuple):
    rig: rig.Rig
    clips: list[str]
    notes: list[str]  # what was ignored


def load(path: Path, clip: str | None = None, first_clip_by_default: bool = False) -> Model:
    """`clip` is a name or an index. With none, the nodes keep their own transforms.

    Vertices come in the order of nodes, then of primitives, then of the POSITION accessor.
    """
    document = Document(path)
    with document.at(""), np.errstate(all="ignore"):  # overflow is found by validate()
        for extension in document.all("extensionsRequired"):
            if extension in UNDERSTOOD:
                continue
            if not extension.startswith(ONLY_THE_LOOK):
                raise ValueError(f"it requires {extension}, which is not read; export the model without it")
            document.note(f"{extension} is approximated by a diffuse colour and texture")
        clips = [str(animation.get("name", n)) for n, animation in enumerate(document.all("animations"))]
        if clip is not None:
            channels = channels_of(document, clip_index(clip, clips))
        else:
            channels = channels_of(document, 0) if first_clip_by_default and clips else []
        nodes = nodes_of(document)
        arrays = (
            nodes
            | meshes_of(document, shown_nodes(document, nodes["node_parent"]))
            | rig.clip_arrays(channels)
        )
        rig.validate(arrays)
        joint_matrices(arrays, 0.0)  # finds a cycle of nodes now, while the file can still be named
    return Model(arrays, clips, list(document.notes))


def clip_index(clip: str, clips: list[str]) -> int:
    if clip in clips:
        return clips.index(clip)
    if clip.isdecimal() and int(clip) < len(clips):
        return int(clip)
    listed = ", ".join(f"{name} ({index})" for index, name in enumerate(clips))
    raise CannotRun(f"unknown clip {clip!r}; " + (f"choose from: {listed}" if clips else "the file has none"))


def numbers(entry: Any, key: str, size: int) -> np.ndarray:
    values = np.array(entry[key], float)
    if values.shape != (size,) or not np.isfinite(values).all():
        raise ValueError(f"{key} must be {size} finite numbers")
    return values


def nodes_of(document: Document) -> dict[str, np.ndarray]:
    nodes = rig.nodes_at_rest([-1] * len(document.all("nodes")))
    for index in range(len(nodes["node_parent"])):
        with document.entry("nodes", index) as node:
            for child in node.get("children", []):
                if nodes["node_parent"][document.index("nodes", child)] not in (-1, index):
                    raise ValueError(f"its child nodes[{child}] already has a parent")
                nodes["node_parent"][child] = index
            if "matrix" in node:
                nodes["node_matrix"][index] = numbers(node, "matrix", 16).reshape(4, 4).T
                continue
            for row, (path, size) in enumerate(zip(rig.PATHS, (3, 4, 3), strict=True)):
                if path in node:
                    nodes["node_trs"][index, row, :size] = numbers(node, path, size)
    return nodes


def shown_nodes(document: Document, parents: np.ndarray) -> list[int]:
    if document.all("scenes"):
        with document.entry("scenes", document.json.get("scene", 0)) as scene:
            waiting = [document.index("nodes", node) for node in scene.get("nodes", [])]
        if len(document.all("scenes")) > 1:
            document.note("only the default scene is shown")
    else:
        waiting = np.flatnonzero(parents < 0).tolist()
    reached = set()
    while waiting:
        if (index := waiting.pop()) not in reached:
            reached.add(index)
            waiting += document.json["nodes"][index].get("children", [])
    return sorted(reached)


def meshes_of(document: Document, shown: list[int]) -> dict[str, np.ndarray]:
    joint_node: list[int] = []
    inverse_bind: list[np.ndarray] = []
    skins: dict[int, range] = {}
    textures: dict[int, rig.Texture] = {}
    parts, vertices = [], 0

    def add_joints(nodes: list[int], matrices: np.ndarray | None = None) -> range:
        joint_node.extend(nodes)
        inverse_bind.append(np.tile(np.identity(4), (len(nodes), 1, 1)) if matrices is None else matrices)
        return range(len(joint_node) - len(nodes), len(joint_node))

    for index in shown:
        with document.entry("nodes", index) as node:
            if "mesh" not in node:
                continue
            # A skinned mesh ignores its node's transform. A rigid one has that node as its only joint.
            if "skin" in node and node["skin"] not in skins:
                skins[node["skin"]] = add_joints(*skin_of(document, node["skin"]))
            with document.entry("meshes", node["mesh"]) as mesh:
                for primitive in mesh["primitives"]:
                    with document.entry("accessors", primitive["attributes"]["POSITION"]) as accessor:
                        if (vertices := vertices + accessor["count"]) > rig.MOST_VERTICES:
                            raise ValueError(
                                f"it takes the scene past the limit of {rig.MOST_VERTICES:,} vertices"
                            )
                    rigid = "skin" not in node or "JOINTS_0" not in primitive["attributes"]
                    joints = add_joints([index]) if rigid else skins[node["skin"]]
                    look = (
                        look_of(document, primitive["material"], textures)
                        if "material" in primitive
                        else PLAIN
                    )
                    weights = node.get("weights", mesh.get("weights", []))
                    parts.append(part_of(document, primitive, look, weights, joints, rigid))
    if not parts:
        raise ValueError("its scene has no mesh")
    joints_table = {
        "joint_node": np.array(joint_node, np.int64),
        "inverse_bind": np.concatenate(inverse_bind),
    }
    return rig.mesh_arrays(parts) | joints_table


def skin_of(document: Document, index: Any) -> tuple[list[int], np.ndarray | None]:
    with document.entry("skins", index) as skin:
        nodes = [document.index("nodes", joint) for joint in skin["joints"]]
        if "inverseBindMatrices" not in skin:
            return nodes, None
        matrices = floats(document, skin["inverseBindMatrices"], "MAT4").reshape(-1, 4, 4).transpose(0, 2, 1)
        if len(matrices) < len(nodes):
            raise ValueError(f"it has {len(nodes)} joints and only {len(matrices)} inverse bind matrices")
        return nodes, matrices[: len(nodes)]


def channels_of(document: Document, index: int) -> list[rig.Channel]:
    channels = []
    with document.entry("animations", index) as animation:
        for channel in animation["channels"]:
            target, sampler = channel["target"], animation["samplers"][channel["sampler"]]
            if (path := target["path"]) not in rig.PATHS or "node" not in target:
                what = "morph targets" if path == "weights" else "properties other than a node's transform"
                document.note(f"{what} keep their default values: their animation is ignored")
                continue
            with document.entry("nodes", target["node"]) as node:
                if "matrix" in node:
                    raise ValueError("it is animated and has a matrix, which glTF forbids")
            interpolation = sampler.get("interpolation", "LINEAR")
            if interpolation not in rig.INTERPOLATIONS:
                raise ValueError(f"{interpolation!r} is not an interpolation")
            times = floats(document, sampler["input"], "SCALAR")[:, 0]
            values = floats(document, sampler["output"], "VEC4" if path == "rotation" else "VEC3")
            if len(values) != len(times) * (3 if interpolation == "CUBICSPLINE" else 1):
                raise ValueError(f"a {interpolation} sampler has {len(times)} times and {len(values)} values")
            if (np.diff(times) < 0).any():
                raise ValueError("a sampler's times go backwards")
            channels.append(rig.Channel(target["node"], path, times, values, interpolation))
    return channels
