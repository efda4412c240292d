"""Check a technique of your own. docs/api.md describes every name, and examples/ uses them."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL

from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.expectation import Expectation, Verdict
from glports.cpu_reference.scene import State, require
from glports.ports.support.driver import Driver
from glports.ports.support.programs import STAGES
from glports.ports.support.readback import read_buffer
from glports.tools.check.judge import Technique, judge
from glports.tools.check.lockstep import Result
from glports.tools.check.partcheck import check_step
from glports.tools.check.sanitizing import CHECK_POLICY, as_far_as_possible
from glports.tools.sanitizer import NumpyReference, Settings, Watcher, keep_sources, read_texture, sanitize
from glports.tools.system.contexts import offscreen
from glports.tools.system.shaders import MappedShaderSet

__all__ = [
    "CannotRun",
    "Result",
    "check",
    "check_step",
    "headless_context",
    "load_program",
    "read_buffer",
    "read_texture",
    "sanitize",
]

SUFFIXES = {
    "vertex": ".vert",
    "tess_control": ".tesc",
    "tess_evaluation": ".tese",
    "geometry": ".geom",
    "fragment": ".frag",
    "compute": ".comp",
}

keep_sources()


def headless_context(device: int | None = None) -> AbstractContextManager[Driver]:
    """For a `with` block: a current core context with no window, and a small framebuffer bound."""
    return offscreen(device)


def load_program(
    *files: str | Path, captured: tuple[str, ...] = (), stage: str | None = None, **stages: str | Path
) -> int:
    """Compile and link. Each shader is a file, or GLSL text. `#include` is relative to the first file.

    A file's suffix gives its stage. Otherwise name it: `stage="compute"`, or `vertex=..., fragment=...`.
    `captured` names the outputs for transform feedback, which are interleaved in one buffer.
    """
    given = [*((stage, each) for each in files), *stages.items()]
    require(given, "load_program needs a shader")
    shaders = MappedShaderSet()
    for number, (name, shader) in enumerate(given):
        is_text = isinstance(shader, str) and ("\n" in shader or "#version" in shader)
        path = Path(f"<{name} shader>") if is_text else Path(shader).expanduser().absolute()
        suffixes = SUFFIXES | {suffix[1:]: suffix for suffix in STAGES}
        suffix = choose("stage", name, suffixes) if name else path.suffix
        require(
            suffix in STAGES, f'name the stage of {"GLSL text" if is_text else path}, as in stage="compute"'
        )
        shaders.overrides[slot := f"{number}{suffix}"] = path
        if is_text:
            shaders.texts[slot] = str(shader).removeprefix("\ufeff")
    shaders.folder = next((path.parent for path in shaders.overrides.values() if path.is_absolute()), Path())
    program = shaders.compile(*shaders.overrides)
    # The names are held as bytes until the link, because NVIDIA's Windows driver makes no copy of them.
    if names := [name.encode() for name in captured]:
        GL.glTransformFeedbackVaryings(program, len(names), names, GL.GL_INTERLEAVED_ATTRIBS)
    shaders.link(program)
    return program


def check(
    technique: Callable[[State], Technique],
    start: Mapping[str, np.ndarray],
    expect: Callable[[State], Expectation | Mapping[str, ArrayLike]],
    steps: int = 20,
    slack: float = 1.0,
    repeatable: bool = True,
    rtol: float = 0.0,
    atol: float = 0.0,
) -> Result:
    """Judge `technique(start)` by `expect(state)`, as `glports check` judges a port's values and calls.

    Floats in `start` are rounded to float32 first, so that both sides begin with the same numbers.
    """
    if not (steps >= 1 and 1 <= slack < np.inf):
        raise ValueError(f"steps and slack must each be 1 or more, not {steps} and {slack}")
    policy = replace(CHECK_POLICY, detects_unseen_work=True)  # the technique may use any binding
    watcher = Watcher(as_far_as_possible(Settings(policy, threads=1)))
    reference = NumpyReference(watcher, rtol, atol)
    state = {name: np.array(values, order="C") for name, values in start.items()}
    state |= {name: values.astype(np.float32) for name, values in state.items() if values.dtype.kind == "f"}

    def build() -> Technique:
        return technique({name: values.copy() for name, values in state.items()})

    def expectation(before: State) -> Expectation | Callable[[State, float], Verdict]:
        expected = expect({name: values.copy() for name, values in before.items()})
        if isinstance(expected, Mapping):
            return reference.expecting(expected)
        if not isinstance(expected, Expectation):
            raise TypeError(
                f"expect must return a dict of arrays, or outcomes(...), not {type(expected).__name__}"
            )
        reference.forget_step()  # a twin has bounds of its own
        bounded = {name: rows.copy() for name, rows in expected.bounded.items()}
        for rows in bounded.values() if rtol or atol else ():
            rows["radius"] += atol + rtol * np.abs(rows["value"])
        return replace(expected, bounded=bounded)

    return judge(build, state, expectation, steps, watcher, slack, repeatable)
