"""`glports check`, as a user meets it: its output, its failures, and a reader's own shader."""

import os
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from helpers import slow
from PIL import Image

from glports.ports.support.glsl import STOCK
from glports.tools.catalog import find

SPRINGS = "check mass_spring --scene tattered"
STEP = "mass_spring/step.vert"
STIFFER = STEP, "stiffness * (", "1.0001 * stiffness * ("


def test_each_port_gets_one_line_and_only_a_failure_is_told_in_full(glports, driver, edited):
    wrong = edited("instancing/drop.frag", "colour, 1.0", "0.9 * colour, 1.0")
    title, first, second, *rest = glports(
        "check instancing mass_spring --steps 1 --count 20", wrong, code=1
    ).out.splitlines()
    assert title.startswith(driver.renderer)
    assert first.startswith("instancing: FAIL: loop in rain") and second.startswith(
        "mass_spring: ok, 5 cases"
    )
    assert "instancing (loop, rain):" in rest and not any("mass_spring" in line for line in rest)


def test_the_tour_shows_each_result_with_its_picture_and_then_what_to_try(glports, needs):
    needs("skinning")
    ran = glports("tour")
    lines = ran.out.splitlines()
    assert len(lines) + len(ran.err.splitlines()) < 30 and "Three things to try next:" in lines
    for number, port in enumerate(("instancing", "particles", "boids", "mass_spring", "skinning")):
        assert lines[1 + 2 * number].startswith(f"{port}: ok") and f"{port}.png" in lines[2 + 2 * number]
        assert len(Image.open(f"pictures/{port}.png").getcolors(1 << 20)) > 10


def test_table_is_under_the_renderers_name(glports, driver):
    lines = glports(SPRINGS, "--cases").out.splitlines()
    assert lines[0].startswith(driver.renderer)
    assert re.search(r"mass_spring +feedback +tattered +17,640 +0 +128,000 +0\.\d+ +ok", "\n".join(lines))


def test_json_stands_alone(glports, driver):
    found = glports(SPRINGS, "--json").json
    (result,) = found["results"]
    assert found["renderer"] == driver.renderer
    assert (result["port"], result["variant"], result["scene"]) == ("mass_spring", "feedback", "tattered")
    assert result["ok"] is True and result["compared"] == 63 * 7 * 40 and 0 < result["worst"] <= 1


@pytest.mark.parametrize(
    ("port", "slot", "old", "new"),
    [
        ("boids", "boids/flock.comp", "SOFTENING = 10.0", "SOFTENING = 10.001"),
        ("boids", "boids/flock.comp", "AGILITY = 0.4", "AGILITY = 0.40004"),
        ("mass_spring", STEP, "0.5 * acceleration", "0.50005 * acceleration"),
        ("mass_spring", STEP, "MAX_MOVE = 25.0", "MAX_MOVE = 25.0025"),
        ("skinning", "skinning/skin.vert", "vec4(position, 1.0)", "vec4(position, 1.0001)"),
        ("boids_grid", "boids_grid/meet.glsl", "SOFTENING = 0.01", "SOFTENING = 0.010001"),
        ("boids_grid", "boids_grid/steer.comp", "max(1.0 -", "max(1.0001 -"),
        ("particles_gpu", "particles_gpu/random.glsl", "16777216.0", "16778894.0"),
        ("particles_gpu", "particles_gpu/update.comp", "(1.0 + bounce)", "(1.0001 + bounce)"),
        ("cloth", "cloth/verlet.glsl", "vec4(next, 1.0)", "vec4(next, 1.0001)"),
        ("mass_spring_volume", "cloth/spring.glsl", "(span - rest)", "(span - 1.0001 * rest)"),
        slow("skinning_compute", "skinning_compute/linear.comp", "position, 1.0)", "position, 1.0001)"),
        slow("skinning_compute", "skinning_compute/dual.comp", "move = 2.0", "move = 2.0002"),
    ],
)
def test_a_constant_that_is_off_by_a_hundredth_of_a_percent_fails(
    port, slot, old, new, glports, edited, needs
):
    needs(port)
    variant = find(port).spec.default_variant
    glports("check", port, "--steps 3 --variant", variant, edited(slot, old, new), code=1)


@pytest.mark.gl
def test_a_failure_says_where_and_its_replay_says_the_same(glports, edited):
    out = glports(SPRINGS, edited(*STIFFER), code=1).out
    found = re.search(
        r"step \d+: (element \d+, field \w+\[\d\]: got \S+ expected \S+ error \S+ bound \S+)", out
    )
    command = shlex.split(re.search(r"replay: glports (.*)", out)[1])
    assert found[1] in glports(*map(Path, command), code=1).out
    glports(*(Path(word) for word in command if not word.startswith("--shader")))


@pytest.mark.gl
def test_a_failure_saves_its_state_where_asked(glports, edited):
    glports(SPRINGS, edited(*STIFFER), "--save kept.npz", code=1)
    assert np.load("kept.npz")["position"].shape == (63, 3)
    assert not Path("glports-failures").exists()


@pytest.mark.gl
def test_a_failure_is_still_a_failure_where_nothing_can_be_written(glports, edited):
    Path("glports-failures").touch()
    ran = glports(SPRINGS, edited(*STIFFER), code=1)
    assert "no state is kept" in ran.err and "step 1: element" in ran.out


@pytest.mark.gl
def test_nan_is_a_failure_and_the_json_stays_valid(glports, edited):
    ran = glports(SPRINGS, "--json", edited(STEP, "force / mass", "force / mass * sqrt(-mass)"), code=1)
    assert ran.json["results"][0]["worst"] > 1


@pytest.mark.gl
def test_an_output_that_is_never_written_fails(glports, edited):
    glports(SPRINGS, edited(STEP, "out_velocity = ", "if (!is_fixed) out_velocity = 1.0 + "), code=1)
    early = edited(STEP, "vec3 acceleration =", "if (is_fixed) return; vec3 acceleration =")
    glports("check mass_spring --scene sample", early, code=1)


@pytest.mark.gl
def test_slack_admits_a_less_accurate_formula_and_is_printed(glports, edited):
    lossy = edited(STEP, "links[k]).xyz - position", "links[k]).xyz * 1.000002 - position")
    glports(SPRINGS, lossy, code=1)
    assert "slack of 100" in glports(SPRINGS, lossy, "--slack 100").out
    glports(SPRINGS, edited(STEP, "- damping", "+ damping"), "--slack 100", code=1)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: ("// Größe ≈ 力\n" + text + "/* é */").encode(),
        lambda text: (text + "// Größe").encode("cp1252"),
    ],
)
@pytest.mark.gl
def test_a_shader_as_editors_save_it(save, glports):
    Path("my shäder.vert").write_bytes(save((STOCK / STEP).read_text()))
    assert glports(SPRINGS, Path(f"--shader={STEP}=my shäder.vert")).out == glports(SPRINGS).out


@pytest.mark.parametrize(
    ("port", "slot", "old", "new"),
    [
        ("instancing", "instancing/instanced.vert", "a_pos.xy +", "a_pos.xy + 0.1 +"),
        ("instancing", "instancing/drop.frag", "colour, 1.0", "colour * 1.001, 1.0"),
        ("particles", "particles/sprite.frag", "gl_PointCoord", "gl_PointCoord.yx"),
        ("mass_spring", "mass_spring/strip.vert", "grid =", "gl_Position.z *= 1.001; grid ="),
    ],
)
@pytest.mark.gl
def test_a_wrong_picture_fails_and_names_a_pixel(port, slot, old, new, glports, edited):
    assert re.search(
        r"pixel \(\d+, \d+\)", glports("check", port, "--steps 10", edited(slot, old, new), code=1).out
    )


@pytest.mark.gl
def test_pictures_and_screenshot(glports):
    glports("check instancing --scene article --pictures out --screenshot last.png")
    assert len(Image.open("out/instancing.png").getcolors(1 << 20)) > 100
    assert len(Image.open("last.png").getcolors()) > 1


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_report_is_one_page_and_a_file_name_stays_text(glports, edited, driver):
    name = Path("&lt;'s $HOME.vert" if os.name == "nt" else "<script>'s $HOME.vert")  # Windows forbids <>
    name.write_text(Path(str(edited(*STIFFER)).split("=")[2]).read_text())
    glports(SPRINGS, Path(f"--shader={STEP}={name}"), "--report r.html", code=1)
    page = Page(Path("r.html").read_text("utf-8"))
    tags = [tag for tag, _ in page.tags]
    assert "script" not in tags and "link" not in tags and "rect" in tags
    assert [each["src"][:10] for tag, each in page.tags if tag == "img"] == ["data:image"] * 3
    assert driver.renderer in page.text
    replay = re.search("glports check mass.*", page.text)[0]
    assert "$HOME" in replay if os.name == "nt" else f"--shader={STEP}={name}" in shlex.split(replay)


def test_doctor_and_list(glports, driver):
    assert driver.renderer in glports("doctor").out
    assert glports("doctor --json").json["ports"]["instancing"] == {"loop": None, "instanced": None}
    listed = {each["port"]: each for each in glports("list --json").json}
    assert listed["instancing"]["variants"] == ["loop", "instanced"]
    assert all((STOCK / slot).is_file() for each in listed.values() for slot in each["shaders"])
    assert "stiffness=7.1" in glports("list").out


def test_require_gpu_refuses_only_a_software_renderer(glports, driver):
    ran = glports(SPRINGS, "--require-gpu", code=2 * driver.software)
    assert ("software renderer" in ran.err) == driver.software


@pytest.mark.gl
def test_the_results_and_their_order_do_not_depend_on_the_processes(glports, monkeypatch):
    """Nor on rehearsals, which a first run has."""
    command = "check instancing mass_spring --steps 2 --json"
    alone = glports(command)
    assert "instancing: ok, 7 cases" in alone.err  # said before the rest is done
    monkeypatch.setattr("glports.tools.check.workers.has_been_compiled", lambda module: False)
    assert glports(command, "--jobs 3").json["results"] == alone.json["results"]


def test_a_twin_of_ones_own_may_print_from_a_helper(capfd):
    from glports.cpu_reference.bounded import helper, num, outcomes

    @helper
    def doubled(x):
        print("halfway", x)
        return 2 * num(x)

    expected = outcomes(lambda i, branch, xs: doubled(xs[i]), 1, {"x": 1}, np.array([1.5]))
    assert expected.bounded["x"]["value"] == 3 and "halfway 1.5" in capfd.readouterr().out
