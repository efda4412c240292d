"""Trials in child processes, so that one which hangs or crashes takes nothing else down."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pebble import ProcessExpired, ProcessPool

from glports.tools.mutation import worker
from glports.tools.system.device import Device
from glports.tools.system.terminal import progress

PATIENCE = 120.0  # seconds for one trial. The longest take about a twentieth of that on a software renderer
HUNG, CRASHED = "the check hung", "the check crashed, or lost its context"


@dataclass(frozen=True)
class Workers:
    """Where trials run, and in how many processes. By default there is one for each core."""

    device: Device
    jobs: int | None = None

    def run(
        self,
        trial: Callable[..., str | None],
        arguments: Sequence[tuple[Any, ...]],
        labels: Sequence[str],
    ) -> list[str | None]:
        """`trial(folder, *arguments)` for each, in order. The folder is for its files."""
        # One process a core already, so llvmpipe's own threads would only get in each other's way.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        # Spawned: after a fork, both a GL context and numba's threads are broken.
        pool = ProcessPool(
            min(self.jobs or os.cpu_count() or 1, len(arguments)) or 1,
            initializer=worker.start,
            initargs=(self.device.number, self.device.hidden_window),
            context=multiprocessing.get_context("spawn"),
        )
        with tempfile.TemporaryDirectory() as folder, progress() as bar:
            try:
                futures = [
                    pool.schedule(trial, [Path(folder), *each], timeout=PATIENCE) for each in arguments
                ]
                task = bar.add_task("", total=len(futures))
                outcomes = []
                for future, label in zip(futures, labels, strict=True):
                    bar.update(task, description=label)
                    try:
                        outcomes.append(future.result())
                    except TimeoutError:
                        outcomes.append(HUNG)
                    except ProcessExpired:
                        outcomes.append(CRASHED)
                    bar.advance(task)
                return outcomes
            finally:
                pool.stop()
                pool.join()
