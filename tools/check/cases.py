"""A case is one variant of one port in one scene."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import has_colliders
from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.expectation import Expectation, PassByPass
from glports.cpu_reference.gltf.rig import has_maps
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Scene, State
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.check.lockstep import Result, lockstep

if TYPE_CHECKING:  # these load numba or OpenGL
    from glports.cpu_reference.pixels.canvas import Canvas
    from glports.cpu_reference.pixels.stages import Raster
    from glports.ports.support.protocol import Port
    from glports.ports.support.shaders import ShaderSet

CPU = "cpu"  # stands for the simulator, among the variants


@dataclass(frozen=True)
class Case:
    """What to check, and for how many steps."""

    entry: Entry
    variant: str
    scene: Scene[Parameters]
    steps: int
    is_large: bool = False  # the one case of each port that has very many elements

    def __str__(self) -> str:
        return f"{self.entry.name} ({self.variant}, {self.scene_label})"

    @property
    def scene_label(self) -> str:
        return f"{self.scene.name}, large" if self.is_large else self.scene.name

    @property
    def lags(self) -> bool:
        return self.entry.variant(self.variant).lags and not self.entry.twin.is_drawn_without_lag(self.scene)

    @property
    def build_key(self) -> tuple[str, str, bool, bool]:
        """Cases that agree in this load the same shaders."""
        return self.entry.name, self.variant, has_colliders(self.scene.fixed), has_maps(self.scene.fixed)

    @property
    def overrides(self) -> Mapping[str, Any]:
        return {} if self.variant in (CPU, "") else self.entry.variant(self.variant).overrides

    def at(self, state: State) -> Scene[Parameters]:
        return replace(self.scene, state=state, params=self.scene.params._replace(**self.overrides))

    def expect(self, state: State) -> Expectation | PassByPass:
        return self.entry.twin.expect(self.at(state))

    def expect_byproduct(self, name: str, before: State, after: State, got: State) -> Expectation:
        return self.entry.twin.byproducts[name](self.at(before), after, got)

    def attachments(self, state: State, camera: Camera, raster: "Raster") -> "Canvas":
        if not (attachments := self.entry.twin.attachments):
            raise CannotRun(f"{self} has attachments, and its twin does not judge any")
        return attachments(self.at(state), camera, raster)

    def picture(self, before: State, after: State, camera: Camera, raster: "Raster") -> "Canvas":
        """All variants answer to one picture, apart from what a variant declares."""
        variant = self.entry.variant(self.variant)
        twin = self.entry.twin
        picture = choose("picture", variant.picture, twin.other_pictures) if variant.picture else twin.picture
        return picture(self.at(before if self.lags else after), camera, raster)

    def build(self, shaders: "ShaderSet") -> "Port[Parameters]":
        return self.entry.variant(self.variant).build(self.scene, shaders)


@dataclass(frozen=True)
class Remembering(Case):
    """Keeps what the twin has said, for another variant or a mutant that comes to the same state."""

    answers: dict[bytes, Any] = field(default_factory=dict)
    learning: list[bool] = field(default_factory=lambda: [True])

    def recall(self, work: Callable[[], Any], question: object, *states: State) -> Any:
        digest = hashlib.sha1(repr(question).encode())
        for state in states:
            for name in sorted(state):
                digest.update(name.encode() + state[name].tobytes())
        if (key := digest.digest()) in self.answers:
            return self.answers[key]
        answer = work()
        if self.learning:
            self.answers[key] = answer
        return answer

    def expect(self, state: State) -> Expectation | PassByPass:
        return self.recall(lambda: Case.expect(self, state), ("step", self.overrides), state)

    def expect_byproduct(self, name: str, before: State, after: State, got: State) -> Expectation:
        return self.recall(
            lambda: Case.expect_byproduct(self, name, before, after, got), name, before, after, got
        )

    def attachments(self, state: State, camera: Camera, raster: "Raster") -> "Canvas":
        return self.recall(lambda: Case.attachments(self, state, camera, raster), "attachments", state)

    def picture(self, before: State, after: State, camera: Camera, raster: "Raster") -> "Canvas":
        variant = self.entry.variant(self.variant)
        question = raster, variant.picture
        return self.recall(
            lambda: Case.picture(self, before, after, camera, raster),
            question,
            before if self.lags else after,
        )


@dataclass
class Checked:
    """A case, and all that its check found."""

    case: Case
    result: Result
    gpu_fields: tuple[str, ...] = ()
    slots: set[str] = field(default_factory=set)  # of the shaders that it loaded
    pixels: int = 0  # compared, in all the pictures
    undrawn: bool = False  # too many elements for a picture to be judged
    drawn: np.ndarray | None = None  # the last picture, a row a pixel,
    canvas: "Canvas | None" = None  # and what it was held to
    fault: str | None = None  # a known fault of the driver's that the picture shows
    replay: str | None = None  # the command that repeats the failure
    has_died: bool = False  # its process hung or crashed
    untested: list[str] = field(default_factory=list)  # what a copy of a port adds, and no step has tested

    @property
    def is_dangerous(self) -> bool:
        """Whether its shaders are now known to be unsafe to run without the sanitizer."""
        return self.has_died or bool(self.result.withheld)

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


def check_simulator(case: Case, slack: float = 1.0, on_step: Callable[[], None] = lambda: None) -> Checked:
    result = Result(case.scene.state)
    simulator = case.entry.reference.simulator(case.scene)
    for _ in lockstep(simulator, result, case.expect, case.steps, slack):
        on_step()
    return Checked(case, result)
