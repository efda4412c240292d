"""The window's loop: input, a fixed number of steps, a draw."""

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
from glports.ports.support.driver import describe_error
from glports.ports.support.protocol import (
    FollowsPointer,
    HasStatus,
    Pointer,
    TakesPointer,
    TakesRelease,
    controls_of,
)
from glports.tools.run.window.keys import key_list, press
from glports.tools.run.window.session import Session
from glports.tools.system.terminal import say

NAMED_KEYS = {
    glfw.KEY_ESCAPE: "esc", glfw.KEY_TAB: "tab",
    glfw.KEY_UP: "up", glfw.KEY_DOWN: "down", glfw.KEY_LEFT: "left", glfw.KEY_RIGHT: "right",
}  # fmt: skip
BUTTONS = {
    glfw.MOUSE_BUTTON_LEFT: "left",
    glfw.MOUSE_BUTTON_RIGHT: "right",
    glfw.MOUSE_BUTTON_MIDDLE: "middle",
}
FRAME = 1 / 60  # steps are fixed, so a faster display must not mean more frames
CHORES = 0.2  # seconds between looks at the shader files, and new titles
TURN = 0.006  # radians for each unit that the pointer moves


class Player:
    """A window, its camera and its input, around a session."""

    def __init__(self, window: Any, session: Session) -> None:
        self.window = window
        self.session = session
        self.home = session.scene.view
        self.camera = Camera(self.home, glfw.get_framebuffer_size(window))
        self.paused = self.done = self.orbiting = False
        self.notice = ""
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
        self.list_keys()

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
            if self.held and not self.orbiting:
                self.attempt(self.offer_pointer, False)
            started = time.perf_counter()
            if not self.paused:
                self.attempt(self.advance, int(min(steps_per_frame, last_step - session.steps)))
                after_steps()
            self.draw()
            self.frame_time += (time.perf_counter() - started - self.frame_time) * (
                0.2 if self.frame_time else 1
            )
            if started - chores_done > CHORES:
                chores_done = started
                self.attempt(self.reload)
                self.show_title()
            time.sleep(max(0.0, started + FRAME - time.perf_counter()))
        if self.panel:
            self.panel.close()

    def advance(self, steps: int) -> None:
        self.paused = True  # and it stays so if a step fails, rather than fail in every frame
        for _ in range(steps):
            self.session.step()
        self.paused = False

    def reload(self) -> None:
        if self.session.reload():
            self.tell("reloaded the shaders")

    def attempt(self, act: Callable[..., object], *arguments: Any) -> None:
        """A typo in a shader or a refused value is told, and the port goes on as it was."""
        try:
            act(*arguments)
        except CannotRun as error:
            self.tell(str(error))
        except GLError as error:
            self.tell(describe_error(error))

    def draw(self) -> None:
        if self.session.scene.view != self.home:  # another scene
            self.home = self.session.scene.view
            self.camera = replace(self.camera, place=self.home)
        # The framebuffer's size, not the window's: they differ on HiDPI. Minimised, it is zero.
        if not all(size := glfw.get_framebuffer_size(self.window)):
            return
        if size != self.camera.size:
            self.camera = replace(self.camera, size=size)
        GL.glViewport(0, 0, *size)
        self.session.port.draw(self.camera)
        if self.panel:
            self.panel.draw()
        glfw.swap_buffers(self.window)

    def tell(self, notice: str) -> None:
        self.notice = notice
        say(notice)
        self.show_title()

    @property
    def status(self) -> str:
        session = self.session
        parts = [
            f"step {session.steps:,}" + " (paused)" * self.paused,
            f"{1000 * self.frame_time:.1f} ms a frame",
        ]
        parts += [self.controls.status()] if isinstance(self.controls, HasStatus) else []
        parts += [session.clips[session.choice.opened.clip or 0]] if session.clips else []
        return " | ".join(parts + ["fewer, for a software renderer"] * bool(session.fewer))

    def show_title(self) -> None:
        name = f"glports: {self.session.entry.name} ({self.session.variant}, {self.session.scene.name})"
        title = " | ".join(filter(None, [name, self.status, " ".join(self.notice.split())[:160]]))
        glfw.set_window_title(self.window, title.encode(errors="replace").decode())

    def list_keys(self) -> None:
        say("\n".join(f"  {key:<18}{does}" for key, does in key_list(self.session).items()))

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
        if not (self.panel and self.panel.has_keys):
            press(self, key)

    @property
    def over_panel(self) -> bool:
        return bool(self.panel and self.panel.has_pointer(*self.cursor))

    def on_button(self, button: int, action: int, modifiers: int) -> None:
        if self.held and isinstance(self.controls, TakesRelease):
            self.controls.on_release()
        self.held = BUTTONS.get(button) if action == glfw.PRESS and not self.over_panel else None
        self.orbiting = self.held is not None and not self.offer_pointer(just_pressed=True)

    def on_cursor(self, x: float, y: float) -> None:
        if self.orbiting:
            self.camera = self.camera.moved(
                turn=(self.cursor[0] - x) * TURN, rise=(y - self.cursor[1]) * TURN
            )
        self.cursor = (x, y)
        if self.held:
            self.orbiting = self.orbiting or not self.offer_pointer(just_pressed=False)
        elif isinstance(self.controls, FollowsPointer) and not self.over_panel:
            self.controls.on_hover(*self.pixel, self.camera)
            self.session.accepted = self.session.port.params

    def on_wheel(self, sideways: float, forward: float) -> None:
        if not self.over_panel:
            self.zoom(forward)

    def zoom(self, notches: float) -> None:
        self.camera = self.camera.moved(zoom=0.9**notches)

    @property
    def pixel(self) -> tuple[float, float]:
        """The cursor is in window units, which on HiDPI are larger than pixels."""
        scale = self.camera.size[0] / max(glfw.get_window_size(self.window)[0], 1)
        return self.cursor[0] * scale, self.cursor[1] * scale

    def offer_pointer(self, just_pressed: bool) -> bool:
        if not (self.held and isinstance(self.controls, TakesPointer)):
            return False
        return self.controls.on_pointer(Pointer(self.held, *self.pixel, just_pressed), self.camera)
