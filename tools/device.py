"""The context that a command works in, and the shaders that it loads there."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun, choose
from glports.ports.support.context import headless
from glports.ports.support.driver import Driver, describe_error
from glports.ports.support.glsl import STOCK, lines_of, slots_of
from glports.ports.support.target import target


@contextmanager
def offscreen(device: int | None = None, hidden_window: bool = False) -> Iterator[Driver]:
    """A headless context with a framebuffer bound."""
    with headless(device, hidden_window) as driver, target((16, 16)):
        yield driver


@contextmanager
def chosen_device(flags: Namespace) -> Iterator[Driver]:
    with offscreen(flags.device, flags.hidden_window) as driver, accepted(driver, flags):
        yield driver


@contextmanager
def accepted(driver: Driver, flags: Namespace) -> Iterator[None]:
    if flags.require_gpu and driver.software:
        raise CannotRun(f"--require-gpu: {driver.renderer} is a software renderer; install the GPU's driver")
    try:
        yield
    except GLError as error:
        raise CannotRun(describe_error(error)) from error


def overrides_of(pairs: Iterable[tuple[str, str]]) -> dict[str, Path]:
    """From the `--shader` flags."""
    folders = sorted(folder.name for folder in STOCK.iterdir() if folder.is_dir())
    slots = {slot: slot for folder in folders for slot in slots_of(folder)}
    overrides = {choose("shader slot", slot, slots): Path(file).expanduser() for slot, file in pairs}
    for path in overrides.values():
        lines_of(path)  # a missing file is reported before any work is done
    return overrides


def require_loaded(overrides: Mapping[str, Path], loaded: set[str]) -> None:
    """Otherwise a shader that never ran would seem to have passed."""
    if unused := sorted(overrides.keys() - loaded):
        raise CannotRun(
            f"nothing here loads {', '.join(unused)}; what is loaded: {', '.join(sorted(loaded))}"
        )
