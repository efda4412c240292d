"""Track which words of each buffer, and which texels, were never filled.

Many drivers give zeros there, but OpenGL does not promise it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glports.tools.sanitizer.findings import Finding, FindingKind, Severity, Violation
from glports.tools.sanitizer.hazards.regions import Part, Transfer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.readback import BUFFER, TEXTURE, Key, ObjectType

# This is put in the unfilled words of a mapped buffer, so that even a write of zero through the pointer
# shows. As a float it is next to nothing, and as an integer it is most unlikely.
POISON = 0x807A5C3D
MOST_LEVELS = 16
FILL_IT_FIRST = "fill or clear it first. Nothing is zero at first but by a driver's kindness"


def part_of_shape(shape: Iterable[int]) -> tuple[slice, ...]:
    return tuple(slice(0, size) for size in shape)


class WhyUnset(NamedTuple):
    """Why an object is not filled."""

    place: Place
    sentence: str = ""  # if there is more to say than the place
    cure: str = ""
    is_to_blame: bool = False  # a call was meant to fill it, so a finding stands at that call

    def __str__(self) -> str:
        return self.sentence or f"It was left so at {self.place}"


@dataclass
class Unfilled:
    """An object that is not filled all through. Its array grows as it is needed."""

    cause: WhyUnset
    filled: np.ndarray
    is_filled_beyond: bool  # whether what lies past the end of the array is filled
    last_command: Place | None = None  # that wrote to it

    def grow_to(self, part: tuple[Any, ...]) -> np.ndarray:
        """Grow the array until it holds a part, and return all of it."""
        stops = [each.stop if isinstance(each, slice) else 0 for each in part]
        padding = [(0, max(stop - size, 0)) for stop, size in zip(stops, self.filled.shape, strict=True)]
        if any(after for _, after in padding):
            self.filled = np.pad(self.filled, padding, constant_values=self.is_filled_beyond)
        return self.filled


@dataclass
class MappedWords:
    """Words of a buffer that the host can write to with no call."""

    first: int  # in the buffer
    words: np.ndarray  # the mapped memory itself
    originals: np.ndarray  # from before POISON was put in


class Fills:
    """What is unfilled in the objects of one share group. An object that is not listed is filled."""

    def __init__(self) -> None:
        self.unfilled: dict[Key, Unfilled] = {}
        self.mappings: dict[Key, MappedWords] = {}
        # For each texture view: the texture that it is a view of, its first level and its first layer.
        self.views: dict[int, tuple[int, int, int]] = {}

    def resolve_view(self, key: Key) -> Key:
        """Return the key of the texture level that a view stands for. Any other key is returned as it is."""
        if key.kind != TEXTURE or key.name not in self.views:
            return key
        name, first_level, _ = self.views[key.name]
        return key._replace(name=name, level=key.level + first_level)

    def resolve_part(self, key: Key, part: tuple[Any, ...]) -> tuple[Any, ...]:
        layer = self.views[key.name][2] if key.kind == TEXTURE and key.name in self.views else 0
        return slice(part[0].start + layer, part[0].stop + layer), *part[1:]

    def note_view(self, name: int, original: int, level: int, layer: int) -> None:
        resolved, first_level, first_layer = self.views.get(original, (original, 0, 0))
        self.views[name] = resolved, first_level + level, first_layer + layer

    def forget(self, kind: ObjectType, name: int) -> None:
        """Forget an object that has been deleted."""
        self.unfilled = {key: each for key, each in self.unfilled.items() if key[:2] != (kind, name)}
        self.mappings.pop(Key(kind, name), None)
        if kind == TEXTURE:
            self.views.pop(name, None)

    def assume_filled(self, key: Key) -> None:
        self.unfilled.pop(self.resolve_view(key), None)

    def assume_all_filled(self) -> None:
        """Give up on every object, after work that was not followed and may have filled any of them."""
        self.unfilled.clear()

    def leave_unset(self, key: Key, cause: WhyUnset) -> None:
        self.fill(key, None, False, cause)

    def put(self, key: Key, part: Part, filled: Any, place: Place) -> None:
        """Record whether a command has left a part of an object filled."""
        self.fill(key, part, filled, WhyUnset(place))
        if unfilled := self.unfilled.get(self.resolve_view(key)):
            unfilled.last_command = place

    def fill(self, key: Key, part: Part, filled: Any, cause: WhyUnset) -> None:
        """Record whether a part of an object is filled. `filled` is one answer, or an array for the part."""
        resolved, is_view = self.resolve_view(key), key.kind == TEXTURE and key.name in self.views
        if resolved not in self.unfilled and np.all(filled):
            return
        if part is None and (np.all(filled) or is_view):
            self.unfilled.pop(resolved, None)
        elif part is None or resolved not in self.unfilled:
            empty = np.zeros((0,) if key.kind == BUFFER else (0, 0, 0, 4), bool)
            self.unfilled[resolved] = Unfilled(cause, empty, is_filled_beyond=part is not None)
        if part is not None:
            part = self.resolve_part(key, part)
            self.unfilled[resolved].grow_to(part)[part] = filled

    def filled(self, key: Key, part: tuple[Any, ...]) -> Any:
        """Say whether a part of an object is filled, as an array for the part, or else True."""
        if not (unfilled := self.unfilled.get(self.resolve_view(key))):
            return True
        part = self.resolve_part(key, part)
        return unfilled.grow_to(part)[part]

    def filled_in(self, reading: Transfer) -> np.ndarray | None:
        """Say which of the words or the texels' channels that a call reads are filled. None if all are."""
        key = reading.use.key
        if self.resolve_view(key) not in self.unfilled or not (region := reading.region()):
            return None
        self.note_mapped_writes(key)
        filled = self.filled(key, region.part).copy()
        if key.kind != BUFFER:
            filled[..., np.setdiff1d(range(4), region.channels)] = True
        return None if filled.all() else filled

    def note_transfer(self, transfer: Transfer, place: Place) -> None:
        key, source = transfer.use.key, transfer.source
        if transfer.allocates:
            self.mappings.pop(key, None)
        if source and (filled := self.filled_in(source)) is not None and (region := transfer.region()):
            cause = self.unfilled[self.resolve_view(source.use.key)].cause
            if transfer.part is None:
                self.fill(key, None, True, cause)
            shape = tuple(each.stop - each.start for each in region.part)
            self.fill(key, region.part, transfer.convert(filled, shape), cause)
        elif transfer.remark and transfer.empties:
            self.fill(key, transfer.part, False, cause := WhyUnset(place, *transfer.remark, is_to_blame=True))
            if unfilled := self.unfilled.get(self.resolve_view(key)):
                unfilled.cause = cause
        elif transfer.remark and (unfilled := self.unfilled.get(self.resolve_view(key))):
            unfilled.cause = WhyUnset(place, *transfer.remark, is_to_blame=True)
        elif transfer.fills or transfer.empties:
            self.fill(key, transfer.part, transfer.fills, WhyUnset(place))

    def check_readback(self, reading: Transfer, call: Call) -> Iterator[Violation]:
        """Warn if a call brings unset data to the host. The last command that wrote to it is named first."""
        if (filled := self.filled_in(reading)) is None:
            return
        key = reading.use.key
        unfilled = self.unfilled[self.resolve_view(key)]
        is_set, unit = (filled, "words") if key.kind == BUFFER else (filled.all(axis=-1), "texels")
        state = "have an unset alpha" if key.kind != BUFFER and filled[..., :3].all() else "are unset"
        what = f"{np.sum(~is_set):,} of the {is_set.size:,} {unit} that {call} reads back {state}"
        if command := unfilled.last_command:
            message, other = f"after this command, {what}. {unfilled.cause}", call.place
        else:
            message, other = f"{what}. {unfilled.cause}", unfilled.cause.place
        cure = unfilled.cause.cure or "write or clear all of it, or read back only the part that is written"
        yield Violation(
            message, FindingKind.UNINITIALISED, Severity.WARNING, command, cure=cure, other_place=other
        )

    def validity(self, key: Key, shape: tuple[int, ...]) -> np.ndarray | None:
        """Return taint.NEVER_FILLED, which is 1, for each unfilled word, or None if all are filled."""
        if self.resolve_view(key) not in self.unfilled:
            return None
        self.note_mapped_writes(key)
        if np.all(filled := self.filled(key, part_of_shape(shape))):
            if key.name not in self.views:
                self.unfilled.pop(key, None)
            return None
        return np.logical_not(filled).reshape(-1).view(np.uint8)

    def cause_of(self, key: Key) -> WhyUnset | None:
        return unfilled.cause if (unfilled := self.unfilled.get(self.resolve_view(key))) else None

    def with_cause(self, key: Key, finding: Finding) -> Finding:
        """Add to a finding about the use of an object's unset data why it is unset, if that is known.

        A sampler goes by the key of its first level, though it may be a later one that is unset.
        """
        levels = range(key.level, MOST_LEVELS) if key.kind == TEXTURE else [key.level]
        if not (cause := next(filter(None, (self.cause_of(key._replace(level=n)) for n in levels)), None)):
            return finding
        finding = replace(finding, message=f"{finding.message}. {cause}", cure=cause.cure or FILL_IT_FIRST)
        if cause.is_to_blame:
            return replace(finding, place=cause.place, other_place=finding.place)
        return replace(finding, other_place=cause.place)

    # A write through a pointer is no call, so it can only be seen afterwards, in the bytes.

    def note_map(self, key: Key, start: int, memory: np.ndarray) -> None:
        skipped = -start % 4
        words = memory[skipped : skipped + (len(memory) - skipped) // 4 * 4].view(np.uint32)
        if key in self.unfilled:
            first = (start + skipped) // 4
            self.mappings[key] = MappedWords(first, words, words.copy())
            words[~self.filled(key, (slice(first, first + len(words)),))] = POISON
            for edge in {start, start + len(memory)}:  # a word that is only partly mapped
                if edge % 4:
                    self.fill(key, (slice(edge // 4, edge // 4 + 1),), True, self.unfilled[key].cause)

    def note_mapped_writes(self, key: Key) -> None:
        if (mapping := self.mappings.get(key)) and key in self.unfilled:
            filled = self.filled(key, (slice(mapping.first, mapping.first + len(mapping.words)),))
            filled |= mapping.words != POISON

    def note_unmap(self, key: Key) -> None:
        self.note_mapped_writes(key)
        if mapping := self.mappings.pop(key, None):
            np.copyto(mapping.words, mapping.originals, where=mapping.words == POISON)
