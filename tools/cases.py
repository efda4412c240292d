"""A case is one variant of one port in one scene. This is the check that users and pytest both run."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glports.cpu_reference.expectation import Expectation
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


@dataclass(frozen=True)
class Checked:
    case: Case
    result: Result
    gpu_fields: tuple[str, ...] = ()

    @property
    def from_gpu(self) -> int:
        return sum(self.result.compared[name] for name in self.gpu_fields)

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


def check_simulator(case: Case) -> Checked:
    result = Result(case.scene.state)
    lockstep(case.entry.reference("simulator").Simulator(case.scene), result, case.expect, case.steps)
    return Checked(case, result)


def check_port(case: Case, overrides: Mapping[str, Path] | None = None) -> Checked:
    from glports.ports.support.camera import Camera
    from glports.ports.support.shaders import ShaderSet
    from glports.tools.judge import judge

    fields = []

    def build():
        port = case.entry.variant(case.variant)(case.scene, ShaderSet(overrides))
        fields[:] = port.gpu_fields
        return port

    result = judge(
        build,
        case.scene.state,
        case.expect,
        case.steps,
        lambda port, state: port.draw(Camera(case.scene.view, (16, 16))),
    )
    return Checked(case, result, tuple(fields))
