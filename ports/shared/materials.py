"""A model's triangles and materials on the GPU, for the ports that draw skinned meshes."""

from collections.abc import Iterator

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.records import offset_of, pack
from glports.ports.shared.buffers import create_buffer
from glports.ports.shared.textures import create_texture

import numpy as np
from OpenGL import GL

PAINT = np.dtype([("rest_uv", "f4", 2), ("rest_colour", "f4", 4)])


class Materials:
    """What skinning leaves alone: the triangles, each vertex's uv and colour, and the materials."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.textures = [
            create_texture(rig[f"texture_{n}"], wrap) for n, wrap in enumerate(rig["texture_wrap"])
        ]
        self.buffers = paint, indices = create_buffer(pack(PAINT, rig)), create_buffer(rig["triangles"])
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        GL.glVertexArrayElementBuffer(self.vao, indices)
        GL.glVertexArrayVertexBuffer(self.vao, 0, paint, 0, PAINT.itemsize)
        for location, (name, size) in enumerate((("rest_uv", 2), ("rest_colour", 4))):
            GL.glVertexArrayAttribFormat(
                self.vao, location, size, GL.GL_FLOAT, GL.GL_FALSE, offset_of(PAINT, name)
            )
            GL.glVertexArrayAttribBinding(self.vao, location, 0)
            GL.glEnableVertexArrayAttrib(self.vao, location)

    def parts(self, at: dict[str, int]) -> Iterator[tuple[int, int]]:
        """Set up each material in turn for material.glsl, and give its first triangle and its count."""
        rig = self.rig
        for part, (first, end) in enumerate(rig["part_range"].tolist()):
            GL.glBindTextureUnit(0, self.textures[rig["part_texture"][part]])
            GL.glUniform4f(at["factor"], *rig["part_colour"][part])
            GL.glUniform1f(at["cutoff"], rig["part_cutoff"][part])
            (GL.glDisable if rig["part_double_sided"][part] else GL.glEnable)(GL.GL_CULL_FACE)
            yield first, end - first
        GL.glDisable(GL.GL_CULL_FACE)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(2, list(self.buffers))
        GL.glDeleteTextures(self.textures)
