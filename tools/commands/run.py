"""`glports run`, which is also what `python ports/NAME.py` does."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from glports.cpu_reference import statefile
from glports.cpu_reference.scene import Scene, require
from glports.tools.catalog import Entry, find
from glports.tools.choice import Choice
from glports.tools.stepping import advance, require_no_gl_flags


def main(flags: Namespace) -> int:
    entry, choice = find(flags.port), Choice.of(flags)
    last = on_cpu(entry, choice, flags) if flags.cpu else on_gpu(entry, choice, flags)
    if flags.save:
        statefile.save(flags.save, entry.name, last)
    return 0


def on_cpu(entry: Entry, choice: Choice, flags: Namespace) -> Scene[Any]:
    require_no_gl_flags(flags)
    name, recipe = next(iter(choice.recipes(entry).items()))
    scene = choice.build(entry, name, recipe)
    simulator = entry.reference("simulator").Simulator(scene)
    for _ in advance(
        simulator, recipe.show_steps if flags.steps is None else flags.steps, f"{entry.name} on the CPU"
    ):
        pass
    return replace(scene, state=simulator.read())


def on_gpu(entry: Entry, choice: Choice, flags: Namespace) -> Scene[Any]:
    """The imports are here because they load OpenGL and the window system."""
    has_some = hasattr(entry.port, "ATTACHMENTS")
    require(has_some or not flags.attachments, f"{entry.name} has no --attachments; skinning_deferred has")
    if flags.headless or flags.hidden_window:
        from glports.tools.playing import headless

        return headless(entry, choice, flags)
    require(flags.device is None, "--device needs --headless: a window is on its display's device")
    from glports.tools.window.running import in_window

    return in_window(entry, choice, flags)
