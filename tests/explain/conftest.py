import runpy

import pytest

from glports.tools.sanitizer import Settings, Watcher
from glports.tools.sanitizer.explain import messages
from glports.tools.sanitizer.explain.explanation import ExplainOptions
from glports.tools.sanitizer.explain.recorder import FAMILIES, Recorder
from glports.tools.sanitizer.intercept.loaders import intercepted


@pytest.fixture
def explanation(gl_context):
    """Return the explanation and the report of a program that draws in this process's current context."""

    def run(path, **options):
        sent, watcher = [], Watcher(Settings())
        recorder = Recorder(watcher, ExplainOptions(**options), sent.append, lambda: None)
        watcher.listeners.append(recorder.on_command)
        with watcher.watching(), intercepted(recorder.on_call, FAMILIES):
            runpy.run_path(str(path))
            recorder.finish()
        assert not watcher.report.not_run, watcher.report.not_run[0]
        return sent[-1], watcher.report

    return run


@pytest.fixture
def explain(explanation):
    """Return what `glports explain --json` gives for such a program."""
    return lambda path, **options: messages.as_json(*explanation(path, **options))
