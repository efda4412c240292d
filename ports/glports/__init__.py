"""Says what to do when a port is run by a Python that is not set up for it.

Python looks in a script's own folder first. So `python ports/NAME.py` finds this in place of glports, and
this hands over to the real one if there is one. A copy of a port needs nothing of the kind.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

PORTS = Path(__file__).resolve().parents[1]


def stop(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


def hand_over() -> None:
    whole_path = sys.path.copy()
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != PORTS]
    del sys.modules["glports"]
    if not all(find_spec(name) for name in ("glports", "numba", "OpenGL", "glfw")):
        script = Path(sys.argv[0]).resolve()
        python = PORTS.parent / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        stop(
            f"glports is not set up for this Python. This sets it up and runs the port:\n"
            f"    python3 {PORTS.parent / 'tools' / 'start.py'} run {script.stem}\n"
            f"From then on, this works too:\n"
            f"    {python} {script}"
        )
    import_module("glports")
    sys.path[:] = whole_path

    from glports.cpu_reference.errors import CannotRun
    from glports.ports.support.libraries import require_opengl

    try:
        require_opengl()
    except CannotRun as error:
        stop(f"glports: {error}")


if __name__ == "glports":
    hand_over()
