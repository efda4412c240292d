"""Instanced quads: thousands of water drops in one draw call.

After roxlu, "OpenGL Instanced Rendering" (2014), http://roxlu.com/2014/028/opengl-instanced-rendering

The CPU moves the drops, the whole array of records is uploaded untouched, and one instanced call draws
a square for each. `DrawLoop` is the naive way that this replaces.

Shaders: shaders/instancing/. Simulator and twin: cpu_reference/instancing/.

Departures from the article:
- It draws as many drops as it has *uploaded*. The article reads past its buffer between adding a drop
  and the next step; here an edit uploads at once.
- The projection follows the window, so it is set on every draw.
- The colours, the mouse and the optional wrapping at the edges are ours.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL
from pyglm import glm

from glports.cpu_reference.camera import Camera, rows
from glports.cpu_reference.instancing.inputs import visible
from glports.cpu_reference.instancing.scenes import BACKGROUND, DROP, Params, new_drops
from glports.cpu_reference.records import offset_of, unpack
from glports.cpu_reference.scene import Scene, State
from glports.ports.support.programs import locations
from glports.ports.support.protocol import Pointer
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

REACH = 160.0  # of the right button's push, in pixels
SHOVE = 900.0  # the force at its centre


class Renderer(Protocol):
    """A way to take the drops to the GPU, and to draw them."""

    @property
    def gpu_fields(self) -> tuple[str, ...]: ...
    def upload(self, drops: np.ndarray) -> None: ...
    def draw(self, projection: np.ndarray) -> None: ...
    def read(self) -> State: ...
    def close(self) -> None: ...


class DrawLoop:
    """A matrix and a draw call for every drop. The calls cost far more than the pixels."""

    gpu_fields = ()

    def __init__(self, shaders: ShaderSet) -> None:
        self.program = shaders.program("instancing/loop.vert", "instancing/drop.frag")
        self.at = locations(self.program, "u_pm", "u_mm")
        self.vao = GL.glGenVertexArrays(1)  # holds nothing, but a core profile draws nothing without one

    def upload(self, drops: np.ndarray) -> None:
        # Column by column, as GL stores a matrix: the translation is the last column.
        self.models = np.tile(np.identity(4, np.float32), (len(drops), 1, 1))
        self.models[:, 0, 0] = self.models[:, 1, 1] = drops["size"]
        self.models[:, 3, :2] = drops["position"]

    def draw(self, projection: np.ndarray) -> None:
        GL.glBindVertexArray(self.vao)
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["u_pm"], 1, GL.GL_TRUE, projection)
        for model in self.models:
            GL.glUniformMatrix4fv(self.at["u_mm"], 1, GL.GL_FALSE, model)
            GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)

    def read(self) -> State:
        return {}

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


class Instanced:
    """The drops' own records as per-instance attributes, and one draw call."""

    gpu_fields = DROP.names or ()

    def __init__(self, shaders: ShaderSet) -> None:
        self.program = shaders.program("instancing/instanced.vert", "instancing/drop.frag")
        self.at = locations(self.program, "u_pm")
        self.count = self.allocated = 0

        self.vao = GL.glGenVertexArrays(1)
        self.buffer = GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)  # no storage yet: upload() allocates it
        # The GPU reads 12 of each record's 36 bytes. Sending the rest is cheaper than repacking.
        GL.glEnableVertexAttribArray(0)
        GL.glEnableVertexAttribArray(1)
        GL.glVertexAttribPointer(0, 2, GL.GL_FLOAT, GL.GL_FALSE, DROP.itemsize, offset_of(DROP, "position"))
        GL.glVertexAttribPointer(1, 1, GL.GL_FLOAT, GL.GL_FALSE, DROP.itemsize, offset_of(DROP, "size"))
        # The heart of it: these attributes advance once an instance, not once a vertex.
        GL.glVertexAttribDivisor(0, 1)
        GL.glVertexAttribDivisor(1, 1)

    def upload(self, drops: np.ndarray) -> None:
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)
        if drops.nbytes > self.allocated:
            # New storage under the same name, so the attribute pointers still hold.
            GL.glBufferData(GL.GL_ARRAY_BUFFER, drops.nbytes, drops, GL.GL_STREAM_DRAW)
            self.allocated = drops.nbytes
        elif len(drops):
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, drops.nbytes, drops)
        self.count = len(drops)

    def draw(self, projection: np.ndarray) -> None:
        GL.glBindVertexArray(self.vao)
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["u_pm"], 1, GL.GL_TRUE, projection)
        if self.count:  # Apple's driver may crash on an empty buffer that has a divisor
            GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, self.count)

    def read(self) -> State:
        return unpack(read_buffer(self.buffer, DROP, self.count))

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self.buffer])
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


class WaterDrops:
    """The drops, stepped on the CPU and handed to a renderer after each step."""

    def __init__(
        self, scene: Scene[Params], shaders: ShaderSet, renderer: Callable[[ShaderSet], Renderer]
    ) -> None:
        # Not at the top, because numba is slow to load and `glports list` has no use for it.
        from glports.cpu_reference.instancing.simulator import Simulator

        self.params = scene.params
        self.simulator = Simulator(scene)
        self.renderer = renderer(shaders)
        self.gpu_fields = self.renderer.gpu_fields
        self.renderer.upload(self.simulator.drops)

    def step(self) -> None:
        self.simulator.params = self.params
        self.simulator.step()
        self.renderer.upload(self.simulator.drops)

    def projection(self, camera: Camera) -> np.ndarray:
        """Pixels, with the origin at the top left. The squares lie exactly on the near plane."""
        width, height = visible(self.params, camera.size)
        return rows(glm.ortho(0, width, height, 0, 0, 100))

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_BLEND)
        GL.glDisable(GL.GL_CULL_FACE)  # turning y over makes the squares clockwise
        self.renderer.draw(self.projection(camera))

    def read(self) -> State:
        return self.simulator.read() | self.renderer.read()

    def close(self) -> None:
        self.renderer.close()

    # Interaction

    def add_drops(self, position: ArrayLike, mass: ArrayLike = 1.0, size: ArrayLike = 10.0) -> None:
        self.simulator.add(new_drops(position, mass, size))
        self.renderer.upload(self.simulator.drops)

    def push_from(self, centre: ArrayLike) -> None:
        """Add a force for the next step, strongest at `centre` and fading to nothing at REACH."""
        drops = self.simulator.drops
        away = drops["position"] - centre
        distance = np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1.0)
        drops["forces"] += away / distance * SHOVE * np.maximum(1 - distance / REACH, 0)
        self.renderer.upload(drops)

    def on_pointer(self, pointer: Pointer, camera: Camera) -> bool:
        at = np.array([pointer.x, pointer.y]) * visible(self.params, camera.size) / camera.size
        if pointer.button == "left":
            random = np.random.default_rng(len(self.simulator.drops))
            self.add_drops(
                at + random.normal(0, 8, (3, 2)), random.uniform(0.1, 1, 3), random.uniform(6, 16, 3)
            )
        else:
            self.push_from(at)
        return True

    def status(self) -> str:
        return f"{len(self.simulator.drops):,} drops"


PORT: PortSpec[Params] = PortSpec(
    reference="instancing",
    gl_version=(3, 3),
    variants={
        "loop": Variant(partial(WaterDrops, renderer=DrawLoop), scales=False),
        "instanced": Variant(partial(WaterDrops, renderer=Instanced)),
    },
    default_variant="instanced",
    shaders=("instancing/*",),
    keys={"left button": "add drops", "right button": "push drops away"},
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
