"""Find where a command's results depend on the order of atomics, whether or not the driver's differ."""

import numpy as np

from glports.cpu_reference.softgpu.instructions import Op
from glports.cpu_reference.softgpu.pipeline.outcome import Outcome
from glports.cpu_reference.softgpu.taint import NEAR, ORDERED, UNIT


def has_atomics(outcome: Outcome) -> bool:
    return any(Op.ATOMIC in shader.program.ops for shader in outcome.snapshot.shaders.values())


def note_order(outcome: Outcome, radii: np.ndarray) -> None:
    """Note whether any of these values, which bear on the results, depends on the order of atomics."""
    if len(ordered := radii[(radii >= ORDERED) & (radii < NEAR)]):
        outcome.ordered.add(float(ordered.min()))


def ordered_taints(outcome: Outcome) -> set[float]:
    """Return the taint of one result that depends on the order of atomics, or nothing if none does."""
    for tracker in outcome.trackers.values() if has_atomics(outcome) else ():
        if tracker.cells is not None:
            packed = tracker.cells["radius"][tracker.span]
            note_order(outcome, np.append(packed[packed < 0].astype(float) * -UNIT, tracker.write_taint))
    return {min(outcome.ordered)} if outcome.ordered else set()
