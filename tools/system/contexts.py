"""The OpenGL context that a command works in."""

from collections.abc import Iterator
from contextlib import contextmanager

from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.context import headless
from glports.ports.support.driver import Driver, describe_error
from glports.ports.support.target import target
from glports.tools.system.blame import place_in_port
from glports.tools.system.device import Device


@contextmanager
def offscreen(device: int | None = None, hidden_window: bool = False) -> Iterator[Driver]:
    """A headless context with a framebuffer bound."""
    with headless(device, hidden_window) as driver, target((16, 16)):
        yield driver


@contextmanager
def chosen_device(device: Device) -> Iterator[Driver]:
    with offscreen(device.number, device.hidden_window) as driver, accepted(driver, device):
        yield driver


@contextmanager
def accepted(driver: Driver, device: Device) -> Iterator[None]:
    """Refuse a driver that the user has ruled out. Within the block, a GL error becomes a short message."""
    if device.require_gpu and driver.software:
        raise CannotRun(f"--require-gpu: {driver.renderer} is a software renderer; install the GPU's driver")
    with gl_errors():
        yield


@contextmanager
def gl_errors() -> Iterator[None]:
    try:
        yield
    except GLError as error:
        raise CannotRun(place_in_port(error) + describe_error(error)) from error
