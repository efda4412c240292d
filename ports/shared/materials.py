"""A model's triangles and materials on the GPU, for the ports that draw skinned meshes. OpenGL 3.3."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p

import numpy as np
from OpenGL import GL

from glports.cpu_reference.gltf.rig import WHITE, Rig, completed, textures_of
from glports.cpu_reference.gltf.srgb import decoded
from glports.cpu_reference.records import offset_of, pack
from glports.cpu_reference.skinning_compute.inputs import BACK, FRONT, NEITHER, Batch
from glports.ports.shared.textures import create_model_texture, create_texture

# A vertex's attributes. `paint_range` is its share of the list of morphs that change those two.
PAINT = np.dtype([("rest_uv", "f4", 2), ("rest_colour", "f4", 4), ("paint_range", "u4", 2)])
# The uniforms of material.glsl.
MATERIAL = ("emission_tex", "factor", "cutoff", "emission", "unlit", "blended")
FACES = {BACK: GL.GL_BACK, FRONT: GL.GL_FRONT}


class Materials:
    """What skinning leaves alone: the triangles, each vertex's uv and colour, and the materials."""

    def __init__(self, rig: Rig) -> None:
        # Colours are mixed and filtered as linear light. Mixed as sRGB, red and blue would meet in the dark.
        self.rig = rig = completed(rig)
        self.factors = decoded(rig["part_colour"])
        self.textures = [create_model_texture(each, GL.GL_SRGB8_ALPHA8) for each in textures_of(rig)]
        self.white = create_texture(WHITE.pixels)

        # There is no position or normal here. A vertex shader fetches those from the skin pass's result.
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        self.buffers = self.indices, paint = GL.glGenBuffers(2)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices)
        GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, rig["triangles"], GL.GL_STATIC_DRAW)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, paint)
        painted = pack(PAINT, {**rig, "rest_colour": decoded(rig["rest_colour"])})
        GL.glBufferData(GL.GL_ARRAY_BUFFER, painted, GL.GL_STATIC_DRAW)
        stride = PAINT.itemsize
        GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, GL.GL_FALSE, stride, offset_of(PAINT, "rest_uv"))
        GL.glVertexAttribPointer(1, 4, GL.GL_FLOAT, GL.GL_FALSE, stride, offset_of(PAINT, "rest_colour"))
        GL.glVertexAttribIPointer(2, 2, GL.GL_UNSIGNED_INT, stride, c_void_p(offset_of(PAINT, "paint_range")))
        for location in range(3):
            GL.glEnableVertexAttribArray(location)

    def each(self, batches: Iterable[Batch], at: dict[str, int]) -> Iterator[Batch]:
        """Set up each batch's material in turn, for the caller to draw it. `at` has MATERIAL's locations."""
        rig = self.rig
        at = dict.fromkeys(MATERIAL, -1) | at  # glUniform* ignores the location -1
        GL.glUniform1i(at["emission_tex"], 1)  # its unit. Like any sampler, `tex` starts on unit 0
        for batch in batches:
            part = batch.part
            glow = rig["part_emission_texture"][part]
            GL.glActiveTexture(GL.GL_TEXTURE1)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.textures[glow] if glow >= 0 else self.white)
            GL.glActiveTexture(GL.GL_TEXTURE0)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.textures[rig["part_texture"][part]])
            GL.glUniform4f(at["factor"], *self.factors[part])
            GL.glUniform3f(at["emission"], *rig["part_emission"][part])
            GL.glUniform1f(at["cutoff"], batch.cutoff)
            GL.glUniform1i(at["unlit"], bool(rig["part_unlit"][part]))
            GL.glUniform1i(at["blended"], bool(rig["part_blended"][part]))
            # A mirror turns triangles over, so what was their back is then their front.
            GL.glFrontFace(GL.GL_CW if batch.mirrored else GL.GL_CCW)
            if batch.culled == NEITHER:
                GL.glDisable(GL.GL_CULL_FACE)
            else:
                GL.glEnable(GL.GL_CULL_FACE)
            GL.glCullFace(FACES.get(batch.culled, GL.GL_BACK))
            yield batch
        GL.glFrontFace(GL.GL_CCW)
        GL.glCullFace(GL.GL_BACK)
        GL.glDisable(GL.GL_CULL_FACE)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(2, self.buffers)
        GL.glDeleteTextures([*self.textures, self.white])


@contextmanager
def blending() -> Iterator[None]:
    """For the parts that can be seen through. What is solid hides them, but they hide nothing."""
    GL.glEnable(GL.GL_BLEND)
    GL.glBlendFuncSeparate(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA, GL.GL_ZERO, GL.GL_ONE)
    GL.glDepthMask(GL.GL_FALSE)
    try:
        yield
    finally:
        GL.glDepthMask(GL.GL_TRUE)  # or the next glClear would leave the depths
        GL.glDisable(GL.GL_BLEND)
