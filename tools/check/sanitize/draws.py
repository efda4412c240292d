"""Which vertices a draw runs, and their attributes, fetched as the driver would fetch them."""

import re
from typing import Any, NamedTuple

import numpy as np
from OpenGL import GL

from glports.cpu_reference.bounded.numbers import ULP
from glports.cpu_reference.machine.code import UNSET, UNSURE, Kind
from glports.cpu_reference.machine.execute import Store
from glports.cpu_reference.machine.program import Field, words_in
from glports.cpu_reference.machine.spirv import Unsupported
from glports.ports.support.driver import integer
from glports.tools.check.findings import Finding, Place, python_place
from glports.tools.check.sanitize.memory import Memory
from glports.tools.check.watch.bindings import STORED, Feed, bound_to, indexed

DTYPES = {Kind.FLOAT: "f4", Kind.DOUBLE: "f8", Kind.INT: "i4", Kind.UINT: "u4"}
PACKED = {GL.GL_INT_2_10_10_10_REV: "i4", GL.GL_UNSIGNED_INT_2_10_10_10_REV: "u4"}
CALL = re.compile(r"gl(Multi)?Draw(Range)?(Arrays|Elements|TransformFeedback)(Stream)?(.*)")


class Batch(NamedTuple):
    """One plain draw. A call may make several."""

    size: int  # in vertices
    instances: int = 1
    first: int = 0  # vertex, or index
    base_vertex: int = 0
    base_instance: int = 0


class Vertices(NamedTuple):
    """Those that are run, which may be a sample."""

    inputs: dict[str, np.ndarray]  # gl_VertexID and its kin
    position: np.ndarray  # of each, among all that the call submits
    total: int
    mode: int
    is_whole: bool  # no primitive is cut short, so that each vertex is captured where it stands
    sampled: bool


def number(given: Any) -> int:
    """An integer, or an offset in any of the forms that PyOpenGL takes for a pointer."""
    return int(getattr(given, "value", given) or 0)


def bytes_at(memory: Memory, target: int, start: int, size: int, what: str) -> np.ndarray:
    """The part of a buffer that a command itself reads."""
    if not (buffer := bound_to(target)):
        raise Unsupported(f"it takes {what} from the host's memory")
    store = memory.buffer(buffer)
    raw = store.words.view(np.uint8)[start : start + size]
    kind = why = ""
    if len(raw) < size:
        kind, why = "out_of_range", f"past the end of a buffer of {store.words.nbytes:,} bytes"
    elif store.marks is not None and (store.marks[start // 4 : (start + size + 3) // 4] == UNSET).any():
        kind, why = "uninitialised", "in bytes of a buffer that were never filled"
    if kind:
        memory.report.add(
            Finding(kind, "error", f"{memory.command.name} looks for {what} {why}", python_place())
        )
        raise Unsupported(f"{what} cannot be read")
    return raw


def groups_of(memory: Memory) -> tuple[int, int, int]:
    """Of a dispatch."""
    arguments = memory.command.arguments
    if memory.command.name == "glDispatchComputeIndirect":
        raw = bytes_at(memory, GL.GL_DISPATCH_INDIRECT_BUFFER, number(arguments[0]), 12, "its command")
        arguments = tuple(raw.view(np.uint32))
    x, y, z = map(int, arguments)
    return x, y, z


def too_many(groups: tuple[int, int, int]) -> Finding | None:
    """GL refuses this in a direct dispatch. In an indirect one it is undefined, and may run for hours."""
    for axis, count in enumerate(groups):
        if count > (most := indexed(GL.GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis)):
            what = f"an indirect dispatch asks for {count:,} work groups, and the limit is {most:,}"
            return Finding("out_of_range", "error", f"{what}, so it was not sent", python_place())
    return None


def batches_of(memory: Memory, captured: dict[int, int | None]) -> tuple[list[Batch], int | None]:
    """Also returns the type of the indices, if there are any."""
    found = CALL.fullmatch(memory.command.name)
    assert found
    is_multiple, has_range, source, stream, options = found.groups()
    _, *given = memory.command.arguments
    del given[: 2 * bool(has_range)]
    index_type = given.pop(0 if "Indirect" in options else 1) if source == "Elements" else None
    index_size = np.dtype(STORED[index_type]).itemsize if index_type else 1
    if "Count" in options or stream:
        raise Unsupported("the number of its vertices is the driver's secret")
    if source == "TransformFeedback":
        if (count := captured.get(number(given[0]))) is None:
            raise Unsupported("the number of its vertices is the driver's secret")
        return [Batch(count, *map(number, given[1:]))], None
    if "Indirect" in options:
        size = 20 if index_type else 16
        start, draws, stride = map(number, given if is_multiple else (*given, 1, 0))
        starts = (start + n * (stride or size) for n in range(draws))
        rows = [
            bytes_at(memory, GL.GL_DRAW_INDIRECT_BUFFER, at, size, "its command").view("i4").tolist()
            for at in starts
        ]
        return [Batch(*row[:3], *[0] * (not index_type), *row[3:]) for row in rows], index_type
    if index_type and isinstance(given[1], np.ndarray | list) and not is_multiple:
        raise Unsupported("it takes its indices from the host's memory")
    counts, firsts = given[:2] if index_type else given[1::-1]
    if is_multiple:
        bases = given[3] if "BaseVertex" in options else [0] * number(given[2])
        rows = list(zip(counts, firsts, bases, strict=False))[: number(given[2])]
        return [
            Batch(int(count), 1, number(first) // index_size, int(base)) for count, first, base in rows
        ], index_type
    rest = iter(given[2:])
    defaults = {"Instanced": 1, "BaseVertex": 0, "BaseInstance": 0}
    instances, *bases = (
        int(next(rest)) if word in options else default for word, default in defaults.items()
    )
    return [Batch(int(counts), instances, number(firsts) // index_size, *bases)], index_type


def restart_index(memory: Memory, index_type: int) -> int | None:
    if memory.command.version >= (4, 3) and GL.glIsEnabled(GL.GL_PRIMITIVE_RESTART_FIXED_INDEX):
        return int(np.iinfo(STORED[index_type]).max)
    return integer(GL.GL_PRIMITIVE_RESTART_INDEX) % 2**32 if GL.glIsEnabled(GL.GL_PRIMITIVE_RESTART) else None


def chosen(count: int, most: int) -> np.ndarray:
    """All, or else a seeded sample that has both ends in it."""
    if count <= most:
        return np.arange(count)
    ends = np.arange(most // 4 + 1)
    return np.unique(
        np.concatenate([ends, count - 1 - ends, np.random.default_rng(count).integers(count, size=most // 2)])
    )


def vertices_of(memory: Memory, captured: dict[int, int | None], most: int) -> Vertices:
    batches, index_type = batches_of(memory, captured)
    mode = number(memory.command.arguments[0])
    corners = {GL.GL_POINTS: 1, GL.GL_LINES: 2, GL.GL_TRIANGLES: 3}.get(mode)
    is_whole = bool(corners) and all(batch.size % (corners or 1) == 0 for batch in batches)
    columns = [np.zeros((6, 0), np.int64)]
    total = 0
    sampled = False
    for draw, batch in enumerate(batches):
        ids = batch.first + np.arange(batch.size)
        if index_type:
            size = np.dtype(STORED[index_type]).itemsize
            raw = bytes_at(
                memory, GL.GL_ELEMENT_ARRAY_BUFFER, batch.first * size, batch.size * size, "its indices"
            )
            ids = raw.view(STORED[index_type]).astype(np.int64)
            if (restart := restart_index(memory, index_type)) is not None and (ids == restart).any():
                ids, is_whole = ids[ids != restart], False
            # A vertex that is used twice gives the same twice, unless it is to be found in the capture.
            ids = (ids if memory.command.capture else np.unique(ids)) + batch.base_vertex
        position = chosen(len(ids) * batch.instances, max(most // len(batches), 8))
        sampled |= len(position) < len(ids) * batch.instances
        instance, which = np.divmod(position, max(len(ids), 1))
        base_vertex = batch.base_vertex if index_type else batch.first
        columns.append(
            np.stack(
                np.broadcast_arrays(
                    ids[which], instance, base_vertex, batch.base_instance, draw, total + position
                )
            )
        )
        total += batch.size * batch.instances
    *inputs, position = np.hstack(columns)
    names = "gl_VertexID", "gl_InstanceID", "gl_BaseVertex", "gl_BaseInstance", "gl_DrawID"
    return Vertices(dict(zip(names, inputs, strict=True)), position, total, mode, is_whole, sampled)


def converted(raw: np.ndarray, feed: Feed, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """From the bytes of each vertex to its components, and their radii."""
    if feed.gl_type in PACKED:
        bits = np.array([10, 10, 10, 2], PACKED[feed.gl_type])
        values = raw.view(bits.dtype) << (32 - bits.cumsum(dtype=bits.dtype)) >> (32 - bits)
        greatest = 2 ** (bits - (bits.dtype.kind == "i")) - 1
    else:
        values = raw.view(feed.stored.scalar)
        greatest = np.iinfo(values.dtype).max if values.dtype.kind != "f" else 1
    if feed.is_bgra:
        values = values[:, [2, 1, 0, 3]]
    if kind >= Kind.INT or values.dtype == DTYPES[kind]:
        return values, np.zeros(values.shape)
    exact = values.astype(float)
    if feed.normalised and values.dtype.kind != "f":
        exact = np.maximum(exact / greatest, -1)
    radii = np.where(exact == exact.astype(np.float32), 0, 3 * ULP * np.abs(exact))
    if feed.normalised and values.dtype.itemsize == 4:  # a driver need keep no more digits than 1.0 has
        radii += ULP
    if feed.normalised and values.dtype.kind == "i":  # OpenGL 4.2 changed this conversion by half a step
        radii += 1 / greatest
    return exact, radii


def fetch(
    memory: Memory, field: Field, location: int, vertices: Vertices
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One column of an attribute: four components for each vertex, their marks and their radii."""
    ids = vertices.inputs["gl_VertexID"]
    values = np.tile(np.array([0, 0, 0, 1], DTYPES[field.kind]), (len(ids), 1))
    marks, radii = np.zeros(values.shape, np.uint8), np.zeros(values.shape)
    if not (feed := memory.command.feed(location, field.name)):
        getter = {Kind.FLOAT: "f", Kind.DOUBLE: "Ld", Kind.INT: "Ii", Kind.UINT: "Iui"}[field.kind]
        current = np.zeros(4, values.dtype)
        getattr(GL, f"glGetVertexAttrib{getter}v")(location, GL.GL_CURRENT_VERTEX_ATTRIB, current)
        return np.broadcast_to(current, values.shape), marks, radii
    if (
        not feed.buffer
        or feed.gl_type not in (*STORED, *PACKED)
        or feed.as_integer != (field.kind >= Kind.INT)
    ):
        memory.report.leave_out(f"the attribute {field.name}, whose format or source is not modelled")
        return values, marks + UNSURE, radii

    store = memory.buffer(feed.buffer)
    if feed.divisor:
        ids = vertices.inputs["gl_InstanceID"] // feed.divisor + vertices.inputs["gl_BaseInstance"]
    size = feed.stored.components * feed.stored.scalar.itemsize
    starts = feed.stored.offset + ids * feed.stored.stride
    inside = (starts >= 0) & (starts + size <= store.words.nbytes)
    if not inside.all():
        memory.report.add(past_the_end(memory, field, vertices, ~inside, store.words.nbytes))
        marks[~inside] = UNSURE
    at = starts[inside, None] + np.arange(size)
    components, their_radii = converted(store.words.view(np.uint8)[at], feed, field.kind)
    width = components.shape[1]
    values[inside, :width], radii[inside, :width] = components, their_radii
    words = at[:, :: feed.stored.scalar.itemsize] // 4
    if store.marks is not None:
        marks[inside, :width] = store.marks[words]
    if store.radii is not None:
        radii[inside, :width] += store.radii[words]
    return values, marks, radii


def past_the_end(memory: Memory, field: Field, vertices: Vertices, outside: np.ndarray, size: int) -> Finding:
    vertex, instance = (int(vertices.inputs[name][outside][0]) for name in ("gl_VertexID", "gl_InstanceID"))
    declared = re.compile(rf"\b{re.escape(field.name.partition('[')[0])}\b")
    places = memory.shader.places
    place = next(
        (each for each in places if declared.search(each.text.partition("//")[0])), Place(places[0].file)
    )
    return Finding(
        "out_of_range",
        "error",
        f"the attribute {field.name} is fetched from outside its buffer of {size:,} bytes",
        place,
        invocation=(vertex, instance, 0),
        count=int(outside.sum()),
        command=python_place(),
        cure="check the draw's count and indices, and the attribute's stride, offset and divisor",
    )


def inputs_for(memory: Memory, vertices: Vertices) -> Store:
    """A row of words for each vertex."""
    fields = memory.shader.program.inputs
    shape = len(vertices.position), words_in(fields)
    words, marks, radii = np.zeros(shape, np.uint32), np.zeros(shape, np.uint8), np.zeros(shape)
    for field in fields:
        if field.name.startswith("gl_"):
            words[:, field.word] = vertices.inputs[field.name.removesuffix("ARB")].astype(np.uint32)
            continue
        location = GL.glGetAttribLocation(memory.command.program, field.name)
        size = field.words // field.columns
        for column in range(field.columns):
            span = slice(field.word + column * size, field.word + (column + 1) * size)
            if location < 0:
                marks[:, span] = UNSURE
                continue
            values, its_marks, its_radii = (
                each[:, : field.rows] for each in fetch(memory, field, location + column, vertices)
            )
            words[:, span] = np.ascontiguousarray(values).view(np.uint32)
            marks[:, span] = its_marks.repeat(size // field.rows, axis=1)
            radii[:, span] = its_radii.repeat(size // field.rows, axis=1)
    return Store(words.reshape(-1), marks.reshape(-1), radii.reshape(-1))
