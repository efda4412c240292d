"""A prefix sum in several passes. The bound on each value is carried through all of them."""

from pathlib import Path

import numpy as np
from OpenGL import GL

from glports.tools.api import load_program, sanitize

STORAGE = GL.GL_SHADER_STORAGE_BUFFER


def new_buffer(count, values=None):
    GL.glBindBuffer(STORAGE, buffer := GL.glGenBuffers(1))
    GL.glBufferData(STORAGE, 4 * count, values, GL.GL_DYNAMIC_COPY)
    return buffer


def dispatch(name, groups, *buffers):
    GL.glUseProgram(load_program(Path(__file__).with_name(name)))
    for binding, buffer in enumerate(buffers):
        GL.glBindBufferBase(STORAGE, binding, buffer)
    GL.glDispatchCompute(groups, 1, 1)
    GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)


def summed(buffer, count):
    """In place. The groups' totals are summed in the same way, until one group holds them all."""
    groups = (count + 127) // 128
    dispatch("scan.comp", groups, buffer, totals := new_buffer(groups))
    if groups > 1:
        dispatch("spread.comp", groups, buffer, summed(totals, groups))
    return buffer


def test_prefix_sum(gl_context):
    values = np.random.default_rng(0).random(20_000, np.float32)
    with sanitize() as run:
        result = summed(new_buffer(len(values), values), len(values))
        run.assert_matches(result, np.cumsum(values, dtype=np.float64))
    assert not run.findings
