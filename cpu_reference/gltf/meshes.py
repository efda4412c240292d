"""One glTF primitive as a `Part`."""

from typing import Any

import numpy as np

from glports.cpu_reference.gltf.accessors import checked, floats, indices
from glports.cpu_reference.gltf.compression import DRACO, from_draco
from glports.cpu_reference.gltf.document import Document
from glports.cpu_reference.gltf.materials import Coordinates, Look
from glports.cpu_reference.gltf.normals import facets_of, repaired
from glports.cpu_reference.gltf.rig import MAPS, MOST_INFLUENCES, Morph, Part
from glports.cpu_reference.gltf.srgb import encoded
from glports.cpu_reference.gltf.tangents import TangentGroups

TRIANGLES, STRIP, FAN = 4, 5, 6


class Vertices:
    """Reads a primitive's attributes, and those of its morph targets. One that is absent is all zeros."""

    def __init__(self, document: Document, count: int) -> None:
        self.document = document
        self.count = count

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

    def uv(self, source: Any, coordinates: Coordinates, is_morph: bool = False) -> np.ndarray:
        """Through the material's transform, which turns and scales a morph, but does not move it."""
        linear, offset = np.hsplit(np.array(coordinates.transform), [2])
        uv = self.without_nan(source, f"TEXCOORD_{coordinates.uv_set}", 2) @ linear.T
        return uv if is_morph else uv + offset.T

    def tangents(self, attributes: Any) -> np.ndarray | None:
        """The file's own, if it has some that can be used. Without normals, glTF says to ignore them."""
        if "TANGENT" not in attributes or "NORMAL" not in attributes:
            return None
        with self.document.entry("accessors", attributes["TANGENT"]) as accessor:
            has_sides = accessor["type"] == "VEC4"
        given = self.floats(attributes if has_sides else {}, "TANGENT", 4, finite=False)
        along, side = np.hsplit(given, [3])
        lengths = np.linalg.norm(along, axis=1, keepdims=True)
        if not ((lengths > 1e-12) & np.isfinite(lengths + side)).all():
            self.document.note(
                "a mesh has tangents that are zero or NaN or lack a w, so all of its tangents are made anew"
            )
            return None
        return np.hstack([along / lengths, np.where(side < 0, -1, 1)])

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
    read = Vertices(document, len(position))
    triangles = triangles_of(document, primitive, read.count)

    # With no normals, glTF asks for flat faces. That takes copies of the vertices along each crease.
    if facets := None if "NORMAL" in attributes else facets_of(position, triangles):
        source, triangles, normal = facets.source, facets.triangles, facets.normals(position)
    else:
        source = np.arange(read.count)
        normal = repaired(document, read.floats(attributes, "NORMAL", 3, finite=False), position, triangles)

    uvs = [read.uv(attributes, each) for each in look.coordinates]
    for name in (f"TEXCOORD_{each.uv_set}" for each in look.coordinates if look.has_textures):
        if name not in attributes:
            document.note(f"a mesh has a texture but no {name}, so it shows only the texture's corner")

    # A normal map needs tangents. Making them takes more copies, where a texture's mirror image starts.
    kept, groups = np.arange(len(source)), None
    tangent = read.tangents(attributes) if look.finish.normal_texture else None
    if look.finish.normal_texture and tangent is None:
        uv = uvs[look.finish.uv_sets[MAPS.index("normal")]]
        groups = TangentGroups(position[source], normal, uv[source], triangles)
        kept, triangles, tangent = groups.source, groups.triangles, groups.at_rest
        source, normal = source[kept], normal[kept]

    morphs = []
    paint_morphs = []
    tangent_morphs = []
    first_uv, *second_uv = (f"TEXCOORD_{each.uv_set}" for each in look.coordinates)
    for number, target in zip(targets, primitive.get("targets", []), strict=False):
        if "POSITION" in target or ("NORMAL" in target and not facets):
            shift = read.floats(target, "POSITION", 3)
            if facets:
                turn = facets.normals(position + shift)[kept] - normal
            else:
                turn = read.without_nan(target, "NORMAL", 3)[source]
            morphs.append(sparse(number, np.stack([shift[source], turn], axis=1)))
            if groups:
                morphed = groups.tangents((position + shift)[source], normal + turn)
                tangent_morphs.append(sparse(number, (morphed - groups.at_rest)[:, :3]))
        if "TANGENT" in target and tangent is not None and not groups:
            tangent_morphs.append(sparse(number, read.without_nan(target, "TANGENT", 3)))
        if first_uv in target or "COLOR_0" in target:
            paint = read.uv(target, look.coordinates[0], is_morph=True), read.colours(target, 0.0)
            paint_morphs.append(sparse(number, np.hstack(paint)[source]))
        if any(name in target for name in second_uv):
            document.note("morph targets move only the first of a material's two texture coordinates")

    if rigid:
        chosen, weights = np.zeros((read.count, 1), np.int64), np.ones((read.count, 1))
    else:
        chosen, weights = read.influences(attributes, len(joints))
    colours = encoded(read.colours(attributes, 1.0))
    return Part(
        position=position[source],
        normal=normal,
        uv=uvs[0][source],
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
        finish=look.finish,
        second_uv=uvs[1][source] if second_uv else 0.0,
        tangent=0.0 if tangent is None else tangent,
        tangent_morphs=tangent_morphs,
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
