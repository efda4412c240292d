"""What the current context's driver is, what it can do, and what it complains of."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import string_at
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from OpenGL import GL
from OpenGL.dispatch import use_debug_output
from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet

SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
ERRORS = {
    error: error.name
    for error in (
        GL.GL_INVALID_ENUM,
        GL.GL_INVALID_VALUE,
        GL.GL_INVALID_OPERATION,
        GL.GL_INVALID_FRAMEBUFFER_OPERATION,
    )
}


@dataclass(frozen=True)
class Driver:
    """The names and the version that a context reports."""

    renderer: str
    vendor: str
    release: str  # GL_VERSION in full, with the driver's own version
    version: tuple[int, int]
    vertex_storage_blocks: int = 8  # the most that a vertex shader may read

    @property
    def software(self) -> bool:
        return any(name in self.renderer.lower() for name in SOFTWARE)

    def __str__(self) -> str:
        return f"{self.renderer}, OpenGL {self.release}" + (", a software renderer" if self.software else "")


def current_driver() -> Driver:
    renderer, vendor, release = (
        GL.glGetString(name).decode() for name in (GL.GL_RENDERER, GL.GL_VENDOR, GL.GL_VERSION)
    )
    version = integer(GL.GL_MAJOR_VERSION), integer(GL.GL_MINOR_VERSION)
    blocks = integer(GL.GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS) if version >= (4, 3) else 0
    return Driver(renderer, vendor, release, version, blocks)


def has_extension(name: str) -> bool:
    count = integer(GL.GL_NUM_EXTENSIONS)
    return any(GL.glGetStringi(GL.GL_EXTENSIONS, index).decode() == name for index in range(count))


def integer(name: int) -> int:
    """One integer of GL state. 64 bits, because some buffer limits pass 2^31."""
    value = np.zeros(4, np.int64)
    GL.glGetInteger64v(name, value)
    return int(value[0])


def require_fit(what: str, count: int, limit: int, why: str) -> None:
    if count > limit:
        raise CannotRun(f"{count:,} {what} are too many for this device ({why}); the most is {limit:,}")


def loop_iterations_run(wanted: int) -> int:
    """How many of `wanted` loop iterations one compute invocation really runs. Needs GL 4.3.

    Some drivers have a loop cap (see docs/check.md). No query reports one, so this counts.
    """
    program = ShaderSet(folder=Path(__file__).parent).program("loop_probe.comp")
    buffer = GL.glGenBuffers(1)
    GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, buffer)
    GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, 12, np.array([wanted, 1, 0], np.uint32), GL.GL_STREAM_READ)
    GL.glUseProgram(program)
    GL.glDispatchCompute(1, 1, 1)
    GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
    ran = int(read_buffer(buffer, np.dtype(np.uint32), 3)[2])
    GL.glUseProgram(0)
    GL.glDeleteProgram(program)
    GL.glDeleteBuffers(1, [buffer])
    return ran


def describe_error(error: GLError) -> str:
    call = getattr(error.baseOperation, "__name__", "a GL call")
    if error.err == GL.GL_OUT_OF_MEMORY:
        return f"the device ran out of memory in {call}; try a smaller count or size"
    return f"{call} failed with {ERRORS.get(error.err, error.err)}"


@contextmanager
def debug_errors() -> Iterator[list[str]]:
    """Collect the errors and undefined behaviour that the driver reports through KHR_debug.

    Without that extension (macOS) the list stays empty. PyOpenGL raises glGetError's errors everywhere.
    """
    errors: list[str] = []
    if not has_extension("GL_KHR_debug"):
        yield errors
        return

    @GL.GLDEBUGPROC
    def collect(source: int, kind: int, number: int, severity: int, size: int, text: Any, _: Any) -> None:
        serious = kind in (GL.GL_DEBUG_TYPE_ERROR, GL.GL_DEBUG_TYPE_UNDEFINED_BEHAVIOR)
        # Some drivers send the compiler's warnings this way. Its errors are raised by ShaderSet.
        if serious and source != GL.GL_DEBUG_SOURCE_SHADER_COMPILER:
            errors.append(string_at(text, size).decode(errors="replace"))

    # PyOpenGL may be finding errors through a callback of its own. Were ours simply to replace it,
    # an error would be raised by some later, innocent call.
    use_debug_output(False)
    GL.glEnable(GL.GL_DEBUG_OUTPUT)
    GL.glEnable(GL.GL_DEBUG_OUTPUT_SYNCHRONOUS)
    GL.glDebugMessageCallback(collect, None)
    try:
        yield errors
    finally:
        GL.glDebugMessageCallback(GL.GLDEBUGPROC(), None)
        GL.glDisable(GL.GL_DEBUG_OUTPUT_SYNCHRONOUS)
