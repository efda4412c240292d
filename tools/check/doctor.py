"""What is known of the current context's driver."""

from contextlib import suppress
from typing import Any

from OpenGL import GL
from OpenGL.error import GLError

from glports.ports.support.driver import Driver, has_extension, integer
from glports.tools.check.faults import faults_of

# With the GL version from which each can be asked for.
LIMITS = {
    "GL_MAX_TEXTURE_SIZE": (3, 3),
    "GL_MAX_TEXTURE_BUFFER_SIZE": (3, 3),
    "GL_MAX_RENDERBUFFER_SIZE": (3, 3),
    "GL_MAX_SAMPLES": (3, 3),
    "GL_SUBPIXEL_BITS": (3, 3),
    "GL_MAX_TESS_GEN_LEVEL": (4, 0),
    "GL_MAX_SHADER_STORAGE_BLOCK_SIZE": (4, 3),
    "GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS": (4, 3),
    "GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS": (4, 3),
    "GL_MAX_COMPUTE_SHARED_MEMORY_SIZE": (4, 3),
}


def limits_of(driver: Driver) -> dict[str, int]:
    """One that the driver refuses to tell is left out."""
    limits = {}
    for name, since in LIMITS.items():
        with suppress(GLError):
            if driver.version >= since:
                limits[name] = integer(getattr(GL, name))
    return limits


def describe(driver: Driver) -> dict[str, Any]:
    return {
        "renderer": driver.renderer,
        "vendor": driver.vendor,
        "release": driver.release,
        "glsl": GL.glGetString(GL.GL_SHADING_LANGUAGE_VERSION).decode(),
        "software": driver.software,
        "debug_output": has_extension("GL_KHR_debug"),
        "limits": limits_of(driver),
        "faults": faults_of(driver),
    }
