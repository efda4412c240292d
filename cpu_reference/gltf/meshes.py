"""One glTF primitive as a `Part`."""

from typing import Any

import numpy as np

from glports.cpu_reference.gltf.accessors import checked, floats, indices
from glports.cpu_reference.gltf.compression import DRACO, from_draco
from glports.cpu_reference.gltf.document import Document
from glports.cpu_reference.gltf.materials import Look
from glports.cpu_reference.gltf.normals import facets_of, repaired
from glports.cpu_reference.gltf.rig import MOST_INFLUENCES, Morph, Part
from glports.cpu_reference.gltf.srgb import encoded

TRIANGLES, STRIP, FAN = 4, 5, 6


class Vertices:
    """Reads a primitive's attributes, and those of its morph targets. One that is absent is all zeros."""

    def __init__(self, document: Document, count: int, look: Look) -> None:
        self.document = document
        self.count = count
        self.look = look
        self.uv_name = f"TEXCOORD_{look.uv_set}"

    def sized(self, values: np.ndarray, name: str) -> np.ndarray:
        if len(values) != self.count:
            raise ValueError(f"{name} has {len(values):,} elements and POSITION has {self.count:,}")
        return values

    def floats(self, source: Any, name: str, width: int, finite: bool = True) -> np.ndarray:
        if name not in source:
            return np.zeros((self.count, width))
        return self.sized(floats(self.document, source[name], f"VEC{width}", finite), name)

    def without_nan(self, source: Any, name: str, width: int) -> np.ndarray:
        values = self.floats(source, name, width, finite=False)
        if not np.isfinite(values).all():
            self.document.note(f"NaN and infinity in {name} are read as 0")
        return np.where(np.isfinite(values), values, 0)

    def uv(self, source: Any) -> np.ndarray:
        """Turned and scaled by the material's transform, but not yet moved."""
        return self.without_nan(source, self.uv_name, 2) @ self.look.uv_transform[:, :2].T

    def colours(self, source: Any, otherwise: float) -> np.ndarray:
        colours = np.full((self.count, 4), otherwise)
        if "COLOR_0" in source:
            with self.document.entry("accessors", source["COLOR_0"]) as accessor:
                width = 3 if accessor["type"] == "VEC3" else 4
            colours[:, :width] = self.floats(source, "COLOR_0", width)
        return colours

    def influences(self, attributes: Any, joints: int) -> tuple[np.ndarray, np.ndarray]:
        sets = range(max(sum(name.startswith("JOINTS_") for name in attributes), 1))
        if 4 * len(sets) > MOST_INFLUENCES:
            raise ValueError(
                f"it has {4 * len(sets):,} influences a vertex, and the limit is {MOST_INFLUENCES:,}"
            )
        document = self.document
        names = [(f"JOINTS_{n}", f"WEIGHTS_{n}") for n in sets]
        chosen = np.hstack(
            [
                self.sized(indices(document, attributes[name], "VEC4", "joint", 1 << 32), name)
                for name, _ in names
            ]
        )
        weights = np.hstack(
            [self.sized(floats(document, attributes[name], "VEC4"), name) for _, name in names]
        ).clip(0)
        if (idle := (chosen >= joints) & (weights == 0)).any():
            document.note("joints that are out of range are ignored where their weight is 0")
            chosen[idle] = 0
        weights[weights.sum(axis=1) == 0, 0] = 1  # otherwise the vertex would collapse to the origin
        return checked(chosen.astype(np.uint32), "joint", joints), weights


def sparse(number: int, deltas: np.ndarray) -> Morph:
    moved = np.flatnonzero(deltas.reshape(len(deltas), -1).any(axis=1))
    return Morph(number, moved, deltas[moved])


def part_of(
    document: Document, primitive: Any, look: Look, targets: range, joints: range, rigid: bool
) -> Part:
    """`targets` number its morph targets. `joints` are its skin's, or start at the one that it follows."""
    attributes = primitive["attributes"]
    if packed := primitive.get("extensions", {}).get(DRACO):
        decoded, order = from_draco(document.view(packed["bufferView"])[0], packed["attributes"])
        document.decoded |= {attributes[name]: values for name, values in decoded.items()}
        document.decoded[primitive.get("indices", -1)] = order
    position = floats(document, attributes["POSITION"], "VEC3")
    read = Vertices(document, len(position), look)
    triangles = triangles_of(document, primitive, read.count)

    # With no normals, glTF asks for flat faces. That takes copies of the vertices along each crease.
    if facets := None if "NORMAL" in attributes else facets_of(position, triangles):
        source, triangles, normal = facets.source, facets.triangles, facets.normals(position)
    else:
        source = np.arange(read.count)
        normal = repaired(document, read.floats(attributes, "NORMAL", 3, finite=False), position, triangles)

    morphs = []
    paint_morphs = []
    for number, target in zip(targets, primitive.get("targets", []), strict=False):
        if "POSITION" in target or ("NORMAL" in target and not facets):
            shift = read.floats(target, "POSITION", 3)
            turn = (
                facets.normals(position + shift) - normal if facets else read.without_nan(target, "NORMAL", 3)
            )
            morphs.append(sparse(number, np.stack([shift[source], turn], axis=1)))
        if read.uv_name in target or "COLOR_0" in target:
            paint_morphs.append(
                sparse(number, np.hstack([read.uv(target), read.colours(target, 0.0)])[source])
            )

    if rigid:
        chosen, weights = np.zeros((read.count, 1), np.int64), np.ones((read.count, 1))
    else:
        chosen, weights = read.influences(attributes, len(joints))
    colours = encoded(read.colours(attributes, 1.0))
    return Part(
        position=position[source],
        normal=normal,
        uv=read.uv(attributes)[source] + look.uv_transform[:, 2],
        triangles=triangles,
        joints=joints.start + chosen[source],
        weights=weights[source],
        colour=look.colour,
        texture=look.texture,
        rigid=rigid,
        colours=colours[source],
        cutoff=look.cutoff,
        double_sided=look.double_sided,
        morphs=morphs,
        paint_morphs=paint_morphs,
        source=source,
        emission=look.emission,
        emission_texture=look.emission_texture,
        unlit=look.unlit,
        # Exporters often ask to blend what is solid. Drawn as solid, it needs no sorting to look right.
        blended=look.blended and (bool(paint_morphs) or least_alpha(look, colours) < 1),
    )


def least_alpha(look: Look, colours: np.ndarray) -> float:
    return float(look.colour[3] * colours[:, 3].min() * look.texture.least_alpha)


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
