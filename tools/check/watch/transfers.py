"""The calls by which the host fills, reads, maps or copies a buffer or a texture."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from OpenGL import GL

from glports.ports.support.driver import integer
from glports.tools.check.watch.bindings import Use
from glports.tools.check.watch.units import attached_textures, texture_at

OF_BUFFER = re.compile(r"gl(Get|Copy|Clear|Map|Invalidate)?(Named)?Buffer(Data|Storage|SubData|Range|)")
OF_TEXTURE = re.compile(r"gl(Getn?)?(?:Compressed)?Tex(ture)?(Sub)?Image(\dD)?|glGenerate(Texture)?Mipmap")
READS_PIXELS = re.compile(r"glRead(n?Pixels|Framebuffer)|glBlit(Named)?Framebuffer")


class Transfer(NamedTuple):
    """What such a call does to one object."""

    use: Use
    reads: bool = False
    fills: bool = False
    allocates: bool = False


def buffer_transfers(name: str, arguments: tuple[Any, ...], bound_to: Callable[[int], int]) -> list[Transfer]:
    if name.startswith("glGetQueryBufferObject"):
        return [Transfer(Use(int(arguments[1]), "its data", GL.GL_QUERY_BUFFER_BARRIER_BIT), fills=True)]
    if not (found := OF_BUFFER.fullmatch(name)) or found[1] == "Invalidate":
        return []
    verb, is_named, noun = found.groups()

    def use(given: Any, start: Any = 0, size: Any = 0) -> Use:
        buffer = int(given) if is_named else bound_to(given)
        size = 0 if size is None else getattr(size, "nbytes", size)  # PyOpenGL lets the data stand for it
        whole = size if isinstance(size, int) or hasattr(size, "__index__") else 0
        return Use(
            buffer, "its data", GL.GL_BUFFER_UPDATE_BARRIER_BIT, int(start) if whole else 0, int(whole)
        )

    if verb == "Copy":
        source, target, from_byte, to_byte, size = arguments
        return [
            Transfer(use(source, from_byte, size), reads=True),
            Transfer(use(target, to_byte, size), fills=True),
        ]
    if verb == "Map":
        is_range = noun == "Range"
        reads = arguments[-1] & GL.GL_MAP_READ_BIT if is_range else arguments[-1] != GL.GL_WRITE_ONLY
        fills = arguments[-1] & GL.GL_MAP_WRITE_BIT if is_range else arguments[-1] != GL.GL_READ_ONLY
        return [Transfer(use(*arguments[: 3 if is_range else 1]), bool(reads), bool(fills))]
    if verb == "Clear":
        return [Transfer(use(arguments[0], *arguments[2:4] * (noun == "SubData")), fills=True)]
    if noun == "SubData":
        return [Transfer(use(*arguments[:3]), reads=verb == "Get", fills=verb != "Get")]
    return [Transfer(use(arguments[0]), fills=arguments[-2] is not None, allocates=True)]


def pixel_transfers(name: str) -> list[Transfer]:
    """Pixels go through a buffer, if one is bound for that."""
    reads_back = name.startswith(("glGet", "glRead"))
    if not (OF_TEXTURE.fullmatch(name) or name.startswith("glReadPixels")) or "Mipmap" in name:
        return []
    buffer = integer(GL.GL_PIXEL_PACK_BUFFER_BINDING if reads_back else GL.GL_PIXEL_UNPACK_BUFFER_BINDING)
    use = Use(buffer, "its pixels", GL.GL_PIXEL_BUFFER_BARRIER_BIT)
    return [Transfer(use, reads=not reads_back, fills=reads_back)] * bool(buffer)


def texture_transfers(name: str, arguments: tuple[Any, ...]) -> list[Transfer]:
    if READS_PIXELS.fullmatch(name):
        given = name.endswith(("NamedFramebuffer", "ReadFramebuffer"))
        textures = attached_textures(int(arguments[0]) if given else integer(GL.GL_READ_FRAMEBUFFER_BINDING))
        role = "an attachment of the framebuffer"
        return [
            Transfer(Use(each, role, GL.GL_FRAMEBUFFER_BARRIER_BIT, is_texture=True), True)
            for each in textures
        ]
    bit = GL.GL_TEXTURE_UPDATE_BARRIER_BIT
    if name == "glCopyImageSubData":
        return [
            Transfer(Use(int(arguments[0]), "its texels", bit, is_texture=True, level=arguments[2]), True)
        ]
    if not (found := OF_TEXTURE.fullmatch(name)) or "Mipmap" in name:
        return []
    texture = int(arguments[0]) if found[2] else texture_at(arguments[0])
    use = Use(texture, "its texels", bit, is_texture=True, level=int(arguments[1]))
    return [Transfer(use, reads=bool(found[1]), fills=not found[1], allocates=not (found[1] or found[3]))]
