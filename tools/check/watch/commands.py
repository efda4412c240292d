"""A dispatch or a draw that is about to be made."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from OpenGL import GL

from glports.ports.support.driver import integer
from glports.tools.check.watch.bindings import Feed, feed_of
from glports.tools.check.watch.interface import Interface

COMMAND = re.compile(r"gl(Multi)?Draw(Arrays|(Range)?Elements|TransformFeedback)\w*|glDispatchCompute\w*")


@dataclass
class Feedback:
    """Transform feedback that is under way."""

    vertices: int | None = 0  # captured so far, for as long as that is known
    paused: bool = False


@dataclass
class Command:
    """The call, and what has been asked of the driver about it."""

    name: str
    arguments: tuple[Any, ...]
    program: int
    interface: Interface
    version: tuple[int, int]
    capture: Feedback | None
    feeds: dict[int, Feed | None] = field(default_factory=dict)

    @property
    def is_dispatch(self) -> bool:
        return "Dispatch" in self.name

    def feed(self, location: int, name: str) -> Feed | None:
        if location not in self.feeds:
            self.feeds[location] = feed_of(location, name, separate_format=self.version >= (4, 3))
        return self.feeds[location]


def in_pipeline(stage: int, version: tuple[int, int]) -> int:
    """The program for one stage, where a pipeline is in use and no whole program is."""
    program = np.zeros(1, np.int32)
    has_pipelines = version >= (4, 1) and not integer(GL.GL_CURRENT_PROGRAM)
    if has_pipelines and (pipeline := integer(GL.GL_PROGRAM_PIPELINE_BINDING)):
        GL.glGetProgramPipelineiv(pipeline, stage, program)
    return int(program[0])


def program_for(name: str, version: tuple[int, int]) -> int:
    stage = GL.GL_COMPUTE_SHADER if "Dispatch" in name else GL.GL_VERTEX_SHADER
    return integer(GL.GL_CURRENT_PROGRAM) or in_pipeline(stage, version)
