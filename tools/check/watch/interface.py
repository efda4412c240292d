"""What a linked program says that it reads and writes."""

import re
from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import current_driver


class Variable(NamedTuple):
    name: str
    scalar: np.dtype
    components: int  # of a vector, or of a matrix's first column
    offset: int = 0
    stride: int = 0  # of the outermost array that holds it


class Block(NamedTuple):
    name: str
    target: int
    binding: int
    variables: list[Variable]
    measured: bool  # the shader asks the .length() of one of them


class Interface(NamedTuple):
    attributes: dict[int, Variable]  # by location
    blocks: list[Block]
    buffer_samplers: dict[str, int]  # their uniforms' locations
    captured: list[list[Variable]]  # for each transform feedback binding


SCALARS = {"FLOAT": "f4", "DOUBLE": "f8", "INT": "i4", "UNSIGNED_INT": "u4", "BOOL": "u4"}
TYPE_NAME = re.compile(rf"GL_({'|'.join(SCALARS)})(?:_VEC(\d)|_MAT(\d)(?:x(\d))?)?")
# The scalar, how many make a column, and how many columns there are.
TYPES = {
    int(value): (np.dtype(SCALARS[found[1]]), int(found[2] or found[4] or found[3] or 1), int(found[3] or 1))
    for name, value in vars(GL).items()
    if (found := TYPE_NAME.fullmatch(name))
}
BUFFER_SAMPLERS = (GL.GL_SAMPLER_BUFFER, GL.GL_INT_SAMPLER_BUFFER, GL.GL_UNSIGNED_INT_SAMPLER_BUFFER)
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
    attributes, samplers = {}, {}
    for index in range(GL.glGetProgramiv(program, GL.GL_ACTIVE_ATTRIBUTES)):
        name, _, kind = GL.glGetActiveAttrib(program, index)
        if (location := GL.glGetAttribLocation(program, name)) >= 0:
            attributes[location] = Variable(name.decode(), *TYPES[kind][:2])
    for index in range(GL.glGetProgramiv(program, GL.GL_ACTIVE_UNIFORMS)):
        name, _, kind = GL.glGetActiveUniform(program, index)
        if kind in BUFFER_SAMPLERS:
            samplers[name.decode()] = GL.glGetUniformLocation(program, name)
    blocks = blocks_of(program) if current_driver().version >= (4, 3) else []
    return Interface(attributes, blocks, samplers, captured_by(program))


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


def blocks_of(program: int) -> list[Block]:
    def ask(kind: int, index: int, *properties: int, count: int = 0) -> list[int]:
        values = np.zeros(count or len(properties), np.int32)
        wanted = np.array(properties, np.uint32)
        GL.glGetProgramResourceiv(program, kind, index, len(wanted), wanted, len(values), None, values)
        return values.tolist()

    def name_of(kind: int, index: int) -> str:
        length, text = np.zeros(1, np.int32), np.zeros(256, np.int8)
        GL.glGetProgramResourceName(program, kind, index, len(text), length, text)
        return text[: length[0]].tobytes().decode()

    source = b" ".join(GL.glGetShaderSource(shader) for shader in GL.glGetAttachedShaders(program))
    asked = set(re.findall(r"(\w+)\s*\.\s*length\s*\(", source.decode(errors="replace")))
    blocks = []
    for kind, (target, members, stride_property) in BLOCKS.items():
        count = np.zeros(1, np.int32)
        GL.glGetProgramInterfaceiv(program, kind, GL.GL_ACTIVE_RESOURCES, count)
        for index in range(count[0]):
            binding, size = ask(kind, index, GL.GL_BUFFER_BINDING, GL.GL_NUM_ACTIVE_VARIABLES)
            variables = []
            for member in ask(kind, index, GL.GL_ACTIVE_VARIABLES, count=size)[:size]:
                glsl_type, offset, stride = ask(members, member, GL.GL_TYPE, GL.GL_OFFSET, stride_property)
                variables.append(Variable(name_of(members, member), *TYPES[glsl_type][:2], offset, stride))
            names = {word for variable in variables for word in re.findall(r"\w+", variable.name)}
            measured = not source or bool(asked & names)
            blocks.append(Block(name_of(kind, index), target, binding, variables, measured))
    return blocks
