"""A flexible particle system, drawn as point sprites.

After Bartlomiej Filipek, "Flexible particle system - OpenGL Renderer" (2014),
https://www.cppstories.com/2014/07/flexible-particle-system-opengl-renderer/

The system runs on the CPU and knows nothing of OpenGL. A `Renderer` takes two of its arrays, position
and colour, to the GPU, and draws each particle as one textured point, added to the picture.
The other ways to upload, which the article leaves for later, are in ports/parts/particle_uploads.py.

Shaders: shaders/particles/. In cpu_reference/particles/: the parts of an effect (effects.py), the
effects (scenes.py), the system (simulator.py) and its twin.

Departures from the original:
- It is legal in a core profile: the shader reads its declared input, and GL_TEXTURE_2D is not enabled.
- The step is fixed, and random numbers are a hash of the particle's id, so a run can be repeated.
- The renderer owns its texture, as the article wishes it did.
- The vertex array is deleted, and starting again also restarts the effect's clock.
"""

if __name__ == "__main__":
    from _launch import launch

    launch(__file__)

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.particles.scenes import BACKGROUND, Params, sprite
from glports.cpu_reference.particles.simulator import Simulator
from glports.cpu_reference.scene import Scene, State
from glports.ports.parts.particle_uploads import DoubleRenderer, MappedRenderer, PersistentRenderer
from glports.ports.parts.textures import create_texture
from glports.ports.support.driver import current_driver
from glports.ports.support.protocol import HasByproducts
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet, locations

GL_VERSION = (3, 3)
VEC4 = np.dtype(("f4", 4))


class Renderer(Protocol):
    """The article's interface. Its generate() is the constructor, and its destroy() is close()."""

    @property
    def gpu_fields(self) -> tuple[str, ...]: ...
    def update(self) -> None: ...
    def render(self) -> None: ...
    def read(self) -> State: ...
    def close(self) -> None: ...


class EmptyRenderer:
    """Does nothing, so that the system can be timed or tested alone."""

    gpu_fields = ()

    def __init__(self, system: Simulator) -> None:
        pass

    def update(self) -> None:
        pass

    def render(self) -> None:
        pass

    def read(self) -> State:
        return {}

    def close(self) -> None:
        pass


class PointRenderer:
    """One buffer a field, rewritten with glBufferSubData after every step."""

    gpu_fields = ("position", "colour")

    def __init__(self, system: Simulator) -> None:
        self.system, self.texture = system, create_texture(sprite())
        self.vao = GL.glGenVertexArrays(1)
        self.buffers = dict(zip(self.gpu_fields, GL.glGenBuffers(2), strict=True))
        GL.glBindVertexArray(self.vao)
        for location, buffer in enumerate(self.buffers.values()):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            # Room for a full pool, once. STREAM tells the driver that the contents last one frame.
            GL.glBufferData(GL.GL_ARRAY_BUFFER, VEC4.itemsize * system.capacity, None, GL.GL_STREAM_DRAW)
            GL.glEnableVertexAttribArray(location)
            GL.glVertexAttribPointer(location, 4, GL.GL_FLOAT, GL.GL_FALSE, VEC4.itemsize, 0)
        GL.glBindVertexArray(0)

    def update(self) -> None:
        if not self.system.alive:
            return
        living = self.system.living  # packed at the front, so there is nothing to gather
        for field, buffer in self.buffers.items():
            values = getattr(living, field)
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, values.nbytes, values)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, 0)

    def render(self) -> None:
        if self.system.alive:
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
            GL.glBindVertexArray(self.vao)
            GL.glDrawArrays(GL.GL_POINTS, 0, self.system.alive)
            GL.glBindVertexArray(0)

    def read(self) -> State:
        return {field: read_buffer(buffer, VEC4, self.system.alive) for field, buffer in self.buffers.items()}

    def close(self) -> None:
        GL.glDeleteBuffers(2, list(self.buffers.values()))
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteTextures([self.texture])


class GpuTimer:
    """Times the GL calls in a `with` block, on the GPU's own clock, without ever waiting for it."""

    def __init__(self) -> None:
        self.query = int(GL.glGenQueries(1)[0])
        self.milliseconds: float | None = None
        self.in_flight = self.timing = False

    def __enter__(self) -> None:
        # The GPU runs a frame or two behind. Until the last answer is in, frames go untimed.
        if self.in_flight and GL.glGetQueryObjectuiv(self.query, GL.GL_QUERY_RESULT_AVAILABLE):
            self.milliseconds = int(GL.glGetQueryObjectui64v(self.query, GL.GL_QUERY_RESULT)) / 1e6
            self.in_flight = False
        self.timing = not self.in_flight
        if self.timing:
            GL.glBeginQuery(GL.GL_TIME_ELAPSED, self.query)

    def __exit__(self, *_: object) -> None:
        if self.timing:
            GL.glEndQuery(GL.GL_TIME_ELAPSED)
            self.in_flight = True

    def close(self) -> None:
        GL.glDeleteQueries(1, [self.query])


class Particles:
    def __init__(
        self, scene: Scene[Params], shaders: ShaderSet, renderer: Callable[[Simulator], Renderer]
    ) -> None:
        self.params = scene.params
        self.program = shaders.program("particles/sprite.vert", "particles/sprite.frag")
        self.at = locations(self.program, "matModelview", "matProjection")
        self.system = Simulator(scene)
        self.renderer = renderer(self.system)
        self.gpu_fields = self.renderer.gpu_fields
        self.renderer.update()
        self.timer = GpuTimer()
        self.on_software = current_driver().software

    def step(self) -> None:
        self.system.params = self.params
        self.system.step()
        self.renderer.update()

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*BACKGROUND)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)  # or gl_PointSize is ignored, and every point is one pixel
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["matModelview"], 1, GL.GL_TRUE, camera.view)
        GL.glUniformMatrix4fv(self.at["matProjection"], 1, GL.GL_TRUE, camera.projection)
        # A sum is the same in any order, so particles need neither sorting nor a depth test.
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE)
        with self.timer:
            self.renderer.render()
        GL.glDisable(GL.GL_BLEND)
        GL.glUseProgram(0)

    def read(self) -> State:
        return self.system.read() | self.renderer.read()

    def byproducts(self) -> dict[str, State]:
        return self.renderer.byproducts() if isinstance(self.renderer, HasByproducts) else {}

    def close(self) -> None:
        self.timer.close()
        self.renderer.close()
        GL.glDeleteProgram(self.program)

    def status(self) -> str:
        doubt = " (unreliable on a software renderer)" if self.on_software else ""
        return f"{self.system.alive:,} alive | GPU timer {self.timer.milliseconds or 0:.2f} ms{doubt}"


VARIANTS = {
    "subdata": partial(Particles, renderer=PointRenderer),
    "empty": partial(Particles, renderer=EmptyRenderer),
    "mapped": partial(Particles, renderer=MappedRenderer),
    "double": partial(Particles, renderer=DoubleRenderer),
    "persistent": partial(Particles, renderer=PersistentRenderer),
}
VARIANT_GL_VERSIONS = {"persistent": (4, 4)}
# From the picture that all variants are held to.
DIFFERENCES = {"empty": {"drawn": False}, "double": {"lags": True}, "persistent": {"packed": True}}
DEFAULT_VARIANT = "subdata"
