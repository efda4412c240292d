"""Compile with numba. A *kernel* is called from Python, and a *helper* from compiled code."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba import extending

from glports.cpu_reference.compiling.cache import CompileCache
from glports.cpu_reference.compiling.drafts import Drafting

F = TypeVar("F", bound=Callable[..., Any])


HERE = "glports.cpu_reference."
# Nothing calls these functions from C, and the wrapper for that takes time to compile.
OF_KERNELS = {"error_model": "numpy", "no_cfunc_wrapper": True}
OF_HELPERS = {**OF_KERNELS, "pipeline_class": Drafting}


def kernel(function: F, **options: bool) -> F:
    """Compile a function that Python calls. Division by zero gives inf or NaN, as on a GPU."""
    compiled = numba.njit(**OF_KERNELS, nogil=True, **options)(function)
    # The cache would miss an edit to a user's own files, so their code is compiled afresh on every run.
    if function.__module__.startswith(HERE):
        compiled._cache = CompileCache(function)
    return compiled


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so can do without numba's reference counts. Those are atomic
    operations, and cost more than the arithmetic wherever a helper is handed an array."""
    return kernel(function, _nrt=False)


def helper(function: F) -> F:
    """Let compiled code call this function. Called from Python it stays plain, and can be debugged."""
    return extending.register_jitable(**OF_HELPERS)(function)


def inlined(function: F) -> F:
    """A helper that is always written out where it is called: in a hot loop, passing arrays is dear."""
    return extending.register_jitable(**OF_HELPERS, forceinline=True)(function)


def lean_helper(function: F) -> F:
    """A helper of a lean kernel that is too large to be written out at each call."""
    return extending.register_jitable(**OF_HELPERS, _nrt=False)(function)


def overload(function: Callable[..., Any]) -> Callable[[F], F]:
    """Decorates what chooses a helper to stand for `function`, by the types of the arguments."""
    return extending.overload(function, strict=False, jit_options=OF_HELPERS)
