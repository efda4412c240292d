"""`glports run`, in a window."""

import math
from dataclasses import replace

from glports.cpu_reference.parameters import Parameters, with_values
from glports.cpu_reference.scene import Scene
from glports.ports.support.context import window
from glports.ports.support.driver import current_driver
from glports.ports.support.target import screenshot
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.run.headless import finished
from glports.tools.run.options import RunOptions
from glports.tools.run.pictures import SIZE
from glports.tools.run.recording import recording
from glports.tools.run.window.player import Player
from glports.tools.run.window.session import Session
from glports.tools.system.contexts import accepted
from glports.tools.system.terminal import say


def run_in_window(entry: Entry, choice: Choice, options: RunOptions) -> Scene[Parameters]:
    # Bad input is reported before a window flashes up.
    variant = options.variant or entry.spec.default_variant
    overrides = options.overrides
    entry.variant(variant)
    with_values(choice.first_recipe(entry)[1].params, choice.values)
    size = options.size or SIZE
    with (
        window(size, f"glports: {entry.name}") as handle,
        accepted(driver := current_driver(), options.device),
    ):
        entry.require(variant, driver)
        entry.require_room(choice.count)
        say(f"{entry.name} on {driver}")
        session = Session(entry, choice, variant, overrides, driver)
        player = Player(handle, session)
        with recording(options.record, size) as film:

            def shoot() -> None:
                if film and film.full:
                    player.done = True
                    say(f"{options.record} has reached its limit of {film.most:,} frames")
                elif film:  # at the first size, and with no panel
                    film.add(screenshot(session.port, replace(player.camera, size=size)))

            player.play(math.inf if options.steps is None else options.steps, shoot)
        return finished(session.port, session.scene, player.camera, options)
