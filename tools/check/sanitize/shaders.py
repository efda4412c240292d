"""From a linked program to a program for the machine, with the way back to the user's own lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import numpy as np
from OpenGL import GL

from glports.cpu_reference.machine.program import Member, Program
from glports.cpu_reference.machine.spirv import Module, Unsupported
from glports.cpu_reference.machine.translate import translate
from glports.ports.support.glsl import MOST_CHARACTERS, without_comments
from glports.ports.support.programs import STAGES
from glports.ports.support.shaders import FLATTENED
from glports.tools.check.findings import Place
from glports.tools.check.watch.commands import Command
from glports.tools.check.watch.interface import indices_of, name_of, properties
from glports.tools.system import glslang

STAGE_NAMES = dict(
    zip(
        STAGES.values(),
        ("vertex", "tessellation control", "tessellation evaluation", "geometry", "fragment", "compute"),
        strict=True,
    )
)
OPENED: dict[str, None] = {}  # the files that the program has opened, any of which may be a shader's
VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d+)[ \t]*(\w*)", re.MULTILINE)
LAYOUT = GL.GL_OFFSET, GL.GL_ARRAY_STRIDE, GL.GL_MATRIX_STRIDE, GL.GL_IS_ROW_MAJOR


@dataclass
class Shader:
    """One stage of a linked program."""

    program: Program
    places: list[Place]  # of each line, counted through all its sources
    locations: dict[str, int] = field(default_factory=dict)  # of its uniforms and attributes, once asked

    def place(self, line: int) -> Place:
        return self.places[line - 1] if 0 < line <= len(self.places) else Place(self.places[0].file)


def lines_in(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def places_of(text: str, stage: int) -> list[Place]:
    """In the file that the text came from, if that can be told."""
    for flattened, origins in FLATTENED:
        if flattened == text:
            found = [(*line.place.rpartition(":")[::2], line.code) for line in origins]
            return [*(Place(file, int(number), code) for file, number, code in found), Place(found[0][0])]
    lines = lines_in(text)
    file = file_with(lines_in(text.rstrip())) or f"<{STAGE_NAMES[stage]} shader>"
    return [Place(file, number, line) for number, line in enumerate(lines, 1)]


def file_with(lines: list[str]) -> str | None:
    """A program may fill in a few values, so nearly all the lines will do."""
    likeness = {}
    for name in list(OPENED)[-500:]:
        try:
            if (path := Path(name)).is_file() and path.stat().st_size < MOST_CHARACTERS:
                own = lines_in(path.read_text("utf-8-sig", "replace").rstrip())
                likeness[name] = sum(map(str.__eq__, own, lines)) * (len(own) == len(lines))
        except OSError:
            continue
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best and likeness[best] >= 0.75 * len(lines) else None


def for_glslang(text: str) -> str:
    """The same shader on the same lines, in a form that SPIR-V for OpenGL allows."""

    def version(found: re.Match[str]) -> str:
        return f"#version {450 if found[2] == 'es' else max(int(found[1]), 330)}"

    text = without_comments("\n".join(lines_in(text.removeprefix("\ufeff"))))
    text = re.sub(r"(?m)^[ \t]*#[ \t]*line\b.*", "", VERSION.sub(version, text))
    # The driver is asked for every offset, so any layout will do.
    return re.sub(
        r"\blayout\s*\([^)]*\)", lambda found: re.sub(r"\b(shared|packed)\b", "std140", found[0]), text
    )


@lru_cache(maxsize=256)
def translated(
    stage: str,
    texts: tuple[str, ...],
    layout: tuple[tuple[str, Member], ...],
    required: tuple[str, ...],
    traced: bool,
) -> Program:
    sources = [for_glslang(text) for text in texts]
    if any(re.search(r"\bsubroutine\b", source) for source in sources):
        raise Unsupported("it uses a subroutine")
    try:
        binary = glslang.spirv_of(stage, sources)
    except glslang.Rejected as error:
        raise Unsupported(f"glslang rejects it: {error}") from error
    starts = accumulate((source.count("\n") + 1 for source in sources), initial=0)
    first_lines = {glslang.file_name(n, stage): start for n, start in enumerate(starts)}
    return translate(Module(binary, first_lines), "\n".join(sources), dict(layout), required, traced)


def layout_of(program: int, version: tuple[int, int]) -> Iterator[tuple[str, Member]]:
    """Where the driver has put each member of each block."""
    count = GL.glGetProgramiv(program, GL.GL_ACTIVE_UNIFORMS) * bool(
        GL.glGetProgramiv(program, GL.GL_ACTIVE_UNIFORM_BLOCKS)
    )
    asked = (
        GL.GL_UNIFORM_OFFSET,
        GL.GL_UNIFORM_ARRAY_STRIDE,
        GL.GL_UNIFORM_MATRIX_STRIDE,
        GL.GL_UNIFORM_IS_ROW_MAJOR,
    )
    table = np.zeros((len(asked), count), np.int32)
    for what, row in zip(asked, table, strict=True) if count else ():
        GL.glGetActiveUniformsiv(program, count, np.arange(count, dtype=np.uint32), what, row)
    for index, column in enumerate(table.T.tolist()):
        if column[0] >= 0:
            yield GL.glGetActiveUniform(program, index)[0].decode(), Member(*column)
    for index in indices_of(program, GL.GL_BUFFER_VARIABLE) if version >= (4, 3) else ():
        member = properties(program, GL.GL_BUFFER_VARIABLE, index, *LAYOUT, GL.GL_TOP_LEVEL_ARRAY_STRIDE)
        yield name_of(program, GL.GL_BUFFER_VARIABLE, index), Member(*member)  # type: ignore[arg-type]


def shader_of(command: Command, required: tuple[str, ...], traced: bool) -> Shader:
    stage, suffix = (GL.GL_COMPUTE_SHADER, "comp") if command.is_dispatch else (GL.GL_VERTEX_SHADER, "vert")
    texts = tuple(text for own, text in command.interface.sources if own == stage)
    if not texts:
        raise Unsupported("its source is gone. Import glports.tools.api before its shaders are detached")
    layout = tuple(layout_of(command.program, command.version))
    places = [place for text in texts for place in places_of(text, stage)]
    return Shader(translated(suffix, texts, layout, required, traced), places)


def name_for(command: Command, stage: int) -> str:
    """As a message calls one of its shaders."""
    files = [places_of(text, stage)[0].file for own, text in command.interface.sources if own == stage]
    named = f" {files[0]}" if files and not files[0].startswith("<") else f" of program {command.program}"
    return f"the {STAGE_NAMES[stage]} shader{named}"
