"""One glTF primitive as a `Part`."""

from typing import Any

import numpy as np

from glports.cpu_reference.gltf.accessors import floats, indices
from glports.cpu_reference.gltf.compression import DRACO, from_draco
from glports.cpu_reference.gltf.document import Document
from glports.cpu_reference.gltf.materials import Look, encoded
from glports.cpu_reference.gltf.rig import MOST_INFLUENCES, Morph, Part

TRIANGLES, STRIP, FAN = 4, 5, 6


def part_of(
    document: Document, primitive: Any, look: Look, targets: range, joints: range, rigid: bool
) -> Part:
    """`targets` number its morph targets. `joints` are its skin's, or the one that a rigid part follows."""
    attributes = primitive["attributes"]
    if packed := primitive.get("extensions", {}).get(DRACO):
        decoded, order = from_draco(document.view(packed["bufferView"])[0], packed["attributes"])
        document.decoded |= {attributes[name]: values for name, values in decoded.items()}
        document.decoded[primitive.get("indices", -1)] = order
    position = floats(document, attributes["POSITION"], "VEC3")
    count = len(position)

    def sized(values: np.ndarray, name: str) -> np.ndarray:
        if len(values) != count:
            raise ValueError(f"{name} has {len(values):,} elements and POSITION has {count:,}")
        return values

    def attribute(source: Any, name: str, kind: str) -> np.ndarray:
        return sized(floats(document, source[name], kind), name)

    def morph(number: int, target: Any) -> Morph:
        deltas = [
            attribute(target, name, "VEC3") if name in target else 0 * position
            for name in ("POSITION", "NORMAL")
        ]
        moved = np.flatnonzero(np.hstack(deltas).any(axis=1))
        return Morph(number, moved, np.stack(deltas, axis=1)[moved])

    morphs = [morph(*each) for each in zip(targets, primitive.get("targets", []), strict=False)]
    triangles = triangles_of(document, primitive, count)
    if "NORMAL" in attributes:
        normal = attribute(attributes, "NORMAL", "VEC3")
    else:
        normal = face_normals(position, triangles)
    uv_name = f"TEXCOORD_{look.uv_set}"
    uv = attribute(attributes, uv_name, "VEC2") if uv_name in attributes else np.zeros((count, 2))
    uv = uv @ look.uv_transform[:, :2].T + look.uv_transform[:, 2]
    colours = np.ones((count, 4))
    if "COLOR_0" in attributes:
        with document.entry("accessors", attributes["COLOR_0"]) as accessor:
            width = 3 if accessor["type"] == "VEC3" else 4
        colours[:, :width] = attribute(attributes, "COLOR_0", f"VEC{width}")

    if rigid:
        chosen = np.zeros((count, 1), np.int64)
        weights = np.ones((count, 1))
    else:
        sets = range(max(sum(name.startswith("JOINTS_") for name in attributes), 1))
        if 4 * len(sets) > MOST_INFLUENCES:
            raise ValueError(
                f"it has {4 * len(sets):,} influences a vertex, and the limit is {MOST_INFLUENCES:,}"
            )
        names = [f"JOINTS_{n}" for n in sets]
        chosen = np.hstack(
            [sized(indices(document, attributes[n], "VEC4", "joint", len(joints)), n) for n in names]
        )
        weights = np.hstack([attribute(attributes, f"WEIGHTS_{n}", "VEC4") for n in sets]).clip(0)
        weights[weights.sum(axis=1) == 0, 0] = 1  # otherwise the vertex would collapse to the origin
    mesh = position, normal, uv, triangles, joints.start + chosen, weights
    return Part(
        *mesh, look.colour, look.texture, rigid, encoded(colours), look.cutoff, look.double_sided, morphs
    )


def triangles_of(document: Document, primitive: Any, count: int) -> np.ndarray:
    if "indices" in primitive:
        order = indices(document, primitive["indices"], "SCALAR", "vertex", count)[:, 0]
    else:
        order = np.arange(count)
    mode = primitive.get("mode", TRIANGLES)
    n = np.arange(len(order) - 2)
    if mode == TRIANGLES:
        return order[: len(order) // 3 * 3].reshape(-1, 3)
    if mode == STRIP:  # every other triangle is turned over, so that all face one way
        return order[np.column_stack([n, n + 1 + n % 2, n + 2 - n % 2])]
    if mode == FAN:
        return order[np.column_stack([n + 1, n + 2, 0 * n])]
    document.note("points and lines are posed but not drawn")
    return np.empty((0, 3), np.int64)


def face_normals(position: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each vertex takes the mean of its triangles, by area: flat wherever vertices are not shared."""
    a, b, c = position[triangles.T]
    normal = np.zeros_like(position)
    np.add.at(normal, triangles, np.cross(b - a, c - a)[:, None])
    lengths = np.linalg.norm(normal, axis=1, keepdims=True)
    return np.where(lengths > 0, normal, (0, 0, 1)) / np.where(lengths > 0, lengths, 1)
