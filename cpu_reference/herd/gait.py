"""How fast a clip travels, measured from the model's feet."""

import numpy as np

from glports.cpu_reference.gltf.animation import duration
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import joints_at, posed

MOMENTS = 49
SOLE = 0.02  # a vertex this near the ground is on it
SLOWEST, FASTEST = 0.15, 6.0  # sizes a second
USUAL = 1.5  # for a clip that does not walk


def gait_of(rig: Rig) -> dict[str, np.ndarray]:
    """`drift` is how far the clip itself takes the model. At the speed `cruise`, its feet do not slide.

    Without the drift the model runs on the spot, and a foot that is down goes backwards at just that speed.
    """
    end = duration(rig)
    some = slice(None, None, len(rig["rest_position"]) // 20_000 + 1)
    sampled = {
        **rig,
        "rest_position": rig["rest_position"][some],
        "influence_range": rig["influence_range"][some],
    }
    points = np.array([posed(sampled, joints_at(rig, time)) for time in np.linspace(0, end, MOMENTS)])
    drift = (points[-1] - points[0]).mean(axis=0) * (1, 0, 1)
    points -= np.linspace(0, 1, MOMENTS)[:, None, None] * drift

    down = points[..., 1] < points[..., 1].min() + SOLE
    backwards = -np.diff(points[..., 2], axis=0)[down[1:] & down[:-1]]
    speed = np.median(backwards) * (MOMENTS - 1) / end if end and backwards.size else 0.0
    cruise = min(speed, FASTEST) if speed >= SLOWEST else USUAL
    return {"drift": drift.astype(np.float32), "cruise": np.array(cruise, float)}
