"""For a driver with no compute shaders, such as a Mac's. Each class stands in for one of a port's passes.

The numba simulator takes the step, and its result is uploaded in the same records. Only OpenGL 3.3 is used.
"""

from collections.abc import Iterable
from ctypes import c_void_p
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.boids_grid import simulator as boids
from glports.cpu_reference.cloth_xpbd import simulator as cloth
from glports.cpu_reference.cloth_xpbd.inputs import Substep
from glports.cpu_reference.cloth_xpbd.topology import Topology
from glports.cpu_reference.colliders.inputs import World
from glports.cpu_reference.gltf.rig import Rig, completed, has_normal_maps
from glports.cpu_reference.records import offset_of, pack, unpack
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.skinning_compute import simulator as skinning
from glports.cpu_reference.skinning_compute.inputs import Batch, Pose
from glports.ports.boids_grid import BOID
from glports.ports.shared import masses
from glports.ports.skinning_compute import SKINNED, DisplayPass
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet


def stream_buffer(size: int) -> int:
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer := GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ARRAY_BUFFER, size, None, GL.GL_STREAM_DRAW)
    return int(buffer)


def upload(buffer: int, contents: np.ndarray) -> None:
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
    GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, contents.nbytes, contents)


class SimulatedFlock:
    """For `FlockPass` and `AvoidPass`."""

    def __init__(self, scene: Scene[Any]) -> None:
        self.simulator = boids.Simulator(scene)
        self.flock = stream_buffer(self.simulator.count * BOID.itemsize)
        upload(self.flock, pack(BOID, scene.state))

    def run(self, params: Any, tick: int, world: World) -> None:
        self.simulator.params, self.simulator.tick = params, tick
        self.simulator.run(world)
        upload(self.flock, pack(BOID, self.simulator.read()))

    def read(self) -> State:
        return unpack(read_buffer(self.flock, BOID, self.simulator.count))

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self.flock])


class SimulatedCloth(cloth.Solver):
    """For the cloth's `Solver`. Its result is uploaded at the end of each step."""

    def __init__(self, state: State, topology: Topology) -> None:
        super().__init__(state, topology)
        self.current = masses.upload(state, "velocity")

    def run(self, u: Substep, world: World) -> None:
        super().run(u, world)
        if not u.left or self.passes is not None:
            self.upload()

    def pin_only(self, pins: np.ndarray) -> None:
        super().pin_only(pins)
        self.upload()

    def upload(self) -> None:
        for buffer, contents in zip(
            self.current.buffers, masses.records_of(super().read(), "velocity"), strict=True
        ):
            upload(buffer, contents)

    def read(self) -> State:
        return super().read() | masses.download(self.current, self.count)

    def close(self) -> None:
        masses.delete(self.current)


class SimulatedSkin:
    """For `SkinPass`. It also morphs uv and colour, which a 3.3 vertex shader has no storage buffers for."""

    def __init__(self, scene: Scene[Any]) -> None:
        self.rig = completed(scene.fixed)
        self.simulator = skinning.Simulator(scene)
        self.pose = self.simulator.crowd.pose(scene.params, 0)
        self.count = len(scene.state["position"])
        self.skinned = stream_buffer(self.count * SKINNED.itemsize)
        paint = skinning.painted(self.rig, self.pose.weights)
        self.paint = stream_buffer(paint.nbytes)
        upload(self.paint, paint)
        second_uvs = np.tile(self.rig["rest_second_uv"], (len(paint), 1))
        self.tangents, self.second_uvs = stream_buffer(16 * self.count), stream_buffer(second_uvs.nbytes)
        upload(self.tangents, np.tile(self.rig["rest_tangent"], (len(paint), 1)))
        upload(self.second_uvs, second_uvs)

    def take_pose(self, pose: Pose) -> None:
        self.pose = pose
        self.simulator.take_pose(pose)
        upload(self.skinned, pack(SKINNED, self.simulator.read()))
        if len(self.rig["paint_target"]):
            upload(self.paint, skinning.painted(self.rig, pose.weights))
        if has_normal_maps(self.rig):
            upload(self.tangents, skinning.skinned_tangents(self.rig, pose))

    def bind_result(self) -> None:
        """There is nothing to bind: the vertex array of `UploadedDisplay` holds the buffers."""

    def read(self) -> State:
        return unpack(read_buffer(self.skinned, SKINNED, self.count))

    def close(self) -> None:
        GL.glDeleteBuffers(4, [self.skinned, self.paint, self.tangents, self.second_uvs])


class UploadedDisplay(DisplayPass):
    """The same materials and light, for vertices that come as attributes, like those of a static mesh."""

    vertex_shader = "skinning_deferred/gbuffer.vert"

    def __init__(self, rig: Rig, shaders: ShaderSet, skin: SimulatedSkin) -> None:
        super().__init__(rig, shaders)
        self.vertices = len(rig["rest_position"])
        for program, at in ((self.program, self.at), (self.shadow, self.shadow_at)):
            at["model_view"] = GL.glGetUniformLocation(program, "view")  # as that shader calls it
        self.vao = GL.glGenVertexArrays(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.materials.indices)
        for location, buffer, size, stride, offset in (
            (0, skin.skinned, 3, SKINNED.itemsize, offset_of(SKINNED, "position")),
            (1, skin.skinned, 3, SKINNED.itemsize, offset_of(SKINNED, "normal")),
            (2, skin.paint, 2, 24, 0),  # two floats of uv, and then four of colour
            (3, skin.paint, 4, 24, 8),
            (5, skin.tangents, 4, 0, 0),
            (6, skin.second_uvs, 2, 0, 0),
        ):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glVertexAttribPointer(location, size, GL.GL_FLOAT, GL.GL_FALSE, stride, offset)
            GL.glEnableVertexAttribArray(location)

    def draw_batches(self, at: dict[str, int], model_view: np.ndarray, batches: Iterable[Batch]) -> None:
        GL.glUniformMatrix4fv(at["model_view"], 1, GL.GL_TRUE, model_view)
        GL.glBindVertexArray(self.vao)
        for batch in self.materials.each(batches, at):
            offset = c_void_p(12 * batch.first)  # in bytes
            for member in batch.members:
                GL.glDrawElementsBaseVertex(
                    GL.GL_TRIANGLES, 3 * batch.triangles, GL.GL_UNSIGNED_INT, offset, member * self.vertices
                )

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        super().close()
