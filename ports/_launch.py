"""For copies of the ports of glports 0.1, which open with `from _launch import launch`."""

import runpy
import sys
from pathlib import Path


def launch(script: str) -> None:
    """Run the port that has this script's name."""
    sys.argv[1:1] = ["run", Path(script).stem]
    runpy.run_module("glports.tools", run_name="__main__")
