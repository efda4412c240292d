"""`glports export`: each port as a program that needs no glports."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import namedtuple
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path
from unittest.mock import MagicMock

import glfw
import numpy as np
import pytest
from effect_files import SNOW
from gltf_files import File
from helpers import PORTS_LATER_ONES_SLOW, ROOT, scene_of, slow
from numpy.testing import assert_allclose
from packaging.requirements import Requirement
from PIL import Image

from glports.cpu_reference.gltf.animation import FADE_STEPS
from glports.ports.support import loop
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.export.annotations import without_abouts


def installed_by(lines):
    """The distributions that pip would install for these requirements on this machine."""
    for requirement in map(Requirement, lines):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            found = distribution(requirement.name)
            assert found.version in requirement.specifier
            yield found
            yield from installed_by(found.requires or ())


# It is given the folder of each module that may be imported, the program, and then its flags.
ALONE = """
import json, runpy, sys
from importlib.machinery import PathFinder

folders = json.loads(sys.argv.pop(1))

class Required:
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [folders[name]]) if name in folders else None

sys.meta_path.append(Required)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def run_alone(folder, *flags, environment=None, code=0, program="main.py", within=None):
    """In a Python that has only what requirements.txt installs. `-S` leaves out all its own packages."""
    lines = {
        line for each in Path(folder).rglob("requirements.txt") for line in each.read_text().splitlines()
    }
    folders = {
        file.parts[0].partition(".")[0]: str(each.locate_file(""))
        for each in installed_by(lines)
        for file in each.files
    }
    blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, "-S", "-c", ALONE, json.dumps(folders), program, *flags]
    variables = (environment or blind) | {"PYTHONPATH": ""}
    ran = subprocess.run(command, cwd=within or folder, env=variables, capture_output=True, text=True)
    assert ran.returncode == code, ran.stderr
    return ran.stderr


def run_beside(code, environment=None):
    """A user's program, in the folder that holds the exports."""
    Path("program.py").write_text(code, "utf-8")
    run_alone(".", program="program.py", environment=environment)


def assert_alike(first, second):
    exported, original = (np.array(Image.open(path), int) for path in (first, second))
    assert original.std(axis=(0, 1)).max() > 1
    assert np.abs(exported - original).max() <= 1  # atomics may reorder a sum


def assert_same_picture(glports, port, choice, environment=None):
    glports("export", port, "out", choice)
    flags = "--steps 5 --size 160x100 --screenshot a.png"
    run_alone("out", *flags.split(), environment=environment)
    if environment:  # its windows may have another driver than a headless context here has
        words = f"-m glports.tools run {port} {choice} --headless --hidden-window {flags}".split()
        subprocess.run([sys.executable, *words], env=environment, check=True)
    else:
        glports("run", port, choice, "--headless", flags)
    assert_alike("out/a.png", "a.png")


@pytest.mark.parametrize("port", PORTS_LATER_ONES_SLOW)
def test_an_exported_port_draws_what_the_port_does(port, glports, needs):
    needs(port)
    assert_same_picture(glports, port, f"--count {2 if find(port).takes_crowds else 900}")
    code = "".join(path.read_text("utf-8") for path in Path("out").rglob("*.py"))
    assert "from glports" not in code and "import glports" not in code
    shaders = "".join(path.read_text("utf-8") for path in Path("out/shaders").rglob("*.*"))
    for generated in ("particles_gpu/options.glsl", "colliders/colliders.glsl"):
        shaders = shaders.replace(f'#include "{generated}"', "")
    assert '#include "' not in shaders


@pytest.mark.parametrize(
    ("port", "variant", "choice"),
    [
        ("boids", "matrices", "--scene crowd --set scale=5"),
        ("cloth", "compute", "--scene rag"),
        ("skinning", "generated", "--model model.glb"),
    ],
)
def test_a_variant_a_scene_and_a_model_are_exported(port, variant, choice, glports, needs):
    needs(port, variant)
    Path("model.glb").write_bytes(File().glb())
    assert_same_picture(glports, port, f"--variant {variant} {choice}")


def test_an_edited_copy_is_what_is_exported_and_runs_in_a_window(glports, display):
    source = (ROOT / "ports/mass_spring.py").read_text("utf-8").replace("or BACKGROUND", "or (0, 0, 1, 1)")
    Path("mine.py").write_text(source, "utf-8")
    assert_same_picture(glports, "mine.py", "--count 100", display)
    assert Image.open("out/a.png").getpixel((0, 0)) == (0, 0, 255)


@pytest.mark.gl
def test_an_export_with_no_display_points_to_steps(glports, linux):
    glports("export mass_spring out --count 100")
    assert "--steps N runs without one" in run_alone("out", code=2)


@pytest.mark.parametrize("port", ["cloth", "skinning_deferred"])
def test_a_plain_export_is_not_antialiased(port, glports, needs):
    needs(port)
    assert_same_picture(glports, port, f"--plain --count {1 if find(port).takes_crowds else 100}")


@pytest.mark.slow
@pytest.mark.gl
def test_a_users_effect_is_exported(glports):
    Path("mine.py").write_text(SNOW)
    assert_same_picture(glports, "particles_quads", "--effect mine.py")


def test_exported_boids_is_short_and_needs_no_numba(glports, needs):
    needs("boids")
    glports("export boids out")
    texts = [path.read_text("utf-8") for path in Path("out").rglob("*.*") if path.suffix != ".npz"]
    assert sum(text.count("\n") for text in texts) < 900
    assert not any("numba" in text or "class Matrices" in text for text in texts)
    assert "glfw.swap_buffers" in Path("out/main.py").read_text("utf-8")


def test_parameters_are_exported_as_plain_fields_with_comments():
    source = """Dt: TypeAlias = Annotated[float, About("time step", 0.0, greatest=2, internal=True)]
class Params(NamedTuple):
    dt: Dt = 0.5
    wind: Annotated[
        Vec3, About("the air's velocity", label="Breeze")
    ] = (0.0, 1 / 3, 0.0)"""
    assert without_abouts(source).splitlines() == [
        "Dt: TypeAlias = float  # time step (at least 0.0, at most 2)",
        "class Params(NamedTuple):",
        "    dt: Dt = 0.5",
        "    wind: Vec3 = (0.0, 1 / 3, 0.0)  # the air's velocity",
    ]


@pytest.mark.gl
def test_a_copy_that_reads_its_parameters_limits_is_exported_with_them(glports):
    text = (ROOT / "ports/instancing.py").read_text("utf-8")
    asking = "import sys\nfrom glports.cpu_reference.parameters import describe\n"
    asking += "print(describe(Params())['drag'].greatest, file=sys.stderr)\n"
    Path("mine.py").write_text(text.replace("PORT: PortSpec", asking + "PORT: PortSpec"), "utf-8")
    glports("export mine.py out")
    assert run_alone("out", "--help").startswith("1.0\n")


@pytest.mark.gl
def test_export_never_writes_over_anything(glports):
    Path("full").mkdir()
    Path("full/.notes").write_text("mine")
    for taken in ("full", "full/.notes", "full/.notes/below"):
        assert str(Path(taken)) in glports("export instancing", Path(taken), code=2).err
    assert [path.name for path in Path("full").iterdir()] == [".notes"]
    glports("export instancing out --scene none", code=2)
    assert not Path("out").exists()
    Path("empty").mkdir()
    glports("export instancing empty")


@pytest.mark.gl
def test_an_export_runs_from_anywhere_after_a_move(glports):
    flags = "--steps 5 --size 160x100 --screenshot"
    glports("export mass_spring out --count 100")
    Path("far away").mkdir()
    Path("out").rename("far away/v1.2-sheet")
    run_alone("far away", *flags.split(), "a.png", program="far away/v1.2-sheet/main.py", within=".")
    glports("run mass_spring --count 100 --headless", flags, "b.png")
    assert_alike("a.png", "b.png")


@pytest.mark.gl
@pytest.mark.parametrize("is_own", [True, False])
def test_the_class_of_the_parameters_may_be_the_ports_own_or_have_no_name(is_own, glports, monkeypatch):
    source = (ROOT / "ports/instancing.py").read_text("utf-8")
    fields = next(iter(find("instancing").recipes.values())).params._fields
    own = f"from collections import namedtuple\nclass Mine(namedtuple('Mine', {fields})): pass\n"
    Path("mine.py").write_text(source.replace("\nPORT:", f"\n{own}\nPORT:"), "utf-8")
    build = Choice.build

    def with_own_class(self, entry, *rest):
        scene = build(self, entry, *rest)
        kind = sys.modules[f"port:{entry.path}"].Mine if is_own else namedtuple("Params", fields)
        return replace(scene, params=kind(*scene.params))

    monkeypatch.setattr(Choice, "build", with_own_class)
    glports("export mine.py out --count 100")
    run_alone("out", "--steps", "1")


@pytest.mark.gl
def test_a_star_import_brings_the_names_that_its_module_passes_on(glports):
    source = (ROOT / "ports/mass_spring.py").read_text("utf-8")
    star = "from glports.cpu_reference.bounded import *\nassert Branch\n"
    Path("mine.py").write_text(source.replace("\nPORT:", f"\n{star}\nPORT:"), "utf-8")
    glports("export mine.py out --count 100")
    run_alone("out", "--steps", "1")


# Two in one program

LOADERS = {
    "as packages": """
from flock import main as flock
sheet = importlib.import_module("my-sheet.main")
""",
    "by path": """
def load(path):
    spec = importlib.util.spec_from_file_location("main", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module
flock, sheet = load("flock/main.py"), load("my-sheet/main.py")
""",
    "each on the path in turn": """
sys.path.insert(0, "flock")
import main as flock
del sys.modules["main"]
sys.path.insert(0, "my-sheet")
import main as sheet
""",
}
SIDE_BY_SIDE = """
flock.open_context((4, 3))
boids, masses = flock.build(flock.PARAMS._replace(scale=9.0)), sheet.build()

def both(port, camera):
    GL = flock.GL
    GL.glEnable(GL.GL_SCISSOR_TEST)  # as for a split screen
    GL.glScissor(160, 0, 160, 100)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, 0)
    sheet.draw(masses, sheet.Camera(sheet.VIEW, (160, 100)), corner=(160, 0))
    assert GL.glIsEnabled(GL.GL_SCISSOR_TEST) and not GL.glGetIntegerv(GL.GL_READ_FRAMEBUFFER_BINDING)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING))
    flock.draw(boids, flock.Camera(flock.VIEW, (160, 100)))

for _ in range(5):
    flock.step(boids)
    sheet.step(masses)
    pixels = flock.picture(None, flock.Camera(flock.VIEW, (320, 100)), both)
flock.Image.fromarray(pixels[:, :160]).save("left.png")
flock.Image.fromarray(pixels[:, 160:]).save("right.png")
assert "support" not in sys.modules
"""


@pytest.mark.parametrize("loader", LOADERS)
def test_two_exports_share_a_program_and_a_context(loader, glports, needs, linux):
    needs("boids")
    flags = "--count 400 --headless --steps 5 --size 160x100 --screenshot"
    glports("export boids flock --count 400")
    glports("export cloth my-sheet --count 400")
    run_beside(
        "import importlib.util, sys, warnings\nwarnings.simplefilter('error')\n"
        + LOADERS[loader]
        + SIDE_BY_SIDE
    )
    glports("run boids --set scale=9", flags, "boids.png")
    glports("run cloth", flags, "cloth.png")
    assert_alike("left.png", "boids.png")
    assert_alike("right.png", "cloth.png")


def test_the_manuals_example(glports, needs, display):
    needs("skinning_compute")
    section = (ROOT / "docs/commands.md").read_text("utf-8").partition("## Export")[2]
    commands, program = (re.search(rf"```{kind}\n(.*?)```", section, re.DOTALL)[1] for kind in ("sh", "py"))
    with_clips("Survey", "Walk", "Run").save("Fox.glb")
    for line in commands.splitlines():
        glports(*shlex.split(line)[1:])
    ending = "assert animal.clip == 2 and [each.read()['tick'] for each in (boids, animal)] == [120, 60]"
    run_beside(program.replace("960, 480", "96, 48").replace("480", "48") + ending, display)


# Clips

CHARACTERS = ["skinning", "skinning_compute", "skinning_deferred", slow("herd"), slow("cape"), slow("sparks")]


def with_clips(*names):
    """Each moves the square's upper edge in its own direction, and for its own time."""
    file = File()
    file.json["animations"] = []
    for n, name in enumerate(names):
        times, places = file.accessor([0, 1 + n / 2]), file.accessor([(0, 0.3 * n, 0), (2 - 2 * n, n, n)])
        samplers = [{"input": times, "output": places}]
        file.json["animations"].append({"name": name, "samplers": samplers, "channels": [file.channel]})
    return file


def assert_plays(glports, port, choice, *clips):
    """A clip is the flag for the program, and the flag for `glports run`."""
    flags = "--steps 9 --size 160x100 --screenshot a.png"
    for exported, original in clips:
        run_alone("out", *exported.split(), *flags.split())
        glports("run", port, choice, original, "--headless", flags)
        assert_alike("out/a.png", "a.png")


@pytest.mark.parametrize("port", CHARACTERS)
def test_an_exported_character_plays_any_clip_as_run_does(port, glports, needs):
    needs(port)
    with_clips("Idle", "Walk", "Run").save()
    choice = "--model a.glb" + " --count 4" * (port != "skinning")
    glports("export", port, "out --clip Walk", choice)
    assert_plays(glports, port, choice, ("", "--clip Walk"), ("--clip Run", "--clip 2"), ("--clip 0", ""))


@pytest.mark.parametrize("port", CHARACTERS[:3])
def test_a_program_chooses_a_clip_and_changes_it(port, glports, needs, linux):
    needs(port)
    with_clips("Idle", "Walk", "Run").save()
    glports("export", port, "out --model a.glb")
    run_beside(f"""
import numpy as np
from out import main as out
out.open_context({find(port).spec.gl_version})
hero = out.build(clip="Run")
hero.params = hero.params._replace(dt=0.02)
poses = {{}}

def keep(name, steps):
    for _ in range(steps):
        out.step(hero)
    poses[name] = hero.read()["position"]

keep("chosen", 11)
hero.play("Walk")
keep("fading", 1)
keep("faded", {FADE_STEPS})
try:
    hero.play("Fly")
except out.CannotRun:
    keep("refused", 1)
hero.play(0, cut=True)
keep("cut", 0)
np.savez("poses.npz", **poses)
""")
    expected = {
        "chosen": ("Run", 10),
        "fading": ("Run", 11),
        "faded": ("Walk", FADE_STEPS),
        "refused": ("Walk", FADE_STEPS + 1),
        "cut": ("Idle", 0),
    }
    for name, (clip, steps) in expected.items():
        glports(f"pose a.glb --clip {clip} --time {0.02 * steps} --out pose.npz")
        assert_allclose(np.load("poses.npz")[name], np.load("pose.npz")["positions"], atol=1e-6, err_msg=name)


def test_clips_come_from_the_file_of_animations_and_a_bad_one_costs_only_itself(glports, needs):
    needs("skinning_compute")
    model, other = File(), with_clips("Idle", "Stray", "Run")
    for file in (model, other):
        file.nodes[2]["name"] = "top"
    other.json["animations"][1]["channels"] = [{"sampler": 0, "target": {"node": 1, "path": "translation"}}]
    choice = f"--model {model.save()} --animations {other.save('b.glb')} --blend-clip Idle --camera 20,30"
    assert "in Stray: left out, because" in glports("export skinning_compute out", choice).err
    assert_plays(glports, "skinning_compute", choice, ("--clip 2", "--clip Run"))
    assert "'Stray' could not be exported" in run_alone("out", "--clip", "Stray", "--steps", "1", code=2)


@pytest.mark.gl
def test_clips_past_the_limit_are_left_out(glports, monkeypatch):
    monkeypatch.setattr("glports.tools.export.clips.MOST_BYTES", 1)
    with_clips("Idle", "Walk", "Run", "Hop").save()
    assert "in Walk, Hop: left out" in glports("export skinning out --model a.glb --clip Run").err
    run_alone("out", "--steps", "1")


@pytest.mark.gl
def test_the_names_of_clips_stay_text(glports):
    names = ["main.py", "'\"\"\"\\\nopen('ran', 'w') # {0} %s", "\x1b[31m\u202e走る", "0", "long " * 60]
    with_clips(*names).save()
    glports("export skinning out --model a.glb")
    error = run_alone("out", "--clip", "Fly", code=2)
    assert "unknown clip 'Fly'; choose from: main.py (0), " in error and "\\x1b[31m\\u202e" in error
    assert "\x1b" not in error + Path("out/main.py").read_text("utf-8")
    run_beside(f"from out import main\nassert main.CLIPS == {names!r}")
    assert not list(Path().rglob("ran"))
    assert_plays(glports, "skinning", "--model a.glb", ("--clip 0", "--clip 3"))  # a name comes first


@pytest.mark.parametrize("button", [glfw.MOUSE_BUTTON_RIGHT, glfw.MOUSE_BUTTON_MIDDLE])
def test_an_exports_loop_pans_on_a_hidpi_screen(button, monkeypatch):
    fake = MagicMock()
    fake.window_should_close.return_value = fake.get_key.return_value = False
    fake.get_window_size.return_value, fake.get_framebuffer_size.return_value = (200, 150), (400, 300)
    fake.get_cursor_pos.side_effect = [(100, 75), (130, 55)]
    fake.get_mouse_button.side_effect = lambda window, asked: asked == button
    monkeypatch.setattr(loop, "glfw", fake)
    home, draw = scene_of("boids", "few").view, MagicMock()
    loop.play(None, MagicMock(substeps=1), lambda port: home, 1, 1, lambda camera: False, draw)
    _, camera = draw.call_args.args
    np.testing.assert_allclose(camera.pixels_of(np.array([home.target])), [(260, 110)], atol=0.01)


def test_k_goes_on_to_the_next_clip_in_the_window(glports, display, xdotool):
    with_clips("Idle", "Walk\x1b").save()
    glports("export skinning out --model a.glb")

    def xdo(*words):
        return subprocess.run(["xdotool", *words], env=display, capture_output=True, text=True).stdout.strip()

    def window_named(pattern):
        deadline = time.monotonic() + 120
        while not (found := xdo("search", "--name", f"^a.glb . {pattern}$")):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.03)
        return found

    with subprocess.Popen([sys.executable, "out/main.py", "--size=160x100"], env=display) as process:
        try:
            xdo("windowfocus", "--sync", window_named("Idle"))
            for pattern in ("Walk.x1b", "Idle"):
                xdo("key", "k")
                window_named(pattern)
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("port", CHARACTERS)
def test_a_real_models_clip_is_exported(port, glports, needs, models):
    needs(port)
    shutil.copy(models / "Fox.glb", "Fox.glb")
    choice = "--model Fox.glb" + " --count 25" * (port != "skinning")
    glports("export", port, "out", choice)
    assert_plays(glports, port, choice, ("--clip Run", "--clip Run"))
