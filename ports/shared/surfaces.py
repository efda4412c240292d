"""Draws cloth, jelly and their scenery as lit surfaces. The normals are worked out in the vertex shader."""

from collections.abc import Iterable, Mapping
from ctypes import c_void_p

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.records import offset_of
from glports.cpu_reference.springs.surfaces import BACKGROUND, VERTEX, Surface
from glports.ports.support.programs import locations
from glports.ports.support.shaders import ShaderSet


class Mesh:
    """One surface's vertex array. Scenery also has its own buffer of points."""

    def __init__(self, surface: Surface) -> None:
        self.paint = surface.paint
        self.index_count = surface.triangles.size
        self.moves = surface.points is None
        self.vao = GL.glGenVertexArrays(1)
        self.buffers = GL.glGenBuffers(3)
        self.texture = GL.glGenTextures(1)
        vertices, indices, points = self.buffers
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, indices)
        GL.glBufferData(
            GL.GL_ELEMENT_ARRAY_BUFFER, surface.triangles.nbytes, surface.triangles, GL.GL_STATIC_DRAW
        )
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, vertices)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, surface.vertices, GL.GL_STATIC_DRAW)
        # A vertex holds no position, only the numbers of its mass and of the four around it.
        # The shader fetches their positions, so this buffer need not change when they move.
        stride = VERTEX.itemsize
        GL.glVertexAttribIPointer(0, 1, GL.GL_INT, stride, c_void_p(offset_of(VERTEX, "mass")))
        GL.glVertexAttribIPointer(1, 4, GL.GL_INT, stride, c_void_p(offset_of(VERTEX, "around")))
        GL.glVertexAttribPointer(2, 2, GL.GL_FLOAT, GL.GL_FALSE, stride, offset_of(VERTEX, "grid"))
        for location in range(3):
            GL.glEnableVertexAttribArray(location)
        if not self.moves:  # scenery is masses that never move
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, points)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, surface.points, GL.GL_STATIC_DRAW)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.texture)
            GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, points)
            # Apple's driver may crash if any buffer changes while a buffer texture is bound.
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

    def close(self) -> None:
        GL.glDeleteTextures([self.texture])
        GL.glDeleteBuffers(3, self.buffers)
        GL.glDeleteVertexArrays(1, [self.vao])


class Surfaces:
    """A scene's surfaces, and the one program that draws them all."""

    def __init__(self, shaders: ShaderSet, surfaces: Mapping[str, Surface]) -> None:
        self.program = shaders.program("cloth/surface.vert", "cloth/surface.frag")
        self.at = locations(
            self.program, "view", "view_projection", "first", "second", "checks", "gloss", "wireframe"
        )
        self.meshes = {name: Mesh(surface) for name, surface in surfaces.items()}

    def draw(self, camera: Camera, names: Iterable[str], positions: int, wireframe: bool) -> None:
        """`positions` is the buffer texture of the masses."""
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glDepthFunc(GL.GL_LESS)
        for name in names:
            self.draw_one(name, camera.view, camera.view_projection, positions, wireframe)

    def draw_one(
        self,
        name: str,
        view: np.ndarray,
        view_projection: np.ndarray,
        positions: int = 0,
        wireframe: bool = False,
    ) -> None:
        """Over whatever has been drawn. A model matrix goes into both of the others."""
        mesh = self.meshes[name]
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_BLEND)
        GL.glDisable(GL.GL_CULL_FACE)  # a cloth has two sides
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["view"], 1, GL.GL_TRUE, view)
        GL.glUniformMatrix4fv(self.at["view_projection"], 1, GL.GL_TRUE, view_projection)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glUniform3f(self.at["first"], *mesh.paint.first)
        GL.glUniform3f(self.at["second"], *mesh.paint.second)
        GL.glUniform2f(self.at["checks"], *mesh.paint.checks)
        GL.glUniform1f(self.at["gloss"], mesh.paint.gloss)
        GL.glUniform1i(self.at["wireframe"], wireframe and mesh.moves)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, positions if mesh.moves else mesh.texture)
        GL.glBindVertexArray(mesh.vao)
        GL.glDrawElements(GL.GL_TRIANGLES, mesh.index_count, GL.GL_UNSIGNED_INT, 0)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

    def close(self) -> None:
        for mesh in self.meshes.values():
            mesh.close()
        GL.glDeleteProgram(self.program)
