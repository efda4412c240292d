"""A test that this machine cannot run is skipped with its remedy, unless `--no-skips` forbids that."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT


@pytest.mark.parametrize(
    ("flags", "code", "summary"), [([], 0, "2 skipped"), (["--no-skips"], 1, "2 errors")]
)
def test_with_no_virtual_screen_and_a_module_that_skips(flags, code, summary, tmp_path):
    for name in ("conftest.py", "helpers.py", "installing.py"):
        shutil.copy(ROOT / "tests" / name, tmp_path)
    (tmp_path / "test_a.py").write_text("def test_a(display): pass")
    (tmp_path / "test_b.py").write_text("import pytest; pytest.importorskip('no_such_module')")
    command = [sys.executable, "-m", "pytest", "-ra", "--golden=.", "--continue-on-collection-errors", *flags]
    ran = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert ran.returncode == code and summary in ran.stdout and "apt-get install xvfb" in ran.stdout
