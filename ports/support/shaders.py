"""Load, compile and link GLSL files, and turn a driver's log back into file names and lines.

A shader is named by its *slot*, its path below shaders/. Any slot can be overridden by another file:
that one mechanism serves a reader's own shader, and the planted bugs of `glports mutate`.
"""

import re
from collections.abc import Mapping
from pathlib import Path, PurePath

from OpenGL import GL

from glports.cpu_reference.errors import CannotRun, choose
from glports.ports.support.glsl import STOCK, Line, lines_in, lines_of
from glports.ports.support.programs import STAGES

INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]+)"\s*')
# Mesa writes 0:12(5), NVIDIA 0(12), and Apple, AMD and Intel ERROR: 0:12.
PLACE = re.compile(r"^((?:ERROR|WARNING): )?\d+(?::(\d+)(?:\(\d+\))?|\((\d+)\)) ?:", re.MULTILINE)


class ShaderError(CannotRun):
    """A shader does not compile or link."""


class LinkError(ShaderError):
    """Each of a program's shaders compiles, and together they do not link."""


class ShaderSet:
    """Where a port gets its shaders from, and a record of those that it has loaded."""

    def __init__(
        self, overrides: Mapping[str, Path] | None = None, folder: Path = STOCK, beside: Path | None = None
    ) -> None:
        """`beside` is the folder of a user's own port. A slot that is found there is taken from there."""
        self.overrides = dict(overrides or {})
        self.folder = folder
        self.beside = beside
        self.generated: dict[str, str] = {}  # text made by the port, by the name that an #include gives
        self.texts: dict[str, str] = {}  # by slot, for a shader that has no file
        self.loaded: set[str] = set()  # so that an override which nothing uses can be reported
        self.unlinked: set[str] = set()  # those of them that were read since the last program was linked
        self.simulating: set[str] = set()  # those of them in a program that draws nothing
        self.compiled: set[str] = set()  # those of them that are whole stages, and not included
        self.stages: dict[int, tuple[str, ...]] = {}  # by program

    def path(self, slot: str) -> Path:
        if slot in self.overrides:
            return self.overrides[slot]
        if self.beside and (self.beside / slot).is_file():
            return self.beside / slot
        return self.folder / slot

    def source(self, slot: str, within: tuple[str, ...] = ()) -> list[Line]:
        """A slot's lines, with each `#include "slot"` replaced by that slot's lines."""
        self.loaded.add(slot)
        self.unlinked.add(slot)
        within += (slot,)
        lines = []
        path = self.path(slot)
        for line in lines_in(self.texts[slot], path, slot) if slot in self.texts else lines_of(path, slot):
            if not (include := INCLUDE.fullmatch(line.code)):
                lines.append(line)
            elif include[1] in self.generated:
                lines += [line._replace(code=code) for code in self.generated[include[1]].splitlines()]
            elif include[1] in within:
                raise ShaderError(f"{line.place}: {include[1]} includes itself")
            elif not self.path(include[1]).is_file():
                raise ShaderError(f"{line.place}: there is no {include[1]} to include below {self.folder}")
            else:
                lines += self.source(include[1], within)
        return lines

    def compile(self, *slots: str) -> int:
        """A program with these stages attached, not yet linked. A slot's suffix gives its stage."""
        stages = {slot: choose("shader suffix", PurePath(slot).suffix, STAGES) for slot in slots}
        sources = {slot: self.source(slot) for slot in slots}
        if GL.GL_FRAGMENT_SHADER not in stages.values():
            self.simulating.update(line.slot for lines in sources.values() for line in lines)
        program = GL.glCreateProgram()
        self.stages[program] = slots
        self.compiled.update(slots)
        for slot, lines in sources.items():
            shader = GL.glCreateShader(stages[slot])
            GL.glShaderSource(shader, text_of(lines))
            GL.glCompileShader(shader)
            GL.glAttachShader(program, shader)
            GL.glDeleteShader(shader)  # it lives on for as long as the program holds it
            if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
                log = located(GL.glGetShaderInfoLog(shader).decode(errors="replace"), lines)
                GL.glDeleteProgram(program)
                raise ShaderError(f"{self.path(slot)} does not compile:\n{log}")
        return program

    def link(self, program: int) -> None:
        GL.glLinkProgram(program)
        if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
            log = GL.glGetProgramInfoLog(program).decode(errors="replace").strip()
            GL.glDeleteProgram(program)
            files = " with ".join(str(self.path(slot)) for slot in self.stages[program])
            raise LinkError(f"{files} does not link:\n{log}")
        self.unlinked.clear()

    def program(self, *slots: str) -> int:
        program = self.compile(*slots)
        self.link(program)
        return program


def text_of(lines: list[Line]) -> str:
    return "".join(f"{line.code}\n" for line in lines)


def located(log: str, lines: list[Line]) -> str:
    """The driver counts lines of the flattened text, and `#line` does not survive every driver."""

    def place(found: re.Match[str]) -> str:
        number = min(max(int(found[2] or found[3]), 1), len(lines))
        return f"{lines[number - 1].place}:" + (f" {found[1].strip().lower()}" if found[1] else "")

    return PLACE.sub(place, log.strip())
