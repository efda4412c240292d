"""A case is one variant of one port in one scene."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import Scene, State
from glports.tools.catalog import Entry
from glports.tools.choice import Choice
from glports.tools.lockstep import Result, lockstep

CPU = "cpu"  # stands for the simulator, among the variants


@dataclass(frozen=True)
class Case:
    entry: Entry
    variant: str
    scene: Scene[Any]
    steps: int

    def __str__(self) -> str:
        return f"{self.entry.name} ({self.variant}, {self.scene.name})"

    def at(self, state: State) -> Scene[Any]:
        return replace(self.scene, state=state)

    def expect(self, state: State) -> Expectation:
        return self.entry.reference("twin").expect(self.at(state))

    def expect_byproduct(self, name: str, before: State, after: State, got: State) -> Expectation:
        return self.entry.reference("twin").BYPRODUCTS[name](self.at(before), after, got)

    def attachments(self, state: State, camera: Camera, raster: Raster) -> Canvas:
        return self.entry.reference("picture").attachments(self.at(state), camera, raster)

    def picture(self, before: State, after: State, camera: Camera, raster: Raster) -> Canvas:
        """All variants answer to one picture, apart from what a variant declares."""
        declared = dict(getattr(self.entry.port, "DIFFERENCES", {}).get(self.variant, {}))
        shown = before if declared.pop("lags", False) else after
        return self.entry.reference("picture").picture(self.at(shown), camera, raster, **declared)


@dataclass
class Checked:
    case: Case
    result: Result
    gpu_fields: tuple[str, ...] = ()
    slots: set[str] = field(default_factory=set)  # of the shaders that it loaded
    pixels: int = 0  # compared, in all the pictures
    undrawn: bool = False  # too many elements for a picture to be judged
    drawn: np.ndarray | None = None  # the last picture, a row a pixel,
    canvas: Canvas | None = None  # and what it was held to
    fault: str | None = None  # a known fault of the driver's that the picture shows
    replay: str | None = None  # the command that repeats the failure

    @property
    def from_gpu(self) -> int:
        """A byproduct's fields, named BYPRODUCT.FIELD, always are."""
        return sum(n for name, n in self.result.compared.items() if name in self.gpu_fields or "." in name)

    @property
    def from_host(self) -> int:
        return self.result.compared.total() - self.from_gpu


def cases_of(
    entry: Entry, variants: Iterable[str], choice: Choice, steps: int | None = None
) -> Iterator[Case]:
    for name, recipe in choice.recipes(entry).items():
        scene = choice.build(entry, name, recipe, recipe.check_count)
        for variant in variants:
            yield Case(entry, variant, scene, recipe.check_steps if steps is None else steps)


def check_simulator(case: Case, slack: float = 1.0) -> Checked:
    result = Result(case.scene.state)
    simulator = case.entry.reference("simulator").Simulator(case.scene)
    for _ in lockstep(simulator, result, case.expect, case.steps, slack):
        pass
    return Checked(case, result)
