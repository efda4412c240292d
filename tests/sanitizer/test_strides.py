"""Data that the host has packed tightly, in blocks whose layout has gaps."""

import numpy as np
import pytest
from OpenGL import GL

from sanitizer.rig import buffer_of, compute, sanitizing

STORAGE, UNIFORM = GL.GL_SHADER_STORAGE_BUFFER, GL.GL_UNIFORM_BUFFER


def numbers(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype="f4").reshape(shape)


def records(*fields, **layout):
    dtype = np.dtype({"names": [*"pv"], "formats": fields, **layout})
    return numbers(16 * dtype.itemsize // 4).view(dtype)


def report_on(members, value, data, invocations=8):
    """Fill a block, which is a storage block if it has an open array, and read from it."""
    kind, target = ("std430) buffer", STORAGE) if "[]" in members else ("std140) uniform", UNIFORM)
    with sanitizing() as watcher:
        buffer_of(np.zeros(invocations, "f4"), 1)
        GL.glBindBufferBase(target, 0, GL.glGenBuffers(1))
        GL.glBufferData(target, len(bytes(data)), data, GL.GL_STATIC_DRAW)
        compute(f"""#version 430
layout(local_size_x = {invocations}) in;
struct Body {{ vec3 p, v; }};
layout(binding = 0, {kind} Given {{ {members} }};
layout(binding = 1, std430) buffer Results {{ float result[]; }};
void main() {{ uint i = gl_LocalInvocationIndex; result[i] = {value}; }}""")
        GL.glDispatchCompute(1, 1, 1)
    return watcher.report


PADDED = records("3f4", "3f4", offsets=[0, 16], itemsize=32)
# The block's members, what is read, the wrong data and the right, and what the finding and its cure say.
MISFITS = {
    "rows of three": ("vec3 a[];", "a[i].z", numbers(40, 3), numbers(40, 4), "16 bytes", "has 12", "add 4 "),
    "a grid of rows": ("vec3 a[];", "a[i].z", numbers(4, 4, 3), numbers(4, 4, 4), "has 12"),
    "bytes": ("vec3 a[];", "a[i].z", numbers(24).tobytes(), numbers(32).tobytes(), "has 12"),
    "scalars in std140": ("float a[8];", "a[i]", numbers(8), numbers(32), "16 bytes", "has 4", "add 12 "),
    "pairs in std140": ("vec2 a[16];", "a[i].y", numbers(16, 2), numbers(16, 4), "has 8"),
    "matrices": ("mat3 a[];", "a[i][2].z", numbers(16, 3, 3), numbers(16, 3, 4), "48 bytes", "each column"),
    "structs": ("Body a[];", "a[i].p.x + a[i].v.x", numbers(16, 6), numbers(16, 8), "32 bytes", "v at 16"),
    "records": ("Body a[];", "a[i].p.x + a[i].v.x", records("3f4", "3f4"), PADDED, "has 24"),
    "structs in std140": ("Body a[16];", "a[i].p.x + a[i].v.x", numbers(16, 6), PADDED, "has 24"),
    "padding at the end": (
        "Body a[];",
        "a[i].p.x + a[i].v.x",
        records("3f4", "3f4", itemsize=32),
        PADDED,
        "byte 12",
    ),
    "no array": ("vec3 p, v;", "p.x + v.z", numbers(6), numbers(8), "v at byte 16"),
    "one matrix": ("mat3 m;", "m[2].z", numbers(3, 3), numbers(3, 4), "each column"),
}


@pytest.mark.parametrize("name", MISFITS)
def test_packed_data_is_named_first_at_its_upload(name):
    members, value, wrong, right, *words = MISFITS[name]
    first, *_ = report_on(members, value, wrong).errors
    assert (first.kind, first.file) == ("host", __file__)
    assert [each for each in words if each not in repr(first)] == []
    assert report_on(members, value, right).found == {}


@pytest.mark.parametrize(
    ("members", "value", "data"),
    [
        ("float a[];", "a[i]", numbers(8, 3)),
        ("vec4 a[];", "a[i].w", numbers(16, 3)),  # each number is treated alike
        ("vec3 a[];", "a[i].z", numbers(36)),
        ("vec3 a[];", "a[i].z", np.zeros((16, 3), "f4")),
        ("vec2 a[8];", "a[i].y", numbers(8, 2, 2)),
        ("mat4 a[];", "a[i][3].w", numbers(32, 4)),
    ],
)
def test_rows_that_are_not_the_elements_may_still_be_right(members, value, data):
    assert report_on(members, value, data).errors == []


def test_an_index_that_is_simply_too_large_is_not_blamed_on_the_layout():
    report = report_on("vec3 a[];", "a[i].z", numbers(6 * 4), invocations=16)
    assert [each.kind for each in report.errors] == ["out_of_range"]
