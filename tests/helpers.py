"""Scenes and steppers, as tests want them."""

import json
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from glports.tools.catalog import entries, find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import CPU, Case

ROOT = Path(__file__).parents[1]
PORTS = [name for name, entry in entries().items() if entry.is_stock]  # not a reader's copies
ARTICLES_PORTS = "instancing", "particles", "boids", "mass_spring", "skinning"


class Ran(NamedTuple):
    """What a command gave."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def on_gl(*values):
    """A parameter with which the test needs OpenGL, though with others it does not."""
    return pytest.param(*values, marks=pytest.mark.gl)


# For a test that takes seconds for each port, and goes the same way for all of them.
PORTS_LATER_ONES_SLOW = [port if port in ARTICLES_PORTS else slow(port) for port in PORTS]


def variants():
    return [(name, variant) for name in PORTS for variant in find(name).spec.variants]


def scene_of(port, name=None, count=None, seed=0, **values):
    entry = find(port)
    name = name or (count and light_scene(port)) or next(iter(entry.recipes))
    recipe = entry.recipes[name]
    return Choice(seed=seed, values=values).build(entry, name, recipe, count or recipe.check_count)


def case_of(port, variant=None, name=None, count=None, steps=3, **values):
    entry = find(port)
    return Case(entry, variant or entry.spec.default_variant, scene_of(port, name, count, **values), steps)


@contextmanager
def running(port, scene, variant=None):
    """A port, which needs a current context, or with the variant CPU its simulator."""
    entry = find(port)
    if variant == CPU:
        yield entry.reference.simulator(scene)
        return
    from glports.ports.support.shaders import ShaderSet

    with closing(entry.variant(variant or entry.spec.default_variant).build(scene, ShaderSet())) as made:
        yield made


def stepped(stepper, steps):
    for _ in range(steps):
        stepper.step()
    return stepper.read()


def twin_step(port, scene):
    """The scene after one step of the twin alone: each element's first outcome, rounded to float32."""
    expected = find(port).twin.expect(scene)
    _, first = np.unique(expected.element, return_index=True)
    state = {name: np.array(values) for name, values in expected.exact.items()}
    for name, rows in expected.bounded.items():
        state[name] = (
            rows["value"][first].astype(scene.state[name].dtype).reshape(-1, *scene.state[name].shape[1:])
        )
    return replace(scene, state=state)


def twin_run(port, scene, steps):
    """Every state, the start included."""
    scenes = [scene]
    for _ in range(steps):
        scenes.append(twin_step(port, scenes[-1]))
    return [each.state for each in scenes]


def light_scene(port):
    """Where the count is of whole models, the scene whose model is small. Otherwise the default."""
    return "cards" if find(port).takes_crowds else None
