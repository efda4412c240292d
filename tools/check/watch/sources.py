"""The source of a linked program. The driver forgets it once the shaders are detached, so then we keep it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from OpenGL import GL
from OpenGL.error import GLError

Sources: TypeAlias = list[tuple[int, str]]  # the stage and the text of each shader
CHANGES = {"glDetachShader", "glCreateShaderProgramv", "glProgramBinary"}
DETACHED: dict[int, Sources] = {}  # by program


def sources_of(program: int) -> Sources:
    """Empty if they are not known."""
    attached = [
        (
            int(GL.glGetShaderiv(shader, GL.GL_SHADER_TYPE)),
            GL.glGetShaderSource(shader).decode(errors="replace"),
        )
        for shader in GL.glGetAttachedShaders(program)
    ]
    remembered = DETACHED.get(program, [])
    return remembered if set(attached) <= set(remembered) else attached


def kept(name: str, arguments: tuple[Any, ...], call: Callable[[], Any]) -> Any:
    """Make one of the calls in CHANGES."""
    if name == "glDetachShader":
        with suppress(GLError):  # the call itself will say what is wrong
            DETACHED[int(arguments[0])] = sources_of(int(arguments[0]))
    result = call()
    if name == "glProgramBinary":
        DETACHED.pop(int(arguments[0]), None)
    elif name == "glCreateShaderProgramv":
        given = [arguments[-1]] if isinstance(arguments[-1], str | bytes) else arguments[-1]
        parts = [each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in given]
        DETACHED[int(result)] = [(int(arguments[0]), "".join(parts))]
    return result
