"""A program may bring its own version of a library that glports needs. If that will not do, say so."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from glports.cpu_reference.errors import CannotRun
from glports.tools.system.blame import in_one_line
from glports.tools.system.search_path import pyopengl_folder

OLDEST_NUMPY = 2  # its major version, as in setup.cfg


def unusable(library: str, reason: str) -> CannotRun:
    spec = find_spec(library)
    where = f" in {Path(spec.origin).parents[1]}" if spec and spec.origin else ""
    return CannotRun(
        f"the sanitizer cannot use the {library}{where}: {reason}. This is no fault of the program's. "
        "Take that copy off the path, or run `pip install --upgrade numba numpy`"
    )


def require_library(name: str) -> None:
    """Import numpy or numba. One process can hold only one numpy, so the program's has to serve us too."""
    try:
        version = import_module(name).__version__
    except Exception as error:  # a compiled library that does not fit can fail in any way
        is_numpy = name == "numba" and "numpy" in str(error).lower()  # numba turns some versions away
        raise unusable("numpy" if is_numpy else name, in_one_line(error).rstrip(".")) from error
    if name == "numpy" and int(version.partition(".")[0]) < OLDEST_NUMPY:
        raise unusable(name, f"it is version {version}, and {OLDEST_NUMPY}.0 or later is needed")


def require_pyopengl() -> str:
    """Return the folder of a PyOpenGL whose tables the sanitizer can read."""
    if (folder := pyopengl_folder()) is None:
        raise CannotRun(
            "the sanitizer needs PyOpenGL 4.0, and the path has only an older one, or none. This is no fault "
            "of the program's. Run `pip install 'PyOpenGL==4.0.*'`. The program can keep an older one on "
            "PYTHONPATH"
        )
    return folder
