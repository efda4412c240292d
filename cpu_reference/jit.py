"""Compile with numba, and keep the result so that only the first run waits.

numba's own cache notices an edit only in the file that defines the function. Our kernels call
across files, so a module's cache lives in a folder named after a hash of all that it imports from here.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])


HERE = "glports.cpu_reference."
IMPORT = re.compile(rf"^from {HERE}?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def source_of(module: str) -> str:
    """Empty, if the name is not a module's."""
    path = Path(__file__).parent.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path.read_text("utf-8") if path.is_file() else ""


@cache
def sources_hash(module: str) -> str:
    reached, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            for package, names in IMPORT.findall(source_of(name)):
                waiting += [package, *(f"{package}.{each}" for each in re.findall(r"\b[a-z_]+\b", names))]
    return hashlib.sha256("".join(map(source_of, sorted(reached))).encode()).hexdigest()[:16]


def kernel(function: F, **options: bool) -> F:
    """Compile a function that Python calls. Division by zero gives inf or NaN, as on a GPU."""
    compiled = numba.njit(error_model="numpy", nogil=True, **options)(function)
    # The hash does not cover a user's own files, so their code is compiled afresh on every run.
    if function.__module__.startswith(HERE):
        theirs = numba.config.CACHE_DIR
        folder = Path(theirs or user_cache_path("glports"), sources_hash(function.__module__[len(HERE) :]))
        numba.config.CACHE_DIR = str(folder)  # read once, on the next line
        with suppress(RuntimeError):  # no writable folder: run without a cache
            compiled.enable_caching()
        numba.config.CACHE_DIR = theirs
    return compiled


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so can do without numba's reference counts. Those are atomic
    operations, and cost more than the arithmetic wherever a helper is handed an array."""
    return kernel(function, _nrt=False)


def helper(function: F) -> F:
    """Let compiled code call this function. Called from Python it stays plain, and can be debugged."""
    return register_jitable(error_model="numpy")(function)


def inlined(function: F) -> F:
    """A helper that is always written out where it is called: in a hot loop, passing arrays is dear."""
    return register_jitable(error_model="numpy", forceinline=True)(function)
