"""Hands the window's keys and mouse to a port that has controls of its own."""

from typing import Any

import glfw

from glports.cpu_reference.camera import Camera
from glports.ports.support.protocol import (
    FollowsPointer,
    Pointer,
    TakesKeys,
    TakesPointer,
    TakesRelease,
    controls_of,
)

ARROWS = {glfw.KEY_UP: "up", glfw.KEY_DOWN: "down", glfw.KEY_LEFT: "left", glfw.KEY_RIGHT: "right"}
BUTTONS = {
    glfw.MOUSE_BUTTON_LEFT: "left",
    glfw.MOUSE_BUTTON_RIGHT: "right",
    glfw.MOUSE_BUTTON_MIDDLE: "middle",
}


class PortInput:
    """Call it once a frame. It returns whether the port has taken the mouse."""

    def __init__(self, window: Any, port: object) -> None:
        self.window = window
        self.port = port
        self.cursor = glfw.get_cursor_pos(window)
        self.was_down = False
        glfw.set_char_callback(window, lambda _, code: self.on_key(chr(code).lower()))
        glfw.set_key_callback(window, self.on_arrow)

    @property
    def controls(self) -> object:
        return controls_of(self.port)

    def on_arrow(self, window: Any, key: int, scancode: int, action: int, modifiers: int) -> None:
        if key in ARROWS and action != glfw.RELEASE:
            self.on_key(ARROWS[key])

    def on_key(self, key: str) -> bool:
        return isinstance(self.controls, TakesKeys) and self.controls.on_key(key)

    def __call__(self, camera: Camera) -> bool:
        has_moved = self.cursor != glfw.get_cursor_pos(self.window)
        self.cursor = glfw.get_cursor_pos(self.window)
        scale = camera.size[0] / max(glfw.get_window_size(self.window)[0], 1)  # above 1 on HiDPI
        x, y = (scale * each for each in self.cursor)
        down = [name for button, name in BUTTONS.items() if glfw.get_mouse_button(self.window, button)]
        was_down = self.was_down
        self.was_down = bool(down)
        if down and isinstance(self.controls, TakesPointer):
            return self.controls.on_pointer(Pointer(down[0], x, y, just_pressed=not was_down), camera)
        if was_down and not down and isinstance(self.controls, TakesRelease):
            self.controls.on_release()
        if has_moved and not down and isinstance(self.controls, FollowsPointer):
            self.controls.on_hover(x, y, camera)
        return False
