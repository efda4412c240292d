"""`glports run`, in a window."""

import math
from argparse import Namespace
from dataclasses import replace
from typing import Any

from glports.cpu_reference.parameters import with_values
from glports.cpu_reference.scene import Scene
from glports.ports.support.context import window
from glports.ports.support.driver import current_driver
from glports.ports.support.target import screenshot
from glports.tools.catalog import Entry
from glports.tools.choice import Choice
from glports.tools.device import accepted, overrides_of
from glports.tools.pictures import SIZE
from glports.tools.playing import finished
from glports.tools.recording import recording
from glports.tools.terminal import say
from glports.tools.window.player import Player
from glports.tools.window.session import Session


def in_window(entry: Entry, choice: Choice, flags: Namespace) -> Scene[Any]:
    # Bad input is reported before a window flashes up.
    variant, overrides = flags.variant or entry.port.DEFAULT_VARIANT, overrides_of(flags.shader)
    entry.variant(variant)
    with_values(next(iter(choice.recipes(entry).values())).params, choice.values)
    size = flags.size or SIZE
    with window(size, f"glports: {entry.name}") as handle, accepted(driver := current_driver(), flags):
        entry.require(variant, driver)
        entry.require_room(choice.count)
        say(f"{entry.name} on {driver}")
        session = Session(entry, choice, variant, overrides, driver)
        player = Player(handle, session)
        with recording(flags.record, size) as film:

            def shoot() -> None:
                if film and film.full:
                    player.done = True
                    say(f"{flags.record} has reached its limit of {film.most:,} frames")
                elif film:  # at the first size, and with no panel
                    film.add(screenshot(session.port, replace(player.camera, size=size)))

            player.play(math.inf if flags.steps is None else flags.steps, shoot)
        return finished(session.port, session.scene, player.camera, flags)
