"""A scene's primitives, with one list of joints and one of morph targets for them all."""

from typing import Any

import numpy as np

from glports.cpu_reference.gltf import rig
from glports.cpu_reference.gltf.accessors import floats
from glports.cpu_reference.gltf.animation import is_mirror
from glports.cpu_reference.gltf.budget import spend_on_meshes
from glports.cpu_reference.gltf.document import Document, numbers
from glports.cpu_reference.gltf.instances import instances_of, repeated
from glports.cpu_reference.gltf.materials import PLAIN, look_of
from glports.cpu_reference.gltf.meshes import part_of


class Meshes:
    """Collects a scene's primitives, and numbers their joints and morph targets as it goes."""

    def __init__(self, document: Document, parents: np.ndarray, at_rest: np.ndarray) -> None:
        self.document = document
        self.parents = parents
        self.at_rest = at_rest
        self.parts: list[rig.Part] = []
        self.skeletons: list[rig.Joints] = []
        self.joint_count = self.morphs = 0
        self.skins: dict[int, range] = {}
        self.textures: dict[tuple[int, bool], rig.Texture | None] = {}
        self.targets: dict[int, range] = {}  # by node
        self.morph_weights: list[float] = []

    def add_all(self, shown: list[int]) -> None:
        document = self.document
        holders = [index for index in shown if "mesh" in document.json["nodes"][index]]
        spend_on_meshes(document, holders, with_textures=document.textures != "unused")
        for index in holders:
            with document.entry("nodes", index) as node, document.entry("meshes", node["mesh"]) as mesh:
                count = max((len(each.get("targets", [])) for each in mesh["primitives"]), default=0)
                weights = [*node.get("weights", mesh.get("weights", [])), *[0] * count][:count]
                self.targets[index] = range(len(self.morph_weights), len(self.morph_weights) + count)
                self.morph_weights += numbers({"weights": weights}, "weights", count).tolist()
                for primitive in mesh["primitives"]:
                    if "POSITION" in primitive["attributes"]:  # glTF says to skip one that has none
                        self.add(index, node, primitive)
        if not self.parts:
            advice = (
                "; to play its clips on a model, give it as --animations, or as a Character's animations="
                if document.all("animations")
                else ""
            )
            raise ValueError(f"its scene has no mesh{advice}")

    def add(self, index: int, node: Any, primitive: Any) -> None:
        # A skinned mesh ignores its node's transform. Each instance of a rigid one has a joint at that node.
        if rigid := "skin" not in node or "JOINTS_0" not in primitive["attributes"]:
            instances = instances_of(self.document, node)
            joints = self.add_joints([index] * len(instances), instances)
        elif (joints := self.skins.get(node["skin"], range(0))) == range(0):
            joints = self.skins[node["skin"]] = self.add_joints(*skin_of(self.document, node["skin"]))
        look = (
            look_of(self.document, primitive["material"], self.textures) if "material" in primitive else PLAIN
        )
        part = part_of(self.document, primitive, look, self.targets[index], joints, rigid)

        # One joint decides whether a part is mirrored. `Batches` in skinning_compute/inputs.py asks the same.
        skeleton = next(each for each in self.skeletons[::-1] if each.first == joints.start)
        vertex = part.triangles[0, 1] if len(part.triangles) else 0
        deciding = (
            slice(None) if rigid else [part.joints[vertex, part.weights[vertex].argmax()] - joints.start]
        )
        matrices = self.at_rest[skeleton.node[deciding]] @ skeleton.inverse_bind[deciding]
        self.parts.append(part := repeated(part, is_mirror(matrices)))
        self.morphs += sum(
            len(morph.vertices) for morph in (*part.morphs, *part.paint_morphs, *part.tangent_morphs)
        )
        if self.morphs > rig.MOST_MORPHS:
            raise ValueError(
                f"its morph targets move more than the limit of {rig.MOST_MORPHS:,} vertices in all"
            )

    def add_joints(self, nodes: list[int], inverse_bind: np.ndarray) -> range:
        first = self.joint_count
        self.joint_count = self.joint_count + len(nodes)
        if self.joint_count > rig.MOST_JOINTS:
            raise ValueError(f"it takes the scene past the limit of {rig.MOST_JOINTS:,} joints")
        numbered = {node: first + n for n, node in enumerate(nodes)}
        above: dict[int, int] = {-1: -1, **numbered}  # each node's nearest joint, found once
        parents = []
        for node in nodes if len(numbered) > 1 else ():
            passed = [int(self.parents[node])]
            while passed[-1] not in above:
                passed.append(int(self.parents[passed[-1]]))
            above |= dict.fromkeys(passed, above[passed[-1]])
            parents.append(above[passed[0]])
        self.skeletons.append(
            rig.Joints(np.array(nodes), inverse_bind, np.array(parents or [-1] * len(nodes)), first)
        )
        return range(first, self.joint_count)

    def joints(self) -> rig.Joints:
        return rig.Joints._make([*map(np.concatenate, list(zip(*self.skeletons, strict=True))[:3]), 0])


def skin_of(document: Document, index: Any) -> tuple[list[int], np.ndarray]:
    with document.entry("skins", index) as skin:
        if not (nodes := [document.index("nodes", joint) for joint in skin["joints"]]):
            raise ValueError("it has no joints")
        if "inverseBindMatrices" not in skin:
            return nodes, np.tile(np.identity(4), (len(nodes), 1, 1))
        matrices = floats(document, skin["inverseBindMatrices"], "MAT4").reshape(-1, 4, 4).transpose(0, 2, 1)
        if len(matrices) < len(nodes):
            raise ValueError(f"it has {len(nodes)} joints and only {len(matrices)} inverse bind matrices")
        return nodes, matrices[: len(nodes)]
