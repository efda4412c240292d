"""Python imports this at start-up, in the program that is watched and in every Python that it starts."""

import os
import sys

# Until the path has been put in order, any other import could give a module of the program's.
# ruff: noqa: PTH110, PTH112, PTH120, PTH123, SIM105


def begin(folder: str) -> None:
    earlier = set(sys.modules)
    try:
        from glports.tools.system.search_path import standard_library_first

        with standard_library_first():
            from glports.tools.sanitizer.process.imports import imports_kept_apart
        with imports_kept_apart(earlier):
            from glports.cpu_reference.errors import CannotRun
            from glports.tools.system.requirements import require_library, require_pyopengl

            try:
                require_library("numpy")
                require_library("numba")
                require_pyopengl()
            except CannotRun as error:
                give_up(folder, str(error))
                return
            from glports.tools.sanitizer.process import child

            child.begin(folder)
    except Exception as error:  # as in another Python, which lacks glports
        give_up(folder, f"the sanitizer cannot start in {sys.executable}: {type(error).__name__}: {error}")


def give_up(folder: str, reason: str) -> None:
    """Leave the reason for the parent. A child runs on unwatched, but the program itself is not started."""
    with open(f"{folder}/unfollowed", "w", encoding="utf-8") as file:
        file.write(reason)
    if not os.path.exists(f"{folder}/begun"):
        os._exit(2)


if __name__ == "sitecustomize":
    sys.path[:] = [each for each in sys.path if each != os.path.dirname(__file__)]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # there may be one that this has hidden
    except ImportError:
        pass
    sys.modules.setdefault(__name__, ours)

    if os.path.isdir(shared := os.environ.get("GLPORTS_WATCH", "")):  # or else the run is over
        begin(shared)
