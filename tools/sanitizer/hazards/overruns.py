"""Find a call that would read or write past the end of the host's array or bytes, and name the cause.

The driver is given a longer copy in place of the array, so the program neither crashes nor is corrupted.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.program import Unsupported
from glports.tools.sanitizer.findings import Violation
from glports.tools.sanitizer.hazards.host_arrays import room_at
from glports.tools.sanitizer.hazards.pixels import (
    PACKS,
    PIXEL_FORMATS,
    PIXEL_TYPES,
    PixelRows,
    pixel_buffer,
    pixel_rows,
)
from glports.tools.sanitizer.intercept.declarations import item_sizes, name_of
from glports.tools.sanitizer.intercept.functions import Family, parts_of
from glports.tools.sanitizer.intercept.gl import GL, array_at, integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.snapshot.formats import scalar_of
from glports.tools.sanitizer.snapshot.interface import active_variables, element_names
from glports.tools.sanitizer.snapshot.vertices import LOWEST_ADDRESS

BUFFER_DATA = {Family.BUFFER_STORAGE, Family.BUFFER_UPLOAD, Family.BUFFER_READ}
PIXELS = PACKS | {Family.TEXTURE_UPLOAD, Family.DRAW_PIXELS}
WRITERS = PACKS | {Family.BUFFER_READ, Family.CREATE}
MOST_CLIENT_ARRAYS = 64  # whose sizes are kept
MOST_PADDED = 1 << 31  # bytes. A call that needs more is not sent


class Reach(NamedTuple):
    """How far a call goes from one of its pointers."""

    argument: str
    size: int  # in bytes
    # Given the bytes that there are, it returns the cause and the cure.
    cause: Callable[[int], tuple[str, str]]
    is_bulk: bool = False  # it is worth a search of all the calling frames


def blame_size(room: int) -> tuple[str, str]:
    return "the size is too large", "give the size in bytes of the array itself, as its `nbytes` does"


def blame_count(count: int, size: int, room: int) -> tuple[str, str]:
    if count == 1:
        return f"one value has {size} bytes", "give all its components, in the type that the function takes"
    return f"the count is {count:,}, and there are {room // size:,} of {size} bytes each", "mend the count"


def counted(argument: str, count: int, size: int) -> Reach:
    return Reach(argument, count * size, partial(blame_count, count, size))


def blame_pixels(call: Call, rows: PixelRows, room: int) -> tuple[str, str]:
    prefix, tight = "GL_PACK" if call.family in PACKS else "GL_UNPACK", PixelRows(rows.extent, rows.size)
    if rows._replace(alignment=1).end <= room:
        padded = f"each row of {rows._replace(alignment=1).row_stride:,} bytes to {rows.row_stride:,}"
        cause = f"the row alignment is {rows.alignment}, which pads {padded}"
        return cause, f"call glPixelStorei({prefix}_ALIGNMENT, 1) first"
    if tight.end <= room:
        names = [name for name in rows._fields[3:] if getattr(rows, name)]
        settings = " and ".join(f"{prefix}_{name.upper()} is {getattr(rows, name):,}" for name in names)
        return settings, "set that back to 0 with glPixelStorei"
    pixels, extent = math.prod(rows.extent), " x ".join(map(str, rows.extent[: 2 + (rows.extent[2] > 1)]))
    format = f"{name_of(call['format'], PIXEL_FORMATS)} of {name_of(call['type'], PIXEL_TYPES)}"
    if room and room % pixels == 0:
        cause = f"the format {format} has {rows.size} bytes a pixel, and there are {room // pixels} for each"
        return f"{cause} of the {extent}", "give the format and the type that the array has, or else its size"
    cause = f"the size is {extent}, and there are {room // rows.size:,} pixels of {format}"
    return cause, "give the width and the height that the array has"


def elements_from(call: Call) -> int:
    """Return how many elements of a uniform array lie at and after a call's location. GL ignores any more."""
    program = call.get("program") or integer(GL.GL_CURRENT_PROGRAM)
    if not (program and GL.glIsProgram(program)):
        return call["count"]
    for name, size, _ in active_variables(GL.glGetActiveUniform, program, GL.GL_ACTIVE_UNIFORMS):
        for index, element in enumerate(element_names(name, size)):
            if GL.glGetUniformLocation(program, element.encode()) == call["location"] >= 0:
                return size - index
    return 0


@cache
def element_size(function: str) -> int:
    """Return the bytes in one element of a function such as glUniformMatrix4fv."""
    columns, rows, length, scalar, _ = parts_of(function, Family.UNIFORM)
    return int(length or int(columns) * int(rows or columns)) * (8 if scalar == "d" else 4)


def uniform_overruns(call: Call) -> list[tuple[Reach, int]]:
    """A frame may set thousands of uniforms, so the driver is asked nothing unless the array is short."""
    if not (call.has("count") and (address := call.arguments[-1])):
        return []
    room, size = room_at(address, only_nearest=True), element_size(call.name)
    if room is None or room >= call["count"] * size:
        return []
    with call.context.errors_hidden():
        reach = counted(call.parameters[-1], min(call["count"], elements_from(call)), size)
    return [(reach, room)] if room < reach.size else []


def reaches_of(call: Call) -> Iterator[Reach]:
    """Yield how far a call goes from each pointer to the host's memory."""
    family = call.family
    if family in BUFFER_DATA:
        yield Reach("data", call["size"], blame_size, is_bulk=True)
    elif family in PIXELS:
        argument, rows = call.parameters[-1], None
        with call.context.errors_hidden(), suppress(Unsupported):  # the driver will refuse the call too
            is_proxy = "PROXY" in name_of(call.get("target"), "TEXTURE")  # which takes no pixels
            if is_proxy or not call.get("pixels", "data") or pixel_buffer(call):
                return
            rows = pixel_rows(call)
        if call.has("imagesize"):
            yield Reach(argument, call["imagesize"], blame_size, is_bulk=True)
        elif rows and rows.end <= call.get("bufsize", default=rows.end):
            yield Reach(argument, rows.end, partial(blame_pixels, call, rows), is_bulk=True)
    elif family is Family.CLEAR and call.get("buffer") == GL.GL_COLOR and call.has("value"):
        yield counted("value", 1, 16)
    elif family is Family.DRAW and call.has("indices") and not call.has("drawcount"):
        if call["indices"] > LOWEST_ADDRESS and (scalar_type := scalar_of(call["type"])):
            yield counted("indices", call["count"], scalar_type.itemsize)
    else:  # such as glDeleteBuffers, glDrawBuffers and glMultiDrawArrays
        yield from (counted(name, call[count], size) for name, count, size in item_sizes(call.name))


def room_for(call: Call, reach: Reach) -> int:
    """Return the bytes that the host has at a pointer. If that is not known, they count as enough."""
    room = room_at(address, only_nearest=not reach.is_bulk) if (address := call[reach.argument]) else None
    return reach.size if room is None else room


def note_client_array(call: Call) -> None:
    """Record how many bytes lie behind a pointer to vertices, which a later draw reads."""
    if (address := call["pointer"]) > LOWEST_ADDRESS:
        sizes = call.context.client_arrays
        sizes.pop(address if address in sizes or len(sizes) < MOST_CLIENT_ARRAYS else next(iter(sizes)), None)
        if (room := room_at(address, only_nearest=True)) is not None:
            sizes[address] = room


def overruns_of(call: Call) -> list[tuple[Reach, int]]:
    """Return each reach that goes past the end of the host's memory, with the bytes that there are."""
    if call.family is Family.UNIFORM:
        return uniform_overruns(call)
    return [(reach, room) for reach in reaches_of(call) if (room := room_for(call, reach)) < reach.size]


@contextmanager
def padded_copies(call: Call, overruns: list[tuple[Reach, int]]) -> Iterator[list[Violation]]:
    """Point a call at copies that are long enough, for the block, and yield a violation for each."""
    violations, copies, given = [], [], call.arguments
    for reach, room in overruns:
        subject = f"overrun: {call.name} {'writes' if call.family in WRITERS else 'reads'}"
        cause, cure = reach.cause(room)
        message = f"{subject} {reach.size:,} bytes, and the host's array has {room:,}: {cause}"
        violations.append(Violation(message, cure=cure, subject=subject))
        if reach.size > MOST_PADDED:
            call.is_withheld = True
            continue
        original, copy = array_at(call[reach.argument], room), np.zeros(reach.size, np.uint8)
        copy[:room] = original
        copies.append((original, copy))
        at = call.parameters.index(reach.argument)
        call.arguments = *call.arguments[:at], copy.ctypes.data, *call.arguments[at + 1 :]
    try:
        yield violations
    finally:
        call.arguments = given
        for original, copy in copies if call.family in WRITERS else ():
            original[:] = copy[: len(original)]
