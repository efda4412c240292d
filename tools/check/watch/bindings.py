"""Which buffers the coming draw or dispatch will touch, and how. All of it is asked of the driver."""

from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import integer
from glports.tools.check.watch import units
from glports.tools.check.watch.interface import Interface, Variable


class Key(NamedTuple):
    """A buffer, or one level of a texture."""

    name: int
    is_texture: bool = False
    level: int = 0


class Use(NamedTuple):
    """One way in which a call uses a buffer or a texture."""

    buffer: int  # or the texture
    role: str
    bit: int  # the barrier bit that must come between a shader's write and this use
    start: int = 0
    size: int = 0  # 0 is the whole buffer
    is_texture: bool = False
    level: int | None = None  # None is all of them

    @property
    def key(self) -> Key:
        return Key(self.buffer, self.is_texture, self.level or 0)


class Feed(NamedTuple):
    """How an attribute is fetched."""

    buffer: int
    stored: Variable  # as the buffer is said to hold it
    as_integer: bool
    divisor: int
    normalised: bool
    is_bgra: bool
    gl_type: int

    def span(self, first: int, count: int) -> tuple[int, int]:
        """The start and the size of the bytes that these vertices take."""
        first, count = (0, 1) if self.divisor else (int(first), max(int(count), 1))
        last = self.stored.components * self.stored.scalar.itemsize
        return self.stored.offset + first * self.stored.stride, (count - 1) * self.stored.stride + last


STORED = {
    GL.GL_BYTE: "i1", GL.GL_UNSIGNED_BYTE: "u1", GL.GL_SHORT: "i2", GL.GL_UNSIGNED_SHORT: "u2",
    GL.GL_INT: "i4", GL.GL_UNSIGNED_INT: "u4", GL.GL_HALF_FLOAT: "f2", GL.GL_FLOAT: "f4", GL.GL_DOUBLE: "f8",
}  # fmt: skip
BITS = {
    GL.GL_SHADER_STORAGE_BUFFER: GL.GL_SHADER_STORAGE_BARRIER_BIT,
    GL.GL_ATOMIC_COUNTER_BUFFER: GL.GL_ATOMIC_COUNTER_BARRIER_BIT,
    GL.GL_UNIFORM_BUFFER: GL.GL_UNIFORM_BARRIER_BIT,
    GL.GL_TRANSFORM_FEEDBACK_BUFFER: GL.GL_TRANSFORM_FEEDBACK_BARRIER_BIT,
}
TARGETS = {
    int(value): name
    for name, value in vars(GL).items()
    if name.endswith("_BUFFER") and hasattr(GL, f"{name}_BINDING")
}


def bound_to(target: int) -> int:
    # Before OpenGL 4.2 the two copy targets had no other name for their bindings.
    if target in (GL.GL_COPY_READ_BUFFER, GL.GL_COPY_WRITE_BUFFER):
        return integer(target)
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
    gl_type = ask(GL.GL_VERTEX_ATTRIB_ARRAY_TYPE)
    scalar = np.dtype(STORED.get(gl_type, "V4"))  # V4: a packed format
    size = ask(GL.GL_VERTEX_ATTRIB_ARRAY_SIZE)  # GL_BGRA is a size too
    components = min(size, 4) if gl_type in STORED else 1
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
    normalised = ask(GL.GL_VERTEX_ATTRIB_ARRAY_NORMALIZED)
    if separate_format:
        divisor = indexed(GL.GL_VERTEX_BINDING_DIVISOR, binding)
    buffer = ask(GL.GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING)
    return Feed(buffer, stored, bool(as_integer), divisor, bool(normalised), size == GL.GL_BGRA, gl_type)


def other_reads(call: str) -> list[Use]:
    """Indices and indirect commands."""
    uses = []
    if "Elements" in call:
        uses.append(Use(bound_to(GL.GL_ELEMENT_ARRAY_BUFFER), "its indices", GL.GL_ELEMENT_ARRAY_BARRIER_BIT))
    if "Indirect" in call:
        target = GL.GL_DISPATCH_INDIRECT_BUFFER if "Dispatch" in call else GL.GL_DRAW_INDIRECT_BUFFER
        uses.append(Use(bound_to(target), "its command", GL.GL_COMMAND_BARRIER_BIT))
    return uses


def texture_uses(program: int, interface: Interface, all_samplers: bool) -> list[tuple[Use, bool]]:
    """Images and buffer textures, and the other samplers if asked. With each, whether it may be written."""
    uses = []
    for name, location, target, is_image, is_stored_to in interface.textures:
        is_buffer = target == GL.GL_TEXTURE_BUFFER
        if is_image:
            unit = units.image_unit(units.unit_of(program, location))
            use = Use(
                unit.name, f"the image {name}", GL.GL_SHADER_IMAGE_ACCESS_BARRIER_BIT, 0, 0, True, unit.level
            )
            if is_buffer and unit.name:
                with units.bound(target, unit.name):
                    use = use._replace(buffer=units.buffer_of_texture(), is_texture=False, level=None)
            uses.append((use, is_stored_to and unit.access != GL.GL_READ_ONLY))
        elif is_buffer or all_samplers:
            with units.at_unit(units.unit_of(program, location)):
                read = units.buffer_of_texture() if is_buffer else units.texture_at(target)
            role = f"the {'buffer texture' if is_buffer else 'sampler'} {name}"
            uses.append((Use(read, role, GL.GL_TEXTURE_FETCH_BARRIER_BIT, is_texture=not is_buffer), False))
    return uses
