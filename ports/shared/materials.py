"""A model's triangles and materials on the GPU, for the ports that draw skinned meshes. OpenGL 3.3."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p

import numpy as np
from OpenGL import GL

from glports.cpu_reference.gltf.rig import (
    FACTORS,
    WHITE,
    Rig,
    completed,
    has_maps,
    map_textures,
    textures_of,
)
from glports.cpu_reference.gltf.srgb import decoded
from glports.cpu_reference.records import offset_of, pack
from glports.cpu_reference.skinning_compute.inputs import BACK, FRONT, NEITHER, Batch
from glports.ports.shared.textures import create_model_texture, create_texture
from glports.ports.support.shaders import ShaderSet

# A vertex's attributes. `paint_range` is its share of the list of morphs that change the first two.
PAINT = np.dtype(
    [("rest_uv", "f4", 2), ("rest_colour", "f4", 4), ("paint_range", "u4", 2), ("rest_second_uv", "f4", 2)]
)
# The units of the samplers after `tex`, in the order of MAPS. The G-buffer and the light have 2 to 7.
MAP_UNITS = {"emission_tex": 1, "metallic_roughness_tex": 8, "normal_tex": 9, "occlusion_tex": 10}
TANGENT_UNIT = 11  # as skinned_tangent.glsl has it
# The uniforms of material.glsl and skinned_tangent.glsl.
MATERIAL = (
    *MAP_UNITS,
    *FACTORS,
    "factor",
    "cutoff",
    "emission",
    "unlit",
    "blended",
    "uv_sets",
    "has_tangents",
)
FACES = {BACK: GL.GL_BACK, FRONT: GL.GL_FRONT}


def set_options(shaders: ShaderSet, rig: Rig) -> None:
    """Call this before compiling the shaders that draw this rig. options.glsl says why."""
    if not has_maps(rig):
        shaders.generated["skinning_compute/options.glsl"] = "#define NO_MAPS"


class Materials:
    """What skinning leaves alone: the triangles, each vertex's uv and colour, and the materials."""

    def __init__(self, rig: Rig) -> None:
        # Colours are mixed and filtered as linear light. Mixed as sRGB, red and blue would meet in the dark.
        self.rig = rig = completed(rig)
        self.factors = decoded(rig["part_colour"])
        self.textures = [
            create_model_texture(each, GL.GL_RGBA8 if each.is_linear else GL.GL_SRGB8_ALPHA8)
            for each in textures_of(rig)
        ]
        maps = map_textures(rig)
        self.maps, self.uv_sets = maps.tolist(), np.where(maps < 0, -1, rig["part_uv_sets"]).tolist()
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
        GL.glVertexAttribPointer(6, 2, GL.GL_FLOAT, GL.GL_FALSE, stride, offset_of(PAINT, "rest_second_uv"))
        for location in (0, 1, 2, 6):
            GL.glEnableVertexAttribArray(location)

    def each(self, batches: Iterable[Batch], at: dict[str, int]) -> Iterator[Batch]:
        """Set up each batch's material in turn, for the caller to draw it. `at` has MATERIAL's locations."""
        rig = self.rig
        at = dict.fromkeys(MATERIAL, -1) | at  # glUniform* ignores the location -1
        for name, unit in MAP_UNITS.items():  # like any sampler, `tex` starts on unit 0
            GL.glUniform1i(at[name], unit)
            # Some drivers complain of an empty unit, even if the shader never reads it.
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.white)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        for batch in batches:
            part = batch.part
            for unit, number in zip(MAP_UNITS.values(), self.maps[part], strict=True):
                if number >= 0:
                    GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
                    GL.glBindTexture(GL.GL_TEXTURE_2D, self.textures[number])
            GL.glActiveTexture(GL.GL_TEXTURE0)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.textures[rig["part_texture"][part]])
            GL.glUniform4f(at["factor"], *self.factors[part])
            GL.glUniform3f(at["emission"], *rig["part_emission"][part])
            for name in FACTORS:  # metallic, roughness, normal_scale and occlusion_strength
                GL.glUniform1f(at[name], rig[f"part_{name}"][part])
            GL.glUniform4i(at["uv_sets"], *self.uv_sets[part])
            GL.glUniform1i(at["has_tangents"], bool(rig["part_normal_texture"][part] >= 0))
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
