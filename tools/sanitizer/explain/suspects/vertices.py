"""Attributes and indices that are missing, or are read as something that they are not."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from glports.cpu_reference.softgpu.interpreter.state import Problem
from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, Indices, Store, VertexFormat
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.explanation import CauseKind
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.messages import count_text, relative_place, vector_text
from glports.tools.sanitizer.explain.recording.state_log import AttributeState
from glports.tools.sanitizer.explain.replay import Edit, EditedStore, Replay, with_store
from glports.tools.sanitizer.explain.suspects import Confidence, Cure, Suspect, quote_names
from glports.tools.sanitizer.hazards.layout import Upload
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.memory import key_of

Name = tuple[str, int]  # of an attribute, and its column
NOT_BYTES = "It seems to count numbers, but GL counts bytes."


def with_attribute(name: Name, **changes: Any) -> Edit:
    def edit(draw: Draw) -> Draw:
        return replace(draw, attributes={**draw.attributes, name: draw.attributes[name]._replace(**changes)})

    return edit


def with_feed(name: Name, **changes: Any) -> Edit:
    def edit(draw: Draw) -> Draw:
        feed = draw.attributes[name].feed
        return with_attribute(name, feed=feed and feed._replace(**changes))(draw)

    return edit


def with_conversion(store: Store, host: np.dtype, scalar: np.dtype) -> Edit:
    values = store.raw[: len(store.raw) // host.itemsize * host.itemsize].view(host)
    with np.errstate(invalid="ignore", over="ignore"):
        return with_store(store.key, values.astype(scalar))


def state_of(replay: Replay, name: Name, family: Family = Family.ATTRIBUTE_POINTER) -> AttributeState:
    locations = replay.event.programs[Stage.VERTEX].interface.attributes
    return AttributeState(family, replay.event.vertex_array, locations[name][0] if name in locations else -1)


def upload_of(replay: Replay, store: Store) -> Upload | None:
    """Return the upload that filled a store, unless a cure has changed the store since."""
    return None if isinstance(store, EditedStore) else replay.event.uploads.get(key_of(store))


def upload_place(replay: Replay, store: Store) -> Place:
    return (upload_of(replay, store) or replay.event).place


def host_type(upload: Upload | None) -> np.dtype | None:
    """Return the type of the numbers in the program's array, if they have one type and are not all zero."""
    if not upload or upload.record is None or upload.record.names or upload.is_zero:
        return None
    return upload.record.base


def misread_vertices(replay: Replay) -> Iterator[Suspect]:
    """Suspect the attributes and indices whose data is there, but is read as something else."""
    attributes, indices = replay.draw.attributes, replay.draw.indices
    feeds = {name: each.feed for name, each in attributes.items() if each.feed and each.is_enabled}
    for name, feed in feeds.items():
        yield from wrong_type(replay, name, feeds)
        yield from wrong_layout(replay, name, feeds)
        yield from truncated_upload(replay, CauseKind.ATTRIBUTE, feed.store)
    yield from missing_divisors(replay, feeds)
    if indices:
        yield from misread_indices(replay, indices)
        yield from truncated_upload(replay, CauseKind.INDEX, indices.store)
    if off := [name for name, each in attributes.items() if each.feed and not each.is_enabled]:
        names = quote_names(list(dict.fromkeys(name for name, _ in off)))
        value = vector_text(attributes[off[0]].current)
        message = f"the array of {names} is not enabled, so every vertex gets {value}."
        edits = [with_attribute(each, is_enabled=True) for each in off]
        calls = (f"glEnableVertexAttribArray({state_of(replay, each).location})" for each in off)
        cure = Cure(" and ".join(calls), *edits)
        place = replay.place_of(*(state_of(replay, each, Family.DISABLE_ATTRIBUTE) for each in off))
        yield Suspect(CauseKind.ATTRIBUTE, place, message, cure, Confidence.SURE)


def wrong_type(replay: Replay, name: Name, feeds: dict[Name, VertexFormat]) -> Iterator[Suspect]:
    feed, scalar = feeds[name], feeds[name].scalar
    upload = upload_of(replay, feed.store)
    if not upload or (host := host_type(upload)) is None or feed.bits:
        return
    if (host.itemsize, host.kind == "f") == (scalar.itemsize, scalar.kind == "f"):
        return
    edits = [with_conversion(feed.store, host, scalar)]
    # Strides and offsets may have been worked out from the array, and would then change with it.
    row = upload.record.itemsize if upload.record is not None and upload.record.shape else 0
    if feed.stride == row != feed.components * scalar.itemsize:
        scale = scalar.itemsize / host.itemsize
        for own, each in feeds.items():
            if each.store is feed.store:
                edits.append(with_feed(own, stride=int(each.stride * scale), offset=int(each.offset * scale)))
    confidence = Confidence.SURE if scalar.itemsize >= 4 else Confidence.GUESS
    if upload.has_64_bit_values:
        confidence = Confidence.OBVIOUS
    message = f"`{name[0]}` is read as {scalar}, but its buffer was filled with {host}."
    cure = Cure(f"the array converted to {scalar}", *edits)
    yield Suspect(CauseKind.ATTRIBUTE, upload.place, message, cure, confidence)


def wrong_layout(replay: Replay, name: Name, feeds: dict[Name, VertexFormat]) -> Iterator[Suspect]:
    """Suspect an attribute's offset, stride and divisor."""
    feed, pointer = feeds[name], replay.event.state_log.changes.get(state_of(replay, name))
    place, upload = (pointer or replay.event).place, upload_of(replay, feed.store)
    width = feed.scalar.itemsize
    size = width * (1 if feed.bits else feed.components)
    stride_is = f"the stride of `{name[0]}` is {feed.stride} bytes"
    is_packed = host_type(upload) != feed.scalar  # records of mixed types need not be aligned
    if feed.offset >= len(feed.store.raw) > 0 and pointer and pointer.pointee is not None:
        message = (
            f"the offset of `{name[0]}` is the address of the number {pointer.pointee}, not the number. "
            "PyOpenGL treats anything but None or a ctypes.c_void_p as data."
        )
        cure = Cure(f"ctypes.c_void_p({pointer.pointee})", with_feed(name, offset=pointer.pointee))
        yield Suspect(CauseKind.ATTRIBUTE, place, message, cure, Confidence.OBVIOUS)
    elif 0 < feed.stride < size or (feed.stride % width and not is_packed):
        stride, edits = feed.stride * width, []
        for own, each in feeds.items():
            if each.stride == feed.stride:
                offset = each.offset * width if each.offset < each.stride else each.offset
                edits.append(with_feed(own, stride=stride, offset=offset))
        cure = Cure(f"a stride of {stride}", *edits)
        yield Suspect(CauseKind.ATTRIBUTE, place, f"{stride_is}. {NOT_BYTES}", cure, Confidence.OBVIOUS)
    elif feed.offset % width and not is_packed:
        message = f"the offset of `{name[0]}` is {feed.offset} bytes. {NOT_BYTES}"
        cure = Cure(f"an offset of {feed.offset * width}", with_feed(name, offset=feed.offset * width))
        yield Suspect(CauseKind.ATTRIBUTE, place, message, cure, Confidence.OBVIOUS)
    elif upload and upload.record is not None and not upload.is_copy:
        row = upload.record.itemsize
        if row != feed.stride and row >= size and (upload.record.names or upload.record.shape):
            cure = Cure(f"a stride of {row}", with_feed(name, stride=row))
            yield Suspect(CauseKind.ATTRIBUTE, place, f"{stride_is}, but the array's rows have {row}.", cure)
    is_instanced = any(each.instances != 1 for each in replay.draw.batches)
    if feed.divisor and replay.loss <= Loss.NO_AREA and not is_instanced:
        message = f"`{name[0]}` has a divisor, so all the vertices of an instance get the same value."
        cure = Cure(
            f"glVertexAttribDivisor({state_of(replay, name).location}, 0)", with_feed(name, divisor=0)
        )
        yield Suspect(CauseKind.ATTRIBUTE, replay.event.place, message, cure)


def rows_in(feed: VertexFormat) -> int:
    return -((feed.offset - len(feed.store.raw)) // feed.stride) if feed.stride else 0


def missing_divisors(replay: Replay, feeds: dict[Name, VertexFormat]) -> Iterator[Suspect]:
    """Suspect that an array with a row for each instance is read as if it had one for each vertex."""
    draw = replay.draw
    instances = max((each.instances for each in draw.batches), default=0)
    plain = {name: rows_in(each) for name, each in feeds.items() if not each.divisor}
    if instances < 2 or not plain:
        return
    if draw.indices:
        first, scalar = draw.batches[0].first, draw.indices.scalar
        used = draw.indices.store.raw[first:][: draw.batches[0].size * scalar.itemsize]
        vertices = len(np.unique(used[: len(used) // scalar.itemsize * scalar.itemsize].view(scalar)))
    else:
        vertices = draw.batches[0].size
    read = {each.name for each in draw.shaders[Stage.VERTEX].program.inputs}
    are_all_alike = len(plain) == len(feeds) and not read & {"gl_InstanceID", "gl_InstanceIDARB"}
    # What tells the vertices apart must be left: gl_VertexID, or an array of another length.
    lengths = set(plain.values()) | ({vertices} if "gl_VertexID" in read else set())
    instanced = {name for (name, _), each in feeds.items() if each.divisor}
    own = [name for name in plain if name[0] in instanced]  # the other columns of a matrix have a divisor
    if not own and len(lengths) > 1:
        own = [name for name, rows in plain.items() if rows == instances != vertices]
        if are_all_alike and not own:  # there may be room for more instances than are drawn
            own = [name for name, rows in plain.items() if rows >= instances and rows != vertices in lengths]
    if own:
        names = quote_names(list(dict.fromkeys(name for name, _ in own)))
        message = (
            f"the array of {names} has {count_text(plain[own[0]], 'row')} for {instances:,} instances of "
            f"{count_text(vertices, 'vertex', 'vertices')}, but no divisor. "
            "So it is read by vertex, and alike in every instance."
        )
        calls = " and ".join(f"glVertexAttribDivisor({state_of(replay, each).location}, 1)" for each in own)
        cure = Cure(calls, *(with_feed(each, divisor=1) for each in own))
        yield Suspect(CauseKind.ATTRIBUTE, replay.event.place, message, cure, Confidence.OBVIOUS)


def truncated_upload(replay: Replay, kind: CauseKind, store: Store) -> Iterator[Suspect]:
    whole = replay.event.state_log.whole_arrays.get(getattr(store.key, "name", 0))
    if whole is not None and (upload := upload_of(replay, store)):
        message = f"the buffer got only {len(store.raw):,} bytes of {whole.nbytes:,}. Give the size in bytes."
        cure = Cure("the whole array", with_store(store.key, whole))
        yield Suspect(kind, upload.place, message, cure, Confidence.OBVIOUS)


def misread_indices(replay: Replay, indices: Indices) -> Iterator[Suspect]:
    store, scalar, batches = indices.store, indices.scalar, replay.draw.batches
    host = host_type(upload_of(replay, store))
    if host is not None and (host.itemsize != scalar.itemsize or host.kind == "f"):
        message = f"the indices are read as {scalar}, but their buffer was filled with {host}."
        cure = Cure(f"the array converted to {scalar}", with_conversion(store, host, scalar))
        yield Suspect(CauseKind.INDEX, upload_place(replay, store), message, cure, Confidence.OBVIOUS)
    if batches and batches[0].first >= len(store.raw) > 0:
        what = "past the end of their buffer"
        if replay.event.index_offset is not None:
            what = "an address in memory. With an index buffer bound, it must be None or a ctypes.c_void_p"
        message = f"the offset of the indices is {what}."
        from_start = tuple(each._replace(first=0) for each in batches)
        cure = Cure("an offset of 0", lambda draw: replace(draw, batches=from_start))
        yield Suspect(CauseKind.INDEX, replay.event.place, message, cure, Confidence.SURE)


def missing_vertices(replay: Replay) -> Iterator[Suspect]:
    """Suspect the attributes and indices that have no data. There is no cure to try for them."""
    draw, loss, place = replay.draw, replay.loss, replay.event.place
    if loss > Loss.NO_PIXEL:
        return
    kind = CauseKind.INDEX if draw.indices else CauseKind.ATTRIBUTE
    if draw.indices and not len(draw.indices.store.raw) and any(each.size for each in draw.batches):
        message = "the vertex array has no index buffer, or an empty one."
        yield Suspect(kind, place, message, None, Confidence.SURE)
    is_overrun = any(each.problem == Problem.NOT_FETCHED for each in replay.outcome.faults.values())
    has_only_basic_stages = draw.shaders.keys() <= {Stage.VERTEX, Stage.FRAGMENT}
    if loss == Loss.NOTHING_TO_DRAW and has_only_basic_stages and not is_overrun:
        if any(each.size and not each.instances for each in draw.batches):
            yield Suspect(kind, place, "the draw asks for no instances.", None, Confidence.SURE)
        elif replay.statistics[Statistic.VERTICES] < 3:
            vertices = count_text(sum(each.size for each in draw.batches), "vertex", "vertices")
            message = f"the draw asks for {vertices}, too few for one primitive."
            yield Suspect(kind, place, message, None, Confidence.SURE)
    if loss <= Loss.NO_AREA and draw.indices and not draw.indices.store.words.any():
        filled_at = upload_place(replay, draw.indices.store)
        yield Suspect(kind, filled_at, "the indices are all zero.", None, Confidence.SURE)
    is_one_point = replay.positions is not None and len(np.unique(replay.positions, axis=0)) <= 1
    if is_overrun or is_one_point:
        for name in sorted(draw.attributes, key=lambda each: state_of(replay, each).location):
            yield from empty_attribute(replay, name)


def empty_attribute(replay: Replay, name: Name) -> Iterator[Suspect]:
    feed, state = replay.draw.attributes[name].feed, state_of(replay, name)
    if not feed or not len(feed.store.raw):
        lacks = "an empty buffer" if feed else "no array in this vertex array"
        message = f"`{name[0]}`, at location {state.location}, has {lacks}.{stray_pointer_text(replay)}"
        yield Suspect(CauseKind.ATTRIBUTE, replay.event.place, message, None, Confidence.SURE)
    elif feed.offset >= (size := len(feed.store.raw)):
        message = f"the offset of `{name[0]}` is past the end of its buffer of {size:,} bytes."
        yield Suspect(CauseKind.ATTRIBUTE, replay.place_of(state), message, None, Confidence.SURE)
    elif not feed.store.words.any() and not feed.divisor:
        message = f"the buffer of `{name[0]}` holds only zeros, or was never filled."
        yield Suspect(CauseKind.ATTRIBUTE, upload_place(replay, feed.store), message)


def stray_pointer_text(replay: Replay) -> str:
    """Say where an array went that the shader does not read, if there is one."""
    event = replay.event
    read = {location for location, _ in event.programs[Stage.VERTEX].interface.attributes.values()}
    for state, change in reversed(event.state_log.changes.items()):
        if isinstance(state, AttributeState) and state.family is Family.ATTRIBUTE_POINTER:
            went_to = f" The array set at {relative_place(change.place, event.place)} went to"
            if state.vertex_array != event.vertex_array:
                return f"{went_to} another vertex array."
            if state.location not in read:
                return f"{went_to} location {state.location}."
    return ""
