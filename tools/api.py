"""Check a technique of your own. docs/api.md describes every name, and examples/nbody uses them."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from OpenGL import GL

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.scene import State
from glports.ports.support.driver import Driver
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.tools.check.judge import Technique, judge
from glports.tools.check.lockstep import Result
from glports.tools.system.contexts import offscreen

__all__ = ["CannotRun", "Result", "check", "headless_context", "load_program", "read_buffer"]


def headless_context(device: int | None = None) -> AbstractContextManager[Driver]:
    """For a `with` block: a current core context with no window, and a small framebuffer bound."""
    return offscreen(device)


def load_program(*files: str | Path, captured: tuple[str, ...] = ()) -> int:
    """Compile and link. A file's suffix gives its stage, and `#include` is relative to the first file.

    `captured` names the outputs for transform feedback, which are interleaved in one buffer.
    """
    paths = [Path(file).absolute() for file in files]
    shaders = ShaderSet(folder=paths[0].parent)
    program = shaders.compile(*map(str, paths))
    if captured:
        GL.glTransformFeedbackVaryings(program, len(captured), list(captured), GL.GL_INTERLEAVED_ATTRIBS)
    shaders.link(program)
    return program


def check(
    technique: Callable[[State], Technique],
    start: Mapping[str, np.ndarray],
    expect: Callable[[State], Expectation],
    steps: int = 20,
    slack: float = 1.0,
    repeatable: bool = True,
) -> Result:
    """Judge `technique(start)` by `expect(state)`, as `glports check` judges a port's values and calls.

    Floats in `start` are rounded to float32 first, so that both sides begin with the same numbers.
    """
    if not (steps >= 1 and 1 <= slack < np.inf):
        raise ValueError(f"steps and slack must each be 1 or more, not {steps} and {slack}")
    state = {name: np.array(values, order="C") for name, values in start.items()}
    state |= {name: values.astype(np.float32) for name, values in state.items() if values.dtype.kind == "f"}

    def build() -> Technique:
        return technique({name: values.copy() for name, values in state.items()})

    return judge(build, state, expect, steps, slack, repeatable)
