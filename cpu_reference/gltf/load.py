"""One scene of a glTF file, with one of its clips, as a `Rig`."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf import rig
from glports.cpu_reference.gltf.animation import joint_matrices, world_matrices
from glports.cpu_reference.gltf.budget import spend_on_clip, spend_on_views
from glports.cpu_reference.gltf.clips import (
    channels_of,
    clip_names,
    index_among,
    make_animatable,
    names_of,
    namesakes,
    some_of,
)
from glports.cpu_reference.gltf.compression import DRACO, MESHOPT
from glports.cpu_reference.gltf.document import BadModel, Document, Textures, numbers
from glports.cpu_reference.gltf.gather import Meshes
from glports.cpu_reference.gltf.instances import INSTANCING
from glports.cpu_reference.gltf.materials import STRENGTH, UNLIT

UNDERSTOOD = (
    "KHR_mesh_quantization", "KHR_texture_transform", "EXT_texture_webp",
    DRACO, *MESHOPT, INSTANCING, UNLIT, STRENGTH,
)  # fmt: skip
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
    nodes: Sequence[str] = ()  # their names
    every_clip: Sequence[rig.Rig] = ()  # if they were asked for. `rig | every_clip[n]` plays clip n


class Remix(NamedTuple):
    """What a user can change of a model."""

    animations: Path | None = None  # a file whose clips take the place of the model's own
    blend_clip: str | int | None = None  # a second clip, to mix with the first
    blend: float = 0.5  # the share of that second clip
    hide: Sequence[str] = ()  # nodes, by name or index, whose meshes and whose children's are left out


AS_IT_IS = Remix()


def load(
    path: Path,
    clip: str | int | None = None,
    first_clip_by_default: bool = False,
    scene: str | None = None,
    remix: Remix = AS_IT_IS,
    textures: Textures = "needed",
    every_clip: bool = False,
) -> Model:
    """`clip` and `scene` are names or indices. With no clip, the nodes keep their own transforms.

    Vertices come in the order of nodes, then of primitives, then of the POSITION accessor. A primitive with
    no normals, or no tangents, may have copies of its vertices after those: see `vertex_source` in rig.py.
    """
    document = Document(path, textures)
    source = Document(remix.animations) if remix.animations else document
    with source.at(""):
        clips = clip_names(source)
        clip = 0 if clip is None and first_clip_by_default and clips else clip
        chosen, second = (
            None if each is None else index_among("clip", each, clips) for each in (clip, remix.blend_clip)
        )
        if source is not document:
            if not clips:
                raise ValueError("it has no clips")
            spend_on_views(source)
        wanted = range(len(clips)) if every_clip else [each for each in {chosen, second} if each is not None]
        for index in wanted:
            spend_on_clip(source, index)

    with document.at(""), np.errstate(all="ignore"):  # overflow is found by validate()
        note_extensions(document)
        spend_on_views(document)
        nodes = nodes_of(document)
        at_rest = world_matrices(nodes, nodes["node_trs"])  # finds a cycle, while the file can still be named
        meshes = Meshes(document, nodes["node_parent"], at_rest)
        meshes.add_all(without(document, shown_nodes(document, nodes["node_parent"], scene), remix.hide))

        with source.at(""):
            matches = None if source is document else namesakes(source, document)
            channels = {}
            for index in wanted:
                try:
                    channels[index] = channels_of(source, index, meshes.targets, matches)
                except BadModel as error:
                    raise BadModel(f"{error}, in the clip {clips[index]!r}") from error
        make_animatable(nodes, chain(*channels.values()))
        own = [] if chosen is None else channels[chosen]
        arrays = rig.assemble(nodes, meshes.parts, own, meshes.joints(), meshes.morph_weights)
        if second is not None:
            arrays = rig.with_other_clip(arrays, "blend_", rig.clip_arrays(channels[second]), remix.blend)
        rig.validate(arrays)
        all_clips = [rig.clip_arrays(each) for each in channels.values()] if every_clip else []
        for each in all_clips:
            rig.validate_clip(arrays | each)
        joint_matrices(arrays, 0.0)
    borrowed = [f"in {source.path.name}, {note}" for note in source.notes if source is not document]
    return Model(arrays, clips, chosen, [*document.notes, *borrowed], names_of(document, "nodes"), all_clips)


def note_extensions(document: Document) -> None:
    required = document.all("extensionsRequired")
    for extension in required + document.all("extensionsUsed"):
        if extension in UNDERSTOOD:
            continue
        if extension.startswith(ONLY_THE_LOOK):
            document.note(f"{extension} is approximated by glTF's core material")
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


class Node(NamedTuple):
    """A line of a file's hierarchy."""

    number: int
    name: str
    depth: int
    has_mesh: bool


def tree_of(document: Document) -> list[Node]:
    """Every node, each followed by its children."""
    names = names_of(document, "nodes")
    waiting = [(root, 0) for root in np.flatnonzero(nodes_of(document)["node_parent"] < 0).tolist()[::-1]]
    tree = []
    while waiting:
        number, depth = waiting.pop()
        node = document.json["nodes"][number]
        tree.append(Node(number, names[number], depth, "mesh" in node))
        waiting += [(child, depth + 1) for child in reversed(dict.fromkeys(node.get("children", [])))]
    return tree


def shown_nodes(document: Document, parents: np.ndarray, wanted: str | None) -> list[int]:
    names = names_of(document, "scenes")
    if names or wanted is not None:
        index = document.json.get("scene", 0) if wanted is None else index_among("scene", wanted, names)
        with document.entry("scenes", index) as scene:
            waiting = [document.index("nodes", node) for node in scene.get("nodes", [])]
        if len(names) > 1 and wanted is None:
            document.note(
                f"only the default scene is shown; glports run --scene takes any of: {', '.join(names)}"
            )
    else:
        waiting = np.flatnonzero(parents < 0).tolist()
    return sorted(descendants(document, waiting))


def descendants(document: Document, nodes: Iterable[int]) -> set[int]:
    """The nodes themselves included."""
    waiting = list(nodes)
    reached = set()
    while waiting:
        if (index := waiting.pop()) not in reached:
            reached.add(index)
            waiting += document.json["nodes"][index].get("children", [])
    return reached


def without(document: Document, shown: list[int], hide: Sequence[str]) -> list[int]:
    """A name stands for every node that has it. A hidden node still moves whatever is skinned to it."""
    names = names_of(document, "nodes")
    holders = {index for index in shown if "mesh" in document.json["nodes"][index]}
    hidden: set[int] = set()
    for wanted in hide:
        named = [index for index, name in enumerate(names) if name == wanted]
        if not named and not (wanted.isdecimal() and int(wanted) < len(names)):
            meshes = some_of((names[index] for index in sorted(holders)), 40)
            raise CannotRun(f"unknown node {wanted!r}; these have meshes: {meshes}")
        below = descendants(document, named or [int(wanted)])
        if not below & holders:
            document.note(f"hiding {wanted!r} changes nothing: neither it nor a node below it shows a mesh")
        hidden |= below
    if holders and holders <= hidden:
        raise CannotRun("hiding those nodes leaves no mesh to show")
    return [index for index in shown if index not in hidden]
