"""Keep the texels that were recently read, so that a draw costs by what it touches.

An image is *current* from the time that it is read until a call that may change any texel. A command takes
a current image from here, and does not read it back. Calls from C are not seen, so that is only a guess:
readback_plan.py says how it is checked.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from xxhash import xxh3_128_digest

from glports.cpu_reference.softgpu.pipeline.snapshot import NOWHERE, Rectangle
from glports.tools.sanitizer.findings import Report
from glports.tools.sanitizer.intercept.contexts import Context, current
from glports.tools.sanitizer.intercept.functions import COMMANDS, Family
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.formats import ReadbackFormat
from glports.tools.sanitizer.snapshot.readback import WINDOW, Key, Unreadable
from glports.tools.sanitizer.snapshot.textures import MipmapChains

MOST_CURRENT, MOST_EXPIRED = 1 << 30, 256 << 20  # bytes of words
STRAY_CHANGE = (
    "whatever else changed a texture or an attachment that the commands from {} on have used. "
    "That is a call from C, or else a fault of the driver's"
)
CHANGE_NO_TEXEL = frozenset().union(
    {Family.MEMORY_BARRIER, Family.FENCE, Family.CLIENT_WAIT, Family.FENCE_STATUS, Family.DELETE_FENCE},
    {
        Family.BUFFER_STORAGE,
        Family.BUFFER_UPLOAD,
        Family.BUFFER_READ,
        Family.BUFFER_COPY,
        Family.BUFFER_CLEAR,
    },
    {
        Family.BUFFER_INVALIDATE,
        Family.MAP,
        Family.UNMAP,
        Family.BIND_FRAMEBUFFER,
        Family.FLUSH,
        Family.FINISH,
    },
    {Family.BEGIN_CAPTURE, Family.PAUSE_CAPTURE, Family.RESUME_CAPTURE, Family.END_CAPTURE},
    {Family.BEGIN_OR_END_QUERY, Family.QUERY_RESULT},
)
PartReader: TypeAlias = Callable[[Rectangle], np.ndarray]


class ImageId(NamedTuple):
    key: Key
    readback: ReadbackFormat
    extent: tuple[int, int, int]

    def __hash__(self) -> int:
        return hash(self.key)

    def part_of(self, words: np.ndarray, rectangle: Rectangle) -> np.ndarray:
        """View a rectangle of the image's words as [row, column, channel]."""
        (columns, rows), texels = rectangle, words.reshape(-1, self.extent[0], self.readback.format.channels)
        return texels[rows.start : rows.stop, columns.start : columns.stop]


@dataclass(eq=False)
class CachedImage:
    identity: ImageId
    read: Callable[[], np.ndarray]
    words: np.ndarray
    texels: np.ndarray | None  # that the words were converted from. None once a rectangle has been updated
    trusted_since: Place | None = None  # the first command to have used it without reading all of it back
    known_digest: bytes = b""
    # Two arrays take turns to hold updated words, since a draw's snapshot needs those from before it.
    arrays: list[np.ndarray] = field(default_factory=list)
    last_update: Rectangle = NOWHERE

    @property
    def digest(self) -> bytes:
        """Two images that differ have different digests."""
        self.known_digest = self.known_digest or xxh3_128_digest(self.words.data)
        return self.known_digest

    @property
    def is_cleared(self) -> bool:
        channels = self.identity.readback.format.channels
        return np.array_equal(self.words[channels:], self.words[:-channels])

    def is_right_within(self, rectangle: Rectangle, read_part: PartReader) -> bool:
        ours = self.identity.part_of(self.words, rectangle).reshape(-1)
        return not ours.size or np.array_equal(ours, self.identity.readback.words(read_part(rectangle)))

    def update(self, rectangle: Rectangle, read_part: PartReader) -> None:
        """Read a rectangle back. The array that held the words is left as it is until the next update."""
        if not all(rectangle):
            return
        part_of, new_words = self.identity.part_of, self.identity.readback.words(read_part(rectangle))
        self.known_digest = xxh3_128_digest(self.digest + repr(rectangle).encode() + new_words.tobytes())
        if len(self.arrays) < 2:
            words = self.words.copy()
        else:
            words = self.arrays.pop(0)
            part_of(words, self.last_update)[:] = part_of(self.words, self.last_update)
        part_of(words, rectangle)[:] = new_words.reshape(len(rectangle.rows), len(rectangle.columns), -1)
        self.arrays.append(words)
        self.words, self.texels, self.last_update = words, None, rectangle


class TexelCache:
    """The images that were last used, with the least recent first."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.context: Context | None = None  # whose images are current
        self.images: OrderedDict[ImageId, CachedImage] = OrderedDict()
        self.size = 0
        self.current: set[ImageId] = set()
        self.mipmap_chains: MipmapChains = {}  # these too are current
        self.checked_programs: set[Hashable] = set()  # a draw of each has had all its rows read back

    def reuse(self, identity: ImageId) -> CachedImage | None:
        if identity not in self.current or identity not in self.images:
            return None
        self.images.move_to_end(identity)
        return self.images[identity]

    def read(self, identity: ImageId, read: Callable[[], np.ndarray]) -> CachedImage:
        """Read all of an image back. If it has not changed, it need not be converted again."""
        texels, old = read(), self.images.get(identity)
        if old and old.texels is not None and np.array_equal(old.texels.view("u1"), texels.view("u1")):
            self.images.move_to_end(identity)
            old.read, old.trusted_since = read, None
            return old
        image = CachedImage(identity, read, identity.readback.words(texels), texels)
        if old and old.trusted_since and identity.key.kind != WINDOW:  # a window need not own its pixels
            was_cleared = old.arrays and image.is_cleared  # as Qt's attachments are, before each frame
            if not (was_cleared or np.array_equal(old.words, image.words)):
                self.report.could_not_run(STRAY_CHANGE.format(old.trusted_since))
        self.drop(identity)
        self.images[identity] = image
        self.size += image.words.nbytes
        self.shrink_to(MOST_CURRENT)
        return image

    def shrink_to(self, size: int) -> None:
        for identity, image in list(self.images.items()) if self.size > size else ():
            if self.size > size and not image.trusted_since:
                self.drop(identity)

    def drop(self, identity: ImageId) -> None:
        self.current.discard(identity)
        if image := self.images.pop(identity, None):
            self.size -= image.words.nbytes

    def before(self, call: Call) -> None:
        """Prepare for a call. A command sees to the images that it writes itself."""
        if (
            not (call.family in CHANGE_NO_TEXEL or call.family in COMMANDS)
            or call.context is not self.context
        ):
            self.check_and_expire()
            self.context = call.context

    def check_and_expire(self) -> None:
        context, has_trusted = self.context, any(image.trusted_since for image in self.images.values())
        if has_trusted and context and context is current() and not context.is_within_begin:
            with context.errors_hidden():
                self.check_trusted()
        self.expire()

    def check_trusted(self) -> None:
        """Read back each image that commands have taken on trust, to see that it is as they took it to be."""
        for identity, image in list(self.images.items()):
            if image.trusted_since and identity.key.kind != WINDOW:
                with suppress(Unreadable):  # a call from C has deleted it
                    self.read(identity, image.read)
            if self.images.get(identity) is image and image.trusted_since:
                self.drop(identity)

    def expire(self) -> None:
        """Take no image to be current any longer. Keep only those whose conversion is worth saving."""
        for identity, image in list(self.images.items()):
            if image.trusted_since or image.texels is None or np.may_share_memory(image.texels, image.words):
                self.drop(identity)
        self.shrink_to(MOST_EXPIRED)
        self.current.clear()
        self.mipmap_chains.clear()
        self.checked_programs.clear()
