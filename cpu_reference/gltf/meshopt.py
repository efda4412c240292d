"""The three bitstreams and the four filters of KHR_meshopt_compression, and of EXT_meshopt_compression.

The format is Arseny Kapoulkine's, and tests/test_meshopt.py holds these decoders to the output of his
library, meshoptimizer. That library has no wheel, so using it would take a C++ compiler.

Compiled code checks no index. So a stream is padded by more than one group or one triangle can read, and
each kernel stops as soon as it finds itself past the end.
"""

from typing import Any

import numpy as np

from glports.cpu_reference.jit import helper, kernel

PADDING = 128  # bytes
GROUP = 16  # elements
# The bits that a group's header can choose from: in version 0, and in version 1 under controls 0 and 1.
WIDTHS = np.array([(0, 2, 4, 8), (0, 1, 2, 4), (1, 2, 4, 8)])
ALL_ZERO, VERBATIM = 2, 3  # the other two controls
RING = 16  # recent vertices, and recent edges, that a triangle can refer to


def opened(contents: memoryview, kind: int, tail: int) -> tuple[np.ndarray, int, int]:
    """The padded stream, its version, and where its tail starts."""
    if len(contents) <= tail or contents[0] not in (kind, kind + 1):
        raise ValueError("its meshopt data is damaged, or is of a version after 1")
    return np.pad(np.frombuffer(contents, np.uint8), (0, PADDING)), contents[0] - kind, len(contents) - tail


def require_end(reached: int, end: int) -> None:
    if reached != end:
        raise ValueError("its meshopt data is damaged: it does not end where it should")


def unzigzag(values: np.ndarray) -> np.ndarray:
    """0, 1, 2, 3 stand for 0, -1, 1, -2. The result wraps round, in the same unsigned type."""
    return (values >> 1) ^ -(values & 1)


@helper
def byte_at(stream: np.ndarray, at: int) -> Any:
    """Signed and wide. In compiled code int() would leave it a byte."""
    return np.int64(stream[at])


@helper
def two_bits(stream: np.ndarray, start: int, n: int) -> int:
    return (byte_at(stream, start + n // 4) >> (2 * (n % 4))) & 3


@helper
def unpack_group(stream: np.ndarray, at: int, bits: int, out: np.ndarray) -> int:
    """A value of all ones says that the true byte follows the group. Returns where the next group starts."""
    after = at + 2 * bits
    ones = (1 << bits) - 1
    for n in range(GROUP if bits else 0):
        shift = n % 8 if bits == 1 else 8 - bits - n * bits % 8
        out[n] = (stream[at + n * bits // 8] >> shift) & ones
        if bits < 8 and out[n] == ones:
            out[n] = stream[after]
            after += 1
    return after


@kernel
def unpack_planes(stream: np.ndarray, end: int, version: int, count: int, planes: np.ndarray) -> int:
    """Row k of `planes` takes byte k of every element's difference from the one before."""
    stride = len(planes)
    block = min(8192 // stride // GROUP * GROUP, 256)
    at = 1
    for first in range(0, count, block):
        size = min(block, count - first)
        groups = (size + GROUP - 1) // GROUP
        controls = at
        at += version * stride // 4
        for k in range(stride):
            if at > end:
                return -1
            control = two_bits(stream, controls, k) if version else -1
            if control == VERBATIM:
                if at + size > end:
                    return -1
                for n in range(size):
                    planes[k, first + n] = stream[at + n]
                at += size
            elif control != ALL_ZERO:
                headers = at
                at += (groups + 3) // 4
                for group in range(groups):
                    if at > end:
                        return -1
                    bits = WIDTHS[control + 1, two_bits(stream, headers, group)]
                    at = unpack_group(stream, at, bits, planes[k, first + GROUP * group :])
    return at


def attributes(contents: memoryview, count: int, stride: int) -> np.ndarray:
    """(count, stride) bytes."""
    is_later = contents[:1] == b"\xa1"
    tail = stride + is_later * stride // 4  # the element before the first, and then a mode for each word
    stream, version, end = opened(contents, 0xA0, max(tail, 24 if is_later else 32))
    planes = np.zeros((stride, count + GROUP), np.uint8)
    require_end(unpack_planes(stream, end, version, count, planes), end)

    start, modes = np.split(stream[len(contents) - tail : len(contents)], [stride])
    elements = np.empty((count, stride), np.uint8)
    for word in range(stride // 4):
        columns = slice(4 * word, 4 * word + 4)
        turn, mode = divmod(int(modes[word]), 16) if version else (0, 0)
        if mode > 2:
            raise ValueError("its meshopt data is damaged: a channel has an unknown mode")
        unit = np.dtype(f"<u{1 << mode}")
        steps = planes[columns, :count].T.copy().view(unit)
        if mode == 2:
            values = np.bitwise_xor.accumulate((steps >> turn) | (steps << (32 - turn) % 32))
            values ^= start[columns].view(unit)
        else:
            values = np.cumsum(unzigzag(steps), axis=0, dtype=unit) + start[columns].view(unit)
        elements[:, columns] = values.view(np.uint8)
    return elements


@helper
def varint(stream: np.ndarray, at: int) -> tuple[int, int]:
    """Seven bits a byte, low ones first. Returns the number, and where the next one starts."""
    value = 0
    for shift in range(0, 35, 7):
        value |= (byte_at(stream, at) & 127) << shift
        at += 1
        if stream[at - 1] < 128:
            break
    return value, at


@helper
def signed(value: int) -> int:
    return (value >> 1) ^ -(value & 1)


@kernel
def unpack_triangles(stream: np.ndarray, end: int, version: int, triangles: np.ndarray) -> int:
    """A triangle has one code byte. Most name a recent edge, and say where the third corner comes from."""
    vertices = np.zeros(RING, np.int64)
    edges = np.zeros((RING, 2), np.int64)
    vertex_count = edge_count = unseen = last = 0
    at = 1 + len(triangles)
    for n in range(len(triangles)):
        if at > end:
            return -1
        corners = triangles[n]
        edge, source = divmod(byte_at(stream, 1 + n), 16)
        # A source is 0 for the next unseen vertex, 15 for one that is spelt out, and otherwise an age.
        if edge < 15:
            corners[0], corners[1] = edges[(edge_count - 1 - edge) % RING]
            sources = (0, 0, source)
            newest = vertex_count - 1
        else:
            pair = byte_at(stream, end + source if source < 14 else at)  # the tail is a table of usual pairs
            if source >= 14:
                at += 1
                unseen = unseen if pair else 0
            sources = (15 if source == 15 else 0, pair // 16, pair % 16)
            newest = vertex_count

        fresh = 0  # a bit for each corner that joins the recent vertices
        for k in range(2 if edge < 15 else 0, 3):
            if sources[k] == 0:
                corners[k] = unseen
                unseen += 1
            elif sources[k] == 15:
                step, at = varint(stream, at)
                corners[k] = last = last + signed(step)
            elif edge < 15 and version and sources[k] >= 13:
                corners[k] = last = last + (1 if sources[k] == 14 else -1)
            else:
                corners[k] = vertices[(newest - sources[k]) % RING]
                continue
            fresh |= 1 << k
        for k in range(3):
            if fresh >> k & 1:
                vertices[vertex_count % RING] = corners[k]
                vertex_count += 1
            if k or edge == 15:  # reversed, as the triangle on its other side will have it
                edges[edge_count % RING, 0] = corners[(k + 1) % 3]
                edges[edge_count % RING, 1] = corners[k]
                edge_count += 1
    return at


def triangles(contents: memoryview, count: int, stride: int) -> np.ndarray:
    stream, version, end = opened(contents, 0xE0, RING)
    found = np.zeros((count // 3, 3), np.int64)
    require_end(unpack_triangles(stream, end, version, found), end)
    return found.astype(f"<u{stride}")


@kernel
def unpack_indices(stream: np.ndarray, end: int, indices: np.ndarray) -> int:
    """Each is a step from one of two earlier indices. Its lowest bit says which."""
    earlier = np.zeros(2, np.int64)
    at = 1
    for n in range(len(indices)):
        if at > end:
            return -1
        code, at = varint(stream, at)
        earlier[code & 1] += signed(code >> 1)
        indices[n] = earlier[code & 1]
    return at


def indices(contents: memoryview, count: int, stride: int) -> np.ndarray:
    stream, _, end = opened(contents, 0xD0, 4)
    found = np.zeros(count, np.int64)
    require_end(unpack_indices(stream, end, found), end)
    return found.astype(f"<u{stride}")


def octahedral(elements: np.ndarray) -> np.ndarray:
    """Unit vectors, from points on an unfolded octahedron. The third number is what stands for 1."""
    values = elements.view(f"<i{elements.shape[1] // 4}")
    xy = values[:, :2] / values[:, 2:3]
    z = 1 - np.abs(xy).sum(axis=1, keepdims=True)
    xyz = np.hstack([xy + np.where(xy < 0, -1, 1) * np.minimum(z, 0), z])
    values[:, :3] = np.rint(xyz / np.linalg.norm(xyz, axis=1, keepdims=True) * np.iinfo(values.dtype).max)
    return values


def quaternion(elements: np.ndarray) -> np.ndarray:
    """The largest component is left out. The fourth number says which it is, and gives the others' scale."""
    values = elements.view("<i2")
    others = values[:, :3] / (values[:, 3:] | 3) / np.sqrt(2)
    largest = np.sqrt(np.maximum(1 - (others**2).sum(axis=1, keepdims=True), 0))
    order = (np.arange(4) - (values[:, 3:] & 3)) % 4
    return np.rint(32767 * np.take_along_axis(np.hstack([largest, others]), order, axis=1)).astype("<i2")


def exponential(elements: np.ndarray) -> np.ndarray:
    """Floats, from a signed exponent of 8 bits above a signed mantissa of 24."""
    words = elements.view("<i4")
    return np.ldexp((words << 8 >> 8).astype("<f4"), words >> 24)


def colour(elements: np.ndarray) -> np.ndarray:
    """RGBA, from luma, orange, green and alpha. Alpha's highest bit marks how many bits all four have."""
    size = elements.shape[1] // 4
    luma, _, _, marked = elements.view(f"<u{size}").astype(np.int64).T
    _, orange, green, _ = elements.view(f"<i{size}").astype(np.int64).T
    full = (1 << np.frexp(marked)[1]) - 1
    alpha = marked & (full >> 1)
    rgba = [luma + orange - green, luma + green, luma - orange - green, 2 * alpha + alpha % 2]
    most = 256**size - 1
    return np.floor(np.column_stack(rgba) * (most / full[:, None]) + 0.5).clip(0, most).astype(f"<u{size}")


DECODERS = {"ATTRIBUTES": attributes, "TRIANGLES": triangles, "INDICES": indices}
FILTERS = {"OCTAHEDRAL": octahedral, "QUATERNION": quaternion, "EXPONENTIAL": exponential, "COLOR": colour}


def decoded(contents: memoryview, count: int, stride: int, mode: str, filtered: str) -> np.ndarray:
    """The caller has made sure that the stride suits the mode and the filter."""
    elements = DECODERS[mode](contents, count, stride)
    with np.errstate(all="ignore"):  # any bytes are a valid input to a filter
        return elements if filtered == "NONE" else FILTERS[filtered](elements)
