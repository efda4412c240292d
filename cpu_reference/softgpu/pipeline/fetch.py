"""A draw's indices and attributes, fetched as the driver would fetch them."""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded.allowances import ATTRIBUTE_ULPS, ULP
from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter.memory import LOW_MANTISSA
from glports.cpu_reference.softgpu.interpreter.runner import Launch, input_error_of
from glports.cpu_reference.softgpu.interpreter.state import Problem
from glports.cpu_reference.softgpu.pipeline.outcome import Fault, Outcome
from glports.cpu_reference.softgpu.pipeline.snapshot import Attribute, Batch, Draw, Indices, VertexFormat
from glports.cpu_reference.softgpu.program import Site, Slot, Stage, ValueUse
from glports.cpu_reference.softgpu.taint import FAULT, NAN, NEVER_FILLED, UNIT, UNKNOWN, placeholder

FIXED_ONE = 1 << 16  # 1.0 as a GL_FIXED


class Fetched(NamedTuple):
    """Which vertices are to be run."""

    ids: np.ndarray
    instances: np.ndarray
    batch: Batch
    draw: int  # gl_DrawID


def indices_of(outcome: Outcome, indices: Indices, batch: Batch) -> np.ndarray:
    """Return a batch's indices. Those that lie outside the buffer are a fault, and are left out."""
    store, width = indices.store, indices.scalar.itemsize
    raw = store.raw[batch.first : batch.first + batch.size * width]
    found = raw[: len(raw) // width * width].view(indices.scalar).astype(np.int64)
    if len(found) < batch.size:
        at = outcome.site(None, Site(0, description="an index is fetched from outside its buffer"))
        outcome.note(Fault(Problem.NOT_FETCHED, at, count=batch.size - len(found), limit=len(store.raw)))
    words = slice(batch.first // 4, (batch.first + len(raw) + 3) // 4)
    if store.validity is not None and store.validity[words].any():
        origin = outcome.unfilled_origin(store, "an index lies in bytes that were never filled")
        at = outcome.site(None, Site(0, usage=ValueUse.VERTEX_INDEX, is_dangerous=True))
        outcome.note(Fault(Problem.USED, at, origin))
    return found


def convert_attribute(stored: np.ndarray, feed: VertexFormat, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """Convert the stored scalars of each vertex to its components. Return those, and their radii."""
    is_signed = stored.dtype.kind == "i"
    greatest = np.iinfo(stored.dtype).max if stored.dtype.kind != "f" else 1
    if feed.bits:
        bits = np.array(feed.bits, stored.dtype)
        # Each field is shifted to the top of the word and down again, which extends its sign.
        at_top = stored << (32 - bits.cumsum(dtype=bits.dtype))
        stored = at_top >> (32 - bits)
        greatest = 2 ** (bits - is_signed) - 1
    if len(feed.bits) == 3:  # small floats, which have a half's exponent
        stored = (stored << (15 - bits)).astype(np.uint16).view(np.float16)
    if feed.is_bgra:
        stored = stored[:, [2, 1, 0, 3]]
    if kind >= Kind.INT:
        return stored.astype("i4" if kind == Kind.INT else "u4"), np.zeros(stored.shape)
    if stored.dtype.kind == "f" and (stored.itemsize <= 4 or kind == Kind.DOUBLE):
        return stored, np.zeros(stored.shape)
    is_normalised = feed.normalised and stored.dtype.kind != "f" and not feed.is_fixed
    divisor = FIXED_ONE if feed.is_fixed else 1
    exact = np.maximum(stored / greatest, -1) if is_normalised else stored / divisor
    radii = np.where(exact == exact.astype(np.float32), 0, ATTRIBUTE_ULPS * ULP * np.abs(exact))
    if is_normalised and stored.itemsize == 4:  # a driver need keep no more digits than 1.0 has
        radii += ULP
    if is_normalised and is_signed:  # OpenGL 4.2 changed this conversion by half a step
        radii += 1 / greatest
    return exact.astype(np.float32), radii


def components_of(
    outcome: Outcome, attribute: Attribute, slot: Slot, fetched: Fetched, blur: float
) -> np.ndarray:
    """Fetch the location that a slot lies in. The result is indexed [component, value or radius, vertex]."""
    origin = outcome.first_sites[Stage.VERTEX] + slot.origin
    table = np.zeros((4, 2, len(fetched.ids)))
    if not (attribute.is_enabled and (feed := attribute.feed)):
        table[:, 0] = np.array(attribute.current)[:, None]
        return table
    table[3, 0] = 1
    store, width = feed.store, feed.scalar.itemsize
    outcome.stores_at[origin] = store
    rows = fetched.instances // feed.divisor + fetched.batch.base_instance if feed.divisor else fetched.ids
    scalars = 1 if feed.bits else feed.components
    room = len(store.raw) - feed.offset - scalars * width
    if room < 0 or feed.offset < 0:
        count = 0
    elif feed.stride:
        count = room // feed.stride + 1
    else:  # every vertex reads the same bytes
        count = int(rows.max()) + 1
    if (outside := np.flatnonzero((rows < 0) | (rows >= count))).size:
        what = "the attribute {} is fetched from outside its buffer"
        at = outcome.site(Stage.VERTEX, Site(outcome.sites[origin][1].line, slot.name, description=what))
        first = int(fetched.ids[outside[0]]), int(fetched.instances[outside[0]]), 0
        outcome.note(Fault(Problem.NOT_FETCHED, at, 0, first, len(outside), limit=len(store.raw)))
        rows = rows.clip(0, max(count - 1, 0))

    if count:
        stored = np.ndarray((count, scalars), feed.scalar, store.raw, feed.offset, (feed.stride, width))[rows]
        with np.errstate(invalid="ignore", over="ignore"):
            values, radii = convert_attribute(stored, feed, slot.kind)
            own = table[: values.shape[1]]
            own[:, 0] = values.T
            if blur and slot.kind == Kind.FLOAT:
                has_many_digits = values.astype("f4").view("u4") & LOW_MANTISSA != 0
                radii = radii + np.where(has_many_digits, blur * np.abs(values), 0)
        if not outcome.options.run_mode.exact:
            own[:, 1] = radii.T
        own[:, 1][np.isnan(own[:, 0])] = NAN + origin * UNIT
        precise = outcome.options.precise.get(store)
        if store.validity is not None or precise is not None:
            component_stride = 0 if feed.bits else width  # packed components share one scalar
            words = (feed.offset + rows * feed.stride + component_stride * np.arange(len(own))[:, None]) // 4
            if precise is not None and feed.scalar == np.float32:
                own[:, 0] = precise[words]
            if store.validity is not None:
                own[:, 1][store.validity[words] == NEVER_FILLED] = FAULT + origin * UNIT
    table[:, 1, outside] = UNKNOWN + origin * UNIT
    return table


def inputs_for(outcome: Outcome, draw: Draw, fetched: Fetched) -> np.ndarray:
    """Build the table of the vertex shader's inputs."""
    shader, batch = draw.shaders[Stage.VERTEX], fetched.batch
    blur = input_error_of(Launch(outcome.options.run_mode, 0, shader.is_mediump, 0))
    built_in: dict[str, np.ndarray | int] = {
        "gl_VertexID": fetched.ids,
        "gl_InstanceID": fetched.instances,
        "gl_BaseVertex": batch.base_vertex if draw.indices else 0,
        "gl_BaseInstance": batch.base_instance,
        "gl_DrawID": fetched.draw,
    }
    table = np.zeros((len(shader.program.inputs), 2, len(fetched.ids)))
    locations: dict[tuple[str, int], np.ndarray] = {}
    for row, slot in zip(table, shader.program.inputs, strict=True):
        key = slot.name, slot.column
        if (name := slot.name.removesuffix("ARB")) in built_in:
            row[0] = built_in[name]
        elif key in draw.attributes:
            if key not in locations:
                locations[key] = components_of(outcome, draw.attributes[key], slot, fetched, blur)
            row[:] = locations[key][slot.component]
        elif slot.name in shader.program.guards:
            row[1] = UNKNOWN
        elif slot.kind <= Kind.DOUBLE:
            row[0] = np.float32(placeholder(slot.origin + 4 * slot.column + slot.row))
    return table
