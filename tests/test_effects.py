"""`--effect FILE.py`: a user's own particle effects."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from effect_files import SNOW
from gltf_files import File
from PIL import Image

from glports.cpu_reference.errors import CannotRun
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.effects import effect_file
from glports.tools.check.lockstep import difference
from glports.tools.run.window.session import Session

PARTICLE_PORTS = ["particles", "particles_gpu", "particles_quads", "smoke"]


@pytest.fixture
def mine(tmp_path):
    (path := tmp_path / "mine.py").write_text(SNOW)
    return path


@pytest.mark.parametrize("port", PARTICLE_PORTS)
def test_an_effect_is_run_saved_and_checked(port, glports, mine, needs):
    needs(port)
    glports("run", port, "--effect mine.py --headless --steps 4 --save a.npz")
    saved = np.load("a.npz")
    assert saved["scene"] == "snow" and len(saved["id"]) == 4 * 5
    assert np.abs(saved["position"][:, 1] - 0.2).max() == pytest.approx(8 * 10 / 60**2, rel=1e-4)
    variant = find(port).spec.default_variant
    (result,) = glports("check", port, "--effect mine.py --load a.npz --json --variant", variant).json[
        "results"
    ]
    assert result["scene"] == "snow" and result["compared"] and result["pixels"]


def test_with_no_port_named_each_checks_the_files_effects_alone(glports, mine):
    mine.write_bytes(SNOW.replace("\n", "\r\n").encode("utf-8-sig"))  # as Windows saves it
    results = glports("check --cpu --json --effect mine.py").json["results"]
    assert [(each["port"], each["scene"]) for each in results] == [
        (port, "snow") for port in [*PARTICLE_PORTS, "sparks"]
    ]
    glports("run particles --cpu --steps 1 --effect mine.py --scene fountain")
    assert "takes no --effect" in glports("run boids --cpu --effect mine.py", code=2).err


@pytest.mark.parametrize("port", PARTICLE_PORTS)
def test_loading_a_state_never_runs_code(port, glports, mine):
    mine.write_text(SNOW + "open('ran', 'w').close()")
    glports("run", port, "--cpu --steps 1 --effect mine.py --save a.npz")
    Path("ran").unlink()
    assert "name its file with --effect" in glports("run", port, "--cpu --load a.npz", code=2).err
    assert not Path("ran").exists()


@pytest.mark.gl
def test_the_replay_names_the_file(glports, mine, edited):
    wrong = edited("particles/sprite.frag", "colour * ", "0.9 * colour * ")
    out = glports("check particles --variant subdata --effect mine.py", wrong, code=1).out
    glports(*map(Path, shlex.split(out.partition("replay: glports ")[2].splitlines()[0])), code=1)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("count):", "count)", "mine.py:6: SyntaxError"),
        ("colours(p)", "colors(p)", "mine.py:9: NameError"),
        ("Life(2, 4)", "Life(2, 4 / (t < 0.04))", "mine.py:9: ZeroDivisionError"),  # at the third step
        ("@effect(", "raise SystemExit\n@effect(", "mine.py:5: SystemExit"),
        ("(Params(gravity=-8), count=300, check_steps=6)", "", "defines no effect"),
        ("def snow", "def fountain", "rename yours"),
        ("count=300", "count=0.5", "count must be a whole number"),
        ("gravity=-8", "dt=0", "dt takes a number from"),
        ("return Effect", "Effect", "mine.py: snow: it must return an Effect"),
        ("Ageing()", "Ageing", "Ageing lacks its brackets"),
        ("Ageing()", "Life(1, 2)", "is not an updater"),
        ("[emitter]", "emitter", "a list is wanted"),
        ("(0, 0.2, 0)", "(0, 0.2)", "the centre of BoxPosition must be three finite numbers"),
        ("Life(2, 4)", "Life(2, float('nan'))", "the greatest of Life must be a finite number"),
        ("Ageing()", "Attractors([(0, 0, 1)])", "a list of points"),
        ("4 * rate", "-rate", "0 or more"),
        ("count=300", "blend='alfa'", "unknown blend 'alfa'"),
        ("count=300", "sprite='none.png'", "none.png is missing"),
        ("count=300", "sprit='none.png'", "unknown keyword of @effect 'sprit'"),
    ],
)
def test_a_mistake_is_one_line_that_says_where(old, new, named, glports, mine):
    assert old in SNOW
    mine.write_text(SNOW.replace(old, new))
    error = glports("run particles --cpu --steps 5 --effect mine.py", code=2).err.splitlines()[-1]
    assert error.startswith("glports: mine.py") and named in error


@pytest.mark.parametrize("port", PARTICLE_PORTS)
def test_a_saved_file_is_reloaded_and_a_broken_one_changes_nothing(port, mine, needs, gl_context):
    needs(port)
    entry = find(port)

    def births_in_a_step():
        born = int(session.port.read()["born"])
        session.step()
        return int(session.port.read()["born"]) - born

    with effect_file(mine, [entry], Choice()) as effects:
        session = Session(entry, Choice(), entry.spec.default_variant, {}, gl_context, effects)
        session.set("bounce", 0.25)
        assert births_in_a_step() == 5 and not session.reload_effects()

        state = session.port.read()
        mine.write_text(SNOW.replace("4 * rate", "12 * rate").replace("-8", "-3"))
        assert session.reload_effects() and difference(state, session.port.read()) is None
        assert births_in_a_step() == 15
        assert (session.port.params.gravity, session.port.params.bounce) == (-3, 0.25)

        mine.write_text(SNOW.replace("Ageing()", "Ageing"))
        with pytest.raises(CannotRun, match="brackets"):
            session.reload_effects()
        assert births_in_a_step() == 15 and session.check().result

        mine.write_text(SNOW.replace("snow", "sleet"))
        assert session.reload_effects() and list(session.recipes) == [session.scene.name] == ["sleet"]
    assert "sleet" not in find("particles").recipes


def test_an_effect_on_a_model_is_reloaded(mine, needs, gl_context, tmp_path):
    needs("sparks")
    entry = find("sparks")
    (model := tmp_path / "a.glb").write_bytes(File().glb())
    choice = Choice(model=model)
    with effect_file(mine, [entry], choice) as effects:
        session = Session(entry, choice, entry.spec.default_variant, {}, gl_context, effects)
        session.step()
        mine.write_text(SNOW.replace("4 * rate", "12 * rate"))
        assert session.reload_effects() and session.scene.name == "a.glb"
        session.step()
        assert session.port.read()["born"] == 5 + 15


@pytest.mark.parametrize("port", ["particles", "particles_gpu", "sparks"])
def test_a_size_or_a_look_that_is_added_while_it_runs_shows(port, mine, needs, gl_context):
    needs(port)
    entry = find(port)
    with effect_file(mine, [entry], Choice()) as effects:
        session = Session(entry, Choice(), entry.spec.default_variant, {}, gl_context, effects)
        session.step()
        mine.write_text(SNOW.replace("Life(2, 4)", "Size(0.25, 0.5)"))
        assert session.reload_effects()
        session.step()
        assert session.port.read()["size"].tolist() == [[0.25, 0.5]] * 5
        mine.write_text(SNOW.replace("count=300", "count=300, blend='alpha'"))
        assert session.reload_effects() and session.scene.fixed["blend"] == 1


def test_a_sprite_is_found_beside_its_file_and_is_saved_with_the_state(glports):
    Path("fx").mkdir()
    Image.new("RGBA", (4, 2), (9, 8, 7, 6)).save("fx/flake.png")
    Path("fx/mine.py").write_text(SNOW.replace("count=300", "count=300, sprite='flake.png'"))
    glports("run smoke --cpu --steps 2 --effect fx/mine.py --save a.npz")
    assert np.load("a.npz")["fixed/sprite"].tolist() == [[[9, 8, 7, 6]] * 4] * 2


def test_an_effect_may_have_the_name_of_a_scene_of_smoke(glports, mine):
    mine.write_text(SNOW.replace("snow", "fireworks"))
    glports("run smoke --cpu --steps 2 --effect mine.py --scene fireworks --save a.npz")
    assert np.load("a.npz")["born"] == 10
