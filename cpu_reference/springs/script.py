"""Edits at set ticks, so that what a hand does in the window can be checked and replayed too.

A script is a scene's fixed array `script`, with a row for each edit: tick, action, mass, x, y, z.
"""

from typing import Any

import numpy as np

from glports.cpu_reference.scene import require, require_schema
from glports.cpu_reference.springs.inputs import MOVE, PIN, UNPIN

NO_SCRIPT = np.empty((0, 6))


def rough_handling(position: np.ndarray, reach: float) -> np.ndarray:
    """Grab a corner, drag it and let go; pin another; then change the springs."""
    corner = len(position) - 1
    other = len(position) // 2
    drag = [
        (3 + n, MOVE, corner, *(position[corner] + reach * (n + 1) * np.array([0.1, 0.2, 0.15])))
        for n in range(4)
    ]
    rest: list[tuple[float, ...]] = [
        (2, PIN, corner, 0),
        (5, PIN, other, 0),
        (8, UNPIN, corner, 0),
        (15, UNPIN, other, 0),
    ]
    rest += [(10, 3, 0, 9), (12, 4, 0, 2), (14, 5, 0, 0.875)]
    return np.array(drag + [(*row, 0, 0) for row in rest], float)


def require_script(fixed: Any, count: int) -> None:
    require_schema(fixed, {"script": ("f8", "edits", 6)})
    _, action, mass, value, *_ = fixed["script"].T
    require(np.isin(action, range(6)).all() and ((mass >= 0) & (mass < count)).all(), "the script is damaged")
    require((value[action > MOVE] >= 0).all(), "the script makes a parameter negative")
