"""What counts against --timeout. The clock is a stand-in, so nothing is timed."""

import time
from itertools import count
from types import SimpleNamespace

import pytest

from glports.tools.sanitizer import Settings, Watcher
from glports.tools.sanitizer.explain import launch, timekeeper
from glports.tools.sanitizer.explain.explanation import ExplainOptions, Phase
from glports.tools.sanitizer.explain.recorder import Recorder
from glports.tools.sanitizer.process.parent import ProgramRun

OPTIONS = ExplainOptions(timeout=5)


@pytest.mark.parametrize(
    ("phases", "is_out"), [([], False), ([Phase.RUNNING], True), ([Phase.RUNNING, Phase.COMPILING], False)]
)
def test_the_parent_counts_neither_our_start_nor_our_compiling(phases, is_out, monkeypatch):
    def run_program(*_, is_out_of_time):
        run = ProgramRun(module_results=phases, last_record_time=time.monotonic() - 60)
        run.is_out_of_time = is_out_of_time(run)
        return run

    monkeypatch.setattr(launch, "run_program", run_program)
    assert ("--timeout" in launch.explain_program("mine.py", [], OPTIONS, False).explanation.error) == is_out


class HeldLock:
    """The watcher's lock, as the thread that keeps the time sees it while we work on a call."""

    def acquire(self, blocking):
        return False

    def __enter__(self):
        pass

    def __exit__(self, *_):
        pass


@pytest.mark.parametrize(
    ("is_ours", "is_compiling", "swaps_on", "is_stopped"),
    [
        (False, False, False, True),
        (True, False, False, False),
        (True, False, True, True),
        (True, True, True, False),
    ],
    ids=["the program's work", "ours, after a swap", "ours, for frames without end", "compiling"],
)
def test_the_child_counts_only_the_programs_time(is_ours, is_compiling, swaps_on, is_stopped, monkeypatch):
    stops, watcher = [], Watcher(Settings(), **({"lock": HeldLock()} if is_ours else {}))
    own = Recorder(watcher, OPTIONS, lambda _: None, lambda: stops.append(True))
    own.swaps, seconds = 1, count()
    keeper = timekeeper.Timekeeper(own)
    keeper.on_compile("glports.interpreter" if is_compiling else None)

    def sleep(_):
        own.capture.frame += swaps_on
        own.is_over = next(seconds) > 1000

    monkeypatch.setattr(timekeeper, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: next(seconds)))
    keeper.run()
    assert bool(stops) == is_stopped
