"""`glports run`, in a window."""

import math
from dataclasses import replace

from glports.cpu_reference.parameters import with_values
from glports.ports.support.context import window
from glports.ports.support.driver import current_driver
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.run.headless import finish
from glports.tools.run.matte import picture_of
from glports.tools.run.options import RunOptions
from glports.tools.run.outputs import Outputs
from glports.tools.run.pictures import SIZE
from glports.tools.run.recording import recording, require_recordable
from glports.tools.run.window.player import Player
from glports.tools.run.window.session import Session
from glports.tools.system.contexts import accepted
from glports.tools.system.terminal import say


def run_in_window(entry: Entry, choice: Choice, options: RunOptions) -> None:
    # Bad input is reported before a window flashes up.
    if options.variant:
        entry.variant(options.variant)
    with_values(choice.first_recipe(entry)[1].params, choice.values)
    size = options.size or SIZE
    if options.record:
        require_recordable(options.record, size)
    outputs = Outputs()
    with (
        window(size, f"glports: {entry.name}") as handle,
        accepted(driver := current_driver(), options.device),
    ):
        variant = options.variant or entry.default_variant_on(driver)
        entry.require(variant, driver)
        entry.require_room(choice.count)
        say(f"{entry.name} on {driver}")
        if driver.software and not choice.plain:
            say("antialiasing is slow on a software renderer; --plain turns it off")
        session = Session(entry, choice, variant, options.overrides, driver, options.effects)
        player = Player(handle, session, options.transparent)
        with outputs.apart(), recording(options.record, size) as film:

            def shoot() -> None:
                if film and film.full:
                    player.done = True
                    say(f"{options.record} has reached its limit of {film.most:,} frames")
                elif film:  # at the first size, and with no panel
                    camera = replace(player.camera, size=size)
                    film.add(picture_of(session.port, camera, choice.plain, options.transparent))

            player.play(math.inf if options.steps is None else options.steps, shoot)
            finish(entry, session.port, session.scene, player.whole_camera, choice.plain, options, outputs)
    outputs.require_all()
