"""Reverse an array in shared memory. The shader lacks a barrier on purpose: see docs/sanitizer.md."""

import numpy as np
from OpenGL import GL
from OpenGL.GL.shaders import compileProgram, compileShader

from glports.tools.api import headless_context

REVERSE = """#version 430 core
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Values { float values[64]; };
shared float copy[64];
void main() {
    uint i = gl_LocalInvocationIndex;
    copy[i] = values[i];
    values[i] = copy[63u - i];
}"""

if __name__ == "__main__":
    with headless_context():
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, np.arange(64, dtype="f4"), GL.GL_DYNAMIC_COPY)
        GL.glUseProgram(compileProgram(compileShader(REVERSE, GL.GL_COMPUTE_SHADER)))
        GL.glDispatchCompute(1, 1, 1)
