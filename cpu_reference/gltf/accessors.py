"""glTF accessors as numpy arrays: strided, sparse, normalised or quantised."""

from typing import Any

import numpy as np

from glports.cpu_reference.gltf.document import Document, size_of

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MOST_ELEMENTS = 1 << 26
MOST_ZEROS = 1 << 24  # numbers in an accessor that has no data behind it


def floats(document: Document, index: Any, kind: str, finite: bool = True) -> np.ndarray:
    """(count, width) float64. Normalised integers are scaled to [0, 1] or [-1, 1]."""
    with document.entry("accessors", index) as accessor:
        values = stored(document, index, accessor, kind)
        if finite and not np.isfinite(values).all():
            raise ValueError("it holds NaN or infinity")
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.maximum(values / np.iinfo(values.dtype).max, -1.0)
        return values.astype(np.float64)


def indices(document: Document, index: Any, kind: str, of: str, limit: int) -> np.ndarray:
    """(count, width) int64, each below `limit`."""
    with document.entry("accessors", index) as accessor:
        return checked(stored(document, index, accessor, kind), of, limit)


def checked(values: np.ndarray, of: str, limit: int) -> np.ndarray:
    if values.dtype.kind != "u":
        raise ValueError("indices must be unsigned integers")
    if values.size and values.max() >= limit:
        raise ValueError(f"it names {of} {values.max()}, and there are only {limit}")
    return values.astype(np.int64)


def stored(document: Document, index: int, accessor: Any, kind: str) -> np.ndarray:
    if accessor["type"] != kind:
        raise ValueError(f"it is {accessor['type']} where {kind} is needed")
    count = size_of(accessor, "count")
    width = WIDTHS[kind]
    if not 0 < count <= MOST_ELEMENTS:
        raise ValueError(f"its count must be from 1 to {MOST_ELEMENTS:,}, not {count:,}")
    dtype = component_of(accessor)
    if index in document.decoded:
        values = document.decoded[index].reshape(-1, width).astype(dtype)
    elif "bufferView" in accessor:
        values = elements(document, accessor, dtype, count, width)
    elif count * width > MOST_ZEROS:
        raise ValueError(f"with no buffer view, its count is past the limit of {MOST_ZEROS // width:,}")
    else:
        values = np.zeros((count, width), dtype)
    if sparse := accessor.get("sparse"):
        changed = size_of(sparse, "count")
        where = elements(document, sparse["indices"], component_of(sparse["indices"]), changed, 1)
        values = values.copy()
        values[checked(where[:, 0], "element", count)] = elements(
            document, sparse["values"], dtype, changed, width
        )
    return values


def component_of(entry: Any) -> np.dtype:
    if entry["componentType"] not in COMPONENTS:
        raise ValueError(f"{entry['componentType']!r} is not a component type")
    return np.dtype(COMPONENTS[entry["componentType"]])


def elements(document: Document, entry: Any, dtype: np.dtype, count: int, width: int) -> np.ndarray:
    contents, stride = document.view(entry["bufferView"])
    start = size_of(entry, "byteOffset", 0)
    size = dtype.itemsize * width
    if (stride := stride or size) < size:
        raise ValueError(f"its elements of {size} bytes overlap at a stride of {stride}")
    if (end := start + stride * (count - 1) + size) > len(contents):
        raise ValueError(f"it ends at byte {end:,} of a buffer view of {len(contents):,}")
    return np.ndarray((count, width), dtype, contents, start, (stride, dtype.itemsize))
