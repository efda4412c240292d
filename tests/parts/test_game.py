"""examples/game, in a real window. It is drawn small wherever a test can, since llvmpipe shades slowly."""

import json
import re
import runpy
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import ROOT
from PIL import Image, ImageGrab

GAME = ROOT / "examples/game"
MAIN, ROBOT = GAME / "main.py", GAME / "assets/robot.glb"
WIDTH, HEIGHT = 320, 180
TRUSTED = HEIGHT - 20  # on some drivers, a window's lowest rows read as zeros
TIMEOUT = 120
FEET, CROWN = 140, 90  # the rows of the ground under the character, and of a point 1.7 m above that

# Plays in one small window, once for each change that is named, and prints the title that each run ends with.
DIRECTOR = f"""
import runpy, sys
from unittest.mock import patch
import glfw
from glports import Character, Flock, Particles

main, model, frames, *names = sys.argv[1:]
play, create, draw = runpy.run_path(main)["play"], glfw.create_window, Character.draw
glfw.create_window = lambda w, h, *rest: glfw.get_current_context() or create({WIDTH}, {HEIGHT}, *rest)

def only(lit):
    return lambda self, *args, **named: ("light" in named) == lit and draw(self, *args, **named)

changes = dict(
    whole=(Character, "draw", draw),
    again=(Character, "draw", draw),
    shadow=(Character, "draw", only(lit=True)),
    hero=(Character, "draw", only(lit=False)),
    birds=(Flock, "draw", lambda *args: None),
    sparks=(Particles, "draw", lambda *args: None),
    minimised=(glfw, "get_framebuffer_size", lambda window: (0, 0)),
)
for name in names:
    with patch.object(*changes[name]), patch.object(glfw, "set_window_title") as entitle:
        play(model, int(frames), name + ".png")
    print("title:", entitle.call_args.args[1])
glfw.terminate()
"""


def python(*words, env, cwd, code=0):
    command = [sys.executable, *map(str, words)]
    ran = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=5 * TIMEOUT)
    assert ran.returncode == code, ran.stdout + ran.stderr
    return ran


class Takes:
    """The last frame of the whole game, and of the game with one thing left out or changed."""

    def __init__(self, display, folder, model, frames, *names):
        ran = python("-c", DIRECTOR, MAIN, model, frames, "whole", *names, env=display, cwd=folder)
        self.folder, self.titles = folder, re.findall("title: (.*)", ran.stdout)

    def picture(self, name):
        return np.array(Image.open(self.folder / f"{name}.png")).astype(int)[:TRUSTED]

    def light_of(self, name):
        """What that thing adds to each pixel's red, green and blue."""
        return self.picture("whole") - self.picture(name)

    def pixels_of(self, name):
        return np.nonzero(np.abs(self.light_of(name)).max(axis=2) > 8)


@pytest.fixture(scope="module")
def takes(display, tmp_path_factory):
    names = "again", "shadow", "hero", "birds", "sparks", "minimised"
    return Takes(display, tmp_path_factory.mktemp("game"), ROBOT, 4, *names)


def test_the_script_gives_the_committed_robot():
    assert runpy.run_path(str(GAME / "assets/make_robot.py"))["robot"]() == ROBOT.read_bytes()


def test_it_stays_short():
    assert len(MAIN.read_text("utf-8").splitlines()) <= 160


def test_it_draws_a_dusk_from_any_folder(display, tmp_path):
    python(MAIN, "--frames", 1, "--screenshot", "dusk.png", env=display, cwd=tmp_path)
    picture = Image.open(tmp_path / "dusk.png")
    assert picture.width * 9 == picture.height * 16 and picture.width >= 960
    small = np.array(picture.resize((16, 9), Image.Resampling.BOX)).astype(int)
    zenith, sunset, grass = small[0, 14], small[2, 0], small[7, 3]
    assert zenith.argmax() == 2 and sunset.argmax() == 0 and grass.argmin() == 2
    assert sunset.sum() > 1.5 * zenith.sum()


def test_a_run_repeats(takes):
    assert np.abs(takes.light_of("again")).max() <= 2  # the sparks are summed in any order


def test_the_robot_stands_on_the_ground_and_runs(takes):
    rows, columns = takes.pixels_of("hero")
    assert abs(rows.max() - FEET) <= 6 and abs(rows.min() - CROWN) <= 8
    assert abs(np.median(columns) - WIDTH / 2) <= 4
    assert takes.titles[0] == "Lanterns: 0 of 6 | Run"


def test_the_shadow_falls_on_the_ground_away_from_the_sun(takes):
    rows, columns = takes.pixels_of("shadow")
    assert len(rows) > 300 and takes.light_of("shadow").max() <= 2
    assert rows.min() > FEET - 8
    assert abs(columns.min() - WIDTH / 2) < 20 and columns.max() > WIDTH / 2 + 70


def test_the_birds_are_in_the_sky(takes):
    rows, columns = takes.pixels_of("birds")
    assert len(rows) > 100 and rows.max() < 0.4 * HEIGHT and np.ptp(columns) > WIDTH / 3


def test_the_sparks_come_from_the_torch(takes):
    rows, columns = takes.pixels_of("sparks")
    assert len(rows) > 3 and takes.light_of("sparks").min() >= -2
    assert np.abs(rows - CROWN).max() < 15 and np.abs(columns - WIDTH / 2).max() < 35


def test_it_goes_on_when_minimised(takes):
    assert takes.picture("minimised").shape == (1, 1, 3)


def test_a_far_giant_with_no_clips_or_names_is_fitted(display, tmp_path):
    glb = ROBOT.read_bytes()
    end = 20 + struct.unpack_from("<I", glb, 12)[0]
    document = json.loads(glb[20:end])
    del document["animations"]
    for node in document["nodes"]:
        del node["name"]
    document["nodes"][0] |= {"translation": [300, -500, 70], "scale": [40, 40, 40]}
    (tmp_path / "giant.glb").write_bytes(
        glb[:20] + json.dumps(document, separators=(",", ":")).encode().ljust(end - 20) + glb[end:]
    )
    takes = Takes(display, tmp_path, "giant.glb", 1, "hero")
    rows, columns = takes.pixels_of("hero")
    assert abs(rows.max() - FEET) <= 6 and abs(rows.min() - CROWN) <= 8
    assert abs(np.median(columns) - WIDTH / 2) <= 4
    assert takes.titles[0].endswith("| Rest")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "clip"),
    [
        ("Fox.glb", "Run"),  # in centimetres
        ("Knight.glb", "Running_A"),
        ("RobotExpressive.glb", "Running"),
        ("RiggedFigure.glb", "0"),
        ("SimpleSkin.gltf", "0"),  # nothing in it has a name
    ],
)
def test_another_model_is_fitted_and_given_a_clip(display, models, tmp_path, name, clip):
    takes = Takes(display, tmp_path, models / name, 1, "hero", "shadow")
    rows, _ = takes.pixels_of("hero")
    assert FEET - 8 <= rows.max() <= FEET + 18 and CROWN - 12 <= rows.min() <= CROWN + 18
    assert len(takes.pixels_of("shadow")[0]) > 100
    assert takes.titles[0].endswith(f"| {clip}")


def test_the_arrow_keys_run_it_to_a_lantern(display, xdotool, tmp_path):
    def do(*words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=display, capture_output=True, text=True).stdout.strip()

    def until(condition):
        deadline = time.monotonic() + TIMEOUT
        while not (found := condition()):
            assert game.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        return found

    def shows(title):
        until(lambda: re.search(title, do("getwindowname", window)))

    def horizon():
        """The row, at the left, where the sunset is brightest."""
        screen = ImageGrab.grab((0, 0, 20, HEIGHT), xdisplay=display["DISPLAY"])
        return np.array(screen)[..., 0].mean(axis=1).argmax()

    with subprocess.Popen([sys.executable, MAIN], env=display, cwd=tmp_path) as game:
        try:
            window = until(lambda: do("search", "--name", "^Lanterns: "))
            do("windowmove", window, 0, 0, "windowsize", "--sync", window, WIDTH, HEIGHT)
            do("windowfocus", "--sync", window)
            until(lambda: 0.25 * HEIGHT < horizon() < 0.45 * HEIGHT)  # the picture has followed the size
            shows(r"0 of 6 \| Idle")
            do("keydown", "Up")  # the first lantern is straight ahead
            shows(r"1 of 6 \| Run")
            do("keyup", "Up")
            shows(r"1 of 6 \| Idle")
            do("key", "Escape")
            assert game.wait(TIMEOUT) == 0
        finally:
            do("keyup", "Up")
            game.kill()


def test_a_bad_model_is_told_in_one_line(display, tmp_path):
    (tmp_path / "bad.glb").write_text("not a model")
    ran = python(MAIN, "bad.glb", env=display, cwd=tmp_path, code=2)
    assert "bad.glb" in ran.stderr and len(ran.stderr.splitlines()) == 1


def test_no_display_is_told_in_one_line(display, linux, tmp_path):
    without = {name: value for name, value in display.items() if name != "DISPLAY"}
    ran = python(MAIN, env=without, cwd=tmp_path, code=2)
    assert "needs a display" in ran.stderr and len(ran.stderr.splitlines()) == 1


@pytest.mark.slow
def test_the_sanitizer_finds_nothing(display, guarded, tmp_path):
    ran = python("-m", "glports.tools", "sanitize", "--json", MAIN, "--frames", 2, env=display, cwd=tmp_path)
    report = json.loads(ran.stdout)
    assert report["findings"] == [] and not report["not_run"] and report["commands"] > 20
