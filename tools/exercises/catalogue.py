"""The exercises. Each chapter has a .toml file beside this one, whose keys are the fields below."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from glports.ports.support.glsl import STOCK
from glports.tools.catalog.loading import PORTS

CHAPTERS = ("instancing", "particles", "boids", "springs", "skinning")
NEWEST_ON_A_MAC = "4.1"


@dataclass(frozen=True)
class Shown:
    """What the window and the pictures show. It is small enough for a software renderer."""

    scene: str
    steps: int
    count: int | None = None
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    """The port that runs an answer. Several exercises may share one."""

    port: str
    variant: str
    opengl: str  # the variant's own, repeated here so that the list can be made where there is no OpenGL
    scenes: list[str]  # to mark an answer in, the easiest first: the port's, or those of edge_cases.py
    shown: Shown
    element: str  # what one element of the state is called
    elements: Mapping[str, str] = field(default_factory=dict)  # by field, where that is something else
    byproduct: str | None = None  # the port's name for the buffers that the code fills, if not its state


@dataclass(frozen=True)
class Gap:
    """Lines of the real code. `first`, `last` and `after` find them, as `excerpts.span` describes."""

    first: str
    last: str
    todo: str  # for the comment that marks the place
    stub: str = ""  # wrong, but enough for the file to run
    after: str | None = None


@dataclass(frozen=True)
class Exercise:
    name: str
    chapter: str
    title: str
    setup: Setup
    task: str  # in Markdown, as the hints are
    hints: list[str]
    gaps: list[Gap]  # in the order of the file
    cures: Mapping[str, str] = field(default_factory=dict)  # by kind of finding, where the usual one misleads
    slot: str | None = None  # of the shader that has the gaps. With none, they are in the port itself

    @property
    def source(self) -> Path:
        """The real code, which is also the solution."""
        return STOCK / self.slot if self.slot else PORTS / f"{self.setup.port}.py"

    @property
    def language(self) -> str:
        return "GLSL" if self.slot else "Python"

    @property
    def runs_on_a_mac(self) -> bool:
        return self.setup.opengl <= NEWEST_ON_A_MAC


@cache
def exercises() -> dict[str, Exercise]:
    """By name, in the order of the course."""
    found = {}
    for chapter in CHAPTERS:
        tables = tomllib.loads(Path(__file__).with_name(f"{chapter}.toml").read_text("utf-8"))
        setups = {
            name: Setup(**keys | {"shown": Shown(**keys["shown"])}) for name, keys in tables["setups"].items()
        }
        for name, keys in tables["exercises"].items():
            parsed = {"setup": setups[keys["setup"]], "gaps": [Gap(**gap) for gap in keys["gaps"]]}
            found[name] = Exercise(name, chapter, **keys | parsed)
    return found
