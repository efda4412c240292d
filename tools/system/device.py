"""Which device a command is to use. This file loads no OpenGL, so `--cpu` can import it."""

from dataclasses import dataclass

# `glports explain` sets this variable. A port's window then has no panel or text, which would hide that it
# is blank.
BARE_WINDOW = "GLPORTS_BARE_WINDOW"


@dataclass(frozen=True)
class Device:
    """What the user has asked for. By default, the first device that works, with hardware before software."""

    number: int | None = None  # among EGL's
    require_gpu: bool = False
    hidden_window: bool = False
