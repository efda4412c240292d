"""`glports run`, which is also what `python ports/NAME.py` does."""

from argparse import Namespace
from dataclasses import replace

from glports.cpu_reference import statefile
from glports.cpu_reference.scene import require
from glports.tools.catalog import find
from glports.tools.choice import Choice
from glports.tools.stepping import advance, require_no_gl_flags


def main(flags: Namespace) -> int:
    entry, choice = find(flags.port), Choice.of(flags)
    name, recipe = next(iter(choice.recipes(entry).items()))
    if flags.cpu:
        require_no_gl_flags(flags)
        scene = choice.build(entry, name, recipe)
        simulator = entry.reference("simulator").Simulator(scene)
        advance(
            simulator,
            recipe.show_steps if flags.steps is None else flags.steps,
            f"{entry.name} on the CPU",
        )
        last = replace(scene, state=simulator.read())
    else:
        from glports.tools import playing  # needs OpenGL

        headless = flags.headless or flags.hidden_window
        require(
            headless or flags.device is None, "--device needs --headless: a window is on its display's device"
        )
        last = (playing.headless if headless else playing.in_window)(entry, choice, name, recipe, flags)
    if flags.save:
        statefile.save(flags.save, entry.name, last)
    return 0
