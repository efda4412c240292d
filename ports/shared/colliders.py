"""The two buffers that shaders/colliders/colliders.glsl reads, and the meshes that show the colliders."""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import NO_COLLIDERS, Layout, World
from glports.cpu_reference.colliders.meshes import collider_models, collider_surfaces
from glports.cpu_reference.springs.surfaces import placed, sun_over
from glports.ports.shared.surfaces import Surfaces
from glports.ports.support.shaders import ShaderSet

STORAGE = GL.GL_SHADER_STORAGE_BUFFER


class ColliderBuffers:
    """The colliders may be others in every step. Each array is uploaded when it is not the last one."""

    def __init__(self) -> None:
        self.buffers = GL.glGenBuffers(2)
        self.held = NO_COLLIDERS
        self.room = dict.fromkeys(self.buffers, 0)  # in bytes
        for buffer, contents in zip(self.buffers, self.held, strict=True):
            self.upload(buffer, np.zeros(1, contents.dtype))  # an empty one cannot be bound

    def upload(self, buffer: int, contents: np.ndarray) -> None:
        GL.glBindBuffer(STORAGE, buffer)
        if contents.nbytes > self.room[buffer]:
            self.room[buffer] = contents.nbytes
            GL.glBufferData(STORAGE, contents.nbytes, None, GL.GL_DYNAMIC_DRAW)
        GL.glBufferSubData(STORAGE, 0, contents.nbytes, contents)

    def bind(self, world: World, count_at: int) -> None:
        """For the program that is in use. `count_at` is the location of its `collider_count`."""
        for binding, buffer, contents, held in zip((7, 6), self.buffers, world, self.held, strict=True):
            if contents is not held and len(contents):
                self.upload(buffer, contents)
            GL.glBindBufferBase(STORAGE, binding, buffer)
        self.held = world
        GL.glUniform1i(count_at, len(world.colliders))

    def close(self) -> None:
        GL.glDeleteBuffers(2, self.buffers)


class ColliderMeshes:
    """Draws a scene's colliders, if it has any."""

    def __init__(self, shaders: ShaderSet, fixed: Layout) -> None:
        self.fixed = fixed
        meshes = collider_surfaces(fixed)
        self.surfaces = Surfaces(shaders, meshes) if meshes else None

    def draw(self, camera: Camera, time: float) -> None:
        """Over whatever has been drawn, and against its depths."""
        if self.surfaces:
            GL.glDepthFunc(GL.GL_LESS)
            sun = sun_over((), camera, shadows=False)
            for name, model in collider_models(self.fixed, time).items():
                self.surfaces.draw_one(name, *placed(model, camera.view, camera.projection), sun)

    def close(self) -> None:
        if self.surfaces:
            self.surfaces.close()
