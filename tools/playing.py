"""Run a port on the GPU without a window, and take pictures of it."""

from argparse import Namespace
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.files import whole_file
from glports.cpu_reference.scene import Recipe, Scene, State, require, whole_step
from glports.ports.support.driver import Driver
from glports.ports.support.protocol import HasAttachments, Port
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.target import require_size, screenshot
from glports.tools.cases import Case
from glports.tools.catalog import Entry
from glports.tools.choice import Choice
from glports.tools.device import chosen_device, overrides_of, require_loaded
from glports.tools.pictures import SIZE, save_picture
from glports.tools.recording import recording
from glports.tools.stepping import advance
from glports.tools.terminal import say

FILM_SIZE = (640, 360)


def lively_count(entry: Entry, choice: Choice, recipe: Recipe[Any], driver: Driver) -> int | None:
    """A smaller count, where a software renderer would crawl at the usual one."""
    count = getattr(entry.port, "SOFTWARE_COUNT", recipe.count)
    if not driver.software or count >= recipe.count or choice.count or choice.load:
        return None
    say(
        f"{entry.name}: this is a software renderer, so starting with {count:,} in place of "
        f"{recipe.count:,}. --count {recipe.count} runs them all, slowly."
    )
    return count


def started(entry: Entry, variant: str, scene: Scene[Any], overrides: dict[str, Path]) -> Port:
    shaders = ShaderSet(overrides)
    port = entry.variant(variant)(scene, shaders)
    require_loaded(overrides, shaders.loaded)
    return port


def finished(port: Port, scene: Scene[Any], camera: Camera, flags: Namespace) -> Scene[Any]:
    """Take the last pictures, close the port, and give the scene as it was left."""
    if flags.screenshot:
        save_picture(flags.screenshot, screenshot(port, camera))
    if flags.attachments and isinstance(port, HasAttachments):
        screenshot(port, camera)
        upright: dict[str, Any] = {name: pixels[::-1] for name, pixels in port.attachments().items()}
        with whole_file(flags.attachments) as stream:
            np.savez_compressed(stream, **upright)
    last = replace(scene, params=port.params, state=port.read() if flags.save else {}, view=camera.place)
    port.close()
    return last


def headless(entry: Entry, choice: Choice, flags: Namespace) -> Scene[Any]:
    variant, overrides = flags.variant or entry.port.DEFAULT_VARIANT, overrides_of(flags.shader)
    name, recipe = next(iter(choice.recipes(entry).items()))
    size = flags.size or (FILM_SIZE if flags.record else SIZE)
    steps = recipe.show_steps if flags.steps is None else flags.steps
    # As the window would show it, unless that would leave a short run with hardly a frame.
    every = max(min(getattr(entry.port, "STEPS_PER_FRAME", 1), steps // 30), 1)
    with chosen_device(flags) as driver:
        entry.require(variant, driver)
        entry.require_room(choice.count)
        require_size(size)
        # With --steps, what is saved must not depend on the device.
        count = lively_count(entry, choice, recipe, driver) if flags.steps is None else None
        scene = choice.build(entry, name, recipe, count)
        port, camera = started(entry, variant, scene, overrides), Camera(scene.view, size)
        with recording(flags.record, size) as film:
            if film:
                require(
                    steps // every <= film.most,
                    f"at this size the limit is {film.most:,} frames; an .mp4 has none",
                )
            for step in advance(port, steps, f"{entry.name} ({variant}, {name}) on {driver.renderer}"):
                if film and step % every == 0:
                    film.add(screenshot(port, camera))
        return finished(port, scene, camera, flags)


def shown(entry: Entry, driver: Driver) -> tuple[Scene[Any], int]:
    """The default scene, and the steps after which there is something to see."""
    name, recipe = next(iter(entry.recipes.items()))
    fewer = getattr(entry.port, "SOFTWARE_COUNT", None) if driver.software else None
    return Choice().build(entry, name, recipe, fewer), recipe.show_steps


def portrait(entry: Entry, driver: Driver, overrides: dict[str, Path]) -> np.ndarray:
    scene, steps = shown(entry, driver)
    with closing(entry.variant(entry.port.DEFAULT_VARIANT)(scene, ShaderSet(overrides))) as port:
        for _ in range(steps):
            whole_step(port)
        return screenshot(port, Camera(scene.view, SIZE))


def photograph(case: Case, state: State, overrides: dict[str, Path], path: Path, size: Size | None) -> None:
    with closing(case.entry.variant(case.variant)(case.at(state), ShaderSet(overrides))) as port:
        save_picture(path, screenshot(port, Camera(case.scene.view, size or SIZE)))
