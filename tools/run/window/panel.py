"""A Dear ImGui panel, built from the scene's parameters. It only queues work, as the keys do."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import glfw
from OpenGL import GL
from slimgui import imgui
from slimgui.integrations import opengl
from slimgui.integrations.glfw import GlfwRenderer

from glports.cpu_reference.files.names import printable
from glports.tools.run.window.keys import Keyed, key_list, press
from glports.tools.run.window.rows import Row, rows_of
from glports.tools.run.window.widgets import menu, widget

WIDTH = 290  # in window units
BUTTONS = (
    {"Pause": " ", "Step": "n", "Restart": "r"},
    {"Reset view": "home", "Screenshot": "s", "Check": "c"},
)
# With navigation, tab would also move into a text box, which would then take all the keys.
DOCKED = imgui.WindowFlags.NO_DECORATION | imgui.WindowFlags.NO_MOVE | imgui.WindowFlags.NO_NAV
COLOURS = {
    imgui.Col.WINDOW_BG: (0.085, 0.09, 0.11, 1.0),  # opaque, since nothing clears what is behind it
    imgui.Col.TEXT_DISABLED: (0.62, 0.64, 0.68, 1.0),
}


class SparingGL:
    """OpenGL as slimgui's renderer gets it. That asks for the polygon mode, which some AMD drivers refuse."""

    def __getattr__(self, name: str) -> Any:
        return getattr(GL, name)

    def glGetIntegerv(self, name: int) -> Any:
        return (GL.GL_FILL, GL.GL_FILL) if name == GL.GL_POLYGON_MODE else GL.glGetIntegerv(name)


class Host(Keyed, Protocol):
    """What the panel shows and acts on: the player."""

    events: list[tuple[Callable[..., None], tuple[Any, ...]]]

    @property
    def status(self) -> str: ...


class Panel:
    """The buttons, menus and parameters, docked to the left of the picture."""

    def __init__(self, window: Any, player: Host) -> None:
        self.player = player
        self.rows = rows_of(player.session.port.params)
        self.shown = glfw.get_window_size(window)[0] >= 3 * WIDTH  # or it would leave little picture
        self.has_popup = False  # whether a menu or a colour picker is open
        self.is_held = False  # whether a slider is being dragged
        self.context = imgui.create_context()
        imgui.get_io().ini_filename = None  # or it would leave a file in the working folder
        style = imgui.get_style()
        style.window_border_size = 0
        style.frame_rounding = style.grab_rounding = 3
        style.frame_padding = (4, 2)
        style.item_spacing = (6, 3)
        for part, colour in COLOURS.items():
            style.colors[part] = colour
        kinds = ("key", "char", "cursor_pos", "mouse_button", "scroll")
        ours = {
            f"prev_{kind}_callback": getattr(glfw, f"set_{kind}_callback")(window, None) for kind in kinds
        }
        vars(opengl)["gl"] = SparingGL()
        self.renderer = GlfwRenderer(window, **ours)

    @property
    def width(self) -> int:
        return WIDTH if self.shown else 0

    def has_key(self, key: str) -> bool:
        """Escape closes what is open before it closes the window."""
        return self.shown and (imgui.get_io().want_text_input or (key == "esc" and self.has_popup))

    def has_pointer(self, x: float) -> bool:
        """ImGui's own answer is a frame late, which a quick click beats. A popup or a drag may reach out."""
        return self.shown and (self.has_popup or self.is_held or x < WIDTH)

    def later(self, act: Callable[..., None], *arguments: Any) -> None:
        self.player.events.append((act, arguments))

    def draw(self) -> None:
        self.renderer.new_frame()
        imgui.new_frame()
        if self.shown:
            imgui.set_next_window_pos((0, 0))
            imgui.set_next_window_size((WIDTH, imgui.get_io().display_size[1]))
            if self.has_popup and imgui.is_key_pressed(imgui.Key.KEY_ESCAPE):
                imgui.set_next_window_focus()  # a popup closes when it loses the focus
            if imgui.begin("panel", flags=DOCKED)[0]:
                self.fill()
            imgui.end()
        self.has_popup = imgui.is_popup_open("", imgui.PopupFlags.ANY_POPUP)
        self.is_held = imgui.is_any_item_active() and imgui.is_mouse_down(imgui.MouseButton.LEFT)
        imgui.render()
        self.renderer.render(imgui.get_draw_data())

    def fill(self) -> None:
        """The buttons and the status stay in place, and all between them scrolls."""
        imgui.text_wrapped(printable(f"{self.player.session.entry.name} (tab hides this)"))
        self.draw_buttons()
        imgui.separator()
        status = printable(self.player.status)
        _, height = imgui.calc_text_size(status, wrap_width=imgui.get_content_region_avail()[0])
        foot = height + 3 * imgui.get_style().item_spacing[1]
        if imgui.begin_child("settings", (0, -foot), window_flags=imgui.WindowFlags.NO_NAV):
            self.draw_menus()
            self.draw_parameters()
            if imgui.collapsing_header("Keys")[0]:
                keys = key_list(self.player.session)
                imgui.text_wrapped("\n".join(f"{key}: {does}" for key, does in keys.items()))
        imgui.end_child()
        imgui.separator()
        imgui.text_wrapped(status)

    def draw_buttons(self) -> None:
        gap = imgui.get_style().item_spacing[0]
        for line in BUTTONS:
            width = (imgui.get_content_region_avail()[0] + gap) / len(line) - gap
            for label, key in line.items():
                shown = "Play" if key == " " and self.player.paused else label
                if imgui.button(f"{shown}###{label}", (width, 0)):
                    self.later(press, self.player, key)
                imgui.same_line()
            imgui.new_line()

    def draw_menus(self) -> None:
        session = self.player.session
        for label, names, current, use in (
            ("Variant", session.variants, session.variant, session.use_variant),
            ("Scene", list(session.recipes), session.scene.name, session.use_scene),
        ):
            if len(names) > 1 and (picked := menu(label, names.index(current), names)) is not None:
                self.later(use, names[picked])
        if (
            session.clips
            and (clip := menu("Clip", session.choice.opened.clip or 0, session.clips)) is not None
        ):
            self.later(session.use_clip, clip, not self.player.paused)
        imgui.separator()

    def draw_parameters(self) -> None:
        self.draw_rows([row for row in self.rows if not row.about.internal])
        folded = [row for row in self.rows if row.about.internal]
        if folded and imgui.collapsing_header("Advanced")[0]:
            self.draw_rows(folded)

    def draw_rows(self, rows: Sequence[Row]) -> None:
        session = self.player.session
        for row in rows:
            if (value := widget(row, getattr(session.port.params, row.name))) is not None:
                self.later(session.set, row.name, value)

    def close(self) -> None:
        self.renderer.shutdown()
        imgui.destroy_context(self.context)
