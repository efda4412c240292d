"""What is timed through OpenGL, by the wall clock up to a glFinish, and on a GPU by its own clock too."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import compare
from glports.cpu_reference.instancing.inputs import visible
from glports.cpu_reference.instancing.scenes import BACKGROUND
from glports.cpu_reference.instancing.simulator import Simulator
from glports.cpu_reference.records import unpack
from glports.cpu_reference.scene import Scene, State, whole_step
from glports.cpu_reference.smoke.inputs import pool_of
from glports.ports.particles_gpu import GpuParticles
from glports.ports.support.driver import current_driver
from glports.ports.support.protocol import HasByproducts
from glports.ports.support.shaders import ShaderSet
from glports.tools.bench.timing import Side, Wrong, vetted
from glports.tools.bench.workloads import hold_still
from glports.tools.check.cases import Case
from glports.tools.check.portcheck import MOST_DRAWN, SIZE, drawn_by, raster_of

FRAME = (1280, 720)


def timed(name: str, port: Any, case: Case, step: bool, draw: bool, bytes_each: int = 0) -> Side:
    camera = Camera(case.scene.view, FRAME)
    count = len(case.scene.state["position"])
    vetted(name, port, case)
    if draw and count <= MOST_DRAWN:
        small = Camera(case.scene.view, SIZE)
        shown = port.read()
        for stage, fields in port.byproducts().items() if isinstance(port, HasByproducts) else ():
            shown |= {f"{stage}.{field}": values for field, values in fields.items()}
        canvas = case.picture(case.scene.state, shown, small, raster_of(SIZE))
        if wrong := canvas.mismatch(drawn_by(port, small)):
            raise Wrong(f"{name}, {case}: {wrong}")
    hold_still(port, case)

    def run() -> None:
        if step and case.entry.name == "cloth_xpbd":  # whose step() is a substep
            whole_step(port)
        elif step:
            port.step()
        if draw:
            port.draw(camera)
        GL.glFinish()

    return Side(name, run, True, bytes_each * count)


def variant(case: Case, name: str, step: bool = True, draw: bool = False, bytes_each: int = 0) -> Side:
    case.entry.require(name, current_driver())
    port = case.entry.variant(name).build(case.scene, ShaderSet())
    label = f"{name} at {len(case.scene.state['position']):,}"
    return timed(label, port, replace(case, variant=name), step, draw, bytes_each)


def depth_sort(case: Case) -> Side:
    case.entry.require("compute", current_driver())
    scene: Scene[Any] = case.scene
    particles, state = GpuParticles(pool_of(scene), ShaderSet()), scene.state
    got = particles.byproducts()["order"]
    if wrong := compare(case.expect_byproduct("order", state, state, got), got).mismatch:
        raise Wrong(f"the sort, {case}: {wrong}")
    camera = Camera(case.scene.view, FRAME)

    def run() -> None:
        particles.sort_for(camera)
        GL.glFinish()

    return Side(f"the sort of {len(state['id']):,}", run, True)


class Moderngl:
    """The `instanced` frame, with the same simulator and shaders, through moderngl."""

    def __init__(self, scene: Scene[Any]) -> None:
        import moderngl

        moderngl.init_context()
        self.context = moderngl.get_context()
        self.params = scene.params
        self.simulator = Simulator(scene)
        stages = (ShaderSet().source(f"instancing/{name}") for name in ("instanced.vert", "drop.frag"))
        program = self.context.program(*("\n".join(line.code for line in lines) for lines in stages))
        self.buffer = self.context.buffer(self.simulator.drops.tobytes(), dynamic=True)
        self.projection = program["u_pm"]
        self.vao = self.context.vertex_array(
            program, [(self.buffer, "2f 24x f/i", "a_pos", "a_size")], mode=moderngl.TRIANGLE_STRIP
        )

    def step(self) -> None:
        self.simulator.step()
        self.buffer.write(self.simulator.drops.view(np.uint8))

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*BACKGROUND)  # moderngl would bind a framebuffer of its own
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        width, height = visible(self.params, camera.size)
        self.projection.value = (2 / width, 0, 0, 0, 0, -2 / height, 0, 0, 0, 0, -0.02, 0, -1, 1, -1, 1)
        self.vao.render(vertices=4, instances=len(self.simulator.drops))

    def read(self) -> State:
        return self.simulator.read() | unpack(np.frombuffer(self.buffer.read(), self.simulator.drops.dtype))


def through_moderngl(case: Case) -> Side:
    return timed("moderngl", Moderngl(case.scene), replace(case, variant="instanced"), True, True)


def gpu_milliseconds(run: Callable[[], object]) -> float:
    """Timestamps, because a port may have an elapsed-time query of its own under way."""
    queries = GL.glGenQueries(2)
    times = []
    for _ in range(9):
        GL.glQueryCounter(queries[0], GL.GL_TIMESTAMP)
        run()
        GL.glQueryCounter(queries[1], GL.GL_TIMESTAMP)
        start, end = (int(GL.glGetQueryObjectui64v(query, GL.GL_QUERY_RESULT)) for query in queries)
        times.append((end - start) / 1e6)
    GL.glDeleteQueries(2, queries)
    return float(np.median(times))


def gpu_figures(side: Side) -> dict[str, float]:
    """The bandwidth that it is a share of is measured too: that of a copy between two buffers."""
    figures = {"gpu_ms": gpu_milliseconds(side.run)}
    if side.bytes_moved:
        buffers = GL.glGenBuffers(2)
        size = 1 << 27
        for target, buffer in zip((GL.GL_COPY_READ_BUFFER, GL.GL_COPY_WRITE_BUFFER), buffers, strict=True):
            GL.glBindBuffer(target, buffer)
            GL.glBufferData(target, size, None, GL.GL_STATIC_COPY)
        copying = gpu_milliseconds(
            lambda: GL.glCopyBufferSubData(GL.GL_COPY_READ_BUFFER, GL.GL_COPY_WRITE_BUFFER, 0, 0, size)
        )
        figures["bandwidth_share"] = side.bytes_moved * copying / max(2 * size * figures["gpu_ms"], 1e-9)
        GL.glDeleteBuffers(2, buffers)
    return figures
