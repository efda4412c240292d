"""What a run without a window does alike on the GPU and on the CPU."""

from argparse import Namespace
from collections.abc import Iterator

from glports.cpu_reference.scene import require, whole_step
from glports.tools.terminal import progress, say

GL_FLAGS = (
    "variant",
    "shader",
    "screenshot",
    "pictures",
    "record",
    "attachments",
    "device",
    "require_gpu",
    "hidden_window",
)


def advance(stepper: object, steps: int, what: str) -> Iterator[int]:
    """Yields after each step."""
    with progress() as bar:
        for step in bar.track(range(steps), description=what):
            whole_step(stepper)
            yield step
    say(f"{what}: {steps:,} step" + "s" * (steps != 1))


def require_no_gl_flags(flags: Namespace) -> None:
    for name in GL_FLAGS:
        value = getattr(flags, name, None)
        unset = value is None or value is False or value == []
        require(unset, f"--{name.replace('_', '-')} does not go with --cpu, which uses no OpenGL")
