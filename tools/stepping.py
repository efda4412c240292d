"""What a run without a window does alike on the GPU and on the CPU."""

from argparse import Namespace

from glports.cpu_reference.scene import require, whole_step
from glports.tools.terminal import progress, say

GL_FLAGS = ("variant", "shader", "screenshot", "pictures", "device", "require_gpu", "hidden_window")


def advance(stepper: object, steps: int, what: str) -> None:
    with progress() as bar:
        for _ in bar.track(range(steps), description=what):
            whole_step(stepper)
    say(f"{what}: {steps:,} steps")


def require_no_gl_flags(flags: Namespace) -> None:
    for name in GL_FLAGS:
        value = getattr(flags, name, None)
        unset = value is None or value is False or value == []
        require(unset, f"--{name.replace('_', '-')} does not go with --cpu, which uses no OpenGL")
