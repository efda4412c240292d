import numpy as np
from OpenGL import GL

from glports.tools.api import load_program, sanitize

LIFE = """#version 430 core
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer Current { int cells[24][32]; };
layout(std430, binding = 1) writeonly buffer Next { int next[24][32]; };
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    int around = -cells[at.y][at.x];
    for (int k = 0; k < 9; k++) around += cells[(at.y + k / 3 + 23) % 24][(at.x + k % 3 + 31) % 32];
    next[at.y][at.x] = int(around == 3 || around == 2 && cells[at.y][at.x] == 1);
}"""


def on_the_gpu(cells):
    """One generation of Conway's Life. Returns the buffer that holds it."""
    buffers = GL.glGenBuffers(2)
    for binding, buffer in enumerate(buffers):
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)
        GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, cells, GL.GL_DYNAMIC_COPY)
    GL.glUseProgram(load_program(LIFE, stage="compute"))
    GL.glDispatchCompute(4, 3, 1)
    return buffers[1]


def test_life(gl_context):
    cells = np.random.default_rng(0).integers(2, size=(24, 32), dtype=np.int32)
    around = sum(np.roll(cells, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)) - cells
    with sanitize() as run:
        run.assert_matches(on_the_gpu(cells), (around == 3) | (around == 2) & (cells == 1))
    assert not run.findings
