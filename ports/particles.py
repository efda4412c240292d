"""A flexible particle system, drawn as point sprites.

After Bartlomiej Filipek, "Flexible particle system - OpenGL Renderer" (2014),
https://www.cppstories.com/2014/07/flexible-particle-system-opengl-renderer/

The system runs on the CPU and knows nothing of OpenGL. A `Renderer` takes two of its arrays, position
and colour, to the GPU, and draws each particle as one textured point, added to the picture.
`PointRenderer` is the article's. The three after it follow what Filipek built later. Each tries another way
round the same stall: the CPU wants to write this frame's particles while the GPU still draws the last's.

The article's points have no size in the world, and only add light. An effect with a Size, a blend or a sprite
is therefore drawn as ports/smoke.py describes, in every variant.

Shaders: shaders/particles/. In cpu_reference/particles/: the generators and updaters (effects.py),
the effects (scenes.py), the system (simulator.py) and its twin.

Departures from the original:
- It is legal in a core profile: the shader reads its declared input, and GL_TEXTURE_2D is not enabled.
- The step is fixed, and random numbers are a hash of the particle's id, so a run can be repeated.
- The renderer owns its texture, as the article wishes it did.
- The vertex array is deleted, and starting again also restarts the effect's clock.
- Its double buffer draws last frame's data with this frame's count, and its persistent buffer has no
  fences and lets colours overflow. Ours do neither.
"""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.particles.look import look_in
from glports.cpu_reference.particles.scenes import BACKGROUND, Params, sprite
from glports.cpu_reference.records import offset_of
from glports.cpu_reference.scene import Scene, State
from glports.ports.shared.billboards import UploadedBillboards
from glports.ports.shared.textures import create_texture
from glports.ports.support.driver import current_driver
from glports.ports.support.programs import locations
from glports.ports.support.protocol import HasByproducts
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

if TYPE_CHECKING:  # numba is slow to load, and `glports list` has no use for it
    from glports.cpu_reference.particles.simulator import Simulator

VEC4 = np.dtype(("f4", 4))
FIELDS = ("position", "colour")
PACKED = np.dtype([("position", "f4", 3), ("colour", "u1", 4)])  # 16 bytes in place of 32
RING = 3  # one section being written, one queued and one being drawn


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

    def __init__(self, system: "Simulator") -> None:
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

    def __init__(self, system: "Simulator") -> None:
        self.system = system
        self.texture = create_texture(sprite())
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


class Points:
    """The article's vertex array, with a buffer for each of FIELDS, and how many they hold."""

    def __init__(self, capacity: int) -> None:
        self.vao = GL.glGenVertexArrays(1)
        self.buffers = GL.glGenBuffers(2)
        self.count = 0
        GL.glBindVertexArray(self.vao)
        for location, buffer in enumerate(self.buffers):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, VEC4.itemsize * capacity, None, GL.GL_STREAM_DRAW)
            GL.glVertexAttribPointer(location, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
            GL.glEnableVertexAttribArray(location)

    def read(self) -> State:
        return {
            name: read_buffer(each, VEC4, self.count) for name, each in zip(FIELDS, self.buffers, strict=True)
        }

    def close(self) -> None:
        GL.glDeleteBuffers(2, self.buffers)
        GL.glDeleteVertexArrays(1, [self.vao])


class MappedRenderer:
    """Copies into the driver's own memory, and tells it that the old contents are no longer wanted."""

    gpu_fields = FIELDS

    def __init__(self, system: "Simulator") -> None:
        self.system = system
        self.points = Points(system.capacity)
        self.texture = create_texture(sprite())

    def update(self) -> None:
        self.points.count = self.system.alive
        living = self.system.living
        if not self.points.count:  # an empty map is an error
            return
        for buffer, values in zip(self.points.buffers, (living.position, living.colour), strict=True):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            # With INVALIDATE the driver may hand out fresh memory instead of waiting for the last draw.
            access = GL.GL_MAP_WRITE_BIT | GL.GL_MAP_INVALIDATE_RANGE_BIT
            address = GL.glMapBufferRange(GL.GL_ARRAY_BUFFER, 0, values.nbytes, access)
            ctypes.memmove(address, values.ctypes.data, values.nbytes)
            GL.glUnmapBuffer(GL.GL_ARRAY_BUFFER)

    def render(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glBindVertexArray(self.points.vao)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.points.count)

    def read(self) -> State:
        return self.points.read()

    def close(self) -> None:
        self.points.close()
        GL.glDeleteTextures([self.texture])


class DoubleRenderer:
    """Fills one set of buffers while the other is drawn. The price is a picture that is one step old."""

    gpu_fields = FIELDS

    def __init__(self, system: "Simulator") -> None:
        self.system = system
        self.texture = create_texture(sprite())
        self.filled = Points(system.capacity)
        self.drawn = Points(system.capacity)
        self.update()  # so that after the first update() both hold the start

    def update(self) -> None:
        self.filled, self.drawn = self.drawn, self.filled
        self.filled.count = self.system.alive
        living = self.system.living
        for buffer, values in zip(self.filled.buffers, (living.position, living.colour), strict=True):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, values.nbytes, values)

    def render(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glBindVertexArray(self.drawn.vao)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.drawn.count)

    def read(self) -> State:
        return self.filled.read()

    def close(self) -> None:
        self.filled.close()
        self.drawn.close()
        GL.glDeleteTextures([self.texture])


class PersistentRenderer:
    """Maps one buffer for good, and writes its three sections in turn. Needs GL 4.4."""

    gpu_fields = ("position",)

    def __init__(self, system: "Simulator") -> None:
        self.system = system
        self.texture = create_texture(sprite())
        self.vao = GL.glGenVertexArrays(1)
        self.buffer = GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)
        # COHERENT makes our writes visible with no flush. It does not make them safe: the fences do that.
        access = GL.GL_MAP_WRITE_BIT | GL.GL_MAP_PERSISTENT_BIT | GL.GL_MAP_COHERENT_BIT
        size = RING * system.capacity * PACKED.itemsize
        GL.glBufferStorage(GL.GL_ARRAY_BUFFER, size, None, access)
        memory = (ctypes.c_byte * size).from_address(GL.glMapBufferRange(GL.GL_ARRAY_BUFFER, 0, size, access))
        self.ring = np.ctypeslib.as_array(memory).view(PACKED).reshape(RING, -1)
        self.fences: list[Any] = [None] * RING  # each placed after the last draw of its section
        self.part = 0

        GL.glVertexAttribPointer(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 16, offset_of(PACKED, "position"))
        GL.glVertexAttribPointer(1, 4, GL.GL_UNSIGNED_BYTE, GL.GL_TRUE, 16, offset_of(PACKED, "colour"))
        GL.glEnableVertexAttribArray(0)
        GL.glEnableVertexAttribArray(1)

    def update(self) -> None:
        from glports.cpu_reference.particles.pool import pack_into

        self.part = (self.part + 1) % RING
        if fence := self.fences[self.part]:
            # FLUSH, or the fence might never reach the GPU, and this would wait for ever.
            while GL.glClientWaitSync(fence, GL.GL_SYNC_FLUSH_COMMANDS_BIT, 10**9) == GL.GL_TIMEOUT_EXPIRED:
                pass
        pack_into(self.ring[self.part], self.system.living.position, self.system.living.colour)

    def render(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glBindVertexArray(self.vao)
        GL.glDrawArrays(GL.GL_POINTS, self.part * self.system.capacity, self.system.alive)
        if self.fences[self.part]:
            GL.glDeleteSync(self.fences[self.part])
        self.fences[self.part] = GL.glFenceSync(GL.GL_SYNC_GPU_COMMANDS_COMPLETE, 0)

    def records(self) -> np.ndarray:
        return read_buffer(self.buffer, PACKED, self.system.alive, self.part * self.system.capacity)

    def read(self) -> State:
        return {"position": np.pad(self.records()["position"], ((0, 0), (0, 1)), constant_values=1)}

    def byproducts(self) -> dict[str, State]:
        return {"packed": {"colour": self.records()["colour"]}}

    def close(self) -> None:
        del self.ring  # its memory goes with the buffer
        for fence in filter(None, self.fences):
            GL.glDeleteSync(fence)
        GL.glDeleteBuffers(1, [self.buffer])  # which also unmaps it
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
    """The particle system on the CPU, and the renderer that it is drawn through."""

    def __init__(
        self, scene: Scene[Params], shaders: ShaderSet, renderer: Callable[["Simulator"], Renderer]
    ) -> None:
        from glports.cpu_reference.particles.simulator import Simulator

        self.params = scene.params
        self.system = Simulator(scene)
        self.program, self.uploaded = 0, None
        if look := look_in(scene.fixed):
            self.uploaded = UploadedBillboards(shaders, look, self.system.seed, self.system.capacity)
        else:
            self.program = shaders.program("particles/sprite.vert", "particles/sprite.frag")
            self.at = locations(self.program, "matModelview", "matProjection")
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
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        if self.uploaded:
            self.uploaded.upload(self.system.fields)
            with self.timer:
                self.uploaded.draw(camera)
            return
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
        if self.uploaded:
            self.uploaded.close()
        GL.glDeleteProgram(self.program)

    def status(self) -> str:
        caveat = " (unreliable on a software renderer)" if self.on_software else ""
        return f"{self.system.alive:,} alive | GPU timer {self.timer.milliseconds or 0:.2f} ms{caveat}"


PORT: PortSpec[Params] = PortSpec(
    reference="particles",
    gl_version=(3, 3),
    variants={
        "subdata": Variant(partial(Particles, renderer=PointRenderer)),
        "empty": Variant(partial(Particles, renderer=EmptyRenderer), picture="empty"),
        "mapped": Variant(partial(Particles, renderer=MappedRenderer)),
        "double": Variant(partial(Particles, renderer=DoubleRenderer), lags=True),
        "persistent": Variant(
            partial(Particles, renderer=PersistentRenderer), gl_version=(4, 4), picture="packed"
        ),
    },
    default_variant="subdata",
    shaders=("particles/*",),
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
