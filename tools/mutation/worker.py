"""What runs in each child process: the ordinary check, with one shader replaced."""

import hashlib
import os
import signal
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Raster
from glports.cpu_reference.scene import State
from glports.ports.support.shaders import ShaderError
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import Case, cases_of
from glports.tools.check.portcheck import check_port
from glports.tools.system.contexts import offscreen

Names = tuple[str, str, str]  # of a case: port, variant, scene
INVALID = "does not compile"
CONTEXT = ExitStack()  # lasts as long as the process
KILLERS: list[Names] = []  # the case that last caught a mutant comes first


@dataclass(frozen=True)
class Remembering(Case):
    """Most mutants leave most steps as they were. What the twin said of the stock shader's is kept."""

    answers: dict[bytes, Any] = field(default_factory=dict)
    learning: list[bool] = field(default_factory=lambda: [True])

    def recall(self, work: Callable[[], Any], question: object, *states: State) -> Any:
        digest = hashlib.sha1(repr(question).encode())
        for state in states:
            for values in state.values():
                digest.update(values.tobytes())
        if (key := digest.digest()) in self.answers:
            return self.answers[key]
        answer = work()
        if self.learning:
            self.answers[key] = answer
        return answer

    def expect(self, state: State) -> Expectation:
        return self.recall(lambda: Case.expect(self, state), "step", state)

    def expect_byproduct(self, name: str, before: State, after: State, got: State) -> Expectation:
        return self.recall(
            lambda: Case.expect_byproduct(self, name, before, after, got), name, before, after, got
        )

    def attachments(self, state: State, camera: Camera, raster: Raster) -> Canvas:
        return self.recall(lambda: Case.attachments(self, state, camera, raster), "attachments", state)

    def picture(self, before: State, after: State, camera: Camera, raster: Raster) -> Canvas:
        return self.recall(lambda: Case.picture(self, before, after, camera, raster), raster, before, after)


def start(device: int | None, hidden_window: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    CONTEXT.enter_context(offscreen(device, hidden_window))


def case_of(names: Names, seed: int = 0) -> Case:
    port, variant, scene = names
    return next(cases_of(find(port), [variant], Choice(scene=scene, seed=seed)))


@cache
def learned(names: Names) -> Case:
    case = Remembering(**vars(case_of(names)))
    check_port(case)
    case.learning.clear()
    return case


def written(folder: Path, sources: Mapping[str, str]) -> dict[str, Path]:
    overrides = {slot: folder / f"{os.getpid()}-{slot.replace('/', '-')}" for slot in sources}
    for slot, path in overrides.items():
        path.write_text(sources[slot], "utf-8")
    return overrides


def try_mutant(folder: Path, slot: str, source: str, cases: list[Names]) -> str | None:
    """What the check said against it, if anything."""
    overrides = written(folder, {slot: source})
    for names in dict.fromkeys([*(each for each in KILLERS if each in cases), *cases]):
        case = learned(names)
        try:
            failure = check_port(case, overrides).result.failure
        except ShaderError:
            return INVALID
        except CannotRun as error:
            failure = str(error)
        if failure:
            KILLERS[:] = dict.fromkeys([names, *KILLERS])
            return failure
    return None


def try_rewrite(folder: Path, sources: Mapping[str, str], names: Names, seed: int) -> str | None:
    try:
        return check_port(case_of(names, seed), written(folder, sources)).result.failure
    except CannotRun as error:
        return str(error)
