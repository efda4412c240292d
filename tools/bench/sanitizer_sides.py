"""What the sanitizer costs: the same work with it and without, in time and in memory."""

import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import require
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.target import target
from glports.tools.bench.gl_sides import FRAME
from glports.tools.bench.spheres import textured_spheres
from glports.tools.bench.timing import KEPT, Side, Wrong
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.sanitizer import Settings, Watcher

COVER = """#version 330
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }"""
MARCH = """#version 330
uniform float time;
out vec4 colour;
float scene(vec3 p) {
    float ball = length(p - vec3(sin(time), 0.0, 0.0)) - 1.0;
    float ring = length(vec2(length(p.xz) - 2.0, p.y)) - 0.3;
    return min(min(ball, ring), p.y + 1.2);
}
void main() {
    vec3 eye = vec3(0.0, 1.0, 5.0);
    vec3 way = normalize(vec3((gl_FragCoord.xy - vec2(640.0, 480.0)) / 720.0, -1.0));
    float along = 0.0;
    for (int turn = 0; turn < 64; turn++) {
        float gap = scene(eye + along * way);
        if (gap < 0.001 || along > 30.0) break;
        along += gap;
    }
    vec3 p = eye + along * way;
    vec2 e = vec2(0.01, 0.0);
    vec3 slope = vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - scene(p);
    float light = max(dot(normalize(slope), vec3(0.48, 0.8, 0.36)), 0.0);
    colour = vec4(mix(vec3(0.9, 0.7, 0.5) * (0.15 + light), vec3(0.5, 0.7, 0.9),
                      min(along / 30.0, 1.0)), 1.0);
}"""
REWRITE = """#version 430
layout(local_size_x = 512) in;
layout(std430, binding = 0) buffer Values { float values[]; };
void main() { values[gl_GlobalInvocationID.x] += 1.0; }"""
WORDS = 1 << 24  # 64 MB


def sanitized(name: str, work: Callable[[], object], **settings: Any) -> Side:
    """The work must change each time, or the sanitizer would remember it. It must all be run, and agree."""
    watcher = Watcher(Settings(**settings))

    def run() -> None:
        with watcher.watching():
            work()

    run()
    report = watcher.report
    if report.found or report.not_run or not report.compared:
        raise Wrong(f"the sanitizer: {[*report.found.values(), *report.not_run, *report.not_judged]}")
    return Side(name, run)


def in_processor_time(work: Callable[[], object]) -> list[Side]:
    sides = sanitized("sanitized", work), Side("the driver alone", work)
    return [replace(side, clock=time.process_time) for side in sides]


def marching() -> Callable[[], None]:
    shaders = ShaderSet()
    shaders.texts = {"cover.vert": COVER, "march.frag": MARCH}
    GL.glUseProgram(program := shaders.program(*shaders.texts))
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    frames = count()

    def draw() -> None:
        GL.glUniform1f(GL.glGetUniformLocation(program, "time"), 0.001 * next(frames))
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
        GL.glFinish()

    return draw


def deferred_frames() -> Callable[[tuple[int, int]], None]:
    """As `glports run skinning_deferred --plain` draws them."""
    entry = find("skinning_deferred")
    name, recipe = next(iter(entry.recipes.items()))
    scene = Choice(plain=True).build(entry, name, recipe, entry.spec.software_count or recipe.count)
    framebuffers = {}

    def frame(size: tuple[int, int]) -> None:
        if size not in framebuffers:
            framebuffers[size] = (
                KEPT.enter_context(target(size)),
                entry.variant(entry.spec.default_variant).build(scene, ShaderSet()),
            )
        framebuffer, port = framebuffers[size]
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer)
        GL.glViewport(0, 0, *size)
        port.step()
        port.draw(Camera(scene.view, size))
        GL.glFinish()

    return frame


def raymarch() -> list[Side]:
    return in_processor_time(marching())


def scene() -> list[Side]:
    return in_processor_time(partial(deferred_frames(), FRAME))


def draws() -> list[Side]:
    return in_processor_time(textured_spheres())


def on_cores(side: Side, cores: list[int]) -> Side:
    """Every thread of the process is moved, the driver's too."""

    def run() -> None:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):  # it has just ended
                os.sched_setaffinity(int(thread.name), cores)
        side.run()

    return replace(side, run=run)


def cores() -> list[Side]:
    require(sys.platform == "linux", "only on Linux can it keep a process to one core")
    two = sorted(os.sched_getaffinity(0))[:2]
    require(len(two) == 2, "it needs two cores")
    draw = marching()
    return [
        on_cores(sanitized("two cores", draw, threads=2), two),
        on_cores(sanitized("one core", draw, threads=1), two[:1]),
    ]


def growth() -> list[Side]:
    frame = deferred_frames()
    larger = round(FRAME[0] * 10**0.5), round(FRAME[1] * 10**0.5)
    return [sanitized("{} × {}".format(*size), partial(frame, size)) for size in (larger, FRAME)]


def large_buffer() -> int:
    shaders = ShaderSet()
    shaders.texts["rewrite.comp"] = REWRITE
    GL.glUseProgram(shaders.program("rewrite.comp"))
    GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, buffer := GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, np.ones(WORDS, np.float32), GL.GL_DYNAMIC_COPY)
    return buffer


def dispatch(groups: int) -> None:
    GL.glDispatchCompute(groups, 1, 1)
    GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


def touch() -> list[Side]:
    read = partial(read_buffer, large_buffer(), np.dtype(np.float32), WORDS)
    return [sanitized("one group", partial(dispatch, 1)), Side("reading it back", read)]


def memory() -> list[Side]:
    status = Path("/proc/self/status")
    require(status.exists(), "only on Linux can it measure the peak of memory")

    def megabytes(what: str) -> float:
        return int(re.findall(rf"{what}:\s*(\d+)", status.read_text())[0]) / 1024

    large_buffer()
    sanitized("one group", partial(dispatch, 1))  # so that all the code is loaded
    status.with_name("clear_refs").write_text("5")  # the peak starts again from here
    before = megabytes("VmRSS")
    side = sanitized("the extra peak", partial(dispatch, WORDS // 512))
    return [
        replace(side, megabytes=megabytes("VmHWM") - before),
        Side("the data", side.run, megabytes=WORDS / 2**18),
    ]
