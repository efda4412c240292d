"""Track which GL objects have been made and not yet deleted, and find those that pile up."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glports.tools.sanitizer.findings import Severity, Violation
from glports.tools.sanitizer.intercept.functions import DELETIONS, Family
from glports.tools.sanitizer.intercept.gl import GL, array_at
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.loaders import intercepted
from glports.tools.sanitizer.intercept.places import Place

CREATIONS = frozenset({Family.CREATE, Family.FENCE})
# A program need not have a window, so any of these is taken to end a frame.
FRAME_ENDS = frozenset({Family.SWAP, Family.CLEAR, Family.DISPATCH, Family.END_CAPTURE})
PILE_FAMILIES = CREATIONS | DELETIONS | FRAME_ENDS
PILE = 20  # frames in which one line makes objects, and none of them is deleted
DELETED_SINGLY = "Program", "Shader", "Sync"  # the other types are deleted by the array


def names_in(call: Call) -> list[int]:
    """Return the names of the objects that a call has made, or is about to delete."""
    if call.has("n") or call.has("count"):
        names = call.arguments[-1]
        return array_at(names, call.get("n", "count") if names else 0, "u4").tolist()
    return [call.arguments[0] if call.family in DELETIONS else call.result]


class Piles:
    """The objects of one share group, by the line that made them."""

    def __init__(self) -> None:
        self.frame = 0
        self.makers: dict[tuple[str, int], Place] = {}  # by the object's type and name
        self.frames: defaultdict[tuple[str, Place], set[int]] = defaultdict(set)  # since the last deletion

    def note(self, call: Call) -> Iterator[Violation]:
        """Follow a call that has made or deleted objects, or ended a frame."""
        if call.family in FRAME_ENDS:
            self.frame += 1
            return
        kind, names = call.name_parts[0], filter(None, names_in(call))
        if call.family in DELETIONS:
            for maker in filter(None, (self.makers.pop((kind, name), None) for name in names)):
                self.frames.pop((kind, maker), None)
        elif len(frames := self.frames[kind, call.place]) < PILE:
            self.makers |= {(kind, name): call.place for name in names}
            frames.add(self.frame)
            if len(frames) == PILE:
                when = f"in {PILE} frames or passes"
                message = f"leak: {call.name} has made objects here {when}, and none has been deleted"
                cure = f"unless all are needed, make them once, before the loop, or call glDelete{kind}"
                yield Violation(message, severity=Severity.WARNING, cure=cure)


class LiveObjects:
    def __init__(self) -> None:
        self.names: defaultdict[str, set[int]] = defaultdict(set)  # by what follows glDelete, such as Buffers

    def note(self, call: Call) -> None:
        call.forward()
        names = self.names[call.name_parts[0]]
        if call.family in DELETIONS:
            names.difference_update(names_in(call))
        else:
            names.update(filter(None, names_in(call)))

    def leak_message(self) -> str | None:
        left = [f"{len(names)} for glDelete{kind}" for kind, names in self.names.items() if names]
        return f"leak: close() leaves objects behind: {', '.join(left)}" if left else None

    def delete_all(self) -> None:
        for kind, names in self.names.items():
            for name in names:
                arguments = (name,) if kind in DELETED_SINGLY else (1, np.array([name], np.uint32))
                getattr(GL, f"glDelete{kind}")(*arguments)


@contextmanager
def tracking_objects() -> Iterator[LiveObjects]:
    live = LiveObjects()
    with intercepted(live.note, DELETIONS | CREATIONS):
        yield live


@contextmanager
def deleted_on_failure() -> Iterator[None]:
    """If the block raises, delete the objects that it made. A port need not tidy up after a bad shader."""
    with tracking_objects() as live:
        try:
            yield
        except Exception:
            live.delete_all()
            raise
