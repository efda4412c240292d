"""Compile with numba, and keep the result so that only the first run waits.

numba's own cache notices an edit only in the file that defines the function. Our kernels call
across files, so the cache lives in a folder named after a hash of every source here.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])


@cache
def cache_folder() -> Path:
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return Path(numba.config.CACHE_DIR or user_cache_path("glports")) / digest.hexdigest()[:16]


def kernel(function: F) -> F:
    """Compile a function that Python calls. Division by zero gives inf or NaN, as on a GPU."""
    compiled = numba.njit(error_model="numpy")(function)
    # The hash does not cover a user's own files, so their code is compiled afresh on every run.
    if function.__module__.startswith("glports.cpu_reference."):
        folder, theirs = str(cache_folder()), numba.config.CACHE_DIR
        numba.config.CACHE_DIR = folder  # read once, on the next line
        with suppress(RuntimeError):  # no writable folder: run without a cache
            compiled.enable_caching()
        numba.config.CACHE_DIR = theirs
    return compiled


def helper(function: F) -> F:
    """Let compiled code call this function. Called from Python it stays plain, and can be debugged."""
    return register_jitable(error_model="numpy")(function)
