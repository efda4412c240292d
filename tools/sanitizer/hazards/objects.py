"""What is known of one share group's objects, and the checks of each call that is no draw or dispatch."""

from collections.abc import Iterator

from glports.tools.sanitizer.findings import Severity, Violation
from glports.tools.sanitizer.hazards.barriers import Barriers
from glports.tools.sanitizer.hazards.fences import Fences
from glports.tools.sanitizer.hazards.fills import Fills
from glports.tools.sanitizer.hazards.layout import Upload, upload_of
from glports.tools.sanitizer.hazards.leaks import Piles, names_in
from glports.tools.sanitizer.hazards.pixels import pixel_buffer
from glports.tools.sanitizer.hazards.regions import Transfer
from glports.tools.sanitizer.hazards.transfers import TRANSFERS, buffer_in, map_flags, transfers_of
from glports.tools.sanitizer.hazards.withholding import Withheld
from glports.tools.sanitizer.intercept.functions import TEXTURE_READS, Family
from glports.tools.sanitizer.intercept.gl import GL, array_at
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.snapshot.memory import Use
from glports.tools.sanitizer.snapshot.readback import BUFFER, RENDERBUFFER, TEXTURE, Key, ObjectType, size_of

DELETED_TYPES = {"Buffers": BUFFER, "Textures": TEXTURE, "Renderbuffers": RENDERBUFFER}
# A write through a mapping is looked for before these, since after them it could no longer be found.
END_READS = {Family.CLIENT_WAIT, Family.FENCE_STATUS, Family.FINISH, Family.UNMAP, Family.DELETE_STORAGE}
FAMILIES = END_READS.union(
    TRANSFERS,
    {Family.MEMORY_BARRIER, Family.TEXTURE_BARRIER, Family.FENCE, Family.DELETE_FENCE},
    {Family.TEXTURE_VIEW, Family.BIND_FRAMEBUFFER},
)


def finds_fence_signalled(call: Call) -> bool:
    if call.family is Family.CLIENT_WAIT:
        return call.result in (GL.GL_ALREADY_SIGNALED, GL.GL_CONDITION_SATISFIED)
    return call.family is Family.FENCE_STATUS and GL.GL_SIGNALED in array_at(call["values"], 1, "i4")


def waits_for_the_gpu(reading: Call) -> bool:
    """Say whether a call that reads an object brings it to the host. A read into a pack buffer does not."""
    if reading.family in TEXTURE_READS or reading.family is Family.READ_PIXELS:
        return not pixel_buffer(reading)
    return reading.family in (Family.BUFFER_READ, Family.MAP)


class ObjectStates:
    """What is known of the buffers and textures of one share group."""

    def __init__(self, trusts_readbacks: bool) -> None:
        self.trusts_readbacks = trusts_readbacks
        self.barriers = Barriers()
        self.fences = Fences()
        self.fills = Fills()
        self.withheld = Withheld()
        self.piles = Piles()
        self.uploads: dict[Key, Upload] = {}
        self.drawn: set[Key] = set()  # the images that have been drawn into since the last texture barrier

    def resolve_view(self, use: Use) -> Use:
        return use._replace(key=self.fills.resolve_view(use.key)) if self.fills.views else use

    def before(self, call: Call) -> Iterator[Violation]:
        """Check a call that the driver does not have yet."""
        if call.family in END_READS:
            yield from self.fences.check_mapped_writes()
        if call.family is Family.UNMAP:
            self.fills.note_unmap(Key(BUFFER, buffer := buffer_in(call)))
            self.fences.persistent.pop(buffer, None)

    def after(self, call: Call) -> Iterator[Violation]:
        """Check and record a call that the driver has accepted."""
        family, fences = call.family, self.fences
        if family is Family.DELETE_STORAGE:
            for each in names_in(call):
                self.forget(DELETED_TYPES[call.name_parts[0]], each)
        elif family is Family.MEMORY_BARRIER:
            self.barriers.note_barrier(call["barriers"])
        elif family is Family.FENCE:
            fences.note_fence(call.result)
        elif family is Family.DELETE_FENCE:
            fences.forget_fence(call["sync"])
        elif finds_fence_signalled(call):
            fences.retire_reads(call["sync"])
        elif family is Family.TEXTURE_VIEW:
            self.fills.note_view(call["texture"], call["origtexture"], call["minlevel"], call["minlayer"])
        elif family in (Family.TEXTURE_BARRIER, Family.BIND_FRAMEBUFFER):
            self.drawn.clear()
        elif family is Family.FINISH:
            fences.retire_reads()
            self.drawn.clear()
            self.barriers.reads.clear()
        elif family in TRANSFERS:
            transfers = transfers_of(call)
            resolved = [each._replace(use=self.resolve_view(each.use)) for each in transfers]
            self.withheld.note_transfers(resolved)
            for transfer in transfers:
                yield from self.after_transfer(call, transfer)
            if family is Family.MAP and call.result:
                yield from self.after_map(call)

    def forget(self, kind: ObjectType, name: int) -> None:
        self.barriers.forget(kind, name)
        self.fills.forget(kind, name)
        self.withheld.forget(kind, name)
        self.uploads.pop(Key(kind, name), None)
        if kind == BUFFER:
            self.fences.forget(name, is_unmapped=True)
            self.fences.unsynchronised.discard(name)

    def after_transfer(self, call: Call, transfer: Transfer) -> Iterator[Violation]:
        use = self.resolve_view(transfer.use)
        key = use.key
        if transfer.allocates:
            self.barriers.forget(*key[:3])
            self.uploads.pop(key, None)
        hazard = self.barriers.hazard_after_write(call.name, use, only_writes=not transfer.reads)
        is_left_alone = transfer.remark and not transfer.empties
        if hazard and call.family is not Family.GENERATE_MIPMAP and not is_left_alone:
            yield Violation(hazard, severity=Severity.ERROR if transfer.reads else Severity.ERROR_IF_STRICT)
        is_readback = transfer.reads and waits_for_the_gpu(call)
        # A map that can be written to, or that lasts, may well be filled before it is read.
        if is_readback and (call.family is not Family.MAP or map_flags(call) == GL.GL_MAP_READ_BIT):
            yield from self.fills.check_readback(transfer, call)
        if is_readback and self.trusts_readbacks:
            yield from self.fences.check_mapped_writes()
            self.fences.retire_reads()
            self.barriers.note_readback(key)
        is_orphaned = transfer.allocates or (transfer.empties and not transfer.part)
        if key.kind == BUFFER and (is_orphaned or transfer.fills):
            self.fences.forget(key.name, is_unmapped=transfer.allocates)
        self.fills.note_transfer(transfer, call.place)
        if transfer.fills and call.family in (Family.BUFFER_STORAGE, Family.BUFFER_UPLOAD):
            # The type of a small part says little of the whole.
            known = self.uploads.get(key)
            if not known or known.is_zero or call["size"] == size_of(key.name):
                self.uploads[key] = upload_of(call)
            else:
                self.uploads[key] = known._replace(place=call.place)
        elif transfer.fills and key.kind == TEXTURE:
            self.uploads[key] = Upload(call.place)
        elif transfer.fills or (call.family is Family.MAP and map_flags(call) & GL.GL_MAP_WRITE_BIT):
            self.note_replaced(key)

    def note_replaced(self, key: Key) -> None:
        """Record that a buffer may no longer hold what it was filled from."""
        if key in self.uploads:
            self.uploads[key] = self.uploads[key]._replace(is_replaced=True)

    def after_map(self, call: Call) -> Iterator[Violation]:
        buffer, start, flags = buffer_in(call), call.get("offset"), map_flags(call)
        memory = array_at(call.result, call["length"] if call.has("length") else size_of(buffer))
        if flags & GL.GL_MAP_WRITE_BIT:
            self.fills.note_map(Key(BUFFER, buffer), start, memory)
        if flags & (GL.GL_MAP_PERSISTENT_BIT | GL.GL_MAP_UNSYNCHRONIZED_BIT):
            self.fences.unsynchronised.add(buffer)
            if flags & GL.GL_MAP_PERSISTENT_BIT:
                self.fences.persistent[buffer] = start, memory
            else:
                yield from self.fences.check_unsynchronised_map(buffer, start, len(memory))
