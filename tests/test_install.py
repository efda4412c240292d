"""Installed outside the checkout, as a wheel and from a git URL. The dependencies are those already here."""

import shutil
import subprocess
import sys

import pytest
from helpers import ROOT
from installing import SHIPPED, installed, run


def files_in(root):
    found = (path for name in SHIPPED for path in (root / name).rglob("*.*"))
    return {path.relative_to(root) for path in found if path.suffix != ".pyc" and path.name[0] != "."}


def test_the_wheel_holds_every_file(wheel, source):
    assert files_in(wheel / "glports") == files_in(source)


@pytest.mark.gl
def test_check_passes_from_the_wheel(wheel, tmp_path):
    where = run(wheel, sys.executable, "-c", "import glports.tools as t; print(t.__file__)", cwd=tmp_path)
    assert where.startswith(str(wheel))
    flags = ["check", "instancing", "mass_spring", "--steps", "2", "--report", "r.html"]
    assert " agree" in run(wheel, wheel / "bin/glports", *flags, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.gl
def test_a_git_url_installs_the_same_files(source, wheel, tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    git += ["-c", "commit.gpgsign=false"]
    for words in (["init", "-q"], ["add", *SHIPPED, "*.cfg", "*.toml", "*.md", "LICENSE", "__init__.py"]):
        subprocess.run([*git, *words], check=True)
    subprocess.run([*git, "rm", "-rq", "--cached", "--ignore-unmatch", "build"], check=True)
    subprocess.run([*git, "commit", "-qm", "all"], check=True)
    site = installed(f"git+{source.as_uri()}", tmp_path / "site")
    assert files_in(site / "glports") == files_in(wheel / "glports")
    assert " agree" in run(site, site / "bin/glports", "check", "instancing", "--steps", "2", cwd=tmp_path)


def test_the_nbody_example_passes_against_the_wheel_and_catches_a_slip(wheel, tmp_path, needs):
    needs("boids")  # compute shaders
    example = ROOT / "examples/nbody"
    assert sum(len(path.read_text("utf-8").splitlines()) for path in example.glob("*.*")) < 60
    shutil.copytree(example, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "test_slip.py").write_text(
        "import pathlib, pytest, test_nbody\n"
        "def test_slip(gl_context):\n"
        "    shader = pathlib.Path('nbody.comp')\n"
        "    shader.write_text(shader.read_text().replace('+ 0.1,', '+ 0.1001,'))\n"
        "    with pytest.raises(AssertionError, match='step 1: element'):\n"
        "        test_nbody.test_nbody(gl_context)\n"
    )
    assert "2 passed" in run(wheel, sys.executable, "-m", "pytest", cwd=tmp_path)
