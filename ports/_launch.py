"""Makes `python ports/NAME.py ...` mean `glports run NAME ...`.

A port calls this ahead of its imports, so that it works with nothing installed, if only to say so.
"""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path


def launch(script: str) -> None:
    port = Path(script).resolve()
    if not all(find_spec(name) for name in ("glports", "numba", "OpenGL", "glfw")):
        checkout = port.parents[1]
        python = checkout / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        print(
            f"glports is not set up for this Python. This sets it up and runs the port:\n"
            f"    python3 {checkout / 'tools' / 'start.py'} run {port.stem}\n"
            f"From then on, this works too:\n"
            f"    {python} {port}",
            file=sys.stderr,
        )
        sys.exit(2)
    sys.argv[1:1] = ["run", port.stem]
    runpy.run_module("glports.tools", run_name="__main__")
