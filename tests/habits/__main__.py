"""Run a command on a driver with habits. This needs only Python itself, gcc and the headers.

    python3 tests/habits --list
    python3 tests/habits mac -- glports tour
    python3 tests/habits rough-sine unowned-pixels -- glports sanitize mine.py
    python tests/habits other --without rough-sine --prove

The command gets a display of its own if there is none.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# When a folder is run, Python looks for modules inside it. This one is a package, so it needs its parent.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from habits.environment import PACKAGES, CannotBuild, environment
from habits.evidence import observed
from habits.names import HABITS, chosen


@contextmanager
def with_display() -> Iterator[dict[str, str]]:
    """Give this process's environment, with a display in it."""
    if os.environ.get("DISPLAY"):
        yield dict(os.environ)
        return
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}", "XDG_SESSION_TYPE": "x11"}
        finally:
            server.terminate()


def prove(habits: frozenset[str], variables: dict[str, str]) -> None:
    shown = observed(variables)
    if shown != habits:
        sys.exit(f"habits: not shown: {sorted(habits - shown)}; shown unasked: {sorted(shown - habits)}")
    print(f"The driver has shown these habits: {', '.join(sorted(shown))}", file=sys.stderr)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="habits", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a habit, or the set mac or other")
    parser.add_argument("--without", action="append", default=[], metavar="NAME", help="leave a habit out")
    parser.add_argument("--list", action="store_true", help="list the habits, each with its set")
    parser.add_argument("--prove", action="store_true", help="probe for each habit; needs glports installed")
    split = words.index("--") if "--" in words else len(words)
    flags, command = parser.parse_args(words[:split]), words[split + 1 :]
    if flags.list:
        for name, habit in HABITS.items():
            print(f"{name:<27}{habit.set_name or '':<7}{habit.what}")
        return 0
    if not (flags.names and (command or flags.prove)):
        parser.error("name some habits, and then give --prove, or -- and a command")
    try:
        habits = chosen(*flags.names, without=flags.without)
        with with_display() as outer:
            variables = environment(habits, outer)
            if flags.prove:
                prove(habits, variables)
            code = subprocess.call(command, env=variables) if command else 0
    except CannotBuild as error:
        parser.exit(2, f"{error}habits: the library could not be built. It needs {PACKAGES}\n")
    except (ValueError, OSError) as error:
        parser.exit(2, f"habits: {error}\n")
    return code if code >= 0 else 128 - code  # a signal is reported as a shell would report it


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
