"""What a command does to each store, and the views through which the interpreter sees the stores."""

import mmap
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np

from glports.cpu_reference.bounded.srgb import texel_range, to_linear
from glports.cpu_reference.softgpu.instructions import Kind, Op, Space
from glports.cpu_reference.softgpu.interpreter import state
from glports.cpu_reference.softgpu.interpreter.state import Access, Cell, View, unpacked
from glports.cpu_reference.softgpu.pipeline.snapshot import (
    Binding,
    Draw,
    Level,
    Range,
    Shader,
    Snapshot,
    Store,
    Texture,
)
from glports.cpu_reference.softgpu.program import SHARED, Role
from glports.cpu_reference.softgpu.taint import FAULT, MIN_TAINT, NEVER_FILLED, UNIT

WORTH_MAPPING = 1 << 20  # bytes
CELL, ACCESS = np.dtype(Cell), np.dtype(Access)
SPACES = {Role.COUNTER: Space.COUNTER, Role.IMAGE: Space.IMAGE, Role.SAMPLER: Space.IMAGE}
DTYPES = {Kind.FLOAT: "f4", Kind.DOUBLE: "f8", Kind.INT: "i4", Kind.UINT: "u4", Kind.BOOL: "u4"}
FORMAT_FIELDS = "channels", "least", "greatest", "steps", "relative_step", "error"  # that a View has too
ARRAYS = "validity", "precise", "touched", "cells", "results", "accesses", "clocks"  # the same, of a Tracker
# For View.decoding: the linear value of each byte, and then the radius of each. The curve bends upwards.
DECODED_BYTES = np.array([to_linear(byte / 255) for byte in range(256)])
FROM_SRGB = np.r_[DECODED_BYTES, [texel_range(byte)[1] for byte in range(256)] - DECODED_BYTES]


def limits_of(level: Level) -> dict[str, Any]:
    return {name: getattr(level.format, name) for name in FORMAT_FIELDS}


class Tracker:
    """What a command has done to one store. state.View says what each array holds."""

    def __init__(self, store: Store, precise: np.ndarray | None = None) -> None:
        self.store = store
        self.validity = store.validity
        self.precise = precise
        self.touched: Any = None
        self.cells: Any = None
        self.results: Any = None
        self.accesses: Any = None
        self.clocks: Any = None
        self.views: list[View] = []
        self.write_taint = 0.0  # the taint of a write that the driver may have made, and we did not
        self.site = 0  # that stores to it, where no Access says
        self.level: Level | None = None  # if it is an attachment

    def zeros(self, dtype: Any) -> np.ndarray:
        """Return a zero for each word. They take no memory until they are written.

        np.zeros may clear memory that was freed earlier, which takes longer than a small draw. So an
        attachment's are mapped afresh.
        """
        size = len(self.store.words) * np.dtype(dtype).itemsize
        if not (self.level and size > WORTH_MAPPING):
            return np.zeros(len(self.store.words), dtype)
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)

    def watch(self) -> None:
        if self.touched is None:
            self.touched = self.zeros(np.uint8)

    def allow_writes(self, is_exact: bool) -> None:
        if self.cells is None:
            self.watch()
            self.cells = self.zeros(CELL)
            self.results = self.zeros(float) if is_exact else None

    def follow_accesses(self, has_clocks: bool) -> None:
        if self.accesses is None:
            self.accesses = np.zeros(state.PLANES * len(self.store.words), ACCESS)
        if has_clocks and self.clocks is None:
            self.clocks = np.zeros(state.PLANES * len(self.store.words), np.int32)

    def view(self, start: int, size: int, like: View | None = None, **more: Any) -> View:
        """Return a view of some words. Its other fields are copied from `like`, or else set from `more`."""
        words = self.store.words
        view = View.from_buffer_copy(like) if like else View(is_known=True, **more)
        view.words, view.start, view.size = words, start, size
        view.total = view.lowest = len(words)
        for name in ARRAYS:
            if (array := getattr(self, name)) is not None:
                setattr(view, name, array)
        self.views.append(view)
        return view

    def view_of(self, level: Level) -> View:
        return self.view(level.start, level.size, extent=level.extent, **limits_of(level))

    @property
    def span(self) -> slice:
        """A range of words outside which none has been written."""
        end = max((view.highest for view in self.views), default=0)
        return slice(min((view.lowest for view in self.views if view.highest), default=0), end)

    def written(self) -> np.ndarray:
        """Return whether each word of the span has been written."""
        return self.touched[self.span] & state.WAS_WRITTEN != 0

    def left_unset(self) -> np.ndarray:
        """Return whether each word of the span has been given a value that is unset or undefined."""
        return self.cells["radius"][self.span] <= -FAULT / UNIT

    def words(self) -> np.ndarray:
        """Return all the store's words, as the command leaves them."""
        words = self.store.words.copy()
        if self.cells is not None:
            np.copyto(words[self.span], self.cells["bits"][self.span], where=self.written())
        return words

    def kind_at(self, word: int) -> Kind:
        kind = self.touched[word] >> state.KIND_SHIFT
        return Kind.DOUBLE if kind == state.SECOND_WORD else Kind(kind)

    def value_in(self, words: np.ndarray, word: int) -> Any:
        """Return one word of an array of all the store's words, as the type that was stored."""
        return words[word : word + 2].copy().view(DTYPES[self.kind_at(word)])[0].item()

    def radius_at(self, word: int) -> float:
        return unpacked(float(self.cells["radius"][word]))

    def writers(self, words: Any) -> Any:
        """Return the Access that last wrote each word. Its site is 0 if none is known."""
        if self.accesses is None:
            return np.zeros(np.shape(words), ACCESS)
        plane = np.where(self.touched[words] & state.WAS_ATOMIC, state.ATOMICS, state.WRITES)
        return self.accesses[plane * len(self.store.words) + words]

    def site_at(self, word: int) -> int:
        return int(self.writers(word)["site"]) or self.site

    def put(self, words: np.ndarray, values: np.ndarray, radii: np.ndarray, kind: Kind, sites: Any) -> None:
        """Write values from Python, as transform feedback does."""
        with np.errstate(over="ignore", invalid="ignore"):
            bits = values.astype(DTYPES[kind]).view(np.uint32).reshape(len(words), -1)
        for part in range(bits.shape[1]):
            self.cells["bits"][words + part] = bits[:, part]
            self.cells["radius"][words + part] = np.where(radii >= MIN_TAINT, radii / -UNIT, radii)
            self.touched[words + part] |= (
                state.WAS_STORED | (state.SECOND_WORD if part else kind) << state.KIND_SHIFT
            )
        self.accesses["site"][state.WRITES * len(self.store.words) + words] = sites
        if self.results is not None:
            self.results[words] = values
        view = self.views[0] if self.views else self.view(0, 0)
        view.lowest = min(view.lowest, words.min())
        view.highest = max(view.highest, words.max() + bits.shape[1])


def stores_of(binding: Binding) -> Iterator[Store]:
    if isinstance(binding, Range):
        yield binding.store
    elif binding:
        yield from (level.store for level in binding.levels)


class Trackers(dict[Store, Tracker]):
    """The trackers of one command. Reads are noted only in stores that it may write to or are `watched`."""

    def __init__(
        self,
        snapshot: Snapshot,
        watched: Container[Store],
        precise: Mapping[Store, np.ndarray],
        is_exact: bool,
    ) -> None:
        self.precise = precise
        self.is_exact = is_exact
        shaders = snapshot.shaders.values()
        bound = [
            (store, resource.written)
            for shader in shaders
            for resource, binding in zip(shader.program.resources, shader.bindings, strict=True)
            for store in stores_of(binding)
        ]
        self.bound = {store for store, _ in bound}  # to something that a shader uses
        for store, is_written in bound:
            if is_written:
                self[store].allow_writes(is_exact)
            elif store in watched:
                self[store].watch()
        if isinstance(snapshot, Draw):
            for level in snapshot.framebuffer.levels:
                self[level.store].level = level
                self[level.store].allow_writes(is_exact)
            for each in snapshot.capture:
                self[each.range.store].allow_writes(is_exact)
                self[each.range.store].follow_accesses(False)
        has_clocks = any(shader.program.ops & {Op.BARRIER, Op.ATOMIC} for shader in shaders)
        for store, _ in bound:
            if self[store].cells is not None:
                self[store].follow_accesses(has_clocks)

    def __missing__(self, store: Store) -> Tracker:
        return self.setdefault(store, Tracker(store, self.precise.get(store)))

    def shared_memory(self, words: int) -> View:
        tracker = Tracker(Store(np.zeros(words, np.uint32), np.full(words, NEVER_FILLED, np.uint8)))
        tracker.allow_writes(self.is_exact)
        tracker.follow_accesses(True)
        return tracker.view(0, words, space=Space.SHARED)

    def views_for(self, shader: Shader) -> tuple[list[View], list[Store | None]]:
        """Return a view for each of a shader's resources and then for their mipmaps, and each one's store."""
        program = shader.program
        uniforms = Tracker(shader.uniforms).view(0, len(shader.uniforms.words))
        views = [uniforms, self.shared_memory(program.shared_words) if program.shared_words else View()]
        stores: list[Store | None] = [None, None]
        mipmaps: list[tuple[View, Store]] = []
        for resource, binding in list(zip(program.resources, shader.bindings, strict=True))[SHARED + 1 :]:
            own = [View()]
            if isinstance(binding, Range):
                own = [self[binding.store].view(binding.start, binding.size)]
            elif binding:
                own = self.views_of(binding)
            for view in own:
                view.space = SPACES.get(resource.role, Space.BUFFER)
            own[0].mipmaps = len(program.resources) + len(mipmaps)
            mipmaps += zip(own[1:], list(stores_of(binding))[1:], strict=False)
            views.append(own[0])
            stores.append(next(stores_of(binding), None))
        views += [view for view, _ in mipmaps]
        stores += [store for _, store in mipmaps]
        for number, (view, store) in enumerate(zip(views, stores, strict=True)):
            view.number, view.store = number, stores.index(store) if store else number
        return views, stores

    def views_of(self, texture: Texture) -> list[View]:
        misuse = texture.misuse
        fields = {"samples": texture.samples, "misuses": misuse.accesses if misuse else 0}
        if not texture.levels or (misuse and misuse.reads_black):
            return [View(is_known=bool(misuse and misuse.reads_black), swizzle=(0, 1, 2, 3), **fields)]
        fields |= texture.sampler._asdict() | limits_of(texture.levels[0]) | {"levels": len(texture.levels)}
        like = View(is_known=True, decoding=FROM_SRGB if texture.decodes_srgb else None, **fields)
        views = [self[level.store].view(level.start, level.size, like) for level in texture.levels]
        for view, level in zip(views, texture.levels, strict=True):
            view.extent = level.extent
        return views
