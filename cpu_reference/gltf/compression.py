"""Draco and meshopt data. Draco's decoder comes with the extra `compressed`."""

from importlib import import_module
from typing import Any

import meshopt
import numpy as np

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
# The strides that each filter takes.
FILTERS = {"OCTAHEDRAL": (4, 8), "QUATERNION": (8,), "EXPONENTIAL": range(4, 257, 4), "COLOR": (4, 8)}
MOST_BYTES = 1 << 29  # in one view, once decoded
BEST_RATIO = 4096  # decoded bytes for each stored one: more than meshopt can reach, even on zeros


def decoder(module: str, extension: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(f"{extension} needs {module}: pip install 'glports[compressed]'") from error


def from_draco(contents: memoryview, attributes: dict[str, int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each attribute by name, and the indices."""
    draco = decoder("DracoPy", DRACO)
    try:
        mesh = draco.decode(bytes(contents))
        found = {name: mesh.get_attribute_by_unique_id(number)["data"] for name, number in attributes.items()}
    except (draco.FileTypeException, TypeError) as error:
        raise ValueError(f"its Draco data is damaged, or lacks an attribute ({error})") from error
    return found, np.reshape(getattr(mesh, "faces", []), (-1, 1))


def from_meshopt(contents: memoryview, count: int, stride: int, mode: str, filtered: str) -> memoryview:
    strides = {"ATTRIBUTES": range(4, 257, 4), "TRIANGLES": (2, 4), "INDICES": (2, 4)}.get(mode, ())
    takes_filter = mode == "ATTRIBUTES" and filtered in FILTERS and stride in FILTERS[filtered]
    if (
        stride not in strides
        or not (filtered == "NONE" or takes_filter)
        or (mode == "TRIANGLES" and count % 3)
    ):
        raise ValueError(
            f"meshopt has no mode {mode!r} with filter {filtered!r}, stride {stride} and count {count}"
        )
    if count * stride > min(MOST_BYTES, BEST_RATIO * len(contents)):
        raise ValueError(
            f"{len(contents):,} bytes are said to decode to {count * stride:,}, which is past the limit"
        )
    try:
        rows = meshopt.decode_gltf_buffer(bytes(contents), count, stride, mode, filtered)
    except ValueError as error:
        raise ValueError("its meshopt data is damaged, or is of a version after 1") from error
    return memoryview(rows.tobytes())
