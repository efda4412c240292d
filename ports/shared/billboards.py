"""Particles as billboards: squares that face the eye, with a size in the world. It needs only OpenGL 3.3.

Every particle port draws this way once an effect has a Size, a blend or a sprite. ports/smoke.py always does.

Shaders: billboard.vert, .geom and .frag, in shaders/smoke/. Twin: cpu_reference/particles/billboards.py.
"""

import math
from collections.abc import Callable, Mapping
from ctypes import c_void_p
from typing import Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.particles.look import Look
from glports.cpu_reference.records import offset_of, pack
from glports.ports.shared.layer import Layer
from glports.ports.shared.textures import create_texture
from glports.ports.support.driver import current_driver, integer
from glports.ports.support.programs import locations
from glports.ports.support.shaders import ShaderSet

# What billboard.vert takes, in the order of its locations. A pool's own records may hold more.
VERTEX = np.dtype(
    [("position", "f4", 3), ("colour", "f4", 4), ("time", "f4", 4), ("size", "f4", 2), ("id", "u4")]
)
STAGES = "smoke/billboard.vert", "smoke/billboard.geom"
UNIFORMS = "view", "projection", "pixels_per_unit", "depth_slope", "seed", "turn", "spin", "softness", "tiles"
HARDEST = 1e-6  # softness. The shader divides by it


class HasMatrices(Protocol):
    """A camera, or anything else with its two matrices."""

    @property
    def view(self) -> np.ndarray: ...
    @property
    def projection(self) -> np.ndarray: ...


def away_from(camera: HasMatrices) -> np.ndarray:
    """The direction in which depth grows: that of w in a perspective, and otherwise that of z."""
    row = camera.projection[3] if camera.projection[3, 2] else camera.projection[2]
    return row[:3] @ camera.view[:3, :3]


class Billboards:
    """The sprite, the program, and the layer that the particles are blended in."""

    def __init__(self, shaders: ShaderSet, look: Look, seed: int, record: np.dtype) -> None:
        self.look, self.seed, self.record = look, seed, record
        self.sprite = create_texture(look.texels, (GL.GL_CLAMP_TO_EDGE, GL.GL_CLAMP_TO_EDGE))
        self.program = shaders.program(*STAGES, "smoke/billboard.frag")
        self.at = locations(self.program, *UNIFORMS, "surfaces", "farthest")
        self.vao = GL.glGenVertexArrays(1)
        self.layer = Layer(shaders)
        self.has_clip_control = current_driver().version >= (4, 5)

    def depth_slope(self, projection: np.ndarray) -> float:
        """How much the depth buffer's value grows with a unit of distance, where w is 1."""
        near, far = GL.glGetFloatv(GL.GL_DEPTH_RANGE).tolist()
        is_zero_to_one = self.has_clip_control and integer(GL.GL_CLIP_DEPTH_MODE) == GL.GL_ZERO_TO_ONE
        (scale, shift), (perspective, _) = projection[2:, 2:].tolist()
        slope = -abs(perspective) * shift if perspective else abs(scale)
        return slope * (far - near) / (1 if is_zero_to_one else 2)

    def use(self, program: int, at: Mapping[str, int], pool: int, camera: HasMatrices) -> None:
        """Set up any program that has the two STAGES, to draw the records in `pool`."""
        look = self.look
        GL.glUseProgram(program)
        GL.glUniformMatrix4fv(at["view"], 1, GL.GL_TRUE, camera.view)
        GL.glUniformMatrix4fv(at["projection"], 1, GL.GL_TRUE, camera.projection)
        height = max(GL.glGetIntegerv(GL.GL_VIEWPORT)[3], 1)
        GL.glUniform1f(at["pixels_per_unit"], abs(camera.projection[1, 1]) * height / 2)
        GL.glUniform1ui(at["seed"], self.seed)
        GL.glUniform1f(at["turn"], math.pi if look.spin else 0.0)
        GL.glUniform1f(at["spin"], look.spin)
        GL.glUniform2ui(at["tiles"], *look.tiles)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.sprite)
        GL.glDisable(GL.GL_CULL_FACE)

        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, pool)
        stride = self.record.itemsize
        for location, name in enumerate(("position", "colour", "time", "size")):
            width, offset = VERTEX[name].shape[0], offset_of(self.record, name)
            GL.glVertexAttribPointer(location, width, GL.GL_FLOAT, GL.GL_FALSE, stride, offset)
            GL.glEnableVertexAttribArray(location)
        GL.glVertexAttribIPointer(4, 1, GL.GL_UNSIGNED_INT, stride, c_void_p(offset_of(self.record, "id")))
        GL.glEnableVertexAttribArray(4)

    def draw(self, pool: int, camera: HasMatrices, draw_points: Callable[[], None]) -> None:
        """Over whatever has been drawn. For the blend "alpha", `draw_points` must go from far to near."""
        slope = self.depth_slope(camera.projection)
        hides = self.look.blend == "alpha"
        farthest = 1.0 if slope > 0 else 0.0
        with self.layer.drawing(farthest, hides):
            self.use(self.program, self.at, pool, camera)
            GL.glUniform1i(self.at["surfaces"], 1)
            GL.glUniform1f(self.at["farthest"], farthest)
            GL.glUniform1f(self.at["depth_slope"], slope)
            GL.glUniform1f(self.at["softness"], max(self.look.softness, HARDEST))
            GL.glEnable(GL.GL_BLEND)
            if hides:  # each lets through only part of what was drawn before it, so the order matters
                GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
            else:  # a sum of light, which leaves the layer's alpha at 0
                GL.glBlendFuncSeparate(GL.GL_ONE, GL.GL_ONE, GL.GL_ZERO, GL.GL_ONE)
            draw_points()

    def close(self) -> None:
        self.layer.close()
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteTextures([self.sprite])
        GL.glDeleteProgram(self.program)


class UploadedBillboards:
    """For particles that the CPU steps. It sorts them too."""

    def __init__(
        self, shaders: ShaderSet, look: Look, seed: int, capacity: int, record: np.dtype = VERTEX
    ) -> None:
        self.billboards = Billboards(shaders, look, seed, record)
        self.records = np.zeros(0, record)
        self.buffers = self.pool, self.indices = GL.glGenBuffers(2)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.pool)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, capacity * record.itemsize, None, GL.GL_STREAM_DRAW)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.indices)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, capacity * np.uint32().itemsize, None, GL.GL_STREAM_DRAW)

    def upload(self, fields: Mapping[str, np.ndarray]) -> None:
        """The living, as the simulator holds them: its positions and velocities have four floats."""
        narrow = {name: fields[name][:, :3] for name in ("position", "velocity")}
        self.records = pack(self.records.dtype, {**fields, **narrow})
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.pool)
        GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, self.records.nbytes, self.records)

    def draw_unsorted(self) -> None:
        GL.glDrawArrays(GL.GL_POINTS, 0, len(self.records))

    def draw(self, camera: HasMatrices) -> None:
        def draw_sorted() -> None:
            with np.errstate(invalid="ignore"):  # a runaway particle's depth may be NaN, which sorts last
                depths = (self.records["position"] * away_from(camera).astype(float)).sum(axis=1)
            slots = np.lexsort((self.records["id"], -depths)).astype(np.uint32)  # at equal depths, by id
            GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices)
            GL.glBufferSubData(GL.GL_ELEMENT_ARRAY_BUFFER, 0, slots.nbytes, slots)
            GL.glDrawElements(GL.GL_POINTS, len(slots), GL.GL_UNSIGNED_INT, None)

        if len(self.records):
            is_sorted = self.billboards.look.blend == "alpha"
            self.billboards.draw(self.pool, camera, draw_sorted if is_sorted else self.draw_unsorted)

    def close(self) -> None:
        GL.glDeleteBuffers(2, self.buffers)
        self.billboards.close()
