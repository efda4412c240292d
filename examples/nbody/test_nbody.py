from pathlib import Path

import numpy as np
from OpenGL import GL

from glports.cpu_reference.bounded import dot, num, outcomes, power, total, vec3, vector_sum
from glports.tools.api import check, load_program, read_buffer


class NBody:
    def __init__(self, state):
        self.program, self.buffers = load_program(Path(__file__).with_name("nbody.comp")), GL.glGenBuffers(2)
        for buffer in self.buffers:
            GL.glBindBuffer(GL.GL_SHADER_STORAGE_BUFFER, buffer)
            GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, state["body"], GL.GL_DYNAMIC_COPY)

    def step(self):
        GL.glUseProgram(self.program)
        for binding, buffer in enumerate(self.buffers):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)
        GL.glDispatchCompute(128 // 64, 1, 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        self.buffers = self.buffers[::-1].copy()

    def read(self):
        return {"body": read_buffer(self.buffers[0], np.dtype(("f4", 8)), 128)}

    def close(self):
        GL.glDeleteBuffers(2, self.buffers)
        GL.glDeleteProgram(self.program)


def twin(i, branch, bodies):
    velocity = vector_sum() + vec3(bodies[i, 4:])
    for other in bodies:
        way = vec3(other) - vec3(bodies[i])
        velocity += 0.01 * num(other[3]) * power(dot(way, way) + 0.1, -1.5) * way
    return vec3(bodies[i]) + 0.01 * total(velocity), num(bodies[i, 3]), total(velocity), num(bodies[i, 7])


def test_nbody(gl_context):
    start = {"body": np.random.default_rng(0).uniform(0.1, 2, (128, 8))}
    assert check(NBody, start, lambda state: outcomes(twin, 128, {"body": 8}, state["body"]))
