"""Find out which habits a driver really has, from what it does."""

import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
DRIVERS_TEXT = "habits driver: "  # each line that the library prints starts so


def observed(environment: Mapping[str, str]) -> set[str]:
    """Return the habits that the probes show in an environment, which must have a display."""
    command = [sys.executable, PROGRAMS / "probes.py"]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    lines = ran.stdout.splitlines()
    habits = {line for line in lines if not line.startswith(DRIVERS_TEXT)}
    if any(line.startswith(DRIVERS_TEXT) for line in lines):
        habits.add("prints-to-stdout")
    if ran.returncode == -signal.SIGABRT and "while a buffer texture is bound" in ran.stderr:
        habits.add("buffer-texture-crash")
    elif ran.returncode:
        raise RuntimeError(f"the probes failed:\n{ran.stderr}")
    return habits
