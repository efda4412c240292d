"""The sanitizer: it runs a program's draws and dispatches on the CPU too, and reports their faults.

A command goes through the packages once, in one direction:

    intercept (see the call) -> snapshot (copy what it is given) -> hazards (between commands) -> report

watcher.py and command_run.py drive those. process/ does so in a child process, and explain/ finds why a
picture is blank. docs/architecture.md has the whole way.

Code outside this package imports only the names below. Nothing in it imports OpenGL.GL, because a program may
have settings to make before it does that itself.
"""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING

# A name's module is imported on first use, so that a process which only starts a child never waits for numba.
NAMES_BY_MODULE = {
    "block": ("read_texture", "sanitize"),
    "explain.launch": ("ExplainOptions", "explain_program"),
    "findings": ("NOTHING_SEEN", "UNSEEN_WORK", "WITHHELD", "Finding", "FindingKind", "Report"),
    "hazards.leaks": ("deleted_on_failure",),
    "numpy_reference": ("NumpyReference",),
    "process.parent": ("ChildOptions", "run_program"),
    "recent_stores": ("RecentStores",),
    "report.tracing": ("Assignment",),
    "settings": ("Policy", "Settings"),
    "snapshot.programs": ("keep_sources",),
    "watcher": ("Watcher",),
}

if TYPE_CHECKING:
    from .block import read_texture, sanitize
    from .explain.launch import ExplainOptions, explain_program
    from .findings import NOTHING_SEEN, UNSEEN_WORK, WITHHELD, Finding, FindingKind, Report
    from .hazards.leaks import deleted_on_failure
    from .numpy_reference import NumpyReference
    from .process.parent import ChildOptions, run_program
    from .recent_stores import RecentStores
    from .report.tracing import Assignment
    from .settings import Policy, Settings
    from .snapshot.programs import keep_sources
    from .watcher import Watcher
else:

    def __getattr__(name: str) -> object:
        for module, names in NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
