"""Whatever stops a run ends it with exit 2, and a message that names the cause."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PORTS_LATER_ONES_SLOW, ROOT, on_gl

from glports.ports.support.glsl import STOCK
from glports.tools import start
from glports.tools.cli.arguments import parser

MACOS = {"MESA_GL_VERSION_OVERRIDE": "4.1FC", "MESA_GLSL_VERSION_OVERRIDE": "410"}


@pytest.mark.parametrize(
    ("command", "named"),
    [
        on_gl("run teapot", "unknown port 'teapot'; choose from: boids"),
        on_gl("check instancing --variant fast", "choose from: loop, instanced"),
        on_gl("check --variant fast", "no port has the variant 'fast'"),
        on_gl("run boids --scene moon", "unknown scene of boids 'moon'"),
        on_gl("run mass_spring --set stifness=2", "unknown parameter 'stifness'"),
        on_gl("run mass_spring --set stiffness=nan", "stiffness takes a number from 0"),
        on_gl("run mass_spring --set stiffness=-1", "stiffness takes a number from 0"),
        on_gl("run mass_spring --set gravity=1,2", "gravity takes 3 numbers"),
        ("run mass_spring --set gravity", "takes a name, = and a value"),
        ("run boids --count 0", "1 or more"),
        ("run boids --cpu --count 99999999999", "past the limit for boids"),
        on_gl("run instancing --headless --count 99999999999", "past the limit for instancing"),
        ("run cloth --cpu --set dt=0.5", "dt=0.5 is unstable"),
        ("run particles_quads --cpu --set columns=1.5", "takes a whole number"),
        ("run particles_quads --cpu --atlas a.png", "a.png is missing"),
        ("run skinning_deferred --cpu --set show=all", "choose from: lit"),
        ("bench fastest", "unknown benchmark"),
        ("run instancing --size 12", "such as 1280x720"),
        on_gl("run instancing --headless --size 999999x9", "GL_MAX_RENDERBUFFER_SIZE"),
        ("run instancing --headless --size 16384x16384", "the limit is 134,217,728 pixels"),
        on_gl("run instancing --headless --size 16384x8 --record s.webp", "16,383 pixels a side"),
        on_gl("run instancing --size 16384x8 --record s.webp", "16,383 pixels a side"),
        on_gl("run instancing --size 99999x9", "a window's limit"),
        on_gl("run instancing --headless --steps 0 --record s.gif", "no frame to record"),
        on_gl("check instancing --size 8192x8192", "the limit for a check"),
        ("run instancing --screenshot a.txt", "ends in .png"),
        ("run instancing --cpu --screenshot a.png", "does not go with --cpu"),
        on_gl("run instancing --headless --device 99", "there is no device 99"),
        on_gl("run instancing --model a.glb", "takes no --model"),
        on_gl("run skinning --model a.glb", "there is no file a.glb"),
        on_gl("run boids --load a.npz", "cannot read a.npz"),
        on_gl("check instancing --steps 0", "at least one step"),
        ("check instancing --slack 0.5", "1 or more"),
        on_gl("check instancing --shader instancing/a.vert=b", "unknown shader slot"),
        on_gl("check instancing --shader instancing/drop.frag=b", "cannot read the shader b"),
    ],
)
def test_a_bad_word(command, named, glports):
    ran = glports(command, code=2)
    assert named in ran.err and not ran.out


@pytest.mark.parametrize("command", ["check instancing", "run instancing --headless"])
@pytest.mark.gl
def test_a_shader_that_nothing_loads(command, glports):
    flag = Path(f"--shader=boids/boid.frag={STOCK / 'boids/boid.frag'}")
    assert "nothing here loads boids/boid.frag" in glports(command, flag, code=2).err


@pytest.mark.parametrize(
    ("slot", "old"),
    [("instancing/instanced.vert", "shade(a_size)"), ("instancing/corner.glsl", "CORNERS[gl")],
)
@pytest.mark.gl
def test_a_compile_error_gives_file_and_line_through_includes(slot, old, glports, edited):
    flag = edited(slot, old, "typo + " + old)
    path = Path(str(flag).split("=")[2])
    line = path.read_text("utf-8").partition("typo")[0].count("\n") + 1
    assert f"{path}:{line}:" in glports("check instancing", flag, code=2).err


def test_damaged_states(glports):
    glports("run mass_spring --cpu --count 9 --steps 1 --save good.npz")
    good = dict(np.load("good.npz"))
    Path("cut.npz").write_bytes(Path("good.npz").read_bytes()[:-200])
    assert "cut.npz is cut off" in glports("run mass_spring --cpu --load cut.npz", code=2).err
    assert "a state of mass_spring, not of boids" in glports("run boids --cpu --load good.npz", code=2).err
    for change, named in (
        ({"format_version": 99}, "needs a newer glports"),
        ({"position": good["position"].astype(float)}, "'position' must be float32"),
        ({"velocity": good["velocity"] * np.nan}, "NaN"),
        ({"fixed/links": good["fixed/links"] + 9}, "a link names a mass that does not exist"),
        ({"mass": np.array([{}])}, "damaged"),
    ):
        np.savez("bad.npz", **good | change)
        assert named in glports("run mass_spring --cpu --load bad.npz", code=2).err


def has_a_loop_cap(glports):
    return any("loops" in fault for fault in glports("doctor --json").json["faults"])


def test_a_flock_past_the_loop_cap_is_refused(glports, needs):
    needs("boids")
    if not has_a_loop_cap(glports):
        pytest.skip("not run: it needs a driver that ends long loops, as Mesa 22's llvmpipe does")
    ran = glports("run boids --headless --count 70000 --steps 1", code=2)
    assert "silently ends a shader's loops" in ran.err and "the most is 65,024" in ran.err


@pytest.mark.slow
def test_a_flock_that_large_is_right_where_there_is_no_loop_cap(glports, needs):
    """It takes a software renderer minutes."""
    needs("boids")
    code = 2 if has_a_loop_cap(glports) else 0
    glports("check boids --scene flock --variant batched --count 70000 --steps 1", code=code)


def python(*words, cwd, **variables):
    blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    return subprocess.run(
        [sys.executable, *words], cwd=cwd, env=blind | variables, capture_output=True, text=True
    )


def test_under_the_version_of_macos_the_old_ports_run_and_the_new_say_why_not(tmp_path, mesa):
    ran = python(
        "-m", "glports.tools", "check", "--steps", "1", "--count", "20", cwd=tmp_path, **MACOS, **mesa
    )
    assert ran.returncode == 0 and "not run: boids (batched) needs OpenGL 4.3" in ran.stdout
    assert "mass_spring: ok" in ran.stdout
    flags = "--headless", "--count", "20", "--steps", "1"
    ran = python(ROOT / "ports/skinning.py", *flags, cwd=tmp_path, **MACOS, **mesa)
    assert ran.returncode == 0 and "skinning (buffer_textures" in ran.stderr
    ran = python(ROOT / "ports/boids.py", "--headless", cwd=tmp_path, **MACOS, **mesa)
    assert ran.returncode == 2 and ran.stderr.count("\n") == 1 and "this driver offers 4.1" in ran.stderr


def test_too_old_a_driver_and_none_at_all(tmp_path, mesa):
    for variables, named in (
        (mesa | {"MESA_GL_VERSION_OVERRIDE": "3.0"}, "too old"),
        ({"__EGL_VENDOR_LIBRARY_FILENAMES": "none"}, "apt-get install"),
    ):
        ran = python("-m", "glports.tools", "check", cwd=tmp_path, **variables)
        assert ran.returncode == 2 and named in ran.stderr and "Traceback" not in ran.stderr


def test_a_missing_library_is_named_with_the_line_that_installs_it(glports, monkeypatch, linux):
    monkeypatch.setattr("glports.ports.support.libraries.loads", lambda library: False)
    error = glports("check", code=2).err
    assert "libGL.so.1 is missing" in error and "sudo apt-get install libgl1" in error


@pytest.mark.gl
def test_a_window_with_no_display_points_to_headless(tmp_path, linux):
    ran = python(ROOT / "ports/instancing.py", cwd=tmp_path)
    assert ran.returncode == 2 and "add --headless" in ran.stderr


def test_a_terminal_with_only_ascii(tmp_path):
    ran = python(
        "-m", "glports.tools", "check", "instancing", "--cpu", cwd=tmp_path, PYTHONIOENCODING="ascii"
    )
    assert ran.returncode == 0 and "? bound" in ran.stdout


NO_LIBRARY = """
import ctypes, runpy, sys
def load(library, name, *more, original=ctypes.CDLL.__init__, **options):
    if "GL" in str(name):
        raise OSError(name)
    original(library, name, *more, **options)
ctypes.CDLL.__init__ = load
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.mark.parametrize("port", PORTS_LATER_ONES_SLOW)
def test_a_port_script_needs_no_opengl_library_for_its_simulator(port, tmp_path, linux):
    flags = "--cpu", "--steps", "0", "--count", "4", "--save", "a.npz"
    ran = python("-c", NO_LIBRARY, ROOT / f"ports/{port}.py", *flags, cwd=tmp_path)
    assert ran.returncode == 0 and (tmp_path / "a.npz").exists(), ran.stderr


def test_a_port_script_names_the_library_that_is_missing(tmp_path, linux):
    ran = python("-c", NO_LIBRARY, ROOT / "ports/boids.py", "--headless", cwd=tmp_path)
    assert ran.returncode == 2 and "libGL.so.1 is missing" in ran.stderr


def test_a_part_names_the_library_that_is_missing(monkeypatch, linux):
    from glports import CannotRun, Flock

    monkeypatch.setattr("glports.ports.support.libraries.loads", lambda library: False)
    with pytest.raises(CannotRun, match=r"libGL\.so\.1 is missing"):
        Flock([(0, 0, 0)], [(0, 0, 1)])


@pytest.mark.parametrize("command", ["check", "run", "list", "mutate", "export"])
@pytest.mark.parametrize("line", ["from OpenGL.GL import *", "PORT = 8080"])
@pytest.mark.gl
def test_an_ordinary_script_is_not_run_as_if_it_were_a_port(command, line, glports):
    Path("scene.py").write_text(f"{line}\nopen('ran', 'w')\n")
    error = glports(command, "scene.py", "out" if command == "export" else "", code=2).err
    assert "has no PORT" in error and "glports sanitize scene.py" in error
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("run boids --camera -30,10", "camera", (-30, 10, 1)),
        ("run boids --camera -.5,-10,2", "camera", (-0.5, -10, 2)),
        ("pose a.glb --out a.npz --time -1e-3", "time", -0.001),
    ],
)
def test_a_value_may_begin_with_a_minus(words, name, value):
    assert getattr(parser().parse_args(words.split()), name) == value


@pytest.mark.gl
def test_list_takes_ports(glports):
    assert [each["port"] for each in glports("list sparks boids --json").json] == ["sparks", "boids"]
    assert "unknown port 'spark'" in glports("list spark", code=2).err


def test_the_set_up_fetches_glslang_again_until_that_succeeds(tmp_path, monkeypatch):
    outcomes = {"install": [True], "fetch_glslang": [True, False]}
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path)
    for name, left in outcomes.items():
        monkeypatch.setattr(start, name, left.pop)
    for _ in range(3):
        start.set_up()
    assert outcomes == {"install": [], "fetch_glslang": []}


@pytest.mark.gl
def test_headless_works_after_the_users_program_imported_opengl(tmp_path):
    program = "import OpenGL.GL, sys, glports.tools.cli as c; sys.exit(c.main(['check', 'instancing']))"
    assert python("-c", program, cwd=tmp_path).returncode == 0
