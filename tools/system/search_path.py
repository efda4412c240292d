"""Find our own libraries on a sys.path that also serves someone else's program.

This is imported before the path has been put in order, so it imports very little.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

STANDARD_LIBRARY = os.path.dirname(os.__file__)  # noqa: PTH120
PYOPENGL_TABLE = "OpenGL/raw/_declarations/GL.dat"  # PyOpenGL has had it since 4.0


def standard_folders() -> list[str]:
    return [each for each in sys.path if each == STANDARD_LIBRARY or each.endswith(("lib-dynload", "DLLs"))]


@contextmanager
def standard_library_first(*folders: str) -> Iterator[None]:
    """Within the block, look for modules in the standard library, then in these folders, then as usual."""
    usual, sys.path = sys.path, [*standard_folders(), *folders, *sys.path]
    try:
        yield
    finally:
        sys.path = usual


def pyopengl_folder() -> str | None:
    """Return the folder of the PyOpenGL that we need, though an older one may come earlier on the path."""
    return next((each for each in sys.path if os.path.isfile(f"{each or '.'}/{PYOPENGL_TABLE}")), None)  # noqa: PTH113
