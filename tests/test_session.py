"""What the window does to a running port, for every port, and with screens that Xvfb cannot be."""

from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from gltf_files import File
from helpers import PORTS, PORTS_LATER_ONES_SLOW
from OpenGL import GL
from PIL import Image, ImageSequence

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.errors import CannotRun
from glports.ports.support.glsl import STOCK
from glports.ports.support.target import screenshot, target
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.lockstep import difference
from glports.tools.run.window import player
from glports.tools.run.window.overlay import AMBER, RED, Banner, boxes
from glports.tools.run.window.session import Session


@pytest.fixture
def session_of(gl_context, needs):
    def start(port, overrides=None, **choice):
        needs(port)
        entry = find(port)
        choice = Choice(**{"count": 2 if entry.takes_crowds else 60} | choice)
        return Session(entry, choice, entry.spec.default_variant, overrides or {}, gl_context)

    return start


def live_buffers():
    return sum(map(GL.glIsBuffer, range(1, 400)))


@pytest.mark.parametrize("port", PORTS_LATER_ONES_SLOW)
def test_reloading_and_switching_keep_the_state(port, session_of, tmp_path):
    files = {slot: tmp_path / slot.replace("/", "-") for slot in find(port).slots}
    for slot, path in files.items():
        path.write_bytes((STOCK / slot).read_bytes())
    session = session_of(port)
    session.overrides, session.watched = files, {}
    session.restart()
    session.step()
    state, buffers, path = session.port.read(), live_buffers(), max(session.watched)
    assert not session.reload()

    good = path.read_text("utf-8")
    path.write_text(good + "\n#error typo\n", "utf-8")
    with pytest.raises(CannotRun, match=f"{path.name}:{good.count(chr(10)) + 2}:"):
        session.reload()
    assert live_buffers() == buffers
    path.write_text(good, "utf-8")
    assert session.reload()
    for variant in session.variants:
        session.use_variant(variant)
        assert difference(state, session.port.read()) is None
    assert session.check().result


def test_another_clip_fades_in_from_the_pose_that_is_showing(session_of, tmp_path):
    animations = (model := File()).json["animations"]
    animations.append(animations[0] | {"name": "again"})
    (path := tmp_path / "a.glb").write_bytes(model.glb())
    session = session_of("skinning_compute", model=path, count=1)
    session.step()
    start = session.port.read()["position"]
    for _ in range(30):
        session.step()
    showing = session.port.read()["position"]
    session.use_clip(1)
    moved = np.abs(showing - start).max()
    assert np.abs(session.port.read()["position"] - showing).max() < 0.1 * moved
    session.restart()
    np.testing.assert_allclose(session.port.read()["position"], start, atol=1e-6)


def test_a_change_that_would_explode_is_refused_and_undone(session_of):
    session = session_of("cloth", scene="original", values={"dt": 0.01})
    with pytest.raises(CannotRun, match="unstable"):
        session.set("stiffness", 1e6)
    assert session.port.params.stiffness == 50.75


@pytest.fixture
def glfw(monkeypatch, gl_context):
    """A HiDPI window that is only a framebuffer."""
    glfw = MagicMock(PRESS=player.glfw.PRESS)
    glfw.get_window_size.return_value, glfw.get_framebuffer_size.return_value = (200, 150), (400, 300)
    glfw.get_cursor_pos.return_value = (0, 0)
    monkeypatch.setattr(player, "glfw", glfw)
    monkeypatch.setattr(player, "find_spec", lambda name: None)  # and no slimgui
    with target((400, 300)):
        yield glfw


@pytest.fixture
def playing_of(session_of, glfw):
    return lambda *arguments, **choice: player.Player(None, session_of(*arguments, **choice))


def on_show(playing):
    playing.draw()
    pixels = np.empty((300, 400, 4), np.uint8)
    GL.glReadPixels(0, 0, 400, 300, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    return pixels[::-1, :, :3]


def shows(playing, colour):
    return (on_show(playing) == colour).all(axis=2).mean() > 0.05


def save(playing, path, text):
    path.write_text(text, "utf-8")
    playing.reload("the shaders", playing.session.reload)


@pytest.mark.parametrize("plain", [False, True])
def test_the_window_shows_what_a_screenshot_does(plain, playing_of):
    playing = playing_of("instancing", scene="gusts", plain=plain)
    playing.messages.noticed_at = -np.inf
    assert (on_show(playing) == screenshot(playing.session.port, playing.camera, plain)).all()
    assert (on_show(playing) != screenshot(playing.session.port, playing.camera, not plain)).any()


def test_a_failure_and_an_error_stay_on_show_until_they_are_mended(playing_of, tmp_path):
    slot, path = "instancing/drop.frag", tmp_path / "drop.frag"
    path.write_text(good := (STOCK / slot).read_text("utf-8"), "utf-8")
    playing = playing_of("instancing", {slot: path}, scene="gusts")
    save(playing, path, good.replace("colour, 1.0", "0.9 * colour, 1.0"))
    assert not shows(playing, RED)
    playing.on_key("c")
    for key in "nxv":  # later messages do not take its place
        playing.on_key(key)
    playing.messages.noticed_at = -np.inf
    assert shows(playing, RED) and (on_show(playing)[0] == RED).all()

    save(playing, path, good + "typo;")
    playing.on_key("x")
    assert shows(playing, RED) and shows(playing, AMBER)
    save(playing, path, good.replace("colour, 1.0", "0.95 * colour, 1.0"))
    assert shows(playing, RED) and not shows(playing, AMBER)
    save(playing, path, good)
    assert not shows(playing, RED) and playing.messages.notice.startswith("check: ok")


def test_a_check_that_leaves_the_picture_out_is_not_called_ok(playing_of, tmp_path, monkeypatch):
    slot, path = "instancing/drop.frag", tmp_path / "drop.frag"
    path.write_text((STOCK / slot).read_text("utf-8").replace("colour, 1.0", "0.9 * colour, 1.0"), "utf-8")
    playing = playing_of("instancing", {slot: path}, scene="gusts")
    playing.on_key("c")
    monkeypatch.setattr("glports.tools.check.portcheck.MOST_DRAWN", 10)
    playing.on_key("c")
    assert "NOT judged" in playing.messages.notice and "check: ok" not in playing.messages.notice
    assert "too many elements" in playing.messages.notice and shows(playing, RED)


def test_the_keys_show_in_the_window(playing_of):
    playing = playing_of("instancing", scene="gusts")
    before = on_show(playing)[:100]
    playing.on_key("h")
    assert (on_show(playing)[:100] != before).mean() > 0.5
    playing.on_key("h")
    assert (on_show(playing)[:100] == before).all()


@pytest.mark.parametrize("size", [(1, 1), (90, 400), (1280, 720)])
def test_any_text_fits_a_banner(size):
    ((_, _, strip),) = boxes(size, 1.0, [Banner("\x1b\0\udcff 力 " + "path/" * 5000 + "\n" * 99, AMBER)], {})
    assert strip.width == size[0] and strip.height <= max(size[1] / 4, 40) + 20


@pytest.mark.parametrize("button", [1, 2], ids=["right", "middle"])
def test_a_pan_keeps_the_target_under_the_pointer_and_a_key_undoes_it(button, playing_of, glfw):
    playing = playing_of("cloth", scene="flag")
    home = playing.camera.place
    playing.on_cursor(100, 75)
    playing.on_button(button, glfw.PRESS, 0)
    playing.on_cursor(130, 55)
    playing.on_button(button, glfw.RELEASE, 0)
    playing.on_cursor(0, 0)
    np.testing.assert_allclose(playing.camera.pixels_of(np.array([home.target])), [(260, 110)], atol=0.01)
    np.testing.assert_allclose(playing.camera.view[:3, :3], Camera(home, (9, 9)).view[:3, :3], atol=1e-6)
    playing.on_key("home" if button == 1 else "a")
    assert playing.camera.place == home


def test_a_port_that_takes_the_right_button_is_not_panned(playing_of, glfw):
    playing = playing_of("instancing", scene="gusts")
    playing.on_cursor(100, 75)
    playing.on_button(1, glfw.PRESS, 0)
    playing.on_cursor(130, 55)
    assert playing.camera.place == playing.home


def test_up_zooms_in_and_down_zooms_out(playing_of):
    playing = playing_of("cloth", scene="flag")
    distances = [playing.camera.distance]
    for key in ("up", "down", "down"):
        playing.on_key(key)
        distances.append(playing.camera.distance)
    assert np.divide(distances, distances[0]) == pytest.approx([1, 0.9, 1, 1 / 0.9])


def test_a_hidpi_screen_and_a_minimised_window(session_of, glfw):
    session = session_of("mass_spring", scene="sample", count=25)
    playing = player.Player(None, session)
    playing.draw()
    assert GL.glGetIntegerv(GL.GL_VIEWPORT).tolist() == [0, 0, 400, 300]
    playing.on_cursor(*playing.camera.pixels_of(session.scene.state["position"])[18] / 2)
    playing.on_button(0, glfw.PRESS, 0)
    assert session.port.selected == 18

    glfw.get_framebuffer_size.return_value = (0, 0)
    playing.draw()
    assert glfw.swap_buffers.call_count == 1 and playing.camera.size == (400, 300)
    playing.on_key("tab")
    assert "glports[panel]" in playing.messages.notice


def film_of(path, extra):
    """The frames, and the seconds that they take to play."""
    if path.endswith("mp4"):
        with extra("av").open(path) as file:
            frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
            return frames, file.duration / 1e6
    frames, milliseconds = [], []
    with Image.open(path) as file:
        for frame in ImageSequence.Iterator(file):
            frames.append(np.array(frame.convert("RGB")))
            milliseconds.append(frame.info["duration"])
    assert min(milliseconds) >= (20 if path.endswith("gif") else 16)  # or players slow it down
    return frames, sum(milliseconds) / 1000


@pytest.mark.parametrize(("suffix", "count"), [("gif", 25), ("webp", 30), ("mp4", 30)])
@pytest.mark.gl
def test_a_recording_plays_at_the_true_speed_and_ends_on_the_last_picture(suffix, count, glports, extra):
    if suffix == "mp4":
        extra("av")
    glports(
        "run instancing --headless --scene gusts --size 101x67 --steps 30",
        f"--record a.{suffix} --screenshot a.png",
    )
    frames, seconds = film_of(f"a.{suffix}", extra)
    errors = [np.abs(np.array(Image.open("a.png"), int) - frame[:67, :101]).mean() for frame in frames]
    assert len(frames) == count and errors[-1] == min(errors) < 10
    assert seconds == pytest.approx(30 / 60)


@pytest.mark.gl
def test_a_port_with_many_steps_to_a_frame_is_recorded_as_the_window_shows_it(glports, extra):
    steps = 6 * find("mass_spring").spec.steps_per_frame
    glports(f"run mass_spring --headless --count 25 --size 64x48 --steps {steps} --record a.webp")
    assert film_of("a.webp", extra)[1] == pytest.approx(6 / 60)


@pytest.mark.gl
def test_a_recording_that_cannot_be_made_is_refused_at_once(glports, monkeypatch):
    assert "limit is" in glports("run instancing --headless --steps 99999 --record a.gif", code=2).err
    monkeypatch.setattr("glports.tools.run.recording.find_spec", lambda name: None)
    assert "glports[video]" in glports("run instancing --headless --record a.mp4", code=2).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("port", PORTS)
def test_no_port_takes_a_key_from_the_viewer(port):
    spec = find(port).spec
    assert not {*spec.toggles, *spec.keys} & {*"anrveuizxcshk"}
