"""Take a number of steps, with a progress bar. This file loads no OpenGL."""

from collections.abc import Iterator
from dataclasses import replace

from glports.cpu_reference.files.names import printable
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Scene, Stepper, whole_step
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.system.terminal import progress, say


def advance(stepper: Stepper[Parameters], steps: int, what: str) -> Iterator[int]:
    """Yields after each step."""
    with progress() as bar:
        for step in bar.track(range(steps), description=what):
            whole_step(stepper)
            yield step
    say(f"{printable(what)}: {steps:,} {'step' if steps == 1 else 'steps'}")


def run_on_cpu(entry: Entry, choice: Choice, steps: int | None) -> Scene[Parameters]:
    """Step the simulator, and give the scene as it was left."""
    entry.require_simulator()
    name, recipe = choice.first_recipe(entry)
    scene = choice.build(entry, name, recipe)
    simulator = entry.reference.simulator(scene)
    for _ in advance(simulator, recipe.show_steps if steps is None else steps, f"{entry.name} on the CPU"):
        pass
    return replace(scene, state=simulator.read())
