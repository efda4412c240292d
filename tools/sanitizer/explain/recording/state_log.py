"""Which line set each piece of state. A snapshot has only the values, and not the calls to blame."""

import linecache
import os
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from glports.tools.sanitizer.hazards.layout import array_at_pointer
from glports.tools.sanitizer.hazards.transfers import buffer_in
from glports.tools.sanitizer.intercept.contexts import string
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.gl import GL, array_at, integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import (
    Place,
    calling_frames,
    is_in_binding,
    is_installed,
    path_as_given,
)
from glports.tools.sanitizer.snapshot.readback import BUFFER, TEXTURE, Key
from glports.tools.sanitizer.snapshot.textures import texture_at
from glports.tools.sanitizer.snapshot.vertices import LOWEST_ADDRESS

BUFFER_FILLS = {Family.BUFFER_STORAGE, Family.BUFFER_UPLOAD}
TEXTURE_FILLS = {Family.TEXTURE_STORAGE, Family.TEXTURE_UPLOAD, Family.GENERATE_MIPMAP}
FAMILIES = frozenset().union(
    {Family.FIXED_STATE, Family.BIND_FRAMEBUFFER, Family.ENABLE_OR_DISABLE, Family.TEXTURE_PARAMETER},
    {Family.MATRIX, Family.UNIFORM, Family.UNIFORM_LOCATION, Family.LINK_PROGRAM},
    {Family.ATTRIBUTE_POINTER, Family.DISABLE_ATTRIBUTE, *BUFFER_FILLS, *TEXTURE_FILLS},
)
SCALARS = {"f": "f4", "d": "f8", "i": "i4", "ui": "u4"}
CLOCK = count()
MOST_CALLERS = 3


class StateCall(Enum):
    """The calls of Family.FIXED_STATE and BIND_FRAMEBUFFER, by the stem of their names."""

    ALPHA_FUNC = "AlphaFunc"
    BIND_FRAMEBUFFER = "BindFramebuffer"
    BLEND_EQUATION = "BlendEquation"
    BLEND_FUNC = "BlendFunc"
    CLEAR_DEPTH = "ClearDepth"
    COLOR_MASK = "ColorMask"
    CULL_FACE = "CullFace"
    DEPTH_FUNC = "DepthFunc"
    DEPTH_MASK = "DepthMask"
    DEPTH_RANGE = "DepthRange"
    DRAW_BUFFER = "DrawBuffer"
    FRONT_FACE = "FrontFace"
    POINT_SIZE = "PointSize"
    SCISSOR = "Scissor"
    STENCIL_FUNC = "StencilFunc"
    VIEWPORT = "Viewport"


class AttributeState(NamedTuple):
    """What one family of calls sets for one attribute."""

    family: Family
    vertex_array: int
    location: int


class StateChange(NamedTuple):
    when: int
    place: Place
    pointee: int | None = None  # if the call gave a pointer, the number at its address


class UniformWrite(NamedTuple):
    """A value for a uniform, laid out as GL keeps it."""

    program: int
    location: int
    values: np.ndarray
    place: Place
    missing_name: str  # the last name for which glGetUniformLocation gave -1
    callers: tuple[Place, ...]  # the lines of the program that led to the call, from the innermost out

    def line_of(self, name: str) -> Place:
        """Return the line that set a uniform. In a function that sets any, that is the caller's."""
        word = re.compile(rf"(?<![a-zA-Z.]){re.escape(name.partition('[')[0])}(?![a-z])")
        naming = (each for each in self.callers if word.search(linecache.getline(each.file, each.line or 0)))
        return next(naming, self.place)


def calling_lines() -> Iterator[Place]:
    for frame in calling_frames():
        if not (is_in_binding(frame) or is_installed(file := frame.f_code.co_filename)):
            yield Place(path_as_given(file), frame.f_lineno)


def number_at(address: int) -> int | None:
    """Read the number at an address, for a program that passed a pointer where an offset was meant.

    The bytes go through a pipe, which refuses a bad address where a plain read would crash.
    """
    if address < LOWEST_ADDRESS:
        return None
    ends = os.pipe()
    try:
        os.write(ends[1], array_at(address, 4).data)
        word = np.frombuffer(os.read(ends[0], 4), np.uint32)
        # PyOpenGL may have made it a float.
        return int(word[0] if word[0] < LOWEST_ADDRESS else np.nan_to_num(word.view(np.float32)[0]))
    except OSError:
        return None
    finally:
        for end in ends:
            os.close(end)


def values_in(call: Call) -> np.ndarray:
    columns, rows, size, suffix, is_array = call.name_parts
    scalar = SCALARS[suffix]
    if not is_array:
        return np.array(call.arguments[-int(size) :]).astype(scalar)
    shape = (int(columns), int(rows or columns)) if columns else (1, int(size))
    values = array_at(call["value"], call["count"] * shape[0] * shape[1], scalar)
    if call.get("transpose"):
        values = values.reshape(-1, *shape[::-1]).transpose(0, 2, 1)
    return values.flatten()


@dataclass
class StateLog:
    """The last call that set each piece of one context's state, and the values that were sent to uniforms.

    The key of a change is a StateCall, an AttributeState, a capability, a matrix mode, a texture
    parameter with its texture, or DRAW_BUFFER with its framebuffer.
    """

    changes: dict[Hashable, StateChange] = field(default_factory=dict)
    uniform_writes: dict[Hashable, UniformWrite] = field(default_factory=dict)
    lookups: dict[tuple[int, str], tuple[int, Place]] = field(default_factory=dict)  # by program and name
    whole_arrays: dict[int, np.ndarray] = field(default_factory=dict)  # of buffers that took only a part
    refused_fills: dict[Key, Place] = field(default_factory=dict)  # by buffer or texture, with no level
    missing_name: str = ""

    def copy(self) -> "StateLog":
        tables = ("changes", "uniform_writes", "lookups", "whole_arrays", "refused_fills")
        return replace(self, **{name: getattr(self, name).copy() for name in tables})

    def latest(self, *states: Hashable) -> Place | None:
        """Return the last line that set any of this state."""
        known = [self.changes[each] for each in states if each in self.changes]
        return max(known).place if known else None

    def set(self, state: Hashable, call: Call, pointee: int | None = None) -> None:
        self.changes[state] = StateChange(next(CLOCK), call.place, pointee)

    def note(self, call: Call) -> None:
        """Record a call that has been made, whether or not the driver took it."""
        family = call.family
        if family is Family.UNIFORM:
            self.note_uniform(call)
        elif call.errors and family in BUFFER_FILLS and GL.GL_INVALID_ENUM not in call.errors:
            self.refused_fills[Key(BUFFER, buffer_in(call))] = call.place
        elif call.errors and family in TEXTURE_FILLS:
            texture = call.get("texture") or texture_at(call.get("target"))
            self.refused_fills[Key(TEXTURE, texture)] = call.place
        elif call.errors or call.get("target") == GL.GL_READ_FRAMEBUFFER:
            pass
        elif family in (Family.FIXED_STATE, Family.BIND_FRAMEBUFFER):
            self.set(state := StateCall(call.name_parts[0]), call)
            if state is StateCall.DRAW_BUFFER:
                self.set((state, integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)), call)
        elif family is Family.MATRIX:
            self.set(integer(GL.GL_MATRIX_MODE), call)
        elif family in (Family.ATTRIBUTE_POINTER, Family.DISABLE_ATTRIBUTE):
            attribute = AttributeState(family, integer(GL.GL_VERTEX_ARRAY_BINDING), call["index"])
            self.set(attribute, call, number_at(call.get("pointer")))
        elif family is Family.ENABLE_OR_DISABLE:
            self.set(call.arguments[0], call)
        elif family is Family.TEXTURE_PARAMETER:
            self.set((call["pname"], call.get("texture") or texture_at(call["target"])), call)
        elif family is Family.BUFFER_STORAGE:
            self.note_upload(call)
        elif family is Family.LINK_PROGRAM:  # that sets its uniforms to zero again
            writes = self.uniform_writes.items()
            self.uniform_writes = {key: each for key, each in writes if each.program != call["program"]}
        elif family is Family.UNIFORM_LOCATION:
            self.lookups[call["program"], string(call["name"])] = call.result, call.place
            self.missing_name = string(call["name"]) if call.result < 0 else self.missing_name

    def note_uniform(self, call: Call) -> None:
        program, location = call.get("program") or integer(GL.GL_CURRENT_PROGRAM), call["location"]
        succeeded = location >= 0 and not call.errors
        key = (program, location) if succeeded else (program, call.place, self.missing_name)
        callers = tuple(islice(calling_lines(), MOST_CALLERS))
        write = UniformWrite(program, location, values_in(call), call.place, self.missing_name, callers)
        self.uniform_writes[key] = write

    def note_upload(self, call: Call) -> None:
        """Keep the whole array of an upload that took only a part of it.

        A size that counts the array's numbers, and not its bytes, cuts it short.
        """
        self.whole_arrays.pop(buffer := buffer_in(call), None)
        array = array_at_pointer(call["data"], call["size"]) if call["data"] else None
        if array is not None and array.nbytes > call["size"]:
            self.whole_arrays[buffer] = array.flatten()
