"""A port is a program: it can be copied anywhere, changed, run and checked."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PORTS_LATER_ONES_SLOW, ROOT
from installing import run
from PIL import Image

from glports.tools.catalog import entry as catalog
from glports.tools.catalog import find, loading

DRAW = "    def draw(self, camera: Camera) -> None:\n"
NO_GREEN = DRAW, DRAW + "        GL.glColorMask(True, False, True, True)\n"
# One bug in the step of each port, and a small scene that shows it.
BUGS = {
    "boids": ("few", "self.tick))", "self.tick + 1))"),
    "boids_grid": ("huddle", "*self.box)", "*(1.1 * self.box - 2))"),
    "cape": ("cards", "params.thickness)", "1.1 * params.thickness)"),
    "cloth_xpbd": ("crumpled", "in self.colours:", "in self.colours[::-1]:"),
    "herd": ("cards", '["rate"], rate)', '["rate"], 1.01 * rate)'),
    "smoke": ("swatches", "shared_params(self.params)", "shared_params(self.params._replace(dt=0.051))"),
    "sparks": ("cards", "getattr(surface, name))", "1.1 * getattr(surface, name))"),
    "cloth": ("rag", "u.floor)", "u.floor + 0.01)"),
    "instancing": ("gusts", "VertexAttribDivisor(1, 1)", "VertexAttribDivisor(1, 2)"),
    "mass_spring": ("patch", "*self.params.gravity)", "0, 0, 0)"),
    "mass_spring_volume": ("lump", "p.floor)", "p.floor + 0.01)"),
    "particles": ("motes", "GL.GL_SRC_ALPHA, GL.GL_ONE", "GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA"),
    "particles_gpu": ("flood", '["dt"], self.params.dt', '["dt"], 1.001 * self.params.dt'),
    "particles_quads": ("motes", "self.params.size)", "1.1 * self.params.size)"),
    "skinning": ("shards", "joints.transpose(0, 2, 1)", "joints"),
    "skinning_compute": ("cards", "(self.weights, pose.weights)", "(self.weights, -pose.weights)"),
    "skinning_deferred": ("anatomy", "params.roundness)", "0.5)"),
}


def copy_of(port, path, *change):
    source = (ROOT / "ports" / f"{port}.py").read_text("utf-8")
    assert not change or change[0] in source
    Path(path).write_text(source.replace(*change) if change else source, "utf-8")
    return Path(path)


@pytest.mark.parametrize("port", PORTS_LATER_ONES_SLOW)
def test_a_copy_runs_from_the_wheel_and_is_judged_by_the_originals_twin(port, wheel, tmp_path, needs):
    needs(port)
    scene, *bug = BUGS[port]
    copy_of(port, tmp_path / "edited.py", *NO_GREEN)
    flags = "--headless", "--scene", scene, "--steps", "2", "--size", "64x48", "--screenshot", "a.png"
    run(wheel, sys.executable, "edited.py", *flags, cwd=tmp_path)
    red, green, _ = np.array(Image.open(tmp_path / "a.png")).reshape(-1, 3).T
    assert red.any() and len(set(green)) == 1

    copy_of(port, tmp_path / "right.py")
    copy_of(port, tmp_path / "wrong.py", *bug)
    flags = "--scene", scene, "--variant", find(port).spec.default_variant, "--steps", "3"
    out = run(wheel, wheel / "bin/glports", "check", "right.py", "wrong.py", *flags, cwd=tmp_path, code=1)
    assert "1 of 2 disagree" in out and f"wrong ({flags[3]}, {scene}):" in out


@pytest.mark.gl
def test_a_copy_takes_every_kind_of_flag_and_shares_states_with_its_original(glports):
    Path("my folder").mkdir()
    mine = copy_of("mass_spring", "my folder/my-sheet.py")
    glports("run", mine, "--headless --count 16 --steps 2 --set stiffness=5 --record a.gif --save a.npz")
    glports("run mass_spring --headless --load a.npz --steps 2 --save stock.npz")
    glports("run", mine, "--headless --load a.npz --steps 2 --save mine.npz")
    np.testing.assert_equal(dict(np.load("mine.npz")), dict(np.load("stock.npz")))
    glports("check", mine, "--cpu --load mine.npz --steps 1")
    assert not list(Path().rglob("__pycache__"))


@pytest.mark.gl
def test_a_failing_copy_gives_a_replay_that_runs_the_copy(glports):
    scene, *bug = BUGS["mass_spring"]
    out = glports("check", copy_of("mass_spring", "mine.py", *bug), "--scene", scene, code=1).out
    glports(*map(Path, shlex.split(out.partition("replay: glports ")[2].splitlines()[0])), code=1)


@pytest.mark.gl
def test_a_copy_as_windows_saves_it(glports):
    path = copy_of("mass_spring", "mine.py")
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    glports("check mine.py --scene patch")
    glports("export mine.py out")


@pytest.mark.gl
def test_a_copy_finds_its_own_shaders_and_modules_beside_it(glports):
    source = (ROOT / "shaders/mass_spring/step.vert").read_text("utf-8")
    Path("mine.vert").write_text(source.replace("0.5 * acc", "0.6 * acc"))
    Path("my_names.py").write_text('STEP = "mine.vert"\n')
    path = copy_of("mass_spring", "mine.py", '"mass_spring/step.vert"', "STEP")
    source = path.read_text("utf-8")
    path.write_text(source.replace("import numpy", "from my_names import STEP\nimport numpy"), "utf-8")
    glports("check mine.py --scene patch", code=1)
    glports("export mine.py out")
    assert "0.6 * acc" in Path("out/shaders/mine.vert").read_text()
    subprocess.run([sys.executable, "main.py", "--steps", "1"], cwd="out", check=True)


BROKEN = {
    "a syntax error": ("class MassSpring:", "class MassSpring", "SyntaxError"),
    "a missing import": ("import numpy as np", "import nmupy as np", "No module named 'nmupy'"),
    "an exit": ("PICK_RADIUS = 12", "raise SystemExit(3)", "SystemExit"),
    "no PORT": ("PORT: PortSpec", "OTHER: PortSpec", "has no PORT"),
    "an unknown reference": ('reference="mass_spring"', 'reference="mine"', "unknown reference 'mine'"),
    "an unknown default": ('default_variant="feedback"', 'default_variant="x"', "unknown default_variant"),
    "a bare class": ("Variant(MassSpring)", "MassSpring", "must be a `Variant"),
    "an exception in a step": ("self.tick += 1", "self.tock += 1", "AttributeError"),
}


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.gl
def test_a_broken_file_is_one_line_that_names_it(fault, glports):
    *change, named = BROKEN[fault]
    copy_of("mass_spring", "mine.py", *change)
    for command in ("check", "run"):
        error = glports(command, "mine.py --headless --steps 1 --scene patch", code=2).err.splitlines()[-1]
        assert error.startswith("glports: ") and "mine.py" in error and named in error


@pytest.fixture
def ports_folder(tmp_path, monkeypatch):
    """In place of ports/, with one stock port in it."""
    (folder := tmp_path / "ports").mkdir()
    shutil.copy(ROOT / "ports/mass_spring.py", folder)
    for module in (catalog, loading):
        monkeypatch.setattr(module, "PORTS", folder)
    return folder


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.gl
def test_a_broken_file_in_ports_leaves_the_others_working(fault, ports_folder, glports):
    *change, named = BROKEN[fault]
    copy_of("mass_spring", ports_folder / "broken.py", *change)
    copy_of("mass_spring", ports_folder / "my_sheet.py")
    ran = glports("check --scene patch")
    assert (ran.out + ran.err).count(named) == 1 and "all 2 agree" in ran.out
    assert {"mass_spring", "my_sheet"} <= {each["port"] for each in glports("list --json").json}
    assert "my_sheet" in glports("doctor").out


def test_a_copy_that_keeps_its_first_camera_fails(glports, needs):
    needs("smoke", "uploaded")
    source = (ROOT / "ports/smoke.py").read_text("utf-8")
    kept = 'self.particles.draw_sprites(vars(self).setdefault("first", camera))'
    Path("mine.py").write_text(source.replace("self.particles.draw_sprites(camera)", kept), "utf-8")
    assert "pixel" in glports("check mine.py --variant uploaded --scene swatches", code=1).out
