"""The buffers and texels that one command uses, copied from the driver into stores.

Each is read once, however often it is bound, and can be read again after the command.
"""

from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.pipeline.snapshot import Level, Store
from glports.cpu_reference.softgpu.taint import VAGUE
from glports.tools.sanitizer.findings import Violation
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.gl import constant
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.formats import ReadbackFormat
from glports.tools.sanitizer.snapshot.interface import ActiveVariable
from glports.tools.sanitizer.snapshot.readback import BUFFER, Key, size_of, words_of_buffer
from glports.tools.sanitizer.snapshot.texel_cache import CachedImage, ImageId, PartReader, TexelCache
from glports.tools.sanitizer.snapshot.textures import TextureLevel, texels_of

# Given an object and its shape, it returns the validity of each word, or None if all were filled.
Validity: TypeAlias = Callable[[Key, tuple[int, ...]], np.ndarray | None]


def key_of(store: Store) -> Key:
    """Return a store's key. The CPU pipeline allows any key, but the sanitizer always gives a Key."""
    return cast(Key, store.key)


@lru_cache(maxsize=4)
def all_vague(count: int) -> np.ndarray:
    return np.full(count, VAGUE, np.uint8)


def layer_of(level: Level, layer: int) -> Level:
    first = level._replace(extent=(*level.extent[:2], 1))
    return first._replace(start=layer * first.size)


class Usage(Enum):
    """What a call uses a buffer or a texture as. Each has a phrase for messages, and a barrier bit."""

    STORAGE_BLOCK = "the block {}", "SHADER_STORAGE"
    UNIFORM_BLOCK = "the block {}", "UNIFORM"
    COUNTERS = "the atomic counters", "ATOMIC_COUNTER"
    SAMPLER = "the sampler {}", "TEXTURE_FETCH"
    BUFFER_TEXTURE = "the buffer texture {}", "TEXTURE_FETCH"
    IMAGE = "the image {}", "SHADER_IMAGE_ACCESS"
    ATTRIBUTE = "the attribute {}", "VERTEX_ATTRIB_ARRAY"
    INDICES = "its indices", "ELEMENT_ARRAY"
    INDIRECT = "its command", "COMMAND"
    CAPTURE = "the capture of {}", "TRANSFORM_FEEDBACK"
    ATTACHMENT = "an attachment of the framebuffer", "FRAMEBUFFER"
    BUFFER_DATA = "its data", "BUFFER_UPDATE"
    QUERY_RESULT = "its data", "QUERY_BUFFER"
    PIXELS = "its pixels", "PIXEL_BUFFER"
    TEXELS = "its texels", "TEXTURE_UPDATE"

    def __init__(self, template: str, barrier: str) -> None:
        self.template = template
        self.barrier = barrier


class Use(NamedTuple):
    """One way in which a call uses a buffer or a texture."""

    key: Key
    usage: Usage
    name: str = ""  # in the shader
    start: int = 0  # in bytes
    size: int = 0  # 0 means up to the end
    store: Store | None = None  # if a shader accesses it, and sees its words unconverted
    variables: tuple[ActiveVariable, ...] = ()  # that the call expects the bytes to hold
    may_write: bool = False
    binding: int = 0  # of a block

    @property
    def description(self) -> str:
        return self.usage.template.format(self.name)

    @property
    def bit(self) -> int:
        """The bit of the barrier that must come between a shader's write and this use."""
        return constant(f"{self.usage.barrier}_BARRIER_BIT")


class StoreSource(NamedTuple):
    """Where a store's words came from."""

    key: Key
    read: Callable[[], np.ndarray]
    shape: tuple[int, ...]  # of its texels, or else its length
    is_direct: bool = True  # the words are the object's own, in its own format
    is_resolved: bool = False  # from samples, so the words only approximate what each holds
    image: ImageId | None = None  # in the cache
    read_part: PartReader | None = None  # if it is an attachment, and the driver can give back part of it


class Memory:
    """The stores of one snapshot, with how each is used and what is wrong with the bindings.

    With `may_reuse`, an image that is current in the cache is not read back.
    """

    def __init__(
        self, context: Context, validity: Validity, cache: TexelCache, may_reuse: bool = False
    ) -> None:
        self.context = context
        self.validity = validity
        self.cache = cache
        self.may_reuse = may_reuse
        self.stores: dict[Hashable, Store] = {}
        self.sources: dict[Store, StoreSource] = {}
        self.reused: set[Store] = set()  # those that were not read back
        self.uses: list[Use] = []
        self.violations: list[Violation] = []
        self.skip_reasons: list[SkipReason] = []

    def buffer(self, name: int) -> Store:
        if (key := Key(BUFFER, name)) not in self.stores:
            read = partial(words_of_buffer, self.context, name)
            words = read()
            self.stores[key] = store = Store(words, self.validity(key, words.shape), key, -size_of(name) % 4)
            self.sources[store] = StoreSource(key, read, words.shape)
        return self.stores[key]

    def texels(
        self,
        key: Key,
        readback: ReadbackFormat,
        extent: tuple[int, int, int],
        read: Callable[[], np.ndarray],
        is_resolved: bool = False,
        is_direct: bool = True,
        read_part: PartReader | None = None,
    ) -> Level:
        """Return a level's texels. Those resolved from samples only approximate what each sample holds."""
        identity = key if is_direct else (key, readback)
        if identity not in self.stores:
            shape, image = (*extent[::-1], readback.format.channels), ImageId(key, readback, extent)
            cache = self.cache  # to refer to self would be a cycle, which keeps the words alive
            may_reuse = self.may_reuse and is_direct

            def read_words() -> np.ndarray:
                words = cache.read(image, read).words
                if may_reuse:
                    cache.current.add(image)
                return words

            cached = cache.reuse(image) if may_reuse else None
            if cached and cached.arrays and not read_part:  # a sampler may read any part
                cached = None
            words, validity = cached.words if cached else read_words(), None
            if is_direct:
                validity = self.validity(key, shape)
            if is_resolved:
                vague = all_vague(len(words))
                validity = vague if validity is None else np.where(validity, validity, vague)
            self.stores[identity] = store = Store(words, validity, key)
            self.sources[store] = StoreSource(
                key, read_words, shape, is_direct, is_resolved, image, read_part
            )
            if cached:
                self.reused.add(store)
        return Level(self.stores[identity], readback.format, extent)

    def texture_level(self, level: TextureLevel) -> Level:
        """Return the texels of one level of a texture."""
        read = partial(texels_of, self.context, level)
        return self.texels(level.key, level.readback, level.extent, read, is_resolved=level.samples > 0)

    def digest_of(self, store: Store, words: np.ndarray) -> bytes | np.ndarray:
        """Return the digest that the cache has for a store's words, or else the words, to be hashed."""
        return cached.digest if (cached := self.cached(store, words)) else words

    def cached(self, store: Store, words: np.ndarray) -> CachedImage | None:
        """Return the cache's image of a store, if it has these very words."""
        image = self.sources[store].image
        cached = self.cache.images.get(image) if image else None
        return cached if cached and cached.words is words else None

    def note_trust(self, place: Place) -> None:
        """Record that the command at `place` has been run with the images that were not read back."""
        for source in (self.sources[store] for store in self.reused):
            if source.image and not source.is_resolved and (cached := self.cache.images.get(source.image)):
                cached.trusted_since = cached.trusted_since or place

    def refresh(self, stores: Iterable[Store]) -> bool:
        """Read back those of the stores that were reused. Correct any that was wrong, and say if one was."""
        was_wrong = False
        for store in self.reused.intersection(stores):
            self.reused.remove(store)
            if (words := self.sources[store].read()) is not store.words:
                was_wrong |= not np.array_equal(words, store.words)
                store.words = words
        return was_wrong
