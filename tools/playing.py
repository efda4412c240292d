"""Run a port on the GPU, in a window or without one. Each way returns the scene as it was left."""

import math
from argparse import Namespace
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.scene import Recipe, Scene, State, whole_step
from glports.ports.support.context import window
from glports.ports.support.driver import Driver, current_driver
from glports.ports.support.protocol import Port
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.target import require_size, screenshot
from glports.tools.cases import Case
from glports.tools.catalog import Entry
from glports.tools.choice import Choice
from glports.tools.device import accepted, chosen_device, overrides_of, require_loaded
from glports.tools.pictures import SIZE, save_picture
from glports.tools.stepping import advance
from glports.tools.terminal import say


def lively_count(entry: Entry, choice: Choice, recipe: Recipe[Any], driver: Driver) -> int | None:
    """A smaller count, where a software renderer would take seconds a step over the usual one."""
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


def finished(port: Port, scene: Scene[Any], camera: Camera, picture: Path | None) -> Scene[Any]:
    if picture:
        save_picture(picture, screenshot(port, camera))
    last = replace(scene, params=port.params, state=port.read(), view=camera.place)
    port.close()
    return last


def headless(entry: Entry, choice: Choice, name: str, recipe: Recipe[Any], flags: Namespace) -> Scene[Any]:
    variant, overrides = flags.variant or entry.port.DEFAULT_VARIANT, overrides_of(flags.shader)
    with chosen_device(flags) as driver:
        entry.require(variant, driver)
        entry.require_room(choice.count)
        require_size(flags.size or SIZE)
        # With --steps, what is saved must not depend on the device.
        count = lively_count(entry, choice, recipe, driver) if flags.steps is None else None
        scene = choice.build(entry, name, recipe, count)
        port = started(entry, variant, scene, overrides)
        steps = recipe.show_steps if flags.steps is None else flags.steps
        advance(port, steps, f"{entry.name} ({variant}, {name}) on {driver.renderer}")
        return finished(port, scene, Camera(scene.view, flags.size or SIZE), flags.screenshot)


def in_window(entry: Entry, choice: Choice, name: str, recipe: Recipe[Any], flags: Namespace) -> Scene[Any]:
    from glports.ports.support.player import KEYS, Player  # loads the window system

    variant, overrides = flags.variant or entry.port.DEFAULT_VARIANT, overrides_of(flags.shader)
    # Bad input is reported before a window flashes up.
    entry.variant(variant)
    scene = choice.build(entry, name, recipe)
    title = f"glports: {entry.name} ({variant}, {name})"
    with window(flags.size or SIZE, title) as handle, accepted(driver := current_driver(), flags):
        entry.require(variant, driver)
        say(f"{title} on {driver}")
        if count := lively_count(entry, choice, recipe, driver):
            scene = choice.build(entry, name, recipe, count)
            title += " | fewer, for a software renderer"
        player = Player(handle, lambda: started(entry, variant, scene, overrides), scene.view, title)
        for key, does in (KEYS | getattr(entry.port, "KEYS", {})).items():
            say(f"  {key:<17}{does}")
        player.play(
            getattr(entry.port, "STEPS_PER_FRAME", 1), math.inf if flags.steps is None else flags.steps
        )
        return finished(player.port, scene, player.camera, flags.screenshot)


def portrait(entry: Entry, driver: Driver, overrides: dict[str, Path]) -> np.ndarray:
    """A picture of the default scene, once there is something to see."""
    name, recipe = next(iter(entry.recipes.items()))
    fewer = getattr(entry.port, "SOFTWARE_COUNT", None) if driver.software else None
    scene = Choice().build(entry, name, recipe, fewer)
    with closing(entry.variant(entry.port.DEFAULT_VARIANT)(scene, ShaderSet(overrides))) as port:
        for _ in range(recipe.show_steps):
            whole_step(port)
        return screenshot(port, Camera(scene.view, SIZE))


def photograph(case: Case, state: State, overrides: dict[str, Path], path: Path, size: Size | None) -> None:
    with closing(case.entry.variant(case.variant)(case.at(state), ShaderSet(overrides))) as port:
        save_picture(path, screenshot(port, Camera(case.scene.view, size or SIZE)))
