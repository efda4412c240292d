"""The other clips of an exported model, each as the arrays in which its scene differs from the first."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf.clips import some_of
from glports.cpu_reference.gltf.load import Model, load
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Scene, State, require
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.system.terminal import progress, say_once

MOST_BYTES = 1 << 31  # of all the clips together, which is also what one file may unpack to


def clip_arrays(entry: Entry, choice: Choice, first: Scene[Parameters], with_state: bool) -> State:
    """What standalone/clip_player.py reads. Each scene is made as `glports run --clip` makes it, so whatever
    a technique derives from a clip is right. A clip that it would refuse is left out, with a note."""
    models = entry.reference.models
    assert choice.model and models
    opened = choice.opened
    try:
        whole = load(choice.model, opened.clip, scene=choice.scene, remix=choice.remix, every_clip=True)
    except CannotRun:  # one bad clip need not cost the others, so each is then read alone
        whole = None

    def model_of(index: int) -> Model:
        assert choice.model
        if whole:
            return whole._replace(rig={**whole.rig, **whole.every_clip[index]})
        return load(choice.model, index, scene=choice.scene, remix=choice.remix)

    arrays: State = {}
    size = 0
    told = {*opened.notes, *(whole.notes if whole else ()), *models.left_out(opened.rig)}
    notes: dict[str, list[str]] = defaultdict(list)  # the clips that each is about
    with progress() as bar:
        for index, name in bar.track(list(enumerate(opened.clips)), description="clips"):
            try:
                scene = first
                if index != opened.clip:
                    require(size < MOST_BYTES, f"the clips before it fill {MOST_BYTES:,} bytes")
                    model = model_of(index)
                    recipe = replace(models.recipe(model.rig), params=first.params)
                    scene = choice.build(entry, first.name, recipe)
                    for note in sorted({*model.notes, *models.left_out(model.rig)} - told):
                        notes[note].append(name)
            except CannotRun as error:
                notes[f"left out, because {error}"].append(name)
                continue
            changed = differences(first, scene if with_state else replace(scene, state={}))
            arrays |= {f"{index}/{key}": each for key, each in changed.items()}
            size += sum(each.nbytes for each in changed.values())
    for note in whole.notes if whole else ():
        say_once(f"{choice.model.name}: {note}")
    for note, names in notes.items():
        say_once(f"{choice.model.name}, in {some_of(names, 4)}: {note}")
    return arrays


def differences(first: Scene[Parameters], scene: Scene[Parameters]) -> State:
    changed = {"view": np.empty(0) if scene.fixed is first.fixed else np.hstack(scene.view)}
    for part, old, new in (("state", first.state, scene.state), ("fixed", first.fixed, scene.fixed)):
        for name, array in new.items():
            if name not in old or not np.array_equal(array, old[name]):
                changed[f"{part}/{name}"] = array
    return changed
