"""Say which words or texels a call allocates, fills, reads, copies or invalidates, if it runs no shader."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.tools.sanitizer.hazards import regions
from glports.tools.sanitizer.hazards.fills import MOST_LEVELS
from glports.tools.sanitizer.hazards.pixels import level_of, pixel_buffer, pixel_rows
from glports.tools.sanitizer.hazards.regions import Part, Region, Transfer, box
from glports.tools.sanitizer.intercept.functions import TEXTURE_READS, Family
from glports.tools.sanitizer.intercept.gl import GL, array_at, constant, integer, parameter_query, query_array
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.snapshot import readback, recorded_state, state, textures
from glports.tools.sanitizer.snapshot.formats import Aspect
from glports.tools.sanitizer.snapshot.framebuffers import COLOR, DEPTH, STENCIL, AttachedImage, Attachments
from glports.tools.sanitizer.snapshot.memory import Usage, Use
from glports.tools.sanitizer.snapshot.readback import BUFFER, RENDERBUFFER, TEXTURE, Key, size_of

CLEAR_SUFFIXES = {Kind.FLOAT: "fv", Kind.INT: "iv", Kind.UINT: "uiv"}  # of glClearBuffer


def buffer_in(call: Call, prefix: str = "") -> int:
    if call.has(f"{prefix}buffer"):
        return call[f"{prefix}buffer"]
    if (target := call[f"{prefix}target"]) == GL.GL_TEXTURE_BUFFER:
        return recorded_state.texture_buffer(call.context)
    return integer(readback.binding_for(target))


def buffer_range(
    buffer: int, start: int = 0, size: int | None = None, usage: Usage = Usage.BUFFER_DATA, **effects: Any
) -> Transfer:
    """Return a transfer of a range of a buffer. A word that is partly filled counts as filled."""
    use = Use(Key(BUFFER, buffer), usage, "", start, size or 0)
    end = size_of(buffer) if size is None else start + size
    region = Region((slice(start // 4, (end + 3) // 4),))
    return Transfer(use, region.part if start or size is not None else None, region=lambda: region, **effects)


def buffer_copy(call: Call) -> Iterator[Transfer]:
    yield (source := buffer_range(buffer_in(call, "read"), call["readoffset"], call["size"], reads=True))
    yield buffer_range(buffer_in(call, "write"), call["writeoffset"], call["size"], fills=True, source=source)


def buffer_transfer(call: Call, **effects: Any) -> Iterator[Transfer]:
    """Yield the transfer of the range that a call names, or else of its whole buffer."""
    size = call.get("size", "length", default=None) if call.has("offset") else None
    yield buffer_range(buffer_in(call), call.get("offset"), size, **effects)


def buffer_upload(call: Call, allocates: bool = False) -> Iterator[Transfer]:
    return buffer_transfer(call, fills=bool(call["data"]), empties=not call["data"], allocates=allocates)


def map_flags(call: Call) -> int:
    """Return the access bits of a map, with glMapBuffer's enum turned into those of glMapBufferRange."""
    read, write, access = GL.GL_MAP_READ_BIT, GL.GL_MAP_WRITE_BIT, call["access"]
    if call.has("length"):
        return access
    return {GL.GL_READ_ONLY: read, GL.GL_WRITE_ONLY: write}.get(access, read | write)


def buffer_map(call: Call) -> Iterator[Transfer]:
    """Yield what the map itself does. fills.py sees later what is written through the pointer."""
    flags = map_flags(call)
    if flags & GL.GL_MAP_INVALIDATE_BUFFER_BIT:
        yield buffer_range(buffer_in(call), empties=True)
    reads, empties = bool(flags & GL.GL_MAP_READ_BIT), bool(flags & GL.GL_MAP_INVALIDATE_RANGE_BIT)
    yield from buffer_transfer(call, reads=reads, empties=empties)


def query_result(call: Call) -> Iterator[Transfer]:
    has_query_buffers = call.context.version >= (4, 4)
    if buffer := call.get("buffer") or (has_query_buffers and integer(GL.GL_QUERY_BUFFER_BINDING)):
        size = int(call.name_parts[0] or 32) // 8
        yield buffer_range(buffer, call.get("offset", "params"), size, Usage.QUERY_RESULT, fills=True)


def texel_transfers(call: Call, key: Key, part: Part = None, **effects: Any) -> Iterator[Transfer]:
    """Yield the transfer of some texels, and that of the stencil values that may go with them."""
    for each in (key, key._replace(is_stencil=True)):
        yield Transfer(
            Use(each, Usage.TEXELS), part, region=partial(regions.image_region, call, each, part), **effects
        )


def pack_transfer(call: Call, source: Transfer | None) -> Iterator[Transfer]:
    """Yield the transfer to the pack buffer, if one is bound. Compressed texels may reach its end."""
    if buffer := pixel_buffer(call):
        start, rows = call.get("pixels", "data", "img"), pixel_rows(call)
        transfer = buffer_range(buffer, start, rows.end if rows else None, Usage.PIXELS, fills=True)
        yield (
            transfer._replace(source=source, convert=partial(regions.packed, rows, start))
            if rows
            else transfer
        )


def upload_source(call: Call) -> tuple[Transfer | None, dict[str, Any]]:
    """Return the read of the unpack buffer, if one is bound, and how the upload follows from it."""
    if not (buffer := pixel_buffer(call)):
        return None, {}
    start, rows = call.get("pixels", "data"), pixel_rows(call)
    read = buffer_range(buffer, start, rows.end if rows else None, Usage.PIXELS, reads=True)
    return read, {"source": read, "convert": partial(regions.unpacked, rows, start)} if rows else {}


def texture_transfers(call: Call) -> Iterator[Transfer]:
    family, target, is_part = call.family, call.get("target"), call.has("xoffset")
    if not (name := call.get("texture") or textures.texture_at(target)):
        return
    key = Key(TEXTURE, name, call.get("level", "lod"))
    if family is Family.TEXTURE_STORAGE:
        for level in range(call.get("levels", default=1)):
            yield from texel_transfers(call, key._replace(level=level), empties=True, allocates=True)
        return
    is_face = target in textures.FACES
    x, y = call.get("xoffset"), call.get("yoffset")
    z = textures.FACES.index(target) if is_face else call.get("zoffset")
    width, height, depth = (call.get(each, default=1) for each in ("width", "height", "depth"))
    if (target or textures.target_of(name)) == GL.GL_TEXTURE_1D_ARRAY:
        y, z, height, depth = 0, y, 1, height
    part = box(x, y, z, width, height, depth) if is_part or (is_face and call.has("width")) else None
    if family in TEXTURE_READS:
        yield from (sources := list(texel_transfers(call, key, part, reads=True)))
        yield from pack_transfer(call, sources[0])
        return
    fills, read = family is not Family.TEXTURE_INVALIDATE, None
    copying: dict[str, Any] = {}
    if family is Family.TEXTURE_UPLOAD:
        read, copying = upload_source(call)
        fills = bool(read or call.get("pixels", "data"))
    elif family is Family.TEXTURE_FROM_FRAMEBUFFER:
        is_depth = (copy := level_of(call, key)) and copy.readback.aspect is DEPTH
        rectangle = call["x"], call["y"], call["width"], call.get("height", default=1)
        read = read_from_framebuffer(call, DEPTH if is_depth else None, rectangle)
        copying = {"source": read}
    may_allocate = family in (Family.TEXTURE_UPLOAD, Family.TEXTURE_FROM_FRAMEBUFFER)
    allocates = may_allocate and not (is_part or is_face)
    yield from filter(None, [read])
    yield from texel_transfers(
        call, key, part, fills=fills, empties=not fills, allocates=allocates, **copying
    )


def renderbuffer_storage(call: Call) -> Iterator[Transfer]:
    name = call.get("renderbuffer") or integer(GL.GL_RENDERBUFFER_BINDING)
    return texel_transfers(call, Key(RENDERBUFFER, name), empties=True, allocates=True)


def generate_mipmap(call: Call) -> Iterator[Transfer]:
    """Yield a copy of the base level to each later one."""
    if not (name := call.get("texture") or textures.texture_at(call["target"])):
        return
    with textures.texture_bound(target := textures.target_of(name), name):
        parameter = parameter_query(GL.glGetTexParameteriv, target, prefix="TEXTURE_")
        first, last = parameter("BASE_LEVEL"), parameter("MAX_LEVEL")
    base = next(texel_transfers(call, Key(TEXTURE, name, first)))
    for level in range(first + 1, min(last + 1, MOST_LEVELS)):
        yield next(texel_transfers(call, Key(TEXTURE, name, level), fills=True, source=base))


def image_copy(call: Call) -> Iterator[Transfer]:
    sources = texel_transfers(call, *copied_box(call, "src"), reads=True)
    targets = texel_transfers(call, *copied_box(call, "dst"), fills=True)
    for read, written in zip(sources, targets, strict=True):
        yield from (read, written._replace(source=read))


def copied_box(call: Call, end: str) -> tuple[Key, Part]:
    """Return the image and the box at one end of a glCopyImageSubData. `end` is "src" or "dst"."""
    kind = RENDERBUFFER if call[f"{end}target"] == GL.GL_RENDERBUFFER else TEXTURE
    corner = call[f"{end}x"], call[f"{end}y"], call[f"{end}z"]
    size = call["srcwidth"], call["srcheight"], call["srcdepth"]
    return Key(kind, call[f"{end}name"], call[f"{end}level"]), box(*corner, *size)


def attachment_region(call: Call, attached: AttachedImage, *rectangles: tuple[int, ...] | None) -> Region:
    """Return the texels of an attachment that lie within all these rectangles. None sets no limit."""
    width, height, depth = attached.extent
    corners = [
        (0, 0, width, height),
        *((x, y, x + wide, y + high) for x, y, wide, high in filter(None, rectangles)),
    ]
    (x, y), (right, top) = np.max(corners, axis=0)[:2].tolist(), np.min(corners, axis=0)[2:].tolist()
    z, layers = (0, depth) if attached.layer is None else (attached.layer, 1)
    channels = regions.channels_taken(call, attached.readback.format.channels)
    return Region(box(x, y, z, right - x, top - y, layers), channels)


def attachment_transfer(
    attached: AttachedImage, region: Region, channels: Any = slice(0, 4), **effects: Any
) -> Transfer:
    part = *region.part[:3], channels
    is_whole = part == box(0, 0, 0, *attached.extent)
    return Transfer(
        Use(attached.key, Usage.ATTACHMENT), None if is_whole else part, region=lambda: region, **effects
    )


def read_from_framebuffer(
    call: Call, point: int | Aspect | None, rectangle: tuple[int, ...]
) -> Transfer | None:
    point = point or integer(GL.GL_READ_BUFFER)
    if point and (attached := Attachments(call.context, for_reading=True).at(point)):
        return attachment_transfer(attached, attachment_region(call, attached, rectangle), reads=True)
    return None


def scissor_box() -> tuple[int, ...] | None:
    return (
        query_array(GL.glGetIntegerv, GL.GL_SCISSOR_BOX, count=4)
        if state.is_enabled("SCISSOR_TEST")
        else None
    )


def buffers_in_mask(mask: int) -> list[Aspect]:
    return [each for each in (COLOR, DEPTH, STENCIL) if mask & constant(f"{each}_BUFFER_BIT")]


def cleared(call: Call, attachments: Attachments) -> Iterator[tuple[AttachedImage, tuple[bool, ...]]]:
    """Yield the attachments that a clear is aimed at, each with its write mask."""
    named = {GL.GL_COLOR: [COLOR], GL.GL_DEPTH: [DEPTH], GL.GL_STENCIL: [STENCIL]}
    kinds = buffers_in_mask(call["mask"]) if call.has("mask") else named.get(call["buffer"], [DEPTH, STENCIL])
    if COLOR in kinds:
        for index, each in attachments.colours().items():
            if call.get("drawbuffer", default=index) == index:
                yield each, state.colour_mask(call.context, index)
    for kind in set(kinds) - {COLOR}:
        if attached := attachments.at(kind):
            yield attached, (bool(state.integer_state(f"{kind}_WRITEMASK")),) * 4


def blit_rectangle(call: Call, end: str) -> tuple[int, ...]:
    """Return the rectangle at the "src" or the "dst" end of a blit."""
    x0, y0, x1, y1 = (call[end + each] for each in ("x0", "y0", "x1", "y1"))
    return min(x0, x1), min(y0, y1), abs(x1 - x0), abs(y1 - y0)


def blit_transfers(call: Call) -> Iterator[Transfer]:
    attachments = Attachments(call.context)
    for kind in buffers_in_mask(call["mask"]):
        source = read_from_framebuffer(call, None if kind == COLOR else kind, blit_rectangle(call, "src"))
        if not (source and (read := source.region())):  # GL then leaves this kind out
            continue
        yield source
        for each in filter(None, attachments.colours().values() if kind == COLOR else [attachments.at(kind)]):
            drawn = attachment_region(call, each, blit_rectangle(call, "dst"), scissor_box())
            convert = partial(regions.blitted, call, read, drawn)
            yield attachment_transfer(each, drawn, fills=True, source=source, convert=convert)


def rectangle_in(call: Call) -> tuple[int, ...]:
    return tuple(call[each] for each in ("x", "y", "width", "height"))


def read_pixels(call: Call) -> Iterator[Transfer]:
    planes = {GL.GL_DEPTH_COMPONENT: DEPTH, GL.GL_DEPTH_STENCIL: DEPTH, GL.GL_STENCIL_INDEX: STENCIL}
    if source := read_from_framebuffer(call, planes.get(call["format"]), rectangle_in(call)):
        yield source
    yield from pack_transfer(call, source)


def draw_pixels(call: Call) -> Iterator[Transfer]:
    for each in Attachments(call.context).colours().values():
        yield attachment_transfer(each, attachment_region(call, each), fills=True)


def clear(call: Call) -> Iterator[Transfer]:
    """Yield what a clear fills, and with a remark what it might be expected to fill and does not."""
    attachments, scissor = Attachments(call.context), scissor_box()
    is_discarded = call.context.has("captures") and state.is_enabled("RASTERIZER_DISCARD")
    for each, mask in cleared(call, attachments):
        region, format = attachment_region(call, each, scissor), each.readback.format
        channels = slice(0, 4) if all(mask) else np.flatnonzero(mask).tolist()
        if is_discarded or not any(mask):
            why = "GL_RASTERIZER_DISCARD is on" if is_discarded else "its write mask is off"
            remark = f"{call} does not clear it, since {why}", "change that before the clear"
            yield attachment_transfer(each, region, remark=remark)
        elif each.readback.aspect is COLOR and not suits(call, format.kind):
            cure = f"clear it with glClearBuffer{CLEAR_SUFFIXES[format.kind]}"
            remark = f"{call} leaves an attachment undefined if its format is {format.name}", cure
            yield attachment_transfer(each, region, channels, empties=True, remark=remark)
        else:
            yield attachment_transfer(each, region, channels, fills=True)
    for kind in {DEPTH, STENCIL}.difference(buffers_in_mask(call["mask"])) if call.has("mask") else ():
        if attached := attachments.at(kind):
            remark = f"{call} leaves it out", f"add GL_{kind}_BUFFER_BIT to the clear"
            yield attachment_transfer(attached, attachment_region(call, attached), remark=remark)


def suits(clear: Call, kind: Kind) -> bool:
    """Say whether a clear's values are of the kind that a colour attachment holds. glClear's are floats."""
    return (clear.name_parts[0] or "fv") == CLEAR_SUFFIXES[kind]


def framebuffer_invalidate(call: Call) -> Iterator[Transfer]:
    attachments = Attachments(call.context, for_reading=call.get("target") == GL.GL_READ_FRAMEBUFFER)
    named = {GL.GL_DEPTH_ATTACHMENT: [DEPTH], GL.GL_STENCIL_ATTACHMENT: [STENCIL]}
    named[GL.GL_DEPTH_STENCIL_ATTACHMENT] = [DEPTH, STENCIL]
    named |= {GL.GL_COLOR: [GL.GL_BACK], GL.GL_DEPTH: [DEPTH], GL.GL_STENCIL: [STENCIL]}  # of the window
    for number in array_at(call["attachments"], call["numattachments"], "u4").tolist():
        for each in filter(None, map(attachments.at, named.get(number, [number]))):
            region = attachment_region(call, each, rectangle_in(call) if call.has("x") else None)
            yield attachment_transfer(each, region, empties=True)


def named_framebuffers(call: Call) -> tuple[AbstractContextManager[None], AbstractContextManager[None]]:
    """Return context managers that bind the framebuffers which a call names, for drawing and for reading."""
    draw = call.get("framebuffer", "drawframebuffer", default=None)
    read = call.get("readframebuffer", default=None)
    return (
        nullcontext() if draw is None else readback.framebuffer_bound(GL.GL_DRAW_FRAMEBUFFER, draw),
        nullcontext() if read is None else readback.framebuffer_bound(GL.GL_READ_FRAMEBUFFER, read),
    )


TRANSFERS: dict[Family, Callable[[Call], Iterator[Transfer]]] = {
    Family.BUFFER_STORAGE: partial(buffer_upload, allocates=True),
    Family.BUFFER_UPLOAD: buffer_upload,
    Family.BUFFER_READ: partial(buffer_transfer, reads=True),
    Family.BUFFER_CLEAR: partial(buffer_transfer, fills=True),
    Family.BUFFER_INVALIDATE: partial(buffer_transfer, empties=True),
    Family.BUFFER_COPY: buffer_copy,
    Family.MAP: buffer_map,
    Family.QUERY_RESULT: query_result,
    **dict.fromkeys((Family.TEXTURE_STORAGE, Family.TEXTURE_UPLOAD, *TEXTURE_READS), texture_transfers),
    **dict.fromkeys((Family.TEXTURE_CLEAR, Family.TEXTURE_INVALIDATE), texture_transfers),
    Family.TEXTURE_FROM_FRAMEBUFFER: texture_transfers,
    Family.GENERATE_MIPMAP: generate_mipmap,
    Family.IMAGE_COPY: image_copy,
    Family.RENDERBUFFER_STORAGE: renderbuffer_storage,
    Family.CLEAR: clear,
    Family.BLIT: blit_transfers,
    Family.READ_PIXELS: read_pixels,
    Family.DRAW_PIXELS: draw_pixels,
    Family.FRAMEBUFFER_INVALIDATE: framebuffer_invalidate,
}


def transfers_of(call: Call) -> list[Transfer]:
    """Return what a call does to buffers and images. The driver must have taken the call."""
    for_drawing, for_reading = named_framebuffers(call)
    with for_drawing, for_reading:
        return list(TRANSFERS[call.family](call))
