"""A snapshot of all that one command can reach, as views for the machine. Everything is found by name."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.cpu_reference.machine import sampling
from glports.cpu_reference.machine.code import UNSURE, Kind, Space
from glports.cpu_reference.machine.execute import Store, View
from glports.cpu_reference.machine.program import Resource, words_in
from glports.cpu_reference.machine.state import WAS_READ, WAS_WRITTEN
from glports.tools.check.findings import Report
from glports.tools.check.sanitize.formats import Format, format_of
from glports.tools.check.sanitize.ledger import Ledger
from glports.tools.check.sanitize.shaders import Shader
from glports.tools.check.sanitize.textures import extent_of, texels_of
from glports.tools.check.watch import units
from glports.tools.check.watch.bindings import Key, bound_at
from glports.tools.check.watch.commands import Command
from glports.tools.check.watch.guards import contents
from glports.tools.check.watch.interface import properties

GETTERS = {Kind.FLOAT: ("f", "f4"), Kind.DOUBLE: ("d", "f8"), Kind.INT: ("i", "i4")}
WRAPS = {
    GL.GL_REPEAT: sampling.REPEAT,
    GL.GL_MIRRORED_REPEAT: sampling.MIRRORED,
    GL.GL_CLAMP_TO_EDGE: sampling.TO_EDGE,
    GL.GL_MIRROR_CLAMP_TO_EDGE: sampling.MIRRORED_ONCE,
}
LINEAR = GL.GL_LINEAR, GL.GL_LINEAR_MIPMAP_NEAREST, GL.GL_LINEAR_MIPMAP_LINEAR
SWIZZLES = [GL.GL_RED, GL.GL_GREEN, GL.GL_BLUE, GL.GL_ALPHA, GL.GL_ZERO, GL.GL_ONE]
CUBES = GL.GL_TEXTURE_CUBE_MAP, GL.GL_TEXTURE_CUBE_MAP_ARRAY
UNDEFINED = "so what it does is undefined"


class Source(NamedTuple):
    """Where a store's words came from."""

    key: Key
    read: Callable[[], np.ndarray]  # them again
    is_direct: bool  # whether they are the object's own words, in its own format


def words_of_buffer(buffer: int) -> np.ndarray:
    raw = contents(buffer)
    return np.pad(raw, (0, -len(raw) % 4)).view(np.uint32) if len(raw) % 4 else raw.view(np.uint32)


def target_for(resource: Resource) -> int:
    assert resource.image
    shape = {"Cube": "CUBE_MAP", "Rect": "RECTANGLE"}.get(
        resource.image.dimension, resource.image.dimension.upper()
    )
    return getattr(GL, f"GL_TEXTURE_{shape}{'_ARRAY' * resource.image.arrayed}")


class Memory:
    """With `carried`, each word comes with the bound that earlier commands have left on it."""

    def __init__(
        self, command: Command, shader: Shader, ledger: Ledger, report: Report, carried: bool
    ) -> None:
        self.command = command
        self.shader = shader
        self.ledger = ledger
        self.report = report
        self.carried = carried
        self.stores: dict[object, Store] = {}
        self.sources: dict[Store, Source] = {}
        self.misuses: list[tuple[Store, int, str]] = []  # faults if the store is touched in that way

    def views(self) -> list[View]:
        """For the program's resources. Those for attributes and outputs are left empty."""
        makers = {"storage": self.block, "block": self.block, "counter": self.counter}
        makers |= {"sampler": self.sampler, "image": self.image}
        others = [makers.get(each.role, lambda _: View())(each) for each in self.shader.program.resources[1:]]
        return [View(self.uniforms()), *others]

    def location(self, name: str) -> int:
        if name not in self.shader.locations:
            self.shader.locations[name] = GL.glGetUniformLocation(self.command.program, name)
        return self.shader.locations[name]

    def uniforms(self) -> Store:
        """One that the driver has optimised away has no value."""
        fields = self.shader.program.uniforms
        words, marks = np.zeros(words_in(fields), np.uint32), np.zeros(words_in(fields), np.uint8)
        for each in fields:
            span = slice(each.word, each.word + each.words)
            if each.view is not None:
                words[span] = each.view
            elif (location := self.location(each.name)) < 0:
                marks[span] = UNSURE
            else:
                letter, dtype = GETTERS.get(
                    each.kind, ("i", "i4") if each.kind == Kind.BOOL else ("ui", "u4")
                )
                getattr(GL, f"glGetUniform{letter}v")(self.command.program, location, words[span].view(dtype))
        return Store(words, marks)

    def remembered(
        self, identity: object, source: Source, radii: Callable[[np.ndarray], np.ndarray | None]
    ) -> Store:
        if identity not in self.stores:
            words = source.read()
            store = Store(words, None, radii(words))
            if source.is_direct:
                store = self.ledger.store_for(source.key, words, store.radii, self.carried)
            self.stores[identity] = store
            self.sources[store] = source
        return self.stores[identity]

    def buffer(self, name: int) -> Store:
        if not name:
            return Store(np.zeros(0, np.uint32))
        return self.remembered(
            Key(name), Source(Key(name), partial(words_of_buffer, name), True), lambda _: None
        )

    def bound(self, target: int, binding: int, space: Space, offset: int = 0) -> View:
        use = bound_at(target, binding, "")
        size = max(use.size - offset, 0) // 4 if use.size else None
        return View(self.buffer(use.buffer), space, (use.start + offset) // 4, size)

    def block(self, resource: Resource) -> View:
        program = self.command.program
        if resource.role == "block":
            if (index := GL.glGetUniformBlockIndex(program, resource.name)) == GL.GL_INVALID_INDEX:
                return View()
            binding = np.zeros(1, np.int32)
            GL.glGetActiveUniformBlockiv(program, index, GL.GL_UNIFORM_BLOCK_BINDING, binding)
            return self.bound(GL.GL_UNIFORM_BUFFER, int(binding[0]), Space.BUFFER)
        for block in self.command.interface.blocks:
            if (block.name, block.target) == (resource.name, GL.GL_SHADER_STORAGE_BUFFER):
                return self.bound(block.target, block.binding, Space.BUFFER)
        return View()

    def counter(self, resource: Resource) -> View:
        program = self.command.program
        if (
            index := GL.glGetProgramResourceIndex(program, GL.GL_UNIFORM, resource.name)
        ) == GL.GL_INVALID_INDEX:
            return View()
        offset, which = properties(
            program, GL.GL_UNIFORM, index, GL.GL_OFFSET, GL.GL_ATOMIC_COUNTER_BUFFER_INDEX
        )
        [binding] = properties(program, GL.GL_ATOMIC_COUNTER_BUFFER, which, GL.GL_BUFFER_BINDING)
        return self.bound(GL.GL_ATOMIC_COUNTER_BUFFER, binding, Space.COUNTER, offset)

    # Textures. Each of the next three is called with the texture bound.

    def level(
        self, target: int, texture: int, level: int, seen_as: Format, swizzle: tuple[int, ...] = ()
    ) -> View:
        own = format_of(units.of_level(target, level, GL.GL_TEXTURE_INTERNAL_FORMAT))

        def read() -> np.ndarray:
            with units.bound(target, texture):
                values = seen_as.values(texels_of(target, level)[0].reshape(-1).view(seen_as.stored))
            if swizzle:
                every = np.tile(
                    np.array([0, 0, 0, 1, 0, 1], values.dtype), (len(values) // seen_as.channels, 1)
                )
                every[:, : seen_as.channels] = values.reshape(len(every), -1)
                values = every[:, swizzle].reshape(-1)
            return values.view(np.uint32)

        key = Key(texture, True, level)
        source = Source(key, read, seen_as[1:] == own[1:] and not swizzle)
        store = self.remembered(
            (key, seen_as[1:], swizzle), source, lambda words: seen_as.radii(words.view("f4"))
        )
        about = seen_as.limits | {"extent": extent_of(target, level), "levels": 1}
        return View(store, Space.IMAGE, about=about | ({"channels": 4} if swizzle else {}))

    def buffer_texture(self, seen_as: Format | None) -> View:
        ask = partial(units.of_level, GL.GL_TEXTURE_BUFFER, 0)
        seen_as = seen_as or format_of(ask(GL.GL_TEXTURE_INTERNAL_FORMAT))
        buffer = units.buffer_of_texture()
        whole = store = self.buffer(buffer)
        start, size = 0, 4 * len(whole.words)
        if self.command.version >= (4, 3) and buffer:
            start = ask(GL.GL_TEXTURE_BUFFER_OFFSET)
            size = min(ask(GL.GL_TEXTURE_BUFFER_SIZE), size - start)
        if not seen_as.regular:
            return View()
        if (width := seen_as.stored.itemsize) != 4 and buffer:
            source = Source(
                Key(buffer),
                lambda: seen_as.values(words_of_buffer(buffer).view(seen_as.stored)).view("u4"),
                False,
            )
            store = self.remembered((buffer, seen_as), source, lambda words: seen_as.radii(words.view("f4")))
            store.marks = None if whole.marks is None else whole.marks.repeat(4 // width)
        about = seen_as.limits | {"extent": (size // seen_as.size, 1, 1), "levels": 1}
        return View(store, Space.IMAGE, start // width, size // width, about)

    def sampled(self, target: int, resource: Resource) -> View:
        texture = units.texture_at(target)
        sampler = GL.glGetIntegerv(GL.GL_SAMPLER_BINDING)

        def ask(what: int, of_texture: bool = False) -> float:
            value = np.zeros(4, np.float32)
            if sampler and not of_texture:
                GL.glGetSamplerParameterfv(sampler, what, value)
            else:
                GL.glGetTexParameterfv(target, what, value)
            return float(value[0])

        base, top = (int(ask(what, True)) for what in (GL.GL_TEXTURE_BASE_LEVEL, GL.GL_TEXTURE_MAX_LEVEL))
        filters = int(ask(GL.GL_TEXTURE_MAG_FILTER)), int(ask(GL.GL_TEXTURE_MIN_FILTER))
        mipmapped = filters[1] not in (GL.GL_NEAREST, GL.GL_LINEAR)
        own = format_of(units.of_level(target, base, GL.GL_TEXTURE_INTERNAL_FORMAT))
        longest = max(extent_of(target, base)[: 3 if target == GL.GL_TEXTURE_3D else 2])
        wanted = range(
            base, min(base + (longest.bit_length() if target != GL.GL_TEXTURE_RECTANGLE else 1), top + 1)
        )
        levels = list(takewhile(lambda level: units.of_level(target, level, GL.GL_TEXTURE_WIDTH), wanted))
        immutable = self.command.version >= (4, 2) and ask(GL.GL_TEXTURE_IMMUTABLE_FORMAT, True)
        lacks_levels = mipmapped and len(levels) < len(wanted) and not immutable
        if not levels or lacks_levels or (own.is_integer and GL.GL_LINEAR in filters):
            why = (
                "its filter needs mipmaps that it lacks"
                if lacks_levels
                else "an integer texture needs GL_NEAREST"
            )
            what = f"incomplete, so it reads as black: {why}" if levels else "empty"
            self.report.fault_in_calls(f"the texture of the sampler {resource.name} is {what}", "warning")
            return View()
        if own.is_integer != (resource.kind != Kind.FLOAT):
            self.report.fault_in_calls(
                f"sampler type: {resource.name} does not suit its {own.name} texture, {UNDEFINED}"
            )
            return View()

        swizzle = tuple(SWIZZLES.index(int(ask(GL.GL_TEXTURE_SWIZZLE_R + n, True))) for n in range(4))
        wraps = (ask(what) for what in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T, GL.GL_TEXTURE_WRAP_R))
        about = {
            # Past the edge of a cube's face lies another face, which is not modelled.
            "wrap": [WRAPS.get(target not in CUBES and int(each), sampling.TO_BORDER) for each in wraps],
            "linear": [each in LINEAR for each in filters],
            "lod": [
                ask(what) for what in (GL.GL_TEXTURE_LOD_BIAS, GL.GL_TEXTURE_MIN_LOD, GL.GL_TEXTURE_MAX_LOD)
            ],
            "mipmapped": mipmapped,
            "levels": len(levels),
        }
        first, *rest = views = [
            self.level(target, texture, level, own, swizzle * (swizzle != (0, 1, 2, 3))) for level in levels
        ]
        for view in views:
            view.about |= about
        first.mipmaps = rest
        return first

    def unit_for(self, resource: Resource) -> int | None:
        assert resource.image
        if resource.image.multisampled:
            self.report.leave_out(f"what the multisampled texture {resource.name} holds")
            return None
        location = self.location(resource.name)
        return None if location < 0 else units.unit_of(self.command.program, location)

    def sampler(self, resource: Resource) -> View:
        if (unit := self.unit_for(resource)) is None:
            return View()
        with units.at_unit(unit):
            target = target_for(resource)
            return (
                self.buffer_texture(None)
                if target == GL.GL_TEXTURE_BUFFER
                else self.sampled(target, resource)
            )

    def image(self, resource: Resource) -> View:
        assert resource.image
        if (number := self.unit_for(resource)) is None:
            return View()
        unit = units.image_unit(number)
        about = f"the image {resource.name}, on unit {number},"
        if not unit.name:
            self.report.fault_in_calls(f"{about} has no texture", "warning")
            return View()
        seen_as = format_of(unit.format)
        wanted = target_for(resource)
        with units.bound(target := units.target_of(unit.name, wanted), unit.name):
            own = format_of(units.of_level(target, unit.level, GL.GL_TEXTURE_INTERNAL_FORMAT))
            has_layers = resource.image.arrayed or resource.image.dimension in ("3D", "Cube")
            fault = None
            if resource.image.format not in (None, seen_as.name):
                fault = (
                    f"image format: {about} is declared {resource.image.format}, and bound as {seen_as.name}"
                )
            elif seen_as.is_integer != (resource.kind != Kind.FLOAT):
                fault = f"image format: {about} is of a type that does not suit {seen_as.name}"
            elif own.size != seen_as.size and target != GL.GL_TEXTURE_BUFFER:
                fault = f"image format: {about} is bound as {seen_as.name}, and its texture is {own.name}"
            elif has_layers and not unit.layered:
                fault = f"image layers: {about} has layers, and is bound with layered = GL_FALSE"
            self.report.fault_in_calls(fault and f"{fault}, {UNDEFINED}")
            if fault or (own != seen_as and not (own.regular and seen_as.regular)):
                return View()
            if target == GL.GL_TEXTURE_BUFFER:
                view = self.buffer_texture(seen_as)
            else:
                view = self.level(target, unit.name, unit.level, seen_as)
        width, height, depth = view.about["extent"]
        if depth > 1 and not has_layers:
            view.size = width * height * seen_as.channels
            view.start = unit.layer * view.size
            view.about["extent"] = width, height, 1
        for access, is_used, touch, verb in (
            (GL.GL_READ_ONLY, resource.written, WAS_WRITTEN, "writes to"),
            (GL.GL_WRITE_ONLY, resource.loaded, WAS_READ, "reads"),
        ):
            if unit.access == access and is_used and view.store:
                fault = (
                    f"image access: {about} is bound as {access.name}, and the shader {verb} it, {UNDEFINED}"
                )
                self.misuses.append((view.store, touch, fault))
        return view
