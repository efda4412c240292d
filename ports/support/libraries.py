"""Which system library is missing, and the line that installs it."""

import ctypes
import sys

from glports.cpu_reference.errors import CannotRun

INSTALL = (
    "  Debian, Ubuntu: sudo apt-get install libgl1 libegl1 libegl-mesa0 libgl1-mesa-dri\n"
    "  Fedora:         sudo dnf install mesa-libGL mesa-libEGL mesa-dri-drivers\n"
    "  Arch:           sudo pacman -S mesa libglvnd"
)
REMEDY = (
    f"Install Mesa, which includes a software renderer and needs no GPU:\n{INSTALL}"
    if sys.platform == "linux"
    else "Install or update the graphics driver."
)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def require_opengl() -> None:
    """Call before the first use of PyOpenGL, whose own failure does not name the library."""
    if sys.platform == "linux" and not (loads("libGL.so.1") or loads("libOpenGL.so.0")):
        raise CannotRun(f"the system library libGL.so.1 is missing. {REMEDY}")
