"""Draws cloth, jelly and their scenery as lit surfaces. The normals are worked out in the vertex shader."""

from collections.abc import Iterable, Mapping
from ctypes import c_void_p

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.lighting.shadows import SunCamera
from glports.cpu_reference.records import offset_of
from glports.cpu_reference.springs.surfaces import BACKGROUND, VERTEX, Surface, placed, sun_over
from glports.ports.shared.shadows import SHADOW, SunDepths
from glports.ports.support.programs import locations
from glports.ports.support.shaders import ShaderSet

SURFACE_SHADERS = ("cloth/surface.*", "cloth/shadow.frag", "lighting/shadow.glsl")


class Mesh:
    """One surface's vertex array. Scenery also has its own buffer of points."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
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

    def draw(self, at: dict[str, int], view: np.ndarray, view_projection: np.ndarray, positions: int) -> None:
        """With the program that is in use. `positions` is the buffer texture of the masses."""
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_BLEND)
        GL.glDisable(GL.GL_CULL_FACE)  # a cloth has two sides
        GL.glUniformMatrix4fv(at["view"], 1, GL.GL_TRUE, view)
        GL.glUniformMatrix4fv(at["view_projection"], 1, GL.GL_TRUE, view_projection)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, positions if self.moves else self.texture)
        GL.glBindVertexArray(self.vao)
        GL.glDrawElements(GL.GL_TRIANGLES, self.surface.triangles.size, GL.GL_UNSIGNED_INT, 0)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

    def close(self) -> None:
        GL.glDeleteTextures([self.texture])
        GL.glDeleteBuffers(3, self.buffers)
        GL.glDeleteVertexArrays(1, [self.vao])


class Surfaces:
    """A scene's surfaces, the program that draws them all, and their shadows."""

    def __init__(self, shaders: ShaderSet, surfaces: Mapping[str, Surface]) -> None:
        self.program = shaders.program("cloth/surface.vert", "cloth/surface.frag")
        self.shadow = shaders.program("cloth/surface.vert", "cloth/shadow.frag")
        self.shadow_at = locations(self.shadow, "view", "view_projection")
        self.at = locations(
            self.program, *self.shadow_at, "first", "second", "checks", "gloss", "wireframe", *SHADOW
        )
        self.meshes = {name: Mesh(surface) for name, surface in surfaces.items()}
        self.depths = SunDepths()  # a framebuffer with only a depth texture

    def draw(
        self,
        camera: Camera,
        names: Iterable[str],
        positions: int,
        wireframe: bool,
        shadows: bool = True,
        models: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """A whole picture. `positions` is the buffer texture of the masses, and `models` places scenery."""
        shown = {name: (models or {}).get(name) for name in names}
        GL.glDepthFunc(GL.GL_LESS)
        sun = sun_over((self.meshes[name].surface for name in shown), camera, shadows)
        if shadows:
            with self.depths.drawing(sun):  # binds the map's framebuffer, and then ours again
                GL.glUseProgram(self.shadow)
                for name, model in shown.items():
                    if (mesh := self.meshes[name]).surface.casts_shadow:
                        mesh.draw(self.shadow_at, *placed(model, sun.view, sun.projection), positions)
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        for name, model in shown.items():
            self.draw_one(name, *placed(model, camera.view, camera.projection), sun, positions, wireframe)

    def draw_one(
        self,
        name: str,
        view: np.ndarray,
        view_projection: np.ndarray,
        sun: SunCamera,
        positions: int = 0,
        wireframe: bool = False,
    ) -> None:
        """Over whatever has been drawn. A model matrix goes into both of the others."""
        mesh = self.meshes[name]
        GL.glUseProgram(self.program)
        self.depths.use(self.at, sun)
        GL.glUniform3f(self.at["first"], *mesh.surface.paint.first)
        GL.glUniform3f(self.at["second"], *mesh.surface.paint.second)
        GL.glUniform2f(self.at["checks"], *mesh.surface.paint.checks)
        GL.glUniform1f(self.at["gloss"], mesh.surface.paint.gloss)
        GL.glUniform1i(self.at["wireframe"], wireframe and mesh.moves)
        mesh.draw(self.at, view, view_projection, positions)

    def close(self) -> None:
        for mesh in self.meshes.values():
            mesh.close()
        self.depths.close()
        GL.glDeleteProgram(self.program)
        GL.glDeleteProgram(self.shadow)
