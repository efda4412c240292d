"""One scene of a glTF file, with one of its clips, as a `Rig`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.gltf import rig
from glports.cpu_reference.gltf.animation import joint_matrices, world_matrices
from glports.cpu_reference.gltf.clips import channels_of, clip_names, index_among
from glports.cpu_reference.gltf.compression import DRACO, MESHOPT
from glports.cpu_reference.gltf.document import Document, numbers
from glports.cpu_reference.gltf.gather import Meshes

UNDERSTOOD = ("KHR_mesh_quantization", "KHR_texture_transform", "EXT_texture_webp", DRACO, *MESHOPT)
ONLY_THE_LOOK = tuple(
    f"{maker}_{what}"
    for maker in ("KHR", "EXT", "MSFT", "ADOBE")
    for what in ("material", "texture", "lights")
)


class Model(NamedTuple):
    """What was read from a glTF file."""

    rig: rig.Rig
    clips: list[str]
    clip: int | None  # the one in the rig
    notes: list[str]  # what was ignored


def load(
    path: Path, clip: str | int | None = None, first_clip_by_default: bool = False, scene: str | None = None
) -> Model:
    """`clip` and `scene` are names or indices. With no clip, the nodes keep their own transforms.

    Vertices come in the order of nodes, then of primitives, then of the POSITION accessor.
    """
    document = Document(path)
    with document.at(""), np.errstate(all="ignore"):  # overflow is found by validate()
        note_extensions(document)
        clips = clip_names(document)
        chosen = (
            index_among("clip", clip, clips)
            if clip is not None
            else 0
            if first_clip_by_default and clips
            else None
        )
        nodes = nodes_of(document)
        at_rest = world_matrices(nodes, nodes["node_trs"])  # finds a cycle, while the file can still be named
        meshes = Meshes(document, nodes["node_parent"], at_rest)
        meshes.add_all(shown_nodes(document, nodes["node_parent"], scene))
        channels = [] if chosen is None else channels_of(document, chosen, meshes.targets)
        arrays = rig.assemble(nodes, meshes.parts, channels, meshes.joints(), meshes.morph_weights)
        rig.validate(arrays)
        joint_matrices(arrays, 0.0)
    return Model(arrays, clips, chosen, list(document.notes))


def note_extensions(document: Document) -> None:
    required = document.all("extensionsRequired")
    for extension in required + document.all("extensionsUsed"):
        if extension in UNDERSTOOD:
            continue
        if extension.startswith(ONLY_THE_LOOK):
            document.note(f"{extension} is approximated by a diffuse colour and texture")
        elif extension in required:
            raise ValueError(f"it requires {extension}, which is not read; export the model without it")
        else:
            document.note(f"the extension {extension} is ignored")


def nodes_of(document: Document) -> dict[str, np.ndarray]:
    if (count := len(document.all("nodes"))) > rig.MOST_JOINTS:
        raise ValueError(f"it has {count:,} nodes, and the limit is {rig.MOST_JOINTS:,}")
    nodes = rig.nodes_at_rest([-1] * count)
    for index in range(count):
        with document.entry("nodes", index) as node:
            for child in node.get("children", []):
                if nodes["node_parent"][document.index("nodes", child)] not in (-1, index):
                    raise ValueError(
                        f"its child nodes[{child}] already has a parent, or the hierarchy has a cycle"
                    )
                nodes["node_parent"][child] = index
            if "matrix" in node:
                nodes["node_matrix"][index] = numbers(node, "matrix", 16).reshape(4, 4).T
                continue
            for row, (path, size) in enumerate(zip(rig.PATHS, (3, 4, 3), strict=False)):
                if path in node:
                    nodes["node_trs"][index, row, :size] = numbers(node, path, size)
    return nodes


def shown_nodes(document: Document, parents: np.ndarray, wanted: str | None) -> list[int]:
    names = [str(scene.get("name", n)) for n, scene in enumerate(document.all("scenes"))]
    if names or wanted is not None:
        index = document.json.get("scene", 0) if wanted is None else index_among("scene", wanted, names)
        with document.entry("scenes", index) as scene:
            waiting = [document.index("nodes", node) for node in scene.get("nodes", [])]
        if len(names) > 1 and wanted is None:
            document.note(f"only the default scene is shown; --scene takes any of: {', '.join(names)}")
    else:
        waiting = np.flatnonzero(parents < 0).tolist()
    reached = set()
    while waiting:
        if (index := waiting.pop()) not in reached:
            reached.add(index)
            waiting += document.json["nodes"][index].get("children", [])
    return sorted(reached)
