"""Each program in examples/ passes against the wheel, and its failure on a planted bug leads to the bug."""

import shutil
import sys

import pytest
from helpers import ROOT
from installing import run

# The file, the change, and what the failure must say.
BUGS = {
    "life": (
        "test_life.py",
        "around == 2 && cells[at.y][at.x] == 1)",
        "around == 2)",
        "At index (0, ",
        "shader>:9",
    ),
    "blur": ("blur.glsl", "0.4,", "0.40004,", "values differ", "blur.glsl:17: imageStore"),
    "prefix_sum": ("scan.comp", "barrier();  // all have read", "", "race: sums[…]", "scan.comp:15"),
}


def test_the_examples(wheel, tmp_path, needs):
    needs("boids")  # compute shaders
    for name, (file, old, new, *_) in BUGS.items():
        for folder in (name, f"wrong_{name}"):
            shutil.copytree(
                ROOT / "examples" / name, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
            )
        path = tmp_path / f"wrong_{name}" / file
        assert old in path.read_text("utf-8")
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    out = run(
        wheel, sys.executable, "-m", "pytest", "--import-mode=importlib", "--tb=short", cwd=tmp_path, code=1
    )
    assert "3 failed, 3 passed" in out and out.count("FAILED wrong_") == 3, out
    assert [words for _, _, _, *said in BUGS.values() for words in said if words not in out] == [], out


@pytest.mark.parametrize("name", BUGS)
def test_checking_takes_under_ten_lines(name):
    source = (ROOT / "examples" / name / f"test_{name}.py").read_text("utf-8")
    assert len(source.partition("\ndef test_")[2].splitlines()) < 10
