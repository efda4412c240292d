"""Which tests are run: the marks that choose them, and the skips that `--no-skips` forbids."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

MARKED = """import pytest
def test_plain(): pass
def test_fixture(needs): pass
@pytest.mark.gl
def test_by_hand(): pass
@pytest.mark.slow
def test_slow(): pass
@pytest.mark.slow
def test_slow_fixture(gl_context): pass
"""
NO_LIBRARY = "import glports.ports.support.libraries as found\nfound.loads = lambda library: False\n"


@pytest.fixture
def pytest_with(tmp_path):
    """pytest with our conftest.py, in a folder that holds the given files, and with nothing on the PATH."""

    def run(*flags, **files):
        for name in ("conftest.py", "helpers.py", "installing.py"):
            shutil.copy(ROOT / "tests" / name, tmp_path)
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        command = [sys.executable, "-m", "pytest", "-ra", "--golden=.", *flags]
        environment = os.environ | {"PATH": ""}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("flags", "code", "summary"), [([], 0, "2 skipped"), (["--no-skips"], 1, "2 errors")]
)
def test_with_no_models_and_a_module_that_skips(flags, code, summary, pytest_with):
    files = {
        "test_a": "def test_a(models): pass",
        "test_b": "import pytest; pytest.importorskip('no_such_module')",
    }
    ran = pytest_with("--continue-on-collection-errors", *flags, **files)
    assert ran.returncode == code and summary in ran.stdout and "needs --models DIR" in ran.stdout


def test_with_no_virtual_screen(pytest_with, linux):
    ran = pytest_with(test_a="def test_a(display): pass")
    assert "1 skipped" in ran.stdout and "apt-get install xvfb" in ran.stdout


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [("not gl", ["plain"]), ("gl", ["fixture", "by_hand"]), ("slow and gl", ["slow_fixture"])],
)
def test_a_fixture_brings_the_mark_and_slow_tests_stay_out_unless_named(expression, chosen, pytest_with):
    ran = pytest_with("-q", "--collect-only", "-m", expression, test_a=MARKED)
    assert re.findall(r"::test_(\w+)", ran.stdout) == chosen


def test_with_no_opengl_a_marked_test_fails_with_the_remedy(pytest_with, linux):
    ran = pytest_with(test_a=NO_LIBRARY + MARKED)
    assert "1 passed, 2 deselected, 2 errors" in ran.stdout and "apt-get install libgl1" in ran.stdout
