"""What each substep of the cape is given: the cloth's constants, the moment in the clip, and the capsules.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_cape.py does.
"""

import math
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.cape.params import Params
from glports.cpu_reference.cloth import scenes as cloth
from glports.cpu_reference.gltf.animation import duration
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import joints_at

USUAL_COUNT = 720  # the weave that the parameters describe
CAPSULE = np.dtype([("start", "f4", 3), ("radius", "f4"), ("direction", "f4", 3), ("span", "f4")])


def cloth_params(p: Params, count: int) -> cloth.Params:
    """Every mass is 1, so a finer weave of the same size is heavier, and needs stiffer springs to match."""
    finer = count / USUAL_COUNT
    shared = {name: value for name, value in p._asdict().items() if name in cloth.Params._fields}
    damper = p.damper * math.sqrt(finer)
    return cloth.Params(**shared)._replace(stiffness=p.stiffness * finer, dampers=(damper, damper, damper))


class Frame(NamedTuple):
    """The body is skinned at both ends of a step, and taken to move evenly through its substeps."""

    lap: int  # how often the clip has started again
    times: tuple[float, float]  # in the clip
    share: float  # of the way from the first to the second


def frame_at(rig: Rig, interval: float, time: float) -> Frame:
    # The substeps add up to an interval only nearly. The last of them still belongs to that interval.
    number = math.ceil(time / interval - 1e-6)
    end = duration(rig)
    lap, later = divmod(number * interval, end) if end else (0, 0.0)
    # The body never moves from the clip's end to its start: it jumps.
    return Frame(int(lap), (max(later - interval, 0.0), later), time / interval - number + 1)


class Hold(NamedTuple):
    """What shaders/cape/hold.comp takes besides the masses and the skin."""

    times: tuple[float, float]
    share: float
    carry: np.ndarray  # (3, 4): how the body has jumped since the last substep
    capsules: np.ndarray
    lift: float
    tether: float  # for each row
    furthest: float  # that a mass may move in a substep


class Holding:
    """Works out each substep's Hold. It keeps the joints of the step that is under way."""

    def __init__(self, fixed: Rig) -> None:
        self.fixed = fixed
        self.joints: dict[float, np.ndarray] = {}

    def joints_in(self, *frames: Frame) -> None:
        times = (time for frame in frames for time in frame.times)
        self.joints = {t: self.joints[t] if t in self.joints else joints_at(self.fixed, t) for t in times}

    def between(self, p: Params, time: float, dt: float) -> Hold:
        """For the substep that starts at `time`."""
        fixed = self.fixed
        before = frame_at(fixed, p.interval, time)
        frame = frame_at(fixed, p.interval, time + dt)
        self.joints_in(before, frame)
        first, second = (self.joints[each] for each in frame.times)

        carry = np.identity(4)
        if frame.lap != before.lap:
            anchor = fixed["anchor"]
            carry = first[anchor] @ np.linalg.pinv(self.joints[before.times[1]][anchor])

        joints = (first + frame.share * (second - first))[fixed["capsule_joint"], :3]
        start, end = np.einsum("nij,nej->eni", joints, fixed["capsule_ends"])
        span = np.linalg.norm(end - start, axis=1)
        capsules = np.zeros(len(joints), CAPSULE)
        capsules["start"] = start
        capsules["radius"] = fixed["capsule_radius"] + p.thickness
        capsules["direction"] = (end - start) / np.where(span, span, np.inf)[:, None]
        capsules["span"] = span
        tether = p.slack * p.rest_length * float(fixed["spacing"][1])
        carry = carry[:3].astype(np.float32)
        return Hold(frame.times, frame.share, carry, capsules, p.thickness, tether, p.top_speed * dt)
