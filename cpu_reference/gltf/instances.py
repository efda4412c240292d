"""EXT_mesh_gpu_instancing: a node that shows its mesh many times. Each copy gets a joint of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glports.cpu_reference.gltf import rig
from glports.cpu_reference.gltf.accessors import floats
from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.gltf.document import Document

INSTANCING = "EXT_mesh_gpu_instancing"


def attributes_of(node: Any) -> dict[str, Any]:
    return dict(node.get("extensions", {}).get(INSTANCING, {}).get("attributes", {}))


def instances_of(document: Document, node: Any) -> np.ndarray:
    """The matrix of each copy, which comes before the node's own. An ordinary node has one."""
    attributes = attributes_of(node)
    found = {
        row: floats(document, attributes[name], kind)
        for row, (name, kind) in enumerate(
            {"TRANSLATION": "VEC3", "ROTATION": "VEC4", "SCALE": "VEC3"}.items()
        )
        if name in attributes
    }
    if not found:
        return np.identity(4)[None]
    if len(counts := {len(values) for values in found.values()}) > 1:
        raise ValueError(f"the attributes of its {INSTANCING} differ in their counts")
    copies = rig.nodes_at_rest([-1] * counts.pop())
    for row, values in found.items():
        copies["node_trs"][:, row, : values.shape[1]] = values
    return world_matrices(copies, copies["node_trs"])


def repeated(part: rig.Part, mirrored: np.ndarray) -> rig.Part:
    """A copy for each entry of `mirrored`, each on the joint after that of the one before.

    A mirror turns triangles over, so glTF counts their other side as the front.
    """
    copies = len(mirrored)
    triangles = np.where(mirrored[:, None, None], part.triangles[:, ::-1], part.triangles)
    if copies == 1:
        return replace(part, triangles=triangles[0])
    count = len(part.position)
    firsts = count * np.arange(copies)[:, None]

    def tiled(values: Any) -> np.ndarray:
        return np.concatenate([values] * copies) if np.ndim(values) else values

    def moved(morphs: Sequence[rig.Morph]) -> list[rig.Morph]:
        return [
            rig.Morph(each.target, (firsts + each.vertices).ravel(), tiled(each.deltas)) for each in morphs
        ]

    return replace(
        part,
        position=tiled(part.position),
        normal=tiled(part.normal),
        uv=tiled(part.uv),
        second_uv=tiled(part.second_uv),
        tangent=tiled(part.tangent),
        colours=tiled(part.colours),
        weights=tiled(part.weights),
        joints=tiled(part.joints) + np.arange(copies).repeat(count)[:, None],
        triangles=(firsts[..., None] + triangles).reshape(-1, 3),
        morphs=moved(part.morphs),
        paint_morphs=moved(part.paint_morphs),
        tangent_morphs=moved(part.tangent_morphs),
        source=(firsts + rig.sources_of(part)).ravel(),
    )
