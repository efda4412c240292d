"""Query the interface of a linked program: its attributes, uniforms, blocks and captured outputs."""

import ctypes
import re
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.softgpu.program import Member, Role
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.gl import GL, constant, query_array, query_integer, text_of
from glports.tools.sanitizer.snapshot.formats import SCALARS
from glports.tools.sanitizer.snapshot.textures import TextureTarget

NUMERIC = r"^GL_(FLOAT|DOUBLE|INT|UNSIGNED_INT|BOOL)(?:_VEC(\d)|_MAT(\d)(?:x(\d))?)?$"
OPAQUE = r"^GL_(INT_|UNSIGNED_INT_)?(SAMPLER|IMAGE)_((?:\dD|CUBE|BUFFER)\w*?)(_SHADOW)?$"
TARGET_NAMES = {"2D_RECT": "RECTANGLE", "CUBE": "CUBE_MAP"}  # where a sampler's type is named otherwise
MEMBER_PROPERTIES = "OFFSET", "ARRAY_STRIDE", "MATRIX_STRIDE", "IS_ROW_MAJOR"  # the first fields of a Member
ActiveInfo: TypeAlias = tuple[str, int, int]  # a name, an array length and a type


class ActiveVariable(NamedTuple):
    name: str
    scalar: np.dtype
    components: int  # of a vector, or of a matrix's first column
    offset: int = 0
    stride: int = 0  # of the outermost array that holds it
    # Of a member of a block:
    columns: int = 1
    length: int = 1  # if it is itself an array. It is 0 if that runs to the end of the buffer
    array_stride: int = 0


class ActiveBlock(NamedTuple):
    """A storage block, a uniform block or an atomic counter."""

    role: Role
    name: str
    resource_index: int
    variables: list[ActiveVariable]
    offset: int = 0  # of a counter


class OpaqueUniform(NamedTuple):
    """A sampler or an image."""

    name: str
    type: int
    target: TextureTarget
    is_image: bool
    is_integer: bool
    is_shadow: bool


class ProgramInterface(NamedTuple):
    attributes: dict[tuple[str, int], tuple[int, ActiveVariable]]  # by name and column, with its location
    blocks: list[ActiveBlock]
    textures: list[OpaqueUniform]
    layout: tuple[tuple[str, Member], ...]  # where the driver has put each member of each block
    captured: list[list[ActiveVariable]]  # for each transform feedback binding


@cache
def shape_of_type(kind: int) -> tuple[np.dtype, int, int]:
    """Return the scalar of a GLSL type, how many make a column, and how many columns there are."""
    if not (found := re.match(NUMERIC, name_of(kind, NUMERIC))):
        return np.dtype("f4"), 1, 1
    scalar = SCALARS.get(found[1], "u4")  # a bool is stored as a uint
    return np.dtype(scalar), int(found[2] or found[4] or found[3] or 1), int(found[3] or 1)


def active_variables(function: Any, program: int, count: int) -> list[ActiveInfo]:
    """List the attributes, uniforms or captured outputs. `count` is the parameter that says how many."""
    found = []
    size, kind, text = ctypes.c_int(), ctypes.c_uint(), ctypes.create_string_buffer(512)
    for index in range(query_integer(GL.glGetProgramiv, program, count)):
        function(program, index, len(text), None, ctypes.byref(size), ctypes.byref(kind), text)
        found.append((text.value.decode(errors="replace"), size.value, kind.value))
    return found


def element_names(name: str, size: int) -> list[str]:
    is_array = size > 1 or name.endswith("[0]")
    return [f"{name.removesuffix('[0]')}[{n}]" for n in range(size)] if is_array else [name]


def properties(program: int, interface: int, index: int, *names: str, count: int = 0) -> tuple[int, ...]:
    """Query properties of a program resource. `count` is for a property that has several values."""
    numbers, count = np.array([*map(constant, names)], "u4"), count or len(names)
    arguments = program, interface, index, len(numbers), numbers, count, None
    return query_array(GL.glGetProgramResourceiv, *arguments, count=count)


def interface_of(context: Context, program: int) -> ProgramInterface:
    attributes: dict[tuple[str, int], tuple[int, ActiveVariable]] = {}
    for name, size, kind in active_variables(GL.glGetActiveAttrib, program, GL.GL_ACTIVE_ATTRIBUTES):
        scalar, components, columns = shape_of_type(kind)
        if (first := GL.glGetAttribLocation(program, name.encode())) >= 0 and not name.startswith("gl_"):
            keys = [(each, column) for each in element_names(name, size) for column in range(columns)]
            for location, key in enumerate(keys, first):
                attributes[key] = location, ActiveVariable(key[0], scalar, components)

    uniforms = active_variables(GL.glGetActiveUniform, program, GL.GL_ACTIVE_UNIFORMS)
    textures = []
    for name, size, kind in uniforms:
        if found := re.match(OPAQUE, name_of(kind, OPAQUE)):
            target = TextureTarget[f"TEXTURE_{TARGET_NAMES.get(found[3], found[3])}"]
            traits = kind, target, found[2] == "IMAGE", bool(found[1]), bool(found[4])
            textures += [OpaqueUniform(each, *traits) for each in element_names(name, size)]
    layout: dict[str, Member] = {}
    blocks = uniform_blocks(program, uniforms, layout) if context.has("uniform blocks") else []
    if context.has("storage blocks"):
        blocks += storage_blocks(program, layout)
    captured = captured_outputs(program) if context.has("captures") else []
    return ProgramInterface(attributes, blocks, textures, tuple(layout.items()), captured)


def member_variable(name: str, kind: int, length: int, member: Member, stride: int) -> ActiveVariable:
    scalar, components, columns = shape_of_type(kind)
    return ActiveVariable(
        name, scalar, components, member.offset, stride, columns, length, member.array_stride
    )


def uniform_blocks(program: int, uniforms: list[ActiveInfo], layout: dict[str, Member]) -> list[ActiveBlock]:
    """Return the uniform blocks and the atomic counters. Their members are added to `layout`."""
    count = query_integer(GL.glGetProgramiv, program, GL.GL_ACTIVE_UNIFORM_BLOCKS)
    names = [text_of(GL.glGetActiveUniformBlockName, program, n) for n in range(count)]
    blocks = [ActiveBlock(Role.UNIFORM_BLOCK, name, n, []) for n, name in enumerate(names)]
    indices = np.arange(len(uniforms), dtype=np.uint32)
    query = partial(query_array, GL.glGetActiveUniformsiv, program, len(indices), indices, count=len(indices))
    columns = [query(constant(f"UNIFORM_{each}")) for each in ("BLOCK_INDEX", *MEMBER_PROPERTIES)]
    for index, ((name, length, kind), block, *member) in enumerate(zip(uniforms, *columns, strict=True)):
        if block >= 0:
            layout[name] = Member(*member)
            blocks[block].variables.append(member_variable(name, kind, length, layout[name], member[1]))
        elif kind == GL.GL_UNSIGNED_INT_ATOMIC_COUNTER:
            [buffer] = properties(program, GL.GL_UNIFORM, index, "ATOMIC_COUNTER_BUFFER_INDEX")
            blocks.append(ActiveBlock(Role.COUNTER, name, buffer, [], member[0]))
    return blocks


def storage_blocks(program: int, layout: dict[str, Member]) -> list[ActiveBlock]:
    """Return the storage blocks. Their members are added to `layout`."""
    interface, members, blocks = GL.GL_SHADER_STORAGE_BLOCK, GL.GL_BUFFER_VARIABLE, []
    wanted = "TYPE", "ARRAY_SIZE", *MEMBER_PROPERTIES, "TOP_LEVEL_ARRAY_STRIDE"
    for index in range(query_integer(GL.glGetProgramInterfaceiv, program, interface, GL.GL_ACTIVE_RESOURCES)):
        [count] = properties(program, interface, index, "NUM_ACTIVE_VARIABLES")
        variables = []
        for n in properties(program, interface, index, "ACTIVE_VARIABLES", count=count)[:count]:
            name = text_of(GL.glGetProgramResourceName, program, members, n)
            kind, length, *place = properties(program, members, n, *wanted)
            layout[name] = member = Member._make(place)
            # An array of a basic type has no top-level stride. Some drivers give its own stride for that.
            is_basic_array = name.endswith("]") and name.count("[") == 1
            stride = 0 if is_basic_array else member.top_level_stride
            variables.append(member_variable(name, kind, length, member, stride))
        name = text_of(GL.glGetProgramResourceName, program, interface, index)
        blocks.append(ActiveBlock(Role.STORAGE_BLOCK, name, index, variables))
    return blocks


def binding_of(program: int, block: ActiveBlock) -> int:
    """Ask for a block's binding, which can be changed after linking."""
    index = block.resource_index
    if block.role == Role.UNIFORM_BLOCK:
        return query_integer(GL.glGetActiveUniformBlockiv, program, index, GL.GL_UNIFORM_BLOCK_BINDING)
    kind = GL.GL_SHADER_STORAGE_BLOCK if block.role == Role.STORAGE_BLOCK else GL.GL_ATOMIC_COUNTER_BUFFER
    return properties(program, kind, index, "BUFFER_BINDING")[0]


def captured_outputs(program: int) -> list[list[ActiveVariable]]:
    """Return the outputs that glTransformFeedbackVaryings has named, for each buffer."""
    mode = query_integer(GL.glGetProgramiv, program, GL.GL_TRANSFORM_FEEDBACK_BUFFER_MODE)
    buffers: list[list[ActiveVariable]] = [[]]
    ends = [0]
    outputs = active_variables(GL.glGetTransformFeedbackVarying, program, GL.GL_TRANSFORM_FEEDBACK_VARYINGS)
    for index, (name, size, kind) in enumerate(outputs):
        if name == "gl_NextBuffer" or (index and mode != GL.GL_INTERLEAVED_ATTRIBS):
            buffers.append([])
            ends.append(0)
        scalar, components, columns = shape_of_type(kind)
        if kind:  # gl_SkipComponents has a size and no type
            buffers[-1].append(ActiveVariable(name, scalar, components, ends[-1]))
        ends[-1] += size * scalar.itemsize * components * columns
    return [[each._replace(stride=end) for each in buffer] for buffer, end in zip(buffers, ends, strict=True)]
