"""One benchmark, in a process of its own: a driver's and Taichi's threads can be set only at the start."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from operator import itemgetter
from typing import Any

import numba

from glports.cpu_reference.errors import CannotRun
from glports.tools.bench.rows import ROWS, Row
from glports.tools.bench.timing import Wrong, milliseconds
from glports.tools.system.device import Device
from glports.tools.system.pool import Died, in_children


def measured(name: str, threads: int, device: Device) -> dict[str, Any]:
    tasks = iter([(name, (name, threads, device))])
    [(_, answer)] = in_children(measurer, 1, lambda child: next(tasks, None))
    if isinstance(answer, Died):
        raise CannotRun(answer.how)
    if isinstance(answer, Exception):
        raise answer
    return answer


@contextmanager
def measurer(on_step: Callable[[], None]) -> Iterator[Callable[..., Any]]:
    yield in_child


def in_child(name: str, threads: int, device: Device) -> dict[str, Any] | Wrong:
    os.dup2(2, 1)  # the peers print banners, and standard output is for the results
    os.environ["LP_NUM_THREADS"] = str(threads)
    numba.set_num_threads(threads)
    try:
        return measure(ROWS[name], device) | {"threads": threads, "peak_mb": peak_megabytes()}
    except Wrong as error:
        return error


def measure(row: Row, device: Device) -> dict[str, Any]:
    with ExitStack() as stack:
        if row.gl:
            from glports.ports.support.target import target  # these load OpenGL
            from glports.tools.bench.gl_sides import FRAME, gpu_figures
            from glports.tools.system.contexts import chosen_device

            driver = stack.enter_context(chosen_device(device))
            stack.enter_context(target(FRAME))
        sides = row.sides(device) if row.of_commands else row.sides()
        figures = [side.megabytes for side in sides] if sides[0].megabytes else milliseconds(sides)
        timed = list(zip(figures, sides, strict=True))
        if row.in_pairs:
            pairs = (timed[n : n + 2] for n in range(0, len(timed), 2))
            timed = max(pairs, key=lambda pair: pair[0][0] / pair[1][0])
        our_time, ours = max(timed[row.ours], key=itemgetter(0))
        other_time, other = min(timed[row.ours.stop :], key=itemgetter(0))
        ratio = our_time / other_time if row.cost else other_time / our_time
        found = {
            "ratio": ratio,
            "unit": "MB" if ours.megabytes else "ms",
            "ours_ms": our_time,
            "other_ms": other_time,
            "ours": ours.name,
            "other": other.name,
        }
        met = (row.least or 0) <= ratio <= (row.most or ratio) if row.least or row.most else None
        on_gpu = gpu_figures(ours) if ours.on_gpu and not driver.software else {}
        return found | on_gpu | {"met": met, "renderer": str(driver) if row.gl else None}


def peak_megabytes() -> float | None:
    """Of the whole process: both sides, and the twin that checked them."""
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
