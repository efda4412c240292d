"""A Dear ImGui panel, built from the scene's parameters. It only queues work, as the keys do."""

from collections.abc import Callable
from typing import Any, Protocol

import glfw
from OpenGL import GL
from slimgui import imgui
from slimgui.integrations import opengl
from slimgui.integrations.glfw import GlfwRenderer

from glports.cpu_reference.files.names import printable
from glports.cpu_reference.parameters import About, describe
from glports.tools.run.window.keys import Keyed, key_list, press

WIDTH = 290
BUTTONS = {"pause": " ", "step": "n", "restart": "r", "check": "c", "picture": "s"}
DRAGS: dict[int, Any] = {2: imgui.drag_float2, 3: imgui.drag_float3, 4: imgui.drag_float4}
PICKERS: dict[int, Any] = {3: imgui.color_edit3, 4: imgui.color_edit4}
# A swatch that opens the picker, which has the numbers.
PICKER_LOOK = imgui.ColorEditFlags.NO_INPUTS | imgui.ColorEditFlags.ALPHA_BAR | imgui.ColorEditFlags.FLOAT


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
    """The buttons, menus and parameters, drawn over the picture."""

    def __init__(self, window: Any, player: Host) -> None:
        self.player = player
        self.corners = (0.0, 0.0, 0.0, 0.0)
        self.shown = glfw.get_window_size(window)[0] >= 3 * WIDTH  # or it would hide the picture
        self.context = imgui.create_context()
        imgui.get_io().ini_filename = None  # or it would leave a file in the working folder
        kinds = ("key", "char", "cursor_pos", "mouse_button", "scroll")
        ours = {
            f"prev_{kind}_callback": getattr(glfw, f"set_{kind}_callback")(window, None) for kind in kinds
        }
        vars(opengl)["gl"] = SparingGL()
        self.renderer = GlfwRenderer(window, **ours)

    @property
    def has_keys(self) -> bool:
        return self.shown and imgui.get_io().want_text_input

    def has_pointer(self, x: float, y: float) -> bool:
        """ImGui's own answer is a frame late, which a quick click beats."""
        left, top, width, height = self.corners
        return self.shown and (
            imgui.get_io().want_capture_mouse or (0 <= x - left < width and 0 <= y - top < height)
        )

    def later(self, act: Callable[..., None], *arguments: Any) -> None:
        self.player.events.append((act, arguments))

    def draw(self) -> None:
        self.renderer.new_frame()
        imgui.new_frame()
        if self.shown:
            imgui.set_next_window_pos((8, 8), imgui.Cond.FIRST_USE_EVER)
            imgui.set_next_window_size((WIDTH, 0))
            if imgui.begin(f"{self.player.session.entry.name} (tab hides this)")[0]:
                self.fill()
            self.corners = (*imgui.get_window_pos(), *imgui.get_window_size())
            imgui.end()
        imgui.render()
        self.renderer.render(imgui.get_draw_data())

    def fill(self) -> None:
        player = self.player
        session = self.player.session
        imgui.push_item_width(155)
        for label, key in BUTTONS.items():
            if imgui.button(label):
                self.later(press, player, key)
            imgui.same_line(spacing=4)
        imgui.new_line()
        for label, names, current, use in (
            ("variant", session.variants, session.variant, session.use_variant),
            ("scene", list(session.recipes), session.scene.name, session.use_scene),
        ):
            if (
                len(names) > 1
                and (picked := imgui.combo(label, names.index(current), [*map(printable, names)]))[0]
            ):
                self.later(use, names[picked[1]])
        if (
            session.clips
            and (
                picked := imgui.combo(
                    "clip", session.choice.opened.clip or 0, [*map(printable, session.clips)]
                )
            )[0]
        ):
            self.later(session.use_clip, picked[1], not player.paused)

        imgui.separator()
        for name, about in describe(session.port.params).items():
            changed, value = widget(name, session.port.params._asdict()[name], about)
            imgui.set_item_tooltip(about.meaning)
            if changed:
                self.later(session.set, name, value)
        imgui.separator()
        imgui.text_wrapped(printable(player.status).replace(" | ", "\n"))
        if imgui.collapsing_header("keys")[0]:
            imgui.text_wrapped("\n".join(f"{key}: {does}" for key, does in key_list(session).items()))
        imgui.pop_item_width()

    def close(self) -> None:
        self.renderer.shutdown()
        imgui.destroy_context(self.context)


def is_colour(name: str, value: Any, about: About) -> bool:
    is_named_so = any(word in name + about.meaning for word in ("colour", "color"))
    has_channels = isinstance(value, tuple) and len(value) in PICKERS
    return is_named_so and has_channels and (about.least, about.greatest) == (0, 1)


def widget(name: str, value: Any, about: About) -> tuple[bool, Any]:
    if isinstance(value, bool):
        return imgui.checkbox(name, value)
    if about.names:
        return imgui.combo(name, value, about.names)
    if isinstance(value, int):
        return imgui.drag_int(name, value, 0.05, int(about.least), int(about.greatest))
    if is_colour(name, value, about):
        return PICKERS[len(value)](name, value, PICKER_LOOK)
    drag, size = (
        (DRAGS[len(value)], max(map(abs, value)))
        if isinstance(value, tuple)
        else (imgui.drag_float, abs(value))
    )
    return drag(
        name,
        value,
        max(size, 0.02) / 100,
        about.least,
        about.greatest,
        "%.3g" if isinstance(value, tuple) else "%.6g",
    )
