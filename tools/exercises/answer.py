"""A file that answers an exercise, and the port that runs it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Scene, require
from glports.ports.support.driver import Driver
from glports.ports.support.protocol import Port
from glports.tools.catalog import Entry, find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import Case, cases_of
from glports.tools.exercises.catalogue import Exercise
from glports.tools.exercises.edge_cases import EDGE_CASES
from glports.tools.run.headless import started


@dataclass(frozen=True)
class Answer:
    """A port's file is loaded once, so make a new one of these after each save."""

    exercise: Exercise
    file: Path

    @cached_property
    def entry(self) -> Entry:
        stock = find(self.exercise.setup.port)
        if self.exercise.slot:
            return stock
        entry = Entry(self.file)
        # The foot of a port says how it is to be judged, so a change there could pass anything.
        variant = self.exercise.setup.variant
        require(
            entry.reference_name == stock.name
            and not entry.additions.names
            and variant in entry.spec.variants
            and entry.variant(variant).picture == stock.variant(variant).picture,
            f"{self.file}: PORT, at its foot, is no part of the exercise; put it back as it was",
        )
        return entry

    @property
    def overrides(self) -> dict[str, Path]:
        return {self.exercise.slot: self.file} if self.exercise.slot else {}

    @property
    def solution(self) -> "Answer":
        return Answer(self.exercise, self.exercise.source)

    @property
    def shown(self) -> Choice:
        shown = self.exercise.setup.shown
        return Choice(shown.scene, shown.count, values=shown.values)

    def require_able(self, driver: Driver) -> None:
        if obstacle := self.solution.entry.obstacle(self.exercise.setup.variant, driver):
            raise CannotRun(f"{self.exercise.name} {obstacle}; `glports exercise` lists what each one needs")

    def case(self, scene: str) -> Case:
        variant = self.exercise.setup.variant
        if scene in EDGE_CASES:
            return Case(self.entry, variant, replace(EDGE_CASES[scene](), name=scene), 1)
        return next(cases_of(self.entry, [variant], Choice(scene)))

    def cases(self) -> list[Case]:
        return [self.case(scene) for scene in self.exercise.setup.scenes]

    def started(self, scene: Scene[Parameters]) -> Port[Parameters]:
        return started(self.entry, self.exercise.setup.variant, scene, self.overrides)
