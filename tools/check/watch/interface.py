"""What a linked program says that it reads and writes."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import current_driver
from glports.tools.check.watch.sources import Sources, sources_of
from glports.tools.check.watch.units import SHAPES


class Variable(NamedTuple):
    name: str
    scalar: np.dtype
    components: int  # of a vector, or of a matrix's first column
    offset: int = 0
    stride: int = 0  # of the outermost array that holds it


class Block(NamedTuple):
    """A storage block, a uniform block, or a buffer of atomic counters."""

    name: str
    target: int
    binding: int
    variables: list[Variable]
    measured: bool  # the shader asks the .length() of one of them

    @property
    def role(self) -> str:
        return (
            "the atomic counters" if self.target == GL.GL_ATOMIC_COUNTER_BUFFER else f"the block {self.name}"
        )


class Texture(NamedTuple):
    """A sampler or an image."""

    name: str
    location: int
    target: int
    is_image: bool
    is_stored_to: bool  # as far as the source's text shows


class Interface(NamedTuple):
    attributes: dict[int, Variable]  # by location
    blocks: list[Block]
    textures: list[Texture]
    captured: list[list[Variable]]  # for each transform feedback binding
    counts: bool  # whether it changes an atomic counter
    sources: Sources


SCALARS = {"FLOAT": "f4", "DOUBLE": "f8", "INT": "i4", "UNSIGNED_INT": "u4", "BOOL": "u4"}
TYPE_NAME = re.compile(rf"GL_({'|'.join(SCALARS)})(?:_VEC(\d)|_MAT(\d)(?:x(\d))?)?")
# The scalar, how many make a column, and how many columns there are.
TYPES = {
    int(value): (np.dtype(SCALARS[found[1]]), int(found[2] or found[4] or found[3] or 1), int(found[3] or 1))
    for name, value in vars(GL).items()
    if (found := TYPE_NAME.fullmatch(name))
}
TEXTURE_NAME = re.compile(r"GL_(?:INT_|UNSIGNED_INT_)?(SAMPLER|IMAGE)_(\w+?)(?:_SHADOW)?")
OTHER_NAMES = {"2D_RECT": "RECTANGLE", "CUBE": "CUBE_MAP"}
# By a uniform's type: its target, and whether it is an image.
TEXTURES = {
    int(value): (getattr(GL, f"GL_TEXTURE_{shape}"), found[1] == "IMAGE")
    for name, value in vars(GL).items()
    if (found := TEXTURE_NAME.fullmatch(name)) and (shape := OTHER_NAMES.get(found[2], found[2])) in SHAPES
}
# For each kind of block: its buffer target, its members' interface, and what gives a member's stride.
BLOCKS = {
    GL.GL_SHADER_STORAGE_BLOCK: (
        GL.GL_SHADER_STORAGE_BUFFER,
        GL.GL_BUFFER_VARIABLE,
        GL.GL_TOP_LEVEL_ARRAY_STRIDE,
    ),
    GL.GL_UNIFORM_BLOCK: (GL.GL_UNIFORM_BUFFER, GL.GL_UNIFORM, GL.GL_ARRAY_STRIDE),
}


def interface_of(program: int) -> Interface:
    sources = sources_of(program)
    text = " ".join(source for _, source in sources)
    attributes = {}
    textures = []
    for index in range(GL.glGetProgramiv(program, GL.GL_ACTIVE_ATTRIBUTES)):
        name, _, kind = GL.glGetActiveAttrib(program, index)
        if (location := GL.glGetAttribLocation(program, name)) >= 0:
            attributes[location] = Variable(name.decode(), *TYPES[kind][:2])
    for index in range(GL.glGetProgramiv(program, GL.GL_ACTIVE_UNIFORMS)):
        first, size, kind = GL.glGetActiveUniform(program, index)
        whole = first.decode().removesuffix("[0]")
        stores = rf"image(Store|Atomic\w+)\s*\(\s*{re.escape(whole)}\b"
        is_stored_to = bool(not text or re.search(stores, text))
        for name in [f"{whole}[{n}]" if size > 1 else whole for n in range(size if kind in TEXTURES else 0)]:
            textures.append(
                Texture(name, GL.glGetUniformLocation(program, name), *TEXTURES[kind], is_stored_to)
            )
    blocks = blocks_of(program, text) if current_driver().version >= (4, 3) else []
    counts = not text or bool(re.search("atomicCounter[A-Z]", text))
    return Interface(attributes, blocks, textures, captured_by(program), counts, sources)


def captured_by(program: int) -> list[list[Variable]]:
    interleaved = (
        GL.glGetProgramiv(program, GL.GL_TRANSFORM_FEEDBACK_BUFFER_MODE) == GL.GL_INTERLEAVED_ATTRIBS
    )
    buffers: list[list[Variable]] = [[]]
    ends = [0]
    for index in range(GL.glGetProgramiv(program, GL.GL_TRANSFORM_FEEDBACK_VARYINGS)):
        length = np.zeros(1, np.int32)
        size = np.zeros(1, np.int32)
        kind = np.zeros(1, np.uint32)
        text = np.zeros(256, np.int8)
        GL.glGetTransformFeedbackVarying(program, index, len(text), length, size, kind, text)
        name = text[: length[0]].tobytes().decode()
        if name == "gl_NextBuffer" or (index and not interleaved):
            buffers.append([])
            ends.append(0)
        # gl_SkipComponents has a size and no type.
        scalar, components, columns = TYPES.get(int(kind[0]), (np.dtype("f4"), 1, 1))
        if kind[0]:
            buffers[-1].append(Variable(name, scalar, components, ends[-1]))
        ends[-1] += int(size[0]) * scalar.itemsize * components * columns
    return [[each._replace(stride=end) for each in buffer] for buffer, end in zip(buffers, ends, strict=True)]


def properties(program: int, kind: int, index: int, *wanted: int, count: int = 0) -> list[int]:
    values = np.zeros(count or len(wanted), np.int32)
    GL.glGetProgramResourceiv(
        program, kind, index, len(wanted), np.array(wanted, np.uint32), len(values), None, values
    )
    return values.tolist()


def name_of(program: int, kind: int, index: int) -> str:
    length, text = np.zeros(1, np.int32), np.zeros(256, np.int8)
    GL.glGetProgramResourceName(program, kind, index, len(text), length, text)
    return text[: length[0]].tobytes().decode()


def indices_of(program: int, kind: int) -> range:
    count = np.zeros(1, np.int32)
    GL.glGetProgramInterfaceiv(program, kind, GL.GL_ACTIVE_RESOURCES, count)
    return range(count[0])


def blocks_of(program: int, source: str) -> list[Block]:
    asked = set(re.findall(r"(\w+)\s*\.\s*length\s*\(", source))
    ask = partial(properties, program)
    blocks = []
    for kind, (target, members, stride_property) in BLOCKS.items():
        for index in indices_of(program, kind):
            binding, size = ask(kind, index, GL.GL_BUFFER_BINDING, GL.GL_NUM_ACTIVE_VARIABLES)
            variables = []
            for member in ask(kind, index, GL.GL_ACTIVE_VARIABLES, count=size)[:size]:
                glsl_type, offset, stride = ask(members, member, GL.GL_TYPE, GL.GL_OFFSET, stride_property)
                variables.append(
                    Variable(name_of(program, members, member), *TYPES[glsl_type][:2], offset, stride)
                )
            names = {word for variable in variables for word in re.findall(r"\w+", variable.name)}
            measured = not source or bool(asked & names)
            blocks.append(Block(name_of(program, kind, index), target, binding, variables, measured))
    for index in indices_of(program, counters := GL.GL_ATOMIC_COUNTER_BUFFER):
        blocks.append(Block("", counters, ask(counters, index, GL.GL_BUFFER_BINDING)[0], [], False))
    return blocks
