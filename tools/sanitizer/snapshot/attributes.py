"""Where each attribute of a vertex shader comes from: a buffer, client memory, or its current value."""

import ctypes
import re
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Attribute, Batch, Indices, VertexFormat
from glports.cpu_reference.softgpu.program import Program
from glports.tools.sanitizer.findings import Violation
from glports.tools.sanitizer.intercept import gl
from glports.tools.sanitizer.intercept.gl import GL, constant, indexed, query_array
from glports.tools.sanitizer.snapshot.formats import scalar_of
from glports.tools.sanitizer.snapshot.interface import ActiveVariable
from glports.tools.sanitizer.snapshot.memory import Memory, Usage, Use, key_of
from glports.tools.sanitizer.snapshot.programs import LinkedProgram
from glports.tools.sanitizer.snapshot.textures import unit_active
from glports.tools.sanitizer.snapshot.vertices import client_bytes, store_of

# By GL's number for the type: the scalar, and the bits of each component within it.
PACKED = {
    0x8D9F: ("i4", (10, 10, 10, 2)),  # GL_INT_2_10_10_10_REV
    0x8368: ("u4", (10, 10, 10, 2)),  # GL_UNSIGNED_INT_2_10_10_10_REV
    0x8C3B: ("u4", (11, 11, 10)),  # GL_UNSIGNED_INT_10F_11F_11F_REV
    0x140C: ("i4", ()),  # GL_FIXED
}
# The legacy attributes: GL's names for the array of each, and for its current value.
LEGACY = {
    "gl_Vertex": ("VERTEX", ""),
    "gl_Normal": ("NORMAL", "NORMAL"),
    "gl_Color": ("COLOR", "COLOR"),
    "gl_SecondaryColor": ("SECONDARY_COLOR", "SECONDARY_COLOR"),
    "gl_FogCoord": ("FOG_COORD", "FOG_COORD"),
    **{f"gl_MultiTexCoord{n}": ("TEXTURE_COORD", "TEXTURE_COORDS") for n in range(8)},
}
GETTER_SUFFIXES = {"f4": "f", "f8": "Ld", "i4": "Ii", "u4": "Iui"}


class VertexArray(NamedTuple):
    """A vertex array, as it was specified to GL."""

    buffer: int
    offset: int  # or the address, if there is no buffer
    stride: int | None  # None if it is tightly packed
    type: int
    size: int
    normalised: bool
    divisor: int = 0


def rows_used(batches: list[Batch], indices: Indices | None, divisor: int) -> range:
    """Return the rows of an array from the first that the draw reads to the last."""
    spans = []
    for each in batches:
        if divisor:
            spans.append((each.base_instance, each.base_instance + -(-each.instances // divisor)))
        elif indices:
            raw = indices.store.raw[each.first : each.first + each.size * indices.scalar.itemsize]
            rows = raw[: len(raw) - len(raw) % indices.scalar.itemsize].view(indices.scalar)
            if len(rows := rows if indices.restart is None else rows[rows != indices.restart]):
                spans.append((int(rows.min()) + each.base_vertex, int(rows.max()) + each.base_vertex + 1))
        else:
            spans.append((each.first, each.first + each.size))
    return range(min((first for first, _ in spans), default=0), max((end for _, end in spans), default=0))


def query_pointer(function: Callable[..., None], *arguments: int) -> int:
    return query_array(function, *arguments, count=1, kind=ctypes.c_void_p)[0] or 0


def attribute_query(location: int) -> Callable[[str], int]:
    return gl.parameter_query(GL.glGetVertexAttribiv, location, prefix="VERTEX_ATTRIB_")


def generic_array(memory: Memory, location: int) -> tuple[VertexArray, bool]:
    """Return the array of a generic attribute, and whether it is enabled."""
    query = attribute_query(location)
    buffer, stride = query("ARRAY_BUFFER_BINDING"), query("ARRAY_STRIDE") or None
    offset = query_pointer(GL.glGetVertexAttribPointerv, location, GL.GL_VERTEX_ATTRIB_ARRAY_POINTER)
    divisor = query("ARRAY_DIVISOR") if memory.context.has("divisors") else 0
    if buffer and memory.context.has("attribute bindings"):  # then these belong to a separate binding point
        binding = query("BINDING")
        offset = indexed(GL.GL_VERTEX_BINDING_OFFSET, binding) + query("RELATIVE_OFFSET")
        offset += 2**32 * (offset < 0)  # Mesa cuts a pointer that was given as an offset to a signed int
        stride = indexed(GL.GL_VERTEX_BINDING_STRIDE, binding)
        divisor = indexed(GL.GL_VERTEX_BINDING_DIVISOR, binding)
    format = query("ARRAY_TYPE"), query("ARRAY_SIZE"), bool(query("ARRAY_NORMALIZED"))
    return VertexArray(buffer, offset, stride, *format, divisor), bool(query("ARRAY_ENABLED"))


def legacy_array(name: str, unit: int) -> VertexArray | None:
    """Return a legacy array, such as GL_NORMAL_ARRAY for NORMAL, if it is enabled."""
    query = gl.parameter_query(GL.glGetIntegerv, prefix=f"{name}_ARRAY_")
    with gl.set_for_block(GL.glClientActiveTexture, GL.GL_CLIENT_ACTIVE_TEXTURE, GL.GL_TEXTURE0 + unit):
        if not GL.glIsEnabled(constant(f"{name}_ARRAY")):
            return None
        size = {"NORMAL": 3, "FOG_COORD": 1}.get(name) or query("SIZE")
        offset = query_pointer(GL.glGetPointerv, constant(f"{name}_ARRAY_POINTER"))
        format = query("TYPE"), size, name in ("COLOR", "SECONDARY_COLOR", "NORMAL")
        return VertexArray(query("BUFFER_BINDING"), offset, query("STRIDE") or None, *format)


class AttributeReader:
    """Reads the attributes of one draw, and notes which bytes of each buffer they use."""

    def __init__(self, memory: Memory, batches: list[Batch], indices: Indices | None) -> None:
        self.memory = memory
        self.rows = cache(partial(rows_used, batches, indices))  # by divisor

    def feed(self, array: VertexArray, name: str, is_enabled: bool = True) -> VertexFormat | None:
        """Return how an array is fetched. One in client memory is only read if it is enabled."""
        scalar, bits = PACKED.get(array.type, (scalar_of(array.type) or "f2", ()))
        scalar, components = np.dtype(scalar), len(bits) or min(array.size, 4)
        size = scalar.itemsize * (1 if bits else components)
        stride, offset = size if array.stride is None else array.stride, array.offset
        if array.buffer:
            store = self.memory.buffer(array.buffer)
        elif is_enabled:
            count = self.rows(array.divisor).stop
            needed = (count - 1) * stride + size if count else 0
            room = self.memory.context.client_arrays.get(offset, needed)
            store, offset = store_of(client_bytes(offset, min(needed, room))), 0
        else:
            return None
        if array.buffer and is_enabled:
            span = len(store.raw), 0
            if rows := self.rows(array.divisor):
                span = offset + rows.start * stride, (len(rows) - 1) * stride + size
            element = np.dtype("V4") if bits else scalar
            variable = ActiveVariable(name, element, size // scalar.itemsize, offset, stride)
            self.memory.uses.append(Use(key_of(store), Usage.ATTRIBUTE, name, *span, variables=(variable,)))
        feed = VertexFormat(store, offset, stride, scalar, components, array.normalised, array.divisor, bits)
        return feed._replace(is_bgra=array.size == GL.GL_BGRA, is_fixed=array.type == GL.GL_FIXED)

    def generic(self, location: int, variable: ActiveVariable) -> Attribute:
        context, name, scalar = self.memory.context, variable.name, variable.scalar
        array, is_enabled = generic_array(self.memory, location)
        if is_enabled:
            is_integer = scalar.kind != "f"
            if context.has("OpenGL 3") and is_integer != attribute_query(location)("ARRAY_INTEGER"):
                fed, needed = ("", "I") if is_integer else ("I", "")
                fault = f"is fed by glVertexAttrib{fed}Pointer; it needs glVertexAttrib{needed}Pointer"
                message = f"layout: the attribute {name} is {scalar} in the shader, and {fault}"
                self.memory.violations.append(Violation(message))
            return Attribute(self.feed(array, name))
        if location == 0 and context.is_compatible:  # it is the same as gl_Vertex
            if positions := legacy_array("VERTEX", 0):
                return Attribute(self.feed(positions, name))
            return Attribute(self.feed(array, name, False), False)
        getter = getattr(GL, f"glGetVertexAttrib{GETTER_SUFFIXES[scalar.str[1:]]}v")
        kind = np.ctypeslib.as_ctypes_type(scalar)
        current = query_array(getter, location, GL.GL_CURRENT_VERTEX_ATTRIB, count=4, kind=kind)
        return Attribute(self.feed(array, name, False), False, current)

    def legacy(self, name: str) -> Attribute:
        (array_name, current_name), unit = LEGACY[name], int(re.sub(r"\D", "", name) or 0)
        array = legacy_array(array_name, unit)
        if name == "gl_Vertex" and (generic := generic_array(self.memory, 0))[1]:
            array = generic[0]
        if array or name == "gl_Vertex":
            return Attribute(array and self.feed(array, name), bool(array))
        with unit_active(unit):
            return Attribute(None, False, gl.floats(constant(f"CURRENT_{current_name}"), 4))

    def read(self, linked: LinkedProgram, program: Program | None) -> dict[tuple[str, int], Attribute]:
        """Return the attributes of a vertex shader, by name and column."""
        found = {key: self.generic(*each) for key, each in linked.interface.attributes.items()}
        inputs = program.inputs if program else []
        # A driver may drop an attribute that only chooses between a value and an unset one. It is still run.
        for slot in inputs:
            if (key := (slot.name, slot.column)) not in found and slot.location is not None:
                array, is_enabled = generic_array(self.memory, slot.location)
                if is_enabled:
                    found[key] = Attribute(self.feed(array, slot.name))
        legacy_names = sorted(LEGACY.keys() & {slot.name for slot in inputs})
        return found | {(name, 0): self.legacy(name) for name in legacy_names}
