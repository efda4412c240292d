"""One sheet, stepped by springs and by XPBD, for the chapter on springs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glports.cpu_reference.cloth import scenes as springs
from glports.cpu_reference.cloth.inputs import limit_of
from glports.cpu_reference.cloth_xpbd import scenes as xpbd
from glports.cpu_reference.cloth_xpbd.params import Params
from glports.cpu_reference.colliders.shapes import STILL
from glports.cpu_reference.scene import Scene, View, whole_step
from glports.cpu_reference.springs.inputs import MARGIN
from glports.tools.catalog import find
from glports.tools.chapters.listings import table

SIDE = 24  # masses
DAMPING = 4.0
VIEW = View(eye=(0.6, 1.5, 1.9), target=(0.0, 1.36, 0.0), far=50.0)


def hanging(port: str, substeps: int) -> Scene[Any]:
    """A metre square with masses of 1, held by two corners. The springs are as stiff as is safe."""
    across, along, triangles = xpbd.sheet(SIDE**2)
    position = np.column_stack([across / 2, 1.5 + along / 2, 0.02 * np.sin(9 * across) * (1 - along)])
    pins = [SIDE**2 - SIDE, SIDE**2 - 1]
    if port == "cloth_xpbd":
        params = Params(substeps=substeps, sail=0.0, damping=DAMPING)
        scene = xpbd.scene_of(params, (position, triangles), {xpbd.GROUND: STILL}, pins, VIEW)
        return replace(scene, state=scene.state | {"mass": np.ones(SIDE**2, np.float32)})
    soft = springs.Params(stiffness=1.0, damping=0.0, dampers=(0.0, 0.0, 0.0), gravity=(0.0, -9.8, 0.0))
    stiffness = 0.99 * (MARGIN * limit_of(soft, 1.0) * substeps / soft.interval) ** 2
    stiff = soft._replace(stiffness=stiffness, damping=DAMPING)
    return springs.cloth_of(stiff, (SIDE, SIDE), 1 / (SIDE - 1), position, pins, VIEW)


def worst_stretch(port: str, substeps: int) -> str:
    """Along the rows and the columns, after three seconds."""
    scene = hanging(port, substeps)
    simulator = find(port).reference.simulator(scene)
    for _ in range(180):
        whole_step(simulator)
    start, end = (state["position"].reshape(SIDE, SIDE, 3) for state in (scene.state, simulator.read()))
    ratios = (
        np.linalg.norm(np.diff(end, axis=k), axis=2) / np.linalg.norm(np.diff(start, axis=k), axis=2)
        for k in (0, 1)
    )
    return f"{float(f'{100 * (max(each.max() for each in ratios) - 1):.1g}'):g}%"


def both_ways(substeps: Sequence[int]) -> None:
    rows = (
        (
            count,
            f"{round(hanging('cloth', count).params.stiffness, -3):,.0f}",
            *(worst_stretch(port, count) for port in ("cloth", "cloth_xpbd")),
        )
        for count in substeps
    )
    table(
        ["Substeps in 1/60 s", "Stiffest safe spring", "Worst stretch: springs", "Worst stretch: XPBD"], rows
    )
