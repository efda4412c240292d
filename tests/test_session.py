"""What the window does to a running port, for every port, and with screens that Xvfb cannot be."""

from pathlib import Path
from unittest.mock import MagicMock

import av
import numpy as np
import pytest
from helpers import PORTS
from OpenGL import GL
from PIL import Image

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.glsl import STOCK
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.lockstep import difference
from glports.tools.run.window import player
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


@pytest.mark.parametrize("port", PORTS)
def test_reloading_and_switching_keep_the_state(port, session_of, tmp_path):
    files = {slot: tmp_path / slot.replace("/", "-") for slot in find(port).slots}
    for slot, path in files.items():
        path.write_text((STOCK / slot).read_text())
    session = session_of(port)
    session.overrides, session.watched = files, {}
    session.restart()
    session.step()
    state, buffers, path = session.port.read(), live_buffers(), max(session.watched)
    assert not session.reload()

    good = path.read_text()
    path.write_text(good + "\n#error typo\n")
    with pytest.raises(CannotRun, match=f"{path.name}:{good.count(chr(10)) + 2}:"):
        session.reload()
    assert live_buffers() == buffers
    path.write_text(good)
    assert session.reload()
    for variant in session.variants:
        session.use_variant(variant)
        assert difference(state, session.port.read()) is None
    assert "check: ok" in session.check()


def test_a_change_that_would_explode_is_refused_and_undone(session_of):
    session = session_of("cloth", scene="original", values={"dt": 0.01})
    with pytest.raises(CannotRun, match="unstable"):
        session.set("stiffness", 1e6)
    assert session.port.params.stiffness == 50.75


def test_a_hidpi_screen_and_a_minimised_window(session_of, monkeypatch):
    glfw = MagicMock(PRESS=player.glfw.PRESS)
    glfw.get_window_size.return_value, glfw.get_framebuffer_size.return_value = (200, 150), (400, 300)
    monkeypatch.setattr(player, "glfw", glfw)
    monkeypatch.setattr(player, "find_spec", lambda name: None)  # and no slimgui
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
    assert "glports[panel]" in playing.notice


@pytest.mark.parametrize("suffix", ["gif", "webp", "mp4"])
def test_a_recording_has_every_frame(suffix, glports):
    glports(
        "run instancing --headless --scene gusts --size 101x67 --steps 12",
        f"--record a.{suffix} --screenshot a.png",
    )
    if suffix == "mp4":
        with av.open("a.mp4") as file:
            frames = [frame.to_ndarray(format="rgb24")[:67, :101] for frame in file.decode(video=0)]
    else:
        with Image.open(f"a.{suffix}") as file:
            frames = [file.seek(n) or np.array(file.convert("RGB")) for n in range(file.n_frames)]
    errors = [np.abs(np.array(Image.open("a.png"), int) - frame).mean() for frame in frames]
    assert len(frames) == 12 and errors[-1] == min(errors) < 10


def test_a_recording_that_cannot_be_made_is_refused_at_once(glports, monkeypatch):
    assert "limit is" in glports("run instancing --headless --steps 99999 --record a.gif", code=2).err
    monkeypatch.setattr("glports.tools.run.recording.find_spec", lambda name: None)
    assert "glports[video]" in glports("run instancing --headless --record a.mp4", code=2).err
    assert not list(Path().iterdir())
