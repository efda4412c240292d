"""A glTF animation as `Channel`s, for the nodes of its own file or for those of another."""

from collections.abc import Iterable, Mapping

import numpy as np
from pyglm import glm

from glports.cpu_reference.errors import CannotRun, nearest
from glports.cpu_reference.files.names import printable
from glports.cpu_reference.gltf import rig
from glports.cpu_reference.gltf.accessors import floats
from glports.cpu_reference.gltf.document import Document

KINDS = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}


def names_of(document: Document, kind: str) -> list[str]:
    """One that has no name goes by its number."""
    return [str(entry.get("name", n)) for n, entry in enumerate(document.all(kind))]


def clip_names(document: Document) -> list[str]:
    return names_of(document, "animations")


def some_of(names: Iterable[str], most: int = 12) -> str:
    listed = [printable(name) for name in names]
    return ", ".join(listed[:most]) + f" and {len(listed) - most:,} more" * (len(listed) > most)


def index_among(kind: str, wanted: str | int, names: list[str]) -> int:
    """A name comes before a number."""
    if isinstance(wanted, str) and wanted in names:
        return names.index(wanted)
    if str(wanted).isdecimal() and int(wanted) < len(names):
        return int(wanted)
    listed = ", ".join(f"{printable(name)} ({index})" for index, name in enumerate(names))
    raise CannotRun(
        f"unknown {kind} {wanted!r}; "
        + (f"choose from: {listed}{nearest(wanted, names)}" if names else "the file has none")
    )


def namesakes(source: Document, model: Document) -> dict[int, int]:
    """For each node of the source, the model's of that name. Nodes that share a name pair off in order."""
    waiting: dict[str, list[int]] = {}
    for index, node in reversed(list(enumerate(model.all("nodes")))):
        if "name" in node:
            waiting.setdefault(str(node["name"]), []).append(index)
    return {
        index: found.pop()
        for index, node in enumerate(source.all("nodes"))
        if "name" in node and (found := waiting.get(str(node["name"])))
    }


def channels_of(
    document: Document, index: int, targets: Mapping[int, range], matches: Mapping[int, int] | None = None
) -> list[rig.Channel]:
    """`targets` are the numbers of each node's morph targets. `matches` lead to another file's nodes."""
    channels = []
    keys = 0
    matched = set()
    unmatched = {}
    with document.entry("animations", index) as animation:
        for channel in animation["channels"]:
            target = channel["target"]
            sampler = animation["samplers"][channel["sampler"]]
            if (path := target["path"]) not in KINDS or "node" not in target:
                document.note("animation of anything but transforms and morph weights is ignored")
                continue
            with document.entry("nodes", number := target["node"]) as node:
                if "matrix" in node and path != "weights":
                    raise ValueError("it is animated and has a matrix, which glTF forbids")
                if matches is not None and number not in matches:
                    unmatched[number] = str(node.get("name", f"nodes[{number}], which has no name"))
                    continue
            matched.add(number := number if matches is None else matches[number])
            # One channel of weights drives all of a node's targets. Here each gets a channel of its own.
            driven = targets.get(number, ()) if path == "weights" else [number]
            if not driven:
                continue
            if (interpolation := sampler.get("interpolation", "LINEAR")) not in rig.INTERPOLATIONS:
                raise ValueError(f"{interpolation!r} is not an interpolation")
            times = floats(document, sampler["input"], "SCALAR")[:, 0]
            if (keys := keys + len(times) * len(driven)) > rig.MOST_KEYS:
                raise ValueError(f"it has more than the limit of {rig.MOST_KEYS:,} keys")
            values = floats(document, sampler["output"], KINDS[path])
            if len(values) != len(times) * len(driven) * (3 if interpolation == "CUBICSPLINE" else 1):
                if matches is not None and path == "weights":
                    document.note("weights are ignored where the model has another number of morph targets")
                    continue
                raise ValueError(f"a {interpolation} sampler has {len(times)} times and {len(values)} values")
            if (np.diff(times) < 0).any():
                raise ValueError("a sampler's times go backwards")
            channels += [
                rig.Channel(each, path, times, values[n :: len(driven)], interpolation)
                for n, each in enumerate(driven)
            ]
        if unmatched and not matched:
            raise ValueError(f"the model has none of the nodes that it moves: {some_of(unmatched.values())}")
    if unmatched:
        document.note(f"these nodes match none of the model's by name: {some_of(unmatched.values(), 100)}")
    return channels


def make_animatable(nodes: rig.Rig, channels: Iterable[rig.Channel]) -> None:
    """Another file's clip may drive a node that has a matrix. That is taken apart into T, R and S."""
    for node in {channel.node for channel in channels if channel.path != "weights"}:
        matrix = nodes["node_matrix"][node]
        if (matrix == np.identity(4)).all():
            continue
        scale = np.linalg.norm(matrix[:3, :3], axis=0)
        scale[0] *= -1 if np.linalg.det(matrix) < 0 else 1
        turn = glm.quat_cast(glm.dmat3(*(matrix[:3, :3] / np.where(scale, scale, 1)).T.flat))
        nodes["node_trs"][node] = (*matrix[:3, 3], 0), (turn.x, turn.y, turn.z, turn.w), (*scale, 0)
        nodes["node_matrix"][node] = np.identity(4)
