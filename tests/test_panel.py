"""The panel's rows, and the real panel on a HiDPI window that is only a framebuffer."""

from dataclasses import replace
from itertools import count
from unittest.mock import MagicMock

import numpy as np
import pytest
from helpers import PORTS, PORTS_LATER_ONES_SLOW, scene_of
from OpenGL import GL

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.parameters import About, with_values
from glports.ports.support.target import screenshot, target
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.run.window import player
from glports.tools.run.window.overlay import AMBER
from glports.tools.run.window.rows import Row, parts_of, rows_of
from glports.tools.run.window.session import Session

WIDTH, HEIGHT, PANEL = 960, 540, 290


def first_params(port):
    return next(iter(find(port).recipes.values())).params


@pytest.mark.parametrize(
    ("about", "start", "ends"),
    [
        (About("", 0.0, 5.0), 0.5, (0, 5)),
        (About("", least=0.0), 0.7, (0, 5)),
        (About(""), (0.0, -9.8, 0.0), (-50, 50)),
        (About(""), 0.0, (-5, 5)),
        (About("", -1, 1 << 20), -1, (-1, 5)),
        (About("", 0.0, 1.0, slider=(0.5, 3)), 0.7, (0.5, 1)),
        (About("", 0.0, 1.0, slider=(2, 3)), 0.7, (0, 1)),
    ],
)
def test_a_slider_has_useful_ends_within_the_limits(about, start, ends):
    assert Row("any", about, start).ends == ends


def test_a_plain_about_gets_a_label_and_a_tooltip():
    row = Row("side_wind", About("how hard it blows", least=0.0), (1.0, 2.0))
    assert row.tooltip((0.5, 2.0)).splitlines() == [
        "Side wind: how hard it blows",
        "Type any number from 0 up in the box",
        "--set side_wind=0.5,2",
    ]


@pytest.mark.parametrize(
    "keywords",
    [{"slider": each} for each in (5, (5,), (2, 1), [0, 1], ("0", "1"), (0, np.inf))] + [{"label": 3}],
)
def test_a_mistake_in_an_about_is_told(keywords):
    with pytest.raises(CannotRun, match="About takes"):
        About("how hard", **keywords)


def test_only_colours_get_a_colour_picker():
    picked = [row.name for row in rows_of(first_params("particles")) if row.is_colour]
    assert picked == ["start_colour_min", "start_colour_max", "end_colour_min", "end_colour_max"]


@pytest.mark.parametrize("port", PORTS)
def test_every_parameter_of_a_stock_port_has_a_label_and_its_time_step_is_folded_away(port):
    rows = rows_of(first_params(port))
    assert [row.name for row in rows if not row.about.label] == []
    assert all(row.about.internal for row in rows if row.name in ("dt", "interval", "substeps"))


@pytest.mark.parametrize("port", PORTS)
def test_each_slider_holds_its_starting_value_and_each_label_is_its_own(port):
    rows = rows_of(first_params(port))
    assert len({row.label for row in rows}) == len(rows)
    for row in rows:
        if row.has_slider:
            low, high = row.ends
            assert low < high and all(low <= part <= high for part in parts_of(row.start)), row
            assert row.about.slider in (None, row.ends), row


@pytest.mark.parametrize("port", PORTS_LATER_ONES_SLOW)
def test_no_slider_in_plain_sight_ends_at_a_value_that_is_refused(port):
    scene = scene_of(port)
    refused = {}
    for row in rows_of(scene.params):
        for end in row.ends if row.has_slider and not row.about.internal else ():
            params = with_values(scene.params, {row.name: np.full(np.shape(row.start), end).tolist()})
            try:
                find(port).reference.validate(replace(scene, params=params))
            except CannotRun as error:
                refused[row.name, end] = str(error)
    assert not refused


class Screen:
    """A player with its panel. `places` has the corners of each row that the last frame laid out."""

    def __init__(self, playing, imgui, places):
        self.playing, self.imgui, self.places = playing, imgui, places
        playing.messages.noticed_at = -np.inf
        self.settle()

    @property
    def params(self):
        return self.playing.session.port.params

    def settle(self):
        """ImGui takes in one change of a button or a key in each frame."""
        for _ in range(4):
            self.places.clear()
            self.playing.panel.draw()
            while self.playing.events:
                handler, details = self.playing.events.pop(0)
                self.playing.attempt(handler, *details)

    def point(self, x, y):
        self.playing.on_cursor(x, y)
        self.imgui.get_io().add_mouse_pos_event(x, y)
        self.settle()

    def button(self, is_down):
        self.playing.on_button(0, player.glfw.PRESS if is_down else player.glfw.RELEASE, 0)
        self.imgui.get_io().add_mouse_button_event(0, is_down)
        self.settle()

    def click(self, x, y):
        self.point(x, y)
        self.button(True)
        self.button(False)

    def type(self, name, text, ending="KEY_ENTER"):
        _, top, right, _ = self.places[name]
        self.click(right - 10, top + 8)
        before, io = self.params, self.imgui.get_io()
        for character in text:
            io.add_input_character(ord(character))
        self.settle()
        assert self.params == before
        for is_down in (True, False):
            io.add_key_event(self.imgui.Key[ending], is_down)
        self.settle()

    def pixels(self):
        self.playing.draw()
        pixels = np.empty((2 * HEIGHT, 2 * WIDTH, 4), np.uint8)
        GL.glReadPixels(0, 0, 2 * WIDTH, 2 * HEIGHT, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
        return pixels[::-1, :, :3]


@pytest.fixture
def screen_of(gl_context, needs, extra, monkeypatch):
    extra("slimgui")
    from slimgui import imgui

    from glports.tools.run.window import panel, widgets

    glfw = MagicMock(PRESS=player.glfw.PRESS)
    glfw.get_window_size.return_value = WIDTH, HEIGHT
    glfw.get_framebuffer_size.return_value = 2 * WIDTH, 2 * HEIGHT
    glfw.get_cursor_pos.return_value = 0, 0
    glfw.get_time.side_effect = (frame / 10 for frame in count(1))
    for module in (player.__name__, panel.__name__, "slimgui.integrations.glfw"):
        monkeypatch.setattr(f"{module}.glfw", glfw)
    places, players = {}, []

    def widget(row, value):
        left, top = imgui.get_cursor_screen_pos()
        right = left + imgui.get_content_region_avail()[0]
        asked = widgets.widget(row, value)
        places[row.name] = left, top, right, imgui.get_cursor_screen_pos()[1]
        return asked

    def start(port, **choice):
        needs(port)
        entry = find(port)
        choice = Choice(**{"count": 25, "plain": True} | choice)
        players.append(
            player.Player(None, Session(entry, choice, entry.spec.default_variant, {}, gl_context))
        )
        return Screen(players[-1], imgui, places)

    monkeypatch.setattr(panel, "widget", widget)
    with target((2 * WIDTH, 2 * HEIGHT)):
        yield start
        for playing in players:
            playing.panel.close()


@pytest.mark.parametrize("plain", [False, True])
def test_the_whole_picture_is_beside_the_panel_and_so_are_the_banners(plain, screen_of):
    screen = screen_of("mass_spring", scene="sample", plain=plain)
    playing, shown = screen.playing, screen.pixels()
    assert playing.camera.size == (2 * (WIDTH - PANEL), 2 * HEIGHT)
    assert (shown[:, 2 * PANEL :] == screenshot(playing.session.port, playing.camera, plain)).all()
    assert playing.whole_camera.size == (2 * WIDTH, 2 * HEIGHT)

    playing.messages.errors["a step"] = "it broke"
    is_banner = (screen.pixels()[-1] == AMBER).all(axis=1)
    assert is_banner[2 * PANEL :].all() and not is_banner[: 2 * PANEL].any()
    playing.on_key("tab")
    assert (screen.pixels()[-1] == AMBER).all() and playing.camera.size == (2 * WIDTH, 2 * HEIGHT)


def test_a_mass_is_picked_where_it_shows_beside_the_panel(screen_of):
    screen = screen_of("mass_spring", scene="sample")
    session = screen.playing.session
    x, y = screen.playing.camera.pixels_of(session.scene.state["position"])[18] / 2
    screen.click(PANEL + x, y)
    assert session.port.selected == 18


def test_a_window_narrower_than_the_panel_still_draws(screen_of):
    screen = screen_of("mass_spring", scene="sample")
    player.glfw.get_window_size.return_value = player.glfw.get_framebuffer_size.return_value = 100, 50
    screen.playing.tell("a notice")
    screen.playing.draw()
    assert screen.playing.camera.size == (1, 50) and player.glfw.swap_buffers.called


def test_a_slider_stops_at_its_end_and_a_drag_from_it_leaves_the_rest_alone(screen_of):
    screen = screen_of("mass_spring", scene="sample")
    before = screen.params
    left, _, _, bottom = screen.places["gravity"]
    screen.point(left + 70, bottom - 12)
    screen.button(True)
    screen.point(600, 300)
    screen.button(False)
    assert screen.params == before._replace(gravity=(0.5, *before.gravity[1:]))
    assert screen.playing.camera.place == screen.playing.home


def test_the_keys_start_at_a_parameter_in_plain_sight_and_tell_its_label(screen_of):
    playing = screen_of("mass_spring", scene="sample").playing
    playing.on_key("x")
    assert playing.messages.notice == "Stiffness: stiffness=7.81"


def test_a_typed_value_may_pass_the_sliders_end_but_not_the_limit(screen_of):
    screen = screen_of("mass_spring", scene="sample")
    screen.type("stiffness", "45.125")
    screen.type("gravity", "1, 2, 3")
    assert screen.params.stiffness == 45.125 and screen.params.gravity == (1, 2, 3)
    before = screen.params
    screen.type("damping", "9", "KEY_ESCAPE")
    screen.type("stiffness", "-1")
    assert screen.params == before and "stiffness takes a number from 0" in screen.playing.messages.notice


def test_internal_parameters_are_folded_away_and_the_last_can_be_scrolled_to(screen_of):
    screen = screen_of("boids_grid")
    last = screen.playing.panel.rows[-1].name

    def scroll_to_the_end():
        screen.point(20, 300)
        screen.imgui.get_io().add_mouse_wheel_event(0, -100)
        screen.settle()

    assert "cohesion" in screen.places and not {"dt", "share", last} & set(screen.places)
    scroll_to_the_end()
    screen.click(100, max(bottom for *_, bottom in screen.places.values()) + 8)
    assert set(screen.places) == set(screen.params._fields) and screen.places[last][3] > HEIGHT
    scroll_to_the_end()
    screen.type(last, "2.5")
    assert getattr(screen.params, last) == 2.5
