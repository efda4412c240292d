"""Share a simulator's kernel among threads. Kernels release the GIL, so plain threads will do.

numba's own `parallel=True` takes several times as long to compile, and its idle threads spin, which
starves a software renderer on the same cores.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba

HELPERS = ThreadPoolExecutor(os.cpu_count())
LEAST_WORK = 100_000  # nanoseconds for one thread, roughly. Waking another costs about half of that


def threads_for(count: int, cost: float) -> int:
    """How many it pays to use, where one item takes about `cost` nanoseconds.

    NUMBA_NUM_THREADS and numba.set_num_threads() limit them.
    """
    worth = min(int(count * cost / LEAST_WORK), count)
    return min(worth, numba.get_num_threads()) if worth > 1 else 1


def in_parallel(kernel: Callable[..., None], count: int, cost: float, *arguments: Any) -> None:
    """Run `kernel(first, end, *arguments)` over range(count). One item takes about `cost` nanoseconds."""
    threads = threads_for(count, cost)
    cuts = [count * n // threads for n in range(threads + 1)]
    others = [HELPERS.submit(kernel, cuts[n], cuts[n + 1], *arguments) for n in range(1, threads)]
    kernel(0, cuts[1], *arguments)
    for other in others:
        other.result()
