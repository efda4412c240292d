"""Decide which commands can hang or reset a GPU, and track what follows from withholding them.

What such a command would have written is then stale. A later command that reads it may go wrong through no
fault of its own, so it is not judged, and what it writes is stale too.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from glports.cpu_reference.softgpu.interpreter.state import Problem
from glports.cpu_reference.softgpu.pipeline.outcome import Fault, Outcome
from glports.cpu_reference.softgpu.program import Origin
from glports.tools.sanitizer.findings import Danger, Violation
from glports.tools.sanitizer.hazards.regions import Transfer
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.programs import LinkedProgram
from glports.tools.sanitizer.snapshot.readback import BUFFER, Key, ObjectType, size_of

DANGERS = {
    Problem.DIVERGED: Danger.DIVERGENT_BARRIER,
    Problem.ENDLESS: Danger.ENDLESS_LOOP,
    Problem.OUT_OF_RANGE: Danger.OUT_OF_RANGE,
    Problem.OUT_OF_BUFFER: Danger.OUT_OF_RANGE,
    Problem.NO_SUCH_LEVEL: Danger.OUT_OF_RANGE,
    Problem.NOT_FETCHED: Danger.OUT_OF_RANGE,
}


def danger_of(fault: Fault, outcome: Outcome) -> Danger | None:
    """Return how a fault could hang or reset a GPU, if it could."""
    if fault.problem == Problem.USED and outcome.sites[fault.at][1].is_dangerous:
        return Danger.UNKNOWN_INDEX
    # A compiler may turn `!(a > b)` into `a <= b`, and then a loop that a NaN would have ended never does.
    if fault.problem == Problem.NAN_DECIDES and outcome.sites[fault.at][1].is_dangerous:
        return None if outcome.sites[fault.other_at][1].origin == Origin.BITCAST else Danger.UNKNOWN_INDEX
    return DANGERS.get(fault.problem)


def danger_in(violations: Iterable[Violation], outcome: Outcome | None) -> Danger | None:
    """Return how a command could hang or reset a GPU, by its state and by its run on the CPU."""
    dangers = {each.danger for each in violations}
    if outcome:
        dangers |= {danger_of(each, outcome) for each in outcome.faults.values()}
        dangers.add(Danger.DEADLOCK if outcome.may_deadlock else None)
    return next((each for each in Danger if each in dangers), None)


@dataclass
class Withheld:
    """What follows from the commands that were withheld, in one share group."""

    stale: dict[Key, Place] = field(default_factory=dict)  # each with the command that it goes back to
    programs: set[LinkedProgram] = field(default_factory=set)  # that those commands used

    def origin_of(self, keys: Iterable[Key]) -> Place | None:
        """Return the withheld command that has left one of these objects stale, if there is one."""
        return next((self.stale[key] for key in keys if key in self.stale), None) if self.stale else None

    def note_transfers(self, transfers: list[Transfer]) -> None:
        """Follow one call: a copy of what is stale is stale, and what the host rewrites whole is not."""
        sources = [each.source or each for each in transfers if each.reads or each.source]
        origin = self.origin_of(each.use.key for each in sources)
        for each in transfers if self.stale else ():
            key = each.use.key
            is_whole = each.part is None or (key.kind == BUFFER and each.use.size == size_of(key.name))
            if each.fills and origin:
                self.stale[key] = origin
            elif (each.fills or each.empties) and is_whole:
                self.stale.pop(key, None)

    def forget(self, kind: ObjectType, name: int) -> None:
        self.stale = {key: place for key, place in self.stale.items() if key[:2] != (kind, name)}
