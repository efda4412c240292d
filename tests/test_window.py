"""A real window under Xvfb, driven by xdotool as a user would drive it."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from effect_files import SNOW
from helpers import ROOT, scene_of, slow
from PIL import Image, ImageGrab

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.files import statefile
from glports.ports.support.glsl import STOCK
from glports.tools.exercises.catalogue import exercises
from glports.tools.exercises.starter import answers, filled, starter
from glports.tools.run.window.overlay import AMBER, RED

SIZE = (400, 300)
TIMEOUT = 120  # seconds. Nothing is timed: this only ends a test that would otherwise hang


class Window:
    def __init__(self, process, environment, folder):
        self.process, self.environment, self.folder = process, environment, folder
        self.id = self.until(lambda: self.xdotool("search", "--name", "^glports.*step"))
        self.xdotool("windowmove", self.id, 0, 0, "windowfocus", "--sync", self.id)

    def xdotool(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout.strip()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not (found := condition()):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.03)
        return found

    def shows(self, pattern):
        return self.until(lambda: re.search(pattern, self.xdotool("getwindowname", self.id)))

    def keys(self, names, then=""):
        self.xdotool("key", *names.split())
        return self.shows(then)

    def mouse(self, x, y, *actions):
        self.xdotool("mousemove", "--window", self.id, round(x), round(y), *actions)

    def hold_still(self):
        self.keys("space r", r"step 0 \(paused\)")

    def screenshot(self):
        """By its key. Events come in order, so this also waits for those before it."""
        name = self.keys("s", rf"saved (\w+-{len(list(self.folder.glob('*.png'))) + 1}\.png)")[1]
        return np.array(Image.open(self.folder / name)).astype(int)

    def screen(self, size=SIZE):
        return np.array(ImageGrab.grab((0, 0, *size), xdisplay=self.environment["DISPLAY"])).astype(int)

    def quit(self):
        self.xdotool("key", "Escape")
        assert self.process.wait(TIMEOUT) == 0, self.log
        return statefile.load(self.folder / "last.npz")


@pytest.fixture
def opened(display, xdotool, tmp_path):
    @contextmanager
    def start(port, flags="", size=SIZE):
        """With no port, the flags are the words of a glports command."""
        script = [ROOT / f"ports/{port}.py", "--size={}x{}".format(*size), "--save=last.npz"]
        command = [sys.executable, *(script if port else ["-m", "glports.tools"])]
        subprocess.run(["xdotool", "mousemove", "1270", "790"], env=display)
        # A shell's background job ignores Ctrl-C, and its children inherit that.
        attentive = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        with (
            (tmp_path / "log").open("w") as log,
            subprocess.Popen(
                command + flags.split(), cwd=tmp_path, env=display, stderr=log, preexec_fn=attentive
            ) as process,
        ):
            try:
                yield Window(process, display, tmp_path)
            finally:
                process.kill()

    return start


def pixel_of(scene, element):
    return Camera(scene.view, SIZE).pixels_of(scene.state["position"][[element]])[0]


def test_the_mouse_adds_and_pushes_drops(opened):
    with opened("instancing", "--scene article") as window:
        window.hold_still()
        window.mouse(200, 150, "click", 1)
        window.shows(r"\| (?!10 )\d+ drops")
        window.mouse(180, 150, "click", 3)
        state = window.quit().state
    assert np.abs(state["position"][10:] - (480, 360)).max() < 40  # the middle of the part that shows
    assert (state["forces"][10:, 0] > 0).all()


def test_a_mass_is_selected_and_moved_in_each_of_the_three_ways(opened):
    scene = scene_of("mass_spring", "sample", 25)
    with opened("mass_spring", "--scene sample --count 25") as window:
        window.hold_still()
        window.mouse(*pixel_of(scene, 7), "click", 1)
        window.shows("mass 7 selected")
        window.keys("1 Up 2 Up 3 Right plus", "rest length 0.93")
        saved = window.quit()
    moved = saved.state["position"] - scene.state["position"]
    np.testing.assert_allclose(moved[7], (0.1, 0.2, 0), atol=1e-6)
    assert np.count_nonzero(moved) == 2


@pytest.mark.parametrize(
    ("port", "name", "count"), [("cloth", "flag", 40), ("mass_spring_volume", "jelly", 27)]
)
def test_a_mass_is_dragged_and_pinned_and_the_springs_change(port, name, count, opened):
    scene = scene_of(port, name, count)
    x, y = pixel_of(scene, count - 1)
    with opened(port, f"--scene {name} --count {count}") as window:
        window.hold_still()
        window.mouse(x, y, "mousedown", 1)
        window.shows(f"mass {count - 1}")
        window.mouse(x + 30, y - 20, "mouseup", 1)
        window.keys("p bracketright period minus n n n", r"step 3 .* pinned")
        saved = window.quit()
    np.testing.assert_allclose(
        pixel_of(replace(scene, state=saved.state), count - 1), (x + 30, y - 20), atol=1
    )
    assert saved.parameters["stiffness"] == 1.5 * scene.params.stiffness
    assert saved.parameters["damping"] > scene.params.damping
    assert saved.parameters["rest_length"] < scene.params.rest_length


def test_a_draped_cloth_is_pinned_and_stepped_without_self_collision(opened, needs):
    needs("cloth_xpbd")
    scene = scene_of("cloth_xpbd", "drape", 25)
    with opened("cloth_xpbd", "--scene drape --count 25") as window:
        window.hold_still()
        window.mouse(*pixel_of(scene, 12), "click", 1)
        window.shows("mass 12")
        window.keys("p o n n", r"step 2 .* pinned")
        saved = window.quit()
    fallen = (scene.state["position"] - saved.state["position"])[:, 1]
    assert fallen[12] == pytest.approx(0, abs=1e-6) and fallen[0] > 1e-3
    assert not saved.parameters["self_collision"]


def test_orbit_zoom_variants_scenes_resizing_and_the_predator(opened, needs):
    needs("boids_grid")
    with opened("boids_grid", "--count 200") as window:
        window.hold_still()
        first = window.screenshot()
        assert first.shape == (300, 400, 3)
        window.until(lambda: np.abs(window.screen() - first)[:250].mean() < 0.5)  # the window really shows it
        window.keys("n n v", r"\(all_pairs, murmuration\) \| step 2 .* ms a frame")
        window.keys("e", r"\(all_pairs, even\) \| step 0")
        window.keys("i u x", "Sight: view_radius=1.1")
        window.mouse(100, 100, "mousedown", 1, "mousemove_relative", 60, 10, "mouseup", 1, "click", 4)
        window.xdotool("windowunmap", "--sync", window.id, "windowmap", "--sync", window.id)
        window.xdotool("windowsize", "--sync", window.id, 500, 200, "windowfocus", "--sync", window.id)
        window.until(lambda: window.screenshot().shape == (200, 500, 3))
        window.mouse(450, 100)
        saved = window.quit()
    home = scene_of("boids_grid", "even", 200).view
    assert np.linalg.norm(saved.view.eye) == pytest.approx(0.9 * np.linalg.norm(home.eye))
    assert saved.view.eye[0] < 0 < home.eye[0]
    led_to = Camera(saved.view, (500, 200)).pixels_of(np.array([saved.parameters["predator"]]))
    np.testing.assert_allclose(led_to[0], (450, 100), atol=1)


def test_editing_a_shader_while_it_runs(opened, tmp_path):
    """An include, at that: used, unused, broken and then used again."""
    stock, mine = (STOCK / "instancing/corner.glsl").read_text("utf-8"), tmp_path / "mine.glsl"
    mine.write_text(stock)
    with opened("instancing", "--scene gusts --shader instancing/corner.glsl=mine.glsl") as window:
        window.keys("space r n n", r"step 2 \(paused\)")
        before = window.screenshot()
        window.keys("c", "check: ok")

        mine.write_text(stock.replace("size / LARGEST", "1.0"))
        window.shows("reloaded")
        changed = window.screenshot()
        assert (changed != before).any()
        window.keys("c", "CHECK FAILED.*check: FAIL.* pixel")
        window.until(lambda: (window.screen()[0] == RED).all())

        mine.write_text(stock + "typo\n;")
        window.shows("does not compile")
        window.until(lambda: (window.screen() == AMBER).all(axis=2).any())
        assert re.search(rf"mine.glsl:({stock.count(chr(10)) + 1}|{stock.count(chr(10)) + 2}):", window.log)
        assert (window.screenshot() == changed).all()

        (tmp_path / "new").write_text(stock)
        (tmp_path / "new").replace(mine)  # as many editors save
        window.shows(r"gusts\) \| step .*check: ok")  # it is checked again, with no key pressed
        window.until(lambda: not (window.screen()[0] == RED).all())
        assert (window.screenshot() == before).all()
        assert window.quit().state["tick"] == 2


def test_editing_an_effect_while_it_runs(opened, tmp_path):
    """A mistake that shows only later pauses the port, and mending it lets it go on."""
    (mine := tmp_path / "mine.py").write_text(SNOW)
    with opened("particles", "--effect mine.py --plain") as window:
        window.shows(r"snow\) \| step \d\d")
        mine.write_text(SNOW.replace("Life(2, 4)", "Life(2, 4 / (t < 0.1))"))
        window.shows("paused.*mine.py:9: ZeroDivisionError")
        window.until(lambda: (window.screen() == AMBER).all(axis=2).any())
        mine.write_text(SNOW.replace("Life(2, 4)", "Life(2, 5)"))
        window.shows(r"step [\d,]+ \|.*reloaded the effects")
        window.until(lambda: not (window.screen() == AMBER).all(axis=2).any())
        window.quit()


def test_the_panel_changes_things_and_keeps_its_clicks_and_keys_to_itself(opened, extra):
    extra("slimgui")
    with opened("instancing", "--scene article", size=(900, 400)) as window:
        window.mouse(50, 32, "sleep", 0.2, "click", 1)
        window.shows("paused")
        window.mouse(250, 157, "sleep", 0.2, "click", 1, "sleep", 0.3)  # the box of `drag`
        window.xdotool("type", "--delay", 50, "5e-1")  # outside a box, e would change the scene
        window.keys("Return")
        window.mouse(700, 10, "sleep", 0.5)
        with_panel = window.screen((250, 200))
        window.keys("Tab")
        window.until(lambda: np.abs(window.screen((250, 200)) - with_panel).mean() > 5)
        window.keys("Tab r", r"article\) \| step 0 ")
        assert window.screenshot().shape == (400, 900, 3)
        saved = window.quit()
    assert saved.parameters["drag"] == 0.5 and len(saved.state["position"]) == 10


def test_the_right_button_pans_beside_the_panel_and_home_comes_back(opened, extra):
    extra("slimgui")
    home = scene_of("mass_spring", "sample", 25).view
    with opened("mass_spring", "--scene sample --count 25 --screenshot last.jpg", size=(960, 540)) as window:
        window.hold_still()
        window.mouse(500, 100, "mousedown", 1, "mousemove_relative", 60, 10, "mouseup", 1)
        window.keys("Down Home Up")
        window.mouse(625, 270, "mousedown", 3, "mousemove_relative", 80, 30, "mouseup", 3)
        view = window.quit().view
        assert Image.open(window.folder / "last.jpg").size == (960, 540)
    where = Camera(view, (670, 540)).pixels_of(np.array([home.target]))[0]
    np.testing.assert_allclose(where, (335 + 80, 270 + 30), atol=0.1)
    offset = np.subtract(view.eye, view.target)
    np.testing.assert_allclose(offset, 0.9 * np.subtract(home.eye, home.target), atol=1e-4)


def test_a_colour_is_picked(opened, extra):
    extra("slimgui")
    with opened("particles", "--scene motes --plain", size=(900, 500)) as window:
        window.keys("space", "paused")
        before = window.screen((900, 500))
        swatches = (before[:, 12] == (255, 255, 255)).all(axis=1)  # start_colour_max is the white one
        y = np.flatnonzero(np.convolve(swatches, np.ones(12), "same") == 12)[0]
        window.mouse(12, y, "sleep", 0.3, "click", 1)
        window.until(
            lambda: (window.screen((900, 500))[y + 30 :, :200] != before[y + 30 :, :200]).mean() > 0.2
        )
        window.mouse(150, y + 90, "sleep", 0.3, "click", 1)
        window.until(lambda: (window.screen((900, 500))[y, 12] != 255).any())
        window.xdotool("key", "Escape", "mousemove", 800, 10)  # it closes the picker, and not the window
        beside = np.s_[y + 30 : y + 150, 30:200]
        window.until(lambda: (window.screen((900, 500))[beside] == before[beside]).all())
        red, green, blue, alpha = window.quit().parameters["start_colour_max"]
    assert red > green == blue and alpha == 1


def test_clips_are_switched_and_scrubbed(opened, models, needs):
    needs("skinning_deferred")
    with opened("skinning_deferred", f"--model {models / 'Fox.glb'}") as window:
        window.shows("Survey")
        window.keys("space k k", r"paused.* Run")
        first = window.screenshot()
        window.keys("Right Right Right")
        assert (window.screenshot() != first).any()
        window.keys("Left Left Left")
        assert np.abs(window.screenshot() - first).mean() < 0.01
        window.keys("g g q b w o j", "normal")
        assert window.quit().parameters["dual_quaternion"] is True


def test_the_window_records_and_ctrl_c_leaves_no_file(opened, tmp_path, extra):
    extra("av")
    with opened("instancing", "--count 50 --record kept.webp") as window:
        window.shows(r"step \d\d")
        window.quit()
    assert Image.open(tmp_path / "kept.webp").n_frames >= 10
    before = set(tmp_path.iterdir())
    with opened("instancing", "--count 50 --record lost.mp4") as window:
        window.shows(r"step \d\d")
        window.process.send_signal(signal.SIGINT)
        assert window.process.wait(TIMEOUT) == 130
    assert set(tmp_path.iterdir()) == before and "Traceback" not in window.log


def test_the_check_through_a_hidden_window_where_there_is_no_egl(display, tmp_path):
    command = [sys.executable, "-m", "glports.tools", "check", "instancing", "--steps", "2"]
    blind = display | {"__EGL_VENDOR_LIBRARY_FILENAMES": "none"}
    ran = subprocess.run(command, env=blind, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0 and " agree" in ran.stdout, ran.stderr


def test_a_hidden_window_within_another_leaves_that_one_current(display):
    program = """from OpenGL import GL
from glports.ports.support.context import headless
with headless(hidden_window=True):
    GL.glEnable(GL.GL_BLEND)
    with headless(hidden_window=True):
        assert not GL.glIsEnabled(GL.GL_BLEND)
    assert GL.glIsEnabled(GL.GL_BLEND)"""
    ran = subprocess.run([sys.executable, "-c", program], env=display, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize(
    ("name", "broken"), [slow("place-instance", "gl_Position = nonsense;"), ("instanced-draw", "nonsense()")]
)
def test_an_exercise_is_marked_and_shown_at_each_save(name, broken, opened, guarded, tmp_path):
    exercise = exercises()[name]
    file = tmp_path / "exercises" / name / exercise.source.name
    file.parent.mkdir(parents=True)
    file.write_text(filled(exercise, [broken]))

    def rain():
        """The bright pixels of a part that neither the panel, the banner nor the starter's square covers."""
        return (window.screen((1280, 720))[250:450, 600:1200, 2] > 120).sum()

    with opened(None, f"exercise {name} --run") as window:
        window.shows("CHECK FAILED .* This save cannot be run")
        assert "nonsense" in window.log and not rain()
        file.write_text(filled(exercise, answers(exercise)))
        window.shows(rf"^glports exercise {name} \| step .* Right\.")
        window.until(rain)
        file.write_text(filled(exercise, [broken]))
        window.shows("This save cannot be run")
        window.keys("space r", r"step 0 \(paused\).* This save")  # it starts again with the last good save
        file.write_text(starter(exercise))
        window.shows("CHECK FAILED .* Not yet")
        window.until(lambda: not rain())
        window.xdotool("key", "Escape")
        assert window.process.wait(TIMEOUT) == 0, window.log
