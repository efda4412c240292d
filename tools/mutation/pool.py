"""Trials in child processes, so that one which hangs or crashes takes nothing else down."""

import multiprocessing
import os
import tempfile
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pebble import ProcessExpired, ProcessPool

from glports.tools.mutation import worker
from glports.tools.terminal import progress

PATIENCE = 120.0  # seconds for one trial. The longest take about a twentieth of that on a software renderer
HUNG, CRASHED = "the check hung", "the check crashed"


def run_trials(
    trial: Callable[..., str | None],
    arguments: Sequence[tuple[Any, ...]],
    labels: Sequence[str],
    flags: Namespace,
) -> list[str | None]:
    """`trial(folder, *arguments)` for each, in order. The folder is for its files."""
    # One process a core already, so llvmpipe's own threads would only get in each other's way.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    # Spawned: after a fork, both a GL context and numba's threads are broken.
    pool = ProcessPool(
        min(flags.jobs or os.cpu_count() or 1, len(arguments)) or 1,
        initializer=worker.start,
        initargs=(flags.device, flags.hidden_window),
        context=multiprocessing.get_context("spawn"),
    )
    with tempfile.TemporaryDirectory() as folder, progress() as bar:
        try:
            futures = [pool.schedule(trial, [Path(folder), *each], timeout=PATIENCE) for each in arguments]
            task, outcomes = bar.add_task("", total=len(futures)), []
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
