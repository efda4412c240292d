"""The head of an exported main.py, which stands before its imports of `.support`."""

import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

FOLDER = Path(__file__).resolve().parent
# Run as a script or loaded by its path, this file is in no package. It is then given one of its own,
# so that `.support` is always the folder beside it, and never another export's.
if str(Path(__file__).parent) not in getattr(sys.modules.get(__package__ or ""), "__path__", ()):
    __package__ = f"export_{abs(hash(FOLDER))}"
    __spec__ = ModuleSpec(f"{__package__}.main", None)
    sys.modules.setdefault(__package__, ModuleType(__package__)).__path__ = [str(FOLDER)]
