"""A plain window and a plain loop: input, step, draw, swap. `glports export` copies this into main.py.

`glports run` has a larger one, in tools/run/window/, with a panel and live reloading.
"""

import time
from collections.abc import Callable
from typing import Any

import glfw

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.scene import View


def open_window(size: Size, title: str, gl_version: tuple[int, int]) -> Any:
    """A window whose core context is current. Call glfw.init() first."""
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, gl_version[0])
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, gl_version[1])
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)  # macOS insists
    if not (window := glfw.create_window(*size, title, None, None)):
        raise CannotRun("this driver offers no OpenGL {}.{} core context".format(*gl_version))
    glfw.make_context_current(window)
    glfw.swap_interval(1)
    return window


def step(port: Any) -> None:
    """Stiff springs need several steps of their own for each that the window counts."""
    for _ in range(getattr(port, "substeps", 1)):
        port.step()


def play(
    window: Any,
    port: Any,
    view_of: Callable[[Any], View],
    steps: float,
    steps_per_frame: int,
    takes_mouse: Callable[[Camera], bool],
    draw: Callable[[Any, Camera], None],
) -> None:
    """Run until the window closes, or for so many steps. A drag orbits or pans, unless the port takes it."""
    wheel: list[float] = []
    glfw.set_scroll_callback(window, lambda _, sideways, forward: wheel.append(forward))
    x, y = glfw.get_cursor_pos(window)
    camera = Camera(home := view_of(port), glfw.get_framebuffer_size(window))
    while steps > 0 and not (glfw.window_should_close(window) or glfw.get_key(window, glfw.KEY_ESCAPE)):
        started = time.perf_counter()
        glfw.poll_events()
        if view_of(port) != home:  # another clip may need another view
            camera = Camera(home := view_of(port), camera.size)
        (last_x, last_y), (x, y) = (x, y), glfw.get_cursor_pos(window)
        left, right, middle = (glfw.get_mouse_button(window, button) for button in range(3))
        is_free = not takes_mouse(camera)
        if is_free and left:
            camera = camera.moved(turn=0.006 * (last_x - x), rise=0.006 * (y - last_y))
        elif is_free and (right or middle):
            scale = camera.size[0] / max(glfw.get_window_size(window)[0], 1)  # above 1 on HiDPI
            camera = camera.panned(scale * (x - last_x), scale * (y - last_y))
        while wheel:
            camera = camera.moved(zoom=0.9 ** wheel.pop())

        for _ in range(int(min(steps_per_frame, steps))):
            step(port)
            steps -= 1

        if all(size := glfw.get_framebuffer_size(window)):  # a minimised window has no pixels
            camera = Camera(camera.place, size)
            draw(port, camera)
            glfw.swap_buffers(window)
        # A step has a fixed length, so a faster display must not mean more of them.
        time.sleep(max(started + 1 / 60 - time.perf_counter(), 0))
