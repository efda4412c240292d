"""The habits themselves. The other tests here would prove nothing if a habit did not take effect."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

from habits.environment import LIBRARY, environment
from habits.evidence import PROGRAMS, observed
from habits.names import HABITS, SETS, chosen

COMMAND = Path(__file__).parent
# Together, these have every habit on once and off several times.
MIXTURES = [
    ("mac",),
    ("other",),
    ("points-cut-to-whole", "wrong-sine"),
    ("points-rounded-to-eighths",),
]


def test_the_mixtures_leave_no_habit_out():
    assert set().union(*(chosen(*names) for names in MIXTURES)) == HABITS.keys()


@pytest.mark.parametrize("names", MIXTURES, ids="+".join)
def test_the_probes_see_just_the_habits_that_are_on(names, with_habits):
    assert observed(with_habits(*names)) == chosen(*names)


@pytest.mark.slow
@pytest.mark.parametrize("name", HABITS)
def test_each_habit_takes_effect_alone(name, with_habits):
    # No query is newer than a context of OpenGL 4.5, and Mesa offers 4.5 only with all of its extensions.
    names = {name, "version-4-1"} if name in ("newer-queries-refused", "few-extensions") else {name}
    assert observed(with_habits(*names)) == names


def test_the_habits_of_an_outer_environment_are_switched_off(with_habits):
    assert observed(environment([], with_habits("mac", "rough-sine"))) == set()


def test_a_shader_keeps_its_text_and_its_line_numbers(with_habits, python):
    variables = with_habits("rough-sine", "rough-normalize", "points-cut-to-whole")
    is_unchanged, log = python(variables, PROGRAMS / "texts.py").json
    assert is_unchanged and log.startswith("0:4(") and "undeclared" in log


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("mac rough-sin", "no habit or set called 'rough-sin'"),
        ("mac --without no_egl", "no habit or set called 'no_egl'"),
        ("mac other", "points-cut-to-eighths and points-rounded-to-whole exclude each other"),
        ("rough-sine wrong-sine", "rough-sine and wrong-sine exclude each other"),
    ],
)
def test_the_command_refuses_what_no_driver_can_be(words, message, python):
    ran = python(None, COMMAND, words, "-- echo it ran", code=2)
    assert message in ran.err and not ran.out


def test_the_library_itself_refuses_an_unknown_name(with_habits, tmp_path):
    variables = with_habits() | {"GLPORTS_HABITS": "rough-sine,rough"}
    command = [sys.executable, "-c", f"import ctypes; ctypes.CDLL({LIBRARY!r})"]
    ran = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == -signal.SIGABRT and ran.stderr.endswith("there is no habit called rough\n")


def test_the_command_passes_on_the_habits_and_the_exit_code(with_habits):
    command = [sys.executable, COMMAND, "mac", "--", "sh", "-c", "echo $GLPORTS_HABITS; exit 7"]
    ran = subprocess.run(command, env=with_habits("other"), capture_output=True, text=True)
    assert (ran.returncode, set(ran.stdout.strip().split(","))) == (7, SETS["mac"])


def test_the_proof_fails_when_a_habit_does_not_show(with_habits, python):
    """No query is newer than llvmpipe's own version."""
    ran = python(with_habits(), COMMAND, "newer-queries-refused --prove -- echo it ran", code=1)
    assert "not shown: ['newer-queries-refused']" in ran.err and not ran.out


@pytest.mark.slow
def test_processes_that_build_at_once_share_one_library(with_habits, tmp_path):
    variables = with_habits() | {"XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, COMMAND, "rough-sine", "--prove"]
    builders = [subprocess.Popen(command, env=variables) for _ in range(3)]
    assert [each.wait() for each in builders] == [0, 0, 0]
    assert len(list((tmp_path / "glports-ci").iterdir())) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", SETS)
def test_the_ci_script_runs_any_command_with_a_set_on(name, with_habits):
    variables = {key: value for key, value in with_habits().items() if key != "DISPLAY"}
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    command = [ROOT / ".ci/on", f"{name}-habits", "--", "printenv", "GLPORTS_HABITS"]
    ran = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert set(ran.stdout.strip().split(",")) == SETS[name] and "has shown these habits" in ran.stderr
