"""A glTF animation as `Channel`s."""

from collections.abc import Mapping

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf import rig
from glports.cpu_reference.gltf.accessors import floats
from glports.cpu_reference.gltf.document import Document

KINDS = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}


def clip_names(document: Document) -> list[str]:
    return [str(animation.get("name", n)) for n, animation in enumerate(document.all("animations"))]


def index_among(kind: str, wanted: str | int, names: list[str]) -> int:
    """A name comes before a number."""
    if isinstance(wanted, str) and wanted in names:
        return names.index(wanted)
    if str(wanted).isdecimal() and int(wanted) < len(names):
        return int(wanted)
    listed = ", ".join(f"{name} ({index})" for index, name in enumerate(names))
    raise CannotRun(
        f"unknown {kind} {wanted!r}; " + (f"choose from: {listed}" if names else "the file has none")
    )


def channels_of(document: Document, index: int, targets: Mapping[int, range]) -> list[rig.Channel]:
    """`targets` are the numbers of each node's morph targets."""
    channels = []
    keys = 0
    with document.entry("animations", index) as animation:
        for channel in animation["channels"]:
            target = channel["target"]
            sampler = animation["samplers"][channel["sampler"]]
            if (path := target["path"]) not in KINDS or "node" not in target:
                document.note("animation of anything but transforms and morph weights is ignored")
                continue
            with document.entry("nodes", target["node"]) as node:
                if "matrix" in node and path != "weights":
                    raise ValueError("it is animated and has a matrix, which glTF forbids")
            # One channel of weights drives all of a node's targets. Here each gets a channel of its own.
            driven = targets.get(target["node"], ()) if path == "weights" else [target["node"]]
            if not driven:
                continue
            if (interpolation := sampler.get("interpolation", "LINEAR")) not in rig.INTERPOLATIONS:
                raise ValueError(f"{interpolation!r} is not an interpolation")
            times = floats(document, sampler["input"], "SCALAR")[:, 0]
            if (keys := keys + len(times) * len(driven)) > rig.MOST_KEYS:
                raise ValueError(f"it has more than the limit of {rig.MOST_KEYS:,} keys")
            values = floats(document, sampler["output"], KINDS[path])
            if len(values) != len(times) * len(driven) * (3 if interpolation == "CUBICSPLINE" else 1):
                raise ValueError(f"a {interpolation} sampler has {len(times)} times and {len(values)} values")
            if (np.diff(times) < 0).any():
                raise ValueError("a sampler's times go backwards")
            channels += [
                rig.Channel(each, path, times, values[n :: len(driven)], interpolation)
                for n, each in enumerate(driven)
            ]
    return channels
