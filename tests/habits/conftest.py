"""Each test here starts processes on a driver with just the habits that it names."""

import shutil
import subprocess
import sys

import pytest
from helpers import Ran

from habits.environment import PACKAGES, environment
from habits.evidence import PROGRAMS
from habits.names import chosen

HEADERS = "GL/glext.h", "glvnd/libeglabi.h", "glvnd/libglxabi.h", "stdio.h"


def has_compiler_and_headers():
    if not shutil.which("gcc"):
        return False
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    command = ["gcc", "-E", "-x", "c", "-"]
    return subprocess.run(command, input=includes, capture_output=True, text=True).returncode == 0


@pytest.fixture(scope="session")
def outer(display, driver):
    """The environment that habits are added to. The library itself must build wherever this does not skip."""
    if sys.platform != "linux" or not driver.renderer.startswith("llvmpipe"):
        pytest.skip("needs Linux with llvmpipe, which the habits are laid over")
    if not has_compiler_and_headers():
        pytest.skip(f"needs a compiler and glvnd's headers: sudo apt-get install {PACKAGES}")
    return display


@pytest.fixture
def with_habits(outer, mesa):
    """`with_habits("other", without=["rough-sine"])` gives an environment, which has a display."""
    return lambda *names, without=(): environment(chosen(*names, without=without), outer)


@pytest.fixture
def python(tmp_path):
    """`python(variables, words...)` runs in an empty folder. Text is split at spaces; a path stays whole."""

    def run(variables, *parts, code=0):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [part])]
        done = subprocess.run(
            [sys.executable, *words], env=variables, cwd=tmp_path, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == code, done.stdout + done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def glports_on(python):
    """The command, in a process of its own, since a process cannot change its driver."""
    return lambda variables, *parts, code=0: python(variables, "-m glports.tools", *parts, code=code)


@pytest.fixture
def sanitized(glports_on):
    """`sanitized(variables, "gradient srgb")` gives the report on those scenes of programs/right.py."""

    def report(variables, scenes, code=0):
        found = glports_on(variables, "sanitize --json", PROGRAMS / "right.py", scenes, code=code).json
        assert (found["commands"], found["not_run"]) == (len(scenes.split()), [])
        return found

    return report
