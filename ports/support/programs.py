"""The stages of a program, and the questions that a port asks of a linked one."""

import numpy as np
from OpenGL import GL

STAGES = {
    ".vert": GL.GL_VERTEX_SHADER,
    ".tesc": GL.GL_TESS_CONTROL_SHADER,
    ".tese": GL.GL_TESS_EVALUATION_SHADER,
    ".geom": GL.GL_GEOMETRY_SHADER,
    ".frag": GL.GL_FRAGMENT_SHADER,
    ".comp": GL.GL_COMPUTE_SHADER,
}


def locations(program: int, *uniforms: str) -> dict[str, int]:
    """Looked up once. An unused uniform gets -1, which glUniform* ignores."""
    return {name: GL.glGetUniformLocation(program, name) for name in uniforms}


def group_size_of(program: int) -> int:
    """A compute shader's local_size_x. Asking for it leaves the shader free to choose."""
    size = np.zeros(3, np.int32)
    GL.glGetProgramiv(program, GL.GL_COMPUTE_WORK_GROUP_SIZE, size)
    return int(size[0])
