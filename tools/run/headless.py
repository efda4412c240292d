"""Run a port on the GPU without a window, and take pictures of it."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.files import whole_file
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Recipe, Scene, State, require, whole_step
from glports.ports.support.driver import Driver
from glports.ports.support.protocol import HasAttachments, Port
from glports.ports.support.target import require_size, screenshot
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.overrides import require_loaded
from glports.tools.check.cases import Case
from glports.tools.run.options import RunOptions
from glports.tools.run.pictures import SIZE, save_picture
from glports.tools.run.recording import recording
from glports.tools.run.stepping import advance
from glports.tools.system.contexts import chosen_device
from glports.tools.system.terminal import say

FILM_SIZE = (640, 360)


def software_count(entry: Entry, choice: Choice, recipe: Recipe[Parameters], driver: Driver) -> int | None:
    """A smaller count, where a software renderer would crawl at the usual one."""
    count = entry.spec.software_count or recipe.count
    if not driver.software or count >= recipe.count or choice.count or choice.load:
        return None
    say(
        f"{entry.name}: this is a software renderer, so starting with {count:,} in place of "
        f"{recipe.count:,}. --count {recipe.count} runs them all, slowly."
    )
    return count


def started(
    entry: Entry, variant: str, scene: Scene[Parameters], overrides: Mapping[str, Path]
) -> Port[Parameters]:
    shaders = entry.shader_set(overrides)
    port = entry.variant(variant).build(scene, shaders)
    require_loaded(overrides, shaders.loaded)
    return port


def finished(
    port: Port[Parameters], scene: Scene[Parameters], camera: Camera, options: RunOptions
) -> Scene[Parameters]:
    """Take the last pictures, close the port, and give the scene as it was left."""
    if options.screenshot:
        save_picture(options.screenshot, screenshot(port, camera))
    if options.attachments and isinstance(port, HasAttachments):
        screenshot(port, camera)
        upright: dict[str, Any] = {name: pixels[::-1] for name, pixels in port.attachments().items()}
        with whole_file(options.attachments) as stream:
            np.savez_compressed(stream, **upright)
    last = replace(scene, params=port.params, state=port.read() if options.save else {}, view=camera.place)
    port.close()
    return last


def run_headless(entry: Entry, choice: Choice, options: RunOptions) -> Scene[Parameters]:
    variant = options.variant or entry.spec.default_variant
    overrides = options.overrides
    name, recipe = choice.first_recipe(entry)
    size = options.size or (FILM_SIZE if options.record else SIZE)
    steps = recipe.show_steps if options.steps is None else options.steps
    # As the window would show it, unless that would leave a short run with hardly a frame.
    every = max(min(entry.spec.steps_per_frame, steps // 30), 1)
    with chosen_device(options.device) as driver:
        entry.require(variant, driver)
        entry.require_room(choice.count)
        require_size(size)
        # With --steps, what is saved must not depend on the device.
        count = software_count(entry, choice, recipe, driver) if options.steps is None else None
        scene = choice.build(entry, name, recipe, count)
        port = started(entry, variant, scene, overrides)
        camera = Camera(scene.view, size)
        with recording(options.record, size) as film:
            if film:
                require(
                    steps // every <= film.most,
                    f"at this size the limit is {film.most:,} frames; an .mp4 has none",
                )
            for step in advance(port, steps, f"{entry.name} ({variant}, {name}) on {driver.renderer}"):
                if film and step % every == 0:
                    film.add(screenshot(port, camera))
        return finished(port, scene, camera, options)


def shown(entry: Entry, driver: Driver) -> tuple[Scene[Parameters], int]:
    """The default scene, and the steps after which there is something to see."""
    name, recipe = next(iter(entry.recipes.items()))
    fewer = entry.spec.software_count if driver.software else None
    return Choice().build(entry, name, recipe, fewer), recipe.show_steps


def portrait(entry: Entry, driver: Driver, overrides: Mapping[str, Path]) -> np.ndarray:
    scene, steps = shown(entry, driver)
    with closing(entry.variant(entry.spec.default_variant).build(scene, entry.shader_set(overrides))) as port:
        for _ in range(steps):
            whole_step(port)
        return screenshot(port, Camera(scene.view, SIZE))


def photograph(
    case: Case, state: State, overrides: Mapping[str, Path], path: Path, size: Size | None
) -> None:
    with closing(
        case.entry.variant(case.variant).build(case.at(state), case.entry.shader_set(overrides))
    ) as port:
        save_picture(path, screenshot(port, Camera(case.scene.view, size or SIZE)))
