"""The window's loop: input, a fixed number of steps, a draw."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import glfw
from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.names import printable
from glports.ports.support.driver import describe_error, integer
from glports.ports.support.protocol import (
    FollowsPointer,
    HasStatus,
    Pointer,
    TakesPointer,
    TakesRelease,
    controls_of,
)
from glports.ports.support.target import draw_smooth, switch_framebuffer, target
from glports.tools.check.cases import Case
from glports.tools.run.recording import RATE
from glports.tools.run.window.keys import key_list, press
from glports.tools.run.window.messages import Messages, verdict_of
from glports.tools.run.window.overlay import Overlay
from glports.tools.run.window.session import Session
from glports.tools.system.device import BARE_WINDOW
from glports.tools.system.terminal import say

NAMED_KEYS = {
    glfw.KEY_ESCAPE: "esc", glfw.KEY_TAB: "tab", glfw.KEY_HOME: "home",
    glfw.KEY_UP: "up", glfw.KEY_DOWN: "down", glfw.KEY_LEFT: "left", glfw.KEY_RIGHT: "right",
}  # fmt: skip
BUTTONS = {
    glfw.MOUSE_BUTTON_LEFT: "left",
    glfw.MOUSE_BUTTON_RIGHT: "right",
    glfw.MOUSE_BUTTON_MIDDLE: "middle",
}
FRAME = 1 / RATE  # steps are fixed, so a faster display must not mean more frames
CHORES = 0.2  # seconds between looks at the shader files, and new titles
TURN = 0.006  # radians for each unit that the pointer moves


class Player:
    """A window, its camera and its input, around a session."""

    def __init__(self, window: Any, session: Session, is_transparent: bool = False) -> None:
        self.is_transparent = is_transparent  # for the screenshots that a key takes
        self.window = window
        self.session = session
        self.home = session.scene.view
        self.camera = Camera(self.home, glfw.get_framebuffer_size(window))  # of the picture beside the panel
        self.inset = 0  # the pixels to the left of the picture, which the panel takes
        self.is_bare = BARE_WINDOW in os.environ
        self.paused = self.done = False
        self.drags_camera = False
        self.messages = Messages()
        self.overlay = Overlay()
        self.shows_keys = False
        self.parameter = ""
        self.frame_time = 0.0
        self.cursor = glfw.get_cursor_pos(window)
        self.held: str | None = None  # the button that is down
        self.panel: Any = None
        # glfw calls back from C, where an exception cannot pass. So callbacks only queue the work.
        self.events: list[tuple[Callable[..., None], tuple[Any, ...]]] = []
        for install, handler in (
            (glfw.set_key_callback, self.on_named_key),
            (glfw.set_char_callback, self.on_character),
            (glfw.set_mouse_button_callback, self.on_button),
            (glfw.set_cursor_pos_callback, self.on_cursor),
            (glfw.set_scroll_callback, self.on_wheel),
        ):
            install(window, lambda _, *details, handler=handler: self.events.append((handler, details)))
        if find_spec("slimgui"):
            from glports.tools.run.window.panel import Panel

            self.panel = Panel(window, self)
        self.lay_out()
        say("\n".join(f"  {key:<18}{does}" for key, does in key_list(session).items()))
        self.messages.notify("h shows the keys")

    @property
    def controls(self) -> object:
        return controls_of(self.session.port)

    def play(self, last_step: float, after_steps: Callable[[], None]) -> None:
        glfw.swap_interval(1)
        session = self.session
        chores_done = 0.0
        steps_per_frame = session.entry.spec.steps_per_frame
        while not (self.done or glfw.window_should_close(self.window)) and session.steps < last_step:
            glfw.poll_events()
            while self.events:
                handler, details = self.events.pop(0)
                self.attempt(handler, *details)
            if self.held and not self.drags_camera:
                self.attempt(self.offer_pointer, False)
            started = time.perf_counter()
            if not self.paused:
                self.advance(int(min(steps_per_frame, last_step - session.steps)))
                after_steps()
            self.draw()
            self.frame_time += (time.perf_counter() - started - self.frame_time) * (
                0.2 if self.frame_time else 1
            )
            if started - chores_done > CHORES:
                chores_done = started
                self.reload_files()
                self.show_title()
            time.sleep(max(0.0, started + FRAME - time.perf_counter()))
        self.overlay.close()
        if self.panel:
            self.panel.close()

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            if error := self.attempt(self.session.step):
                self.messages.errors["a step"] = error
                self.paused = True  # rather than fail in every frame
                return
        self.messages.errors.pop("a step", None)

    def reload_files(self) -> None:
        self.reload("the shaders", self.session.reload)
        self.reload("the effects", self.session.reload_effects)

    def reload(self, what: str, reload: Callable[[], bool]) -> None:
        """An error in a saved file stays on show until a later save mends it."""

        def act() -> None:
            if reload():
                self.messages.errors.pop(what, None)
                self.tell(f"reloaded {what}")
                self.after_edit()

        if error := self.attempt(act):
            self.messages.errors[what] = error

    def after_edit(self) -> None:
        """What went wrong before may now be mended, so it is tried again."""
        if self.messages.errors.pop("a step", None):
            self.paused = False
        if self.session.failed:
            self.attempt(self.check, self.session.failed)
        else:
            self.messages.failure = ""

    def check(self, case: Case | None = None) -> None:
        self.tell("checking; the first time compiles the twin")
        self.draw()  # the window stands still until the check is done
        checked = self.session.check(case)
        verdict = verdict_of(checked)
        if not checked.result.ok:
            self.messages.failure = verdict
        elif not self.session.failed:
            self.messages.failure = ""
        self.tell(verdict)

    def attempt(self, act: Callable[..., object], *arguments: Any) -> str | None:
        """A typo in a shader or a refused value is told and returned, and the port goes on as it was."""
        try:
            act(*arguments)
        except (CannotRun, GLError) as error:
            self.tell(told := describe_error(error) if isinstance(error, GLError) else str(error))
            return told
        return None

    def draw(self) -> None:
        if self.session.scene.view != self.home:  # another scene
            self.home = self.session.scene.view
            self.reset_view()
        if not self.lay_out():
            return
        GL.glViewport(0, 0, *self.whole_camera.size)
        self.draw_picture()
        if not self.is_bare:
            if self.panel:
                self.panel.draw()
            keys = key_list(self.session) if self.shows_keys else {}
            self.overlay.draw(self.inset, self.camera.size, self.scale, self.messages.banners, keys)
        glfw.swap_buffers(self.window)

    def lay_out(self) -> bool:
        """Give the picture the room that the panel leaves. False if the window is minimised, and has none."""
        # The framebuffer's size, not the window's: they differ on HiDPI.
        width, height = glfw.get_framebuffer_size(self.window)
        if not (width and height):
            return False
        taken = self.panel.width if self.panel and not self.is_bare else 0
        self.inset = min(taken * width // max(glfw.get_window_size(self.window)[0], 1), width - 1)
        if (size := (width - self.inset, height)) != self.camera.size:
            self.camera = replace(self.camera, size=size)
        return True

    @property
    def whole_camera(self) -> Camera:
        """As it is with no panel. A saved picture has the window's size, whether or not the panel shows."""
        width, height = self.camera.size
        return replace(self.camera, size=(self.inset + width, height))

    def draw_picture(self) -> None:
        port, is_plain = self.session.port, self.session.choice.plain
        if is_plain and not self.inset:
            port.draw(self.camera)
            return
        # A port fills its framebuffer from the corner, so it gets one of its own.
        window = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
        width, height = self.camera.size
        with target(self.camera.size):
            if is_plain:
                port.draw(self.camera)
            else:
                draw_smooth(port, self.camera)
            switch_framebuffer(GL.GL_DRAW_FRAMEBUFFER, window)
            place = self.inset, 0, self.inset + width, height
            GL.glBlitFramebuffer(0, 0, width, height, *place, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)

    def tell(self, notice: str) -> None:
        self.messages.notify(notice)
        say(notice)
        self.show_title()

    @property
    def status(self) -> str:
        session = self.session
        parts = [
            f"step {session.steps:,}" + (" (paused)" if self.paused else ""),
            f"{1000 * self.frame_time:.1f} ms a frame",
        ]
        parts += [self.controls.status()] if isinstance(self.controls, HasStatus) else []
        parts += [session.clips[session.choice.opened.clip or 0]] if session.clips else []
        if session.fewer:
            parts.append("a smaller scene, for a software renderer")
        return " | ".join(parts)

    @property
    def name(self) -> str:
        return f"glports: {self.session.entry.name} ({self.session.variant}, {self.session.scene.name})"

    def show_title(self) -> None:
        alarm = "CHECK FAILED" if self.messages.failure else ""
        notice = " ".join(self.messages.notice.split())[:160]
        title = " | ".join(filter(None, [self.name, alarm, self.status, notice]))
        glfw.set_window_title(self.window, printable(title))

    def toggle_keys(self) -> None:
        self.shows_keys = not self.shows_keys

    def toggle_panel(self) -> None:
        if self.panel:
            self.panel.shown = not self.panel.shown
        else:
            self.tell("the panel needs slimgui: pip install 'glports[panel]'")

    def on_named_key(self, key: int, scancode: int, action: int, modifiers: int) -> None:
        if action != glfw.RELEASE and key in NAMED_KEYS:
            self.on_key(NAMED_KEYS[key])

    def on_character(self, code: int) -> None:
        """By character rather than by position, so that keys follow the keyboard's layout."""
        self.on_key(chr(code).lower())

    def on_key(self, key: str) -> None:
        if not (self.panel and self.panel.has_key(key)):
            press(self, key)

    @property
    def over_panel(self) -> bool:
        return bool(self.panel and self.panel.has_pointer(self.cursor[0]))

    def on_button(self, button: int, action: int, modifiers: int) -> None:
        if self.held and isinstance(self.controls, TakesRelease):
            self.controls.on_release()
        self.held = BUTTONS.get(button) if action == glfw.PRESS and not self.over_panel else None
        self.drags_camera = self.held is not None and not self.offer_pointer(just_pressed=True)

    def on_cursor(self, x: float, y: float) -> None:
        across, down = x - self.cursor[0], y - self.cursor[1]
        if self.drags_camera and self.held == "left":
            self.camera = self.camera.moved(turn=-across * TURN, rise=down * TURN)
        elif self.drags_camera:
            self.camera = self.camera.panned(across * self.scale, down * self.scale)
        self.cursor = (x, y)
        if self.held:
            self.drags_camera = self.drags_camera or not self.offer_pointer(just_pressed=False)
        elif isinstance(self.controls, FollowsPointer) and not self.over_panel:
            self.controls.on_hover(*self.pixel, self.camera)
            self.session.accepted = self.session.port.params

    def on_wheel(self, sideways: float, forward: float) -> None:
        if not self.over_panel:
            self.zoom(forward)

    def zoom(self, notches: float) -> None:
        self.camera = self.camera.moved(zoom=0.9**notches)

    def reset_view(self) -> None:
        self.camera = replace(self.camera, place=self.home)

    @property
    def scale(self) -> float:
        """The pixels in a window unit: more than one on HiDPI."""
        return (self.inset + self.camera.size[0]) / max(glfw.get_window_size(self.window)[0], 1)

    @property
    def pixel(self) -> tuple[float, float]:
        """The pointer, from the picture's top left corner."""
        return self.cursor[0] * self.scale - self.inset, self.cursor[1] * self.scale

    def offer_pointer(self, just_pressed: bool) -> bool:
        if not (self.held and isinstance(self.controls, TakesPointer)):
            return False
        return self.controls.on_pointer(Pointer(self.held, *self.pixel, just_pressed), self.camera)
