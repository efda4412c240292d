"""Check a draw's or a dispatch's reads and writes against the calls before it, and record them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from glports.cpu_reference.softgpu.interpreter.state import WAS_READ, WAS_WRITTEN, Problem
from glports.cpu_reference.softgpu.pipeline.outcome import Fault, Outcome, Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Store
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.findings import Severity, Violation
from glports.tools.sanitizer.hazards import layout, strides
from glports.tools.sanitizer.hazards.fills import part_of_shape
from glports.tools.sanitizer.hazards.objects import ObjectStates
from glports.tools.sanitizer.intercept.gl import GL, indexed
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.command import Command
from glports.tools.sanitizer.snapshot.memory import Usage, Use, key_of
from glports.tools.sanitizer.snapshot.readback import BUFFER, Key, size_of

NAME = re.compile(r"[A-Za-z_]\w*")
CAPTURE_BINDINGS = 4  # that every driver has
NEARBY = 16  # words. A driver that changed one word may have written the rest of its record too


@dataclass
class CommandAccesses:
    """How one command uses the objects that it is given. Without an outcome, it may have touched any word."""

    command: Command
    objects: ObjectStates
    outcome: Outcome | None

    def violations(self, has_captured: bool) -> Iterator[Violation]:
        """Run every check of a command against the calls before it. The driver does not have it yet."""
        yield from self.layout_faults()
        yield from self.capture_faults(has_captured)
        yield from self.lost_vertices()
        yield from self.missing_barriers()

    def watched_stores(self) -> set[Store]:
        """Return the stores in which it matters exactly which words the command reads."""
        barriers, fences, stale = self.objects.barriers, self.objects.fences, self.objects.withheld.stale
        return {
            use.store
            for use in map(self.objects.resolve_view, self.command.memory.uses)
            if use.store and (barriers.pending_writes(use) or use.key in stale or fences.needs_fence(use))
        }

    def access_flags(self, use: Use) -> np.ndarray | None:
        """Return how each word was accessed, as in Tracker.touched. None if they are not all known."""
        if not (self.outcome and use.store):
            return None
        tracker = self.outcome.trackers.get(use.store) if self.outcome.fraction_run == 1 else None
        if use.store not in self.outcome.trackers.bound:  # it is only declared
            return np.zeros(0, np.uint8)
        if not tracker or tracker.touched is None or self.objects.fills.resolve_view(use.key) != use.key:
            return None
        return tracker.touched

    def touched(self, use: Use, access: int) -> np.ndarray | None:
        """Return a mask of the words with WAS_READ, WAS_WRITTEN or either, if they are all known."""
        if (flags := self.access_flags(use)) is None or not (self.outcome and use.store):
            return None
        stop = self.outcome.trackers[use.store].span.stop if access == WAS_WRITTEN else None
        return flags[:stop] & access != 0

    def may_read(self, use: Use) -> bool:
        return (flags := self.access_flags(use)) is None or bool(np.bitwise_or.reduce(flags) & WAS_READ)

    def is_read_only(self, use: Use) -> bool:
        """Say whether the run on the CPU shows that no shader of the command can write to the store."""
        return bool(self.outcome and use.store and self.outcome.trackers[use.store].cells is None)

    def stale_input(self) -> Place | None:
        """Return the withheld command whose results this one reads, if there is one.

        An attachment is no input, or one withheld draw would leave its whole frame unjudged.
        """
        objects, uses = self.objects, self.command.memory.uses
        read = (use.key for use in uses if use.usage is not Usage.ATTACHMENT and self.may_read(use))
        return objects.withheld.origin_of(map(objects.fills.resolve_view, read))

    def layout_faults(self) -> Iterator[Violation]:
        """Yield the ways in which the command reads a buffer otherwise than the host laid it out."""
        captures = self.command.captures
        for use in (*self.command.memory.uses, *captures):
            if not (use.variables and (upload := self.objects.uploads.get(use.key))):
                continue
            # What a shader only writes to may have been made from anything.
            is_seen_to_read = self.access_flags(use) is not None and self.may_read(use)
            is_read = use not in captures and (not use.may_write or is_seen_to_read)
            is_block = use.usage in (Usage.STORAGE_BLOCK, Usage.UNIFORM_BLOCK)
            if is_read and (message := layout.type_mismatch(use, upload)):
                yield Violation(message, place=upload.place)
            elif is_block and (violation := self.block_misfit(use, upload)):
                yield violation
            elif (
                upload.record is not None
                and not upload.is_copy
                and (message := layout.record_mismatch(use, upload.record))
            ):
                yield Violation(message, severity=Severity.ERROR_IF_STRICT)

    def block_misfit(self, use: Use, upload: layout.Upload) -> Violation | None:
        if not self.may_read(use):
            upload = upload._replace(is_replaced=True)
        return strides.misfit(use, upload, self.overshoots(use))

    def overshoots(self, use: Use) -> int:
        """Count the invocations that go past the end of a block's range, or use unset words of it."""
        outcome = self.outcome
        if not (outcome and outcome.faults and use.store):
            return 0
        names = {name for each in use.variables for name in NAME.findall(each.name)}
        size = (use.size or len(use.store.raw) - use.start) // 4 * 4
        has_open_array = not all(map(strides.is_sized, use.variables))

        def overshoots(fault: Fault) -> bool:
            if fault.problem == Problem.USED:
                return outcome.store_at(fault.other_at) is use.store
            is_past_buffer = fault.problem == Problem.OUT_OF_BUFFER and fault.limit == size
            is_past_array = fault.problem == Problem.OUT_OF_RANGE and has_open_array
            # The site of an access has no store, so the name of its variable has to tell.
            is_named = not names.isdisjoint(NAME.findall(outcome.sites[fault.at][1].name))
            return is_named and (is_past_buffer or is_past_array)

        return max((each.count for each in outcome.faults.values() if overshoots(each)), default=0)

    def lost_vertices(self) -> Iterator[Violation]:
        """Yield a violation if a capture has no room for some vertices, which GL drops with no error."""
        outcome, captures = self.outcome, self.command.captures
        if not (outcome and (lost := outcome.statistics[Statistic.NOT_CAPTURED])):
            return
        sizes = [use.size or size_of(use.key.name) for use in captures]
        subject = f"capture: {self.command.call.name} loses"
        rooms = (f"{size:,} bytes for {use.name}" for use, size in zip(captures, sizes, strict=True))
        message = (
            f"{subject} {lost:,} of its {lost + sum(outcome.captured):,} vertices, which do not fit. "
            f"The capture has {' and '.join(rooms)}"
        )
        # Where a shader decides how many vertices there are, the size of the buffer may be meant as a limit.
        may_be_meant = all(sizes) and Stage.GEOMETRY in self.command.programs
        cure = "make the buffer large enough for all that is drawn until the capture ends"
        yield Violation(
            message, severity=Severity.WARNING if may_be_meant else Severity.ERROR, cure=cure, subject=subject
        )

    def capture_faults(self, has_captured: bool) -> Iterator[Violation]:
        """Yield a violation for each buffer that the command uses while it is bound for capture."""
        name, captured = self.command.call.name, {use.key: use for use in self.command.captures}
        bindings = range(CAPTURE_BINDINGS if has_captured else 0)
        bound = [Key(BUFFER, indexed(GL.GL_TRANSFORM_FEEDBACK_BUFFER_BINDING, each)) for each in bindings]
        for use in self.command.memory.uses:
            if use.key in captured:
                both = f"both as {use.description} and as {captured[use.key].description}"
                yield Violation(f"feedback loop: {name} uses one buffer {both}")
            elif use.key in bound:
                cure = f"glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, {bound.index(use.key)}, 0)"
                message = (
                    f"still bound for capture: {name} uses a buffer as {use.description}, "
                    f"which leaves its values undefined until {cure}"
                )
                yield Violation(message, severity=Severity.ERROR_IF_STRICT)

    def missing_barriers(self) -> Iterator[Violation]:
        command, barriers = self.command, self.objects.barriers
        for use in (*command.memory.uses, *command.captures):
            if barriers.pending_writes(resolved := self.objects.resolve_view(use)):
                touched, only_writes = self.touched(use, WAS_READ | WAS_WRITTEN), not self.may_read(use)
                if message := barriers.hazard_after_write(command.call.name, resolved, touched, only_writes):
                    yield Violation(message)

    def written(self, use: Use, driver_words: Mapping[Store, np.ndarray]) -> np.ndarray | None:
        """Return a mask of the words that the command wrote, or None if that cannot be told."""
        if not use.store:
            return None
        written = self.touched(use, WAS_WRITTEN)
        if written is not None and self.outcome and not self.outcome.trackers[use.store].write_taint:
            return written
        if use.store not in driver_words or use.key.kind != BUFFER:
            return None
        # The run on the CPU may have missed some writes, so take in the words that the driver has changed.
        changed = driver_words[use.store] != use.store.words
        if written is not None:
            changed[: len(written)] |= written
        return changed

    def record(self, driver_words: Mapping[Store, np.ndarray]) -> Iterator[str]:
        """Record the accesses, once the driver has run them, and describe each write-after-read hazard."""
        command, objects, outcome = self.command, self.objects, self.outcome
        name, barriers, fences = command.call.name, objects.barriers, objects.fences
        for use in command.memory.uses:
            if not use.may_write or self.is_read_only(use):
                continue
            written = self.written(use, driver_words)
            if written is None or written.any():
                if message := barriers.hazard_after_read(name, objects.resolve_view(use)):
                    yield message
                barriers.note_write(name, objects.resolve_view(use), written)
                if use.key.kind == BUFFER:
                    fences.forget(use.key.name)
                if not self.may_read(use):
                    objects.note_replaced(use.key)
        for use in command.captures:
            objects.note_replaced(use.key)
        for use in command.memory.uses:
            if fences.needs_fence(use):
                fences.note_read(name, use, self.touched(use, WAS_READ))
            is_incoherent = use.usage in (Usage.STORAGE_BLOCK, Usage.IMAGE)
            if is_incoherent and outcome and use.store in outcome.trackers.bound and self.is_read_only(use):
                barriers.note_read(name, objects.resolve_view(use))
        objects.drawn.update(map(key_of, command.attachments))

    def record_fills(self, store: Store, driver_words: np.ndarray | None, has_unset: bool) -> None:
        """Record which words the command has filled, in one store that it may have written to."""
        fills, outcome, source = self.objects.fills, self.outcome, self.command.memory.sources[store]
        is_complete = outcome and outcome.fraction_run == 1 and not outcome.is_stopped
        if not (outcome and is_complete and (tracker := outcome.trackers.get(store)) and source.is_direct):
            fills.assume_filled(source.key)
        elif tracker.cells is not None and (
            fills.cause_of(source.key) or (has_unset and tracker.left_unset().any())
        ):
            part = part_of_shape(source.shape)
            filled = np.broadcast_to(fills.filled(source.key, part), source.shape).reshape(-1).copy()
            filled[tracker.span] |= tracker.written()
            if driver_words is not None and (tracker.write_taint or outcome.skip_reasons):
                changed = driver_words != store.words
                filled |= np.convolve(changed, np.ones(2 * NEARBY + 1, bool))[NEARBY:-NEARBY]
            filled[tracker.span] &= ~tracker.left_unset()
            whole = None if filled.all() and source.key.name not in fills.views else part
            fills.put(source.key, whole, filled.reshape(source.shape), self.command.call.place)
