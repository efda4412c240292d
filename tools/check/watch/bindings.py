"""Which buffers the coming draw or dispatch will touch, and how. All of it is asked of the driver."""

from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import integer
from glports.tools.check.watch.interface import Interface, Variable


class Use(NamedTuple):
    buffer: int
    role: str
    bit: int  # the barrier bit that must come between a shader's write and this use
    start: int = 0
    size: int = 0  # 0 is the whole buffer


class Feed(NamedTuple):
    """How an attribute is fetched."""

    buffer: int
    stored: Variable  # as the buffer is said to hold it
    as_integer: bool
    per_instance: bool

    def span(self, first: int, count: int) -> tuple[int, int]:
        """The start and the size of the bytes that these vertices take."""
        first, count = (0, 1) if self.per_instance else (int(first), max(int(count), 1))
        last = self.stored.components * self.stored.scalar.itemsize
        return self.stored.offset + first * self.stored.stride, (count - 1) * self.stored.stride + last


STORED = {
    GL.GL_BYTE: "i1", GL.GL_UNSIGNED_BYTE: "u1", GL.GL_SHORT: "i2", GL.GL_UNSIGNED_SHORT: "u2",
    GL.GL_INT: "i4", GL.GL_UNSIGNED_INT: "u4", GL.GL_HALF_FLOAT: "f2", GL.GL_FLOAT: "f4", GL.GL_DOUBLE: "f8",
}  # fmt: skip
BITS = {
    GL.GL_SHADER_STORAGE_BUFFER: GL.GL_SHADER_STORAGE_BARRIER_BIT,
    GL.GL_UNIFORM_BUFFER: GL.GL_UNIFORM_BARRIER_BIT,
    GL.GL_TRANSFORM_FEEDBACK_BUFFER: GL.GL_TRANSFORM_FEEDBACK_BARRIER_BIT,
}
TARGETS = {
    int(value): name
    for name, value in vars(GL).items()
    if name.endswith("_BUFFER") and hasattr(GL, f"{name}_BINDING")
}


def bound_to(target: int) -> int:
    return integer(getattr(GL, f"{TARGETS[target]}_BINDING"))


def indexed(name: int, index: int) -> int:
    value = np.zeros(1, np.int64)
    GL.glGetInteger64i_v(name, index, value)
    return int(value[0])


def bound_at(target: int, index: int, role: str) -> Use:
    buffer, start, size = (
        indexed(getattr(GL, f"{TARGETS[target]}_{part}"), index) for part in ("BINDING", "START", "SIZE")
    )
    return Use(buffer, role, BITS[target], start, size)


def feed_of(location: int, name: str, separate_format: bool) -> Feed | None:
    """`separate_format`: from GL 4.3 on, stride and offset may be set apart from the attribute."""

    def ask(what: int) -> int:
        return int(GL.glGetVertexAttribiv(location, what)[0])

    if not ask(GL.GL_VERTEX_ATTRIB_ARRAY_ENABLED):
        return None
    scalar = np.dtype(STORED.get(ask(GL.GL_VERTEX_ATTRIB_ARRAY_TYPE), "V4"))  # V4: a packed format
    components = min(ask(GL.GL_VERTEX_ATTRIB_ARRAY_SIZE), 4)  # GL_BGRA is a size too
    if separate_format:
        binding = ask(GL.GL_VERTEX_ATTRIB_BINDING)
        stride = indexed(GL.GL_VERTEX_BINDING_STRIDE, binding)
        offset = indexed(GL.GL_VERTEX_BINDING_OFFSET, binding) + ask(GL.GL_VERTEX_ATTRIB_RELATIVE_OFFSET)
    else:
        stride = ask(GL.GL_VERTEX_ATTRIB_ARRAY_STRIDE) or components * scalar.itemsize
        offset = GL.glGetVertexAttribPointerv(location, GL.GL_VERTEX_ATTRIB_ARRAY_POINTER) or 0
    stored = Variable(name, scalar, components, int(offset), stride)
    as_integer = ask(GL.GL_VERTEX_ATTRIB_ARRAY_INTEGER)
    divisor = ask(GL.GL_VERTEX_ATTRIB_ARRAY_DIVISOR)
    return Feed(ask(GL.GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING), stored, bool(as_integer), bool(divisor))


def other_reads(call: str, program: int, interface: Interface) -> list[Use]:
    """Indices, indirect commands and buffer textures."""
    uses = []
    if "Elements" in call:
        uses.append(Use(bound_to(GL.GL_ELEMENT_ARRAY_BUFFER), "its indices", GL.GL_ELEMENT_ARRAY_BARRIER_BIT))
    if "Indirect" in call:
        target = GL.GL_DISPATCH_INDIRECT_BUFFER if "Dispatch" in call else GL.GL_DRAW_INDIRECT_BUFFER
        uses.append(Use(bound_to(target), "its command", GL.GL_COMMAND_BARRIER_BIT))
    for name, location in interface.buffer_samplers.items():
        unit = np.zeros(1, np.int32)
        buffer = np.zeros(1, np.int32)
        active = integer(GL.GL_ACTIVE_TEXTURE)
        GL.glGetUniformiv(program, location, unit)
        GL.glActiveTexture(GL.GL_TEXTURE0 + int(unit[0]))
        GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_BUFFER, 0, GL.GL_TEXTURE_BUFFER_DATA_STORE_BINDING, buffer)
        GL.glActiveTexture(active)
        uses.append(Use(int(buffer[0]), f"the buffer texture {name}", GL.GL_TEXTURE_FETCH_BARRIER_BIT))
    return uses
