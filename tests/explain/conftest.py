import runpy

import pytest

from glports.tools.explain import telling
from glports.tools.explain.explanation import Wishes
from glports.tools.explain.recorder import CALLS, Recorder
from glports.tools.sanitizer.calls.loaders import intercepted
from glports.tools.sanitizer.passage import Settings
from glports.tools.sanitizer.watcher import Watcher, watching


@pytest.fixture
def explain(gl_context):
    """Return what `glports explain --json` gives for a program that draws in the current context.

    The program runs in this process.
    """

    def run(path, **wishes):
        told, watcher = [], Watcher(Settings())
        recorder = Recorder(watcher, Wishes(**wishes), lambda _, extra: told.append(extra), lambda: None)
        watcher.listeners.append(recorder.on_passage)
        with watching(watcher), intercepted(recorder.on_call, CALLS):
            runpy.run_path(str(path))
            recorder.conclude()
        assert not watcher.report.not_run
        return telling.as_json(told[-1], watcher.report)

    return run
