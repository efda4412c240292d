"""A copy of a port with a parameter and a force of its own."""

import pickle
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gltf_files import File
from helpers import PORTS, ROOT, light_scene, scene_of, slow
from installing import run

from glports.cpu_reference.bounded import less, vec
from glports.cpu_reference.bounded.forces import Force
from glports.cpu_reference.expectation import compare
from glports.cpu_reference.files import statefile
from glports.cpu_reference.parameters import describe
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice

OWN = """
from typing import Annotated, NamedTuple

from glports.cpu_reference.bounded import dot, helper, less, vec
from glports.cpu_reference.parameters import About


class Mine(NamedTuple):
    pillar: Annotated[float, About("how hard the pillar pushes", 0.0, 5000.0)] = 3


def push(position, velocity, mass, p, branch):
    away = vec(position.x, 0.0, position.z)
    return p.pillar * away / (1.0 + dot(away, away))

"""
TERM = "pillar * position * vec3(1, 0, 1) / (1.0 + dot(position.xz, position.xz))"
BOTH = "parameters=Mine, force=push"


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def copy_of(port, arguments=BOTH, own=OWN, name="mine.py"):
    source = (ROOT / "ports" / f"{port}.py").read_text("utf-8")
    source = changed(source, "\nPORT:", f"{own}\nPORT:")
    Path(name).write_text(changed(source, "    reference=", f"    {arguments},\n    reference="), "utf-8")
    return Path(name)


def edit(path, old, new):
    Path(path).write_text(changed(Path(path).read_text("utf-8"), old, new), "utf-8")


def shader_with(slot, line, term=TERM):
    """Beside the copy and under its slot's name, so it is loaded in place of the stock one."""
    source = (ROOT / "shaders" / slot).read_text("utf-8")
    source = re.sub("^uniform ", "uniform float pillar;\nuniform ", source, count=1, flags=re.MULTILINE)
    Path(slot).parent.mkdir(exist_ok=True)
    Path(slot).write_text(changed(source, line, f"{line} ({term}) +"), "utf-8")


def sheet(arguments=BOTH, term=TERM, own=OWN, name="mine.py"):
    edit(copy_of("mass_spring", arguments, own, name), "CONSTANTS = (", 'CONSTANTS = ("pillar", ')
    shader_with("mass_spring/step.vert", "vec3 force =", term)


def flock(arguments=BOTH, term=TERM):
    edit(copy_of("boids_grid", arguments), "WEIGHTS = (", 'WEIGHTS = ("pillar", ')
    shader_with("boids_grid/steer.comp", "vec3 acceleration =", term)


@pytest.mark.parametrize(
    ("port", "make", "scene"), [("mass_spring", sheet, "patch"), ("boids_grid", flock, "huddle")]
)
def test_it_passes_only_when_the_shader_and_the_twin_have_the_same_term(port, make, scene, glports, needs):
    needs(port)
    check = f"check mine.py --set pillar=2 --scene {scene}"
    make("parameters=Mine")
    assert "field " in glports(check, code=1).out
    make()
    assert glports(check).out.endswith(" agree\n")
    for wrong in (f"1.001 * {TERM}", f"-{TERM}", "vec3(0.0)", TERM.replace("pillar", "3.0")):
        make(term=wrong)
        assert "field " in glports(check, code=1).out


def test_the_boids_avoid_the_pillar(glports, needs):
    needs("boids_grid")
    flock()

    def near_the_axis(strength):
        glports(f"run mine.py --headless --count 400 --steps 60 --set pillar={strength} --save a.npz")
        return np.count_nonzero(np.linalg.norm(np.load("a.npz")["position"][:, ::2], axis=1) < 1.5)

    assert 4 * near_the_axis(60) < near_the_axis(0)


# The shader, the line that sums its forces, its program as the port holds it, and a scene.
OTHERS = {
    "boids": ("boids/flock.comp", "vec3 acceleration =", "self.program", "few"),
    "cloth": ("cloth/verlet.glsl", "vec3 force =", "self.sheet.solver.program", "rag"),
    "mass_spring_volume": ("mass_spring_volume/step.vert", "vec3 force =", "self.program", "lump"),
    "cloth_xpbd": (
        "cloth_xpbd/predict.comp",
        "vec3 acceleration =",
        "self.solver.predict.program",
        "crumpled",
    ),
    "cape": ("cloth_xpbd/predict.comp", "vec3 acceleration =", "self.cloth.predict.program", "cards"),
    "herd": ("boids_grid/steer.comp", "vec3 acceleration =", "self.boids.steer", "cards"),
}


@pytest.mark.parametrize(
    "port", ["boids", "cloth", *map(slow, ("mass_spring_volume", "cloth_xpbd", "cape", "herd"))]
)
def test_a_force_of_position_velocity_and_mass_on_the_other_ports(port, glports, needs):
    needs(port)
    slot, line, program, scene = OTHERS[port]
    own = changed(OWN, "away / (1.0 + dot(away, away))", "(mass * away - velocity)")
    step = "    def step(self) -> None:\n"
    uniform = f"GL.glUniform1f(GL.glGetUniformLocation({program}, 'pillar'), self.params.pillar)"
    edit(copy_of(port, own=own), step, f"{step}        GL.glUseProgram({program}); {uniform}\n")
    mass = "1.0" if "boids" in slot else "abs(mass)"
    term = f"pillar * ({mass} * position * vec3(1, 0, 1) - velocity)"
    check = f"check mine.py --steps 2 --scene {scene} --variant {find(port).spec.default_variant}"
    if "xpbd" in slot:
        term, check = f"{term} / mass", f"{check} --set pillar=0.7"
    shader_with(slot, line, term)
    assert glports(check).out.endswith("all 1 agree\n")
    shader_with(slot, line, f"1.001 * {term}")
    assert "field " in glports(check, code=1).out


@pytest.mark.parametrize("port", PORTS)
@pytest.mark.gl
def test_every_scene_of_every_port_takes_a_parameter(port, glports):
    entry = find(str(copy_of(port, "parameters=Mine")))
    assert glports("list mine.py --json").json[0]["parameters"]["pillar"]["greatest"] == 5000
    for name, recipe in entry.recipes.items():
        scene = Choice(values={"pillar": "2.5"}).build(entry, name, recipe, recipe.check_count)
        params = pickle.loads(pickle.dumps(scene.params))
        assert params._asdict() == scene_of(port, name).params._asdict() | {"pillar": 2.5}
        assert describe(params)["pillar"].meaning == "how hard the pillar pushes"


@pytest.mark.parametrize("port", [port if port in ("instancing", "cloth") else slow(port) for port in PORTS])
def test_every_port_runs_saves_and_is_checked_with_a_parameter(port, glports, needs):
    needs(port)
    copy_of(port, "parameters=Mine")
    scene = f"--scene {light_scene(port)}" if light_scene(port) else "--count 64"
    glports("run mine.py --headless --steps 2 --set pillar=2 --save a.npz", scene)
    variant = find(port).spec.default_variant
    out = glports("check mine.py --load a.npz --steps 1 --save b.npz --variant", variant).out
    assert "the twin does not use it" in out and out.endswith("all 1 agree; not tested: pillar\n")
    assert statefile.load(Path("b.npz")).parameters["pillar"] == 2


def test_a_model_and_an_effect_take_the_parameter_too(glports, needs):
    needs("skinning")
    Path("a.glb").write_bytes(File().glb())
    Path("snow.py").write_text(
        re.search("```python\n(.*?)```", (ROOT / "docs/effects.md").read_text("utf-8"), re.S)[1]
    )
    for port, flag in (("skinning", "--model a.glb"), ("particles", "--effect snow.py")):
        glports(
            "run", copy_of(port, "parameters=Mine"), flag, "--headless --steps 1 --set pillar=2 --save a.npz"
        )
        assert statefile.load(Path("a.npz")).parameters["pillar"] == 2


@pytest.mark.gl
def test_a_pasted_twin_replaces_the_whole_step(glports):
    """Here the change is no force: the limit on a move becomes a parameter."""
    twin = changed(
        (ROOT / "cpu_reference/mass_spring/twin.py").read_text("utf-8"),
        "-MAX_MOVE, MAX_MOVE",
        "-p.pillar, p.pillar",
    )
    twin = (
        changed(twin, ", force: Force | None = None)", ")")
        .replace("force.on(", "None and (")
        .replace(" if force else None", "")
    )
    sheet("parameters=Mine, expect=expect", "vec3(0.0)", OWN + twin)
    check = "check mine.py --scene patch --set pillar=0.01"
    glports(check, code=1)
    edit("mass_spring/step.vert", "-MAX_MOVE, MAX_MOVE", "-pillar, pillar")
    assert glports(check).out.endswith("all 1 agree\n")


@pytest.mark.gl
def test_a_pass_says_what_it_did_not_test(glports):
    sheet(term=f"-{TERM}")
    for weak in ("0", "1e-9"):
        ran = glports(f"check mine.py --scene patch --json --set pillar={weak}")
        assert ran.json["results"][0]["untested"] == ["pillar", "push()"]
        assert "all 1 agree; not tested: pillar, push()" in ran.err

    # The force shows here, but an error of 0.1% in it would not.
    sheet(term=f"1.001 * {TERM}")
    assert glports("check mine.py --scene patch --set pillar=1e-3").out.endswith("pillar, push()\n")

    # A twin whose bounds are wide enough to accept the wrong sign.
    wide = changed(
        OWN, "return p.pillar", "return (away + vec(1e9, 1e9, 1e9) - vec(1e9, 1e9, 1e9)) - p.pillar"
    )
    sheet(own=wide)
    assert glports("check mine.py --scene patch --set pillar=0.5").out.endswith("pillar, push()\n")

    # One force that is on does not vouch for another that is off.
    own = changed(OWN, "= 3\n", '= 3\n    lifts: Annotated[bool, About("whether it lifts too")] = False\n')
    sheet(own=changed(own, "return p.pillar", "return vec(0.0, 1.0 if p.lifts else 0.0, 0.0) + p.pillar"))
    assert glports("check mine.py --scene patch").out.endswith("not tested: lifts\n")


@pytest.mark.gl
@pytest.mark.slow
def test_child_processes_know_it_and_an_edit_to_the_term_takes_effect(wheel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet()
    command = wheel / "bin/glports"
    check = command, "check", "mine.py", "--scene", "patch", "--set", "pillar=2", "--jobs", "2"
    assert "all 1 agree\n" in run(wheel, *check, cwd=tmp_path)
    edit("mine.py", "(1.0 + dot(away", "(1.1 + dot(away")
    out = run(wheel, *check, cwd=tmp_path, code=1)

    replay = shlex.split(out.partition("replay: glports ")[2].splitlines()[0])
    assert re.search("step 1: .*", out)[0] in run(wheel, command, *replay, cwd=tmp_path, code=1)
    assert statefile.load(next(tmp_path.glob("glports-failures/*"))).parameters["pillar"] == 2


def test_an_export_has_the_parameter_and_not_the_twin(glports, display):
    sheet()
    glports("export mine.py out --scene patch --set pillar=2")
    code = "".join(path.read_text("utf-8") for path in Path("out").rglob("*.py"))
    assert "pillar=2.0" in code and "def push" not in code
    assert "numba" not in Path("out/requirements.txt").read_text("utf-8")
    subprocess.run([sys.executable, "main.py", "--steps", "2"], cwd="out", env=display, check=True)


@pytest.mark.gl
def test_two_copies_with_the_same_names_keep_their_own_terms(glports):
    sheet()
    sheet(own=changed(OWN, "return p", "return -p"), name="wrong.py")
    results = glports("check mine.py wrong.py --scene patch --json", code=1).json["results"]
    assert [each["ok"] for each in results] == [True, False]


def test_an_undecided_comparison_in_a_force_allows_either_arm_and_nothing_between():
    def either(position, velocity, mass, p, branch):
        third = mass / 3.0
        return vec(1.0, 0.0, 0.0) if less(third, third, branch) else vec(-1.0, 0.0, 0.0)

    def steady(position, velocity, mass, p, branch):
        return vec(p, 0.0, 0.0)

    scene = scene_of("mass_spring", "patch")
    expect_with = find("mass_spring").twin.expect_with
    expected = expect_with(scene, Force(either, 0.0))
    for strength, is_allowed in ((1.0, True), (-1.0, True), (0.0, False)):
        one = expect_with(scene, Force(steady, strength))
        state = {name: rows["value"] for name, rows in one.bounded.items()} | one.exact
        assert (compare(expected, state).mismatch is None) == is_allowed


def test_a_force_is_added_to_a_sample_of_a_large_flock():
    def steady(position, velocity, mass, p, branch):
        return p * position

    scene = scene_of("boids", count=5_000)
    twin = find("boids").twin
    plain, pushed = twin.expect(scene), twin.expect_with(scene, Force(steady, 2.0))
    assert pushed.out_of == plain.out_of == 5_000
    elements, first = np.unique(pushed.element, return_index=True)
    without = plain.bounded["acceleration"]["value"][np.unique(plain.element, return_index=True)[1]]
    added = pushed.bounded["acceleration"]["value"][first] - without
    np.testing.assert_allclose(added, 2 * scene.state["position"][elements], atol=1e-9)


@pytest.mark.gl
def test_neither_the_simulator_nor_the_original_drops_it_without_a_word(glports):
    sheet()
    for command in ("run", "check"):
        assert "lacks what mine.py adds: pillar, push()" in glports(command, "mine.py --cpu", code=2).err
    glports("run mine.py --headless --scene patch --save mine.npz")
    for command in ("run mass_spring --headless", "check"):
        assert "it sets pillar" in glports(command, "--load mine.npz", code=2).err

    glports("run mass_spring --headless --scene patch --save stock.npz")
    glports("run mine.py --headless --load stock.npz --save mine.npz")
    assert statefile.load(Path("mine.npz")).parameters["pillar"] == 3
    assert "from 0 to 5000" in glports("run mine.py --headless --set pillar=-1", code=2).err


def test_the_window_sets_it_keeps_it_through_a_reload_and_checks_with_it(gl_context, tmp_path, monkeypatch):
    from glports.tools.run.window.messages import verdict_of
    from glports.tools.run.window.session import Session

    monkeypatch.chdir(tmp_path)
    sheet()
    session = Session(find("mine.py"), Choice(scene="patch"), "feedback", {}, gl_context)
    session.set("pillar", 1.5)
    assert verdict_of(session.check()).startswith("check: ok, ") and not session.check().untested
    sheet(term=f"1.001 * {TERM}")
    assert session.reload() and session.port.params.pillar == 1.5
    assert not session.check().result.ok
    session.set("pillar", 0)
    assert "does NOT test pillar" in verdict_of(session.check())
    session.port.close()


ANNOTATION = 'Annotated[float, About("how hard the pillar pushes", 0.0, 5000.0)]'
RETURN = "return p.pillar * away / (1.0 + dot(away, away))"
# The change, a part of the line that is named, and a part of the message.
MISTAKES = {
    "no About": (ANNOTATION, "float", "pillar: float", "needs a type, an About and a default"),
    "no type": (f": {ANNOTATION}", "", "pillar = 3", "needs a type"),
    "no default": ("] = 3", "]", "pillar: Ann", "needs a type, an About and a default"),
    "a range as a pair": ("0.0, 5000.0", "(0.0, 5000.0)", "pillar: Ann", "two numbers"),
    "a default out of range": ("] = 3", "] = -3", "pillar: Ann", "from 0 to 5000"),
    "a default of text": ("] = 3", '] = "3"', "pillar: Ann", "must be a number"),
    "an unknown type": ("Annotated[float", "Annotated[str", "pillar: Ann", "must be a float, an int"),
    "a short tuple": (
        "Annotated[float",
        "Annotated[tuple[float, float]",
        "pillar: Ann",
        "tuple of 2 numbers",
    ),
    "a clash": ("pillar: Ann", "damping: Ann", "damping: Ann", "already has a parameter damping"),
    "a plain class": ("Mine(NamedTuple)", "Mine", "parameters=", "NamedTuple"),
    "an instance": ("parameters=Mine", "parameters=Mine()", "parameters=", "NamedTuple"),
    "too few arguments": ("mass, p, branch", "p", "force=", "(position, velocity, mass, p, branch)"),
    "both": ("force=push", "force=push, expect=lambda scene: 0", "force=", "only one"),
    "a misspelt parameter": ("p.pillar", "p.pilar", "p.pilar", "pilar"),
    "what numba lacks": (RETURN, "open('mine.py').close(); return away", "open(", "cannot be compiled"),
    "an exception": (RETURN, "raise ValueError('too near')", "raise Value", "too near"),
    "an exception for some": (
        RETURN,
        "assert position.x.value < -0.5, 'far'; return away",
        "assert pos",
        "far",
    ),
    "a scalar": (RETURN, "return away.x", "def push", "returns 1 components"),
    "nothing returned": (RETURN, "pass", "def push", "bounded numbers"),
    "no outcomes": ("force=push", "expect=lambda scene: 0", "expect=", "must return what outcomes() does"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.gl
def test_a_mistake_is_a_short_error_at_its_line(mistake, glports):
    old, new, line, message = MISTAKES[mistake]
    sheet()
    edit("mine.py", old, new)
    error = glports("check mine.py --scene patch", code=2).err.partition("glports: ")[2]
    number = int(re.match(r".*?mine\.py:(\d+): ", error)[1])
    assert line in Path("mine.py").read_text("utf-8").splitlines()[number - 1], error
    assert message in error and len(error.splitlines()) <= 2


@pytest.mark.gl
def test_a_port_with_no_sum_of_forces_says_what_to_use(glports):
    error = glports("check", copy_of("instancing"), "--steps 1", code=2).err
    assert re.search(r"mine\.py:\d+: the twin of instancing has no sum of forces.*`expect=`", error)


@pytest.mark.gl
def test_a_stock_port_takes_no_additions():
    from glports.tools.catalog.loading import sound
    from glports.tools.system.blame import BrokenPort

    entry = find("mass_spring")
    with pytest.raises(BrokenPort, match="is for a copy of a port"):
        sound(replace(entry.spec, force=print), entry.path)
