"""The window's loop: input, a fixed number of steps, a draw."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import glfw
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import View
from glports.ports.support.protocol import HasStatus, Pointer, Port, TakesKeys, TakesPointer

KEYS = {
    "esc": "quit",
    "space": "pause",
    "r": "start again",
    "drag": "orbit",
    "wheel, up, down": "zoom",
}
NAMED_KEYS = {
    glfw.KEY_ESCAPE: "esc",
    glfw.KEY_UP: "up",
    glfw.KEY_DOWN: "down",
    glfw.KEY_LEFT: "left",
    glfw.KEY_RIGHT: "right",
}
BUTTONS = {
    glfw.MOUSE_BUTTON_LEFT: "left",
    glfw.MOUSE_BUTTON_RIGHT: "right",
    glfw.MOUSE_BUTTON_MIDDLE: "middle",
}
FRAME = 1 / 60  # steps are fixed, so a faster display must not mean more frames
TURN = 0.006  # radians for each unit that the pointer moves


class Player:
    def __init__(self, window: Any, build: Callable[[], Port], view: View, title: str) -> None:
        self.window, self.build, self.title = window, build, title
        self.port = build()
        self.camera = Camera(view, glfw.get_framebuffer_size(window))
        self.paused = False
        self.steps = 0
        self.cursor = glfw.get_cursor_pos(window)
        self.held: str | None = None  # the button that is down
        self.orbiting = False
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

    def play(self, steps_per_frame: int, last_step: float) -> None:
        glfw.swap_interval(1)
        titled = 0.0
        while not glfw.window_should_close(self.window) and self.steps < last_step:
            started = time.perf_counter()
            glfw.poll_events()
            while self.events:
                handler, details = self.events.pop(0)
                handler(*details)
            if self.held and not self.orbiting:
                self.offer_pointer(just_pressed=False)
            for _ in range(0 if self.paused else int(min(steps_per_frame, last_step - self.steps))):
                self.port.step()
                self.steps += 1
            # The framebuffer's size, not the window's: they differ on HiDPI. Minimised, it is zero.
            if all(size := glfw.get_framebuffer_size(self.window)):
                if size != self.camera.size:
                    self.camera = replace(self.camera, size=size)
                GL.glViewport(0, 0, *size)
                self.port.draw(self.camera)
                glfw.swap_buffers(self.window)
            if started - titled > 0.2:
                titled = started
                self.show_status()
            time.sleep(max(0.0, started + FRAME - time.perf_counter()))

    def show_status(self) -> None:
        parts = [self.title, f"step {self.steps:,}" + (" (paused)" if self.paused else "")]
        if isinstance(self.port, HasStatus):
            parts.append(self.port.status())
        glfw.set_window_title(self.window, " | ".join(parts))

    def on_named_key(self, key: int, scancode: int, action: int, modifiers: int) -> None:
        if action != glfw.RELEASE and key in NAMED_KEYS:
            self.on_key(NAMED_KEYS[key])

    def on_character(self, code: int) -> None:
        """By character rather than by position, so that keys follow the keyboard's layout."""
        self.on_key(chr(code).lower())

    def on_key(self, key: str) -> None:
        if isinstance(self.port, TakesKeys) and self.port.on_key(key):
            return
        if key == "esc":
            glfw.set_window_should_close(self.window, True)
        elif key == " ":
            self.paused = not self.paused
        elif key == "r":
            old, self.port, self.steps = self.port, self.build(), 0
            old.close()
        elif key in ("up", "down"):
            self.on_wheel(0, -1 if key == "up" else 1)

    def on_button(self, button: int, action: int, modifiers: int) -> None:
        self.held = BUTTONS.get(button) if action == glfw.PRESS else None
        self.orbiting = self.held is not None and not self.offer_pointer(just_pressed=True)

    def on_cursor(self, x: float, y: float) -> None:
        if self.orbiting:
            self.camera = self.camera.moved(
                turn=(self.cursor[0] - x) * TURN, rise=(y - self.cursor[1]) * TURN
            )
        self.cursor = (x, y)

    def on_wheel(self, sideways: float, forward: float) -> None:
        self.camera = self.camera.moved(zoom=0.9**forward)

    def offer_pointer(self, just_pressed: bool) -> bool:
        if not (self.held and isinstance(self.port, TakesPointer)):
            return False
        # The cursor is in window units, which on HiDPI are larger than pixels.
        scale = self.camera.size[0] / max(glfw.get_window_size(self.window)[0], 1)
        pointer = Pointer(self.held, self.cursor[0] * scale, self.cursor[1] * scale, just_pressed)
        return self.port.on_pointer(pointer, self.camera)
