"""Run a port on the GPU without a window, and take pictures of it."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files import statefile
from glports.cpu_reference.files.output import whole_file
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Recipe, Scene, require, whole_step
from glports.ports.support.driver import Driver
from glports.ports.support.protocol import HasAttachments, Port
from glports.ports.support.target import require_size, screenshot
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.overrides import require_loaded
from glports.tools.check.cases import Checked
from glports.tools.run.matte import picture_of
from glports.tools.run.options import RunOptions
from glports.tools.run.outputs import Outputs
from glports.tools.run.pictures import SIZE, save_picture
from glports.tools.run.recording import recording
from glports.tools.run.stepping import advance
from glports.tools.system.contexts import chosen_device, gl_errors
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


def finish(
    entry: Entry,
    port: Port[Parameters],
    scene: Scene[Parameters],
    camera: Camera,
    plain: bool,
    options: RunOptions,
    outputs: Outputs,
) -> None:
    """Write what was asked for, and close the port. The state is first: all else can be made from it."""
    if options.save:
        with outputs.apart(), gl_errors():
            last = replace(scene, params=port.params, state=port.read(), view=camera.place)
            statefile.save(options.save, entry.reference_name, last)
    if options.screenshot:
        with outputs.apart(), gl_errors():
            save_picture(options.screenshot, picture_of(port, camera, plain, options.transparent))
    if options.attachments and isinstance(port, HasAttachments):
        with outputs.apart(), gl_errors():
            screenshot(port, camera, plain=True)  # or the G-buffer would be twice the size
            upright: dict[str, Any] = {name: pixels[::-1] for name, pixels in port.attachments().items()}
            with whole_file(options.attachments) as stream:
                np.savez_compressed(stream, **upright)
    port.close()


def run_headless(entry: Entry, choice: Choice, options: RunOptions) -> None:
    name, recipe = choice.first_recipe(entry)
    size = options.size or (FILM_SIZE if options.record else SIZE)
    steps = recipe.show_steps if options.steps is None else options.steps
    every = entry.spec.steps_per_frame  # as the window shows it
    require(steps or not options.record, "there is no frame to record; --steps must be 1 or more")
    outputs = Outputs()
    with chosen_device(options.device) as driver:
        variant = options.variant or entry.default_variant_on(driver)
        entry.require(variant, driver)
        entry.require_room(choice.count)
        require_size(size)
        # With --steps, what is saved must not depend on the device.
        count = software_count(entry, choice, recipe, driver) if options.steps is None else None
        scene = choice.build(entry, name, recipe, count)
        port = started(entry, variant, scene, options.overrides)
        camera = Camera(scene.view, size)
        if steps > 1 and (options.screenshot or options.record or options.attachments):
            # A size that the device cannot draw is found before a long run.
            picture_of(port, camera, choice.plain, options.transparent)
        with outputs.apart(), recording(options.record, size) as film:
            if film and steps > every * film.most:
                raise CannotRun(f"at this size the limit is {film.most:,} frames; an .mp4 has none")
            for step in advance(port, steps, f"{entry.name} ({variant}, {name}) on {driver.renderer}"):
                if film and ((step + 1) % every == 0 or step + 1 == steps):
                    film.add(picture_of(port, camera, choice.plain, options.transparent))
            finish(entry, port, scene, camera, choice.plain, options, outputs)
    outputs.require_all()


def shown(entry: Entry, driver: Driver, plain: bool = False) -> tuple[Scene[Parameters], int]:
    """The default scene, and the steps after which there is something to see."""
    name, recipe = next(iter(entry.recipes.items()))
    fewer = entry.spec.software_count if driver.software else None
    return Choice(plain=plain).build(entry, name, recipe, fewer), recipe.show_steps


def require_harmless(entry: Entry, cases: Iterable[Checked]) -> None:
    """A picture is taken without the sanitizer, so none is taken of a port that a case found dangerous."""
    for each in cases:
        if each.case.entry is entry and each.is_dangerous:
            raise CannotRun(f"no picture was taken, since {each.case} could hang or reset a GPU")


def portrait(entry: Entry, driver: Driver, overrides: Mapping[str, Path], plain: bool = False) -> np.ndarray:
    """A picture of the default scene, once there is something to see."""
    scene, steps = shown(entry, driver, plain)
    # Where a software renderer crawls, the simulator takes the steps, unless they are the user's own.
    if driver.software and entry.spec.software_count and entry.is_stock and not overrides:
        simulator = entry.reference.simulator(scene)
        for _ in range(steps):
            whole_step(simulator)
        scene, steps = replace(scene, state=simulator.read()), 0
    variant = entry.variant(entry.default_variant_on(driver))
    with closing(variant.build(scene, entry.shader_set(overrides))) as port:
        for _ in range(steps):
            whole_step(port)
        return screenshot(port, Camera(scene.view, SIZE), plain)


def photograph(
    checked: Checked, overrides: Mapping[str, Path], path: Path, size: Size | None, plain: bool
) -> None:
    """Save a picture of the state in which a case ended."""
    case, state = checked.case, checked.result.after
    with closing(
        case.entry.variant(case.variant).build(case.at(state), case.entry.shader_set(overrides))
    ) as port:
        save_picture(path, screenshot(port, Camera(case.scene.view, size or SIZE), plain))
