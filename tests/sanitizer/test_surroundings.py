"""A program runs as it does alone, among its own modules, libraries and scripts, or the message is true."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import OpenGL
import pytest

from glports.cpu_reference.errors import CannotRun
from glports.tools.sanitizer.process.journal import BOOTSTRAP, FOLDER_VARIABLE
from glports.tools.sanitizer.process.spawning import may_run_unwatched
from glports.tools.system.requirements import require_pyopengl

DRAWS = """import array, sys, moderngl
def draw(value="0.5"):
    ctx = moderngl.create_context(standalone=True, **({"backend": "egl"} if sys.platform == "linux" else {}))
    ctx.simple_framebuffer((8, 8)).use()
    ctx.clear()
    program = ctx.program(
        "#version 330\\nin vec2 at; out float x; void main() { x = at.x; gl_Position = vec4(at, 0, 1); }",
        "#version 330\\nin float x; out vec4 colour; void main() { colour = vec4(%s); }" % value,
    )
    ctx.vertex_array(program, ctx.buffer(array.array("f", [-1, -1, 1, -1, 0, 1])), "at").render()
    ctx.fbo.read()
if __name__ == "__main__":
    draw(*sys.argv[1:])
"""
# We import the first five at the start. numba imports cmath only when it first runs a shader.
# No file can hide a module that is built into Python, as cmath is on Windows.
IMPORTED = "numbers", "token", "queue", "json", "pickle", "cmath", "glfw"
NAMES = tuple(each for each in IMPORTED if each not in sys.builtin_module_names)
USES_ITS_OWN = f"""import importlib, draws
def main(names={NAMES}):
    assert all(__import__(name).IS_MINE for name in names[::2])
    draws.draw("sqrt(x)")
    assert all(importlib.import_module(name).IS_MINE for name in names)
if __name__ == "__main__":
    main()
"""
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")


@pytest.fixture
def context(driver):
    """These programs make their own, and OpenGL 3.3 is enough for them."""


@pytest.fixture(autouse=True)
def files(glports):
    write("draws.py", DRAWS)


def write(name, text):
    (path := Path(name)).parent.mkdir(exist_ok=True, parents=True)
    path.write_text(text)
    path.chmod(0o755)


def kinds_in(report):
    return [each["kind"] for each in report["findings"]]


@pytest.fixture
def on_path(monkeypatch):
    return lambda folder: monkeypatch.setenv("PYTHONPATH", str(Path(folder).absolute()), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("words", "folder"),
    [
        ("sanitize --json app/mine.py", "app"),
        ("explain --json app/mine.py", "app"),
        ("sanitize --json -m mine", "."),
        ("sanitize --json starts.py", "app"),
    ],
)
def test_the_programs_modules_and_ours_do_not_hide_each_other(words, folder, glports):
    for name in NAMES:
        write(f"{folder}/{name}.py", "IS_MINE = True")
    write(f"{folder}/draws.py", DRAWS)
    write(f"{folder}/mine.py", USES_ITS_OWN)
    write("starts.py", "import subprocess, sys\nsubprocess.run([sys.executable, 'app/mine.py'], check=True)")
    report = glports(words, code=1).json
    assert (kinds_in(report), report["not_run"]) == (["undefined"], [])


def test_so_too_on_pythonpath_which_the_command_itself_is_given(on_path):
    for name in NAMES:
        write(f"library/{name}.py", "IS_MINE = True")
    write("mine.py", USES_ITS_OWN)
    on_path("library")
    command = [sys.executable, "-m", "glports.tools", "sanitize", "mine.py"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 1 and "error: undefined" in ran.stdout, ran.stderr


@pytest.mark.parametrize("change", ["sys.path.insert(0, 'library')", "sys.path[:0] = ['library']"])
def test_so_too_in_a_folder_that_is_added_later_unless_the_module_is_in_use(change, glports):
    for name in (*NAMES, "heapq", "bisect"):
        write(f"library/{name}.py", "IS_MINE = True")
    write("mine.py", USES_ITS_OWN)
    before = "import sys, bisect\nfrom heapq import merge"
    after = "import bisect, heapq, mine\nbisect.insort, heapq.heappush\nmine.main()"
    write("starts.py", f"{before}\n{change}\n{after}")
    report = glports("sanitize --json starts.py", code=1).json
    assert (kinds_in(report), report["not_run"]) == (["undefined"], [])


def test_so_too_in_a_child_of_multiprocessing(glports):
    write("app/numbers.py", "IS_MINE = True")
    write("app/draws.py", DRAWS)
    write("app/mine.py", USES_ITS_OWN)
    start = "multiprocessing.get_context('spawn').Process(target=mine.main, args=[['numbers']]).start()"
    write("app/starts.py", f"import multiprocessing, mine\nif __name__ == '__main__':\n    {start}")
    ran = glports("sanitize --json app/starts.py", code=1)
    assert kinds_in(ran.json) == ["undefined"] and "Traceback" not in ran.err


@pytest.mark.parametrize("folder", [".", "older"])
def test_a_program_keeps_its_older_pyopengl(folder, glports, on_path):
    write(f"{folder}/OpenGL/__init__.py", "__version__ = '3.1.7'")
    write("mine.py", "import OpenGL, draws\ndraws.draw('sqrt(x)')\nassert OpenGL.__version__ == '3.1.7'")
    write("mine.frag", "void main() { gl_FragColor = vec4(sqrt(gl_FragCoord.x - 4.0)); }")
    on_path("older")
    for program in ("mine.py", "mine.frag --size 8x8"):
        assert kinds_in(glports("sanitize --json", program, code=1).json) == ["undefined"]


def test_an_older_pyopengl_in_place_of_ours_is_named_with_the_remedy(monkeypatch):
    assert Path(require_pyopengl(), "OpenGL").samefile(Path(OpenGL.__file__).parent)
    write("older/OpenGL/__init__.py", "")
    monkeypatch.setattr(sys, "path", ["older"])
    with pytest.raises(CannotRun, match=r"needs PyOpenGL 4.0.*pip install"):
        require_pyopengl()


@pytest.mark.parametrize("command", ["sanitize", "explain"])
@pytest.mark.parametrize(
    ("text", "reason"), [("__version__ = '1.21.6'", "version 1.21.6"), ("1 / 0", "ZeroDivisionError")]
)
def test_a_numpy_that_will_not_do_is_named_and_the_program_is_not_blamed(command, text, reason, glports):
    write("numpy/__init__.py", text)
    said = glports(command, "draws.py", code=2).err
    assert said.startswith(f"glports: the sanitizer cannot use the numpy in {Path.cwd()}: ")
    assert reason in said and "pip install" in said and "draws.py" not in said


def test_a_numpy_that_numba_turns_away_leaves_a_child_not_run(glports):
    write("app/numba/__init__.py", "raise ImportError('Numba needs NumPy 1.9 or less.')")
    start = "subprocess.run([sys.executable, 'draws.py'], env=os.environ | {'PYTHONPATH': path}, check=True)"
    path = "path = os.pathsep.join(['app', os.environ['PYTHONPATH']])"
    write("starts.py", f"import os, subprocess, sys\n{path}\n{start}")
    said = glports("sanitize --json starts.py", code=3).json["not_run"][0]
    assert f"cannot use the numpy in {Path(np.__file__).parents[1]}" in said


SCRIPTS = {
    'python3 draws.py "$@"': False,
    'export PYTHONPATH="src:$PYTHONPATH"\npython3 draws.py': False,
    "# PYTHONPATH= python3 draws.py\necho python3 -I\ngit status; ldconfig -p; xrandr": False,
    "python3 draws.py -E": False,
    "unset PYTHONPATH; ./run.sh": False,
    "export PYTHONPATH=src\npython3 draws.py": True,
    "unset PYTHONPATH\nexec ${PYTHON:-python3} draws.py": True,
    "python3 -u \\\n  -I draws.py": True,
    'env -i "$1" draws.py': True,
    "cd . && sh inner.sh": True,
    "./isolated.py": True,
    "if true; then ./viewer --fast; fi": True,
}


@on_posix
@pytest.mark.parametrize("text", SCRIPTS)
def test_a_script_is_read_for_the_children_that_would_escape(text):
    write("app/run.sh", f"#!/bin/sh\n{text}\n")
    write("app/inner.sh", "python3 -I draws.py")
    write("app/isolated.py", "#!/usr/bin/python3 -I\n")
    write("app/viewer", "\0libGL.so.1")
    environment = {FOLDER_VARIABLE: "folder", "PYTHONPATH": str(BOOTSTRAP)}
    for command in (["./run.sh", "python3"], ["bash", "run.sh", "python3"]):
        assert may_run_unwatched(command, environment, "app") is SCRIPTS[text]


def starts(command, more=""):
    write(
        "starts.py", f"import subprocess, draws\ndraws.draw()\nsubprocess.run({command!r}, check=True{more})"
    )


@on_posix
@pytest.mark.parametrize(
    ("line", "code"),
    [('"$1" draws.py "sqrt(x)"', 1), ('"$1" draws.py; ls', 0), ('"$1" -I draws.py "sqrt(x)"', 3)],
)
def test_the_child_of_a_script_is_followed_or_counts_as_not_run(line, code, glports):
    write("run.sh", f"#!/bin/sh\n{line}\n")
    starts(["./run.sh", sys.executable])
    glports("sanitize starts.py", code=code)


@on_posix
def test_an_empty_environment_is_not_taken_for_the_inherited_one(glports):
    starts([sys.executable, "-c", "pass"], ", env={}")
    assert "could not be followed" in glports("sanitize starts.py", code=3).out


@on_posix
@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux's lists of children")
@pytest.mark.parametrize(("work", "code"), [("draws.draw()", 3), ("pass", 0)])
def test_a_child_that_no_command_line_shows_is_noticed_by_its_driver(work, code, glports):
    write("hidden.py", f"import draws, time\n{work}\ntime.sleep(0.5)")
    write("arguments", "-E hidden.py")
    write("interpreter", sys.executable)
    starts([shutil.which("sh"), "-c", "$(cat interpreter) $(cat arguments)"])
    not_run = glports("sanitize --json starts.py", code=code).json["not_run"]
    assert ["-E hidden.py" in each for each in not_run] == [True] * bool(code)
